"""ROC, precision-recall, calibration and decision curves, from held-out predictions."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

import numpy as np

from fewfold.arrays import Bools, Floats
from fewfold.assessment.held_out import Made, joined, once_by_weight
from fewfold.assessment.measures.counts import observed_over_expected
from fewfold.assessment.measures.survival import risk_at_horizon
from fewfold.data.kinds import CLASSIFICATION, COUNT
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.diagnostics.guard import for_kinds, guarded
from fewfold.metrics.survival import outcomes_at_horizon

_ROC_POINTS = 101
_MOST_ROC_CLASSES = 20
_ROWS_A_BIN = 15
_MOST_BINS = 10
_THRESHOLDS = np.arange(1, 100) / 100


RocCurve = TypedDict(
    "RocCurve",
    {"class": str, "false_positive_rate": list[float], "true_positive_rate": list[float]},
)


class CalibrationBin(TypedDict):
    """Shares of a class; or rates, which alone have the `interval` of the observed one."""

    predicted: float
    observed: float
    rows: float
    interval: NotRequired[list[float]]


class PrecisionRecall(TypedDict):
    """A precision-recall curve. `share` is that of positive rows: the precision of guessing."""

    recall: list[float]
    precision: list[float]
    share: float


class DecisionCurve(TypedDict):
    """The net benefit of treating the rows at or above each threshold, and of treating all.

    That of treating none is 0.
    """

    threshold: list[float]
    model: list[float]
    treat_all: list[float]


class Curves(TypedDict):
    """The curves of held-out probabilities.

    None where one does not apply, or failed. The last two are for two classes, and the last also
    for the event by the horizon.
    """

    roc: list[RocCurve] | None
    calibration: list[CalibrationBin] | None
    precision_recall: PrecisionRecall | None
    decision_curve: DecisionCurve | None


def curves(target: Target, classes: Sequence[Label], made: Made) -> Curves:
    found: Curves = {
        "roc": None,
        "calibration": None,
        "precision_recall": None,
        "decision_curve": None,
    }
    if made:
        found["roc"] = guarded("the ROC curve", lambda: roc_curves(target, classes, made))
        found["calibration"] = guarded(
            "the calibration curve",
            lambda: calibration_curve(target, made) or rate_curve(target, made),
        )
    if made and len(classes) == 2:
        rows, predictions = joined(made)
        assert predictions.scores is not None
        chances, members = predictions.scores[:, target.positive], target.y[rows] == target.positive
        if 0 < members.sum() < len(rows):
            found["precision_recall"] = precision_recall(chances, members, target.row_weights[rows])
            found["decision_curve"] = decision_curve(chances, members, once_by_weight(target, rows))
    if made and target.followed_to_horizon:
        found["decision_curve"] = _decisions_at_horizon(target, made)
    return found


def _decisions_at_horizon(target: Target, made: Made) -> DecisionCurve | None:
    """Rows are weighted for censoring, so treating all finds exactly the observed risk."""
    rows, predictions = joined(made)
    cases, weights = outcomes_at_horizon(target.take(rows))
    if not cases.any():
        return None
    return decision_curve(
        risk_at_horizon(predictions), cases, weights * once_by_weight(target, rows)
    )


def precision_recall(chances: Floats, members: Bools, weights: Floats) -> PrecisionRecall:
    """From the highest cut-off to the lowest. Splits are pooled, as for average precision."""
    false, true = roc_points(chances, members, weights)[:, 1:]
    share = float(np.average(members, weights=weights))
    precision = share * true / (share * true + (1 - share) * false)
    return {
        "recall": true.round(4).tolist(),
        "precision": precision.round(4).tolist(),
        "share": share,
    }


def decision_curve(chances: Floats, members: Bools, weights: Floats) -> DecisionCurve:
    """Net benefit: true positives less false ones at the threshold's odds, per row."""
    odds, shares = _THRESHOLDS / (1 - _THRESHOLDS), weights / weights.sum()
    passed = np.searchsorted(_THRESHOLDS, chances, side="right")
    true, false = (
        np.bincount(passed, shares * side, len(odds) + 1)[::-1].cumsum()[::-1]
        for side in (members, ~members)
    )
    return {
        "threshold": _THRESHOLDS.tolist(),
        "model": (true[1:] - odds * false[1:]).round(6).tolist(),
        "treat_all": (true[0] - odds * false[0]).round(6).tolist(),
    }


@for_kinds(CLASSIFICATION)
def roc_curves(target: Target, classes: Sequence[Label], splits_made: Made) -> list[RocCurve]:
    """The ROC curve of the positive class, or of each of the largest classes against the rest."""
    largest = np.argsort(-target.counts, kind="stable")[:_MOST_ROC_CLASSES].tolist()
    curves: list[RocCurve] = []
    for code in [target.positive] if target.n_classes == 2 else largest:
        splits = [
            (made.scores[:, code], target.y[rows] == code, target.row_weights[rows])
            for rows, made in splits_made
            if made.scores is not None and 0 < (target.y[rows] == code).sum() < len(rows)
        ]
        if splits:
            false, true = mean_roc(splits).round(4).tolist()
            curves.append(
                {
                    "class": str(classes[code]),
                    "false_positive_rate": false,
                    "true_positive_rate": true,
                }
            )
    return curves


def mean_roc(splits: Sequence[tuple[Floats, Bools, Floats]]) -> Floats:
    """The mean of each split's curve, weighted by its pairs, so that its area is the AUC.

    Pooling the scores of different models would blur them, and show a smaller area.
    """
    curves = [roc_points(*split) for split in splits]
    pairs = [(weights @ members) * (weights @ ~members) for _, members, weights in splits]
    false = np.unique(np.concatenate([curve[0] for curve in curves]).round(9))
    # Just before and just after each rate, since a curve can rise straight up there.
    sides = (false[:, None] + [-1e-8, 1e-8]).ravel()
    true = np.average([np.interp(sides, *curve) for curve in curves], axis=0, weights=pairs)
    return _thinned(np.stack([false.repeat(2), true]))


def roc_points(scores: Floats, members: Bools, weights: Floats | float = 1.0) -> Floats:
    """False and true positive rates, (2, points), thinned evenly along the curve's length."""
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    counts = np.cumsum((np.stack([~members, members]) * weights)[:, order], axis=1)[:, ends]
    rates: Floats = np.pad(counts / counts[:, -1:], ((0, 0), (1, 0)))
    return _thinned(rates)


def _thinned(rates: Floats) -> Floats:
    if rates.shape[1] <= _ROC_POINTS:
        return rates
    return rates[
        :,
        np.unique(
            np.searchsorted(rates.sum(axis=0), np.linspace(0, rates[:, -1].sum(), _ROC_POINTS))
        ),
    ]


@for_kinds(CLASSIFICATION)
def calibration_curve(target: Target, splits_made: Made) -> list[CalibrationBin]:
    """How often the positive class came true, by its probability; of many, the class called."""
    rows, made = joined(splits_made)
    assert made.scores is not None
    called = np.full(len(rows), target.positive) if target.n_classes == 2 else made.values
    chances, came_true = made.scores[np.arange(len(rows)), called], target.y[rows] == called
    distinct, weights = len(np.unique(rows)), target.row_weights[rows]
    count = int(np.clip(distinct // _ROWS_A_BIN, 2, _MOST_BINS))
    # Equal widths keep the few confident calls of a rare class apart from the many others.
    bins = np.minimum((chances * count).astype(int), count - 1)
    return [
        {
            "predicted": float(np.average(chances, weights=weights * (bins == at))),
            "observed": float(np.average(came_true, weights=weights * (bins == at))),
            "rows": float((bins == at).mean() * distinct),
        }
        for at in np.unique(bins)
    ]


@for_kinds(COUNT)
def rate_curve(target: Target, splits_made: Made) -> list[CalibrationBin] | None:
    """The observed rate by the predicted one, in groups that each expect as many events.

    None for models without features, whose rates differ only from split to split.
    """
    if not any(np.ptp(made.values) for _, made in splits_made):
        return None
    rows, made = joined(splits_made)
    exposure = target.exposures[rows] * target.row_weights[rows]
    ranks = np.unique(made.values, return_inverse=True)[1]
    expected = np.bincount(ranks, made.values * exposure)
    count = int(np.clip(np.count_nonzero(target.y[np.unique(rows)]) // _ROWS_A_BIN, 2, _MOST_BINS))
    bins = ((expected.cumsum() - expected / 2) / expected.sum() * count).astype(int)[ranks]
    found: list[CalibrationBin] = []
    for at in (np.flatnonzero(bins == one) for one in np.unique(bins)):
        rate = float(np.average(made.values[at], weights=exposure[at]))
        ratio = observed_over_expected(target, rows[at], made.take(at), 1.0)
        found.append(
            {
                "predicted": rate,
                "observed": rate * ratio.value if ratio else 0.0,
                "rows": len(at) / len(rows) * len(np.unique(rows)),
                "interval": [rate * ratio.low, rate * ratio.high] if ratio else [0.0, 0.0],
            }
        )
    return found
