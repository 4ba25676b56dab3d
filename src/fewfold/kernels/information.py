"""Nearest-neighbour estimates of mutual information, in nats. psi[c] is the digamma of c."""

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.kernels.jit import kernel


@kernel
def number_with_class(
    values: Floats, order: Ints, labels: Ints, counts: Ints, k: int, psi: Floats
) -> float:
    """Ross's (2014) estimate for a number, whose argsort is `order`, and a label.

    Where values are equal, it is the mean over all ways of telling them apart, so it needs no
    random jitter. Rows whose label occurs once are left out. counts: rows with each label.
    """
    x, label, n = np.empty(len(order)), np.empty(len(order), np.int64), 0
    for row in order:
        x[n], label[n] = values[row], labels[row]
        n += counts[labels[row]] > 1
    tied, term = np.zeros(len(counts), np.int64), np.empty(len(counts))
    total, start = 0.0, 0
    while start < n:
        end = start
        while end < n and x[end] == x[start]:
            tied[label[end]] += 1
            end += 1
        for i in range(start, end):
            own = label[i]
            if tied[own] > 0:
                near = min(k, counts[own] - 1)
                if tied[own] > near:
                    term[own] = psi[tied[own]] - psi[end - start]
                else:
                    term[own] = psi[near] - _reach(
                        x, label, n, start, end, own, near + 1 - tied[own], psi
                    )
                tied[own] = 0
            total += term[own] - psi[counts[own]]
        start = end
    return float(total / n + psi[n]) if n else 0.0


@kernel
def _reach(
    x: Floats, label: Ints, n: int, low: int, high: int, own: int, needed: int, psi: Floats
) -> float:
    """Widen x[low:high] until it holds `needed` more of its own label: psi of the rows passed."""
    middle = x[low]
    while True:
        passed, found = high - low - 1, 0
        if high == n or (low > 0 and middle - x[low - 1] <= x[high] - middle):
            edge = x[low - 1]
            while low > 0 and x[low - 1] == edge:
                low -= 1
                found += label[low] == own
        else:
            edge = x[high]
            while high < n and x[high] == edge:
                found += label[high] == own
                high += 1
        if found >= needed:
            break
        needed -= found
    # The place of the last one needed, among rows at the same value, is negative hypergeometric.
    size, chance, mean = high - low - 1 - passed, 1.0, 0.0
    for i in range(needed):
        chance *= (found - i) / (size - i)
    for place in range(needed, size - found + needed):
        mean += chance * psi[passed + place]
        chance *= place * (size - place - found + needed) / ((place - needed + 1) * (size - place))
    return float(mean + chance * psi[passed + size - found + needed])


@kernel
def number_with_number(
    a: Floats, a_order: Ints, b: Floats, b_order: Ints, anchors: Ints, k: int, psi: Floats
) -> float:
    """Kraskov, Stoegbauer and Grassberger's (2004) first estimate, averaged over `anchors`.

    Neighbours are sought along a, which is quickest if it has few near-equal values.
    """
    n = len(a)
    a_sorted, b_sorted, b_along = np.empty(n), np.empty(n), np.empty(n)
    a_place, b_place, nearest = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(k)
    for i in range(n):
        a_sorted[i], b_along[i], b_sorted[i] = a[a_order[i]], b[a_order[i]], b[b_order[i]]
        a_place[a_order[i]], b_place[b_order[i]] = i, i
    total = 0.0
    for row in anchors:
        at = a_place[row]
        nearest.fill(np.inf)
        for step in range(1, n):
            left = a[row] - a_sorted[at - step] if step <= at else np.inf
            right = a_sorted[at + step] - a[row] if at + step < n else np.inf
            if min(left, right) >= nearest[k - 1]:
                break
            left = max(left, abs(b_along[max(at - step, 0)] - b[row]))
            right = max(right, abs(b_along[min(at + step, n - 1)] - b[row]))
            for i in range(k):
                nearest[i], left = min(nearest[i], left), max(nearest[i], left)
                nearest[i], right = min(nearest[i], right), max(nearest[i], right)
        total += psi[_within(a_sorted, at, nearest[k - 1])]
        total += psi[_within(b_sorted, b_place[row], nearest[k - 1])]
    return float(psi[n] + psi[k] - total / len(anchors))


@kernel
def _within(ordered: Floats, at: int, radius: float) -> int:
    """How many values are less than `radius` from ordered[at], itself included."""
    low, high, size = 0, 0, len(ordered)
    while size > 1:
        half = size // 2
        low += half * (ordered[at] - ordered[low + half - 1] >= radius)
        high += half * (ordered[high + half] - ordered[at] < radius)
        size -= half
    return max(high - low + 1, 1)
