import numpy as np
import pytest

from fewfold.errors import InputError
from fewfold.options import Searching
from fewfold.procedure.budget import EFFORTS, budget_for
from fewfold.procedure.portfolio import specify
from tests.matrices import blank_task

TALL, WIDE, SPARSE = (200_000, 100), (500, 100_000), (20_000, 100_000, True)


def names(specification, role):
    return [c.name for c in specification.contenders if c.role == role]


def said(specification, code):
    return [notice.message for notice in specification.budget.notices if notice.code == code]


@pytest.mark.parametrize(
    ("effort", "expected"),
    [("quick", (10, 1, 5, 10)), ("standard", (10, 3, 5, 20)), ("thorough", (10, 5, 5, 50))],
)
@pytest.mark.parametrize("shape", [(72, 7_129), (1_000, 50), (250, 283, True)])
def test_an_ordinary_table_is_left_alone(shape, effort, expected):
    scale = budget_for(blank_task(*shape), effort)
    assert (
        scale.outer_folds,
        scale.outer_repeats,
        scale.inner_folds,
        scale.half_samples,
    ) == expected
    assert (scale.width, scale.search_rows, scale.notices) == (None, None, ())


@pytest.mark.parametrize(
    ("shape", "codes"),
    [
        ((5_000, 50), ["fewer-splits"]),
        (TALL, ["fewer-splits", "subsampled"]),
        (WIDE, ["fewer-splits", "screened"]),
        (SPARSE, ["fewer-splits", "screened"]),
    ],
)
def test_every_adaptation_is_a_note(shape, codes):
    specification = specify(blank_task(*shape), Searching(effort="quick"))
    scale = specification.budget
    assert [(n.code, n.severity) for n in scale.notices] == [(code, "note") for code in codes]
    inner = "one inner hold-out" if scale.inner_folds == 1 else f"{scale.inner_folds} inner folds"
    assert inner in said(specification, "fewer-splits")[0]
    assert all(f"the {scale.width:,} of" in text for text in said(specification, "screened"))
    assert all(f"{scale.search_rows:,}" in text for text in said(specification, "subsampled"))


def test_a_rare_class_enlarges_the_subsample():
    y = (np.arange(200_000) % 250 == 0).astype(int)
    assert budget_for(blank_task(*TALL, y=y), "quick").search_rows == 50_000


def test_named_methods_are_combined_in_every_way():
    options = Searching(["lasso", "anova"], ["svm", "knn"])
    expected = ["anova + knn", "anova + svm", "lasso + knn", "lasso + svm"]
    assert names(specify(blank_task(100, 30), options), "selection") == expected


@pytest.mark.parametrize("effort", EFFORTS)
def test_no_quadratic_learner_is_a_default_on_a_tall_table(effort):
    contenders = specify(blank_task(*TALL), Searching(effort=effort)).contenders
    assert {c.learner.name for c in contenders}.isdisjoint({"knn", "svm-rbf", "stacking"})


@pytest.mark.parametrize("learner", ["knn", "svm-rbf", "stacking"])
def test_a_quadratic_learner_is_refused_with_a_remedy(learner):
    with pytest.raises(InputError, match=f'"{learner}".*200,000.*boosting'):
        specify(blank_task(*TALL), Searching(learn=[learner]))


@pytest.mark.parametrize("learner", [("bagging", "knn"), ("stacking", ["knn", "ridge"])])
def test_so_is_an_ensemble_that_holds_one(learner):
    with pytest.raises(InputError, match=r"knn.*limited to 20,000"):
        specify(blank_task(*TALL), Searching(learn=[learner]))


def test_a_costly_selector_runs_within_a_stated_limit():
    tall = specify(blank_task(*TALL), Searching(["relieff"], effort="quick"))
    assert names(tall, "selection") == ["relieff + logistic", "relieff + svm"]
    assert '"relieff" saw at most about 2,000 rows' in said(tall, "subsampled")[-1]
    wide = specify(blank_task(72, 7_129), Searching(["floating"], effort="quick"))
    assert '"floating" chose among the 500 of 7,129' in said(wide, "screened")[0]


@pytest.mark.parametrize("shape", [WIDE, SPARSE])
def test_a_named_learner_runs_behind_the_screen_and_svm_is_the_reference(shape):
    task = blank_task(*shape)
    specification = specify(task, Searching(["anova"], ["forest"]))
    assert names(specification, "selection") == ["anova + forest"]
    assert names(specification, "all") == ["none + svm"]
    with pytest.raises(InputError, match=r'"forest" without selection.*--select anova'):
        specify(task, Searching(["none"], ["forest"]))


def test_a_generous_cap_on_features_does_not_widen_the_screen():
    specification = specify(blank_task(*SPARSE), Searching(effort="quick", max_features=50_000))
    assert specification.contenders[1].sizes[-1] == specification.budget.width
