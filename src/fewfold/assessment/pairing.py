"""Whether two studies were scored on the same rows in the same splits, and on which."""

import numpy as np

from fewfold.assessment.measures import measures_for
from fewfold.assessment.recalibration import Recalibration
from fewfold.data.target import Target
from fewfold.errors import InputError, counted, quoted
from fewfold.ledger.records import Header, JobKind, Ledger, Resample, Tested

_SPLITTING = ("assess", "effort", "folds")


def paired_resamples(a: Ledger, b: Ledger) -> tuple[list[Resample], list[Resample]]:
    """The resamples that two studies share, which are all of the one with fewer repeats.

    Other splits are refused: the luck of a split would pass for a difference between the models.
    """
    if (fault := _other_rows(a.header, b.header)) is not None:
        raise InputError(f"the studies cannot be paired: {fault}")
    for name, ledger in (("A", a), ("B", b)):
        if not ledger.resamples:
            raise InputError(f"{name} has no held-out predictions. Run it without --assess none.")
    for first, second in ((_folds(a), _folds(b)), (a.bootstrap, b.bootstrap)):
        count = min(len(first), len(second))
        if count and all(map(_same_split, first, second)):
            return first[:count], second[:count]
    raise InputError(
        f"the studies cannot be paired: they split the rows differently{_why(a.header, b.header)}. "
        "Run one again with the other's --seed, --effort and --assess, and the same release."
    )


def _folds(ledger: Ledger) -> list[Resample]:
    refit = ledger.record(JobKind.RECALIBRATION, Recalibration)
    return list(refit.paired) if refit else ledger.outer


def paired_tests(a: Ledger, b: Ledger) -> tuple[Tested, Tested] | None:
    """Their test tables' records, if those have the same rows."""
    first, second = a.record(JobKind.TEST, Tested), b.record(JobKind.TEST, Tested)
    if first is None or second is None or not np.array_equal(first.ids, second.ids):
        return None
    same = np.array_equal(first.target.y, second.target.y)
    same = same and np.array_equal(first.target.endings, second.target.endings)
    same = same and first.target.weighted_as(second.target)
    same = same and np.array_equal(first.target.exposures, second.target.exposures)
    return (first, second) if same and _same_units(first.target, second.target) else None


def _same_split(first: Resample, second: Resample) -> bool:
    return np.array_equal(first.test, second.test) and np.array_equal(first.train, second.train)


def _same_units(first: Target, second: Target) -> bool:
    return np.array_equal(first.units, second.units)


def _other_rows(a: Header, b: Header) -> str | None:
    """What differs, and the remedy."""
    first, second, same_rows = a.target, b.target, "Run both on the same rows, in the same order."
    if len(first) != len(second):
        return f"A has {counted(len(first), 'row')} and B has {len(second):,}. {same_rows}"
    if a.id_name and b.id_name and not np.array_equal(a.ids, b.ids):
        only = sorted(set(a.ids.tolist()) - set(b.ids.tolist()))
        fault = (
            f"only A has the ids {quoted(only, 3)}" if only else "their ids are in another order"
        )
        return f"{fault}. {same_rows}"
    if first.kind != second.kind or list(map(str, a.classes)) != list(map(str, b.classes)):
        one, other = measures_for(first), measures_for(second)
        same = " and ".join(dict.fromkeys(one.flags + other.flags))
        return (
            f"A predicts {one.outcome(a)} and B predicts {other.outcome(b)}. "
            f"Give both the same {same}."
        )
    if unlike := int((first.y != second.y).sum()):
        return (
            f'their targets, "{a.target_name}" and "{b.target_name}", differ in '
            f"{counted(unlike, 'row')}. {same_rows}"
        )
    if unlike := int((first.events != second.events).sum()):
        return f"their events differ in {counted(unlike, 'row')}. Give both the same --event."
    if not np.array_equal(first.endings, second.endings):
        return "their competing events differ. Give both the same --competing."
    if not _same_units(first, second):
        return "their rows are grouped differently. Give both the same --group."
    if not np.array_equal(first.exposures, second.exposures):
        return "their exposures differ. Give both the same --exposure."
    if not first.weighted_as(second):
        return "their rows are weighted differently. Give both the same --weights."
    if not np.array_equal(np.asarray(first.sites), np.asarray(second.sites)):
        return "they do not hold out the same sites. Give both the same --site."
    if (first.time is None) != (second.time is None):
        return "only one is ordered in time. Give both the same --time."
    return None


def _why(a: Header, b: Header) -> str:
    first, second = ({"seed": h.seed, **h.plan} for h in (a, b))
    unlike = [
        f"{name} {first[name]} against {second[name]}"
        for name in ("seed", *_SPLITTING)
        if first[name] != second[name]
    ]
    return f" ({', '.join(unlike)})" if unlike else ""
