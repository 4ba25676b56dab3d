"""Bootstrap samples for all members of an ensemble, and its out-of-bag scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.target import Target
from fewfold.data.weighting import effective_size
from fewfold.kernels.committees import count_draws, tally_out_of_bag
from fewfold.learners.trees.committee import plain
from fewfold.learners.trees.growing import seeds_from

_MOST_DRAWS = 2**20
_HIGHEST_RATE = 50.0  # A row's copies are counted in one byte.


class Bags(NamedTuple):
    """An ensemble's bootstrap samples.

    copies: (members, rows), how often each member gets each row.
    seeds: one for each member.
    """

    copies: Array
    seeds: Array


class OutOfBag(NamedTuple):
    """How an ensemble does on the rows that its members left out.

    scores: each row's mean score from the members that left it out; NaN where none did.

    errors: the weighted error rate or mean squared error of the first 1, 2, ... members.
    """

    scores: Floats
    errors: Floats


def drawing_rates(target: Target) -> Floats | None:
    """The part of each row's sampling weight by which its unit is drawn; None without weights.

    A full tree gives each row a leaf of its own, where a weight has no say. So rows are drawn by
    their weights, but within their classes, or a rare class would be missing from most samples.
    """
    if target.weights is None:
        return None
    class_means = target.totals / np.maximum(target.counts, 1)
    within = replace(target, weights=target.weights / class_means[target.kind.strata(target)])
    return np.minimum(within.unit_weights[target.units], _HIGHEST_RATE)


def bags_for(target: Target, members: int, seed: int) -> Bags:
    """Samples of these rows, to be fitted with the weights of `once_drawn`."""
    return draw_bags(target.units, members, seed, rates=drawing_rates(target))


def once_drawn(data: Encoded) -> Encoded:
    """With the part of the weights that `bags_for` has not used up."""
    if (rates := drawing_rates(data.target)) is None:
        return data
    left = replace(data.target, weights=data.target.row_weights / rates)
    return replace(data, target=left, weights=data.weights / rates)


def draw_bags(
    units: Ints, members: int, seed: int, repeats: Ints | None = None, rates: Floats | None = None
) -> Bags:
    """Draw whole units with replacement, as `resampling.bootstrap` does.

    A larger ensemble begins with the samples of a smaller one.

    repeats: for each unit, in order, how many units it stands for.
    rates: for each row, how likely its unit is to be drawn, beside the others. A sample then
        has the effective number of units, as further copies of likely ones tell a tree nothing.
    """
    names, firsts, units = np.unique(units, return_index=True, return_inverse=True)
    chances = None if rates is None else rates[firsts] / rates[firsts].sum()
    tickets = np.arange(len(names)).repeat(1 if repeats is None else repeats)
    rng, size = np.random.default_rng(seed), max(_MOST_DRAWS // len(tickets), 1)
    draws = len(tickets) if chances is None else round(effective_size(chances))
    copies = np.empty((members, len(units)), np.uint8)
    for start in range(0, members, size):
        batch = copies[start : start + size]
        drawn = rng.choice(len(tickets), (len(batch), draws), p=chances)
        count_draws(drawn, tickets, units, batch)
    return Bags(copies, seeds_from(seed, members))


def out_of_bag(data: Encoded, copies: Array, value: Floats, leaves: Array) -> OutOfBag:
    """The out-of-bag scores, from `value[leaves]`, (members, rows, outputs), where copies is 0."""
    sums, voters = np.zeros((len(data.y), value.shape[1])), np.zeros(len(data.y), np.int64)
    errors = np.full(len(copies), np.nan)
    # Under time, a member has trained on rows later than those that it left out. A risk is no
    # prediction of a censored time, so it has no such error.
    if data.target.time is None and data.target.event is None:
        y, weights = plain(data.y), plain(data.weights)
        tally_out_of_bag(value, leaves, copies, y, weights, sums, voters, errors)
    return OutOfBag(sums / np.where(voters, voters, np.nan)[:, None], errors)
