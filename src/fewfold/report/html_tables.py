"""A table of a page: its markup for any width of screen, and its CSV file."""

import html
import json
import re
from typing import NamedTuple

from markupsafe import Markup, escape

from fewfold.report.downloads import data_address
from fewfold.report.spreadsheet import to_csv

# The templates wrote these tags, and users' text in them is escaped, so patterns are enough.
_ROW = re.compile(r"<tr\b.*?</tr>", re.DOTALL)
_CELL = re.compile(r"<(t[dh])\b([^>]*)>(.*?)</t[dh]>", re.DOTALL)
_TAG = re.compile(r"<[^>]*>")
_VALUES = re.compile(r"data-csv='([^']*)'")
_CLASSES = re.compile(r'class="([^"]*)"')
_BLANKS = ("", "\N{EN DASH}")
# In pixels, at a phone's size of type.
_CHARACTER, _SMALL_CHARACTER, _PADDING = 7.6, 6.6, 12
# In characters: the shortest lines of text that read well, and the longest word that stays whole.
_LINE, _PROSE, _LONGEST_WORD = 12, 28, 40


class Table(NamedTuple):
    """markup: without its empty columns, and with each cell's heading as its `data-label`.

    width: the pixels that it needs. In less, the style sheet sets each row as a paragraph.
    csv: the address of its file.
    """

    markup: Markup
    width: int
    csv: str


class _Cell(NamedTuple):
    tag: str
    attributes: str
    markup: str

    @property
    def text(self) -> str:
        return html.unescape(_TAG.sub("", self.markup)).strip()

    @property
    def empty(self) -> bool:
        return self.markup.strip() in _BLANKS

    @property
    def values(self) -> list[object]:
        """Its text or, where it has `data-csv`, the unrounded values listed there."""
        found = _VALUES.search(self.attributes)
        return json.loads(found[1]) if found else [self.text]

    @property
    def width(self) -> float:
        found, text = _CLASSES.search(self.attributes), self.text
        classes = found[1].split() if found else []
        word = min(max(map(_length, text.split()), default=0), _LONGEST_WORD)
        if self.tag == "th":
            return _CHARACTER * word
        if "n" in classes and "detail" not in classes:
            return (_SMALL_CHARACTER if "span" in classes else _CHARACTER) * len(text)
        return _CHARACTER * max(word, min(len(text), _PROSE if "meaning" in classes else _LINE))

    def labelled(self, heading: "_Cell") -> str:
        label = f' data-label="{escape(heading.text)}"' * (self.tag == "td")
        return f"<{self.tag}{self.attributes}{label}>{self.markup}</{self.tag}>"


def laid_out(table: str) -> Table:
    """The table that `parts.table` wrote, which has a cell under each heading in every row."""
    headings, *rows = (_cells(row) for row in _ROW.findall(table))
    columns = list(zip(headings, *rows, strict=True))
    filled = [at for at, (_, *cells) in enumerate(columns) if not all(c.empty for c in cells)]

    def rewritten(row: re.Match[str]) -> str:
        cells = _cells(row[0])
        opening = row[0][: row[0].index(">") + 1]
        return f"{opening}{''.join(cells[at].labelled(headings[at]) for at in filled)}</tr>"

    width = sum(_PADDING + max(cell.width for cell in columns[at]) for at in filled)
    names, *values = ([value for cell in row for value in cell.values] for row in (headings, *rows))
    # Excel needs the byte-order mark to read UTF-8.
    file = data_address("\ufeff" + to_csv(list(map(str, names)), values), "text/csv")
    return Table(Markup(_ROW.sub(rewritten, table)), round(width), file)


def _cells(row: str) -> list[_Cell]:
    return [_Cell(*found) for found in _CELL.findall(row)]


def _length(word: str) -> int:
    """An East Asian character is about twice as wide."""
    return len(word) + sum(ord(character) >= 0x2E80 for character in word)
