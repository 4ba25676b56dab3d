"""Every diagnostic: the jobs that each effort affords, and the key "diagnostics" of result.json."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from fewfold.assessment.held_out import predictions_of
from fewfold.data.target import Target
from fewfold.diagnostics import (
    bias_variance,
    calibration,
    errors,
    learning_curve,
    remedies,
    table_statistics,
)
from fewfold.diagnostics.comparison_models import ComparisonSize, comparison_jobs
from fewfold.diagnostics.guard import guarded
from fewfold.diagnostics.markers import MarkerJson
from fewfold.diagnostics.risk_groups import SurvivalJson, held_out_survival
from fewfold.diagnostics.training_rows import TrainingRowsJob
from fewfold.execution.job import Job, JobContext
from fewfold.ledger.records import Ledger
from fewfold.metrics.plain_error import error_metric

T = TypeVar("T")


@dataclass(frozen=True)
class _Effort:
    halves: int
    half_rows: int
    comparisons: int
    comparison_size: ComparisonSize
    shares: learning_curve.Shares


_EFFORTS = {
    "quick": _Effort(5, 1_000, 10, ComparisonSize(400, 100, 10, 50), ()),
    "standard": _Effort(8, 2_000, 10, ComparisonSize(1_500, 300, 25, 200), ((0.25, 2), (0.5, 6))),
    "thorough": _Effort(
        20,
        3_000,
        30,
        ComparisonSize(5_000, 1_000, 50, 500),
        ((0.125, 8), (0.25, 8), (0.5, 20), (0.75, 8)),
    ),
}


class Diagnostics(calibration.Curves):
    """The diagnostics in result.json. A part is None where it does not apply, or failed."""

    error: str
    fit: bias_variance.FitGap | None
    decomposition: bias_variance.Decomposition | None
    learning_curve: learning_curve.LearningCurveJson | None
    flexibility: remedies.ValidationCurveJson | None
    remedies: remedies.Remedies | None
    classes: list[errors.ClassJson] | None
    markers: list[MarkerJson] | None
    missed: errors.Missed | None
    residuals: errors.Residuals | None
    survival: SurvivalJson | None
    dimensionality: table_statistics.Dimensionality | None


def diagnostic_jobs(context: JobContext, ledger: Ledger) -> list[Job]:
    """The diagnostics' jobs, once the final model and all its resamples are in the ledger."""
    jobs: list[Job] = [table_statistics.TableStatisticsJob(ledger.final.delivered.model.inputs)]
    jobs.append(TrainingRowsJob(ledger.final.delivered, ledger.header.adds_to_kept))
    if ledger.resamples:
        effort = _EFFORTS[ledger.header.plan["effort"]]
        jobs += learning_curve.learning_curve_jobs(context, ledger, effort.shares)
        jobs += table_statistics.held_out_jobs(ledger, effort.halves, effort.half_rows)
        jobs += comparison_jobs(ledger, effort.comparisons, effort.comparison_size) or ()
    return jobs


def learning_curve_length(effort: str, target: Target, resamples: int) -> int:
    """About how many jobs the learning curve will have, which outweigh the other diagnostics."""
    shares = learning_curve.shares_for(_EFFORTS[effort].shares, target, resamples)
    return sum(times for _, times in shares)


def diagnose(ledger: Ledger) -> Diagnostics:
    def part(summary: Callable[[Ledger], T], applies: bool = True) -> T | None:
        name = f'the diagnostic "{summary.__name__}"'
        return guarded(name, lambda: summary(ledger)) if applies else None

    header, scored = ledger.header, bool(ledger.resamples)
    return {
        "error": error_metric(ledger.header.metric).name,
        "fit": part(bias_variance.fit_gap, scored),
        "decomposition": part(bias_variance.decomposition, scored),
        "learning_curve": part(learning_curve.learning_curve, scored),
        "flexibility": part(remedies.flexibility, scored),
        "remedies": part(remedies.remedies, scored),
        "classes": part(errors.class_figures, scored),
        "markers": part(table_statistics.markers),
        "missed": part(errors.missed_rows, scored),
        "residuals": part(errors.residuals, scored),
        **calibration.curves(header.target, header.classes, predictions_of(ledger.resamples)),
        "survival": part(held_out_survival, scored),
        "dimensionality": part(table_statistics.dimensionality),
    }
