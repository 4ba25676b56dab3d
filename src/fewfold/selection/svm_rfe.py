"""Recursive elimination by a linear SVM whose cost is retuned at every step (Guyon et al. 2002)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.kernels.elimination import DROPPED, KEPT, find_dropped, weakest_place, weigh_features
from fewfold.learners.linear import LinearFit, ovo_votes
from fewfold.learners.svm.curvature import hessian_cells
from fewfold.learners.svm.machines import (
    LinearMachines,
    is_tall,
    linear_machines,
    loss_name,
    snapshot,
)
from fewfold.learners.svm.problems import COSTS, TUBE, pose
from fewfold.resampling import Split
from fewfold.selection.base import Search, Selector
from fewfold.selection.filters.ordering import varying
from fewfold.selection.path import SelectionPath
from fewfold.selection.schedule import elimination_sizes

_GUYON = (
    "Guyon et al. 2002",
    "Gene selection for cancer classification using support vector machines. Machine Learning.",
)


@dataclass(frozen=True)
class SvmRfe(Selector):
    """Tune the cost, fit, record the step, drop the features of least squared weight; repeat.

    The search score is the folds' mean accuracy, with the rows' weights, or minus their mean
    squared error. `squared` picks the loss; None leaves that to the table's shape.
    """

    name = "svm-rfe"
    takes_weights = True

    costs: tuple[float, ...] = COSTS
    step: float = 0.1
    tol: float = 1e-3
    squared: bool | None = None
    epsilon: float = TUBE
    scale_target: bool = True

    def citation(self, kind: TaskKind) -> Citation:
        name = "SVM-RFE" if kind.has_classes else "recursive elimination by linear SVR"
        return cite(f"{name} with the cost retuned at each step", _GUYON)

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        copies, machines = 3 * rows * columns, 36 * max(outputs * (outputs - 1) // 2, 1)
        if is_tall(rows, columns):
            return copies + 6 * machines * rows + hessian_cells(machines, columns + 1)
        return copies + 3 * machines * rows + rows**2

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        return self.eliminate(data, search)[0]

    def eliminate(
        self, data: Encoded, search: Search, size: int | None = None
    ) -> tuple[SelectionPath, LinearFit]:
        """The path, and the model of the step with `size` features or else of the best step."""
        splits = search.folds(data)
        squared = is_tall(*data.X.shape) if self.squared is None else self.squared
        problems = pose(data, [split.train for split in splits], self.epsilon, self.scale_target)
        machines = linear_machines(data.X, problems, self.costs, self.tol, squared)
        tuner = _Tuner(machines, data, splits, len(self.costs))
        pool = _Pool(data, search)
        sizes = elimination_sizes(data.n_features, max(len(search.keep), 1), self.step, size or 0)
        scores, chosen = np.empty((len(sizes), len(self.costs))), np.empty(len(sizes), np.int64)
        best, fit = -np.inf, None
        for at, (now, then) in enumerate(zip(sizes, [*sizes[1:], 0], strict=True)):
            scores[at], cost = tuner.tune()
            chosen[at], score = cost, scores[at, cost]
            weights = np.ascontiguousarray(machines.weights(cost))
            if now == size or (size is None and not score < best):
                best, fit = score, snapshot(machines, cost, weights)
            pool.drop_weakest(machines, weights, now - then)
        assert fit is not None
        path = SelectionPath(
            pool.ranking,
            np.array(sizes),
            scores=scores[np.arange(len(sizes)), chosen],
            params={"cost": np.array(self.costs)[chosen], "cost_scores": scores},
            settings={"loss": loss_name(squared, problems.regression), "step": self.step},
        )
        return path, fit()


class _Tuner:
    """Cross-validates every cost on the surviving columns, and fits the best on all rows."""

    def __init__(
        self, machines: LinearMachines, data: Encoded, splits: Sequence[Split], costs: int
    ):
        problems = machines.problems
        self._machines, self._costs = machines, range(costs)
        self._whole, self._folds = range(problems.pairs), range(problems.pairs, len(problems))
        machines.solve(self._whole, self._costs)
        fold = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
        rows = np.concatenate([np.empty(0, np.int64), *(split.test for split in splits)])
        weights = data.weights[rows]
        self._share = weights / (np.bincount(fold, weights)[fold] * len(splits))
        self._truth = problems.targets[0, rows] if problems.regression else data.y[rows]
        # Where each held-out decision value sits in the machines' arrays: (costs, rows, pairs).
        problem = (fold[:, None] + 1) * problems.pairs + np.arange(problems.pairs)
        self._machine = problem * costs + np.arange(costs)[:, None, None]
        self._cell = self._machine * len(data.y) + rows[:, None]

    def tune(self) -> tuple[Floats, int]:
        """Each cost's score, and the index of the best: the smallest cost on a tie."""
        machines = self._machines
        if self._folds:
            machines.solve(self._folds, self._costs)
        decisions = machines.fitted.take(self._cell) + machines.bias.take(self._machine)
        scores = (self._merit(decisions) @ self._share).round(12)
        if machines.problems.regression:
            scores *= machines.problems.unit**2
        cost = int(scores.argmax())
        machines.solve(self._whole, range(cost, cost + 1))
        return scores, cost

    def _merit(self, decisions: Floats) -> Floats:
        if self._machines.problems.regression:
            errors: Floats = (decisions[..., 0] - self._truth) ** 2
            return -errors
        several = decisions.shape[-1] > 1
        called = ovo_votes(decisions).argmax(axis=-1) if several else decisions[..., 0] > 0
        hits: Floats = called == self._truth
        return hits


class _Pool:
    """The surviving features. `ranking` fills from its end as they are dropped."""

    def __init__(self, data: Encoded, search: Search):
        self._data, self._left = data, data.n_features
        self.ranking = np.empty(data.n_features, np.int64)
        # Added to the importances: it shields the kept features, and hides the dropped ones.
        self._shield = np.zeros(data.n_features)
        # A constant feature goes before one whose weight merely happens to be zero.
        self._shield[~varying(data)] = -1.0
        self._shield[search.keep] = KEPT
        # A level counts by its variance, or many rare levels' noisy weights would add up.
        self._emphasis = np.ones(len(data.owner))
        levels = np.diff(data.starts)[data.owner] > 1
        self._emphasis[levels] = data.X[:, levels].var(axis=0)
        self._importance = np.empty(data.n_features)
        self._places = np.empty(len(data.owner), np.int64)

    def drop_weakest(self, machines: LinearMachines, weights: Floats, count: int) -> None:
        columns, owner, places = machines.survivors.columns, self._data.owner, self._places
        self._left -= count
        if count == 1 and len(owner) == len(self._shield):
            places[0] = weakest_place(weights, columns, self._shield)
            self.ranking[self._left] = weakest = columns[places[0]]
            self._shield[weakest], found = DROPPED, 1
        else:
            weigh_features(weights, self._emphasis, columns, owner, self._shield, self._importance)
            alive = np.flatnonzero(self._shield < DROPPED)
            weakest = alive[np.argsort(-self._importance[alive], kind="stable")[-count:]]
            self.ranking[self._left : self._left + count], self._shield[weakest] = weakest, DROPPED
            found = find_dropped(columns, owner, self._shield, places)
        if self._left:
            machines.drop(places[:found])
