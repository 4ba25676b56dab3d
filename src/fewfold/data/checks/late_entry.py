"""Columns that look like the time at which each row came under observation.

Such a row could not have been seen to end any earlier. Counting it as at risk from 0 hides events.
"""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.decisions import for_each, stop
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.columns import Columns, Kind
from fewfold.data.reading.follow_up_names import ENTRY_NAME
from fewfold.data.reading.identifiers import words_of
from fewfold.data.task import Task
from fewfold.errors import InputError, quoted

# Were a column unrelated to the time, it would be expected above it in so many rows. An entry time
# never is, and with fewer it would hardly matter. Without a name to go by, luck must be ruled out
# among thousands of features.
_EXPECTED_IF_NAMED, _EXPECTED = 5, 15
_SLIPS = 0.1  # The share of those rows in which a named column may be above the time by mistake.
_EARLIEST_ROWS = 20


def late_entry_notices(columns: Columns, task: Task, asked: Collection[str]) -> list[Notice]:
    """A stop for columns that stay below each row's follow-up time, and by no luck.

    columns: in the task's rows. asked: columns that other stops are about.
    """
    if task.target.event is None:
        return []
    named = {name for name in columns.frame.names if ENTRY_NAME.fullmatch(words_of(name))}
    found = [
        name
        for name in sorted({*named, *_below_the_earliest(task)} - {task.target_name, *asked})
        if _stays_below(_numbers(columns, name), task.target.y, name in named)
    ]
    if not found:
        return []
    one, target = len(found) == 1, task.target_name
    message = (
        f'{quoted(found)} stay{"s" * one} below each time in "{target}", as the time of a late '
        "entry does. Late entry is not modelled: every row is taken to be at risk from 0, so the "
        "risks would be too low."
    )
    remedies = [Remedy("rows came under observation only then, make the target the time since", ())]
    if named.isdisjoint(found) and task.kept_names.isdisjoint(found):
        later = f"{'it tells' if one else 'they tell'} of something that happened during follow-up"
        remedies.append(Remedy(later, for_each("--drop", found)))
    unless = f'every row was followed from 0 in "{target}"'
    return [stop("late-entry", message, found, *remedies, unless=unless)]


def _below_the_earliest(task: Task) -> list[str]:
    """The numeric features that reach the follow-up times, yet not in the rows that end first."""
    schema, y = task.table.schema, task.target.y
    high = schema.unlogged(schema.high)
    within = np.flatnonzero((high > y.min()) & (high <= y.max()))
    rows = np.sort(np.argsort(y)[:_EARLIEST_ROWS])
    cells = schema.unlogged(task.table.dense(rows, within), within)
    below = within[~(cells > y[rows, None] * (1 + 1e-6)).any(axis=0)]
    return [schema.names[j] for j in below.tolist() if j not in schema.levels]


def _numbers(columns: Columns, name: str) -> Floats:
    """A column's numbers; all blank if it holds anything else."""
    if name in columns.frame.positions:
        at = np.array([columns.frame.positions[name]])
        with suppress(InputError):
            if columns.kinds(at)[0] == Kind.NUMBER:
                return columns.numbers(at, str)[:, 0]
    return np.full(len(columns.frame), np.nan)


def _stays_below(x: Floats, y: Floats, named: bool) -> bool:
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    above = np.count_nonzero(x > y)
    expected = float((len(x) - np.searchsorted(np.sort(x), y, "right")).sum()) / max(len(x), 1)
    if named:
        return expected >= _EXPECTED_IF_NAMED and bool(above <= _SLIPS * expected)
    return expected >= _EXPECTED and not above
