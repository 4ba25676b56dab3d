"""The selector `posterior`."""

from dataclasses import dataclass, replace

import numpy as np

from fewfold.citations import Citation, cite
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.selection.base import ByEffort, Search, Selector
from fewfold.selection.discovery.design import Design
from fewfold.selection.discovery.sampler import CACHED_CELLS, FEWEST_SWEEPS, Regression, Sampler
from fewfold.selection.path import SelectionPath, ranked


@dataclass(frozen=True)
class Posterior(Selector):
    """Ranks by the probability of being in a sparse linear model, beside the kept features.

    A ranking claims nothing, so rows that `find_claims` would refuse are taken as independent.
    """

    name = "posterior"
    kinds = (CLASSIFICATION, REGRESSION, COUNT, SURVIVAL)
    most_features = ByEffort(500, 2_000, 5_000)

    def citation(self, kind: TaskKind) -> Citation:
        return cite("posterior inclusion probability in a sparse Bayesian linear model")

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        return 4 * rows * columns + min(columns**2, CACHED_CELLS)

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        count, kept = data.n_features, data.X[:, data.columns(search.keep)]
        design = Design.of(data.target, kept)
        if design.compared == "within groups" or design.obstacle():
            design = Design.of(replace(data.target, units=np.arange(len(kept))), kept)
        if design.obstacle():
            return ranked(np.zeros(count), search.keep)
        regression = Regression.of(data, design, np.setdiff1d(np.arange(count), search.keep))
        draws = Sampler(regression, search.seed).run(FEWEST_SWEEPS)
        probability = draws.by_chain(count).mean(axis=0)
        probability[search.keep] = np.nan
        return ranked(draws.merit(count), search.keep, {"probability": probability})
