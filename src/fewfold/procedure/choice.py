"""The choice among contenders and sizes, by paired differences of their inner losses.

A simpler model is taken wherever it loses no more than a margin: see `InnerLoss.margin`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Floats
from fewfold.procedure.specification import Specification
from fewfold.procedure.tuning import InnerLoss, Tuned, finishers

# In paired standard errors: the doubt that a gain on the baseline, or a step down in size, must
# leave room for; the same below a size that failed; and what makes a difference clear.
_DOUBT_ERRORS, _JUMP_ERRORS, _CLEAR_ERRORS = 0.5, 1.5, 2.0
# A budget says how much is to be saved, so a shorter list may then give up less of the margin.
_SHARE_UNDER_BUDGET = 0.25


class Choice(NamedTuple):
    """A contender and one of its sizes, both as indices.

    filled: where the selector stopped short of that size, its ranking makes up the number.
    """

    contender: int
    size: int
    filled: bool = False


class _Point(NamedTuple):
    """A choice with its number of features, and its mean and row losses on the inner folds."""

    choice: Choice
    features: int
    loss: float
    rows: Floats
    judge: InnerLoss

    @property
    def margin(self) -> float:
        return self.judge.margin(self.rows)

    def excess(self, other: "_Point", errors: float = 0.0) -> float:
        """How much more this loses than the other, plus so many standard errors of that."""
        doubt = errors and errors * self.judge.standard_error(self.rows - other.rows)
        return self.loss - other.loss + doubt


_Curve = Sequence[_Point]


def choose(
    tuned: Mapping[int, Tuned], specification: Specification, among: Iterable[int]
) -> Choice | None:
    """What the size rule takes from these contenders; None if all failed."""
    curves = _curves({at: tuned[at] for at in tuned.keys() & set(among)}, specification)
    roles = {at: specification.contenders[at].role for at in curves}
    baselines = [curve for at, curve in curves.items() if roles[at] == "baseline"]
    baseline = _least(_preferred(baselines)) if baselines else None
    if not (rivals := [curve for at, curve in curves.items() if roles[at] != "baseline"]):
        return baseline and baseline.choice
    if specification.size_rule == "frugal":
        best, point = _frugal(rivals, specification)
        shown = baseline is None or (
            baseline.excess(best) > best.margin and baseline.excess(best, -_DOUBT_ERRORS) > 0
        )
    else:
        best = _least(curve := _preferred(rivals))
        slack = best.judge.standard_error(best.rows) * (specification.size_rule == "one-se")
        point = next(one for one in curve if one.excess(best) <= slack + best.judge.rounding)
        shown = baseline is None or baseline.excess(best) > best.judge.rounding
    return point.choice if shown or baseline is None else baseline.choice


def choose_at_size(
    tuned: Mapping[int, Tuned], specification: Specification, size: int, among: Iterable[int]
) -> Choice | None:
    """The first of these contenders that is about as good as the best at that size."""
    able = {at: tuned[at] for at in among if at in tuned}
    points = {at: _points(at, one, specification) for at, one in able.items()}
    at_size = {at: own for at in able if (own := [p for p in points[at] if p.features == size])}
    left = sorted(finishers({at: able[at] for at in at_size}))
    return _preferred([at_size[at] for at in left])[0].choice if left else None


def hopeless(rivals: Mapping[int, Tuned], specification: Specification) -> list[int]:
    """The contenders that are clearly too far behind to be chosen at any size."""
    curves = {at: _points(at, one, specification) for at, one in rivals.items()}
    if not (points := [point for curve in curves.values() for point in curve]):
        return []
    # A lead that takes more features than a panel's may yet come to nothing.
    best = _least([p for p in points if p.features <= specification.largest_panel] or points)
    return [
        at
        for at, curve in curves.items()
        if not curve or _least(curve).excess(best, -_CLEAR_ERRORS) > best.margin
    ]


def _frugal(curves: Sequence[_Curve], specification: Specification) -> tuple[_Point, _Point]:
    """The leader's best point and the one to deliver, of a panel's size if that does."""
    limit = specification.largest_panel
    share = 1.0 if specification.max_cost is None else _SHARE_UNDER_BUDGET
    larger = [point for curve in curves for point in curve if point.features > limit]
    if panels := [own for curve in curves if (own := [p for p in curve if p.features <= limit])]:
        best = _least([_least(panel) for panel in panels])
        larger = [point for point in larger if point.excess(best, _CLEAR_ERRORS) < -best.margin]
        if not larger:
            leader = _preferred(panels)
            return _least(leader), _shrunk(leader, share * best.margin)
    point = _preferred([[point] for point in sorted(larger, key=lambda p: p.features)])[0]
    return point, point


def _shrunk(curve: _Curve, margin: float) -> _Point:
    """Steps down from the largest size, while a size is within the margin of the best so far.

    On few rows the least loss is mostly luck, so a small panel has to show that it is enough.
    """
    point = best = curve[-1]
    errors = _DOUBT_ERRORS
    for smaller in reversed(curve[:-1]):
        if smaller.excess(best, errors) <= margin:
            point, best, errors = smaller, _least([best, smaller]), _DOUBT_ERRORS
        else:
            errors = _JUMP_ERRORS
    return point


def _preferred(curves: Sequence[_Curve]) -> _Curve:
    """The first curve that comes within the margin of the best."""
    best = _least([_least(curve) for curve in curves])
    return next(curve for curve in curves if _least(curve).excess(best) <= best.margin)


def _least(points: _Curve) -> _Point:
    return min(points, key=lambda point: point.loss)


def _curves(tuned: Mapping[int, Tuned], specification: Specification) -> dict[int, _Curve]:
    """Each finisher's points, in order. A selector's end with its learner on all features."""
    usable = {at: tuned[at] for at in sorted(tuned) if np.isfinite(tuned[at].least)}
    own = {at: _points(at, one, specification) for at, one in finishers(usable).items()}
    contenders, roles = specification.contenders, specification.by_role(own)
    whole = {contenders[at].learner: at for at in roles.get("all", ())}
    ends = {at: whole.get(contenders[at].learner) for at in roles.get("selection", ())}
    return {
        at: points if (end := ends.get(at)) is None else points + own[end]
        for at, points in own.items()
        if at not in ends.values()
    }


def _points(at: int, one: Tuned, specification: Specification) -> list[_Point]:
    """A contender's sizes that have a loss, ascending."""
    return [
        _Point(Choice(at, n), size, float(one.losses[n]), one.row_losses[n], one.loss)
        for n, size in enumerate(specification.contenders[at].sizes)
        if np.isfinite(one.losses[n])
    ]
