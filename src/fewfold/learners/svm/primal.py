"""Squared-hinge machines for tall tables, by Newton's method on the weights."""

from collections.abc import Sequence

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.incidents import record_cap
from fewfold.kernels.svm_primal import line_search, weighted_excess
from fewfold.learners.svm.curvature import curvature_for
from fewfold.learners.svm.problems import Problems
from fewfold.learners.svm.survivors import Survivors


class PrimalMachines:
    """A machine for every problem and cost; machine m is problem m // costs at cost m % costs.

    All unfinished machines take each Newton step together, so the table is read once a step.
    """

    max_steps = 200

    def __init__(self, X: Floats, problems: Problems, costs: Sequence[float], tol: float):
        self.problems, self.tol, self.costs = problems, tol, np.array(costs, float)
        self.survivors = Survivors(X, intercept=True)
        count, (rows, columns) = len(problems) * len(costs), X.shape
        self.fitted = np.zeros((len(problems), len(costs), rows))
        self._fitted = self.fitted.reshape(count, rows)
        self._coef = np.zeros((count, 1 + columns))
        self._started = np.zeros(count, bool)
        self._curvature = curvature_for(count, self.survivors)
        targets, epsilon = problems.targets, problems.epsilon
        self._low = np.where(problems.regression | (targets > 0), targets - epsilon, -np.inf)
        self._high = np.where(problems.regression | (targets < 0), targets + epsilon, np.inf)

    @property
    def bias(self) -> Floats:
        return self._coef[:, 0].reshape(len(self.problems), -1)

    def weights(self, cost: int) -> Floats:
        return self._coef[cost :: len(self.costs)][: self.problems.pairs, 1:]

    def drop(self, places: Ints) -> None:
        self._fitted -= self._coef[:, 1 + places] @ self.survivors.matrix[1 + places]
        gaps, fillers = self.survivors.drop(places)
        self._coef[:, gaps] = self._coef[:, fillers]
        self._coef = self._coef[:, : len(self.survivors.matrix)]
        self._curvature.move(gaps, fillers)

    def solve(self, problems: range, costs: range) -> None:
        machines = np.add.outer(np.array(problems) * len(self.costs), np.array(costs))
        if self._started[machines].all():
            self._minimise(machines.ravel())
            return
        for same_cost in machines.T:
            for machine in same_cost[~self._started[same_cost]]:
                self._seed(machine)
            self._minimise(same_cost)

    def _seed(self, machine: int) -> None:
        """Start from the parent problem's solution, or else from the previous cost's."""
        problem, cost = divmod(machine, len(self.costs))
        parent = self.problems.parents[problem] * len(self.costs) + cost
        origin = parent if self._started[parent] or cost == 0 else machine - 1
        self._coef[machine], self._fitted[machine] = self._coef[origin], self._fitted[origin]
        self._curvature.copy(origin, machine)
        self._started[machine] = True

    def _minimise(self, machines: Ints) -> None:
        for _ in range(self.max_steps):
            machines = self._step(machines)
            if len(machines) == 0:
                return
        record_cap("SVM", len(machines))

    def _step(self, machines: Ints) -> Ints:
        """Take a Newton step with an exact line search. Returns the machines not yet finished."""
        matrix, weights = self.survivors.matrix, self.problems.weights
        problems, costs = machines // len(self.costs), self.costs[machines % len(self.costs)]
        coef = self._coef[machines]
        values = self._fitted[machines] + coef[:, :1]
        excess = np.empty(values.shape)
        for at, p in enumerate(problems):
            weighted_excess(values[at], self._low[p], self._high[p], weights[p], excess[at])
        gradient = 2 * costs[:, None] * (excess @ matrix.T)
        gradient[:, 1:] += coef[:, 1:]
        active = (excess != 0) * weights[problems]
        moves = self._curvature.solve(machines, active, costs, -gradient)
        changes = moves @ matrix
        for at, p in enumerate(problems):
            slope, curve = float(coef[at, 1:] @ moves[at, 1:]), float(moves[at, 1:] @ moves[at, 1:])
            posed = (self._low[p], self._high[p], weights[p], costs[at])
            coef[at] += moves[at] * line_search(values[at], changes[at], *posed, slope, curve)
        self._coef[machines], self._fitted[machines] = coef, values - coef[:, :1]
        unfinished: Ints = machines[np.abs(changes).max(axis=1) >= self.tol]
        return unfinished
