"""Learn from training rows alone how to impute, expand and scale a table's features.

A number is standardised, with the median for a missing cell. An indicator is centred but not
standardised, which would blow up rare ones: two rows that differ in a binary or categorical
feature end up 2 apart, like two rows a standard deviation either side of a number's mean.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.encoded import Encoded, columns_of
from fewfold.data.table import Matrix, Table, dense_block
from fewfold.data.target import Target
from fewfold.kernels.columns import MISSING_LEVEL, NUMERIC, encode, summarise
from fewfold.storage import storable

MOST_INDICATORS = 100


@storable("encoder")
@dataclass(frozen=True)
class Encoder:
    """`starts` and `discrete` are as in `Encoded`; the other fields hold one value a column."""

    starts: Ints
    discrete: Bools
    level: Floats
    fill: Floats
    center: Floats
    scale: Floats

    def transform(self, values: Matrix, rows: Ints, features: Ints | None = None) -> Floats:
        """Encode rows of `values`, in which this encoder's features sit at `features`."""
        features = np.arange(len(self.discrete)) if features is None else features
        if not isinstance(values, np.ndarray):
            return self.transform(dense_block(values, rows, features), np.arange(len(rows)))
        source = np.repeat(features, np.diff(self.starts))
        out = np.empty((len(rows), len(source)))
        encode(
            _read_only(values), rows, source, self.level, self.fill, self.center, self.scale, out
        )
        return out

    def take(self, features: Ints) -> Self:
        columns, starts = columns_of(self.starts, features)
        per_column = (self.level, self.fill, self.center, self.scale)
        return type(self)(starts, self.discrete[features], *(part[columns] for part in per_column))


def encode_rows(
    table: Table, target: Target, rows: Ints, balanced: bool = False
) -> tuple[Encoder, Encoded]:
    """Fit an encoder to `rows` of the table and of its target, and encode them."""
    encoder, target = fit_encoder(table, rows), target.take(rows)
    weights = target.balancing[target.y] if balanced else np.ones(len(rows))
    X = encoder.transform(table.values, rows)
    return encoder, Encoded(
        X, encoder.starts, encoder.discrete, encoder.center, encoder.scale, target, weights
    )


def fit_encoder(table: Table, rows: Ints) -> Encoder:
    if table.sparse:
        return fit_encoder(Table(table.dense(rows), table.schema), np.arange(len(rows)))
    discrete, numeric = _numeric_columns(table.values, rows)
    widths = np.ones(table.n_features, np.int64)
    blocks = {j: _indicator_columns(table.values[rows, j]) for j in table.schema.levels}
    for j, block in blocks.items():
        widths[j], discrete[j] = block.shape[1], True
    starts = np.concatenate(([0], np.cumsum(widths)))
    columns = np.repeat(numeric, widths, axis=1) if blocks else numeric
    for j, block in blocks.items():
        columns[:, starts[j] : starts[j + 1]] = block
    return Encoder(starts, discrete, *columns)


def _numeric_columns(values: Floats, rows: Ints) -> tuple[Bools, Floats]:
    """Which features are binary, and each one's level, fill, center and scale as a number."""
    low, high, mean, spread = np.empty((4, values.shape[1]))
    binary = np.empty(values.shape[1], bool)
    summarise(_read_only(values), rows, low, high, mean, spread, binary)
    fill = mean.copy()
    for j in np.flatnonzero(np.isnan(mean)):
        cells = values[rows, j]
        known = np.sort(cells[~np.isnan(cells)])
        # The lower median is a value that occurs, so a binary feature stays binary.
        fill[j] = known[(len(known) - 1) // 2] if len(known) else 0.0
        cells[np.isnan(cells)] = fill[j]
        mean[j], spread[j] = cells.mean(), cells.std()
    constant = ~(high > low)
    center = np.where(low == high, low, mean)
    scale = np.where(constant, 1.0, np.where(binary, (high - low) / 2, spread))
    fill = np.where(constant, center, fill)
    return binary, np.stack([np.full(len(fill), NUMERIC), fill, center, scale])


def _indicator_columns(codes: Floats) -> Floats:
    """Level, fill, center and scale of one categorical feature's indicators.

    Missing is a level like any other. A level seen once gets no indicator, so that an identifier
    has nothing to offer; of exactly two levels, only the rarer needs one.
    """
    levels, counts = np.unique(np.nan_to_num(codes, nan=MISSING_LEVEL), return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
    common = common[1:] if len(levels) == 2 else np.sort(common[counts[common] > 1])
    if len(common) == 0:
        return np.array([[np.inf], [0.0], [0.0], [1.0]])
    share = counts[common] / len(codes)
    fill = levels[common] == MISSING_LEVEL
    scale = np.full(len(common), 0.5 if len(common) == 1 else np.sqrt(0.5))
    return np.stack([levels[common], fill, share, scale])


def _read_only(values: Floats) -> Floats:
    """Workers get a read-only table; one kind of argument means one compilation."""
    view = values.view()
    view.flags.writeable = False
    return view
