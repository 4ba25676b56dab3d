"""Find outliers, and the limits that keep one from ruining a fit or a prediction.

Going outwards from the middle 90% of a column, a cell is an outlier if the gap before it is several
times the range of all that came before. A long tail has no such gap, so it is left as it is.
Nor are several differing values outliers, however far out: they may be the rare class.
"""

import numpy as np
from scipy.sparse import csr_array

from fewfold.arrays import Floats, Ints
from fewfold.data.table import Matrix, blocks, dense_block
from fewfold.kernels.columns import inlier_ranges

# How far a new value may go beyond the training range, in widths of that range.
REACH = 1.5
# How far an outlier in the training rows is left beyond the others, so that it still stands out.
_MARGIN = 0.5
# An outlier lies at least this many standard deviations from its column's mean.
LEAST_DEVIATIONS = 2.2
# The skewness from which a tail is long, and the rows and distinct values that it takes to tell.
_LONG_TAIL, _FEWEST_ROWS, _FEWEST_VALUES = 1.5, 30, 10


def has_long_tail(values: Floats) -> bool:
    """Whether the values are positive, with a long upper tail that a logarithm would even out."""
    if len(values) < _FEWEST_ROWS or values.min() <= 0 or len(np.unique(values)) < _FEWEST_VALUES:
        return False
    return (skew := _skewness(values)) >= _LONG_TAIL and abs(_skewness(np.log(values))) < skew / 2


def _skewness(values: Floats) -> float:
    return float((((values - values.mean()) / values.std()) ** 3).mean())


def inlier_range(values: Matrix, rows: Ints, features: Ints) -> Floats:
    """The least and greatest cells of each feature that are not outliers: (2, features)."""
    found = np.empty((2, len(features)))
    if len(features) and not isinstance(values, np.ndarray):
        inlier_ranges(*_sorted_sparse(values[:, features][rows]), found[0], found[1])
        return found
    for run in blocks(len(features), len(rows)):
        cells = np.ascontiguousarray(dense_block(values, rows, features[run]).T)
        cells.sort()
        starts, zeros = np.arange(len(cells) + 1) * len(rows), np.zeros(len(cells), np.int64)
        inlier_ranges(cells.ravel(), starts, zeros, found[0, run], found[1, run])
    return found


def inlier_ends(column: Floats) -> tuple[float, float]:
    """`inlier_range` of one column, such as a numeric target."""
    low, high = inlier_range(column[:, None], np.arange(len(column)), np.zeros(1, np.int64))[:, 0]
    return float(low), float(high)


def limits(low: Floats, high: Floats, inliers: Floats) -> Floats:
    """The bounds that cells are clipped to, (2, features). A side with an outlier is tighter."""
    reach = np.where([inliers[0] > low, inliers[1] < high], _MARGIN, REACH) * [[-1.0], [1.0]]
    ends: Floats = inliers + reach * np.maximum(inliers[1] - inliers[0], 0.0)
    return ends


def clip_outliers(column: Floats) -> Floats:
    """The column with its outliers clipped."""
    inliers = np.array(inlier_ends(column))[:, None]
    return np.clip(column, *limits(column.min(keepdims=True), column.max(keepdims=True), inliers))


def _sorted_sparse(values: csr_array) -> tuple[Floats, Ints, Ints]:
    """Each column's stored cells in order, with one 0 that stands for all of those not stored."""
    rows, width = values.shape
    unstored = rows - np.bincount(values.indices, minlength=width)
    holed = np.flatnonzero(unstored)
    cells = np.concatenate([values.data, np.zeros(len(holed))])
    columns, order = np.concatenate([values.indices, holed]), np.argsort(cells)
    # With a row for each cell, turning to CSC groups the cells by column and keeps their order.
    parts = cells[order], columns[order], np.arange(len(cells) + 1)
    grouped = csr_array(parts, shape=(len(cells), width)).tocsc()
    return grouped.data, grouped.indptr.astype(np.int64), np.maximum(unstored - 1, 0)
