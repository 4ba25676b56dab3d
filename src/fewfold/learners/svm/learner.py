"""The learner `svm`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.encoded import Encoded
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.linear import LinearFit, linked
from fewfold.learners.svm.dual import DualMachines
from fewfold.learners.svm.machines import is_tall, loss_name
from fewfold.learners.svm.primal import PrimalMachines
from fewfold.learners.svm.problems import pose


@dataclass(frozen=True)
class LinearSVM(Learner):
    """A linear SVM with a free intercept, one against one; for regression, a linear SVR."""

    name = "svm"

    costs: tuple[float, ...] = (0.001, 0.01, 0.1, 1.0, 10.0)
    tol: float = 1e-3

    def grid(self, regression: bool) -> Sequence[Params]:
        return [{"cost": cost} for cost in self.costs]

    def describe(self, data: Encoded, params: Params) -> Params:
        return {**params, "loss": loss_name(is_tall(data.X), data.target.regression)}

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        # Climbing through the smaller costs is quicker than a cold start, and is what a sweep does.
        costs = [cost for cost in self.costs if cost < params["cost"]] + [params["cost"]]
        weights, intercepts = self._solve(data, costs)
        return LinearFit(
            weights[-1], intercepts[-1], "identity" if data.target.regression else "duels"
        )

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        weights, intercepts = self._solve(data, self.costs)
        decisions = held_out @ weights.mT + intercepts[:, None]
        return linked(decisions, "identity" if data.target.regression else "duels")

    def _solve(self, data: Encoded, costs: Sequence[float]) -> tuple[Floats, Floats]:
        """Weights, (costs, pairs, columns), and intercepts, (costs, pairs)."""
        problems = pose(data)
        everything = range(len(problems)), range(len(costs))
        if is_tall(data.X):
            primal = PrimalMachines(data.X, problems, costs, self.tol)
            primal.solve(*everything)
            weights, bias = np.stack([primal.weights(c) for c in everything[1]]), primal.bias
        else:
            dual = DualMachines(data.X @ data.X.T, problems, costs, self.tol)
            dual.solve(*everything)
            weights, bias = dual.coef.swapaxes(0, 1) @ data.X, dual.bias
        return weights * problems.unit, bias.T * problems.unit + problems.origin
