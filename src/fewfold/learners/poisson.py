"""The learner `poisson`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import COUNT, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.fit_warnings import record_cap
from fewfold.kernels.logistic import descend
from fewfold.learners.algebra import RowSpace, misses_a_level
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.linear import LinearFit
from fewfold.learners.logistic import PRODUCTS_A_ROUND, factorise

_GLM = (
    "Nelder and Wedderburn 1972",
    "Generalized linear models. Journal of the Royal Statistical Society, Series A.",
)
_MOST_ROUNDS = 50
# With this penalty, a level whose rows were due one event and had none gets about half the rate.
_PENALTY_FOR_EMPTY_LEVEL = 1.0


@dataclass(frozen=True)
class Poisson(Learner):
    """Poisson regression with the log of the exposure as an offset. The score is the log rate.

    `penalty` / 2 times the squared slopes is taken from the summed log likelihood. That is first
    divided by the mean count, if above 1, so that a penalty does as much for large counts as for
    small ones.
    """

    name = "poisson"
    takes_weights = True
    kinds = (COUNT,)

    penalties: tuple[float, ...] = (1000.0, 100.0, 10.0, 1.0, 0.01)
    tol: float = 1e-2

    def citation(self, kind: TaskKind) -> Citation:
        return cite("ridge-penalised Poisson regression", _GLM)

    def grid(self) -> Sequence[Params]:
        return [{"penalty": penalty} for penalty in self.penalties]

    def ordinary(self) -> Sequence[int]:
        return [at for at, penalty in enumerate(self.penalties) if penalty < 0.1]

    def describe(self, data: Encoded, params: Params) -> Params:
        return {"penalty": self._used(data, [params["penalty"]])[0]}

    def _used(self, data: Encoded, penalties: Sequence[float]) -> list[float]:
        """The penalties, with a firmer one where there is no ordinary fit.

        That is so if a level has no event: its rate would be 0, however few its rows are.
        """
        lightest = {self.penalties[at] for at in self.ordinary()}
        empty = not lightest.isdisjoint(penalties) and misses_a_level(data.X, data.y > 0)
        return [_PENALTY_FOR_EMPTY_LEVEL if empty and p in lightest else p for p in penalties]

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        # A path through the larger penalties is safer than a cold start, and is what a sweep does.
        larger = [penalty for penalty in self.penalties if penalty > params["penalty"]]
        slopes, intercepts = self._solve(data, [*larger, params["penalty"]])
        return LinearFit(slopes[-1:].copy(), intercepts[-1:].copy())

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        slopes, intercepts = self._solve(data, self.penalties)
        scores: Floats = (slopes @ held_out.T + intercepts[:, None])[..., None]
        return scores

    def _solve(self, data: Encoded, penalties: Sequence[float]) -> tuple[Floats, Floats]:
        """Slopes, (penalties, columns), and intercepts."""
        X, penalties = data.X, self._used(data, penalties)
        space = RowSpace.of(X @ X.T) if X.shape[1] > len(X) else None
        coefs = self._solve_path(X if space is None else space.coordinates, data, penalties)
        slopes = coefs[:, :-1] if space is None else space.mixtures(coefs[:, :-1]) @ X
        return slopes, coefs[:, -1]

    def _solve_path(self, X: Floats, data: Encoded, penalties: Sequence[float]) -> Floats:
        """The solution at each penalty: (penalties, columns + 1), the intercept last."""
        target, costs = data.target, 1 / np.array(penalties, float)
        design, coefs = np.ones((X.shape[1] + 1, len(X))), np.zeros((len(costs), 1, X.shape[1] + 1))
        design[:-1], coefs[0, 0, -1] = X.T, np.log(target.rate)
        if not target.y.any():  # The intercept would fall without end.
            return coefs[:1, 0].repeat(len(costs), axis=0)
        weights = data.weights / max(target.y @ data.weights / data.weights.sum(), 1.0)
        means = target.rate * target.exposures[None]
        posed, logs, at = (design, target.y[None].copy(), weights, costs), np.log(means), 0
        for _ in range(_MOST_ROUNDS * len(costs)):
            factors = factorise(design, weights * means, costs[at])
            at = descend(*posed, factors, logs, means, coefs, at, self.tol, PRODUCTS_A_ROUND, True)
            if at == len(costs):
                break
        else:
            record_cap("poisson")
            coefs[at:] = coefs[at]
        return coefs[:, 0]
