"""Find the header and the start of the data among a table's first rows."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Bools
from fewfold.data.io.frame import ExpectedColumns, number_in, numbered
from fewfold.data.io.spelling import is_missing, marks_of
from fewfold.data.notice import Notice
from fewfold.errors import InputError, counted, quoted
from fewfold.options import Reading

HEAD_ROWS = 300
JUDGED_COLUMNS = 60
_JUDGED_ROWS = 30
_MOST_UNIT_ROWS = 3
NO_ROWS = "the table has no rows. It needs a header and a row for each sample."


class Record(NamedTuple):
    """One row of a file, and the line on which it starts, from 1."""

    line: int
    cells: list[str]

    @property
    def judged(self) -> list[str]:
        return [cell.strip() for cell in self.cells[:JUDGED_COLUMNS]]

    @property
    def blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].lstrip().startswith("#")

    def holds(self, names: frozenset[str]) -> bool:
        return not names.isdisjoint(map(clean_name, self.cells))


@dataclass(frozen=True)
class Layout:
    """What a table's columns are called, and where in the file its data starts.

    names: one for each field of a row, empty where the header gives none.
    start: the line of the first row of data.
    unnamed: whether the file has no header, so that the names are made from positions.
    short_header: whether the first field has no place in the header, as R writes row names.
    """

    names: tuple[str, ...]
    start: int
    unnamed: bool = False
    short_header: bool = False
    notices: tuple[Notice, ...] = ()

    def as_text(self, reading: Reading, wanted: ExpectedColumns) -> Bools:
        """The columns whose spelling matters, even if they hold only numbers."""
        as_text = self._among(wanted.among(self.names).as_text)
        as_text[0] |= reading.transpose or wanted.for_labels or not self.names[0]
        return as_text

    def _among(self, names: frozenset[str]) -> Bools:
        if not self.unnamed:
            return np.array([name in names for name in self.names], bool)
        # New rows may lack the target's column, which moves the later ones up by one.
        meant = [k - back for k in map(number_in, names) if k is not None for back in (1, 2)]
        return np.isin(np.arange(len(self.names)), meant)


def clean_name(name: str) -> str:
    if name.isascii():
        return name.strip()
    return unicodedata.normalize("NFC", name.replace("\ufeff", "")).strip()


def usual_width(records: list[Record]) -> int:
    """The number of fields that accounts for most cells, in more than one row if possible."""
    counts = Counter(len(record.cells) for record in records)
    return max(counts, key=lambda width: (counts[width] > 1, counts[width] * width))


def find_layout(
    head: list[Record], reading: Reading, wanted: ExpectedColumns, line_word: str
) -> Layout:
    rows = [record for record in head if not record.blank and record.line >= reading.first_line]
    if not rows:
        raise InputError(NO_ROWS)
    table = [row for row in rows if not row.is_comment] or rows
    width = usual_width(table if len(table) > 1 else rows)
    even = [row for row in rows if len(row.cells) == width]
    body = _Body([row for row in even if not row.is_comment or len(table) < 3] or even)
    headless = wanted.headless and not reading.header_row
    if reading.no_header or (headless and not any(row.holds(wanted.expected) for row in rows[:9])):
        at = next((k for k, row in enumerate(rows) if body.fits(row, header=False)), 0)
        count = width - (not any(row.cells[-1].strip() for row in body.rows) and width > 1)
        titles = _titles(rows[:at], line_word)
        return Layout(
            numbered(count, 1), _start(head, rows[at], reading), unnamed=True, notices=titles
        )
    expected = frozenset() if reading.transpose else wanted.expected
    at = 0
    if not reading.header_row:
        at = _comment_count(rows, body, expected)
        at += _header_position(rows[at:], body, expected)
    header, below = rows[at], rows[at + 1 :]
    if not below:
        return Layout(tuple(map(clean_name, header.cells)), header.line + 1)
    body = _Body([row for row in below if len(row.cells) == usual_width(below[:1] + below[-9:])])
    if not reading.header_row:
        _refuse_data_as_header(header, body, line_word)
    units = [] if reading.transpose else _unit_rows(below, body)
    names, short = _names(header, body)
    notices = _titles(rows[:at], line_word) + tuple(_units_notice(row, line_word) for row in units)
    return Layout(
        names, _start(head, below[len(units)], reading), short_header=short, notices=notices
    )


def _start(head: list[Record], first: Record, reading: Reading) -> int:
    """The line of the first row, or of the rows of blanks just above it, which new rows keep."""
    above = (row for row in reversed(head) if reading.first_line <= row.line < first.line)
    return min(row.line for row in (first, *takewhile(lambda row: row.blank, above)))


class _Body:
    """The width and numeric columns of rows that are surely data, to compare other rows with."""

    def __init__(self, rows: list[Record]):
        self.rows, self.width = rows, len(rows[0].cells)
        later = [row.judged for row in rows[len(rows) // 3 :][-_JUDGED_ROWS:]]
        columns = [
            [cell for cell in cells if not is_missing(cell)] for cells in zip(*later, strict=True)
        ]
        self.used = sum(map(bool, columns))
        self.numeric = [
            j
            for j, cells in enumerate(columns)
            if cells and 2 * sum(bool(marks_of(cell)) for cell in cells) >= len(cells)
        ]

    def numeric_cells(self, row: Record) -> list[str]:
        cells = row.judged
        return [cells[j] for j in self.numeric if j < len(cells)]

    def fits(self, row: Record, header: bool) -> bool:
        """Whether a row has the table's shape, as a title has not."""
        cells = row.judged
        filled = sum(map(bool, cells))
        if len(row.cells) < self.width - header or any(map(str.strip, row.cells[self.width :])):
            return False
        if not header:
            return self.is_data(row) or filled > 1 or self.used <= 1
        return 2 * filled > self.used or (2 * filled == self.used and not cells[0])

    def has_level_of(self, row: Record) -> bool:
        """Whether a word in one of this row's text columns comes again in that column."""
        words = [
            (j, cell) for j, cell in enumerate(row.judged[: self.width]) if j not in self.numeric
        ]
        others = [other for other in self.rows if other is not row]
        return any(c == other.cells[j].strip() != "" for j, c in words for other in others)

    def is_data(self, row: Record) -> bool:
        numbers = sum(bool(marks_of(cell)) for cell in self.numeric_cells(row))
        return len(row.cells) == self.width and 2 * numbers > len(self.numeric)


def _comment_count(rows: list[Record], body: _Body, expected: frozenset[str]) -> int:
    """How many rows, down to the last that starts with #, stand above a header."""
    start = next((k for k, row in enumerate(rows) if row.is_comment), len(rows))
    count = next((k for k in range(start, len(rows)) if not rows[k].is_comment), 0)
    first = rows[count]
    if not count or any(body.fits(row, header=True) for row in rows[:start]):
        return 0
    like_data = body.is_data(first) if body.numeric else body.has_level_of(first)
    if like_data or not body.fits(first, header=True):
        return 0
    if first.holds(expected):
        return count
    # A row of units may follow a header that starts with #, but no header has several like it.
    alike = sum(body.fits(row, header=True) for row in rows[:count])
    return count if alike > 1 and not rows[count - 1].holds(expected) else 0


def _header_position(rows: list[Record], body: _Body, expected: frozenset[str]) -> int:
    """The row that names what is sought; else the fullest row above the data."""
    best, best_rank = 0, None
    for at, row in enumerate(rows):
        named, fits = row.holds(expected), body.fits(row, header=True)
        if named and best_rank is not None and body.is_data(row) and body.has_level_of(row):
            return best  # In a long table, the features' names are among the data.
        if named and len(row.cells) >= body.width - 1 and (fits or body.width == 1):
            return at
        if fits and body.is_data(row):
            return at if best_rank is None else best
        filled = min(sum(map(bool, row.judged)), body.used - (body.used > 3))
        rank = (named, not row.is_comment, filled)
        if (fits or named) and (best_rank is None or rank > best_rank):
            best, best_rank = at, rank
    return best


def _refuse_data_as_header(header: Record, body: _Body, line_word: str) -> None:
    """Refuse a header that looks like data. Numbers in order, such as years, pass as names."""
    names = header.judged
    cells = [cell for cell in body.numeric_cells(header) if not is_missing(cell)]
    if len(header.cells) != body.width or not cells or not all(map(marks_of, cells)):
        return
    if len(body.numeric) < len(names):
        like_data = body.has_level_of(header)
    else:
        order = [float(re.sub(r"[^0-9.]|\.(?=.*\.)", "", "0" + cell)) for cell in cells]
        rises = {np.sign(b - a) for a, b in pairwise(order)}
        like_data = rises not in ({1}, {-1}) and body.width <= JUDGED_COLUMNS
    if like_data:
        raise InputError(
            f"{line_word} {header.line} looks like data, not names: {quoted(names, 4)}. Pass "
            f"--no-header and give columns by number, or --header-row {header.line} if they are "
            "names."
        )


def _unit_rows(below: list[Record], body: _Body) -> list[Record]:
    """Rows just under the header that have words, and no number, where the data has numbers."""
    units = []
    for row in below[: min(_MOST_UNIT_ROWS, len(below) - 1)]:
        words = [cell for cell in body.numeric_cells(row) if not is_missing(cell)]
        alone = len(words) == 1 and (sum(map(bool, row.judged)) == 1 or words[0][0] in "([")
        if body.has_level_of(row):
            break
        dashes = set(row.judged) == {"", "-"}
        if any(map(marks_of, words)) or not (alone or dashes or len(words) > 1):
            break
        units.append(row)
    return units


def _names(header: Record, body: _Body) -> tuple[tuple[str, ...], bool]:
    names = [clean_name(cell) for cell in header.cells]
    last_is_used = any(row.cells[-1].strip() for row in body.rows)
    if len(names) == body.width - 1 and (last_is_used or not names[-1]):
        return ("", *names), True
    while len(names) > body.width and not names[-1]:
        names.pop()
    if len(names) == body.width - 1:
        names.append("")
    return tuple(names), False


def _titles(rows: list[Record], line_word: str) -> tuple[Notice, ...]:
    if not rows:
        return ()
    message = f"skipped {counted(len(rows), line_word)} above the table, from {excerpt(rows[0])}."
    return (Notice("title-rows", message, severity="note"),)


def _units_notice(row: Record, line_word: str) -> Notice:
    message = f"set aside {line_word} {row.line}, which looks like units, not data: {excerpt(row)}."
    return Notice("units-row", message, severity="action")


def excerpt(row: Record) -> str:
    return f'"{shortened(", ".join(filter(None, row.judged)))}"'


def shortened(text: str, most: int = 50) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."
