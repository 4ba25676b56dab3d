"""Match the words of new rows to the levels that a study knows."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from fewfold.arrays import Ints
from fewfold.data.io.spelling import is_missing, marks_of
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.words import folded
from fewfold.data.summary import READ_AS_BLANK
from fewfold.data.table import Schema
from fewfold.data.task import UNSEEN_LEVEL, TextTally

_UNSEEN = int(UNSEEN_LEVEL)


def match_levels(
    columns: Columns,
    column: int,
    levels: Sequence[str],
    also_missing: Sequence[str] = (),
    respell: bool = True,
) -> tuple[Ints, list[str]]:
    """Each row's code among `levels`, -1 if missing; and the words that are none of them.

    respell: whether the words of `respellings` match too.
    """
    codes, words = columns.levels(column, also_missing)
    found = _codes(words, levels, columns.reading.ignore_case)
    respelt = respellings(columns, column, levels) if respell and _UNSEEN in found else {}
    return _by_row(codes, words, found, respelt, levels)


def match_feature(
    columns: Columns, column: int, levels: Sequence[str], name: str, schema: Schema
) -> tuple[Ints, TextTally]:
    """As `match_levels`, for the schema's column `name`. A word's code depends on no other row.

    A model of an earlier release has no summary. It takes no respellings, and predicts as it did.
    """
    codes, words = columns.levels(column)
    found, respelt = _codes(words, levels, columns.reading.ignore_case), {}
    blank_level = level_of_blank(levels, name, schema)
    if schema.summary:
        unknown = {word for word, code in zip(words, found, strict=True) if code == _UNSEEN}
        respelt = respellings(columns, column, levels) if unknown else {}
        if schema.summary.texts[name].blank or blank_level:
            respelt = dict.fromkeys(sorted(unknown & READ_AS_BLANK), blank_level) | respelt
    matched, strangers = _by_row(codes, words, found, respelt, levels)
    blank = matched == -1
    like = np.isin(matched, [k for k, level in enumerate(levels) if level in READ_AS_BLANK])
    if blank_level and blank.any():
        matched[blank], respelt[""] = levels.index(blank_level), blank_level
    unseen = int((matched == _UNSEEN).sum())
    return matched, TextTally(int(blank.sum()), int(like.sum()), unseen, tuple(strangers), respelt)


def level_of_blank(levels: Sequence[str], name: str, schema: Schema) -> str:
    """The level, such as "None", that a blank in a new row stands for; empty if it is a blank."""
    like_blank = READ_AS_BLANK.intersection(levels)
    if schema.summary and len(like_blank) == 1 and not schema.summary.texts[name].blank:
        return min(like_blank)
    return ""


def respellings(columns: Columns, column: int, levels: Sequence[str]) -> dict[str, str]:
    """The level that each unknown word plainly means, by a value label, or but for case and spaces.

    Where two levels differ only so, as AA and Aa do, spelling matters throughout the column.
    """
    words = columns.levels(column).words
    found = _codes(words, levels, columns.reading.ignore_case)
    plain = {_plainly(level): level for level in levels}
    plain = plain if len(plain) == len(levels) else {}
    labelled = _by_label(columns.frame.value_labels.get(columns.frame.names[column], {}), levels)
    unknown = (word for word, code in zip(words, found, strict=True) if code == _UNSEEN)
    meant = {word: labelled.get(word) or plain.get(_plainly(word)) for word in unknown}
    return {word: level for word, level in meant.items() if level}


def _by_label(labels: Mapping[str, str], levels: Sequence[str]) -> dict[str, str]:
    """Codes for labels and labels for codes, unless a label is spelt as some other code is."""
    if any(word in labels and word != code for code, word in labels.items()):
        return {}
    known, pairs = set(levels), (*labels.items(), *((word, code) for code, word in labels.items()))
    return {word: level for word, level in pairs if level in known}


def _plainly(word: str) -> str:
    return re.sub(r"[\s_]+", " ", folded(word))


def likeness(word: str) -> str:
    """A key that ignores the slips of typing: case, spacing, wide letters and a last full stop."""
    return _plainly(unicodedata.normalize("NFKC", word)).rstrip(".")


def _codes(words: list[str], levels: Sequence[str], ignore_case: bool) -> list[int]:
    exact = {level: k for k, level in enumerate(levels)}
    if all(word in exact for word in words):
        return [exact[word] for word in words]
    loose = {loosely(level, ignore_case): k for k, level in enumerate(levels)}
    numeric = all(isinstance(key, float) for key in loose)
    return [
        exact.get(word, loose.get(loosely(word, ignore_case), _UNSEEN))
        if word in exact or not (numeric and is_missing(word))
        else -1
        for word in words
    ]


def _by_row(
    codes: Ints,
    words: list[str],
    found: list[int],
    respelt: Mapping[str, str],
    levels: Sequence[str],
) -> tuple[Ints, list[str]]:
    if respelt:
        code_of = {"": -1} | {level: k for k, level in enumerate(levels)}
        found = [
            code_of[respelt[w]] if w in respelt else k for w, k in zip(words, found, strict=True)
        ]
    strangers = [word for word, code in zip(words, found, strict=True) if code == _UNSEEN]
    return np.array([*found, -1], np.int64)[codes], strangers


def loosely(word: str, ignore_case: bool) -> str | float:
    """A key under which different spellings of one value are equal.

    Programs respell numbers and truth values on the way: 01 as 1, TRUE as True.
    """
    if word.lower() in ("true", "false"):
        return float(word.lower() == "true")
    if marks_of(word) and len(word) < 16:
        try:
            return float(word.replace(",", "."))
        except ValueError:
            return word
    return word.casefold() if ignore_case else word
