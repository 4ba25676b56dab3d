"""Time one outer fold without waiting for a long one: on growing parts of the table."""

import math
from dataclasses import replace

import numpy as np

from fewfold.arrays import Ints
from fewfold.data.table import Table
from fewfold.engine.attempt import attempt_here
from fewfold.engine.fitting import ResampleJob
from fewfold.engine.job import Setting
from fewfold.procedure.specification import Specification
from fewfold.resampling import derive_seed, subsample

_LONG_ENOUGH = 3.0  # Seconds. No trial follows one that took so long.
_FEWEST_ROWS, _FEWEST_FEATURES = 200, 250
_GROWTH = 3.0
_TRAINING_SHARE = 0.9


def seconds_per_fold(setting: Setting) -> tuple[float, bool]:
    """The CPU time, and whether it was measured on the whole table rather than extrapolated."""
    shapes = _shapes(setting)
    _time(setting, *shapes[0])  # Loading or compiling the kernels is paid only once.
    timed: list[tuple[int, float]] = []
    for rows, features in shapes:
        timed.append((rows * features, _time(setting, rows, features)))
        if len(timed) == len(shapes):
            return timed[-1][1], True
        if len(timed) > 1 and timed[-1][1] > _LONG_ENOUGH:
            break
    return extrapolate(timed[-2], timed[-1], math.prod(shapes[-1])), False


def extrapolate(smaller: tuple[int, float], larger: tuple[int, float], cells: int) -> float:
    """From two (cells, seconds): a line or, where time grows faster, at most a square."""
    (few, short), (many, long) = smaller, larger
    power = math.log(long / max(short, 1e-6)) / math.log(many / few)
    if power > 1:
        return long * math.pow(cells / many, min(power, 2))
    return long + max(long - short, 0) * (cells - many) / (many - few)


def _shapes(setting: Setting) -> list[tuple[int, int]]:
    """(rows, features), ascending to the whole table's."""
    table, specification = setting.task.table, setting.specification
    sizes = [c.sizes[-1] for c in specification.contenders if c.role != "all"]
    fewest_features = max(_FEWEST_FEATURES, 2 * max(*sizes, specification.scale.width or 0))
    fewest_rows = max(_FEWEST_ROWS, 20 * setting.task.target.n_classes)
    shapes = [(table.n_rows, table.n_features)]
    while True:
        rows, features = shapes[-1]
        if features >= _GROWTH * fewest_features:
            shapes.append((rows, round(features / _GROWTH)))
        elif rows >= _GROWTH * fewest_rows:
            shapes.append((round(rows / _GROWTH), features))
        else:
            return shapes[::-1]


def _time(setting: Setting, rows: int, features: int) -> float:
    task, share = setting.task, rows / setting.task.table.n_rows
    if features < task.table.n_features:
        spread = np.linspace(0, task.table.n_features - 1, features).astype(np.int64)
        chosen = np.union1d(spread, task.keep)
        task = replace(task, table=task.table.take(chosen), keep=np.searchsorted(chosen, task.keep))
    if share < 1:
        some = _some_rows(setting, share)
        table = Table(task.table.values[some], task.table.schema)
        task = replace(task, table=table, target=task.target.take(some), ids=task.ids[some])
    specification = _shrunk(setting.specification, task.table.n_features, share)
    split = subsample(task.target, _TRAINING_SHARE, derive_seed(setting.seed, "trial"))
    job = ResampleJob("trial", split, contenders=True, curves=True)
    return attempt_here(job, Setting(task, specification, setting.seed)).seconds


def _some_rows(setting: Setting, share: float) -> Ints:
    """Evenly through each class, so that none is lost. No score of a trial is ever used."""
    target = setting.task.target
    strata = np.zeros(len(target)) if target.regression else target.y
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    steps = [np.linspace(0, len(m) - 1, max(round(share * len(m)), 10)) for m in members]
    picked = [m[step.astype(np.int64)] for m, step in zip(members, steps, strict=True)]
    return np.unique(np.concatenate(picked))


def _shrunk(specification: Specification, features: int, share: float) -> Specification:
    """Caps on rows shrink with the table, so that a part is a scale model of the whole."""
    scale = specification.scale
    searched = scale.search_rows and max(round(share * scale.search_rows), _FEWEST_ROWS)
    caps = {name: max(round(share * cap), _FEWEST_ROWS) for name, cap in scale.row_caps.items()}
    contenders = tuple(
        replace(c, sizes=(features,)) if c.role == "all" else c for c in specification.contenders
    )
    scale = replace(scale, search_rows=searched, row_caps=caps)
    return replace(specification, contenders=contenders, scale=scale)
