"""Bring in the target, and other roles, from the files of --labels."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewfold.arrays import Ints
from fewfold.data.io.formats.genepattern import read_cls
from fewfold.data.io.frame import Frame, JoinedFile, as_words
from fewfold.data.io.sources import format_of, read_frame
from fewfold.data.io.streams import Stream
from fewfold.data.notice import Notice
from fewfold.data.reading.conditions import possible_columns
from fewfold.data.reading.files import about_file, further_reading, short_name
from fewfold.data.reading.follow_up_names import names_follow_up
from fewfold.data.reading.identifiers import subject_name
from fewfold.data.reading.naming import SINGLE_ROLES, find_column, names_among, wanted_for
from fewfold.data.reading.sample_ids import (
    Keys,
    NoIdMatches,
    find_keys,
    ids_in,
    left_out_notice,
    paired,
    with_key_as_id,
)
from fewfold.errors import InputError, counted, quoted, unknown
from fewfold.options import Reading, Roles
from fewfold.options.files import TableFile, each_table, is_path

_SPELL_ALIKE = (
    "Spell them alike, name their column with --id, or pass --transpose if samples are in columns."
)
_LIST_TEST_ROWS = (
    "Add the test rows to that file, with their ids spelt alike, or give them their own: with "
    "--test-labels beside --test, or with `fewfold validate --labels`."
)


def with_labels(
    frame: Frame,
    target: Any,
    reading: Reading,
    roles: Roles,
    whole: bool = True,
    test_where: Sequence[str] = (),
) -> Frame:
    """The frame joined with the tables of --labels.

    Only subjects, and columns that an option names, come along: the rest may be leaks.

    What may be the rest of a censored target comes too, for the checks alone.
    `whole` says whether the table should have every sample that the labels list.
    """
    wanted = wanted_for(target, roles)
    single = (getattr(roles, role) for role in SINGLE_ROLES)
    asked = wanted.as_text | names_among(*single, *roles.keep, *roles.drop, *roles.raw)
    asked |= possible_columns((*roles.where, *test_where)) | names_among(*roles.only)
    own, tables, offered = frame.positions, each_table(reading.labels), list[str]()
    frame = frame if frame.unjoined is not None else replace(frame, unjoined=frame.rows)
    for file in (TableFile.of(table).taking(("name", "id"), "--labels") for table in tables):
        source, plain, own_id = file.source, further_reading(file, reading), file.options.get("id")
        if is_path(source):
            source = Stream.of(source)
            if format_of(source, plain) == "cls":
                frame = _with_cls(frame, source, wanted.target or "class", plain, asked)
                continue
        if isinstance(source, pd.Series):
            source = source.to_frame(source.name if len(tables) > 1 else wanted.target)
        sought = replace(
            wanted,
            expected=wanted.expected | (asked if len(tables) > 1 else frozenset()),
            as_text=wanted.as_text | names_among(own_id, *(own_id or "").split(",")),
            named=asked,
            for_labels=True,
        )
        with about_file(file, short_name(file, plain)):
            labels = replace(read_frame(source, plain, sought), file=short_name(file, plain))
        offered += labels.names
        id_name = min(names_among(roles.id), default=None)
        keys = find_keys(frame, labels, id_name, own_id, wanted.target, "--labels")
        if len(tables) == 1 and wanted.target and wanted.target not in own:
            find_column(labels, wanted.target)
        twice = (asked - own.keys()) - {*keys.ours, *keys.theirs}
        _refuse_twice(frame, labels, twice, wanted.target if whole else None, own)
        frame, rows = _joined(frame, labels, keys, asked, reading, whole)
        if whole and (roles.event is not None or names_follow_up(wanted.target or "")):
            frame = _with_follow_up(frame, labels, rows, asked | {*keys.theirs})
    if wanted.target and not frame.find(wanted.target):
        raise unknown("column", wanted.target, [*offered, *own])
    return frame


def _refuse_twice(
    frame: Frame, labels: Frame, asked: frozenset[str], target: str | None, own: Container[str]
) -> None:
    for name in labels.names:
        if name == target and name in own:
            raise InputError(
                f'both the table and --labels have a column "{name}". Leave out --labels, or '
                "rename one of them."
            )
        if name in asked and name in frame.positions:
            raise InputError(
                f'two --labels files have a column "{name}". Each file adds columns, not samples: '
                "put the samples in one file, or take the column out of one."
            )


def _joined(
    frame: Frame, labels: Frame, keys: Keys, asked: frozenset[str], reading: Reading, whole: bool
) -> tuple[Frame, Ints]:
    """The table's rows that have a label, with their new columns; and their rows in the labels."""
    events = {time: event for time, event in labels.events.items() if time in asked}
    asked |= possible_columns(list(events.values())) | names_among(*events.values())
    frame = replace(frame, events={**frame.events, **events})
    new = [name for name in labels.names if name not in frame.positions]
    # A sheet's column of subjects decides the groups. It comes as an annotation, not a feature.
    ids = {*keys.theirs, labels.id_name}
    subjects = {name for name in new if subject_name(name) and name not in (*ids, *asked)}
    brought = [name for name in new if name in asked or name in subjects]
    frame, rows = _matched(frame, labels, keys, reading, whole)
    _refuse_torn(labels, keys, rows, brought)
    beside = np.full(len(frame.codes), -1)
    beside[frame.rows] = labels.rows[rows]
    taken = {frame.file, *(file.name for file in frame.joined)}
    name = f"{labels.file}_labels" if labels.file in taken else labels.file
    file = JoinedFile(name, frozenset(brought), len(labels), beside, labels.lines, labels.line_word)
    frame = replace(
        _with_columns(frame, labels, rows, brought),
        declared=frame.declared | labels.declared.intersection(brought),
        annotations=frame.annotations | subjects,
        joined=(*frame.joined, file),
    )
    notices = (n for n in labels.notices if not n.features or set(n.features) & set(brought))
    return with_key_as_id(frame, keys).noting(*notices), rows


def _matched(
    frame: Frame, labels: Frame, keys: Keys, reading: Reading, whole: bool
) -> tuple[Frame, Ints]:
    try:
        rows, lacking, unused, notices = paired(
            frame, labels, keys, reading, "--labels", "unmatched-labels"
        )
    except NoIdMatches as error:
        raise InputError(f"{error} {_SPELL_ALIKE if whole else _LIST_TEST_ROWS}") from None
    if lacking:
        notices += (left_out_notice(lacking, "--labels"),)
    if unused and whole and all(notice.code != "unmatched-labels" for notice in notices):
        message = (
            f"--labels also lists {counted(len(unused), 'id')} that this table lacks, as it should "
            f"if it serves a test table too: {quoted(unused, 3)}."
        )
        start = "every sample has a label. " * (not lacking)
        notices += (Notice("unmatched-labels", start + message, severity="note"),)
    return frame.take_rows(rows >= 0).noting(*notices), rows[rows >= 0]


def _refuse_torn(labels: Frame, keys: Keys, rows: Ints, brought: list[str]) -> None:
    """Refuse an id that is in use, and has several rows with different cells."""
    ids = ids_in(labels, keys.theirs)
    values = (labels.text(labels.positions[name]).cells.tolist() for name in brought)
    versions = Counter(entry[0] for entry in set(zip(ids, *values, strict=True)))
    if torn := sorted({ids[row] for row in rows if versions[ids[row]] > 1}):
        raise InputError(f"--labels disagrees with itself about {quoted(torn)}. Keep one row each.")


def _with_columns(frame: Frame, labels: Frame, rows: Ints, names: Sequence[str]) -> Frame:
    for name in names:
        cells = labels.text(labels.positions[name]).cells[rows]
        frame = frame.with_text(name, as_words(cells), labels.types.get(name))
    return frame


def _with_follow_up(frame: Frame, labels: Frame, rows: Ints, asked: frozenset[str]) -> Frame:
    new = [n for n in labels.names if n not in frame.positions and n not in asked]
    names = list(filter(names_follow_up, new))
    frame = _with_columns(frame, labels, rows, names)
    return replace(frame, annotations=frame.annotations.union(names))


def _with_cls(
    frame: Frame, stream: Stream, name: str, reading: Reading, asked: frozenset[str]
) -> Frame:
    labels = read_cls(stream, reading, name)
    if len(labels) != len(frame):
        raise InputError(
            f'"{stream.name}" has {counted(len(labels), "label")} but the table has '
            f"{counted(len(frame), 'sample')}. A CLS file needs one for each, in the same order."
        )
    if name in frame.positions:
        raise InputError(
            f'the table has a column "{name}" already. Give --target a new name for the labels.'
        )
    for j, profile in enumerate(labels.names):
        if profile == name or (profile in asked and profile not in frame.positions):
            frame = frame.with_text(profile, as_words(labels.text(j).cells))
    return replace(frame, declared=frame.declared | labels.declared).noting(*labels.notices)
