"""Compute cross-validated scores from many candidates' held-out outputs at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.target import Target
from fewfold.kernels.tallies import count_calls, sum_squares
from fewfold.learners.linear import softmax
from fewfold.learners.scorers.base import Scores
from fewfold.metrics import Metric, Predictions
from fewfold.metrics.numbers import MSE, R2
from fewfold.resampling import Split

# What a classifier's outputs are. Logits and margins become probabilities by the softmax, but two
# classes are put in order by the margin itself. A single column is the second class's lead.
Form: TypeAlias = Literal["probability", "logit", "margin"]


class FoldScorer:
    """Scores candidates' outputs against each fold's held-out targets.

    By default it follows scikit-learn: the mean of the folds' scores, and nothing to break ties.
    `pooled` takes the metric over all held-out rows at once, which stays defined where a fold
    lacks a class, and adds the Brier score or the squared error as the smooth loss.
    """

    def __init__(
        self, target: Target, weights: Floats, splits: Sequence[Split], metric: Metric, pooled: bool
    ):
        self.metric, self.pooled, self.regression = metric, pooled, target.regression
        self.truths = [target.take(split.test) for split in splits]
        self._weights = [weights[split.test] for split in splits]
        self._total_weight = sum(part.sum() for part in self._weights)
        self._weighted = target.weights is not None
        self._squared = metric.tally in (MSE.tally, R2.tally)
        self._target, self._splits = target, splits
        if target.regression:
            # Centred, so that a large mean does not swamp the spread that R2 divides by.
            centred = replace(target, y=target.y - target.y.mean())
            perfect = metric.tally(centred, Predictions(centred.y))
            self._perfect = [perfect[split.test].sum(axis=0) for split in splits]
            self.width = perfect.shape[-1] + 1
        else:
            true, called = np.divmod(np.arange(target.n_classes**2), target.n_classes)
            cases = Target(true, target.n_classes, true, positive=target.positive)
            self._by_case = metric.tally(
                cases, Predictions(called, np.eye(cases.n_classes)[called])
            )
            self.width = self._by_case.shape[-1] + 1

    def tally(self, fold: int, outputs: Floats, form: Form) -> Floats:
        """(candidates, rows, outputs) -> (candidates, width): summed tallies, then smooth loss.

        A candidate with NaN among its outputs has NaN for its loss.
        """
        sums = np.empty((len(outputs), self.width))
        if self.regression:
            self._tally_numbers(fold, outputs[..., 0], sums)
        else:
            self._tally_classes(fold, outputs, form, sums)
        return sums

    def scores(self, tallies: Floats) -> Scores:
        """The candidates' scores, from `tally` for all folds: (candidates, folds, width)."""
        losses = tallies[..., -1].sum(axis=1) / self._total_weight
        if self.pooled:
            values = self.metric.value(tallies[..., :-1].sum(axis=1))
        else:
            values = self.metric.value(tallies[..., :-1]).sum(axis=1) / len(self.truths)
        values = np.where(np.isfinite(losses), self.metric.sign * values, np.nan)
        return Scores(values, losses if self.pooled else np.zeros(len(values)))

    def _tally_numbers(self, fold: int, values: Floats, sums: Floats) -> None:
        sum_squares(np.ascontiguousarray(values), self.truths[fold].y, self._perfect[fold], sums)
        if self._weighted or not self._squared:
            sums[:, :-1] = self._summed(fold, Predictions(values))
        if self._weighted:
            sums[:, -1] = np.square(values - self.truths[fold].y) @ self._weights[fold]

    def _tally_classes(self, fold: int, outputs: Floats, form: Form, sums: Floats) -> None:
        truth = self.truths[fold]
        confusion, losses = np.zeros((len(outputs), len(self._by_case))), np.zeros(len(outputs))
        outputs, weights = np.ascontiguousarray(outputs), self._weights[fold]
        count_calls(
            outputs, form != "probability", truth.y, weights, self.pooled, confusion, losses
        )
        sums[:, -1] = losses
        if self.metric.needs == "values" and not self._weighted:
            sums[:, :-1] = confusion @ self._by_case
        else:
            scores = self._as_needed(both_sides(outputs), form)
            called: Ints = scores.argmax(axis=-1)
            sums[:, :-1] = self._summed(fold, Predictions(called, scores))

    def _as_needed(self, outputs: Floats, form: Form) -> Floats:
        if form == "probability":
            return outputs
        if form == "margin" and self.metric.needs == "order" and outputs.shape[-1] == 2:
            return outputs - outputs[..., ::-1]
        return softmax(outputs)

    def _summed(self, fold: int, predictions: Predictions) -> Floats:
        rows = self._splits[fold].test
        return np.ones(len(rows)) @ self.metric.tally_rows(self._target, rows, predictions)


def both_sides(outputs: Floats) -> Floats:
    """A column for each class, where two classes share one."""
    return outputs * [-0.5, 0.5] if outputs.shape[-1] == 1 else outputs
