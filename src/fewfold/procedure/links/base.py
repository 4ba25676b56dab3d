"""The way from a learner's scores to predictions, and how it is fitted on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.target import Target
from fewfold.data.task import Label, Task
from fewfold.errors import InputError
from fewfold.learners.base import Fit, Learner, LinearForm
from fewfold.learners.maximum_likelihood import Family, fit_glm
from fewfold.metrics import METRICS, Metric, Predictions
from fewfold.metrics.operating_point import OperatingPoint

_NO_EFFECT = 1e-6  # In log-odds or log hazard, for a standard deviation of a column.


class Link:
    """Turns a learner's scores into predictions. The defaults suit one number for each row.

    A subclass is a storable frozen dataclass. While a learner is tuned, its arrays may have
    leading axes for the candidates.

    name, rule: what the sum in a linear model's equation is, as a word and as a sentence.
    method: the method of a `Study` that gives all that the model predicts.
    """

    name: ClassVar[str]
    rule: ClassVar[str]
    method: ClassVar[str] = "predict"

    def outputs(self, scores: Floats) -> Floats:
        """(..., rows, outputs), from scores of shape (..., rows, scores)."""
        raise NotImplementedError

    def predictions(self, scores: Floats) -> Predictions:
        return Predictions(self.outputs(scores)[..., 0])

    def at(self, *candidate: Any) -> Self:
        """The link of the candidates at this index into the leading axes."""
        return self

    def as_fields(self) -> dict[str, Any]:
        """The fields of a `Model` that store this link."""
        return {"other_link": self}

    def fold_into(self, form: LinearForm) -> LinearForm:
        """From a linear form of the scores, that of the sum which `rule` describes."""
        return LinearForm(form.weights, form.intercepts)

    def intercepts(self, scores: Floats) -> Floats:
        """The intercepts of the baseline model, which gives every row these scores."""
        return scores

    def flattens(self, fit: Fit) -> bool:
        """Whether it gives every row the same prediction from this fit's scores."""
        return False

    def threshold(self, positive: int) -> float | None:
        """The probability above which the positive one of two classes is predicted."""
        return None

    def bounded(self, point: OperatingPoint, own: Predictions, target: Target) -> Self:
        """With a threshold that also meets the operating point on the model's own rows."""
        return self

    def column_names(self, classes: Sequence[Label]) -> list[str]:
        """The columns of a table of predictions."""
        return ["prediction"]

    def cells(self, made: Predictions, classes: Sequence[Label]) -> list[list[Any]]:
        """For each row, the cells under `column_names`."""
        return [[value] for value in made.values.tolist()]

    def probabilities(self, made: Predictions, kind: str) -> Floats:
        """(rows, classes), for `predict_proba`."""
        raise InputError(f"a {kind} model has no class probabilities. Use {self.method}.")

    def survival_at(self, made: Predictions, times: Any) -> Floats:
        """(rows, times), for `predict_survival`."""
        raise InputError("predict_survival needs a study that was run with --event.")


@dataclass(frozen=True)
class Identity(Link):
    """The score is the prediction."""

    name = "identity"
    rule = "The sum is the prediction."

    def outputs(self, scores: Floats) -> Floats:
        return scores

    def as_fields(self) -> dict[str, Any]:
        return {}


class Candidate(NamedTuple):
    """A learner at one size with its tuned hyperparameters, on the held-out rows.

    ordinary_limit: for an ordinary regression that is kept for being about as good as the best
        candidate, the loss that it has to stay under; else None.
    """

    link: Link
    scores: Floats
    outputs: Floats
    ordinary_limit: float | None


class Refit(NamedTuple):
    """How a recalibration turns a model's sums into `slope` times them, plus `intercepts`.

    slope: None where it was left at 1.
    intercepts: one for each sum; none for survival, whose baseline is fitted anew.
    """

    slope: float | None
    intercepts: Floats

    @property
    def factor(self) -> float:
        return 1.0 if self.slope is None else self.slope

    @classmethod
    def of(
        cls,
        family: Family,
        sums: Floats,
        y: Floats,
        weights: Floats,
        rescale: bool,
        offsets: Floats | float = 0.0,
    ) -> Self:
        """By maximum likelihood, with a slope of 0 or more. `sums` and y are (rows, sums).

        What has no finite best, as the slope of sums that separate the rows, is left as it was.
        """
        count, centre = sums.shape[1], sums.mean(axis=0)
        ones, centred = np.broadcast_to(np.eye(count), (len(sums), count, count)), sums - centre
        if (flat := fit_glm(family, ones, y, weights, offsets)) is None:
            return cls(None, np.zeros(count))
        level, spread = flat.coefficients, centred.std()
        if rescale and spread > 0:
            design = np.concatenate([ones, centred[..., None] / spread], axis=2)
            if both := fit_glm(family, design, y, weights, offsets + level):
                if (slope := float(both.coefficients[-1] / spread)) <= 0:
                    return cls(0.0, level)
                return cls(slope, level + both.coefficients[:-1] - slope * centre)
        shifted = fit_glm(family, ones, y, weights, offsets + level + centred)
        return cls(None, level + shifted.coefficients - centre if shifted else np.zeros(count))


class LinkFitter:
    """Fits one kind's links to the held-out rows of some inner folds, and scores their outputs.

    as_given: those rows' target, on which the study's metric is taken.
    target: the same as the inner loss sees it.
    repeats: how many times a row was held out.
    weights: of each held-out row in the loss.
    evidence: the independent training rows that limit how many coefficients can be fitted.
    widest_margin: the most that a simpler model may give up, as a share of the loss of guessing.
    rescales: whether the link refits the slope of every learner's scores.
    """

    widest_margin: ClassVar[float] = 0.02
    rescales: ClassVar[bool] = False

    def __init__(self, training: Target, held_out: Ints, metric: Metric, logged: bool = False):
        self.metric, self.as_given = metric, training.take(held_out)
        self.fitted = self.as_fitted(training, logged)
        self.target = self.fitted.take(held_out)
        self.repeats = len(held_out) / len(np.unique(held_out))
        self.weights = training.row_weights[held_out]
        counts = training.effective_unit_counts
        self.evidence = int(counts[counts > 0].min())

    @classmethod
    def as_fitted(cls, target: Target, logged: bool = False) -> Target:
        """Training rows' target as learners see it. `logged` is --log-target."""
        return target

    @classmethod
    def check_log_target(cls, task: Task) -> None:
        """Raise an `InputError` unless --log-target suits the task."""
        raise InputError(f"--log-target does not go with --task {task.target.kind}. Leave it out.")

    def fit(self, learner: Learner, scores: Floats) -> Link:
        """The link of every candidate, from its scores: (sizes, grid, rows, scores)."""
        return Identity()

    def final(self, candidate: Candidate) -> Link:
        """The link to deliver with a tuned candidate."""
        return candidate.link

    def recalibrated(self, link: Link, scores: Floats, rescale: bool) -> tuple[Link, Refit]:
        """A delivered link, refitted to new rows' scores; its slope too, if `rescale`."""
        raise InputError(f"recalibrate does not take a study of --task {self.target.kind}.")

    def predictions(self, outputs: Floats) -> Predictions:
        """One candidate's held-out predictions, to be scored against `as_given`."""
        return Predictions.of(outputs, self.target.kind)

    def row_losses(self, outputs: Floats) -> Floats:
        """Each held-out row's smooth loss: (..., rows)."""
        return self.losses_of(Predictions.of(outputs, self.target.kind))

    def losses_of(self, made: Predictions) -> Floats:
        smooth = METRICS[self.target.kind.tuning_loss(self.metric.name)]
        plain = replace(self.target, weights=None)  # They are in `weights`.
        return smooth.tally_rows(plain, np.arange(len(plain)), made)[..., 0]


def negligible(slope: Floats, fit: Fit) -> bool:
    """Whether a fit's scores, times this slope, barely change with its features."""
    form = fit.linear_form()
    reach = 1.0 if form is None else np.abs(form.weights).max(initial=0.0)
    return bool(slope * reach < _NO_EFFECT)
