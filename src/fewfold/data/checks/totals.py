"""Counts whose row totals follow the target, so that every feature seems to matter."""

import re

import numpy as np
from scipy.sparse import csr_array

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.checks.batch import association
from fewfold.data.checks.crossing import target_bands
from fewfold.data.decisions import for_each, stop
from fewfold.data.notice import Notice, Remedy
from fewfold.data.table import Schema, Table, blocks
from fewfold.data.task import Task

_FEWEST_COUNTS, _MOST_ROWS, _MOST_FEATURES = 20, 1000, 4000
_NEARLY_ALL = 0.9
_LEAST_TOP, _LEAST_RATIO = 20, 1.15
_NO_COUNT = re.compile(r"(?i)age|bmi|weight|height|year")
_LEVEL, _NOTABLE = 0.005, 0.05


def total_notices(task: Task) -> list[Notice]:
    """Each file is judged alone, since one may hold counts and the next concentrations."""
    schema = task.table.schema
    files, first = np.array(schema.info.file, object), np.ones(len(schema.names), bool)
    notices = []
    for file in schema.info.files[1:]:
        notices += _file_notices(task, files == file.name, file.name)
        first &= files != file.name
    return _file_notices(task, first, None) + notices


def _file_notices(task: Task, own: Bools, file: str | None) -> list[Notice]:
    rows = task.rows[:: -(-len(task.rows) // _MOST_ROWS)]
    counts, others = _count_features(task.table.schema, own)
    if not counts.any() or (totals := _totals(task.table, rows, np.flatnonzero(counts))) is None:
        return []
    bands, labels = target_bands(task)
    share, p_value = association(bands[rows], totals, False, task.target.units[rows])
    medians = {labels[band]: np.median(totals[bands[rows] == band]) for band in set(bands[rows])}
    low, *_, high = sorted([*medians, *medians], key=lambda label: medians[label])
    if p_value >= _LEVEL or share < _NOTABLE or medians[high] <= _LEAST_RATIO * medians[low]:
        return []
    deep, shallow = (rows[bands[rows] == labels.index(label)] for label in (high, low))
    if not _rise_together(task.table, deep, shallow, np.flatnonzero(counts)):
        return []
    where = f' of "{file}"' if file else ""
    message = (
        f"the features{where} look like counts, and their row totals follow the target: the "
        f"median is {medians[high]:,.0f} in {high} and {medians[low]:,.0f} in {low}. If that is "
        "sequencing depth or sample size, any feature will seem to matter."
    )
    raw = for_each("--raw", (task.table.schema.names[j] for j in np.flatnonzero(others)))
    remedy = Remedy("it is", ("--normalise", "total", *raw))
    if file:
        remedy = Remedy("it is, put :normalise=total after that file's path in --join", raw)
    return [
        stop("row-totals", message, (), remedy, unless="the totals are part of what is studied")
    ]


def _rise_together(table: Table, deep: Ints, shallow: Ints, features: Ints) -> bool:
    """Whether nearly all common features are higher in the deeper rows, as depth would have it."""
    features = features[:: -(-len(features) // _MOST_FEATURES)]
    cells = [
        np.log1p(table.schema.unlogged(table.dense(rows, features), features))
        for rows in (deep, shallow)
    ]
    high, low = (np.nan_to_num(part).mean(axis=0) for part in cells)
    common = high + low >= np.quantile(high + low, 0.75)
    return bool(np.mean(high[common] > low[common]) >= _NEARLY_ALL)


def _count_features(schema: Schema, own: Bools) -> tuple[Bools, Bools]:
    """Which of these features are counts, and which other amounts; none unless most are counts.

    A count is a whole number on a scale without an upper end.
    """
    high, none = schema.unlogged(schema.high), np.zeros(len(schema.names), bool)
    numeric = (schema.high > schema.low) & own
    numeric[list(schema.levels)] = False
    numeric &= (high > 1 + 1e-9) & (True if schema.raw is None else ~schema.raw)
    counts = (
        numeric & (schema.low >= 0) & (np.abs(high - high.round()) < 1e-9 * np.maximum(high, 1e3))
    )
    fewest = max(_FEWEST_COUNTS, 0.8 * (numeric.sum() + own[list(schema.levels)].sum()))
    if any(own[scaling.scaled].any() for scaling in schema.normalisations) or counts.sum() < fewest:
        return none, none
    # Ratings and pixels have a top, which several columns reach.
    tops = high[counts].round()
    if tops.max() < _LEAST_TOP or (tops == tops.max()).sum() > max(3, counts.sum() / 50):
        return none, none
    personal = np.array([bool(_NO_COUNT.fullmatch(name)) for name in schema.names]) & numeric
    return counts & ~personal, (numeric & ~counts) | personal


def _totals(table: Table, rows: Ints, features: Ints) -> Floats | None:
    """Each row's sum of these features."""
    schema, totals, by_feature = table.schema, np.zeros(len(rows)), 0.0
    if table.sparse:
        part = csr_array(table.values[rows][:, features])
        part.data = np.nan_to_num(schema.unlogged(part.data, features[part.indices]))
        totals, by_feature = part.sum(axis=1), part.sum(axis=0)
    for run in () if table.sparse else blocks(len(rows), len(features)):
        cells = np.nan_to_num(schema.unlogged(table.dense(rows[run], features), features))
        totals[run], by_feature = cells.sum(axis=1), by_feature + cells.sum(axis=0)
    # A total that is mostly one column, such as an income, is just that column.
    return totals.round(3) if 2 * np.max(by_feature) < totals.sum() else None
