"""Run a selector on a frame."""

import numpy as np

from fewfold.metrics import find_metric
from fewfold.selection.base import Search
from tests.tables import as_frame, encoded


def path_on(selector, data, limit=None, keep=(), seed=0, learner=None):
    limit, keep = limit or data.n_features, np.array(keep, np.int64)
    return selector.path(data, Search(find_metric(None, data.target), limit, seed, keep, learner))


def statistics(selector, X, y, roles=None, **other_columns):
    """Each feature's statistics, in the order of the names: x000, x001, ... come last."""
    data = encoded(as_frame(X, y, **other_columns), **(roles or {}))
    return path_on(selector, data).statistics


def labels(codes):
    """Text, which is read as a categorical feature."""
    return np.char.add("level ", np.asarray(codes).astype(str))
