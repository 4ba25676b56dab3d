"""Decide what a frame's columns hold, and read them as numbers or as levels."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import cached_property

import numpy as np

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.data.conventions import Conventions
from fewfold.data.io.frame import Frame, Marks, Text
from fewfold.data.io.layout import shortened
from fewfold.data.io.spelling import PLAIN, Spellings, is_missing, matches
from fewfold.data.table import blocks
from fewfold.errors import InputError, counted
from fewfold.options import Reading

LARGEST = 1e150  # Its square is still a double.
_NOT_POINT, _NOT_COMMA, _NOT_TRUTH, _TWO_VALUES, _NUMBER, _WORD, _DATE = (1 << k for k in range(7))
_PER_CENT, _BARE = 1 << 7, 1 << 8
_WHOLE_WITH_ZEROS = re.compile(r"(-?[0-9]+)\.0+")
CODE = re.compile(r"(?=.*[0-9])(?=.*[A-Z])[A-Z0-9_-]+")
_PLAIN = re.compile(PLAIN)

Remedy = Callable[[str], str]


class Kind(IntEnum):
    NUMBER = 0
    TEXT = 1
    DATE = 2


class Columns:
    """A frame with the options for reading its cells, and any conventions of a model's table."""

    def __init__(self, frame: Frame, reading: Reading, conventions: Conventions | None = None):
        self.frame, self.reading = frame, reading
        self.conventions = conventions or Conventions()
        self.missing_numbers = [float(word) for word in reading.missing if _PLAIN.match(word)]
        self.marks_used: dict[str, list[str]] = {".": [], ",": []}

    def of_rows(self, rows: Bools) -> "Columns":
        """Only these rows. What was learnt about the words still holds."""
        fewer = copy.copy(self)
        fewer.frame = self.frame.take_rows(rows)
        return fewer

    def reading_with(self, reading: Reading) -> "Columns":
        return self if reading == self.reading else Columns(self.frame, reading, self.conventions)

    def kinds(self, columns: Ints) -> Array:
        """Each column's `Kind`. One of mostly numbers is NUMBER, so a stray word is an error."""
        kinds = np.full(len(columns), Kind.NUMBER)
        text = np.flatnonzero(self.frame.slots[columns] < 0)
        if len(text):
            traits = self._traits(columns[text])
            wordy = (traits & _WORD > 0) & (traits & _NOT_TRUTH > 0)
            kinds[text[wordy]] = Kind.TEXT
            for at in text[wordy & (traits & (_NUMBER | _DATE) > 0)]:
                kinds[at] = self._kind_of_mixture(columns[at])
        return kinds

    def numbers(self, columns: Ints, remedy: Remedy) -> Floats:
        out = np.empty((len(self.frame), len(columns)))
        self.copy_numbers(columns, out, np.arange(len(columns)), remedy)
        return out

    def copy_numbers(self, columns: Ints, out: Floats, into: Ints, remedy: Remedy) -> None:
        plain = self.frame.slots[columns] >= 0
        everything = plain.all() and len(into) == out.shape[1]
        self.frame.copy_plain(columns[plain], out, slice(None) if everything else into[plain])
        text, places = columns[~plain], into[~plain]
        for block in blocks(len(text), len(self.frame)):
            out[:, places[block]] = self._spelt_numbers(text[block], remedy)
        if self.missing_numbers:
            for block in blocks(*out.shape):
                cells = out[block, into]
                out[block, into] = np.where(np.isin(cells, self.missing_numbers), np.nan, cells)
        for at, j in enumerate(columns.tolist() if self.conventions.codes else ()):
            if codes := self.conventions.codes.get(self.frame.names[j]):
                out[np.isin(out[:, into[at]], codes), into[at]] = np.nan

    def stray_words(self, columns: Ints) -> Iterator[tuple[int, Bools]]:
        """Each of these columns of numbers that has words in it, with the rows that do."""
        text = columns[self.frame.slots[columns] < 0]
        traits = self._traits(text)
        for j in text[(traits & _WORD > 0) & (traits & _NOT_TRUTH > 0)].tolist():
            yield j, self._word_traits[self.frame.coded(np.array([j]))[:, 0]] & _WORD > 0

    def levels(self, column: int, also_missing: Sequence[str] = ()) -> Text:
        """Sorted levels, and each row's code: -1 where the cell is missing."""
        codes, words = self.frame.text(column)
        absent = {"", *self.reading.missing, *also_missing}
        if all(is_missing(word) or word in absent or _PLAIN.match(word) for word in words):
            numeric = [word for word in words if _PLAIN.match(word)]
            blanks = {
                *self.missing_numbers,
                *self.conventions.codes.get(self.frame.names[column], ()),
            }
            absent.update(word for word in numeric if float(word) in blanks)
            absent.update(word for word in words if numeric and is_missing(word))
        spelt = [_without_zeros(word) for word in words]
        if self.reading.ignore_case:
            spelt = _commonest_cases(spelt, np.bincount(codes))
        levels = sorted({new for new, word in zip(spelt, words, strict=True) if word not in absent})
        code = {level: k for k, level in enumerate(levels)}
        recode = [
            -1 if word in absent else code[new] for new, word in zip(spelt, words, strict=True)
        ]
        return Text(np.array(recode, np.int64)[codes], levels)

    def refuse_cell(self, column: int, wrong: Bools, fault: str, remedy: str) -> InputError:
        """The error that names the first of a column's wrong cells."""
        frame, row, others = self.frame, int(wrong.argmax()), int(wrong.sum()) - 1
        word = frame.take_rows(np.array([row])).text(column).words[0]
        cell = f'"{shortened(word)}"' if word else "the empty cell"
        more = f" The column has {counted(others, 'more such cell')}." if others else ""
        return InputError(
            f"{frame.cell(column, row)}: {cell} {fault}{frame.line(row, column)}.{more} {remedy}"
        )

    def not_negative(self, name: str, what: str, if_word: str, if_negative: str) -> Floats:
        """A column of sizes, each of which is a `what`. The last two are remedies."""
        column = self.frame.positions[name]
        values = self.numbers(np.array([column]), lambda _: if_word)[:, 0]
        self.refuse_infinite(column, values)
        if (negative := values < 0).any():
            raise self.refuse_cell(column, negative, f"is a negative {what}", if_negative)
        return values

    def refuse_infinite(self, column: int, values: Floats) -> None:
        if (wrong := np.abs(values) > LARGEST).any():
            fault = "is infinite" if np.isinf(values[wrong][0]) else "is too large to work with"
            exact = ",".join(map(repr, np.unique(values[wrong])[:10].tolist()))
            spelt = "inf,-inf" if np.isinf(values[wrong]).all() else exact
            remedy = f"Fix the cell, or pass --missing={spelt} to read it as missing."
            raise self.refuse_cell(column, wrong, fault, remedy)

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings.of(self.frame.words, self.reading.missing)

    @cached_property
    def decimal(self) -> str | None:
        """The table's decimal mark, if the options or its cells show one."""
        if mark := self.reading.decimal or self.frame.decimal:
            return mark
        text = np.flatnonzero(self.frame.slots < 0)
        if self.frame.joined:
            text = text[[self._own_marks(j) is None for j in text.tolist()]]
        if len(text) == 0:
            return None
        signs = set((self._traits(text) & (_NOT_POINT | _NOT_COMMA)).tolist())
        marks = [mark for mark, sign in ((".", _NOT_COMMA), (",", _NOT_POINT)) if sign in signs]
        return marks[0] if len(marks) == 1 else None

    def _own_marks(self, column: int) -> Marks | None:
        """The marks of a column's file, where it is one of --join."""
        file = self.frame.file_of(self.frame.names[column])
        return file.marks if file else None

    def _asked_mark(self, column: int) -> str | None:
        own = self._own_marks(column)
        return own.asked if own else self.reading.decimal

    @cached_property
    def _word_traits(self) -> Array:
        words = self.spellings
        point, comma = ~np.isnan(words.point), ~np.isnan(words.comma)
        per_cent = matches(self.frame.words, "%")
        needs_no_sign = np.isin(np.fmax(words.point, words.comma), [0, *self.missing_numbers])
        traits = (
            _NOT_POINT * ~point
            + _NOT_COMMA * ~comma
            + _NOT_TRUTH * np.isnan(words.truth)
            + _TWO_VALUES * (point & comma & (words.point != words.comma))
            + np.where(point | comma, _NUMBER, _WORD)
            + _DATE * words.date
            + _PER_CENT * per_cent
            + _BARE * ~(per_cent | needs_no_sign)
        )
        return np.where(words.missing, 0, traits).astype(np.uint16)

    def _traits(self, columns: Ints) -> Array:
        """For each text column, the traits that any of its cells has."""
        traits = np.zeros(len(columns), np.uint16)
        for block in blocks(len(columns), len(self.frame)):
            cells = self._word_traits[self.frame.coded(columns[block])]
            traits[block] = np.bitwise_or.reduce(cells, axis=0)
        return traits

    def _kind_of_mixture(self, column: int) -> Kind:
        used, counts = np.unique(self.frame.coded(np.array([column])), return_counts=True)
        number, word, date = (self._word_traits[used] & t > 0 for t in (_NUMBER, _WORD, _DATE))
        numbers, words = counts[number].sum(), counts[word].sum()
        if 2 * counts[date].sum() > numbers + words:
            return Kind.DATE
        # Three different words in a twentieth of the cells are too many for slips. They make the
        # column text if they are more varied than its numbers, or are codes such as J1291.
        if word.sum() >= 3 and 20 * words >= numbers + words:
            values = self.spellings.point[used[number]]
            whole = (values == np.floor(values)).all()
            some = self.frame.words.take(used[word][:100]).to_pylist()
            if word.sum() > number.sum() or (whole and all(map(CODE.fullmatch, some))):
                return Kind.TEXT
        varied = number.sum() >= max(5, 3 * word.sum())
        return Kind.NUMBER if numbers >= words or varied else Kind.TEXT

    def _spelt_numbers(self, columns: Ints, remedy: Remedy) -> Floats:
        traits, codes, words = self._traits(columns), self.frame.coded(columns), self.spellings
        truth = (traits & _NOT_TRUTH == 0) & (traits > 0)
        asked = np.array([self._asked_mark(j) for j in columns.tolist()], object)
        point = (traits & _NOT_POINT == 0) & (asked != ",")
        comma = (traits & _NOT_COMMA == 0) & (asked != ".")
        if (wrong := ~(truth | point | comma)).any():
            raise self._stray(int(columns[wrong.argmax()]), remedy)
        if (mixed := (traits & _PER_CENT > 0) & (traits & _BARE > 0)).any():
            raise self._half_in_per_cent(int(columns[mixed.argmax()]))
        for at in np.flatnonzero(point & comma & (traits & _TWO_VALUES > 0)):
            point[at] = self._settled_mark(int(columns[at])) == "."
        for mark, shown in ((".", point & ~comma), (",", comma & ~point)):
            first = (j for j in columns[shown].tolist() if self._own_marks(j) is None)
            self.marks_used[mark] += [self.frame.names[j] for j in first]
        values = np.where(point, words.point[codes], words.comma[codes])
        values[:, truth] = np.where(words.absent, np.nan, words.truth)[codes[:, truth]]
        return values

    def _settled_mark(self, column: int) -> str:
        """The decimal mark of a column such as 1,234 and 567, which could have either."""
        own = self._own_marks(column)
        _, shown, separator = own or (None, self.decimal, self.frame.separator)
        if shown:
            return shown
        doubtful = self._word_traits[self.frame.coded(np.array([column]))[:, 0]] & _TWO_VALUES > 0
        row = int(doubtful.argmax())
        word = self.frame.take_rows(np.array([row])).text(column).words[0]
        if separator == "," or ("," not in word and separator != ";"):
            return "."
        if not own and (usual := self.conventions.decimal) and usual in word:
            return usual
        remedy = "Pass --decimal point or --decimal comma."
        remedy = "Give it as FILE:decimal=point or FILE:decimal=comma." if own else remedy
        raise InputError(
            f'{self.frame.cell(column, row)}: the mark in "{word}" could be for decimals or for '
            f"thousands{self.frame.line(row, column)}. {remedy}"
        )

    def _half_in_per_cent(self, column: int) -> InputError:
        """The error for a column in which only some numbers have a % sign.

        Beside 12%, a bare 12 or 0.5 could be a percentage or a share.
        """
        traits = self._word_traits[self.frame.coded(np.array([column]))[:, 0]]
        signed, bare = traits & _PER_CENT > 0, traits & _BARE > 0
        remedy = "Give every number in the column a % sign, or none."
        if signed.sum() < bare.sum():
            return self.refuse_cell(column, signed, "has a % sign that others lack", remedy)
        return self.refuse_cell(column, bare, "lacks the % sign that others have", remedy)

    def _stray(self, column: int, remedy: Remedy) -> InputError:
        traits = self._word_traits[self.frame.coded(np.array([column]))[:, 0]]
        by_mark = {".": traits & _NOT_POINT > 0, ",": traits & _NOT_COMMA > 0}
        mark = self._asked_mark(column) or min(by_mark, key=lambda mark: by_mark[mark].sum())
        wrong, advice = by_mark[mark], remedy(self.frame.names[column])
        if (traits & _WORD).any():
            return self.refuse_cell(column, traits & _WORD > 0, "is not a number", advice)
        fault = f"is not a number with a decimal {'point' if mark == '.' else 'comma'}"
        return self.refuse_cell(column, wrong, fault, "Use one decimal mark throughout.")


def case_variants(levels: Sequence[str]) -> list[list[str]]:
    """The sets of levels that differ only by case."""
    alike = defaultdict(list)
    for level in levels:
        alike[level.casefold()].append(level)
    return [variants for variants in alike.values() if len(variants) > 1]


def _without_zeros(word: str) -> str:
    """ "2" for "2.0". Programs add the zero when a column has a missing cell."""
    match = _WHOLE_WITH_ZEROS.fullmatch(word) if word.endswith("0") else None
    return match[1] if match else word


def _commonest_cases(words: list[str], counts: Ints) -> list[str]:
    commonest: dict[str, str] = {}
    for _, word in sorted(zip((-counts).tolist(), words, strict=True)):
        commonest.setdefault(word.casefold(), word)
    return [commonest[word.casefold()] for word in words]
