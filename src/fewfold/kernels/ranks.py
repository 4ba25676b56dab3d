"""Pair counts behind the area under the ROC curve."""

from fewfold.arrays import Bools, Floats, Ints
from fewfold.kernels.jit import kernel


@kernel
def count_beaten(scores: Floats, order: Ints, member: Bools, out: Floats) -> None:
    """For each row, count the rows of the other side that it is rightly ordered with.

    scores, order (their argsort), out: (candidates, rows). Members should score higher; a tie
    counts a half.
    """
    n, members = len(member), 0
    for i in range(n):
        members += member[i]
    for q in range(len(scores)):
        start, members_below = 0, 0
        while start < n:
            end, tied = start + 1, 0 + member[order[q, start]]
            while end < n and scores[q, order[q, end]] == scores[q, order[q, start]]:
                tied += member[order[q, end]]
                end += 1
            others_below = start - members_below + (end - start - tied) / 2
            members_above = members - members_below - tied / 2
            for at in range(start, end):
                out[q, order[q, at]] = others_below if member[order[q, at]] else members_above
            start, members_below = end, members_below + tied
