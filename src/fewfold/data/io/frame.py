"""A table as it was read, before its columns have kinds or roles."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.io.wildcards import matching_any
from fewfold.data.notice import Notice
from fewfold.data.table import Matrix, blocks

Words: TypeAlias = Any  # An Arrow array of strings: millions cost no Python objects.

_NUMBERED = re.compile("x[0-9]+")


class Text(NamedTuple):
    """One column: each row's position among the column's distinct words."""

    codes: Ints
    words: list[str]

    @property
    def cells(self) -> Array:
        cells: Array = np.array(self.words, object)[self.codes]
        return cells


class Marks(NamedTuple):
    """A file's decimal mark as an option gave it and as its cells show it, and its separator."""

    asked: str | None
    shown: str | None
    separator: str | None


class Scaling(NamedTuple):
    log: bool
    normalised: bool


@dataclass(frozen=True)
class JoinedFile:
    """A file that added columns to a frame.

    rows: for each row of the frame's matrices, its row in this file, or -1.
    lines: where each of this file's rows stands in it.
    marks, scaling: None for a file of --labels, which goes by the first file's.
    """

    name: str
    columns: frozenset[str]
    samples: int
    rows: Ints
    lines: Ints | None
    line_word: str
    marks: Marks | None = None
    scaling: Scaling | None = None


@dataclass(frozen=True)
class Frame:
    """A table's cells as they were read, with what is needed to point back into the file.

    Columns of plain numbers sit in `numbers`; all others in `codes`, as positions in `words`.

    slots: for each name, its column of `numbers`, or ~k for column k of `codes`.
    words: free of surrounding spaces; the first is the empty cell.
    rows: the rows of `numbers` and `codes` that are in use. Leaving rows out copies nothing.
    lines: where each of those matrices' rows stands in the file, in units of `line_word`.
    first: the number in the first column's name, where the columns came without names.
    open_ended: whether columns beyond the last are all zeros, as in a libsvm file.
    declared: columns that the format itself calls categorical.
    annotations: columns that the format sets apart from the measurements.
    types: the Python type of the labels in a column that came from memory.
    decimal, separator: the marks that the file was seen to use.
    gaps: the lines of rows without a single value, which were skipped.
    value_labels: for each column whose codes were read as their labels, each code's label.
    repeated: columns that shared a name, and were told apart by their order.
    labelled: whether columns without names were a data frame's, labelled 0, 1, 2, ...
    events: for each follow-up time that came with its event, what --event would say.
    weights: the column that holds the weights which the file gave its rows.
    oriented: whether the reader has put the samples in rows already.
    applied: the conditions of --where that chose a long table's rows, before it was reshaped.
    layer: the layer of an h5ad file, where one was asked for.
    file, named: the short name of the first file, and whether the user gave it.
    joined: the other files that columns came from.
    copies: columns that several files have alike.
    unjoined: `rows` as they were before the samples that another file lacks were left out.
    """

    names: tuple[str, ...]
    slots: Ints
    numbers: Matrix
    codes: Array
    words: Words
    rows: Ints
    lines: Ints | None = None
    line_word: str = "line"
    first: int | None = None
    open_ended: bool = False
    id_name: str | None = None
    declared: frozenset[str] = frozenset()
    annotations: frozenset[str] = frozenset()
    types: Mapping[str, type] = field(default_factory=dict)
    decimal: str | None = None
    separator: str | None = None
    gaps: tuple[int, ...] = ()
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    repeated: frozenset[str] = frozenset()
    labelled: bool = False
    events: Mapping[str, str] = field(default_factory=dict)
    weights: str | None = None
    oriented: bool = False
    applied: tuple[str, ...] = ()
    layer: str | None = None
    file: str = "table"
    named: bool = False
    joined: tuple[JoinedFile, ...] = ()
    copies: frozenset[str] = frozenset()
    unjoined: Ints | None = None
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of(
        cls, names: Sequence[str], is_text: Array, numbers: Matrix, codes: Array, words: Words
    ) -> Self:
        slots = np.where(is_text, -np.cumsum(is_text), np.cumsum(~is_text) - 1)
        return cls(tuple(names), slots, numbers, codes, words, np.arange(numbers.shape[0]))

    @classmethod
    def of_numbers(cls, names: Sequence[str], numbers: Matrix) -> Self:
        codes = np.empty((numbers.shape[0], 0), np.int32)
        return cls.of(names, np.zeros(len(names), bool), numbers, codes, as_words([""]))

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    @property
    def sparse(self) -> bool:
        return not isinstance(self.numbers, np.ndarray)

    @property
    def numbered_count(self) -> int:
        """How many columns came without names. Any that were added since come after them."""
        if self.first is None:
            return 0
        last = (k for k in range(len(self.names), 0, -1) if _NUMBERED.fullmatch(self.names[k - 1]))
        return next(last, 0)

    def find(self, name: object) -> str | None:
        """The column of this name, or of this number where the columns came without names."""
        if str(name).strip() in self.positions:
            return str(name).strip()
        number = number_in(name)
        numbered = self.names[: self.numbered_count] if number is not None else ()
        return next((known for known in numbered if number_in(known) == number), None)

    def free_name(self, name: str) -> str:
        """This name, or one like it if a column has it already."""
        while name in self.positions:
            name += "_"
        return name

    def take_rows(self, rows: Array) -> Self:
        return replace(self, rows=self.rows[rows])

    def take_columns(self, columns: Ints) -> Self:
        names = tuple(self.names[j] for j in columns.tolist())
        return replace(self, names=names, slots=self.slots[columns])

    def noting(self, *notices: Notice) -> Self:
        return replace(self, notices=self.notices + notices)

    def without_notices(self) -> Self:
        return replace(self, notices=())

    def with_text(self, name: str, cells: Words, kind: type | None = None) -> Self:
        """With one more column, which has a cell for each row in use."""
        codes, words = intern(cells)
        column = np.zeros(len(self.codes), np.int32)
        column[self.rows] = np.where(codes > 0, codes + len(self.words), 0)
        return replace(
            self,
            names=(*self.names, name),
            slots=np.append(self.slots, ~self.codes.shape[1]),
            codes=np.column_stack([self.codes, column]),
            words=pa.concat_arrays([self.words, words]),
            types={**self.types, name: kind} if kind else self.types,
        )

    def plain(self, columns: Ints) -> Floats:
        """A row-major copy of columns of plain numbers."""
        out = np.empty((len(self), len(columns)))
        self.copy_plain(columns, out, slice(None))
        return out

    def copy_plain(self, columns: Ints, out: Floats, into: Ints | slice) -> None:
        slots, numbers = self.slots[columns], self.numbers
        if not isinstance(numbers, np.ndarray):
            out[:, into] = numbers[:, slots][self.rows].toarray()
        elif len(slots) * 8 < numbers.shape[1]:
            out[:, into] = numbers[np.ix_(self.rows, slots)]
        else:
            whole = len(self) == len(numbers)
            for block in blocks(len(self), 8 * numbers.shape[1]):
                rows = np.asarray(numbers[block if whole else self.rows[block]], float)
                if isinstance(into, slice):  # The default mode would go through a buffer.
                    rows.take(slots, axis=1, out=out[block, into], mode="clip")
                else:
                    out[block, into] = rows.take(slots, axis=1)

    def coded(self, columns: Ints) -> Array:
        """The positions in `words` of the cells of text columns."""
        codes: Array = self.codes[np.ix_(self.rows, ~self.slots[columns])]
        return codes

    def text(self, column: int) -> Text:
        """Any column as text."""
        if self.slots[column] >= 0:
            codes, words = intern(number_words(self.plain(np.array([column]))[:, 0]))
        else:
            codes, words = self.codes[self.rows, ~self.slots[column]], self.words
        used, inverse = np.unique(codes, return_inverse=True)
        return Text(inverse, words.take(used).to_pylist())

    def file_of(self, name: str) -> JoinedFile | None:
        """The file that a column came from; None for the first."""
        return self._files.get(name) if self.joined else None

    @cached_property
    def _files(self) -> dict[str, JoinedFile]:
        return {name: file for file in self.joined for name in file.columns}

    def cell(self, column: int, row: int) -> str:
        """Name a cell in a message."""
        name, at = self.names[column], self.rows[row]
        if file := self.file_of(name):
            return f'column "{name}" of "{file.name}", row {file.rows[at] + 1}'
        return f'column "{name}", row {at + 1}'

    def line(self, row: int, column: int | None = None) -> str:
        """Where to find a row in the first file, or in a column's, as an aside in a message."""
        if column is not None and (file := self.file_of(self.names[column])):
            at = file.rows[self.rows[row]]
            return "" if file.lines is None else f" ({file.line_word} {file.lines[at]})"
        return "" if self.lines is None else f" ({self.line_word} {self.lines[self.rows[row]]})"


@dataclass(frozen=True)
class ExpectedColumns:
    """What the caller will look for, which helps to find a header and to choose a sheet.

    expected: names of which the header should hold at least one.
    as_text: columns whose spelling matters, so that `007` stays apart from `7`.
    target: the name for labels that come without one.
    for_labels: whether this is the table of --labels, whose first column may hold ids.
    headless: whether to expect no header, unless a row has an expected name.
    for_model: whether the columns are those of a study that is made already.
    group, dropped: the columns of --group and --drop.
    amounts: whether the target was said to hold amounts.
    named: the other columns that options may name.
    layer: the layer of an h5ad file that the study read.
    categorical, only: those options, which like `dropped` may hold wildcards.
    """

    expected: frozenset[str] = frozenset()
    as_text: frozenset[str] = frozenset()
    target: str | None = None
    for_labels: bool = False
    headless: bool = False
    for_model: bool = False
    group: str | None = None
    dropped: frozenset[str] = frozenset()
    amounts: bool = False
    named: frozenset[str] = frozenset()
    layer: str | None = None
    categorical: frozenset[str] = frozenset()
    only: frozenset[str] = frozenset()

    def among(self, names: Sequence[str]) -> Self:
        """With the columns of this header that the wildcards stand for."""
        if not (self.dropped or self.categorical or self.only):
            return self
        dropped = matching_any(self.dropped, names)
        dropped |= set(names) - matching_any(self.only, names) if self.only else set()
        coded = matching_any(self.categorical, names) - {self.target}
        dropped -= self.named
        return replace(self, as_text=self.as_text | coded, dropped=self.dropped | dropped)

    def ignores(self, name: str) -> bool:
        """Whether it is known already that nothing will look at a column's cells."""
        named = name in self.expected or name in self.as_text
        return not named and (self.for_model or name in self.dropped)


def as_words(cells: Any) -> Words:
    return pa.array(cells, pa.large_string())


def number_words(numbers: Array) -> Words:
    """The shortest spellings that read back as the same numbers; NaN is an empty cell."""
    words = pa.array(numbers + 0, from_pandas=True).cast(pa.large_string())
    # Arrow would write a long id with an exponent.
    long = (np.abs(numbers) >= 1e9) & (np.abs(numbers) < 1e18) & (numbers == np.floor(numbers))
    if not long.any():
        return words
    digits = pa.array(np.where(long, numbers, 0).astype(np.int64)).cast(pa.large_string())
    return pc.if_else(long, digits, words)


def intern(cells: Words) -> tuple[Array, Words]:
    """Codes for cells, and their distinct words, trimmed, with the empty one first."""
    tidy = pc.utf8_trim_whitespace(cells.cast(pa.large_string()).fill_null(""))
    if not pc.all(pc.string_is_ascii(tidy), min_count=0).as_py():
        # An accent may be stored as part of its letter or after it.
        tidy = as_words([unicodedata.normalize("NFC", word) for word in tidy.to_pylist()])
    encoded = pa.concat_arrays([as_words([""]), tidy]).dictionary_encode()
    return encoded.indices.to_numpy()[1:], encoded.dictionary


def numbered(count: int, first: int) -> tuple[str, ...]:
    """Names for columns that have none, padded so that they sort by position."""
    digits = len(str(count + first - 1))
    return tuple(f"x{k:0{digits}d}" for k in range(first, first + count))


def number_in(name: object) -> int | None:
    """The number by which a column without a name is meant: 7, "7", "x07" or "V7"."""
    match = re.fullmatch(r"[xXV]?([0-9]{1,9})", str(name))
    return int(match[1]) if match else None
