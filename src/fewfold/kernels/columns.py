"""Summarise and encode chosen rows of a table, without copying them first."""

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.kernels.jit import kernel

MISSING_LEVEL = -1.0
NUMERIC = -2.0


@kernel
def summarise(
    values: Floats,
    rows: Ints,
    low: Floats,
    high: Floats,
    mean: Floats,
    spread: Floats,
    zeros: Floats,
    two: Bools,
) -> None:
    """Fill in each feature's range, mean, standard deviation and number of zeros over `rows`.

    values: (all rows, features). `two` says that a feature takes at most two values. A feature
    with a missing cell gets a NaN mean; its range is that of its other cells.
    """
    width = values.shape[1]
    for j in range(width):
        low[j], high[j], mean[j], spread[j], two[j] = np.inf, -np.inf, 0.0, 0.0, True
        zeros[j] = 0.0
    for i in rows:
        row = values[i]
        for j in range(width):
            low[j] = row[j] if row[j] < low[j] else low[j]
            high[j] = row[j] if row[j] > high[j] else high[j]
            mean[j] += row[j]
    for j in range(width):
        mean[j] /= len(rows)
    for i in rows:
        row = values[i]
        for j in range(width):
            spread[j] += (row[j] - mean[j]) ** 2
            zeros[j] += row[j] == 0.0
            two[j] &= not ((row[j] > low[j]) & (row[j] < high[j]))
    for j in range(width):
        spread[j] = np.sqrt(spread[j] / len(rows))


@kernel
def encode(
    values: Floats,
    rows: Ints,
    source: Ints,
    level: Floats,
    fill: Floats,
    center: Floats,
    scale: Floats,
    out: Floats,
) -> None:
    """Write the encoded matrix, (rows, columns), to `out`.

    Column c reads feature source[c]. It is that number where level[c] is NUMERIC, and else says
    whether the cell holds that level. A missing cell counts as fill[c].
    """
    for r in range(len(rows)):
        row = values[rows[r]]
        for c in range(len(source)):
            cell = row[source[c]]
            if np.isnan(cell):
                cell = fill[c]
            elif level[c] != NUMERIC:
                cell = 1.0 if cell == level[c] else 0.0
            out[r, c] = (cell - center[c]) / scale[c]
