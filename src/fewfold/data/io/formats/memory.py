"""Tables from Python: pandas, polars, Arrow, NumPy and SciPy's sparse matrices."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse

from fewfold.data.io.frame import (
    ExpectedColumns,
    Frame,
    Words,
    as_words,
    intern,
    number_words,
    numbered,
)
from fewfold.data.io.layout import clean_name
from fewfold.data.io.limits import within_shape
from fewfold.data.table import as_matrix
from fewfold.errors import InputError, command_line, quoted
from fewfold.options import Reading

_TYPES: dict[str, type] = {
    "boolean": bool,
    "integer": int,
    "floating": float,
    "mixed-integer-float": float,
}


class _Nested(InputError):
    """A column has more than one value in a cell."""


def read_object(source: Any, reading: Reading, wanted: ExpectedColumns) -> Frame:
    if not issparse(source):
        source = _as_array_or_frame(source)
    if source.ndim != 2:
        raise InputError(
            f"a table has rows and columns, but this {type(source).__name__} has the shape "
            f"{source.shape}. Give a path, a data frame, or a matrix with a row for each sample."
        )
    if isinstance(source, pd.DataFrame):
        return _read_data_frame(source, reading, wanted)
    if source.dtype.kind not in "biuf":
        if issparse(source):
            raise InputError("the matrix holds complex numbers. Give real ones.")
        return _read_data_frame(pd.DataFrame(source), reading, wanted)
    within_shape(source.shape[0], source.shape[1], source.nnz if issparse(source) else None)
    numbers = as_matrix(quiet(source)) if issparse(source) else quiet(source)
    return replace(Frame.of_numbers(numbered(source.shape[1], 0), numbers), first=0)


def as_column(values: Any, role: str) -> "pd.Series[Any]":
    """Labels, groups or the like, given as a list, an array or a series."""
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Categorical | pd.Index):
        return pd.Series(values)
    array = values if isinstance(values, np.ndarray) else np.array(values, object)
    if array.dtype.names:
        raise InputError(
            f"{role} has the fields {quoted(array.dtype.names)}, but needs one value for each row. "
            "For a time and an event, use fewfold.study."
        )
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise InputError(
            f"{role} must be a column's name, or one value for each row, but it has the shape "
            f"{array.shape}."
        )
    return pd.Series(np.asarray(array).ravel())


def follow_up_fields(values: Any) -> "tuple[pd.Series[Any], pd.Series[Any]] | None":
    """The times and events of a structured array, as scikit-survival's targets are."""
    if not (isinstance(values, np.ndarray) and values.dtype.names):
        return None
    fields = {values[name].dtype.kind == "b": name for name in values.dtype.names}
    if len(values.dtype.names) != 2 or len(fields) != 2 or values.ndim != 1:
        raise InputError(
            "a structured target needs two fields: a Boolean for the event, and the time. This "
            f"one has {quoted(values.dtype.names)}. Or give the time alone, with event=."
        )
    time, event = (pd.Series(values[fields[k]], name=fields[k]) for k in (False, True))
    return time, event


def column_words(column: "pd.Series[Any]") -> tuple[Words, type]:
    """A column's cells as text, and the type that gives its labels back."""
    if column.dtype.kind == "c":
        raise InputError(f'column "{column.name}" holds complex numbers. Give real ones.')
    if column.dtype.kind == "m":
        column = pd.to_timedelta(column) / pd.Timedelta(days=1)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        values, whole = column.to_numpy(), column.dtype.kind != "f"
        return number_words(
            values if whole else quiet(values).astype(float)
        ), int if whole else float
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, pa.ArrowException):
        raise _Nested(
            f'column "{column.name}" holds lists or other objects. Give one value in each cell.'
        ) from None
    labels = np.asarray(distinct, object)
    kind = _TYPES.get(pd.api.types.infer_dtype(labels), str)
    if kind is float:
        words = number_words(labels.astype(float))
    else:
        words = as_words([_spelt(label).encode(errors="replace") for label in labels])
    return words.take(pa.array(codes, mask=codes < 0)), kind


def quiet(numbers: Any) -> Any:
    """The matrix with ordinary NaNs. R's NA is a signalling one, and NumPy warns of each use."""
    stored = numbers.data if issparse(numbers) else numbers
    if stored.dtype.kind != "f":
        return numbers
    blank = np.isnan(stored)
    with suppress(FloatingPointError), np.errstate(invalid="raise"):
        np.add(stored[blank], 0)
        return numbers
    numbers = numbers.copy()
    (numbers.data if issparse(numbers) else numbers)[blank] = np.nan
    return numbers


def with_annotations(frame: Frame, annotations: pd.DataFrame) -> Frame:
    """The frame with the samples' annotations first, so that a cut list of names shows them."""
    width, declared = len(frame.names), set()
    for label, column in annotations.items():
        name = frame.free_name(_name(label))
        frame = frame.with_text(name, *column_words(column))
        if isinstance(column.dtype, pd.CategoricalDtype):
            declared.add(name)
    added = frame.annotations.union(frame.names[width:])
    frame = replace(frame, annotations=added, declared=frame.declared | declared)
    return frame.take_columns(np.roll(np.arange(len(frame.names)), -width))


def _spelt(label: Any) -> str:
    return label.decode(errors="backslashreplace") if isinstance(label, bytes) else str(label)


def _words_if_used(
    column: "pd.Series[Any]", name: str, wanted: ExpectedColumns
) -> tuple[Words, type]:
    """`column_words`, except that a column of lists is an error only if it is used."""
    try:
        return column_words(column)
    except _Nested as error:
        if wanted.ignores(name) or (wanted.for_labels and name not in wanted.as_text):
            return pa.nulls(len(column), pa.large_string()), str
        if wanted.target in (None, name) or wanted.for_model:
            raise
        drop = command_line(["--drop", name])
        raise InputError(f"{str(error).rstrip('.')}, or pass {drop}.") from None


def _as_array_or_frame(source: Any) -> Any:
    if hasattr(source, "collect"):
        source = source.collect()
    if hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if isinstance(source, pd.DataFrame | pd.Series):
        return source
    if isinstance(source, np.ma.MaskedArray) and source.ndim == 2:
        return pd.DataFrame(source)
    records = isinstance(source, list) and source and isinstance(source[0], Mapping)
    try:
        if records or isinstance(source, Mapping) or np.asarray(source).dtype.names:
            return pd.DataFrame(source)
        return np.asarray(source)
    except ValueError as error:
        raise InputError(f"the data is not a table: {error}. Give a data frame.") from None


def _read_data_frame(table: pd.DataFrame, reading: Reading, wanted: ExpectedColumns) -> Frame:
    within_shape(*table.shape)
    labels: list[Any] = table.columns.tolist()
    unnamed = labels == list(range(len(labels)))
    names = numbered(len(labels), 0) if unnamed else tuple(map(_name, labels))
    dtypes, wanted = table.dtypes.tolist(), wanted.among(names)
    is_text = np.array([dtype.kind not in "biuf" for dtype in dtypes], bool)
    declared = [j for j in np.flatnonzero(is_text) if isinstance(dtypes[j], pd.CategoricalDtype)]
    types: dict[str, type] = {}
    for j, name in enumerate(names):
        if name in wanted.as_text or (unnamed and str(j) in wanted.as_text):
            types[name] = float if dtypes[j].kind == "f" else int
            is_text[j] |= not _exact_as_double(table.iloc[:, j])
    cells = [as_words([])]
    for j in np.flatnonzero(is_text).tolist():
        words, types[names[j]] = _words_if_used(table.iloc[:, j], names[j], wanted)
        cells.append(words)
    codes, words = intern(pa.concat_arrays(cells))
    numbers = quiet(table.iloc[:, ~is_text].to_numpy(float, na_value=np.nan))
    frame = replace(
        Frame.of(names, is_text, numbers, codes.reshape(len(cells) - 1, len(table)).T, words),
        first=0 if unnamed else None,
        labelled=unnamed,
        declared=frozenset(names[j] for j in declared),
        types=types,
    )
    return _with_index(frame, table.index, wanted)


def _exact_as_double(column: "pd.Series[Any]") -> bool:
    """Whether it reads back the same from doubles, as long ids and truth values do not."""
    if column.dtype.kind not in "iu":
        return column.dtype.kind == "f"
    return not (np.abs(column.to_numpy(float, na_value=0)) >= 2**53).any()


def _name(label: Any) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return clean_name(" ".join(map(str, parts)))


def _with_index(frame: Frame, index: "pd.Index[Any]", wanted: ExpectedColumns) -> Frame:
    """The frame with the index as row names, unless it only counts. Its levels can take roles."""
    for level, label in enumerate(index.names):
        values = index.get_level_values(level)
        name = frame.free_name("id") if label is None else _name(label)
        is_id = index.nlevels == 1 and (label is not None or values.dtype.kind not in "iu")
        if name not in frame.positions and (is_id or name in wanted.as_text):
            frame = frame.with_text(name, *column_words(pd.Series(values)))
            frame = replace(frame, id_name=name) if is_id else frame
    return frame
