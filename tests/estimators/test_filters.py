import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.feature_selection import SelectKBest

from fewfold import FilterSelector
from tests.selection.paths import labels
from tests.tables import planted


def test_anova_is_select_k_best_whatever_the_order_of_the_names():
    X, y = planted()
    frame = pd.DataFrame(X, columns=list("qwertyuiopasdfghjklz"))
    ours, peer = FilterSelector("anova", 5).fit(frame, y), SelectKBest(k=5).fit(frame, y)
    assert_allclose(ours.scores_, peer.scores_)
    assert_allclose(ours.pvalues_, peer.pvalues_)
    assert ours.get_feature_names_out().tolist() == peer.get_feature_names_out().tolist()
    assert (ours.ranking_ <= 5).tolist() == ours.support_.tolist()


def test_text_blanks_and_kept_columns():
    X, y = planted(features=4, useful=1)
    X[0, 0] = np.nan
    frame = pd.DataFrame(X, columns=list("dcba")).assign(site=labels(2 * y + np.arange(80) % 2))
    before = frame.copy()
    selector = FilterSelector(n_features=3, keep="a").set_output(transform="pandas")
    assert selector.fit_transform(frame, y).equals(frame[["d", "a", "site"]])
    assert frame.equals(before)
    assert selector.pvalues_ is None


def test_numbers_declared_categorical_are_scored_whole():
    X, _ = planted(90, 4)
    X[:, 2] = np.arange(90) % 3 - 2
    y, before = X[:, 2] == -1, X.copy()
    assert FilterSelector("anova", 1).fit(X, y).ranking_[2] == 4
    assert FilterSelector("anova", 1, categorical=[2]).fit(X, y).ranking_[2] == 1
    assert (before == X).all()


def test_sparse_input_scores_as_dense():
    X, y = planted()
    X = (X > 1).astype(float)
    dense, sparse = (FilterSelector("chi2").fit(form, y) for form in (X, csr_array(X)))
    assert_allclose(dense.scores_, sparse.scores_)


def test_too_few_columns_are_all_kept_with_a_warning():
    with pytest.warns(UserWarning, match="X has 4"):
        assert FilterSelector().fit(*planted(features=4)).support_.all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"criterion": "lasso"}, "criterion must be one of"),
        ({"criterion": "chi2", "task": "regression"}, "does not fit regression"),
        ({"n_features": None}, "n_features must be"),
        ({"n_features": 1, "keep": [0, 1]}, "more than n_features"),
        ({"keep": ["age"]}, "positions from 0 to 19"),
        ({"categorical": [True]}, "categorical takes"),
        ({"task": "ranking"}, "task must be one of"),
    ],
)
def test_bad_settings_are_explained(settings, message):
    with pytest.raises(ValueError, match=message):
        FilterSelector(**settings).fit(*planted())
