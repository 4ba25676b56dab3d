"""The learner `boosting`: gradient-boosted trees, kept as plain arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.citations import Citation, cite
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.risk_sets import RiskSets
from fewfold.data.target import Target
from fewfold.kernels.binning import descend
from fewfold.kernels.boosting import (
    LOG_LOSS,
    MOST_LEAVES,
    POISSON,
    SQUARED_ERROR,
    Growth,
    Nodes,
    boost,
)
from fewfold.learners.base import Fit, Importances, Learner, Params
from fewfold.learners.bins import Binned, binned, level_codes
from fewfold.learners.holding import Holds, has_single_row_leaf, held_in_leaves
from fewfold.storage import storable

FRIEDMAN = (
    "Friedman 2001",
    "Greedy function approximation: a gradient boosting machine. Annals of Statistics.",
)
_LOSSES = {COUNT: " with the Poisson loss", SURVIVAL: " on the partial likelihood"}
_RATE = 0.1
_LEAST_EXPECTED = 1e-100  # Of a row that was censored before the first event.
_ROWS_AT_ONCE = 512
_MOST_BINS_KEPT = 8_000_000
_CELLS_A_CALL = 50_000_000


@storable("boosted-fit")
@dataclass(frozen=True)
class BoostedFit(Fit):
    """The nodes of all trees, end to end. A leaf is both of its own children.

    roots: (rounds, outputs). Two classes share one output, the log-odds of the second.
    children: (nodes, 2), the second for a cell above the threshold, or a level in the node's set.
    single_row_leaf: whether some leaf was fitted to one row alone; None in an older model.
    categories: (categories, 2), the runs of indicators that are split as sets. A node names one by
        its first column. A row's code there says which indicator is on, from 1; 0 is for none.
    sets: each node's row of `members`; None if no node has a set.
    members: (sets, codes), whether each code is in each set. The first set is empty.
    gains: what each column's splits gained in training; None in an older model.
    """

    start: Floats
    roots: Ints
    columns: Ints
    thresholds: Floats
    children: Ints
    values: Floats
    depth: int
    two_classes: bool
    single_row_leaf: bool | None = None
    categories: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))
    sets: Ints | None = None
    members: Bools = field(default_factory=lambda: np.zeros((1, 1), bool))
    gains: Floats | None = None

    def staged(self, X: Floats, rounds: Sequence[int]) -> Floats:
        """The scores after each of these numbers of rounds: (rounds, rows, outputs)."""
        sums = np.empty((len(rounds), len(X), len(self.start)))
        for rows, leaves in self._descents(X):
            added = self.values.take(leaves)
            sums[:, rows] = [added[:count].sum(axis=0).T for count in rounds]
        sums += self.start
        return sums * [-0.5, 0.5] if self.two_classes else sums

    def scores(self, X: Floats) -> Floats:
        scores: Floats = self.staged(X, [len(self.roots)])[0]
        return scores

    def importances(self, starts: Ints) -> Importances | None:
        if self.gains is None:
            return None
        return Importances("gain of its splits", np.add.reduceat(self.gains, starts[:-1]))

    def holds(self) -> Holds:
        return held_in_leaves(self.single_row_leaf, Holds.MAYBE_TARGETS_OF_FEW)

    def inspected(self, data: Encoded) -> "BoostedFit":
        """With `single_row_leaf`, found from the rows that it was fitted to."""

        def leaves(run: slice) -> Array:
            return replace(self, roots=self.roots[run]).leaves(data.X).reshape(-1, len(data.X))

        return replace(self, single_row_leaf=has_single_row_leaf(data, leaf_rows(data), leaves))

    def leaves(self, X: Floats) -> Array:
        """Where each row ends in each tree: (rounds, outputs, rows)."""
        return np.concatenate([leaves for _, leaves in self._descents(X)], axis=2)

    def leaves_of(self, rows: Binned) -> Array:
        """`leaves`, for rows in the bins that it was grown on."""
        bins, at = rows.bins, rows.spans[:, 0].searchsorted(self._for_kernel[0])
        codes = bins.codes.take(at, axis=1)
        return self._descend(bins.edges[bins.starts[at] + codes], codes * bins.unordered[at])

    def _descents(self, X: Floats) -> Iterator[tuple[slice, Array]]:
        used = self._for_kernel[0]
        for first in range(0, len(X), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            block = np.ascontiguousarray(X[rows], np.float64)
            codes = np.zeros((len(block), len(used)), np.uint8)
            for start, stop in self.categories:
                codes[:, used == start] = level_codes(block, start, stop)[:, None]
            yield rows, self._descend(block.take(used, axis=1), codes)

    def _descend(self, cells: Floats, codes: Array) -> Array:
        ends = np.repeat(self.roots.astype(np.uint32), len(cells)).reshape(-1, len(cells))
        descend(cells, codes, *self._for_kernel[1], min(self.depth, MOST_LEAVES), ends)
        return ends.reshape(*self.roots.shape, len(cells))

    @cached_property
    def _for_kernel(self) -> tuple[Ints, tuple[Array, Floats, Array, Bools, Array]]:
        """The columns that are used, and the trees on those alone. Unsigned indices are quicker."""
        used, columns = np.unique(self.columns, return_inverse=True)
        sets = np.zeros_like(columns) if self.sets is None else self.sets
        at, own, children = (part.astype(np.uint32) for part in (columns, sets, self.children))
        return used, (at, self.thresholds.copy(), own, self.members.copy(), children)


@dataclass(frozen=True)
class Boosting(Learner):
    """Histogram gradient boosting, as scikit-learn's with an L2 penalty of 1.

    The inner folds choose the number of rounds. There is no early stopping, since its random
    validation rows would know nothing of groups or time.
    """

    name = "boosting"
    takes_weights = True
    kinds = (CLASSIFICATION, REGRESSION, COUNT, SURVIVAL)
    costly_grid = True

    depths: tuple[int, ...] = (2, 6)
    rounds: tuple[int, ...] = (10, 30, 100)

    def citation(self, kind: TaskKind) -> Citation:
        return cite("gradient-boosted trees" + _LOSSES.get(kind, ""), FRIEDMAN)

    def grid(self) -> Sequence[Params]:
        return [{"depth": depth, "rounds": count} for depth in self.depths for count in self.rounds]

    def describe(self, data: Encoded, params: Params) -> Params:
        return {**params, "leaf_rows": leaf_rows(data)}

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        posed = binned(data), objective(data), leaf_rows(data)
        return grow(*posed, params["depth"], params["rounds"]).inspected(data)

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        posed = binned(data), objective(data), leaf_rows(data)
        fits = (grow(*posed, depth, max(self.rounds)) for depth in self.depths)
        return np.concatenate([fit.staged(held_out, self.rounds) for fit in fits])


class Objective(NamedTuple):
    """What the trees are fitted to.

    loss: one of the kernel's.
    wanted: what each output should be, (outputs, rows).
    start: the best constant score for each output.
    offsets: what each row's score holds besides, such as its log exposure. No fit keeps them.
    censored: a survival target. Its partial likelihood has the gradient of a Poisson loss whose
        exposure is the baseline hazard at each row's time, so that is found anew in each round.
    """

    loss: int
    wanted: Floats
    weights: Floats
    start: Floats
    offsets: Floats | float = 0.0
    censored: Target | None = None

    def take_rows(self, rows: Ints) -> "Objective":
        return self._replace(
            wanted=self.wanted.take(rows, axis=1),
            weights=self.weights[rows],
            offsets=np.broadcast_to(self.offsets, self.weights.shape)[rows],
            censored=None if self.censored is None else self.censored.take(rows),
        )

    def running_scores(self) -> Iterator[Floats]:
        """The rows' scores before each round, to which the caller adds that round's trees."""
        scores = np.zeros(self.wanted.shape) + self.start[:, None] + self.offsets
        if self.censored is None:
            return repeat(scores)
        return _with_baseline(scores, RiskSets.of(self.censored))


def _with_baseline(scores: Floats, sets: RiskSets) -> Iterator[Floats]:
    """Makes the scores the logs of the events expected, given all that was added to them."""
    risks = np.zeros(scores.shape[1])
    while True:
        scores[0, sets.order] = logs = np.log(sets.at(risks).expected + _LEAST_EXPECTED)
        yield scores
        risks += scores[0, sets.order] - logs


def objective(data: Encoded) -> Objective:
    if (target := data.target).kind == SURVIVAL:
        events = np.array([target.events], float)
        return Objective(POISSON, events, data.weights, np.zeros(1), censored=target)
    if target.kind == COUNT:
        start, offsets = np.log([target.rate]), np.log(target.exposures)
        return Objective(POISSON, np.array([data.y], float), data.weights, start, offsets)
    if data.target.regression:
        mean = np.average(data.y, weights=data.weights)
        return Objective(SQUARED_ERROR, np.array([data.y], float), data.weights, np.array([mean]))
    classes = data.target.n_classes
    wanted = (data.y == np.arange(classes)[:, None]).astype(float)
    logs = np.log(wanted @ data.weights)
    wanted, start = (wanted[1:], np.diff(logs)) if classes == 2 else (wanted, logs - logs.mean())
    return Objective(LOG_LOSS, wanted, data.weights, start)


def leaf_rows(data: Encoded) -> int:
    """The fewest rows in a leaf. The usual 20 would leave 50 rows a single split."""
    return min(max(len(data.X) // 12, 2), 20)


def grow(
    columns: Binned, aim: Objective, fewest: int, depth: int, rounds: int, rate: float = _RATE
) -> BoostedFit:
    """So many rounds of trees, with at least `fewest` rows in a leaf."""
    bins, spans = columns
    roots, leaves = np.empty((rounds, len(aim.start)), int), min(2**depth, MOST_LEAVES)
    room, size = roots.size * (2 * leaves - 1), len(bins.edges)
    members = np.zeros((room, np.diff(spans).max() + 1), bool)
    thresholds, values, gains = np.zeros((3, room))
    nodes = Nodes(np.zeros(room, int), thresholds, np.empty((room, 2), int), values, members, gains)
    # Subtracting histograms pays only where a bin holds several rows.
    subtracting = 2 * size < bins.codes.size and leaves * size < _MOST_BINS_KEPT
    growth = Growth(int(depth), fewest, rate, leaves if subtracting else 1)
    posed, used = (bins, aim.loss, aim.wanted, aim.weights, growth), 0
    affordable = max(_CELLS_A_CALL // (bins.codes.size * len(aim.start)), 1)
    step = affordable if aim.censored is None else 1
    for first, scores in zip(range(0, rounds, step), aim.running_scores(), strict=False):
        used = boost(*posed, scores, roots[first : first + step], nodes, used)
    kept = Nodes._make(part[:used].copy() for part in nodes)
    at, members = kept.columns, kept.members
    two_classes = aim.loss == LOG_LOSS and len(aim.start) == 1
    trees = spans[at, 0], kept.thresholds, kept.children, kept.values
    gains = np.bincount(spans[at, 0], kept.gains, spans[-1, 1]).astype(float)
    fit = BoostedFit(aim.start, roots, *trees, depth, two_classes, gains=gains)
    if not (has_set := members.any(axis=1)).any():
        return fit
    return replace(
        fit,
        categories=spans[np.unique(at[has_set])],
        sets=has_set.cumsum() * has_set,
        members=np.pad(members[has_set], ((1, 0), (0, 0))),
    )
