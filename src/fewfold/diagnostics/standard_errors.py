"""The standard errors of an ordinary regression, for rows that need not be independent.

The model's own errors serve where its assumptions can hold, so that the table equals any other
program's. Elsewhere they are the one-step jackknife over groups: HC3 for rows, and Mancl and
DeRouen's (2001) for groups. See benchmarks/regression_table.py.
"""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtri

from fewfold.arrays import Floats, Ints
from fewfold.assessment.serial import serial_factor
from fewfold.data.kinds import COUNT, REGRESSION
from fewfold.data.target import Target
from fewfold.learners.maximum_likelihood import Fitted

Allowance: TypeAlias = Literal[
    "sites", "groups", "weights", "time", "overdispersion", "unequal variances", "competing risks"
]

# A group whose leverage is this near 1 is fitted exactly, so its residuals say nothing.
_FITTED = 1e-6
# Robust errors that were not needed cost little, so a hint of unequal variances is enough.
_HINT = 0.2


class Errors(NamedTuple):
    """Each coefficient's standard error, and the degrees of freedom of its t; infinite for a z.

    allow_for: empty where they are the model's own.
    """

    values: Floats
    freedom: Floats
    allow_for: tuple[Allowance, ...]


def standard_errors(fitted: Fitted, target: Target, mapping: Floats) -> Errors | None:
    """Those of `mapping @ coefficients`; None where a single group decides one."""
    whitening = np.linalg.inv(np.linalg.cholesky(fitted.information)).T
    roots, directions = fitted.roots @ whitening, whitening.T @ mapping.T
    # Each row's part of each variance, if the model is right.
    parts = np.square(roots @ directions).sum(axis=1)
    left = len(target) - len(fitted.coefficients)
    if not (allow_for := _allowances(target, fitted, parts)):
        own = np.square(directions).sum(axis=0)
        if target.kind != REGRESSION:
            return Errors(np.sqrt(own), np.full(len(own), np.inf), ())
        if np.square(roots).sum(axis=(1, 2)).max() > 1 - _FITTED:
            return None  # The table would give that row's own target away.
        spread = np.square(fitted.residuals).sum() / left
        return Errors(np.sqrt(own * spread), np.full(len(own), float(left)), ())
    names, groups = np.unique(target.by_site.units, return_inverse=True)
    moves = _moves_without(groups, fitted.scores @ whitening, roots)
    if moves is None:
        return None
    influence = moves @ directions
    variances = np.square(influence).sum(axis=0)
    variances *= [serial_factor(target.by_site, one, units=names) for one in influence.T]
    # Satterthwaite's freedom counts the groups that a coefficient really rests on.
    shares = np.stack([np.bincount(groups, one * target.row_weights) for one in parts.T])
    freedom = shares.sum(axis=1) ** 2 / np.square(shares).sum(axis=1)
    return Errors(np.sqrt(variances), np.minimum(freedom, min(len(names) - 1, left)), allow_for)


def _allowances(target: Target, fitted: Fitted, parts: Floats) -> tuple[Allowance, ...]:
    needed: dict[Allowance, bool] = {
        "sites": target.sites is not None,
        "groups": target.shares_units,
        "weights": target.weights is not None,
        "time": target.time is not None,
        "overdispersion": target.kind == COUNT,
        "competing risks": target.competing is not None,
    }
    if target.kind == REGRESSION and not any(needed.values()):
        needed["unequal variances"] = _understated(fitted.residuals[:, 0] ** 2, parts)
    return tuple(name for name, holds in needed.items() if holds)


def _understated(squares: Floats, parts: Floats) -> bool:
    """Whether residuals are larger in the rows that count most for some coefficient.

    That is when least squares understates an error. The test is Koenker's (1981), one-sided.
    """
    squares, parts = squares - squares.mean(), parts - parts.mean(axis=0)
    by_chance = np.sqrt(np.square(parts).sum(axis=0) * np.square(squares).mean())
    return bool((squares @ parts > ndtri(1 - _HINT / parts.shape[1]) * by_chance).any())


def _moves_without(groups: Ints, scores: Floats, roots: Floats) -> Floats | None:
    """How far one Newton step would move the coefficients if each group were left out.

    The information is the identity here. Groups of one size are solved together.
    """
    sizes, order, width = np.bincount(groups), np.argsort(groups, kind="stable"), scores.shape[1]
    starts = np.cumsum(sizes) - sizes
    moves: Floats = np.add.reduceat(scores[order], starts)
    for size in np.unique(sizes):
        alike = np.flatnonzero(sizes == size)
        own = roots[order[starts[alike, None] + np.arange(size)]].reshape(len(alike), -1, width)
        own = np.asarray(np.linalg.qr(own, "r")) if own.shape[1] > width else own
        rest = np.eye(own.shape[1]) - own @ own.mT
        if np.linalg.eigvalsh(rest).min() < _FITTED:
            return None
        moves[alike] += (own.mT @ np.linalg.solve(rest, own @ moves[alike, :, None]))[:, :, 0]
    return moves
