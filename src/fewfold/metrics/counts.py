"""Metrics of counts. A prediction is a rate; times a row's exposure, it is the expected count."""

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.kinds import COUNT
from fewfold.data.target import Target
from fewfold.metrics.base import Metric, Predictions, all_rows, mean_of, with_count


def _times_log(counts: Floats, rates: Floats) -> Floats:
    """0 for a count of 0, whatever the rate."""
    products: Floats = counts * np.log(np.maximum(rates, 1e-300))
    return products


def _deviances(target: Target, predictions: Predictions) -> Floats:
    y, exposure, rates = target.y, target.exposures, predictions.values
    halves = _times_log(y, y / exposure) - y - _times_log(y, rates) + rates * exposure
    return with_count(2 * halves)


def _pairs(target: Target, predictions: Predictions) -> Floats:
    """Each row's rightly ordered pairs, and all its pairs, of an event and a unit of exposure.

    A pair is in order if the event's row has the higher rate. Pairs of rows would reward a model
    for finding the rows of long exposure; these give it a half.
    """
    own = np.ones(len(target)) if target.weights is None else target.weights
    counts, exposure = target.y * own, target.exposures * own
    flat = predictions.values.reshape(-1, len(target))
    tallies = np.empty((len(flat), len(target), 2))
    for rates, tally in zip(flat, tallies, strict=True):
        ranks = np.unique(rates, return_inverse=True)[1]
        found, spent = np.bincount(ranks, counts), np.bincount(ranks, exposure)
        above, below = found.sum() - found.cumsum() + found / 2, spent.cumsum() - spent / 2
        tally[:, 0] = counts * below[ranks] + exposure * above[ranks] - counts * exposure
    tallies[..., 1] = counts * (exposure.sum() - exposure) + exposure * (counts.sum() - counts)
    return tallies.reshape(*predictions.values.shape, 2) / own[:, None]


POISSON_DEVIANCE = Metric("poisson_deviance", COUNT, _deviances, mean_of, False, (0.0, np.inf))
# For the verdict on the signal alone: no study is tuned by it.
CONCORDANCE = Metric("concordance", COUNT, _pairs, mean_of, degree=2, evidence=all_rows)
