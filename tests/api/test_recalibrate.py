"""`recalibrate`: against plain NumPy fits, and as a study like any other."""

import json
import shlex
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp

import fewfold
from benchmarks import recalibration as simulation
from tests.clinic_tables import KINDS, cohort, fitted
from tests.stored.test_stored import expected, leaves

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
NEW = cohort(300, seed=1, shift=-0.8, slope=0.6)
original = cache(fitted)


@cache
def recalibrated(kind):
    return original(kind).recalibrate(NEW)


def best(loss, count):
    return minimize(loss, np.eye(count)[-1], method="BFGS", options={"gtol": 1e-7}).x


def logistic(x, y, weights=1.0, slope=None):
    def sums(b):
        return b[0] + (slope or b[1]) * x

    return expit(
        sums(best(lambda b: np.mean(weights * (np.logaddexp(0, sums(b)) - y * sums(b))), 2))
    )


def risks(study, table):
    return study.predict_proba(table)[:, 1]


def test_two_classes_get_the_logistic_recalibration():
    old, new = original("two"), recalibrated("two")
    x, y = logit(risks(old, NEW)), NEW["ill"].to_numpy() == "yes"
    np.testing.assert_allclose(risks(new, NEW), logistic(x, y), atol=1e-5)
    told = new.result["recalibration"]
    np.testing.assert_allclose(logit(risks(new, NEW)), told["intercepts"][0] + told["slope"] * x)
    assert told["slope"] == pytest.approx(told["performance_before"]["calibration_slope"]["value"])


def test_the_intercept_is_that_of_the_positive_class():
    old = fitted("two", positive="no")
    new = old.recalibrate(NEW)
    told, (x, y) = new.result["recalibration"], (logit(1 - risks(s, NEW)) for s in (old, new))
    np.testing.assert_allclose(y, told["intercepts"][0] + told["slope"] * x)


def test_few_events_refit_the_intercept_alone_and_weights_count():
    few = NEW[:90]
    new = original("two").recalibrate(few, weights="stands_for")
    x, y = logit(risks(original("two"), few)), few["ill"].to_numpy() == "yes"
    wanted = logistic(x, y, few["stands_for"].to_numpy(), slope=1.0)
    np.testing.assert_allclose(risks(new, few), wanted, atol=1e-5)
    assert new.result["recalibration"]["slope"] is None and "stays at 1" in " ".join(
        repr(new).split()
    )


def test_three_classes_get_an_intercept_each_and_one_slope():
    logs, truth = np.log(original("three").predict_proba(NEW)), pd.get_dummies(NEW["grade"]).values

    def chances(b):
        sums = b[2] * logs + [0, *b[:2]]
        return sums - logsumexp(sums, axis=1, keepdims=True)

    wanted = np.exp(chances(best(lambda b: -chances(b)[truth].mean(), 3)))
    np.testing.assert_allclose(recalibrated("three").predict_proba(NEW), wanted, atol=1e-5)


def test_numbers_and_counts_get_their_own_regressions():
    x = original("number").predict(NEW)
    wanted = np.polyval(np.polyfit(x, NEW["level"], 1), x)
    np.testing.assert_allclose(recalibrated("number").predict(NEW), wanted)
    x = original("logged").predict(NEW)
    wanted = x ** np.polyfit(np.log(x), np.log(NEW["cost"]), 1)[0]
    wanted *= NEW["cost"].sum() / wanted.sum()
    np.testing.assert_allclose(recalibrated("logged").predict(NEW), wanted)
    years, y = NEW["years"].to_numpy(), NEW["visits"].to_numpy()
    X = np.column_stack([np.ones(len(y)), np.log(original("count").predict(NEW) / years)])
    wanted = years * np.exp(X @ best(lambda b: np.mean(years * np.exp(X @ b) - y * (X @ b)), 2))
    np.testing.assert_allclose(recalibrated("count").predict(NEW), wanted, rtol=1e-4)


def test_survival_gets_coxs_slope_and_breslows_baseline():
    table = NEW.assign(months=NEW["months"] + np.linspace(0, 0.5, len(NEW)))
    x, times = original("survival").predict(table), table["months"].to_numpy()
    died = table["died"].to_numpy() == 1
    at_risk = times[None] >= times[died, None]
    slope = best(lambda b: np.mean(np.log(at_risk @ np.exp(b * x)) - b * x[died]), 1)
    baseline = (1 / (at_risk @ np.exp(slope * x)))[times[died] <= 8].sum()
    found = original("survival").recalibrate(table).predict_survival(table)[:, 0]
    np.testing.assert_allclose(found, np.exp(-baseline * np.exp(slope * x)), atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_every_form_of_the_new_model_agrees_and_is_calibrated(kind, tmp_path):
    # A second recalibration starts from a link that has a slope already.
    study = recalibrated(kind).recalibrate(later := cohort(200, seed=2, shift=0.7))
    direct = original(kind).recalibrate(later)
    method = {"ill": "predict_proba", "grade": "predict_proba", "months": "predict_survival"}
    method = method.get(KINDS[kind][0], "predict")
    made = getattr(study, method)(later)
    np.testing.assert_allclose(made, getattr(direct, method)(later), rtol=1e-5)
    np.testing.assert_allclose(getattr(study.estimator, method)(later), made)
    study.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    inputs = {one.name: later[[one.name]].to_numpy() for one in session.get_inputs()}
    np.testing.assert_allclose(session.run(None, inputs)[method != "predict"].ravel(), made.ravel())
    np.testing.assert_allclose(by_equation(study, later).ravel(), made.ravel())
    before, after = (
        one.validate(later, accept="test-overlap-rows") for one in (recalibrated(kind), study)
    )
    assert before["verdict"]["calibration"] in ("too low", "too high")
    assert after["verdict"]["calibration"] == "no clear error"


def by_equation(study, table):
    equation, terms = study.result["equation"], study.coefficients
    values = {"(intercept)": np.ones(len(table))}
    for term in terms.itertuples():
        if term.feature:
            values[term.term] = (table.eval(term.term) * 1.0).clip(term.at_least, term.at_most)
    parts = terms.groupby("class") if "class" in terms else [(None, terms)]
    sums = np.column_stack(
        [sum(t.coefficient * values[t.term] for t in own.itertuples()) for _, own in parts]
    )
    if study.classes:
        sums = np.pad(sums, ((0, 0), (len(study.classes) == 2, 0)))
        return np.exp(sums - logsumexp(sums, axis=1, keepdims=True))
    if "baseline_survival" in equation:
        at_horizon = next(p["survival"] for p in equation["baseline_survival"] if p["time"] == 8)
        return at_horizon ** np.exp(sums)
    scale = table[["years"]].to_numpy() if "exposure" in equation else 1
    return sums if equation["link"] == "identity" else np.exp(sums) * scale


def test_a_forest_is_recalibrated_too():
    old = fitted("two", learn="forest")
    x, y = logit(risks(old, NEW)), NEW["ill"].to_numpy() == "yes"
    np.testing.assert_allclose(risks(old.recalibrate(NEW), NEW), logistic(x, y), atol=1e-5)


def test_each_row_is_scored_by_a_refit_without_its_group():
    study = original("two").recalibrate(NEW, group="family")
    x, y = logit(risks(original("two"), NEW)), NEW["ill"].to_numpy() == "yes"
    for fold in study._ledger.outer[:3]:
        assert not set(NEW["family"][fold.train]) & set(NEW["family"][fold.test])
        wanted = logistic(x, y, np.isin(np.arange(len(y)), fold.train))[fold.test]
        np.testing.assert_allclose(
            fold.picks["procedure"].predictions.scores[:, 1], wanted, atol=1e-5
        )


def test_the_estimate_is_not_optimistic_where_the_training_score_is():
    found = simulation.simulate("two", rows=70, cohorts=6, metric="log_loss")
    assert (found["estimate"] > found["training"]).all()
    assert (found["estimate"] - found["training"]).mean() > 0.01


def test_what_the_order_decides_is_what_validate_found():
    told, found = recalibrated("two").result, original("two").validate(NEW)
    assert told["performance"]["roc_auc"] == found["performance"]["roc_auc"]
    assert told["recalibration"]["performance_before"] == found["performance"]
    assert told["performance"]["brier"]["value"] < found["performance"]["brier"]["value"]
    assert told["rows"] == len(NEW) and not told["leaderboard"] and recalibrated("two").curve.empty


def test_a_given_threshold_stays_and_a_rate_is_met_again():
    assert fitted("two", threshold=0.2).recalibrate(NEW).result["model"][
        "threshold"
    ] == pytest.approx(0.2)
    study = fitted("two", specificity=0.7).recalibrate(NEW)
    well = NEW[NEW["ill"] == "no"]
    assert (study.predict(well) == "no").mean() == pytest.approx(0.7, abs=0.01)
    held_out = study.result["operating_point"]["held_out"]["specificity"]
    assert held_out["value"] == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize("seen", [cohort(), NEW], ids=["original", "new"])
def test_neither_table_passes_for_a_fresh_cohort_afterwards(seen):
    with pytest.raises(fewfold.InputError, match="equal a training row"):
        recalibrated("two").validate(seen)


def test_the_training_table_is_known_even_where_its_features_repeat():
    study = fitted("two", only=["stage"], keep=["stage"], size=1)
    assert study.recalibrate(NEW).features == ["stage"]
    sorted_again, grown = cohort().sort_values("age"), pd.concat([cohort(), NEW])
    for table in (cohort(), sorted_again, cohort()[:160], grown):
        with pytest.raises(fewfold.InputError, match="equal a training row"):
            study.recalibrate(table.reset_index(drop=True))


@pytest.mark.parametrize(
    ("kind", "table", "words"),
    [
        ("two", NEW[:20], "at least 10 rows of the rarest class"),
        (
            "two",
            NEW.assign(ill=NEW["ill"].map({"yes": "no", "no": "yes"})),
            "does not rise|reversed",
        ),
        ("number", NEW.assign(level=20 - NEW["level"]), "does not rise"),
        ("logged", NEW.assign(cost=NEW["cost"].mask(NEW.index == 4, 0)), "0 or less in row 5"),
        ("survival", NEW.assign(months=NEW["months"].clip(upper=7)), "horizon"),
        ("two", cohort(), "equal a training row"),
    ],
)
def test_what_cannot_be_recalibrated_is_refused_by_name(kind, table, words):
    with pytest.raises(fewfold.InputError, match=words):
        original(kind).recalibrate(table)


def test_choose_is_refused_and_compare_pairs_it_with_a_new_study():
    with pytest.raises(fewfold.InputError, match="no search to choose from"):
        recalibrated("two").choose(NEW, size=2)
    refitted = fitted("two", NEW, assess="cv", repeats=1, effort="standard")
    found = fewfold.compare(recalibrated("two"), refitted, metric="brier")
    assert found["verdict"] == "undecided" and found["splits"] >= 5


def test_the_warnings_command_makes_a_folder_that_reopens_and_reports(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    original("two").save("first study")
    pd.concat([NEW.assign(town="B"), cohort(seed=5).assign(town="C")]).to_csv(
        "new.csv", index=False
    )
    warned = cli("validate", "first study", "new.csv", "--where", "town=B").stderr
    command = shlex.split(warned[warned.index("fewfold recalibrate") :].splitlines()[0])
    done, folder = cli(*command[1:]), tmp_path / "first study-recalibrated"
    assert done.returncode == 0 and 'the study "first study", on 300 new rows' in done.stdout
    assert len(done.stdout.splitlines()) <= 30
    np.testing.assert_allclose(risks(fewfold.load(folder), NEW), risks(recalibrated("two"), NEW))
    stored, page = (folder / "result.json").read_text(), (folder / "report.html").read_text("utf-8")
    assert str(tmp_path) not in page and "Original model" in page and "failed with" not in page
    (folder / "result.json").unlink()
    assert cli("report", folder).returncode == 0
    assert json.loads((folder / "result.json").read_text()) == json.loads(stored)
    refused = cli("recalibrate", "first study", "new.csv", "--out", "first study", "--force")
    assert refused.returncode == 2 and "would replace" in refused.stderr


def test_a_stored_recalibration_predicts_and_reports_as_it_did(cli, tmp_path):
    home = Path(__file__).parents[1] / "stored" / "added-recalibrated"
    folder = shutil.copytree(home / "study", tmp_path / "study")
    before = fewfold.load(folder).result
    assert cli("report", folder).returncode == 0
    after = fewfold.load(folder)
    np.testing.assert_allclose(after.predict_proba(home / "new.csv"), expected(home, "study"))
    terms = (result["regression_table"]["fit"]["terms"] for result in (before, after.result))
    assert leaves(next(terms)) == pytest.approx(leaves(next(terms)))
    for part in ("recalibration", "estimate"):
        assert leaves(after.result[part]) == pytest.approx(leaves(before[part]))
