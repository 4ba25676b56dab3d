"""The filters `anova` and `correlation`.

Both rank by the share of variance that feature and target have in common, on different scales.
"""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.citations import Citation, cite
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.target import Target
from fewfold.data.weighting import mean_and_variance
from fewfold.selection.base import Search, Selector
from fewfold.selection.filters.ordering import filter_path
from fewfold.selection.filters.significance import as_significant, log_beta_tail
from fewfold.selection.path import SelectionPath


@dataclass(frozen=True)
class Correlation(Selector):
    """Ranks by absolute correlation; with several classes, by the correlation ratio."""

    name = "correlation"
    takes_weights = True
    p_values = "associations"

    def citation(self, kind: TaskKind) -> Citation:
        return cite("correlation with the target")

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        share = shared_variance(data)
        return filter_path(data, search.keep, share, np.sqrt(share))


@dataclass(frozen=True)
class Anova(Selector):
    """Ranks by the F statistic of one-way analysis of variance, or of simple regression.

    A count is taken as its excess over what the mean rate would give.
    """

    name = "anova"
    takes_weights = True
    kinds = (CLASSIFICATION, REGRESSION, COUNT)
    p_values = "associations"

    def citation(self, kind: TaskKind) -> Citation:
        return cite("the F statistic")

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        share = shared_variance(data)
        terms = _terms(data.target)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = share / (1 - share) * max(_rows(data.target) - terms - 1, 0) / terms
        return filter_path(data, search.keep, share, ratio)


def shared_variance(data: Encoded) -> Floats:
    """Each feature's R squared.

    A categorical feature is tested whole, by Pillai's trace, which for a numeric target is
    one-way ANOVA over its levels. It is given the share of a number with the same p-value, so
    that many levels are no advantage. A number and its blanks are tested together likewise."""
    rows, terms, basis = _rows(data.target), _terms(data.target), _basis(data.target)
    weights = data.target.row_weights
    X = data.X if data.X.shape[1] == data.n_features else data.X.take(data.starts[:-1], axis=1)
    if data.target.weights is None:
        spread = np.einsum("ij,ij->j", X, X) - np.square(X.sum(axis=0)) / rows
    else:
        spread = len(X) * mean_and_variance(X, weights)[1]
    trace = np.square(basis @ X).sum(axis=0) / np.where(spread > 0, spread, np.inf)
    freedom = np.ones(data.n_features)
    for j in np.flatnonzero((np.diff(data.starts) > 1) & data.discrete).tolist():
        trace[j], freedom[j] = _over_levels(basis, data.codes(j), weights)
    if len(gapped := np.flatnonzero(data.gapped & ~data.discrete)):
        trace[gapped], freedom[gapped] = _with_blanks(basis, data, gapped)
    fewer, left = np.minimum(freedom, terms), rows - 1 - np.maximum(freedom, terms)
    shares: Floats = np.minimum(trace / fewer, 1.0)
    if (wide := freedom > 1).any():
        testable = (left > 0) & ((spread > 0) | data.gapped)
        own = shares * testable, freedom * terms / 2, fewer * np.maximum(left, 1) / 2
        log_p = log_beta_tail(*(part[wide] for part in own))
        shape = np.array(terms / 2), np.array(max(rows - 1 - terms, 1) / 2)
        shares[wide] = as_significant(lambda x: log_beta_tail(x, *shape), log_p, 1.0)
    return shares


def _rows(target: Target) -> float:
    return len(target) if target.weights is None else float(target.effective_counts.sum())


def _terms(target: Target) -> int:
    return max(target.n_classes - 1, 1)


def _basis(target: Target) -> Floats:
    """Rows whose squared products with a column add up to what the target explains of it."""
    if target.regression:
        variance = mean_and_variance(target.amounts, target.weights)[1]
        basis = target.amounts[None] / np.sqrt((variance or 1.0) * len(target))
    else:
        basis = (target.present[:, None] == target.y) / np.sqrt(target.totals)[:, None]
    centred: Floats = basis - np.average(basis, 1, target.weights, keepdims=True)
    return centred * target.row_weights


def _with_blanks(basis: Floats, data: Encoded, features: Ints) -> tuple[Floats, Floats]:
    """Pillai's trace for numbers with their blanks, and its degrees of freedom."""
    numbers, blank = data.X[:, data.starts[features]], data.X[:, data.starts[features] + 1] > 0
    weights = data.target.row_weights
    means = weights @ (numbers * ~blank) / np.maximum(weights @ ~blank, 1e-300)
    # The two are orthogonal, so their shares add up, and the fill plays no part.
    both = np.stack([(numbers - means) * ~blank, blank - np.average(blank, 0, weights)])
    spread = weights @ np.square(both)
    varies = spread > 1e-12
    traces = np.square(basis @ both).sum(axis=1) / np.where(varies, spread, np.inf)
    return traces.sum(axis=0), np.maximum(varies.sum(axis=0), 1)


def _over_levels(basis: Floats, codes: Ints, weights: Floats) -> tuple[float, int]:
    """Pillai's trace for a categorical feature, and its degrees of freedom."""
    counts = np.bincount(codes, weights)
    sums = np.array([np.bincount(codes, row) for row in basis])
    trace = (np.square(sums) / np.where(counts, counts, 1)).sum()
    return float(trace), max(int(np.count_nonzero(counts)) - 1, 1)
