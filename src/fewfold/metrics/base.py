"""What a metric is: a function of tallies that add up over rows.

Because tallies add, one definition serves a single split, all splits pooled, thousands of
candidates at once, and the leave-one-unit-out sums behind an interval.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.kinds import TaskKind
from fewfold.data.target import Target
from fewfold.metrics.operating_point import OperatingPoint
from fewfold.storage import storable

_NUDGE = 1e-4


@storable("predictions")
@dataclass(frozen=True)
class Predictions:
    """Predictions for some rows, with any number of leading axes for candidates.

    values: (..., rows), class codes, numbers, rates, or risks as log relative hazards.
    scores: (..., rows, classes), or None for regression. Probabilities, except inside a search
        by a metric that only needs them in the right order. For survival, the chances of being
        event-free at the target's `score_times`.
    """

    values: Array
    scores: Floats | None = None

    @classmethod
    def of(cls, scores: Floats, kind: TaskKind) -> Self:
        """From outputs, (..., rows, outputs): the highest class, or the number that comes first."""
        return cls(*kind.predicted(scores))

    def over(self, exposure: Floats | None) -> Self:
        """As a user is given them: with an exposure, rates become expected counts."""
        return self if exposure is None else replace(self, values=self.values * exposure)

    def take(self, rows: Ints) -> Self:
        scores = None if self.scores is None else self.scores[..., rows, :]
        return type(self)(self.values[..., rows], scores)


@dataclass(frozen=True)
class Metric:
    """A measure of predictions.

    tally: each row's contribution, (..., rows, tallies), among the rows of one split. It leaves
        out the row's own sampling weight, which `tally_rows` applies.
    total: the metric from summed tallies, (..., tallies) -> (...); NaN where it is undefined.
    needs: the least that it needs from a model.
    balanced: whether classes count equally, so that models are fitted with class weights.
    tuned: whether the best decision threshold depends on the data, and so is tuned.
    degree: 2 where tallies count pairs of rows, each pair from both ends.
    evidence: for a metric that behaves like a share, the most coin flips that it can be worth,
        from the class sizes with the positive class first. None for a loss without such a bound.
    moments: whether tallies hold powers of the target, which lose their digits far from zero.
    operating_point: where the user fixed one, it sets the decision threshold.
    takes_weights: false where a tally reads other rows, and does not count them by their weights.
    """

    name: str
    kind: TaskKind
    tally: Callable[[Target, Predictions], Floats]
    total: Callable[[Floats], Floats]
    greater_is_better: bool = True
    bounds: tuple[float, float] = (0.0, 1.0)
    needs: Literal["values", "order", "probabilities"] = "values"
    balanced: bool = False
    tuned: bool = False
    two_classes_only: bool = False
    degree: int = 1
    evidence: Callable[[Floats], float] | None = None
    moments: bool = False
    operating_point: OperatingPoint | None = None
    takes_weights: bool = True

    def at(self, point: OperatingPoint | None) -> Self:
        """This metric at an operating point, which takes the place of any tuned threshold."""
        return self if point is None else replace(self, operating_point=point, tuned=False)

    @property
    def sign(self) -> float:
        """Multiply a value by this to make greater better."""
        return 1.0 if self.greater_is_better else -1.0

    def value(self, sums: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.total(sums)

    def derivative(self, sums: Floats, parts: Floats) -> Floats:
        """How fast the metric changes as each of `parts`, (..., tallies), is given more weight."""
        return (self.value(sums + _NUDGE * parts) - self.value(sums - _NUDGE * parts)) / (
            2 * _NUDGE
        )

    def tally_rows(self, whole: Target, rows: Ints, predictions: Predictions) -> Floats:
        """`tally` for some rows of a target, fit to be added to that of any others."""
        truth = whole.take(rows)
        if self.moments:
            origin = whole.y.mean()
            truth = replace(truth, y=truth.y - origin)
            predictions = Predictions(predictions.values - origin)
        tallies = self.tally(truth, predictions)
        return tallies if truth.weights is None else tallies * truth.weights[:, None]

    def score(self, target: Target, predictions: Predictions) -> Floats:
        """The metric on these rows, for each candidate."""
        if self.moments or target.weights is not None:
            tallies = self.tally_rows(target, np.arange(len(target)), predictions)
        else:
            tallies = self.tally(target, predictions)
        return self.value(tallies.sum(axis=-2))


def with_count(per_row: Array) -> Floats:
    """Tallies for a mean over rows."""
    tallies = np.ones((*per_row.shape, 2))
    tallies[..., 0] = per_row
    return tallies


def mean_of(sums: Floats) -> Floats:
    return sums[..., 0] / sums[..., 1]


def mean_ratio(above: Floats, below: Floats) -> Floats:
    """The mean over the classes for which the ratio exists."""
    exists = below > 1e-9
    mean: Floats = np.where(exists, above / below, 0.0).sum(axis=-1) / exists.sum(axis=-1)
    return mean


def all_rows(sizes: Floats) -> float:
    return float(sizes.sum())


def balanced_rows(sizes: Floats) -> float:
    """The effective sample size of a mean over classes, which the smallest classes dominate."""
    seen = sizes[sizes > 0]
    return float(len(seen) ** 2 / (1 / seen).sum())
