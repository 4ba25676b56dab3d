"""Read new rows with a model's schema: its features, its levels and its logarithms."""

import copy
import difflib
from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, hstack

from fewfold.arrays import Bools, Floats
from fewfold.data.conventions import Conventions
from fewfold.data.decisions import stop
from fewfold.data.io.frame import ExpectedColumns, Frame, numbered
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.date_parts import new_date_parts
from fewfold.data.reading.deriving import (
    by_source,
    level_values,
    sentences,
    side_by_side,
    word_values,
)
from fewfold.data.reading.levels import match_feature
from fewfold.data.reading.normalising import row_totals, scale_rows
from fewfold.data.reading.values import feature_values, refuse_infinite, take_logs
from fewfold.data.summary import FEWEST_ODD_ROWS, MANY_ODD_ROWS
from fewfold.data.table import DATE_PARTS, Matrix, Schema, Table
from fewfold.data.task import Matching, TextTally
from fewfold.errors import InputError, counted, quoted
from fewfold.options import Reading


def as_in_study(reading: Reading, conventions: Conventions) -> Reading:
    missing = tuple(dict.fromkeys((*conventions.missing, *reading.missing)))
    ignore_case = reading.ignore_case or conventions.ignore_case
    return replace(reading, missing=missing, ignore_case=ignore_case)


def wanted_by(schema: Schema, others: frozenset[str]) -> ExpectedColumns:
    spelt = others | {schema.source(j) for j in (*schema.levels, *schema.derived)}
    return ExpectedColumns(
        frozenset(schema.columns()) | others,
        spelt | frozenset(schema.conventions.show),
        headless=schema.conventions.no_header,
        for_model=True,
    )


def with_value_labels(frame: Frame, conventions: Conventions) -> Frame:
    """The frame with the study's value labels for the columns that have none of their own."""
    return replace(frame, value_labels={**conventions.value_labels, **frame.value_labels})


def named_as_in_study(frame: Frame, conventions: Conventions) -> Frame:
    """Columns without names get those that the study gave to the same positions.

    A data frame's integer label names the same column in both tables, whatever stands beside it.
    """
    frame = with_value_labels(frame, conventions)
    if frame.first is None:
        return _numbered_by_label(frame, conventions)
    count = frame.numbered_count
    if not conventions.width:
        labels = (*map(str, range(count)), *frame.names[count:])
        return replace(frame, names=labels, first=None) if frame.labelled else frame
    names = list(numbered(conventions.width, conventions.first))
    if frame.open_ended:
        return _padded(frame, names, conventions.first)
    by_label = frame.labelled and conventions.first == 0
    if count == len(names) - 1 and conventions.target_at is not None:
        del names[conventions.target_at]
        if by_label and conventions.target_at < count:
            frame = frame.noting(_shifted(conventions.target_at))
    elif by_label:
        del names[count:]
    if count != len(names):
        raise InputError(
            f"the new rows have {counted(count, 'column')}, but the study's table had "
            f"{conventions.width:,}. Columns without names are matched by position, so give "
            "them all."
        )
    return replace(frame, names=(*names, *frame.names[count:]))


def _numbered_by_label(frame: Frame, conventions: Conventions) -> Frame:
    if conventions.first != 0 or not conventions.width:
        return frame
    known = {str(k): name for k, name in enumerate(numbered(conventions.width, 0))}
    if any(name in frame.positions for name in known.values()):
        return frame
    return replace(frame, names=tuple(known.get(name, name) for name in frame.names))


def _shifted(target_at: int) -> Notice:
    message = (
        f"the new rows have one column fewer than the study's table, so column {target_at}, the "
        "target, is taken to be gone, and the later ones to have moved up by one. If another "
        "column was dropped, put it back."
    )
    return Notice("matched-by-order", message, severity="action")


def _padded(frame: Frame, names: list[str], first: int) -> Frame:
    """The frame widened to the study's columns, since a libsvm file omits columns of zeros."""
    old, count = csr_array(frame.numbers), frame.numbers.shape[1]
    indices = old.indices + (frame.first or 0)
    width = max(count + 1, first + len(names))
    numbers = csr_array((old.data, indices, old.indptr), (old.shape[0], width))
    slots = np.concatenate([first + np.arange(len(names)), frame.slots[count:]])
    return replace(frame, names=(*names, *frame.names[count:]), slots=slots, numbers=numbers)


def read_like(columns: Columns, schema: Schema) -> tuple[Table, Matching, tuple[Notice, ...]]:
    """The schema's features, how they were matched, and the notices that concern them all."""
    filled = _filled_rows(columns.frame)
    columns, found, notices = _positions(columns, schema)
    plain = [j for j in range(len(schema.names)) if j not in schema.derived]
    values, texts = _plain_values(columns, schema.take(np.array(plain, np.int64)), found)
    if schema.derived:
        parts, places = [values], plain
        for (source, kind), wanted in by_source(schema.derived).items():
            column, places = found[source], places + list(wanted)
            if kind == "word":
                cells = sentences(columns, column)
                parts.append(word_values(cells, [schema.derived[at] for at in wanted]))
                texts[source] = TextTally(cells.count(""))
            elif kind in DATE_PARTS:
                (at,) = wanted
                part, texts[source] = new_date_parts(
                    columns, column, schema.derived[at], schema.levels.get(at, ())
                )
                parts.append(part)
            else:
                levels = schema.expanded[source]
                codes, texts[source] = match_feature(columns, column, levels, source, schema)
                parts.append(level_values(codes, levels, list(wanted.values())))
        values = side_by_side(parts, np.argsort(places))
    for scaling in schema.normalisations:
        summed = np.array([found[name] for name in scaling.columns])
        totals, empty = row_totals(columns, summed, "name the value with --missing")
        scale_rows(values, scaling.scaled, totals, scaling.total)
        notices += _zero_total_notices(empty, totals[filled])
    take_logs(values, schema)
    by_order = _matched_by_order(columns.frame, schema.conventions.header)
    matching = Matching(filled, texts, by_order, tuple(columns.reading.accept))
    return Table(values, schema), matching, tuple(notices)


def _zero_total_notices(found: list[Notice], totals: Floats) -> list[Notice]:
    """Stops if many new rows add up to 0. A few failed samples only get a warning."""
    count = int((totals == 0).sum())
    if count >= max(FEWEST_ODD_ROWS, MANY_ODD_ROWS * len(totals)):
        remedy = Remedy("they are failed samples, delete them from the table", ())
        return [stop(n.code, n.message, (), remedy, unless="those zeros are true") for n in found]
    advice = "Their predictions say nothing."
    return [Notice(n.code, f"{n.message} {advice}") for n in found] if count else []


def header_of(frame: Frame, schema: Schema) -> tuple[str, ...]:
    """`Conventions.header` of a study's table."""
    needed = {*schema.columns(), *frame.repeated}
    return tuple(name for name in frame.names if name in needed) if frame.repeated else ()


def _matched_by_order(frame: Frame, header: tuple[str, ...] | None) -> frozenset[str]:
    """The repeated names, if the header differs from the study's; else none.

    The target, and other columns that are no features, may come and go.
    """
    known = {*(header or ()), *frame.repeated}
    same = header == tuple(name for name in frame.names if name in known)
    return frozenset() if same else frame.repeated


def _filled_rows(frame: Frame) -> Bools:
    if frame.sparse:
        return np.ones(len(frame), bool)
    largest = np.fmax.reduce(frame.numbers, axis=1, dtype=float, initial=np.nan)
    filled: Bools = ~np.isnan(largest) | frame.codes.any(axis=1)
    return filled[frame.rows]


def _plain_values(
    columns: Columns, schema: Schema, found: dict[str, int]
) -> tuple[Matrix, dict[str, TextTally]]:
    """The features as their cells have them, and a tally of each categorical one."""
    chosen = np.array([found[name] for name in schema.names], np.int64)
    codes, tallies = {}, {}
    for at, levels in schema.levels.items():
        name = schema.names[at]
        codes[at], tallies[name] = match_feature(columns, found[name], levels, name, schema)
    remedy = "The model needs a number there. Fix the cell, or name the word with --missing."
    values = feature_values(columns, chosen, codes, lambda _: remedy)
    refuse_infinite(columns, chosen, Table.of(values, schema.names))
    return values, tallies


def _positions(columns: Columns, schema: Schema) -> tuple[Columns, dict[str, int], list[Notice]]:
    """Where the frame has each column that the schema needs, once absent counts are zeros."""
    frame, needed = columns.frame, schema.columns()
    found = {name: frame.positions[name] for name in needed if name in frame.positions}
    if len(found) < len(needed) and columns.reading.ignore_case:
        spare = defaultdict(list)
        for name in set(frame.names) - set(needed):
            spare[name.casefold()].append(frame.positions[name])
        for name in needed:
            if name not in found and len(spare[name.casefold()]) == 1:
                found[name] = spare[name.casefold()].pop()
    absent = [name for name in needed if name not in found]
    if not absent:
        return columns, found, []
    sums = [set(scaling.columns) for scaling in schema.normalisations]
    summed = {name for own in sums if not own.issubset(absent) for name in own}
    if not summed.issuperset(absent):
        raise _lacking(frame, [name for name in absent if name not in summed] or absent, schema)
    wider = copy.copy(columns)
    wider.frame = _with_zeros(frame, absent)
    found |= {name: wider.frame.positions[name] for name in absent}
    return wider, found, [_absent_counts(absent, schema)]


def _with_zeros(frame: Frame, names: list[str]) -> Frame:
    zeros = np.zeros((frame.numbers.shape[0], 1))
    numbers = (
        hstack([frame.numbers, zeros], "csr") if frame.sparse else np.hstack([frame.numbers, zeros])
    )
    slots = np.append(frame.slots, [frame.numbers.shape[1]] * len(names))
    return replace(frame, names=(*frame.names, *names), slots=slots, numbers=numbers)


def _absent_counts(absent: list[str], schema: Schema) -> Notice:
    """A stop for columns that --normalise adds up and the new table lacks.

    A table of counts often lists only what was seen. But it may also have been cut down.
    """
    used, summed = set(schema.names), sum(len(own.columns) for own in schema.normalisations)
    absent = sorted(absent, key=lambda name: name not in used)
    message = (
        f"the table lacks {len(absent):,} of the {summed:,} columns "
        f"that --normalise adds up: {quoted(absent)}."
    )
    if own := [name for name in absent if name in used]:
        message += f" The features among them are {quoted(own)}."
    remedy = Remedy(
        "they were left out or have other names, give them all, as the study named them", ()
    )
    return stop(
        "absent-counts",
        message,
        absent,
        remedy,
        unless="none was seen, so that each counts as zero",
    )


def _files_lacking(absent: list[str], schema: Schema) -> list[str]:
    """The study's files of which the table has none of the model's features."""
    found: dict[str | None, bool] = defaultdict(bool)
    missing = set(absent)
    for j, file in enumerate(schema.info.file):
        found[file] |= schema.source(j) not in missing
    return [file for file, any_found in found.items() if file and not any_found]


def _lacking(frame: Frame, absent: list[str], schema: Schema) -> InputError:
    if frame.first is not None and not schema.conventions.width:
        remedy = "The study's columns had names, so give a table with the same names."
    elif frame.slots[0] < 0 and absent[0] in frame.text(0).words:
        remedy = "Pass --transpose if the features are in rows."
    else:
        spare = sorted(set(frame.names) - set(schema.columns()))
        near = difflib.get_close_matches(absent[0], spare[:10_000], 1, 0.85)
        remedy = "Columns are matched by name" + (f': is "{near[0]}" meant?' if near else ".")
        if alike := [name for name in spare if name.casefold() == absent[0].casefold()]:
            remedy = f'If "{alike[0]}" is meant, pass --ignore-case.'
    if files := _files_lacking(absent, schema):
        those = "that file" if len(files) == 1 else "those files"
        hint = "" if remedy.endswith("by name.") else f" {remedy}"
        return InputError(
            f"the model needs {quoted(absent, 3)} from {quoted(files)}, which the table lacks. "
            f"Add {those} with --join, or with "
            "--test-join beside --test. If these samples were not measured in that way, run the "
            f"study without {those}.{hint}"
        )
    for scaling in (own for own in schema.normalisations if absent[0] in own.columns):
        count = counted(len(scaling.columns), "column")
        remedy = f"--normalise scales each row by its sum over {count}, so give them all. {remedy}"
    return InputError(f"the model needs {quoted(absent)}, which the table lacks. {remedy}")
