"""Counts with an exposure, from the table to the exported model."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance

import fewfold
from fewfold.api.rank import rank
from fewfold.data.decisions import OpenDecisions
from fewfold.data.loading import examined_tasks
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.errors import InputError
from fewfold.learners import LEARNERS
from fewfold.learners.poisson import Poisson
from fewfold.metrics import METRICS, Predictions
from fewfold.metrics.counts import CONCORDANCE
from fewfold.options import Options
from tests.export.models import run_onnx
from tests.report.reading import both_pages
from tests.tables import task_of
from tests.tasks import answers, codes, notice

QUICK = {"effort": "quick", "jobs": 1, "quiet": True}
LINEAR = {"select": "forward-ridge", "learn": "poisson", **QUICK}


def policies(rows, seed):
    """Overdispersed claims, whose rate goes with a and b. Only their exposure goes with c."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-1, 1, (rows, 4)).round(3), columns=list("abcd"))
    years = np.exp(table["c"] + rng.normal(0, 0.3, rows)).round(2)
    rates = np.exp(0.3 + 0.9 * table["a"] - 0.8 * table["b"]) * rng.gamma(4, 1 / 4, rows)
    return table.assign(years=years, y=rng.poisson(rates * years))


TABLE, NEW = policies(240, 0), policies(80, 2)


def peer(table, features, alpha=0.0, weights=1.0):
    """A rate, weighted by its exposure, has the likelihood of a count with an offset."""
    model = PoissonRegressor(alpha=alpha, solver="newton-cholesky", tol=1e-12)
    return model.fit(table[features], table["y"] / table["years"], table["years"] * weights)


def encoded(table, features, **roles):
    return Encoded.of(table[features].to_numpy(), task_of(table, exposure="years", **roles).target)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("counts") / "study"
    fewfold.study(TABLE, "y", exposure="years", test=NEW, out=out, **LINEAR)
    return out


@pytest.fixture(scope="module")
def study(folder):
    return fewfold.load(folder)


def test_the_model_is_the_poisson_regression_with_an_offset(study):
    assert sorted(study.features) == ["a", "b"]
    fit, table = peer(TABLE, study.features), study.coefficients
    assert_allclose(table["coefficient"], [fit.intercept_, *fit.coef_], atol=5e-4)
    assert_allclose(table["rate_ratio"][1:], np.exp(fit.coef_), rtol=5e-4)
    assert_allclose(study.predict(NEW), fit.predict(NEW[study.features]) * NEW["years"], rtol=1e-3)


def test_the_fit_and_the_measures_equal_those_of_statsmodels(study):
    """From `glm("y ~ a + b", family=Poisson(), exposure=years)` of statsmodels 0.15.0."""
    terms = study.coefficients.set_index("feature")["coefficient"]
    assert_allclose(terms[["", "a", "b"]], [0.27957, 0.866472, -0.831387], atol=5e-4)
    found = study.result["test_performance"]
    assert found["poisson_deviance"]["value"] == pytest.approx(1.511688, rel=1e-3)
    assert found["observed_over_expected"]["value"] == pytest.approx(0.874962, rel=1e-3)


def test_a_small_level_without_events_keeps_a_plausible_rate():
    table = TABLE.assign(rare=TABLE.index.isin(TABLE.query("y == 0").years.nsmallest(4).index))
    options = {**LINEAR, "keep": ["a", "b", "rare"], "size": 3, "assess": "none"}
    study = fewfold.study(table, "y", exposure="years", **options)
    terms = study.coefficients.set_index("feature")
    assert 0.3 < terms["rate_ratio"]["rare"] < 1
    assert study.result["model"]["params"]["penalty"] >= 1
    assert_allclose(terms["coefficient"][["a", "b"]], peer(TABLE, ["a", "b"]).coef_, atol=0.03)


@pytest.mark.parametrize("rows", [240, 3])
@pytest.mark.parametrize("penalty", [100.0, 1.0])
def test_a_penalised_weighted_fit_equals_scikit_learns(penalty, rows):
    table, names = TABLE[TABLE["y"] > 0][:rows], list("abcd")
    weights = np.linspace(0.2, 1.8, len(table))
    data = encoded(TABLE, names).take_rows(table.index.to_numpy())
    data = Encoded.of(data.X, data.target, weights)
    fit = Poisson(tol=1e-8).fit(data, {"penalty": penalty}, 0)
    alpha = penalty * np.average(table["y"], weights=weights) / (table["years"] @ weights)
    wanted = peer(table, names, alpha, weights)
    assert_allclose(
        [*fit.intercepts, *fit.weights[0]], [wanted.intercept_, *wanted.coef_], atol=1e-7
    )


@pytest.mark.parametrize("name", ["poisson", "additive", "boosting", "averaging"])
def test_each_learner_finds_the_rate_and_not_the_exposure(name):
    learner, data, new = LEARNERS[name], encoded(TABLE, list("abc")), encoded(NEW, list("abc"))
    swept = learner.sweep(data, new.X, 0)
    for scores, params in zip(swept, learner.grid(), strict=True):
        assert_allclose(learner.fit(data, params, 0).scores(new.X), scores, atol=1e-9)
    losses = METRICS["poisson_deviance"].score(new.target, Predictions(np.exp(swept[..., 0])))
    best = swept[losses.argmin(), :, 0]
    assert losses.min() < 0.8 * mean_poisson_deviance(NEW["y"], NEW["years"] * new.target.rate)
    assert abs(np.polyfit(NEW["c"], best - 0.9 * NEW["a"] + 0.8 * NEW["b"], 1)[0]) < 0.25


def test_the_test_tables_measures_equal_scikit_learns(study):
    due, found = study.predict(NEW), study.result["test_performance"]
    slope = peer(NEW.assign(x=np.log(due / NEW["years"])), ["x"]).coef_[0]
    wanted = {
        "poisson_deviance": mean_poisson_deviance(NEW["y"], due),
        "calibration_slope": slope,
        "observed_over_expected": NEW["y"].sum() / due.sum(),
    }
    assert {name: found[name]["value"] for name in found} == pytest.approx(wanted)
    assert study.validate(NEW)["performance"] == found
    other = NEW.rename(columns={"years": "span"})
    assert study.validate(other, exposure="span")["performance"] == found


def test_pairs_are_of_an_event_and_a_unit_of_exposure():
    table = NEW.assign(w=np.linspace(1, 3, len(NEW)))
    target, rates = (
        task_of(table, exposure="years", weights="w").target,
        NEW["a"].round(1).to_numpy(),
    )
    pairs = np.outer(table["y"] * table["w"], table["years"] * table["w"]) * (1 - np.eye(len(NEW)))
    in_order = (np.sign(rates[:, None] - rates) + 1) / 2
    found = CONCORDANCE.score(target, Predictions(rates))
    assert found == pytest.approx((pairs * in_order).sum() / pairs.sum(), rel=1e-6)


def test_every_form_of_the_model_gives_the_expected_count(study, folder, tmp_path):
    wanted = study.predict(NEW)
    study.export(tmp_path / "model.onnx")
    assert_allclose(run_onnx(str(tmp_path / "model.onnx"), NEW)["prediction"], wanted)
    assert list(study.estimator.feature_names_in_) == [*study.features, "years"]
    assert_allclose(study.estimator.predict(NEW), wanted)
    assert_allclose(study.estimator.predict(NEW[[*study.features, "years"]].to_numpy()), wanted)
    bare = NEW.drop(columns="years")
    assert_allclose(study.predict(bare, exposure=2 * NEW["years"].to_numpy()), 2 * wanted)
    written = pd.read_csv(folder / "predictions.csv").tail(len(NEW))
    assert_allclose(written["prediction"], wanted)
    assert_allclose(written["exposure"], NEW["years"])


def test_new_rows_need_their_exposure_in_the_same_unit(study):
    for predict in (study.predict, study.estimator.predict):
        with pytest.raises(InputError, match='needs each row\'s exposure, "years"'):
            predict(NEW.drop(columns="years"))
        with pytest.raises(InputError, match="negative exposure"):
            predict(NEW.assign(years=np.log(NEW["years"])))
        with pytest.raises(InputError, match="the empty cell is no exposure"):
            predict(NEW.assign(years=NEW["years"].mask(NEW.index == 3)))
        with pytest.raises(OpenDecisions, match="--accept other-scale:years"):
            predict(NEW.assign(years=NEW["years"] * 365))
    assert (study.predict(NEW.assign(years=0)) == 0).all()
    assert_allclose(study.predict(NEW.assign(years=100)), 100 * study.predict(NEW) / NEW["years"])


def test_the_report_is_whole_and_about_counts(folder):
    result = json.loads((folder / "result.json").read_text("utf-8"))
    assert (result["task"], result["exposure"]) == ("count", "years")
    assert result["signal"]["verdict"] == "clear"
    # A job, a fit or a figure that failed would be among the warnings.
    assert [w["code"] for w in result["warnings"] if w["severity"] != "note"] == []
    page = both_pages(folder)
    for words in ("log(expected y / years)", "Rate ratio", "Observed and expected", "an offset"):
        assert words in page
    groups = result["test_details"]["calibration"]
    assert sum(group["rows"] for group in groups) == pytest.approx(len(NEW))


def test_without_features_it_predicts_the_mean_rate(study, tmp_path):
    plain = study.choose(TABLE, size=0, test=NEW, quiet=True, jobs=1)
    wanted = NEW["years"] * TABLE["y"].sum() / TABLE["years"].sum()
    assert_allclose(plain.predict(NEW), wanted)
    plain.export(tmp_path / "model.onnx")
    assert_allclose(run_onnx(str(tmp_path / "model.onnx"), NEW)["prediction"], wanted)
    with pytest.raises(InputError, match="its exposures differ"):
        study.choose(TABLE.assign(years=TABLE["years"] + 1), size=1)


def test_a_features_test_is_its_rate_ratio_with_a_robust_interval():
    options = Options.of(exposure="years", quiet=True)
    found = pd.DataFrame(rank(TABLE, "y", None, options, ["b"]).columns).set_index("feature")
    fit = peer(TABLE, ["b", "a"])
    assert found.loc["a", "effect"] == pytest.approx(fit.coef_[1], rel=1e-5)
    assert found.loc["c", "p_value"] > 0.05
    X = np.column_stack([np.ones(len(TABLE)), TABLE[["b", "a"]]])
    means = (fit.predict(TABLE[["b", "a"]]) * TABLE["years"]).to_numpy()
    inverse = np.linalg.inv(X.T * means @ X)
    robust = np.linalg.norm(X @ inverse[2] * (TABLE["y"] - means))
    reach = (found.loc["a", "high"] - found.loc["a", "low"]) / 2 / 1.96
    assert 1.1 * inverse[2, 2] ** 0.5 < robust < reach < 1.15 * robust


def test_copies_within_groups_add_no_evidence():
    def widths(table, **roles):
        found = rank(table, "y", None, Options.of(exposure="years", quiet=True, **roles)).columns
        return np.subtract(found["high"], found["low"])

    thrice = pd.concat([TABLE.assign(who=TABLE.index)] * 3)
    assert_allclose(widths(thrice, group="who"), widths(TABLE), rtol=0.02)


def test_a_level_without_events_has_a_p_value_and_no_effect():
    table = TABLE.assign(d=np.where(TABLE.index < 20, "none", "some"))
    table.loc[:19, "y"] = 0
    found = pd.DataFrame(rank(table, "y", None, Options.of(exposure="years", quiet=True)).columns)
    row = found.set_index("feature").loc["d"]
    assert row["p_value"] < 0.001 and np.isnan(row["effect"])


def column_of(rows, name="y", **others):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(rows)), rows))
    return pd.DataFrame({"a": np.random.default_rng(1).normal(size=len(y)), name: y, **others})


def read(table, target, **roles):
    return examined_tasks(table, target, Options.of(**roles))[0]


@pytest.mark.parametrize(
    ("name", "rows", "kind", "severity"),
    [
        ("numclaims", [180, 17, 3], "count", "action"),
        ("ER_visits", [50, 50, 50], "count", "action"),
        ("number of children", [30, 40, 40, 9], "count", "action"),
        ("y", [70, 60, 25, 8, 2], "classification", "stop"),
        ("y", [90, 10, 22, 18, 9, 3], "classification", "stop"),
        ("num", [164, 55, 36, 35, 13], "classification", "stop"),
        ("y", [59, 71, 48], "classification", None),
        ("y", [20] * 10, "classification", None),
        ("n_status", [70, 60, 25, 8, 2], "classification", None),
        ("visits", [60, 40], "classification", None),
        ("visits", [5] * 40, "regression", "note"),
    ],
)
def test_what_a_target_of_whole_numbers_is_taken_for(name, rows, kind, severity):
    task = read(column_of(rows, name), name)
    found = [one.severity for one in task.notices if one.code == "count-target"]
    assert (task.target.kind.name, found) == (kind, [severity] * bool(severity))
    if severity == "stop":
        kinds = ["count", "classification", "regression"]
        assert answers(notice(task, "count-target")) == [f"--task {one}" for one in kinds]
    for given in ("classification", "count"):
        assert "count-target" not in codes(read(column_of(rows, name), name, task=given))


@pytest.mark.parametrize(
    ("name", "values", "asked"),
    [
        ("person_years", TABLE["years"], True),
        ("exposure", TABLE["d"] + 2, True),
        ("population", TABLE["years"] * 1000, True),
        ("population", TABLE["d"] + 2, False),
        ("exposure", 1 * (TABLE["d"] > 0), False),
    ],
)
def test_an_exposure_among_the_features_is_asked_about(name, values, asked):
    table = TABLE[["a", "y"]].assign(**{name: values})
    task = read(table, "y", task="count")
    assert ("looks-like-exposure" in codes(task)) == asked
    if asked:
        assert answers(notice(task, "looks-like-exposure"))[0] == f"--exposure {name}"
        assert read(table, "y", exposure=name).table.schema.names == ("a",)


@pytest.mark.parametrize("leak", [TABLE["y"] / TABLE["years"], 1 * (TABLE["y"] > 0)])
def test_the_rate_and_having_any_event_are_leaks(leak):
    task = read(TABLE.assign(leak=leak), "y", exposure="years")
    assert notice(task, "target-copy").features == ("leak",)


def test_rows_without_an_exposure_are_left_out_unless_they_counted_something():
    none, some = (TABLE.index[(TABLE["y"] > 0) == above][0] for above in (False, True))
    years = TABLE["years"].mask(TABLE.index == none, 0).mask(TABLE.index == some)
    task = read(TABLE.drop(columns="years"), "y", exposure=years.to_numpy())
    assert len(task.target) == len(TABLE) - 2
    assert notice(task, "no-exposure").message.startswith("left out 2 rows")
    with pytest.raises(InputError, match='is no exposure, yet "y" is above 0'):
        read(TABLE.assign(years=years.fillna(0)), "y", exposure="years")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE.assign(y=TABLE["y"] / 2), {"exposure": "years"}, "which is no count"),
        (TABLE, {"exposure": "years", "task": "regression"}, "--exposure is for a count"),
        (TABLE, {"exposure": "years", "keep": "years"}, "both --keep and --exposure"),
        (TABLE, {"exposure": "years", "log_target": True}, "on the log scale already"),
        (TABLE, {"task": "regression", "log_target": True}, "pass --task count"),
        (TABLE, {"exposure": "years", "learn": "ridge"}, '"ridge" does not fit count'),
        (TABLE, {"exposure": "years", "metric": "rmse"}, '"rmse" does not fit count'),
        (TABLE.assign(y=1 * (TABLE.index < 9)), {"exposure": "years"}, "above 0 in 9 rows"),
    ],
)
def test_what_does_not_suit_a_count_is_refused(table, options, message):
    with pytest.raises(InputError, match=message):
        fewfold.study(table, "y", **options, **QUICK)


def test_motor_claims_are_predicted_as_well_as_by_a_glm_on_all_features(data_folder):
    """The GLM of statsmodels 0.15.0 has a test deviance of 0.3913."""
    train, test = (data_folder / "projects" / f"car_{part}.csv.gz" for part in ("train", "test"))
    study = fewfold.study(
        train, "numclaims", exposure="exposure", test=test, assess="none", jobs=1, quiet=True
    )
    assert study.result["test"]["value"] < 0.3913
    assert study.coefficients["rate_ratio"].min() > 0.1
