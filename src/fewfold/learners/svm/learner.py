"""The learner `svm`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import issparse

from fewfold.arrays import Floats
from fewfold.citations import Citation
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.blockwise import Blockwise
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.table import Matrix
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.linear import LinearFit, linked
from fewfold.learners.svm.curvature import hessian_cells
from fewfold.learners.svm.design import Fixed
from fewfold.learners.svm.dual import DualMachines
from fewfold.learners.svm.machines import is_tall, loss_name
from fewfold.learners.svm.primal import NewtonMachines
from fewfold.learners.svm.problems import Problems, pose, svm_citation
from fewfold.learners.svm.sparse import sparse_path


@dataclass(frozen=True)
class LinearSVM(Learner):
    """A linear SVM with a free intercept, one against one; for regression, a linear SVR.

    Alone among learners, it also reads a matrix that is sparse or `Blockwise`.
    """

    name = "svm"
    takes_weights = True

    costs: tuple[float, ...] = (0.001, 0.01, 0.1, 1.0, 10.0)
    tol: float = 1e-3

    def citation(self, kind: TaskKind) -> Citation:
        return svm_citation("linear", kind)

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        """A Hessian for each cost and three to work on, or a Gram matrix and two."""
        return hessian_cells(5, columns + 1) * 8 // 5 if is_tall(rows, columns) else 3 * rows**2

    def grid(self) -> Sequence[Params]:
        return [{"cost": cost} for cost in self.costs]

    def describe(self, data: Encoded, params: Params) -> Params:
        return {**params, "loss": loss_name(_is_squared(data.X), data.target.regression)}

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        # A path through the smaller costs is quicker than a cold start, and is what a sweep does.
        costs = [cost for cost in self.costs if cost < params["cost"]] + [params["cost"]]
        X, problems = data.X, pose(data)
        if _is_squared(X):
            coef = np.array([solution[-1] for solution in self._primal(X, problems, costs)])
            weights, bias = coef[:, 1:], coef[:, 0]
        else:
            dual = self._dual(X, problems, costs)
            coef, bias = dual.coef[:, -1], dual.bias[:, -1]
            weights = X.combine(coef) if isinstance(X, Blockwise) else coef @ X
        intercepts = bias * problems.unit + problems.origin
        return LinearFit(weights * problems.unit, intercepts, problems.link)

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        X, problems = data.X, pose(data)
        if _is_squared(X):
            others = Fixed(held_out)
            decisions = np.array(list(map(others.matvec, self._primal(X, problems, self.costs))))
        else:
            dual = self._dual(X, problems, self.costs)
            decisions = _project(dual.coef, X, held_out) + dual.bias[..., None]
        decisions = decisions.transpose(1, 2, 0) * problems.unit + problems.origin
        return linked(decisions, problems.link)

    def _dual(self, X: Matrix, problems: Problems, costs: Sequence[float]) -> DualMachines:
        gram = X.gram() if isinstance(X, Blockwise) else X @ X.T
        machines = DualMachines(gram, problems, costs, self.tol)
        machines.solve(range(len(problems)), range(len(costs)))
        return machines

    def _primal(self, X: Matrix, problems: Problems, costs: Sequence[float]) -> Iterator[Floats]:
        """For each pair of classes, solved on its own rows: (costs, intercept and weights)."""
        for targets, weights in zip(problems.targets, problems.weights, strict=True):
            rows = np.flatnonzero(weights)
            part = X if len(rows) == len(weights) else X[rows]
            alone = replace(
                problems, targets=targets[None, rows], weights=weights[None, rows], pairs=1
            )
            yield (sparse_path if issparse(X) else _dense_path)(part, alone, costs, self.tol)


def _dense_path(X: Floats, problem: Problems, costs: Sequence[float], tol: float) -> Floats:
    machines = NewtonMachines(Fixed(X), problem, costs, tol)
    machines.solve(range(1), range(len(costs)))
    return machines.coef


def _is_squared(X: Matrix) -> bool:
    return issparse(X) or is_tall(*X.shape)


def _project(coef: Floats, X: Matrix, held_out: Matrix) -> Floats:
    """coef @ X @ held_out.T"""
    flat = coef.reshape(-1, coef.shape[-1])
    if isinstance(X, Blockwise) and isinstance(held_out, Blockwise):
        projected = X.project(flat, held_out)
    else:
        projected = flat @ X @ held_out.T
    return projected.reshape(*coef.shape[:-1], len(held_out))
