"""From any learner's risk scores to survival, by a Cox model of that one variable.

It is fitted to inner held-out scores, so its slope shrinks a model that overfits (van Houwelingen
and le Cessie 1990), and a forest's close fit to its own rows does not bend the baseline.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.censoring import HORIZON_SHARES, late_time
from fewfold.data.kinds import SURVIVAL
from fewfold.data.risk_sets import RiskSets
from fewfold.data.target import Target
from fewfold.data.task import Label, Task
from fewfold.errors import InputError
from fewfold.learners.base import Fit, Learner, LinearForm
from fewfold.learners.maximum_likelihood import fit_cox
from fewfold.metrics import Metric, Predictions
from fewfold.procedure.links.base import Candidate, Link, LinkFitter, Refit, negligible
from fewfold.storage import storable

_MOST_STEPS, _TOLERANCE = 25, 1e-5
_LONGEST_STEP = 1.0  # In log hazard for each standard deviation of the scores.
_PRIOR = 0.1  # Keeps the slope finite where the scores put the events in perfect order.
_LARGEST_RISK = 300.0


@storable("hazard")
@dataclass(frozen=True)
class Hazard(Link):
    """Survival to t is exp(-H(t) exp(risk)), where risk = slope * score + offset.

    times, cumulative: the baseline H, a step function. It is that of a row whose risk is 0.
    last: the longest follow-up, beyond which nothing is known.

    `slope`, `offset` and `cumulative` may have leading axes for candidates.
    """

    name = "log-hazard"
    rule = (
        "The sum is the risk score: the higher, the sooner the event. The chance of being "
        "event-free at a time is the baseline survival at that time, raised to the power exp(sum)."
    )
    method = "predict_survival"

    slope: Floats
    offset: Floats
    times: Floats
    cumulative: Floats
    horizon: float
    last: float

    @classmethod
    def of(cls, scores: Floats, target: Target, repeats: float = 1.0, rescale: bool = True) -> Self:
        """Fit to held-out scores, (..., rows), in which a row appears `repeats` times.

        Without `rescale` the slope is 1, and only the baseline is fitted.
        """
        sets, mean, spread = RiskSets.of(target), scores.mean(axis=-1), scores.std(axis=-1)
        spread = np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)
        x = ((scores - mean[..., None]) / spread[..., None])[..., sets.order]
        slope, of_events = np.zeros(mean.shape), x[..., sets.events].sum(axis=-1)
        if not rescale:
            slope = np.where(np.isfinite(spread), spread, 0.0)
        for _ in range(_MOST_STEPS if rescale else 0):
            weights = np.exp(slope[..., None] * x)
            total = sets.sums(weights)
            first, second = sets.sums(weights * x) / total, sets.sums(weights * x * x) / total
            gradient = of_events - first.sum(axis=-1) - _PRIOR * repeats * slope
            curvature = (second - first**2).sum(axis=-1) + _PRIOR * repeats
            step = np.clip(gradient / curvature, -np.minimum(slope, _LONGEST_STEP), _LONGEST_STEP)
            if not (np.abs(step) > _TOLERANCE).any():
                break
            slope = slope + step
        else:
            total = sets.sums(np.exp(slope[..., None] * x))
        cumulative = np.cumsum(1 / total, axis=-1)[..., sets.last_at_each_time]
        slope, times = np.asarray(slope / spread), target.y[sets.order[sets.firsts]]
        ends = target.horizon or 0.0, float(target.y.max())
        return cls(slope, np.asarray(-slope * mean), times, cumulative, *ends)

    def risks(self, scores: Floats) -> Floats:
        """The risks for `scores`, which are (..., rows), with the leading axes of `slope`."""
        return self.slope[..., None] * scores + self.offset[..., None]

    def baseline(self, times: Floats) -> Floats:
        """H at these times: (..., times)."""
        none = np.zeros((*self.cumulative.shape[:-1], 1))
        steps = np.concatenate([none, self.cumulative], axis=-1)
        return steps[..., np.searchsorted(self.times, times, "right")]

    def survival(self, risks: Floats, times: Floats) -> Floats:
        """(..., rows, times)."""
        relative = np.exp(np.minimum(risks, _LARGEST_RISK))
        chances: Floats = np.exp(-relative[..., None] * self.baseline(times)[..., None, :])
        return chances

    def outputs(self, scores: Floats) -> Floats:
        """From a learner's scores, (..., rows, 1): the risk, then survival up to the horizon."""
        risks = self.risks(scores[..., 0])
        chances = self.survival(risks, HORIZON_SHARES * self.horizon)
        return np.concatenate([risks[..., None], chances], axis=-1)

    def predictions(self, scores: Floats) -> Predictions:
        return Predictions.of(self.outputs(scores), SURVIVAL)

    def at(self, *candidate: Any) -> Self:
        slope, offset = np.asarray(self.slope[candidate]), np.asarray(self.offset[candidate])
        return replace(self, slope=slope, offset=offset, cumulative=self.cumulative[candidate])

    def as_fields(self) -> dict[str, Any]:
        return {"hazard": self}

    def fold_into(self, form: LinearForm) -> LinearForm:
        return LinearForm(self.slope * form.weights, self.risks(form.intercepts))

    def flattens(self, fit: Fit) -> bool:
        return negligible(self.slope, fit)

    def column_names(self, classes: Sequence[Label]) -> list[str]:
        return ["prediction", f"survival_at_{self.horizon:.10g}"]

    def cells(self, made: Predictions, classes: Sequence[Label]) -> list[list[Any]]:
        assert made.scores is not None
        cells: list[list[Any]] = np.column_stack([made.values, made.scores[:, -1]]).tolist()
        return cells

    def survival_at(self, made: Predictions, times: Any) -> Floats:
        return self.survival(made.values, self.checked(times))

    def checked(self, times: Any) -> Floats:
        """A user's times, or the horizon. Times beyond the follow-up are refused."""
        given = np.atleast_1d(self.horizon if times is None else times)
        numeric = given.ndim == 1 and given.dtype.kind in "iuf"
        if not (numeric and ((given >= 0) & (given <= self.last)).all()):
            raise InputError(
                f"times must be numbers from 0 to {self.last}, the study's longest follow-up."
            )
        return given.astype(np.float64)


@storable("subdistribution-hazard")
@dataclass(frozen=True)
class SubdistributionHazard(Hazard):
    """The same under competing risks, where survival is 1 less the cumulative incidence."""

    name = "log-subdistribution-hazard"
    rule = (
        "The sum is the risk score of a Fine-Gray model: the higher, the likelier the event. The "
        "chance of the event by a time, its cumulative incidence, is 1 - (1 - b) ^ exp(sum), where "
        "b is the baseline cumulative incidence at that time."
    )

    def column_names(self, classes: Sequence[Label]) -> list[str]:
        return ["prediction", f"cumulative_incidence_at_{self.horizon:.10g}"]

    def cells(self, made: Predictions, classes: Sequence[Label]) -> list[list[Any]]:
        return [[risk, 1 - free] for risk, free in super().cells(made, classes)]


class HazardFitter(LinkFitter):
    """Fits the links of a survival target.

    Candidates are judged over most of the follow-up, so that --horizon changes no choice.
    """

    # Even a good model of censored times saves only a tenth or so of the loss of guessing.
    widest_margin = 0.005
    rescales = True

    def __init__(self, training: Target, held_out: Ints, metric: Metric, logged: bool = False):
        super().__init__(training, held_out, metric, logged)
        self.as_given = training.at_horizon(training.horizon or 0.0).take(held_out)
        late = late_time(training.y, training.events, training.ended)
        self.target = training.at_horizon(late).take(held_out)
        self.evidence = int(training.unit_counts[-1])
        self._link = Hazard if training.competing is None else SubdistributionHazard

    @classmethod
    def check_log_target(cls, task: Task) -> None:
        raise InputError("--log-target does not go with --event: only the times' order is fitted.")

    def fit(self, learner: Learner, scores: Floats) -> Hazard:
        return self._link.of(scores[..., 0], self.target, self.repeats)

    def final(self, candidate: Candidate) -> Hazard:
        """The link at the study's horizon. A plain Cox model is not shrunk if that gains little."""
        scores, limit = candidate.scores, candidate.ordinary_limit
        unscaled = limit is not None and self._unscaled_loss(scores) < limit
        return self._link.of(scores[:, 0], self.as_given, self.repeats, rescale=not unscaled)

    def recalibrated(self, link: Link, scores: Floats, rescale: bool) -> tuple[Link, Refit]:
        """Cox's slope on the risk score, and the baseline that goes with it."""
        assert isinstance(link, Hazard)
        risks = link.risks(scores[:, 0])
        fitted = fit_cox(risks[:, None] - risks.mean(), self.as_given) if rescale else None
        refit = Refit(max(float(fitted.coefficients[0]), 0.0) if fitted else None, np.empty(0))
        new = type(link).of(refit.factor * risks, self.as_given, rescale=False)
        slope, offset = refit.factor * link.slope, refit.factor * (link.offset - risks.mean())
        return replace(new, slope=np.asarray(slope), offset=np.asarray(offset)), refit

    def predictions(self, outputs: Floats) -> Predictions:
        return Hazard.of(outputs[:, 0], self.as_given, self.repeats).predictions(outputs[:, :1])

    def _unscaled_loss(self, scores: Floats) -> float:
        """The loss of these scores, (rows, 1), taken as log relative hazards as they stand."""
        hazard = Hazard.of(scores[:, 0], self.target, self.repeats, rescale=False)
        return float(self.row_losses(hazard.outputs(scores)) @ (self.weights / self.weights.sum()))
