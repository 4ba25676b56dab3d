"""Grow trees for censored times, split by the log-rank statistic (Segal 1988).

Let L(t) be the weight above a cut that is still followed at event time t. The statistic is U^2 / V,
where U sums the martingale residuals above the cut, and V = sum of c(t) L(t) - v(t) L(t)^2. A row
that crosses the cut changes the last sum by way of two running totals over time, which a Fenwick
tree holds, so each cut is tried exactly in logarithmic time.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fewfold.arrays import Array, Floats, Ints
from fewfold.kernels.jit import kernel
from fewfold.kernels.parts import kernel_part
from fewfold.kernels.tree_layout import Columns, FollowUp, Nodes, Rules, Work

# Splits this close in merit are tied, so that rounding error never chooses between them.
_TIE = 1e-9
_ONE = np.uint64(1)


@kernel
def grow_survival_trees(
    columns: Columns,
    work: Work,
    follow_up: FollowUp,
    rules: Rules,
    weights: Floats,
    seeds: Array,
    nodes: Nodes,
    sizes: Ints,
) -> None:
    """Grow a tree for each row of `weights`, (trees, rows), and write its node count in `sizes`.

    Weights count copies of a row, and so does `rules.min_leaf`. Even so, no leaf is one row's
    alone. `work.y` holds the times.
    """
    root = int(np.int64(0))
    for tree in range(len(sizes)):
        work.state[0], count = seeds[tree], 0
        for row in follow_up.order:
            work.weights[row], work.rows[count] = weights[tree, row], row
            count += weights[tree, row] > 0.0
        sizes[tree] = _grow(columns, work, follow_up, rules, nodes, root, count)
        root += sizes[tree]


@kernel_part
def _grow(
    columns: Columns,
    work: Work,
    follow_up: FollowUp,
    rules: Rules,
    nodes: Nodes,
    root: int,
    count: int,
) -> int:
    """Write one tree from `root` on, and return its node count. Rows stay in order of time."""
    spans = work.spans
    for j in range(len(work.features)):
        work.features[j] = j
    spans[0, 0], spans[0, 1] = 0, count
    at, size = 0, 1
    while at < size:
        first, last = spans[at, 0], spans[at, 1]
        node, own = root + at, work.rows[first:last]
        total, seen, expected = 0.0, 0.0, 0.0
        for row in own:
            total += work.weights[row]
            seen += work.weights[row] * follow_up.events[row]
            expected += work.weights[row] * follow_up.expected[row]
        # Half an event on each side keeps the log finite in a leaf that has none.
        nodes.value[node, 0] = math.log((seen + 0.5) / (expected + 0.5))
        j, above, below, gain = -1, 0, 0, 0.0
        if seen > 0.0 and total >= 2 * rules.min_leaf:
            j, above, below, gain = _best_split(columns, work, follow_up, rules, own, total)
        nodes.column[node], nodes.gain[node] = j, gain
        nodes.threshold[node], nodes.child[node] = 0.0, 0
        if j >= 0:
            high, low = columns.values[j, above], columns.values[j, below]
            middle = low / 2 + high / 2
            nodes.threshold[node], nodes.child[node] = middle if middle < high else low, size - at
            cut = first + _partition(own, columns.place[j], above, work.places)
            spans[size, 0], spans[size, 1] = first, cut
            spans[size + 1, 0], spans[size + 1, 1] = cut, last
            size += 2
        at += 1
    return size


@kernel_part
def _partition(rows: Array, place: Array, above: int, spare: Array) -> int:
    """Move the rows of the lower side to the front, keeping each side's order, and count them."""
    count = 0
    for k in range(len(rows)):
        row = rows[k]
        rows[count], spare[k - count] = row, row
        count += place[row] > above
    for k in range(count, len(rows)):
        rows[k] = spare[k - count]
    return count


@kernel_part
def _tabulate(work: Work, follow_up: FollowUp, rows: Array, followed: float) -> int:
    """Fill in the rows' residuals, slots and sums of c and v. Return the last slot."""
    hazard, linear, square, slot, first = 0.0, 0.0, 0.0, 1, 0
    while first < len(rows):
        last, leaving, events = first, 0.0, 0.0
        while last < len(rows) and work.y[rows[last]] == work.y[rows[first]]:
            leaving += work.weights[rows[last]]
            events += work.weights[rows[last]] * follow_up.events[rows[last]]
            last += 1
        if events > 0.0:
            hazard, slot = hazard + events / followed, slot + 1
        if 0.0 < events < followed:
            spread = events * (followed - events) / (followed - 1.0) / followed
            linear, square = linear + spread, square + spread / followed
        for k in range(first, last):
            row = rows[k]
            work.amount[row] = work.weights[row] * (follow_up.events[row] - hazard)
            follow_up.slot[row], follow_up.linear[row], follow_up.square[row] = slot, linear, square
        first, followed = last, followed - leaving
    return slot


@kernel_part
def _best_split(
    columns: Columns, work: Work, follow_up: FollowUp, rules: Rules, rows: Array, total: float
) -> tuple[int, int, int, float]:
    """The column, the places either side of the cut, and its statistic.

    Features are drawn without replacement, beyond `tries` only while none can be split.
    """
    features, places, starts, state = work.features, work.places, columns.starts, work.state
    slots = _tabulate(work, follow_up, rows, total)
    best, column, above, below = 0.0, -1, 0, 0
    for tried in range(len(features)):
        if tried >= rules.tries and column >= 0:
            break
        state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        draw = (state[0] >> np.uint64(32)) * np.uint64(len(features) - tried)
        other = tried + np.int64(draw >> np.uint64(32))
        features[tried], features[other] = features[other], features[tried]
        for j in range(starts[features[tried]], starts[features[tried] + 1]):
            count = min(_sort_raised(columns, work, j, rows), len(rows) - 2)
            best, k = _scan(columns, work, follow_up, j, count, slots, rules.min_leaf, total, best)
            if k >= 0:
                column, above, below = j, places[k], places[k + 1]
    return column, above, below, best


@kernel_part
def _sort_raised(columns: Columns, work: Work, j: int, rows: Array) -> int:
    """Write the places of the rows above column j's least value, ascending, and count them.

    The column's last place stands for all the other rows, at the end. `bits` is left clear.
    """
    place, raised, bits, count = columns.place[j], columns.raised[j], work.bits, 0
    for row in rows:
        bits[place[row] >> np.uint32(6)] |= np.uint64(place[row] < raised) << np.uint64(
            place[row] & 63
        )
    for at in range(raised // 64 + 1):
        word, bits[at] = bits[at], 0
        while word:
            work.places[np.uint32(count)] = 64 * at + np.int64(trailing_zeros(word))
            count += 1
            word &= word - _ONE
    work.places[count] = len(place) - 1
    return count


@kernel_part
def _scan(
    columns: Columns,
    work: Work,
    follow_up: FollowUp,
    j: int,
    count: int,
    slots: int,
    min_leaf: int,
    total: float,
    best: float,
) -> tuple[float, int]:
    """The statistic of a cut after places[k] that beats `best`, and k, or -1."""
    order, values, places, sums = columns.order[j], columns.values[j], work.places, follow_up.sums
    for slot in range(2 * slots + 4):
        sums[slot] = 0.0
    levels, beyond = 1, np.uint64(slots + 1)
    while slots >> levels:
        levels += 1
    at, high, surplus, variance = -1, 0.0, 0.0, 0.0
    for k in range(count):
        row = order[places[k]]
        weight, square = work.weights[row], follow_up.square[row]
        if high + weight > total - min_leaf:
            break
        # Every walk takes `levels` steps, idling in a spare cell, so that no branch is missed.
        earlier, overlap, down = 0.0, 0.0, np.uint64(follow_up.slot[row] - 1)
        up = down + _ONE
        for _ in range(levels):
            earlier += sums[down + down]
            overlap += sums[down + down + _ONE]
            down &= down - _ONE
            sums[up + up] += weight
            sums[up + up + _ONE] += weight * square
            up = min((up | (up - _ONE)) + _ONE, beyond)
        overlap += square * (high - earlier)
        variance += weight * (follow_up.linear[row] - 2.0 * overlap - weight * square)
        high, surplus = high + weight, surplus + work.amount[row]
        if surplus * surplus <= best * (1.0 + _TIE) * variance or high < min_leaf or k == 0:
            continue
        if variance > _TIE and values[places[k]] > values[places[k + 1]]:
            best, at = surplus * surplus / variance, k
    return best, at
