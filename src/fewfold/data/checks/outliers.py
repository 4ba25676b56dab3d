"""Notices of outliers, such as -999 for a blank, in features or target, and of a skewed target."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Bools, Floats
from fewfold.data.decisions import stop
from fewfold.data.kinds import COUNT
from fewfold.data.notice import Notice, Remedy
from fewfold.data.preprocessing.fitting import outlier_candidates
from fewfold.data.preprocessing.outliers import has_long_tail, inlier_ends, inlier_range
from fewfold.data.task import Task
from fewfold.errors import counted

_CODE = re.compile(r"-?9{2,}(\.9+)?|-9")
_CODE_GAP, _SLIP_GAP = 3, 5
_MOST_COLUMNS = 200
_FEWEST_ROWS = 30


class _Outlier(NamedTuple):
    """A column's farthest outlier, its number of outliers, and the range of its other cells.

    faulty: whether the cell is hardly a true value. held: whether models limit it.
    """

    name: str
    row: int
    value: float
    cells: int
    low: float
    high: float
    faulty: bool
    held: bool

    @property
    def is_code(self) -> bool:
        return _is_code(self.value)


def cell_notices(task: Task) -> list[Notice]:
    found, total = _in_features(task)
    faulty = _faulty(found, total, task.table.n_features)
    if not (shown := faulty or found):
        return []
    held = "Models limit a rare cell like that to near the others' range. "
    if not all(outlier.held for outlier in shown):
        held = "A value too common or too near to be limited is taken as it is. "
    message = f"{_named(task, shown, len(faulty) or total)}. {held}{_remedy(shown)}"
    return [Notice("wild-cells", message, tuple(outlier.name for outlier in shown), "note")]


def _faulty(found: list[_Outlier], total: int, features: int) -> list[_Outlier]:
    """The outliers that are likely errors.

    Among many columns, or where many have outliers, only a code for a blank counts.
    """
    if total <= 3 and features <= _MOST_COLUMNS:
        return [outlier for outlier in found if outlier.faulty]
    codes = [outlier for outlier in found if outlier.is_code]
    habitual = 2 * len(codes) > min(total, _MOST_COLUMNS)
    # Among many counts, a far one is now and then 99 or 999 by chance.
    return [outlier for outlier in codes if habitual or not 0 < outlier.value <= 999]


def target_notices(task: Task) -> list[Notice]:
    y, notices = task.target.y, []
    outlier = _outlier_in(task.target_name, y, *inlier_ends(y))
    if outlier is not None:
        notices.append(_far_target(task, outlier))
        y = y[(y >= outlier.low) & (y <= outlier.high)] if outlier.faulty else y
    if task.target.kind != COUNT and has_long_tail(y):
        message = (
            f'the target "{task.target_name}" has a long upper tail: its median is '
            f"{np.median(y):,.6g} and its largest value {y.max():,.10g}, so a few rows steer the "
            "fit. Try --log-target; predictions and scores stay in the same unit."
        )
        notices.append(Notice("skewed-target", message, (), "note"))
    return notices


def _far_target(task: Task, outlier: _Outlier) -> Notice:
    message = (
        f"in the target, {_named(task, [outlier], 1)}. It is scored as it is, so it can swamp the "
        "estimate."
    )
    if not outlier.faulty:
        return Notice("wild-target", f"{message} {_remedy([outlier])}", severity="note")
    y = task.target.y
    far = ",".join(
        repr(float(v)).removesuffix(".0")
        for v in np.unique(y[(y < outlier.low) | (y > outlier.high)])
    )
    remedy = Remedy(
        "it is a slip, correct it or leave it out", ("--where", f"{task.target_name}!={far}")
    )
    return stop("wild-target", message, (), remedy, unless="it is a true value")


def _in_features(task: Task) -> tuple[list[_Outlier], int]:
    """Columns with outliers, farthest first, and how many there are, examined or not."""
    table, schema = task.table, task.table.schema
    inliers = np.stack([schema.low, schema.high])
    suspects = outlier_candidates(table.values, task.rows)
    inliers[:, suspects] = inlier_range(table.values, task.rows, suspects)
    gaps = np.maximum(inliers[0] - schema.low, schema.high - inliers[1])
    coded = _ends_in_code(schema.unlogged(np.stack([schema.low, schema.high])))
    wanted = (gaps > 0) | coded
    wanted[list(schema.levels)] = False
    for scaling in schema.normalisations:  # These are no longer the cells of the file.
        wanted &= ~scaling.scaled
    features = np.flatnonzero(wanted)
    far = gaps[features] / np.maximum(np.diff(inliers[:, features], axis=0)[0], 1e-300)
    examined = features[np.lexsort((-far, ~coded[features]))[:_MOST_COLUMNS]]

    def each() -> Iterator[_Outlier | None]:
        for j, cells in zip(examined, table.dense(features=examined).T, strict=True):
            low, high = schema.unlogged(inliers[:, j], j)
            yield _outlier_in(schema.names[j], schema.unlogged(cells, j), low, high)

    found = [outlier for outlier in each() if outlier is not None]
    return found, len(found) + int((gaps[np.setdiff1d(features, examined)] > 0).sum())


def _ends_in_code(ends: Floats) -> Bools:
    nines = 10.0 ** np.arange(1, 10) - 1
    return np.asarray(np.isin(ends.round(4), [*nines[1:], *-nines]).any(axis=0))


def _is_code(value: float) -> bool:
    return bool(_CODE.fullmatch(f"{value:.10g}"))


def _outlier_in(name: str, cells: Floats, low: float, high: float) -> _Outlier | None:
    """The column's farthest outlier, if any. Models clip nothing between `low` and `high`."""
    outside = (cells < low) | (cells > high)
    if not (held := bool(outside.any())):
        outside = np.isin(cells, [end for end in (low, high) if _is_code(end)])
    others = cells[~outside & ~np.isnan(cells)]
    if not outside.any() or len(others) == 0 or np.ptp(others) == 0:
        return None
    low, median, high = np.quantile(others, [0, 0.5, 1])
    gaps = np.where(outside, np.maximum(low - cells, cells - high), 0.0) / (high - low)
    row = int(gaps.argmax())
    value, gap = float(cells[row]), gaps[row]
    if not held and gap <= _CODE_GAP:
        return None
    near, far = (high - median, median - low)[:: 1 if value > high else -1]
    slip = gap > _SLIP_GAP and near <= 3 * far and len(cells) >= _FEWEST_ROWS
    return _Outlier(name, row, value, int(outside.sum()), low, high, _is_code(value) or slip, held)


def _named(task: Task, found: list[_Outlier], total: int) -> str:
    def cell(outlier: _Outlier) -> str:
        row = f'"{task.ids[outlier.row]}"' if task.id_name else task.ids[outlier.row]
        more = f" (one of {outlier.cells:,} such cells)" * (outlier.cells > 1)
        return (
            f'column "{outlier.name}", row {row}: {outlier.value:.10g}{more} is far from the '
            f"others, {outlier.low:.6g} to {outlier.high:.6g}"
        )

    rest = f"; likewise in {counted(total - 3, 'more column')}" * (total > 3)
    return "; ".join(map(cell, found[:3])) + rest


def _remedy(found: list[_Outlier]) -> str:
    spelt = ",".join(dict.fromkeys(f"{outlier.value:.10g}" for outlier in found if outlier.is_code))
    if not spelt:
        return "If it is a slip, correct the cell or empty it."
    return f"Correct it, or pass --missing={spelt} to read that as a blank in every column."
