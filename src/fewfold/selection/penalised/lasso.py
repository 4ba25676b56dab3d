"""The selector `lasso`: features in the order in which a falling penalty lets them in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.resampling import Split
from fewfold.selection.base import Search, Selector
from fewfold.selection.filters.trends import trends
from fewfold.selection.path import SelectionPath, ranked
from fewfold.selection.penalised.design import LOSS_NAMES, Design
from fewfold.selection.penalised.solver import Solution, Solver, entry_order

_TIBSHIRANI = (
    "Tibshirani 1996",
    "Regression shrinkage and selection via the lasso. Journal of the Royal Statistical "
    "Society, Series B.",
)
PER_DECADE = 20
_RESOLVED_SIZES = 20
_HALVINGS = 6


@dataclass(frozen=True)
class Lasso(Selector):
    """The path of the Lasso or, with `mix` below 1, of the elastic net.

    A feature's score is the penalty at which it entered. Its direction is its coefficient's sign
    then or, where it has several, that of the filters. `params["coefficients"]` has a column
    for each of the first `settings["entered"]` features of the ranking.
    """

    name = "lasso"
    takes_weights = True

    mix: float = 1.0
    tol: float = 1e-3

    def citation(self, kind: TaskKind) -> Citation:
        return cite("the Lasso", _TIBSHIRANI)

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        design = Design.of(data, search.keep)
        solver = Solver(design, design.rows, self.mix, self.tol)
        solutions, gradients = trace(solver, len(search.keep), search.limit)
        return self._path_of(data, design, solutions, gradients, search.limit)

    def _path_of(
        self,
        data: Encoded,
        design: Design,
        solutions: list[Solution],
        gradients: Floats,
        limit: int,
    ) -> SelectionPath:
        """A path with a step of every size up to the largest reached."""
        entered, entry = entry_order(solutions)
        if len(entered) == 0:
            return ranked(gradients, design.keep)
        penalties = np.array([solution.penalty for solution in solutions])
        score = np.minimum(gradients, penalties[-1])
        score[entered] = penalties[entry]
        rest = np.argsort(-score, kind="stable")
        ranking = np.concatenate([entered, rest[~np.isin(rest, entered)]])
        score[design.keep] = np.nan
        coefficients, signed = _coefficients(design, solutions, np.argsort(ranking), len(entered))
        direction = np.zeros(design.n_features)
        direction[entered] = np.sign(coefficients[entry, np.arange(len(entered))])
        if not signed.all():
            direction *= np.where(signed, 1.0, trends(data).signs)
        sources, subsets = zip(*_every_size(solutions, limit), strict=True)
        return SelectionPath(
            ranking,
            np.array([len(subset) for subset in subsets]),
            subsets,
            params={"penalty": penalties[[*sources]], "coefficients": coefficients[[*sources]]},
            statistics={"score": score, "direction": direction},
            settings={"loss": LOSS_NAMES[design.loss], "mix": self.mix, "entered": len(entered)},
        )


def trace(solver: Solver, kept: int, limit: int) -> tuple[list[Solution], Floats]:
    """Solutions by falling penalty until `limit` features are in, and the last scaled gradients.

    Where the grid jumps over a small size, or over the limit, penalties in between are tried.
    """
    wanted = {*range(kept + 1, min(kept + _RESOLVED_SIZES, limit) + 1), limit}
    solutions, gradients = [solver.start], solver.scaled_gradients
    for solution in solver.descend(solver.penalties(PER_DECADE) if kept < limit else np.empty(0)):
        gradients = solver.scaled_gradients
        solutions += [*_between(solver, solutions[-1], solution, wanted, _HALVINGS), solution]
        if len(solution.features) >= limit:
            break
    return solutions, gradients


def _between(
    solver: Solver, upper: Solution, lower: Solution, wanted: set[int], halvings: int
) -> list[Solution]:
    """Solutions between two others that have the `wanted` sizes, which are then struck off."""
    wanted -= {len(upper.features), len(lower.features)}
    if halvings == 0 or wanted.isdisjoint(range(len(upper.features), len(lower.features))):
        return []
    middle = solver.at(upper.penalty * (lower.penalty / upper.penalty) ** 0.5)
    above = _between(solver, upper, middle, wanted, halvings - 1)
    return [*above, middle, *_between(solver, middle, lower, wanted, halvings - 1)]


def _every_size(solutions: list[Solution], limit: int) -> list[tuple[int, Ints]]:
    """Each step's solution and subset. Features that enter together are let in largest first."""
    steps, reached = [(0, solutions[0].features)], len(solutions[0].features)
    for at, (before, now) in enumerate(pairwise(solutions), 1):
        size = len(now.features)
        if size > reached + 1:
            order = now.features[np.lexsort((-now.norms, ~np.isin(now.features, before.features)))]
            steps += [(at, np.sort(order[:part])) for part in range(reached + 1, size)]
        steps.append((at, now.features))
        reached = max(reached, size)
    return [(at, subset) for at, subset in steps if 0 < len(subset) <= limit]


def _coefficients(
    design: Design, solutions: list[Solution], place: Ints, count: int
) -> tuple[Floats, Bools]:
    """One number for each solution and entered feature, and which features' numbers have a sign.

    The number is the coefficient where a feature has just one, and else their norm.
    """
    signed = (np.diff(design.starts[1:]) == 1) & (len(design.Y) == 1)
    table = np.zeros((len(solutions), count))
    for row, solution in zip(table, solutions, strict=True):
        firsts = solution.columns.searchsorted(design.starts[solution.features + 1])
        row[place[solution.features]] = np.where(
            signed[solution.features], solution.coefficients[firsts, 0], solution.norms
        )
    return table, signed


def cross_validated(
    lasso: Lasso, design: Design, path: SelectionPath, splits: Sequence[Split]
) -> SelectionPath:
    """The path with minus the folds' mean loss as scores, and their "standard_error".

    A step that holds only some of its penalty's features has no score.
    """
    penalties = path.params["penalty"]
    whole = np.append(penalties[1:] < penalties[:-1], True)
    losses = np.full((len(splits), len(path)), np.nan)
    losses[:, whole] = [_held_out_losses(lasso, design, s, penalties[whole]) for s in splits]
    errors = losses.std(axis=0) / np.sqrt(max(len(splits) - 1, 1))
    params = {**path.params, "standard_error": errors}
    return replace(path, scores=-losses.mean(axis=0), params=params)


def chosen_step(path: SelectionPath, slack: float) -> int:
    """The step of the largest penalty whose score is within `slack` standard errors of the best."""
    assert path.scores is not None
    best = path.best()
    least = path.scores[best] - slack * path.params["standard_error"][best]
    return int(np.argmax(path.scores >= least))


def _held_out_losses(lasso: Lasso, design: Design, split: Split, penalties: Floats) -> Floats:
    """A fold's loss at each penalty. If its path ends early, its last fit stands for the rest."""
    solver, weights = Solver(design, split.train, lasso.mix, lasso.tol), design.weights[split.test]
    losses = [
        design.row_losses(split.test, solver.linear(solution, split.test)) @ weights
        for solution in solver.descend(penalties)
    ]
    padded: Floats = np.pad(losses, (0, len(penalties) - len(losses)), mode="edge") / weights.sum()
    return padded
