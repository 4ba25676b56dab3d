"""Read a user's table as a task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewfold.data.checks.counts import exposure_notices, unasked_count
from fewfold.data.checks.follow_up import follow_up_notices
from fewfold.data.checks.late_entry import late_entry_notices
from fewfold.data.checks.run import Surroundings, checked
from fewfold.data.conventions import Conventions
from fewfold.data.decisions import open_stops, settled, with_accepted
from fewfold.data.io.frame import Frame, Text
from fewfold.data.kinds import TaskKind
from fewfold.data.labelled_rows import read_rows_set_aside, read_test_task
from fewfold.data.notice import Notice
from fewfold.data.positive import ONE_SIDED, positive_class, positive_notices, positive_stops
from fewfold.data.reading.columns import Columns, Kind
from fewfold.data.reading.conditions import find_conditions, narrowing, possible_columns, split_rows
from fewfold.data.reading.events import (
    EventColumn,
    FollowUp,
    event_names,
    find_event,
    read_follow_up,
    with_event,
)
from fewfold.data.reading.exposure import exposed_rows, read_exposure, usual_exposure
from fewfold.data.reading.features import kept_features, level_notices, read_features
from fewfold.data.reading.files import own_reading, read_first
from fewfold.data.reading.follow_up_names import names_follow_up
from fewfold.data.reading.groups import (
    blank_group_notices,
    read_groups,
    read_sites,
    source_of_group,
    subject_columns,
    unasked_group,
    with_id_parts,
)
from fewfold.data.reading.horizon import with_horizon
from fewfold.data.reading.identifiers import read_ids, read_shown, subject_name
from fewfold.data.reading.joining import with_joined
from fewfold.data.reading.labels import with_labels
from fewfold.data.reading.matching import header_of
from fewfold.data.reading.missing_codes import blank_codes, code_notices, find_codes
from fewfold.data.reading.naming import (
    RoleColumns,
    find_column,
    find_role_columns,
    names_among,
    wanted_for,
)
from fewfold.data.reading.outcome import (
    Outcome,
    against_rest,
    asked_kind,
    read_outcome,
)
from fewfold.data.reading.pairing import check_pairing, row_labels
from fewfold.data.reading.times import read_time
from fewfold.data.reading.weights import read_weights, weighted_rows, with_file_weights
from fewfold.data.table import Schema, Table
from fewfold.data.target import Target, first_seen_codes
from fewfold.data.task import Task
from fewfold.errors import InputError
from fewfold.options import Options, Reading, Roles
from fewfold.options.files import TableFile
from fewfold.options.method import OPERATING_POINTS

_MOST_LABELS_CHECKED = 20


@dataclass(frozen=True)
class _Rows:
    """A table with its roles found, cut into the study's rows and any that are set aside."""

    frame: Frame
    role_columns: RoleColumns
    aside: Frame | None
    event: EventColumn | None
    kind: TaskKind | None


@dataclass(frozen=True)
class _WithOutcome:
    """The columns in the rows that have an outcome, and what reading it found.

    spelt: the classes before --one-vs-rest merged the `rest`.
    coded: notices of codes such as -999 that were read as blanks.
    """

    columns: Columns
    named: RoleColumns
    outcome: Outcome
    follow_up: FollowUp | None
    spelt: list[str]
    positive: Any
    rest: tuple[str, ...]
    coded: list[Notice]


def read_tasks(source: Any, target: Any, options: Options) -> tuple[Task, Task | None]:
    """The task, and its test rows, whether from another table or set aside from this one.

    Raises `OpenDecisions` with the open stops of both.
    """
    task, test = examined_tasks(source, target, options)
    settled((*task.notices, *(test.notices if test else ())), ())
    return task, test


def examined_tasks(source: Any, target: Any, options: Options) -> tuple[Task, Task | None]:
    """As `read_tasks`, with the stops left among the notices. Fit nothing while one is open."""
    file = TableFile.of(source).taking(("name", "id"), "DATA")
    reading, roles, assessing = own_reading(file, options.reading), options.roles, options.assessing
    if assessing.test is not None and assessing.test_where:
        raise InputError("--test and --test-where both give the test rows. Pass only one.")
    rows = _read_rows(file, target, reading, roles, assessing.test_where)
    task, test = _checked(rows, reading, roles), None
    unsure = positive_stops(task.classes, roles.positive, _needing_positive(options))
    task = replace(task, notices=with_accepted((*task.notices, *unsure), reading.accept))
    try:
        if rows.aside is not None:
            test = read_rows_set_aside(rows.aside, rows.role_columns, reading, task)
        elif assessing.test is not None:
            own = replace(options.reading, join=assessing.test_join, labels=assessing.test_labels)
            test = read_test_task(
                assessing.test,
                own,
                replace(roles, exposure=None, weights=None),
                task,
                reading.labels,
            )
    except InputError:
        # The test rows are read as the study's were, which may be what a stop is about.
        if not open_stops(task.notices):
            raise
    return task, test and replace(test, notices=with_accepted(test.notices, reading.accept))


def read_task(source: Any, target: Any, reading: Reading, roles: Roles) -> Task:
    """The task alone, as `examined_tasks` gives it."""
    return examined_tasks(source, target, Options(reading, roles))[0]


def read_unchecked(
    source: Any, target: Any, reading: Reading, roles: Roles
) -> tuple[Task, Columns]:
    return _task(_read_rows(TableFile.of(source), target, reading, roles, ()), reading, roles)


def _needing_positive(options: Options) -> str | None:
    """An option whose meaning depends on which class is positive."""
    given = options.changed()
    if given.get("metric") in ONE_SIDED:
        return f"--metric {given['metric']}"
    return next((f"--{name}" for name in (*OPERATING_POINTS, "prevalence") if name in given), None)


def _checked(rows: _Rows, reading: Reading, roles: Roles) -> Task:
    task, columns = _task(rows, reading, roles)
    named, frame = rows.role_columns, columns.frame
    event = rows.event.name if rows.event else None
    asked = {name for notice in open_stops(task.notices) for name in notice.features}
    found = follow_up_notices(Columns(rows.frame, reading), task, event, asked)
    left_out = [name for n in task.notices if n.code == "identifier" for name in n.features]
    ends = set(filter(names_follow_up, named.idle))
    unused = (named.id, *left_out, *named.show, *named.drop, *sorted(frame.annotations - ends))
    names = [name for name in dict.fromkeys(unused) if name in frame.positions and name != event]
    around = Surroundings(
        columns,
        {name: columns.levels(frame.positions[name]) for name in names[:_MOST_LABELS_CHECKED]},
        dict(subject_columns(columns, named.id, _no_subjects(named))),
        named.batch or named.site,
    )
    task = checked(task, around)
    asked |= {name for notice in open_stops((*found, *task.notices)) for name in notice.features}
    found += late_entry_notices(columns, task, asked)
    found += exposure_notices(task)
    # What gives away the other half of a censored outcome is asked about once.
    told = {word for notice in found for remedy in notice.remedies for word in remedy.options}
    others = (n for n in task.notices if n.code != "target-copy" or not {*n.features} <= told)
    return replace(task, notices=(*found, *others))


def _no_subjects(named: RoleColumns) -> set[str]:
    taken = named.site, named.time, named.weights, named.exposure
    return {named.target, *named.text, *filter(None, taken)}


def _read_rows(
    file: TableFile, target: Any, reading: Reading, roles: Roles, test_where: Sequence[str]
) -> _Rows:
    named_too = names_among(roles.time, roles.weights, *roles.keep) | event_names(roles.event)
    named_too |= names_among(roles.exposure, *roles.only)
    named_too |= possible_columns((*roles.where, *test_where))
    wanted = replace(wanted_for(target, roles), named=named_too)
    source, narrow = file.source, narrowing(reading, roles.where, "train")
    frame = with_joined(
        read_first(file, reading, wanted, narrow), reading, wanted, narrow, roles.id
    )
    frame, roles = with_file_weights(frame, roles, reading)
    own = frame.positions
    if reading.labels is not None:
        frame = with_labels(frame, target, reading, with_event(roles), test_where=test_where)
    frame = with_id_parts(frame, roles.group)
    frame, named = find_role_columns(frame, row_labels(source, reading), target, roles)
    event, roles = None, roles.with_own_event(frame.events.get(named.target))
    kind = asked_kind(roles)
    if roles.event is not None:
        check_pairing(row_labels(source, reading), event=roles.event)
        frame, event = find_event(frame, roles.event, named.target)
        event = replace(event, competing=roles.competing)
        if roles.censored_at is not None:
            event = replace(event, censored_at=find_column(frame, roles.censored_at))
        for flag, name in (("event", event.name), ("censored-at", event.censored_at)):
            if name in named.keep:
                raise InputError(f'"{name}" is given to both --keep and --{flag}. Choose one.')
        named = replace(named, drop=(*named.drop, event.name))
    where = find_conditions(frame, roles.where, "--where")
    testing = find_conditions(frame, test_where, "--test-where")
    frame, aside = split_rows(frame, reading, where, testing)
    columns, idle = Columns(frame, reading), {condition.column for condition in testing}
    for name in (condition.column for condition in where):
        if name not in own or np.ptp(columns.levels(frame.positions[name]).codes) == 0:
            idle.add(name)
    idle |= set(filter(subject_name, frame.annotations)) - {*named.categorical}
    idle |= set(filter(names_follow_up, frame.annotations - own.keys()))
    named = replace(named, idle=tuple(idle - {*named.keep, *named.only}))
    # Under --time, the model may be for new subjects or for later rows of these: a stop asks.
    if named.group is None and named.time is None:
        used = frame if aside is None else replace(frame, rows=np.union1d(frame.rows, aside.rows))
        taken = {*_no_subjects(named), *named.keep, *named.categorical, *named.expand}
        group, notices = unasked_group(Columns(used, reading), named.id, named.site, taken)
        frame, named = frame.noting(*notices), replace(named, group=group)
    if roles.group is not None and named.group != (source := source_of_group(named.group)):
        named = replace(named, idle=(*named.idle, source))
    return _Rows(frame, named, aside, event, kind)


def _task(rows: _Rows, reading: Reading, roles: Roles) -> tuple[Task, Columns]:
    """The task, and the table's columns in its rows."""
    read = _read_outcome(rows, reading, roles)
    columns, named, outcome, frame = read.columns, read.named, read.outcome, read.columns.frame
    table, notices = read_features(columns, named, roles)
    groups = read_groups(columns, named.group)
    sites, site_names = read_sites(columns, named.site, groups)
    spelt = {named.target: read.spelt}
    if named.group and groups:
        spelt[named.group] = list(filter(None, groups.words))
        notices = (*notices, *blank_group_notices(groups, named.group))
    spelt |= {named.site: list(site_names)} if named.site else {}
    sides = positive_notices(outcome.classes, read.positive)
    notices = (*level_notices(spelt, True), *notices, *sides)
    target, chosen = _with_follow_up(replace(_read_target(read, groups), sites=sites), read, roles)
    target = replace(target, kind_name=(rows.kind or outcome.kind or target.kind).name)
    target.kind.check(target.y, named.target)
    conventions = _conventions(read, table.schema, rows.event, roles)
    task = Task(
        Table(table.values, replace(table.schema, conventions=conventions)),
        target,
        named.target,
        outcome.classes,
        read_ids(frame, named.id),
        named.id,
        kept_features(table.schema, named.keep),
        first_seen_codes(columns.levels(frame.positions[named.batch]).codes)
        if named.batch
        else sites,
        (*frame.notices, *read.coded, *outcome.notices, *notices, *chosen),
        groups.cells if groups else None,
        read_shown(frame, named.show),
        site_names,
    )
    return task, columns


def _read_outcome(rows: _Rows, reading: Reading, roles: Roles) -> _WithOutcome:
    named = rows.role_columns
    columns = weighted_rows(Columns(rows.frame, reading), named.weights, named.target)
    columns, coded = _with_target_codes(columns, named.target)
    columns = exposed_rows(columns, named.exposure, named.target)
    if rows.event:
        columns, more = _with_target_codes(columns, rows.event.name)
        coded += more
    follow_up = read_follow_up(columns, named.target, rows.event) if rows.event else None
    if follow_up:
        outcome = follow_up.outcome
        named = replace(named, drop=(*named.drop, *filter(None, [follow_up.censored_at])))
    else:
        outcome = read_outcome(columns, named.target, rows.kind, named.target in named.categorical)
    if rows.kind is None and roles.positive is None:
        outcome = unasked_count(outcome, named.target)
    spelt = list(map(str, outcome.classes))
    positive, rest = roles.positive, tuple[str, ...]()
    if roles.one_vs_rest:
        outcome, positive, rest = against_rest(outcome, positive)
    columns = columns.of_rows(outcome.known)
    return _WithOutcome(columns, named, outcome, follow_up, spelt, positive, rest, coded)


def _with_target_codes(columns: Columns, name: str) -> tuple[Columns, list[Notice]]:
    """These columns, reading a code such as -999 in the target as a blank."""
    frame, at = columns.frame, np.array([columns.frame.positions[name]])
    if name in frame.declared or columns.kinds(at)[0] != Kind.NUMBER:
        return columns, []
    try:
        table = Table.of(columns.numbers(at, str), (name,))
    except InputError:  # Reading the outcome says what is wrong.
        return columns, []
    codes = find_codes(table, columns.reading.accept)
    notices = code_notices(blank_codes(table, codes)[1])
    codes = {**columns.conventions.codes, **codes}
    return Columns(frame, columns.reading, Conventions(codes=codes)), notices


def _read_target(read: _WithOutcome, groups: Text | None) -> Target:
    columns, named, classes = read.columns, read.named, read.outcome.classes
    target = Target.of(read.outcome.y, len(classes), groups.codes if groups else None)
    target = replace(target, weights=read_weights(columns, named.weights))
    target = replace(target, exposure=read_exposure(columns, named.exposure))
    if named.time:
        target = replace(target, time=read_time(columns, columns.frame.positions[named.time]))
    if not target.regression:
        return replace(target, positive=positive_class(classes, target.totals, read.positive))
    if read.positive is not None:
        raise InputError(
            f'--positive names a class, but "{named.target}" was read as amounts. '
            "Leave it out, or pass --task classification."
        )
    return target


def _with_follow_up(
    target: Target, read: _WithOutcome, roles: Roles
) -> tuple[Target, Sequence[Notice]]:
    """The target with its events and horizon, where it is censored."""
    if not read.follow_up:
        return target, ()
    unsure = open_stops(with_accepted(read.outcome.notices, read.columns.reading.accept))
    target = replace(target, event=read.follow_up.event, competing=read.follow_up.competing)
    return with_horizon(target, None if unsure else roles.horizon)


def _conventions(
    read: _WithOutcome, schema: Schema, event: EventColumn | None, roles: Roles
) -> Conventions:
    frame, reading, named = read.columns.frame, read.columns.reading, read.named
    at, width = frame.positions[named.target], frame.numbered_count
    used = {*schema.columns(), named.target, event and event.name}
    conventions = Conventions(
        tuple(reading.missing),
        reading.ignore_case,
        reading.no_header and frame.first == 1,
        read.columns.decimal,
        width,
        frame.first or 0,
        at if at < width else None,
        named.show,
        read.rest,
        long=tuple(reading.long),
        layer=frame.layer,
        where=frame.applied,
        header=header_of(frame, schema),
        value_labels={name: own for name, own in frame.value_labels.items() if name in used},
        codes=schema.conventions.codes,
        group=named.group if roles.group is None else None,
        weights=named.weights,
        exposure=named.exposure,
        usual_exposure=usual_exposure(read.columns, named.exposure),
    )
    if not (event and read.follow_up):
        return conventions
    return replace(
        conventions,
        event=event.name,
        ended=read.follow_up.ended,
        competing=read.follow_up.competes,
        censored=read.follow_up.censored,
        censored_at=read.follow_up.censored_at,
    )
