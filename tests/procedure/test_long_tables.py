"""The plan for long tables: one inner hold-out, and boosting in place of forests."""

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.learners.holding import Holds
from fewfold.options import Searching
from fewfold.procedure.budget import budget_for
from fewfold.procedure.defaults import is_long
from fewfold.procedure.inner import inner_splits
from fewfold.procedure.portfolio import specify
from fewfold.procedure.procedure import Procedure
from fewfold.report.methods import methods_paragraph
from fewfold.storage import freeze
from fewfold.studies.text.names import model_in_words
from tests.matrices import blank_task
from tests.tables import task_of

ROWS = 7_600
QUICK = Searching(effort="quick", max_features=3)


def table(signal, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((ROWS, 3)), columns=list("abc"))
    frame["shop"] = [f"s{at}" for at in rng.integers(15, size=ROWS)]
    return frame.assign(y=signal(frame) + rng.normal(0, 0.3, ROWS))


def product(frame):
    return frame.a * frame.b * np.where(frame.shop < "s3", 1.0, 2.0)


def delivered(frame, rows=None):
    task = task_of(frame)
    specification = specify(task, QUICK)
    assert specification.budget.inner_folds == 1
    procedure = Procedure(task, task.rows if rows is None else rows, specification, 0)
    return procedure.model(procedure.winner())


def test_held_out_rows_change_no_fit():
    frame, train, stored = table(product), np.arange(6_000), []
    for _ in range(2):
        model, arrays = delivered(frame, train), {}
        stored.append((freeze(model, arrays), arrays))
        frame.loc[6_000:, ["a", "b", "c"]] *= 50
        frame.loc[6_000:, "y"] = np.exp(frame.c[6_000:] / 50)
        frame.loc[6_000:, "shop"] = np.where(frame.y[6_000:] > 1, "s1", "s2")
    np.testing.assert_equal(stored[0], stored[1])
    assert model.selector == "boosting" and model.fit.members[-1].fit.sets is not None
    assert sorted(model.features) == [0, 1, 3] and model.fit.holds() == Holds.NOTHING


def test_survival_finds_an_interaction_without_reading_held_out_rows():
    frame, rng, stored = table(product)[:3_100], np.random.default_rng(1), []
    times, ends = rng.exponential(np.exp(-frame.y)), rng.uniform(0, 3, len(frame))
    frame = frame.assign(y=np.minimum(times, ends), died=times < ends)
    for _ in range(2):
        task, arrays = task_of(frame, event="died", horizon=1), {}
        specification = specify(task, Searching(effort="quick", max_features=2))
        procedure = Procedure(task, np.arange(1_500), specification, 0)
        model = procedure.model(procedure.winner())
        stored.append((freeze(model, arrays), arrays))
        frame.loc[1_500:, ["a", "y"]] *= 50
        frame.loc[1_500:, "died"] = frame.c[1_500:] > 0
    np.testing.assert_equal(stored[0], stored[1])
    assert sorted(model.features) == [0, 1] and model.fit.names[-1] == "boosting"


@pytest.mark.parametrize(
    ("rows", "classes", "long"),
    [(1_200, 2, False), (1_201, 2, True), (3_000, 5, False), (3_001, 5, True), (6_000, 20, False)],
)
def test_boosting_replaces_the_forest_where_each_class_has_rows_enough(rows, classes, long):
    assert is_long(blank_task(rows, 5, y=np.arange(rows) % classes)) == long


@pytest.mark.parametrize(
    ("signal", "learner"),
    [
        (lambda frame: frame.a - frame.b, "ridge"),
        (lambda frame: frame.a**2 / 10 - frame.b / 4, "additive"),
    ],
)
def test_trees_are_not_delivered_where_lines_will_do(signal, learner):
    model = delivered(table(signal))
    assert (model.learner, sorted(model.features)) == (learner, [0, 1])


def test_boosting_alone_is_not_called_a_blend():
    options = {"effort": "quick", "max_features": 3, "assess": "none", "jobs": 1, "quiet": True}
    study = fewfold.study(table(product), "y", **options)
    assert study.result["model"]["member_weights"] == {"boosting": 1.0}
    assert model_in_words(study.result).startswith("gradient-boosted trees on 3 features")
    assert "blend" not in repr(study)
    assert "on a held-out third" in methods_paragraph(study.result, study._ledger.header)
    assert set(study.result["importances"]["shares"]) == {"a", "b", "shop"}


@pytest.mark.parametrize(
    ("rows", "rare", "effort", "folds"),
    [
        (7_000, 2, "quick", 3),
        (8_000, 2, "quick", 1),
        (8_000, 20, "quick", 3),
        (8_000, 2, "standard", 3),
        (20_000, 2, "standard", 1),
        (200_000, 2, "thorough", 5),
    ],
)
def test_one_hold_out_needs_thousands_of_rows_and_hundreds_of_each_class(rows, rare, effort, folds):
    task = blank_task(rows, 5, y=(np.arange(rows) % rare == 0).astype(int))
    assert budget_for(task, effort).inner_folds == folds


@pytest.mark.parametrize(
    ("role", "values", "count"),
    [
        ("group", np.arange(ROWS) // 10, 3),
        ("site", np.arange(ROWS) % 6, 3),
        ("time", np.arange(ROWS), 2),
    ],
)
def test_few_groups_sites_and_time_keep_several_folds(role, values, count):
    task = task_of(table(product).assign(by=values), **{role: "by"})
    assert len(inner_splits(task.target, specify(task, QUICK), 0)) == count
