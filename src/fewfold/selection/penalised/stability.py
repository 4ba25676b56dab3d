"""The selector `stability` (Meinshausen and Buehlmann 2010; Shah and Samworth 2013)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.resampling import derive_seed, subsample
from fewfold.selection.base import ByEffort, Search, Selector
from fewfold.selection.filters.ordering import varying
from fewfold.selection.filters.trends import trends
from fewfold.selection.path import SelectionPath, ranked
from fewfold.selection.penalised.design import Design
from fewfold.selection.penalised.solver import Solver, entry_order

_SHAH = (
    "Shah and Samworth 2013",
    "Variable selection with error control: another look at stability selection. Journal of "
    "the Royal Statistical Society, Series B.",
)
_MEINSHAUSEN = (
    "Meinshausen and Bühlmann 2010",
    "Stability selection. Journal of the Royal Statistical Society, Series B.",
)
# Only the set of the first features to enter matters here, not their coefficients.
_PER_DECADE = 12
_TOL = 5e-3


@dataclass(frozen=True)
class Stability(Selector):
    """Ranks by the share of half-samples in which a feature is among the Lasso's first `quota`.

    The halves come in `pairs` that share no unit. The statistic "expected_false" bounds the
    expected number of irrelevant features whose share is at least this feature's.
    """

    name = "stability"
    takes_weights = True
    most_rows = ByEffort(5_000, 10_000, 20_000)

    pairs: int = 25
    quota: int | None = None
    mix: float = 1.0

    def citation(self, kind: TaskKind) -> Citation:
        return cite("stability selection on complementary pairs", _MEINSHAUSEN, _SHAH)

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        design = Design.of(data, search.keep)
        open_to_choice = varying(data)
        open_to_choice[search.keep] = False
        candidates = int(open_to_choice.sum())
        quota = self.quota or default_quota(candidates, len(data.y))
        seeds = (derive_seed(search.seed, pair) for pair in range(self.pairs))
        halves = [half for seed in seeds for half in subsample(data.target, 0.5, seed)]
        share, closeness = np.zeros((2, data.n_features))
        for rows in halves:
            chosen, nearness = self._first_in(design, rows, quota)
            share[chosen] += 1
            closeness += nearness / len(halves)
        # Closeness is at most 1, so it only orders features that were chosen equally often.
        path = ranked(share + closeness / 2, search.keep)
        share /= len(halves)
        bound = false_selections(quota, candidates, share)
        share[search.keep], bound[search.keep] = 1.0, np.nan
        return replace(
            path,
            statistics={"score": share, "direction": trends(data).signs, "expected_false": bound},
            settings={"half_samples": len(halves), "quota": quota, "candidates": candidates},
        )

    def _first_in(self, design: Design, rows: Ints, quota: int) -> tuple[Ints, Floats]:
        """The first features to enter on these rows, and each one's entry penalty, from 0 to 1."""
        if len(rows) < 2 or not np.ptp(design.Y[:, rows], axis=1).any():
            return np.empty(0, np.int64), np.zeros(design.n_features)
        solver, kept = Solver(design, rows, self.mix, _TOL), len(design.keep)
        solutions, seen = [solver.start], set(design.keep.tolist())
        for solution in solver.descend(solver.penalties(_PER_DECADE)):
            solutions.append(solution)
            seen.update(solution.features.tolist())
            if len(seen) >= kept + quota:
                break
        entered, entry = entry_order(solutions)
        nearness = solver.scaled_gradients
        nearness[entered] = [solutions[at].penalty for at in entry]
        return entered[kept : kept + quota], nearness / (solver.largest or 1.0)


def default_quota(candidates: int, rows: int) -> int:
    """The root of 0.8 times the candidates, but no more than a half-sample can support."""
    return max(min(math.ceil(math.sqrt(0.8 * candidates)), candidates - 1, rows // 4), 1)


def false_selections(quota: int, candidates: int, threshold: Floats) -> Floats:
    """The bound on the expected number of irrelevant features that reach a threshold.

    There is none for a threshold of a half or less.
    """
    margin = np.where(threshold > 0.5, 2 * threshold - 1, np.nan)
    bound: Floats = np.minimum(quota**2 / (margin * max(candidates, 1)), candidates)
    return bound
