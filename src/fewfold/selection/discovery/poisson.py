"""A Poisson model for each feature, adjusted for the covariates, on the rows that have the feature.

Real counts vary more than Poisson's, so the likelihood ratio is scaled in two ways: by Pearson's
dispersion, as in quasi-likelihood, and by the sandwich variance over groups (HC3), as Rao and Scott
(1984) do. The first is too liberal where the variance outgrows the mean, and the second where a few
rows happen to agree. The larger p-value and the wider interval are given.

Arrays are stacks, as in `design`. A row without the feature has no count and no exposure.
"""

from typing import NamedTuple, Self

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.selection.discovery.design import ROUNDING, Design, basis, residuals, standardised
from fewfold.selection.discovery.linear import Tests
from fewfold.selection.discovery.sandwich import FTest, independent_share

# As good as none, yet it keeps a slope finite where a level has no count above 0.
_SLIGHT_PENALTY = 1e-6
_MOST_STEPS, _LONGEST_STEP, _SETTLED = 60, 2.0, 1e-9
# With this share of its information left, a slope has no finite best.
_UNBOUNDED = 1e-3


class _Fit(NamedTuple):
    """Poisson models. `counts` and `means` are (stack, rows), and times the rows' weights."""

    counts: Floats
    means: Floats
    slopes: Floats

    @classmethod
    def constant(cls, design: Design, seen: Bools) -> Self:
        target = design.target
        counts, exposure = (seen * target.row_weights * own for own in (target.y, target.exposures))
        rates = counts.sum(axis=1) / np.maximum(exposure.sum(axis=1), 1e-300)
        return cls(counts, exposure * rates[:, None], np.empty((len(seen), 0)))

    def beside(self, known: Floats, X: Floats) -> Self:
        """Refitted by Newton's method with the columns X as well, whose slopes come last."""
        X = np.concatenate([np.broadcast_to(known, (*X.shape[:2], known.shape[2])), X], axis=2)
        means, slopes = np.broadcast_to(self.means, X.shape[:2]), np.zeros((*X.shape[::2], 1))
        for _ in range(_MOST_STEPS):
            gradient = X.mT @ (self.counts - means)[:, :, None] - _SLIGHT_PENALTY * slopes
            information = X.mT @ (X * means[:, :, None]) + _SLIGHT_PENALTY * np.eye(X.shape[2])
            step = np.linalg.solve(information, gradient)
            change = (X @ step)[:, :, 0] * (means > 0)
            # A full step can overshoot by far, since the means grow exponentially.
            share = _LONGEST_STEP / np.maximum(change.max(axis=1), _LONGEST_STEP)[:, None]
            means, slopes = means * np.exp(share * change), slopes + share[:, None] * step
            if (step * gradient).sum(axis=1).max() < _SETTLED:
                break
        return self._replace(means=means, slopes=slopes[:, :, 0])

    @property
    def likelihood(self) -> Floats:
        terms = self.counts * np.log(np.maximum(self.means, 1e-300)) - self.means
        summed: Floats = terms.sum(axis=1)
        return summed

    @property
    def errors(self) -> Floats:
        """Pearson's residuals."""
        scaled: Floats = (self.counts - self.means) / np.sqrt(np.maximum(self.means, 1e-300))
        return scaled

    def apart(self, known: Floats, X: Floats) -> Floats:
        """What the known columns leave of X, times the root of each row's mean."""
        roots = np.sqrt(self.means)[:, :, None]
        return residuals(X * roots, basis(known * roots / roots.max(initial=1e-300))[0])


def covariate_residuals(design: Design) -> Floats:
    """Each row's count, less what a Poisson model of the covariates expects."""
    constant = _Fit.constant(design, np.ones((1, len(design.rows)), bool))
    null = constant.beside(design.covariates[None, :, :0], design.covariates[None])
    surplus: Floats = (null.counts - null.means)[0]
    return surplus


@np.errstate(divide="ignore", invalid="ignore")
def poisson_tests(
    design: Design, cells: Floats, seen: Bools, discrete: bool, picked: Ints | None = None
) -> Tests:
    """As `linear_tests`. The effect is a log rate ratio, with Wald's interval."""
    (X, spreads), each = standardised(cells, design.target.weights), np.arange(len(cells))
    known = design.covariates[None] * seen[:, :, None]
    null = _Fit.constant(design, seen).beside(known[:, :, :0], known)
    axes, rank = basis(known)
    X = residuals(X, axes)
    real, left = np.square(X).mean(axis=1) > ROUNDING, null.apart(known, X)
    scores = np.square(null.errors[:, None] @ left)[:, 0] / np.square(left).sum(axis=1)
    column = np.where(real, scores, -1).astype(np.float32).argmax(axis=1)
    free = seen.sum(axis=1) - rank
    fit, single, information = _tests(design, null, known, X[each, :, column, None], free)
    whole = single
    if X.shape[2] > 1:
        whole = _tests(design, null, known, basis(X)[0] * np.sqrt(X.shape[1]), free)[1]
    if (time := design.target.time) is not None:
        order = np.argsort(np.minimum.reduceat(time, design.starts), kind="stable")
        y, x = (design.sums(side)[:, order] for side in (null.errors, left[each, :, column]))
        groups = np.maximum(len(order) - rank - 1.0, 1.0)
        kept = independent_share(y, x, groups)
        whole, single = ([one.thinned(kept, groups) for one in tests] for tests in (whole, single))
    log_p = np.maximum(*(test.log_p for test in whole))
    margin = np.maximum(*(test.margin(real.sum(axis=1)) for test in single)) / np.sqrt(information)
    tested = real.any(axis=1) & ~np.isnan(log_p)
    slope = np.where(tested & ~np.isnan(margin), fit.slopes[:, -1], np.nan)
    effect, low, high = np.array([slope, slope - margin, slope + margin]) / spreads[each, column]
    statistic = whole[0].explained / whole[0].expected
    log_p, statistic = np.where(tested, [log_p, statistic], np.nan)
    share = np.full(len(X), np.nan)
    return Tests(log_p, statistic, share, effect, low, high, slope, column, 0 * column)


def _tests(
    design: Design, null: _Fit, known: Floats, X: Floats, free: Ints
) -> tuple[_Fit, list[FTest], Floats]:
    """The fit with X, its two tests, and the information on its slopes: NaN if unbounded.

    free: the rows, less the covariates' columns.
    """
    fit = null.beside(known, X)
    gain = np.maximum(2 * (fit.likelihood - null.likelihood), 0.0)
    before, after = (one.apart(known, X) for one in (null, fit))
    information = np.square(after).sum(axis=(1, 2))
    bounded = information > _UNBOUNDED * np.square(before).sum(axis=(1, 2))
    count = basis(X)[1]
    left = free - count
    rows = (fit.means > 0).sum(axis=1)
    dispersion = np.maximum(_dispersion(design, fit, after) * rows / left, 1.0)
    # A slope that runs off leaves no residuals to judge by, so those without it serve.
    judged = fit._replace(means=np.where(bounded[:, None], fit.means, null.means))
    spread, freedom = _sandwich(design, judged, np.where(bounded[:, None, None], after, before))
    spread *= (rows - 1 - count)[:, None, None] / left[:, None, None]
    expected = np.trace(spread, axis1=1, axis2=2)
    above = expected**2 / np.square(spread).sum(axis=(1, 2))
    tests = [
        FTest(gain, dispersion * count, count, left * 1.0),
        FTest(gain, expected, above, np.minimum(freedom, left)),
    ]
    return fit, tests, np.where(bounded, information, np.nan)


def _dispersion(design: Design, fit: _Fit, X: Floats) -> Floats:
    """The counts' variance over their mean, between groups and within, as far as X varies there.

    Pearson's statistic is ruled by the rows of least exposure, so it is weighted by the means.
    """
    misses, means = fit.counts - fit.means, np.maximum(design.sums(fit.means), 1e-300)
    summed, groups = design.sums(misses), (means > 1e-300).sum(axis=1)
    misses = misses - fit.means * np.repeat(summed / means, design.sizes, axis=1)
    rows = (fit.means > 0).sum(axis=1)
    within = np.square(misses).sum(axis=1) * rows / np.maximum(rows - groups, 1)
    along = np.square(design.sums(X * np.sqrt(fit.means)[:, :, None])).sum(axis=2) / means
    between = along.sum(axis=1) / np.square(X).sum(axis=(1, 2))
    squares = between * np.square(summed).sum(axis=1) + (1 - between) * within
    dispersion: Floats = squares / means.sum(axis=1)
    return dispersion


def _sandwich(design: Design, fit: _Fit, X: Floats) -> tuple[Floats, Floats]:
    """The slopes' robust variance over Poisson's, and its freedom (Bell and McCaffrey 2002)."""
    axes = basis(X / np.sqrt(fit.means.mean(axis=1))[:, None, None].clip(1e-300))[0]
    leverage = design.sums(np.square(axes).sum(axis=2))
    level = design.sums(fit.means) / fit.means.sum(axis=1, keepdims=True)
    rest = np.maximum(1 - leverage - level, _UNBOUNDED)
    scores = design.sums(axes * fit.errors[:, :, None]) / rest[:, :, None]
    shares = leverage / leverage.sum(axis=1, keepdims=True)
    groups = np.count_nonzero(level, axis=1)
    return scores.mT @ scores, np.minimum(1 / np.square(shares).sum(axis=1), groups - 2.0)
