"""The row-by-row parts of a Newton method for the squared-hinge machine.

    minimise  |w|^2 / 2 + cost * sum_i weight_i * distance(x_i'w + b, [low_i, high_i])^2

The interval is [1, inf) or (-inf, -1] for a class and the epsilon tube for regression
(Keerthi and DeCoste 2005).
"""

from fewfold.arrays import Floats
from fewfold.kernels.jit import kernel


@kernel
def weighted_excess(fitted: Floats, low: Floats, high: Floats, weight: Floats, out: Floats) -> None:
    """Write each row's weight times its signed distance from its interval. All are (rows,)."""
    for i in range(len(fitted)):
        out[i] = weight[i] * _excess(fitted[i], low[i], high[i])


@kernel
def _excess(value: float, low: float, high: float) -> float:
    return value - low if value < low else value - high if value > high else 0.0


@kernel
def line_search(
    fitted: Floats,
    change: Floats,
    low: Floats,
    high: Floats,
    weight: Floats,
    cost: float,
    penalty_slope: float,
    penalty_curve: float,
) -> float:
    """Move `fitted` along `change` to the objective's minimum, and return the step's length.

    The derivative along the line is piecewise linear and rising, so bracketed Newton steps end
    on its root.
    """
    step, short, long = 1.0, 0.0, 1e12
    for _ in range(50):
        slope, curve = 0.0, 0.0
        for i in range(len(fitted)):
            excess = _excess(fitted[i] + step * change[i], low[i], high[i])
            slope += weight[i] * excess * change[i]
            curve += weight[i] * change[i] * change[i] if excess != 0.0 else 0.0
        slope = penalty_slope + step * penalty_curve + 2.0 * cost * slope
        curve = penalty_curve + 2.0 * cost * curve
        if abs(slope) <= 1e-9 * step * curve:
            break
        short, long = (step, long) if slope < 0.0 else (short, step)
        step -= slope / curve
        if not short < step < long:
            step = (short + long) / 2.0
    for i in range(len(fitted)):
        fitted[i] += step * change[i]
    return step
