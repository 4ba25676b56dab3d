"""Where an additive model's lines bend, and the columns through which a linear solver fits them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from fewfold.arrays import Bools, Floats, Ints, take_columns
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.kernels.columns import NUMERIC
from fewfold.storage import storable

_QUANTILES = np.array([0.2, 0.4, 0.6, 0.8])
SEGMENTS = len(_QUANTILES) + 1
_FIELDS = 2 * SEGMENTS + 1
# A line ends this many times as far beyond its outer knot as three in four of the rows there lie.
# That is at 3.2 standard deviations of a normal column, and cuts off 1% of a log-normal one.
_REACH, _MOST_OF_TAIL = 3.0, 0.75
_NORMAL_SPAN = 1.68  # Between the outer knots of a standard normal column.
_BEND = 0.5  # A bend's scale beside the line's, so that it takes more evidence.
_DIGITS = 14  # Those that survive centring and scaling.
_SLACK = 1e-9
_ROWS_AT_ONCE = 1_024  # Few enough to stay in the processor's cache.


@storable("segments")
@dataclass(frozen=True)
class Segments:
    """Terms that are each one of the `columns`, held between `low` and `high`.

    A column's segments adjoin, in ascending order. A straight column has one, with infinite ends.
    """

    columns: Ints
    low: Floats
    high: Floats

    def transform(self, X: Floats) -> Floats:
        terms = take_columns(X, self.columns)
        return np.clip(terms, self.low, self.high, out=terms)

    def ends(self, center: Floats, scale: Floats) -> Floats:
        """`low` and `high` before centring and scaling, as the round numbers that they were."""
        ends, bent = np.stack([self.low, self.high]), np.isfinite(self.low)
        at = self.columns[bent]
        found = _unscaled(ends[:, bent], center[at], scale[at])
        ends[:, bent] = [[float(f"{end:.{_DIGITS}g}") for end in side] for side in found]
        return ends


@dataclass(frozen=True)
class Basis:
    """A linear solver's columns: each column's line, then its distance from each of its knots.

    The line of a bent column goes through robustly scaled knots. So a penalty shrinks towards a
    line that is about straight where most rows are, and that flattens along a long tail.

    bent: the columns that have knots.
    knots: (SEGMENTS + 1, bent), ascending, with both ends. Some may coincide.
    slopes: of the line in each segment, (SEGMENTS, bent).
    """

    bent: Ints
    knots: Floats
    slopes: Floats

    @classmethod
    def fitted(cls, data: Encoded) -> Self:
        numbers = np.arange(data.X.shape[1])
        numbers = numbers if data.level is None else numbers[data.level == NUMERIC]
        # A column's line is found once for all the subsets of a training set that hold it.
        owners = data.owner[numbers]
        notes = [data.notes_on(feature) for feature in owners.tolist()]
        keys = [("line", place) for place in (numbers - data.starts[owners]).tolist()]
        if fresh := [at for at, key in enumerate(keys) if key not in notes[at]]:
            for at, line in zip(fresh, _fitted_lines(data, numbers[fresh]).T, strict=True):
                notes[at][keys[at]] = line
        found = np.reshape([own[key] for own, key in zip(notes, keys, strict=True)], (-1, _FIELDS))
        bent = ~np.isnan(found[:, 0])
        return cls(numbers[bent], *np.split(found[bent].T.copy(), [SEGMENTS + 1]))

    @property
    def bends(self) -> Bools:
        """For each inner knot, whether it differs from the one before it and from the upper end."""
        inner = self.knots[1:-1]
        bends: Bools = (inner > self.knots[:-2]) & (inner < self.knots[-1])
        return bends

    def transform(self, X: Floats) -> Floats:
        knot, owner = self.bends.nonzero()
        heights = np.cumsum(np.diff(self.knots, axis=0) * self.slopes, axis=0)[knot, owner]
        design = np.empty((len(X), X.shape[1] + len(knot)))
        for first in range(0, len(X), _ROWS_AT_ONCE):
            rows, own = X[first : first + _ROWS_AT_ONCE], design[first : first + _ROWS_AT_ONCE]
            lines = _lines(rows[:, self.bent], self.knots, self.slopes)
            own[:, : X.shape[1]] = rows
            own[:, self.bent] = lines
            own[:, X.shape[1] :] = _BEND * np.abs(lines[:, owner] - heights)
        return design

    def as_segments(self, weights: Floats) -> tuple[Segments, Floats]:
        """The same sums but for a constant, as segments and their slopes: (outputs, segments).

        weights: (outputs, columns of `transform`).
        """
        bends = self.bends
        width = weights.shape[1] - np.count_nonzero(bends)
        turns = np.zeros((len(weights), *bends.shape))
        turns[:, bends] = _BEND * weights[:, width:]
        sides = np.where(np.arange(SEGMENTS)[:, None] > np.arange(len(bends)), 1.0, -1.0)
        slopes = np.repeat(weights[:, None, :width], SEGMENTS, axis=1)
        slopes[..., self.bent] = (slopes[..., self.bent] + sides @ turns) * self.slopes
        knots = np.full((SEGMENTS + 1, width), np.inf)
        knots[0] = -np.inf
        knots[:, self.bent] = self.knots
        column, at = np.nonzero((knots[1:] > knots[:-1]).T)
        return Segments(column, knots[at, column], knots[at + 1, column]), slopes[:, at, column]


def _fitted_lines(data: Encoded, columns: Ints) -> Floats:
    """Each column's knots and then its slopes, (_FIELDS, columns); NaN if it stays straight."""
    ordered, found = np.sort(data.X[:, columns], axis=0), np.full((_FIELDS, len(columns)), np.nan)
    # With no more values than a line has knots, each value would get an effect of its own.
    varied = np.count_nonzero(ordered[1:] != ordered[:-1], axis=0) >= len(_QUANTILES)
    bent = columns[varied]
    ordered, center, scale = ordered[:, varied], data.center[bent], data.scale[bent]
    knots = _unscaled(_knots(ordered), center, scale)
    never_negative = _unscaled(ordered[0], center, scale) >= 0
    knots = (_rounded(np.where(never_negative, knots.clip(0), knots)) - center) / scale
    slopes = _robust_slopes(knots)
    # Summed along memory, a column rounds alike whichever others are beside it.
    own, spread = (part.T.copy().std(axis=1) for part in (ordered, _lines(ordered, knots, slopes)))
    found[:, varied] = np.vstack([knots, slopes * own / np.where(spread > 0, spread, 1.0)])
    return found


def _knots(ordered: Floats) -> Floats:
    """Each sorted column's lower end, quantiles and upper end."""
    inner = ordered[np.rint(_QUANTILES * (len(ordered) - 1)).astype(np.int64)]
    return np.vstack([-_end(-ordered[::-1], -inner[0]), inner, _end(ordered, inner[-1])])


def _end(ordered: Floats, knot: Floats) -> Floats:
    """Where each line ends above its last knot; at that knot if no row lies beyond it."""
    beyond = np.count_nonzero(ordered > knot, axis=0)
    places = len(ordered) - 1 - (beyond * (1 - _MOST_OF_TAIL)).astype(np.int64)
    end: Floats = knot + _REACH * (ordered[places, np.arange(len(knot))] - knot)
    return end


def _rounded(knots: Floats) -> Floats:
    """Each knot as a multiple of the largest of ..., 0.5, 1, 5, 10, ... that fits beside it.

    That keeps a row's own value out of the model. The ends are rounded outwards.
    """
    gaps = np.abs(knots[:, None] - knots)
    gap = np.where(gaps > 0, gaps, np.inf).min(axis=0) * (1 + _SLACK)
    gap[np.isinf(gap)] = 1.0
    step = 10 ** np.floor(np.log10(gap))
    step[gap >= 5 * step] *= 5
    steps = knots / step
    low, high = np.floor(steps[0] + _SLACK) * step[0], np.ceil(steps[-1] - _SLACK) * step[-1]
    rounded: Floats = np.where(knots == knots[0], low, np.rint(steps) * step)
    rounded = np.where(knots == knots[-1], high + (high == low) * step[-1], rounded)
    # Neighbours that were rounded by unlike steps to one number may differ in their last digit.
    for before, knot in pairwise(rounded):
        np.copyto(knot, before, where=knot - before < step.min(axis=0) / 2)
    return rounded


def _unscaled(values: Floats, center: Floats, scale: Floats) -> Floats:
    """Encoded values in their own units, without rounding error, so that a zero is a zero."""
    own = values * scale + center
    size = np.maximum(np.abs(own), np.maximum(np.abs(center), scale))
    unit = 10 ** (np.floor(np.log10(size)) + 1 - _DIGITS)
    unscaled: Floats = np.rint(own / unit) * unit + 0.0
    return unscaled


def _robust_slopes(knots: Floats) -> Floats:
    """Each segment's slope, where the knots are joined on the scale of `RobustScaling`."""
    middle, span = knots[2:-2].mean(axis=0), knots[-2] - knots[1]
    spread = np.where(span > 0, span, knots[-1] - knots[0]) / _NORMAL_SPAN
    heights = np.arcsinh((knots - middle) / np.where(spread > 0, spread, 1.0))
    widths = np.diff(knots, axis=0)
    slopes: Floats = np.diff(heights, axis=0) / np.where(widths > 0, widths, 1.0)
    return slopes


def _lines(X: Floats, knots: Floats, slopes: Floats) -> Floats:
    """Each column's line, which is 0 at its lower end."""
    lines = np.zeros(X.shape)
    for low, high, slope in zip(knots[:-1], knots[1:], slopes, strict=True):
        lines += (np.minimum(np.maximum(X, low), high) - low) * slope
    return lines
