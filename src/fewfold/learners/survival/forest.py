"""The learner `survival-forest`."""

from dataclasses import dataclass, replace

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.citations import Citation, cite
from fewfold.data.censoring import median_censoring_times
from fewfold.data.kinds import SURVIVAL, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.base import Fit, Importances, Params
from fewfold.learners.holding import Holds, held_in_leaves
from fewfold.learners.trees.bagging import Forest
from fewfold.learners.trees.bags import Bags, draw_bags
from fewfold.learners.trees.committee import Trees
from fewfold.learners.trees.growing import grow, rules_for
from fewfold.storage import storable

_ISHWARAN = ("Ishwaran et al. 2008", "Random survival forests. Annals of Applied Statistics.")
_LEBLANC = (
    "LeBlanc and Crowley 1992",
    "Relative risk trees for censored survival data. Biometrics.",
)
_FEWEST_LEAVES = 6


@storable("survival-trees")
@dataclass(frozen=True)
class SurvivalTrees(Trees):
    """Trees whose values are log relative hazards, and whose gains are log-rank statistics."""

    def importances(self, starts: Ints) -> Importances:
        return Importances("log-rank statistic", super().importances(starts).values)

    def holds(self) -> Holds:
        return held_in_leaves(self.single_row_leaf, Holds.MAYBE_TARGETS_OF_FEW)


@dataclass(frozen=True)
class SurvivalForest(Forest):
    """Bagged trees that try sqrt(features) at each node, and split by the log-rank test.

    A leaf holds the log of its events over those that the Nelson-Aalen hazard of all the rows
    expects of it. The score is the trees' mean. On a small table, leaves shrink below `min_leaf`.

    A row stays at risk after a competing event for as long as it would typically have been
    followed, so that the trees tell cumulative incidences apart.
    """

    name = "survival-forest"
    kinds = (SURVIVAL,)

    min_leaf: int = 15

    def citation(self, kind: TaskKind) -> Citation:
        return cite("a random survival forest with relative-risk leaves", _ISHWARAN, _LEBLANC)

    def describe(self, data: Encoded, params: Params) -> Params:
        return {"trees": self.members, "features_per_split": self.tries(data)}

    def grow(self, data: Encoded, bags: Bags, params: Params | None = None, jobs: int = 1) -> Trees:
        min_leaf = max(min(self.min_leaf, len(data.y) // _FEWEST_LEAVES), 1)
        if (target := data.target).competing is not None:
            later = median_censoring_times(target.y, target.ended)
            times = np.where(target.competing, later, target.y)
            data = replace(data, target=replace(target, y=times, competing=None))
        return grow(data, rules_for(None, min_leaf, self.tries(data)), *bags, jobs)

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        bags = draw_bags(data.target.units, self.members, seed)
        return SurvivalTrees(**vars(self.grow(data, bags).inspected(data, 2, bags.copies)))

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        trees = self.grow(data, draw_bags(data.target.units, self.members, seed))
        return trees.scores(held_out)[None]
