"""Names for the array types used throughout, and two operations where NumPy's own is slow."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

# On fewer rows, or shorter runs of columns, slicing saves nothing.
_FEWEST_ROWS, _SHORTEST_RUN = 1_000, 4


def distinct(values: Ints) -> Ints:
    """`np.unique`. Asked for counts it sorts, which on many values is far quicker than its hash."""
    return np.unique(values, return_counts=True)[0]


def take_columns(X: Floats, columns: Ints) -> Floats:
    """`X.take(columns, axis=1)`. Runs of neighbours, such as indicators, are copied whole."""
    if len(X) >= _FEWEST_ROWS:
        runs = np.split(columns, np.flatnonzero(np.diff(columns) != 1) + 1)
        if _SHORTEST_RUN * len(runs) <= len(columns):
            return np.concatenate([X[:, run[0] : run[-1] + 1] for run in runs], axis=1)
    return X.take(columns, axis=1)
