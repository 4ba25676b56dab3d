"""Nearest neighbours after each of many moves, from the distances before the move."""

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.kernels.jit import kernel

_TIE = 1e-9  # As in `neighbours`, whose answers these must equal.


@kernel
def moved_means(
    train: Floats,
    test: Floats,
    distances: Floats,
    order: Ints,
    moves: tuple[Ints, Ints, bool],
    voting: tuple[Floats, Floats, int, bool],
    out: Floats,
) -> None:
    """The weighted mean vote of each held-out row's k nearest, for each move.

    train, test: (columns, rows). distances: (held-out, training rows), squared, each row ascending;
    `order` names their training rows. voting: votes (rows, outputs), weights, k, and whether rows
    tied at the k-th distance share its places; if not, a tie that matters gives NaN.
    An added column only lengthens distances, so its scan ends at the first row already too far.
    """
    first, last, adding = moves
    k, rows, sign = voting[2], train.shape[1], 1.0 if adding else -1.0
    least, found, near = np.empty(k), np.empty(rows), np.empty(rows, np.int64)
    for q in range(len(first)):
        column, single = first[q], last[q] - first[q] == 1
        for i in range(len(distances)):
            slack = _TIE + 1e-14 * distances[i, rows - 1]
            for at in range(k):
                least[at] = np.inf
            reach, count, own = np.inf, 0, test[column, i]
            for place in range(rows):
                distance, row = distances[i, place], np.uint64(order[i, place])
                if adding and distance > reach:
                    break
                if single:
                    distance += sign * (train[column, row] - own) ** 2
                else:
                    for j in range(column, last[q]):
                        distance += sign * (train[j, row] - test[j, i]) ** 2
                if distance <= reach:
                    found[count], near[count] = distance, row
                    count += 1
                    for at in range(k):
                        least[at], distance = min(least[at], distance), max(least[at], distance)
                    reach = least[k - 1] * (1.0 + _TIE) + slack
            _vote(found, near, count, 2.0 * least[k - 1] - reach, reach, voting, out, q, i)


@kernel
def _vote(
    found: Floats,
    near: Ints,
    count: int,
    low: float,
    high: float,
    voting: tuple[Floats, Floats, int, bool],
    out: Floats,
    q: int,
    i: int,
) -> None:
    """Rows nearer than `low` vote in full, and those up to `high` share what is left."""
    votes, weights, k, sharing = voting
    inside, within = 0, 0
    for at in range(count):
        inside += found[at] < low
        found[within], near[within] = found[at], near[at]
        within += found[at] <= high
    share = (k - inside) / (within - inside)
    for o in range(votes.shape[1]):
        total, tally, lowest, highest = 0.0, 0.0, np.inf, -np.inf
        for at in range(within):
            weight, vote = weights[near[at]], votes[near[at], o]
            if share < 1.0 and found[at] >= low:
                weight, lowest, highest = weight * share, min(lowest, vote), max(highest, vote)
            total += weight
            tally += weight * vote
        out[q, i, o] = tally / total if sharing or highest <= lowest else np.nan
