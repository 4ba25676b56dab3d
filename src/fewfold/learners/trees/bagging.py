"""The learners `bagging` and `forest` (Breiman 1996, 2001)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.trees.bags import Bags, bags_for, once_drawn, out_of_bag
from fewfold.learners.trees.committee import FitCommittee, TreeCommittee, Trees, as_votes
from fewfold.learners.trees.growing import grow, rules_for
from fewfold.learners.trees.tree import Tree

_BAGGING = ("Breiman 1996", "Bagging predictors. Machine Learning.")
_FORESTS = ("Breiman 2001", "Random forests. Machine Learning.")
_FULL_TREE = Tree(depths=(None,))
_CELLS_A_ROW = 600


@dataclass(frozen=True)
class Bagging(Learner):
    """Fits of `member` to bootstrap samples of whole units. All share its hyperparameters.

    Numbers, probabilities and trees' class shares are averaged; other classifiers vote.
    """

    averages = True

    member: Learner = _FULL_TREE
    members: int = 50

    def citation(self, kind: TaskKind) -> Citation:
        return cite("bagged trees", _BAGGING)

    @property
    def most_rows(self) -> int | None:
        return self.member.most_rows

    @property
    def raw(self) -> bool:
        return self.member.raw

    @property
    def takes_weights(self) -> bool:  # type: ignore[override]
        return self.member.takes_weights

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        return _CELLS_A_ROW * rows * outputs

    @property
    def name(self) -> str:  # type: ignore[override]
        return "bagging" if self.member == _FULL_TREE else f"bagging({self.member.name})"

    @property
    def kinds(self) -> tuple[TaskKind, ...]:  # type: ignore[override]
        return self.member.kinds

    def grid(self) -> Sequence[Params]:
        return self.member.grid()

    def describe(self, data: Encoded, params: Params) -> Params:
        if self.member == _FULL_TREE:
            return {"trees": self.members}
        return {"members": self.members, **self.member.describe(data, params)}

    def grow(self, data: Encoded, bags: Bags, params: Params | None = None, jobs: int = 1) -> Trees:
        """The members, which must be trees: by default the deepest of the grid."""
        assert isinstance(self.member, Tree)
        depth = self.member.depths[-1] if params is None else params["depth"]
        rules = rules_for(depth, self.member.min_leaf, self.tries(data))
        return grow(once_drawn(data), rules, *bags, jobs)

    def tries(self, data: Encoded) -> int:
        """How many features a tree draws at each node."""
        return data.n_features

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        bags, weights = self._bags(data, seed), np.ones(self.members)
        if isinstance(self.member, Tree):
            trees = self.grow(data, bags, params).inspected(data, self.member.min_leaf, bags.copies)
            leaves = trees.leaves(data.X, skip=bags.copies)
            errors = out_of_bag(data, bags.copies, trees.value, leaves).errors
            return TreeCommittee(trees, weights, errors, boosted=False)
        fits = tuple(self.member.fit(bag, params, own) for bag, own in _samples(data, bags))
        committee = FitCommittee(fits, self._votes(data), weights, np.empty(0))
        value = np.concatenate(committee.member_scores(data.X))
        cells = np.arange(len(value), dtype=np.uint32).reshape(bags.copies.shape)
        return replace(committee, errors=out_of_bag(data, bags.copies, value, cells).errors)

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        bags = self._bags(data, seed)
        if isinstance(self.member, Tree):
            return self.member.at_each_depth(self.grow(data, bags), held_out)
        sweeps = (self.member.sweep(bag, held_out, own) for bag, own in _samples(data, bags))
        total = sum(map(as_votes, sweeps) if self._votes(data) else sweeps, np.zeros(1))
        return total / self.members

    def _bags(self, data: Encoded, seed: int) -> Bags:
        draw = partial(bags_for, data.target, self.members, seed)
        return data.cached(("bags", self.members, seed), draw, any_features=True)

    def _votes(self, data: Encoded) -> bool:
        return self.member.output == "margin" and data.target.kind.has_classes


@dataclass(frozen=True)
class Forest(Bagging):
    """Bagged trees that try sqrt(features) at each node, or for regression a third of them.

    widest: where set, regression tries at most `widest` * sqrt(features).
    """

    name = "forest"

    members: int = 100
    widest: int | None = None

    def citation(self, kind: TaskKind) -> Citation:
        return cite("a random forest", _FORESTS)

    def describe(self, data: Encoded, params: Params) -> Params:
        return {**super().describe(data, params), "features_per_split": self.tries(data)}

    def tries(self, data: Encoded) -> int:
        root, third = math.isqrt(data.n_features), math.ceil(data.n_features / 3)
        return min(third, root * (self.widest or third)) if data.target.regression else root


def _samples(data: Encoded, bags: Bags) -> Iterator[tuple[Encoded, int]]:
    """Each member's rows, whose copies still share a unit, and its seed."""
    rows, data = np.arange(len(data.y)), once_drawn(data)
    for copies, seed in zip(*bags, strict=True):
        yield data.take_rows(rows.repeat(copies)), int(seed) >> 33
