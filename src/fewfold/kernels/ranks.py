"""Pair counts behind the area under the ROC curve."""

from fewfold.arrays import Bools, Floats, Ints
from fewfold.kernels.jit import kernel


@kernel
def count_beaten(scores: Floats, order: Ints, member: Bools, weights: Floats, out: Floats) -> None:
    """For each row, add up the weights of the other side's rows that it is rightly ordered with.

    scores, order (their argsort), out: (candidates, rows). Members should score higher; a tie
    counts a half.
    """
    n, members = len(member), 0.0
    for i in range(n):
        members += weights[i] * member[i]
    for q in range(len(scores)):
        start, members_above, others_below = 0, members, 0.0
        while start < n:
            end, tied_members, tied_others = start, 0.0, 0.0
            while end == start or (
                end < n and scores[q, order[q, end]] == scores[q, order[q, start]]
            ):
                row = order[q, end]
                tied_members += weights[row] * member[row]
                tied_others += weights[row] * (1 - member[row])
                end += 1
            below, above = others_below + tied_others / 2, members_above - tied_members / 2
            for at in range(start, end):
                out[q, order[q, at]] = below if member[order[q, at]] else above
            start = end
            members_above, others_below = members_above - tied_members, others_below + tied_others
