import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.metrics import adjusted_mutual_info_score, mutual_info_score

from fewfold.kernels.information import number_with_class
from fewfold.selection.filters.mutual_info import MutualInfo
from tests.selection.paths import labels, path_on, statistics
from tests.tables import as_frame, encoded, planted


@pytest.mark.parametrize(("classes", "rows"), [(0, 24), (0, 150), (2, 20), (2, 80), (5, 90)])
def test_continuous_features_agree_with_scikit_learn(classes, rows):
    X, y = planted(rows, classes=classes)
    peer = mutual_info_classif if classes else mutual_info_regression
    assert_allclose(statistics(MutualInfo(), X, y)["score"], peer(X, y, random_state=0), atol=1e-9)


def test_a_class_of_one_row_and_one_of_two_follow_the_definition():
    X, y = planted(features=6)
    y[:3] = 2, 3, 3
    rest, same = X[1:], y[1:, None] == y[1:]
    k, gaps = np.minimum(same.sum(axis=1) - 1, 3), np.abs(rest[:, None] - rest)
    radius = np.sort(np.where(same[..., None], gaps, np.inf), axis=1)[np.arange(79), k]
    within = (gaps < radius[:, None]).sum(axis=1)
    expected = (
        digamma(79) + (digamma(k) - digamma(same.sum(axis=1))).mean() - digamma(within).mean(0)
    )
    assert_allclose(statistics(MutualInfo(), X, y)["score"], np.maximum(expected, 0), atol=1e-9)


def test_levels_against_a_number_agree_with_scikit_learn():
    X, y = planted(classes=0)
    level = np.digitize(X[:, 0], [-0.5, 0.5])
    peer = mutual_info_regression(level[:, None], y, discrete_features=True, random_state=0)[0]
    assert statistics(MutualInfo(), X, y, a=labels(level))["score"][0] == pytest.approx(peer)
    assert peer > 0


@pytest.mark.parametrize("rows", [60, 3000])
def test_counted_information_is_corrected_by_its_mean_under_chance(rows):
    X, y = planted(rows, 3, classes=3)
    level = np.random.default_rng(1).integers(4, size=rows) + y
    counted, most = mutual_info_score(level, y), mutual_info_score(level, level)
    adjusted = adjusted_mutual_info_score(level, y, average_method="max")
    chance = (counted - adjusted * most) / (1 - adjusted)
    found = statistics(MutualInfo(), X, y, a=labels(level))["score"][0]
    assert found == pytest.approx(counted - chance)


def test_ties_give_the_mean_over_all_ways_to_break_them():
    """Under independence that mean is exactly 0, which all 924 labellings of 12 rows show."""
    x, psi = np.array([0, 0, 0, 0, 0, 1, 1, 3, 4, 4, 4, 9.0]), digamma(np.arange(13.0))
    patterns = (np.arange(4096)[:, None] >> np.arange(12)) & 1

    def mean_estimate(values):
        estimates = [
            number_with_class(values, np.arange(12), y, np.bincount(y), 3, psi)
            for y in patterns[patterns.sum(axis=1) == 6]
        ]
        assert np.std(estimates) > 0.01
        return np.mean(estimates)

    assert mean_estimate(x) == pytest.approx(0, abs=1e-12)
    assert mean_estimate(np.arange(12.0) ** 1.1) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("classes", [0, 2])
def test_tied_values_gain_nothing_from_rows_sorted_by_target(classes):
    y = np.sort(planted(400, classes=classes)[1]).round(1)
    counts = np.random.default_rng(1).poisson(0.5, (400, 30))
    assert statistics(MutualInfo(), counts, y)["score"].max() < 0.1


def test_it_sees_a_dependence_without_correlation():
    X, _ = planted(300)
    assert statistics(MutualInfo(), X, X[:, 7] ** 2 + X[:, 0] / 9)["score"].argmax() == 7


def test_a_bootstraps_copies_change_nothing():
    data = encoded(as_frame(*planted()))
    copied = data.take_rows(np.repeat(np.arange(80), 1 + np.arange(80) % 3))
    scores = [path_on(MutualInfo(), rows).statistics["score"] for rows in (data, copied)]
    assert_allclose(*scores)
