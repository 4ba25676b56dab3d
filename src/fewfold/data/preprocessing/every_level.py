"""Long categories for a linear learner, which can afford a weight for every level.

The indicators are a sparse matrix beside the other columns. The fitted weights are stored as a
table by level, as level means are, so the model stays narrow however many levels there are.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from scipy.sparse import csr_array

from fewfold.arrays import Floats, Ints
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.encoder import Encoder, places_of
from fewfold.data.preprocessing.fitting import MOST_INDICATORS
from fewfold.data.preprocessing.level_means import FEWEST_UNITS, units_at
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.kernels.columns import LEVEL_MEAN

_ON = np.sqrt(2)  # As in any other indicator, so that one penalty suits them all.


@dataclass(frozen=True)
class WithLevels:
    """An encoded matrix in two parts: dense columns, and then the levels' indicators."""

    dense: Floats
    levels: csr_array

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.dense), self.dense.shape[1] + self.levels.shape[1]

    def __matmul__(self, weights: Floats) -> Floats:
        """weights: (grid, columns, outputs)."""
        first = self.dense.shape[1]
        return np.stack([self.dense @ one[:first] + self.levels @ one[first:] for one in weights])


def level_columns(table: Table, rows: Ints, feature: int, target: Target) -> Ints | None:
    """For each of `places_of` a category's codes, its indicator; None unless the category is long.

    Levels of one row or group share the first indicator with unseen ones. A weight of their own
    would give that row's target away, and together they show what a new level is like.
    """
    count = int(places_of(np.array(len(table.schema.levels[feature]))))
    codes = places_of(table.dense(rows, np.array([feature]))[:, 0])
    own = units_at(codes, count, target) >= FEWEST_UNITS
    return np.where(own, np.cumsum(own), 0) if own.sum() > MOST_INDICATORS else None


@dataclass(frozen=True)
class EveryLevel:
    """Some features, of which the long categories get an indicator for every level.

    rows, row_weights: the training rows, and their sampling weights.
    encoder: of `features`, as other learners see them.
    columns: each long category's `level_columns`, by its place among `features`.
    """

    table: Table
    rows: Ints
    features: Ints
    encoder: Encoder
    columns: Mapping[int, Ints]
    row_weights: Floats

    def training(self, data: Encoded) -> Encoded:
        """The training rows, widened. What `data` says of each column no longer holds."""
        return replace(data, X=self.widened(data.X, self.rows))

    def widened(self, X: Floats, rows: Ints) -> Floats:
        """`WithLevels` for these rows, given as `encoder` encodes them. It passes for a matrix."""
        return cast(Floats, WithLevels(X.take(self._dense, axis=1), self._indicators(rows)))

    def _indicators(self, rows: Ints) -> csr_array:
        codes = places_of(self.table.dense(rows, self.features[list(self.columns)]))
        on = np.column_stack([own[codes[:, k]] for k, own in enumerate(self.columns.values())])
        stored = (on + self._firsts[:-1]).ravel(), np.arange(len(rows) + 1) * len(self.columns)
        return csr_array((np.full(on.size, _ON), *stored), (len(rows), self._firsts[-1]))

    def tabulated(self, weights: Floats) -> tuple[Encoder, Floats, Floats]:
        """An encoder, weights and a rise in the intercepts that score any row as `weights` do.

        weights: (outputs, columns of `widened`).
        """
        outputs, dense = len(weights), len(self._dense)
        shares = self.row_weights @ self._indicators(self.rows) / (len(self.rows) * _ON)
        tables, fields = [], []
        for own, first, stop in zip(
            self.columns.values(), self._firsts, self._firsts[1:], strict=False
        ):
            for effects in _ON * weights[:, dense + first : dense + stop]:
                mean = shares[first:stop] @ effects
                spread = np.sqrt(shares[first:stop] @ (effects - mean) ** 2) or 1.0
                tables.append(effects[own])
                fields.append((LEVEL_MEAN, tables[-1][places_of(np.array(np.nan))], mean, spread))
        # A category keeps its commonest level's indicator, at no weight, as its typical value.
        kept = np.union1d(self._dense, [self._commonest(at) for at in self.columns])
        owners, added = np.repeat(list(self.columns), outputs), np.array(fields).T
        encoder = self.encoder.keeping(kept).extended(owners, added, dict(enumerate(tables)))
        placed, own_output = (
            np.zeros((outputs, len(kept))),
            np.tile(np.eye(outputs), len(self.columns)),
        )
        placed[:, np.isin(kept, self._dense)] = weights[:, :dense]
        order = np.argsort(np.concatenate([self.encoder.sources()[kept], owners]), kind="stable")
        return encoder, np.hstack([placed, own_output * added[3]])[:, order], own_output @ added[2]

    @cached_property
    def _dense(self) -> Ints:
        return np.flatnonzero(~np.isin(self.encoder.sources(), list(self.columns)))

    @cached_property
    def _firsts(self) -> Ints:
        return np.cumsum([0, *(own.max() + 1 for own in self.columns.values())])

    def _commonest(self, at: int) -> int:
        own = np.arange(*self.encoder.starts[at : at + 2])
        own = own[self.encoder.level[own] != LEVEL_MEAN]
        return int(own[self.encoder.center[own].argmax()])
