"""The learner `lda`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import CLASSIFICATION, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.algebra import class_shares, shifted_solutions
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.linear import LinearFit

LEAST_VARIANCE = 1e-6  # For columns that do not vary within any class.


@dataclass(frozen=True)
class LDA(Learner):
    """Linear discriminant analysis, with the pooled covariance shrunk towards a sphere.

    The covariance is (1 - shrinkage) * pooled + shrinkage * mean variance * I, for a shrinkage
    between 0 and 1, both excluded. The scores are log-odds, too sure to deliver on many columns.
    """

    name = "lda"
    takes_weights = True
    kinds = (CLASSIFICATION,)

    shrinkages: tuple[float, ...] = (0.99, 0.8, 0.5, 0.1, 0.01)

    def citation(self, kind: TaskKind) -> Citation:
        return cite("shrinkage linear discriminant analysis")

    def grid(self) -> Sequence[Params]:
        return [{"shrinkage": shrinkage} for shrinkage in self.shrinkages]

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        weights, intercepts = _solve(data, [params["shrinkage"]])
        return LinearFit(weights[0], intercepts[0])

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        weights, intercepts = _solve(data, self.shrinkages)
        scores: Floats = held_out @ weights.mT + intercepts[:, None]
        return scores


def _solve(data: Encoded, shrinkages: Sequence[float]) -> tuple[Floats, Floats]:
    """Weights, (shrinkages, classes, columns), and intercepts, (shrinkages, classes)."""
    totals, shares = class_shares(data)
    means, total = shares @ data.X, totals.sum()
    spread = data.X - means[data.target.y]
    spread *= np.sqrt(data.weights / total)[:, None]
    rows, columns = spread.shape
    gram = spread @ spread.T if columns > rows else spread.T @ spread
    variance = max(gram.trace() / columns, LEAST_VARIANCE)
    shifts = [variance * shrinkage / (1 - shrinkage) for shrinkage in shrinkages]
    if columns > rows:  # Woodbury's identity keeps the system to rows x rows.
        weights = means - shifted_solutions(gram, spread @ means.T, shifts) @ spread
        divisors = [variance * shrinkage for shrinkage in shrinkages]
    else:
        weights = shifted_solutions(gram, means.T, shifts)
        divisors = [1 - shrinkage for shrinkage in shrinkages]
    weights /= np.array(divisors)[:, None, None]
    return weights, np.log(totals / total) - np.vecdot(weights, means) / 2
