"""Dual coordinate descent for the squared-hinge machine on a CSR matrix (Hsieh et al. 2008)."""

from fewfold.arrays import Array, Floats, Ints
from fewfold.kernels.jit import kernel


@kernel
def descend(
    starts: Ints,
    columns: Array,
    cells: Floats,
    order: Ints,
    low: Floats,
    high: Floats,
    squares: Floats,
    softness: Floats,
    anchor: float,
    dual: Floats,
    coef: Floats,
) -> float:
    """Solve exactly for each row in `order` in turn. Returns the worst violation that it met.

    coef: the intercept, then the weights, which are `dual @ X`. The intercept moves as if it were
        the weight of a constant column whose square is `anchor`.
    squares: each row's squared length. softness: 1 / (2 cost weight).
    """
    worst, bias, weights = 0.0, coef[0], coef[1:]
    for i in order:
        value, own = bias, squares[i] + anchor
        at, row = columns[starts[i] : starts[i + 1]], cells[starts[i] : starts[i + 1]]
        for k in range(len(at)):
            value += weights[at[k]] * row[k]
        alone = value - dual[i] * own
        shortfall = low[i] - alone if alone < low[i] else min(high[i] - alone, 0.0)
        change = shortfall / (own + softness[i]) - dual[i]
        if change != 0.0:
            dual[i] += change
            bias += change * anchor
            for k in range(len(at)):
                weights[at[k]] += change * row[k]
            worst = max(worst, abs(change) * (own + softness[i]))
    coef[0] = bias
    return worst
