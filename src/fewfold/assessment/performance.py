"""Discrimination and calibration: the usual measures beside the study's own metric."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict, cast

import numpy as np

from fewfold.assessment.estimate import Estimate, EstimateJson, as_json
from fewfold.assessment.held_out import HeldOutScores, Made, joined
from fewfold.assessment.intervals import RESAMPLING_FACTOR, estimate
from fewfold.assessment.measures import measures_for
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.metrics import METRICS, Metric
from fewfold.metrics.probabilities import AVERAGE_PRECISION, EXACT_AVERAGE_PRECISION

# Rows that understate the signal lower the held-out slope, and also make the delivered model timid,
# which raises its true slope, and without bound. So that interval reaches this much further below
# and above. See benchmarks/real_columns.py and benchmarks/survival.py.
_SLOPE_STRETCHES = 1.25, 2.25


class Performance(TypedDict, total=False):
    """The measures that fit the kind of task. `recall` has an estimate for each class."""

    accuracy: EstimateJson | None
    balanced_accuracy: EstimateJson | None
    roc_auc: EstimateJson | None
    f1_macro: EstimateJson | None
    brier: EstimateJson | None
    log_loss: EstimateJson | None
    rmse: EstimateJson | None
    mae: EstimateJson | None
    r2: EstimateJson | None
    poisson_deviance: EstimateJson | None
    harrell_c: EstimateJson | None
    uno_c: EstimateJson | None
    horizon_auc: EstimateJson | None
    horizon_brier: EstimateJson | None
    integrated_brier: EstimateJson | None
    sensitivity: EstimateJson | None
    specificity: EstimateJson | None
    recall: dict[str, EstimateJson | None]
    average_precision: EstimateJson | None
    calibration_slope: EstimateJson | None
    calibration_intercept: EstimateJson | None
    observed_over_expected: EstimateJson | None


def performance(
    target: Target,
    classes: Sequence[Label],
    made: Made,
    method: str,
    fixed_model: bool = False,
    comparisons: int = 1,
) -> Performance:
    def measured(metric: Metric) -> EstimateJson | None:
        scores = exact_scores(metric, target, made)
        return as_json(estimate(scores, method, fixed_model=fixed_model, comparisons=comparisons))

    measures, (rows, predictions) = measures_for(target), joined(made)
    found: dict[str, object] = {name: measured(METRICS[name]) for name in target.kind.measures}
    for name, one in measures.further_metrics(target, classes).items():
        found[name] = (
            {k: measured(m) for k, m in one.items()} if isinstance(one, dict) else measured(one)
        )
    factor, slope = 1.0 if fixed_model else RESAMPLING_FACTOR, None
    # Under sites, even an interval that counts them holds the true slope far too seldom.
    if target.sites is None:
        slope = measures.calibration_slope(target, rows, predictions, factor)
    found["calibration_slope"] = as_json(slope if fixed_model else _of_delivered(slope))
    if target.time is not None and not fixed_model:
        factor *= measures.later_rows_factor
    for name, level in measures.calibration_in_the_large(target, rows, predictions, factor).items():
        found[name] = as_json(level)
    return cast(Performance, found)


def _of_delivered(slope: Estimate | None) -> Estimate | None:
    """The slope of all the splits' models, with an interval for that of the delivered one."""
    if slope is None:
        return None
    below, above = (stretch * (slope.high - slope.value) for stretch in _SLOPE_STRETCHES)
    return replace(slope, low=slope.value - below, high=slope.value + above)


def exact_scores(metric: Metric, target: Target, made: Made) -> HeldOutScores:
    """`HeldOutScores.of`; but with every prediction at hand, average precision needs no bins."""
    if metric is not AVERAGE_PRECISION:
        return HeldOutScores.of(metric, target, made)
    rows = [held_out for held_out, _ in made]
    tallies = EXACT_AVERAGE_PRECISION.tally_rows(target, *joined(made))
    by_split = np.split(tallies, np.cumsum([len(held_out) for held_out in rows])[:-1])
    tallied = zip(rows, by_split, strict=True)
    return HeldOutScores.of_tallies(EXACT_AVERAGE_PRECISION, target, tallied).with_errors(made)
