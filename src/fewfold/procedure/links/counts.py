"""From the log of a rate to the rate."""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.preprocessing.outliers import REACH
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.errors import InputError
from fewfold.learners.base import Learner
from fewfold.metrics import Metric
from fewfold.procedure.links.base import Link, LinkFitter
from fewfold.storage import storable


@storable("rate")
@dataclass(frozen=True)
class Rate(Link):
    """The expected count for an exposure of 1 is exp(score), but no more than `most`.

    The limit keeps one row with far values from getting a count that dwarfs all others.
    """

    name = "log-rate"
    rule = "The expected count is exp(sum), but at most {highest:.6g}."

    most: float

    def outputs(self, scores: Floats) -> Floats:
        rates: Floats = np.exp(np.minimum(scores, np.log(self.most)))
        return rates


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
        highest = max((self.fitted.y / self.fitted.exposures).max(), self.fitted.rate)
        return Rate(float((1 + REACH) * highest))
