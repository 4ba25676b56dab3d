"""What a reader must know before the answers, since it would change a decision."""

from collections.abc import Iterator
from typing import NamedTuple

from fewfold.assessment.operating_point import one_class_only
from fewfold.studies.result import Advice, Result
from fewfold.studies.text.advice import nothing_fitted
from fewfold.studies.text.wording import sentence
from fewfold.studies.validation import missed_in_test

_LABELS = {"serious": "Serious", "accepted": "Accepted, though it may spoil the result"}
# Advice that says whether the model is of any use, and not how to better it.
_VERDICTS = ("no-signal", "uncertain-signal", "ranking-only", "no-added-value")
_VERDICTS += ("uncertain-added-value",)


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
    if _unproved(result) and result["model"]["features"]:
        message = "The model did not clearly beat the baseline on rows that it had not seen."
        yield Alert("Do not use this model", message, grave=True)
    for advice in result["advice"]:
        if advice["code"] in _VERDICTS:
            yield Alert("Caution", advice["message"], grave=advice["code"] == "no-signal")
    for notice in result["warnings"]:
        if notice["severity"] == "warning":
            yield Alert("Warning", sentence(notice["message"]))
    if point := result["operating_point"]:
        for message in filter(None, (one_class_only(point), missed_in_test(point))):
            yield Alert("Warning", message)


def other_advice(result: Result) -> list[Advice]:
    """The advice that the alerts do not give."""
    return [advice for advice in result["advice"] if advice["code"] not in _VERDICTS]


def _unproved(result: Result) -> bool:
    signal = result["signal"]
    return signal is not None and signal["verdict"] == "none" and not nothing_fitted(result)
