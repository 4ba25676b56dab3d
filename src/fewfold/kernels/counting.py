"""Statistics of contingency tables. A state is a code from 0; `levels` says how many are in use."""

import math

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.kernels.jit import kernel


@kernel
def bin_ranks(values: Floats, order: Ints, bins: Ints, states: Ints, levels: Ints) -> None:
    """Cut each row of `values`, whose argsort is `order`, into its number of equally filled bins.

    Equal values share a bin, and values no more numerous than the bins get one each.
    """
    n = values.shape[1]
    for j in range(len(values)):
        row, at, distinct = values[j], order[j], 1
        for i in range(1, n):
            distinct += row[at[i]] != row[at[i - 1]]
        start, state, last = 0, -1, -1
        while start < n:
            end = start + 1
            while end < n and row[at[end]] == row[at[start]]:
                end += 1
            place = start if distinct <= bins[j] else (start + end) * bins[j] // (2 * n)
            state, last = state + (place != last), place
            for i in range(start, end):
                states[j, at[i]] = state
            start = end
        levels[j] = state + 1


@kernel
def _tabulate(a: Ints, a_levels: int, b: Ints, b_levels: int, table: Ints) -> None:
    """Count the pairs of states, with the margins in a further row and column."""
    for u in range(a_levels + 1):
        for v in range(b_levels + 1):
            table[u, v] = 0
    for i in range(len(a)):
        table[a[i], b[i]] += 1
    for u in range(a_levels):
        for v in range(b_levels):
            table[u, b_levels] += table[u, v]
            table[a_levels, v] += table[u, v]


@kernel
def pearson(states: Ints, levels: Ints, y: Ints, classes: int, table: Ints, out: Floats) -> None:
    """Pearson's chi-squared for each row of `states` against y. `table` is room to count in."""
    for j in range(len(states)):
        _tabulate(states[j], levels[j], y, classes, table)
        out[j] = 0.0
        for u in range(levels[j]):
            for v in range(classes):
                expected = table[u, classes] * table[levels[j], v] / len(y)
                out[j] += (table[u, v] - expected) ** 2 / expected


@kernel
def _information(
    a: Ints, a_levels: int, b: Ints, b_levels: int, table: Ints, logs: Floats
) -> float:
    """The counted mutual information, in nats. logs[c] is c log c."""
    _tabulate(a, a_levels, b, b_levels, table)
    total = logs[len(a)]
    for u in range(a_levels):
        total -= logs[table[u, b_levels]]
        for v in range(b_levels):
            total += logs[table[u, v]]
    for v in range(b_levels):
        total -= logs[table[a_levels, v]]
    return float(total / len(a))


@kernel
def _by_chance(n: int, a: int, b: int, logs: Floats, factorials: Floats) -> float:
    """The mean of c log c for a cell with margins a and b, whose count c is hypergeometric."""
    mean = a * b / n
    reach = 10 + 8 * math.sqrt(mean)
    fixed = factorials[a] + factorials[b] + factorials[n - a] + factorials[n - b] - factorials[n]
    total = 0.0
    for c in range(max(2, a + b - n, int(mean - reach)), min(a, b, int(mean + reach)) + 1):
        ways = factorials[c] + factorials[a - c] + factorials[b - c] + factorials[n - a - b + c]
        total += logs[c] * math.exp(fixed - ways)
    return total


@kernel
def information_beyond_chance(
    states: Ints,
    levels: Ints,
    y: Ints,
    classes: int,
    table: Ints,
    logs: Floats,
    factorials: Floats,
    out: Floats,
) -> None:
    """Each row's mutual information with y, less its mean over all shuffles of y (Vinh, Epps and
    Bailey 2010). The margins' terms cancel. factorials[c] is log c!."""
    n = len(y)
    for j in range(len(states)):
        _tabulate(states[j], levels[j], y, classes, table)
        out[j] = 0.0
        for u in range(levels[j]):
            for v in range(classes):
                chance = _by_chance(n, table[u, classes], table[levels[j], v], logs, factorials)
                out[j] += (logs[table[u, v]] - chance) / n


@kernel
def least_redundant(
    states: Ints,
    levels: Ints,
    relevance: Floats,
    chosen: Ints,
    waiting: Bools,
    table: Ints,
    logs: Floats,
    summed: Floats,
    counted: Ints,
) -> int:
    """The waiting row with the greatest relevance less mean redundancy with the chosen ones.

    Rows come by falling relevance. summed[j] is row j's redundancy with the first counted[j]
    chosen: never more than the whole, so most rows are ruled out without being brought up to date
    (Fleuret 2004). Redundancy is mutual information with the Miller-Madow correction.
    """
    best, most, size = -1, -np.inf, max(len(chosen), 1)
    for j in range(len(states)):
        if relevance[j] <= most:
            break
        if waiting[j]:
            while counted[j] < len(chosen) and relevance[j] - summed[j] / size > most:
                other = chosen[counted[j]]
                shared = _information(
                    states[j], levels[j], states[other], levels[other], table, logs
                )
                bias = (levels[j] - 1) * (levels[other] - 1) / (2 * states.shape[1])
                summed[j] += max(shared - bias, 0.0)
                counted[j] += 1
            if relevance[j] - summed[j] / size > most + 1e-12:
                best, most = j, relevance[j] - summed[j] / size
    return best
