"""The measures of predicted classes and their probabilities."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.assessment.estimate import Estimate
from fewfold.assessment.measures.base import Measures
from fewfold.assessment.measures.calibration import (
    LATER_ROWS_FACTOR,
    Expected,
    cluster_variance,
    fitted_slope,
    judged_by_intercept,
    log_symmetric,
    symmetric,
)
from fewfold.assessment.serial import autocorrelation_time, in_order
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.errors import quoted
from fewfold.ledger.records import Header
from fewfold.metrics import Metric, Predictions
from fewfold.metrics.labels import RECALL, SPECIFICITY, recall_of
from fewfold.metrics.probabilities import AVERAGE_PRECISION, ROC_AUC

_SUREST = 1e-6
# Among few sites, a held-out one's class shares run against those of the rest. Precision depends on
# the shares most. See benchmarks/sites.py.
_FEW_SITES, _FEW_SITES_FOR = 1.5, {"precision": 7.5, "average_precision": 7.5}


class ClassMeasures(Measures):
    ranking = ROC_AUC
    over_kept = ("roc_auc", "brier")
    importance_loss = "brier"
    later_rows_factor = LATER_ROWS_FACTOR

    def outcome(self, header: Header) -> str:
        return quoted(header.classes)

    def further_metrics(
        self, target: Target, classes: Sequence[Label]
    ) -> dict[str, Metric | dict[str, Metric]]:
        recalls = {str(label): recall_of(target, code) for code, label in enumerate(classes)}
        if target.n_classes != 2:
            return {"recall": recalls}
        return {
            "sensitivity": RECALL,
            "specificity": SPECIFICITY,
            "average_precision": AVERAGE_PRECISION,
            "recall": recalls,
        }

    def calibration_slope(
        self, target: Target, rows: Ints, made: Predictions, factor: float
    ) -> Estimate | None:
        """Logistic, on the log-odds, with several classes pooled one against the rest.

        None also where the classes are perfectly separated.
        """
        shown = _judged_classes(target)
        x = _log_odds(self.outputs(made)[:, shown]).ravel()
        if x.std() <= 0.1:
            return None
        y = (target.y[rows, None] == shown).ravel() * 1.0
        return fitted_slope(target, np.repeat(rows, len(shown)), x, y, factor, _binomial)

    def calibration_in_the_large(
        self, target: Target, rows: Ints, made: Predictions, factor: float
    ) -> dict[str, Estimate | None]:
        if target.n_classes != 2:
            return {}
        chances = self.outputs(made)[:, target.positive]
        return {
            "calibration_intercept": _intercept(target, rows, chances, target.positive, factor),
            "observed_over_expected": _observed_over_expected(target, rows, chances, factor),
        }

    def observed_expected(
        self, tested: Target, classes: Sequence[Label], made: Predictions
    ) -> list[Expected]:
        rows, codes, found = np.arange(len(tested)), _judged_classes(tested), []
        for code in codes:
            label, chances = str(classes[code]), self.outputs(made)[:, code]
            shift = _intercept(tested, rows, chances, code, 1.0, len(codes))
            seen, due = tested.totals[code], float(chances @ tested.row_weights)
            found.append(judged_by_intercept(tested, label, seen, due, shift))
        return found

    def blind_tallies(
        self, metric: Metric, target: Target, made: Sequence[tuple[Ints, Predictions]]
    ) -> list[tuple[Ints, Floats]]:
        """Call each class as often as the model did, but at random, which can earn any recall."""
        if metric.needs != "values":
            return []
        classes = np.arange(target.n_classes)
        one_of_each = Target(classes, target.n_classes, classes, positive=target.positive)
        every_call = Predictions(np.tile(classes[:, None], len(classes)))
        by_call_and_truth = metric.tally_rows(one_of_each, classes, every_call)

        def expected(rows: Ints, calls: Ints) -> Floats:
            own = target.row_weights[rows]
            shares = np.bincount(calls, own, len(classes)) / own.sum()
            tallies: Floats = np.tensordot(shares, by_call_and_truth, 1)[target.y[rows]]
            return tallies * own[:, None]

        return [(rows, expected(rows, part.values)) for rows, part in made]

    def residuals(self, truth: Target, made: Predictions) -> Floats:
        """The residuals of the positive class of two, or the first of several."""
        if made.scores is None:  # The comparison models keep only the classes that they called.
            return super().residuals(truth, made)
        code = truth.positive if truth.n_classes == 2 else 0
        missed: Floats = (truth.y == code) - self.outputs(made)[:, code]
        return missed

    def errors(self, y: Array, values: Array) -> Floats:
        wrong: Floats = (values != y) * 1.0
        return wrong

    def least_span(self, metric: Metric, target: Target) -> float:
        """The autocorrelation time of the classes themselves, for a metric of predicted classes.

        In a long run of one class, calling that class is right with no error to show the luck.
        """
        if target.time is None or metric.needs != "values":
            return 1.0
        member = (target.y == target.counts.argmax())[in_order(target.time)]
        return autocorrelation_time(member - member.mean()) * target.n_units / len(target)

    def few_sites_factor(self, metric: Metric) -> float:
        return _FEW_SITES_FOR.get(metric.name, _FEW_SITES)

    def tail_stretch(self, metric: Metric, tallies: Floats, target: Target, units: Ints) -> float:
        """Above 1 for precision, where negative rows have greater weights than positive ones.

        Most samples then lack the rare heavy false alarm. See benchmarks/weights.py.
        """
        if target.weights is None or not metric.name.endswith("precision"):
            return 1.0
        weights = target.totals / np.maximum(target.effective_counts, 1)
        ratio = weights[1 - target.positive] / (weights[target.positive] or 1.0)
        return float(np.clip(ratio**0.25, 1.0, 2.0))

    def unscorable(self, header: Header, part: Target) -> str | None:
        """The reason if all rows are of one class: a mean over classes would be its alone."""
        by_row = ("accuracy", "error", "brier", "brier_score", "log_loss")
        if len(part.present) > 1 or header.metric_name in by_row:
            return None
        own = {"recall": part.positive, "specificity": 1 - part.positive}.get(header.metric_name)
        only = int(part.present[0])
        return None if only == own else f"all of its rows are {quoted([str(header.classes[only])])}"

    def responses(self, target: Target) -> Floats:
        members: Floats = (np.arange(target.n_classes)[:, None] == target.y).astype(float)
        return members

    def directions(self, target: Target, X: Floats) -> Array:
        """The class in which each column is highest."""
        members = (target.y == code for code in target.present)
        means = np.array([np.average(X[at], 0, target.weights_at(at)) for at in members])
        highest: Ints = target.present[means.argmax(axis=0)]
        return highest

    def direction(self, header: Header, code: float) -> str:
        word = "higher" if len(header.classes) == 2 else "highest"
        return f"{word} in {header.classes[int(code)]}"

    def outputs(self, made: Predictions) -> Floats:
        assert made.scores is not None
        return made.scores

    def effect_names(self, header: Header) -> list[str]:
        return [str(label) for label in header.classes]


def _judged_classes(target: Target) -> list[int]:
    return [target.positive] if target.n_classes == 2 else list(range(target.n_classes))


def _intercept(
    target: Target, rows: Ints, chances: Floats, code: int, factor: float, comparisons: int = 1
) -> Estimate | None:
    """What must be added to a class's log-odds for its probabilities to be right on average.

    None where all rows, or none, are of that class.
    """
    truth, log_odds = target.y[rows] == code, _log_odds(chances)
    if truth.all() or not truth.any():
        return None
    own = target.row_weights[rows]
    shift = _matching_shift(log_odds, truth, own)
    shifted = expit(log_odds + shift)
    information = float(own @ (shifted * (1 - shifted)))
    influence = own * (truth - shifted) / information
    robust = cluster_variance(target, rows, influence, truth - expit(log_odds))
    # With few rows of a class the robust variance is often too small by luck. Weights raise the
    # usual one by the typical weight of each class, and the rarer class counts for more.
    typical = [np.average(own[at], weights=own[at]) for at in (truth, ~truth)]
    effect = np.average(typical, weights=[own @ ~truth, own @ truth])
    variance = max(robust, effect * len(rows) / len(np.unique(rows)) / information)
    return symmetric(target, rows, shift, factor * variance, comparisons)


def _observed_over_expected(
    target: Target, rows: Ints, chances: Floats, factor: float
) -> Estimate | None:
    """The positive rows, over the sum of their class's probabilities. None where there are none."""
    truth = target.y[rows] == target.positive
    if not (truth.any() and chances.any()):
        return None
    own = target.row_weights[rows]
    ratio = float(own @ truth / (own @ chances))
    influence = own * (truth - ratio * chances) / (own @ truth)
    variance = cluster_variance(target, rows, influence, truth - chances)
    # One more positive unit, which a model that was right on all of them might have missed.
    variance += 1 / float(target.take(rows).effective_unit_counts[target.positive]) ** 2
    return log_symmetric(target, rows, ratio, factor * variance)


def _binomial(log_odds: Floats) -> tuple[Floats, Floats]:
    mean = expit(log_odds)
    return mean, mean * (1 - mean)


def _log_odds(chances: Floats) -> Floats:
    log_odds: Floats = logit(np.clip(chances, _SUREST, 1 - _SUREST))
    return log_odds


def _matching_shift(log_odds: Floats, truth: Bools, weights: Floats) -> float:
    """The shift in log-odds that makes the mean probability equal to the true share.

    It is found by bisection, since Newton's steps overshoot where predictions are far off.
    """
    shift, step, observed = 0.0, 32.0, weights @ truth
    while (step := step / 2) > 1e-10:
        shift += step if weights @ expit(log_odds + shift) < observed else -step
    return shift
