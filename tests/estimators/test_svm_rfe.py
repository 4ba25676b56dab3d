import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from fewfold import SVMRFE, SVRRFE
from fewfold.learners.svm import dual
from tests.tables import as_frame, planted


def scaled(*arguments, **settings):
    X, y = planted(*arguments, **settings)
    return StandardScaler().fit_transform(X), y


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("cost", [0.05, 1.0])
def test_elimination_order_is_scikit_learns(classes, cost):
    X, y = scaled(60, 40, classes, useful=6, shift=0.8)
    ours = SVMRFE(costs=[cost], tol=1e-9).fit(X, y)
    theirs = RFE(SVC(kernel="linear", C=cost, tol=1e-9), n_features_to_select=1).fit(X, y)
    np.testing.assert_array_equal(ours.ranking_, theirs.ranking_)


def test_regression_order_is_scikit_learns():
    X, y = scaled(50, 25, classes=0, shift=0.5)
    ours = SVRRFE(costs=[0.5], tol=1e-9, scale=False).fit(X, y)
    theirs = RFE(SVR(kernel="linear", C=0.5, tol=1e-9), n_features_to_select=1).fit(X, y)
    np.testing.assert_array_equal(ours.ranking_, theirs.ranking_)


@pytest.mark.parametrize("classes", [2, 3])
def test_every_step_scores_as_a_grid_search_does(classes):
    X, y = scaled(45, 9, classes, shift=1.0)
    costs, folds = [0.03, 0.3, 3.0], StratifiedKFold(3, shuffle=True, random_state=1)
    for step in SVMRFE(costs, folds, tol=1e-8).fit(X, y).path_:
        svm = SVC(kernel="linear", tol=1e-8, break_ties=True)
        search = GridSearchCV(svm, {"C": costs}, cv=folds, refit=False).fit(X[:, step.features], y)
        expected = search.cv_results_["mean_test_score"]
        np.testing.assert_allclose(step.params["cost_scores"], expected)
        assert step.score == pytest.approx(expected.max())
        assert step.params["cost"] == costs[expected.round(12).argmax()]


def test_regression_steps_score_as_a_grid_search_does():
    X, y = scaled(40, 5, classes=0)
    for step in SVRRFE([0.1, 1.0], KFold(4), tol=1e-8, scale=False).fit(X, y).path_:
        search = GridSearchCV(
            SVR(kernel="linear", tol=1e-8),
            {"C": [0.1, 1.0]},
            cv=4,
            scoring="neg_mean_squared_error",
        ).fit(X[:, step.features], y)
        expected = search.cv_results_["mean_test_score"]
        np.testing.assert_allclose(step.params["cost_scores"], expected, rtol=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_best_step_is_the_model(classes):
    X, y = planted(80, 15, classes, useful=4)
    X = X * np.arange(1, 16) + 100
    ours = SVMRFE(tol=1e-8).fit(X, y)
    best = max(step.score for step in ours.path_)
    assert ours.n_features_ == min(len(s.features) for s in ours.path_ if s.score == best)
    kept = StandardScaler().fit_transform(ours.transform(X))
    theirs = SVC(kernel="linear", C=ours.cost_, tol=1e-8, break_ties=True).fit(kept, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(kept), atol=1e-4)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(kept))


def test_a_pair_whose_difference_decides_comes_first():
    rng = np.random.default_rng(0)
    y, X = np.arange(200) % 2, rng.standard_normal((200, 12))
    X[:, :10] += 0.4 * y[:, None]
    X[:, 11] = X[:, 10] + 0.4 * (y - 0.5) + 0.05 * rng.standard_normal(200)
    assert set(SVMRFE().fit(X, y).ranking_[10:]) == {1, 2}


def test_a_share_gives_way_to_single_steps_and_meets_the_size_asked_for():
    X, y = planted(30, 10_000)
    fitted = SVMRFE(step=0.1, n_features=333).fit(X, y)
    sizes = fitted.path_.sizes.tolist()
    assert sizes[:3] == [10_000, 9_000, 8_100]
    assert sizes[-20:] == list(range(20, 0, -1))
    assert fitted.support_.sum() == 333
    assert sorted(fitted.ranking_) == list(range(1, 10_001))


def test_column_order_and_copies_do_not_change_the_choice():
    frame = as_frame(*planted(50, 12))
    y, X = frame.pop("y"), frame.assign(copy=frame["x000"], ones=1.0)
    forwards, backwards = SVMRFE().fit(X, y), SVMRFE().fit(X.iloc[:, ::-1], y)
    np.testing.assert_array_equal(forwards.ranking_, backwards.ranking_[::-1])
    assert forwards.ranking_[-1] == X.shape[1]
    np.testing.assert_array_equal(forwards.predict(X), backwards.predict(X.iloc[:, ::-1]))


def test_groups_stay_whole_in_the_cost_search():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 5)
    X = rng.standard_normal((20, 60))[groups] + 0.01 * rng.standard_normal((100, 60))
    order = rng.permutation(100)
    X, y, groups = X[order], groups[order] % 2, groups[order]
    assert SVMRFE().fit(X, y).path_[0].score == 1.0
    assert SVMRFE().fit(X, y, groups=groups).path_[0].score < 0.8


def test_the_loss_follows_the_shape():
    assert SVMRFE(costs=[1]).fit(*planted(1000, 3)).loss_ == "hinge"
    assert SVMRFE(costs=[1]).fit(*planted(1001, 3)).loss_ == "squared_hinge"
    assert SVRRFE(costs=[1]).fit(*planted(1001, 3, 0)).loss_ == "squared_epsilon_insensitive"


def test_a_huge_feature_with_a_large_cost_still_converges(recwarn):
    X, y = planted(150, 4, shift=0.5)
    X[:, 0] = 100_000 + 5_000 * X[:, 0]
    assert SVMRFE(costs=[1e4]).fit(X, y).score(X, y) > 0.55
    assert not recwarn.list


def test_reaching_the_cap_is_reported(monkeypatch):
    monkeypatch.setattr(dual, "step_cap", lambda rows: 2)
    with pytest.warns(ConvergenceWarning, match="iteration cap"):
        SVMRFE().fit(*planted(40, 3))


@pytest.mark.parametrize(
    "bad",
    [{"step": 0}, {"step": 1.5}, {"costs": []}, {"n_features": 9}, {"loss": "l1"}, {"tol": 0}],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        SVMRFE(**bad).fit(*planted(20, 4))
