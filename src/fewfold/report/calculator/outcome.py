"""From the equation's sum to the prediction that a reader is given, and its name."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fewfold.arrays import Floats
from fewfold.export.equation import EquationJson
from fewfold.procedure.model import Delivered
from fewfold.studies.result import Result
from fewfold.studies.text.vocabulary.survival import horizon_text


class Outcome(NamedTuple):
    """What the sum stands for. calculator.js has the same arithmetic.

    link: "identity", "log", "logit", "softmax" or "hazard".
    title: the prediction's name.
    ratio: what a rise in the sum multiplies, unless it adds to the prediction.
    highest: the most that exp(sum) counts as.
    baseline: the chance of no event by the horizon where the sum is 0.
    classes, stakes: the class predicted has the greatest probability times stake.
    positive: its place among two classes.
    digits: the significant ones that a number is shown with, though a whole number has all its own.
    """

    link: str
    title: str
    ratio: str = ""
    highest: float | None = None
    baseline: float = 1.0
    classes: tuple[str, ...] = ()
    stakes: tuple[float, ...] = ()
    positive: int = 0
    digits: int = 4

    @property
    def is_probability(self) -> bool:
        return self.link not in ("identity", "log")

    @property
    def threshold(self) -> float | None:
        return 1 - self.stakes[self.positive] / sum(self.stakes) if self.link == "logit" else None

    def of(self, sums: Floats) -> Floats:
        """The prediction at each value of a single sum. A count's is for an exposure of 1."""
        if self.link == "identity":
            return sums
        with np.errstate(over="ignore"):
            ratios = np.minimum(np.exp(sums), self.highest or np.inf)
        by_link = {"log": ratios, "logit": expit(sums), "hazard": 1 - self.baseline**ratios}
        return np.asarray(by_link[self.link])

    def text(self, value: float) -> str:
        if not self.is_probability:
            whole = abs(value) >= 10 ** (self.digits - 1)
            return f"{value:.0f}" if whole else f"{value:.{self.digits}g}"
        return "<0.1%" if value < 0.001 else ">99.9%" if value > 0.999 else f"{value:.1%}"


def outcome_of(equation: EquationJson, result: Result, delivered: Delivered) -> Outcome | None:
    """None for a link that the calculator does not know."""
    classes, conventions = tuple(map(str, delivered.classes)), delivered.schema.conventions
    link, target, stakes = equation["link"], result["target"], equation["class_weights"]
    if stakes and link == "softmax":
        return Outcome(link, f"Predicted {target}", "odds", classes=classes, stakes=tuple(stakes))
    if stakes:
        positive = classes.index(str(equation["positive"]))
        title = f"Probability that {target} is “{classes[positive]}”"
        return Outcome(link, title, "odds", None, 1.0, classes, tuple(stakes), positive)
    if follow_up := result.get("follow_up"):
        horizon = follow_up["horizon"]
        (point,) = (p for p in equation["baseline_survival"] if p["time"] == horizon)
        event = f"{conventions.event} = {' or '.join(conventions.ended)}"
        title = f"Risk of the event ({event}) by {horizon_text(result)}"
        ratio = "subdistribution hazard" if "competing" in follow_up else "hazard"
        return Outcome("hazard", title, ratio, baseline=point["survival"])
    if link == "identity":
        return Outcome(link, f"Predicted {target}")
    word = {"log": "Predicted", "log-rate": "Expected"}.get(link)
    return Outcome("log", f"{word} {target}", "prediction", equation["highest"]) if word else None
