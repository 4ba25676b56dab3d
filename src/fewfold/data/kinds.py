"""The kinds of task, and what the procedure and its assessment do differently for each."""

from dataclasses import dataclass
from typing import ClassVar, Literal, Protocol

import numpy as np

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.data.censoring import aalen_johansen
from fewfold.errors import InputError, unknown

_DOMINANT_SHARE = 0.8
_EVENTS_IN_A_FOLD = 3


class Outcomes(Protocol):
    """The parts of a `Target` that say what happened to each row."""

    @property
    def y(self) -> Array: ...

    @property
    def events(self) -> Bools: ...

    @property
    def ended(self) -> Bools: ...

    @property
    def counts(self) -> Ints: ...

    @property
    def totals(self) -> Floats: ...

    @property
    def weights(self) -> Floats | None: ...

    @property
    def score_times(self) -> Floats: ...

    @property
    def rate(self) -> float: ...


@dataclass(frozen=True)
class TaskKind:
    """A kind of outcome. The defaults suit a target that is one number for each row.

    Metrics and learners are given by name, since they live in the layers above.

    holds: how the target is read and checked: as amounts, as classes, or as follow-up times
        beside a column of events.
    linear_learner, forward_learner: the default linear model, and the one in forward search.
    squared_error: the proper score by which a signal, and a feature's importance, are judged.
    measures: the metrics that are reported beside the study's own.
    """

    name: ClassVar[str]
    holds: ClassVar[Literal["amounts", "classes", "follow-up"]] = "amounts"
    linear_learner: ClassVar[str]
    forward_learner: ClassVar[str]
    squared_error: ClassVar[str]
    measures: ClassVar[tuple[str, ...]]

    def __str__(self) -> str:
        return self.name

    @property
    def has_classes(self) -> bool:
        return self.holds == "classes"

    def check(self, y: Array, name: str) -> None:
        """Raise an `InputError` if the target `name` has a value that this kind cannot take."""

    def strata(self, target: Outcomes) -> Ints:
        """A code for each row. Splits and subsamples keep the codes' shares."""
        return np.zeros(len(target.y), np.int64)

    def most_folds(self, units: Ints, wanted: int) -> int:
        """How many of the wanted folds there may be, given the units in each stratum."""
        return wanted

    def outcomes_seen(self, y: Array, events: Bools) -> int:
        """How many of the things to be learned, such as classes, some rows have an example of."""
        return int(events.any())

    def predicted(self, outputs: Floats) -> tuple[Array, Floats | None]:
        """From outputs, (..., rows, outputs): each row's prediction, and any probabilities."""
        return outputs[..., 0], outputs[..., 1:] if outputs.shape[-1] > 1 else None

    def baseline(self, target: Outcomes) -> Floats:
        """The best outputs of a model that sees no feature."""
        return np.array([np.average(target.y, weights=target.weights)])

    def baseline_score(self, target: Outcomes) -> float:
        """Without classes, the score of a model that sees no feature, on the learners' scale."""
        return float(np.average(target.y, weights=target.weights))

    def default_metric(self, target: Outcomes) -> str:
        return self.measures[0]

    def tuning_loss(self, metric: str) -> str:
        """The smooth metric whose first tally is the inner loss of a study with this `metric`."""
        return metric

    def plain_error(self, balanced: bool) -> str:
        """The loss by which diagnostics compare models, which needs no calibration."""
        return self.measures[0]


class Classification(TaskKind):
    name = "classification"
    holds = "classes"
    linear_learner, forward_learner = "logistic", "lda"
    squared_error = "brier"
    measures = ("accuracy", "balanced_accuracy", "roc_auc", "f1_macro", "brier", "log_loss")

    def strata(self, target: Outcomes) -> Ints:
        return target.y

    def outcomes_seen(self, y: Array, events: Bools) -> int:
        return len(np.unique(y))

    def predicted(self, outputs: Floats) -> tuple[Array, Floats | None]:
        return outputs.argmax(axis=-1), outputs

    def baseline(self, target: Outcomes) -> Floats:
        return target.totals / len(target.y)

    def default_metric(self, target: Outcomes) -> str:
        lopsided = self.baseline(target).max() >= _DOMINANT_SHARE
        return "balanced_accuracy" if lopsided else "accuracy"

    def tuning_loss(self, metric: str) -> str:
        return "log_loss" if metric == "log_loss" else "brier"

    def plain_error(self, balanced: bool) -> str:
        return "balanced_error" if balanced else "error"


class Regression(TaskKind):
    name = "regression"
    linear_learner = forward_learner = "ridge"
    squared_error = "mean_squared_error"
    measures = ("rmse", "mae", "r2")

    def tuning_loss(self, metric: str) -> str:
        return self.squared_error if metric == "r2" else metric


class Count(TaskKind):
    """Counts, each made over an exposure. A learner's one score is the log of the rate.

    A model's output is the rate: the expected count for an exposure of 1. So nothing but a metric,
    and what shows predictions to a user, needs a row's exposure.
    """

    name = "count"
    linear_learner = forward_learner = "poisson"
    squared_error = "poisson_deviance"
    measures = ("poisson_deviance",)

    def check(self, y: Array, name: str) -> None:
        if not are_counts(y):
            wrong = y[(y < 0) | (y % 1 > 0)][0]
            raise InputError(
                f'the target "{name}" has {wrong:g}, which is no count. Give whole numbers from 0 '
                "up, and not a rate; or pass --task regression, without --exposure."
            )

    def baseline(self, target: Outcomes) -> Floats:
        return np.array([target.rate])

    def baseline_score(self, target: Outcomes) -> float:
        return float(np.log(target.rate))


def are_counts(values: Array) -> bool:
    return bool(((values >= 0) & (values % 1 == 0)).all())


class Survival(TaskKind):
    """Follow-up times, some censored. A learner's one score is a risk: higher means sooner.

    A model's outputs are that risk as a log relative hazard, then survival at `score_times`. Under
    competing risks, those are the subdistribution hazard and 1 less the cumulative incidence.
    """

    name = "survival"
    holds = "follow-up"
    linear_learner = forward_learner = "cox"
    squared_error = "integrated_brier"
    measures = ("harrell_c", "uno_c", "horizon_auc", "horizon_brier", "integrated_brier")

    def strata(self, target: Outcomes) -> Ints:
        return target.events.astype(np.int64)

    def most_folds(self, units: Ints, wanted: int) -> int:
        return min(wanted, max(int(units[-1]) // _EVENTS_IN_A_FOLD, 2))

    def baseline(self, target: Outcomes) -> Floats:
        curve = aalen_johansen(target.y, target.events, target.ended)
        return np.append(0.0, curve.at(target.score_times))

    def baseline_score(self, target: Outcomes) -> float:
        return 0.0

    def tuning_loss(self, metric: str) -> str:
        return "integrated_brier"

    def plain_error(self, balanced: bool) -> str:
        return "integrated_brier"


CLASSIFICATION: TaskKind = Classification()
REGRESSION: TaskKind = Regression()
COUNT: TaskKind = Count()
SURVIVAL: TaskKind = Survival()
KINDS = {kind.name: kind for kind in (CLASSIFICATION, REGRESSION, COUNT, SURVIVAL)}


def find_kind(name: str) -> TaskKind:
    """The kind that --task names."""
    if name not in KINDS:
        raise unknown("--task", name, tuple(KINDS))
    return KINDS[name]
