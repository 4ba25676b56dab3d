"""Linear algebra and other arithmetic that several learners share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg.lapack import dposv, dpstrf, dtrtrs

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.preprocessing.encoded import Encoded

LEAST_SHARE = 0.001
_CELLS_AT_ONCE = 2_000_000


def shifted_solutions(gram: Floats, right: Floats, shifts: Sequence[float]) -> Floats:
    """Solve (gram + shift * I) x = right for each positive shift: (shifts, right's columns, size).

    A Cholesky factor for each shift is several times quicker than one eigendecomposition.
    """
    size = len(gram)
    solutions = np.empty((len(shifts), right.shape[1], size))
    for at, shift in enumerate(shifts):
        system = gram.copy()
        system.reshape(-1)[:: size + 1] += shift
        _, solution, failed = dposv(system.T, right, 1, 1)
        if failed:  # On huge collinear columns the shift is lost to rounding.
            solution = np.linalg.lstsq(gram + shift * np.eye(size), right)[0]
        solutions[at] = solution.T
    return solutions


def class_shares(data: Encoded) -> tuple[Floats, Floats]:
    """Each class's total weight, and each row's share of it, (classes, rows)."""
    target = data.target
    weights = (target.y == np.arange(target.n_classes)[:, None]) * data.weights
    totals = weights.sum(axis=1)
    return totals, weights / totals[:, None]


def log_shares(probabilities: Floats) -> Floats:
    """Probabilities as margins. The floor keeps one exact zero from flattening a calibration."""
    return np.log(probabilities + LEAST_SHARE)


def squared_distances(A: Floats, B: Floats) -> Floats:
    """(rows of A, rows of B). Rounding may leave a zero slightly negative."""
    distances: Floats = A @ B.T
    distances *= -2.0
    distances += np.vecdot(A, A)[:, None]
    distances += np.vecdot(B, B)
    return distances


def distance_blocks(A: Floats, B: Floats) -> Iterator[tuple[slice, Floats]]:
    """`squared_distances` for some rows of A at a time, so that tall tables fit in memory."""
    step = max(1, _CELLS_AT_ONCE // max(len(B), 1))
    for start in range(0, len(A), step):
        rows = slice(start, start + step)
        yield rows, squared_distances(A[rows], B)


@dataclass(frozen=True)
class RowSpace:
    """An orthonormal basis of the span of the rows, for ridge fits of more columns than rows.

    The weights of such a fit lie in that span.

    coordinates: the rows in that basis, (rows, rank).
    pivots: the rows that span it. Their coordinates make a lower triangle.
    """

    coordinates: Floats
    pivots: Ints

    @classmethod
    def of(cls, gram: Floats) -> Self:
        """From the rows' inner products."""
        factor, pivots, rank, _ = dpstrf(gram, lower=True)
        return cls(np.tril(factor[:, :rank])[np.argsort(pivots)], pivots[:rank] - 1)

    def mixtures(self, weights: Floats) -> Floats:
        """Weights in this basis, (models, rank), as sums of the rows: (models, rows)."""
        mixtures = np.zeros((len(weights), len(self.coordinates)))
        if len(self.pivots):
            mixtures[:, self.pivots] = dtrtrs(self.coordinates[self.pivots], weights.T, 1, 1)[0].T
        return mixtures

    def weights(self, outputs: Floats) -> Floats:
        """The weights in this basis that give each row its output, which must be possible."""
        if not len(self.pivots):
            return np.empty(0)
        weights: Floats = dtrtrs(self.coordinates[self.pivots], outputs[self.pivots], 1)[0]
        return weights


def misses_a_level(X: Floats, members: Bools) -> bool:
    """Whether a column varies, but not among the members. Its ordinary slope may be infinite."""
    return bool(members.any() and np.ptp(X[:, np.ptp(X[members], axis=0) == 0], axis=0).any())
