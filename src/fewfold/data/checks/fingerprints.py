"""Hashes of a table's rows and columns, the same whether it is dense or sparse."""

import numpy as np

from fewfold.arrays import Array, Floats
from fewfold.data.table import Matrix, blocks

_ODD = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(values: Matrix) -> tuple[Array, Array]:
    """64 bits for each row and for each feature. Equal cells give equal hashes."""
    n_rows, n_features = values.shape
    by_row, by_feature = _multipliers(n_rows), _multipliers(n_features)
    rows, features = np.zeros(n_rows, np.uint64), np.zeros(n_features, np.uint64)
    if isinstance(values, np.ndarray):
        for block in blocks(n_rows, 64 * n_features):
            mixed = _mixed(values[block])
            rows[block] = np.einsum("ij,j->i", mixed, by_feature)
            features += np.einsum("ij,i->j", mixed, by_row[block])
        return rows, features
    for block in blocks(len(values.data), 4):
        mixed, columns = _mixed(values.data[block]), values.indices[block]
        owners = np.searchsorted(values.indptr, np.arange(block.start, block.stop), "right") - 1
        np.add.at(rows, owners, mixed * by_feature[columns])
        np.add.at(features, columns, mixed * by_row[owners])
    return rows, features


def _multipliers(count: int) -> Array:
    return np.random.PCG64(0).random_raw(count) | np.uint64(1)


def _mixed(cells: Floats) -> Array:
    """Spread each cell's bits over the whole word. Zero stays zero."""
    cells = cells + 0.0
    np.copyto(cells, np.nan, where=np.isnan(cells))
    bits = cells.view(np.uint64)
    bits ^= bits >> np.uint64(32)
    bits *= _ODD
    bits ^= bits >> np.uint64(29)
    return bits


def first_alike(hashes: Array) -> Array:
    """For each position, the first one with the same hash."""
    ranked = np.sort(hashes)
    if (ranked[1:] != ranked[:-1]).all():
        return np.arange(len(hashes))
    _, first, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    return first[kinds]
