"""Linear machines whose columns can be dropped, and the rule that picks their loss."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.linalg.blas import dgemm

from fewfold.arrays import Floats, Ints
from fewfold.learners.linear import LinearFit
from fewfold.learners.svm.dual import DualMachines
from fewfold.learners.svm.primal import PrimalMachines
from fewfold.learners.svm.problems import Problems
from fewfold.learners.svm.survivors import Survivors

_TALL_ROWS = 1_000
_MOST_GRAM_ROWS = 5_000


class LinearMachines(Protocol):
    """A linear machine for every problem and cost.

    fitted + bias[..., None] are the decision values, (problems, costs, rows).
    """

    problems: Problems
    survivors: Survivors
    fitted: Floats

    @property
    def bias(self) -> Floats: ...

    def solve(self, problems: range, costs: range) -> None: ...

    def weights(self, cost: int) -> Floats:
        """The weights on all rows at the cost of this index: (pairs, surviving columns)."""

    def drop(self, places: Ints) -> None:
        """Drop the columns at these places in `survivors.columns`."""


def is_tall(X: Floats) -> bool:
    """Whether a rows x rows matrix would be too slow or too large."""
    rows, columns = X.shape
    return bool(rows > _MOST_GRAM_ROWS or rows > max(_TALL_ROWS, columns))


def loss_name(squared: bool, regression: bool) -> str:
    return ("squared_" if squared else "") + ("epsilon_insensitive" if regression else "hinge")


def linear_machines(
    X: Floats, problems: Problems, costs: Sequence[float], tol: float, squared: bool
) -> LinearMachines:
    return (PrimalMachines if squared else LinearDual)(X, problems, costs, tol)


def linear_fit(machines: LinearMachines, cost: int) -> LinearFit:
    """The model on all rows, over the surviving columns in their original order."""
    posed = machines.problems
    weights = machines.weights(cost)[:, np.argsort(machines.survivors.columns)] * posed.unit
    intercepts = machines.bias[: posed.pairs, cost] * posed.unit + posed.origin
    return LinearFit(weights, intercepts, "identity" if posed.regression else "duels")


class LinearDual(DualMachines):
    """Hinge-loss machines on one Gram matrix, from which dropped columns are subtracted."""

    def __init__(self, X: Floats, problems: Problems, costs: Sequence[float], tol: float):
        super().__init__(X @ X.T, problems, costs, tol)
        self.survivors = Survivors(X)
        self._fresh_trace = self.gram.trace()
        self._all_coef = self.coef.reshape(-1, len(X))
        self._all_fitted = self.fitted.reshape(-1, len(X))

    def weights(self, cost: int) -> Floats:
        return self.coef[: self.problems.pairs, cost] @ self.survivors.matrix.T

    def drop(self, places: Ints) -> None:
        gone = self.survivors.matrix[places].T
        self.survivors.drop(places)
        dgemm(-1.0, gone, gone, 1.0, self.gram.T, trans_b=True, overwrite_c=True)
        dgemm(-1.0, gone, (self._all_coef @ gone).T, 1.0, self._all_fitted.T, overwrite_c=True)
        # Subtraction leaves rounding errors the size of what was there before.
        if self.gram.trace() < self._fresh_trace / 8:
            np.matmul(self.survivors.matrix.T, self.survivors.matrix, out=self.gram)
            np.matmul(self._all_coef, self.gram, out=self._all_fitted)
            self._fresh_trace = self.gram.trace()
