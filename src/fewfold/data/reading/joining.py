"""Join further files of features to a table, on the samples' ids."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewfold.arrays import Bools, Ints
from fewfold.data.decisions import stop
from fewfold.data.io.frame import ExpectedColumns, Frame, JoinedFile, Marks, Scaling
from fewfold.data.io.merging import merged, renamed
from fewfold.data.io.reshaping import Narrowing
from fewfold.data.io.sources import read_frame
from fewfold.data.io.spelling import is_missing
from fewfold.data.io.streams import Stream
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.conditions import possible_columns
from fewfold.data.reading.files import (
    about_file,
    distinct_names,
    further_reading,
    of_file,
    short_name,
)
from fewfold.data.reading.identifiers import row_counters, subject_name
from fewfold.data.reading.levels import loosely
from fewfold.data.reading.naming import names_among
from fewfold.data.reading.sample_ids import (
    Keys,
    NoIdMatches,
    Pairing,
    find_keys,
    ids_in,
    left_out_notice,
    paired,
    with_key_as_id,
)
from fewfold.data.reading.values import MOST_CELLS_MADE_DENSE
from fewfold.errors import InputError, counted, quoted
from fewfold.options import Reading
from fewfold.options.files import SCALING, TableFile, each_table, is_path

# So many rows tell nearly all columns apart, and so many columns can be compared as text.
_GLANCE, _MOST_SPELT = 8, 200


@dataclass(frozen=True)
class Further:
    """A file of --join, as it was read and paired with the first table."""

    file: TableFile
    reading: Reading
    frame: Frame
    keys: Keys
    pairing: Pairing


def with_joined(
    frame: Frame, reading: Reading, wanted: ExpectedColumns, narrow: Narrowing, id_name: Any
) -> Frame:
    """A study's table with the columns of --join, and only the samples that every file has.

    A name that several files have becomes `FILE:NAME` in each, unless its cells are all the same.
    """
    if reading.join is None:
        return frame
    frame, others = read_further(frame, reading, wanted, narrow, id_name)
    frame, apart = side_by_side(frame, others, wanted.as_text | wanted.named, blanks=False)
    for file in frame.joined:
        if not file.columns:
            raise InputError(
                f'"{file.name}" has no column that the other files lack. Leave it out.'
            )
    if wanted.target in apart:
        raise InputError(f"{disagreement(frame, apart[wanted.target])} Correct one of them.")
    return frame.noting(*_subject_stops(frame, apart), *_shared_name_notes(frame, apart))


def read_further(
    frame: Frame, reading: Reading, wanted: ExpectedColumns, narrow: Narrowing, id_name: Any
) -> tuple[Frame, list[Further]]:
    """The table and the files of --join, each with a name of its own and without its ids."""
    files = [
        TableFile.of(t).taking(("name", "id", *SCALING), "--join") for t in each_table(reading.join)
    ]
    readings = [further_reading(file, reading) for file in files]
    first, *names = distinct_names([frame.file, *map(short_name, files, readings)])
    frame, asked = replace(frame, file=first), min(names_among(id_name), default=None)
    # What the first table has from beside it, in an R file, need not be fetched again.
    wanted = replace(
        wanted,
        expected=wanted.expected - frame.annotations,
        as_text=wanted.as_text - frame.annotations,
        named=wanted.named - frame.annotations,
        headless=False,
        layer=None,
    )
    others = []
    for file, name in zip(files, names, strict=True):
        others.append(_read_paired(frame, file, name, reading, wanted, narrow, asked))
        frame = with_key_as_id(frame, others[-1].keys)
    return frame, others


def _read_paired(
    frame: Frame,
    file: TableFile,
    name: str,
    reading: Reading,
    wanted: ExpectedColumns,
    narrow: Narrowing,
    asked: str | None,
) -> Further:
    own, own_id, what = further_reading(file, reading), file.options.get("id"), f'"{name}"'
    spelt = wanted.as_text | names_among(own_id, *(own_id or "").split(","))
    with about_file(file, name):
        source = file.source
        source = Stream.of(source) if is_path(source) or hasattr(source, "read") else source
        other = read_frame(source, own, replace(wanted, as_text=spelt), narrow)
    if frame.first is not None or other.first is not None:
        raise InputError(
            "--join needs tables whose columns have names, one of them for the samples' ids. "
            f'Give "{frame.file if other.first is None else name}" a header.'
        )
    keys = find_keys(frame, other, asked, own_id, wanted.target, what)
    try:
        pairing = paired(frame, other, keys, reading, what, "similar-ids")
    except NoIdMatches as error:
        turned = TableFile(source, {**file.options, "transpose": True})
        with suppress(InputError):
            if "transpose" not in file.options:
                found = _read_paired(frame, turned, name, reading, wanted, narrow, asked)
                message = "read a row for each feature, since the samples' ids are in the header."
                note = Notice("transposed", message, severity="note")
                return replace(found, frame=found.frame.noting(note))
        raise InputError(
            f"{error} Spell them alike, or name their column with --id. If it has another name "
            "in that file, give it as FILE:id=COL."
        ) from None
    _refuse_repeats(ids_in(other, keys.theirs), pairing.rows, what)
    other = _without_ids(other, frame, keys, wanted.as_text)
    return Further(
        file, own, replace(other, file=name, named="name" in file.options), keys, pairing
    )


def _refuse_repeats(ids: list[str], rows: Ints, what: str) -> None:
    counts = Counter(ids)
    if repeated := [ids[row] for row in np.unique(rows[rows >= 0]) if counts[ids[row]] > 1]:
        raise InputError(
            f"{what} has several rows for {quoted(repeated, 3)}, so it is not known which is "
            "meant. Keep one row for each id. If two columns together name a sample, give them "
            "as FILE:id=patient,visit."
        )


def _without_ids(other: Frame, frame: Frame, keys: Keys, named: Collection[str]) -> Frame:
    """Without the columns that name its rows. One that counts them is set aside, too."""
    ids = {*keys.theirs, *filter(None, [other.id_name])}
    gone = {name for name in ids if name in frame.positions or name not in named}
    # Once the rows are in the first table's order, it could not be recognised.
    counting = np.flatnonzero(row_counters(other, np.arange(len(other.names))))
    aside = other.annotations.union(other.names[j] for j in counting)
    return renamed(replace(other, annotations=aside), dict.fromkeys(gone))


def side_by_side(
    frame: Frame, others: Sequence[Further], named: Collection[str], blanks: bool
) -> tuple[Frame, dict[str, list[str]]]:
    """All the files' columns, and the new names of those that share a name and differ.

    named: the columns that have a role.
    blanks: whether a sample that a file lacks gets blanks there, or is left out.
    """
    frames = [frame, *(other.frame for other in others)]
    counts = Counter(name for own in frames for name in own.names)
    shared: dict[str, list[str]] = defaultdict(list)
    for at, own in enumerate(frames):
        new: dict[str, str | None] = {n: f"{own.file}:{n}" for n in own.names if counts[n] > 1}
        frames[at] = renamed(own, new)
        for old, name in new.items():
            shared[old].append(str(name))
    rows = [np.arange(len(frame.codes)), *(_rows_beside(frame, other) for other in others)]
    in_all = np.all([other.pairing.rows >= 0 for other in others], axis=0)
    if not in_all.any():
        raise InputError("no sample is in every file. Join only files of the same samples.")
    large = len(frame) * counts.total() > MOST_CELLS_MADE_DENSE
    sparse = large and any(own.sparse for own in frames) and (in_all.all() or not blanks)
    whole = merged(frames, rows, sparse)
    if len(whole.positions) < len(whole.names):
        raise InputError("a column is named after another file. Rename that with FILE:name=NAME.")
    copies = _copies(whole.take_rows(in_all), shared, named)
    back = {new: None if k else old for old in copies for k, new in enumerate(shared[old])}
    whole = replace(
        renamed(whole if blanks else whole.take_rows(in_all), back),
        unjoined=frame.rows,
        id_name=back.get(frames[0].id_name or "", frames[0].id_name),
        decimal=Columns(frame, Reading()).decimal,
        copies=frozenset(copies),
        joined=tuple(
            _joined_file(other, {back.get(name, name) for name in own.names}, beside)
            for other, own, beside in zip(others, frames[1:], rows[1:], strict=True)
        ),
        # A long file's conditions are met already, unless other files have the column too.
        applied=(
            *frame.applied,
            *(t for o in others for t in o.frame.applied if not _about(frame, t)),
        ),
    )
    notices = [n for other in others for n in _notices(frame, other, blanks)]
    apart = {old: names for old, names in shared.items() if old not in copies}
    return whole.noting(_count_note(frame, others, int(in_all.sum())), *notices), apart


def _about(frame: Frame, condition: str) -> bool:
    return any(map(frame.find, possible_columns([condition])))


def _rows_beside(frame: Frame, other: Further) -> Ints:
    """For each row of the first table's matrices, that of the other's, or -1."""
    rows, found = np.full(len(frame.codes), -1), other.pairing.rows
    rows[frame.rows] = np.where(found < 0, -1, other.frame.rows[found])
    return rows


def _joined_file(other: Further, columns: set[str | None], rows: Ints) -> JoinedFile:
    frame, options = other.frame, other.file.options
    return JoinedFile(
        frame.file,
        frozenset(filter(None, columns)),
        len(frame),
        rows,
        frame.lines,
        frame.line_word,
        Marks(other.reading.decimal, Columns(frame, other.reading).decimal, frame.separator),
        Scaling(bool(options.get("log")), "normalise" in options),
    )


def _copies(frame: Frame, shared: dict[str, list[str]], named: Collection[str]) -> set[str]:
    """The names whose columns are one measurement, repeated in several files.

    Columns that never vary, such as a gene without reads in two tissues, are equal by chance.
    """
    pairs = [(old, names[0], name) for old, names in shared.items() for name in names[1:]]
    if not pairs:
        return set()
    left, right = (np.array([frame.positions[pair[k]] for pair in pairs]) for k in (1, 2))
    same = _equal(frame.take_rows(np.arange(min(len(frame), _GLANCE))), left, right)
    same[same] = _equal(frame, left[same], right[same])
    same[same] = _varies(frame, left[same])
    spelt = (frame.slots[left] < 0) | (frame.slots[right] < 0)
    spelt &= spelt.sum() <= _MOST_SPELT
    for at, (old, one, other) in enumerate(pairs):
        if not same[at] and (old in named or (spelt[at] and _varies(frame, left[at : at + 1])[0])):
            same[at] = not _differing(frame, one, other).any()
    return shared.keys() - {pair[0] for pair, equal in zip(pairs, same, strict=True) if not equal}


def _equal(frame: Frame, left: Ints, right: Ints) -> Bools:
    """Which pairs of columns have the same numbers, or the same words."""
    same = np.zeros(len(left), bool)
    plain = (frame.slots[left] >= 0) & (frame.slots[right] >= 0)
    ours, theirs = frame.plain(left[plain]), frame.plain(right[plain])
    same[plain] = ((ours == theirs) | (np.isnan(ours) & np.isnan(theirs))).all(axis=0)
    text = (frame.slots[left] < 0) & (frame.slots[right] < 0)
    same[text] = (frame.coded(left[text]) == frame.coded(right[text])).all(axis=0)
    return same


def _varies(frame: Frame, columns: Ints) -> Bools:
    varies, plain = np.zeros(len(columns), bool), frame.slots[columns] >= 0
    numbers = frame.plain(columns[plain])
    varies[plain] = np.fmax.reduce(numbers, axis=0) > np.fmin.reduce(numbers, axis=0)
    varies[~plain] = np.ptp(frame.coded(columns[~plain]), axis=0) > 0
    return varies


def _differing(frame: Frame, one: str, other: str) -> Bools:
    """The rows in which two columns differ in more than their spelling."""
    texts = (frame.text(frame.positions[name]) for name in (one, other))
    ours, theirs = (
        np.array(["" if is_missing(w) else loosely(w, False) for w in words], object)[codes]
        for codes, words in texts
    )
    return np.asarray(ours != theirs, bool)


def disagreement(frame: Frame, columns: Sequence[str]) -> str:
    """A sentence on the first sample for which two files' columns of one name differ."""
    one = columns[0]
    other = next((name for name in columns if _differing(frame, one, name).any()), columns[1])
    differ = _differing(frame, one, other)
    row = frame.take_rows(np.array([differ.argmax()]))
    ours, theirs = (row.text(row.positions[name]).words[0] for name in (one, other))
    sample = f'"{ids_in(row, [row.id_name])[0]}"' if row.id_name else f"row {row.rows[0] + 1}"
    return (
        f"the files disagree on {counted(int(differ.sum()), 'sample')}: for {sample}, "
        f'"{one}" is "{ours}" but "{other}" is "{theirs}".'
    )


def _subject_stops(frame: Frame, apart: dict[str, list[str]]) -> list[Notice]:
    remedy = Remedy("they should agree, the rows are paired wrongly: correct the files", ())
    unless = "each file numbers them in its own way"
    return [
        stop("files-disagree", disagreement(frame, names), [old], remedy, unless=unless)
        for old, names in apart.items()
        if subject_name(old) == "plain" and _differing(frame, names[0], names[-1]).any()
    ]


def _shared_name_notes(frame: Frame, apart: dict[str, list[str]]) -> list[Notice]:
    parts = []
    if apart:
        parts.append(
            f"{counted(len(apart), 'name stands', 'names stand')} for different columns in "
            f"different files, so each has its file's name in front: {quoted(apart[min(apart)])}."
        )
    if frame.copies:
        parts.append(f"read {quoted(sorted(frame.copies))} once, being the same in each file.")
    return [Notice("shared-names", message, severity="note") for message in parts]


def _count_note(frame: Frame, others: Sequence[Further], matched: int) -> Notice:
    keys = dict.fromkeys(name for other in others for name in other.keys.ours)
    sizes = [f'"{frame.file}" has {len(frame):,}']
    for other in others:
        own = f" in its column {quoted(other.keys.theirs)}" * (other.keys.theirs != other.keys.ours)
        sizes.append(
            f'"{other.frame.file}" has {len(other.frame):,}{own * (not other.reading.transpose)}'
        )
    message = f"{counted(matched, 'sample')} matched on {quoted(keys)}; {', '.join(sizes)}."
    return Notice("joined", message, severity="note")


def _notices(frame: Frame, other: Further, blanks: bool) -> list[Notice]:
    name, (_, lacking, unused, found) = other.frame.file, other.pairing
    notices = [*(of_file(notice, name) for notice in other.frame.notices), *found]
    matched = len(frame) - len(lacking)
    if lacking and blanks:
        message = (
            f'"{name}" lacks {counted(len(lacking), "sample")}, whose features from that file '
            f"would be blank: {quoted(lacking)}."
        )
        remedy = Remedy("they were measured, add them to that file", ())
        unless = "they are to be predicted from the other files alone"
        notices.append(stop("absent-samples", message, (), remedy, unless=unless))
    elif lacking:
        notices.append(left_out_notice(lacking, f'"{name}"'))
    # Either file may cover a part of the other's samples. If most of both are left, ids that
    # happen to be equal are likelier.
    if not blanks and matched < min(len(lacking), len(unused)):
        message = (
            f'only {matched:,} of {counted(len(frame), "sample")} matched in "{name}", which has '
            f"{len(unused):,} others, such as {quoted(unused, 3)}."
        )
        remedy = Remedy("the files name their samples in different ways, spell the ids alike", ())
        notices.append(stop("few-matched", message, (), remedy, unless="they share only those"))
    return notices
