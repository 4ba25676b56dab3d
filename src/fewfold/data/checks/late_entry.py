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

# Among many thousands of features, none should stay below the time by luck.
_CHANCE = 1e-8
_EARLIEST_ROWS = 20
_SLIPS, _FEWEST_LATE = 0.02, 0.05


def late_entry_notices(columns: Columns, task: Task, asked: Collection[str]) -> list[Notice]:
    """A stop for columns that stay below the follow-up time, and are named so or do so by no luck.

    columns: in the task's rows. asked: columns that other stops are about.
    """
    found, y = [], task.target.y
    if task.target.event is None:
        return []
    # An age at entry is an ordinary feature, unless the follow-up is measured in age too.
    in_age = "age" in words_of(task.target_name).split()
    named = {
        name
        for name in columns.frame.names
        if ENTRY_NAME.fullmatch(words := words_of(name)) and (in_age or "age" not in words.split())
    }
    for name in sorted({*named, *_below_the_earliest(task)} - {task.target_name, *asked}):
        x = _numbers(columns, name)
        seen = x >= 0
        if (x < 0).any() or np.mean(x > 0) < _FEWEST_LATE or np.ptp(x[seen]) == 0:
            continue
        if (name in named and np.mean(x > y) <= _SLIPS) or _always_below(x[seen], y[seen]):
            found.append(name)
    if not found:
        return []
    one, target = len(found) == 1, task.target_name
    message = (
        f"{quoted(found)} {'looks' if one else 'look'} like the time at which each row came under "
        f'observation, before its time in "{target}". Late entry is not modelled: every row is '
        "taken to be at risk from 0, so the risks would be too low."
    )
    remedies = [Remedy("rows did enter late, make the target the time since entry", ())]
    if named.isdisjoint(found) and task.kept_names.isdisjoint(found):
        later = f"{'it is' if one else 'they are'} not known when follow-up starts"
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


def _always_below(x: Floats, y: Floats) -> bool:
    """Whether no x is above its own y, where hardly any other pairing of the two would do."""
    if (x > y).any():
        return False
    taken = np.arange(len(y))
    fitting = np.searchsorted(np.sort(x), np.sort(y), "right")
    return bool(np.log((fitting - taken) / (len(y) - taken)).sum() < np.log(_CHANCE))
