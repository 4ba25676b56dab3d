"""Make features of a column of dates: the hour, the weekday, the month and the elapsed time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.reading.columns import Columns, Kind
from fewfold.data.reading.times import Dates, read_dates
from fewfold.data.table import DATE_PARTS, Derived, Schema
from fewfold.data.task import UNSEEN_LEVEL, TextTally

# The calendar's parts are categories, since their effects neither rise steadily nor have an end.
_LEVELS = {
    "hour": tuple(map(str, range(24))),
    "weekday": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    "month": (
        *("January", "February", "March", "April", "May", "June", "July", "August"),
        *("September", "October", "November", "December"),
    ),
}
_MEANINGS = {
    "hour": 'the hour of "{source}" as it is written, from "0" to "23"',
    "weekday": 'the weekday of "{source}", from "Monday" to "Sunday"',
    "month": 'the month of "{source}", from "January" to "December"',
    "elapsed": 'the number of days, with their fraction, from {value} 00:00 to "{source}"',
}


class DatePart(NamedTuple):
    """One feature of a study's table. `levels` are those that its rows have; a number has none."""

    derived: Derived
    values: Floats
    levels: tuple[str, ...]


def holds_dates(columns: Columns, name: str) -> bool:
    return bool(columns.kinds(np.array([columns.frame.positions[name]]))[0] == Kind.DATE)


def date_parts(columns: Columns, name: str) -> Iterator[DatePart]:
    """The parts of a column's dates that vary."""
    dates = read_dates(columns, columns.frame.positions[name])
    days = np.unique(dates.clock[~np.isnat(dates.clock)].astype("datetime64[D]"))
    # Times of day have no calendar, and months such as 2024-03 have no weekday.
    meaningless = {"elapsed": len(days) < 2, "weekday": (days == days.astype("M8[M]")).all()}
    # The equation states where the count starts, and the first date may be someone's birthday.
    start = days[0].astype("M8[Y]").astype("M8[D]")
    shared = Derived(name, "elapsed", str(start), order=dates.order, zones=dates.zones)
    for kind in DATE_PARTS:
        derived = replace(shared, kind=kind)
        values = _part(dates, derived)
        seen = np.unique(values[~np.isnan(values)])
        if len(seen) > 1 and not meaningless.get(kind):
            levels = tuple(_LEVELS[kind][int(k)] for k in seen) if kind in _LEVELS else ()
            yield DatePart(derived, _coded(values, kind, levels), levels)


def new_date_parts(
    columns: Columns, column: int, wanted: Derived, levels: Sequence[str]
) -> tuple[Floats, TextTally]:
    """One of a model's parts in new rows, (rows, 1), and the tally of their column."""
    dates = read_dates(columns, column, wanted.order)
    blank = int(np.isnat(dates.clock).sum())
    tally = TextTally(blank, without_time=dates.without_time, zones=dates.zones)
    return _coded(_part(dates, wanted), wanted.kind, levels)[:, None], tally


def definitions(schema: Schema) -> dict[str, str]:
    """For each part of a date, a sentence for a reader who has to work it out."""
    return {
        schema.names[j]: f'"{schema.names[j]}" is {_MEANINGS[part.kind].format(**vars(part))}.'
        for j, part in schema.derived.items()
        if part.of_date
    }


def level_at(moment: datetime, kind: str) -> str:
    """The hour, weekday or month of one moment."""
    places = {"hour": moment.hour, "weekday": moment.weekday(), "month": moment.month - 1}
    return _LEVELS[kind][places[kind]]


def _part(dates: Dates, part: Derived) -> Floats:
    """Days for the elapsed time, and else a position in `_LEVELS`; NaN for a blank."""
    clock = dates.clock
    if part.kind == "elapsed":
        return np.asarray((clock - np.datetime64(part.value)) / np.timedelta64(1, "D"), float)
    # The count starts on 1 January 1970, a Thursday.
    unit, first = {"hour": ("h", 0), "weekday": ("D", 3), "month": ("M", 0)}[part.kind]
    counts = clock.astype(f"datetime64[{unit}]").astype(np.int64)
    return np.where(np.isnat(clock), np.nan, (counts + first) % len(_LEVELS[part.kind]))


def _coded(values: Floats, kind: str, levels: Sequence[str]) -> Floats:
    if kind not in _LEVELS:
        return values
    codes = [levels.index(word) if word in levels else UNSEEN_LEVEL for word in _LEVELS[kind]]
    return np.array([*codes, np.nan])[np.nan_to_num(values, nan=-1).astype(np.int64)]
