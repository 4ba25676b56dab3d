"""A points chart: each feature's share as whole points, and their total as a prediction.

Points are counted from the typical row and then shifted to start at 0. So the worked example, which
is that row, has no rounding error, and gives the same answer as the form.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from fewfold.arrays import Floats
from fewfold.report.calculator.outcome import Outcome
from fewfold.report.calculator.rounding import multiples, refined, round_step, tidy
from fewfold.report.calculator.shares import Levels, Line, Share

# Beyond these, the chart no longer fits on a sheet or two.
_MOST_ROWS, _MOST_LEVELS = 30, 40
# The feature that matters most spans this many points, or more if a point would be too coarse.
_SPAN, _WIDEST_SPAN = 100, 1000
_MOST_FOR_A_POINT = 0.05  # In log-odds or the like: at most 1.25 in a percentage.
_NEGLIGIBLE = 0.005  # A probability that rounds to 0%.
BLANK, OTHER = "blank", "any other"


class Tick(NamedTuple):
    """A value, and its points for each sum."""

    text: str
    points: list[int]
    in_example: bool


class Scale(NamedTuple):
    share: Share
    ticks: list[Tick]


class Reading(NamedTuple):
    """What so many points mean."""

    points: int
    text: str
    in_example: bool


class Chart(NamedTuple):
    """A scale for each feature, and how to read the total.

    start: the points that each sum has before any feature; 0 unless there are several.
    readings: the prediction by total; or, of several classes, a class's weight by how many points
        it is behind the first.
    threshold: of two classes, the least total at which the positive one is predicted.
    total, answer: of the example, for each sum.
    """

    scales: list[Scale]
    start: list[int]
    readings: list[Reading]
    threshold: int | None
    total: list[int]
    answer: list[str]


def widest_span(shares: Sequence[Share]) -> float:
    """The most that one feature can change a sum, within its training range."""
    return float(max(np.ptp(_scale_values(s, math.inf)[1], axis=0).max() for s in shares))


def points_chart(shares: Sequence[Share], intercepts: Floats, outcome: Outcome) -> Chart | None:
    """None if it would be too long to print."""
    longest = max(len(share.levels) if isinstance(share, Levels) else 0 for share in shares)
    if len(shares) * len(intercepts) > _MOST_ROWS or longest > _MOST_LEVELS:
        return None
    span = widest_span(shares)
    wanted = _SPAN if outcome.link == "identity" else span / _MOST_FOR_A_POINT
    unit = span / min(max(wanted, _SPAN), _WIDEST_SPAN)
    scales = [_scale(share, unit) for share in shares]
    typical = intercepts + np.sum([share.at_typical for share in shares], axis=0)
    total = np.sum([t.points for s in scales for t in s.ticks if t.in_example], axis=0)
    if len(intercepts) > 1:
        start = np.rint(typical / unit).astype(int) - total
        start -= start.min()
        answer = [outcome.text(chance) for chance in softmax(typical)]
        return Chart(scales, start.tolist(), _weights(unit), None, (start + total).tolist(), answer)
    most = sum(max(tick.points[0] for tick in scale.ticks) for scale in scales)
    at_zero = float(typical[0] - unit * total[0])
    readings = _readings(lambda t: outcome.of(at_zero + unit * t), outcome, most, int(total[0]))
    threshold = None
    if outcome.threshold is not None:
        totals = np.arange(most + 1)
        threshold = int(np.searchsorted(expit(at_zero + unit * totals), outcome.threshold, "right"))
        threshold = threshold if 0 < threshold <= most else None
    answer = [outcome.text(outcome.of(typical)[0])]
    return Chart(scales, [0], readings, threshold, total.tolist(), answer)


def _scale(share: Share, unit: float) -> Scale:
    texts, added, example = _scale_values(share, unit / 2)
    points = np.rint((added - share.at_typical) / unit).astype(int)
    rows = (points - points.min(axis=0)).tolist()
    return Scale(share, [Tick(text, rows[at], at == example) for at, text in enumerate(texts)])


def _scale_values(share: Share, tolerance: float) -> tuple[list[str], Floats, int]:
    """The values on a scale, what each adds, and the place of the typical one."""
    if isinstance(share, Line):
        values = _ticks(share, tolerance)
        texts, added = [*map(share.text, values), BLANK], [*share.at(np.array(values)), share.blank]
        return texts, np.array(added), values.index(share.typical)
    cells: dict[str | None, Floats] = dict(share.levels.items())
    typical = share.typical if share.typical in (*cells, "") else None
    if share.other is not None and (share.other_occurs or typical is None):
        cells[None] = share.other
    if not (share.derived and share.derived.kind == "word"):
        cells[""] = share.blank
    texts = [OTHER if level is None else level or BLANK for level in cells]
    return texts, np.array(list(cells.values())), list(cells).index(typical)


def _ticks(line: Line, tolerance: float) -> list[float]:
    (low, high), least_step = line.ends, float(line.whole or line.derived is not None)
    ticks = [low, high, line.typical]
    if low < high:
        step = max(round_step((high - low) / 4), least_step)
        # A bend that is not round, as after a logarithm, is left to be found by its error.
        bends = [
            bend for bend in line.bends if low < bend < high and tidy(float(f"{bend:.4g}")) == bend
        ]
        ticks += bends + multiples(low, high, step) * (line.offset is None and not bends)
    return refined(ticks, line.at, lambda _: tolerance, least_step)


def _readings(
    predicted: Callable[[Floats], Floats], outcome: Outcome, most: int, example: int
) -> list[Reading]:
    totals = np.arange(most + 1.0)
    values = predicted(totals)
    # Where the prediction has stopped changing, one total speaks for the rest.
    edge = _NEGLIGIBLE if outcome.is_probability else 0.0
    first = max(int(np.searchsorted(values, edge)) - 1, 0) if edge else 0
    last = min(int(np.searchsorted(values, 1 - edge if edge else values[-1])), most)
    first, last = min(first, example), max(last, example)

    def tolerance(heights: Floats) -> Floats | float:
        return edge or np.abs(heights) * 0.02 + 0.001 * abs(values[example]) + 1e-9 * np.ptp(values)

    step = round_step(max((last - first) / 6, 1))
    ticks = [first, last, example, *multiples(first, last, step)]
    found = map(round, refined(ticks, lambda t: predicted(t)[:, None], tolerance, 1.0))
    return [Reading(total, outcome.text(values[total]), total == example) for total in found]


def _weights(unit: float) -> list[Reading]:
    """A class's probability is in proportion to its weight, which is 100 for the first."""
    last = math.ceil(-math.log(_NEGLIGIBLE) / unit)
    ticks = [0, last, *multiples(0, last, round_step(last / 4))]
    found = refined(ticks, lambda t: np.exp(-unit * t)[:, None], lambda _: _NEGLIGIBLE, 1.0)
    return [Reading(round(t), f"{100 * math.exp(-unit * t):.3g}", False) for t in found]
