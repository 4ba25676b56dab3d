"""What the decision threshold achieves on rows that took no part in setting it."""

import math
from typing import TypedDict

import numpy as np

from fewfold.assessment.estimate import LEVEL, Estimate, EstimateJson, as_json
from fewfold.assessment.held_out import HeldOutScores, Made, resampling_method
from fewfold.assessment.intervals import estimate
from fewfold.data.target import Target
from fewfold.errors import counted
from fewfold.ledger.records import Ledger, Tested
from fewfold.metrics.labels import RECALL, SPECIFICITY


class PredictiveValues(TypedDict):
    """The shares of positive and of negative calls that are right; None where none is made."""

    prevalence: float
    positive: EstimateJson | None
    negative: EstimateJson | None


class Rates(TypedDict):
    """The sensitivity, specificity and predictive values at the threshold.

    Predictive values are `in_table`, at these rows' own mix of classes, and `at_prevalence`.
    """

    sensitivity: EstimateJson | None
    specificity: EstimateJson | None
    in_table: PredictiveValues
    at_prevalence: PredictiveValues | None


class Achieved(TypedDict):
    """The operating point that was asked for, and what it gave.

    fixed, asked: "specificity", "sensitivity" or "threshold", and its value. Both are None where
        only `--prevalence` was given.
    threshold: the delivered model's. Each outer split set its own, on its inner folds.
    attainable: false where the delivered model can meet the rate only by giving every row of the
        table one class.
    """

    fixed: str | None
    asked: float | None
    threshold: float
    attainable: bool | None
    held_out: Rates | None
    test: Rates | None


def operating_point(
    ledger: Ledger, made: Made, tested: Tested | None, prevalence: float | None = None
) -> Achieved | None:
    """What the threshold achieved; None unless an operating point or a prevalence was given.

    `made` are the held-out predictions to report on, and `prevalence` replaces the study's.
    """
    header = ledger.header
    threshold = ledger.final.delivered.model.link.threshold(header.target.positive)
    point, prevalence = (
        header.metric.operating_point,
        prevalence or header.options.get("prevalence"),
    )
    if threshold is None or not (point or prevalence):
        return None
    held_out = test = None
    if made:
        method = resampling_method(ledger)
        held_out = rates(header.target, made, method, prevalence, comparisons=header.comparisons)
    if tested:
        rows = np.arange(len(tested.target))
        method = f"separate test table of {counted(len(rows), 'row')}"
        test = rates(tested.target, [(rows, tested.predictions)], method, prevalence, True)
    calls, rate = ledger.final.apparent.values, point and point.fixed != "threshold"
    return {
        "fixed": point.fixed if point else None,
        "asked": point.value if point else None,
        "threshold": threshold,
        "attainable": not (point and rate and (calls == point.decisive_class(header.target)).all()),
        "held_out": held_out,
        "test": test,
    }


def one_class_only(point: Achieved) -> str:
    """A sentence if the delivered model cannot meet the rate and still tell rows apart."""
    if point["attainable"] is not False:
        return ""
    call, other = ("negative", "sensitivity")
    if point["fixed"] == "sensitivity":
        call, other = "positive", "specificity"
    elsewhere = " The held-out rates are those of the splits' models, not of this one."
    return (
        f"The delivered model reaches that {point['fixed']} only by calling every row {call}, so "
        f"its {other} is 0.{elsewhere * bool(point['held_out'])}"
    )


def rates(
    target: Target,
    made: Made,
    method: str,
    prevalence: float | None,
    fixed_model: bool = False,
    comparisons: int = 1,
) -> Rates:
    """The rates of correct calls, from each split's held-out rows and the calls made for them."""
    sensitivity, specificity = (
        estimate(HeldOutScores.of(metric, target, made), method, None, fixed_model, comparisons)
        for metric in (RECALL, SPECIFICITY)
    )

    def at(share: float) -> PredictiveValues:
        return {
            "prevalence": share,
            "positive": as_json(predictive_value(sensitivity, specificity, share)),
            "negative": as_json(predictive_value(specificity, sensitivity, 1 - share)),
        }

    tested = np.unique(np.concatenate([rows for rows, _ in made]))
    positive = target.y[tested] == target.positive
    return {
        "sensitivity": as_json(sensitivity),
        "specificity": as_json(specificity),
        "in_table": at(float(np.average(positive, weights=target.weights_at(tested)))),
        "at_prevalence": at(prevalence) if prevalence else None,
    }


def predictive_value(own: Estimate, other: Estimate, share: float) -> Estimate | None:
    """How often a call of a class is right, from each class's recall and this one's known share.

    The interval is that of the likelihood ratio, from the two recalls' own limits (Donner and Zou
    2012). It keeps their allowance for resampling, groups and sites, and holds at 0 and 1.
    """
    hit, false = own.value, 1 - other.value
    if not hit + false > 0:
        return None
    least = _least_ratio(hit, own.low, false, 1 - other.low)
    least_inverse = _least_ratio(false, 1 - other.high, hit, own.high)
    return Estimate(
        share * hit / (share * hit + (1 - share) * false),
        share * least / (share * least + 1 - share),
        share / (share + (1 - share) * least_inverse),
        LEVEL,
        own.method,
    )


def _least_ratio(above: float, its_low: float, below: float, its_high: float) -> float:
    """The lower limit of `above / below`."""
    if its_low <= 0:
        return 0.0
    top, bottom = its_low * (2 * above - its_low), its_high * (2 * below - its_high)
    return top / (above * below + math.sqrt(max((above * below) ** 2 - top * bottom, 0.0)))
