"""The permutation test's p-value, with Besag and Clifford's (1991) early stop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_ENOUGH_AS_GOOD = 10


class Verdict(NamedTuple):
    p_value: float
    permutations: int
    as_good: int


def verdict(losses: Sequence[float], wanted: int) -> Verdict | None:
    """From the real target's loss, followed by each permutation's; None while more are needed.

    It stops at the tenth permutation that does as well as the real target: by then the p-value is
    known to within about a third of itself. Later ones are ignored, however many were run.
    """
    if not losses:
        return None
    as_good = np.flatnonzero(np.array(losses[1 : wanted + 1]) <= losses[0] * (1 + 1e-9))
    if len(as_good) >= _ENOUGH_AS_GOOD:
        used = int(as_good[_ENOUGH_AS_GOOD - 1]) + 1
        return Verdict(_ENOUGH_AS_GOOD / used, used, _ENOUGH_AS_GOOD)
    if len(losses) <= wanted:
        return None
    return Verdict((len(as_good) + 1) / (wanted + 1), wanted, len(as_good))
