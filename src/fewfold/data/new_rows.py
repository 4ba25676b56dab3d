"""Read the features of rows that a model has not seen, from a file or from memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fewfold.arrays import Bools, Floats
from fewfold.data.checks.new_columns import (
    column_notices,
)
from fewfold.data.decisions import settled, with_accepted
from fewfold.data.io.frame import ExpectedColumns, Frame
from fewfold.data.io.reshaping import Narrowing
from fewfold.data.io.sources import read_frame
from fewfold.data.notice import Notice
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.conditions import narrowing
from fewfold.data.reading.exposure import find_exposure, read_exposure, unit_notices
from fewfold.data.reading.files import own_reading, read_first
from fewfold.data.reading.identifiers import read_ids, read_shown
from fewfold.data.reading.matching import (
    as_in_study,
    named_as_in_study,
    read_like,
    wanted_by,
    with_value_labels,
)
from fewfold.data.reading.naming import (
    names_among,
)
from fewfold.data.reading.new_files import with_bare_names, with_new_files
from fewfold.data.reading.pairing import check_pairing, row_labels
from fewfold.data.table import Matrix, Schema, Table
from fewfold.data.task import Matching, NewRows
from fewfold.errors import counted
from fewfold.options import Reading
from fewfold.options.files import SCALING, TableFile

# Tools that explain models copy one row's cells into many rows, and blank or zero cells on purpose.
_NO_STOP = ("out-of-range", "empty-feature", "zero-total")


def read_new_rows(
    source: Any, reading: Reading, schema: Schema, id_name: str | None, exposure: Any = None
) -> NewRows:
    """The features that `schema` names, matched by name. No other column is looked at.

    Stops are among the notices: it is for the caller to raise them.

    exposure: a column or a value for each row, in place of the column that the study had.
    """
    file = new_file(source)
    reading = own_reading(file, as_in_study(reading, schema.conventions))
    narrow = narrowing(reading, schema.conventions.where, "predict")
    wanted = wanted_by(schema, names_among(id_name, exposure, schema.conventions.exposure))
    frame = read_new_frame(file, reading, wanted, schema, narrow)
    frame = with_new_files(frame, reading, wanted, narrow, schema, id_name, blanks=True)
    frame = named_as_in_study(with_empty_rows(frame), schema.conventions)
    check_pairing(row_labels(file.source, reading), exposure=exposure)
    frame, name = find_exposure(frame, exposure, schema.conventions)
    columns = Columns(frame, reading, schema.conventions)
    table, matching, notices = read_like(columns, schema)
    sizes = read_exposure(columns, name)
    notices += unit_notices(sizes, name, schema.conventions)
    ids = read_ids(frame, id_name) if id_name in frame.positions else None
    found = (*frame.notices, *notices, *_empty_row_notices(frame, matching.filled))
    found = with_accepted((*found, *column_notices(table, matching)), reading.accept)
    return NewRows(table, ids, found, read_shown(frame, schema.conventions.show), sizes)


def new_file(source: Any) -> TableFile:
    """New rows are scaled as the study's were, whatever stands after their path."""
    return TableFile.of(source).taking(("name", "id", *SCALING), "new rows")


def read_new_frame(
    file: TableFile, reading: Reading, wanted: ExpectedColumns, schema: Schema, narrow: Narrowing
) -> Frame:
    reading = replace(reading, long=reading.long or schema.conventions.long)
    wanted = replace(with_bare_names(wanted, schema), layer=schema.conventions.layer)
    return read_first(file, reading, wanted, narrow)


def with_empty_rows(frame: Frame) -> Frame:
    """Put back the rows of blanks that reading skips, so that each row keeps its place."""
    if not frame.gaps or frame.lines is None:
        return frame
    lines = np.sort(np.concatenate([frame.lines, frame.gaps]))
    old, count = np.searchsorted(lines, frame.lines), len(lines)
    numbers = np.full((count, frame.numbers.shape[1]), np.nan)
    codes = np.zeros((count, frame.codes.shape[1]), frame.codes.dtype)
    numbers[old], codes[old] = frame.numbers, frame.codes
    gaps = np.searchsorted(lines, frame.gaps)
    if frame.rows[-1] < len(old) - 1:  # A blank row above a row of totals only sets it apart.
        gaps = gaps[gaps < old[frame.rows[-1]]]
    rows = np.union1d(old[frame.rows], gaps)
    places = np.full(count, -1)
    places[old] = np.arange(len(old))
    joined = tuple(replace(f, rows=np.append(f.rows, -1)[places]) for f in frame.joined)
    frame = replace(frame, numbers=numbers, codes=codes, rows=rows, lines=lines, gaps=())
    return replace(frame, joined=joined)


def _empty_row_notices(frame: Frame, filled: Bools) -> list[Notice]:
    if filled.all():
        return []
    first = int(filled.argmin())
    message = (
        f"predicted {counted(int((~filled).sum()), 'row')} without a single value, from row "
        f"{first + 1}{frame.line(first)}, to keep the others in place. Such a prediction says "
        "nothing."
    )
    return [Notice("empty-rows", message, severity="action")]


def read_values(table: Any, schema: Schema) -> Matrix:
    """The schema's features from rows in memory, found by name, without any of the checks."""
    return _read_in_memory(table, schema)[0].values


def checked_values(table: Any, schema: Schema, accept: Sequence[str]) -> Matrix:
    """As `read_values`, but raises the stops that `accept` does not name."""
    found, matching, notices = _read_in_memory(table, schema)
    settled((*notices, *column_notices(found, matching)), (*accept, *_NO_STOP))
    return found.values


def exposure_in(table: Any, schema: Schema, accept: Sequence[str]) -> Floats | None:
    """The exposure of rows in memory, checked as by `checked_values`; None if none is needed."""
    if schema.conventions.exposure is None:
        return None
    reading = as_in_study(Reading(), schema.conventions)
    frame = read_frame(table, reading, wanted_by(schema, names_among(schema.conventions.exposure)))
    frame, name = find_exposure(frame, None, schema.conventions)
    exposure = read_exposure(Columns(frame, reading, schema.conventions), name)
    settled(unit_notices(exposure, name, schema.conventions), accept)
    return exposure


def _read_in_memory(table: Any, schema: Schema) -> tuple[Table, Matching, tuple[Notice, ...]]:
    reading = as_in_study(Reading(), schema.conventions)
    frame = with_value_labels(
        read_frame(table, reading, wanted_by(schema, frozenset())), schema.conventions
    )
    return read_like(Columns(frame, reading, schema.conventions), schema)
