"""Read each of several files by its own options, and give it a short name."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from fewfold.data.decisions import OpenDecisions
from fewfold.data.io.frame import ExpectedColumns, Frame
from fewfold.data.io.reshaping import Narrowing
from fewfold.data.io.sources import read_frame
from fewfold.data.notice import Notice
from fewfold.data.reading.naming import find_column, names_among
from fewfold.errors import InputError, command_line
from fewfold.options import Reading
from fewfold.options.files import LAYOUT, TableFile

NO_NAME = "table"
_ENDINGS = re.compile(r"(?i)(?<=.)(\.[a-z][a-z0-9]{1,7})?(\.(gz|bz2|xz|zst))?$")
_WITH_SHEETS = re.compile(r"(?i)\.(xls[xmb]?|ods|rda|rdata|rds)$")
_LAYOUT_FLAG = re.compile(f"--({'|'.join(LAYOUT).replace('_', '-')}|encoding)")


def own_reading(file: TableFile, reading: Reading) -> Reading:
    """The options for reading, with the file's own in place of the command's."""
    own = {name: value for name, value in file.options.items() if name in (*LAYOUT, "encoding")}
    if "long" in own:
        own["long"] = (own["long"],)
    return replace(reading, **own)


def further_reading(file: TableFile, reading: Reading) -> Reading:
    """As `own_reading`, for a file that need not be laid out as the first one is."""
    shared = Reading(
        reading.missing, reading.ignore_case, encoding=reading.encoding, accept=reading.accept
    )
    return own_reading(file, shared)


def read_first(
    file: TableFile, reading: Reading, wanted: ExpectedColumns, narrow: Narrowing
) -> Frame:
    """The table that any others are joined to."""
    own_id = file.options.get("id")
    wanted = replace(wanted, as_text=wanted.as_text | names_among(own_id))
    frame = read_frame(file.source, reading, wanted, narrow)
    frame = replace(frame, id_name=find_column(frame, own_id)) if own_id else frame
    return replace(frame, file=short_name(file, reading), named="name" in file.options)


def short_name(file: TableFile, reading: Reading) -> str:
    """Its `name`, its sheet, or its file's name without folders and endings."""
    stem = _ENDINGS.sub("", file.path.name, count=1) if file.path else NO_NAME
    # --sheet may be meant for another file, and says nothing about a CSV.
    several = file.path and _WITH_SHEETS.search(file.path.name)
    sheet = re.split("[/$]", str(reading.sheet or ""))[-1] if several else ""
    if re.fullmatch(r"(?i)(sheet)? ?\d+", sheet):
        sheet = f"{stem}_{sheet}"
    return str(file.options.get("name") or sheet or stem)


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with a number after each that several files have."""
    counts, taken, distinct = Counter(names), set(names), []
    for name in names:
        free = (f"{name}_{k}" for k in range(1, 2 * len(names)) if f"{name}_{k}" not in taken)
        distinct.append(name if counts[name] == 1 else next(free))
        taken.add(distinct[-1])
    return distinct


@contextmanager
def about_file(file: TableFile, name: str) -> Iterator[None]:
    """Say which file an error is about, and how to give an option to that file alone."""
    try:
        yield
    except OpenDecisions:
        raise
    except InputError as error:
        message = str(error)
        if flag := _LAYOUT_FLAG.search(message):
            own = flag[1] + "=VALUE" * (flag[1] not in ("transpose", "no-header"))
            form = command_line([f"{file.spelt}:{own}"]) if file.path else None
            form = form or f'{{"data": table, "{flag[1].replace("-", "_")}": ...}}'
            message += f" For this file, give that option with its name: {form}"
        raise InputError(f'in "{name}", {message}') from None


def of_file(notice: Notice, name: str) -> Notice:
    """The notice, with the file that it is about at the end of its first sentence."""
    finding = notice.finding
    message = f'{finding.removesuffix(".")} (in "{name}").{notice.message[len(finding) :]}'
    return replace(notice, message=message)
