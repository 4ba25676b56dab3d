"""The learner `knn`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.target import Target
from fewfold.kernels.neighbours import neighbour_means
from fewfold.learners.algebra import distance_blocks
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.holding import Holds
from fewfold.storage import storable


@storable("neighbours-fit")
@dataclass(frozen=True)
class NeighboursFit(Fit):
    """The training rows, each with its vote and its weight."""

    X: Floats
    votes: Floats
    weights: Floats
    neighbours: int

    def means(self, X: Floats, counts: Sequence[int]) -> Floats:
        """The mean vote for each number of neighbours: (counts, rows, outputs)."""
        ks, outputs = np.array(counts, np.int64), self.votes.shape[1]
        means = np.empty((len(ks), len(X), outputs))
        for rows, distances in distance_blocks(X, self.X):
            block = np.empty((len(ks), len(distances), outputs))
            neighbour_means(distances, self.votes, self.weights, ks, block)
            means[:, rows] = block
        return means

    def scores(self, X: Floats) -> Floats:
        means: Floats = self.means(X, [self.neighbours])[0]
        return means

    def holds(self) -> Holds:
        return Holds.FEATURES | Holds.TARGETS


@dataclass(frozen=True)
class KNN(Learner):
    """The vote, or the mean, of the nearest rows by Euclidean distance."""

    name = "knn"
    takes_weights = True

    counts: tuple[int, ...] = (25, 15, 9, 5, 3, 1)

    def citation(self, kind: TaskKind) -> Citation:
        return cite("k-nearest neighbours")

    @property
    def most_rows(self) -> int:
        return 20_000

    def grid(self) -> Sequence[Params]:
        return [{"neighbours": count} for count in self.counts]

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        return NeighboursFit(data.X, votes_of(data.target), data.weights, params["neighbours"])

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        fit = NeighboursFit(data.X, votes_of(data.target), data.weights, 1)
        return fit.means(held_out, self.counts)


def votes_of(target: Target) -> Floats:
    """(rows, outputs): each row's number, or a 1 for its class."""
    if target.regression:
        return target.y.reshape(-1, 1).copy()
    votes: Floats = (target.y[:, None] == np.arange(target.n_classes)).astype(float)
    return votes
