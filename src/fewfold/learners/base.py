"""What a learner is, and what all learners have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Protocol, TypeAlias

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.encoded import Encoded
from fewfold.storage import storable

Params: TypeAlias = Mapping[str, Any]
Output: TypeAlias = Literal["probability", "margin"]


class Fit(Protocol):
    """A fitted learner: a storable frozen dataclass."""

    def scores(self, X: Floats) -> Floats:
        """(rows, classes), highest for the class predicted; (rows, 1) for regression."""


class Learner(ABC):
    """Fits and predicts on given columns. Subclasses are frozen dataclasses.

    output: "probability" where the scores are probabilities fit to deliver. Anything else,
        vote shares included, is a "margin", which the procedure calibrates on inner folds.

    `_fit` and `_sweep` see at least two classes, and a row of each.
    """

    name: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]] = ("classification", "regression")
    output: ClassVar[Output] = "margin"

    def grid(self, regression: bool) -> Sequence[Params]:
        """The settings to try, simplest first, as JSON values. They do not depend on the data."""
        return ({},)

    def describe(self, data: Encoded, params: Params) -> Params:
        """The settings to report for a fit: `params`, and any that a rule chose."""
        return params

    def fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        target = data.target
        if not target.lacks_a_class:
            return self._fit(data, params, seed)
        several = len(target.present) > 1
        inner = self._fit(data.compact(), params, seed) if several else ConstantFit(np.ones(1))
        return WidenedFit(inner, target.present, target.n_classes, self._absent_score)

    def sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        """Scores for `held_out` at every point of the grid: (grid, rows, outputs)."""
        target = data.target
        if not target.lacks_a_class:
            return self._sweep(data, held_out, seed)
        if len(target.present) > 1:
            scores = self._sweep(data.compact(), held_out, seed)
        else:
            scores = np.ones((len(self.grid(False)), held_out.shape[0], 1))
        return widen(scores, target.present, target.n_classes, self._absent_score)

    @abstractmethod
    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit: ...

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        """Override this where the grid's fits can share work; the scores must stay the same."""
        grid = self.grid(data.target.regression)
        return np.stack([self._fit(data, params, seed).scores(held_out) for params in grid])

    @property
    def _absent_score(self) -> float:
        return 0.0 if self.output == "probability" else -np.inf


@storable("constant-fit")
@dataclass(frozen=True)
class ConstantFit:
    """The same scores for every row."""

    values: Floats

    def scores(self, X: Floats) -> Floats:
        return np.tile(self.values, (X.shape[0], 1))


@storable("widened-fit")
@dataclass(frozen=True)
class WidenedFit:
    """A fit to rows that lacked some classes, which it therefore never predicts."""

    inner: Fit
    present: Ints
    n_classes: int
    absent_score: float

    def scores(self, X: Floats) -> Floats:
        return widen(self.inner.scores(X), self.present, self.n_classes, self.absent_score)


def widen(scores: Floats, present: Ints, n_classes: int, absent_score: float) -> Floats:
    """Scores for the `present` classes (last axis) as scores for all classes."""
    wide = np.full((*scores.shape[:-1], n_classes), absent_score)
    wide[..., present] = scores
    return wide
