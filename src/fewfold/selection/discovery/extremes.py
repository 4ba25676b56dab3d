"""Winsorising and rank transforms, so that a few extreme cells cannot decide a test.

Each rule reads one column, and no other.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.preprocessing.fitting import LEAST_RANGE, is_constant, outlier_candidates
from fewfold.data.preprocessing.outliers import inlier_range, limits

# Standard deviations of the other cells. A normal column has no such cell, and a nearer one does
# little harm. Among many rows a cell may lie further out, until it holds this share of the squares.
_LEAST_DISTANCE, _HARMLESS_SHARE = 5.0, 1 / 16
# Fewer cells than this show too little of their spread.
_FEWEST_CELLS = 8
# A normal column has a kurtosis of 3. Beyond this, a few cells hold most of a mean's variance.
_MOST_KURTOSIS = 5.0
# A target's far cell has leverage in every feature's test, so less is borne there.
MOST_IN_TARGET = 4.0


def winsorised(cells: Floats, starts: Ints) -> Floats:
    """(rows, columns), with a lone cell far beyond the rest of its column set to the next value.

    Outliers that come several together are clipped to the limits that a model gives them.
    """
    return _by_group(_winsorised, cells, starts)


def normal_scores(cells: Floats, starts: Ints) -> Floats:
    """The normal quantile of each cell's rank in its column. Ties share a rank, and blanks stay."""
    return _by_group(_normal_scores, cells, starts)


def two_valued(cells: Floats) -> Bools:
    """For each column of (rows, columns), whether it has at most two values, blanks aside."""
    between = (cells > np.fmin.reduce(cells)) & (cells < np.fmax.reduce(cells))
    return ~np.asarray(between.any(axis=0))


def long_tailed(cells: Floats, most: float = _MOST_KURTOSIS) -> Bools:
    """For each column of (rows, columns), whether its ranks make the better test."""
    count = np.maximum((~np.isnan(cells)).sum(axis=0), 1)
    centred = np.nan_to_num(cells - np.nansum(cells, axis=0) / count)
    squares = np.square(centred / np.maximum(np.abs(centred).max(axis=0), LEAST_RANGE))
    long: Bools = count * np.square(squares).sum(axis=0) > most * squares.sum(axis=0) ** 2
    return long & ~two_valued(cells)


def _by_group(rule: Callable[[Floats], Floats], cells: Floats, starts: Ints) -> Floats:
    """Apply the rule, counting a group as one cell in a column that is constant within groups.

    starts: each group's first row.
    """
    found = rule(cells)
    if len(starts) < len(cells):
        sizes, blank = np.diff(starts, append=len(cells)), np.isnan(cells)
        values = np.fmax.reduceat(cells, starts)
        shared = ((np.repeat(values, sizes, axis=0) == cells) | blank).all(axis=0)
        own = np.repeat(rule(values[:, shared]), sizes, axis=0)
        found[:, shared] = np.where(blank[:, shared], np.nan, own)
    return found


def _winsorised(cells: Floats) -> Floats:
    if len(cells) < _FEWEST_CELLS:
        return cells.copy()
    cells, rows = np.array(cells, np.float64, order="C"), np.arange(len(cells))
    for sign in (1.0, -1.0):
        _lower_highest(cells, sign)
    if len(suspects := outlier_candidates(cells, rows)):
        some = cells[:, suspects]
        ends = limits(
            np.fmin.reduce(some), np.fmax.reduce(some), inlier_range(cells, rows, suspects)
        )
        cells[:, suspects] = np.clip(some, *ends)
    return cells


def _normal_scores(cells: Floats) -> Floats:
    ranks = pd.DataFrame(cells).rank().to_numpy()  # scipy.stats takes half a second to import.
    scores: Floats = special.ndtri(ranks / ((~np.isnan(cells)).sum(axis=0) + 1))
    return scores


def _lower_highest(cells: Floats, sign: float) -> None:
    """Set each column's highest cell, if extreme, to the next; with a sign of -1, its lowest."""
    others, each = sign * cells, np.arange(cells.shape[1])
    blank = np.isnan(others)
    row = np.where(blank, -np.inf, others).argmax(axis=0)
    highest = others[row, each]
    others[row, each], blank[row, each] = np.nan, True
    low, high, count = np.fmin.reduce(others), np.fmax.reduce(others), (~blank).sum(axis=0)
    others -= (mean := np.nansum(others, axis=0) / np.maximum(count, 1))
    spread = np.sqrt(np.nansum(np.square(others), axis=0) / np.maximum(count - 1, 1))
    far = highest - mean > spread * np.maximum(_LEAST_DISTANCE, np.sqrt(_HARMLESS_SHARE * count))
    # The only 1 in a column of 0 is all that the column has to say.
    far &= (count + 1 >= _FEWEST_CELLS) & ~is_constant(low, high)
    cells[row[far], each[far]] = sign * high[far]
