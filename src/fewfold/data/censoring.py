"""Kaplan-Meier and Aalen-Johansen curves of right-censored times, and what follows from them.

A row has `ended` if it had the event, or a competing event, which rules the event out.
"""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Bools, Floats
from fewfold.storage import storable

# Below this share still followed, a few rows would carry all the weight.
LEAST_FOLLOWED = 0.1
# Predicted survival is kept at these shares of the horizon.
HORIZON_SHARES = np.arange(1, 6) / 5


@storable("survival-curve")
@dataclass(frozen=True)
class SurvivalCurve:
    """A step function that starts at 1, and drops to `chances[i]` at `times[i]`."""

    times: Floats
    chances: Floats

    def at(self, times: Floats | float) -> Floats:
        return np.append(1.0, self.chances)[np.searchsorted(self.times, times, "right")]

    def just_before(self, times: Floats | float) -> Floats:
        return np.append(1.0, self.chances)[np.searchsorted(self.times, times, "left")]


def risk_table(
    times: Floats, events: Bools, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats, Floats]:
    """Each distinct time, with the rows at risk just before it, its events and its censored."""
    distinct, places = np.unique(times, return_inverse=True)
    weights = np.ones(len(times)) if weights is None else weights
    ended, censored = (
        np.bincount(places, weights * kind).astype(np.float64) for kind in (events, ~events)
    )
    return distinct, np.cumsum((ended + censored)[::-1])[::-1], ended, censored


def kaplan_meier(times: Floats, events: Bools, weights: Floats | None = None) -> SurvivalCurve:
    distinct, at_risk, ended, _ = risk_table(times, events, weights)
    return _product_limit(distinct, ended, at_risk)


def aalen_johansen(
    times: Floats, events: Bools, ended: Bools, weights: Floats | None = None
) -> SurvivalCurve:
    """1 less the cumulative incidence of the event. With nothing competing, it is Kaplan-Meier."""
    free = kaplan_meier(times, ended, weights)
    if np.array_equal(events, ended):
        return free
    distinct, at_risk, seen, _ = risk_table(times, events, weights)
    steps = free.just_before(distinct[seen > 0]) * seen[seen > 0] / at_risk[seen > 0]
    return SurvivalCurve(distinct[seen > 0], np.maximum(1 - np.cumsum(steps), 0.0))


def censoring_curve(times: Floats, ended: Bools) -> SurvivalCurve:
    """The chance of still being followed. At a tied time, the rows that ended leave first."""
    distinct, at_risk, seen, censored = risk_table(times, ended)
    return _product_limit(distinct, censored, at_risk - seen)


def late_time(times: Floats, events: Bools, ended: Bools) -> float:
    """A time by which most events are seen, and to which a fair share of rows were followed."""
    seen = times[events] if events.any() else times
    followed = seen[censoring_curve(times, ended).at(seen) >= 2 * LEAST_FOLLOWED]
    return float(min(np.quantile(seen, 0.9), followed.max(initial=seen.min())))


def median_censoring_times(times: Floats, ended: Bools) -> Floats:
    """For each row, the time by which half of those followed as far as it would be censored."""
    curve = censoring_curve(times, ended)
    halved = np.searchsorted(-curve.chances, -curve.just_before(times) / 2)
    return np.append(curve.times, times.max())[halved]


def _product_limit(times: Floats, leaving: Floats, at_risk: Floats) -> SurvivalCurve:
    drops = leaving > 0
    return SurvivalCurve(times[drops], np.cumprod(1 - leaving[drops] / at_risk[drops], dtype=float))
