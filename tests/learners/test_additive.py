"""The additive model against scikit-learn, planted curves, and its own printed equation."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LinearRegression, LogisticRegression

import fewfold
from fewfold.data.preprocessing.fitting import encode_rows
from fewfold.learners.additive import Additive
from fewfold.learners.survival.likelihood import fit_slopes
from fewfold.report.equation import segment_text
from tests.censoring import with_events
from tests.export.models import QUICK, assert_onnx_agrees, awkward, deliver, new_rows
from tests.export.test_equation import assert_agrees, sums_by_hand
from tests.report.reading import both_pages
from tests.tables import task_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SLIGHT = {"penalty": 1e-7}


def curved(classes=0, rows=400, seed=0, noise=0.3):
    """A V in age, a rise that levels off in a long-tailed marker, and a flag."""
    rng = np.random.default_rng(seed)
    age, crp, flag = rng.uniform(20, 80, rows), rng.lognormal(1, 1.5, rows), rng.random(rows) < 0.4
    y = np.abs(age - 50) / 10 + np.log1p(crp) / 2 + flag + rng.normal(0, noise, rows)
    y = pd.qcut(y, classes, labels=False) if classes else y
    return pd.DataFrame({"age": age, "crp": crp, "flag": flag * 1.0, "y": y})


def study_of(frame, **options):
    return fewfold.study(frame, "y", learn="additive", **QUICK, **options)


def knots_of(**columns):
    frame = pd.DataFrame(columns)
    task = task_of(frame.assign(y=np.random.default_rng(0).normal(size=len(frame))))
    model = deliver(task, Additive(), {"penalty": 3.0}).model
    return [model.knots(at).tolist() for at in range(len(columns))]


def hinges(frame, model):
    columns = [frame["flag"]]
    for at, name in enumerate(["age", "crp"]):
        *starts, end = model.knots(at)
        columns += [np.maximum(np.minimum(frame[name], end) - knot, 0) for knot in starts]
    return np.column_stack(columns)


@pytest.mark.parametrize("kind", ["numbers", 2, 3, "survival"])
def test_without_a_penalty_it_is_a_regression_on_hinges(kind):
    frame, new = curved(kind if kind in (2, 3) else 0, noise=1.0), curved(seed=1)
    task = task_of(with_events(frame), event="event") if kind == "survival" else task_of(frame)
    model = deliver(task, Additive(), SLIGHT).model
    X, X_new = hinges(frame, model), hinges(new, model)
    made = model.fit.scores(model.encoder.transform(new.to_numpy()[:, :3].copy(), task.rows))
    assert X.shape[1] == 11
    if kind == "survival":
        wanted = (X_new - X.mean(axis=0)) @ fit_slopes(X, task.target)
        np.testing.assert_allclose(made[:, 0], wanted, atol=1e-3)
    elif kind == "numbers":
        wanted = LinearRegression().fit(X, task.target.y).predict(X_new)
        np.testing.assert_allclose(made[:, 0], wanted, atol=1e-4)
    else:
        peer = LogisticRegression(C=1e8, solver="newton-cholesky", tol=1e-9).fit(X, task.target.y)
        np.testing.assert_allclose(made, peer.predict_proba(X_new), atol=5e-3)


def test_it_recovers_planted_curves_that_a_straight_line_misses():
    frame, new = curved(), curved(seed=1, noise=0.0)
    bent, straight = study_of(frame), fewfold.study(frame, "y", learn="ridge", **QUICK)
    errors = [np.std(study.predict(new) - new["y"]) for study in (bent, straight)]
    assert errors[0] < 0.2 and errors[1] > 0.8
    directions = bent.result["equation"]["directions"]
    assert directions["age"]["mixed"] and directions["crp"] == {"sign": 1, "favours": None}


def test_an_importance_is_the_spread_of_a_features_part():
    frame = curved()
    model = deliver(task_of(frame), Additive(), {"penalty": 0.3}).model
    parts = [np.abs(frame["age"] - 50) / 10, np.log1p(frame["crp"]) / 2, frame["flag"]]
    found = model.fit.importances(model.encoder.starts).values
    np.testing.assert_allclose(found, np.std(parts, axis=1), rtol=0.1)


def test_knots_are_round_numbers_near_the_quintiles():
    """The quintiles are 32.3, 44.3, 56.3 and 68.3, and the ends 27 beyond the outer ones."""
    even = np.linspace(20.3, 80.3, 201)
    assert knots_of(a=even, b=even / 1000, c=even + 1e6) == [
        [0, 30, 40, 60, 70, 100],
        [0, 0.03, 0.04, 0.06, 0.07, 0.1],
        [1_000_000, 1_000_030, 1_000_040, 1_000_060, 1_000_070, 1_000_100],
    ]


@pytest.mark.parametrize("rows", [12, 21, 300])
def test_no_knot_is_a_rows_value(rows):
    cells = np.random.default_rng(rows).lognormal(0, 2, (20, rows))
    found = knots_of(**{f"x{at:02}": column for at, column in enumerate(cells)})
    for knots, column in zip(found, cells, strict=True):
        assert len(knots) > 2 and knots[0] >= 0
        assert not np.isclose(column[:, None], knots, rtol=1e-7, atol=0).any()


def test_few_values_stay_straight_and_a_rare_count_keeps_its_effect():
    count = np.r_[np.zeros(194), 1, 2, 3, 4, 5, 6]
    flag, grade, rare = knots_of(a=np.arange(200) % 2, b=np.arange(200) % 4 * 1.5, c=count)
    assert flag == grade == [] and rare == [0, 20]


def test_a_far_value_counts_as_the_end_of_the_line():
    study = study_of(curved())
    end = study._model.model.knots(1)[-1]
    assert end < curved()["crp"].max()
    rows = pd.DataFrame({"age": 50.0, "crp": [end / 2, end, 2 * end], "flag": 0.0})
    within, at_end, beyond = study.predict(rows)
    assert within < at_end == pytest.approx(beyond)


def test_held_out_rows_play_no_part_in_a_sweep():
    task = task_of(curved())
    data = encode_rows(task.table, task.target, task.rows)[1]
    alone, among = (Additive().sweep(data, X, 0) for X in (data.X[:1], np.r_[data.X, data.X * 9]))
    np.testing.assert_allclose(alone, among[:, :1])


@pytest.mark.parametrize("log", [False, True])
def test_the_risk_score_by_hand_equals_predict(log):
    study, rows = study_of(with_events(awkward(0)), event="event", log=log), new_rows()
    made = sums_by_hand(study._model, None, rows)[:, 0]
    np.testing.assert_allclose(made, study.predict(rows), rtol=0, atol=1e-9)
    assert np.ptp(made) > 1 and study.coefficients["hazard_ratio"].notna().any()


def test_an_odds_ratio_holds_within_its_segment_and_is_absent_from_a_short_one():
    frame = curved(2).assign(crp=lambda table: table["crp"] / 1000)
    study = study_of(frame, positive=1)
    terms = study.coefficients.set_index("feature")
    assert len(terms.loc["age"]) == 5 and terms.loc["crp", "odds_ratio"].isna().all()
    for term in terms.loc["age"].itertuples():
        p = study.predict_proba(frame[:2].assign(age=term.at_least + np.arange(2), crp=0, flag=0))
        odds = p[:, 1] / p[:, 0]
        assert term.odds_ratio == pytest.approx(odds[1] / odds[0])


def test_a_logged_segment_is_also_given_in_the_features_own_units():
    study = study_of(curved(), log=True, raw="age", log_offset=2.0)
    terms = [term for term in study.result["equation"]["terms"] if "segment" in term]
    assert {term["feature"] for term in terms} == {"age", "crp"}
    for term in terms:
        logged, limits = term["feature"] == "crp", np.array([term["at_least"], term["at_most"]])
        assert term["segment"] == pytest.approx(2 * (2**limits - 1) if logged else limits)
        assert segment_text(term).startswith("(crp from ") == logged


def test_an_effect_plot_joins_its_points_along_the_models_own_line():
    frame = curved(rows=100)
    study = study_of(frame)
    for effect in study.result["effects"]["features"]:
        name, grid = effect["feature"], effect["grid"]
        between = np.linspace(grid[0], grid[-1], 15 if name != "flag" else 2)
        wanted = [study.predict(frame.assign(**{name: value})).mean() for value in between]
        np.testing.assert_allclose(np.interp(between, grid, effect["predictions"]["y"]), wanted)


def test_a_sparse_table_gives_the_model_of_a_dense_one():
    rng = np.random.default_rng(0)
    X = rng.poisson(4, (120, 6)) * (rng.random((120, 6)) < [0.9, 0.5, 0.3, 0.1, 0.05, 0.02])
    y = np.abs(X[:, 0] - 4) + X[:, 1] / 2 + rng.normal(0, 0.3, 120)
    dense, sparse = (fewfold.study(t, y, learn="additive", **QUICK) for t in (X, csr_array(X)))
    np.testing.assert_allclose(sparse.predict(csr_array(X)), dense.predict(X))
    assert np.std(dense.predict(X) - y) < 0.5


def test_words_stay_whole_beside_a_bent_number():
    frame = curved(rows=120)
    frame["note"] = np.where(frame.pop("flag"), "a high fever today", "all is well today")
    study = study_of(frame, text="note")
    terms = study.coefficients["term"]
    assert terms.str.startswith("has_word(").any() and terms.str.startswith("clip(age").any()
    assert not terms.str.startswith("clip(has_word").any()
    assert_onnx_agrees(study._model, frame)


def test_the_report_explains_the_terms(tmp_path):
    study = study_of(curved(2), out=tmp_path / "study")
    page, found = both_pages(tmp_path / "study"), study.result["equation"]
    assert all(term["term"] in page for term in found["terms"]) and "is x held between" in page
    assert_agrees(fewfold.load(tmp_path / "study"), curved(seed=1))
