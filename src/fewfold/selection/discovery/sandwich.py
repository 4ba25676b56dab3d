"""Tests that are robust to unequal variances and to autocorrelation.

Arrays are stacks of (rows, columns) matrices, as in `design`.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from fewfold.arrays import Array, Floats
from fewfold.selection.discovery.design import basis
from fewfold.selection.filters.significance import log_beta_tail

MISS = 0.05
# A row whose leverage is this near 1 is fitted exactly, so its residual says nothing.
_FITTED = 1e-8


class FTest(NamedTuple):
    """An F test: the share of variance explained, over its expectation by chance.

    above, below: the degrees of freedom of the numerator and the denominator.
    """

    explained: Floats
    expected: Floats
    above: Array
    below: Floats

    @property
    def log_p(self) -> Floats:
        point = 1 / (1 + self.below * self.expected / (self.above * self.explained))
        real = np.isfinite(point) & (self.above > 0) & (self.below > 0)
        shapes = (np.where(real, freedom / 2, 1.0) for freedom in (self.above, self.below))
        return np.where(real, log_beta_tail(np.where(real, point, 0.0), *shapes), np.nan)

    def margin(self, picks: Array) -> Floats:
        """Half the width of a 95% interval for one correlation, which was picked from so many."""
        half: Floats = special.stdtrit(self.below, 1 - MISS / 2 / picks) * np.sqrt(self.expected)
        return half

    def widened(self, factor: Floats) -> Self:
        return self._replace(expected=self.expected * factor)

    def thinned(self, share: Floats, freedom: Floats) -> Self:
        """The test as if only this share of the rows, which have `freedom` in all, counted."""
        below = np.minimum(self.below, share * freedom)
        return self._replace(expected=self.expected / share, below=below)


def sandwich_test(
    given: Floats, shifted: Floats, known: Floats, sampled: Floats | float = 1.0
) -> FTest:
    """Whether the `given` columns shift the others, whose variance may differ from row to row.

    The explained sum of squares is divided by its expectation under the rows' own variances (HC3),
    with Satterthwaite's degrees of freedom. For two classes alone that is Welch's test, made a
    little stricter. For more, the numerator's freedom is that expectation over its largest part:
    Box's smaller correction leaves the far tail too liberal.

    known: an orthonormal basis of the covariates, which both sides are already free of.
    sampled: the rows' sampling weights, by whose roots both sides were multiplied.
    """
    axes, (shifted, outputs) = basis(given)[0], basis(shifted)
    weights = np.square(axes).sum(axis=2)
    rest = 1 - weights - np.square(known).sum(axis=2)
    fitted, along = rest < _FITTED, axes.mT @ shifted
    rest = np.where(fitted, 1.0, rest)
    errors = np.where(fitted[:, :, None], shifted, shifted - axes @ along)
    squares = np.square(errors).sum(axis=2) / rest**2
    expected = (weights * squares).sum(axis=1)
    variances = sampled * _class_variances(given, weights * sampled, squares / sampled)
    parts = np.nan_to_num(axes.mT @ (axes * variances[:, :, None]))
    above = expected / np.linalg.eigvalsh(parts)[:, -1]
    below = expected**2 / (np.square(weights * variances) / rest).sum(axis=1)
    # Without any error there is no variance to be unequal.
    above, below = (np.where(expected > 0, freedom * outputs, 1.0) for freedom in (above, below))
    return FTest(np.square(along).sum(axis=(1, 2)), expected, above, below)


def independent_share(given: Floats, shifted: Floats, freedom: Floats) -> Floats:
    """The share of the degrees of freedom that is left where neighbouring rows are alike.

    By Bartlett's formula, a correlation's variance grows with the products of the two sides'
    autocorrelations, summed over all lags. Both sides: (stack, rows), in order of time.
    """
    from scipy import fft  # It is slow to import.

    length = fft.next_fast_len(2 * given.shape[1])
    one, other = (np.square(np.abs(fft.fft(side, length))) for side in (given, shifted))
    growth = np.fmax(length * (one * other).sum(axis=1) / one.sum(axis=1) / other.sum(axis=1), 1.0)
    share: Floats = np.maximum((freedom + 2) / growth - 2, 1.0) / freedom
    return share


def _class_variances(given: Floats, weights: Floats, squares: Floats) -> Floats:
    """For each row, the weighted mean of `squares` over its class, or its side of a number's mean.

    A row's own square is too noisy to say how far the variance can be trusted.
    """
    classes = np.where(given.max(axis=2) > 0, given.argmax(axis=2) + 1, 0)
    cells = classes + (given.shape[2] + 1) * np.arange(len(squares))[:, None]
    weights = np.broadcast_to(weights, squares.shape)
    sums, totals = (np.bincount(cells.ravel(), w.ravel()) for w in (weights * squares, weights))
    means: Floats = (sums / np.where(totals > 0, totals, np.inf))[cells]
    return means
