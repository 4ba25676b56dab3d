import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

import fewfold
from fewfold.diagnostics import comparison_models, learning_curve, table_statistics
from fewfold.diagnostics.learning_curve import LearningCurvePoint
from fewfold.ledger.records import JobKind
from tests.report.reading import both_pages
from tests.tables import as_frame, planted

SMALL = {"select": "anova", "learn": "ridge", "jobs": 1, "quiet": True}


def failures(study):
    return [w["message"] for w in study.result["warnings"] if w["code"] == "failed-diagnostic"]


def test_groups_reach_every_diagnostic():
    X, y = planted(rows=60, features=8, useful=0)
    subject = np.repeat(np.arange(60), 4)
    X = X[subject] + np.random.default_rng(1).normal(0, 0.01, (240, 8))
    frame = as_frame(X, y[subject], subject=subject)
    study = fewfold.study(frame, "y", group="subject", repeats=1, **SMALL)
    found = study.diagnostics
    assert not failures(study)
    assert found["bayes"]["bounds"]["nearest_neighbour"]["upper"] > 0.3
    assert found["remedies"]["bagging"]["committee_error"] > 0.3
    assert found["dimensionality"]["knn"]["before"] > 0.3
    assert found["decomposition"]["total"] > 0.3
    for point in study._ledger.records(JobKind.LEARNING_CURVE, LearningCurvePoint):
        assert not set(subject[point.resample.train]) & set(subject[point.resample.test])


def test_under_time_every_point_of_the_learning_curve_trains_on_the_past():
    study = fewfold.study(as_frame(*planted(rows=120), day=range(120)), "y", time="day", **SMALL)
    points = [
        point.resample
        for point in study._ledger.records(JobKind.LEARNING_CURVE, LearningCurvePoint)
    ]
    assert not failures(study)
    assert len(study.diagnostics["learning_curve"]["points"]) == len(points) == 3
    assert all(point.train.max() < point.test.min() for point in points)
    assert study.diagnostics["bayes"]["bounds"]["spanning_tree"] is None


def test_the_confusion_matrix_is_that_of_the_outer_predictions():
    X, y = planted(rows=90, classes=3, shift=1.0)
    study = fewfold.study(as_frame(X, y), "y", effort="quick", **SMALL)
    outer = study._ledger.outer
    truth = np.concatenate([y[r.test] for r in outer])
    called = np.concatenate([r.picks["procedure"].predictions.values for r in outer])
    found = [row["predicted_as"] for row in study.diagnostics["classes"]]
    assert found == confusion_matrix(truth, called).tolist()
    assert study.diagnostics["fit"]["held_out"] == pytest.approx(1 - study.estimate.value)
    assert study.diagnostics["learning_curve"] is None  # too costly for this effort


def test_remedies_help_where_theory_says_that_they_must():
    X, y = planted(rows=60, features=52, classes=0, shift=1.0)
    remedies = fewfold.study(as_frame(X, y), "y", effort="quick", **SMALL).diagnostics["remedies"]
    assert remedies["regularisation"]["after"] < remedies["regularisation"]["before"] / 1.5
    bagging = remedies["bagging"]
    shared = bagging["correlation"] + (1 - bagging["correlation"]) / bagging["members"]
    ratio = (bagging["committee_error"] / bagging["member_error"]) ** 2
    assert ratio == pytest.approx(shared, abs=0.05)
    assert remedies["boosting"]["training"][-1] < remedies["boosting"]["training"][0]


def test_a_failed_diagnostic_is_reported_and_the_study_goes_on(monkeypatch, tmp_path):
    def broken(*arguments):
        raise ArithmeticError("no answer")

    monkeypatch.setattr(table_statistics, "squared_distances", broken)
    monkeypatch.setattr(comparison_models._Fitter, "_bagging", broken)
    monkeypatch.setattr("fewfold.diagnostics.errors.missed_rows", broken)
    monkeypatch.setattr("fewfold.report.figures.predictions._roc", lambda curves: broken())
    study = fewfold.study(as_frame(*planted()), "y", out=tmp_path, effort="quick", **SMALL)
    assert study.estimate.value > 0.7
    assert len(failures(study)) == 4
    assert study.diagnostics["remedies"]["bagging"] is None
    assert study.diagnostics["remedies"]["boosting"] is not None
    assert "roc&#34; failed with ArithmeticError" in both_pages(tmp_path)


def test_a_diagnostic_out_of_memory_stops_the_study(monkeypatch):
    monkeypatch.setattr(table_statistics, "squared_distances", lambda *_: np.empty(2**57))
    with pytest.raises(fewfold.InputError, match='"table" ran out of memory'):
        fewfold.study(as_frame(*planted()), "y", assess="none", **SMALL)


def test_a_negative_seed_serves_the_learning_curve_and_a_dry_run(monkeypatch):
    monkeypatch.setattr(learning_curve, "_MOST_TEST_ROWS", 30)
    frame, options = as_frame(*planted(rows=60, features=5)), {"seed": -1, "repeats": 1, **SMALL}
    assert fewfold.study(frame, "y", **options).diagnostics["learning_curve"] is not None
    assert fewfold.study(frame, "y", dry_run=True, **options).seconds > 0
