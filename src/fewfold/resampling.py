"""Splits of a target's rows. Each kind respects units, and time and sites where it can."""

import hashlib
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Ints
from fewfold.data.target import Target, first_seen_codes

FEWEST_SITES = 3
_WINDOWS = 2
_SITE_DRAWS, _MOST_SITE_FOLDS = 50, 20
_TIME_BLOCKS = 32
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2


class Split(NamedTuple):
    """Positions of the rows to train on, and of the rows held out."""

    train: Ints
    test: Ints


def derive_seed(seed: int, *identity: str | int) -> int:
    """A seed below 2**31 for one named piece of work, whatever else runs and in whatever order."""
    digest = hashlib.blake2b("/".join(map(str, (seed, *identity))).encode(), digest_size=4)
    return int.from_bytes(digest.digest()) >> 1


def folds(target: Target, count: int, seed: int, steady: bool = False) -> list[Split]:
    """Cross-validation folds: stratified, with whole units, or expanding windows under time.

    There are fewer than `count` where the rows do not allow so many, and none with one unit.
    They hold out whole sites where there are three or more and no training set then loses a class.
    Otherwise each model would learn from a single site, or without the class, and tell little.

    steady: keep the classes' shares steady, not the folds' sizes, as an estimate needs. Otherwise
        folds of 2 + 1 and 1 + 2 always test the class that their training rows have less of.
    """
    if target.time is not None:
        return _expanding_windows(target, count)
    if target.sites is not None and target.by_site.n_units >= FEWEST_SITES:
        by_site = folds(target.by_site, count, seed)
        if all(_classes(target, split.train) == _classes(target, slice(None)) for split in by_site):
            return by_site
    place, strata = _deal(target, seed)
    if steady:
        for stratum in np.unique(strata):
            places = place[strata == stratum]
            if np.ptp(places) + 1 >= count:  # Smaller classes stay spread over different folds.
                place[strata == stratum] -= places.min()
    fold = place % count
    splits = [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]
    return [split for split in splits if len(split.train) and len(split.test)]


def repeated_folds(
    target: Target, count: int, repeats: int, seed: int, steady: bool = False
) -> list[Split]:
    """Several rounds of `folds`. Time allows only one, and so does leaving one site out."""
    rounds = range(repeats if target.time is None else min(repeats, 1))
    splits = [s for r in rounds for s in folds(target, count, derive_seed(seed, r), steady)]
    if target.sites is None:
        return splits
    return list({split.test.tobytes(): split for split in splits}.values())


def site_folds(target: Target, seed: int) -> list[Split]:
    """Each site left out in turn or, where there are many, folds of whole sites."""
    return folds(target.by_site, min(target.by_site.n_units, _MOST_SITE_FOLDS), seed)


def fold_count(target: Target, most: int) -> int:
    """How many folds to assess on: few enough that the largest class is in each, but 5 if it can.

    Folds that each hold out a single class form no pair for AUC, and always test the class that
    their training rows have less of.
    """
    if target.time is not None:
        return min(most, target.n_units)
    most = target.kind.most_folds(target.unit_counts, most)
    return min(most, target.n_units, max(int(target.strata.unit_counts.max()), 5))


def subsample(target: Target, share: float, seed: int) -> Split:
    """A stratified share of the units to train on, and the rest. It takes no notice of time."""
    place, _ = _deal(target, seed)
    chosen = np.floor((place + 1) * share + 0.5) > np.floor(place * share + 0.5)
    return Split(np.flatnonzero(chosen), np.flatnonzero(~chosen))


def bootstrap(target: Target, seed: int) -> Split:
    """Units drawn with replacement, and those left out. It takes no notice of time."""
    names, units = np.unique(target.units, return_inverse=True)
    draws = np.random.default_rng(seed).integers(len(names), size=len(names))
    copies = np.bincount(draws, minlength=len(names))[units]
    return Split(np.repeat(np.arange(len(target)), copies), np.flatnonzero(copies == 0))


def bootstraps(target: Target, count: int, seed: int) -> list[Split]:
    """`count` bootstrap samples, less any that happens to leave nothing out."""
    splits = (bootstrap(target, derive_seed(seed, number)) for number in range(count))
    return [split for split in splits if len(split.test)]


def complementary_halves(target: Target, pair: int, seed: int) -> Split:
    """Two halves that share no unit or, under time order, a block of times and all the others.

    Random halves of a series would both follow its whole course, and so agree on any drift.
    Halves that shared sites would agree on the sites' effects, so they share none.
    """
    if target.sites is not None:
        for draw in range(_SITE_DRAWS):
            halves = subsample(target.by_site, 0.5, derive_seed(seed, pair, draw))
            if all(can_train(target, half) for half in halves):
                break
        return halves
    if target.time is None:
        return subsample(target, 0.5, derive_seed(seed, pair))
    start = pair * _GOLDEN_RATIO % 1 / 2  # Spreads the starts evenly, however many there are.
    first, last = np.quantile(target.time, [start, start + 0.5])
    inside = (target.time >= first) & (target.time < last)
    return Split(np.flatnonzero(inside), np.flatnonzero(~inside))


def interleaved_halves(target: Target, seed: int) -> Split:
    """Two halves that share no unit, and under time order take turns at blocks of times.

    Neighbours in time stay together, and yet each half meets every season and any drift.
    """
    if target.time is None or target.shares_units:
        return complementary_halves(replace(target, time=None), 0, seed)
    blocks = np.searchsorted(np.sort(target.time), target.time) * _TIME_BLOCKS // len(target)
    turns = np.unique(blocks, return_inverse=True)[1] % 2
    return Split(np.flatnonzero(turns == 0), np.flatnonzero(turns == 1))


def can_train(target: Target, rows: Ints) -> bool:
    """Whether these rows have more than one value of the target, and not only censored ones."""
    return bool(np.ptp(target.y[rows]) > 0 and target.events[rows].any())


def _classes(target: Target, rows: Ints | slice) -> int:
    return target.kind.outcomes_seen(target.y[rows], target.events[rows])


def _deal(target: Target, seed: int) -> tuple[Ints, Ints]:
    """For each row, its unit's place in an order by class and otherwise random, and its class.

    A unit of several classes counts as its rarest, which is the one that folds can run short of.
    """
    names, units = np.unique(target.units, return_inverse=True)
    strata = np.zeros(len(names), np.int64)
    if target.strata.n_classes > 1:
        classes = first_seen_codes(target.strata.y)
        rarity = np.argsort(np.argsort(-np.bincount(classes), kind="stable"))
        np.maximum.at(strata, units, rarity[classes])
    order = np.lexsort((np.random.default_rng(seed).random(len(names)), strata))
    return np.argsort(order)[units], strata[units]


def _expanding_windows(target: Target, count: int) -> list[Split]:
    """Test on consecutive blocks of the later half, each after training on all that came before."""
    assert target.time is not None
    time, ordered = target.time, np.sort(target.time)
    cuts = np.linspace(len(time) / 2, len(time), count, endpoint=False).astype(int)
    later = ordered[ordered > ordered[0]]
    if len(later) == 0:
        return []
    edges = np.unique(np.maximum(ordered[cuts], later[0]))
    splits = []
    for start, end in zip(edges, [*edges[1:], np.inf], strict=True):
        test = np.flatnonzero((time >= start) & (time < end))
        train = np.flatnonzero((time < start) & ~np.isin(target.units, target.units[test]))
        if len(train):
            splits.append(Split(train, test))
    return splits


def halved(target: Target, seed: int) -> Split | None:
    """Half of the units and the rest or, under time order, the earlier half and the later."""
    splits = folds(target, 2 if target.time is None else 1, seed)
    return splits[0] if splits else None


def share_splits(target: Target, share: float, count: int, seed: int) -> list[Split]:
    """Up to `count` splits. Halves, quarters and the like take turns, so all rows are tested alike.

    Under time order there is one: the last quarter of the rows is tested, after training on the
    most recent `share` of what came before. Under sites, each is tested after training on that
    `share` of the others' units.
    """
    if target.sites is not None:
        return [
            Split(train[subsample(target.take(train), share, derive_seed(seed, at)).train], test)
            for at, (train, test) in enumerate(site_folds(target, seed))
        ]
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
