"""The sample bound for a finite class of hypotheses."""

import math

from fewfold.errors import InputError


def sample_bound(hypotheses: float, epsilon: float = 0.1, delta: float = 0.05) -> int:
    """Rows enough for an error under `epsilon`, with probability 1 - `delta`.

    That is (ln(hypotheses) + ln(1 / delta)) / epsilon, rounded up. It holds for a learner that
    picks, from so many hypotheses, one that makes no training error. The bound is loose, and real
    labels are noisy: take it as insight into how the need grows, never as a sample size.

    >>> sample_bound(3**10)  # conjunctions of 10 binary features
    140
    """
    if not 1 <= hypotheses < math.inf:
        raise InputError(f"hypotheses must be a finite count, at least 1; got {hypotheses!r}.")
    for name, value in (("epsilon", epsilon), ("delta", delta)):
        if not 0 < value < 1:
            raise InputError(f"{name} must lie between 0 and 1; got {value!r}.")
    return math.ceil((math.log(hypotheses) - math.log(delta)) / epsilon)
