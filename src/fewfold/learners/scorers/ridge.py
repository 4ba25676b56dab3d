"""Ridge and least squares: one block update of the normal equations for each candidate.

Adding or removing the columns B moves the held-out predictions by lever[B]' pivot[B, B]^-1 pull[B].
To add, these are the held-out columns, the Gram matrix and X'y, with the base regressed out of
each. To remove, they are -H X_held_out', the inverse Gram matrix H, and the weights.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dger
from scipy.linalg.lapack import dpotrf, dtrtri

from fewfold.arrays import Floats, Ints
from fewfold.data.encoded import Encoded
from fewfold.learners.scorers.fast import FoldModel, Moves, centred

# Limits on a column's variance inflation. Rounding error grows with it, and updates carry it on.
_MOST_TO_TRUST = 1e8
_MOST_TO_UPDATE = 1e4


class _Residuals(NamedTuple):
    """Every column with the base regressed out. A pivot that cannot be trusted is NaN."""

    fitted: Floats
    explained: Floats
    lever: Floats
    pivot: Floats
    pull: Floats


class RidgeFold(FoldModel):
    """Minimises the weighted squared error plus `alpha` |w|^2; classes are coded -1 and 1.

    cutoff: for a solver that ignores singular values below this share of the largest. A subset
        that might have one is left to that solver.
    """

    costly = False

    def __init__(self, train: Encoded, held_out: Floats, alpha: float, cutoff: float = 0.0):
        self._train, self._test = centred(train, held_out)
        targets, weights = _targets(train), train.weights
        self._mean = weights @ targets / weights.sum()
        self._pull = self._train @ ((targets - self._mean) * weights[:, None])
        if (weights != 1).any():
            self._train *= np.sqrt(weights)
        squares = np.vecdot(self._train, self._train)
        # Any penalty gives a constant column the weight 0, as the least-norm solution does.
        self._penalty = np.where(squares > 0, alpha, 1.0)
        self._diagonal, self._cutoff = squares + self._penalty, cutoff
        self._products: dict[int, Floats] = {}
        self._base = np.empty(0, np.int64)
        self._residuals: _Residuals | None = None
        self._inverse: _Inverse | None = None

    def rebase(self, columns: Ints) -> None:
        if self._inverse is not None and not self._inverse.shrink_to(columns):
            self._inverse = None
        self._base, self._residuals = columns, None

    def decisions(self, moves: Moves) -> Floats:
        widths = moves.last - moves.first
        move = self._add if moves.adding else self._remove
        try:
            if len(set(widths.tolist())) == 1:
                return move(moves.first, int(widths[0]))
            out = np.empty((len(widths), self._test.shape[1], len(self._mean)))
            for width in np.unique(widths):
                out[widths == width] = move(moves.first[widths == width], width)
        except np.linalg.LinAlgError:
            return np.full((len(widths), self._test.shape[1], len(self._mean)), np.nan)
        return out

    def _add(self, first: Ints, width: int) -> Floats:
        if width == 0:
            return self._inverted().fitted[None]
        left = self._residuals = self._residuals or self._regress_out_base()
        if width == 1:
            gain = left.pull[first] / left.pivot[first, None]
            return left.fitted + left.lever[first, :, None] * gain[:, None]
        block = first[:, None] + np.arange(width)
        columns, explained = self._train[block], left.explained[block]
        pivot = columns @ columns.mT - explained @ explained.mT
        pivot += self._penalty[block, None] * np.eye(width)
        weak = np.linalg.eigvalsh(pivot)[:, 0] * _MOST_TO_TRUST < self._diagonal[block].max(axis=1)
        pivot[weak] = np.eye(width)
        out: Floats = left.fitted + left.lever[block].mT @ np.linalg.solve(pivot, left.pull[block])
        out[weak] = np.nan
        return out

    def _remove(self, first: Ints, width: int) -> Floats:
        return self._inverted().without(first, width)

    def _regress_out_base(self) -> _Residuals:
        base = self._base
        products = np.empty((len(base), len(self._train)))
        for at, column in enumerate(base.tolist()):
            if column not in self._products:
                self._products[column] = self._train @ self._train[column]
            products[at] = self._products[column]
        root = self._inverse_root(products[:, base])
        explained, test, pull = (
            products.T @ root.T,
            root @ self._test[base],
            root @ self._pull[base],
        )
        pivot = self._diagonal - np.vecdot(explained, explained)
        pivot[pivot * _MOST_TO_TRUST < self._diagonal] = np.nan
        if self._cutoff:
            slopes = explained @ root
            spread = np.square(root).sum() + (1 + np.vecdot(slopes, slopes)) / pivot
            pivot[spread * (self._diagonal[base].sum() + self._diagonal) > self._cutoff**-2] = (
                np.nan
            )
        lever, left = self._test - explained @ test, self._pull - explained @ pull
        return _Residuals(self._mean + test.T @ pull, explained, lever, pivot, left)

    def _inverted(self) -> "_Inverse":
        if self._inverse is None:
            base, columns = self._base, self._train[self._base]
            root = self._inverse_root(columns @ columns.T)
            inverse = root.T @ root
            steady = (inverse.diagonal() * self._diagonal[base]).max() < _MOST_TO_UPDATE
            pull, test = self._pull[base], self._test[base]
            self._inverse = _Inverse(base, inverse, pull, test, self._mean, steady)
        return self._inverse

    def _inverse_root(self, gram: Floats) -> Floats:
        """R such that R'R inverts the base's Gram matrix with its penalty."""
        if len(gram) == 0:
            return gram
        factor, failed = dpotrf(gram + np.diag(self._penalty[self._base]), lower=True)
        if not failed:
            root: Floats = dtrtri(factor, lower=True)[0]
            spread, diagonal = np.vecdot(root.T, root.T), self._diagonal[self._base]
            sound = (spread * diagonal).max() < _MOST_TO_TRUST
            if sound and spread.sum() * diagonal.sum() * self._cutoff**2 < 1:
                return root
        raise np.linalg.LinAlgError("the base's columns are nearly collinear")


class _Inverse:
    """The base's inverse Gram matrix H beside the weights H X'y and the levers H X_held_out'."""

    def __init__(
        self, base: Ints, inverse: Floats, pull: Floats, test: Floats, mean: Floats, steady: bool
    ):
        self._base, self._steady = base, steady
        self._alive = set(base.tolist())
        self._table = np.hstack([inverse, inverse @ pull, inverse @ test])
        edges = [len(base), len(base) + len(mean)]
        self._inverse, self._weights, self._lever = np.split(self._table, edges, axis=1)
        self._pivot = self._inverse.diagonal()
        self.fitted: Floats = mean + test.T @ self._weights

    def without(self, first: Ints, width: int) -> Floats:
        at = self._base.searchsorted(first)
        if width == 1:
            gain = self._weights[at] / self._pivot[at, None]
            return self.fitted - self._lever[at, :, None] * gain[:, None]
        block = at[:, None] + np.arange(width)
        pivot = self._inverse[block[:, :, None], block[:, None]]
        return self.fitted - self._lever[block].mT @ np.linalg.solve(pivot, self._weights[block])

    def shrink_to(self, columns: Ints) -> bool:
        """Sweep out all other columns, unless it would be better to start afresh."""
        wanted = set(columns.tolist())
        if not (self._steady and wanted <= self._alive and 3 * len(wanted) > len(self._base)):
            return False
        for column in sorted(self._alive - wanted):
            at = self._base.searchsorted(column)
            row = self._table[at] / self._pivot[at]
            self.fitted = self.fitted - self._lever[at, :, None] * (
                self._weights[at] / self._pivot[at]
            )
            dger(-1.0, row, self._inverse[:, at].copy(), a=self._table.T, overwrite_a=True)
        self._alive = wanted
        return True


def _targets(train: Encoded) -> Floats:
    """(rows, outputs). Of two classes only the second's lead is needed, which is twice its code."""
    target = train.target
    if target.regression:
        return train.y[:, None]
    codes: Floats = 2.0 * np.eye(target.n_classes)[target.y] - 1.0
    return 2 * codes[:, 1:] if target.n_classes == 2 else codes
