"""The learner `adaboost`."""

from collections.abc import Sequence
from dataclasses import dataclass

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.base import Learner, Params
from fewfold.learners.trees.committee import TreeCommittee
from fewfold.learners.trees.growing import boost

_FREUND = (
    "Freund and Schapire 1997",
    "A decision-theoretic generalization of on-line learning and an application to boosting. "
    "Journal of Computer and System Sciences.",
)
_ZHU = ("Zhu et al. 2009", "Multi-class AdaBoost. Statistics and Its Interface.")
_DRUCKER = (
    "Drucker 1997",
    "Improving regressors using boosting techniques. International Conference on Machine Learning.",
)
# The median of stumps can take few values, so it fits numbers badly.
REGRESSION_DEPTH = 3


@dataclass(frozen=True)
class AdaBoost(Learner):
    """SAMME on stumps of least weighted error; for regression, AdaBoost.R2 on small trees."""

    name = "adaboost"

    rounds: tuple[int, ...] = (10, 30, 100, 200)

    def citation(self, kind: TaskKind) -> Citation:
        if kind.has_classes:
            return cite("AdaBoost in its SAMME form", _FREUND, _ZHU)
        return cite("AdaBoost.R2", _DRUCKER)

    def grid(self) -> Sequence[Params]:
        return [{"rounds": rounds} for rounds in self.rounds]

    def boost(self, data: Encoded, seed: int, rounds: int | None = None) -> TreeCommittee:
        """The boosted ensemble, by default after the most rounds of the grid."""
        depth = REGRESSION_DEPTH if data.target.regression else 1
        return boost(data, depth, rounds or max(self.rounds), seed)

    def _fit(self, data: Encoded, params: Params, seed: int) -> TreeCommittee:
        return self.boost(data, seed, params["rounds"])

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        return self.boost(data, seed).staged_scores(held_out, self.rounds)
