"""What a study of this shape can afford. The rules read sizes and kinds, not feature values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fewfold.data.notice import Notice
from fewfold.data.preprocessing.fitting import most_columns
from fewfold.data.task import Task
from fewfold.learners import LEARNERS
from fewfold.selection import SELECTORS

EFFORTS = ("quick", "standard", "thorough")


class _Resampling(NamedTuple):
    outer_folds: int
    outer_repeats: int
    inner_folds: int
    half_samples: int


# Each triple below is for quick, standard and thorough.
_ORDINARY = (_Resampling(10, 1, 5, 10), _Resampling(10, 3, 5, 20), _Resampling(10, 5, 5, 50))
_LONG = (_Resampling(5, 1, 3, 6), _Resampling(10, 1, 3, 10), _Resampling(10, 3, 5, 20))
_WIDE = (_Resampling(5, 1, 3, 6), _Resampling(10, 1, 5, 10), _Resampling(10, 3, 5, 20))
_TALL = (_Resampling(5, 1, 3, 6), _Resampling(5, 1, 3, 8), _Resampling(10, 1, 5, 10))
# On up to FEW_ROWS, one draw of inner folds leaves much to luck, and more are cheap unless wide.
_INNER_REPEATS, _INNER_REPEATS_IF_WIDE = (1, 2, 3), (1, 1, 3)
_SEARCH_ROWS = (20_000, 40_000, 100_000)
_SCREEN_CELLS = (500_000, 1_000_000, 2_500_000)
_WIDEST_SCREEN = (1_000, 2_000, 5_000)
_NARROWEST_SCREEN = (200, 300, 500)

FEW_ROWS, ORDINARY_ROWS, LONG_ROWS = 300, 1_200, 10_000
WIDE_FEATURES = 1_000
_SCREENED_CELLS, _WIDE_CELLS = 10_000_000, 20_000_000
_SCREENED_COLUMNS = 1_000
# One inner fold is enough where it holds out so many units.
_HOLD_OUT_UNITS = (2_000, 5_000, math.inf)
HOLD_OUT_PARTS = 3
# A subsample grows to hold this many rows of the rarest class, or the search could not learn it.
_RARE_CLASS_ROWS = 200


@dataclass(frozen=True)
class Budget:
    """How much a study resamples, and how much of the table its searches see.

    inner_folds: 1 stands for a single hold-out, of one in `HOLD_OUT_PARTS` units.
    width: where set, only so many features of a training set, and the kept ones, are encoded as
        a matrix. All features then go to `svm` alone.
    search_rows: where set, the inner folds and the selectors work on about so many rows.
    widths, row_caps: tighter limits, by the selector's name.
    notices: what was adapted, in words.
    curves: whether each outer split refits every contender at each size, and not just the best.
    """

    outer_folds: int = 10
    outer_repeats: int = 3
    inner_folds: int = 5
    half_samples: int = 20
    inner_repeats: int = 1
    width: int | None = None
    search_rows: int | None = None
    widths: Mapping[str, int] = field(default_factory=dict)
    row_caps: Mapping[str, int] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    curves: bool = True

    def rows_for(self, selector: str) -> int | None:
        return self.row_caps.get(selector, self.search_rows)


def budget_for(task: Task, effort: str) -> Budget:
    level, rows, features = EFFORTS.index(effort), task.table.n_rows, task.table.n_features
    resampling, width = _resampling(task)[level], _width(task, level)
    search_rows = _row_cap(task, _SEARCH_ROWS[level])
    if ample := _held_out_units(task, resampling, search_rows) >= _HOLD_OUT_UNITS[level]:
        # Periods differ by more than chance, so no one of them can stand for the others.
        resampling = resampling._replace(inner_folds=1 if task.target.time is None else 2)
    row_caps = {
        name: _row_cap(task, s.most_rows[level]) for name, s in SELECTORS.items() if s.most_rows
    }
    repeated = rows <= FEW_ROWS and resampling == _ORDINARY[level] and task.target.time is None
    repeats = _INNER_REPEATS if features <= WIDE_FEATURES else _INNER_REPEATS_IF_WIDE
    notices = []
    if resampling != _ORDINARY[level]:
        notices.append(_fewer_splits(task, resampling, _ORDINARY[level]))
    if width is not None:
        notices.append(_screened(task, width))
    if search_rows < rows:
        notices.append(_subsampled(search_rows))
    widths = {name: s.most_features[level] for name, s in SELECTORS.items() if s.most_features}
    return Budget(
        *resampling,
        repeats[level] if repeated else 1,
        width,
        search_rows if search_rows < rows else None,
        {name: limit for name, limit in widths.items() if limit < (width or features)},
        {name: cap for name, cap in row_caps.items() if cap < min(rows, search_rows)},
        tuple(notices),
        curves=not ample,
    )


def note(code: str, message: str) -> Notice:
    return Notice(code, message, severity="note")


def _resampling(task: Task) -> tuple[_Resampling, ...]:
    rows = task.table.n_rows
    if rows > LONG_ROWS:
        return _TALL
    if rows * most_columns(task.table.schema) > _WIDE_CELLS:
        return _WIDE
    return _LONG if rows > ORDINARY_ROWS else _ORDINARY


def _held_out_units(task: Task, resampling: _Resampling, search_rows: int) -> float:
    """How many units one inner hold-out would have: sites, or else groups or rows.

    Where a class is rare, the hold-out is worth no more than ten times that class's units.
    """
    target = task.target if task.target.sites is None else task.target.by_site
    share = min(1 - 1 / resampling.outer_folds, search_rows / len(target)) / HOLD_OUT_PARTS
    rarest = target.strata.unit_counts[target.strata.present].min()
    return share * min(target.n_units, 10 * int(rarest))


def _width(task: Task, level: int) -> int | None:
    table, columns = task.table, most_columns(task.table.schema)
    large, wide = table.n_rows * columns > _SCREENED_CELLS, columns > _SCREENED_COLUMNS
    if not ((large and (wide or table.sparse)) or (wide and table.n_rows > ORDINARY_ROWS)):
        return None
    affordable = _SCREEN_CELLS[level] // table.n_rows // 100 * 100
    width = min(max(affordable, _NARROWEST_SCREEN[level]), _WIDEST_SCREEN[level])
    return width if width < table.n_features else None


def _row_cap(task: Task, usual: int) -> int:
    """A subsample's size: `usual`, grown up to fivefold to hold enough of the rarest class."""
    strata = task.target.strata
    needed = _RARE_CLASS_ROWS * len(strata) / strata.counts[strata.present].min()
    return min(max(usual, math.ceil(needed / 1_000) * 1_000), 5 * usual)


def _fewer_splits(task: Task, used: _Resampling, usual: _Resampling) -> Notice:
    def described(plan: _Resampling) -> str:
        inner = f"{plan.inner_folds} inner folds" if plan.inner_folds > 1 else "one inner hold-out"
        return (
            f"{plan.outer_folds} x {plan.outer_repeats} outer folds, {inner} and "
            f"{plan.half_samples} half-samples"
        )

    return note(
        "fewer-splits",
        f"with {task.table.n_rows:,} rows and {task.table.n_features:,} features, this effort "
        f"plans {described(used)}, where a small table gets {described(usual)}.",
    )


def svm_fits(task: Task) -> bool:
    """Whether the linear svm, which alone can read all of a screened table, fits this task."""
    return task.target.kind in LEARNERS["svm"].kinds


def _screened(task: Task, width: int) -> Notice:
    whole = "Only the linear svm" if svm_fits(task) else "No model"
    return note(
        "screened",
        f"selectors chose among the {width:,} of {task.table.n_features:,} features with the "
        "highest F statistic, found afresh in every training set. A feature that matters only "
        f"together with others can be missed. {whole} was fitted to all features.",
    )


def _subsampled(rows: int) -> Notice:
    return note(
        "subsampled",
        f"features, sizes and settings were chosen on a random {rows:,} or so rows of each "
        "training set. Models were then fitted to all of its rows.",
    )
