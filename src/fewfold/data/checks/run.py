"""Run every check of a study's table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from fewfold.data.checks.batch import batch_target_notices
from fewfold.data.checks.blanks import blank_notices
from fewfold.data.checks.classes import class_notices
from fewfold.data.checks.copies import copy_notices
from fewfold.data.checks.features import feature_notices
from fewfold.data.checks.fingerprints import fingerprints, first_alike
from fewfold.data.checks.magnitudes import refuse_extremes
from fewfold.data.checks.neighbours import near_copy_notices
from fewfold.data.checks.order import order_notices
from fewfold.data.checks.outliers import cell_notices, target_notices
from fewfold.data.checks.profile import profile_of
from fewfold.data.checks.rows import with_copies_together
from fewfold.data.checks.subjects import identifier_notices, subject_notices
from fewfold.data.checks.totals import total_notices
from fewfold.data.checks.weights import weight_notices
from fewfold.data.io.frame import Text
from fewfold.data.kinds import COUNT
from fewfold.data.notice import Notice
from fewfold.data.reading.columns import Columns
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task


@dataclass(frozen=True)
class Surroundings:
    """What the checks look at besides the task.

    columns: the whole table, in the task's rows.
    labels: some columns that are no features, such as ids.
    subjects: the columns that plainly name subjects.
    batch: the name of the column of --batch.
    """

    columns: Columns
    labels: Mapping[str, Text]
    subjects: Mapping[str, Text]
    batch: str | None


def checked(task: Task, around: Surroundings) -> Task:
    """The task with the checks' notices, and with the quartiles that new rows are judged by.

    A censored outcome is checked as each row's excess of events, and for copies of either part.
    """
    target, censored = task.target, task.target.event is not None
    if censored:
        task = replace(task, target=Target(target.amounts, 0, target.units, sites=target.sites))
    refuse_extremes(task)
    table, profile = task.table, profile_of(task)
    row_hashes, feature_hashes = fingerprints(table.values)
    first = first_alike(row_hashes)
    task, repeats = with_copies_together(task, profile, first, around.columns.reading.accept)
    subjects = subject_notices(task, profile, around.labels, around.subjects)
    leaks = [*subjects, *identifier_notices(task, profile)]
    leaks += copy_notices(task, profile, _named(leaks))
    for part in _parts(task, target) if censored else _count_parts(task):
        leaks += copy_notices(part, profile_of(part), _named(leaks))
    if not censored:
        leaks += order_notices(task, profile, around.columns)
    # Subjects or a series would explain near copies, and have been asked about.
    explained = any(notice.code in ("subject-id", "time-order") for notice in leaks)
    originals = np.flatnonzero(first == task.rows)
    notices = (
        *task.notices,
        *weight_notices(replace(task, target=target)),
        *leaks,
        *repeats,
        *(() if explained else near_copy_notices(task, profile, originals)),
        *batch_target_notices(task, around.batch),
        *blank_notices(task, profile, _named(leaks)),
        *total_notices(task),
        *cell_notices(task),
        *(target_notices(task) if target.regression else ()),
        *class_notices(task),
        *feature_notices(table, profile, feature_hashes),
    )
    schema = replace(table.schema, quartiles=profile.quartiles(table.n_features))
    target = replace(target, units=task.target.units)
    return replace(task, table=Table(table.values, schema), target=target, notices=notices)


def _named(notices: list[Notice]) -> set[str]:
    return {name for notice in notices for name in notice.features}


def _count_parts(task: Task) -> list[Task]:
    """For a count, tasks whose targets are its rate, and whether it is above 0."""
    target, some = task.target, task.target.y > 0
    if target.kind != COUNT:
        return []
    rates = Target(target.y / target.exposures, 0, target.units)
    parts = [replace(task, target=rates)] * (target.exposure is not None)
    any_at_all = Target(some.astype(np.int64), 2, target.units)
    return parts + [replace(task, target=any_at_all, classes=("0", "above 0"))] * (not some.all())


def _parts(task: Task, target: Target) -> list[Task]:
    """Tasks whose targets are the follow-up time, and whether it had each kind of ending."""
    parts = [replace(task, target=replace(task.target, y=target.y))]
    for ended in (target.events, target.competing):
        if ended is not None and ended.any() and not ended.all():
            events = replace(task.target, y=ended.astype(np.int64), n_classes=2)
            parts.append(replace(task, target=events, classes=("censored", "event")))
    return parts
