"""Observed curves by predicted risk, for held-out rows or a test table."""

from typing import NotRequired, TypedDict

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.assessment.baselines import constant_guess, guessed
from fewfold.assessment.estimate import EstimateJson, as_json
from fewfold.assessment.external import fixed_scores, whole
from fewfold.assessment.held_out import Made, joined, predictions_of, resampling_method
from fewfold.assessment.intervals import estimate
from fewfold.assessment.measures.survival import (
    Proportionality,
    estimator,
    observed_risk,
    proportionality,
    risk_at_horizon,
)
from fewfold.data.censoring import aalen_johansen
from fewfold.data.kinds import SURVIVAL
from fewfold.data.target import Target
from fewfold.diagnostics.guard import for_kinds
from fewfold.ledger.records import Ledger, Tested
from fewfold.metrics import METRICS

# A Kaplan-Meier curve of fewer events is too rough to check a predicted risk against.
_EVENTS_IN_A_GROUP, _MOST_GROUPS = 20, 4
_MOST_STEPS = 300
_BRIER_SCORES = ("horizon_brier", "integrated_brier")


class RiskGroup(TypedDict):
    """The rows in one band of predicted risk.

    predicted, observed: the risk of the event by the horizon.
    times, survival: the steps of 1 less that observed risk, up to the group's longest follow-up.
    at_risk: the rows still followed, and free of any event, at each of the `ticks`.
    competing: only under competing risks; the rows with a competing event.
    """

    rows: int
    events: int
    predicted: float
    observed: EstimateJson | None
    times: list[float]
    survival: list[float]
    at_risk: list[int]
    competing: NotRequired[int]


class SurvivalJson(TypedDict):
    """The survival diagnostics in result.json.

    groups: of about equal size, lowest risk first; just one where the risks do not differ.
    everyone: all the rows as one group.
    baseline: the Brier scores of giving every row the training rows' curve.
    estimator: of the curves and observed risks: Kaplan-Meier, or else Aalen-Johansen.
    """

    estimator: str
    horizon: float
    ticks: list[float]
    everyone: RiskGroup
    groups: list[RiskGroup]
    proportionality: Proportionality | None
    baseline: dict[str, EstimateJson | None]


@for_kinds(SURVIVAL)
def held_out_survival(ledger: Ledger) -> SurvivalJson:
    found = risk_groups(ledger.header.target, predictions_of(ledger.resamples))
    for name in _BRIER_SCORES:
        scores = constant_guess(ledger, METRICS[name])
        found["baseline"][name] = as_json(estimate(scores, resampling_method(ledger)))
    return found


@for_kinds(SURVIVAL)
def survival_in_test(training: Target, tested: Tested) -> SurvivalJson:
    target = tested.target
    found = risk_groups(target, whole(tested.predictions))
    guess = guessed(training, len(target))
    for name in _BRIER_SCORES:
        scores = fixed_scores(METRICS[name], target, guess)
        found["baseline"][name] = as_json(estimate(scores, "test table", fixed_model=True))
    return found


def risk_groups(target: Target, made: Made) -> SurvivalJson:
    """The rows grouped by predicted risk, with each group's curve.

    Each row counts once, by its first held-out prediction: a mean of several would flatter.
    """
    rows, predictions = joined(made)
    rows, firsts = np.unique(rows, return_index=True)
    tested, predictions = target.take(rows), predictions.take(firsts)
    risks, chances = predictions.values, risk_at_horizon(predictions)
    count = int(np.clip(tested.events.sum() // _EVENTS_IN_A_GROUP, 2, _MOST_GROUPS))
    cuts = np.quantile(risks, np.arange(1, count) / count)
    codes, ticks = np.searchsorted(cuts, risks), round_times(float(tested.y.max()))

    def group(members: Ints) -> RiskGroup:
        return _group(tested.take(members), chances[members], ticks)

    return {
        "estimator": estimator(target),
        "horizon": float(target.score_times[-1]),
        "ticks": ticks.tolist(),
        "everyone": group(np.arange(len(tested))),
        "groups": [group(np.flatnonzero(codes == code)) for code in np.unique(codes)],
        "proportionality": proportionality(tested, risks),
        "baseline": {},
    }


def _group(rows: Target, chances: Floats, ticks: Floats) -> RiskGroup:
    curve = aalen_johansen(rows.y, rows.events, rows.ended)
    thinned = curve.times[:: -(-max(len(curve.times), 1) // _MOST_STEPS)]
    times = np.concatenate([[0.0], thinned, [rows.y.max()]])
    found: RiskGroup = {
        "rows": len(rows),
        "events": int(rows.events.sum()),
        "predicted": float(chances.mean()),
        "observed": as_json(observed_risk(rows)),
        "times": times.tolist(),
        "survival": [1.0, *curve.at(times[1:]).tolist()],
        "at_risk": (rows.y >= ticks[:, None]).sum(axis=1).tolist(),
    }
    if rows.competing is not None:
        found["competing"] = int(rows.competing.sum())
    return found


def round_times(last: float) -> Floats:
    """Up to seven round times for an axis, from 0 to at most `last`."""
    unit = 10 ** np.floor(np.log10(max(last, 1e-300) / 7))
    step = next(unit * factor for factor in (1, 2, 5, 10) if last < 7 * unit * factor)
    return np.array([float(f"{step * count:.3g}") for count in range(int(last // step) + 1)])
