"""Read the target column as classes or as numbers."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewfold.arrays import Array, Bools, Floats
from fewfold.data.decisions import stop
from fewfold.data.io.limits import within
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL, TaskKind, find_kind
from fewfold.data.notice import Notice, Remedy
from fewfold.data.positive import positive_class
from fewfold.data.reading.columns import Columns, Kind
from fewfold.data.reading.levels import match_levels
from fewfold.data.task import Label
from fewfold.errors import InputError, counted, quoted
from fewfold.options import Roles

MISSING_LABELS = ("NA", "?", "N/A", "n/a", "#N/A", "NaN", "nan")
MOST_NUMBERED_CLASSES = 10
_MOST_DOUBTFUL_VALUES = 30


@dataclass(frozen=True)
class Outcome:
    """The target as read. `y` holds class codes or numbers, for the rows that are `known`.

    kind: only where it was found from the target, and is not that of plain classes or numbers.
    """

    y: Array
    known: Bools
    classes: tuple[Label, ...] = ()
    notices: tuple[Notice, ...] = ()
    kind: TaskKind | None = None


def asked_kind(roles: Roles) -> TaskKind | None:
    """The kind that the options call for; None where the target's values are to decide."""
    if roles.exposure is not None:
        if roles.event is not None or roles.task not in (None, COUNT.name):
            other = "--event" if roles.event is not None else f"--task {roles.task}"
            raise InputError(f"--exposure is for a count, and does not go with {other}.")
        roles = replace(roles, task=COUNT.name)
    if roles.task is None:
        if roles.event is not None:
            return SURVIVAL
        return CLASSIFICATION if roles.one_vs_rest else None
    kind = find_kind(roles.task)
    if kind.holds == "follow-up" and roles.event is None:
        raise InputError(f"--task {kind} needs the column of events. Name it with --event.")
    if kind.holds != "follow-up" and roles.event is not None:
        raise InputError(
            "--task does not go with --event: the task is then survival. Leave it out."
        )
    if roles.one_vs_rest and not kind.has_classes:
        raise InputError(f"--one-vs-rest needs classes. Leave out --task {kind}.")
    return kind


def read_outcome(columns: Columns, name: str, task: TaskKind | None, categorical: bool) -> Outcome:
    frame = columns.frame
    column = frame.positions[name]
    kind = Kind(columns.kinds(np.array([column]))[0])
    if kind == Kind.DATE and task is None and not categorical:
        raise InputError(
            f'the target "{name}" holds dates. Give a number, such as days since a start, or pass '
            "--task classification."
        )
    if task is None and (categorical or name in frame.declared):
        task = CLASSIFICATION
    spelt = frame.slots[column] < 0 and _spelling_matters(columns, column, task)
    if (task is None or task.has_classes) and (kind != Kind.NUMBER or spelt):
        outcome = _named_classes(columns, column)
    else:
        outcome = _from_numbers(columns, column, task)
    _check_variety(outcome, name)
    return replace(
        outcome, notices=_missing_notices(columns, column, outcome.known) + outcome.notices
    )


def against_rest(outcome: Outcome, positive: Any) -> tuple[Outcome, str, tuple[str, ...]]:
    """Two classes, `X` and `not X`; with the label X, and the labels that were merged."""
    code = positive_class(outcome.classes, np.bincount(outcome.y), positive)
    labels = list(map(str, outcome.classes))
    one = labels.pop(code)
    classes = tuple(sorted((one, f"not {one}")))
    y = np.where(outcome.y == code, classes.index(one), 1 - classes.index(one))
    return replace(outcome, y=y, classes=classes), one, tuple(labels)


def read_test_against_rest(
    columns: Columns, name: str, classes: tuple[Label, ...], positive: int, rest: tuple[str, ...]
) -> Outcome:
    """The target of test rows, merged as `against_rest` merged that of the training rows."""
    column, labels = columns.frame.positions[name], [str(classes[positive]), *rest]
    codes, strangers = match_levels(
        columns, column, [*labels, str(classes[1 - positive])], MISSING_LABELS
    )
    y = np.select([codes == 0, codes == -1], [positive, -1], 1 - positive)
    outcome = _test_outcome(columns, name, y, classes)
    if not strangers:
        return outcome
    one, others = classes[positive], classes[1 - positive]
    finding = f"the target has {quoted(strangers)}, which the training rows lack"
    if (codes == 0).any():
        message = f'{finding}. Such rows count as "{others}".'
        notice = Notice("unseen-class", message, severity="action")
    else:
        remedy = Remedy(f'one of them means "{one}", write it so', ())
        message, unless = f'{finding}, and no "{one}".', f'they all count as "{others}"'
        notice = stop("unseen-class", message, (), remedy, unless=unless)
    return replace(outcome, notices=(*outcome.notices, notice))


def read_test_outcome(columns: Columns, name: str, classes: tuple[Label, ...]) -> Outcome:
    """The target of test rows, in the codes of the training classes."""
    column = columns.frame.positions[name]
    y: Array
    if classes:
        y, strangers = match_levels(columns, column, list(map(str, classes)), MISSING_LABELS)
        if strangers:
            raise InputError(
                f"the target has {quoted(strangers)}, but the training rows have only "
                f"{quoted(classes)}. Fix the spelling, or leave those rows out."
            )
    else:
        y = _target_numbers(columns, column)
    return _test_outcome(columns, name, y, classes)


def _test_outcome(columns: Columns, name: str, y: Array, classes: tuple[Label, ...]) -> Outcome:
    column = columns.frame.positions[name]
    known = y >= 0 if classes else ~np.isnan(y)
    if not known.any():
        raise InputError(f'the target "{name}" is missing in every row. Use predict for such rows.')
    return Outcome(y[known], known, classes, _missing_notices(columns, column, known))


def _target_numbers(columns: Columns, column: int) -> Floats:
    remedy = "Fix the cell, or pass --task classification if the target holds classes."
    values = columns.numbers(np.array([column]), lambda _: remedy)[:, 0]
    columns.refuse_infinite(column, values)
    return values


def _missing_notices(columns: Columns, column: int, known: Bools) -> tuple[Notice, ...]:
    if known.all():
        return ()
    spelt = [word for word in columns.frame.take_rows(~known).text(column).words if word]
    how = f" (empty, or {', '.join(spelt[:4])})" if spelt else ""
    message = f"left out {counted(int((~known).sum()), 'row')} with no target{how}."
    return (Notice("missing-target", message, severity="action"),)


def _spelling_matters(columns: Columns, column: int, task: TaskKind | None) -> bool:
    """Whether labels that could pass for numbers are words: true, 01, or 1.1 beside 1.10."""
    used = np.unique(columns.frame.coded(np.array([column])))
    used = used[~columns.spellings.missing[used]]
    if not columns.spellings.number[used].all():
        return (task is not None and task.has_classes) or not np.isnan(
            columns.spellings.truth[used]
        ).any()
    if task is None and len(used) > MOST_NUMBERED_CLASSES:
        return False
    words = columns.frame.words.take(used).to_pylist()
    values = columns.spellings.point[used]
    fractions = values[values > np.floor(values)]
    return (
        columns.frame.types.get(columns.frame.names[column]) is str
        or any(re.fullmatch("0[0-9]+", word) for word in words)
        or len(set(fractions)) < len(fractions)
    )


def _named_classes(columns: Columns, column: int) -> Outcome:
    codes, words = columns.levels(column, MISSING_LABELS)
    truths = columns.frame.types.get(columns.frame.names[column]) is bool
    classes = tuple(word == "True" if truths else word for word in words)
    return Outcome(codes[codes >= 0], codes >= 0, classes)


def _from_numbers(columns: Columns, column: int, task: TaskKind | None) -> Outcome:
    """Read a numeric target. Two values are classes, as are up to ten whole ones that repeat."""
    name, values = columns.frame.names[column], _target_numbers(columns, column)
    known = ~np.isnan(values)
    values = values[known]
    labels = np.unique(values)
    whole = bool((labels % 1 == 0).all())
    few = len(labels) <= MOST_NUMBERED_CLASSES and 2 * len(labels) <= len(values)
    chosen = task or (CLASSIFICATION if len(labels) <= 2 or (whole and few) else REGRESSION)
    close = 2 < len(labels) <= _MOST_DOUBTFUL_VALUES and 3 * len(labels) <= len(values)
    doubtful = task is None and len(labels) > 2 and (few or (whole and close))
    notices = (_close_call(name, labels, chosen),) if doubtful else ()
    if not chosen.has_classes:
        return Outcome(values, known, (), notices)
    kind = columns.frame.types.get(name)
    kind = kind if kind in (int, float, bool) else int if whole else float
    return Outcome(np.searchsorted(labels, values), known, tuple(map(kind, labels)), notices)


def _close_call(name: str, labels: Floats, chosen: TaskKind) -> Notice:
    read, other = ("classes", "regression") if chosen.has_classes else ("amounts", "classification")
    message = (
        f'the target "{name}" has {len(labels)} different numbers, from {labels[0]:g} to '
        f"{labels[-1]:g}, which were read as {read}. If they are not, pass --task {other}."
    )
    return Notice("numeric-target", message, severity="note")


def _check_variety(outcome: Outcome, name: str) -> None:
    y, count = outcome.y, len(outcome.classes)
    if len(y) == 0:
        raise InputError(f'the target "{name}" is missing in every row. Name another column.')
    if y.min() == y.max():
        only = outcome.classes[0] if count else f"{y[0]:g}"
        raise InputError(
            f'the target "{name}" has only one value, "{only}". It needs at least two.'
        )
    remedy = "Name a column of classes, or pass --task regression if it holds amounts."
    within("classes", count, f'the target "{name}"', remedy)
    if count == len(y) > 2:
        raise InputError(f'the target "{name}" has another class in every row. {remedy}')
