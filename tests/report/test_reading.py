"""What the page and the screen say of the model, its size and its score."""

import base64
import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.metrics import METRICS
from fewfold.report.meaning import score_in_words
from fewfold.report.outputs import is_study_file
from fewfold.studies.text.numbers import span
from tests.report.reading import pages_of
from tests.tables import as_frame, planted

CHEAP = {"select": "anova", "learn": "ridge", "effort": "quick", "jobs": 1, "quiet": True}


def page_of(folder):
    return "".join(pages_of(folder))


def saved_table(folder, name):
    return base64.b64decode(re.search(f'"{name}.csv" href="[^,]*,([^"]*)', page_of(folder))[1])


def commands(folder, opening):
    marked_up = re.search(f"{opening}(.*?)</pre>", page_of(folder), re.DOTALL)[1]
    return html.unescape(re.sub("<[^>]*>", "", marked_up)).splitlines()


def run_all(cli, lines):
    for line in lines:
        ran = cli(*shlex.split(line)[1:], "--jobs", 1)
        assert ran.returncode == 0, ran.stderr


def said(metric, value, low, high, classes=("ill", "well"), warnings=()):
    result = {"metric": metric, "target": "y", "positive": "ill", "warnings": warnings}
    result |= {
        "task": METRICS[metric].kind.name,
        "follow_up": {"horizon": 5.0},
        "performance": None,
    }
    estimate = {"value": value, "low": low, "high": high}
    return score_in_words(result | {"classes": dict.fromkeys(classes, 9)}, estimate)


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_has_a_meaning(metric):
    assert re.fullmatch(r"[A-Z][^{}]*\d%? (\w+ .*)?\(\S+ to \S+\).*\.", said(metric, 0.8, 0.6, 0.9))


def test_a_meaning_is_true_to_its_metric():
    assert said("accuracy", 0.81, 0.62, 0.93).endswith("about 81 of 100 new rows (62 to 93).")
    assert "998 of 1,000" in said("accuracy", 0.998, 0.99, 1)
    assert "wrong for about 20" in said("error", 0.2, 0.1, 0.3)
    assert 'truly "well"' in said("specificity", 0.8, 0.6, 0.9)
    assert 'calls "ill"' in said("precision", 0.8, 0.6, 0.9)
    assert "50% (25% to 80%)" in said("log_loss", *-np.log([0.5, 0.8, 0.25]))
    assert "averaged over the classes" in said("roc_auc", 0.8, 0.6, 0.9, "abc")
    assert "worse than" in said("r2", -0.1, -0.3, 0.1)
    leak = [{"severity": "serious", "code": "target-copy"}]
    assert said("accuracy", 1, 0.9, 1, warnings=leak).startswith("If the serious warning")


def test_an_interval_that_tells_next_to_nothing_says_so():
    assert "next to nothing" in said("rmse", 5, 0.1, 500)
    assert "next to nothing" not in said("rmse", 5, 2, 12) + said("r2", 0.3, -0.5, 0.7)
    assert "up to 96% of the variance" in said("r2", 0.39, -4.57, 0.96)
    assert said("r2", -9, -40, -2).startswith("It will do worse on new rows than predicting")


def test_only_a_lower_limit_that_runs_away_is_cut_short():
    assert span({"value": -0.5, "low": -102_489, "high": 0.9}) == "under -10 to 0.900"
    assert span({"value": -30, "low": -4e6, "high": -2}) == "under -100 to -2.00"
    assert span({"value": -20, "low": -140.5, "high": 100.5}).startswith("-140")
    assert span({"value": -80, "low": -1_600, "high": 1_440}) == "-1,600 to 1,440"
    assert span({"value": -6, "low": -12.5, "high": 0.5}) == "-12.5 to 0.500"


def test_unrelated_random_walks_read_as_telling_next_to_nothing():
    walks = np.random.default_rng(0).standard_normal((200, 11)).cumsum(axis=0)
    study = fewfold.study(walks[:, 1:], walks[:, 0], time=np.arange(200), metric="r2", **CHEAP)
    text = " ".join(repr(study).split())
    assert study.estimate.low < -1_000 and "95% interval under -10 to" in text
    assert "next to nothing" in text and not re.search(r"-[\d,]{4}", text)


def test_the_direction_is_the_models_and_the_equation_predicts(tmp_path):
    """The second feature rises with y on its own, and falls once the first is known."""
    rng = np.random.default_rng(0)
    a = rng.standard_normal(120)
    b = a + 0.5 * rng.standard_normal(120)
    frame = pd.DataFrame({"=a": 100 * a, "b": b, "y": 3 * a - b + 0.1 * rng.standard_normal(120)})
    study = fewfold.study(frame, "y", out=tmp_path, keep=["=a", "b"], **CHEAP)
    directions = pd.read_csv(tmp_path / "features.csv").set_index("feature")["direction"]
    assert directions["b"] == "higher lowers y"
    assert all(row["direction"] == "rises with y" for row in study.result["leading_features"])
    file = pd.read_csv(tmp_path / "coefficients.csv").set_index("term")["coefficient"]
    by_hand = file["(intercept)"] + file["'=a"] * frame["=a"] + file["b"] * frame["b"]
    np.testing.assert_allclose(by_hand, study.predict(frame), atol=1e-9)
    assert [t["coefficient"] for t in study.result["equation"]["terms"]] == pytest.approx([*file])
    written = commands(tmp_path, '<pre class="equation">')
    assert f"  - {-file['b']:.4g} * b" in written
    assert b"\n'=a," in saved_table(tmp_path, "terms")
    assert is_study_file(tmp_path, tmp_path / "coefficients.csv")


def test_the_commands_for_a_linear_model_work_as_printed(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = np.random.default_rng(0).standard_normal((90, 3))
    as_frame(X, abs(X[:, 0]) > 0.7).to_csv("my table.csv", index=False)
    flags = "--target y --select anova --learn tree,lda --effort quick --size 2 --jobs 1 --out s"
    screen = cli("study", "my table.csv", *flags.split()).stdout
    assert "with an equation" in screen and not (tmp_path / "s" / "coefficients.csv").exists()
    page = page_of(tmp_path / "s")
    assert "was fixed at 2" in page and "ruled out by --size" in page
    assert "over --max-features" not in page and "afterwards" not in page
    run_all(cli, re.findall("fewfold choose .*", screen))
    run_all(cli, commands(tmp_path / "s", '<pre id="linear">'))
    linear, chosen = fewfold.load("s-linear"), tmp_path / "fewfold-chosen"
    assert linear.coefficients is not None and f"{linear.estimate.value:.3f} (95%" in page
    assert fewfold.load(chosen).coefficients.equals(linear.coefficients)
    first = page_of(chosen)
    assert "afterwards" in first and "not picked" in first
    again = commands(chosen, "<pre><code>")
    chosen.rename("earlier")
    run_all(cli, again)
    assert page_of(chosen) == first


def test_the_best_subset_is_shown_when_all_features_win(tmp_path):
    frame = as_frame(*planted(100, 4, classes=0, useful=4))
    study = fewfold.study(frame, "y", out=tmp_path, **CHEAP)
    best = study.result["curve"]["best_subset"]["features"]
    assert len(study.features) == 4 > len(best)
    for text in (" ".join(repr(study).split()), html.unescape(page_of(tmp_path))):
        assert f"by a test of each feature: {', '.join(best)}" in text
        assert study.result["curve"]["enough"]["sentence"] in text


def test_svm_rfes_own_score_is_drawn_in_the_unit_of_the_held_out_one():
    X, y = planted(60, 30, classes=0)
    options = CHEAP | {"select": "svm-rfe", "learn": "svm"}
    study = fewfold.study(as_frame(X, 1000 * y), "y", **options)
    own, held_out = study.figure("svm-rfe-score").axes[0].lines
    assert "optimistic" in own.get_label() and len(own.get_xdata()) > len(held_out.get_xdata())
    # The noise has a standard deviation of 1,000, and only leakage can beat it.
    assert 500 < min(own.get_ydata()) < min(held_out.get_ydata()) < 1500
