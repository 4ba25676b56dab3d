"""Choose rows by conditions such as `site=A,B`, `site!=C` and `age>=20`."""

import csv
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from fewfold.arrays import Array, Bools, Floats
from fewfold.data.io.frame import Frame
from fewfold.data.io.reshaping import Narrowing
from fewfold.data.io.spelling import is_missing
from fewfold.data.notice import Notice
from fewfold.data.reading.columns import Columns, Kind
from fewfold.data.reading.levels import loosely
from fewfold.data.reading.missing_codes import blank_codes, find_codes
from fewfold.data.reading.naming import find_column, names_among
from fewfold.data.reading.times import read_dates, span_of
from fewfold.data.table import Table
from fewfold.errors import InputError, command_line, counted, quoted
from fewfold.options import Reading

# "=" comes first, so that `BMI>30=yes` is about a column "BMI>30" if the table has one.
_SIGNS = (re.compile("!=|==?"), re.compile("[<>]=?"))


@dataclass(frozen=True)
class Condition:
    """A condition on one column, such as `site=A,B`.

    `values` is the text after the sign; nothing there means a blank cell.
    """

    text: str
    column: str
    values: str
    sign: str

    @property
    def compares(self) -> bool:
        return self.sign[0] in "<>"

    def met(self, columns: Columns, option: str | None = None) -> Bools:
        """Which rows meet it. With `option`, a value that no row has is refused in its name."""
        if self.compares:
            cells, first, last = self._compared(columns)
            below, above = cells < first, cells > last
            sides = {"<": below, "<=": cells <= last, ">": above, ">=": cells >= first}
            return np.asarray(sides[self.sign])
        codes, levels = columns.levels(columns.frame.positions[self.column])
        ignore_case = columns.reading.ignore_case
        keys = [loosely(level, ignore_case) for level in levels]
        found = np.zeros(len(levels) + 1, bool)
        for value in [self.values] if self.values in levels else self._listed():
            key = loosely(value, ignore_case)
            same = [key == other for other in keys]
            blank = not any(same) and (is_missing(value) or value in columns.reading.missing)
            if option and value and not (any(same) or (blank and (codes < 0).any())):
                raise InputError(
                    f'{option} {as_typed([self.text])}: no row has "{value}" in "{self.column}". '
                    f"Its values are {quoted(levels, 20)}."
                )
            found |= [*same, blank or not value]
        met: Bools = found[codes] != (self.sign == "!=")
        return met

    def blank(self, columns: Columns) -> Bools:
        """The rows that a comparison cannot judge, and that therefore do not meet it."""
        if not self.compares:
            return np.zeros(len(columns.frame), bool)
        return np.asarray(np.isnan(self._compared(columns)[0]))

    def _compared(self, columns: Columns) -> tuple[Array, Any, Any]:
        """The cells, and the two ends of the value: a date stands for the whole of its day."""
        at = np.array([columns.frame.positions[self.column]])
        kind, start = columns.kinds(at)[0], as_typed([self.text])
        if kind == Kind.TEXT:
            raise InputError(
                f'{start}: only numbers and dates can be compared, and "{self.column}" holds '
                f"{quoted(columns.levels(at[0]).words)}. List the values, as in COL=A,B."
            )
        if kind == Kind.DATE:
            dates = read_dates(columns, at[0])
            if span := span_of(self.values, dates):
                return dates.clock, *span
            example = "dates. Write it like 2024-03-31 or 2024-03-31 14:30, without a time zone."
        else:
            remedy = "Fix the cell, or name the word with --missing."
            table = Table.of(columns.numbers(at, lambda _: remedy), (self.column,))
            table, _ = blank_codes(table, find_codes(table, columns.reading.accept))
            with suppress(ValueError):
                if math.isfinite(value := float(self.values)):
                    return table.dense()[:, 0], *_roundings(value, table.dense())
            example = "numbers. Give one number, like 20 or 0.5."
        raise InputError(
            f'{start}: "{self.values}" cannot be compared with "{self.column}", which holds '
            + example
        )

    def _listed(self) -> list[str]:
        values = next(csv.reader([" ".join(self.values.splitlines())], skipinitialspace=True))
        return [value.strip() for value in values if value.strip()] or [""]


def _roundings(value: float, cells: Floats) -> tuple[float, float]:
    """The least and greatest cell that equals the value: in single precision, 0.1 is not 0.1."""
    with np.errstate(over="ignore"):
        single = np.array_equal(cells, cells.astype(np.float32), equal_nan=True)
        near = float(np.float32(value)) if single and not value.is_integer() else value
    return min(value, near), max(value, near)


def as_typed(texts: Iterable[str]) -> str:
    """Conditions for a message, each as a shell needs it."""
    return " and ".join(command_line([str(text)]) for text in texts)


def possible_columns(texts: Sequence[str]) -> frozenset[str]:
    """The names that these conditions may be about, since a name can hold an equals sign."""
    return names_among(*(c.column for text in texts for c in _readings(str(text))))


def _readings(text: str) -> list[Condition]:
    return [
        Condition(text, text[: sign.start()], text[sign.end() :].strip(), sign[0])
        for signs in _SIGNS
        for sign in signs.finditer(text)
    ]


def find_conditions(frame: Frame, texts: Sequence[str], option: str) -> list[Condition]:
    found = []
    for text in map(str, texts):
        if option == "--where" and text in frame.applied:
            continue
        readings = _readings(text)
        known = [c for c in readings if frame.find(c.column)]
        if not readings:
            raise InputError(
                f'{option} takes COL=A,B, COL!=A or a comparison such as COL>=20, not "{text}". '
                "In a shell, put quotes round a comparison."
            )
        one = known[0] if known else min(readings, key=lambda reading: len(reading.column))
        found.append(replace(one, column=find_column(frame, one.column)))
    return found


def rows_meeting(columns: Columns, conditions: Sequence[Condition], option: str | None) -> Bools:
    met = np.ones(len(columns.frame), bool)
    for condition in conditions:
        met &= condition.met(columns, option)
    return met


def _blanks(columns: Columns, conditions: Sequence[Condition]) -> tuple[int, str]:
    """How many rows are blank where they are compared, and in which columns."""
    blank = {c.column: rows for c in conditions if (rows := c.blank(columns)).any()}
    return int(np.any([*blank.values()], axis=0).sum()), " or ".join(f'"{n}"' for n in blank)


def only_rows(columns: Columns, met: Bools, conditions: Sequence[Condition]) -> Frame:
    """The rows that meet --where, with a note of the others."""
    frame = columns.frame
    if met.all():
        return frame
    texts = as_typed(condition.text for condition in conditions)
    if not met.any():
        raise InputError(f"no row meets --where {texts}. Loosen it, or leave it out.")
    message = f"left out {counted(int((~met).sum()), 'row')} of {len(met):,}, by --where {texts}."
    count, names = _blanks(columns, conditions)
    message += f" That includes {counted(count, 'row')} with a blank in {names}." * (count > 0)
    return frame.take_rows(met).noting(Notice("rows-left-out", message, severity="note"))


def split_rows(
    frame: Frame, reading: Reading, where: Sequence[Condition], test_where: Sequence[Condition]
) -> tuple[Frame, Frame | None]:
    """The study's rows, and those set aside as its test."""
    columns = Columns(frame, reading)
    used = rows_meeting(columns, where, "--where")
    aside = rows_meeting(columns, test_where, "--test-where")[used]
    frame = only_rows(columns, used, where)
    if not test_where:
        return frame, None
    texts = as_typed(condition.text for condition in test_where)
    if aside.all() or not aside.any():
        raise InputError(
            f"{'every' if aside.all() else 'no'} row in use meets --test-where {texts}. It must "
            "set some rows aside, and leave others to train on."
        )
    message = f"set aside {counted(int(aside.sum()), 'row')} as the test, by --test-where {texts}."
    count, names = _blanks(Columns(frame, reading), test_where)
    message += f" The study keeps {counted(count, 'row')} with a blank in {names}." * (count > 0)
    note = Notice("rows-set-aside", message, severity="note")
    return frame.take_rows(~aside).noting(note), frame.take_rows(aside).without_notices()


def narrowing(
    reading: Reading, texts: Sequence[str], use: Literal["train", "test", "predict"]
) -> Narrowing:
    """Apply --where to a long table's rows. A prediction is made for any sample, if it can be."""

    def narrow(frame: Frame, needless: Callable[[str], bool]) -> Frame:
        conditions = find_conditions(frame, _about_its_columns(frame, texts), "--where")
        if use == "predict":
            conditions = [one for one in conditions if not needless(one.column)]
        columns = Columns(frame, reading)
        met = rows_meeting(columns, conditions, "--where" * (use == "train"))
        applied = tuple(condition.text for condition in conditions)
        return replace(only_rows(columns, met, conditions), applied=applied)

    return narrow


def _about_its_columns(frame: Frame, texts: Sequence[str]) -> list[str]:
    return [text for text in texts if any(map(frame.find, possible_columns([text])))]


def as_in_training(frame: Frame, reading: Reading, texts: Sequence[str]) -> Frame:
    """The rows of a separate test table that meet --where, as far as it has the columns."""
    texts = [text for text in texts if text not in frame.applied]
    known = _about_its_columns(frame, texts)
    if lacking := [text for text in texts if text not in known]:
        message = f"--where {as_typed(lacking)} was not applied: there is no such column."
        frame = frame.noting(Notice("where-not-applied", message, severity="note"))
    conditions = find_conditions(frame, known, "--where")
    columns = Columns(frame, reading)
    met = rows_meeting(columns, conditions, None)
    if not met.any():
        raise InputError(
            f"no row meets --where {as_typed(known)}, which applies there too. To test on "
            "other rows, take that column out of the test table, or use --test-where."
        )
    return only_rows(columns, met, conditions)
