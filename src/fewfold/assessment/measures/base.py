"""What the assessment asks of a kind of outcome."""

from collections.abc import Sequence
from typing import ClassVar, Literal, TypeAlias, TypedDict

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.assessment.estimate import Estimate
from fewfold.assessment.measures.calibration import (
    Expected,
    cluster_variance,
    fitted_slope,
    judged_by_intercept,
    symmetric,
)
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.data.weighting import mean_and_variance
from fewfold.ledger.records import Header
from fewfold.metrics import Metric, Predictions
from fewfold.metrics.survival import CONCORDANCE
from fewfold.options import Assessing

ImportanceLoss: TypeAlias = Literal["brier", "squared_error", "poisson_deviance"]


class Counts(TypedDict, total=False):
    """What a score's precision rests on, beside the number of rows."""

    events: int


class Measures:
    """The defaults suit any outcome whose prediction is one number, on the target's own scale.

    Where a method takes `rows`, they are the rows of the whole `target` that `made` predicts, and
    a row appears once for each time that it was held out. `factor` multiplies a variance.

    ranking: the share of pairs of rows that are put in the right order.
    over_kept: the metrics, beside the study's own, by which a test table judges added features.
    importance_loss: the name of the kind's squared error in the permutation importance.
    later_rows_factor: under time order, the further `factor` for `calibration_in_the_large`.
    can_bootstrap: whether the bootstrap estimates are defined.
    flags: the options that say what the outcome is.
    undefined_score: why a site's score may be undefined though `unscorable` found no reason.
    """

    ranking: ClassVar[Metric] = CONCORDANCE
    over_kept: ClassVar[tuple[str, ...]] = ()
    importance_loss: ClassVar[ImportanceLoss] = "squared_error"
    later_rows_factor: ClassVar[float] = 1.0
    can_bootstrap: ClassVar[bool] = True
    flags: ClassVar[tuple[str, ...]] = ("target",)
    undefined_score: ClassVar[str] = "its rows are too few, or too much alike"

    def check(self, target: Target, options: Assessing) -> None:
        """Raise an InputError, before any fitting, if these rows cannot be assessed."""

    def outcome(self, header: Header) -> str:
        """What the study predicts, to follow "A predicts"."""
        return "a number"

    # Scores and calibration

    def further_metrics(
        self, target: Target, classes: Sequence[Label]
    ) -> dict[str, Metric | dict[str, Metric]]:
        """The metrics to report after `TaskKind.measures`, which depend on the target."""
        return {}

    def calibration_slope(
        self, target: Target, rows: Ints, made: Predictions, factor: float
    ) -> Estimate | None:
        """The slope of the truth on the prediction: below 1, predictions are too extreme.

        None where the predictions hardly vary.
        """
        x, y = made.values, target.y[rows]
        of_x, of_y = mean_and_variance(np.column_stack([x, y]), target.weights_at(rows))[1]
        if of_x <= 0.01 * of_y:
            return None
        return fitted_slope(target, rows, x, y, factor, lambda mean: (mean, np.ones(len(mean))))

    def calibration_in_the_large(
        self, target: Target, rows: Ints, made: Predictions, factor: float
    ) -> dict[str, Estimate | None]:
        """Whether the predictions are right on average, by the keys of `Performance`."""
        return {"calibration_intercept": mean_residual(target, rows, made, factor)}

    def observed_expected(
        self, tested: Target, classes: Sequence[Label], made: Predictions
    ) -> list[Expected]:
        """What one model expects of a test table, against what is there."""
        shift = mean_residual(tested, np.arange(len(tested)), made, 1.0)
        means, variances = mean_and_variance(
            np.column_stack([tested.y, made.values]), tested.weights
        )
        return [judged_by_intercept(tested, None, means[0], means[1], shift, variances[0] ** 0.5)]

    def blind_tallies(
        self, metric: Metric, target: Target, made: Sequence[tuple[Ints, Predictions]]
    ) -> list[tuple[Ints, Floats]]:
        """Each split's tallies for a guess that may beat a constant one; empty if there is none."""
        return []

    # The widths of intervals

    def residuals(self, truth: Target, made: Predictions) -> Floats:
        """Observed less predicted, for each row."""
        missed: Floats = truth.y - made.values.astype(float)
        return missed

    def errors(self, y: Array, values: Array) -> Floats:
        """How far off each predicted value is, where there are no probabilities to judge."""
        errors: Floats = values - y
        return errors

    def least_span(self, metric: Metric, target: Target) -> float:
        """Under time order, an autocorrelation time that holds whatever the residuals show."""
        return 1.0

    def few_sites_factor(self, metric: Metric) -> float:
        """This, over the number of other sites, is added to the factor on the sites' variance."""
        return 0.0

    def tail_stretch(self, metric: Metric, tallies: Floats, target: Target, units: Ints) -> float:
        """How much further the limit on the worse side must reach, from the tallies of `units`."""
        return 1.0

    # One site's rows

    def on_its_own(self, part: Target) -> Target:
        """Some rows of a target, ready to be scored apart from the others."""
        return part

    def unscorable(self, header: Header, part: Target) -> str | None:
        """Why these rows can have no score in the study's metric, if so."""
        return None

    def counts(self, target: Target) -> Counts:
        return {}

    # Features and models

    def responses(self, target: Target) -> Floats:
        """The numbers that a feature may correlate with: (responses, rows)."""
        return target.amounts[None]

    def directions(self, target: Target, X: Floats) -> Array:
        """For each column, a code for how it goes with the target, which `direction` words."""
        centred = target.amounts - np.average(target.amounts, weights=target.weights)
        signs: Floats = np.sign((centred * target.row_weights) @ X)
        return signs

    def direction(self, header: Header, code: float) -> str:
        return f"{'rises' if code > 0 else 'falls'} with {header.target_name}"

    def outputs(self, made: Predictions) -> Floats:
        """The predictions as numbers by which rows can be matched: (..., rows, outputs)."""
        return made.values[..., None]

    def effect_outputs(self, made: Predictions) -> Floats:
        """The numbers that a plot of a feature's effect shows: (..., rows, curves)."""
        return self.outputs(made)

    def effect_names(self, header: Header) -> list[str]:
        """A name for each of those curves."""
        return [header.target_name]


def mean_residual(target: Target, rows: Ints, made: Predictions, factor: float) -> Estimate:
    """What must be added to every predicted number for them to be right on average."""
    misses, own = target.y[rows] - made.values, target.row_weights[rows]
    shift = float(np.average(misses, weights=own))
    variance = cluster_variance(target, rows, (misses - shift) * own / own.sum(), misses)
    return symmetric(target, rows, shift, factor * variance)
