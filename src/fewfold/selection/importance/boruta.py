"""The selector `boruta` (Kursa and Rudnicki 2010)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.trees.bagging import Forest
from fewfold.resampling import derive_seed
from fewfold.selection.base import ByEffort, Search, Selector
from fewfold.selection.filters.ordering import varying
from fewfold.selection.importance.measures import TREE_ROWS, Measure, Permutation, with_shadows
from fewfold.selection.path import SelectionPath, ranked

_KURSA = (
    "Kursa and Rudnicki 2010",
    "Feature selection with the Boruta package. Journal of Statistical Software.",
)
_REJECTED, _TENTATIVE, _CONFIRMED = range(3)
_DECISIONS = np.array(["rejected", "tentative", "confirmed"])
_FEWEST_SHADOWS = 5
_MEASURE = Permutation(Forest())


@dataclass(frozen=True)
class Boruta(Selector):
    """In each round, a feature scores a hit if it matters more than every shadow.

    It is confirmed or rejected once its hits are too many or too few for a fair coin, at `level`
    divided by the number of features. A rejected feature leaves the forest, unless it is kept. Its
    shadow stays, unlike in the original: the luckiest of many features must beat as many shadows.
    The ranking is by decision, and then by mean importance over the feature's rounds.
    """

    name = "boruta"
    takes_weights = True
    most_features = ByEffort(1_000, 2_000, 5_000)
    most_rows = TREE_ROWS

    measure: Measure = _MEASURE
    rounds: int = 100
    level: float = 0.01

    def citation(self, kind: TaskKind) -> Citation:
        return cite("Boruta", _KURSA)

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        constant = ~varying(data)
        decision = np.where(constant, _REJECTED, _TENTATIVE)
        kept = np.isin(np.arange(data.n_features), search.keep)
        hits, rounds = np.zeros((2, data.n_features), np.int64)
        totals, done = np.zeros(data.n_features), 0
        while done < self.rounds and (open_ := decision == _TENTATIVE).any():
            active = np.flatnonzero((decision != _REJECTED) | kept)
            scores, bar = self._round(data, active, search, done)
            done += 1
            totals[active] += scores
            hits[active] += scores > bar
            rounds[active] += 1
            unlikely = _fair_coin_tail(done) < self.level / data.n_features
            decision[open_ & unlikely[hits]] = _REJECTED
            decision[open_ & unlikely[done - hits]] = _CONFIRMED
        rounds = np.maximum(rounds, 1)
        means = totals / rounds
        order = np.lexsort((-means, -decision, constant))
        statistics = {"score": means, "hit_rate": hits / rounds, "decision": _DECISIONS[decision]}
        path = ranked(-np.argsort(order).astype(float), search.keep, statistics)
        return replace(path, selected=np.flatnonzero((decision == _CONFIRMED) | kept))

    def _round(
        self, data: Encoded, active: Ints, search: Search, number: int
    ) -> tuple[Floats, float]:
        """The importances of the active features, and the greatest importance of any shadow."""
        search = replace(search, seed=derive_seed(search.seed, number))
        width, seed = len(active), derive_seed(search.seed, "shadows")
        both = with_shadows(data, seed, math.ceil(_FEWEST_SHADOWS / data.n_features))
        both = both.take(np.append(active, np.arange(data.n_features, both.n_features)))
        scores = self.measure.importances(both, search)
        return scores[:width], max(float(scores[width:].max()), 0.0)


def _fair_coin_tail(throws: int) -> Floats:
    """The chance of at most 0, 1, ... heads."""
    return np.cumsum([math.comb(throws, heads) / 2**throws for heads in range(throws + 1)])
