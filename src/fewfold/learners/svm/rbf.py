"""The learner `svm-rbf`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.errors import InputError
from fewfold.learners.algebra import distance_blocks, squared_distances
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.holding import Holds
from fewfold.learners.linear import Link, linked
from fewfold.learners.svm.dual import DualMachines
from fewfold.learners.svm.problems import pose, svm_citation
from fewfold.storage import storable

MOST_ROWS = 8_000  # Two rows x rows matrices then take 1 GB, in every worker.


@storable("rbf-fit")
@dataclass(frozen=True)
class RBFFit(Fit):
    """Support vectors and their coefficients.

    coef: (outputs, support vectors). An output is a number, or a pair of classes.
    """

    support: Floats
    coef: Floats
    intercepts: Floats
    gamma: float
    link: Link

    def scores(self, X: Floats) -> Floats:
        decisions = np.empty((len(X), len(self.coef)))
        for rows, distances in distance_blocks(X, self.support):
            decisions[rows] = np.exp(-self.gamma * distances) @ self.coef.T
        return linked(decisions + self.intercepts, self.link)

    def holds(self) -> Holds:
        """A support vector is a row. Its coefficients tell its class, or about its number."""
        return Holds.FEATURES | Holds.TARGETS if len(self.support) else Holds.NOTHING


@dataclass(frozen=True)
class RBFSVM(Learner):
    """An SVM, or an SVR, with the kernel exp(-gamma * squared distance).

    gamma is `sharpness` over the number of columns, so one grid serves every subset size.
    """

    name = "svm-rbf"
    takes_weights = True

    sharpnesses: tuple[float, ...] = (0.25, 1.0, 4.0)
    costs: tuple[float, ...] = (0.1, 1.0, 10.0)
    tol: float = 1e-3

    def citation(self, kind: TaskKind) -> Citation:
        return svm_citation("radial-kernel", kind)

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        return 2 * rows**2

    def grid(self) -> Sequence[Params]:
        return [{"sharpness": s, "cost": cost} for s in self.sharpnesses for cost in self.costs]

    def describe(self, data: Encoded, params: Params) -> Params:
        return {**params, "gamma": params["sharpness"] / data.X.shape[1]}

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        # A path through the smaller costs is quicker than a cold start, and is what a sweep does.
        costs = [cost for cost in self.costs if cost < params["cost"]] + [params["cost"]]
        gamma = params["sharpness"] / data.X.shape[1]
        coef, intercepts = self._solve(data, [gamma], costs)
        used = coef[0, -1].any(axis=0)
        return RBFFit(data.X[used], coef[0, -1][:, used], intercepts[0, -1], gamma, _link(data))

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        gammas = [sharpness / data.X.shape[1] for sharpness in self.sharpnesses]
        coef, intercepts = self._solve(data, gammas, self.costs)
        decisions = np.empty((*coef.shape[:2], len(held_out), coef.shape[2]))
        for rows, distances in distance_blocks(held_out, data.X):
            for at, gamma in enumerate(gammas):
                decisions[at, :, rows] = np.exp(-gamma * distances) @ coef[at].mT
        decisions += intercepts[:, :, None]
        return linked(np.concatenate(decisions), _link(data))

    def _solve(
        self, data: Encoded, gammas: Sequence[float], costs: Sequence[float]
    ) -> tuple[Floats, Floats]:
        """Coefficients, (gammas, costs, pairs, rows), and intercepts, (gammas, costs, pairs)."""
        check_rows(len(data.X))
        problems, distances = pose(data), squared_distances(data.X, data.X)
        gram, coef = (
            np.empty_like(distances),
            np.empty((len(gammas), len(costs), *problems.targets.shape)),
        )
        bias = np.empty(coef.shape[:3])
        for at, gamma in enumerate(gammas):
            np.exp(np.multiply(distances, -gamma, out=gram), out=gram)
            machines = DualMachines(gram, problems, costs, self.tol)
            machines.solve(range(len(problems)), range(len(costs)))
            coef[at], bias[at] = machines.coef.swapaxes(0, 1), machines.bias.T
        return coef * problems.unit, bias * problems.unit + problems.origin


def check_rows(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f'the learner "svm-rbf" compares every row with every other, which limits it to '
            f"{MOST_ROWS:,} rows; this table has {rows:,}. "
            "Use boosting or forest, which also follow curved boundaries."
        )


def _link(data: Encoded) -> Link:
    return "identity" if data.target.regression else "duels"
