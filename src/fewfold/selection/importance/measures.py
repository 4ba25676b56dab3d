"""Impurity and permutation importance in tree ensembles, and the shadow features for them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.citations import Citation
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.target import Target
from fewfold.kernels.committees import add_permutation_losses
from fewfold.learners.trees.adaboost import AdaBoost
from fewfold.learners.trees.bagging import Bagging, Forest
from fewfold.learners.trees.bags import bags_for
from fewfold.learners.trees.committee import Trees, plain
from fewfold.resampling import derive_seed
from fewfold.selection.base import ByEffort, Search

Ensemble: TypeAlias = Bagging | AdaBoost

# Ranking thousands of features takes more trees than predicting does.
ENSEMBLES: dict[str, Ensemble] = {
    "forest": Forest(members=500),
    "bagging": Bagging(members=100),
    "adaboost": AdaBoost(),
}

TREE_ROWS = ByEffort(3_000, 3_000, 10_000)
_SHADOW_DRAWS = 5
# Beyond about this many distinct values, more of them add little to a feature's luck.
_MANY_VALUES = 16


class _Grown(NamedTuple):
    """An ensemble's trees, each with its weight.

    copies: (trees, rows), how often each tree trained on each row.
    """

    trees: Trees
    tree_weights: Floats
    copies: Array


@dataclass(frozen=True)
class Measure(ABC):
    """A kind of feature importance, computed from a tree ensemble grown on `jobs` threads."""

    ensemble: Ensemble
    jobs: int = 1

    @property
    def name(self) -> str:
        return f"{self.ensemble.name} {type(self).__name__.lower()}"

    def citation(self, kind: TaskKind) -> Citation:
        title, papers = self.ensemble.citation(kind)
        return Citation(f"{type(self).__name__.lower()} importance in {title}", papers)

    @abstractmethod
    def importances(self, data: Encoded, search: Search) -> Floats:
        """One value for each feature; a categorical one counts as a whole."""

    def _grow(self, data: Encoded, seed: int, parts: int = 1) -> _Grown:
        """The ensemble, or for one of several `parts` its share of the bagged trees."""
        if isinstance(self.ensemble, AdaBoost):
            boosted = self.ensemble.boost(data, seed)
            every_row = np.ones((len(boosted.weights), len(data.y)), np.uint8)
            return _Grown(boosted.trees, boosted.weights, every_row)
        members = -(-self.ensemble.members // parts)
        bags = bags_for(data.target, members, seed)
        return _Grown(self.ensemble.grow(data, bags, jobs=self.jobs), np.ones(members), bags.copies)


@dataclass(frozen=True)
class Impurity(Measure):
    """A feature's share of the fall in impurity.

    A feature that offers more cuts wins more splits by luck. Where the features differ in that,
    each is charged what shadows of its kind earn (after Sandri and Zuccolotto 2008).
    """

    def importances(self, data: Encoded, search: Search) -> Floats:
        kinds = _kinds(data)
        if len(np.unique(kinds[kinds > 0])) <= 1:
            return self._shares(data, search.seed)
        shares = np.zeros(2 * data.n_features)
        for draw in range(_SHADOW_DRAWS):
            both = with_shadows(data, derive_seed(search.seed, "shadows", draw))
            shares += self._shares(both, derive_seed(search.seed, draw), _SHADOW_DRAWS)
        real, shadows = shares.reshape(2, -1) / _SHADOW_DRAWS
        corrected: Floats = real - np.bincount(kinds, shadows)[kinds] / np.bincount(kinds)[kinds]
        return corrected

    def _shares(self, data: Encoded, seed: int, parts: int = 1) -> Floats:
        """Each feature's share. A boosting round lowers the loss by about its weight squared."""
        trees, tree_weights, _ = self._grow(data, seed, parts)
        return data.per_feature(trees.impurity_shares(data.X.shape[1], tree_weights**2))


@dataclass(frozen=True)
class Permutation(Measure):
    """The rise in a tree's loss on rows it never saw when a feature is permuted among them.

    Those are its out-of-bag rows. AdaBoost has none, and under time they are no valid test; then
    an ensemble is fitted to each fold, and tried on that fold's held-out rows.
    """

    def importances(self, data: Encoded, search: Search) -> Floats:
        rises, total = np.zeros(data.n_features), 0.0
        rng = np.random.default_rng(derive_seed(search.seed, "permutations"))
        for unseen, (trees, tree_weights, copies) in self._trials(data, search):
            shuffles = rng.permuted(np.broadcast_to(np.arange(len(unseen.y)), copies.shape), axis=1)
            total += add_permutation_losses(
                *(
                    trees.column,
                    trees.threshold,
                    trees.child,
                    trees.value,
                    trees.roots,
                    tree_weights,
                ),
                *(data.owner, plain(unseen.X), plain(unseen.y), plain(unseen.weights)),
                *(copies, np.ascontiguousarray(shuffles), rises),
            )
        return rises / (total or 1.0)

    def _trials(self, data: Encoded, search: Search) -> Iterator[tuple[Encoded, _Grown]]:
        """Ensembles, each with rows that it may be tried on wherever its `copies` are 0."""
        if isinstance(self.ensemble, Bagging) and data.target.time is None:
            yield data, self._grow(data, search.seed)
            return
        splits = search.folds(data)
        for number, (train, test) in enumerate(splits):
            seed = derive_seed(search.seed, number)
            trees, tree_weights, _ = self._grow(data.take_rows(train), seed, len(splits))
            never = np.zeros((len(tree_weights), len(test)), np.uint8)
            yield data.take_rows(test), _Grown(trees, tree_weights / tree_weights.sum(), never)


def _kinds(data: Encoded) -> Ints:
    """A code shared by features that offer about as many cuts; 0 for a constant one."""
    ordered = np.sort(data.X, axis=0)
    cuts = data.per_feature((ordered[1:] > ordered[:-1]).sum(axis=0) * ~data.extra)
    numeric = np.frexp(np.minimum(cuts, _MANY_VALUES))[1]
    levels = (np.diff(data.starts) > 1) & ~data.gapped & (cuts > 0)
    kinds = np.where(levels, _MANY_VALUES + cuts, numeric).astype(np.int64)
    extended: Ints = 2 * kinds + np.logical_or.reduceat(data.extra, data.starts[:-1])
    return extended


def with_shadows(data: Encoded, seed: int, copies: int = 1) -> Encoded:
    """The features, followed by `copies` sets of shadows: copies with their rows permuted.

    All columns of a set share one permutation.
    """
    rng, width = np.random.default_rng(seed), data.X.shape[1]
    both = data.take(np.tile(np.arange(data.n_features), 1 + copies))
    for copy in range(1, 1 + copies):
        both.X[:, copy * width : (copy + 1) * width] = data.X[_donors(data.target, rng)]
    return both


def _donors(target: Target, rng: np.random.Generator) -> Ints:
    """For each row, the one whose values its shadows take.

    A shadow must be as able as a useless real feature to tell units or periods apart. So units
    move as blocks, and under time the whole series is rotated.
    """
    if target.time is None:
        receivers = np.argsort(target.units, kind="stable")
        names, units = np.unique(target.units, return_inverse=True)
        givers = np.argsort(rng.permutation(len(names))[units], kind="stable")
    else:
        receivers, rows = np.argsort(target.time, kind="stable"), len(target)
        givers = np.roll(receivers, rng.integers(rows // 8 + 1, rows - rows // 8))
    return givers[np.argsort(receivers)]
