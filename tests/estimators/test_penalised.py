import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fewfold import LassoSelector, StabilitySelector
from tests.tables import planted

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def peer(penalty):
    return make_pipeline(StandardScaler(), Lasso(penalty, tol=1e-8))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("count", [1, 3, 25, 60])
def test_n_features_is_exact_even_beyond_the_rows(count, classes):
    selector = LassoSelector(count).fit(*planted(30, 60, classes))
    assert selector.support_.sum() == count
    assert (selector.ranking_ <= count).tolist() == selector.support_.tolist()


def test_scores_and_the_chosen_subset_are_scikit_learns():
    X, y = planted(classes=0)
    selector = LassoSelector().fit(X, y)
    for step in (selector.path_[at] for at in (1, 20, -1)):
        folds = cross_val_score(
            peer(step.params["penalty"]), X, y, scoring="neg_mean_squared_error"
        )
        assert step.score == pytest.approx(folds.mean(), rel=2e-3)
        assert step.params["standard_error"] == pytest.approx(folds.std(ddof=1) / 5**0.5, rel=0.01)
    assert_allclose(peer(selector.penalty_).fit(X, y)[-1].coef_ != 0, selector.support_)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_one_standard_error_keeps_fewer_but_still_the_useful_ones(classes):
    X, y = planted(150, 40, classes)
    best, spare = (LassoSelector(size_rule=rule).fit(X, y) for rule in ("best", "one-se"))
    assert spare.support_[:3].all()
    assert spare.n_features_ < best.n_features_


def test_groups_reach_the_folds():
    X, y = planted(20, 40, useful=0)
    subject = np.tile(np.arange(20), 5)
    X, y = X[subject] + np.random.default_rng(1).normal(0, 0.01, (100, 40)), y[subject]
    leaky, grouped = (LassoSelector().fit(X, y, groups).path_ for groups in (None, subject))
    assert -np.nanmax(leaky.scores) < 0.1
    assert -np.nanmax(grouped.scores) > 0.5


def test_prostate_is_near_the_published_error(data_folder):
    frame = pd.read_csv(data_folder / "prostate_esl.csv.gz")
    train, X, y = frame.pop("split") == "train", frame.drop(columns="lpsa"), frame["lpsa"]
    errors = []
    for seed in range(5):
        folds = KFold(10, shuffle=True, random_state=seed)
        selector = LassoSelector(size_rule="one-se", cv=folds).fit(X[train], y[train])
        model = peer(selector.penalty_).fit(X[train], y[train])
        assert (model[-1].coef_ != 0).tolist() == selector.support_.tolist()
        errors.append(np.mean((model.predict(X[~train]) - y[~train]) ** 2))
    assert np.median(errors) == pytest.approx(0.479, abs=0.025)


def test_stability_selects_the_useful_features_and_states_its_bound():
    selector = StabilitySelector(n_pairs=15).fit(*planted(120, 80))
    assert selector.get_support(indices=True).tolist() == [0, 1, 2]
    assert selector.expected_false_ == pytest.approx(8**2 / (0.5 * 80))


def test_stability_selects_nothing_from_noise_unless_told_how_many():
    X, y = planted(120, 200, useful=0)
    assert StabilitySelector(n_pairs=15).fit(X, y).n_features_ == 0
    told = StabilitySelector(20, n_pairs=5, keep=[7]).fit(X, y)
    assert told.n_features_ == 20 and told.support_[7]
    assert np.isnan(told.expected_false_)


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (LassoSelector(21), "from 1 to n_features=20"),
        (LassoSelector(l1_ratio=0), "l1_ratio must be above 0"),
        (LassoSelector(size_rule="min"), "size_rule must be one of"),
        (StabilitySelector(threshold=0.5), "threshold must be above 0.5"),
        (StabilitySelector(quota=0), "quota must be"),
    ],
)
def test_bad_settings_are_explained(selector, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(*planted())
