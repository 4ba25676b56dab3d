"""The delivered model on a test table, whether from `--test` or from `validate`."""

from collections.abc import Iterator, Sequence
from typing import NotRequired, TypedDict

import numpy as np

from fewfold.assessment.estimate import EstimateJson, finite
from fewfold.assessment.external import fixed_difference, fixed_scores, scored, whole
from fewfold.assessment.measures import measures_for
from fewfold.assessment.measures.calibration import Expected
from fewfold.assessment.performance import Performance
from fewfold.data.facts import Population, population
from fewfold.data.kinds import CLASSIFICATION, REGRESSION
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.diagnostics.calibration import Curves, curves
from fewfold.diagnostics.errors import residual_quantiles
from fewfold.diagnostics.guard import for_kinds
from fewfold.diagnostics.risk_groups import SurvivalJson, survival_in_test
from fewfold.diagnostics.training_rows import TestRows, terms, training_rows
from fewfold.ledger.records import JobKind, Ledger, Tested
from fewfold.metrics import METRICS, Predictions

ConfusionRow = TypedDict("ConfusionRow", {"class": str, "rows": int, "predicted_as": list[float]})


class KeptGain(TypedDict):
    """One measure of the kept features alone and of the model. A positive gain is the model's."""

    metric: str
    kept: float | None
    model: float | None
    gain: EstimateJson | None


class Shift(TypedDict):
    """A feature's mean, or a level's share, and its share of blanks, in the two tables.

    difference: the test mean less the training mean, over the root of their mean variance.
    """

    feature: str
    level: str | None
    logged: bool
    training: float | None
    test: float | None
    difference: float | None
    training_blank: float
    test_blank: float


class TestDetails(Curves):
    """All that is known of a test table beside its scores.

    over_kept: empty unless features were added to kept ones.
    over_kept and shift are None where the study does not hold what they need.
    """

    rows: int
    training_rows: int
    observed_expected: list[Expected]
    confusion: list[ConfusionRow] | None
    residuals: dict[str, float] | None
    survival: SurvivalJson | None
    over_kept: list[KeptGain] | None
    shift: list[Shift] | None
    weights: NotRequired[Population]


class TestJson(TypedDict):
    """The test table's keys in result.json, which are there only with `--test`."""

    test: NotRequired[EstimateJson | None]
    test_performance: NotRequired[Performance]
    test_details: NotRequired[TestDetails]


def test_summary(ledger: Ledger) -> TestJson:
    tested, training = ledger.record(JobKind.TEST, Tested), training_rows(ledger)
    if tested is None:
        return {}
    score, measures = scored(ledger.header, tested)
    details = test_details(ledger, tested, training.test if training else None)
    return {"test": score, "test_performance": measures, "test_details": details}


def test_details(ledger: Ledger, tested: Tested, rows: TestRows | None) -> TestDetails:
    header, target, made = ledger.header, tested.target, tested.predictions
    found: TestDetails = {
        "rows": len(target),
        "training_rows": len(header.target),
        "observed_expected": observed_expected(target, header.classes, made),
        **curves(target, header.classes, whole(made)),  # type: ignore[typeddict-item]
        "confusion": _confusion(ledger, tested),
        "residuals": _residuals(target, made),
        "survival": survival_in_test(header.target, tested),
        "over_kept": _over_kept(ledger, tested, rows.kept if rows else None),
        "shift": list(_shifts(ledger, rows)) if rows else None,
    }
    if target.weights is not None:
        found["weights"] = population(target, header.classes)
    return found


def observed_expected(
    target: Target, classes: Sequence[Label], made: Predictions
) -> list[Expected]:
    found = measures_for(target).observed_expected(target, classes, made)
    for one in found if target.weights is not None else ():
        one["total_weight"] = len(target)
    return found


@for_kinds(CLASSIFICATION)
def _confusion(ledger: Ledger, tested: Tested) -> list[ConfusionRow]:
    classes = ledger.header.classes
    counts = np.zeros((len(classes),) * 2)
    np.add.at(counts, (tested.target.y, tested.predictions.values), tested.target.row_weights)
    return [
        {"class": str(label), "rows": int(rows), "predicted_as": row.tolist()}
        for label, rows, row in zip(classes, tested.target.counts, counts, strict=True)
    ]


@for_kinds(REGRESSION)
def _residuals(target: Target, made: Predictions) -> dict[str, float]:
    return residual_quantiles(target.y - made.values, target.weights)


def _over_kept(ledger: Ledger, tested: Tested, kept: Predictions | None) -> list[KeptGain] | None:
    header, target, made = ledger.header, tested.target, tested.predictions
    if not header.adds_to_kept or len(ledger.final.delivered.model.features) == len(header.keep):
        return []
    if kept is None:
        return None
    names = (header.metric_name, *measures_for(target).over_kept)
    return [
        {
            "metric": name,
            "kept": finite(fixed_scores(METRICS[name], target, kept).value),
            "model": finite(fixed_scores(METRICS[name], target, made).value),
            "gain": fixed_difference(METRICS[name], target, made, kept),
        }
        for name in dict.fromkeys(names)
    ]


def _shifts(ledger: Ledger, rows: TestRows) -> Iterator[Shift]:
    delivered, training = ledger.final.delivered, training_rows(ledger)
    assert training is not None
    schema = delivered.schema
    for (at, level), then, now in zip(
        terms(delivered), training.moments, rows.moments, strict=True
    ):
        spread = np.sqrt((then[1] + now[1]) / 2)
        yield {
            "feature": schema.names[at],
            "level": None if level is None else schema.levels[at][level],
            "logged": bool(schema.logged[at]),
            "training": finite(then[0]),
            "test": finite(now[0]),
            "difference": finite((now[0] - then[0]) / spread) if spread > 0 else None,
            "training_blank": float(then[2]),
            "test_blank": float(now[2]),
        }
