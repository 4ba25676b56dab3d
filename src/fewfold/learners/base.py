"""The base classes of learners and of their fits."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.citations import Citation
from fewfold.data.kinds import CLASSIFICATION, REGRESSION, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.fit_count import count_fits
from fewfold.learners.holding import Holds
from fewfold.storage import storable

Params: TypeAlias = Mapping[str, Any]
Output: TypeAlias = Literal["probability", "margin"]


class Importances(NamedTuple):
    """The name of an importance measure, and its value for each feature."""

    measure: str
    values: Floats


class LinearForm(NamedTuple):
    """Scores as `X @ weights.T + intercepts`, or with `softmax` as the softmax of that."""

    weights: Floats
    intercepts: Floats
    softmax: bool = False


class Fit(ABC):
    """A fitted learner: a storable frozen dataclass."""

    @abstractmethod
    def scores(self, X: Floats) -> Floats:
        """(rows, classes), highest for the class predicted; (rows, 1) for regression."""

    def importances(self, starts: Ints) -> Importances | None:
        """The fit's own measure, if it has one. Feature j owns columns starts[j]:starts[j + 1]."""
        return None

    def linear_form(self) -> LinearForm | None:
        """The fit as a linear model; None where its scores are not linear in the columns."""
        return None

    def member_weights(self) -> dict[str, float] | None:
        """For a mix of different learners, each one's share by its name."""
        return None

    def holds(self) -> Holds:
        """What can be read back of the training rows. Every built-in fit says."""
        return Holds.UNKNOWN


class Learner(ABC):
    """Fits and predicts on given columns. Subclasses are frozen dataclasses.

    output: "probability" where the scores are probabilities fit to deliver. Anything else,
        vote shares included, is a "margin", which the procedure calibrates on inner folds.
    most_rows: the limit of a learner whose time grows with the square of the rows.
    costly_grid: whether its grid takes too long to be tried again by a diagnostic.
    every_level: whether it fits a `LinearFit`, and reads `WithLevels` as it does a matrix.
    averages: whether it is a mean of flexible fits, which match their training rows by design.
    takes_weights: whether its fits count each row by `Encoded.weights`. If not, it is refused
        under sampling weights.

    `_fit` and `_sweep` see at least two classes, and a row of each.
    """

    name: ClassVar[str]
    kinds: ClassVar[tuple[TaskKind, ...]] = (CLASSIFICATION, REGRESSION)
    output: ClassVar[Output] = "margin"
    costly_grid: ClassVar[bool] = False
    every_level: ClassVar[bool] = False
    averages: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = False

    @property
    def most_rows(self) -> int | None:
        return None

    @property
    def raw(self) -> bool:
        """Whether it takes the table's own cells, with their schema, in place of encoded ones."""
        return False

    def citation(self, kind: TaskKind) -> Citation:
        """The full name of the method that runs for this kind of task."""
        return Citation(self.name)

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        """About how many doubles one fit needs, beyond its data and its scores."""
        return 2 * rows * columns

    def grid(self) -> Sequence[Params]:
        """The hyperparameters to try, simplest first, as JSON values, whatever the data."""
        return ({},)

    def ordinary(self) -> Sequence[int]:
        """The positions in the grid whose penalty is so slight that it hardly changes the fit."""
        return ()

    def describe(self, data: Encoded, params: Params) -> Params:
        """The hyperparameters to report for a fit: `params`, and any that a rule chose."""
        return params

    def fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        count_fits()
        target = data.target
        if not target.lacks_a_class:
            return self._fit(data, params, seed)
        several = len(target.present) > 1
        inner = self._fit(data.compact(), params, seed) if several else ConstantFit(np.ones(1))
        return WidenedFit(inner, target.present, target.n_classes, self._absent_score)

    def sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        """Scores for `held_out` at every point of the grid: (grid, rows, outputs)."""
        count_fits()
        target = data.target
        if not target.lacks_a_class:
            return self._sweep(data, held_out, seed)
        if len(target.present) > 1:
            scores = self._sweep(data.compact(), held_out, seed)
        else:
            scores = np.ones((len(self.grid()), held_out.shape[0], 1))
        return widen(scores, target.present, target.n_classes, self._absent_score)

    @abstractmethod
    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit: ...

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        """Override this where the grid's fits can share work; the scores must stay the same."""
        grid = self.grid()
        return np.stack([self._fit(data, params, seed).scores(held_out) for params in grid])

    @property
    def _absent_score(self) -> float:
        return 0.0 if self.output == "probability" else -np.inf


@storable("constant-fit")
@dataclass(frozen=True)
class ConstantFit(Fit):
    """The same scores for every row."""

    values: Floats

    def scores(self, X: Floats) -> Floats:
        return np.tile(self.values, (X.shape[0], 1))

    def holds(self) -> Holds:
        return Holds.NOTHING


@storable("widened-fit")
@dataclass(frozen=True)
class WidenedFit(Fit):
    """A fit to rows that lacked some classes, which it therefore never predicts."""

    inner: Fit
    present: Ints
    n_classes: int
    absent_score: float

    def scores(self, X: Floats) -> Floats:
        return widen(self.inner.scores(X), self.present, self.n_classes, self.absent_score)

    def importances(self, starts: Ints) -> Importances | None:
        return self.inner.importances(starts)

    def member_weights(self) -> dict[str, float] | None:
        return self.inner.member_weights()

    def holds(self) -> Holds:
        return self.inner.holds()


def linear_mean(fits: Sequence[Fit], weights: Floats) -> LinearForm | None:
    """The weighted mean of these fits' scores, if each of them is linear."""
    forms = [form for fit in fits if (form := fit.linear_form()) and not form.softmax]
    if len(forms) < len(fits):
        return None
    return LinearForm(
        np.average([form.weights for form in forms], axis=0, weights=weights),
        np.average([form.intercepts for form in forms], axis=0, weights=weights),
    )


def widen(scores: Floats, present: Ints, n_classes: int, absent_score: float) -> Floats:
    """Scores for the `present` classes (last axis) as scores for all classes."""
    wide = np.full((*scores.shape[:-1], n_classes), absent_score)
    wide[..., present] = scores
    return wide
