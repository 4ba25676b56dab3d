"""Forward selection within a budget: for each size, the best panel that was found affordable.

Greedy selection fails in known ways. By gain, it spends everything on one dear feature. By gain for
cost, it buys cheap stand-ins until the feature that they stand in for is out of reach. And neither
buys a bundle whose features are weak one by one. So many greedy runs are made side by side, some
with bundles paid in advance, and the best panel's bundles are exchanged while that helps.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.preprocessing.encoded import columns_of
from fewfold.data.prices import Purse
from fewfold.selection.path import SelectionPath

# A run takes the feature with the greatest gain / (1 + thrift * its share of the money).
_BY_GAIN, _BY_BOTH, _BY_COST = 0.0, 5.0, 100.0
# These bound the time of the exchanges: how many features they see and take, how many bundles
# they try to bring in and to swap out, and how often they are repeated.
_SHORTLIST, _LONGEST_RUN, _MOST_IN, _MOST_OUT, _ROUNDS = 150, 20, 12, 5, 4
# A long category is stood for by its best columns.
_WIDEST_FEATURE = 8
_WIDEST_GRAM = 400


@dataclass(frozen=True)
class Problem:
    """Ridge regression of Y on some features of X, both centred and weighted.

    starts: feature j owns columns starts[j]:starts[j + 1].
    chance: a gain below this share of the error that is left may well be luck.
    """

    X: Floats
    Y: Floats
    starts: Ints
    penalty: float
    purse: Purse
    keep: Ints
    chance: float

    @classmethod
    def of(
        cls, X: Floats, Y: Floats, starts: Ints, penalty: float, purse: Purse, keep: Ints
    ) -> Self:
        Y, widths = Y / (np.linalg.norm(Y) or 1.0), np.diff(starts)
        if widths.max() > _WIDEST_FEATURE:
            gains = np.square(Y.T @ X).sum(axis=0) / (np.einsum("ij,ij->j", X, X) + penalty)
            owner = np.repeat(np.arange(len(widths)), widths)
            best = np.lexsort((-gains, owner))[
                np.arange(len(owner)) - starts[owner] < _WIDEST_FEATURE
            ]
            X, starts = X[:, best], np.append(0, np.cumsum(np.minimum(widths, _WIDEST_FEATURE)))
        return cls(X, Y, starts, penalty, purse, keep, max(2.0, math.log(len(widths))) / len(X))

    def take(self, features: Ints) -> Self:
        """Only these features, which are ascending and hold the kept ones."""
        columns, starts = columns_of(self.starts, features)
        purse, keep = self.purse.take(features), np.searchsorted(features, self.keep)
        return replace(self, X=self.X[:, columns], starts=starts, purse=purse, keep=keep)

    @cached_property
    def products(self) -> Floats:
        return self.Y.T @ self.X

    @cached_property
    def squares(self) -> Floats:
        squares: Floats = np.einsum("ij,ij->j", self.X, self.X)
        return squares

    @cached_property
    def _gram(self) -> Floats | None:
        return self.X.T @ self.X if self.X.shape[1] <= _WIDEST_GRAM else None

    def overlaps(self, columns: Ints) -> Floats:
        return self.X[:, columns].T @ self.X if self._gram is None else self._gram[columns]


class _Start(NamedTuple):
    """How a run begins: the bundles paid in advance, its thrift, and one that it may not buy."""

    paid: frozenset[int]
    thrift: float
    barred: int | None = None


class _Run(NamedTuple):
    """The features in the order taken, what each gained, and what any feature would gain next.

    worth: the most that a first part of the run gains beyond chance; `length` is that part's.
    """

    features: Ints
    gains: Floats
    next_gains: Floats
    worth: float
    length: int


def affordable_path(problem: Problem, steps: int, limit: int) -> SelectionPath:
    """Panels of up to `limit` features, each affordable and better than every smaller one.

    After `steps` features, the rest follow by what each would gain next.
    """
    plain = [_Start(frozenset(), thrift) for thrift in (_BY_GAIN, _BY_BOTH, _BY_COST)]
    runs = _walk(problem, plain, steps)
    if problem.purse.prices.costs.sum() > problem.purse.money:
        runs += _improved(problem, runs, steps)
    return _best_by_size(problem, runs, limit, steps)


def _improved(problem: Problem, runs: list[_Run], steps: int) -> list[_Run]:
    """Further runs, made on a shortlist. The best one's bundles then get a run on all features."""
    merit = _Fits(problem, 1, 0).gains()[0] + sum(run.next_gains for run in runs)
    promise, horizon = problem.purse.promise(merit), min(steps, len(problem.keep) + _LONGEST_RUN)
    taken = np.concatenate([run.features[: max(run.length, horizon)] for run in runs])
    listed = np.union1d(taken, np.argsort(-promise, kind="stable")[:_SHORTLIST])
    best = max(runs, key=lambda run: run.worth)
    best = best._replace(
        features=np.searchsorted(listed, best.features[: best.length]),
        next_gains=best.next_gains[listed],
    )
    found = [
        run._replace(features=listed[run.features])
        for run in _exchanged(problem.take(listed), best, merit[listed], horizon)
    ]
    if not found or (len(listed) == len(merit) and horizon == steps):
        return found
    best = max(found, key=lambda run: run.worth)
    paid = frozenset(problem.purse.prices.bundle[best.features[: best.length]].tolist())
    return found + _walk(problem, [_Start(paid, _BY_BOTH)], steps)


def _exchanged(problem: Problem, best: _Run, merit: Floats, steps: int) -> Iterator[_Run]:
    tried: set[_Start] = set()
    for _ in range(_ROUNDS):
        moves = dict.fromkeys(_moves(problem.purse, best, merit))
        if not (starts := [start for start in moves if start not in tried]):
            return
        tried.update(starts)
        yield from (runs := _walk(problem, starts, steps))
        if (rival := max(runs, key=lambda run: run.worth)).worth <= best.worth + 1e-9:
            return
        best = rival


def _moves(purse: Purse, best: _Run, merit: Floats) -> Iterator[_Start]:
    """Starts near a panel: without one of its bundles, with another, or with one for another."""
    bundle, costs = purse.prices.bundle, purse.prices.costs
    own = bundle[best.features[: best.length]]
    gained = np.bincount(own, best.gains[: best.length], len(costs))
    held = sorted(
        {b for b in own.tolist() if costs[b] > 0}, key=lambda b: (-gained[b] / costs[b], b)
    )
    for out in held:
        for thrift in (_BY_GAIN, _BY_COST):
            yield _Start(frozenset(held) - {out}, thrift, out)
    # What a bundle's features gain one by one only says which bundles to try.
    offers = np.sqrt(
        np.bincount(bundle, np.square(merit + best.next_gains), len(costs)), dtype=np.float64
    )
    order = np.argsort(-purse.promise(offers[bundle]), kind="stable")
    others = dict.fromkeys(bundle[order[purse.affordable[order]]].tolist())
    for new in [b for b in others if b not in held and costs[b] > 0][:_MOST_IN]:
        yield _Start(frozenset([new]), _BY_BOTH)
        for out in (None, *held[-_MOST_OUT:]):
            paid, left = [new], purse.money - costs[new]
            for other in held:
                if other != out and costs[other] <= left:
                    paid, left = [*paid, other], left - costs[other]
            yield _Start(frozenset(paid), _BY_BOTH)


def _walk(problem: Problem, starts: list[_Start], steps: int) -> list[_Run]:
    """A greedy run from each start. A gain beyond chance goes before any that is not."""
    prices, money, each = problem.purse.prices, problem.purse.money, np.arange(len(starts))
    owed, left = np.tile(prices.costs, (len(starts), 1)), np.full(len(starts), money)
    for at, start in enumerate(starts):
        left[at] = max(money - owed[at, list(start.paid)].sum(), 0.0)
        owed[at, list(start.paid)] = 0.0
        if start.barred is not None:
            owed[at, start.barred] = 2 * money + 1
    thrift = np.array([[start.thrift] for start in starts]) / (money or 1.0)
    varies = np.add.reduceat(problem.squares, problem.starts[:-1]) > 1e-9
    fits, free = _Fits(problem, len(starts), steps), np.tile(varies, (len(starts), 1))
    picks, gains = np.full((len(starts), steps), -1), np.zeros((len(starts), steps))
    for step in range(steps):
        if step < len(problem.keep):
            pick, going = np.full(len(starts), problem.keep[step]), each >= 0
        else:
            offered, price = fits.gains(), owed[:, prices.bundle]
            clear = offered > problem.chance * fits.error[:, None]
            merit = np.maximum(offered, 0.0) / (1 + thrift * price) + clear
            merit[~free | (price > left[:, None])] = -1.0
            pick = merit.argmax(axis=1)
            if not (going := merit[each, pick] >= 0).any():
                break
        bought = each[going], prices.bundle[pick[going]]
        left[going] -= owed[bought]
        owed[bought], free[each, pick], picks[going, step] = 0.0, False, pick[going]
        gains[:, step] = fits.add(pick, going)
    total, counts = np.cumsum(gains, axis=1), (picks >= 0).sum(axis=1)
    # As in an information criterion: the log of the error, with a charge for each feature.
    worth = -np.log(np.maximum(1 - total, 1e-12)) - problem.chance * np.arange(1, steps + 1)
    lengths = np.minimum(np.maximum(worth.argmax(axis=1) + 1, len(problem.keep)), counts)
    ahead = np.where(free, np.maximum(fits.gains(), 0.0), 0.0)
    return [
        _Run(picks[at, :count], gains[at, :count], ahead[at], worth[at].max(), lengths[at])
        for at, count in enumerate(counts)
    ]


class _Fits:
    """Ridge fits that grow side by side, each by extending its own Cholesky factor.

    Gains are shares of the target's sum of squares, less what a feature's further columns would
    gain by luck alone.
    """

    def __init__(self, problem: Problem, count: int, steps: int):
        self._problem, self._widths = problem, np.diff(problem.starts)
        self._products = np.tile(problem.products, (count, 1, 1))
        self._pivots = np.tile(problem.squares + problem.penalty, (count, 1))
        self._factor = np.empty((count, steps * self._widths.max(), problem.X.shape[1]))
        self._rank, self._each, self.error = 0, np.arange(count), np.ones(count)

    def gains(self) -> Floats:
        """(fits, features): the sum over each feature's columns, taken singly."""
        gains: Floats = np.square(self._products).sum(axis=1) / self._pivots
        if gains.shape[1] > len(self._widths):
            gains = np.add.reduceat(gains, self._problem.starts[:-1], axis=1)
            gains -= self.error[:, None] * (self._widths - 1) / len(self._problem.X)
        # Rounding error must not decide between a feature and its copy.
        return gains.round(12)

    def add(self, features: Ints, going: Bools) -> Floats:
        """Add a feature to each fit that is still going. Returns what it gained."""
        problem, each, before = self._problem, self._each, self.error
        widths = self._widths[features] * going
        for offset in range(widths.max()):
            active = offset < widths
            columns, factor = (
                problem.starts[features] + offset * active,
                self._factor[:, : self._rank],
            )
            scale = (active / np.sqrt(self._pivots[each, columns]))[:, None]
            shared = (factor[each, :, columns][:, None] @ factor)[:, 0]
            rows = (problem.overlaps(columns) - shared) * scale
            explained = self._products[each, :, columns] * scale
            self._products -= explained[:, :, None] * rows[:, None]
            self._pivots = np.maximum(self._pivots - np.square(rows), problem.penalty)
            self._factor[:, self._rank], self._rank = rows, self._rank + 1
            self.error = self.error - np.square(explained).sum(axis=1)
        gained: Floats = before - self.error - before * (widths - going) / len(problem.X)
        return gained


def _best_by_size(problem: Problem, runs: list[_Run], limit: int, steps: int) -> SelectionPath:
    totals = np.full((len(runs), steps), -np.inf)
    for total, run in zip(totals, runs, strict=True):
        total[: len(run.gains)] = np.cumsum(run.gains).round(10)
    panels, scores, last = [problem.keep], [-np.inf], runs[0]
    for size in range(len(problem.keep) + 1, steps + 1):
        if totals[at := totals[:, size - 1].argmax(), size - 1] > scores[-1]:
            last = runs[at]
            panels.append(last.features[:size])
            scores.append(totals[at, size - 1])
    # A run on the shortlist knows nothing of the other features.
    count = len(problem.starts) - 1
    ahead = (last if len(last.next_gains) == count else runs[0]).next_gains
    rest = np.argsort(-ahead, kind="stable")
    if len(panels[-1]) == steps < limit:
        longest = problem.purse.paid_for(_once(panels[-1], rest[ahead[rest] > 0]))
        panels += [longest[:size] for size in range(steps + 1, min(len(longest), limit) + 1)]
    sizes = np.array([len(panel) for panel in panels])
    return SelectionPath(_once(*panels, rest), sizes, tuple(panels))


def _once(*lists: Ints) -> Ints:
    """The lists end to end, with each feature where it first stands."""
    joined = np.concatenate(lists)
    return joined[np.sort(np.unique(joined, return_index=True)[1])]
