"""A survival study from the table to the page, checked by hand wherever that can be done."""

import html
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.ledger.records import JobKind
from fewfold.studies.text.notices import proportionality_notices
from tests.export.models import run_onnx
from tests.report.reading import both_pages
from tests.small_study import contents
from tests.survival_tables import follow_up

OPTIONS = {"event": "status", "horizon": 0.8, "effort": "quick", "jobs": 1, "quiet": True}
OPTIONS |= {"learn": "cox", "select": "cox-score", "max_features": 3}
OTHER_TASKS = "(?<!weighted )(?<!martingale )[Rr]esidual|Bayes|Bias or|numeric target|RMSE|odds|R²"


def run(frame, **options):
    return fewfold.study(frame, "time", **(OPTIONS | options))


def table(rows=120, seed=0):
    frame = follow_up(rows, seed, noise=2)
    frame["stage"] = pd.cut(frame.pop("x1"), [-9, -0.5, 0.5, 9], labels=["III", "II", "I"])
    frame.loc[::17, "x0"] = np.nan
    return frame.astype({"stage": str})


@cache
def reference():
    return run(table(), keep="stage", test=table(100, 1))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    reference().save(path := tmp_path_factory.mktemp("survival") / "study")
    return path


def words(page):
    text = re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL)
    return " ".join(html.unescape(text).split())


def kaplan_meier(rows, horizon):
    ends = rows.time[(rows.status == 1) & (rows.time <= horizon)]
    return np.prod([1 - 1 / (rows.time >= end).sum() for end in ends])


def harrell(rows, risks):
    time, risks = rows.time.to_numpy(), np.asarray(risks)
    first = (time[:, None] < time) & (rows.status.to_numpy() == 1)[:, None]
    return (np.sign(risks[:, None] - risks)[first].mean() + 1) / 2


def test_the_model_can_be_worked_out_by_hand(folder):
    study, new = fewfold.load(folder), table(40, 2)
    terms = pd.read_csv(folder / "coefficients.csv")
    risks = np.full(len(new), terms.coefficient[0])
    for row in terms[1:].itertuples():
        if row.term.startswith("is_blank"):
            values = new[row.feature].isna()
        elif row.feature == "stage":
            named = new.stage.isin(re.findall(r'"(.*?)"', row.term))
            values = named if "==" in row.term else ~named
        else:
            values = new[row.feature].clip(row.at_least, row.at_most).fillna(row.if_blank)
        risks += row.coefficient * values.to_numpy(float)
    np.testing.assert_allclose(risks, study.predict(new), rtol=0, atol=1e-9)
    np.testing.assert_allclose(terms.hazard_ratio[1:], np.exp(terms.coefficient[1:]))
    np.testing.assert_allclose(study.coefficients.hazard_ratio, terms.hazard_ratio)
    baseline = pd.DataFrame(study.result["equation"]["baseline_survival"])
    assert 0.8 in baseline.time.values and len(baseline) > 2 and risks.std() > 0.5
    by_hand = baseline.survival.to_numpy() ** np.exp(risks)[:, None]
    np.testing.assert_allclose(by_hand, study.predict_survival(new, baseline.time), atol=1e-9)


def test_the_screen_and_the_page_speak_of_survival_alone(folder):
    study, events = reference(), table().status.sum()
    page = words(both_pages(folder))
    for text in (" ".join(repr(study).split()), words(study._repr_html_()), page):
        assert f'{events} events, where "status" is "1"' in text
        assert "whose event comes first" in text
        assert not re.search(OTHER_TASKS, text)
    for said in ("Hazard ratio", "shrunk", "Number at risk", "higher raises the risk"):
        assert said in page
    assert f"{4 * events} events in all" in page and "Evaluating the yield" in page
    assert {"risk-groups", "risk-calibration", "test-risk-groups"} <= set(study.figures)
    assert "failed" not in page


def test_the_predictions_file_gives_the_reports_figures(folder):
    result, made = reference().result, pd.read_csv(folder / "predictions.csv")
    made = made.rename(columns={"truth": "time", "event": "status"})
    held_out, found = (
        made[made.role == "test"].sort_values("row"),
        result["diagnostics"]["survival"],
    )
    assert held_out.status.tolist() == table().status.tolist()
    parts = held_out.groupby(pd.qcut(held_out.prediction, len(found["groups"])), observed=True)
    for group, (_, rows) in zip(found["groups"], parts, strict=True):
        assert group["predicted"] == pytest.approx(1 - rows["survival_at_0.8"].mean())
        assert group["observed"]["value"] == pytest.approx(1 - kaplan_meier(rows, 0.8))
        assert group["at_risk"] == [(rows.time >= tick).sum() for tick in found["ticks"]]
    # Guessing a chance p for everyone has a Brier score of about p (1 - p).
    free = kaplan_meier(table(), 0.8)
    assert found["baseline"]["horizon_brier"]["value"] == pytest.approx(free * (1 - free), abs=0.01)


def test_validate_agrees_with_the_test_table_and_with_a_count(folder, cli, tmp_path):
    study, new = fewfold.load(folder), table(100, 1)
    found = study.validate(new)
    assert found["details"] == study.result["test_details"]
    assert found["estimate"]["value"] == pytest.approx(harrell(new, study.predict(new)))
    (risk,) = found["details"]["observed_expected"]
    assert risk["observed"] == pytest.approx(1 - kaplan_meier(new, 0.8))
    assert risk["expected"] == pytest.approx(1 - study.predict_survival(new).mean())
    assert [row["metric"] for row in found["details"]["over_kept"]][1:] == ["horizon_brier"]

    new.assign(time=new.time / 3).to_csv(tmp_path / "sooner.csv", index=False)
    ran = cli("validate", folder, tmp_path / "sooner.csv", "--out", tmp_path / "out")
    assert f"with {new.status.sum()} events" in ran.stdout and "too low" in ran.stderr
    assert not re.search(OTHER_TASKS, words((tmp_path / "out/validation.html").read_text("utf-8")))


def test_a_test_table_that_ends_before_the_horizon_has_no_calibration(tmp_path):
    new = table(100, 1)
    new = new.assign(status=new.status * (new.time < 0.3), time=new.time.clip(upper=0.3))
    with pytest.raises(fewfold.InputError, match="--accept short-follow-up"):
        reference().validate(new)
    found = reference().validate(new, out=tmp_path, accept="short-follow-up")
    assert found["estimate"] and found["details"]["observed_expected"] == []
    assert "cannot be checked" in (tmp_path / "validation.html").read_text("utf-8")


def test_the_estimator_and_the_onnx_file_give_the_risk_and_survival(tmp_path):
    study, new = reference(), table(30, 2)
    study.export(tmp_path / "model.onnx")
    made, risks = run_onnx(tmp_path / "model.onnx", new), study.predict(new)
    chances = study.predict_survival(new)
    np.testing.assert_allclose(made["prediction"], risks, atol=1e-9)
    np.testing.assert_allclose(made["survival"], chances[:, 0], atol=1e-9)
    np.testing.assert_array_equal(study.estimator.predict(new), risks)
    np.testing.assert_array_equal(study.estimator.predict_survival(new), chances)
    with pytest.raises(fewfold.InputError, match="validate"):
        study.estimator.score(new, new.time)


def test_compare_needs_the_same_events_and_for_a_brier_score_the_same_horizon():
    frame, plain = table(), {"select": "none", "max_features": None}
    sooner = run(frame.drop(columns="x0"), horizon=0.4, **plain)
    found = fewfold.compare(reference(), sooner)
    gain = reference().estimate.value - sooner.estimate.value
    assert found["difference"]["value"] == pytest.approx(gain) and gain > 0
    assert found["warnings"][-1]["code"] == "other-horizon"
    with pytest.raises(fewfold.InputError, match="same --horizon"):
        fewfold.compare(reference(), sooner, metric="horizon_brier")
    frame.loc[:2, "status"] = 1 - frame.status[:3]
    with pytest.raises(fewfold.InputError, match="events differ in 3 rows"):
        fewfold.compare(reference(), run(frame, assess="none", **plain))
    with pytest.raises(fewfold.InputError, match="its events differ"):
        reference().choose(frame, size=1, jobs=1)


def test_choose_delivers_a_point_of_the_curve():
    chosen = reference().choose(table(), size=3, jobs=1, quiet=True)
    assert len(chosen.features) == 3
    assert chosen.estimate.value == reference().curve.set_index("size").loc[3, "value"]


def test_the_outcomes_of_held_out_rows_change_no_fit():
    frame = table().assign(ward=np.arange(120) % 4)
    before = run(frame, site="ward")
    held_out = before._ledger.outer[0].test
    rows = frame.iloc[held_out]
    site = before.result["sites"][rows.ward.iloc[0]]
    then = before._ledger.outer[0].picks["procedure"].predictions
    assert site["events"] == rows.status.sum()
    assert before.result["performance"]["calibration_slope"] is None
    assert site["estimate"]["value"] == pytest.approx(harrell(rows, then.values))

    frame.loc[held_out, ["time", "status"]] = np.column_stack(
        [rows.time[::-1] * 2, 1 - rows.status]
    )
    after = run(frame, site="ward")
    (same,) = (r for r in after._ledger.outer if np.array_equal(r.test, held_out))
    np.testing.assert_array_equal(same.picks["procedure"].predictions.scores, then.scores)
    assert after.estimate.value < before.estimate.value


def test_a_resumed_study_equals_an_unbroken_one(tmp_path, cli):
    frame = follow_up(60, noise=3).assign(patient=np.arange(60) // 2)
    options = {"group": "patient", "permutations": 19, "out": tmp_path / "study"}
    assert run(frame, dry_run=True, **options).metric == "harrell_c"
    study = run(frame, **options)
    assert study.result["p_value"] == 0.05 and study.result["stability"]
    whole = contents(tmp_path / "study")
    outer = sorted((tmp_path / "study" / "ledger").glob(f"{JobKind.OUTER}*"))
    for path in (*outer[3:], tmp_path / "study" / "result.json"):
        path.unlink()
    assert len(outer) > 3 and run(frame, **options).result == study.result
    for name, data in contents(tmp_path / "study").items():
        assert name.parts[0] == "ledger" or name.suffix == ".npz" or data == whole[name], name


def test_noise_is_reported_as_noise():
    frame = follow_up(60, 3, slopes=(0.0,), noise=6)
    study = run(frame, size=2)
    codes = {one["code"] for one in (*study.result["warnings"], *study.result["advice"])}
    assert "no-signal" in codes and "more events" in " ".join(study.advice)
    assert "constant-model" in codes and np.ptp(study.predict(frame)) == 0


@pytest.mark.parametrize(
    ("p_value", "late", "warned"), [(0.001, 0.5, True), (0.001, 1.0, False), (0.03, 0.5, False)]
)
def test_only_a_clear_and_material_drift_draws_a_warning(p_value, late, warned):
    found = {"proportionality": {"p_value": p_value, "split": 2.0, "early": 1.2, "late": late}}
    assert bool(list(proportionality_notices(found))) == warned
    assert "non-proportional" not in {w["code"] for w in reference().result["warnings"]}


def test_the_veterans_hazards_are_not_proportional(data_folder):
    """As Grambsch and Therneau (1994) found for the Karnofsky score."""
    study = run(data_folder / "survival" / "veteran.csv.gz", event="event", horizon=180)
    assert "non-proportional" in {warning["code"] for warning in study.result["warnings"]}
