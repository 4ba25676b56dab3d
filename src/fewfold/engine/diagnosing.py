"""The jobs behind the diagnostics."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from fewfold.arrays import Ints
from fewfold.diagnostics.association import find_markers
from fewfold.diagnostics.bounds import BayesBounds, measure_bounds
from fewfold.diagnostics.distances import (
    Concentration,
    measure_concentration,
    squared_distances,
    untied,
)
from fewfold.diagnostics.floor import BayesFloor, measure_floor
from fewfold.diagnostics.guard import guarded
from fewfold.diagnostics.held_out import assessed
from fewfold.diagnostics.pieces import affordable_rows, thinned
from fewfold.diagnostics.records import HeldOutSurvey, Lesson, Survey
from fewfold.diagnostics.shares import halved, share_splits
from fewfold.engine.fitting import ResampleJob
from fewfold.engine.follow_ups import chosen_on
from fewfold.engine.job import Job, Setting
from fewfold.engine.remedying import ProbeJob, ProbeSize
from fewfold.ledger.records import Ledger, job_key
from fewfold.resampling import Split, derive_seed

_MOST_CONFLICTS = 50
_DISTANCE_ROWS = 200
_MARKER_ROWS = 5_000
_LESSON_TEST_ROWS = 10_000
_FEWEST_LESSON_ROWS, _FEWEST_LESSON_UNITS = 12, 6
_WIDE_FEATURES, _WIDE_PROBES = 20_000, 3


@dataclass(frozen=True)
class _Budget:
    """lessons: for each share of the rows, how often the whole procedure is run on it."""

    surveys: int
    survey_rows: int
    probes: int
    probe: ProbeSize
    lessons: tuple[tuple[float, int], ...]


_BUDGETS = {
    "quick": _Budget(5, 1_000, 10, ProbeSize(400, 100, 10, 50), ()),
    "standard": _Budget(8, 2_000, 10, ProbeSize(1_500, 300, 25, 200), ((0.25, 2), (0.5, 6))),
    "thorough": _Budget(
        20,
        3_000,
        30,
        ProbeSize(5_000, 1_000, 50, 500),
        ((0.125, 8), (0.25, 8), (0.5, 20), (0.75, 8)),
    ),
}
# A study of few resamples, as on a long table, cannot afford many more.
_MANY_RESAMPLES, _FEW_LESSONS = 20, ((0.25, 4), (0.5, 1))


def diagnostic_jobs(setting: Setting, ledger: Ledger, effort: str) -> list[Job]:
    """Called once the final model and all its resamples are in the ledger."""
    jobs: list[Job] = [SurveyJob(np.sort(ledger.final.delivered.model.features))]
    if assessed(ledger):
        budget = _BUDGETS[effort]
        jobs += [*_lessons(setting, ledger, budget), *_surveys(ledger, budget)]
        jobs += _probes(ledger, budget)
    return jobs


def _lessons(setting: Setting, ledger: Ledger, budget: _Budget) -> Iterator[Job]:
    task, wanted, numbers = setting.task, budget.lessons, count()
    target = task.target
    if wanted and len(assessed(ledger)) < _MANY_RESAMPLES:
        wanted = _FEW_LESSONS
    if wanted and target.time is not None:
        wanted += ((1.0, 1),)
    # All lessons are tested on the same rows, so that their predictions can be compared.
    tested = thinned(target, task.rows, _LESSON_TEST_ROWS, derive_seed(setting.seed, "tested"))
    for share, times in wanted:
        seed = derive_seed(setting.seed, "lesson", str(share))
        for train, test in share_splits(target, share, times, seed):
            units, test = len(np.unique(target.units[train])), np.intersect1d(test, tested)
            if len(train) >= _FEWEST_LESSON_ROWS and units >= _FEWEST_LESSON_UNITS and len(test):
                yield LessonJob(job_key("lesson", next(numbers)), share, Split(train, test))


def _surveys(ledger: Ledger, budget: _Budget) -> Iterator[Job]:
    """On the delivered model's kind of subset or, if that is empty, on the best selector's."""
    final = ledger.final
    contender, size = final.contender, len(final.delivered.model.features)
    if size == 0 and final.leader is not None:
        contender, size = final.leader, len(final.leader_features)
    times = min(budget.surveys, max(ledger.header.plan["half_samples"] // 2, 2))
    if ledger.header.target.time is not None or size == len(ledger.header.features):
        times = 1
    for number in range(times if size else 0):
        yield UnseenJob(job_key("unseen", number), contender, size, budget.survey_rows)


def _probes(ledger: Ledger, budget: _Budget) -> Iterator[Job]:
    final = ledger.final
    most = budget.probes if len(ledger.header.features) <= _WIDE_FEATURES else _WIDE_PROBES
    for number, resample in enumerate(assessed(ledger)[:most]):
        split, key = Split(resample.train, resample.test), job_key("probe", number)
        yield ProbeJob(key, split, resample.features, final.contender, budget.probe)


@dataclass(frozen=True)
class SurveyJob:
    """What can be measured on all rows without fitting. `chosen` are the delivered features."""

    chosen: Ints
    key: str = "table"

    def run(self, setting: Setting) -> Survey:
        task, seed = setting.task, derive_seed(setting.seed, self.key)
        table, target, features = task.table, task.target, np.arange(task.table.n_features)
        spread = guarded("distances", lambda: _concentration(setting, task.rows, features, seed))
        if target.regression:
            return Survey(None, None, spread, None)
        rows = thinned(target, task.rows, affordable_rows(_MARKER_ROWS, len(features)), seed)
        markers = guarded("the search for markers", lambda: find_markers(table, target, rows))
        floor, narrowed = _floor(setting, features), 0 < len(self.chosen) < len(features)
        return Survey(floor, _floor(setting, self.chosen) if narrowed else None, spread, markers)


@dataclass(frozen=True)
class UnseenJob:
    """Choose features on half of the units, and measure them on the other half."""

    key: str
    contender: int
    size: int
    most_rows: int

    def run(self, setting: Setting) -> HeldOutSurvey | None:
        return guarded("the survey of the chosen features", lambda: self._survey(setting))

    def _survey(self, setting: Setting) -> HeldOutSurvey | None:
        task, seed = setting.task, derive_seed(setting.seed, self.key)
        features, rows = np.arange(task.table.n_features), task.rows
        narrowed = self.size < len(features)
        if narrowed:
            split = halved(task.target, seed)
            if split is None:
                return None
            chosen = chosen_on(setting, split.train, self.contender, self.size, seed)
            features, rows = np.sort(chosen), split.test
        spread = _concentration(setting, rows, features, seed) if narrowed else None
        if task.target.regression:
            return HeldOutSurvey(None, None, spread)
        few = thinned(task.target, rows, affordable_rows(self.most_rows, len(features)), seed)
        bounds = _bounds(setting, few, features, seed)
        return HeldOutSurvey(_floor(setting, features, rows) if narrowed else None, bounds, spread)


@dataclass(frozen=True)
class LessonJob:
    """The whole procedure on a share of the rows."""

    key: str
    share: float
    split: Split

    def run(self, setting: Setting) -> Lesson | None:
        job = ResampleJob(self.key, self.split)
        return guarded("the learning curve", lambda: Lesson(self.share, job.run(setting)))


def _floor(setting: Setting, features: Ints, rows: Ints | None = None) -> BayesFloor | None:
    """With the conflicts only where `rows` is None, which means all."""

    def measure() -> BayesFloor:
        table, y = setting.task.table, setting.task.target.y
        values = table.values if len(features) == table.n_features else table.values[:, features]
        if rows is None:
            return measure_floor(values, y, _MOST_CONFLICTS)
        return measure_floor(values[rows], y[rows], 0)

    return guarded("the count of identical rows", measure)


def _concentration(setting: Setting, rows: Ints, features: Ints, seed: int) -> Concentration | None:
    task = setting.task
    rows = thinned(task.target, rows, affordable_rows(_DISTANCE_ROWS, len(features)), seed)
    return measure_concentration(squared_distances(task.table, rows, features), len(features))


def _bounds(setting: Setting, rows: Ints, features: Ints, seed: int) -> BayesBounds | None:
    distances = untied(squared_distances(setting.task.table, rows, features), seed)
    return measure_bounds(distances, setting.task.target.take(rows), len(features))
