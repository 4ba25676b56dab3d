"""The selector `boosting`: what each feature's splits gain on rows that did not choose them."""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Array, Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.kernels.boosting import differentiate
from fewfold.kernels.columns import LEVEL_MEAN
from fewfold.learners.bins import Binned, binned
from fewfold.learners.boosting import (
    FRIEDMAN,
    BoostedFit,
    Boosting,
    Objective,
    grow,
    leaf_rows,
    objective,
)
from fewfold.resampling import interleaved_halves
from fewfold.selection.base import Search, Selector
from fewfold.selection.filters.anova import shared_variance
from fewfold.selection.filters.ordering import varying
from fewfold.selection.path import SelectionPath, ranked

# A ranking needs less of a fit than a prediction does.
_BINS, _DEPTH, _ROUNDS, _RATE = 64, 6, 30, 0.15


@dataclass(frozen=True)
class HeldOutGain(Selector):
    """Boosts trees on each half of the rows, and credits each split with its gain on the other.

    On the rows that chose it a split always gains, and the more so the more cuts its feature
    offers. On other rows a split of noise gains nothing. The score is a feature's share of all
    gains. Features that gain nothing follow by their F statistic.
    """

    name = "boosting"
    kinds = Boosting.kinds
    takes_weights = True

    def citation(self, kind: TaskKind) -> Citation:
        return cite("the held-out gain of gradient-boosted trees", FRIEDMAN)

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        gains = np.maximum(_gains(data, search.seed), 0.0)
        # Rounding error must not decide between features.
        scores = (gains / (gains.sum() or 1.0)).round(12)
        short = np.count_nonzero(scores) < min(search.limit, data.n_features)
        merit = np.where(scores > 0, scores, shared_variance(data).round(12) - 2 if short else 0)
        return ranked(np.where(varying(data), merit, np.nan), search.keep, {"score": scores})


def _gains(data: Encoded, seed: int) -> Floats:
    whole, aim, gains = _without_own_targets(data), objective(data), np.zeros(data.n_features)
    halves = interleaved_halves(data.target, seed)
    for own, other in (halves, halves[::-1]) if all(map(len, halves)) else ():
        posed = whole.take_rows(own), aim.take_rows(own), leaf_rows(data)
        fit = grow(*posed, _DEPTH, _ROUNDS, _RATE)
        by_node = _split_gains(fit, fit.leaves_of(whole.take_rows(other)), aim.take_rows(other))
        gains += np.bincount(data.owner[fit.columns], by_node, data.n_features)
    return gains


def _without_own_targets(data: Encoded) -> Binned:
    """The bins, less the mean of any level with an indicator: it holds both halves' targets."""
    bins, spans = whole = binned(data, _BINS)
    firsts, owners = spans[:, 0], data.owner[spans[:, 0]]
    means = np.zeros(len(spans), bool) if data.level is None else data.level[firsts] == LEVEL_MEAN
    for j in np.flatnonzero(means):
        indicated = bins.codes[:, (owners == owners[j]) & ~means].any(axis=1)
        bins.codes[indicated, j] = bins.edges[bins.starts[j] : bins.starts[j + 1]].searchsorted(0.0)
    return whole


def _split_gains(fit: BoostedFit, ends: Array, aim: Objective) -> Floats:
    """How much each node's split lowers the loss of these rows, to second order; 0 for a leaf.

    ends: the rows' leaves, (rounds, outputs, rows).
    """
    nodes = len(fit.values)
    terms, sums = np.empty((*aim.wanted.shape, 2), np.float32), np.zeros((2, nodes))
    for leaves, scores in zip(ends, aim.running_scores(), strict=False):
        differentiate(aim.loss, scores, aim.wanted, aim.weights, terms)
        sums += [np.bincount(leaves.ravel(), part, nodes) for part in terms.reshape(-1, 2).T]
        scores += fit.values.take(leaves)
    splits = np.flatnonzero(fit.children[:, 0] != np.arange(nodes))
    left, right = fit.children[splits].T
    for _ in range(fit.depth):
        sums[:, splits] = sums[:, left] + sums[:, right]
    losses, gains = sums[0] * fit.values + sums[1] * fit.values**2 / 2, np.zeros(nodes)
    gains[splits] = losses[splits] - losses[left] - losses[right]
    return gains
