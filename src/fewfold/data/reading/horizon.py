"""Choose the time at which risks are predicted, and check that follow-up reaches it."""

from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np

from fewfold.data.censoring import LEAST_FOLLOWED, censoring_curve
from fewfold.data.decisions import stop
from fewfold.data.notice import Notice, Remedy
from fewfold.data.target import Target
from fewfold.errors import InputError, counted

_FEWEST_BY_HORIZON = 5
_FEWEST_TO_REACH = 10  # Fewer rows may all end before a median horizon by chance.
_NEAR = 0.1


def with_horizon(target: Target, asked: float | None) -> tuple[Target, list[Notice]]:
    """The target with the horizon asked for, or one near the median. Refuses one out of reach."""
    times, seen = target.y, np.sort(target.y[target.events])
    if len(seen) < _FEWEST_BY_HORIZON:
        return target.at_horizon(asked or float(times.max())), []  # A study refuses so few.
    followed = censoring_curve(times, target.ended).just_before(times) >= LEAST_FOLLOWED
    first = float(seen[_FEWEST_BY_HORIZON - 1])
    last = float(times[followed & ((times < times.max()) | ~target.ended)].max(initial=first))
    if asked is None:
        horizon = _round_time(float(np.clip(np.median(times), first, last)), first, last)
        note = f"risks are predicted to the time {horizon:,.10g}. Set another with --horizon."
        return target.at_horizon(horizon), [Notice("default-horizon", note, severity="note")]
    reach = f"Choose one from {first} to {last}, in the target's own unit."
    if asked < first:
        raise InputError(
            f"only {counted(int((seen <= asked).sum()), 'event')} came by --horizon {asked:g}, too "
            f"few to judge the risks there. {reach}"
        )
    scored = target.at_horizon(asked)
    if not scored.followed_to_horizon:
        raise InputError(
            f"under {LEAST_FOLLOWED:.0%} of the rows could be followed as far as --horizon "
            f"{asked:g}, too few to judge the risks there. {reach}"
        )
    if not _outlasted(scored):
        raise InputError(f"no row lasted through --horizon {asked:g}. {reach}")
    return scored, []


def short_follow_up_notices(test: Target) -> list[Notice]:
    if test.followed_to_horizon and _outlasted(test):
        return []
    message = (
        f"too few rows were followed to the horizon of {test.horizon:g} to judge the risks there: "
        f"the longest time is {test.y.max():g}."
    )
    assert test.horizon is not None
    if test.y.max() >= test.horizon or len(test) < _FEWEST_TO_REACH:
        return [Notice("short-follow-up", message, severity="note")]
    remedy = Remedy("the tables give time in different units, convert the test table's", ())
    return [stop("short-follow-up", message, (), remedy, unless="its follow-up really is so short")]


def _outlasted(target: Target) -> bool:
    """Whether a row lasted through the horizon, as one that is censored on that day did."""
    horizon = target.score_times[-1]
    return bool(np.where(target.ended, target.y > horizon, target.y >= horizon).any())


def _round_time(middle: float, first: float, last: float) -> float:
    """The time of fewest digits that is near `middle`, from `first` to `last`."""
    if middle == last and last.is_integer():  # The planned end of follow-up, such as day 365.
        return last
    low, high = max(first, (1 - _NEAR) * middle), min(last, (1 + _NEAR) * middle)
    rounded = (
        float(Context(digits, rounding).create_decimal(middle))
        for digits in range(1, 7)
        for rounding in (ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING)
    )
    return next((time for time in rounded if low <= time <= high), middle)
