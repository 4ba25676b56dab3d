"""Each sentence appears where it is true and needed, and each quantity has one value."""

import re

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.diagnostics.markers import Marker, marker_summary
from fewfold.report.meaning import other_choices, why_this_size
from fewfold.report.tables import feature_rows
from fewfold.studies.text.advice import advise
from fewfold.studies.text.advice_rules import nothing_clear, suspect_rows
from fewfold.studies.text.costs import cheaper_in_words
from fewfold.studies.text.names import model_in_words, model_name, model_title
from tests.tables import as_frame, planted

CHEAP = {"select": "anova", "learn": "lda", "effort": "quick", "jobs": 1, "quiet": True}
WIDE = as_frame(*planted(60, 40, useful=4, shift=0.7))


def studied(table, **options):
    return fewfold.study(table, "y", **CHEAP | options)


def said(study):
    return " ".join(repr(study).split())


@pytest.fixture(scope="module")
def plain():
    return studied(WIDE)


@pytest.fixture(scope="module")
def crowded():
    """Many things to say: kept features, a test table, a threshold and a stable list."""
    train, test = (as_frame(*planted(120, 12, useful=5, shift=1.0, seed=seed)) for seed in (0, 1))
    return studied(train, keep=["x000", "x001"], test=test, specificity=0.8, max_features=6)


def test_two_classes_show_the_auc_beside_another_metric(plain, crowded):
    auc = plain.result["performance"]["roc_auc"]["value"]
    assert re.search(rf"Estimate +accuracy .*\), ROC AUC {auc:.3f} \(", repr(plain))
    auc = crowded.result["test_performance"]["roc_auc"]["value"]
    assert re.search(rf"Test +accuracy .*\), ROC AUC {auc:.3f} \(", repr(crowded))
    small = {"max_features": 2}
    assert ", ROC AUC" not in repr(studied(WIDE, metric="roc_auc", **small))
    assert ", ROC AUC" not in repr(studied(as_frame(*planted(60, 4, classes=3)), **small))


def test_a_full_screen_gives_up_its_asides_and_keeps_its_scores(plain, crowded):
    assert len(repr(crowded).splitlines()) <= 27
    assert "held out in turn" in said(plain) and "held out in turn" not in said(crowded)
    for label in ("Estimate", "Baseline", "Gain", "Test", "Threshold", "Held out", "Advice"):
        assert label in repr(crowded)


def test_a_fixed_list_is_not_called_optimistic_or_searched(plain):
    fixed = studied(WIDE, keep=["x000", "x001"], size=2)
    assert "Optimistic" in repr(plain) and "Optimistic" not in repr(fixed)
    assert fixed.result["optimistic"]["select_then_validate"] is None
    assert "search redone" in said(plain) and "search" not in said(fixed)
    assert model_in_words(fixed.result).endswith("on 2 features fixed in advance")


def test_another_source_is_advised_only_where_none_was_tried(plain, crowded):
    assert "another source" in nothing_clear(plain.result)
    assert "No single limit" not in nothing_clear(plain.result, after_others=True)
    assert "another source" not in nothing_clear(crowded.result)
    assert "another source" not in nothing_clear(plain.result | {"sites": [{"site": "a"}]})


def test_a_proved_signal_is_called_weak_only_where_it_gains_little(crowded):
    signal = crowded.result["signal"]
    slight = signal | {"skill": signal["skill"] | {"value": 0.004, "low": 0.001, "high": 0.007}}
    assert nothing_clear(crowded.result | {"signal": slight}).startswith("The signal is weak")
    assert signal["verdict"] == "clear" and "weak" not in nothing_clear(crowded.result)


def test_a_budget_that_buys_no_better_score_is_passed_over(plain):
    scores = ((0, 0.7), (2, 0.7), (15, 0.85), (30, 0.9))
    curve = [{"budget": b, "estimate": {"value": v, "low": 0.6, "high": 1}} for b, v in scores]
    assert cheaper_in_words(plain.result | {"cost": {"curve": curve}}) == (
        "The accuracy would be 0.700 with a budget of 0, 0.850 with 15."
    )


def test_guessing_has_one_score(plain):
    numbers = studied(as_frame(*planted(60, 4, classes=0)), learn="ridge").result
    assert numbers["diagnostics"]["fit"]["guessing"] == numbers["references"]["baseline"]["value"]
    assert plain.result["diagnostics"]["fit"]["guessing"] == pytest.approx(
        1 - plain.result["references"]["baseline"]["value"]
    )


def test_a_model_of_all_features_has_one_score_and_a_true_reason(plain):
    study = studied(as_frame(*planted(100, 4, classes=0, useful=4)), learn="ridge")
    assert len(study.features) == 4
    assert "Unselected" in repr(plain) and "Unselected" not in repr(study)

    def reason(verdict, size=None):
        curve = study.result["curve"] | {"enough": {"verdict": verdict, "size": size}}
        return why_this_size(study.result | {"curve": curve})

    assert reason("no_fewer") == "every shorter list did worse"
    assert reason("enough", 3).endswith("though 3 would be enough")
    assert reason("cannot_tell").endswith("no shorter list was shown to be enough")


def test_a_model_of_no_features_says_why_its_score_is_not_the_baselines(plain):
    result = plain.result | {"model": plain.result["model"] | {"features": []}}
    took = sum(len(split.features) > 0 for split in plain._ledger.outer)
    assert f"some features in {took} of 10 splits" in other_choices(result)
    assert not other_choices(plain.result)
    assert not other_choices(result | {"estimate": result["references"]["baseline"]})


def test_missed_rows_are_counted_from_the_held_out_predictions_alone():
    X, y = planted(rows=1_000, features=3, shift=3.0)
    y[:70] = 1 - y[:70]
    study = studied(as_frame(X, y), select="none", effort="standard", repeats=1)
    found = study.result["diagnostics"]
    made = [(split.test, split.picks["procedure"].predictions) for split in study._ledger.outer]
    chances = np.concatenate([p.scores[np.arange(len(rows)), y[rows]] for rows, p in made])
    missed, suspects = (chances < 0.5).sum(), (chances < 0.2).sum()
    assert (found["missed"]["count"], found["missed"]["suspects"]) == (missed, suspects)
    assert sum(c["rows"] * (1 - c["recall"]) for c in found["classes"]) == pytest.approx(missed)
    assert missed > suspects > len(found["missed"]["rows"])
    (advice,) = (a["message"] for a in study.result["advice"] if a["code"] == "suspect-rows")
    assert re.findall(r"\d+", advice) == [str(missed), str(suspects)]
    assert "weights" not in advice and "weights" in suspect_rows(study.result | {"weights": {}})


def test_markers_are_means_in_the_tables_own_units():
    X, y = planted(80, 3, useful=1, shift=2.5)
    table = as_frame(1_000 * np.exp(X), y, arm=np.where(X[:, 0] > 1.2, "high", "low"))
    table.loc[:4, "x000"] = np.nan
    study = studied(table, log=True, assess="none")
    markers = study.result["diagnostics"]["markers"]
    assert {marker["feature"] for marker in markers} == {"x000", "arm"}
    for marker in markers:
        cells = table[marker["feature"]]
        cells = cells if marker["level"] is None else cells == marker["level"]
        means = cells.groupby(table.y.astype(str) == marker["class"]).mean()
        assert [marker["mean_in_others"], marker["mean_in_class"]] == pytest.approx(list(means))
        assert marker["scale"] is None
    older = marker_summary(study._ledger.header, Marker(1, 1, None, 0.5, 9.0, 7.0))
    assert older["scale"] == "after any --log"


def test_models_have_plain_names(plain, crowded):
    assert re.fullmatch(
        r"linear discriminant analysis on \d features: x000 and x001, which were kept in every "
        r"model, and \d chosen by a test of each feature",
        model_in_words(crowded.result),
    )
    blend = {"learner": "averaging", "selector": "forest"}
    blend["member_weights"] = {"additive": 0.5, "forest": 0.5}
    result = plain.result | {"model": plain.result["model"] | blend}
    assert model_name(result) == "a blend of additive logistic regression and a random forest"
    assert model_in_words(result).endswith("chosen by a random forest")
    assert model_title(result) == "Blend of 2 models"
    assert model_name(result, {"learner": "forest"}) == "a random forest"


@pytest.mark.parametrize(("labels", "name"), [((1, 3), "y = 3"), (("healthy", "ill"), "ill")])
def test_a_direction_names_the_target_where_its_class_says_nothing(labels, name):
    X, y = planted(60, 1, useful=1)
    sex = np.where((y == 1) ^ (np.arange(60) % 7 == 0), "F", "M")
    table = pd.DataFrame({"x": X[:, 0], "sex": sex, "y": np.array(labels)[y]})
    study = studied(table, keep=["x", "sex"], positive=labels[1], assess="none")
    assert [row.direction for row in feature_rows(study.result, ["x", "sex"])] == [
        f"higher favours {name}",
        f'"F" gives the highest chance of {name}',
    ]


def test_advice_does_not_credit_or_blame_a_model_without_features(plain):
    doubted = plain.result | {"signal": plain.result["signal"] | {"verdict": "uncertain"}}
    doubted["diagnostics"] = doubted["diagnostics"] | {
        "fit": {"training": 0.0, "held_out": 0.4, "guessing": 0.5, "averages": False}
    }
    empty = doubted | {"model": doubted["model"] | {"features": []}}
    some, none = (" ".join(one["message"] for one in advise(r)) for r in (doubted, empty))
    assert "The model may beat guessing" in some and "The model overfits" in some
    assert "Some features may beat guessing" in none and "The model" not in none
    by_site = " ".join(one["message"] for one in advise(doubted | {"sites": [{"site": "A"}]}))
    assert "does worse at a new site" in by_site and "The model overfits" not in by_site
