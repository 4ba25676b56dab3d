"""Small or lopsided tables, and what a study then says."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.naive_bayes import GaussianNB

import fewfold
from fewfold.data.target import Target
from fewfold.resampling import bootstraps
from fewfold.studies.plan import _tunable
from tests.tables import as_frame, planted


def study(frame, **options):
    given = {"select": "anova", "learn": "ridge", "effort": "quick", **options}
    return fewfold.study(frame, "y", jobs=1, quiet=True, **given)


def said(found):
    return " ".join(repr(found).split())


def warnings_of(found):
    return {warning["code"]: warning["message"] for warning in found.result["warnings"]}


def test_auc_has_a_value_on_the_fewest_rows_that_it_accepts():
    X, y = planted(10, 3, shift=6)
    found = study(as_frame(X, y), metric="roc_auc", accept="target-copy")
    assert found.estimate.value == 1
    assert found.estimate.method.endswith("1 x 5 folds")
    assert fewfold.assess(GaussianNB(), X, y, "cv", "roc_auc").value == 1


def test_six_groups_of_each_class_leave_the_baseline_at_a_half():
    groups = np.arange(36) // 3
    found = study(as_frame(planted(36, 3)[0], groups % 2, g=groups), group="g")
    assert found.result["references"]["baseline"]["value"] == 0.5


def test_three_times_are_enough_and_two_are_refused():
    X, y = planted(48, 3)
    found = study(as_frame(X, y, t=np.arange(48) // 16), time="t")
    assert found.estimate.method == "nested validation on 1 later window"
    with pytest.raises(fewfold.InputError, match="3 distinct times"):
        study(as_frame(X, y, t=np.arange(48) // 24), time="t")


def test_a_bootstrap_sample_of_one_unit_is_left_out():
    target = Target.of(np.arange(3.0), 0)
    drawn = bootstraps(target, 60, seed=0)
    assert {len(set(split.train)) for split in drawn} == {1, 2}
    assert {len(set(split.train)) for split in _tunable(target, drawn)} == {2}


@pytest.mark.parametrize("common", ["a", "z"])
def test_under_class_weights_no_features_means_the_majority_class(common):
    frame = as_frame(np.random.default_rng(3).normal(size=(60, 4)), ["m"] * 6 + [common] * 54)
    found = study(frame, learn="lda")
    assert "always predict the majority class" in said(found)
    assert set(found.predict(frame)) == {common}


def test_r2_and_its_intervals_do_not_depend_on_the_targets_origin():
    X, y = planted(40, 3, classes=0)
    near, far = (study(as_frame(X, y + origin), metric="r2").result for origin in (0, 1e8))
    assert far["estimate"] == pytest.approx(near["estimate"], abs=1e-4)
    points = [r["leaderboard"][0]["curve"][0]["estimate"] for r in (near, far)]
    assert points[1] == pytest.approx(points[0], abs=1e-4)
    near, far = (fewfold.assess(Ridge(), X, y + o, metric="r2", replicates=5) for o in (0, 1e8))
    assert vars(far) == pytest.approx(vars(near), abs=1e-4)


@pytest.mark.parametrize("metric", ["r2", "rmse", "mae"])
def test_a_constant_model_is_not_said_to_overfit(metric):
    for seed in range(8):
        X, y = planted(30, 2, classes=0, useful=1, seed=seed)
        with np.testing.assert_no_warnings():
            fewfold.assess(DummyRegressor(), X, y, "632", metric, replicates=5)


def test_a_class_that_the_test_table_lacks_is_named():
    new = as_frame(*planted(20, 3, seed=1)).query("y == 0")
    found = study(as_frame(*planted(40, 3)), test=new, metric="roc_auc", assess="none")
    assert "ROC AUC is undefined on the separate test table" in said(found)
    assert 'the test table is of the class "1"' in warnings_of(found)["undefined-score"]


def test_features_that_play_no_part_are_delivered_only_at_a_fixed_size_and_it_says_so():
    flat = []
    for seed in range(5):
        frame = as_frame(*planted(48, 4, shift=0, seed=seed))
        free, fixed = (study(frame, learn="svm", assess="none", size=size) for size in (None, 2))
        assert bool(free.features) == (np.ptp(free.predict_proba(frame)[:, 0]) > 0)
        flat.append(np.ptp(fixed.predict_proba(frame)[:, 0]) == 0)
        assert ("constant-model" in warnings_of(fixed)) == flat[-1]
    assert len(set(flat)) == 2


def test_the_screen_words_the_references_truly():
    frame = as_frame(*planted(48, 3))
    assert study(frame).result["references"]["baseline"]["value"] == 0.5
    bootstrapped = study(frame, assess="632plus", replicates=10)
    assert "majority class of the training rows, which may not be" in said(bootstrapped)
    (row,) = (row for row in bootstrapped.result["leaderboard"] if row["role"] == "baseline")
    assert bootstrapped.result["references"]["baseline"] == row["bootstrap"]["632plus"]
    assert "best single class" in said(study(frame, metric="f1"))
    assert "on 1 feature fixed in advance" in said(study(frame, keep="x001", max_features=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"select": "none", "max_features": 2}, "Add a selector"),
        ({"max_features": 1.5}, "whole number"),
        ({"repeats": 1.5}, "whole number"),
    ],
)
def test_options_that_leave_nothing_to_do_are_refused(options, message):
    with pytest.raises(fewfold.InputError, match=message):
        study(as_frame(*planted(20, 3)), **options)


def test_assess_names_time_windows_and_refuses_what_it_cannot_score():
    X, y = planted(30, 3, classes=0)
    assert fewfold.assess(Ridge(), X, y, "cv", time=np.arange(30) // 10).method == (
        "validation on 2 later windows"
    )
    with pytest.raises(fewfold.InputError, match="more distinct times"):
        fewfold.assess(RidgeCV(), X, y, "cv", time=np.arange(30) // 10)
    with pytest.raises(fewfold.InputError, match="not numbers"):
        fewfold.assess(Ridge(), X, ["a", "b"] * 15, "cv")
    with pytest.raises(fewfold.InputError, match="undefined"):
        fewfold.assess(GaussianNB(), X, np.arange(30) < 10, "cv", "roc_auc", time=np.arange(30))


def test_svm_rfe_does_not_choose_without_folds():
    with pytest.raises(ValueError, match="two groups"):
        fewfold.SVMRFE().fit(*planted(20, 3), groups=np.zeros(20))
