"""What selection, regularisation, bagging and boosting bought, from the comparison models."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from fewfold.arrays import Floats
from fewfold.assessment.comparisons import like_for_like
from fewfold.assessment.estimate import EstimateJson, as_json, finite
from fewfold.assessment.held_out import (
    HeldOutScores,
    fits_of,
    plain_errors,
    predictions_of,
)
from fewfold.assessment.intervals import difference
from fewfold.assessment.measures import measures_for
from fewfold.diagnostics.comparison_models import COMPARED_KINDS, ComparisonModels, ValidationCurve
from fewfold.diagnostics.guard import for_kinds
from fewfold.ledger.records import JobKind, Ledger
from fewfold.metrics import Predictions
from fewfold.metrics.plain_error import error_metric

FLEXIBLE = ("bagging", "boosting", "knn-selected")


class Contrast(TypedDict):
    """Two models' held-out errors, and the paired gain from one to the other."""

    before: float
    after: float
    gain: EstimateJson | None


class Remedy(Contrast):
    features: int


class FlexibleModel(Contrast):
    model: str


class Extent(TypedDict):
    splits: int
    training_rows: int


class BaggingJson(TypedDict):
    members: int
    member_error: float | None
    committee_error: float
    correlation: float | None
    features: int


class ValidationCurveJson(TypedDict):
    learner: str
    features: int
    training_rows: int
    steps: list[str]
    training: list[float | None]
    held_out: list[float | None]


class Remedies(TypedDict):
    probes: Extent | None
    selection: Remedy | None
    regularisation: Remedy | None
    bagging: BaggingJson | None
    boosting: ValidationCurveJson | None
    flexible_model: FlexibleModel | None


@for_kinds(*COMPARED_KINDS)
def remedies(ledger: Ledger) -> Remedies:
    comparisons = Comparisons(ledger)
    return {
        "probes": comparisons.extent(),
        "selection": _selection(ledger),
        "regularisation": comparisons.remedy("unpenalised", "penalised"),
        "bagging": comparisons.bagging(),
        "boosting": comparisons.boosting(),
        "flexible_model": comparisons.best_flexible(),
    }


@for_kinds(*COMPARED_KINDS)
def flexibility(ledger: Ledger) -> ValidationCurveJson | None:
    return Comparisons(ledger).flexibility()


class Comparisons:
    """A ledger's comparison models. One counts only if it was fitted on every split."""

    def __init__(self, ledger: Ledger):
        self._target, self._metric = ledger.header.target, error_metric(ledger.header.metric)
        self._header = ledger.header
        self._pairs = [
            (split, resample)
            for number, resample in enumerate(ledger.resamples)
            if (split := ledger.record(JobKind.COMPARISON.key(number), ComparisonModels))
        ]
        self._splits = [split for split, _ in self._pairs]

    def extent(self) -> Extent | None:
        if not self._splits:
            return None
        return {"splits": len(self._splits), "training_rows": self._training_rows()}

    def remedy(self, before: str, after: str) -> Remedy | None:
        first, second = self._scores(before), self._scores(after)
        if first is None or second is None:
            return None
        return {**_contrast(first, second), "features": self._features(after)}

    def bagging(self) -> BaggingJson | None:
        together = self._scores("bagging")
        if together is None:
            return None
        rows = np.concatenate([split.rows for split in self._splits])
        members = np.hstack([split.members for split in self._splits if split.members is not None])
        sums = self._metric.tally_rows(self._target, rows, Predictions(members)).sum(axis=(0, 1))
        errors = measures_for(self._target).errors(self._target.y[rows], members)
        return {
            "members": len(members),
            "member_error": finite(self._metric.value(sums)),
            "committee_error": together.value,
            "correlation": mean_correlation(errors, self._target.weights_at(rows)),
            "features": self._features("bagging"),
        }

    def boosting(self) -> ValidationCurveJson | None:
        return self._validation_curve([split.boosting for split in self._splits], "boosting")

    def flexibility(self) -> ValidationCurveJson | None:
        return self._validation_curve([split.flexibility for split in self._splits], "flexibility")

    def best_flexible(self) -> FlexibleModel | None:
        """The flexible model with the least error, against the procedure on the same rows."""
        tried = {name: scores for name in FLEXIBLE if (scores := self._scores(name))}
        if not tried:
            return None
        name = min(tried, key=lambda name: float(f"{tried[name].value:.12g}"))
        whole = predictions_of([resample for _, resample in self._pairs])
        made = [
            (split.rows, predictions.take(np.flatnonzero(np.isin(rows, split.rows))))
            for split, (rows, predictions) in zip(self._splits, whole, strict=True)
        ]
        procedure = plain_errors(self._header, made)
        return {"model": name, **_contrast(procedure, tried[name], len(tried))}

    def _scores(self, name: str) -> HeldOutScores | None:
        if not self._splits or any(name not in split.predictions for split in self._splits):
            return None
        made = [(split.rows, Predictions(split.predictions[name])) for split in self._splits]
        scores = HeldOutScores.of(self._metric, self._target, made)
        return scores if np.isfinite(scores.value) else None

    def _training_rows(self) -> int:
        return round(float(np.mean([split.trained_on for split in self._splits])))

    def _features(self, name: str) -> int:
        return round(float(np.median([split.features[name] for split in self._splits])))

    def _validation_curve(
        self, found: Sequence[ValidationCurve | None], name: str
    ) -> ValidationCurveJson | None:
        curves = [curve for curve in found if curve]
        if not curves or len(curves) < len(found):
            return None
        train = self._metric.value(np.sum([curve.train for curve in curves], axis=0))
        test = self._metric.value(np.sum([curve.test for curve in curves], axis=0))
        return {
            "learner": curves[0].learner,
            "features": self._features(name),
            "training_rows": self._training_rows(),
            "steps": list(curves[0].steps),
            "training": [finite(value) for value in train],
            "held_out": [finite(value) for value in test],
        }


def _selection(ledger: Ledger) -> Remedy | None:
    """One learner on all features, against the same with selection."""
    header, pair = ledger.header, like_for_like(ledger)
    if pair is None:
        return None
    sides = [predictions_of(ledger.resamples, key) for key in (pair.unselected, pair.selected)]
    if not all(sides):
        return None
    before, after = (plain_errors(header, side) for side in sides)
    size = np.median([fit.size for fit in fits_of(ledger.resamples, pair.selected) if fit])
    return {**_contrast(before, after), "features": round(float(size))}


def mean_correlation(errors: Floats, weights: Floats | None = None) -> float | None:
    """The mean correlation between pairs of members' errors, (members, rows)."""
    varying = errors[errors.std(axis=1) > 0]
    if len(varying) < 2:
        return None
    covariances = np.cov(varying, aweights=weights)
    spreads = np.sqrt(covariances.diagonal())
    return float(
        (covariances / np.outer(spreads, spreads))[np.triu_indices(len(varying), 1)].mean()
    )


def _contrast(before: HeldOutScores, after: HeldOutScores, comparisons: int = 1) -> Contrast:
    gain = as_json(difference(after, before, comparisons))
    return {"before": before.value, "after": after.value, "gain": gain}
