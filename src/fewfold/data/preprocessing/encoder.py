"""What preprocessing has learnt, and how it turns any rows into a learner's columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.preprocessing.encoded import Encoded, columns_of
from fewfold.data.table import Matrix, blocks, dense_block
from fewfold.data.target import Target
from fewfold.data.task import UNSEEN_LEVEL
from fewfold.kernels.columns import MISSING_LEVEL, NUMERIC, encode
from fewfold.storage import storable


@storable("encoder")
@dataclass(frozen=True)
class Encoder:
    """Fitted preprocessing, which turns a table's rows into a learner's columns.

    `starts` and `discrete` are as in `Encoded`; the next fields hold one value a column.

    level: NUMERIC, LEVEL_MEAN, or the code that the column indicates.
    limits: the least and the most that a number counts as, (2, columns); None for no limits.
    means: for each LEVEL_MEAN column, by position, its value at each of `places_of` the codes.
    """

    starts: Ints
    discrete: Bools
    level: Floats
    fill: Floats
    center: Floats
    scale: Floats
    limits: Floats | None = None
    means: Mapping[int, Floats] = field(default_factory=dict)

    @classmethod
    def identity(cls, count: int) -> Self:
        """An encoder that leaves `count` features' cells as they are, blanks and codes included."""
        per_column = (np.full(count, value) for value in (NUMERIC, np.nan, 0.0, 1.0))
        level, fill, center, scale = per_column
        return cls(np.arange(count + 1), np.zeros(count, bool), level, fill, center, scale)

    @cached_property
    def bounds(self) -> Floats:
        """`limits`, infinite where there are none."""
        return unlimited(len(self.level)) if self.limits is None else self.limits

    def transform(self, values: Matrix, rows: Ints, features: Ints | None = None) -> Floats:
        """Encode rows of `values`, in which this encoder's features sit at `features`."""
        if not isinstance(values, np.ndarray):
            return self.transform(dense_block(values, rows, features), np.arange(len(rows)))
        return self.transform_columns(values, rows, self.sources(features), slice(None))

    def sources(self, features: Ints | None = None) -> Ints:
        """For each column, where its feature sits."""
        features = np.arange(len(self.discrete)) if features is None else features
        if len(features) == len(self.level):
            return features
        return np.repeat(features, np.diff(self.starts))

    def transform_columns(self, values: Floats, rows: Ints, sources: Ints, run: slice) -> Floats:
        """One run of the encoded matrix's columns."""
        return self._encode(values, rows, sources[run], run)

    def transform_sparse(
        self, values: csr_array, rows: Ints, features: Ints | None = None
    ) -> csr_array:
        """`transform` without the centring, which would fill in the zeros."""
        sources, part, (least, most) = self.sources(features), values[rows], self.bounds
        same = np.array_equal(sources, np.arange(values.shape[1]))
        encoded = part if same else part[:, sources]
        cells, at = encoded.data, encoded.indices
        np.clip(cells, least[at], most[at], out=cells)
        missing = np.isnan(cells)
        cells[missing] = self.fill[at[missing]]
        cells /= self.scale[at]
        # Where an unstored 0 may not stay 0, as a level's code, small dense blocks are used.
        filled = (self.level != NUMERIC) | (least > 0) | (most < 0)
        if not filled.any():
            return encoded
        numbers, others, plain = np.flatnonzero(~filled), np.flatnonzero(filled), self.uncentred()
        parts, stored = [encoded[:, numbers]], values[:, sources[others]][rows].tocsc()
        for run in blocks(len(others), len(rows)):
            block = stored[:, run].toarray(order="C")
            places = np.arange(len(rows)), np.arange(block.shape[1])
            parts.append(csr_array(plain._encode(block, *places, others[run])))
        return hstack(parts, format="csr")[:, np.argsort(np.concatenate([numbers, others]))]

    def _encode(self, values: Floats, rows: Ints, sources: Ints, columns: slice | Ints) -> Floats:
        """These columns, each from its own one of `sources`."""
        out = np.empty((len(rows), len(sources)))
        fields = (self.level, self.fill, self.center, self.scale, *self.bounds)
        level, fill, center, scale, least, most = (part[columns] for part in fields)
        encode(read_only(values), rows, sources, level, fill, center, scale, least, most, out)
        for at, means in self._means_among(columns).items():
            out[:, at] = (means[places_of(values[rows, sources[at]])] - center[at]) / scale[at]
        return out

    def _means_among(self, columns: slice | Ints) -> dict[int, Floats]:
        if not self.means:
            return {}
        chosen = np.arange(len(self.level))[columns].tolist()
        return {at: self.means[column] for at, column in enumerate(chosen) if column in self.means}

    def take(self, features: Ints) -> Self:
        columns, starts = columns_of(self.starts, features)
        return self._rearranged(columns, starts, self.discrete[features])

    def keeping(self, columns: Ints) -> Self:
        """With only these columns, given in ascending order. Each feature must keep one."""
        return self._rearranged(columns, np.searchsorted(columns, self.starts), self.discrete)

    def extended(self, owners: Ints, added: Floats, means: Mapping[int, Floats]) -> Self:
        """With more columns, each after those of its feature in `owners`.

        added: their level, fill, center and scale, (4, columns). `means` counts them from 0.
        """
        old, width = np.stack([self.level, self.fill, self.center, self.scale]), len(self.level)
        level, fill, center, scale = np.hstack([old, added])
        limits = np.hstack([self.bounds, unlimited(len(owners))])
        means = {**self.means, **{width + at: values for at, values in means.items()}}
        joined = type(self)(self.starts, self.discrete, level, fill, center, scale, limits, means)
        sources = np.concatenate([self.sources(), owners])
        starts = np.concatenate(([0], np.cumsum(np.bincount(sources))))
        return joined._rearranged(np.argsort(sources, kind="stable"), starts, self.discrete)

    def _rearranged(self, columns: Ints, starts: Ints, discrete: Bools) -> Self:
        fields = (self.level, self.fill, self.center, self.scale)
        level, fill, center, scale = (part[columns] for part in fields)
        limits = None if self.limits is None else self.limits.take(columns, axis=1)
        means = self._means_among(columns)
        return type(self)(starts, discrete, level, fill, center, scale, limits, means)

    def uncentred(self) -> Self:
        """The encoder that `transform_sparse` follows to the letter."""
        return replace(self, center=np.zeros(len(self.center)))

    def encoded(self, X: Matrix, target: Target, balanced: bool = False) -> Encoded:
        """Join a matrix that this encoder made to its rows' target."""
        weights = target.row_weights * (target.balancing[target.y] if balanced else 1.0)
        columns = self.starts, self.discrete, self.center, self.scale
        return Encoded(X, *columns, target, weights, self.level)


def places_of(codes: Floats) -> Ints:
    """Codes counted from 0, which is an unseen level, so that they can index an array."""
    return (np.nan_to_num(codes, nan=MISSING_LEVEL) - UNSEEN_LEVEL).astype(np.int64)


def unlimited(count: int) -> Floats:
    return np.repeat([[-np.inf], [np.inf]], count, axis=1)


def read_only(values: Floats) -> Floats:
    """A read-only view. Workers get a read-only table, and one array type compiles only once."""
    view = values.view()
    view.flags.writeable = False
    return view
