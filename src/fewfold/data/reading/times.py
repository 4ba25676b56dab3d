"""Read dates: to put rows in order of time, to choose rows, and to make features."""

import re
import warnings
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewfold.arrays import Array, Floats
from fewfold.data.io.spelling import is_missing
from fewfold.data.reading.columns import Columns, Kind
from fewfold.errors import InputError

_DAY_AND_MONTH = re.compile(r"([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})\b(.*)")
_REMEDY = "--time needs a number or a date, such as 2024-03-31, in every row."
_WEEKDAY = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_ZONED = re.compile(
    r"(?i)(.*[0-9]:[0-9]{2}(?:[.,][0-9]+)?\s?(?:[ap]m)?)\s?"
    r"(?:z|utc|gmt|([+-])([0-9]{1,2}):?([0-9]{2})?)"
)
# The library would read 2023 or 12.5 as a date. Of numbers, only one such as 20240331 is one.
_NUMBER = re.compile(r"(?![0-9]{8}$)[0-9]+[.,]?[0-9]*")
_NO_DATE = "1970-01-01"  # The day that a bare time of day is put on.


class Dates(NamedTuple):
    """A column of dates.

    clock: each row's date and time as written, whatever its zone; NaT for a blank. A date without
        a time is at midnight.
    order: "dmy" or "mdy", where that was given or the dates show it.
    zones: the offsets from UTC that were written, in minutes.
    """

    clock: Array
    order: str | None
    zones: tuple[int, ...]
    without_time: int


def read_dates(columns: Columns, column: int, usual: str | None = None) -> Dates:
    """`usual` is the order of day and month where neither --dates nor the dates settle it."""
    codes, cells = columns.frame.text(column)
    words = ["" if is_missing(w) or w in columns.reading.missing else w for w in cells]
    zoned = [_ZONED.fullmatch(word) for word in words]
    words = [_WEEKDAY.sub("", z[1].strip() if z else w) for z, w in zip(zoned, words, strict=True)]
    order = columns.reading.dates or _order(words, usual, f'column "{columns.frame.names[column]}"')
    clock = _moments(words, order or "dmy").dt.tz_localize(None).to_numpy("datetime64[us]")
    filled = np.array([word != "" for word in words], bool)
    numbers = np.array([bool(_NUMBER.fullmatch(word)) for word in words], bool)
    if (wrong := filled & np.isnat(clock) | numbers).any():
        remedy = "Write it like 2024-03-31, or name the word with --missing."
        raise columns.refuse_cell(column, wrong[codes], "is not a date", remedy)
    zones = {(60 * int(z[3] or 0) + int(z[4] or 0)) * (-1) ** (z[2] == "-") for z in zoned if z}
    bare = filled & np.array([":" not in word for word in words], bool)
    return Dates(clock[codes], order, tuple(sorted(zones)), int(bare[codes].sum()))


def span_of(text: str, dates: Dates) -> tuple[np.datetime64, np.datetime64] | None:
    """The first and last moment of a year, month, day or time; None if the text is none of those.

    A bare time of day goes only with a column of such times.
    """
    spelt = _year_first(text, dates.order or _order([text], None, "in a condition") or "dmy")
    days = dates.clock[~np.isnat(dates.clock)].astype("datetime64[D]")
    alike = (":" in text and _NO_DATE in spelt) == (days == np.datetime64(_NO_DATE)).all()
    if alike and re.search("[0-9]{4}", spelt) and not _ZONED.fullmatch(text):
        with suppress(ValueError, OverflowError):
            period = pd.Period(spelt)
            return period.start_time.to_datetime64(), period.end_time.to_datetime64()
    return None


def _order(words: list[str], usual: str | None, where: str) -> str | None:
    """Whether the day or the month comes first; None where no date depends on that."""
    found = [match for match in map(_DAY_AND_MONTH.match, words) if match]
    day_first, month_first = (sum(int(match[k]) > 12 for match in found) for k in (1, 2))
    if day_first != month_first:
        return "dmy" if day_first > month_first else "mdy"
    doubtful = next((match[0] for match in found if int(match[1]) != int(match[2])), None)
    if usual or doubtful is None:
        return usual
    raise InputError(
        f'{where}: dates such as "{doubtful}" could have the day or the month first. '
        "Pass --dates dmy or --dates mdy."
    )


def read_time(columns: Columns, column: int) -> Floats:
    time = times_of(columns, column)
    if (wrong := ~np.isfinite(time)).any():
        raise columns.refuse_cell(column, wrong, "is not a time", _REMEDY)
    return time


def times_of(columns: Columns, column: int) -> Floats:
    """Numbers as they are; dates as days since 1970; NaN for anything else."""
    if columns.kinds(np.array([column]))[0] == Kind.NUMBER:
        return columns.numbers(np.array([column]), lambda _: _REMEDY)[:, 0]
    codes, words = columns.frame.text(column)
    return _days(words, columns.reading.dates, columns.frame.names[column])[codes]


def _days(words: list[str], order: str | None, name: str) -> Floats:
    doubtful = next(filter(_DAY_AND_MONTH.match, words), None)
    if order or doubtful is None:
        return _parsed(words, order or "dmy")
    by_day, by_month = _parsed(words, "dmy"), _parsed(words, "mdy")
    failed = np.isnan(by_day).sum() - np.isnan(by_month).sum()
    if failed or np.array_equal(np.argsort(by_day), np.argsort(by_month)):
        return by_month if failed > 0 else by_day
    raise InputError(
        f'column "{name}": dates such as "{doubtful}" could have the day or the month first, and '
        "the order of the rows depends on which. Pass --dates dmy or --dates mdy."
    )


def _moments(words: list[str], order: str) -> "pd.Series[pd.Timestamp]":
    spelt = pd.Series([_year_first(word, order) for word in words], dtype=object)
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(spelt, format="mixed", errors="coerce", utc=True)


def _parsed(words: list[str], order: str) -> Floats:
    days = (_moments(words, order) - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)
    return np.asarray(days, float)


def _year_first(word: str, order: str) -> str:
    """The date with its year first, or the library would swap day and month where it must."""
    match = _DAY_AND_MONTH.fullmatch(word)
    if match is None:
        # The library would read "May" or "now" as a date.
        clock = f"{_NO_DATE} " * bool(re.match(r"[0-9]{1,2}:", word))
        return clock + word if re.search("[0-9]{2}", word) else ""
    first, second, year, rest = match.groups()
    day, month = (int(first), int(second)) if order == "dmy" else (int(second), int(first))
    century = "" if len(year) == 4 else "19" if int(year) >= 69 else "20"
    return f"{century}{year}-{month:02d}-{day:02d}{rest}" if month <= 12 else ""
