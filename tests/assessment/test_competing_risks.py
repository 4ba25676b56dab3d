"""Fits and measures under competing risks, and at the horizon.

The reference values are for `competing_risks(200)`, from R: cmprsk 2.2.12 (`crr`, `cuminc`),
survival 3.8.12 (`finegray` with `coxph`, `survfit`, `concordance` with competing events moved past
the last time), riskRegression 2026.03.11 (`Score`) and pec (`cindex`).
"""

from dataclasses import replace

import numpy as np
import pytest

from fewfold.assessment.estimate import t_quantile
from fewfold.assessment.external import whole
from fewfold.assessment.measures.survival import hazard_slope, observed_risk
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.risk_sets import RiskSets
from fewfold.data.target import Target
from fewfold.diagnostics.calibration import curves
from fewfold.learners.survival.forest import SurvivalForest
from fewfold.learners.survival.likelihood import fit_slopes
from fewfold.metrics import METRICS, Predictions
from fewfold.procedure.links.survival import Hazard
from tests.survival_tables import competing_risks

TABLE = competing_risks(200)
X = TABLE[["marker", "age"]].to_numpy()
RISKS = X @ [0.8, -0.4]
MADE = Predictions(RISKS, np.exp(-np.outer(np.exp(RISKS), 0.08 * np.arange(1, 6))))


def target_of(table, horizon=0.8, tied=False):
    times = np.ceil(table.time * 10) / 10 if tied else table.time
    target = Target.censored(times, table.status == "relapse")
    return replace(target, competing=np.array(table.status == "death")).at_horizon(horizon)


@pytest.mark.parametrize(
    ("tied", "slopes", "likelihood"),
    [
        (False, [0.744676650, -0.376740567], -349.141566),
        (True, [0.750197267, -0.373386483], -350.26891),
    ],
)
def test_the_fit_is_rs_fine_gray_model(tied, slopes, likelihood):
    target = target_of(TABLE, tied=tied)
    assert fit_slopes(X, target) == pytest.approx(slopes, abs=1e-6)
    sets = RiskSets.of(target)
    assert sets.at((X @ slopes)[sets.order]).value == pytest.approx(likelihood, abs=1e-5)


def test_the_predicted_incidence_is_that_of_crr():
    scores = X @ fit_slopes(X, target_of(TABLE))
    outputs = Hazard.of(scores, target_of(TABLE), rescale=False).outputs(scores[:2, None])
    assert 1 - outputs[:, -1] == pytest.approx([0.434497478, 0.369761600], abs=1e-6)


@pytest.mark.parametrize(
    ("tied", "risk", "error"), [(False, 0.3945845835, 0.03766002), (True, 0.388788696, 0.03736922)]
)
def test_the_observed_risk_and_its_error_are_those_of_survfit(tied, risk, error):
    found = observed_risk(target_of(TABLE, tied=tied))
    assert (found.value, found.method) == (pytest.approx(risk), "Aalen-Johansen")
    reach = t_quantile(200) * error * np.sqrt(200 / 199) / ((risk - 1) * np.log(1 - risk))
    assert found.high == pytest.approx(1 - (1 - risk) ** np.exp(reach))


@pytest.mark.parametrize(
    ("metric", "tied", "value"),
    [
        ("harrell_c", False, 0.723796549),
        ("harrell_c", True, 0.73515219),
        ("uno_c", False, 0.720006016),
        ("horizon_auc", False, 0.767116479),
        ("horizon_auc", True, 0.763249837),
        ("horizon_brier", False, 0.190309444),
        ("horizon_brier", True, 0.191156834),
    ],
)
def test_the_metrics_are_those_of_r(metric, tied, value):
    target = target_of(TABLE, 0.85 if tied else 0.8, tied)
    assert METRICS[metric].score(target, MADE) == pytest.approx(value, abs=1e-8)


def test_the_calibration_slope_is_that_of_r():
    assert hazard_slope(target_of(TABLE), MADE, 1.0).value == pytest.approx(0.934322, abs=1e-4)


def test_without_competing_events_the_auc_is_that_of_r_and_of_scikit_survival():
    target = replace(target_of(TABLE), competing=None).at_horizon(0.8)
    assert METRICS["horizon_auc"].score(target, MADE) == pytest.approx(0.650741459, abs=1e-8)


def test_on_the_last_day_of_complete_follow_up_the_measures_are_those_of_two_classes():
    status = TABLE.status.replace("censored", "death").where(TABLE.time <= 0.5, "censored")
    target = target_of(TABLE.assign(time=TABLE.time.clip(upper=0.5), status=status), 0.5)
    had, chances = target.events, 1 - MADE.scores[:, -1]
    auc = (RISKS[had, None] > RISKS[~had]).mean()
    assert METRICS["horizon_auc"].score(target, MADE) == pytest.approx(auc)
    assert METRICS["horizon_brier"].score(target, MADE) == pytest.approx(
        np.mean((had - chances) ** 2)
    )
    assert observed_risk(target).value == pytest.approx(had.mean())
    curve, treated = curves(target, (), whole(MADE))["decision_curve"], chances >= 0.2
    benefit = np.mean(treated * np.where(had, 1, -0.25))
    assert curve["model"][curve["threshold"].index(0.2)] == pytest.approx(benefit, abs=1e-6)


def test_under_censoring_treating_all_finds_the_observed_risk():
    curve = curves(target_of(TABLE, tied=True), (), whole(MADE))["decision_curve"]
    benefit = 0.388788696 - (1 - 0.388788696) / 4
    assert curve["treat_all"][curve["threshold"].index(0.2)] == pytest.approx(benefit, abs=1e-6)


def test_a_forest_sees_that_what_hastens_the_competing_event_lowers_the_risk():
    table = competing_risks(600, seed=1)
    ages = table[["age"]].to_numpy()
    fit = SurvivalForest(members=20).fit(Encoded.of(ages, target_of(table)), {}, 0)
    assert np.corrcoef(ages[:, 0], fit.scores(ages)[:, 0])[0, 1] < -0.5
