"""The selectors `forward`, `backward` and `floating`."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from fewfold.arrays import Ints
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.base import Learner
from fewfold.learners.ridge import Ridge
from fewfold.learners.scorers.base import SubsetScorer
from fewfold.learners.scorers.own import learner_scorer, search_hyperparameters
from fewfold.learners.scorers.shortlist import ShortlistScorer
from fewfold.metrics import find_metric
from fewfold.resampling import Split
from fewfold.selection.base import ByEffort, Search, Selector
from fewfold.selection.path import SelectionPath
from fewfold.selection.wrappers.walk import Route, by_anova, movable, walk

_PUDIL = (
    "Pudil, Novovičová and Kittler 1994",
    "Floating search methods in feature selection. Pattern Recognition Letters.",
)


@dataclass(frozen=True)
class Forward(Selector):
    """From the kept features, add whichever gives the best cross-validated score, and repeat.

    patience: among more than `few` features, stop after this many additions without a real gain.
    shortlist: among more than `many`, a learner that needs a fit for each candidate tries only this
        many at a step: those that help ridge most.
    """

    name = "forward"
    takes_weights = True
    most_features = ByEffort(1_000, 2_000, 5_000)
    most_rows = ByEffort(5_000, 5_000, 10_000)
    wraps = True
    floating: ClassVar[bool] = False

    patience: int = 8
    few: int = 25
    shortlist: int = 32
    many: int = 100

    def citation(self, kind: TaskKind) -> Citation:
        return cite("forward search")

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        pool, constant = movable(data, search.keep)
        scorer, settings = _scorer(data, search, search.learner)
        if scorer.costly and len(pool) > self.many:
            cheap = replace(search, metric=find_metric(None, data.target))
            scorer = ShortlistScorer(scorer, _scorer(data, cheap, Ridge())[0], self.shortlist)
            settings["shortlist"] = f"{self.shortlist} candidates a step, by ridge"
        patience = self.patience if len(pool) > self.few else None
        end = min(search.limit, len(search.keep) + len(pool))
        path = walk(scorer, Route(True, pool, search.keep, end, self.floating, patience)).path(
            constant
        )
        if path.sizes[-1] < end:
            settings["stopped"] = f"at {path.sizes[-1]} features, for want of a better score"
        return replace(path, settings=settings)


@dataclass(frozen=True)
class Floating(Forward):
    """After each addition, remove earlier features while that beats the best subset of its size."""

    name = "floating"
    most_features = ByEffort(500, 1_000, 2_000)
    floating = True

    def citation(self, kind: TaskKind) -> Citation:
        return cite("floating search", _PUDIL)


@dataclass(frozen=True)
class Backward(Selector):
    """From all features, remove whichever leaves the best cross-validated score, and repeat.

    screen: among more than `many` features, start from the best by `anova`: one for every three
        rows, within these bounds. A model of nearly as many features as rows misjudges them all.
    """

    name = "backward"
    takes_weights = True
    most_rows = Forward.most_rows
    wraps = True

    screen: tuple[int, int] = (12, 40)
    many: int = 100

    def citation(self, kind: TaskKind) -> Citation:
        return cite("backward search")

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        pool, others = movable(data, search.keep)
        start = {}
        if len(pool) > self.many:
            order = by_anova(data, search, pool)
            count = int(np.clip(len(data.y) // 3, *self.screen))
            pool, others = np.sort(order[:count]), np.append(order[count:], others)
            start = {"start": f"the {count} best features by anova"}
        # Folds are cut from the features in play, and not from the whole table.
        used = np.union1d(search.keep, pool)
        if len(used) == 0:
            return SelectionPath(others, np.ones(1, np.int64))
        scorer, settings = _scorer(data.take(used), search, search.learner)
        route = Route(False, *_within(used, pool, search.keep), max(len(search.keep), 1))
        path = walk(scorer, route).path(others[:0])
        return replace(
            path, ranking=np.append(used[path.ranking], others), settings=settings | start
        )


def _within(used: Ints, pool: Ints, keep: Ints) -> tuple[Ints, Ints]:
    return used.searchsorted(pool), used.searchsorted(keep)


def _scorer(
    data: Encoded, search: Search, learner: Learner | None
) -> tuple[SubsetScorer, dict[str, Any]]:
    """The scorer, and what to say of it. Rows that cannot be split give their training score."""
    learner, rows = learner or Ridge(), np.arange(len(data.y))
    params = search_hyperparameters(learner)
    splits = search.folds(data) or [Split(rows, rows)]
    scorer = learner_scorer(data, splits, search.metric, learner, params, search.seed)
    return scorer, {"learner": learner.name, **params, "metric": search.metric.name}
