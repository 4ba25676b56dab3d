"""Bias or variance: training against held-out error, and the decomposition of Domingos (2000)."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.assessment.baselines import constant_guess
from fewfold.assessment.held_out import plain_errors, pooled, predictions_of, untuned
from fewfold.data.kinds import CLASSIFICATION, REGRESSION
from fewfold.data.target import Target
from fewfold.diagnostics.guard import for_kinds
from fewfold.diagnostics.learning_curve import distinct_rows, resamples_by_share
from fewfold.learners import LEARNERS
from fewfold.ledger.records import Ledger
from fewfold.metrics.plain_error import error_metric


@dataclass(frozen=True)
class BiasVariance:
    """A decomposed loss, "squared" or "0-1": total = bias + variance.

    bias: the loss of each row's main prediction, which is the mean or the commonest class. It
        includes noise, since one label a row cannot tell the two apart.
    variance: harmful_variance - helpful_variance. Under 0-1 loss it can be negative: straying from
        a main prediction that is wrong sometimes hits the truth.
    """

    loss: str
    total: float
    bias: float
    variance: float
    harmful_variance: float
    helpful_variance: float


def decompose(target: Target, rows: Ints, values: Array, weights: Floats) -> BiasVariance | None:
    """Decompose the loss. `values[i]` is a held-out prediction for row `rows[i]`.

    Only rows with three or more predictions count, each with its weight: two that differ have no
    main one. None if there is no such row.
    """
    repeated = np.bincount(rows)[rows] > 2
    if not repeated.any():
        return None
    kept, rows, times = np.unique(rows[repeated], return_inverse=True, return_counts=True)
    loss, split = _DECOMPOSITIONS[target.kind]
    parts = np.stack(split(target.take(kept), rows, values[repeated], times))
    total, harmful, helpful = np.average(parts, axis=1, weights=weights[kept]).tolist()
    variance = min(harmful - helpful, total)
    return BiasVariance(loss, total, total - variance, variance, variance + helpful, helpful)


def _squared(target: Target, rows: Ints, values: Array, times: Ints) -> tuple[Array, ...]:
    mean = np.bincount(rows, values) / times
    total = np.bincount(rows, (values - target.y[rows]) ** 2) / times
    # The mean of a few predictions keeps some of their variance; n - 1 takes it out of the bias.
    variance = np.bincount(rows, (values - mean[rows]) ** 2) / (times - 1)
    return total, variance, np.zeros(len(times))


def _zero_one(target: Target, rows: Ints, values: Array, times: Ints) -> tuple[Array, ...]:
    votes = np.zeros((len(times), target.n_classes))
    np.add.at(votes, (rows, values), 1)
    truth = np.arange(len(times)), target.y
    leaders = votes == votes.max(axis=1, keepdims=True)
    # A tied vote counts as right in proportion.
    main_is_right, hits = leaders[truth] / leaders.sum(axis=1), votes[truth] / times
    return 1 - hits, main_is_right * (1 - hits), (1 - main_is_right) * hits


_DECOMPOSITIONS = {CLASSIFICATION: ("0-1", _zero_one), REGRESSION: ("squared", _squared)}


class FitGap(TypedDict):
    """The errors on training rows, on held-out rows, and of guessing for held-out rows.

    A learner that `averages`, as a forest does, fits its training rows by design.
    """

    averages: bool | None
    training: float
    held_out: float
    guessing: float


class Decomposition(TypedDict):
    loss: str
    total: float
    bias: float
    variance: float
    harmful_variance: float
    helpful_variance: float
    fits: int
    training_rows: int


def fit_gap(ledger: Ledger) -> FitGap | None:
    """The error on the training rows, on held-out rows, and of a guess that uses no feature."""
    header, target, metric = ledger.header, ledger.header.target, error_metric(ledger.header.metric)
    training = float(metric.score(target, untuned(header, ledger.final.apparent)))
    # Where the study has a model without features, its score is the one that readers see.
    empty = [] if len(header.keep) else predictions_of(ledger.resamples, "baseline")
    guessing = (plain_errors(header, empty) if empty else constant_guess(ledger, metric)).value
    held_out = plain_errors(header, predictions_of(ledger.resamples)).value
    if not np.isfinite(training + held_out + guessing):
        return None
    learner = LEARNERS.get(ledger.final.delivered.model.learner.partition("(")[0])
    averages = bool(learner and learner.averages)
    return {"training": training, "held_out": held_out, "guessing": guessing, "averages": averages}


@for_kinds(*_DECOMPOSITIONS)
def decomposition(ledger: Ledger) -> Decomposition | None:
    """The decomposition from bootstrap samples, or else from a point of the learning curve.

    That is the last point that left each row out three times. Outer training sets are too
    alike to show variance.
    """
    header, total = ledger.header, len(ledger.header.target)
    stages = (*resamples_by_share(ledger).values(), ledger.bootstrap)
    thrice = [s for s in stages if s and len(s) * (1 - distinct_rows(s) / total) > 2.9]
    if not thrice:
        return None
    resamples = thrice[-1]
    target, (rows, made) = header.target, pooled(resamples)
    weights = target.row_weights * (target.balancing[target.y] if header.metric.balanced else 1.0)
    parts = decompose(target, rows, untuned(header, made).values, weights)
    if parts is None:
        return None
    return {
        "loss": parts.loss,
        "total": parts.total,
        "bias": parts.bias,
        "variance": parts.variance,
        "harmful_variance": parts.harmful_variance,
        "helpful_variance": parts.helpful_variance,
        "fits": len(resamples),
        "training_rows": distinct_rows(resamples),
    }
