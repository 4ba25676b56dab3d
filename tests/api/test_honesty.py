"""Studies whose right answer is known, and in which a leak would show."""

import numpy as np
import pandas as pd
import pytest

import fewfold
from tests.tables import as_frame, planted

CHEAP = {"select": "anova", "learn": "svm", "effort": "quick", "jobs": 1}


def subjects(seed):
    """20 subjects x 5 near-identical rows, with a random label for each subject."""
    rng = np.random.default_rng(seed)
    subject = np.repeat(np.arange(20), 5)
    X = rng.standard_normal((20, 30))[subject] + 0.01 * rng.standard_normal((100, 30))
    return as_frame(X, subject % 2, subject=subject)


def test_noise_scores_at_chance_while_the_shortcut_flatters():
    tables = (as_frame(*planted(60, 2000, shift=0, seed=seed)) for seed in range(6))
    results = [fewfold.study(table, "y", size_rule="best", **CHEAP).result for table in tables]
    assert np.mean([r["estimate"]["value"] for r in results]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([r["optimistic"]["select_then_validate"] for r in results]) > 0.7


def test_the_default_study_scores_noise_at_chance_while_the_shortcut_flatters():
    tables = (as_frame(*planted(60, 2000, shift=0, seed=seed)) for seed in range(6))
    results = [fewfold.study(table, "y", repeats=1, jobs=1).result for table in tables]
    assert np.mean([r["estimate"]["value"] for r in results]) == pytest.approx(0.5, abs=0.05)
    assert np.mean([r["optimistic"]["select_then_validate"] for r in results]) > 0.7
    gaps = [r["optimistic"]["gap"] for r in results]
    assert min(gaps) > 0 and np.mean(gaps) > 0.15


def test_the_default_study_scores_noise_at_chance_where_trees_rank_too():
    tables = (as_frame(*planted(60, 55, shift=0, seed=seed)) for seed in range(6))
    results = [fewfold.study(table, "y", effort="quick", jobs=1).result for table in tables]
    assert {"forward-ridge", "forest"} < {r["selector"] for r in results[0]["leaderboard"]}
    assert np.mean([r["estimate"]["value"] for r in results]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("assessment", [{}, {"assess": "632plus", "replicates": 15}])
def test_groups_bring_a_random_label_back_to_chance(assessment):
    frames = [subjects(seed) for seed in range(3)]
    scores = [
        fewfold.study(f, "y", group="subject", **assessment, **CHEAP).estimate for f in frames
    ]
    assert np.mean([score.value for score in scores]) < 0.65
    options = {"drop": "subject", **assessment, **CHEAP}
    assert fewfold.study(frames[0], "y", **options).estimate == scores[0]
    assert fewfold.study(frames[0], "y", accept="subject-id", **options).estimate.value > 0.9


def test_time_does_not_let_a_drifting_target_be_interpolated():
    rng = np.random.default_rng(0)
    walks = rng.standard_normal((200, 21)).cumsum(axis=0)
    frame = as_frame(walks[:, 1:], walks[:, 0], day=np.arange(200))
    shuffled = fewfold.study(frame, "y", drop="day", accept="time-order", **CHEAP).estimate
    forwards = fewfold.study(frame, "y", time="day", **CHEAP).estimate
    assert forwards.value > 1.5 * shuffled.value
    with pytest.raises(fewfold.InputError, match="trains on the future"):
        fewfold.study(frame, "y", time="day", assess="632", **CHEAP)


def test_the_test_table_changes_no_choice_and_is_scored_by_the_delivered_model():
    frame = as_frame(*planted(160, 10, shift=1))
    train, test = frame[:80], frame[80:]
    without, tested = (fewfold.study(train, "y", test=t, **CHEAP) for t in (None, test))
    assert "test" not in without.result
    assert (tested.estimate, tested.result["model"]) == (without.estimate, without.result["model"])
    assert tested.result["test"]["value"] == np.mean(without.predict(test) == test["y"])


def test_column_order_changes_nothing():
    frame = as_frame(*planted(50, 15)).assign(twin=lambda f: f["x000"], kind=list("abcde") * 10)
    options = CHEAP | {"select": ["anova", "svm-rfe"]}
    forwards, backwards = (fewfold.study(f, "y", **options) for f in (frame, frame.iloc[:, ::-1]))
    for key in ("estimate", "model", "leaderboard", "selection_rates"):
        assert forwards.result[key] == backwards.result[key]


def test_fitting_only_prints_no_score():
    study = fewfold.study(as_frame(*planted()), "y", assess="none", **CHEAP)
    assert study.estimate is None
    assert study.result["optimistic"] is None
    assert study.leaderboard["value"].isna().all()
    assert "accuracy" not in repr(study)


def test_the_gain_over_kept_features_is_real_or_is_not():
    frame = as_frame(*planted(200, 8, useful=1, shift=2))
    gains = [fewfold.study(frame, "y", keep=k, **CHEAP).result["gains"] for k in ("x000", "x005")]
    assert gains[0]["over_baseline"]["low"] < 0 < gains[0]["over_baseline"]["high"]
    assert gains[1]["over_baseline"]["low"] > 0.1


def test_two_positive_rows_refuse_auc_by_name():
    frame = as_frame(planted(40, 3)[0], ["ill"] * 2 + ["well"] * 38)
    with pytest.raises(fewfold.InputError, match='"ill" has 2'):
        fewfold.study(frame, "y", metric="roc_auc", **CHEAP)


def test_classes_of_one_and_two_rows_do_not_stop_a_study():
    X, y = planted(60, 5, shift=3)
    labels = ["one", "two", "two", *np.array(["a", "b"])[y[3:]]]
    result = fewfold.study(as_frame(X, labels), "y", **CHEAP).result
    assert result["estimate"]["value"] > 0.85
    assert result["performance"]["recall"]["one"]["high"] > 0.7
    assert any('"one"' in warning["message"] for warning in result["warnings"])


def test_the_colon_estimate_is_in_the_published_range(data_folder):
    options = CHEAP | {"select": "svm-rfe"}
    study = fewfold.study(data_folder / "colon_alon.csv.gz", "tissue", **options)
    assert 0.72 <= study.estimate.value <= 0.90


def test_mice_score_far_lower_by_mouse_than_by_row(data_folder):
    frame = pd.read_csv(data_folder / "mice_protein.csv.gz").drop(columns="MouseID")[::3]
    options = CHEAP | {"select": "none", "learn": "lda"}
    by_mouse = fewfold.study(frame, "class", group="mouse", **options).estimate
    by_row = fewfold.study(frame.drop(columns="mouse"), "class", **options).estimate
    assert by_mouse.high < by_row.low
