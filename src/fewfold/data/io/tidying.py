"""Set aside rows that are not samples, and give every column a name of its own."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.decisions import for_each, stop
from fewfold.data.io.frame import ExpectedColumns, Frame
from fewfold.data.io.spelling import Spellings, is_missing, marks_of
from fewfold.data.notice import Notice, Remedy
from fewfold.errors import counted, quoted

_TOTAL = re.compile(r"(?i)((grand|sub|overall)[ -]?)?(totals?|sum|mean|average|avg)\s?(:|\(.*\))?")
_MAY_BE_ID = re.compile(r"(?i)totals?|sum")
_STATISTIC = re.compile(
    r"(?i)(median|min(imum)?|max(imum)?|s\.?d\.?|st\.?d\.? ?(dev|ev)?|count|n):?"
)
_MOST_SUMMARY_ROWS = 8
_JUDGED_COLUMNS = 50


def without_empty_columns(frame: Frame) -> Frame:
    """Drop what a trailing separator or a sheet's margin leaves: no name and no value."""
    empty = [j for j, name in enumerate(frame.names) if not name and _is_empty(frame, j)]
    return frame.take_columns(np.delete(np.arange(len(frame.names)), empty)) if empty else frame


def _is_empty(frame: Frame, column: int) -> bool:
    if frame.slots[column] < 0:
        return not frame.coded(np.array([column])).any()
    return bool(np.isnan(frame.plain(np.array([column]))).all())


def without_repeated_headers(frame: Frame) -> Frame:
    """Set aside repeats of the header, which files that were joined end to end have."""
    if len(frame.names) < 2 or (frame.slots >= 0).any():
        return frame
    again = np.ones(len(frame), bool)
    for j, name in enumerate(frame.names[:_JUDGED_COLUMNS]):
        again &= frame.text(j).cells == name
        if not again.any():
            return frame
    first = frame.line(int(again.argmax()))
    message = f"set aside {counted(int(again.sum()), 'repeat')} of the header{first}."
    return frame.take_rows(~again).noting(Notice("repeated-header", message, severity="note"))


def without_totals(frame: Frame, wanted: ExpectedColumns) -> Frame:
    """Set aside last rows that are labelled as summaries, or that add up the rows above."""
    labels: list[str] = []
    while len(labels) < min(_MOST_SUMMARY_ROWS, len(frame) - 2) and (
        label := _summary_label(frame, len(frame) - 1 - len(labels))
    ):
        labels.append(label)
    start = len(frame) - len(labels)
    for k, label in enumerate(labels):
        if _is_sample(frame, len(frame) - 1 - k, label, start):
            row = frame.take_rows(np.array([-1 - k]))
            target = frame.positions.get(wanted.target or "")
            # A row without a target is left out anyway, and to predict a total does no harm.
            unused = target is not None and is_missing(row.text(target).words[0])
            if not unused and (wanted.target or not wanted.for_model):
                frame = frame.noting(*_outsized(frame, len(frame) - 1 - k, label))
            labels = labels[:k]
            break
    if any(map(_TOTAL.fullmatch, labels)):
        count, reason = len(labels), f"labelled {quoted(reversed(labels))}"
    elif _adds_up(frame):
        count, reason = 1, "it adds up the rows above"
    else:
        return frame
    start = len(frame) - count
    rows = "the last row" if count == 1 else f"the last {count} rows"
    message = f"set aside {rows}{frame.line(start)} as a summary, not data: {reason}."
    return frame.take_rows(np.arange(start)).noting(Notice("totals-row", message, (), "action"))


def _summary_label(frame: Frame, row: int) -> str | None:
    """The row's only word, if that names a summary and is no level of its column."""
    columns = np.flatnonzero(frame.slots < 0)[:_JUDGED_COLUMNS]
    codes = frame.codes[frame.rows[row], ~frame.slots[columns]]
    cells = frame.words.take(codes).to_pylist()
    wordy = [k for k, cell in enumerate(cells) if cell[:1].isalpha() and not is_missing(cell)]
    if len({cells[k] for k in wordy}) != 1:
        return None
    label: str = cells[wordy[0]]
    if not (_TOTAL.fullmatch(label) or _STATISTIC.fullmatch(label)):
        return None
    first = frame.take_rows(np.array([0])).text(int(columns[wordy[0]])).words[0]
    if label.islower() and first.isalpha() and first.islower():
        return None  # In a column of words, "mean" is one more.
    return label if (frame.coded(columns[wordy[:1]]) == codes[wordy[0]]).sum() == 1 else None


def _is_sample(frame: Frame, row: int, label: str, start: int) -> bool:
    """Whether "Sum" or "Total" is only this row's id: it stands among ids, and sums nothing up.

    start: the first of the last rows that are labelled like summaries.
    """
    if not _MAY_BE_ID.fullmatch(label) or not _among_ids(frame, row, label):
        return False
    numbers = _numbers(frame)
    return not any(_summarises(numbers[row], numbers[:end]) for end in {start, row})


def _among_ids(frame: Frame, row: int, label: str) -> bool:
    """Whether the label's column holds mostly different words or whole numbers."""
    columns = np.flatnonzero(frame.slots < 0)[:_JUDGED_COLUMNS]
    cells = frame.words.take(frame.codes[frame.rows[row], ~frame.slots[columns]]).to_pylist()
    words = frame.take_rows(np.arange(row)).text(int(columns[cells.index(label)])).words
    return 2 * len(words) > row and all(word.isdigit() or not marks_of(word) for word in words)


def _numbers(frame: Frame) -> Floats:
    """The values in the first columns, however they are spelt, and NaN for other cells."""
    spellings = Spellings.of(frame.words)
    values = spellings.comma if frame.decimal == "," else spellings.point
    plain = frame.plain(np.flatnonzero(frame.slots >= 0)[:_JUDGED_COLUMNS])
    coded = frame.coded(np.flatnonzero(frame.slots < 0)[:_JUDGED_COLUMNS])
    return np.hstack([plain, values[coded]])


def _summarises(last: Floats, above: Floats) -> bool:
    """Whether half of a row's numbers are their columns' sums, or most are sums or means."""
    judged = np.isfinite(last) & (np.fmax.reduce(above) > np.fmin.reduce(above))
    last, above = last[judged], above[:, judged]
    with np.errstate(all="ignore"):
        rounding = 0.02 * np.nanstd(above, axis=0)
        sums = np.abs(last - np.nansum(above, axis=0)) <= rounding + 1e-3 * np.abs(last)
        means = np.abs(last - np.nanmean(above, axis=0)) <= rounding
    return bool(2 * sums.sum() >= len(last) or 2 * (sums | means).sum() > len(last))


def _outsized(frame: Frame, row: int, label: str) -> tuple[Notice, ...]:
    """A stop if a row kept as a sample tops most columns, as a total gone out of date does."""
    numbers = _numbers(frame)
    largest = numbers[row] > np.fmax.reduce(numbers[:row])
    if 2 * largest.sum() <= np.isfinite(numbers[row]).sum():
        return ()
    message = (
        f'the row "{label}"{frame.line(row)} does not add up the rows above, but most of its '
        "numbers are the largest in their columns."
    )
    total = Remedy("it is a total, delete it from the file", ())
    return (stop("totals-row", message, (), total, unless="it is a sample"),)


def _adds_up(frame: Frame) -> bool:
    columns = np.flatnonzero(frame.slots >= 0)[:_JUDGED_COLUMNS]
    if len(frame) < 5:
        return False
    last = frame.take_rows(np.array([-1])).plain(columns)[0]
    # Nearly always a glance at a few rows settles it.
    some = frame.take_rows(np.arange(min(len(frame) - 1, 1000))).plain(columns)
    largest = np.abs(last) > np.fmax.reduce(np.abs(some), axis=0, initial=0.0)
    if largest.sum() < 2:
        return False
    with np.errstate(all="ignore"):
        equal = np.isclose(np.nansum(frame.plain(columns)[:-1], axis=0), last, 1e-3, 1e-9)
    return bool((equal & largest).sum() >= 2 and equal.sum() >= 0.6 * (~np.isnan(last)).sum())


def with_distinct_names(frame: Frame, wanted: ExpectedColumns, turned: bool) -> Frame:
    """Name every column: a nameless first one is the id, and repeats get `__1`, `__2`."""
    names, notices, id_name = list(frame.names), [], frame.id_name
    if len(names) > 1 and names[0] in ("", "Unnamed: 0") and id_name is None:
        names[0] = id_name = frame.free_name("id")
    unnamed = [j for j, name in enumerate(names) if not name]
    for j in unnamed:
        names[j] = f"column {j + 1}"
    meant = wanted.expected | wanted.as_text | wanted.named | wanted.among(names).dropped
    given = tuple(names[j] for j in unnamed if names[j] not in meant)
    if given and not (wanted.for_model or wanted.for_labels):
        notices.append(_unnamed_notice(given, turned))
    if len(set(names)) < len(names):
        before = set(names)
        repeated = _rename_repeats(names)
        frame = replace(frame, repeated=frozenset(names) - before)
        message = (
            f"{counted(len(repeated), 'name')} stood over several columns: {quoted(repeated)}. "
            f'Those columns are now "{repeated[0]}__1", "{repeated[0]}__2" and so on, in order.'
        )
        notices.append(Notice("repeated-names", message, severity="note"))
    return replace(frame, names=tuple(names), id_name=id_name).noting(*notices)


def _unnamed_notice(names: tuple[str, ...], turned: bool) -> Notice:
    """A stop for columns with values but no name; only a note in a transposed table.

    Beside a table, such a column is often a remark or a sum. A probe may just lack a name.
    """
    message = f"{quoted(names)} had values but no name."
    if turned:
        return Notice("unnamed-columns", message, names, "note")
    remark = Remedy("that is no measurement", for_each("--drop", names))
    return stop("unnamed-columns", message, names, remark, unless="it is a feature")


def _rename_repeats(names: list[str]) -> list[str]:
    counts = Counter(names)
    used = {name: 0 for name, count in counts.items() if count > 1}
    for j, name in enumerate(names):
        while name in used and names[j] in counts:
            used[name] += 1
            names[j] = f"{name}__{used[name]}"
    return list(used)
