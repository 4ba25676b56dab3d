"""The procedure's held-out predictions, and the plain error by which diagnostics judge them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.ledger.records import Ledger, Resample
from fewfold.metrics import METRICS, Metric, Predictions

Json: TypeAlias = dict[str, Any]


def _mean_miss_rate(sums: Floats) -> Floats:
    return 1 - METRICS["balanced_accuracy"].total(sums)


_BALANCED_ERROR = replace(
    METRICS["balanced_accuracy"],
    name="balanced_error",
    total=_mean_miss_rate,
    greater_is_better=False,
)


def error_metric(metric: Metric) -> Metric:
    """A loss that needs no calibrated scores, and weighs the classes as the study's metric does."""
    if metric.kind == "regression":
        return METRICS["rmse"]
    return _BALANCED_ERROR if metric.balanced else METRICS["error"]


def assessed(ledger: Ledger) -> list[Resample]:
    """The resamples behind the study's estimate; none under `--assess none`."""
    return ledger.records("outer") or ledger.records("bootstrap")


def predictions_of(resamples: Sequence[Resample]) -> list[tuple[Ints, Predictions]]:
    return [(r.test, r.picks["procedure"].predictions) for r in resamples]


def pooled(resamples: Sequence[Resample]) -> tuple[Ints, Predictions]:
    """Every held-out prediction, with its row. A row appears once for each time it was held out."""
    rows, made = zip(*predictions_of(resamples), strict=True)
    values = np.concatenate([part.values for part in made])
    scores = None if made[0].scores is None else np.concatenate([part.scores for part in made])
    return np.concatenate(rows), Predictions(values, scores)


def once_each(rows: Ints) -> Floats:
    """Weights under which each row counts once, however often it was held out."""
    weights: Floats = 1 / np.bincount(rows)[rows]
    return weights


def number(value: Any) -> float | None:
    """For JSON, which has no NaN."""
    return float(value) if np.isfinite(value) else None
