"""A learner's held-out error, used to tune it during an elimination and to score subsets."""

from dataclasses import replace

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.base import Learner
from fewfold.learners.trees.bagging import Bagging
from fewfold.learners.trees.bags import bags_for, out_of_bag
from fewfold.selection.base import Search
from fewfold.selection.path import SelectionPath


def held_out_errors(learner: Learner, data: Encoded, search: Search) -> Floats:
    """The weighted error rate or mean squared error at each point of the grid, over the folds."""
    losses, total = np.zeros(len(learner.grid())), 0.0
    for train, test in search.folds(data):
        scores = learner.sweep(data.take_rows(train), data.X[test], search.seed)
        if data.target.regression:
            losses += (scores[..., 0] - data.y[test]) ** 2 @ data.weights[test]
        else:
            losses += (scores.argmax(axis=-1) != data.y[test]) @ data.weights[test]
        total += data.weights[test].sum()
    return losses / (total or 1.0)


def with_scores(
    path: SelectionPath, learner: Learner, data: Encoded, search: Search
) -> SelectionPath:
    """The nested path, scored by minus the learner's error at sizes about a third apart.

    Other steps score NaN. The ranking has seen the rows that judge it, so this is optimistic.
    """
    scores, wanted = np.full(len(path), np.nan), 0.0
    for step in np.argsort(path.sizes):
        if path.sizes[step] >= min(wanted, path.sizes.max()):
            subset = data.take(np.sort(path[step].features))
            scores[step], wanted = -_least_error(learner, subset, search), path.sizes[step] * 4 / 3
    return replace(path, scores=scores)


def _least_error(learner: Learner, data: Encoded, search: Search) -> float:
    """Bagged trees need no folds, and have a smoother loss: the squared error of their shares."""
    if not isinstance(learner, Bagging) or data.target.time is not None:
        return float(held_out_errors(learner, data, search).min())
    bags = bags_for(data.target, learner.members, search.seed)
    trees = learner.grow(data, bags)
    leaves = trees.leaves(data.X, skip=bags.copies)
    scores = out_of_bag(data, bags.copies, trees.value, leaves).scores
    target = data.target
    truth = target.y[:, None] if target.regression else np.eye(target.n_classes)[target.y]
    losses, known = np.square(scores - truth).sum(axis=1), ~np.isnan(scores[:, 0])
    return float(losses[known] @ data.weights[known] / (data.weights[known].sum() or 1.0))
