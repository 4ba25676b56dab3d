"""Numbers as a reader meets them."""

import math

from fewfold.assessment.estimate import EstimateJson, value_and_limits


def number(value: float | None, beside: float = 0.0) -> str:
    """About three significant digits, or more where `beside`, the size of its error, needs them.

    A speck beside its error is zero.
    """
    if value is None:
        return "undefined"
    if 0 < beside < abs(value) / 100 and abs(value) >= 1:
        return f"{value:,.{min(max(1 - math.floor(math.log10(beside)), 0), 6)}f}"
    if abs(value) >= 99.95:
        return f"{value:,.0f}" if abs(value) < 1e15 else f"{value:.3g}"
    if abs(value) < min(beside / 100, 0.001):
        value = 0.0
    return f"{value:.3f}" if 0.001 <= abs(value) < 1 or value in (0, 1) else f"{value:#.3g}"


def rounded(estimate: EstimateJson) -> str:
    """The value alone, with the digits that it has beside its interval."""
    return number(estimate["value"], estimate["high"] - estimate["low"])


def ranged(estimate: EstimateJson | None) -> str:
    if estimate is None:
        return "undefined"
    return f"{rounded(estimate)} ({estimate['level']:.0%} interval {span(estimate)})"


def bracketed(estimate: EstimateJson | None) -> str:
    """`ranged`, for where the interval has been named already."""
    return "undefined" if estimate is None else f"{rounded(estimate)} ({span(estimate)})"


def span(estimate: EstimateJson | None) -> str:
    if estimate is None:
        return ""
    value, low, high = value_and_limits(estimate)
    # R² has no floor, so its lower limit can run to figures whose digits tell nothing.
    floor = -(10 ** math.ceil(math.log10(max(-2 * value, 10))))
    if low < floor and high <= 1 and value - low > 2 * (high - value):
        return f"under {floor:,} to {number(high)}"
    return f"{number(low, high - low)} to {number(high, high - low)}"


def percent(share: float | None) -> str:
    return "undefined" if share is None else f"{share:.1%}" if 0 < share < 0.01 else f"{share:.0%}"


def moment(time: float | None) -> str:
    """A time as it was given, in the target's own unit."""
    return f"{time:,.10g}"


def p_value_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def whole_percent(share: float) -> str:
    """To the nearest percent, except that nearly all must not read as 100%."""
    return f"{share:.1%}" if 0.995 <= share < 1 else f"{round(100 * share)}%"
