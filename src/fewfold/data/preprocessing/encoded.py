"""Training rows as selectors and learners see them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar, cast

import numpy as np

from fewfold.arrays import Bools, Floats, Ints, take_columns
from fewfold.data.table import Schema
from fewfold.data.target import Target
from fewfold.kernels.columns import LEVEL_MEAN, MISSING_LEVEL, NUMERIC

T = TypeVar("T")
# Beyond this, work outweighs the calls that it takes, and is too large to keep.
_CACHED_CELLS = 20_000


@dataclass(frozen=True)
class Encoded:
    """A matrix without missing cells, its target, and the rows' weights.

    X: (rows, columns), row-major. `X * scale + center` gives back numbers and 0/1 indicators.
    starts: feature j owns columns starts[j]:starts[j + 1], at least one.
    discrete: for each feature, whether it is binary or categorical.
    weights: each row's sampling weight, times its class's under a balanced metric. The mean is 1.
    level: what each column is, as in `Encoder`; None if all are plain numbers or indicators.
    schema: given only where X holds the table's own cells, blanks too, for a learner that asks.
    """

    X: Floats
    starts: Ints
    discrete: Bools
    center: Floats
    scale: Floats
    target: Target
    weights: Floats
    level: Floats | None = None
    schema: Schema | None = None

    @classmethod
    def of(cls, X: Floats, target: Target, weights: Floats | None = None) -> Self:
        """Take a numeric matrix as it is: one column for each feature, nothing scaled."""
        width = X.shape[1]
        return cls(
            np.ascontiguousarray(X, np.float64),
            np.arange(width + 1),
            np.zeros(width, bool),
            np.zeros(width),
            np.ones(width),
            target,
            target.row_weights if weights is None else weights,
        )

    @property
    def n_features(self) -> int:
        return len(self.starts) - 1

    @property
    def y(self) -> Floats:
        return self.target.y

    @cached_property
    def owner(self) -> Ints:
        """For each column, its feature."""
        return np.repeat(np.arange(self.n_features), np.diff(self.starts))

    @cached_property
    def extra(self) -> Bools:
        """For each column, whether it marks a number's blanks or holds a category's level means.

        Such columns follow the feature's number or indicators.
        """
        if self.level is None or len(self.level) == self.n_features:
            return np.zeros(self.starts[-1], bool)
        of_number = self.level[self.starts[self.owner]] == NUMERIC
        extra: Bools = (self.level == LEVEL_MEAN) | (of_number & (self.level == MISSING_LEVEL))
        return extra

    @cached_property
    def gapped(self) -> Bools:
        """For each feature, whether it is a number, followed by a column that marks its blanks."""
        if self.level is None:
            return np.zeros(self.n_features, bool)
        gapped: Bools = (self.level[self.starts[:-1]] == NUMERIC) & (np.diff(self.starts) > 1)
        return gapped

    def notes_on(self, feature: int) -> dict[Hashable, Any]:
        """A place for work on one feature of these rows, shared with every subset from `take`."""
        notes, places = self._notes
        return notes.setdefault(int(places[feature]), {})

    def cached(self, key: Hashable, make: Callable[[], T], any_features: bool = False) -> T:
        """`make()`, called once for small subsets from `take` that have the same features.

        any_features: whether it depends on the rows alone.
        """
        if self.X.size > _CACHED_CELLS:
            return make()
        notes, places = self._notes
        known, key = notes.setdefault(-1, {}), (key, any_features or places.tobytes())
        if key not in known:
            known[key] = make()
        return cast(T, known[key])

    @cached_property
    def _notes(self) -> tuple[dict[int, dict[Hashable, Any]], Ints]:
        return {}, np.arange(self.n_features)

    def apart(self) -> tuple[Self, Ints]:
        """With each extra column as a feature of its own, and the feature that each part is of."""
        if self.level is None or not self.extra.any():
            return self, np.arange(self.n_features)
        firsts = np.union1d(self.starts[:-1], np.flatnonzero(self.extra))
        owner, blanks = self.owner[firsts], self.level[firsts] == MISSING_LEVEL
        discrete = np.where(self.extra[firsts], blanks, self.discrete[owner])
        starts = np.append(firsts, self.starts[-1])
        return replace(self, starts=starts, discrete=discrete, level=None), owner

    def columns(self, features: Ints) -> Ints:
        """The columns of these features, in the features' order."""
        return columns_of(self.starts, features)[0]

    def per_feature(self, values: Floats) -> Floats:
        """Sum values given for each column (last axis) over each feature's columns."""
        return np.add.reduceat(values, self.starts[:-1], axis=-1)

    def codes(self, feature: int) -> Ints:
        """A discrete feature's state in each row, from 0. Some codes may go unused."""
        block = self.X[:, self.starts[feature] : self.starts[feature + 1]]
        if self.level is not None:
            block = block[:, self.level[self.starts[feature] :][: block.shape[1]] != LEVEL_MEAN]
        # Columns are centred, so an indicator is on exactly where it is positive.
        return (block > 0).astype(np.int64) @ np.arange(1, block.shape[1] + 1)

    def take(self, features: Ints) -> Self:
        """Only these features, in this order."""
        columns, starts = columns_of(self.starts, features)
        taken = type(self)(
            take_columns(self.X, columns),
            starts,
            self.discrete[features],
            self.center[columns],
            self.scale[columns],
            self.target,
            self.weights,
            None if self.level is None else self.level[columns],
            None if self.schema is None else self.schema.take(features),
        )
        notes, places = self._notes
        vars(taken)["_notes"] = notes, places[features]
        return taken

    def take_rows(self, rows: Ints) -> Self:
        """Only these rows, encoded as before."""
        return replace(
            self, X=self.X[rows], target=self.target.take(rows), weights=self.weights[rows]
        )

    def compact(self) -> Self:
        """With the classes renumbered so that each has a row."""
        return replace(self, target=self.target.compact()) if self.target.lacks_a_class else self


def columns_of(starts: Ints, features: Ints) -> tuple[Ints, Ints]:
    """The columns that `features` own, and where each feature starts among those."""
    if starts[-1] == len(starts) - 1:
        return features, np.arange(len(features) + 1)
    widths = starts[features + 1] - starts[features]
    new_starts = np.concatenate(([0], np.cumsum(widths)))
    offsets = np.repeat(starts[features] - new_starts[:-1], widths)
    return offsets + np.arange(new_starts[-1]), new_starts
