"""The numeric target as learners see it, and the way back from its logarithm."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.kinds import are_counts
from fewfold.data.preprocessing.outliers import REACH, clip_outliers
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.data.weighting import weighted_quantile
from fewfold.errors import InputError, counted
from fewfold.learners.base import Learner, LinearForm
from fewfold.learners.maximum_likelihood import gaussian
from fewfold.metrics import METRICS, Metric
from fewfold.procedure.links.base import Identity, Link, LinkFitter, Refit
from fewfold.storage import storable


@storable("line")
@dataclass(frozen=True)
class Line(Link):
    """A recalibrated prediction is slope * score + shift."""

    name, rule = Identity.name, Identity.rule

    slope: float = 1.0
    shift: float = 0.0

    def outputs(self, scores: Floats) -> Floats:
        return self.slope * scores + self.shift

    def fold_into(self, form: LinearForm) -> LinearForm:
        return LinearForm(self.slope * form.weights, self.outputs(form.intercepts))


@storable("back-transform")
@dataclass(frozen=True)
class BackTransform(Link):
    """A prediction is exp(slope * score + shift), but no more than `most`.

    exp(score) alone is near the median, and too low for the mean. The shift is Duan's (1983)
    smearing estimate, from held-out residuals; for absolute error, it is their median. Only a
    recalibration changes the slope.
    """

    name = "log"
    rule = "The prediction is exp(sum), but at most {highest:.6g}."

    shift: Floats
    most: float
    slope: float = 1.0

    @classmethod
    def of(
        cls, residuals: Floats, training: Floats, median: bool, weights: Floats | None = None
    ) -> Self:
        """One shift for each row of residuals (last axis). Both arguments are on the log scale."""
        if median:
            shift = weighted_quantile(residuals, 0.5, weights, "linear")
        else:
            shift = np.log(np.average(np.exp(residuals), -1, weights))
        low, high = np.exp([training.min(), training.max()])
        return cls(shift, float(high + REACH * (high - low)))

    def outputs(self, scores: Floats) -> Floats:
        logs = np.minimum(self.slope * scores + self.shift[..., None, None], np.log(self.most))
        numbers: Floats = np.exp(logs)
        return numbers

    def at(self, *candidate: Any) -> Self:
        return replace(self, shift=np.array(self.shift[candidate]))

    def as_fields(self) -> dict[str, Any]:
        return {"back": self}

    def fold_into(self, form: LinearForm) -> LinearForm:
        return LinearForm(self.slope * form.weights, self.slope * form.intercepts + self.shift)


class NumberFitter(LinkFitter):
    """Fits the links of a numeric target.

    An outlier in the target is clipped in the loss too, or its row would make every choice.
    """

    def __init__(self, training: Target, held_out: Ints, metric: Metric, logged: bool = False):
        super().__init__(training, held_out, metric, logged)
        self._logged = logged
        if logged:
            self.target = replace(self.target, y=np.exp(self.target.y))

    @classmethod
    def as_fitted(cls, target: Target, logged: bool = False) -> Target:
        return replace(target, y=clip_outliers(np.log(target.y) if logged else target.y))

    @classmethod
    def check_log_target(cls, task: Task) -> None:
        if len(rows := task.rows[task.target.y <= 0]):
            remedy = "Correct those cells, add a constant to the column, or leave out --log-target."
            if are_counts(task.target.y):
                remedy = "For a count, pass --task count in its place, which allows zeros."
            raise InputError(
                f'--log-target needs a target above 0, but "{task.target_name}" is 0 or less in '
                f"{counted(len(rows), 'row')}: row {task.ids[rows[0]]} has "
                f"{task.target.y[rows[0]]:g}. {remedy}"
            )

    def fit(self, learner: Learner, scores: Floats) -> Link:
        if not self._logged:
            return Identity()
        residuals = np.log(self.target.y) - scores[..., 0]
        return BackTransform.of(residuals, self.fitted.y, self._median, self.target.weights)

    def recalibrated(self, link: Link, scores: Floats, rescale: bool) -> tuple[Link, Refit]:
        """By least squares, on the scale on which the model was fitted."""
        y, weights = self.target.y, self.target.row_weights
        if not isinstance(link, BackTransform):
            old = link if isinstance(link, Line) else Line()
            refit = Refit.of(gaussian, old.outputs(scores), y[:, None], weights, rescale)
            shift = refit.factor * old.shift + float(refit.intercepts[0])
            return Line(refit.factor * old.slope, shift), refit
        sums = link.slope * scores + link.shift
        refit = Refit.of(gaussian, sums, np.log(y)[:, None], weights, rescale)
        scaled = refit.factor * sums[:, 0]
        new = BackTransform.of(np.log(y) - scaled, np.log(y), self._median, self.target.weights)
        # Smearing gets the mean right only where the spread on the log scale is constant.
        level = new.shift if self._median else np.log(weights @ y / (weights @ np.exp(scaled)))
        moved, most = np.asarray(refit.factor * link.shift + level), max(link.most, new.most)
        refit = refit._replace(intercepts=np.atleast_1d(level))
        return BackTransform(moved, most, refit.factor * link.slope), refit

    @property
    def _median(self) -> bool:
        return self.metric.tally is METRICS["mae"].tally
