"""The design of the tests: the unit of comparison (rows or groups), and covariate adjustment.

Arrays are stacks of (rows, columns) matrices, one for each feature. A stack of one serves all.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self, TypeAlias

import numpy as np

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.data.kinds import COUNT, REGRESSION
from fewfold.data.preprocessing.fitting import is_constant
from fewfold.data.target import Target
from fewfold.selection.discovery.extremes import (
    MOST_IN_TARGET,
    long_tailed,
    normal_scores,
    winsorised,
)

Compared: TypeAlias = Literal["rows", "group means", "within groups"]

# A column of variance 1 with less than this left, for each row, has nothing left.
ROUNDING = 1e-10
FEWEST_FREE = 3


@dataclass(frozen=True)
class Design:
    """The rows that have every covariate, sorted by group.

    rows: their positions among all rows.
    target: theirs, with its classes not renumbered. Here and in the covariates, extreme cells are
        winsorised.
    covariates: (rows, columns), the intercept and then standardised columns.
    """

    rows: Ints
    target: Target
    covariates: Floats

    @classmethod
    def of(cls, target: Target, covariates: Floats) -> Self:
        rows = np.flatnonzero(~np.isnan(covariates).any(axis=1))
        rows = rows[np.argsort(target.units[rows], kind="stable")]
        target, columns = target.take(rows), covariates[rows]
        starts = np.unique(target.units, return_index=True)[1]
        if len(rows):
            columns = standardised(winsorised(columns, starts))[0]
        if target.kind == REGRESSION:
            target = replace(target, y=winsorised(target.y[:, None], starts)[:, 0])
        return cls(rows, target, np.column_stack([np.ones(len(rows)), columns]))

    @cached_property
    def starts(self) -> Ints:
        """Where each group's rows start."""
        return np.unique(self.target.units, return_index=True)[1]

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts, append=len(self.rows))

    @cached_property
    def classes(self) -> Ints:
        """The class of each column of `outcome`: of two, only the positive one."""
        target = self.target
        return np.array([target.positive]) if target.n_classes == 2 else target.present

    @cached_property
    def outcome(self) -> Floats:
        """The target as (rows, columns): `amounts`, indicators of classes, or time and event."""
        target = self.target
        if target.kind.has_classes:
            indicators: Floats = (target.y[:, None] == self.classes) * 1.0
            return indicators
        if target.kind == COUNT:
            return target.amounts[:, None]
        return np.column_stack([target.y] if target.event is None else [target.y, target.endings])

    @cached_property
    def spread_within(self) -> float:
        """The share of the target's variance that lies within groups."""
        centred = standardised(self.outcome)[0][None]
        means = np.repeat(self.sums(centred) / self.sizes[:, None], self.sizes, axis=1)
        return float(np.square(centred - means).sum() / (np.square(centred).sum() or 1.0))

    @cached_property
    def compared(self) -> Compared:
        """Groups are compared by their means, unless the target differs mostly within them."""
        if not self.target.shares_units:
            return "rows"
        return "within groups" if self.spread_within > 0.5 else "group means"

    @cached_property
    def has_long_tail(self) -> bool:
        """Whether the target is an amount of which a few rows hold most of the variance."""
        return self.target.regression and bool(long_tailed(self.outcome, MOST_IN_TARGET)[0])

    @property
    def ranks_target(self) -> bool:
        """Whether the target's ranks make the better test. A count's would follow its exposure."""
        return self.has_long_tail and self.target.kind == REGRESSION

    @cached_property
    def for_ranks(self) -> Self:
        """With a long-tailed target as normal scores, and those of such covariates added.

        A feature's ranks follow a covariate's ranks, where their values follow each other.
        """
        long, target = self.covariates[:, long_tailed(self.covariates)], self.target
        covariates = np.hstack([self.covariates, standardised(normal_scores(long, self.starts))[0]])
        if self.ranks_target:
            target = replace(target, y=normal_scores(self.outcome, self.starts)[:, 0])
        return replace(self, target=target, covariates=covariates)

    @property
    def is_plain_table(self) -> bool:
        """Whether independent rows are compared between classes, with nothing to adjust for."""
        plain = self.compared == "rows" and self.covariates.shape[1] == 1
        return (
            plain
            and self.target.kind.has_classes
            and self.target.time is None
            and self.target.weights is None
        )

    @cached_property
    def by_time(self) -> Ints | None:
        """The order in time of the rows that `arranged` returns; None without time.

        Also None within groups, whose cluster-robust errors already allow for it.
        """
        time = self.target.time
        if time is None or self.compared == "within groups":
            return None
        means = self.compared == "group means"
        return np.argsort(np.minimum.reduceat(time, self.starts) if means else time, kind="stable")

    @cached_property
    def independent(self) -> Target:
        """A survival target with one row for each group, whose rows share a follow-up."""
        return replace(self.target.take(self.starts), units=np.arange(len(self.starts)))

    @cached_property
    def weights(self) -> Floats:
        """The sampling weight of each value that is compared. A group has its rows' mean."""
        own = self.target.row_weights
        return self.sums(own[None])[0] / self.sizes if self.compared == "group means" else own

    def sums(self, stack: Floats) -> Floats:
        """The sums over each group's rows."""
        return np.add.reduceat(stack, self.starts, axis=1)

    def arranged(self, stack: Floats, seen: Bools | None = None) -> Floats:
        """What is compared: rows, their groups' means, or their distances from those means.

        seen: (stack, rows). Other rows take no part, and come out as 0.

        Each value is multiplied by the root of its weight, so that least squares is weighted.
        """
        seen = np.ones((1, len(self.rows)), bool) if seen is None else seen
        counted, roots = (
            (seen * self.target.row_weights)[:, :, None],
            np.sqrt(self.weights)[:, None],
        )
        if self.compared == "rows":
            return stack * (seen[:, :, None] * roots)
        means = self.sums(stack * counted) / np.maximum(self.sums(counted), 1e-300)
        if self.compared == "group means":
            return means * roots
        return (stack - np.repeat(means, self.sizes, axis=1)) * (seen[:, :, None] * roots)

    def count(self, seen: Bools) -> Floats:
        """How many independent values `arranged` gives for each of the stack."""
        rows: Floats = seen.sum(axis=1) * 1.0
        if self.compared == "rows":
            return rows
        groups: Floats = (self.sums(seen.astype(np.float64)) > 0).sum(axis=1) * 1.0
        return groups if self.compared == "group means" else rows - groups

    def obstacle(self) -> str | None:
        """Why nothing can be said about any feature, if so."""
        if not len(self.rows):
            return "no row has a value for every covariate. Adjust for fewer"
        if self.target.event is not None and self.spread_within > ROUNDING:
            return (
                "the rows of one group differ in their follow-up, and Cox's model needs "
                "independent rows. Use one row for each group"
            )
        if not self.target.events.any():
            return "no row with every covariate has an event. Adjust for fewer"
        known, rank = basis(self.arranged(self.covariates[None]))
        if self.count(np.ones((1, len(self.rows)), bool))[0] - rank[0] < FEWEST_FREE:
            units = "groups" if self.compared == "group means" else "rows"
            remedy = " for so many covariates and levels. Adjust for fewer" * bool(rank[0] > 1)
            return f"there are too few {units}{remedy}"
        if not basis(residuals(self.arranged(standardised(self.outcome)[0][None]), known))[1][0]:
            return (
                "the covariates fix the target, so nothing is left for a feature to explain. "
                "Adjust for fewer"
            )
        return None


def standardised(cells: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Each column with mean 0 and variance 1, and its standard deviation.

    Blanks, and all of a constant column, become 0.
    """
    seen = ~np.isnan(cells)

    def total(values: Array) -> Floats:
        weighted = values if weights is None else values * weights[:, None]
        return np.asarray(np.nansum(weighted, axis=-2, keepdims=True))

    count = np.maximum(total(seen), 1e-300)
    centred = np.where(seen, cells - total(cells) / count, 0.0)
    low, high = (pick.reduce(cells, axis=-2, keepdims=True) for pick in (np.fmin, np.fmax))
    spread = np.sqrt(total(np.square(centred)) / count)
    spread[is_constant(low, high)] = 0.0
    return centred / np.where(spread > 0, spread, np.inf), spread[..., 0, :]


def basis(stack: Floats) -> tuple[Floats, Ints]:
    """Orthonormal columns that span each matrix, led by columns of 0 beyond its rank; the ranks."""
    squares, axes = np.linalg.eigh(stack.mT @ stack)
    real = squares > ROUNDING * stack.shape[1]
    return stack @ (axes / np.sqrt(np.where(real, squares, np.inf))[:, None]), real.sum(axis=1)


def residuals(stack: Floats, known: Floats) -> Floats:
    """The residuals of least squares on the orthonormal columns `known`."""
    return stack - known @ (known.mT @ stack)
