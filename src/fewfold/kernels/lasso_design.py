"""Put features on the common scale that the Lasso's penalty needs."""

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.kernels.jit import kernel


@kernel
def standardise(
    raw: Floats,
    starts: Ints,
    rows: Ints,
    w: Floats,
    Z: Floats,
    center: Floats,
    scale: Floats,
    idle: Floats,
    factors: Floats,
) -> None:
    """Set Z = (raw[:, rows] - center) / scale under the weights w, which sum to 1.

    raw: (columns, all rows). A group of one column is a number, scaled to variance 1. A wider one
    holds a 0/1 indicator for every level, each divided by the root of its share, so that the norm
    of its coefficients is the standard deviation of its effect; `idle` gets those roots. A group's
    factor is the root of its degrees of freedom, or infinite where it has none.
    """
    for g in range(len(factors)):
        single, varying = starts[g + 1] - starts[g] == 1, 0
        for c in range(starts[g], starts[g + 1]):
            # Measuring from the first cell gives a constant column a variance of exactly 0.
            origin, mean, variance = raw[c, rows[0]], 0.0, 0.0
            for i in range(len(rows)):
                Z[c, i] = raw[c, rows[i]] - origin
            for i in range(len(rows)):
                mean += w[i] * Z[c, i]
            for i in range(len(rows)):
                variance += w[i] * (Z[c, i] - mean) ** 2
            center[c], scale[c], idle[c] = origin + mean, 1.0, 0.0
            if variance > 0:
                varying += 1
                scale[c] = np.sqrt(variance if single else center[c])
                idle[c] = 0.0 if single else scale[c]
            inverse = 1 / scale[c]
            for i in range(len(rows)):
                Z[c, i] = (Z[c, i] - mean) * inverse
        freedom = varying if single else varying - 1
        factors[g] = np.sqrt(freedom) if freedom > 0 else np.inf
