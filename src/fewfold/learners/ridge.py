"""The learner `ridge`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.every_level import WithLevels
from fewfold.data.target import Target
from fewfold.learners.algebra import shifted_solutions
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.linear import LinearFit
from fewfold.learners.ridge_sparse import sparse_solutions


@dataclass(frozen=True)
class Ridge(Learner):
    """Least squares plus `penalty` times the squared weights, with a free intercept.

    A penalty of 0 gives the shortest of the least-squares solutions.
    """

    name = "ridge"
    takes_weights = True
    every_level = True

    penalties: tuple[float, ...] = (1000.0, 100.0, 10.0, 1.0, 0.1)

    def citation(self, kind: TaskKind) -> Citation:
        return cite("a ridge classifier" if kind.has_classes else "ridge regression")

    def grid(self) -> Sequence[Params]:
        return [{"penalty": penalty} for penalty in self.penalties]

    def ordinary(self) -> Sequence[int]:
        return [at for at, penalty in enumerate(self.penalties) if penalty <= 1]

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        if isinstance(data.X, WithLevels):
            weights, intercepts = _with_levels(data.X, data, [params["penalty"]])
            return LinearFit(weights[0], intercepts[0])
        weights, center, level = _solve(data, [params["penalty"]])
        return LinearFit(weights[0], level - weights[0] @ center)

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        if isinstance(data.X, WithLevels):
            weights, intercepts = _with_levels(data.X, data, self.penalties)
            return held_out @ weights.mT + intercepts[:, None]
        weights, center, level = _solve(data, self.penalties)
        scores: Floats = (held_out - center) @ weights.mT + level
        return scores


def responses(target: Target) -> Floats:
    """What is fitted, (rows, outputs): the number, or 1 for a row's class and -1 for the others."""
    if not target.kind.has_classes:
        return target.amounts[:, None]
    return np.where(target.y[:, None] == np.arange(target.n_classes), 1.0, -1.0)


def _with_levels(X: WithLevels, data: Encoded, penalties: Sequence[float]) -> tuple[Floats, Floats]:
    """Weights and intercepts. A table that is wide in any case is solved in its rows' span."""
    if X.dense.shape[1] < len(X) and 0 not in penalties:
        return sparse_solutions(X, responses(data.target), data.weights, penalties)
    whole = replace(data, X=np.hstack([X.dense, X.levels.toarray()]))
    weights, center, level = _solve(whole, penalties)
    return weights, level - weights @ center


def _solve(data: Encoded, penalties: Sequence[float]) -> tuple[Floats, Floats, Floats]:
    """Weights, (penalties, outputs, columns), and the means of the columns and of the outputs."""
    Y, shares, roots = responses(data.target), data.weights / data.weights.sum(), data.weights**0.5
    center, level = shares @ data.X, shares @ Y
    X, Y = data.X - center, (Y - level) * roots[:, None]
    X *= roots[:, None]
    positive = [penalty or 1.0 for penalty in penalties]
    if X.shape[1] > len(X):
        weights = shifted_solutions(X @ X.T, Y, positive) @ X
    else:
        weights = shifted_solutions(X.T @ X, X.T @ Y, positive)
    if 0 in penalties:
        # A constant column is left with rounding errors, which must not be taken for signal.
        X[:, np.ptp(data.X, axis=0) == 0] = 0.0
        weights[penalties.index(0)] = np.linalg.lstsq(X, Y, rcond=1e-10)[0].T
    return weights, center, level
