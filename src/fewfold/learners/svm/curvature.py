"""Newton systems of squared-hinge machines: (I + 2 cost X' diag(active) X) move = right.

The intercept comes first and has no part in I.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from fewfold.arrays import Floats, Ints
from fewfold.learners.svm.survivors import Survivors

_MOST_BYTES = 2**29
_MOST_COLUMNS = 1_000
_INTERCEPT_RIDGE = 1e-10


class KeptHessians:
    """Keeps each machine's X' diag(active) X, mending it by the few rows that changed."""

    def __init__(self, count: int, survivors: Survivors):
        size, rows = survivors.matrix.shape
        self._survivors = survivors
        self._products, self._active = np.zeros((count, size, size)), np.zeros((count, rows))

    def copy(self, origin: int, machine: int) -> None:
        self._products[machine] = self._products[origin]
        self._active[machine] = self._active[origin]

    def move(self, gaps: Ints, fillers: Ints) -> None:
        size = len(self._survivors.matrix)
        self._products[:, gaps] = self._products[:, fillers]
        self._products[:, :, gaps] = self._products[:, :, fillers]
        self._products = self._products[:, :size, :size]

    def solve(self, machines: Ints, active: Floats, costs: Floats, right: Floats) -> Floats:
        moves, penalty = np.empty(right.shape), _penalty(right.shape[1])
        for at, machine in enumerate(machines):
            rows = np.flatnonzero(active[at] != self._active[machine])
            if len(rows):
                block = self._survivors.matrix.take(rows, axis=1)
                change = active[at, rows] - self._active[machine, rows]
                self._products[machine] += (block * change) @ block.T
                self._active[machine] = active[at]
            hessian = self._products[machine] * (2 * costs[at])
            hessian.flat[:: len(hessian) + 1] += penalty
            _, move, failed = dposv(hessian.T, right[at], lower=True, overwrite_a=True)
            moves[at] = right[at] if failed else move
        return moves


class ConjugateGradients:
    """Solves through products with the table alone, where the Hessians would not fit."""

    def __init__(self, survivors: Survivors):
        self._survivors = survivors

    def copy(self, origin: int, machine: int) -> None:
        """Nothing is kept for a machine."""

    def move(self, gaps: Ints, fillers: Ints) -> None:
        """Nothing is kept for a column."""

    def solve(self, machines: Ints, active: Floats, costs: Floats, right: Floats) -> Floats:
        """An inexact solution is enough: the line search and the next step make up for it."""
        matrix, penalty = self._survivors.matrix, _penalty(right.shape[1])
        curved = active * (2 * costs[:, None])
        moves, residual, direction = np.zeros(right.shape), right.copy(), right.copy()
        norm = np.vecdot(residual, residual)
        enough = norm * 1e-3
        for _ in range(100):
            going = np.flatnonzero(norm > enough)
            if len(going) == 0:
                break
            along = direction[going]
            image = ((along @ matrix) * curved[going]) @ matrix.T + along * penalty
            length = (norm[going] / np.vecdot(along, image))[:, None]
            moves[going] += length * along
            residual[going] -= length * image
            previous, norm[going] = norm[going], np.vecdot(residual[going], residual[going])
            direction[going] = residual[going] + (norm[going] / previous)[:, None] * along
        return moves


def curvature_for(count: int, survivors: Survivors) -> KeptHessians | ConjugateGradients:
    size = len(survivors.matrix)
    fits = size <= _MOST_COLUMNS and 8 * count * size**2 <= _MOST_BYTES
    return KeptHessians(count, survivors) if fits else ConjugateGradients(survivors)


def _penalty(size: int) -> Floats:
    penalty = np.ones(size)
    penalty[0] = _INTERCEPT_RIDGE
    return penalty
