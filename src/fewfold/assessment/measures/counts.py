"""The measures of predicted counts. Every variance is from the residuals, and none is Poisson's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.assessment.estimate import LEVEL, Estimate
from fewfold.assessment.measures.base import Measures
from fewfold.assessment.measures.calibration import (
    HELD_OUT,
    Expected,
    cluster_variance,
    judged_by_ratio,
    log_symmetric,
    unjudged,
)
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.errors import InputError, counted
from fewfold.ledger.records import Header
from fewfold.metrics import Metric, Predictions
from fewfold.metrics.counts import CONCORDANCE
from fewfold.options import Assessing
from fewfold.selection.discovery.design import Design
from fewfold.selection.discovery.poisson import poisson_tests

_FEWEST_ABOVE_0 = 10
# A sample that lacks the rare large counts understates both the deviance and its variance, and
# shows no sign of it. So the worse side always reaches this much further. See benchmarks/counts.py.
_TAIL_STRETCH = 1.5
# It understates the total too, so that upper limit has at least this factor on its variance.
_TOTAL_FACTOR = 2.0


class CountMeasures(Measures):
    ranking = CONCORDANCE
    over_kept = ("poisson_deviance",)
    importance_loss = "poisson_deviance"
    flags = ("target", "--task")

    def check(self, target: Target, options: Assessing) -> None:
        if (some := len(np.unique(target.units[target.y > 0]))) < _FEWEST_ABOVE_0:
            noun = "group" if target.shares_units else "row"
            raise InputError(
                f"the count is above 0 in {counted(some, noun)}, too few to hold any out. A study "
                f"of counts needs at least {_FEWEST_ABOVE_0}."
            )

    def outcome(self, header: Header) -> str:
        return "a count"

    def calibration_slope(
        self, target: Target, rows: Ints, made: Predictions, factor: float
    ) -> Estimate | None:
        """The Poisson slope on the log of the predicted rate, with a feature's test's interval."""
        x = np.log(np.maximum(made.values, 1e-300))
        if x.std() <= 0.1 or not target.y[rows].any():
            return None
        design = Design.of(target.take(rows), np.empty((len(x), 0)))
        found = poisson_tests(
            design, x[design.rows][None, :, None], np.ones((1, len(x)), bool), False
        )
        slope, reach = float(found.effect[0]), float(found.high[0] - found.effect[0]) * factor**0.5
        return Estimate(slope, slope - reach, slope + reach, LEVEL, HELD_OUT)

    def calibration_in_the_large(
        self, target: Target, rows: Ints, made: Predictions, factor: float
    ) -> dict[str, Estimate | None]:
        return {"observed_over_expected": observed_over_expected(target, rows, made, factor)}

    def observed_expected(
        self, tested: Target, classes: Sequence[Label], made: Predictions
    ) -> list[Expected]:
        seen, due = _totals(tested, made)
        ratio = observed_over_expected(tested, np.arange(len(tested)), made, 1.0)
        return [judged_by_ratio(unjudged(None, seen.sum(), due.sum()), ratio)]

    def residuals(self, truth: Target, made: Predictions) -> Floats:
        missed: Floats = truth.y - made.values * truth.exposures
        return missed

    def tail_stretch(self, metric: Metric, tallies: Floats, target: Target, units: Ints) -> float:
        return 1.0 if metric.evidence else _TAIL_STRETCH

    def effect_names(self, header: Header) -> list[str]:
        name = header.target_name
        return [name if header.target.exposure is None else f"rate of {name}"]


def observed_over_expected(
    target: Target, rows: Ints, made: Predictions, factor: float
) -> Estimate | None:
    """The total count over the total expected; None where nothing was counted."""
    seen, due = _totals(part := target.take(rows), made)
    if not seen.any():
        return None
    influence = seen / seen.sum() - due / due.sum()
    # With few events, the variance of the residuals is often too small by luck.
    luck = 1 / part.take(np.flatnonzero(part.y)).effective_units ** 2
    variance = cluster_variance(target, rows, influence, seen - due) + luck
    usual, wider = (
        log_symmetric(target, rows, float(seen.sum() / due.sum()), times * variance)
        for times in (factor, max(factor, _TOTAL_FACTOR))
    )
    return replace(usual, high=wider.high)


def _totals(truth: Target, made: Predictions) -> tuple[Floats, Floats]:
    """What each row adds to the observed count, and to the expected one."""
    return truth.y * truth.row_weights, made.values * truth.exposures * truth.row_weights
