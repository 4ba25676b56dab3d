"""Naive Bayes on a mix of numbers and indicators. An indicator is on where it is positive."""

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.kernels.jit import kernel


@kernel
def describe_classes(
    X: Floats, y: Ints, weights: Floats, classes: int, starts: Ints, discrete: Bools
) -> tuple[Ints, Floats, Floats, Ints, Floats, Floats]:
    """Estimate each class's distribution of each feature.

    Returns `numbers`, the numeric columns that vary, with their means and variances, (classes,
    numbers); `indicators`, the discrete features' columns, with what each adds to a class's
    log-likelihood when it is on, (classes, indicators); and the log-likelihood of each discrete
    feature with every indicator off, (classes, discrete features).
    """
    rows, width = X.shape
    numbers, indicators = np.empty(width, np.int64), np.empty(width, np.int64)
    edges = np.zeros(len(starts), np.int64)
    n_numbers = n_indicators = n_discrete = 0
    for feature in range(len(discrete)):
        for j in range(starts[feature], starts[feature + 1]):
            if discrete[feature]:
                indicators[n_indicators] = j
                n_indicators += 1
                continue
            for i in range(1, rows):
                if X[i, j] != X[0, j]:
                    numbers[n_numbers] = j
                    n_numbers += 1
                    break
        if discrete[feature]:
            n_discrete += 1
            edges[n_discrete] = n_indicators
    numbers, indicators = numbers[:n_numbers], indicators[:n_indicators]
    totals = np.zeros(classes)
    for i in range(rows):
        totals[y[i]] += weights[i]
    means, variances = _moments(X, y, weights, totals, numbers)
    when_on, when_off = _levels(X, y, weights, totals, indicators, edges[: n_discrete + 1])
    return numbers, means, variances, indicators, when_on, when_off


@kernel
def _moments(
    X: Floats, y: Ints, weights: Floats, totals: Floats, numbers: Ints
) -> tuple[Floats, Floats]:
    means, variances = np.zeros((len(totals), len(numbers))), np.zeros((len(totals), len(numbers)))
    for i in range(len(y)):
        share = weights[i] / totals[y[i]]
        for at in range(len(numbers)):
            means[y[i], at] += share * X[i, numbers[at]]
    for i in range(len(y)):
        share = weights[i] / totals[y[i]]
        for at in range(len(numbers)):
            variances[y[i], at] += share * (X[i, numbers[at]] - means[y[i], at]) ** 2
    return means, variances


@kernel
def _levels(
    X: Floats, y: Ints, weights: Floats, totals: Floats, indicators: Ints, edges: Ints
) -> tuple[Floats, Floats]:
    """Laplace's rule over the states that occur. Any other state says nothing about the class."""
    classes, features = len(totals), len(edges) - 1
    when_on, when_off = np.zeros((classes, len(indicators))), np.zeros((classes, features))
    rows_on = np.zeros(len(indicators), np.int64)
    for i in range(len(y)):
        for at in range(len(indicators)):
            on = X[i, indicators[at]] > 0.0
            when_on[y[i], at] += weights[i] * on
            rows_on[at] += on
    for feature in range(features):
        rows_off, states = len(y), 0
        for at in range(edges[feature], edges[feature + 1]):
            rows_off -= rows_on[at]
            states += rows_on[at] > 0
        states += rows_off > 0
        for k in range(classes):
            rest = totals[k]
            for at in range(edges[feature], edges[feature + 1]):
                rest -= when_on[k, at]
            off = np.log((rest + 1.0) / (totals[k] + states)) if rows_off > 0 else 0.0
            when_off[k, feature] = off
            for at in range(edges[feature], edges[feature + 1]):
                chance = (when_on[k, at] + 1.0) / (totals[k] + states) if rows_on[at] else 1.0
                when_on[k, at] = np.log(chance) - off
    return when_on, when_off


@kernel
def add_evidence(
    X: Floats,
    numbers: Ints,
    means: Floats,
    variances: Floats,
    smoothings: Floats,
    indicators: Ints,
    when_on: Floats,
    joint: Floats,
) -> None:
    """Add the log-likelihood of the rows of X to `joint`, (smoothings, rows, classes)."""
    precisions = np.empty(len(numbers))
    for k in range(len(means)):
        for s in range(len(smoothings)):
            constant = 0.0
            for at in range(len(numbers)):
                precisions[at] = 1.0 / (variances[k, at] + smoothings[s])
                constant += np.log(2.0 * np.pi / precisions[at])
            for i in range(len(X)):
                squares = 0.0
                for at in range(len(numbers)):
                    squares += precisions[at] * (X[i, numbers[at]] - means[k, at]) ** 2
                joint[s, i, k] -= (squares + constant) / 2.0
        for i in range(len(X)):
            total = 0.0
            for at in range(len(indicators)):
                total += when_on[k, at] * (X[i, indicators[at]] > 0.0)
            for s in range(len(smoothings)):
                joint[s, i, k] += total
