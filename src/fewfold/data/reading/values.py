"""Assemble the matrix of features, for a study's table and for new rows alike."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.reading.columns import LARGEST, Columns, Remedy
from fewfold.data.table import Matrix, Table, blocks, signed_log
from fewfold.errors import InputError

MOST_CELLS_MADE_DENSE = 4_000_000


def feature_values(
    columns: Columns, chosen: Ints, codes: Mapping[int, Floats | Ints], remedy: Remedy
) -> Matrix:
    """A new matrix of the chosen columns. `codes` has the categorical ones, by place in it."""
    frame = columns.frame
    if frame.sparse and len(frame) * len(chosen) > MOST_CELLS_MADE_DENSE:
        return _sparse_values(columns, chosen, bool(codes))
    values = np.empty((len(frame), len(chosen)))
    numeric = np.delete(np.arange(len(chosen)), list(codes))
    columns.copy_numbers(chosen[numeric], values, numeric, remedy)
    for at, column in codes.items():
        values[:, at] = np.where(column == -1, np.nan, column)
    return values


def _sparse_values(columns: Columns, chosen: Ints, categorical: bool) -> Matrix:
    frame = columns.frame
    if categorical or (frame.slots[chosen] < 0).any() or 0 in columns.missing_numbers:
        raise InputError(
            "a large sparse table can hold only numbers, with 0 as a value. Give each level a 0/1 "
            "column of its own, and leave out --categorical and --missing 0."
        )
    values = csr_array(frame.numbers[frame.rows][:, frame.slots[chosen]])
    values.sum_duplicates()
    values.eliminate_zeros()
    values.data[np.isin(values.data, columns.missing_numbers)] = np.nan
    return values


def refuse_infinite(columns: Columns, chosen: Ints, table: Table) -> None:
    wrong = np.flatnonzero((table.schema.low < -LARGEST) | (table.schema.high > LARGEST))[:1]
    if len(wrong):
        columns.refuse_infinite(int(chosen[wrong[0]]), table.dense(features=wrong)[:, 0])


def more_than_two_values(table: Table) -> Bools:
    values, low, high = table.values, table.schema.low, table.schema.high
    if not isinstance(values, np.ndarray):
        inside = (values.data > low[values.indices]) & (values.data < high[values.indices])
        zeros = np.bincount(values.indices, minlength=table.n_features) < table.n_rows
        stored = np.bincount(values.indices[inside], minlength=table.n_features) > 0
        return stored | (zeros & (low < 0) & (high > 0))
    found = np.zeros(table.n_features, bool)
    for block in blocks(*values.shape):
        found |= ((values[block] > low) & (values[block] < high)).any(axis=0)
    return found


def take_logs(values: Matrix, logged: Bools) -> None:
    """In place."""
    if not logged.any():
        return
    if isinstance(values, np.ndarray):
        for block in blocks(*values.shape):
            values[block] = np.where(logged, signed_log(values[block]), values[block])
    else:
        values.data = np.where(logged[values.indices], signed_log(values.data), values.data)
