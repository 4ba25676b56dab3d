"""Histogram gradient boosting, with trees grown best leaf first (Ke et al. 2017, LightGBM).

A leaf's value is -G / (H + 1), of its rows' summed gradients and curvatures, and a split gains
what it adds to the sum of G^2 / (H + 1). Those terms are rounded to single precision, so that
their sums are as good as exact and equal splits tie. The first column and lowest cut then win.

A category's levels are put in the order of their values, and cut there (Fisher 1958).
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.kernels.jit import exact_kernel

SQUARED_ERROR, LOG_LOSS, POISSON = range(3)
MOST_LEAVES = 31
MOST_BINS = 255
_LEAST_CURVATURE = 1e-3
# Newton's step on a log scale has no bound where a count is far above what was expected.
_LARGEST_POISSON_STEP = 1.0
# A level with fewer rows in a leaf stays with the unseen ones. The others' values are shrunk by so
# many rows before they are put in order.
_LEVEL_ROWS = 10.0
# On noise, the best set of k levels gains about 2 / pi * k variances more than a number's best cut.
# A category pays that, or the longest one would take every split.
_CHANCE_GAIN = 2 / np.pi

# A leaf's rows are order[START:END]. COLUMN and CUT are its best split, and SLOT its histogram.
_NODE, _START, _END, _DEPTH, _SLOT, _COLUMN, _CUT = range(7)
# A leaf's sums, and those to the left of its best split.
_G, _H, _LEFT_G, _LEFT_H, _GAIN = range(5)


class Bins(NamedTuple):
    """The binned columns.

    codes: (rows, columns). Column j's bins are starts[j]:starts[j + 1], and end at `edges`.
    unordered: for each column, whether it is a category. Its bin 0 holds levels without a bin.
    """

    codes: NDArray[np.uint8]
    starts: Ints
    edges: Floats
    unordered: Bools


class Growth(NamedTuple):
    """The limits on a tree, and the learning rate.

    slots: how many histograms to keep. With one for each leaf, the larger of two leaves gets its
        histogram by subtraction; with a single one, each is counted.
    """

    depth: int
    leaf_rows: int
    rate: float
    slots: int


class Nodes(NamedTuple):
    """Buffers for the nodes of all trees, end to end. `columns` count those of the bins.

    values: what a node would add to the score if it were a leaf.
    members: (nodes, levels). For a split of a category, the bins that go to the second child.
    """

    columns: Ints
    thresholds: Floats
    children: Ints
    values: Floats
    members: Bools
    gains: Floats


@exact_kernel
def boost(
    bins: Bins,
    loss: int,
    wanted: Floats,
    weights: Floats,
    growth: Growth,
    scores: Floats,
    roots: Ints,
    nodes: Nodes,
    used: int,
) -> int:
    """Add a tree for each of `roots`, (rounds, outputs), after `used` nodes. Returns the new count.

    wanted, scores: (outputs, rows). Each row's scores start where the caller puts them.
    """
    outputs, rows = scores.shape
    terms = np.empty((outputs, rows, 2), np.float32)
    histograms = np.empty((growth.slots, len(bins.edges), 4))
    order, spare = np.empty(rows, np.uint32), np.empty(rows, np.uint32)
    leaves, sums = np.empty((MOST_LEAVES, 7), np.int64), np.empty((MOST_LEAVES, 5))
    sides, work = np.empty((MOST_LEAVES, MOST_BINS), np.bool_), np.empty((3, MOST_BINS))
    for step in range(len(roots)):
        differentiate(loss, scores, wanted, weights, terms)
        for k in range(outputs):
            roots[step, k], own = used, terms[k]
            _plant(own, order, used, leaves, sums)
            count, small, large = 1, int(np.int64(0)), int(np.int64(-1))
            while count < MOST_LEAVES:
                longer = leaves[max(large, 0), _END] - leaves[max(large, 0), _START]
                if leaves[small, _DEPTH] < growth.depth and longer >= 2 * growth.leaf_rows:
                    for at in (small, large):
                        if at < 0:
                            break
                        leaf, histogram = leaves[at], histograms[leaves[at, _SLOT]]
                        if at == large and growth.slots > 1:
                            _subtract(histogram, histograms[leaves[small, _SLOT]])
                        else:
                            _count(bins, own, order[leaf[_START] : leaf[_END]], histogram)
                        _search(bins, histogram, growth.leaf_rows, leaf, sums[at], sides[at], work)
                best = 0
                for at in range(count):
                    best = at if sums[at, _GAIN] > sums[best, _GAIN] else best
                if sums[best, _GAIN] <= 0.0:
                    break
                child = used + 2 * count - 1
                nodes.values[leaves[best, _NODE]] = _step(loss, growth.rate, sums[best])
                nodes.gains[leaves[best, _NODE]] = sums[best, _GAIN]
                _write_split(bins, leaves[best], sides[best], nodes, child)
                middle = _partition(bins, leaves[best], sides[best], order, spare)
                _divide(leaves, sums, best, count, middle, child)
                small, large = _share_slots(leaves, best, count, growth.slots)
                count += 1
            for at in range(count):
                value = _step(loss, growth.rate, sums[at]) if count > 1 else 0.0
                _write_leaf(leaves[at], value, order, nodes, scores[k])
            used += 2 * count - 1
    return used


@exact_kernel
def differentiate(loss: int, scores: Floats, wanted: Floats, weights: Floats, terms: Array) -> None:
    """Each row's gradient and curvature: (outputs, rows, 2)."""
    outputs, rows = scores.shape
    shares = np.empty(outputs)
    for i in range(rows):
        peak, total = scores[0, i], 0.0
        if outputs > 1:
            for k in range(outputs):
                peak = max(peak, scores[k, i])
            for k in range(outputs):
                shares[k] = np.exp(scores[k, i] - peak)
                total += shares[k]
        for k in range(outputs):
            fitted, curvature = scores[k, i], 1.0
            if loss == POISSON:
                fitted = curvature = np.exp(fitted)
            elif loss == LOG_LOSS:
                fitted = shares[k] / total if outputs > 1 else 1.0 / (1.0 + np.exp(-fitted))
                curvature = fitted * (1.0 - fitted)
            terms[k, i, 0] = weights[i] * (fitted - wanted[k, i])
            terms[k, i, 1] = weights[i] * curvature


@exact_kernel
def _plant(terms: Array, order: Array, node: int, leaves: Ints, sums: Floats) -> None:
    """Make leaf 0 a root that holds every row."""
    gradient, curvature = 0.0, 0.0
    for i in range(len(order)):
        order[i] = i
        gradient += terms[i, 0]
        curvature += terms[i, 1]
    leaves[0, _NODE], leaves[0, _START], leaves[0, _END] = node, 0, len(order)
    leaves[0, _DEPTH] = leaves[0, _SLOT] = 0
    sums[0, _G], sums[0, _H], sums[0, _GAIN] = gradient, curvature, 0.0


@intrinsic  # type: ignore[untyped-decorator]
def _add_to_bin(typing: Any, histogram: Any, cell: Any, four: Any) -> Any:
    """`histogram[cell] += four` as one vector addition, where numba would make four."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 4)
        first = context.make_array(histogram)(context, builder, given[0]).data
        place = builder.gep(builder.bitcast(first, vector.as_pointer()), [given[1]])
        added = ir.Constant(vector, ir.Undefined)
        for at in range(4):
            part = builder.extract_value(given[2], at)
            added = builder.insert_element(added, part, ir.IntType(32)(at))
        builder.store(builder.fadd(builder.load(place, align=8), added), place, align=8)

    return types.void(histogram, cell, four), generate


@exact_kernel
def _count(bins: Bins, terms: Array, rows: Array, histogram: Floats) -> None:
    """Each bin's gradient, curvature, rows and squared gradient: (bins, 4)."""
    codes, starts, flat = bins.codes, bins.starts, histogram.reshape(-1)
    for at in range(len(flat)):
        flat[at] = 0.0
    for row in rows:
        gradient = np.float64(terms[row, 0])
        four = (gradient, np.float64(terms[row, 1]), 1.0, gradient * gradient)
        for j in range(codes.shape[1]):
            _add_to_bin(histogram, starts[j] + codes[row, j], four)


@exact_kernel
def _subtract(histogram: Floats, other: Floats) -> None:
    own, its = histogram.reshape(-1), other.reshape(-1)
    for at in range(len(own)):
        own[at] -= its[at]


@exact_kernel
def _search(
    bins: Bins, own: Floats, leaf_rows: int, leaf: Ints, sums: Floats, side: Bools, work: Floats
) -> None:
    """Note the leaf's best split. A root has no value to lose, so any split of it gains."""
    most, starts = leaf[_END] - leaf[_START] - leaf_rows, bins.starts
    gradient, curvature, best = sums[_G], sums[_H], 0.0
    before = gradient * _value(gradient, curvature) if leaf[_DEPTH] else 0.0
    for j in range(len(starts) - 1 if most >= leaf_rows else 0):
        if bins.unordered[j]:
            levels, sums[_GAIN] = own[starts[j] : starts[j + 1]], best
            _search_sets(levels, leaf_rows, most, before, sums, side, work)
            if sums[_GAIN] > best:
                best, leaf[_COLUMN] = sums[_GAIN], j
            continue
        g, h, rows, bar = 0.0, 0.0, 0.0, (best - before) * (1.0 - 1e-9)
        for b in range(np.uint64(starts[j]), np.uint64(starts[j + 1])):
            g, h, rows = g + own[b, 0], h + own[b, 1], rows + own[b, 2]
            if rows > most:
                break
            # Few cuts come near the best so far, and this test of them needs no division.
            left, right, rest = h + 1.0, curvature - h + 1.0, gradient - g
            if g * g * right + rest * rest * left >= bar * left * right and rows >= leaf_rows:
                gain = before + _after(g, h, gradient, curvature)
                if gain > best:
                    best, sums[_LEFT_G], sums[_LEFT_H] = gain, g, h
                    leaf[_COLUMN], leaf[_CUT], bar = j, b, (best - before) * (1.0 - 1e-9)
    sums[_GAIN] = best


@exact_kernel
def _search_sets(
    own: Floats, leaf_rows: int, most: int, before: float, sums: Floats, side: Bools, work: Floats
) -> None:
    """Note a category's best set of levels in `side`, if it gains more than the best so far."""
    gradient, curvature, keys, common, ordered = sums[_G], sums[_H], work[0], work[1], work[2]
    squares = rows = bound = 0.0
    for b in range(len(own)):
        squares, rows = squares + own[b, 3], rows + own[b, 2]
    count, mean, prior = 0, gradient / (curvature + 1e-15), _LEVEL_ROWS * curvature / rows + 1e-15
    other_g, other_h = gradient, curvature
    for b in range(1, len(own)):
        if own[b, 2] >= min(_LEVEL_ROWS, leaf_rows):
            g, h = own[b, 0], own[b, 1]
            keys[count], common[count], count = (g - mean * h) / (h + prior), b, count + 1
            bound, other_g, other_h = bound + g * g / (abs(h) + 1e-15), other_g - g, other_h - h
    variance = max(squares - gradient * gradient / rows, 0.0) / (curvature + 1.0)
    before -= _CHANCE_GAIN * max(count - 2, 0) * variance
    # No set can gain more than a leaf for every level would.
    if before + bound + other_g * other_g / (abs(other_h) + 1e-15) <= sums[_GAIN]:
        return
    for at in range(count):
        place = 0
        for other in range(count):
            place += (keys[other] < keys[at]) | ((keys[other] == keys[at]) & (other < at))
        ordered[place] = common[at]
    first = last = 0
    for falling in range(2):
        g = h = rows = 0.0
        for taken in range(count):
            b = int(ordered[count - 1 - taken if falling else taken])
            g, h, rows = g + own[b, 0], h + own[b, 1], rows + own[b, 2]
            gain = before + _after(g, h, gradient, curvature)
            if leaf_rows <= rows <= most and gain > sums[_GAIN] * (1.0 + 1e-12):
                sums[_GAIN], sums[_LEFT_G], sums[_LEFT_H] = gain, gradient - g, curvature - h
                first, last = (count - 1 - taken, count) if falling else (0, taken + 1)
    for b in range(len(own) if last else 0):
        side[b] = False
    for at in range(first, last):
        side[int(ordered[at])] = True


@exact_kernel
def _after(g: float, h: float, gradient: float, curvature: float) -> float:
    """The sum of G^2 / (H + 1) over both sides of a split, given one side and the whole."""
    if min(h, curvature - h) < _LEAST_CURVATURE:
        return -np.inf
    return -g * _value(g, h) - (gradient - g) * _value(gradient - g, curvature - h)


@exact_kernel
def _value(gradient: float, curvature: float) -> float:
    return -gradient / (curvature + 1.0 + 1e-15)


@exact_kernel
def _step(loss: int, rate: float, sums: Floats) -> float:
    step = rate * _value(sums[_G], sums[_H])
    return min(step, _LARGEST_POISSON_STEP) if loss == POISSON else step


@exact_kernel
def _write_split(bins: Bins, leaf: Ints, side: Bools, nodes: Nodes, child: int) -> None:
    """Write the leaf's node as its best split, and leave in `side` the bins that go right."""
    node, column = leaf[_NODE], leaf[_COLUMN]
    first, unordered = bins.starts[column], bins.unordered[column]
    nodes.columns[node] = column
    nodes.thresholds[node] = np.inf if unordered else bins.edges[leaf[_CUT]]
    nodes.children[node, 0], nodes.children[node, 1] = child, child + 1
    for b in range(bins.starts[column + 1] - first):
        if unordered:
            nodes.members[node, b] = side[b]
        else:
            side[b] = first + b > leaf[_CUT]


@exact_kernel
def _partition(bins: Bins, leaf: Ints, side: Bools, order: Array, spare: Array) -> int:
    """Move the leaf's rows that go right behind the others. Returns where they start."""
    codes, rows = bins.codes[:, leaf[_COLUMN]], order[leaf[_START] : leaf[_END]]
    kept = moved = np.uint64(0)
    for row in rows:
        right = np.uint64(side[codes[row]])
        rows[kept] = spare[moved] = row
        kept, moved = kept + np.uint64(1) - right, moved + right
    for at in range(moved):
        rows[kept + np.uint64(at)] = spare[at]
    return int(leaf[_START] + np.int64(kept))


@exact_kernel
def _divide(leaves: Ints, sums: Floats, left: int, right: int, middle: int, child: int) -> None:
    """Leaf `left` becomes its own left child, at node `child`, and `right` the other."""
    leaves[right, _NODE], leaves[right, _START] = child + 1, middle
    leaves[right, _END] = leaves[left, _END]
    leaves[left, _NODE], leaves[left, _END] = child, middle
    leaves[left, _DEPTH] = leaves[right, _DEPTH] = leaves[left, _DEPTH] + 1
    g, h = sums[left, _LEFT_G], sums[left, _LEFT_H]
    sums[right, _G], sums[right, _H], sums[right, _GAIN] = sums[left, _G] - g, sums[left, _H] - h, 0
    sums[left, _G], sums[left, _H], sums[left, _GAIN] = g, h, 0.0


@exact_kernel
def _share_slots(leaves: Ints, left: int, right: int, slots: int) -> tuple[int, int]:
    """The smaller and the larger of two new leaves. The larger gets their parent's histogram."""
    fewer = leaves[left, _END] - leaves[left, _START] < leaves[right, _END] - leaves[right, _START]
    small, large = (left, right) if fewer else (right, left)
    leaves[large, _SLOT] = leaves[left, _SLOT]
    leaves[small, _SLOT] = min(right, slots - 1)
    return small, large


@exact_kernel
def _write_leaf(leaf: Ints, value: float, order: Array, nodes: Nodes, scores: Floats) -> None:
    """Write the leaf's node, and add its value to its rows' scores."""
    node = leaf[_NODE]
    nodes.values[node], nodes.children[node, 0], nodes.children[node, 1] = value, node, node
    for row in order[leaf[_START] : leaf[_END]]:
        scores[row] += value
