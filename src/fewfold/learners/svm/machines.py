"""Linear machines whose columns can be dropped, and the rule that picks their loss."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.kernels.elimination import subtract_columns
from fewfold.learners.linear import LinearFit
from fewfold.learners.svm.dual import DualMachines
from fewfold.learners.svm.primal import PrimalMachines
from fewfold.learners.svm.problems import Problems
from fewfold.learners.svm.survivors import Survivors

_TALL_ROWS = 1_000
_MOST_GRAM_ROWS = 5_000
_BLAS_SPEEDUP = 6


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


def is_tall(rows: int, columns: int) -> bool:
    """Whether a rows x rows matrix would be too slow or too large."""
    return rows > _MOST_GRAM_ROWS or rows > max(_TALL_ROWS, columns)


def loss_name(squared: bool, regression: bool) -> str:
    return ("squared_" if squared else "") + ("epsilon_insensitive" if regression else "hinge")


def linear_machines(
    X: Floats, problems: Problems, costs: Sequence[float], tol: float, squared: bool
) -> LinearMachines:
    return (PrimalMachines if squared else LinearDual)(X, problems, costs, tol)


def snapshot(machines: LinearMachines, cost: int, weights: Floats) -> Callable[[], LinearFit]:
    """The model on all rows, over the surviving columns in their original order.

    Most snapshots are soon replaced by a better one, so the sorting waits until it is called.
    """
    posed, columns, weights = machines.problems, machines.survivors.columns.copy(), weights.copy()
    intercepts = machines.bias[: posed.pairs, cost] * posed.unit + posed.origin
    return lambda: LinearFit(weights[:, np.argsort(columns)] * posed.unit, intercepts, posed.link)


class LinearDual(DualMachines):
    """Hinge-loss machines on one Gram matrix, from which dropped columns are subtracted."""

    def __init__(self, X: Floats, problems: Problems, costs: Sequence[float], tol: float):
        super().__init__(X @ X.T, problems, costs, tol)
        self.survivors = Survivors(X)
        self._fresh_trace = self.gram.trace()
        self._all_coef = self.coef.reshape(-1, len(X))
        self._all_fitted = self.fitted.reshape(-1, len(X))
        self._weighed, self._weights = b"", np.zeros((problems.pairs, X.shape[1]))

    def weights(self, cost: int) -> Floats:
        # Dropping one of thousands of columns seldom moves the solution by the tolerance.
        coef = self.coef[: self.problems.pairs, cost]
        if coef.tobytes() != self._weighed:
            self._weighed, self._weights = coef.tobytes(), coef @ self.survivors.matrix.T
        return self._weights

    def drop(self, places: Ints) -> None:
        survivors, trace = self.survivors, 0.0
        if len(places) * _BLAS_SPEEDUP < len(survivors.columns):
            state = self.gram, self._all_coef, self._all_fitted
            trace = subtract_columns(survivors.matrix, places, *state)
        gaps, fillers = survivors.drop(places)
        self._weights[:, gaps] = self._weights[:, fillers]
        self._weights = self._weights[:, : len(survivors.columns)]
        # Subtraction leaves rounding errors the size of what was there before, so start afresh
        # now and then; and always where that is quicker than subtracting.
        if trace <= self._fresh_trace / 8:
            np.matmul(survivors.matrix.T, survivors.matrix, out=self.gram)
            np.matmul(self._all_coef, self.gram, out=self._all_fitted)
            self._fresh_trace = self.gram.trace()
