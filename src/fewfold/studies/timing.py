"""A trial of the procedure that does each kind of work once, and counts the time of its repeats."""

import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners import LEARNERS
from fewfold.learners.base import ConstantFit, Fit, Learner, Output, Params
from fewfold.procedure.specification import Contender, Specification
from fewfold.selection.base import Search, Selector
from fewfold.selection.path import SelectionPath

T = TypeVar("T")
# A search updates these where it would refit others, and knows them by their type.
_UPDATED = ("knn", "lda", "logistic", "naive-bayes", "ridge", "svm")


class TimingTrial:
    """Wraps searches and users' estimators so that repeated work is timed, not run.

    `skipped` is the CPU time of the work left out. What the wrapped procedure predicts means
    nothing.
    After `allowed` seconds, a learner's time on one number of columns stands for any other.
    """

    def __init__(self, allowed: float):
        self.skipped, self._deadline = 0.0, time.thread_time() + allowed
        self._done: dict[Hashable, dict[int, tuple[Any, float]]] = {}

    def of(self, specification: Specification) -> Specification:
        return replace(
            specification, contenders=tuple(map(self._wrapped, specification.contenders))
        )

    def once(self, kind: Hashable, data: Encoded, work: Callable[[], T]) -> tuple[T, bool]:
        """The result of this work or of like work before, and whether that had as many columns."""
        done, (rows, columns) = self._done.setdefault(kind, {}), data.X.shape
        if columns in done or (done and time.thread_time() > self._deadline):
            nearest = min(done, key=lambda width: abs(width - columns))
            result, seconds_a_row = done[nearest]
            self.skipped += seconds_a_row * rows * (columns / nearest) ** 0.5
            return result, nearest == columns
        start = time.thread_time() + self.skipped
        result = work()
        done[columns] = result, (time.thread_time() + self.skipped - start) / rows
        return result, True

    def _wrapped(self, contender: Contender) -> Contender:
        """Built-in methods run as they are, unless a search refits them: only that is exact."""
        if contender.role == "baseline" or not (
            contender.selector.wraps or contender.learner.name not in LEARNERS
        ):
            return contender
        selector, learner = contender.selector, _Learner(contender.learner, self)
        if contender.role == "selection":
            selector = _Selector(selector, self)
        return replace(contender, selector=selector, learner=learner)


@dataclass(frozen=True)
class _Learner(Learner):
    real: Learner
    trial: TimingTrial

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.real.name

    @property
    def output(self) -> Output:  # type: ignore[override]
        return self.real.output

    @property
    def raw(self) -> bool:
        return self.real.raw

    def grid(self) -> Sequence[Params]:
        return self.real.grid()

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        classes = data.target.n_classes
        fit, usable = self.trial.once(
            (self.real, "fit", classes), data, lambda: self.real.fit(data, params, seed)
        )
        return fit if usable else ConstantFit(np.ones(classes or 1) / (classes or 1))

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        scores, _ = self.trial.once(
            (self.real, "sweep", data.target.n_classes),
            data,
            lambda: self.real.sweep(data, held_out, seed),
        )
        return scores.take(np.arange(held_out.shape[0]), axis=1, mode="wrap")


@dataclass(frozen=True)
class _Selector(Selector):
    real: Selector
    trial: TimingTrial

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.real.name

    @property
    def wraps(self) -> bool:  # type: ignore[override]
        return self.real.wraps

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        if isinstance(search.learner, _Learner) and search.learner.name in _UPDATED:
            search = replace(search, learner=search.learner.real)
        kind = self.real, search.learner, data.n_features
        return self.trial.once(kind, data, lambda: self.real.path(data, search))[0]
