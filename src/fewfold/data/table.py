"""Features as numbers, and what is needed to read new rows in the same way."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias, get_args

import numpy as np
from scipy.sparse import csr_array, issparse

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.conventions import Conventions
from fewfold.data.feature_info import FeatureInfo
from fewfold.data.summary import Summary
from fewfold.storage import storable

Matrix: TypeAlias = Floats | csr_array
Features: TypeAlias = Ints | int | slice

DateKind: TypeAlias = Literal["hour", "weekday", "month", "elapsed"]

DATE_PARTS: tuple[DateKind, ...] = get_args(DateKind)
_BLOCK_CELLS = 2**21


@storable("derived")
@dataclass(frozen=True)
class Derived:
    """A feature that is made from the column `source`.

    A word or a level is 1 where the column holds `value`, and else 0, never missing. A word's
    value is in lower case, and a pair has one space. The level "" is a blank cell.

    A part of a date is a category or, for the elapsed time, the days since the date `value`.

    folded: whether the text is case-folded and its symbols are words. For a model of an earlier
        release, it is put in lower case and its symbols are ignored.
    order: "dmy" or "mdy", where the study's dates showed or were given one.
    zones: the offsets from UTC, in minutes, with which those dates were written.
    """

    source: str
    kind: Literal["word", "level"] | DateKind
    value: str
    folded: bool = False
    order: str | None = None
    zones: tuple[int, ...] = ()

    @property
    def of_date(self) -> bool:
        return self.kind in DATE_PARTS


@storable("normalisation")
@dataclass(frozen=True)
class Normalisation:
    """The scaling of each row to a common total.

    Before any logarithm, the `scaled` features are multiplied by total / the row's sum.

    columns: those in the sum, chosen or not. A blank adds nothing, and a sum of 0 scales nothing.
    file: the name of the joined file that has them; None for the first file.
    """

    columns: tuple[str, ...]
    total: float
    scaled: Bools
    file: str | None = None

    def take(self, features: Ints) -> Self | None:
        scaled = self.scaled[features]
        return replace(self, scaled=scaled) if scaled.any() else None


@storable("schema")
@dataclass(frozen=True)
class Schema:
    """The features' names and kinds.

    levels: for each categorical feature, by position, its levels in code order.
    logged: which features went through `as_logged`.
    log_offsets: for each feature, the c of log2(1 + x / c); None where it is always 1.
    low, high: each numeric feature's range in the study's table, after any logarithm.
    conventions: how the table's text was read.
    quartiles: each feature's lower and upper quartile, (features, 2); NaN where unknown.
    raw: which features --raw exempts from transforms; None where it names none.
    derived: by position, the features that --text and --expand made.
    expanded: all the levels, chosen or not, of each column that --expand made features of.
    normalisation: None where --normalise scales none of these features.
    joined_normalisations: those of the joined files, each of which has its own sum.
    info: the features' files, labels, bundles and costs.
    summary: of the training rows. Only a model's schema and a test table's have one, and a model
        of an earlier release has none.
    """

    names: tuple[str, ...]
    levels: Mapping[int, tuple[str, ...]]
    logged: Bools
    low: Floats
    high: Floats
    conventions: Conventions = field(default_factory=Conventions)
    quartiles: Floats | None = None
    raw: Bools | None = None
    derived: Mapping[int, Derived] = field(default_factory=dict)
    expanded: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    normalisation: Normalisation | None = None
    summary: Summary | None = None
    log_offsets: Floats | None = None
    joined_normalisations: tuple[Normalisation, ...] = ()
    info: FeatureInfo = field(default_factory=FeatureInfo)

    @property
    def normalisations(self) -> tuple[Normalisation, ...]:
        """Every scaling to a total. No feature is in two."""
        return (*filter(None, [self.normalisation]), *self.joined_normalisations)

    def as_logged(self, values: Floats, features: Features = slice(None)) -> Floats:
        """Values of these features, which run along the last axis, after any --log."""
        logged = self.logged[features]
        logs = signed_log(np.where(logged, values, 0.0) / self.log_offset(features))
        return np.where(logged, logs, values)

    def unlogged(self, values: Floats, features: Features = slice(None)) -> Floats:
        """Undo `as_logged`."""
        logged = self.logged[features]
        cells = signed_exp(np.where(logged, values, 0.0)) * self.log_offset(features)
        return np.where(logged, cells, values)

    def log_offset(self, features: Features) -> Floats:
        return np.asarray(1.0 if self.log_offsets is None else self.log_offsets[features])

    def source(self, feature: int) -> str:
        """The name of the column that a feature is read from."""
        return self.derived[feature].source if feature in self.derived else self.names[feature]

    def columns(self, features: Iterable[int] | None = None) -> tuple[str, ...]:
        """The columns that new rows need: these features' sources, then the rest of any sum."""
        sources = map(self.source, range(len(self.names)) if features is None else features)
        summed = (name for scaling in self.normalisations for name in scaling.columns)
        return tuple(dict.fromkeys((*sources, *summed)))

    def take(self, features: Ints) -> Self:
        chosen = features.tolist()
        derived = {at: self.derived[j] for at, j in enumerate(chosen) if j in self.derived}
        sources = {feature.source for feature in derived.values()}
        return type(self)(
            tuple(self.names[j] for j in chosen),
            {at: self.levels[j] for at, j in enumerate(chosen) if j in self.levels},
            self.logged[features],
            self.low[features],
            self.high[features],
            self.conventions,
            None if self.quartiles is None else self.quartiles[features],
            None if self.raw is None else self.raw[features],
            derived,
            {name: levels for name, levels in self.expanded.items() if name in sources},
            self.normalisation.take(features) if self.normalisation else None,
            self.summary and self.summary.take(features, set(map(self.source, chosen))),
            None if self.log_offsets is None else self.log_offsets[features],
            tuple(filter(None, (own.take(features) for own in self.joined_normalisations))),
            self.info.take(features),
        )


@dataclass(frozen=True)
class Table:
    """The features' values and their schema.

    values: (rows, features), row-major or CSR. NaN is missing; a level is its code.

    A cell that a sparse table does not store is 0, not missing.
    """

    values: Matrix
    schema: Schema

    @classmethod
    def of(
        cls,
        values: Matrix,
        names: tuple[str, ...],
        levels: Mapping[int, tuple[str, ...]] | None = None,
    ) -> Self:
        """A table whose schema records the ranges of these values, dense or in any sparse form."""
        values = as_matrix(values)
        logged = np.zeros(len(names), bool)
        return cls(values, Schema(names, levels or {}, logged, *_ranges(values)))

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    @property
    def n_features(self) -> int:
        return len(self.schema.names)

    @property
    def sparse(self) -> bool:
        return not isinstance(self.values, np.ndarray)

    @property
    def nbytes(self) -> int:
        """The memory that the values take."""
        values = self.values
        if isinstance(values, np.ndarray):
            return values.nbytes
        return int(values.data.nbytes + values.indices.nbytes + values.indptr.nbytes)

    def dense(self, rows: Ints | None = None, features: Ints | None = None) -> Floats:
        """A copy of these rows and features, each all by default. Mind its size."""
        rows = np.arange(self.n_rows) if rows is None else rows
        return dense_block(self.values, rows, features)

    def take(self, features: Ints) -> Self:
        """Only these features, in this order, and as sparse as before."""
        return type(self)(as_matrix(self.values[:, features]), self.schema.take(features))

    def missing_counts(self) -> Ints:
        """Each feature's number of missing cells."""
        values = self.values
        if not isinstance(values, np.ndarray):
            return np.bincount(values.indices[np.isnan(values.data)], minlength=self.n_features)
        counts = np.zeros(self.n_features, np.int64)
        for block in blocks(self.n_rows, self.n_features):
            counts += np.isnan(values[block]).sum(axis=0)
        return counts


def as_matrix(values: Matrix) -> Matrix:
    """Row-major doubles, or CSR with sorted, distinct entries. It copies only where it must."""
    if not issparse(values):
        return np.ascontiguousarray(values, np.float64)
    matrix = csr_array(values, dtype=np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def dense_block(values: Matrix, rows: Ints, features: Ints | None = None) -> Floats:
    """A row-major copy of some rows and features of a dense or sparse matrix."""
    if isinstance(values, np.ndarray):
        return values[rows] if features is None else values[np.ix_(rows, features)]
    block: Floats = (values if features is None else values[:, features])[rows].toarray()
    return block


def blocks(count: int, cells_each: int) -> list[slice]:
    """Cut `count` rows or features into runs that are small enough to copy."""
    size = max(_BLOCK_CELLS // max(cells_each, 1), 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def _ranges(values: Matrix) -> tuple[Floats, Floats]:
    if isinstance(values, np.ndarray):
        return np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    rows, width = values.shape
    low = np.where(np.bincount(values.indices, minlength=width) < rows, 0.0, np.nan)
    high = low.copy()
    np.fmin.at(low, values.indices, values.data)
    np.fmax.at(high, values.indices, values.data)
    return low, high


def signed_log(values: Floats) -> Floats:
    """log2(1 + x), mirrored for negative x."""
    logs: Floats = np.sign(values) * np.log2(1.0 + np.abs(values))
    return logs


def signed_exp(logs: Floats) -> Floats:
    """Undo `signed_log`."""
    values: Floats = np.sign(logs) * (np.exp2(np.abs(logs)) - 1)
    return values
