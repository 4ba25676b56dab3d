"""A study with competing risks, from the table to the page."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.api.rank import rank
from fewfold.options import Options
from tests.api.test_survival_study import run_onnx, words
from tests.report.reading import both_pages
from tests.survival_tables import competing_risks

ENDINGS = {"event": "status=relapse", "competing": "death"}
OPTIONS = ENDINGS | {"horizon": 0.8, "effort": "quick", "jobs": 1, "quiet": True}
OPTIONS |= {"learn": "cox", "select": "cox-score", "max_features": 2}
TABLE, NEW = competing_risks(200), competing_risks(400, seed=1)
UNTRUE = r"event-free|(?<!reverse )Kaplan|[Ss]urvival(?! data)|(?<!of )Cox regression|the hazard"


def run(frame, **options):
    return fewfold.study(frame, "time", **(OPTIONS | options))


@cache
def reference():
    return run(TABLE, test=NEW)


def test_the_risks_are_the_true_cumulative_incidences():
    relapse, death = np.exp(0.8 * NEW[["marker", "age"]].to_numpy().T)
    true = relapse / (relapse + death) * -np.expm1(-0.8 * (relapse + death))
    risks = 1 - reference().predict_survival(NEW)[:, 0]
    assert set(reference().features) == {"marker", "age"}
    assert abs(risks.mean() - true.mean()) < 0.03 and np.abs(risks - true).mean() < 0.06


def test_the_equation_and_every_export_give_those_risks(tmp_path):
    study, chances = reference(), reference().predict_survival(NEW)[:, 0]
    terms = study.coefficients.set_index("feature")
    assert "hazard_ratio" not in terms and terms.subdistribution_hazard_ratio["age"] < 1
    sums = terms.coefficient[""] + NEW[terms.index[1:]] @ terms.coefficient.iloc[1:]
    baseline = {
        row["time"]: row["survival"] for row in study.result["equation"]["baseline_survival"]
    }
    np.testing.assert_allclose(baseline[0.8] ** np.exp(sums), chances)
    np.testing.assert_array_equal(study.estimator.predict_survival(NEW)[:, 0], chances)
    study.export(tmp_path / "model.onnx")
    made = run_onnx(tmp_path / "model.onnx", NEW)
    np.testing.assert_allclose(made["cumulative_incidence"], 1 - chances, atol=1e-9)


def test_the_stored_study_speaks_of_incidence_and_validates_as_it_tested(tmp_path):
    reference().save(tmp_path / "study")
    study = fewfold.load(tmp_path / "study")
    page = words(both_pages(tmp_path / "study"))
    for text in (" ".join(repr(study).split()), page):
        assert '75 competing events ("death")' in text and "Fine-Gray regression" in text
        assert not re.findall(UNTRUE, text)
    assert {"decision-curve", "test-decision-curve"} <= set(study.figures) and "failed" not in page
    everyone = study.result["diagnostics"]["survival"]["everyone"]
    assert everyone["observed"]["value"] == pytest.approx(0.394584584)  # R's cuminc.
    made = pd.read_csv(tmp_path / "study" / "predictions.csv").query("role == 'separate-test'")
    assert np.array_equal(made.competing_event, NEW.status == "death")
    np.testing.assert_allclose(
        made["cumulative_incidence_at_0.8"], 1 - study.predict_survival(NEW)[:, 0]
    )
    assert study.validate(NEW)["performance"] == study.result["test_performance"]


def test_choose_and_compare_need_the_same_competing_events():
    chosen = reference().choose(TABLE, size=1, jobs=1, quiet=True, test=NEW)
    found = fewfold.compare(reference(), chosen, metric="horizon_auc")
    values = (
        study.result["performance"]["horizon_auc"]["value"] for study in (reference(), chosen)
    )
    assert found["difference"]["value"] == pytest.approx(np.subtract(*values))
    other = TABLE.assign(
        status=TABLE.status.mask(TABLE.status.eq("death") & (TABLE.age < 0), "censored")
    )
    with pytest.raises(fewfold.InputError, match="its events differ"):
        reference().choose(other, size=1, jobs=1)
    with pytest.raises(fewfold.InputError, match="same --competing"):
        fewfold.compare(reference(), run(other, assess="none"))


def test_a_held_out_sites_outcomes_change_no_fit():
    frame = TABLE.assign(ward=np.arange(200) % 4, patient=np.arange(200) % 100)
    before = run(frame, site="ward", group="patient")._ledger.outer[0]
    frame.loc[before.test, "status"] = frame.status[before.test].replace("death", "censored")
    after = run(frame, site="ward", group="patient")._ledger.outer[0]
    then, now = (split.picks["procedure"].predictions.scores for split in (before, after))
    np.testing.assert_array_equal(then, now)


def test_associations_are_of_the_subdistribution_hazard():
    found = rank(TABLE, "time", None, Options.of(**ENDINGS), adjust=["marker"])
    assert found.columns["feature"][0] == "age"
    assert found.columns["effect"][0] == pytest.approx(-0.376740567, abs=1e-5)  # R's crr.
    assert any("subdistribution hazard ratio" in notice.message for notice in found.notices)


def test_choose_keeps_a_default_horizon_that_an_earlier_release_chose(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fewfold.data.reading.horizon._round_time", lambda *_: 0.31234)
        study = run(TABLE, horizon=None, assess="none")
    chosen = study.choose(TABLE, size=1, jobs=1, quiet=True)
    assert chosen.result["follow_up"]["horizon"] == 0.31234


@pytest.mark.filterwarnings("ignore:in the test table")
def test_the_published_validation_of_recurrence_is_matched(data_folder):
    """Van Geloven et al. (2022) give a C of 0.71, and 0.81 for observed over expected."""
    train, test = (data_folder / "projects" / f"recurrence_{n}.rds" for n in ("train", "test"))
    options = {"event": "status=rec", "competing": "nmrec", "drop": ["id", "status_num"]}
    options["select"] = "none"  # Their model has all four features.
    study = run(train, test=test, assess="none", horizon=5, max_features=None, **options)
    found = study.result["test_performance"]
    assert found["uno_c"]["value"] == pytest.approx(0.71, abs=0.015)
    assert found["observed_over_expected"]["value"] == pytest.approx(0.81, abs=0.02)
