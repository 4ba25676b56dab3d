"""New rows get the right answer or a stop, by every way into a finished model."""

import io
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock
from scipy.special import expit

import fewfold
from fewfold.api.result import predict_rows
from fewfold.data.decisions import OpenDecisions
from fewfold.options import Reading
from tests.export.models import assert_onnx_agrees

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CHEAP = {"select": "anova", "learn": "lda", "effort": "quick", "assess": "none", "jobs": 1}
FEATURES = ["glucose", "crp", "smoker", "sex", "drug"]


def cohort(seed, rows=120):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "glucose": rng.normal(6, 1, rows),
            "crp": rng.lognormal(1, 1, rows),
            "smoker": rng.integers(0, 2, rows),
            "sex": rng.choice(["Female", "Male"], rows),
            "drug": rng.choice(["None", "Low dose", "High dose"], rows),
        }
    )
    risk = 2 * (frame.glucose - 6) + 2 * (frame.sex == "Male") - 3 * (frame.drug == "None")
    return frame.assign(y=(rng.random(rows) < expit(risk)).astype(int))


def run(data, **options):
    return fewfold.study(data, "y", **CHEAP | {"quiet": True} | options)


@cache
def study():
    return run(cohort(0), keep=FEATURES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    study().save(out := tmp_path_factory.mktemp("new-rows") / "study")
    return out


def stops(call, *arguments, **options):
    with pytest.raises(OpenDecisions) as raised:
        call(*arguments, **options)
    return {stop.code: stop.features for stop in raised.value.stops}


def severities(result):
    return {warning["code"]: warning["severity"] for warning in result["warnings"]}


NEW, NOISE = cohort(1, 60), np.random.default_rng(2).normal(0, 5, 120)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_each_row_of_blanks_gets_a_row_as_it_does_in_a_frame(cli, folder, tmp_path, suffix):
    rows = [-1, 0, 1, -1, -1, 2, 3, -1][: -1 if suffix == "xlsx" else None]
    frame, path = NEW.reindex(rows).reset_index(drop=True), tmp_path / f"new.{suffix}"
    getattr(frame, "to_csv" if suffix == "csv" else "to_excel")(path, index=False)
    done = cli("predict", folder, path)
    made = pd.read_csv(io.StringIO(done.stdout))["probability_1"]
    np.testing.assert_allclose(made, study().predict_proba(frame)[:, 1], atol=1e-4)
    np.testing.assert_allclose(made[[1, 2, 5, 6]], study().predict_proba(NEW[:4])[:, 1], atol=1e-4)
    assert "without a single value, from row 1" in done.stderr


def test_labels_given_apart_stay_with_their_rows_past_a_blank_one(tmp_path):
    frame = NEW.copy()
    frame.loc[[0, 7], FEATURES] = np.nan
    frame[FEATURES].to_csv(tmp_path / "new.csv", index=False)
    paired = study().validate((tmp_path / "new.csv", frame.y))
    assert paired["estimate"] == study().validate(frame)["estimate"]


@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("glucose", NEW.glucose * 18, "other-scale"),
        ("glucose", NEW.glucose / 18, "other-scale"),
        ("crp", NEW.crp * 10, "other-scale"),
        ("crp", NEW.crp / 10, "other-scale"),
        ("smoker", NEW.smoker + 1, "other-scale"),
        ("glucose", NEW.glucose.mask(NEW.index < 15, NEW.glucose * 18), "out-of-range"),
        ("glucose", NEW.glucose.mask(NEW.index < 15, NEW.glucose / 18), "out-of-range"),
        ("glucose", np.nan, "empty-feature"),
        ("sex", NEW.sex.str[0], "unseen-level"),
        ("drug", NEW.drug.replace("Low dose", "5 mg"), "unseen-level"),
    ],
)
def test_a_column_of_another_kind_stops_until_it_is_accepted(name, values, code):
    new, found = NEW.assign(**{name: values}), study()
    calls = [found.predict, found.predict_proba, found.validate]
    for call in calls:
        assert stops(call, new) == {code: (name,)}
    assert len(found.predict(new, accept=f"{code}:{name}")) == 60
    assert severities(found.validate(new, accept=code))[code] == "accepted"
    if code in ("other-scale", "unseen-level"):
        estimator = found.estimator
        assert stops(estimator.predict, new) == {code: (name,)}
        estimator.accept = code
        assert (estimator.predict(new) == found.predict(new, accept=code)).all()


def test_every_stop_is_printed_at_once_with_options_that_work(cli, folder, tmp_path):
    coded = NEW.assign(glucose=NEW.glucose.mask(NEW.index < 9, -999), sex=NEW.sex.str[0])
    coded.to_csv(path := tmp_path / "new.csv", index=False)
    done = cli("predict", folder, path)
    assert (done.returncode, done.stdout) == (2, "") and "these 2 questions" in done.stderr
    remedies = ["--missing=-999", "--accept unseen-level:sex"]
    assert all(f": {remedy}\n" in done.stderr for remedy in remedies)
    assert cli("predict", folder, path, *" ".join(remedies).split()).returncode == 0


def test_odd_rows_small_batches_and_one_class_alone_are_predicted():
    odd = NEW.copy()
    odd.loc[:1, ["glucose", "sex", "crp"]] = 108.0, "X", np.nan
    for rows in (odd, odd[:1], odd[:2], odd[:5], NEW[NEW.y == 1], NEW.nlargest(10, "glucose")):
        assert len(study().predict(rows)) == len(rows)
    with pytest.warns(UserWarning, match='"glucose" go far outside'):
        study().predict(odd)


def test_the_estimator_takes_a_grid_point_outside_the_training_range():
    assert len(study().estimator.predict(NEW.assign(glucose=cohort(0).glucose.max() + 1))) == 60


def test_a_column_whose_levels_are_often_new_is_no_reason_to_stop():
    def with_town(frame, seed):
        return frame.assign(town=np.random.default_rng(seed).integers(0, 150, len(frame)))

    found = run(with_town(cohort(0), 0), categorical="town", keep="town")
    new = with_town(NEW, 1)
    assert (~new.town.isin(with_town(cohort(0), 0).town)).mean() > 0.3
    assert len(found.predict(new)) == 60


def test_plain_respellings_are_matched_in_python_and_onnx():
    drug = NEW.drug.replace({"None": None, "Low dose": "low_dose", "High dose": "HIGH DOSE"})
    new = NEW.assign(sex=NEW.sex.str.lower(), drug=drug)
    with pytest.warns(UserWarning, match='"male" as "Male" in "sex"'):
        made = study().predict_proba(new)
    np.testing.assert_array_equal(made, study().predict_proba(NEW))
    np.testing.assert_array_equal(made, study().estimator.predict_proba(new))
    assert_onnx_agrees(study()._model, new)
    tested = run(cohort(0), keep=FEATURES, test=new).result
    assert tested["test"] == study().validate(NEW)["estimate"]
    assert severities(tested)["matched-levels"] == "action"


def test_case_is_kept_where_the_studys_levels_differ_by_it():
    genotypes = {"Female": "AA", "Male": "Aa"}
    found = run(cohort(0).replace(genotypes), keep="sex", accept="case-variants")
    assert stops(found.predict, NEW.assign(sex="aa")) == {"unseen-level": ("sex",)}


def test_none_and_blanks_are_told_apart_or_asked_about():
    gapped = cohort(0).assign(drug=lambda frame: frame.drug.mask(frame.index < 6))
    from_pandas = NEW.assign(drug=NEW.drug.mask(NEW.drug == "None"))
    assert stops(run(gapped, keep="drug").predict, from_pandas) == {"blanked-level": ("drug",)}
    found = run(gapped.assign(drug=gapped.drug.mask(gapped.drug == "None")), keep="drug")
    np.testing.assert_array_equal(found.predict_proba(NEW), found.predict_proba(from_pandas))


def test_a_model_of_an_earlier_release_takes_no_respellings():
    model = study()._model
    old = replace(model, schema=replace(model.schema, summary=None))
    lower, unknown = NEW.assign(sex=NEW.sex.str.lower()), NEW.assign(sex="X")
    assert stops(predict_rows, old, lower, Reading()) == {"unseen-level": ("sex",)}
    assert stops(predict_rows, old, NEW.assign(crp=NEW.crp * 1000), Reading())
    made = predict_rows(old, lower, Reading(accept=["unseen-level"]))[1].scores
    np.testing.assert_array_equal(made, study().predict_proba(unknown, accept="unseen-level"))


def test_codes_match_the_studys_value_labels_and_labels_its_codes(tmp_path):
    def coded(frame):
        return frame[["glucose", "sex", "y"]].assign(sex=1 + (frame.sex == "Male"))

    labels = {"sex": {1: "Female", 2: "Male"}, "y": {0: "control", 1: "case"}}
    for name, frame in (("old", cohort(0)), ("new", NEW)):
        coded(frame).to_stata(tmp_path / f"{name}.dta", write_index=False, value_labels=labels)
    run(tmp_path / "old.dta", keep="sex").save(tmp_path / "study")
    found = fewfold.load(tmp_path / "study")
    np.testing.assert_array_equal(found.predict_proba(coded(NEW)), found.predict_proba(NEW))
    assert_onnx_agrees(found._model, coded(NEW).astype({"sex": str}))
    by_code = found.validate(coded(NEW))
    assert by_code["estimate"] == found.validate(tmp_path / "new.dta")["estimate"]
    assert any('"1" as "case"' in warning["message"] for warning in by_code["warnings"])
    found = run(coded(cohort(0)), keep="sex", categorical="sex")
    made = found.predict_proba(tmp_path / "new.dta")
    np.testing.assert_array_equal(made, found.predict_proba(coded(NEW)))


def test_repeated_names_stop_unless_the_header_is_the_studys(tmp_path):
    def probes(frame, order):
        return frame[order].rename(columns={"glucose": "g", "crp": "g"})

    order = ["glucose", "smoker", "crp", "y"]
    probes(cohort(0), order).to_csv(tmp_path / "old.csv", index=False)
    found = run(tmp_path / "old.csv", keep="g__1")
    right = found.predict(NEW.rename(columns={"glucose": "g__1", "crp": "g__2"}))
    for same in (order, order[:-1], ["sex", *order]):
        assert (found.predict(probes(NEW, same)) == right).all()
    for call in (found.predict, found.validate, found.estimator.predict):
        assert "matched-by-order" in stops(call, probes(NEW, ["crp", "glucose", "smoker", "y"]))
    moved = probes(NEW, ["smoker", "glucose", "crp"])
    assert (found.predict(moved, accept="matched-by-order") == right).all()


def test_absent_counts_are_zeros_once_that_is_accepted():
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson([50, 40, 30, 20, 0.5], (90, 5))).add_prefix("taxon ")
    counts["y"] = (counts["taxon 0"] / counts.sum(axis=1) > 0.355).astype(int)
    old, new = counts[:60], counts[60:].assign(**{"taxon 4": 0})
    found, lacking = run(old, normalise="total", size=1), new.drop(columns="taxon 4")
    assert stops(found.predict, lacking) == {"absent-counts": ("taxon 4",)}
    made = found.predict_proba(lacking, accept="absent-counts")
    np.testing.assert_array_equal(made, found.predict_proba(new))
    assert len(found.predict(new.mask(new.index.to_series() == 60, 0, axis=0))) == 30
    assert stops(found.predict, new.mask(new.index.to_series() < 66, 0, axis=0))["zero-total"] == ()
    tested = run(old, normalise="total", size=1, test=lacking, accept="absent-counts")
    assert tested.result["test"] == found.validate(new)["estimate"]


def test_swapped_labels_are_called_reversed():
    swapped = NEW.assign(y=1 - NEW.y)
    assert severities(study().validate(swapped))["test-reversed"] == "serious"
    assert severities(run(cohort(0), test=swapped).result)["test-reversed"] == "serious"
    for result in (study().validate(swapped), run(cohort(0), test=swapped).result):
        assert "test-far-from-estimate" not in severities(result)
    assert "Report both" not in " ".join(repr(run(cohort(0), test=swapped)).split())
    shuffled = NEW.assign(y=np.random.default_rng(0).permutation(NEW.y))
    assert "test-reversed" not in severities(study().validate(shuffled))


def test_a_target_or_a_follow_up_in_another_unit_stops():
    def timed(frame):
        days = np.random.default_rng(len(frame)).exponential(400 * np.exp(6 - frame.glucose))
        return frame[["glucose", "crp"]].assign(y=days, died=(frame.index % 4 > 0).astype(int))

    old, new = timed(cohort(0)), timed(NEW)
    survival = run(old, event="died", select="none", learn="cox")
    assert survival.validate(new)["estimate"]["value"] > 0.6
    assert stops(survival.validate, new.assign(y=new.y / 30))["other-scale"] == ("y",)
    assert "short-follow-up" in stops(survival.validate, new.assign(y=new.y / 365))
    assert stops(survival.predict_survival, new.assign(glucose=18 * new.glucose))
    amounts = run(old.drop(columns="died").assign(y=100 + 5 * old.glucose + NOISE), learn="ridge")
    assert stops(amounts.validate, new.assign(y=1 + new.glucose / 20)) == {"other-scale": ("y",)}


def test_a_test_table_stops_a_study_before_any_fit(tmp_path):
    changed = NEW.assign(glucose=18 * NEW.glucose)
    both = pd.concat([cohort(0).assign(part="a"), changed.assign(part="b")], ignore_index=True)
    for data, given in ((cohort(0), {"test": changed}), (both, {"test_where": "part=b"})):
        assert stops(run, data, out=tmp_path / "study", **given) == {"other-scale": ("glucose",)}
        assert not (tmp_path / "study").exists()
    with pytest.raises(OpenDecisions, match="not to use them: --drop glucose"):
        run(cohort(0), test=changed)
    assert run(cohort(0), test=changed, drop="glucose").result["test"]
    found = run(cohort(0), test=changed, accept="other-scale:glucose").result
    assert [w["severity"] for w in found["warnings"] if w["code"] == "other-scale"] == ["accepted"]


def test_a_fault_that_shows_only_after_fitting_costs_the_test_score_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("fewfold.data.labelled_rows.likely_features", lambda task: np.array([0]))
    given = {"test": NEW.assign(glucose=18 * NEW.glucose), "keep": FEATURES, "out": tmp_path}
    found = run(cohort(0), **given)
    assert "test" not in found.result and found.features == study().features
    (why,) = (w["message"] for w in found.result["warnings"] if w["code"] == "test-withheld")
    assert why.endswith("again with --accept other-scale:glucose.")
    again = run(cohort(0), accept="other-scale:glucose", **given).result
    assert again["test"] and severities(again)["other-scale"] == "accepted"
    assert "test-withheld" not in severities(again)


def test_what_a_study_accepted_does_not_hold_for_another_table():
    changed = NEW.assign(glucose=18 * NEW.glucose)
    assert stops(run(cohort(0), test=changed, accept="other-scale").validate, changed)


def test_a_validation_replaces_all_of_an_earlier_one_and_holds_its_folder(tmp_path):
    study().validate(NEW, out=tmp_path)
    (mine := tmp_path / "figures" / "test-mine.svg").write_text("<svg/>")
    amounts = run(cohort(0).assign(y=lambda frame: frame.glucose + NOISE / 9), learn="ridge")
    new = NEW.assign(y=NEW.glucose + NEW.crp / 9)
    with FileLock(tmp_path / ".lock"), pytest.raises(fewfold.InputError, match="in use"):
        amounts.validate(new, out=tmp_path)
    assert json.loads((tmp_path / "validation.json").read_text("utf-8"))["classes"]
    amounts.validate(new, out=tmp_path)
    assert {path.stem for path in mine.parent.iterdir()} == {
        "test-mine",
        "test-predictions",
        "test-residuals",
    }


def test_a_third_grade_beside_both_known_ones_is_no_recoding():
    new = cohort(1)
    graded = new.assign(smoker=np.where(new.index % 8, new.smoker, -1))
    assert len(study().predict(graded)) == len(new)
    assert stops(study().predict, new.assign(smoker=new.smoker + 1)) == {"other-scale": ("smoker",)}
