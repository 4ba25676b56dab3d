"""Whether new rows' dates give a model's hours, weekdays and months as its own rows' did."""

from collections.abc import Iterator, Mapping

import numpy as np

from fewfold.data.decisions import stop
from fewfold.data.notice import Notice, Remedy
from fewfold.data.summary import FEWEST_ODD_ROWS
from fewfold.data.table import Derived, Table
from fewfold.data.task import UNSEEN_LEVEL, TextTally
from fewfold.errors import counted

_SUMMER_TIME = 60  # Offsets from UTC that differ by so many minutes may be those of one place.


def date_notices(tallies: Mapping[str, TextTally], table: Table) -> Iterator[Notice]:
    """Later dates are expected, so the elapsed time is not judged, and a new month is no stop."""
    for at, part in table.schema.derived.items():
        if not part.of_date or part.kind == "elapsed":
            continue
        name = table.schema.names[at]
        if part.kind == "hour":
            yield from _clock_notices(name, part, tallies[part.source], table.n_rows)
        if count := int((table.dense(features=np.array([at])) == UNSEEN_LEVEL).sum()):
            message = (
                f'the model never saw the {part.kind} of {counted(count, "row")} in "{part.source}"'
                f". It predicts those without the effect of any {part.kind} that it knows."
            )
            yield Notice("unseen-level", message, (name,), "warning")


def _clock_notices(name: str, part: Derived, tally: TextTally, rows: int) -> Iterator[Notice]:
    # Some programs write midnight as a bare date, so a few of those are no fault.
    if tally.without_time and tally.without_time == rows - tally.blank:
        message = f'the model uses the hour of "{part.source}", but the new dates have no time.'
        if tally.without_time < FEWEST_ODD_ROWS:
            yield Notice("dates-without-time", f"{message} They count as midnight.", (name,))
        else:
            remedy = Remedy("their times were cut off, put them back", ())
            yield stop("dates-without-time", message, [name], remedy, unless="all are at midnight")
    # A study of several zones has each row's local time, as new rows from anywhere then have.
    if part.zones and np.ptp(part.zones) <= _SUMMER_TIME < np.ptp([*part.zones, *tally.zones]):
        other = min(set(tally.zones) - set(part.zones))
        message = (
            f'the model reads the hour of "{part.source}" as it is written. Its own rows were in '
            f"{_zone(part.zones[0])}, but new rows are in {_zone(other)}."
        )
        remedy = Remedy("they are from the same place, write them in the study's time zone", ())
        yield stop("other-time-zone", message, [name], remedy, unless="that is their local time")


def _zone(minutes: int) -> str:
    hours, rest = divmod(abs(minutes), 60)
    return "UTC" + f"{'-' if minutes < 0 else '+'}{hours:02d}:{rest:02d}" * (minutes != 0)
