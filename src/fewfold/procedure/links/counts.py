"""From the log of a rate to the rate."""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.preprocessing.outliers import REACH
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.errors import InputError
from fewfold.learners.base import Learner, LinearForm
from fewfold.learners.maximum_likelihood import poisson
from fewfold.metrics import Metric
from fewfold.procedure.links.base import Link, LinkFitter, Refit
from fewfold.storage import storable


@storable("rate")
@dataclass(frozen=True)
class Rate(Link):
    """The expected count for an exposure of 1 is exp(slope * score + shift), up to `most`.

    The limit keeps one row with far values from getting a count that dwarfs all others. Only a
    recalibration changes the slope and the shift.
    """

    name = "log-rate"
    rule = "The expected count is exp(sum), but at most {highest:.6g}."

    most: float
    slope: float = 1.0
    shift: float = 0.0

    def outputs(self, scores: Floats) -> Floats:
        rates: Floats = np.exp(np.minimum(self.slope * scores + self.shift, np.log(self.most)))
        return rates

    def fold_into(self, form: LinearForm) -> LinearForm:
        return LinearForm(self.slope * form.weights, self.slope * form.intercepts + self.shift)


class RateFitter(LinkFitter):
    def __init__(self, training: Target, held_out: Ints, metric: Metric, logged: bool = False):
        super().__init__(training, held_out, metric, logged)
        some = np.flatnonzero(training.y)
        self.evidence = int(training.take(some).effective_units) if len(some) else 0

    @classmethod
    def check_log_target(cls, task: Task) -> None:
        raise InputError(
            f'--log-target does not go with a count, as "{task.target_name}" is: its models are on '
            "the log scale already. Leave it out."
        )

    def fit(self, learner: Learner, scores: Floats) -> Link:
        return Rate(self._most)

    def recalibrated(self, link: Link, scores: Floats, rescale: bool) -> tuple[Link, Refit]:
        assert isinstance(link, Rate)
        target, sums = self.target, link.slope * scores + link.shift
        usual = np.log(target.rate * target.exposures)[:, None]
        refit = Refit.of(poisson, sums, target.y[:, None], target.row_weights, rescale, usual)
        if target.y.any():
            refit = refit._replace(intercepts=refit.intercepts + np.log(target.rate))
        shift = refit.factor * link.shift + float(refit.intercepts[0])
        return Rate(max(link.most, self._most), refit.factor * link.slope, shift), refit

    @property
    def _most(self) -> float:
        highest = max((self.fitted.y / self.fitted.exposures).max(), self.fitted.rate)
        return float((1 + REACH) * highest)
