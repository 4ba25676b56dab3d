"""The size rule, and the choice among contenders."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from fewfold.procedure.specification import Specification
from fewfold.procedure.tuning import Tuned

_TIE = 1 + 1e-9


class Choice(NamedTuple):
    """A contender and one of its sizes, both as indices."""

    contender: int
    size: int


def choose(
    tuned: Mapping[int, Tuned], specification: Specification, among: Iterable[int]
) -> Choice | None:
    """The fewest features whose loss is within the slack of the least; None if all failed.

    The best baseline, the best selecting contender at each of its sizes, and the best model on
    all features form one curve, on which the rule is applied. Letting every contender's small
    subsets compete would reward the luckiest of many. The empty subset gets no slack: on few rows
    that would throw away real but weak signals, and make the choice a coin toss.
    """
    leaders: dict[str, int] = {}
    for at in among:
        role = specification.contenders[at].role
        least = tuned[leaders[role]].losses.min() if role in leaders else np.inf
        if at in tuned and tuned[at].losses.min() * _TIE < least:
            leaders[role] = at
    curve = [
        (Choice(leaders[role], size), loss, error)
        for role in ("baseline", "selection", "all")
        if role in leaders
        for size, (loss, error) in enumerate(
            zip(tuned[leaders[role]].losses, tuned[leaders[role]].errors, strict=True)
        )
    ]
    if not curve:
        return None
    _, least, error = min(curve, key=lambda point: point[1])
    limit = (least + specification.slack * error) * _TIE
    empty = [choice for choice, *_ in curve if specification.contenders[choice[0]].sizes == (0,)]
    return next(c for c, loss, _ in curve if loss <= (least * _TIE if c in empty else limit))
