"""The measures of predicted survival: calibration at the horizon, and proportional hazards."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.special import chdtrc

from fewfold.arrays import Floats, Ints
from fewfold.assessment.estimate import LEVEL, Estimate, t_quantile
from fewfold.assessment.measures.base import Counts, Measures
from fewfold.assessment.measures.calibration import (
    HELD_OUT,
    LATER_ROWS_FACTOR,
    NOTABLE_INTERCEPT,
    Expected,
    unjudged,
)
from fewfold.assessment.serial import serial_factor
from fewfold.data.censoring import aalen_johansen, kaplan_meier, risk_table
from fewfold.data.risk_sets import RiskSets
from fewfold.data.target import Target
from fewfold.data.task import Label
from fewfold.errors import InputError, counted
from fewfold.learners.survival.likelihood import newton
from fewfold.ledger.records import Header
from fewfold.metrics import Predictions
from fewfold.metrics.survival import HARRELL_C
from fewfold.options import Assessing

_FEWEST_EVENTS, _FEWEST_FOR_A_TREND = 10, 20
_PENALTY = 1e-3


class SurvivalMeasures(Measures):
    ranking = HARRELL_C
    over_kept = ("harrell_c", "horizon_brier")
    importance_loss = "brier"
    later_rows_factor = LATER_ROWS_FACTOR
    can_bootstrap = False
    flags = ("target", "--event")
    undefined_score = f"{Measures.undefined_score}, or not followed to the horizon"

    def check(self, target: Target, options: Assessing) -> None:
        events = len(np.unique(target.units[target.events]))
        if events < _FEWEST_EVENTS:
            noun = "group" if target.shares_units else "row"
            raise InputError(
                f"the event was seen in {counted(events, noun)}, too few to hold any out. A "
                f"survival study needs at least {_FEWEST_EVENTS}. Check which value --event "
                "takes for the event."
            )
        if np.ptp(target.y) == 0:
            raise InputError(
                "every row has the same follow-up time. Study the event as the --target."
            )
        if options.bootstraps:
            raise InputError(
                f"--assess {options.assess} has no agreed form for censored times. Use --assess cv."
            )

    def outcome(self, header: Header) -> str:
        return "survival" if header.target.competing is None else "a cumulative incidence"

    def calibration_slope(
        self, target: Target, rows: Ints, made: Predictions, factor: float
    ) -> Estimate | None:
        return hazard_slope(target.take(rows), made, factor)

    def calibration_in_the_large(
        self, target: Target, rows: Ints, made: Predictions, factor: float
    ) -> dict[str, Estimate | None]:
        ratio = observed_over_expected_risk(target.take(rows).by_site, made, factor)
        return {"observed_over_expected": ratio}

    def observed_expected(
        self, tested: Target, classes: Sequence[Label], made: Predictions
    ) -> list[Expected]:
        """The risk by the horizon; nothing where no row was followed that far."""
        if (seen := observed_risk(tested)) is None:
            return []
        one = unjudged(None, seen.value, risk_at_horizon(made).mean())
        one["horizon"] = float(tested.score_times[-1])
        ratio = observed_over_expected_risk(tested, made, 1.0)
        if ratio and ratio.low <= 1 <= ratio.high:
            one["verdict"] = "within chance"
        elif ratio:
            one["verdict"] = "too low" if ratio.value > 1 else "too high"
            one["notable"] = bool(abs(np.log(ratio.value)) >= NOTABLE_INTERCEPT)
        return [one]

    def residuals(self, truth: Target, made: Predictions) -> Floats:
        """Observed less predicted survival to the horizon."""
        assert made.scores is not None
        missed: Floats = ~(truth.events & (truth.y <= truth.score_times[-1])) - made.scores[:, -1]
        return missed

    def on_its_own(self, part: Target) -> Target:
        """These rows with censoring weights of their own, since each site has its own pattern."""
        return part if part.horizon is None else part.at_horizon(part.horizon)

    def unscorable(self, header: Header, part: Target) -> str | None:
        return None if part.events.any() else "none of its rows had the event"

    def counts(self, target: Target) -> Counts:
        return {"events": int(target.events.sum())}

    def direction(self, header: Header, code: float) -> str:
        if header.target.competing is not None:
            return f"higher with {'more' if code > 0 else 'less'} risk of the event"
        return f"higher with {'shorter' if code > 0 else 'longer'} survival"

    def effect_outputs(self, made: Predictions) -> Floats:
        return risk_at_horizon(made)[..., None]

    def effect_names(self, header: Header) -> list[str]:
        return [f"risk by {header.target.horizon:,.10g}"]


class Proportionality(TypedDict):
    """The calibration slope of the risk score before and after `split`, the median event time.

    p_value: of no trend in the Schoenfeld residuals over the events' order.
    """

    p_value: float
    split: float
    early: float
    late: float


class _Fitted(NamedTuple):
    """A Cox model of one variable. `schoenfeld` and `variances` are by event, in order of time."""

    slope: float
    scores: Floats
    schoenfeld: Floats
    variances: Floats


def risk_at_horizon(predictions: Predictions) -> Floats:
    assert predictions.scores is not None
    return 1 - predictions.scores[..., -1]


def hazard_slope(tested: Target, predictions: Predictions, factor: float) -> Estimate | None:
    """The Cox slope on log(-log S): below 1, the predicted risks are too extreme.

    `tested` has a row for each prediction. None where the predictions hardly vary.
    """
    assert predictions.scores is not None
    x = np.log(-np.log(np.clip(predictions.scores[:, -1], 1e-300, 1 - 1e-12)))
    if predictions.values.std() <= 0.1 or x.std() <= 0.1 or not tested.events.any():
        return None
    fitted = _fitted(x, RiskSets.of(tested))
    if (information := float(fitted.variances.sum())) <= 1e-6:
        return None
    # With few events the robust variance is often too small by luck.
    plain = len(tested) / len(np.unique(np.column_stack([tested.units, tested.y]), axis=0))
    variance = max(_by_unit(tested, fitted.scores / information), plain / information)
    reach = t_quantile(tested.n_units) * float(np.sqrt(factor * variance))
    return Estimate(fitted.slope, fitted.slope - reach, fitted.slope + reach, LEVEL, HELD_OUT)


def observed_over_expected_risk(
    tested: Target, predictions: Predictions, factor: float
) -> Estimate | None:
    """The observed risk by the horizon, over the mean predicted risk."""
    horizon, chances = tested.score_times[-1], risk_at_horizon(predictions)
    free, influence = _free_of_event(tested)
    if not (tested.followed_to_horizon and 0 < free < 1 and chances.any()):
        return None
    influence /= 1 - free
    influence -= (chances - chances.mean()) / chances.sum()
    events = len(np.unique(tested.units[tested.events & (tested.y <= horizon)]))
    variance = factor * (_by_unit(tested, influence) + 1 / events**2)
    stretch = float(np.exp(min(t_quantile(tested.n_units) * np.sqrt(variance), 50.0)))
    ratio = (1 - free) / float(chances.mean())
    return Estimate(ratio, ratio / stretch, ratio * stretch, LEVEL, HELD_OUT)


def observed_risk(tested: Target) -> Estimate | None:
    """The risk by the horizon, with a log-log interval; None past the last time."""
    horizon, (free, influence) = tested.score_times[-1], _free_of_event(tested)
    if tested.y.max() < horizon and kaplan_meier(tested.y, tested.ended).at(horizon) > 0:
        return None
    if free in (0.0, 1.0):  # The exact binomial limit, on the rows whose end is known.
        known = np.unique(tested.units[tested.ended | (tested.y >= horizon)])
        limit = ((1 - LEVEL) / 2) ** (1 / len(known))
        low, high = (0.0, 1 - limit) if free else (limit, 1.0)
        return Estimate(1 - free, low, high, LEVEL, "exact")
    error = np.sqrt(_by_unit(tested, influence)) / (-free * np.log(free))
    stretch = float(np.exp(min(t_quantile(tested.n_units) * error, 50.0)))
    return Estimate(
        1 - free, 1 - free ** (1 / stretch), 1 - free**stretch, LEVEL, estimator(tested)
    )


def estimator(target: Target) -> str:
    """The name of the estimate of observed risks."""
    return "Kaplan-Meier" if target.competing is None else "Aalen-Johansen"


def proportionality(tested: Target, risks: Floats) -> Proportionality | None:
    """Grambsch and Therneau's (1994) test of the risk score, for rows that each appear once."""
    times = np.sort(tested.y[tested.events])
    if len(times) < _FEWEST_FOR_A_TREND or risks.std() <= 0.1:
        return None
    sets, split = RiskSets.of(tested), float(np.median(times))
    fitted, late = _fitted(risks, sets), tested.y[sets.order] > split
    order = (np.searchsorted(times, times, "left") + np.searchsorted(times, times, "right")) / 2
    order -= order @ fitted.variances / fitted.variances.sum()
    if not sets.events[late].any():
        return None
    # A group's rows may be copies of one another.
    crowding = len(times) / len(np.unique(tested.units[tested.events]))
    statistic = (order @ fitted.schoenfeld) ** 2 / (order**2 @ fitted.variances) / crowding
    return {
        "p_value": float(chdtrc(1, statistic)),
        "split": split,
        "early": _fitted(risks, sets.only(~late)).slope,
        "late": _fitted(risks, sets.only(late)).slope,
    }


def _fitted(x: Floats, sets: RiskSets) -> _Fitted:
    x = x[sets.order] - x.mean()
    slope = float(newton(x[:, None], sets, _PENALTY, np.zeros(1))[0])
    here = sets.at(slope * x)
    means, squares = here.means(np.column_stack([x, x**2])).T
    # Each row's score residual (Lin and Wei 1989).
    weights = np.exp(slope * x - (slope * x).max())
    scores = weights * sets.received(means / sets.sums(weights)) - x * here.expected
    scores[sets.events] += x[sets.events] - means
    return _Fitted(
        slope, scores[np.argsort(sets.order)], x[sets.events] - means, squares - means**2
    )


def _free_of_event(tested: Target) -> tuple[float, Floats]:
    """1 less the observed risk by the horizon, and each row's influence on that risk.

    A row acts through the event's own rate, and through the share left to have it. With nothing
    competing, the influences give Greenwood's formula.
    """
    horizon, curve = tested.score_times[-1], aalen_johansen(tested.y, tested.events, tested.ended)
    times, at_risk, ended, _ = risk_table(tested.y, tested.ended)
    places: Ints = np.searchsorted(times, tested.y)
    events, free = np.bincount(places, tested.events), float(curve.at(horizon))
    direct = (times <= horizon) * kaplan_meier(tested.y, tested.ended).just_before(times) / at_risk
    later = np.maximum(curve.at(times) - free, 0.0) / np.maximum(at_risk - ended, 1.0)
    expected = np.cumsum((direct * events - later * ended) / at_risk)
    return free, tested.events * direct[places] - tested.ended * later[places] - expected[places]


def _by_unit(tested: Target, influence: Floats) -> float:
    sums = np.bincount(tested.units, influence)
    between = float(sums @ sums) * tested.n_units / max(tested.n_units - 1, 1)
    return between * serial_factor(tested, influence)
