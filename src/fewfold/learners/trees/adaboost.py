"""The learner `adaboost`."""

from collections.abc import Sequence
from dataclasses import dataclass

from fewfold.arrays import Floats
from fewfold.data.encoded import Encoded
from fewfold.learners.base import Learner, Params
from fewfold.learners.trees.committee import TreeCommittee
from fewfold.learners.trees.growing import boost

# The median of stumps can take few values, so it fits numbers badly.
REGRESSION_DEPTH = 3


@dataclass(frozen=True)
class AdaBoost(Learner):
    """SAMME on stumps of least weighted error; for regression, AdaBoost.R2 on small trees."""

    name = "adaboost"

    rounds: tuple[int, ...] = (10, 30, 100, 200)

    def grid(self, regression: bool) -> Sequence[Params]:
        return [{"rounds": rounds} for rounds in self.rounds]

    def boost(self, data: Encoded, seed: int, rounds: int | None = None) -> TreeCommittee:
        """By default for the most rounds of the grid."""
        depth = REGRESSION_DEPTH if data.target.regression else 1
        return boost(data, depth, rounds or max(self.rounds), seed)

    def _fit(self, data: Encoded, params: Params, seed: int) -> TreeCommittee:
        return self.boost(data, seed, params["rounds"])

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        return self.boost(data, seed).staged_scores(held_out, self.rounds)
