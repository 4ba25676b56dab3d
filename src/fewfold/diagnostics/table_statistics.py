"""The jobs that measure the table without a model, for the Bayes error, markers and distances.

A part of a record that is None does not apply, or failed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from fewfold.arrays import Ints
from fewfold.assessment.stability import chosen_on
from fewfold.data.kinds import CLASSIFICATION
from fewfold.diagnostics.bayes_error import (
    BayesBounds,
    BayesFloor,
    BayesJson,
    bounds_summary,
    floor_summary,
    held_out_floor,
    measure_bounds,
    measure_floor,
)
from fewfold.diagnostics.distances import (
    Concentration,
    DistancesJson,
    distances_summary,
    measure_concentration,
    squared_distances,
    untied,
)
from fewfold.diagnostics.guard import for_kinds, guarded, unweighted_only
from fewfold.diagnostics.markers import Marker, MarkerJson, find_markers, marker_summary
from fewfold.diagnostics.remedies import Comparisons, Remedy
from fewfold.diagnostics.sampling import affordable_rows, thinned
from fewfold.execution.job import Job, JobContext
from fewfold.ledger.records import JobKind, Ledger
from fewfold.resampling import derive_seed, halved
from fewfold.storage import storable

_MOST_CONFLICTS = 50
_DISTANCE_ROWS = 200
_MARKER_ROWS = 5_000


@storable("table-survey")
@dataclass(frozen=True)
class TableStatistics:
    """Measures of all rows. `chosen_floor` is on the delivered features."""

    floor: BayesFloor | None
    chosen_floor: BayesFloor | None
    concentration: Concentration | None
    markers: tuple[Marker, ...] | None


@storable("held-out-survey")
@dataclass(frozen=True)
class HeldOutStatistics:
    """Measures of one resample's held-out rows, on the features that its training rows chose."""

    floor: BayesFloor | None
    bounds: BayesBounds | None
    concentration: Concentration | None


@dataclass(frozen=True)
class TableStatisticsJob:
    """What can be measured on all rows without fitting. `chosen` are the delivered features."""

    chosen: Ints
    key: str = JobKind.TABLE_STATISTICS.key()

    def run(self, context: JobContext) -> TableStatistics:
        task, seed = context.task, derive_seed(context.seed, self.key)
        features = np.arange(task.table.n_features)
        spread = guarded("distances", lambda: _concentration(context, task.rows, features, seed))
        markers = _markers(context, seed)
        floor, narrowed = _floor(context, features), 0 < len(self.chosen) < len(features)
        return TableStatistics(
            floor, _floor(context, self.chosen) if narrowed else None, spread, markers
        )


@dataclass(frozen=True)
class HeldOutStatisticsJob:
    """Choose features on half of the units, and measure them on the other half."""

    key: str
    contender: int
    size: int
    most_rows: int

    def run(self, context: JobContext) -> HeldOutStatistics | None:
        return guarded("the statistics of the chosen features", lambda: self._measure(context))

    def _measure(self, context: JobContext) -> HeldOutStatistics | None:
        task, seed = context.task, derive_seed(context.seed, self.key)
        features, rows = np.arange(task.table.n_features), task.rows
        narrowed = self.size < len(features)
        if narrowed:
            split = halved(task.target, seed)
            if split is None:
                return None
            chosen = chosen_on(context, split.train, self.contender, self.size, seed)
            features, rows = np.sort(chosen), split.test
        spread = _concentration(context, rows, features, seed) if narrowed else None
        bounds = _bounds(context, rows, self.most_rows, features, seed)
        return HeldOutStatistics(
            _floor(context, features, rows) if narrowed else None, bounds, spread
        )


@for_kinds(CLASSIFICATION)
@unweighted_only
def _floor(context: JobContext, features: Ints, rows: Ints | None = None) -> BayesFloor | None:
    """The Bayes floor on these rows. Only for all rows (None) does it list the conflicts."""

    def measure() -> BayesFloor:
        table, y = context.task.table, context.task.target.y
        values = table.values if len(features) == table.n_features else table.values[:, features]
        if rows is None:
            return measure_floor(values, y, _MOST_CONFLICTS)
        return measure_floor(values[rows], y[rows], 0)

    return guarded("the count of identical rows", measure)


def _concentration(
    context: JobContext, rows: Ints, features: Ints, seed: int
) -> Concentration | None:
    task = context.task
    rows = thinned(task.target, rows, affordable_rows(_DISTANCE_ROWS, len(features)), seed)
    return measure_concentration(squared_distances(task.table, rows, features), len(features))


@for_kinds(CLASSIFICATION)
@unweighted_only
def _markers(context: JobContext, seed: int) -> tuple[Marker, ...] | None:
    task = context.task
    most = affordable_rows(_MARKER_ROWS, task.table.n_features)
    rows = thinned(task.target, task.rows, most, seed)
    return guarded("the search for markers", lambda: find_markers(task.table, task.target, rows))


@for_kinds(CLASSIFICATION)
@unweighted_only
def _bounds(
    context: JobContext, rows: Ints, most_rows: int, features: Ints, seed: int
) -> BayesBounds | None:
    rows = thinned(context.task.target, rows, affordable_rows(most_rows, len(features)), seed)
    distances = untied(squared_distances(context.task.table, rows, features), seed)
    return measure_bounds(distances, context.task.target.take(rows), len(features))


def held_out_jobs(ledger: Ledger, most: int, most_rows: int) -> Iterator[Job]:
    """Jobs for the delivered model's kind of subset or, if that is empty, the best selector's."""
    final = ledger.final
    contender, size = final.contender, len(final.delivered.model.features)
    if size == 0 and final.leader is not None:
        contender, size = final.leader, len(final.leader_features)
    times = min(most, max(ledger.header.plan["half_samples"] // 2, 2))
    if ledger.header.target.time is not None or size == len(ledger.header.features):
        times = 1
    for number in range(times if size else 0):
        yield HeldOutStatisticsJob(
            JobKind.HELD_OUT_STATISTICS.key(number), contender, size, most_rows
        )


class Dimensionality(TypedDict):
    rows_per_feature: float
    rows_per_chosen_feature: float | None
    distances: DistancesJson | None
    distances_on_chosen: DistancesJson | None
    knn: Remedy | None


def bayes(ledger: Ledger) -> BayesJson | None:
    """The Bayes error's floor and bounds; None where the rows have no classes to conflict."""
    whole = ledger.record(JobKind.TABLE_STATISTICS, TableStatistics)
    if whole is None or whole.floor is None:
        return None
    held_out, chosen = (
        ledger.records(JobKind.HELD_OUT_STATISTICS, HeldOutStatistics),
        whole.chosen_floor,
    )
    return {
        **floor_summary(ledger.header, whole.floor),
        "chosen_features": floor_summary(ledger.header, chosen) if chosen else None,
        "held_out": held_out_floor([part.floor for part in held_out if part.floor]),
        "bounds": bounds_summary([part.bounds for part in held_out if part.bounds]),
    }


def markers(ledger: Ledger) -> list[MarkerJson] | None:
    whole = ledger.record(JobKind.TABLE_STATISTICS, TableStatistics)
    if whole is None or whole.markers is None:
        return None
    return [marker_summary(ledger.header, marker) for marker in whole.markers]


def dimensionality(ledger: Ledger) -> Dimensionality:
    """Whether the features are too many for the rows."""
    rows, features = len(ledger.header.target), len(ledger.header.features)
    chosen = len(ledger.final.delivered.model.features)
    whole = ledger.records(JobKind.TABLE_STATISTICS, TableStatistics)
    held_out = ledger.records(JobKind.HELD_OUT_STATISTICS, HeldOutStatistics)
    return {
        "rows_per_feature": rows / features,
        "rows_per_chosen_feature": rows / chosen if chosen else None,
        "distances": distances_summary([s.concentration for s in whole if s.concentration]),
        "distances_on_chosen": distances_summary(
            [s.concentration for s in held_out if s.concentration]
        ),
        "knn": Comparisons(ledger).remedy("knn-all", "knn-selected"),
    }
