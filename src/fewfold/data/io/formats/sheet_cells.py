"""Cells of a sheet that are not what they seem: merged ones, and formulas never worked out."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from python_calamine import CalamineSheet

from fewfold.data.decisions import for_each, stop
from fewfold.data.io.frame import ExpectedColumns
from fewfold.data.io.layout import HEAD_ROWS, Layout, Record
from fewfold.data.io.spelling import marks_of
from fewfold.data.notice import Notice, Remedy
from fewfold.errors import InputError, counted, quoted

# A formula whose saved value is the empty text has t="str".
_UNSAVED = re.compile(
    rb'<c r="([A-Z]{1,3})([0-9]{1,7})"(?![^>]*t="str")[^>]*>\s*<f\b[^>]*(?:/>|>[^<]*</f>)'
    rb"\s*(?:<v\s*/>|<v></v>)?\s*</c>"
)
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class Merged(NamedTuple):
    """A merged range, as positions among the sheet's records and their cells."""

    rows: range
    columns: range


def merged_ranges(sheet: CalamineSheet, content: bytes) -> list[Merged]:
    top, left = sheet.start or (0, 0)
    ranges = (
        Merged(
            range(first[0] - top, min(last[0] - top + 1, sheet.height)),
            range(first[1] - left, min(last[1] - left + 1, sheet.width)),
        )
        for first, last in sheet.merged_cell_ranges or _ods_ranges(content, sheet.name)
    )
    return sorted(
        (m for m in ranges if m.rows and m.columns and min(m.rows[0], m.columns[0]) >= 0),
        key=lambda m: m.rows[0],
    )


def _ods_ranges(content: bytes, name: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The first and last cell of each merged range of an ods sheet, which the library omits."""
    xml = _member(content, "content.xml")
    if b"-spanned=" not in xml:
        return

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    tables = ElementTree.fromstring(xml).iter(f"{_ODS}table")
    row = 0
    for cells in (
        r for t in tables if t.get(f"{_ODS}name") == name for r in t.iter(f"{_ODS}table-row")
    ):
        column = 0
        for cell in cells:
            down, across = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if down > 1 or across > 1:
                yield (row, column), (row + down - 1, column + across - 1)
            column += count(cell, "columns-repeated")
        row += count(cells, "rows-repeated")


def _member(content: bytes, name: str) -> bytes:
    if not content.startswith(b"PK"):
        return b""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return archive.read(name) if name in archive.namelist() else b""


def join_header_rows(records: list[Record], ranges: Sequence[Merged]) -> None:
    """Make one row of a header in which a heading, such as "Blood", spans several names.

    The names that stand under no heading are merged down, and so show how tall the header is.
    """
    rows = next((m.rows for m in ranges if len(m.rows) > 1), range(0))
    headings = [m for m in ranges if len(m.columns) > 1 and m.rows[-1] in rows[:-1]]
    if not headings or rows[-1] >= HEAD_ROWS:
        return
    if any(marks_of(cell) for record in records[: rows[-1]] for cell in record.cells):
        return
    for m in headings:
        cells = records[m.rows[0]].cells
        cells[m.columns[0] : m.columns.stop] = [cells[m.columns[0]]] * len(m.columns)
    parts = zip(*(records[row].cells for row in rows), strict=True)
    records[rows[-1]].cells[:] = [" ".join(filter(None, map(str.strip, name))) for name in parts]
    for row in rows[:-1]:
        records[row].cells[:] = [""] * len(records[row].cells)


def fill_down(records: list[Record], ranges: Sequence[Merged], layout: Layout) -> list[Notice]:
    """Give each row of a merged range its value, which the file holds in the first cell only.

    A row with nothing of its own only makes the one above it taller, and stays blank.
    """
    names, blank = {}, [record.blank for record in records] if ranges else []
    for m in ranges:
        first, column = records[m.rows[0]], m.columns[0]
        if first.line >= layout.start and first.cells[column] and column < len(layout.names):
            for row in (row for row in m.rows[1:] if not blank[row]):
                records[row].cells[column] = first.cells[column]
                names[column] = layout.names[column]
    merged = quoted(names[column] for column in sorted(names))
    message = f"gave each row of a merged cell its value, in {merged}."
    return [Notice("merged-cells", message, tuple(names.values()), "action")] if names else []


def column_number(letters: bytes) -> int:
    """1 for A, 27 for AA."""
    return sum((code - 64) * 26**k for k, code in enumerate(reversed(letters)))


def _sheet_xml(content: bytes, name: str) -> bytes:
    parts = [_member(content, f"xl/{x}") for x in ("workbook.xml", "_rels/workbook.xml.rels")]
    if not all(parts):
        return b""
    book, links = map(ElementTree.fromstring, parts)
    entries = (s for s in book.iterfind(".//{*}sheet") if s.get("name") == name)
    keys = [value for entry in entries for key, value in entry.items() if key.endswith("}id")]
    targets = (link.get("Target", "") for link in links if link.get("Id") in keys)
    paths = {target[1:] if target.startswith("/") else f"xl/{target}" for target in targets}
    return b"".join(_member(content, path) for path in paths)


def unsaved_formulas(
    content: bytes, sheet: CalamineSheet, layout: Layout, wanted: ExpectedColumns, transpose: bool
) -> list[Notice]:
    """A stop if the sheet has formulas without a saved value.

    The library reads these as empty cells, so they are sought in the workbook's own XML.
    """
    xml, wanted = _sheet_xml(content, sheet.name), wanted.among(layout.names)
    names = dict(enumerate(layout.names, sheet.start[1] + 1 if sheet.start else 1))
    cells = [
        (name, (letters + row).decode())
        for letters, row in (_UNSAVED.findall(xml) if b"<f" in xml else ())
        if int(row) >= layout.start and (name := names.get(column_number(letters)))
        if not wanted.ignores(name)
    ]
    if not cells:
        return []
    columns = tuple(dict.fromkeys(name for name, _ in cells))
    fault = (
        f"no value is saved for {counted(len(cells), 'formula')} in {quoted(columns)}, from cell "
        f"{cells[0][1]}"
    )
    if wanted.expected.intersection(columns):
        raise InputError(f"{fault}. Open the workbook in Excel or LibreOffice, and save it.")
    remedies = [Remedy("they should have values, open the workbook in Excel and save it", ())]
    if not transpose:
        remedies.append(Remedy("those columns are not needed", for_each("--drop", columns)))
    blank = "such cells may count as missing"
    return [stop("unsaved-formulas", f"{fault}.", columns, *remedies, unless=blank)]
