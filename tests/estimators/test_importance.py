import numpy as np
import pytest

from fewfold import ImportanceSelector
from tests.tables import planted


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"method": "bagging", "importance": "permutation"},
        {"method": "adaboost", "step": 2},
        {"method": "boruta"},
        {"method": "svm"},
    ],
    ids=str,
)
def test_left_to_choose_it_keeps_the_useful_features_and_not_all(classes, settings):
    X, y = planted(150, 12, classes)
    selector = ImportanceSelector(n_estimators=50, **settings).fit(X, y)
    assert sorted(selector.ranking_[:3]) == [1, 2, 3]
    assert selector.support_[:3].all()
    assert selector.n_features_ < 12
    assert selector.scores_[:3].min() > selector.scores_[3:].max()


@pytest.mark.parametrize("settings", [{}, {"step": 4}, {"method": "boruta"}, {"method": "lda"}])
def test_a_number_of_features_is_met_exactly_on_any_number_of_threads(settings):
    one, two = (
        ImportanceSelector(n_features=7, n_estimators=20, n_jobs=jobs, **settings).fit(*planted())
        for jobs in (1, 2)
    )
    assert np.array_equal(one.support_, one.ranking_ <= 7)
    assert np.array_equal(one.scores_, two.scores_)


@pytest.mark.parametrize(
    "bad",
    [
        {"method": "knn"},
        {"importance": "gain"},
        {"importance": "permutation", "method": "svm"},
        {"step": 1, "method": "boruta"},
        {"step": -1},
        {"n_features": 21},
        {"n_estimators": 0},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        ImportanceSelector(**bad).fit(*planted())
