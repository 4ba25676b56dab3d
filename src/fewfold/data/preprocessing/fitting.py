"""Preprocessing: learn from training rows alone how to impute, expand and scale the features.

A number is standardised, with the median for a missing cell. An indicator is centred but not
standardised, which would blow up rare ones: two rows that differ in a binary or categorical
feature end up 2 apart, like two rows a standard deviation either side of a number's mean.

A word count is as rare as an indicator, and standardising it drowns the common words in noise. So
`preprocess` scales a number that is nearly always zero by half the typical size of the rest.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.encoder import Encoder, places_of, read_only, unlimited
from fewfold.data.preprocessing.level_means import FEWEST_LEVELS, level_means
from fewfold.data.preprocessing.outliers import LEAST_DEVIATIONS, inlier_range, limits
from fewfold.data.table import Matrix, Schema, Table, blocks, dense_block, signed_log
from fewfold.data.target import Target
from fewfold.data.vocabulary import outside_vocabulary
from fewfold.data.weighting import mean_and_variance
from fewfold.kernels.columns import LEVEL_MEAN, MISSING_LEVEL, NUMERIC, summarise

Impute: TypeAlias = Literal["median", "low"]

MOST_INDICATORS = 100
# An indicator of fewer blanks would only single out those rows.
FEWEST_BLANKS = 3
_NEARLY_ALWAYS = 0.9
_ROUNDING = 1e-14
LEAST_RANGE = 1e-150  # The square of a smaller one is not a double.


class _Summary(NamedTuple):
    """What the kernel `summarise` gives for each feature."""

    low: Floats
    high: Floats
    mean: Floats
    spread: Floats
    zeros: Floats
    binary: Bools


def encode_rows(
    table: Table, target: Target, rows: Ints, balanced: bool = False, damp_rare: bool = True
) -> tuple[Encoder, Encoded]:
    """`preprocess` on `rows` of the table, with those rows encoded densely."""
    encoder = preprocess(table, rows, damp_rare, weights=target.weights_at(rows))
    X = encoder.transform(table.values, rows)
    return encoder, encoder.encoded(X, target.take(rows), balanced)


def preprocess(
    table: Table,
    rows: Ints,
    damp_rare: bool = True,
    impute: Impute = "median",
    mark_blanks: bool | Bools = False,
    weights: Floats | None = None,
) -> Encoder:
    """Fit all that is learnt from training rows without their target.

    damp_rare: scale a number that is nearly always zero as an indicator would be. Only the
        scikit-learn selectors turn it off, since they promise plain standardisation.
    mark_blanks: give a number with a few blanks or more a second column, which marks them.
        One value for all features, or one for each.
    weights: those of `rows`, for the medians, centres and scales. What is rare or an outlier is a
        matter of the rows at hand, whatever they stand for.
    """
    discrete, numeric, blanks = _numeric_columns(table, rows, damp_rare, impute, weights)
    categorical = np.array(list(table.schema.levels), np.int64)
    indicators: dict[int, Floats] = {}
    for run in blocks(len(categorical), len(rows)):
        codes = table.dense(rows, categorical[run]).T
        found = (_indicator_columns(one, weights) for one in codes)
        indicators.update(zip(categorical[run], found, strict=True))
    widths = np.ones(table.n_features, np.int64)
    for j, block in indicators.items():
        widths[j], discrete[j], blanks[j] = block.shape[1], True, 0
    starts = np.concatenate(([0], np.cumsum(widths)))
    columns = np.repeat(numeric, widths, axis=1) if indicators else numeric
    for j, block in indicators.items():
        columns[:, starts[j] : starts[j + 1]] = np.vstack([block, unlimited(widths[j])])
    level, fill, center, scale = columns[:4]
    encoder = Encoder(starts, discrete, level, fill, center, scale, columns[4:])
    gapped = np.flatnonzero(mark_blanks & (blanks >= FEWEST_BLANKS) & (blanks < len(rows)))
    if not len(gapped):
        return encoder
    shares = blanks[gapped] / len(rows)
    for run in blocks(len(gapped), len(rows)) if weights is not None else ():
        shares[run] = np.average(np.isnan(table.dense(rows, gapped[run])), 0, weights)
    marks = np.broadcast_arrays(MISSING_LEVEL, 1.0, shares, 0.5)
    return encoder.extended(gapped, np.stack(marks), {})


def encode_training(
    encoder: Encoder, table: Table, rows: Ints, features: Ints, target: Target
) -> tuple[Encoder, Floats]:
    """The encoder of `features`, with level means where they help, and its training rows.

    target: that of `rows`. Those rows must not go through `transform`, which is for new ones.
    """
    found = []
    for at in np.flatnonzero(np.diff(encoder.starts) >= FEWEST_LEVELS).tolist():
        codes = places_of(table.dense(rows, features[at : at + 1])[:, 0])
        indicated = np.zeros(places_of(np.array(len(table.schema.levels[features[at]]))), bool)
        indicated[places_of(encoder.level[encoder.starts[at] : encoder.starts[at + 1]])] = True
        found += [(at, column) for column in level_means(codes, indicated, target)]
    if not found:
        return encoder, encoder.transform(table.values, rows, features)
    owners, columns = zip(*found, strict=True)
    blank, training = places_of(np.array(np.nan)), np.array([c.training for c in columns])
    center, variance = mean_and_variance(training.T, target.weights)
    scale = np.sqrt(variance)
    added = np.broadcast_arrays(LEVEL_MEAN, [c.means[blank] for c in columns], center, scale)
    means = {at: column.means for at, column in enumerate(columns)}
    encoder = encoder.extended(np.array(owners), np.stack(added), means)
    X = encoder.transform(table.values, rows, features)
    X[:, encoder.level == LEVEL_MEAN] = (training.T - center) / scale
    return encoder, X


def most_columns(schema: Schema) -> int:
    """About how many columns the features encode to."""
    extra = (min(len(levels), MOST_INDICATORS) - 1 for levels in schema.levels.values())
    return len(schema.names) + sum(count for count in extra if count > 1)


def is_constant(low: Floats, high: Floats) -> Bools:
    """Whether a range is empty, or no wider than rounding error, as from 0.3 to 0.1 + 0.2."""
    rounding = _ROUNDING * np.maximum(np.abs(low), np.abs(high))
    return ~(high - low > np.maximum(rounding, LEAST_RANGE))


def _numeric_columns(
    table: Table, rows: Ints, damp_rare: bool, impute: Impute, weights: Floats | None
) -> tuple[Bools, Floats, Ints]:
    """Each feature as a number: whether it is binary, its column's fields, and its blanks.

    The fields are level, fill, center, scale and the two limits.
    """
    values = table.values
    whole = _summary(values, rows)
    low, high, mean, spread, zeros, binary = whole
    inliers, suspects = np.stack([low, high]), _suspects(values, whole)
    inliers[:, suspects] = inlier_range(values, rows, suspects)
    ends = limits(low, high, inliers)
    if weights is not None:
        mean, spread = _weighted_moments(values, rows, weights)
    fill, blanks = mean.copy(), np.zeros(len(mean), np.int64)
    irregular = np.flatnonzero(np.isnan(mean) | (inliers[0] > low) | (inliers[1] < high))
    for run in blocks(len(irregular), len(rows)):
        at = irregular[run]
        cells = np.clip(dense_block(values, rows, at), *ends[:, at])
        binary[at] = ~((cells > inliers[0, at]) & (cells < inliers[1, at])).any(axis=0)
        blanks[at], fill[at] = np.isnan(cells).sum(axis=0), _medians(cells, weights)
        if impute == "low":
            fill[at] = _low_fills(table.schema, at, inliers[0, at], binary[at], fill[at])
        cells = np.where(np.isnan(cells), fill[at], cells)
        mean[at], variance = mean_and_variance(cells, weights)
        spread[at], zeros[at] = np.sqrt(variance), (cells == 0).sum(0)
    if impute == "low":
        full = np.flatnonzero(blanks == 0)
        fill[full] = _low_fills(table.schema, full, inliers[0, full], binary[full], fill[full])
    if damp_rare:
        rare = np.flatnonzero((zeros > _NEARLY_ALWAYS * len(rows)) & ~binary)
        share = 1 - zeros[rare] / len(rows)
        spread[rare] = np.hypot(spread[rare], mean[rare]) / np.sqrt(share) / 2
    constant = is_constant(inliers[0], inliers[1])
    center = np.where(constant & (blanks < len(rows)), inliers[0], mean)
    scale = np.where(constant, 1.0, np.where(binary, (inliers[1] - inliers[0]) / 2, spread))
    fill, ends = np.where(constant, center, fill), np.where(constant, center, ends)
    fields = np.stack([np.full(len(fill), NUMERIC), fill, center, scale, *ends])
    # A word or level that these rows do not know is 0 in every row, held-out ones too.
    fields[1:, outside_vocabulary(table, rows)] = [[0.0], [0.0], [1.0], [0.0], [0.0]]
    return binary | constant, fields, blanks


def outlier_candidates(values: Matrix, rows: Ints) -> Ints:
    """The features that may have an outlier in these rows; the others need not be sorted."""
    return _suspects(values, _summary(values, rows))


def _suspects(values: Matrix, summary: _Summary) -> Ints:
    low, high, mean, spread, _, binary = summary
    near = np.maximum(high - mean, mean - low) < LEAST_DEVIATIONS * spread
    if not isinstance(values, np.ndarray):
        # Whole numbers need a range of 16 for a gap that is wide enough, and few counts have it.
        fractions = np.bincount(values.indices, values.data % 1 > 0, len(low))
        near |= (fractions == 0) & (high - low < 16)
    return np.flatnonzero(~near & ~binary)


def _summary(values: Matrix, rows: Ints) -> _Summary:
    if not isinstance(values, np.ndarray):
        return _Summary(*_summarise_sparse(values[rows]))
    low, high, mean, spread, zeros = np.empty((5, values.shape[1]))
    summary = _Summary(low, high, mean, spread, zeros, np.empty(values.shape[1], bool))
    summarise(read_only(values), rows, *summary)
    return summary


def _summarise_sparse(values: csr_array) -> tuple[Floats, Floats, Floats, Floats, Floats, Bools]:
    """What the kernel `summarise` gives, from the stored cells alone."""
    (rows, width), at, cells = values.shape, values.indices.astype(np.int64), values.data
    zeros = rows - np.bincount(at, minlength=width)
    low, high = np.where(zeros, 0.0, np.inf), np.where(zeros, 0.0, -np.inf)
    np.fmin.at(low, at, cells)
    np.fmax.at(high, at, cells)
    mean = np.bincount(at, cells, width) / rows
    squares = np.bincount(at, (cells - mean[at]) ** 2, width) + zeros * mean**2
    binary = ~((zeros > 0) & (low < 0) & (high > 0))
    binary[at[(cells > low[at]) & (cells < high[at])]] = False
    return (
        low,
        high,
        mean,
        np.sqrt(squares / rows),
        zeros + np.bincount(at, cells == 0, width),
        binary,
    )


def _weighted_moments(values: Matrix, rows: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """Each feature's mean and standard deviation; NaN where it has a blank."""
    if not isinstance(values, np.ndarray):
        mean, variance = mean_and_variance(values[rows], weights)
    else:
        runs = blocks(values.shape[1], len(rows)) or [slice(0)]
        mean, variance = np.hstack([mean_and_variance(values[rows, run], weights) for run in runs])
    return mean, np.sqrt(variance)


def _medians(cells: Floats, weights: Floats | None) -> Floats:
    """Each column's lower median: a value that occurs, so that a binary feature stays binary."""
    if weights is not None:
        order, each = np.argsort(cells.T), np.arange(cells.shape[1])
        below = np.cumsum(weights[order] * ~np.isnan(cells.T[each[:, None], order]), axis=1)
        middle = order[each, (2 * below >= below[:, -1:]).argmax(axis=1)]
        medians: Floats = np.nan_to_num(cells[middle, each])
        return medians
    ordered = np.array(cells.T, order="C")
    ordered.sort()
    known = len(cells) - np.isnan(ordered).sum(axis=1)
    return np.where(known, ordered[np.arange(len(ordered)), (known - 1) // 2], 0.0)


def _low_fills(schema: Schema, features: Ints, low: Floats, binary: Bools, usual: Floats) -> Floats:
    """Half the least value, before any --log; the least itself where half of it would be more.

    A binary feature, and one that --raw exempts, keeps its `usual` fill.
    """
    logged = schema.logged[features]
    half = np.where(logged, signed_log((np.exp2(np.where(logged, low, 0.0)) - 1) / 2), low / 2)
    exempt = binary if schema.raw is None else binary | schema.raw[features]
    return np.where(exempt, usual, np.where(low > 0, half, low))


def _indicator_columns(codes: Floats, weights: Floats | None) -> Floats:
    """Level, fill, center and scale of one categorical feature's indicators.

    Missing is a level like any other. A level seen once gets no indicator, so that an identifier
    has nothing to offer; of exactly two levels, only the rarer needs one.
    """
    codes = np.nan_to_num(codes, nan=MISSING_LEVEL)
    levels, counts = np.unique(codes, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
    common = common[1:] if len(levels) == 2 else np.sort(common[counts[common] > 1])
    if len(common) == 0:
        return np.array([[np.inf], [0.0], [0.0], [1.0]])
    totals = counts if weights is None else np.bincount(np.searchsorted(levels, codes), weights)
    share = totals[common] / totals.sum()
    fill = levels[common] == MISSING_LEVEL
    scale = np.full(len(common), 0.5 if len(common) == 1 else np.sqrt(0.5))
    return np.stack([levels[common], fill, share, scale])
