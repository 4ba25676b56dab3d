"""Sums and quantiles of rows that have sampling weights. None stands for equal weights."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fewfold.arrays import Floats, Ints


def effective_size(weights: Floats) -> float:
    """How many equally weighted rows give a mean as precise as these do (Kish 1965)."""
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def weighted_quantile(values: Floats, level: Any, weights: Floats | None, method: Any) -> Floats:
    """Along the last axis, the value up to which that share of the weight lies.

    method: NumPy's, for equal weights.
    """
    method = method if weights is None else "inverted_cdf"
    found: Floats = np.quantile(values, level, axis=-1, method=method, weights=weights)
    return found


def typical_rows(rows: Ints, weights: Floats | None, count: int, rng: np.random.Generator) -> Ints:
    """So many of `rows` in random order, among which each is as common as its weight says."""
    order = rng.permutation(len(rows))
    if weights is None:
        return np.resize(rows[order], count)
    ends = np.cumsum(weights[order])
    drawn = np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)
    return rng.permutation(rows[order[drawn]])


def mean_and_variance(cells: Floats | csr_array, weights: Floats | None) -> tuple[Floats, Floats]:
    """Of each column."""
    if isinstance(cells, csr_array):
        return _sparse_moments(cells, weights)
    if weights is None:
        return cells.mean(axis=0), cells.var(axis=0)
    shares = weights / weights.sum()
    mean = shares @ cells
    centred = cells - mean
    centred *= centred
    return mean, shares @ centred


def _sparse_moments(cells: csr_array, weights: Floats | None) -> tuple[Floats, Floats]:
    (rows, width), at = cells.shape, cells.indices
    own = None if weights is None else np.repeat(weights, np.diff(cells.indptr))
    total, each = rows if weights is None else weights.sum(), 1.0 if own is None else own
    mean = np.bincount(at, each * cells.data, width) / total
    unstored = np.maximum(total - np.bincount(at, own, width), 0)
    squares = np.bincount(at, each * (cells.data - mean[at]) ** 2, width) + unstored * mean**2
    return mean, squares / total
