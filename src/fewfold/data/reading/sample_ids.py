"""Pair the rows of two tables by their ids, and stop wherever the pairing is in doubt."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Ints
from fewfold.data.decisions import is_accepted, stop
from fewfold.data.io.frame import Frame
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.identifiers import ID_NAME, subject_name
from fewfold.data.reading.naming import find_column
from fewfold.errors import InputError, counted, listed, quoted
from fewfold.options import Reading

# Ids stand among a table's first or last columns.
_MOST_TRIED = 20
_NUMBER = re.compile(r"-?[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?")
# What programs call a column of row numbers. A column without a name is called "id" here.
_ROW_NUMBERS = re.compile(r"(?i)id_*|index|idx|row([ _.]?(names?|no|number))?|no\.?|nr|#|x|\.\.\.1")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_BY_SPREADSHEET = re.compile(
    rf"(?i)\d([.,]\d+)?e\+\d+|\d\d?-{_MONTH}(-\d+)?|{_MONTH}-\d+|\d{{4}}-\d\d-\d\d( 00:00:00)?"
    r"|\d\d?/\d\d?/\d{4}"
)


class NoIdMatches(InputError):
    """Two tables have no id in common."""


@dataclass(frozen=True)
class Keys:
    """The columns of ids in the table and in another. Several together may name a row.

    named: the columns that an option said hold ids.
    """

    ours: tuple[str, ...]
    theirs: tuple[str, ...]
    named: frozenset[str]


class Pairing(NamedTuple):
    """Which row of another table goes with each of the table's.

    rows: a position among the other's rows in use, or -1.
    lacking, unused: the ids that only the table has, and those that only the other has.
    """

    rows: Ints
    lacking: list[str]
    unused: list[str]
    notices: tuple[Notice, ...]


def ids_in(frame: Frame, columns: Sequence[str]) -> list[str]:
    """Each row's id, which is empty if any of its parts is."""
    parts = [frame.text(frame.positions[name]).cells.tolist() for name in columns]
    return [" / ".join(cells) if all(cells) else "" for cells in zip(*parts, strict=True)]


def find_keys(
    frame: Frame, other: Frame, asked: str | None, own: str | None, target: str | None, what: str
) -> Keys:
    """The columns to join on. `asked` is that of --id, and `own` that of the other's `:id`."""
    named = frozenset(filter(None, (asked, *(own or "").split(","), own)))
    if own and "," in own and not other.find(own):
        ours, theirs = (tuple(find_column(f, n) for n in own.split(",")) for f in (frame, other))
        return Keys(ours, theirs, named)
    if own and frame.find(own):
        return Keys((find_column(frame, own),), (find_column(other, own),), named)
    shared = [name for name in _at_the_ends(other) if name in frame.positions and name != target]
    key = _our_key(frame, other, asked, shared, what)
    if own or asked in other.positions:
        return Keys((key,), (find_column(other, own or asked),), named)
    if key in other.positions and key != frame.id_name:
        return Keys((key,), (key,), named)
    if (theirs_key := _their_key(frame, other, key, target)) is not None:
        return Keys((key,), (theirs_key,), named)
    # A table of patients beside one of samples is joined on the column that they share.
    others = [name for name in shared if name != key and _may_hold_ids(other, name)]
    if len(others) == 1:
        return Keys((others[0],), (others[0],), named)
    if other.names == (target,):
        raise InputError(f"{what} has no column of sample ids. Add one, to join the rows on.")
    likeliest = other.id_name or next(name for name in other.names if name != target)
    return Keys((key,), (key if key in other.positions else likeliest,), named)


def _at_the_ends(frame: Frame) -> list[str]:
    names = (frame.id_name, *frame.names[:_MOST_TRIED], *frame.names[-_MOST_TRIED:])
    return list(dict.fromkeys(filter(None, names)))


def _our_key(frame: Frame, other: Frame, asked: str | None, shared: list[str], what: str) -> str:
    if asked is not None and (asked in frame.positions or frame.id_name is None):
        return find_column(frame, asked)
    own = frame.id_name
    if own is not None and not (_ROW_NUMBERS.fullmatch(own) and _all_numbers(frame, own)):
        return own
    # Row names that are numbers say less than a column of ids which both tables have.
    ids = [name for name in shared if name != own and _may_hold_ids(other, name)]
    distinct = [name for name in ids if _is_distinct(other, name)]
    distinct.sort(key=lambda name: (_numbers_rows(other, name), not _is_distinct(frame, name)))
    if key := next(iter(distinct), own) or (shared[0] if len(shared) == 1 else None):
        return key
    # Numbers could be those of patients in one table, and of samples in the other.
    named = [n for n in _at_the_ends(frame) if ID_NAME.search(n) and not _all_numbers(frame, n)]
    if len(distinct := [name for name in named if _is_distinct(frame, name)]) == 1:
        return distinct[0]
    raise InputError(f"{what} is joined on the sample id. Name the table's ids with --id.")


def _their_key(frame: Frame, other: Frame, key: str, target: str | None) -> str | None:
    """The other's column with most of the table's ids. Row numbers are the last resort."""
    ids = set(ids_in(frame, [key])) - {""}
    tried = [n for n in _at_the_ends(other) if n != target and _may_hold_ids(other, n)]
    words = {name: other.text(other.positions[name]).words for name in tried}
    alike = set(map(_spelling_aside, ids))
    found = {n: len(alike.intersection(map(_spelling_aside, words[n]))) for n in tried}
    return max(
        filter(found.get, tried),
        key=lambda n: (not _numbers_rows(other, n), found[n], len(ids & {*words[n]}), n == key),
        default=None,
    )


def _may_hold_ids(frame: Frame, name: str) -> bool:
    """Whether a column is not plainly a measurement, whose numbers could equal ids by chance."""
    if name == frame.id_name or ID_NAME.search(name) or subject_name(name):
        return True
    words = frame.text(frame.positions[name]).words
    whole = all(word.isdigit() for word in words if word)
    if _all_numbers(frame, name):
        return whole and (
            name == frame.names[0] or min(map(len, filter(None, words)), default=0) > 3
        )
    return 2 * len(words) > len(frame)


def _all_numbers(frame: Frame, name: str) -> bool:
    return all(_NUMBER.fullmatch(word) for word in frame.text(frame.positions[name]).words if word)


def _is_distinct(frame: Frame, name: str) -> bool:
    ids = list(filter(None, ids_in(frame, [name])))
    return len(set(ids)) == len(ids)


def _numbers_rows(frame: Frame, name: str) -> bool:
    """Whether a column with no telling name counts the file's rows, from 0 or 1."""
    if not _ROW_NUMBERS.fullmatch(name):
        return False
    ids = ids_in(frame, [name])
    return any(ids == [str(row + start) for row in frame.rows.tolist()] for start in (0, 1))


def paired(
    frame: Frame, other: Frame, keys: Keys, reading: Reading, what: str, code: str
) -> Pairing:
    """Pair equal ids. Of an id that the other table repeats, its last row is taken.

    Ids that are only alike are paired too, under the stop `code` unless --loose-ids allows it.
    """
    ids, theirs = ids_in(frame, keys.ours), ids_in(other, keys.theirs)
    row_of = {name: row for row, name in enumerate(theirs) if name}
    # Samples that an earlier file left out are in the table all the same.
    every = set(ids_in(replace(frame, rows=np.arange(len(frame.codes))), keys.ours))
    lacking = [name for name in dict.fromkeys(ids) if name and name not in row_of]
    unused = [name for name in row_of if name not in every]
    twins, notices = _alike(lacking, unused, reading, what, code)
    row_of |= {name: row_of[twin] for name, twin in twins.items()}
    rows = np.array([row_of.get(name, -1) for name in ids], np.int64)
    if (rows < 0).all():
        raise NoIdMatches(
            f"no id in the table ({quoted(ids, 3)}) is in {what} ({quoted(theirs, 3)})."
        )
    unused = sorted(set(unused) - set(twins.values()))
    lacking = [ids[at] or f"row {frame.rows[at] + 1}" for at in np.flatnonzero(rows < 0)]
    notices += _row_number_stops(frame, other, keys, what) + _mangled_stops(lacking, unused, what)
    return Pairing(rows, lacking, unused, tuple(notices))


def _alike(
    lacking: list[str], unused: list[str], reading: Reading, what: str, code: str
) -> tuple[dict[str, str], list[Notice]]:
    """For each of the table's ids that has one, its other spelling."""
    spellings: dict[tuple[str, ...], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, names in enumerate((lacking, unused) if lacking and unused else ()):
        for name in names:
            spellings[_spelling_aside(name)][side].append(name)
    found = [(ours, theirs) for ours, theirs in spellings.values() if ours and theirs]
    if not found:
        return {}, []
    twins = {ours[0]: theirs[0] for ours, theirs in found if len(ours) == len(theirs) == 1}
    doubtful = [(ours, theirs) for ours, theirs in found if ours[0] not in twins]
    notices = []
    if reading.loose_ids and twins:
        examples = listed([f'"{one}" with "{twin}"' for one, twin in twins.items()], 2)
        message = f"paired {counted(len(twins), 'id')} that {what} spells otherwise: {examples}."
        notices.append(Notice("loose-ids", message, severity="action"))
    if asking := doubtful if reading.loose_ids else found:
        pairs = [f"{quoted(ours)} and {quoted(theirs)}" for ours, theirs in asking]
        message = (
            f"{counted(sum(len(ours) for ours, _ in asking), 'id is', 'ids are')} not in {what}, "
            f"though it has nearly the same: {listed(pairs, 3)}."
        )
        same = Remedy("they are the same samples", ("--loose-ids",))
        if doubtful:
            same = Remedy("they are the same samples, spell them alike in both files", ())
        notices.append(stop(code, message, (), same, unless="they are different samples"))
    apart = not reading.loose_ids and is_accepted(code, (), reading.accept)
    return {} if apart else twins, notices


def _spelling_aside(name: str) -> tuple[str, ...]:
    """An id's words and numbers, without case, leading zeros, R's X before a digit, or a ".0"."""
    bare = re.sub(r"^X(?=\d)", "", re.sub(r"^(\d+)\.0$", r"\1", name))
    parts = re.findall(r"[^\W\d_]+|\d+", bare.casefold())
    return tuple(part.lstrip("0") for part in parts) or (name,)


def _row_number_stops(frame: Frame, other: Frame, keys: Keys, what: str) -> list[Notice]:
    sides = ((frame, keys.ours[0]), (other, keys.theirs[0]))
    counting = [key not in keys.named and _numbers_rows(own, key) for own, key in sides]
    # True ids may run from 1 in one file. They would hardly stand in a column without a name.
    nameless = [key == own.id_name for own, key in sides]
    if len(keys.ours) > 1 or not (all(counting) or any(np.logical_and(counting, nameless))):
        return []
    where = "both tables" if all(counting) else "the table" if counting[0] else what
    message = (
        f"the ids on which {what} is joined only count the rows of {where}, so samples would be "
        "paired by their position."
    )
    remedy = Remedy("the files may be in different orders, give each a column of sample ids", ())
    unless = "each number means the same sample in both"
    return [stop("row-number-ids", message, (), remedy, unless=unless)]


def _mangled_stops(lacking: list[str], unused: list[str], what: str) -> list[Notice]:
    """A stop if one side's unmatched ids are such as a spreadsheet makes of 1-2 or of 12E5."""
    ours, theirs = (list(filter(_BY_SPREADSHEET.fullmatch, ids)) for ids in (lacking, unused))
    if not (lacking and unused) or bool(ours) == bool(theirs):
        return []
    one, other, left = ("the table", what, unused) if ours else (what, "the table", lacking)
    message = (
        f"{one} has ids that a spreadsheet seems to have turned into dates or numbers, such as "
        f"{quoted(ours or theirs, 3)}, and {other} has ids without a match: {quoted(left, 3)}."
    )
    remedy = Remedy("it has, restore them, with that column formatted as text", ())
    return [stop("mangled-ids", message, (), remedy, unless="they are different samples")]


def with_key_as_id(frame: Frame, keys: Keys) -> Frame:
    """The frame with its rows named by the column that was joined on, unless they have names."""
    own, key = frame.id_name, keys.ours[0]
    if len(keys.ours) > 1 or (own is not None and not _numbers_rows(frame, own)) or own == key:
        return frame
    return replace(frame, id_name=key, annotations=frame.annotations | ({own} if own else set()))


def left_out_notice(lacking: list[str], what: str) -> Notice:
    count = counted(len(lacking), "sample")
    message = f"left out {count} that {what} does not list: {quoted(lacking)}."
    return Notice("unmatched-ids", message, (), "action")
