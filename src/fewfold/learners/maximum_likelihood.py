"""Ordinary regressions, without a penalty, and the parts of their standard errors.

A design is (rows, sums, coefficients). There is one sum, or one for each class but the first.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit, logsumexp

from fewfold.arrays import Floats
from fewfold.data.risk_sets import RiskSets
from fewfold.data.target import Target
from fewfold.learners.survival.likelihood import newton

_MOST_STEPS, _MOST_HALVINGS, _SETTLED = 60, 40, 1e-13
# With this share of its information left, some direction has no finite best: it separates.
_UNBOUNDED = 1e-6


class Moments(NamedTuple):
    """A family of distributions at each row's sums.

    normaliser: the log-likelihood is y times the sums, less this.
    roots: (rows, any, sums), whose cross-product is the row's variance.
    """

    normaliser: Floats
    means: Floats
    roots: Floats


Family: TypeAlias = Callable[[Floats], Moments]


class Fitted(NamedTuple):
    """The coefficients at the maximum, where minus the second derivatives are `information`.

    scores: each row's part of the gradient, (rows, coefficients).
    roots: (rows, any, coefficients), whose cross-product is the row's part of `information`.
    residuals: (rows, sums).
    """

    coefficients: Floats
    information: Floats
    scores: Floats
    roots: Floats
    residuals: Floats


def gaussian(sums: Floats) -> Moments:
    return Moments(sums[:, 0] ** 2 / 2, sums, np.ones((len(sums), 1, 1)))


def poisson(sums: Floats) -> Moments:
    means = np.exp(sums)
    return Moments(means[:, 0], means, np.sqrt(means)[:, :, None])


def multinomial(sums: Floats) -> Moments:
    """The sums are the log-odds of each class against the first."""
    if sums.shape[1] == 1:
        roots = np.sqrt(expit(sums) * expit(-sums))[:, :, None]
        return Moments(np.logaddexp(0.0, sums[:, 0]), expit(sums), roots)
    every = np.pad(sums, ((0, 0), (1, 0)))
    normaliser = logsumexp(every, axis=1)
    shares = np.exp(every - normaliser[:, None])
    departures = np.eye(every.shape[1])[:, 1:] - shares[:, None, 1:]
    return Moments(normaliser, shares[:, 1:], np.sqrt(shares)[:, :, None] * departures)


@np.errstate(over="ignore", invalid="ignore")
def fit_glm(
    family: Family, design: Floats, y: Floats, weights: Floats, offsets: Floats | float = 0.0
) -> Fitted | None:
    """A generalised linear model, by Newton's method; None where it has no finite best.

    y, offsets: (rows, sums).
    """

    def at(coefficients: Floats) -> tuple[float, Moments]:
        sums = design @ coefficients + offsets
        moments = family(sums)
        return float(weights @ ((y * sums).sum(axis=1) - moments.normaliser)), moments

    coefficients = np.zeros(design.shape[2])
    (height, moments), first, settled = at(coefficients), None, False
    for _ in range(_MOST_STEPS):
        residuals = y - moments.means
        scores = np.einsum("rs,rsc->rc", weights[:, None] * residuals, design)
        roots = np.einsum("ras,rsc->rac", moments.roots, design) * np.sqrt(weights)[:, None, None]
        flat = roots.reshape(-1, len(coefficients))
        information = flat.T @ flat
        first = information if first is None else first
        if not _is_bounded(information, first):
            return None
        if settled:
            return Fitted(coefficients, information, scores, roots, residuals)
        step = np.linalg.solve(information, scores.sum(axis=0))
        settled = np.square(design @ step).max() < _SETTLED * (1 + np.square(coefficients).sum())
        for _ in range(_MOST_HALVINGS):
            tried, moments = at(coefficients + step)
            if tried >= height - 1e-10 * abs(height):
                break
            step /= 2
        coefficients, height = coefficients + step, tried
    return None


def fit_cox(X: Floats, target: Target) -> Fitted | None:
    """Cox's model, or Fine and Gray's, of centred columns; None where it has no finite best.

    The scores are Lin and Wei's (1989) residuals. A row's root is exact only if its risk sets all
    have the same means, which is near enough to judge its leverage by.
    """
    sets = RiskSets.of(target)
    X, back = X[sets.order], np.argsort(sets.order)
    first = sets.at(np.zeros(len(X))).information(X)
    if not _is_bounded(first, first):
        return None
    slopes = newton(X, sets, 1e-10, np.zeros(X.shape[1]))
    risks = X @ slopes
    fitted, relative = sets.at(risks), np.exp(np.maximum(risks - risks.max(), -600.0))
    if not _is_bounded(information := fitted.information(X), first):
        return None
    means, expected = fitted.means(X), fitted.expected[:, None]
    shares = means / sets.sums(relative)[:, None]
    met = relative[:, None] * np.column_stack([sets.received(column) for column in shares.T])
    scores = fitted.residuals[:, None] * X + met
    tied = sets.tied[sets.firsts]
    shared = np.add.reduceat(means, np.cumsum(tied) - tied) / tied[:, None]
    scores[sets.events] -= np.repeat(shared, tied, axis=0)
    roots = (expected * X - met) / np.sqrt(np.maximum(expected, 1e-300))
    return Fitted(
        slopes, information, scores[back], roots[back, None], fitted.residuals[back, None]
    )


def _is_bounded(information: Floats, first: Floats) -> bool:
    """Whether every direction keeps some of the information that it had at first."""
    squares, axes = np.linalg.eigh(first)
    if not (squares[0] > 1e-13 * squares[-1] and np.isfinite(information).all()):
        return False
    whitened = axes / np.sqrt(squares)
    return bool(np.linalg.eigvalsh(whitened.T @ information @ whitened)[0] > _UNBOUNDED)
