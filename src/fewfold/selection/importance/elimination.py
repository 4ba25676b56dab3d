"""Recursive elimination by an ensemble's importances or a linear learner's weights."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.base import Learner, Params
from fewfold.learners.linear import LinearFit
from fewfold.selection.base import Search, Selector
from fewfold.selection.filters.ordering import varying
from fewfold.selection.importance.judging import held_out_errors
from fewfold.selection.importance.measures import ENSEMBLES, TREE_ROWS, Impurity, Measure
from fewfold.selection.path import SelectionPath
from fewfold.selection.schedule import elimination_sizes


@dataclass(frozen=True)
class Elimination(Selector):
    """Repeatedly compute importances and drop the least important features.

    A feature's score is its importance when it was dropped, so scores need not follow the ranks.
    """

    name: str = field()  # type: ignore[misc]
    measure: Measure
    step: float = 0.2

    most_rows = TREE_ROWS
    takes_weights = True

    def citation(self, kind: TaskKind) -> Citation:
        title, papers = self.measure.citation(kind)
        return Citation(f"recursive elimination by {title}", papers)

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        path = _eliminate(data, search, self.step, lambda x: self.measure.importances(x, search))
        return replace(path, settings={"importance": self.measure.name, "step": self.step})


@dataclass(frozen=True)
class LearnerElimination(Selector):
    """`Elimination` by the contender's own learner, or by a forest if that has no importances."""

    name = "rfe"
    takes_weights = True
    wraps = True

    step: float = 0.2

    def citation(self, kind: TaskKind) -> Citation:
        return cite("recursive feature elimination")

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        learner = search.learner
        if learner is None or not is_linear(learner, data):
            ensemble = ENSEMBLES.get(learner.name if learner else "", ENSEMBLES["forest"])
            return Elimination(self.name, Impurity(ensemble), self.step).path(data, search)
        path = _eliminate(data, search, self.step, _Weights(learner, search))
        return replace(path, settings={"importance": f"{learner.name} weights", "step": self.step})


def is_linear(learner: Learner, data: Encoded) -> bool:
    """Whether the learner's fits are linear, as a trial on one feature shows."""
    simplest = learner.grid()[0]
    return isinstance(learner.fit(data.take(np.arange(1)), simplest, 0), LinearFit)


class _Weights:
    """A linear learner's squared weights. It is tuned anew whenever the features have halved."""

    def __init__(self, learner: Learner, search: Search):
        self._learner, self._search, self._tuned_at = learner, search, np.inf
        self._params: Params = {}

    def __call__(self, data: Encoded) -> Floats:
        if 2 * data.n_features <= self._tuned_at:
            errors = held_out_errors(self._learner, data, self._search)
            best = np.nanargmin((errors / (np.nanmax(errors) or 1.0)).round(9))
            self._params = self._learner.grid()[int(best)]
            self._tuned_at = data.n_features
        fit = self._learner.fit(data, self._params, self._search.seed)
        assert isinstance(fit, LinearFit)
        # The variance that a column adds, averaged so that many levels give no advantage.
        added = np.square(fit.weights).sum(axis=0) * data.X.var(axis=0)
        parts, owner = data.apart()
        return np.bincount(owner, parts.per_feature(added) / np.diff(parts.starts)).astype(float)


def _eliminate(
    data: Encoded, search: Search, step: float, importances: Callable[[Encoded], Floats]
) -> SelectionPath:
    """Equal importances keep the order of the step before."""
    ranking, scores = np.arange(data.n_features), np.zeros(data.n_features)
    tier = (~varying(data)).astype(np.int64)
    tier[search.keep] = -1
    sizes = elimination_sizes(data.n_features, max(len(search.keep), 1), step, search.limit)
    for size in sizes[:-1] or sizes:
        left = ranking[:size]
        in_order = np.sort(left)
        scores[in_order] = importances(data.take(in_order))
        ranking[:size] = left[np.lexsort((-scores[left], tier[left]))]
    return SelectionPath(ranking, np.array(sizes), statistics={"score": scores})
