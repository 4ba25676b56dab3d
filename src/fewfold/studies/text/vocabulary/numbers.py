"""The words for an outcome that is a number."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from fewfold.assessment.estimate import EstimateJson, value_and_limits
from fewfold.studies.text.numbers import whole_percent
from fewfold.studies.text.vocabulary.base import MetricWords, Vocabulary

if TYPE_CHECKING:
    from fewfold.studies.result import Result

# Under this R², errors are twice those of the mean.
_FAR_WORSE_R2 = -3
# Where the limits of a miss differ by this factor, its size is left open.
_OPEN_RATIO = 10
_NEXT_TO_NOTHING = "these rows tell next to nothing about how well it will do."


def _miss(template: str, power: int, result: "Result", estimate: EstimateJson) -> str:
    """For a metric that is a miss to that power."""
    if estimate["high"] > _OPEN_RATIO**power * estimate["low"] > 0:
        return f"{_NEXT_TO_NOTHING} {template.capitalize()}"
    return template


def _r2(result: "Result", estimate: EstimateJson) -> str:
    _, low, high = value_and_limits(estimate)
    if low >= _FAR_WORSE_R2:
        below = " Below 0% is worse than predicting their mean." * (low < 0)
        return "it will explain about {value} of the variance of {target} in new rows." + below
    if high <= 0:
        return "it will do worse on new rows than predicting their mean {target}."
    return (
        f"{_NEXT_TO_NOTHING} It may explain up to {whole_percent(min(high, 0.999))} of the "
        "variance of {target} in new rows, or do far worse than predicting their mean."
    )


def _in_percent(estimate: EstimateJson) -> str:
    return "{} ({} to {})".format(*map(whole_percent, value_and_limits(estimate)))


_OFF_BY = "its predictions of {target} for new rows will be off by about {value}"
_SQUARE = "the square of its miss in predicting {target} for a new row will average about {value}."
_RMSE = MetricWords(
    "RMSE",
    "The size of a miss, with extra weight on large ones (root mean squared error).",
    partial(_miss, f"{_OFF_BY}, as an average that gives large misses extra weight.", 1),
)
_MAE = MetricWords(
    "MAE",
    "The average size of a miss (mean absolute error).",
    partial(_miss, f"{_OFF_BY} on average.", 1),
)


class NumberVocabulary(Vocabulary):
    metrics: ClassVar[Mapping[str, MetricWords]] = {
        "rmse": _RMSE,
        "root_mean_squared_error": replace(_RMSE, name=""),
        "mae": _MAE,
        "mean_absolute_error": replace(_MAE, name=""),
        "mean_squared_error": MetricWords(sentence=partial(_miss, _SQUARE, 2)),
        "r2": MetricWords(
            "R²",
            "The share of the variance explained; 0 is no better than the mean.",
            _r2,
            _in_percent,
            on_screen=True,
        ),
        # Other kinds borrow these two.
        "calibration_slope": MetricWords(
            meaning="1 is ideal. Under 1, predictions are too extreme; over 1, too timid.",
            on_screen=True,
        ),
        "calibration_intercept": MetricWords(
            meaning="0 is ideal. Under 0, predictions are too high; over 0, too low.",
            on_screen=True,
        ),
    }
