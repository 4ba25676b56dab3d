"""The options that say how to read a table and what its columns are for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

from fewfold.errors import InputError, unknown
from fewfold.options.accepting import check_codes
from fewfold.options.files import as_option

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_CHOICES = {
    "dates": ("dmy", "mdy"),
    "normalise": ("total",),
}
_NOT_FOR_SURVIVAL = {
    "weights": "the survival models cannot take weights. To study the sample, --drop the column.",
    "time": "the follow-up time is the --target. To test on later patients, use --test-where.",
    "one_vs_rest": "say which values mean the event with --event COL=A,B.",
    "positive": "say which value means the event with --event COL=VALUE.",
}


@dataclass(frozen=True)
class Reading:
    """How files become a table.

    labels, join, feature_info: each is a table or a list of them, as `TableFile` takes them.
    long: the columns of the samples, the features and the values, in a table in long format.
    accept: the stops to go past, each as CODE or CODE:COLUMN.
    """

    missing: Sequence[str] = ()
    ignore_case: bool = False
    labels: Any = None
    transpose: bool = False
    long: Sequence[str] = ()
    sheet: str | int | None = None
    no_header: bool = False
    header_row: int | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    accept: Sequence[str] = ()
    join: Any = None
    loose_ids: bool = False
    feature_info: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "missing", tuple(str(word).strip() for word in self.missing))
        for name in ("labels", "join", "feature_info"):
            object.__setattr__(self, name, as_option(getattr(self, name)))
        object.__setattr__(self, "long", _three_columns(self.long))
        if self.separator is not None:
            mark = _SEPARATORS.get(self.separator, self.separator)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
                raise InputError(
                    f'--separator takes one character, "tab" or "space", not "{self.separator}".'
                )
            object.__setattr__(self, "separator", mark)
        if self.decimal is not None:
            if self.decimal not in _DECIMALS:
                raise InputError(f'--decimal takes "point" or "comma", not "{self.decimal}".')
            object.__setattr__(self, "decimal", _DECIMALS[self.decimal])
        if self.header_row is not None and self.header_row < 1:
            raise InputError(f"--header-row counts from 1, so it cannot be {self.header_row}.")
        if self.header_row is not None and self.no_header:
            raise InputError("--header-row and --no-header contradict each other. Pass only one.")
        _check_choice("dates", self.dates)
        check_codes(self.accept)

    @property
    def first_line(self) -> int:
        """Lines above this one are no part of the table."""
        return self.header_row or 1


@dataclass(frozen=True)
class Roles:
    """The columns' roles. Those of type Any, but `positive`, also take a value for each row."""

    id: Any = None
    group: Any = None
    time: Any = None
    batch: Any = None
    only: Sequence[str] = ()
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    task: str | None = None
    positive: Any = None
    log: bool = False
    normalise: str | None = None
    raw: Sequence[str] = ()
    text: Sequence[str] = ()
    expand: Sequence[str] = ()
    show: Sequence[str] = ()
    where: Sequence[str] = ()
    one_vs_rest: bool = False
    site: Any = None
    event: Any = None
    horizon: float | None = None
    censored_at: Any = None
    log_offset: float | None = None
    weights: Any = None
    exposure: Any = None
    competing: Sequence[Any] = ()

    def __post_init__(self) -> None:
        self._check_survival()
        object.__setattr__(self, "competing", tuple(map(str, self.competing)))
        if self.log_offset is not None:
            if not self.log:
                raise InputError("--log-offset goes with --log. Pass both, or neither.")
            if not isinstance(self.log_offset, Real) or not 0 < float(self.log_offset) < math.inf:
                raise InputError(f"--log-offset must be above 0; got {self.log_offset!r}.")
            object.__setattr__(self, "log_offset", float(self.log_offset))
        _check_choice("normalise", self.normalise)
        if self.one_vs_rest and self.positive is None:
            raise InputError("--one-vs-rest needs the one class. Name it with --positive.")

    def with_own_event(self, event: str | None) -> Self:
        """With the event that the target came with, if any, unless --event names another."""
        if self.event is not None:
            return self
        needing = {
            "--horizon": self.horizon is not None,
            "--censored-at": self.censored_at is not None,
            "--competing": bool(self.competing),
        }
        if event is None and (given := next(filter(needing.get, needing), None)):
            raise InputError(f"{given} needs the column of events. Name it with --event.")
        return replace(self, event=event)

    def _check_survival(self) -> None:
        if self.event is None:
            return
        for name, reason in _NOT_FOR_SURVIVAL.items():
            value = getattr(self, name)
            if value is not None and value is not False:
                raise InputError(f"--{name.replace('_', '-')} does not go with --event: {reason}")
        if self.horizon is not None:
            if not isinstance(self.horizon, Real) or not 0 < float(self.horizon) < math.inf:
                raise InputError(f"--horizon must be a time above 0; got {self.horizon!r}.")
            object.__setattr__(self, "horizon", float(self.horizon))


def _three_columns(given: Sequence[str]) -> tuple[str, ...]:
    names = tuple(str(name).strip() for name in given)
    if len(names) == 1:
        names = tuple(name.strip() for name in names[0].split(","))
    if names and not len(names) == len(set(names) - {""}) == 3:
        raise InputError(
            f'--long takes three different columns, SAMPLE,FEATURE,VALUE, not "{",".join(names)}".'
        )
    return names


def _check_choice(option: str, value: str | None) -> None:
    if value is not None and value not in _CHOICES[option]:
        raise unknown(f"--{option}", value, _CHOICES[option])
