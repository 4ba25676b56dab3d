"""Spare a costly scorer the candidates that a cheap one finds unpromising."""

import numpy as np

from fewfold.arrays import Ints
from fewfold.learners.scorers.base import Scores, SubsetScorer


class ShortlistScorer(SubsetScorer):
    """Of any step's additions, `scorer` sees only the `count` with the scout's least smooth loss.

    The others get minus infinity, and stay in the scout's order.
    """

    def __init__(self, scorer: SubsetScorer, scout: SubsetScorer, count: int):
        super().__init__(len(scorer.held))
        self._scorer, self._scout, self._count = scorer, scout, count

    def moves(self, candidates: Ints) -> Scores:
        if self.held[candidates[0]] or len(candidates) <= self._count:
            scores = self._scorer.moves(candidates)
        else:
            losses = self._scout.moves(candidates).losses
            short = np.sort(np.argsort(losses.round(10), kind="stable")[: self._count])
            scores = Scores(np.full(len(candidates), -np.inf), losses)
            scores.values[short], scores.losses[short] = self._scorer.moves(candidates[short])
        self.failure = self._scorer.failure
        return scores

    def commit(self, feature: int) -> None:
        super().commit(feature)
        self._scorer.commit(feature)
        self._scout.commit(feature)

    def _held_score(self) -> Scores:
        features = np.flatnonzero(self.held)
        self._scout.start(features)
        return self._scorer.start(features)
