"""The associations and claims that a study reports beside its panel."""

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.report.claims import backing
from tests.report.reading import both_pages
from tests.selection.discovery.models import least_squares, with_sandwich

CHEAP = {"select": "anova", "learn": "ridge", "effort": "quick", "jobs": 1, "quiet": True}


@pytest.fixture(scope="module")
def table():
    """`echo` follows the target only through age, and the twins cannot be told apart."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(150, 14))).add_prefix("x")
    age, shared, *noise = rng.normal(size=(6, 150))
    frame = frame.assign(age=age, echo=age + 0.5 * noise[0])
    frame = frame.assign(twin_a=shared + 0.03 * noise[1], twin_b=shared + 0.03 * noise[2])
    return frame.assign(y=frame["x0"] + age + 0.7 * shared + noise[3])


@pytest.fixture(scope="module")
def saved(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("claims") / "study"
    return fewfold.study(table, "y", adjust="age", out=folder, **CHEAP), folder


def test_the_p_values_are_those_of_a_linear_model_with_the_covariate(table, saved):
    found = pd.read_csv(saved[1] / "associations.csv", index_col="feature")
    assert len(found) == 17 and "age" not in found.index
    for name in ("x0", "echo"):
        usual = least_squares(table["y"], table["age"], table[name])
        wanted = with_sandwich(usual, table[name], table["age"], table["y"])
        assert found.loc[name, ["effect", "low", "high", "p_value"]].tolist() == pytest.approx(
            wanted
        )
    listed = [row["feature"] for row in saved[0].result["associations"]["features"]]
    assert listed == found.index[found["fdr"] <= 0.1].tolist() and "echo" not in listed


def test_the_claims_mark_the_panel_and_reach_the_page(saved):
    study, folder = saved
    claims, page = study.result["claims"], both_pages(folder)
    assert [sorted(c["features"]) for c in claims["claims"]] == [["x0"], ["twin_a", "twin_b"]]
    twins = {name: "in a set" for name in study.features if name.startswith("twin")}
    assert twins and claims["backed"] == {"x0": "alone", **twins}
    for words in ("At least one of twin_", "(claimed in a set)", "figure-volcano", "not cause"):
        assert words in page
    assert "Claims" in repr(study) and fewfold.load(folder).result == study.result


@pytest.mark.parametrize(
    ("code", "words"), [("chains-disagree", "another --seed"), ("slots-full", "may be incomplete")]
)
def test_a_doubt_about_the_claims_stands_beside_them(saved, code, words):
    result = saved[0].result
    doubted = result | {"claims": result["claims"] | {"warnings": [{"code": code}]}}
    assert words in backing(doubted) and words not in backing(result)


def test_a_feature_claimed_in_a_set_is_not_said_to_carry_signal_itself(saved):
    result = saved[0].result
    assert "signal of its own at a false-discovery rate of 0.1: x0. Claimed only" in backing(result)
    twins = result | {"claims": result["claims"] | {"backed": {"twin_a": "in a set"}}}
    assert backing(twins).startswith("Claimed only in a set") and "own" not in backing(twins)


def test_covariates_change_no_model_and_quick_effort_claims_only_when_asked(table, saved):
    plain = fewfold.study(table, "y", **CHEAP)
    assert plain.result["claims"] is None and plain.result["associations"] is None
    assert (plain.features, plain.estimate) == (saved[0].features, saved[0].estimate)


def test_another_size_keeps_the_claims_and_marks_its_own_panel(table, saved):
    one = saved[0].choose(table, size=1, quiet=True)
    assert one.result["claims"]["claims"] == saved[0].result["claims"]["claims"]
    assert one.result["claims"]["backed"].keys() <= set(one.features)


def test_a_standard_study_claims_and_says_why_not_under_time(table, tmp_path):
    options = CHEAP | {"effort": "standard", "assess": "none", "out": tmp_path / "study"}
    result = fewfold.study(table, "y", time=np.arange(150), **options).result
    assert "independent rows" in result["claims"]["reason"] and result["associations"]["tested"]
    assert "No claim was sought" in both_pages(tmp_path / "study")


@pytest.mark.parametrize(
    ("options", "words"), [({"adjust": "aeg"}, '"aeg"'), ({"fdr": 5}, "For 5%, write 0.05")]
)
def test_a_wrong_covariate_or_rate_is_refused(table, options, words):
    with pytest.raises(fewfold.InputError, match=words):
        fewfold.study(table, "y", **CHEAP, **options)
