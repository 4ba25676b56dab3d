"""The parts of calibration that the kinds of outcome share."""

from collections.abc import Callable
from typing import Literal, NotRequired, TypedDict

import numpy as np

from fewfold.arrays import Floats, Ints, distinct
from fewfold.assessment.estimate import LEVEL, Estimate, as_json, t_quantile
from fewfold.assessment.serial import serial_factor
from fewfold.data.target import Target

HELD_OUT = "held-out predictions"
# Under time order, the delivered model's risks are calibrated on the very rows that were held out,
# so their luck moves the estimate one way and the truth the other. See benchmarks/time_order.py.
LATER_ROWS_FACTOR = 2.5
# An intercept under this, in log-odds, log risk or the target's spread, matters little.
NOTABLE_INTERCEPT = 0.2


class Expected(TypedDict):
    """The rows of the class `label` and the sum of its probabilities; for a number, both means.

    For a count, they are the observed and the expected total.

    horizon: only for survival, where they are the observed and the mean predicted risk by then.
    total_weight: only for weighted rows: what their weights were scaled to add up to.
    verdict: whether the predictions are too high or too low by more than chance.
    notable: whether they also are so by enough to matter.
    """

    label: str | None
    observed: float
    expected: float
    verdict: Literal["too high", "too low", "within chance", "undefined"]
    notable: bool
    horizon: NotRequired[float]
    total_weight: NotRequired[int]


def unjudged(label: str | None, observed: float, expected: float) -> Expected:
    return {
        "label": label,
        "observed": float(observed),
        "expected": float(expected),
        "verdict": "undefined",
        "notable": False,
    }


def judged_by_intercept(
    tested: Target,
    label: str | None,
    observed: float,
    expected: float,
    intercept: Estimate | None,
    unit: float = 1.0,
) -> Expected:
    """`unit` is that in which the size of the calibration intercept is judged."""
    one, shift = unjudged(label, observed, expected), as_json(intercept)
    if shift and shift["low"] <= 0 <= shift["high"]:
        one["verdict"] = "within chance"
    elif shift and tested.n_units > 1:
        one["verdict"] = "too low" if shift["value"] > 0 else "too high"
        one["notable"] = bool(abs(shift["value"]) >= NOTABLE_INTERCEPT * unit)
    return one


def judged_by_ratio(one: Expected, ratio: Estimate | None) -> Expected:
    """With the verdict that the ratio of observed to expected gives."""
    if ratio and ratio.low <= 1 <= ratio.high:
        one["verdict"] = "within chance"
    elif ratio:
        one["verdict"] = "too low" if ratio.value > 1 else "too high"
        one["notable"] = bool(abs(np.log(ratio.value)) >= NOTABLE_INTERCEPT)
    return one


def fitted_slope(
    target: Target,
    rows: Ints,
    x: Floats,
    y: Floats,
    factor: float,
    family: Callable[[Floats], tuple[Floats, Floats]],
) -> Estimate | None:
    """The slope of a generalised linear model of y on x; None if the fit does not converge.

    family: each row's mean and variance, from its linear predictor.
    """
    design, coef = np.column_stack([np.ones(len(x)), x - x.mean()]), np.zeros(2)
    own = target.row_weights[rows]
    for _ in range(30):
        mean, weights = family(design @ coef)
        inverse, scores = np.linalg.pinv((design.T * weights * own) @ design), own * (y - mean)
        move = inverse @ (design.T @ scores)
        coef += move
        if abs(move[1]) < 1e-8 and weights.max() > 1e-4:
            variance = cluster_variance(target, rows, (design @ inverse[1]) * scores, y - mean)
            return symmetric(target, rows, float(coef[1]), factor * variance)
    return None


def cluster_variance(target: Target, rows: Ints, influence: Floats, errors: Floats) -> float:
    """An estimate's variance from each row's influence: between units or, if larger, sites."""

    def between(clusters: Ints) -> float:
        sums, count = np.bincount(clusters, influence), len(distinct(clusters))
        return float(sums @ sums) * count / max(count - 1, 1)

    variance = max(between(of[rows]) for of in (target.units, target.sites) if of is not None)
    return variance * serial_factor(target.take(rows), influence, errors)


def symmetric(
    target: Target, rows: Ints, value: float, variance: float, comparisons: int = 1
) -> Estimate:
    """The value with a t interval that counts the sites, or else the units, of these rows."""
    reach = _margin(target, rows, variance, comparisons)
    return Estimate(value, value - reach, value + reach, LEVEL, HELD_OUT)


def log_symmetric(target: Target, rows: Ints, ratio: float, variance: float) -> Estimate:
    """As `symmetric`, for a ratio, from the variance of its logarithm."""
    stretch = float(np.exp(min(_margin(target, rows, variance), 50.0)))
    return Estimate(ratio, ratio / stretch, ratio * stretch, LEVEL, HELD_OUT)


def _margin(target: Target, rows: Ints, variance: float, comparisons: int = 1) -> float:
    independent = target.by_site.take(np.unique(rows)).effective_units
    return t_quantile(independent, comparisons) * float(np.sqrt(variance))
