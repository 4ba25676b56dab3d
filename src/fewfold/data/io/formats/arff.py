"""Weka's ARFF, split into words as Weka does: at commas and white space, up to a `%`.

SciPy's reader has no strings or sparse rows. liac-arff has no dates, weights or trailing comments.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import takewhile
from typing import IO

import numpy as np

from fewfold.data.io.cells import Gatherer, gather
from fewfold.data.io.frame import ExpectedColumns, Frame, as_words
from fewfold.data.io.layout import Layout, Record, clean_name, shortened
from fewfold.data.io.streams import Stream, next_line
from fewfold.errors import InputError, counted, quoted
from fewfold.options import Reading

_WORD = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[^\s,{}'"%]+|[{}'"]|(?:^|(?<=,))(?=\s*,)|(?<=,)$"""
)
_NOT_PLAIN = re.compile(r"""[\s{}'"%]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-7]{1,3}|.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f"}
# Java's letters for the parts of a date, and Python's.
_DATE_PARTS = {"yy": "y", "y": "Y", "MMMM": "B", "MMM": "b", "M": "m", "d": "d", "EEEE": "A"}
_DATE_PARTS |= {"E": "a", "H": "H", "h": "I", "m": "M", "s": "S", "S": "f", "a": "p"}
_DATE_PARTS |= {"Z": "z", "X": "z"}


class _Invalid(Exception):
    """What is wrong with the line last read."""


@dataclass(frozen=True)
class _Attribute:
    """One declared attribute.

    levels: None unless it is nominal.
    dates: their pattern for `strptime`, if one was given.
    """

    name: str
    numeric: bool = False
    levels: dict[str, None] | None = None
    dates: str | None = None

    @property
    def default(self) -> str:
        """The value where a sparse row gives none."""
        return "0" if self.numeric else next(iter(self.levels or ()), "")

    def cell(self, value: str) -> str:
        if self.dates:
            try:
                return datetime.strptime(value, self.dates).isoformat(" ")
            except (ValueError, re.error):
                raise _Invalid(f'"{value}" does not fit the date format of "{self.name}"') from None
        if self.levels is not None and value not in self.levels:
            raise _Invalid(
                f'"{shortened(value)}" is not among the values declared for "{self.name}", '
                f"{quoted(self.levels)}"
            )
        return value


class _Parser:
    """The attributes of an open file, then its rows. `line` is the number of the one last read."""

    def __init__(self) -> None:
        self.line, self.weights = 0, dict[int, str]()

    def attributes(self, file: IO[str]) -> list[_Attribute]:
        self.line, found = 0, list[_Attribute]()
        for words in self._lines(file):
            keyword = words[0].lower()
            if keyword == "@data" and found:
                return found
            if keyword == "@attribute" and len(words) > 2:
                found.append(_attribute(clean_name(_unquoted(words[1])), words[2:]))
            elif keyword != "@relation":
                raise _Invalid("@attribute, a name and a type were expected, or else @data")
        raise _Invalid("the file ends before @data")

    def rows(self, file: IO[str]) -> Iterator[Record]:
        attributes = self.attributes(file)
        checked = [(j, a) for j, a in enumerate(attributes) if a.levels is not None or a.dates]
        defaults = [attribute.default for attribute in attributes]
        for words in self._lines(file):
            weighted = len(words) > 3 and words[-3] == "{" and words[-1] == "}"
            self.weights[self.line] = words[-2].removesuffix(".0") if weighted else "1"
            words = words[:-3] if weighted else words
            cells = _spread(words, defaults) if words[0] == "{" else _values(words)
            if len(cells) == len(attributes) + 1 and not words[-1]:
                cells.pop()  # A comma ends the row.
            if len(cells) != len(attributes):
                values = counted(len(cells), "value")
                raise _Invalid(f"it has {values} for {counted(len(attributes), 'attribute')}")
            for j, attribute in checked:
                cells[j] = cells[j] and attribute.cell(cells[j])
            yield Record(self.line, cells)

    def _lines(self, file: IO[str]) -> Iterator[list[str]]:
        while line := next_line(file):
            self.line += 1
            line = line.removeprefix("\ufeff").strip()
            words = _WORD.findall(line) if _NOT_PLAIN.search(line) else line.split(",")
            if "%" in line:
                words = list(takewhile(lambda word: not word.startswith("%"), words))
            if "'" in words or '"' in words:
                raise _Invalid("a quote is left open")
            if any(words):
                yield words


def read_arff(stream: Stream, reading: Reading, wanted: ExpectedColumns) -> Frame:
    parser = _Parser()

    def feed(gatherer: Gatherer) -> None:
        with stream.text(reading.encoding) as file:
            gatherer.add_records(parser.rows(file))

    try:
        with stream.text(reading.encoding) as file:
            attributes = parser.attributes(file)
        layout = Layout(tuple(attribute.name for attribute in attributes), 1)
        frame = gather(feed, layout, np.array([not a.numeric for a in attributes]), ".", "line")
    except _Invalid as fault:
        raise InputError(
            f'line {parser.line} of "{stream.name}" is not valid ARFF: {fault}. Fix the line, or '
            "save the table as CSV."
        ) from None
    if (
        len(set(parser.weights.values())) > 1
        and not wanted.for_labels
        and (wanted.target or not wanted.for_model)
    ):
        assert frame.lines is not None
        name, lines = frame.free_name("row_weight"), frame.lines[frame.rows].tolist()
        frame = frame.with_text(name, as_words([parser.weights[line] for line in lines]))
        frame = replace(frame, weights=name)
    declared = frozenset(a.name for a in attributes if a.levels is not None)
    return replace(frame, declared=declared, decimal=".")


def _attribute(name: str, words: list[str]) -> _Attribute:
    kind = re.split(r"[\[(]", words[0].lower())[0]  # A range after a number's type means nothing.
    if kind == "{" and words[-1] == "}":
        return _Attribute(name, levels=dict.fromkeys(map(_unquoted, words[1:-1])))
    if kind == "date":
        return _Attribute(name, dates=_date_pattern(" ".join(map(_unquoted, words[1:]))))
    if kind not in ("numeric", "real", "integer", "string"):
        raise _Invalid(
            f'the type of "{name}" is none of numeric, string, date, or values between {{ and }}'
        )
    return _Attribute(name, numeric=kind != "string")


def _date_pattern(java: str) -> str | None:
    """A Java date pattern as one for `strptime`.

    None where cells are better left as they are: a bare year or time, or a rare part.
    """
    pattern = ""
    for match in re.finditer(r"'([^']*)'|([A-Za-z])\2*|.", java):
        if match[2] is None:
            pattern += (match[0] if match[1] is None else match[1] or "'").replace("%", "%%")
        elif part := _DATE_PARTS.get(match[0], _DATE_PARTS.get(match[2])):
            pattern += f"%{part}"
        else:
            return None
    return pattern if "y" in java and "M" in java else None


def _values(words: list[str]) -> list[str]:
    if "{" in words or "}" in words:
        raise _Invalid("a brace stands among its values")
    return ["" if w == "?" else _unquoted(w) if w[:1] in "'\"" else w for w in words]


def _spread(words: list[str], defaults: list[str]) -> list[str]:
    """All the cells of a sparse row, which lists positions from 0 and their values."""
    cells, places = defaults.copy(), words[1:-1:2]
    known = all(
        place.isdecimal() and len(place) < 10 and int(place) < len(cells) for place in places
    )
    if words[-1] != "}" or len(words) % 2 or not known:
        raise _Invalid(f"a sparse row needs pairs of a position below {len(cells)} and a value")
    for place, value in zip(places, _values(words[2:-1:2]), strict=True):
        cells[int(place)] = value
    return cells


def _unquoted(word: str) -> str:
    return _ESCAPE.sub(_unescaped, word[1:-1]) if word.startswith(("'", '"')) else word


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 5:
        return chr(int(code[1:], 16)).encode(errors="replace").decode()
    return chr(int(code, 8)) if code[0] in "01234567" else _CONTROLS.get(code, code)
