"""Metrics of predicted probabilities, and of their order."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit

from fewfold.arrays import Bools, Floats
from fewfold.data.kinds import CLASSIFICATION
from fewfold.data.target import Target
from fewfold.kernels.ranks import count_beaten
from fewfold.metrics.base import Metric, Predictions, balanced_rows, mean_of, mean_ratio, with_count

# A hundred bins of probability, from 1e-6 to 1 - 1e-6. They are narrowest where most rows lie.
_EDGES = expit(np.sinh(np.linspace(-3.3, 3.3, 99)))


def _log_losses(target: Target, predictions: Predictions) -> Floats:
    assert predictions.scores is not None
    own = predictions.scores[..., np.arange(len(target)), target.y]
    return with_count(-np.log(np.maximum(own, np.finfo(float).eps)))


def _squared_errors(target: Target, predictions: Predictions) -> Floats:
    """Tallies of the Brier score; halved for two classes, to be that of the positive one."""
    assert predictions.scores is not None
    errors = ((predictions.scores - np.eye(target.n_classes)[target.y]) ** 2).sum(axis=-1)
    return with_count(errors / 2 if target.n_classes == 2 else errors)


def _ordered_pairs(target: Target, predictions: Predictions) -> Floats:
    """For each class against the rest: a row's rightly ordered pairs, and all its pairs.

    Pairs are formed within a split. Pooling the scores of different models would blur them.
    """
    assert predictions.scores is not None
    classes = [target.positive] if target.n_classes == 2 else range(target.n_classes)
    members = [target.y == k for k in classes]
    weights = np.ones(len(target)) if target.weights is None else target.weights.copy()
    sides = zip(classes, members, strict=True)
    right = [_right(predictions.scores[..., k], m, weights) for k, m in sides]
    others = (np.where(m, weights @ ~m, weights @ m) for m in members)
    return np.stack(right + [np.broadcast_to(one, right[0].shape) for one in others], axis=-1)


def _right(scores: Floats, member: Bools, weights: Floats) -> Floats:
    flat = np.ascontiguousarray(scores).reshape(-1, len(member))
    right = np.empty(flat.shape)
    count_beaten(flat, np.argsort(flat, axis=-1), member, weights, right)
    return right.reshape(scores.shape)


def _mean_auc(sums: Floats) -> Floats:
    right, pairs = np.split(sums, 2, axis=-1)
    return mean_ratio(right, pairs)


def _binned(target: Target, predictions: Predictions) -> Floats:
    """A 1 in the row's bin of probability, highest first: among positive rows, then the others.

    So splits are pooled before precision is taken. Within a small split it would be far too high.
    """
    assert predictions.scores is not None
    count = len(_EDGES) + 1
    bins = len(_EDGES) - np.searchsorted(_EDGES, predictions.scores[..., target.positive])
    tallies: Floats = np.eye(2 * count)[bins + count * (target.y != target.positive)]
    return tallies


def _binned_precision(sums: Floats) -> Floats:
    found, false = np.split(sums, 2, axis=-1)
    precision = found.cumsum(axis=-1) / np.maximum((found + false).cumsum(axis=-1), 1e-300)
    mean: Floats = (found * precision).sum(axis=-1) / found.sum(axis=-1)
    return mean


def _precisions(target: Target, predictions: Predictions) -> Floats:
    """The precision at a positive row's score, plus the row's influence on it at lower scores.

    The influences sum to zero, so they leave the value alone and give the interval its variance.
    """
    assert predictions.scores is not None
    positive = target.y == target.positive
    _, place = np.unique(-predictions.scores[:, target.positive], return_inverse=True)
    weights = target.row_weights
    found, flagged = np.bincount(place, positive * weights), np.bincount(place, weights).cumsum()
    precision = found.cumsum() / flagged
    up, down = ((found / flagged * by)[::-1].cumsum()[::-1] for by in (1.0, precision))
    return np.column_stack([positive * (precision + up)[place] - down[place], positive])


def _positive_rows(sizes: Floats) -> float:
    return float(sizes[0])


_loss = partial(
    Metric, kind=CLASSIFICATION, total=mean_of, greater_is_better=False, needs="probabilities"
)

LOG_LOSS = _loss("log_loss", tally=_log_losses, bounds=(0.0, np.inf))
BRIER = _loss("brier", tally=_squared_errors, bounds=(0.0, 2.0))
ROC_AUC = Metric(
    "roc_auc",
    CLASSIFICATION,
    _ordered_pairs,
    _mean_auc,
    needs="order",
    degree=2,
    evidence=balanced_rows,
)
AVERAGE_PRECISION = Metric(
    "average_precision",
    CLASSIFICATION,
    _binned,
    _binned_precision,
    needs="probabilities",
    two_classes_only=True,
    evidence=_positive_rows,
)
# Without bins, for rows that are all tallied in one call.
EXACT_AVERAGE_PRECISION = replace(AVERAGE_PRECISION, tally=_precisions, total=mean_of)
