"""Sampling weights, from the table to the report.

The figures of statsmodels (0.15.0) are from `glm(..., var_weights=w)` and from
`wls(..., weights=w).fit(cov_type="HC3")` on these same tables.
"""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import balanced_accuracy_score, brier_score_loss

import fewfold
from fewfold.api.rank import rank
from fewfold.data.loading import examined_tasks
from fewfold.errors import InputError
from fewfold.options import Options
from fewfold.studies.fingerprint import digest
from tests.export.models import assert_onnx_agrees
from tests.tables import task_of
from tests.tasks import answers, codes, notice
from tests.weights.surveys import repeated, survey

LINEAR = {"classification": "logistic", "regression": "ridge", "count": "poisson"}
QUICK = {"select": "anova", "size": 2, "effort": "quick", "repeats": 1, "jobs": 1, "quiet": True}


def run(frame, kind="classification", **options):
    return fewfold.study(frame, "y", task=kind, **{"learn": LINEAR[kind], **QUICK, **options})


@functools.cache
def weighted(kind="classification"):
    return run(survey(kind), kind, weights="w", fdr=0.1)


def values_of(measures):
    return {name: one["value"] for name, one in measures.items() if one and "value" in one}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("classification", [-1.310315, 1.57664, 0.70079]),
        ("regression", [-0.19396, 0.911919, 0.436762]),
        ("count", [-0.02313, 0.438767, 0.120098]),
    ],
)
def test_the_equation_is_that_of_statsmodels(kind, expected):
    study = run(survey(kind), kind, weights="w", keep=["a", "b"], assess="none")
    # What is left of the difference is the slight penalty of an ordinary fit.
    assert_allclose(study.coefficients["coefficient"], expected, rtol=0.015, atol=0.001)


@pytest.mark.parametrize(
    ("kind", "effect", "error"),
    [
        ("classification", 1.037459, 0.121244),
        ("regression", 0.911919, 0.072496),
        ("count", 0.438767, 0.09623),
    ],
)
def test_an_adjusted_effect_is_that_of_statsmodels(kind, effect, error):
    found = rank(survey(kind), "y", "anova", Options.of(weights="w", task=kind), ["b"]).columns
    row = pd.DataFrame(found).set_index("feature").loc["a"]
    assert row.effect == pytest.approx(effect, abs=1e-5)
    # Ours has a t quantile, and is the wider of two intervals.
    assert 1.96 * error <= (row.high - row.low) / 2 < 1.25 * 1.96 * error


def test_only_the_ratios_of_the_weights_matter():
    """A study sees only the task, so equal targets give the same study to the last digit."""
    frame = survey().assign(w=np.random.default_rng(0).lognormal(size=240))
    own, tenfold = (task_of(frame.assign(w=k * frame.w), weights="w") for k in (1, 10))
    assert digest(own) == digest(tenfold)
    equal, plain = task_of(frame.assign(w=3.7), weights="w"), task_of(frame, drop=["w"])
    assert digest(equal.target) == digest(plain.target) != digest(own.target)


def test_the_held_out_scores_follow_from_the_file_of_predictions(tmp_path):
    weighted().save(tmp_path)
    rows = pd.read_csv(tmp_path / "predictions.csv").query("role == 'test'")
    found, by = weighted().result["performance"], {"sample_weight": rows.weight}
    truth = rows.truth == "yes"
    assert_allclose(rows.weight, (survey().w / survey().w.mean())[rows.row - 1], rtol=1e-6)
    assert found["brier"]["value"] == pytest.approx(
        brier_score_loss(truth, rows.probability_yes, **by)
    )
    assert found["balanced_accuracy"]["value"] == pytest.approx(
        balanced_accuracy_score(rows.truth, rows.prediction, **by)
    )
    page, share = (tmp_path / "report.html").read_text(), np.average(truth, weights=rows.weight)
    assert f"yes {100 * share:.3g}%" in page
    assert "Samples were weighted by w" in page
    assert fewfold.load(tmp_path).result["weights"] == weighted().result["weights"]
    assert_onnx_agrees(weighted()._model, survey())


def test_what_cannot_take_weights_is_left_out_by_name():
    result = weighted().result
    assert result["bayes"] is result["diagnostics"]["markers"] is None
    assert "cannot take sampling weights" in result["claims"]["reason"]
    (note,) = (w["message"] for w in result["warnings"] if w["code"] == "weights")
    assert "left out: claims, the Bayes error, the classes' markers" in note
    assert not [w for w in result["warnings"] if w["code"].startswith("failed")]


@pytest.mark.parametrize("kind", LINEAR)
def test_a_test_table_scores_as_its_repeated_rows_do_with_wider_intervals(kind):
    new = survey(kind, seed=1)
    ours = weighted(kind).validate(new)
    theirs = weighted(kind).validate(repeated(new), accept="unweighted-test")
    assert values_of(ours["performance"]) == pytest.approx(
        values_of(theirs["performance"]), rel=1e-5
    )
    details = [found["details"] for found in (ours, theirs)]
    assert_allclose(*([row["test"] for row in one["shift"]] for one in details), rtol=1e-5)
    if kind == "classification":
        assert_allclose(*(one["decision_curve"]["model"] for one in details), atol=1e-5)
        assert_allclose(*([b["observed"] for b in d["calibration"]] for d in details), atol=1e-5)
    widths = [found["estimate"]["high"] - found["estimate"]["low"] for found in (ours, theirs)]
    assert widths[0] > 1.4 * widths[1]


def test_the_interval_of_a_weighted_mean_is_the_survey_one():
    new = survey("regression", seed=1)
    misses, shares = new.y - weighted("regression").predict(new), new.w / new.w.sum()
    error = np.sqrt(np.sum((shares * (misses - shares @ misses)) ** 2) * 240 / 239)
    found = weighted("regression").validate(new)["performance"]["calibration_intercept"]
    assert (found["high"] - found["low"]) / 2 == pytest.approx(1.975 * error, rel=0.002)


def test_a_test_table_needs_weights_of_its_own():
    new = survey(seed=1)
    with pytest.raises(InputError, match="--accept unweighted-test"):
        weighted().validate(new.drop(columns="w"))
    expected = weighted().validate(new)["estimate"]
    assert weighted().validate(new.rename(columns={"w": "v"}), weights="v")["estimate"] == expected
    assert weighted().validate(new.drop(columns="w"), weights=new.w.values)["estimate"] == expected
    both = pd.concat([survey().assign(part=1), new.assign(part=2)], ignore_index=True)
    for table, options in ((both, {"test_where": "part=2"}), (survey(), {"test": new})):
        test = examined_tasks(table, "y", Options.of(weights="w", **options))[1]
        assert_allclose(test.target.weights, new.w / new.w.mean(), rtol=1e-6)


def test_choose_and_compare_hold_to_the_weights():
    frame = survey()
    smaller = weighted().choose(frame, size=1, jobs=1, quiet=True)
    assert smaller.result["weights"] == weighted().result["weights"]
    assert fewfold.compare(weighted(), smaller)["difference"]["value"] == pytest.approx(
        weighted().estimate.value - smaller.estimate.value
    )
    with pytest.raises(InputError, match="its weights differ"):
        weighted().choose(frame.assign(w=frame.w[::-1].values), size=1, jobs=1, quiet=True)
    with pytest.raises(InputError, match="weighted differently"):
        fewfold.compare(weighted(), run(frame.drop(columns="w"), assess="none"))


@pytest.mark.parametrize("role", ["group", "site", "time"])
def test_other_splits_are_scored_by_weight_too(role):
    frame = survey("regression", 90).assign(r=np.arange(90) // (30 if role == "site" else 3))
    study = run(frame, "regression", weights="w", **{role: "r"})
    parts = [(r.test, r.picks["procedure"].predictions.values) for r in study._ledger.outer]
    rows, made = map(np.concatenate, zip(*parts, strict=True))
    expected = np.average((frame.y[rows] - made) ** 2, weights=frame.w[rows]) ** 0.5
    assert study.estimate.low < study.estimate.value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"w": [-1, *[2] * 39]}, {}, 'column "w", row 1: "-1" is a negative weight'),
        ({"w": [2, "two", *range(1, 39)]}, {}, 'column "w", row 2: "two" is not a number'),
        ({"w": [2, 1, None, *[2] * 37]}, {}, '"w" gives no weight for 1 row, from row 3'),
        ({"w": 0}, {}, "no row has a weight above 0"),
        ({"w": [1e4, *[1] * 39]}, {}, "worth only 1.0 equally weighted"),
        ({}, {"permutations": 20}, "no valid form under --weights"),
        ({"y": range(1, 41), "s": [0, 1] * 20}, {"event": "s"}, "--weights does not go with"),
    ],
)
def test_weights_that_cannot_be_used_are_named(change, options, message):
    with pytest.raises(InputError, match=message):
        fewfold.study(survey(rows=40).assign(**change), "y", weights="w", **QUICK, **options)


def test_a_row_of_no_weight_is_left_out():
    frame = survey(rows=40)
    frame.loc[[0, 5], "w"] = 0
    task = task_of(frame, weights="w")
    assert "left out 2 rows" in notice(task, "zero-weights").message
    assert task.ids[:5].tolist() == ["2", "3", "4", "5", "7"]


@pytest.mark.parametrize(("method", "named"), [("chi2", '"chi2"'), ("posterior", "claims")])
def test_rank_refuses_a_method_without_weights(method, named):
    with pytest.raises(InputError, match=f"{named} cannot take"):
        rank(survey(rows=40), "y", method, Options.of(weights="w"))


def test_the_weights_may_be_among_the_labels():
    frame = survey(rows=40).assign(id=[f"s{n}" for n in range(40)])
    options = Options.of(weights="w", id="id", labels=frame[["id", "y", "w"]][::-1])
    task = examined_tasks(frame.drop(columns=["y", "w"]), "y", options)[0]
    assert_allclose(task.target.weights, frame.w / frame.w.mean(), rtol=1e-6)


@pytest.mark.parametrize("name", ["WTMEC2YR", "_LLCPWT", "Survey Weight", "pweight", "weight"])
def test_a_survey_weight_is_no_feature_unasked(name):
    frame = survey(rows=40)
    frame[name] = frame.pop("w").pipe(lambda w: w / w.mean())
    words = [f"--weights {name}", f"--drop {name}", f"--accept weights-as-feature:{name}"]
    assert answers(notice(task_of(frame), "weights-as-feature")) == words
    for options in ({"weights": name}, {"drop": [name]}, {"keep": [name]}):
        assert "weights-as-feature" not in codes(task_of(frame, **options))


@pytest.mark.parametrize("name", ["weight", "wt", "birth_weight", "sample_weight", "Whole weight"])
def test_a_mass_is_a_feature(name):
    assert "weights-as-feature" not in codes(task_of(survey(rows=40).rename(columns={"w": name})))


def test_nhanes_has_its_published_prevalence(data_folder):
    options = Options.of(weights="WTMEC2YR", test_where="SurveyYr=2011_12")
    test = examined_tasks(data_folder / "projects/nhanes_adults.csv.gz", "Diabetes", options)[1]
    assert round(test.target.totals[1] / len(test.target), 3) == 0.112
