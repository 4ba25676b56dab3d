"""Permute a target without breaking what its groups, or the kept features, have to do with it."""

import math

import numpy as np
from scipy.special import gammaln

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.target import Target

# A swap must keep what group size or the kept features say of the target. So it stays among groups
# within this ratio of size, or among this many units that the kept features predict alike.
_LIKE_SIZE, _NEIGHBOURS = 1.25, 5


def permuted(target: Target, seed: int, expected: Floats | None = None) -> Target:
    """The target with its tie to the features broken, and its structure within units kept.

    Where a unit has one value throughout, units of like size swap values. Otherwise units of equal
    size swap all their values, which are shuffled within each. It takes no notice of time.

    expected: a model's outputs for each row. Only rows, or units, with like outputs then swap
        values, which keeps the target's tie to that model's features.
    """
    rng = np.random.default_rng(seed)
    _, first, units, sizes = np.unique(
        target.units, return_index=True, return_inverse=True, return_counts=True
    )
    if _alike_within(target, first[units]):
        blocks = _size_classes(sizes)
        if expected is not None:
            means = np.column_stack([np.bincount(units, output) / sizes for output in expected.T])
            blocks = _neighbours(blocks, means, rng)
        return target.with_outcomes_of(_shuffled(first, blocks, rng)[units])
    if expected is not None:
        rows = np.arange(len(target))
        return target.with_outcomes_of(_shuffled(rows, _neighbours(units, expected, rng), rng))
    receivers = np.lexsort((units, sizes[units]))
    givers = np.lexsort((rng.random(len(units)), rng.permutation(len(sizes))[units], sizes[units]))
    return target.with_outcomes_of(givers[np.argsort(receivers)])


def log_permutations(target: Target) -> float:
    """The logarithm of how many targets `permuted` can give; infinite where units mix values."""
    _, first, units, sizes = np.unique(
        target.units, return_index=True, return_inverse=True, return_counts=True
    )
    if not _alike_within(target, first[units]):
        return math.inf
    blocks = _size_classes(sizes)
    outcomes = np.column_stack([blocks, target.y[first], target.endings[first]])
    alike = np.unique(outcomes, axis=0, return_counts=True)[1]
    return float(gammaln(np.bincount(blocks) + 1).sum() - gammaln(alike + 1).sum())


def _alike_within(target: Target, firsts: Ints) -> bool:
    """Whether each row has the outcome of its unit's first row."""
    return all(np.array_equal(part[firsts], part) for part in (target.y, target.endings))


def _size_classes(sizes: Ints) -> Ints:
    """A code for each unit. Swapping the values of unlike sizes would change the class shares."""
    distinct, places = np.unique(sizes, return_inverse=True)
    codes, smallest = np.zeros(len(distinct), np.int64), distinct[0]
    for at, size in enumerate(distinct):
        if size >= _LIKE_SIZE * smallest:
            codes[at:], smallest = codes[at] + 1, size
    by_unit: Ints = codes[places]
    return by_unit


def _neighbours(blocks: Ints, outputs: Floats, rng: np.random.Generator) -> Ints:
    """Cut each block into runs of a few members whose outputs are alike."""
    blocks = blocks * outputs.shape[1] + outputs.argmax(axis=1)
    order = np.lexsort((rng.random(len(blocks)), outputs.max(axis=1), blocks))
    starts = np.searchsorted(blocks[order], blocks[order])
    runs: Ints = np.empty_like(blocks)
    runs[order] = starts + (np.arange(len(blocks)) - starts) // _NEIGHBOURS
    return runs


def _shuffled(values: Array, blocks: Ints, rng: np.random.Generator) -> Array:
    """Permuted within each block."""
    shuffled = np.empty_like(values)
    shuffled[np.argsort(blocks, kind="stable")] = values[
        np.lexsort((rng.random(len(blocks)), blocks))
    ]
    return shuffled
