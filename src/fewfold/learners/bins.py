"""Encoded features as the bins that boosting counts. A feature of a training set is binned once."""

from typing import NamedTuple

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.kernels.binning import indicated, place
from fewfold.kernels.boosting import MOST_BINS, Bins
from fewfold.kernels.columns import MISSING_LEVEL, NUMERIC


class Binned(NamedTuple):
    """The bins, and the columns of the encoded matrix that each of theirs stands for.

    spans: (columns, 2). A number is one column, and a category the run of its indicators.
    """

    bins: Bins
    spans: Ints

    def take_rows(self, rows: Ints) -> "Binned":
        return Binned(self.bins._replace(codes=self.bins.codes.take(rows, axis=0)), self.spans)


class _Column(NamedTuple):
    """One column of bins. `first` and `stop` count from its feature's first encoded column."""

    first: int
    stop: int
    codes: Array
    edges: Floats


def binned(data: Encoded, most: int = MOST_BINS) -> Binned:
    """All features, with at most so many bins for a number."""
    columns, offsets = [], []
    for feature in range(data.n_features):
        known, key = data.notes_on(feature), ("bins", most)
        if key not in known:
            known[key] = _feature(data, feature, most)
        columns += known[key]
        offsets += [data.starts[feature]] * len(known[key])
    spans = np.array([column[:2] for column in columns]) + np.array(offsets)[:, None]
    bins = Bins(
        np.stack([column.codes for column in columns], axis=1),
        np.cumsum([0, *(len(column.edges) for column in columns)]),
        np.concatenate([column.edges for column in columns]),
        spans[:, 1] - spans[:, 0] > 1,
    )
    return Binned(bins, spans)


def level_codes(X: Floats, first: int, stop: int) -> Array:
    """Which of these indicators is on in each row, from 1. They are centred, so on is positive."""
    codes = np.empty(len(X), np.uint8)
    indicated(X, int(first), int(stop), codes)
    return codes


def _feature(data: Encoded, feature: int, most: int) -> list[_Column]:
    """A category's indicators make one column, or several if they are too many for one."""
    start, end = data.starts[feature : feature + 2]
    indicators = 0
    if data.level is not None and data.level[start] != NUMERIC:
        indicators = int((data.level[start:end] >= MISSING_LEVEL).sum())
    columns, first = [], 0
    while first < end - start:
        stop = max(min(first + MOST_BINS - 1, indicators), first + 1)
        if stop - first > 1:
            codes = level_codes(data.X, start + first, start + stop)
            columns.append(_Column(first, stop, codes, np.full(stop - first + 1, np.inf)))
        else:
            columns.append(_Column(first, stop, *_number(data.X[:, start + first].copy(), most)))
        first = stop
    return columns


def _number(cells: Floats, most: int) -> tuple[Array, Floats]:
    """Cut midway between the values, or at quantiles where they are too many."""
    ordered = np.sort(cells)
    below = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(below) < most:
        cuts = (ordered[below] + ordered[below + 1]) / 2
    else:
        whole, part = np.divmod(np.arange(1, most) * len(cells), most)
        cuts = np.unique((ordered[whole - (part == 0)] + ordered[whole]) / 2)
    codes, edges = np.empty(len(cells), np.uint8), np.full(256, np.inf)
    edges[: len(cuts)] = cuts
    place(cells, edges, codes)
    return codes, edges[: len(cuts) + 1]
