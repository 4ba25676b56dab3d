"""Many linear models at once: one for each feature, on the rows that have it.

Once the covariates are taken out of feature and target, each model is a simple regression of one
residual on the other (Frisch and Waugh). Several columns on either side are tested together by
Pillai's trace, which is the usual F test unless both sides have several.

That test takes the variances to be equal, and `sandwich_test` does not. Each is too liberal where
the other is right: the first where a small class varies more than the rest, the second where a
small class happens to miss a long tail. So the larger p-value and the wider interval are given.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from fewfold.arrays import Bools, Floats, Ints
from fewfold.selection.discovery.design import ROUNDING, Design, basis, residuals, standardised
from fewfold.selection.discovery.sandwich import MISS, FTest, independent_share, sandwich_test
from fewfold.selection.filters.contingency import (
    cross_tables,
    difference_interval,
    log_p_independent,
)

# The leverage of a row in a class of about six.
_TINY_CLASS = 0.15


class Tests(NamedTuple):
    """For each feature, its test, and the effect of the level and class that stand out most.

    log_p: NaN where nothing can be tested.
    statistic: the usual one, which makes no allowance for unequal variances.
    effect, low, high: the estimate in the cells' own units, and its 95% interval. That holds for
        all levels and classes at once, since these were picked.
    standardised: the effect in standard deviations.
    share: of the variance that the covariates leave.
    column, outcome: the feature's column and the target's to which the effect belongs.
    """

    log_p: Floats
    statistic: Floats
    share: Floats
    effect: Floats
    low: Floats
    high: Floats
    standardised: Floats
    column: Ints
    outcome: Ints


@np.errstate(divide="ignore", invalid="ignore")
def linear_tests(
    design: Design, cells: Floats, seen: Bools, discrete: bool, picked: Ints | None = None
) -> Tests:
    """Test each feature against the target by least squares, adjusted for the covariates.

    cells: (features, rows, columns), NaN where blank. seen: (features or 1, rows).
    discrete: whether each column has two values, as a level's indicator has.
    picked: the `outcome` whose effect is wanted, if not the one that stands out most.
    """
    (X, x_spread), (Y, y_spread) = (
        standardised(side, design.target.weights) for side in (cells, design.outcome)
    )
    known, rank = basis(design.arranged(design.covariates[None], seen))
    X, Y = (residuals(design.arranged(side, seen), known) for side in (X, Y[None]))
    count, has_classes = design.count(seen), design.target.kind.has_classes
    (x_axes, x_rank), (y_axes, y_rank) = basis(X), basis(Y)
    fewer, left = np.minimum(x_rank, y_rank), count - rank - np.maximum(x_rank, y_rank)
    share = np.minimum(np.square(x_axes.mT @ y_axes).sum(axis=(1, 2)) / fewer, 1.0)
    above, below = x_rank * y_rank, fewer * left
    statistic = share / (1 - share) * below / above
    whole = [FTest(share, (1 - share) * above / below, above, below)]

    column, outcome, pairs = _strongest_pair(X, Y)
    outcome = outcome if picked is None else picked
    each, freedom = np.arange(len(X)), np.maximum(count - rank - 1, 1)
    x, x_unit = X[each, :, column], x_spread[each, column]
    y = Y[:, :, 0] if Y.shape[2] == 1 else Y[each % len(Y), :, outcome]
    product, x_squares, y_squares = ((a * b).sum(axis=1) for a, b in ((x, y), (x, x), (y, y)))
    explained = np.minimum(product**2 / x_squares / y_squares, 1.0)
    single = [FTest(explained, (1 - explained) / freedom, np.ones(1), freedom)]
    # Classes shift a feature, whereas a feature shifts a number.
    in_spreads = product / (y_squares * y_spread[outcome] if has_classes else x_squares)
    ratio = np.sqrt(x_squares / y_squares) * x_unit / y_spread[outcome]
    unit = ratio if has_classes else 1 / ratio
    effect = product / np.sqrt(x_squares * y_squares) * unit

    # A feature with a long tail would leave a regression on it few degrees of freedom.
    by_target, effect_of_weights = has_classes or not discrete, np.ones(1)
    if design.target.weights is not None:
        effect_of_weights = _design_effect(design, (y if by_target else x)[:, :, None])
        whole = [whole[0].widened(_design_effect(design, y_axes if by_target else x_axes))]
        single = [single[0].widened(effect_of_weights)]
    if design.compared == "within groups":
        inflation, thinning = _for_slopes_within(design, y, x, count, freedom, effect_of_weights)
        whole, single = (
            [test._replace(expected=test.expected * inflation, below=test.below * thinning)]
            for (test,) in (whole, single)
        )
    else:

        def sandwich(x: Floats, y: Floats) -> FTest:
            return sandwich_test(*((y, x) if by_target else (x, y)), known, design.weights)

        single.append(sandwich(x[:, :, None], y[:, :, None]))
        whole.append(sandwich(X, Y) if X.shape[2] * Y.shape[2] > 1 else single[-1])
    if (order := design.by_time) is not None:
        kept = independent_share(y[:, order], x[:, order], freedom)
        whole = [test.thinned(kept, below) for test in whole]
        single = [test.thinned(kept, freedom) for test in single]
    log_p = whole[-1].log_p
    if len(whole) > 1 and X.shape[2] * Y.shape[2] > 1:
        # A tiny class or level leaves the joint test few degrees of freedom. The strongest pair
        # keeps its own, so the two join by Simes's rule.
        leverage = np.square(y_axes if has_classes else x_axes).sum(axis=2).max(axis=1)
        both = log_p, single[-1].log_p + np.log(pairs)
        either = np.fmin(np.log(2) + np.fmin(*both), np.maximum(*both))
        log_p = np.where(leverage > _TINY_CLASS, np.minimum(either, 0.0), log_p)
    log_p = np.maximum(log_p, whole[0].log_p)
    margin = np.max([test.margin(pairs) for test in single], axis=0) * unit
    low, high = effect - margin, effect + margin
    if discrete and design.is_plain_table:
        log_p, low, high = _counted(design, cells, column, outcome, pairs)
    figures = (log_p, statistic, share, effect, low, high, in_spreads)
    testable = (fewer > 0) & (left > 0) & ~np.isnan(log_p)
    log_p, statistic, share, effect, low, high, in_spreads = np.where(testable, figures, np.nan)
    return Tests(log_p, statistic, share, effect, low, high, in_spreads, column, outcome)


def _design_effect(design: Design, given: Floats) -> Floats:
    """The factor by which sampling weights raise the variance of a slope, if the rows vary alike.

    It is the mean weight of the rows, each counted by its leverage.
    """
    squares = np.square(given).sum(axis=2)
    factor: Floats = squares @ design.weights / squares.sum(axis=1)
    return factor


def _counted(
    design: Design, cells: Floats, column: Ints, outcome: Ints, pairs: Ints
) -> tuple[Floats, Floats, Floats]:
    """The log p-value and the interval from a table of counts, since a share fixes its variance."""
    least, most = (pick.reduce(cells, axis=1, keepdims=True) for pick in (np.fmin, np.fmax))
    codes = (cells > least) @ np.arange(1, cells.shape[2] + 1)
    tables = cross_tables(np.where(np.isnan(cells[:, :, 0]), -1, codes), design.target.y)
    each, label = np.arange(len(cells)), design.classes[outcome]
    level = tables[each, np.minimum(column + 1, tables.shape[1] - 1)]
    hits, rows = (
        np.stack([counts[each, label], counts.sum(axis=1) - counts[each, label]])
        for counts in (level, tables.sum(axis=1))
    )
    low, high = difference_interval(hits, rows, special.ndtri(1 - MISS / 2 / pairs))
    step = (most - least)[each, 0, column]
    return log_p_independent(tables), low * step, high * step


def _strongest_pair(X: Floats, Y: Floats) -> tuple[Ints, Ints, Ints]:
    """The column of each side with the greatest correlation, and how many pairs there were."""
    x_squares, y_squares = (np.square(side).sum(axis=1) for side in (X, Y))
    least = ROUNDING * X.shape[1]
    real = (x_squares > least)[:, :, None] & (y_squares > least)[:, None]
    both = np.where(real, x_squares[:, :, None] * y_squares[:, None], np.inf)
    # Rounding error must not decide between two levels that mirror each other.
    shares = np.where(real, (np.square(X.mT @ Y) / both).round(12), -1.0)
    column, outcome = np.divmod(shares.reshape(len(X), -1).argmax(axis=1), Y.shape[2])
    return column, outcome, np.maximum(real.sum(axis=(1, 2)), 1)


def _for_slopes_within(
    design: Design, y: Floats, x: Floats, count: Floats, freedom: Floats, allowed: Floats
) -> tuple[Floats, Floats]:
    """The factors on a slope's variance and freedom, if each group has a slope of its own.

    The variance is the cluster-robust one, with Bell and McCaffrey's leverage correction and
    degrees of freedom for one regressor; or the usual one, if a few groups happen to agree better.

    allowed: the factor that the usual variance has been given already.
    """
    squares = np.square(y).sum(axis=1)
    errors = x - y * ((x * y).sum(axis=1) / squares)[:, None]
    scores, leverage = design.sums(y * errors), design.sums(np.square(y)) / squares[:, None]
    rest = np.maximum(1 - leverage, ROUNDING)
    robust = (np.square(scores) / rest).sum(axis=1) * (count - 1) / squares / allowed
    inflation = np.fmax(robust / np.maximum(np.square(errors).sum(axis=1), ROUNDING), 1.0)
    # One group cannot show how much groups differ.
    inflation = np.where(leverage.max(axis=1) > 1 - 1e-6, np.nan, inflation)
    weights = np.square(leverage) / rest
    crossed = (weights * (weights.sum(axis=1, keepdims=True) - weights)).sum(axis=1)
    effective = 1 / (np.square(leverage).sum(axis=1) + crossed)
    return inflation, np.minimum(effective / freedom, 1.0)
