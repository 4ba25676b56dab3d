"""The learner `averaging`: a weighted mean of an additive model and tree ensembles."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.kernels.boosting import MOST_LEAVES
from fewfold.learners.additive import Additive
from fewfold.learners.algebra import log_shares
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.boosting import Boosting
from fewfold.learners.linear import softmax
from fewfold.learners.stacking import Member, StackedFit
from fewfold.learners.survival.forest import SurvivalForest
from fewfold.learners.trees.bagging import Forest
from fewfold.learners.trees.tree import Tree
from fewfold.resampling import derive_seed

# No member stores a training row, and every leaf pools several.
_ADDITIVE = Additive(penalties=(10.0,))
_FORESTS = (Forest(Tree(depths=(None,), min_leaf=3), members=50), SurvivalForest(members=50))
_BOOSTING = Boosting(depths=(6,), rounds=(100,))
# On few rows, further rounds and splits only fit noise.
_SHORT_BOOSTING = Boosting(depths=(3,), rounds=(30,))
# Many rows can bear trees that only their number of leaves limits.
_DEEP_BOOSTING = Boosting(depths=(MOST_LEAVES - 1,), rounds=(100,))
_LEADING_WEIGHT = 4.0


@dataclass(frozen=True)
class Averaging(Learner):
    """The mean of an additive model, a forest and, if `boosted`, boosting.

    A kind of outcome that has no forest gets boosting in its place. No member is tuned. The grid
    only lets each lead in turn, which takes no further fit. For classes the mean is of
    probabilities, and is a margin for the procedure to calibrate.
    """

    name = "averaging"
    kinds = Additive.kinds
    takes_weights = True
    averages = True
    costly_grid = True

    boosted: bool = False

    def citation(self, kind: TaskKind) -> Citation:
        return Citation("an average of untuned models")

    def parts(self, kind: TaskKind) -> Sequence[Learner]:
        forests = [forest for forest in _FORESTS if kind in forest.kinds]
        if self.boosted and kind in _BOOSTING.kinds:
            return [_ADDITIVE, *forests, _BOOSTING]
        return [_ADDITIVE, *forests] if forests else [_ADDITIVE, _SHORT_BOOSTING]

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        return sum(m.working_cells(rows, columns, outputs) for m in (_ADDITIVE, _FORESTS[0]))

    def grid(self) -> Sequence[Params]:
        return [{"leading": at} for at in (None, *range(2 + self.boosted))]

    def describe(self, data: Encoded, params: Params) -> Params:
        shares = self._shares(data.target.kind, params)
        blend = " + ".join(f"{weight:.0%} {part.name}" for part, weight in shares.items())
        return {"members": blend} if len(shares) > 1 else {}

    def _shares(self, kind: TaskKind, params: Params) -> dict[Learner, float]:
        """The parts that count, with their weights."""
        weights = zip(self.parts(kind), self._weights(kind, params).tolist(), strict=True)
        return {part: weight for part, weight in weights if weight}

    def _weights(self, kind: TaskKind, params: Params) -> Floats:
        leads = np.arange(len(self.parts(kind))) == params["leading"]
        weights: Floats = np.where(leads, _LEADING_WEIGHT, 1.0)
        weights /= weights.sum()
        return weights

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        kind, members = data.target.kind, []
        shares = self._shares(kind, params)
        as_they_are = np.append(np.zeros(data.target.n_classes), 1.0) if kind.has_classes else None
        for part in shares:
            fit = part.fit(data, part.grid()[0], derive_seed(seed, part.name))
            members.append(Member(fit, as_they_are, _gives_shares(part)))
        names = tuple(part.name for part in shares)
        return StackedFit(names, np.array(list(shares.values())), tuple(members))

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        kind, outputs = data.target.kind, []
        for part in self.parts(kind):
            (scores,) = part.sweep(data, held_out, derive_seed(seed, part.name))
            if kind.has_classes:
                scores = softmax(log_shares(scores) if _gives_shares(part) else scores)
            outputs.append(scores)
        means = np.tensordot([self._weights(kind, params) for params in self.grid()], outputs, 1)
        return log_shares(means) if kind.has_classes else means


@dataclass(frozen=True)
class LongAveraging(Averaging):
    """`averaging` for long tables, where a forest is slow and large and adds little to boosting.

    Boosting may also stand alone: on so many rows it can be far ahead of any sum of lines.
    """

    def parts(self, kind: TaskKind) -> Sequence[Learner]:
        return [_ADDITIVE, _DEEP_BOOSTING]

    def grid(self) -> Sequence[Params]:
        return [{"boosting": share} for share in (0.5, 0.2, 0.8, 1.0)]

    def _weights(self, kind: TaskKind, params: Params) -> Floats:
        return np.array([1 - params["boosting"], params["boosting"]])


def _gives_shares(learner: Learner) -> bool:
    return learner.output == "probability" or isinstance(learner, Forest)
