"""The regression table: against statsmodels, whose figures are pinned, and where there is none."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import fewfold
from benchmarks import regression_table as simulation
from fewfold.learners.maximum_likelihood import fit_cox
from fewfold.studies.regression_table import regression_table
from tests.clinic_tables import FEATURES, cohort, fitted

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PINNED = json.loads(Path(__file__).with_name("regressions.json").read_text())
TERMS = ["(intercept)", "age", "marker", 'stage == "I"', 'stage == "III"']
CHOSEN = {"keep": (), "size": 3, "select": "anova"}


def in_order(study):
    """Its table, with the terms in statsmodels' order."""
    table = study.regression_table
    table["at"] = table["term"].map(TERMS.index)
    return table.sort_values(["class", "at"] if "class" in table else "at")


def assert_equals_statsmodels(study, name):
    wanted = np.array(PINNED[name])
    names = ["coefficient", "standard_error", "low", "high", "p_value"][: wanted.shape[1]]
    np.testing.assert_allclose(in_order(study)[names], wanted, rtol=1e-5, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "kind", "options", "allow_for"),
    [
        ("two", "two", {}, []),
        ("three", "three", {}, []),
        ("number", "number", {}, []),
        ("logged", "logged", {}, []),
        ("survival", "survival", {}, []),
        ("count", "count", {}, ["overdispersion"]),
        ("groups", "two", {"group": "family"}, ["groups"]),
        ("weights", "number", {"weights": "stands_for"}, ["weights"]),
        ("weighted classes", "two", {"weights": "stands_for"}, ["weights"]),
        ("test", "two", {**CHOSEN, "test": cohort(200, seed=1)}, []),
    ],
)
def test_the_table_equals_statsmodels(name, kind, options, allow_for):
    study = fitted(kind, **options)
    assert_equals_statsmodels(study, name)
    fit, table = study.result["regression_table"]["fit"], study.regression_table
    assert fit["errors_allow_for"] == allow_for
    assert fit["source"] == ("test" if name == "test" else "study")
    if ratio := fit["ratio"]:
        slopes = table[table["feature"] != ""]
        ratios = slopes[[ratio, f"{ratio}_low", f"{ratio}_high"]].astype(float)
        np.testing.assert_allclose(np.log(ratios), slopes[["coefficient", "low", "high"]])


def test_unequal_variances_get_robust_errors():
    table = cohort().assign(level=lambda t: t["cost"] - 100)
    study = fitted("number", table)
    assert study.result["regression_table"]["fit"]["errors_allow_for"] == ["unequal variances"]
    wanted = np.array(PINNED["unequal variances"])
    wanted[0, 0] -= 100
    np.testing.assert_allclose(in_order(study)[["coefficient", "standard_error"]], wanted, 1e-6)


def test_rows_with_a_blank_are_left_out_and_counted():
    table = cohort()
    table.loc[:9, "marker"], table.loc[10:19, "stage"] = np.nan, None
    study = fitted("number", table)
    assert_equals_statsmodels(study, "blanks")
    assert study.result["regression_table"]["fit"]["left_out"] == 20


def test_competing_risks_maximise_fine_and_grays_likelihood():
    X, target, _ = simulation.independent(np.random.default_rng(1), "competing risks", 120)
    order, censored = np.argsort(target.y), ~target.ended
    followed = np.empty(len(X))
    followed[order] = np.cumprod(1 - censored[order] / np.arange(len(X), 0, -1))
    now, rows = target.y[target.events, None], target.y[None]
    staying = target.competing * followed[target.events, None] / np.maximum(followed, 1e-9)
    at_risk = np.where(rows >= now, 1.0, staying)

    def loss(slopes):
        return np.log(at_risk @ np.exp(X @ slopes)).sum() - (X @ slopes)[target.events].sum()

    found = simulation.fitted(X, target)
    np.testing.assert_allclose(found.coefficients[0], minimize(loss, np.zeros(4)).x, atol=1e-4)
    table = fitted("competing").regression_table
    assert (
        table.set_index("term")["subdistribution_hazard_ratio_low"][["age", "marker"]] > 1
    ).all()


def test_errors_of_grouped_survival_are_near_those_of_refitting_without_each_group():
    X, target, _ = simulation.grouped(np.random.default_rng(2), "survival", 40, 4)
    found, centred = simulation.fitted(X, target), X - X.mean(axis=0)
    others = (np.flatnonzero(target.units != unit) for unit in range(40))
    moves = [
        fit_cox(centred[rows], target.take(rows))[0] - found.coefficients[0] for rows in others
    ]
    np.testing.assert_allclose(found.errors[0], np.square(moves).sum(axis=0) ** 0.5, rtol=0.1)


@pytest.mark.parametrize(
    "cell", ["two classes, 15 groups of about 10", "number, 400 rows in time, autocorrelation 0.8"]
)
def test_intervals_cover_where_rows_depend_on_each_other(cell):
    held = simulation.covered(simulation.CELLS[cell], 120)
    assert len(held) > 100 and held.mean() > 0.92


def separated(X, target):
    return X, replace(target, y=np.where(X[:, 2], 1, target.y))


def doubled(X, target):
    return np.column_stack([X[:, :3], X[:, 0] - 2 * X[:, 1]]), target


def blank_where(condition):
    return lambda X, target: (
        np.where(condition(X, target)[:, None] * [0, 1, 0, 0], np.nan, X),
        target,
    )


def drifting(X, target):
    return X, replace(target, y=(np.arange(300) // 100 == 1) * 1, time=np.arange(300.0))


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        (separated, "separation", '"c" separates'),
        (doubled, "collinear", '"d" follows exactly'),
        (lambda X, t: (X * [1, 0, 1, 1], t), "collinear", '"b" does not vary'),
        (lambda X, t: (X[:30], t.take(np.arange(30))), "few-rows", "needs 20 rows of the rarest"),
        (lambda X, t: (X, replace(t, units=t.units % 6)), "few-groups", "groups need 10"),
        (lambda X, t: (X, replace(t, sites=t.units % 4)), "few-groups", "sites need 10"),
        (blank_where(lambda X, t: X[:, 0] > -0.5), "blanks", "too many"),
        (blank_where(lambda X, t: (t.y == 1) & (t.units % 3 == 0)), "blanks", "outcomes differ"),
        (drifting, "dependence", "close in time"),
        (blank_where(lambda X, t: X[:, 0] > 0.7), None, None),
    ],
)
def test_a_table_that_would_not_be_valid_is_replaced_by_the_reason(change, code, words):
    X, target, _ = simulation.independent(np.random.default_rng(0), "two classes", 300)
    found = simulation.fitted(*change(X, target))
    assert getattr(found, "code", None) == code
    assert words in found.reason if code else found.left_out > 50


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (CHOSEN, "chosen"),
        ({"keep": FEATURES[:2], "size": None, "select": "anova"}, "chosen"),
        ({**CHOSEN, "test": cohort()[:150], "accept": "test-overlap-rows"}, "overlap"),
    ],
)
def test_rows_that_chose_the_features_give_no_table(options, code):
    study = fitted("two", **options)
    assert study.regression_table is None and study.result["regression_table"]["code"] == code


def test_the_folder_has_the_table_with_users_text_as_text(tmp_path):
    table = cohort().replace({"III": "<b>late"})
    study = fitted("two", table, out=tmp_path)
    saved = pd.read_csv(tmp_path / "regression_table.csv")
    np.testing.assert_allclose(saved["p_value"], study.regression_table["p_value"])
    pd.testing.assert_frame_equal(fewfold.load(tmp_path).regression_table, study.regression_table)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "stage: &lt;b&gt;late" in page and "<b>late" not in page
    assert f"{np.exp(PINNED['two'][4][0]):.2f}" in page


def test_a_model_of_categories_alone_has_a_table_unless_a_level_is_one_rows():
    table, alone = cohort(), {"only": ["stage"], "keep": ["stage"], "size": 1}
    means = table.groupby("stage")["level"].mean()
    found = fitted("number", table, **alone).regression_table["coefficient"]
    np.testing.assert_allclose(found, [means["II"], *(means[["I", "III"]] - means["II"])])
    table.loc[5, ["stage", "level"]] = "IV", 13.777
    assert "A single row" in fitted("number", table, **alone).result["regression_table"]["reason"]


def test_a_withheld_test_table_gives_one_once_it_is_accepted(tmp_path, monkeypatch):
    monkeypatch.setattr("fewfold.report.figures.plots", lambda *_: {})
    monkeypatch.setattr("fewfold.data.labelled_rows.likely_features", lambda _: np.empty(0, int))
    test = cohort(seed=1)
    options = {**CHOSEN, "test": test.assign(age=test["age"] * 365), "out": tmp_path}
    assert fitted("two", **options).result["regression_table"]["code"] == "withheld"
    assert fitted("two", **options, accept="other-scale").regression_table is not None


def test_a_study_without_selection_is_not_said_to_have_chosen():
    told = fitted("two", keep=(), size=None, select="none").result["regression_table"]
    assert told["code"] == "chosen" and "were chosen" not in told["reason"]


def test_a_model_picked_afterwards_is_not_said_to_be_new_to_the_test_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("fewfold.report.figures.plots", lambda *_: {})
    test = cohort(seed=1)
    first = fitted("two", **CHOSEN, test=test)
    first.choose(cohort(), size=1, test=test, jobs=1, quiet=True, out=tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "valid if their scores played no part" in page
    assert "took no part in choosing" not in page and "scored once" not in page


def test_an_older_study_is_not_told_to_run_again_in_vain():
    study = fewfold.load(Path(__file__).parents[1] / "stored" / "release-2" / "log" / "study")
    assert regression_table(study._ledger)["code"] == "chosen"


def test_a_study_of_an_earlier_release_has_none():
    study = fewfold.load(Path(__file__).parents[1] / "stored" / "format-1" / "study")
    assert study.regression_table is None
