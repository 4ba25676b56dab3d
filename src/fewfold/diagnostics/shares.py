"""Splits that train on a given share of the rows."""

import numpy as np

from fewfold.data.target import Target
from fewfold.resampling import Split, derive_seed, folds, repeated_folds, subsample

_WINDOWS = 2


def halved(target: Target, seed: int) -> Split | None:
    """Half of the units and the rest or, under time order, the earlier half and the later."""
    splits = folds(target, 2 if target.time is None else 1, seed)
    return splits[0] if splits else None


def share_splits(target: Target, share: float, count: int, seed: int) -> list[Split]:
    """Up to `count` splits. Halves, quarters and the like take turns, so all rows are tested alike.

    Under time order there is one: the last quarter of the rows is tested, after training on the
    most recent `share` of what came before.
    """
    if target.time is not None:
        return [_most_recent(target, share, last) for last in folds(target, _WINDOWS, seed)[-1:]]
    if (parts := round(1 / share)) * share == 1:
        rounds = repeated_folds(target, parts, -(-count // parts), seed)
        return [Split(split.test, split.train) for split in rounds][:count]
    splits = (subsample(target, share, derive_seed(seed, number)) for number in range(count))
    return [split for split in splits if len(split.train) and len(split.test)]


def _most_recent(target: Target, share: float, split: Split) -> Split:
    assert target.time is not None
    times = target.time[split.train]
    return Split(split.train[times >= np.quantile(times, 1 - share)], split.test)
