"""Partial dependence and permutation importance, against `predict` and closed forms."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import fewfold
from fewfold.assessment.permutation_importance import permutation_importance
from fewfold.diagnostics.effects import effects
from fewfold.report.outputs import outputs
from fewfold.studies.building import build_result

QUICK = {"select": "none", "effort": "quick", "jobs": 1, "quiet": True}


@pytest.mark.parametrize("rows", [500, 2_000])
def test_permuting_a_linear_term_costs_twice_its_variance(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((rows, 3)), columns=["a", "b", "noise"])
    table["y"] = 2 * table.a - table.b + 0.5 * rng.standard_normal(rows)
    found = permutation_importance(fewfold.study(table, "y", learn="ridge", **QUICK)._ledger)
    rises = {row["feature"]: row["rise"] for row in found["features"]}
    wanted = {"a": 8 * table.a.var(), "b": 2 * table.b.var(), "noise": 0}
    assert rises == pytest.approx(wanted, rel=0.15, abs=0.02)
    assert [row["used"] for row in found["features"]] == [found["splits"]] * 3


def test_partial_dependence_is_the_mean_prediction_in_the_features_own_units():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.lognormal(3, 1, 90), "site": rng.choice(list("abc"), 90)})
    risk = 3 - np.log(table.dose) + (table.site == "b") + 0.5 * rng.standard_normal(90)
    table["y"] = np.where(risk > 0.6, "ill", "well")
    study = fewfold.study(table, "y", learn="logistic", log=True, assess="none", **QUICK)
    found = {row["feature"]: row for row in effects(study._ledger)["features"]}
    for name, row in found.items():
        means = [study.predict_proba(table.assign(**{name: v}))[:, 0].mean() for v in row["grid"]]
        assert row["predictions"]["ill"] == pytest.approx(means)
    assert (found["dose"]["direction"], found["dose"]["favours"]) == ("falls", "well")
    assert (found["site"]["grid"], found["site"]["direction"]) == (["a", "b", "c"], None)

    older = effects(
        replace(study._ledger, checkpoints={"final": study._ledger.checkpoints["final"]})
    )
    dose = next(row for row in older["features"] if row["feature"] == "dose")
    typical = pd.DataFrame({"dose": dose["grid"], "site": table.site.mode()[0]})
    assert older["method"] == "typical_values"
    assert dose["predictions"]["ill"] == pytest.approx(study.predict_proba(typical)[:, 0])


def test_a_users_model_of_a_bump_has_no_one_direction():
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((80, 2)), columns=["a", "b"])
    table["y"] = table.a.abs() < 0.6
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    ledger = fewfold.study(table, "y", learn=tree, **QUICK)._ledger
    directions = {row["feature"]: row["direction"] for row in effects(ledger)["features"]}
    assert directions == {"a": "mixed", "b": "flat"}
    first, second = permutation_importance(ledger)["features"]
    assert (first["feature"], second["rise"]) == ("a", 0)


def test_a_split_that_did_not_measure_a_feature_does_not_count_for_it():
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((60, 3)), columns=list("abc"))
    ledger = fewfold.study(
        table, table.sum(axis=1), learn="ridge", accept="target-copy", **QUICK
    )._ledger
    # No split uses "c". All use "a", and three use "b", but only one measures it.
    for at, key in enumerate(key for key in ledger.checkpoints if key.startswith("outer")):
        saved, rises = ledger.checkpoints[key], {0: float(at)} | ({} if at else {1: 7.0})
        record = replace(saved.record, features=np.arange(1 + (at < 3)), importance=rises)
        ledger.checkpoints[key] = replace(saved, record=record)
    rows = [list(row.values()) for row in permutation_importance(ledger)["features"]]
    assert rows == [
        ["b", 7.0, None, 3, 1, 2],
        ["a", 4.5, pytest.approx(np.arange(10).std(ddof=1)), 10, 10, 0],
        ["c", None, None, 0, 0, 0],
    ]
    page = dict(outputs(ledger, build_result(ledger)))["details.html"]
    assert page.count(">not measured</td>") == 1 and "b (1)" in page
