"""What a fit holds of its training rows, beyond summaries of many of them."""

from collections.abc import Callable, Iterable
from enum import Flag, auto
from functools import reduce
from operator import or_

import numpy as np

from fewfold.arrays import Array, Ints
from fewfold.data.preprocessing.encoded import Encoded


class Holds(Flag):
    """What can be read back from a fit.

    FEATURES: whole rows' feature values.
    TARGETS: single rows' targets, with the means to tell whose they are.
    MAYBE_TARGETS: older trees, which allowed leaves of one row and did not record if they had any.
    MAYBE_TARGETS_OF_FEW: the same, where only a very small table allowed such leaves.
    """

    NOTHING = 0
    FEATURES = auto()
    TARGETS = auto()
    MAYBE_TARGETS = auto()
    MAYBE_TARGETS_OF_FEW = auto()
    UNKNOWN = auto()


def held_together(parts: Iterable[Holds]) -> Holds:
    return reduce(or_, parts, Holds.NOTHING)


def held_in_leaves(single_row_leaf: bool | None, unrecorded: Holds) -> Holds:
    if single_row_leaf is None:
        return unrecorded
    return Holds.TARGETS if single_row_leaf else Holds.NOTHING


def has_single_row_leaf(
    data: Encoded, min_leaf: int, leaves: Callable[[slice], Array], copies: Array | None = None
) -> bool:
    """Whether some leaf was fitted to one row alone, or to copies of one.

    min_leaf: the fewest rows that a leaf was allowed, copies in `data` included.
    leaves: each row's node, (trees, rows), in a run of the trees.
    copies: how often each tree drew each row, (trees, rows); None where all saw every row.
    """
    originals = _originals(data, min_leaf)
    if np.bincount(originals).max() < min_leaf:
        return False
    # In a forest the first tree nearly always settles it, which spares a pass over the others.
    for run in (slice(1), slice(1, None)):
        nodes = leaves(run)
        drawn = np.ones(nodes.shape, bool) if copies is None else copies[run] > 0
        nodes, rows = nodes[drawn], np.broadcast_to(originals, drawn.shape)[drawn]
        some_row = np.zeros(int(nodes.max(initial=0)) + 1, np.int64)
        some_row[nodes] = rows
        shared = np.zeros(len(some_row), bool)
        shared[nodes[some_row[nodes] != rows]] = True
        if not shared[nodes].all():
            return True
    return False


def has_single_row_class(data: Encoded) -> bool:
    """Whether some class has one row alone, or copies of one."""
    firsts = np.unique(_originals(data), return_index=True)[1]
    return bool((np.bincount(data.target.y[firsts]) == 1).any())


def _originals(data: Encoded, fewest: int = 2) -> Ints:
    """A number for each row, which it shares with its copies, as in a bootstrap sample.

    Copies are in one unit, and are sought only in units of at least `fewest` rows.
    """
    originals, target = np.arange(len(data.y)), data.target
    if target.shares_units:
        _, units, sizes = np.unique(target.units, return_inverse=True, return_counts=True)
        rows = np.flatnonzero(sizes[units] >= fewest)
        digest = (data.X[rows] * np.sqrt(np.arange(2, data.X.shape[1] + 2))).sum(axis=1)
        keys = np.column_stack([units[rows], data.y[rows], digest])
        _, firsts, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        originals[rows] = rows[firsts][places.ravel()]
    return originals
