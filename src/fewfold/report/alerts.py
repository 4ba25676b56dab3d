"""What a reader must know before the answers, since it would change a decision."""

from collections.abc import Iterator
from typing import NamedTuple

from fewfold.assessment.operating_point import one_class_only
from fewfold.studies.result import Result
from fewfold.studies.text.advice import nothing_fitted
from fewfold.studies.text.wording import baseline_name, sentence
from fewfold.studies.validation import missed_in_test

_LABELS = {"serious": "Serious", "accepted": "Accepted, though it may spoil the result"}
# For the advice that says whether the model is of any use. The advice itself gives the figures.
_CAUTIONS = {
    "uncertain-signal": ("Not proved", "The model's lead over {} could be luck."),
    "ranking-only": (
        "Caution",
        "The model puts rows in a useful order, but its predicted values cannot be relied on.",
    ),
    "no-added-value": ("No added value", "No other feature was shown to add to the kept ones."),
    "uncertain-added-value": ("Not proved", "What is added to the kept features could be luck."),
}


class Alert(NamedTuple):
    label: str
    message: str
    grave: bool = False


def alerts(result: Result) -> Iterator[Alert]:
    """The gravest first."""
    for severity, label in _LABELS.items():
        for notice in result["warnings"]:
            if notice["severity"] == severity:
                yield Alert(label, sentence(notice["message"]), grave=True)
    yield from _signal(result)
    for notice in result["warnings"]:
        if notice["severity"] == "warning":
            yield Alert("Warning", sentence(notice["message"]))
    if point := result["operating_point"]:
        for message in filter(None, (one_class_only(point), missed_in_test(point))):
            yield Alert("Warning", message)


def _signal(result: Result) -> Iterator[Alert]:
    if (signal := result["signal"]) is None or nothing_fitted(result):
        return
    rival = baseline_name(signal["baseline"])
    if not result["model"]["features"]:
        label = "No signal" if signal["verdict"] == "none" else "No model"
        yield Alert(label, "The search found no features that clearly help to predict.", grave=True)
        return
    if signal["verdict"] == "none":
        message = f"The model did not clearly beat {rival} on rows that it had not seen."
        yield Alert("No signal", message, grave=True)
    for advice in result["advice"]:
        if caution := _CAUTIONS.get(advice["code"]):
            yield Alert(caution[0], caution[1].format(rival))
