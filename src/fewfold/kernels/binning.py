"""Rows as boosted trees read them: their bins, their levels, and the leaves in which they end."""

import numpy as np

from fewfold.arrays import Array, Bools, Floats
from fewfold.kernels.jit import exact_kernel

# So many rows go down a tree together, so that no step waits for the one before.
_ROWS_ABREAST = 64


@exact_kernel
def place(cells: Floats, edges: Floats, codes: Array) -> None:
    """Fill in how many of the 256 ascending `edges` lie below each cell. The last is infinite."""
    for i in range(len(cells)):
        below = np.uint64(0)
        for shift in range(7, -1, -1):
            step = np.uint64(1 << shift)
            below += step * np.uint64(edges[below + step - np.uint64(1)] < cells[i])
        codes[i] = below


@exact_kernel
def indicated(X: Floats, first: int, stop: int, codes: Array) -> None:
    """Fill in which of the columns first:stop is positive in each row, from 1; 0 for none."""
    for i in range(len(X)):
        row, code = X[i, first:stop], 0
        for at in range(len(row)):
            code = max(code, (at + 1) * (row[at] > 0.0))
        codes[i] = code


@exact_kernel
def descend(
    cells: Floats,
    codes: Array,
    columns: Array,
    thresholds: Floats,
    sets: Array,
    members: Bools,
    children: Array,
    depth: int,
    ends: Array,
) -> None:
    """Move `ends`, (trees, rows), from the roots to the leaves.

    cells, codes: (rows, columns). A row goes to the second child if its cell is above the node's
    threshold, or if its code is among the node's set: members[sets[node], code].
    """
    for first in range(0, len(cells), _ROWS_ABREAST):
        own, coded = cells[first : first + _ROWS_ABREAST], codes[first : first + _ROWS_ABREAST]
        for tree in range(len(ends)):
            nodes = ends[tree, first : first + _ROWS_ABREAST]
            for _ in range(depth):
                moved = False
                for i in range(len(nodes)):
                    node = nodes[i]
                    column = columns[node]
                    second = own[i, column] > thresholds[node]
                    if len(members) > 1:
                        second |= members[sets[node], coded[i, column]]
                    nodes[i] = children[node, np.uint8(second)]
                    moved |= nodes[i] != node
                if not moved:
                    break
