"""Targets that look like counts, and features that look like a count's exposure."""

import re
from dataclasses import replace

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.decisions import stop
from fewfold.data.kinds import COUNT, are_counts
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.identifiers import words_of
from fewfold.data.reading.outcome import Outcome
from fewfold.data.task import Task

# The patterns match `words_of` a name.
_COUNTED = (
    "claims|visits|events|cases|deaths|accidents|crashes|admissions|falls|seizures|defects|"
    "infections|relapses|exacerbations|children"
)
_COUNT_NAME = re.compile(
    rf"(.* )?(counts?|cnt)( .*)?|(n |nb |nr |no of |num).*s|(.* |n|num)?({_COUNTED})|claim nb"
)
_CLASS_NAME = re.compile(
    r"(.* )?(class|label|category|type|group|cluster|grade|stage|status|level|rating)( .*)?"
)
_EXPOSURE_NAME = re.compile(
    r"(.* )?(person|patient|policy|vehicle) ?(time|years?|months?|weeks?|days?)|pyears|pyrs?|"
    r"(.* )?at risk|expo|exposure( (time|years?|months?|weeks?|days?))?"
)
# These are an exposure only if the count also rises about in proportion.
_SIZE_NAME = re.compile(
    r"(.* )?(follow ?up|duration|time|years|months|weeks|days|hours|population|pop|area|effort|"
    r"holders|service|library size|total reads|py)( .*)?"
)
# A count has no ceiling, so few rows have its largest value. Of three values, very few.
_TOP_SHARE, _TOP_SHARE_OF_THREE = 0.05, 0.02


def unasked_count(outcome: Outcome, name: str) -> Outcome:
    """The outcome of a target for which no kind was given, with regard to its being a count."""
    words = words_of(name)
    others = tuple(notice for notice in outcome.notices if notice.code != "numeric-target")
    # That notice marks numbers which were read as classes only for being few.
    unsure = len(others) < len(outcome.notices)
    if _CLASS_NAME.fullmatch(words) or (outcome.classes and not unsure):
        return outcome
    values = np.array(outcome.classes, float)[outcome.y] if outcome.classes else outcome.y
    if not are_counts(values):
        return outcome
    named, span = _COUNT_NAME.fullmatch(words), f"from {values.min():g} to {values.max():g}"
    if not outcome.classes:
        message = (
            f'the target "{name}" looks like a count, and is fitted as any other amount. For rate '
            "ratios, an exposure, or predictions that are never negative, pass --task count."
        )
        note = Notice("count-target", message, severity="note")
        return replace(outcome, notices=(*others, note)) if named else outcome
    if named and values.min() <= 1:
        message = (
            f'took "{name}", whose values run {span}, as a count. If they are classes, pass '
            "--task classification."
        )
        done = Notice("count-target", message, severity="action")
        return Outcome(values, outcome.known, (), (*others, done), COUNT)
    if values.min() > 0 or not _falls_away(np.unique(values, return_counts=True)[1]):
        return outcome
    message = (
        f'the target "{name}" has whole numbers {span}, which grow rare towards the top, as those '
        "of a count do."
    )
    answers = (
        Remedy("it counts something, such as claims or visits", ("--task", "count")),
        Remedy("its numbers stand for classes or grades", ("--task", "classification")),
        Remedy("it is some other amount, such as a score", ("--task", "regression")),
    )
    return replace(outcome, notices=(*others, stop("count-target", message, (), *answers)))


def _falls_away(rows: Ints) -> bool:
    """Whether the rows at each value, in ascending order, thin out to a few at the largest."""
    if len(rows) == 3:
        return bool(rows[0] > rows[1] > rows[2] <= _TOP_SHARE_OF_THREE * rows.sum())
    # Zeros may be in excess, so the peak is sought among the others.
    tail = rows[1 + rows[1:].argmax() :]
    rises = np.diff(tail) > 2 * np.sqrt(tail[1:] + tail[:-1])
    return bool(rows[-1] <= _TOP_SHARE * rows.sum() and not rises.any())


def exposure_notices(task: Task) -> list[Notice]:
    """Stops for features of a count study that has no exposure, where they seem to be it.

    Only the user can say: in epidemiology, an exposure is also any risk factor.
    """
    schema, found = task.table.schema, []
    if task.target.kind != COUNT or task.target.exposure is not None:
        return []
    for j in np.setdiff1d(np.flatnonzero(schema.low >= 0), [*schema.levels, *task.keep]).tolist():
        words = words_of(name := schema.names[j])
        if not ((plain := _EXPOSURE_NAME.fullmatch(words)) or _SIZE_NAME.fullmatch(words)):
            continue
        sizes = schema.unlogged(task.table.dense(features=np.array([j]))[:, 0], j)
        known = ~np.isnan(sizes)
        sizes, counts = sizes[known], task.target.y[known]
        possible = len(np.unique(sizes)) > 2 and not counts[sizes == 0].any()
        if possible and j not in schema.derived and (plain or _in_proportion(sizes, counts)):
            message = (
                f'"{name}" looks like the time or size over which "{task.target_name}" was '
                "counted. As a feature, it would get the credit for counts that are only larger "
                "for it."
            )
            use = Remedy("it is", ("--exposure", name))
            found.append(stop("looks-like-exposure", message, (name,), use, unless="it is not"))
    return found


def _in_proportion(sizes: Floats, counts: Array) -> bool:
    """Whether the count rises as a power of the size between 0.5 and 1.5, and beyond chance."""
    upper = sizes > min(np.median(sizes), np.unique(sizes)[-2])
    halves = counts[upper], counts[~upper]
    if not (halves[0].any() and halves[1].any() and sizes[~upper].any()):
        return False
    rise = np.log(halves[0].mean() / halves[1].mean())
    error = np.sqrt(sum(half.var() / half.mean() ** 2 / len(half) for half in halves))
    power = rise / np.log(sizes[upper].mean() / sizes[~upper].mean())
    return bool(rise > 2 * error and 0.5 < power < 1.5)
