"""The learner `logistic`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpotrf

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import CLASSIFICATION, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.every_level import WithLevels
from fewfold.data.table import blocks
from fewfold.fit_warnings import record_cap
from fewfold.kernels.logistic import descend
from fewfold.learners.algebra import RowSpace, misses_a_level
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.linear import LinearFit, softmax
from fewfold.learners.logistic_sparse import HALVES, sparse_path, usual_in_each, usual_values

_SPARSE_FROM = 3e7  # Products in a factorisation, below which SciPy's overhead outweighs them.
# On more rows, a small cost holds the weights back too little to be worth solving for.
_MOST_ROWS_FOR_PATH = 10_000
# Among many rare columns, such as words, empty levels are the rule, and tuning allows for them.
_COST_FOR_EMPTY_LEVEL, _ROWS_A_COLUMN = 1.0, 20
PRODUCTS_A_ROUND = 40  # About what it costs to factorise the Hessians afresh.


@dataclass(frozen=True)
class Logistic(Learner):
    """Logistic regression, multinomial beyond two classes, with squared weights penalised.

    `cost` multiplies the summed log loss, as scikit-learn's C does.
    """

    name = "logistic"
    takes_weights = True
    kinds = (CLASSIFICATION,)
    output = "probability"
    every_level = True

    costs: tuple[float, ...] = (0.001, 0.01, 0.1, 1.0, 10.0, 100.0)
    tol: float = 1e-2
    max_rounds: int = 50

    def citation(self, kind: TaskKind) -> Citation:
        return cite("ridge-penalised logistic regression")

    def grid(self) -> Sequence[Params]:
        return [{"cost": cost} for cost in self.costs]

    def ordinary(self) -> Sequence[int]:
        return [at for at, cost in enumerate(self.costs) if cost >= 10]

    def describe(self, data: Encoded, params: Params) -> Params:
        return {**params, "cost": self._used(data, params["cost"])}

    def _used(self, data: Encoded, cost: float) -> float:
        """The cost, or a lower one where an ordinary fit would give a level a risk of 0 or 1."""
        X, ordinary = data.X, [self.costs[at] for at in self.ordinary()]
        if cost not in ordinary or data.target.n_classes != 2 or not isinstance(X, np.ndarray):
            return cost
        few = X.shape[1] * _ROWS_A_COLUMN <= len(X)
        empty = few and any(misses_a_level(X, data.y == code) for code in (0, 1))
        return _COST_FOR_EMPTY_LEVEL if empty else cost

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        params = {"cost": self._used(data, params["cost"])}
        # A path through the smaller costs is safer than a cold start, and is what a sweep does.
        smaller = [cost for cost in self.costs if cost < params["cost"]]
        path = smaller if len(data.y) <= _MOST_ROWS_FOR_PATH else []
        weights, intercepts = self._solve(data, [*path, params["cost"]])
        return LinearFit(weights[-1].copy(), intercepts[-1].copy(), "softmax")

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        weights, intercepts = self._solve(data, self.costs)
        return softmax(held_out @ weights.mT + intercepts[:, None])

    def _solve(self, data: Encoded, costs: Sequence[float]) -> tuple[Floats, Floats]:
        """Weights, (costs, classes, columns), and intercepts, (costs, classes)."""
        X: Floats | WithLevels = data.X
        classes = data.target.n_classes
        if isinstance(X, WithLevels):
            return sparse_path(data, usual_in_each(X.dense), costs, self.tol, self.max_rounds)
        work = len(X) * min(X.shape) ** 2 * (classes if classes > 2 else 1)
        if work >= _SPARSE_FROM and (usual := usual_values(X)) is not None:
            return sparse_path(data, usual, costs, self.tol, self.max_rounds)
        if X.shape[1] <= len(X):
            coefs = self._solve_path(X, data, costs)
            return coefs[..., :-1], coefs[..., -1]
        space = RowSpace.of(X @ X.T)
        coefs = self._solve_path(space.coordinates, data, costs)
        mixtures = space.mixtures(coefs.reshape(-1, coefs.shape[-1])[:, :-1])
        return (mixtures @ X).reshape(len(costs), -1, X.shape[1]), coefs[..., -1]

    def _solve_path(self, X: Floats, data: Encoded, costs: Sequence[float]) -> Floats:
        """The solution at each cost: (costs, classes, columns + 1), the intercept last."""
        classes, weights = data.target.n_classes, data.weights
        design = np.ones((X.shape[1] + 1, len(X)))
        design[:-1] = X.T
        wanted = (data.y == np.arange(classes == 2, classes)[:, None]).astype(float)
        logits, chances = np.zeros(wanted.shape), np.full(wanted.shape, 1 / classes)
        coefs = np.zeros((len(costs), len(wanted), len(design)))
        posed, at = (design, wanted, weights, np.array(costs, float)), 0
        for _ in range(self.max_rounds * len(costs)):
            factors = factorise(design, weights * chances * (1 - chances), costs[at])
            at = descend(
                *posed, factors, logits, chances, coefs, at, self.tol, PRODUCTS_A_ROUND, False
            )
            if at == len(costs):
                break
        else:
            record_cap("logistic")
            coefs[at:] = coefs[at]
        return coefs * HALVES if classes == 2 else coefs


def factorise(design: Floats, curvatures: Floats, cost: float) -> Floats:
    """The lower Cholesky factor of each output's own Hessian: (outputs, terms, terms)."""
    terms = len(design)
    factors = np.zeros((len(curvatures), terms, terms))
    for factor, roots in zip(factors, np.sqrt(curvatures), strict=True):
        for rows in blocks(len(roots), terms):
            scaled = design[:, rows] * roots[rows]
            factor += scaled @ scaled.T
        diagonal = factor.reshape(-1)[:: terms + 1]
        diagonal *= 1 + 1e-10  # Keeps huge collinear columns positive definite.
        diagonal += 1 / cost
        dpotrf(factor.T, 0, 0, 1)
    return factors
