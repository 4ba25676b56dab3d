"""Whether a model that was read from a file can be used: kernels check no index themselves."""

import numpy as np

from fewfold.arrays import Array
from fewfold.data.preprocessing.encoder import Encoder
from fewfold.kernels.boosting import MOST_BINS
from fewfold.learners.boosting import BoostedFit
from fewfold.learners.knn import NeighboursFit
from fewfold.learners.trees.committee import Trees
from fewfold.procedure.model import Delivered
from fewfold.storage import parts


def is_sound(delivered: Delivered) -> bool:
    """Whether every index in the model is in range. A field of the wrong type may raise instead."""
    encoder, fit = delivered.model.encoder, delivered.model.fit
    width = len(encoder.level)
    return (
        _encoder(encoder, len(delivered.schema.names))
        and all(_trees(trees, width) for trees in parts(fit, Trees))
        and all(_boosted(boosted, width) for boosted in parts(fit, BoostedFit))
        and all(_neighbours(neighbours, width) for neighbours in parts(fit, NeighboursFit))
    )


def _encoder(encoder: Encoder, features: int) -> bool:
    per_column = (encoder.fill, encoder.center, encoder.scale, *encoder.bounds, encoder.sources())
    return len(encoder.discrete) == len(encoder.starts) - 1 == features and all(
        part.shape == encoder.level.shape for part in per_column
    )


def _trees(trees: Trees, width: int) -> bool:
    """Whether the trees are sound: children lie ahead of their parent, so every walk ends."""
    nodes, inner = len(trees.column), np.flatnonzero(trees.column >= 0)
    return (
        all(len(part) == nodes for part in (trees.threshold, trees.child, trees.value, trees.gain))
        and len(trees.roots) > 0
        and _within(trees.roots, 0, nodes)
        and _within(trees.column, -1, width)
        and _within(trees.child[inner], 1, nodes - 1 - inner)
    )


def _boosted(fit: BoostedFit, width: int) -> bool:
    nodes, (firsts, stops) = len(fit.columns), fit.categories.T
    return (
        fit.columns.shape == fit.thresholds.shape == fit.values.shape == (nodes,)
        and fit.children.shape == (nodes, 2)
        and fit.members.ndim == 2
        and fit.members.dtype == bool
        and (len(fit.members) == 1 if fit.sets is None else fit.sets.shape == (nodes,))
        and (fit.sets is None or _within(fit.sets, 0, len(fit.members)))
        and _within(firsts, 0, width)
        and _within(stops, 1, width + 1)
        and _within(stops - firsts, 1, min(fit.members.shape[1], MOST_BINS))
        and (fit.sets is None or len(firsts) > 0)
        and _within(fit.roots, 0, nodes)
        and _within(fit.children, 0, nodes)
        and _within(fit.columns, 0, width)
    )


def _neighbours(fit: NeighboursFit, width: int) -> bool:
    rows = len(fit.votes)
    return (
        fit.X.shape == (rows, width) and len(fit.weights) == rows and min(fit.neighbours, rows) > 0
    )


def _within(indices: Array, start: int, stop: int | Array) -> bool:
    return indices.dtype.kind in "iu" and bool(((indices >= start) & (indices < stop)).all())
