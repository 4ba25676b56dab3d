"""Round numbers, which are easy to read and are no training row's own."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from fewfold.arrays import Floats

_SLACK = 1e-9
_MOST_HALVINGS = 30


def tidy(value: float) -> float:
    """Without the error of binary arithmetic, so that three steps of 0.1 are 0.3."""
    return float(f"{value:.12g}") + 0.0


def written(value: float) -> str:
    """As it would be typed."""
    return f"{value:.12g}"


def round_step(most: float) -> float:
    """The largest of ..., 0.5, 1, 2, 5, 10, ... that is at most this."""
    power = 10.0 ** math.floor(math.log10(most) + _SLACK)
    return power * max(k for k in (1, 2, 5) if k * power <= most * (1 + 3 * _SLACK))


def round_between(low: float, high: float, least_step: float = 0.0) -> float:
    """A round number near the middle of two."""
    if tidy(low) >= tidy(high):
        return tidy(low)
    step = max(round_step((high - low) / 2), least_step)
    return tidy(round((low + high) / 2 / step) * step)


def rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """A range with round ends. Neither crosses or reaches 0, so a value in a smaller unit shows."""
    if tidy(low) >= tidy(high):
        return tidy(low), tidy(high)
    below, above = (round_step(min(abs(end) or math.inf, (high - low) / 8)) for end in (low, high))
    steps = math.floor(low / below + _SLACK), math.ceil(high / above - _SLACK)
    return tidy(steps[0] * below), tidy(steps[1] * above)


def multiples(low: float, high: float, step: float) -> list[float]:
    """Those of the step that lie between two numbers."""
    return [tidy(k * step) for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


def refined(
    ticks: Iterable[float],
    curve: Callable[[Floats], Floats],
    tolerance: Callable[[Floats], Floats | float],
    least_step: float = 0.0,
) -> list[float]:
    """The ticks in order, with round ones added until straight lines between them fit the curve.

    curve: from (values,) to (values, outputs).
    tolerance: the error allowed, given those outputs.
    """

    def after(low: float, high: float, halvings: int) -> list[float]:
        heights = curve(np.linspace(low, high, 17))
        errors = np.abs(heights - np.linspace(heights[0], heights[-1], len(heights)))
        middle = round_between(low + (high - low) / 20, high - (high - low) / 4, least_step)
        if (errors <= tolerance(heights)).all() or not (halvings and low < middle < high):
            return [high]
        return [*after(low, middle, halvings - 1), *after(middle, high, halvings - 1)]

    first, *rest = sorted(set(ticks))
    found = [first]
    for tick in rest:
        found += after(found[-1], tick, _MOST_HALVINGS)
    return found
