"""Recognise and read the columns that name or describe rows, rather than measure them."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from fewfold.arrays import Array, Bools, Ints
from fewfold.data.io.frame import Frame, Text
from fewfold.data.io.spelling import is_missing
from fewfold.data.task import Shown

FEWEST_ROWS = 8
_NOUN = "row|record|case|sample|specimen|subject|subj|patient|participant|serial|obs|observation"
ID_NAME = re.compile(
    rf"(?i:^(id|index|idx|no\.?|nr|#|uid|pid|mrn|({_NOUN})[ _.-]?(id|no\.?|nr|num|number|code)?)$"
    r"|[ _.-]id$|^id[ _.-])|[a-z]I[Dd]$"
)
FEWEST_SUBJECTS, _MANY_SUBJECTS = 5, 20
_SUFFIX = r"[ _.-]?(id|no\.?|nr|nbr|num|number|code|name|barcode)"
_PERSON = "subject|subj|patient|participant|volunteer|speaker|person|individual|donor|proband"
# Without a suffix, each of these may as well name a kind, such as a strain or a plant's family.
_OTHER = "animal|mouse|rat|user|customer|client|family|household|author|sample|specimen|case|pat|pt"
_PLAIN_SUBJECT = re.compile(
    rf"(?i)(?P<bare>{_PERSON})|({_PERSON}|{_OTHER}){_SUFFIX}|id[ _.-]?({_PERSON}|{_OTHER})|"
    r"id|uid|pid|ptid|mrn|usubjid"
)
_CODE_NAME = re.compile(
    r"(?i:[ _.-](id|code)$|^id[ _.-]|^(zip|post|postal)[ _.-]?(code)?$)|[a-z]I[Dd]$"
)


def words_of(name: str) -> str:
    """A name's words in lower case, with one space between them."""
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def subject_name(name: str) -> Literal["plain", "possible"] | None:
    """How surely a column of this name holds subjects."""
    if _PLAIN_SUBJECT.fullmatch(name):
        return "plain"
    return "possible" if re.fullmatch(_OTHER, name, re.IGNORECASE) else None


def names_subjects(name: str, text: Text) -> bool:
    """Whether the values bear out a plain name. A "subject" can be maths, and a "person" third."""
    match, known = _PLAIN_SUBJECT.fullmatch(name), text.codes[text.codes >= 0]
    if not match or is_free_text(text) or any(re.fullmatch(r"-?\d*\.\d+", w) for w in text.words):
        return False
    numbered = all(re.search("[0-9]", word) for word in text.words)
    several = len(text.words) >= (FEWEST_SUBJECTS if numbered else _MANY_SUBJECTS)
    return not match["bare"] or (several and 3 * np.bincount(known).max() <= len(known))


def numeric_codes(frame: Frame, columns: Ints) -> Bools:
    """Which columns of whole numbers are called ids or codes, and so are no amounts."""
    found = np.array([bool(_CODE_NAME.search(frame.names[j])) for j in columns.tolist()], bool)
    for at in np.flatnonzero(found):
        words = [word for word in frame.text(int(columns[at])).words if not is_missing(word)]
        found[at] = len(words) > 2 and all(re.fullmatch(r"-?[0-9]+(\.0+)?", w) for w in words)
    return found


def is_free_text(text: Text) -> bool:
    """Cells that mostly differ and average four words are sentences; levels are shorter."""
    some = text.words[:: max(len(text.words) // 200, 1)]
    if len(some) < 5 or 2 * len(text.words) <= (text.codes >= 0).sum():
        return False
    return sum(word.count(" ") for word in some) >= 3 * len(some)


def is_text_identifier(text: Text) -> bool:
    known = int((text.codes >= 0).sum())
    return known >= max(FEWEST_ROWS, len(text.codes) / 2) and len(text.words) >= 0.9 * known


def row_counters(frame: Frame, columns: Ints) -> Bools:
    """Which columns count the rows from 0 or 1."""
    found = np.zeros(len(columns), bool)
    if len(frame) < FEWEST_ROWS:
        return found
    plain = np.flatnonzero(frame.slots[columns] >= 0)
    ends = frame.take_rows(np.array([0, -1]))
    starts = ends.plain(columns[plain]) - ends.rows[:, None]
    for at in plain[(starts[0] == starts[1]) & np.isin(starts[0], (0, 1))]:
        found[at] = np.ptp(frame.plain(columns[at : at + 1])[:, 0] - frame.rows) == 0
    return found


def numeric_identifiers(frame: Frame, columns: Ints) -> Bools:
    """Which columns count the rows, or are called an id and hardly repeat."""
    found = row_counters(frame, columns)
    if len(frame) < FEWEST_ROWS:
        return found
    plain = np.flatnonzero(frame.slots[columns] >= 0)
    for at in plain[[bool(ID_NAME.search(frame.names[j])) for j in columns[plain].tolist()]]:
        values = np.unique(frame.plain(columns[at : at + 1]))
        values = values[np.isfinite(values)]
        found[at] |= len(values) >= 0.8 * len(frame) and (values % 1 == 0).all()
    return found


def read_ids(frame: Frame, name: str | None) -> Array:
    if name is None:
        return (frame.rows + 1).astype(f"U{len(str(frame.rows.max() + 1))}")
    codes, words = frame.text(frame.positions[name])
    ids: Array = np.array([word[:200] for word in words], str)[codes]
    return (
        np.where(ids == "", np.char.add("row ", read_ids(frame, None)), ids) if "" in words else ids
    )


def read_shown(frame: Frame, names: Sequence[str]) -> Shown:
    present = (name for name in names if name in frame.positions)
    return {name: tuple(frame.text(frame.positions[name]).cells) for name in present}
