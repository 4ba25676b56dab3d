"""Differences between rows, for ReliefF. Two cells differ by min(|a - b|, their feature's cap)."""

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.kernels.jit import finite_kernel


@finite_kernel
def distances(values: Array, caps: Array, anchors: Ints, out: Floats) -> None:
    """Set out, (anchors, rows), to the summed differences. values: (rows, features), float32."""
    for i in range(len(values)):
        row = values[i]
        for a in range(len(anchors)):
            anchor, total = values[anchors[a]], np.float32(0)
            for j in range(len(caps)):
                total += min(abs(anchor[j] - row[j]), caps[j])
            out[a, i] = total


@finite_kernel
def add_differences(
    values: Array, caps: Array, first: Ints, second: Ints, weights: Floats, out: Floats
) -> None:
    """Add to each feature its weighted differences over the pairs of rows."""
    for pair in range(len(weights)):
        a, b, weight = values[first[pair]], values[second[pair]], weights[pair]
        for j in range(len(caps)):
            out[j] += weight * min(abs(a[j] - b[j]), caps[j])
