"""The learner `tree`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.base import Learner, Params
from fewfold.learners.trees.committee import NO_LIMIT, Trees
from fewfold.learners.trees.growing import grow, rules_for


@dataclass(frozen=True)
class Tree(Learner):
    """One tree, split by Gini impurity or squared error. `depths` ascend; None is no limit."""

    name = "tree"
    takes_weights = True

    depths: tuple[int | None, ...] = (1, 2, 3, 4, 6, None)
    min_leaf: int = 1

    def citation(self, kind: TaskKind) -> Citation:
        return cite("a decision tree")

    def grid(self) -> Sequence[Params]:
        return [{"depth": depth} for depth in self.depths]

    def at_each_depth(self, deepest: Trees, held_out: Floats) -> Floats:
        """The scores at every depth of the grid, from the deepest trees cut off at that depth."""
        return np.stack([deepest.scores(held_out, depth or NO_LIMIT) for depth in self.depths])

    def _fit(self, data: Encoded, params: Params, seed: int) -> Trees:
        every_row = np.ones((1, len(data.y)), np.uint8)
        rules = rules_for(params["depth"], self.min_leaf)
        return grow(data, rules, every_row, np.zeros(1, np.uint64)).inspected(data, self.min_leaf)

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        return self.at_each_depth(self._fit(data, {"depth": self.depths[-1]}, seed), held_out)
