"""From a classifier's scores to probabilities, and from those to a predicted class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.target import Target
from fewfold.data.task import Label, Task
from fewfold.errors import InputError
from fewfold.learners.base import Fit, Learner, LinearForm
from fewfold.learners.calibration import Calibration, calibrate_margins, unweighted
from fewfold.learners.maximum_likelihood import multinomial
from fewfold.metrics import Metric, Predictions
from fewfold.metrics.operating_point import OperatingPoint
from fewfold.procedure.links.base import Candidate, Link, LinkFitter, Refit, negligible


@dataclass(frozen=True)
class Decision(Link):
    """A calibration and a decision rule. `stakes` is what a correct call of each class is worth."""

    name = "softmax"
    rule = "A class's probability is exp(its sum), divided by the total of that over all classes."

    calibration: Calibration
    stakes: Floats

    def outputs(self, scores: Floats) -> Floats:
        return self.calibration.probabilities(scores)

    def predictions(self, scores: Floats) -> Predictions:
        return decide(self.outputs(scores), self.stakes)

    def at(self, *candidate: Any) -> Self:
        return replace(self, calibration=self.calibration.of(*candidate))

    def as_fields(self) -> dict[str, Any]:
        return {"calibration": self.calibration, "stakes": self.stakes}

    def fold_into(self, form: LinearForm) -> LinearForm:
        slope, offsets = max(float(self.calibration.slope), 0.0), self.calibration.offsets
        return LinearForm(slope * form.weights, slope * form.intercepts + offsets, softmax=True)

    def intercepts(self, scores: Floats) -> Floats:
        return np.log(scores)

    def flattens(self, fit: Fit) -> bool:
        return negligible(self.calibration.slope, fit)

    def threshold(self, positive: int) -> float | None:
        stakes = self.stakes
        return float(1 - stakes[positive] / stakes.sum()) if len(stakes) == 2 else None

    def bounded(self, point: OperatingPoint, own: Predictions, target: Target) -> Self:
        assert own.scores is not None
        threshold = point.bounded(float(self.stakes[1 - target.positive]), own.scores, target)
        return replace(self, stakes=point.stakes(threshold, target))

    def column_names(self, classes: Sequence[Label]) -> list[str]:
        return ["prediction", *(f"probability_{label}" for label in classes)]

    def cells(self, made: Predictions, classes: Sequence[Label]) -> list[list[Any]]:
        assert made.scores is not None
        pairs = zip(made.values.tolist(), made.scores.tolist(), strict=True)
        return [[classes[code], *chances] for code, chances in pairs]

    def probabilities(self, made: Predictions, kind: str) -> Floats:
        assert made.scores is not None
        return made.scores


class ClassFitter(LinkFitter):
    """Calibrates the scores. Under a balanced metric, every class has the same total weight."""

    def __init__(self, training: Target, held_out: Ints, metric: Metric, logged: bool = False):
        super().__init__(training, held_out, metric, logged)
        self._balancing = training.balancing
        self._class_weights = self._balancing ** float(metric.balanced)
        self.weights = self.weights * self._class_weights[self.target.y]

    @classmethod
    def check_log_target(cls, task: Task) -> None:
        raise InputError(
            f'--log-target needs a numeric target, but "{task.target_name}" was read as classes. '
            "Leave it out, or pass --task regression."
        )

    def fit(self, learner: Learner, scores: Floats) -> Decision:
        if learner.output == "probability":
            return Decision(unweighted(scores.shape[:2], self._class_weights), self._class_weights)
        return Decision(calibrate_margins(scores, self.target, self.repeats), self._class_weights)

    def final(self, candidate: Candidate) -> Decision:
        assert isinstance(candidate.link, Decision)
        return replace(candidate.link, stakes=self._stakes(candidate.outputs))

    def recalibrated(self, link: Link, scores: Floats, rescale: bool) -> tuple[Link, Refit]:
        """The decision rule is set again too, since the probabilities that it cuts have moved."""
        assert isinstance(link, Decision)
        old, target = link.calibration, self.target
        members = np.eye(target.n_classes)[target.y, 1:]
        refit = Refit.of(multinomial, old.log_odds(scores), members, target.row_weights, rescale)
        offsets = refit.factor * old.offsets + np.append(0.0, refit.intercepts)
        slope = np.asarray(refit.factor * old.slope)
        new = replace(old, slope=slope, offsets=offsets - offsets.mean())
        return Decision(new, self._stakes(new.probabilities(scores))), refit

    def predictions(self, outputs: Floats) -> Predictions:
        return decide(outputs, self._stakes(outputs))

    def row_losses(self, outputs: Floats) -> Floats:
        if self.metric.balanced:
            outputs = outputs * self._class_weights
            outputs /= outputs.sum(axis=-1, keepdims=True)
        # The smooth losses read only the probabilities, so no class is decided.
        return self.losses_of(Predictions(self.target.y, outputs))

    def _stakes(self, probabilities: Floats) -> Floats:
        if point := self.metric.operating_point:
            return point.stakes(point.threshold(probabilities, self.target), self.target)
        if self.metric.tuned:
            return tune_stakes(probabilities, self.target, self.metric, self._balancing)
        return self._class_weights


def decide(probabilities: Floats, stakes: Floats) -> Predictions:
    """Predict the class with the greatest probability times stake.

    Rounding error is a tie, and a tie goes to the more probable class: under class weights, a
    model without features ties on every row.
    """
    worth = (probabilities * stakes).round(12)
    tied = worth == worth.max(axis=-1, keepdims=True)
    return Predictions(np.where(tied, probabilities.round(12), -1.0).argmax(axis=-1), probabilities)


def tune_stakes(probabilities: Floats, target: Target, metric: Metric, balancing: Floats) -> Floats:
    """The stakes, between none and beyond balancing the classes, that score best on these rows.

    For two classes this is a decision threshold. Each try is averaged with its neighbours,
    because the score jumps as single rows change sides.
    """
    if target.n_classes == 2:
        tries = np.ones((33, 2))
        tries[:, target.positive] = np.exp(np.linspace(-2.0, 4.4, len(tries)))
    else:
        tries = balancing ** np.linspace(0.0, 1.25, 11)[:, None]
    scores = metric.sign * metric.score(target, decide(probabilities, tries[:, None]))
    padded = np.pad(np.nan_to_num(scores), 2, mode="edge")
    smooth = np.convolve(padded, [1, 2, 3, 2, 1], mode="valid").round(12)
    best = np.flatnonzero(smooth == smooth.max())
    stakes: Floats = tries[best[len(best) // 2]]
    return stakes
