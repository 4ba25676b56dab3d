"""Target encoding of a category with many levels: each level's mean, shrunk to the overall mean.

One cut in that column splits the levels into two sets, and it tells apart the levels that have no
indicator. A category gets the column only if it predicts rows that took no part in making it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Bools, Floats, Ints, distinct
from fewfold.data.target import Target
from fewfold.data.weighting import mean_and_variance

# With fewer levels, a tree can separate them one indicator at a time.
FEWEST_LEVELS = 6
# What is stored for a level of one row, or of one group, would give its target away.
FEWEST_UNITS = 2
_FOLDS, _MOST_COLUMNS, _FEWEST_TO_SHARE = 5, 4, 5
# Correlation times the root of the rows. Its spread on noise is about 1.4, not 1.
_EVIDENCE = 4.0


class LevelMeans(NamedTuple):
    """One target-encoded column.

    `means` has one for each code, and is for new rows; `training` one for each training row.
    """

    means: Floats
    training: Floats
    evidence: float


def level_means(codes: Ints, indicated: Bools, target: Target) -> list[LevelMeans]:
    """Target-encoded columns for the number, or for the classes predicted best; often none.

    indicated: for each code, whether it has an indicator.

    A level without an indicator is cross-fitted: no training row's value holds its own target.
    With one, a model could work the target back out of that, so all its rows share one value.
    """
    count = len(indicated)
    if np.count_nonzero(np.bincount(codes) > 1) < FEWEST_LEVELS:
        return []
    stored = units_at(codes, count, target) >= np.where(indicated, _FEWEST_TO_SHARE, FEWEST_UNITS)
    splits, found, weights = list(_splits(target)), [], target.row_weights
    for y in outputs_of(target):
        prior, crossed = _prior_rows(codes, y, weights), np.zeros(len(y))
        for known, rest in splits:
            effects = _effects(codes[known], y[known], weights[known], count, prior)
            crossed[rest] = effects[codes[rest]]
        (mean, variance), weighted = mean_and_variance(y, target.weights), weights * crossed
        evidence = weighted @ (y - mean) / (np.linalg.norm(weighted) * np.sqrt(variance) or 1.0)
        if evidence > _EVIDENCE:
            effects = _effects(codes, y, weights, count, prior) * stored
            training = np.where(indicated[codes], effects[codes], crossed)
            means, own = (np.clip(mean + e, y.min(), y.max()) for e in (effects, training))
            found += [LevelMeans(means, own, float(evidence))] if np.ptp(own) else []
    return sorted(found, key=lambda one: -round(one.evidence, 9))[:_MOST_COLUMNS]


def units_at(codes: Ints, count: int, target: Target) -> Ints:
    """For each of `count` codes, how many rows have it; a group, or a row's copies, count once."""
    if target.shares_units:
        codes = distinct(target.units * count + codes) % count
    return np.bincount(codes, minlength=count)


def outputs_of(target: Target) -> Iterator[Floats]:
    """The number, or for each class that needs one its indicator."""
    if not target.kind.has_classes:
        yield target.amounts
        return
    for code in [target.positive] if target.n_classes == 2 else target.present:
        yield (target.y == code).astype(float)


def _splits(target: Target) -> Iterator[tuple[Bools, Bools]]:
    """Rows to learn from, and rows to give values to: other units, and under time later ones."""
    units = np.unique(target.units, return_inverse=True)[1]
    if target.time is None:
        folds = np.random.default_rng(0).permutation(target.n_units)[units] % _FOLDS
    else:
        folds = np.searchsorted(np.sort(target.time), target.time) * _FOLDS // len(target)
    for fold in range(_FOLDS):
        rest = folds == fold
        known = ~rest if target.time is None else (folds < fold) & ~np.isin(units, units[rest])
        if known.any():
            yield known, rest


def _by_level(codes: Ints, y: Floats, weights: Floats, count: int = 0) -> tuple[Floats, Floats]:
    """Each level's distance from the mean, and its effective number of rows."""
    centred = y - np.average(y, weights=weights)
    sums, totals, squares = (
        np.bincount(codes, weights * by, count) for by in (centred, 1, weights)
    )
    seen = totals > 0
    return sums / np.where(seen, totals, 1.0), totals**2 / np.where(seen, squares, 1.0)


def _effects(codes: Ints, y: Floats, weights: Floats, count: int, prior: float) -> Floats:
    """Each level's distance from the mean, as if it had `prior` more rows that lie at the mean."""
    distances, sizes = _by_level(codes, y, weights, count)
    return distances * sizes / (sizes + prior)


def _prior_rows(codes: Ints, y: Floats, weights: Floats) -> float:
    """The variance within levels over that between them, by one-way analysis of variance."""
    distances, sizes = _by_level(codes, y, weights)
    levels, rows = np.count_nonzero(sizes), sizes.sum()
    errors = y - np.average(y, weights=weights) - distances[codes]
    within = np.average(errors**2, weights=weights) * rows / max(rows - levels, 1e-9)
    spread = (sizes @ distances**2 - (levels - 1) * within) / (rows - sizes @ sizes / rows)
    return float(np.clip(within / spread, 1.0, rows)) if spread > 0 else float(rows)
