"""Stata, SPSS and SAS tables, whose codes may have value labels."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fewfold.data.decisions import for_each, stop
from fewfold.data.io.formats.dates import sas_dates, spss_dates, stata_dates
from fewfold.data.io.formats.extra import library
from fewfold.data.io.formats.memory import read_object
from fewfold.data.io.frame import ExpectedColumns, Frame
from fewfold.data.io.limits import within_shape
from fewfold.data.io.streams import Stream
from fewfold.data.notice import Notice, Remedy
from fewfold.errors import listed, quoted
from fewfold.options import Reading

ValueLabels: TypeAlias = Mapping[str, Mapping[Any, str]]  # By column, then by code.

_DATES = {"read_dta": stata_dates, "read_sav": spss_dates}
_NO_ANSWER = re.compile(
    r"(?i)\W*((refus(ed|al)|declined|prefer not)( to (answer|say))?|do(es)?( not|n.?t) know|dk"
    r"|unknown|missing( (value|data))?|n/?a|no (answer|response|data)|inapplicable"
    r"|not (known|applicable|available|asked|answered|ascertained|stated|recorded|reported"
    r"|measured|done))\W*"
)


def read_stata(stream: Stream, reading: Reading, wanted: ExpectedColumns) -> Frame:
    return _read(stream, reading, wanted, "read_dta", "a Stata file")


def read_spss(stream: Stream, reading: Reading, wanted: ExpectedColumns) -> Frame:
    return _read(stream, reading, wanted, "read_sav", "an SPSS file")


def read_sas(stream: Stream, reading: Reading, wanted: ExpectedColumns) -> Frame:
    return _read(stream, reading, wanted, "read_sas7bdat", "a SAS file")


def read_xport(stream: Stream, reading: Reading, wanted: ExpectedColumns) -> Frame:
    return _read(stream, reading, wanted, "read_xport", "a SAS transport file")


def _read(
    stream: Stream, reading: Reading, wanted: ExpectedColumns, function: str, what: str
) -> Frame:
    with library("pyreadstat", stream, what) as pyreadstat:
        read, content = getattr(pyreadstat, function), stream.whole()
        encoding = _for_iconv(reading.encoding)
        _, about = read(io.BytesIO(content), encoding=encoding, metadataonly=True)
        within_shape(about.number_rows or 0, about.number_columns)
        table, about = read(
            io.BytesIO(content), encoding=encoding, disable_datetime_conversion=True
        )
    labels = about.variable_value_labels
    if function == "read_sas7bdat":
        formats = _sas_formats(stream, reading)
        labels = {name: formats[f] for name, f in about.variable_to_label.items() if f in formats}
    dated = set()
    for name, display in about.original_variable_types.items():
        # Stata's whole numbers come as objects if any is missing.
        if display and pd.api.types.infer_dtype(table[name]) not in ("string", "empty"):
            numbers = table[name].to_numpy(float, na_value=np.nan)
            if (dates := _DATES.get(function, sas_dates)(numbers, display)) is not None:
                table[name] = dates
                dated.add(name)
    labels = {name: words for name, words in labels.items() if name not in dated}
    return with_value_labels(table, labels, reading, wanted)


def _for_iconv(encoding: str | None) -> str | None:
    """iconv's name for an encoding, since the library does not know Python's names."""
    if encoding is None:
        return None
    with suppress(LookupError):
        name = codecs.lookup(encoding).name.replace("_", "-")
        return {"utf-8-sig": "utf-8", "mac-roman": "macintosh"}.get(name, name)
    return encoding


def _sas_formats(stream: Stream, reading: Reading) -> ValueLabels:
    """The value labels from the SAS catalogue beside the table, if there is one."""
    if not isinstance(stream.content, Path):
        return {}
    for name in (stream.content.stem, "formats"):
        if (path := stream.content.with_name(f"{name}.sas7bcat")).is_file():
            with library("pyreadstat", Stream.of(path), "a SAS catalogue") as pyreadstat:
                _, about = pyreadstat.read_sas7bcat(path, encoding=_for_iconv(reading.encoding))
            return dict(about.value_labels)
    return {}


def with_value_labels(
    table: pd.DataFrame, labels: ValueLabels, reading: Reading, wanted: ExpectedColumns
) -> Frame:
    """The table's frame, with labels for codes in each column that holds categories.

    A column with only some values labelled, such as an age with 99 for "refused", holds amounts.
    """
    found: dict[str, dict[str, dict[str, str]]] = {"absent": {}, "apart": {}, "among": {}}
    read_as, wanted = {}, wanted.among(list(map(str, table.columns)))
    for name, words in labels.items():
        used = table[name].dropna().unique().tolist()
        spelt = _spellings(used, words)
        used = [code for code in used if code != "" and _plain(code) not in reading.missing]
        if _holds_categories(name, all(code in words for code in used), wanted):
            absent = [code for code in spelt if _plain(code) in reading.missing]
            table[name] = table[name].mask(table[name].isin(absent)).map(spelt).astype("category")
            read_as[name] = {
                _plain(code): word for code, word in _spellings(list(words), words).items()
            }
        elif not wanted.ignores(name):
            amounts = sorted(code for code in used if not isinstance(code, str))
            plain = [code for code in amounts if code not in words]
            for code in (code for code in amounts if code in words):
                kind = "apart" if _stands_apart(code, plain) and not wanted.for_model else "among"
                if _NO_ANSWER.fullmatch(words[code]):
                    kind, table[name] = "absent", table[name].mask(table[name].isin([code]))
                found[kind].setdefault(name, {})[_plain(code)] = words[code]
    frame = replace(read_object(table, reading, wanted), decimal=".", value_labels=read_as)
    return frame.noting(*_label_notices(**found))


def _stands_apart(code: float, others: list[float]) -> bool:
    """Whether it is like 99 among ages or -1 among counts, rather than the end of a scale."""
    if len(others) < 2:
        return False
    gap = max(others[0] - code, code - others[-1])
    return bool(code < 0 <= others[0] or gap > 2 * np.diff(others).max())


def _holds_categories(name: str, all_labelled: bool, wanted: ExpectedColumns) -> bool:
    if name == wanted.target:
        return all_labelled and not wanted.amounts
    # A few new rows may happen to have only labelled values: the study has decided already.
    numeric = wanted.for_model and name in wanted.expected
    return name in wanted.as_text or (all_labelled and not numeric)


def _spellings(codes: list[Any], words: Mapping[Any, str]) -> dict[Any, str]:
    """Each code's label, with the code itself where that is needed to tell two apart."""
    counts = Counter(words.values())
    distinct = {c: w if counts[w] == 1 else f"{w} ({_plain(c)})" for c, w in words.items()}
    return {code: distinct.get(code) or _plain(code) for code in codes}


def _plain(code: Any) -> str:
    return code if isinstance(code, str) else repr(code).removesuffix(".0")


def _label_notices(absent: ValueLabels, apart: ValueLabels, among: ValueLabels) -> list[Notice]:
    """Notices of labelled codes among amounts: read as missing, far from the rest, or neither."""
    notices = []
    if absent:
        message = f"read codes as missing, by their labels: {_meanings(absent)}."
        notices.append(Notice("labelled-missing", message, tuple(absent), "action"))
    if apart:
        codes = ",".join(dict.fromkeys(code for words in apart.values() for code in words))
        notices.append(
            stop(
                "partly-labelled",
                f"among amounts, a code with a label lies far from the rest: {_meanings(apart)}.",
                apart,
                Remedy("that number means a missing cell in every column", (f"--missing={codes}",)),
                Remedy("the column holds categories", for_each("--categorical", apart)),
                unless="it is a true amount",
            )
        )
    if among := {name: words for name, words in among.items() if name not in apart}:
        message = (
            f"read {quoted(among)} as amounts, since only some values have labels: "
            f"{_meanings(among)}. For categories, pass --categorical."
        )
        notices.append(Notice("partly-labelled", message, tuple(among), "note"))
    return notices


def _meanings(columns: ValueLabels) -> str:
    found = [
        f'{code} in "{name}" is "{word}"'
        for name, words in columns.items()
        for code, word in words.items()
    ]
    return listed(found, 4)
