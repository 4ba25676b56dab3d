"""The learner `additive`: a sum of one bent line for each feature."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.citations import Citation, cite
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.weighting import mean_and_variance
from fewfold.learners.base import Fit, Importances, Learner, Params
from fewfold.learners.holding import Holds
from fewfold.learners.knots import SEGMENTS, Basis, Segments
from fewfold.learners.linear import LinearFit
from fewfold.learners.logistic import Logistic
from fewfold.learners.poisson import Poisson
from fewfold.learners.ridge import Ridge
from fewfold.learners.survival.cox import Cox
from fewfold.storage import storable

_ADDITIVE = ("Hastie and Tibshirani 1986", "Generalized additive models. Statistical Science.")
_MODELS = {
    CLASSIFICATION: "logistic regression",
    REGRESSION: "regression",
    COUNT: "Poisson regression",
    SURVIVAL: "Cox regression",
}
_PENALISED: dict[TaskKind, Callable[[tuple[float, ...]], Learner]] = {
    REGRESSION: Ridge,
    COUNT: Poisson,
    SURVIVAL: Cox,
}


@storable("additive-fit")
@dataclass(frozen=True)
class AdditiveFit(Fit):
    """A linear model of segments of the columns, whose weights are the slopes there.

    spreads: for each feature, the standard deviation of its part of the sum in the training rows.
    """

    segments: Segments
    linear: LinearFit
    spreads: Floats

    def scores(self, X: Floats) -> Floats:
        return self.linear.scores(self.segments.transform(X))

    def holds(self) -> Holds:
        return Holds.NOTHING

    def importances(self, starts: Ints) -> Importances:
        return Importances("standard deviation of the effect", self.spreads)


@dataclass(frozen=True)
class Additive(Learner):
    """Logistic, ridge, Poisson or Cox regression on a linear spline of each number.

    `penalty` is 1 / cost for logistic regression, and the others' own.
    """

    name = "additive"
    takes_weights = True
    kinds = tuple(_MODELS)
    output = "probability"

    penalties: tuple[float, ...] = (300.0, 30.0, 3.0, 0.3)

    def citation(self, kind: TaskKind) -> Citation:
        return cite(f"ridge-penalised additive {_MODELS[kind]} with linear splines", _ADDITIVE)

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        terms = SEGMENTS * columns
        return 4 * rows * terms + (outputs + 3) * min(rows, terms) ** 2

    def grid(self) -> Sequence[Params]:
        return [{"penalty": penalty} for penalty in self.penalties]

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        basis, design, _ = _expanded(data)
        own = {"cost": 1 / params["penalty"]} if data.target.kind.has_classes else params
        fit = self._solver(data).fit(design, own, seed)
        assert isinstance(fit, LinearFit)
        segments, slopes = basis.as_segments(fit.weights)
        terms = segments.transform(data.X)
        # The design was centred, so the solver's intercepts are the mean sums.
        linear = LinearFit(slopes, fit.intercepts - slopes @ terms.mean(axis=0), fit.link)
        runs = pairwise(np.searchsorted(segments.columns, data.starts))
        parts = (terms[:, first:stop] @ slopes[:, first:stop].T for first, stop in runs)
        variances = [mean_and_variance(part, data.target.weights)[1] for part in parts]
        return AdditiveFit(segments, linear, np.sqrt(np.sum(variances, axis=1)))

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        # `averaging` has an additive member, and sweeps the same subsets.
        basis, design, means = data.cached("expanded", lambda: _expanded(data))
        return self._solver(data).sweep(design, basis.transform(held_out) - means, seed)

    def _solver(self, data: Encoded) -> Learner:
        if data.target.kind.has_classes:
            return Logistic(tuple(1 / penalty for penalty in self.penalties))
        return _PENALISED[data.target.kind](self.penalties)


def _expanded(data: Encoded) -> tuple[Basis, Encoded, Floats]:
    """The basis of these rows, the rows in it, centred, and the means that were taken off."""
    basis = Basis.fitted(data)
    X = basis.transform(data.X)
    means = X.mean(axis=0)
    X -= means
    return basis, Encoded.of(X, data.target, data.weights), means
