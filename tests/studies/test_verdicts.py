"""Studies in which a careless comparison, test or sentence would mislead."""

from math import comb

import numpy as np
import pytest
from scipy.stats import kendalltau
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import fewfold
from fewfold.report.methods import methods_paragraph, references, results_paragraph
from tests.report.reading import both_pages
from tests.tables import as_frame, planted

CHEAP = {"select": "anova", "learn": "lda", "effort": "quick", "jobs": 1, "quiet": True}


def studied(frame, **options):
    return fewfold.study(frame, "y", **CHEAP | options)


def codes(study):
    return [advice["code"] for advice in study.result["advice"]]


def paragraph(study):
    texts = (methods_paragraph, results_paragraph)
    return " ".join(text(study.result, study._ledger.header) for text in texts)


def page(study, folder):
    study.save(folder)
    return both_pages(folder)


def lopsided(seed, rows=400, shift=0.0):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((rows, 6)), rng.permutation(rows) < 0.27 * rows
    X[:, 0] += shift * y
    return as_frame(X, np.where(y, "ill", "well"))


def test_a_modest_signal_is_found_though_accuracy_hardly_moves():
    studies = [studied(lopsided(seed, shift=0.74)) for seed in range(5)]
    assert not any("no-signal" in codes(study) for study in studies)
    study = next(study for study in studies if study.result["signal"]["verdict"] == "clear")
    assert study.result["gains"]["over_baseline"]["low"] < 0
    held_out = study.result["performance"]["brier"]["value"]
    assert study.result["signal"]["skill"]["value"] == pytest.approx(
        1 - held_out / (0.27 * 0.73), abs=0.003
    )


def test_the_verdict_agrees_with_the_auc_interval_beside_it():
    proved_by_ranking = 0
    for seed in range(6):
        study = studied(lopsided(seed, 62, 1.25), repeats=1)
        signal, auc = study.result["signal"], study.result["performance"]["roc_auc"]
        assert (signal["ranking"]["value"], signal["ranking"]["low"]) == (auc["value"], auc["low"])
        assert (signal["verdict"] == "clear") == (auc["low"] > 0.5)
        proved_by_ranking += auc["low"] > 0.5 and signal["skill"]["low"] < 0
    assert proved_by_ranking >= 2 and "Its ROC AUC was" in paragraph(study)


def test_the_ranking_of_numbers_is_kendalls():
    X, y = planted(rows=60, features=4, classes=0)
    study = studied(as_frame(X, y), learn="ridge", size=2, repeats=1)
    made = [(y[r.test], r.picks["procedure"].predictions.values) for r in study._ledger.outer]
    taus, pairs = zip(*((kendalltau(*m)[0], comb(len(m[0]), 2)) for m in made), strict=True)
    wanted = (1 + np.average(taus, weights=pairs)) / 2
    assert study.result["signal"]["ranking"]["value"] == pytest.approx(wanted)


def test_a_model_that_ranks_well_but_lags_a_rising_series_says_both():
    rng = np.random.default_rng(0)
    X, day = rng.normal(size=(400, 3)), np.arange(400)
    y = X[:, 0] + 0.5 * rng.normal(size=400)
    steady, rising = (
        studied(as_frame(X, y + slope * day, day=day), time="day", learn="ridge")
        for slope in (0, 0.015)
    )
    assert "ranking-only" not in codes(steady) and codes(rising)[0] == "ranking-only"


@pytest.mark.parametrize("metric", ["f1", "recall"])
def test_a_metric_that_guessing_can_raise_finds_no_signal_in_noise(metric):
    for seed in range(3):
        study = studied(lopsided(seed, 150), metric=metric)
        assert codes(study) == ["no-signal"]
        assert study.result["gains"]["over_baseline"]["low"] < 0
    assert f'{metric} for "ill"' in repr(study).lower()


def test_random_walks_do_not_beat_their_last_value():
    walks = np.random.default_rng(0).standard_normal((200, 11)).cumsum(axis=0)
    study = studied(
        as_frame(walks[:, 1:], walks[:, 0], day=range(200)),
        time="day",
        learn="ridge",
        max_features=3,
    )
    errors = np.concatenate(
        [walks[r.test, 0] - walks[r.train.max(), 0] for r in study._ledger.outer]
    )
    assert study.result["references"]["last_value"]["value"] == pytest.approx(
        np.mean(errors**2) ** 0.5
    )
    assert study.result["gains"]["over_baseline"]["low"] < 0
    assert codes(study) == ["no-signal"]
    assert study.result["stability"]["value"] < 0.4
    assert {w["code"]: w["severity"] for w in study.result["warnings"]}["autocorrelation"] == "note"
    assert "allow for autocorrelation" in paragraph(study)
    assert "has not been checked by simulation" in paragraph(study)


def test_selection_is_not_credited_with_a_better_learner():
    """With so many features, only the linear model is fitted to all of them."""
    X = np.random.default_rng(0).standard_normal((300, 52))
    frame = as_frame(X, abs(X[:, 0]) > 0.7)
    result = fewfold.study(frame, "y", effort="quick", max_features=2, jobs=1).result
    assert result["model"]["learner"] in ("additive", "averaging")
    assert (
        result["references"]["selection"]["value"]
        > result["references"]["all_features"]["value"] + 0.3
    )
    assert result["gains"]["selection_learner"] == "logistic"
    assert abs(result["gains"]["selection_over_all_features"]["value"]) < 0.1
    assert abs(result["diagnostics"]["remedies"]["selection"]["gain"]["value"]) < 0.1


def test_a_fixed_signature_is_compared_with_guessing():
    study = studied(as_frame(*planted(120, 2, useful=2)), keep=["x000", "x001"], metric="roc_auc")
    assert study.result["references"]["baseline"]["value"] == 0.5
    assert (study.result["signal"]["verdict"], study.result["added_value"]) == ("clear", None)
    assert not {"no-signal", "no-added-value"} & set(codes(study))


def test_under_keep_the_permutations_test_the_addition():
    options = {"keep": "x000", "permutations": 39, "max_features": 3}
    noise, more = (studied(as_frame(*planted(80, 6, useful=n)), **options) for n in (1, 3))
    assert noise.result["p_value"] > 0.1 and more.result["p_value"] == 1 / 40
    assert codes(noise)[0] == "no-added-value"
    assert (
        "p = " in repr(noise)
        and "is added to the kept" in repr(noise)
        and "added to the kept" in paragraph(noise)
    )


def test_a_reference_below_chance_earns_no_credit():
    tables = (as_frame(*planted(40, 6, useful=1, shift=4, seed=seed)) for seed in range(6))
    results = [studied(t, keep="x005", metric="roc_auc", learn="logistic").result for t in tables]
    unlucky = [r for r in results if r["references"]["baseline"]["value"] < 0.5]
    assert unlucky
    for result in unlucky:
        assert result["gains"]["baseline"] == "guessing"
        assert result["gains"]["over_baseline"]["value"] == pytest.approx(
            result["estimate"]["value"] - 0.5
        )


def test_groups_whose_size_gives_the_class_away_cannot_be_permuted():
    subject = np.repeat(np.arange(40), [3] * 20 + [1] * 20)
    frame = as_frame(planted(80, 5)[0], subject < 20, subject=subject)
    with pytest.raises(fewfold.InputError, match="size all but gives its target away"):
        studied(frame, group="subject", permutations=39)


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("no licence")

    def predict(self, X): ...


def test_a_learner_that_always_fails_is_an_error_and_no_finding(tmp_path):
    with pytest.warns(UserWarning, match="RuntimeError: no licence"):
        study = studied(as_frame(*planted()), learn=Broken())
    assert repr(study).startswith("Error") and "no licence" in repr(study).split("Table")[0]
    for text in (repr(study), page(study, tmp_path)):
        assert "no subset did better" not in text and "No signal" not in text


class Fragile(LinearDiscriminantAnalysis):
    def fit(self, X, y):
        if X.shape[1] > 2:
            raise RuntimeError("too wide")
        return super().fit(X, y)


def test_the_methods_paragraph_owns_up_to_failed_fits():
    frame = as_frame(*planted())
    with pytest.warns(UserWarning, match="no licence"):
        study = studied(frame, learn=["lda", Broken()])
    assert 'Every fit of the learner "Broken" failed, so it was left out.' in paragraph(study)
    with pytest.warns(UserWarning, match="too wide"):
        study = studied(frame, learn=Fragile(), max_features=2)
    assert "Some fits failed" in paragraph(study)


def test_sentences_after_the_operating_point_stand_apart(tmp_path):
    text = " ".join(page(studied(lopsided(0, 100, 1.0), specificity=0.8), tmp_path).split())
    assert "of the operating point. The learning curve" in text


def test_after_choose_the_operating_point_allows_for_the_pick_too():
    frame = lopsided(0, 100, 1.0)
    result = studied(frame, specificity=0.8).choose(size=2, data=frame).result
    for name in ("sensitivity", "specificity"):
        rate = result["operating_point"]["held_out"][name]
        assert "adjusted for" in rate["method"] and rate == result["performance"][name]


def test_a_signal_that_the_headline_does_not_prove_is_named(tmp_path):
    study = studied(lopsided(0, shift=0.74), metric="accuracy")
    assert study.result["gains"]["over_baseline"]["low"] < 0
    for text in (" ".join(repr(study).split()), page(study, tmp_path)):
        assert "has found a signal: the ROC AUC is" in text
        assert "by the study" in text and "Not measured" not in text
    for shift in (0, 3):
        assert "has found a signal" not in repr(studied(lopsided(0, shift=shift)))


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0.0), (1.0, 1.7e12)])
def test_results_follow_the_unit_of_the_target(unit, origin, tmp_path):
    X, y = planted(60, 6, classes=0)
    y = (y * 64).round() / 64
    options = {"metric": "mean_squared_error", "effort": "quick", "jobs": 1}
    plain, moved = (fewfold.study(as_frame(X, v), "y", **options) for v in (y, y * unit + origin))
    assert (moved.features, codes(moved)) == (plain.features, codes(plain))
    for end in ("value", "low", "high"):
        assert getattr(moved.estimate, end) / unit**2 == pytest.approx(
            getattr(plain.estimate, end), rel=0.01
        )
    assert "0.000" not in repr(moved).split("Estimate")[1].split("by")[0]
    moved.save(tmp_path)
    rows = [line.split(",") for line in (tmp_path / "predictions.csv").read_text().splitlines()]
    written = [float(row[4]) for row in rows if row[1] == "apparent"]
    assert written == moved._ledger.final.apparent.values.tolist()


def test_the_roc_curve_has_the_area_that_is_reported():
    result = studied(as_frame(*planted(62, 200, shift=1.0)), learn=["lda", "knn"]).result
    (curve,) = result["diagnostics"]["roc"]
    area = np.trapezoid(curve["true_positive_rate"], curve["false_positive_rate"])
    assert area == pytest.approx(result["performance"]["roc_auc"]["value"], abs=0.002)


def test_the_page_shows_only_what_holds(tmp_path):
    X, y = planted(90, 20, useful=10, shift=0.8)
    y[:2] = 2
    study = studied(as_frame(X, y), select="none", learn="forest")
    text = page(study, tmp_path)
    assert study.result["bayes"]["bounds"]["at_least"] is None and "at least 0" not in text
    assert "variance" not in codes(study) and "so the gap is no fault" in text
    assert text.count("too few to tell") == 1
    assert "must not be reported" not in text  # Nothing was selected.
    text = page(studied(as_frame(*planted(60, 6))), tmp_path / "selected")
    forbidden = text.split("must not be reported")[1].split("<table>")[1].split("</table>")[0]
    assert forbidden.count("<tr>") - 1 == forbidden.count("optimistic")


def test_the_methods_paragraph_states_what_was_done():
    frame = lopsided(0, 120, shift=2)
    frame.loc[:2, "y"] = None
    study = studied(frame, metric="balanced_accuracy", max_features=2)
    for words in (
        "We left out 3 samples",
        "weighted",
        "calibrated",
        "Always predicting",
        *study.features,
    ):
        assert words in paragraph(study)
    options = {"select": ["relieff", "stability"], "learn": ["svm", "adaboost"], "assess": "none"}
    study = studied(as_frame(*planted(30, 4, classes=0)), **options)
    for words in ("support vector regression", "AdaBoost.R2", "RReliefF", "complementary pairs"):
        assert words in paragraph(study)
    cited = [paper.cited for paper in references(paragraph(study), study._ledger.header)]
    assert "Drucker 1997" in cited and "Freund and Schapire 1997" not in cited


def test_a_shift_in_the_test_table_miscalibrates_only_in_a_feature_that_the_model_uses():
    train, test = (as_frame(*planted(80, 6, useful=1, shift=3, seed=seed)) for seed in (0, 1))
    found = [
        {
            w["code"]
            for w in studied(
                train,
                test=test.assign(**{name: test[name] + 100}),
                max_features=1,
                accept="other-scale",
            ).result["warnings"]
        }
        for name in ("x000", "x005")
    ]
    assert found == [
        {"other-scale", "test-miscalibrated", "test-far-from-estimate"},
        {"other-scale"},
    ]


def test_the_page_states_each_transform_and_shows_the_asked_column(tmp_path):
    X, y = planted(60, 3, classes=0)
    frame = as_frame(X, np.exp(y / 3), arm=["a", "b", "c"] * 20, remark="<i>odd</i>")
    frame.loc[:5, "x000"] = np.nan
    options = {"log_target": True, "impute": "low", "where": "arm!=c", "show": "remark"}
    study = studied(frame, learn="ridge", **options)
    for words in ("half the smallest", "Duan 1983", "arm!=c", "We left out 20 samples"):
        assert words in paragraph(study)
    text = page(study, tmp_path)
    assert "log(y) = " in text and "&lt;i&gt;odd" in text and "<i>" not in text
