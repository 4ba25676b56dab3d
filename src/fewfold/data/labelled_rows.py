"""Read a test table: new rows with their target, and with the roles that the study had."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fewfold.arrays import Array, Floats
from fewfold.data.checks.new_columns import (
    in_the_test_table,
    likely_features,
    respelling_notices,
    test_column_notices,
)
from fewfold.data.checks.overlap import overlap_notices, time_notices
from fewfold.data.checks.ranges import range_notices
from fewfold.data.checks.summarising import summarised
from fewfold.data.decisions import for_each, stop, with_accepted
from fewfold.data.io.frame import Frame
from fewfold.data.new_rows import new_file, read_new_frame, with_empty_rows
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.conditions import as_in_training, narrowing
from fewfold.data.reading.events import read_test_follow_up, with_event
from fewfold.data.reading.exposure import exposed_rows, find_exposure, read_exposure, unit_notices
from fewfold.data.reading.files import own_reading
from fewfold.data.reading.groups import read_groups, source_of_group, with_id_parts
from fewfold.data.reading.horizon import short_follow_up_notices
from fewfold.data.reading.identifiers import read_ids, read_shown
from fewfold.data.reading.labels import with_labels
from fewfold.data.reading.levels import respellings
from fewfold.data.reading.matching import (
    as_in_study,
    named_as_in_study,
    read_like,
    wanted_by,
)
from fewfold.data.reading.naming import (
    RoleColumns,
    attached,
    find_column,
    is_name,
    names_among,
)
from fewfold.data.reading.new_files import with_new_files
from fewfold.data.reading.outcome import (
    read_test_against_rest,
    read_test_outcome,
)
from fewfold.data.reading.pairing import check_pairing, row_labels
from fewfold.data.reading.times import read_time
from fewfold.data.reading.weights import read_weights, weighted_rows, weights_of_test
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.errors import InputError, counted, quoted
from fewfold.options import Reading, Roles
from fewfold.options.files import TableFile


def read_test_task(
    source: Any, reading: Reading, roles: Roles, task: Task, study_labels: Any = None
) -> Task:
    """Labelled rows with the features and class codes of `task`: a table, or a pair (X, y).

    Stops are among its notices: it is for the caller to raise them.

    study_labels: the study's --labels, which serve these rows too if they have none of their own.

    `roles.weights` are these rows' own; without them, those in the study's column are used.
    """
    weights = roles.weights
    task = _with_weights_in(task, str(weights)) if is_name(weights) else task
    with _in_the_test_table():
        conventions = task.table.schema.conventions
        roles = replace(roles, weights=conventions.weights)
        source, y = source if isinstance(source, tuple) and len(source) == 2 else (source, None)
        file = new_file(source)
        reading = own_reading(file, as_in_study(reading, conventions))
        roles = replace(roles, group=conventions.group) if roles.group is None else roles
        frame, target = _test_frame(file, y, reading, roles, task)
        borrowed = target not in frame.positions and reading.labels is None
        reading = replace(reading, labels=study_labels) if borrowed else reading
        frame = _with_test_labels(frame, target, reading, roles, task)
        frame, exposure = find_exposure(frame, roles.exposure, conventions)
        if is_name(weights):
            find_column(frame, weights)
        elif weights is not None:
            check_pairing(row_labels(file.source, reading), weights=weights)
            frame, name = attached(frame, weights, "weights")
            task = _with_weights_in(task, name)
        frame = as_in_training(with_id_parts(frame, roles.group), reading, roles.where)
        frame = frame.noting(*_borrowed_stops(frame, task)) if borrowed else frame
        return _test_task(frame, target, roles.group, roles.time, exposure, reading, task)


def _with_weights_in(task: Task, column: str) -> Task:
    schema = task.table.schema
    schema = replace(schema, conventions=replace(schema.conventions, weights=column))
    return replace(task, table=Table(task.table.values, schema))


def read_rows_set_aside(frame: Frame, named: RoleColumns, reading: Reading, task: Task) -> Task:
    """The test rows that --test-where took from the study's own table."""
    with _in_the_test_table():
        return _test_task(
            frame, named.target, named.group, named.time, named.exposure, reading, task
        )


@contextmanager
def _in_the_test_table() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in the test table, {error}") from None


def _test_task(
    frame: Frame,
    target: str,
    group: Any,
    time: Any,
    exposure: str | None,
    reading: Reading,
    task: Task,
) -> Task:
    test, columns = _read_test(frame, target, group, exposure, reading, task)
    notices = list(map(in_the_test_table, test.notices))
    # The other features are judged once the model is known, by `assessment.external`.
    found = test_column_notices(test, likely_features(task)) if task.table.n_rows else ()
    notices += [_or_drop(n, task) for n in found if n.severity in ("stop", "accepted")]
    if task.target.time is not None:
        times = _test_times(columns, time)
        notices += time_notices(times, task.target.time)
        # Its intervals allow for autocorrelation, as the study's do.
        test = replace(test, target=replace(test.target, time=times))
    same_ids = test.id_name is not None and not (is_count(test.ids) and is_count(task.ids))
    return replace(
        test, notices=with_accepted(overlap_notices(test, task, same_ids) + notices, reading.accept)
    )


def _or_drop(notice: Notice, task: Task) -> Notice:
    """The stop with --drop as one more remedy, which is possible before any fit."""
    names = task.table.schema.names
    free = set(names) - {names[j] for j in task.keep}
    if not (notice.remedies and set(notice.features) < free):
        return notice
    drop = Remedy("the model is not to use them", for_each("--drop", notice.features))
    return replace(notice, remedies=(*notice.remedies[:-1], drop, notice.remedies[-1]))


def _read_test(
    frame: Frame, target: str, group: Any, exposure: str | None, reading: Reading, task: Task
) -> tuple[Task, Columns]:
    # A stored study has no rows, and its model's schema has the summary.
    schema = summarised(task.table, task.target) if task.table.n_rows else task.table.schema
    frame, weights = weights_of_test(frame, reading, task)
    columns = weighted_rows(Columns(frame, reading, schema.conventions), weights, target)
    columns = exposed_rows(columns, exposure, target)
    frame, follow_up = columns.frame, None
    if schema.conventions.event:
        follow_up = read_test_follow_up(columns, target, schema.conventions)
        outcome = follow_up.outcome
    elif rest := schema.conventions.rest:
        outcome = read_test_against_rest(columns, target, task.classes, task.target.positive, rest)
    else:
        outcome = read_test_outcome(columns, target, task.classes)
    columns = columns.of_rows(outcome.known)
    table, matching, notices = read_like(columns, schema)
    groups = read_groups(columns, frame.find(group) if is_name(group) else None)
    truth = Target.of(outcome.y, len(task.classes), groups.codes if groups else None)
    truth = replace(truth, kind_name=task.target.kind.name, weights=read_weights(columns, weights))
    truth = replace(truth, exposure=read_exposure(columns, exposure))
    notices += unit_notices(truth.exposure, exposure, schema.conventions)
    truth.kind.check(truth.y, target)
    if follow_up and task.target.horizon:
        truth = replace(truth, event=follow_up.event, competing=follow_up.competing)
        truth = truth.at_horizon(task.target.horizon)
        notices = (*notices, *short_follow_up_notices(truth))
    id_name = task.id_name if task.id_name in frame.positions else None
    test = replace(
        task,
        table=table,
        target=replace(truth, positive=task.target.positive),
        ids=read_ids(columns.frame, id_name),
        id_name=id_name,
        batch=None,
        site_names=(),
        notices=(
            *frame.notices,
            *outcome.notices,
            *notices,
            *_target_notices(columns, target, truth, task),
        ),
        matching=matching,
        groups=groups.cells if groups else None,
        shown=read_shown(columns.frame, schema.conventions.show),
    )
    return test, columns


def _test_times(columns: Columns, given: Any) -> Floats | None:
    """The test rows' times, or None. Dates that can be read in two ways get the later reading."""
    frame, reading, found = columns.frame, columns.reading, []
    name = frame.find(given) if is_name(given) else None
    if name is None:
        return None
    for order in (reading.dates,) if reading.dates else ("dmy", "mdy"):
        with suppress(InputError):
            ordered = columns.reading_with(replace(reading, dates=order))
            found.append(read_time(ordered, frame.positions[name]))
    return max(found, key=np.min, default=None)


def _test_frame(
    file: TableFile, y: Any, reading: Reading, roles: Roles, task: Task
) -> tuple[Frame, str]:
    """The test table, and the name of its target."""
    schema, name = task.table.schema, task.target_name
    others = names_among(name, task.id_name, roles.group, roles.time, schema.conventions.event)
    others |= names_among(source_of_group(roles.group), schema.conventions.censored_at)
    others |= names_among(schema.conventions.weights, schema.conventions.exposure, roles.exposure)
    wanted = replace(wanted_by(schema, others), target=name, amounts=not task.classes)
    narrow = narrowing(reading, roles.where, "test")
    frame = read_new_frame(file, reading, wanted, schema, narrow)
    frame = frame if y is None else with_empty_rows(frame)
    frame = with_new_files(frame, reading, wanted, narrow, schema, task.id_name, blanks=False)
    frame = named_as_in_study(frame, schema.conventions)
    if y is None:
        return frame, name
    check_pairing(row_labels(file.source, reading), target=y)
    return attached(frame, y, "target")


def _with_test_labels(frame: Frame, name: str, reading: Reading, roles: Roles, task: Task) -> Frame:
    """The test table with its target, and with any features and roles that stand beside that."""
    schema = task.table.schema
    exposure = names_among(
        schema.conventions.exposure if roles.exposure is None else roles.exposure
    )
    absent = [column for column in (*schema.columns(), *exposure) if column not in frame.positions]
    lacking = absent or (is_name(roles.group) and not frame.find(source_of_group(roles.group)))
    if reading.labels is not None and (lacking or name not in frame.positions):
        # A stored study's roles are among its conventions.
        event, censored_at = schema.conventions.event, schema.conventions.censored_at
        if event:
            roles = replace(roles, event=event, censored_at=censored_at)
        roles = replace(roles, keep=(*absent, *names_among(schema.conventions.weights)))
        frame = with_labels(frame, name, reading, with_event(roles), whole=False)
    if name not in frame.positions:
        raise InputError(
            f'there is no column "{name}". A test table needs the target; for rows without one, '
            "use predict."
        )
    return frame


def _borrowed_stops(frame: Frame, task: Task) -> list[Notice]:
    """A stop if test rows were given the labels of training rows that have the same ids."""
    if task.id_name not in frame.positions:
        return []
    if not (shared := sorted(set(read_ids(frame, task.id_name)) & set(task.ids))):
        return []
    message = (
        f"{counted(len(shared), 'row')} would get the label of the training sample with the same "
        f"id, from the study's --labels: {quoted(shared, 3)}."
    )
    remedy = Remedy(
        "they are other samples, give them their own: with --test-labels beside --test, or with "
        "`fewfold validate --labels`",
        (),
    )
    return [stop("borrowed-labels", message, (), remedy, unless="they are the same samples")]


def is_count(ids: Array) -> bool:
    """Whether ids only number the rows of their own file."""
    start = int(ids[0] != "0")
    return list(ids) == list(map(str, range(start, start + len(ids))))


def _target_notices(columns: Columns, name: str, test: Target, task: Task) -> list[Notice]:
    """Labels that were respelt, and amounts or times in another unit."""
    conventions, frame, target = task.table.schema.conventions, columns.frame, task.target
    levels = {name: (*map(str, task.classes), *conventions.rest)} if task.classes else {}
    if conventions.event:
        levels[conventions.event] = conventions.event_values
    respelt = {n: respellings(columns, frame.positions[n], words) for n, words in levels.items()}
    notices = list(respelling_notices(respelt))
    if not task.classes and target.exposure is None:  # A count grows with its exposure.
        alike = Target(np.zeros(len(target), np.int64), 1, target.units)
        schema = summarised(Table.of(target.y[:, None], (task.target_name,)), alike)
        found = range_notices(Table(test.y[:, None], schema))
        notices += [n for n in found if n.code == "other-scale"]
    return notices
