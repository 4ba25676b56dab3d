import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fewfold.selection.filters.relieff import ReliefF
from tests.selection.paths import labels, path_on, statistics
from tests.tables import as_frame, encoded, planted

MADELON = [
    28,
    48,
    64,
    105,
    128,
    153,
    241,
    281,
    318,
    336,
    338,
    378,
    433,
    442,
    451,
    453,
    455,
    472,
    475,
    493,
]


def differences(X, level):
    """(rows, rows, features), with the categorical feature first."""
    Z = X / X.std(axis=0) / 2
    return np.dstack([level[:, None] != level, np.abs(Z[:, None] - Z)])


def test_it_matches_the_definition_for_unequal_classes():
    X, y = planted(60, 5, classes=4)
    y, level = np.minimum(y, 2), np.arange(60) % 7
    gaps, prior, expected = differences(X, level), np.bincount(y) / 60, np.zeros(6)
    for i in range(60):
        order = np.argsort(gaps[i].sum(axis=1))[1:]
        for c in range(3):
            weight = -1 if c == y[i] else prior[c] / (1 - prior[y[i]])
            expected += weight * gaps[i, order[y[order] == c][:10]].mean(axis=0) / 60
    assert_allclose(statistics(ReliefF(), X, y, a=labels(level))["score"], expected, atol=1e-6)


def test_it_matches_the_definition_for_regression():
    X, y = planted(60, 5, classes=0)
    level = np.arange(60) % 7
    gaps, rows = differences(X, level), np.arange(60)[:, None]
    near = np.argsort(gaps.sum(axis=2), axis=1)[:, 1:11]
    unlike, differ = np.abs(y[rows] - y[near]).ravel() / np.ptp(y), gaps[rows, near].reshape(-1, 6)
    expected = unlike @ differ / unlike.sum() - (1 - unlike) @ differ / (1 - unlike).sum()
    assert_allclose(statistics(ReliefF(), X, y, a=labels(level))["score"], expected, atol=1e-6)


@pytest.mark.parametrize("regression", [False, True])
def test_it_finds_a_pair_that_matters_only_together(regression):
    X, _ = planted(400, 10)
    y = X[:, 4] * X[:, 8]
    path = path_on(ReliefF(), encoded(as_frame(X, y if regression else y > 0)))
    assert set(path.subset(2)) == {4, 8}


def test_near_copies_within_a_group_are_not_neighbours():
    X, y = planted(40, 30, useful=0)
    subject = np.repeat(np.arange(40), 12)
    X, y = X[subject] + np.random.default_rng(1).normal(0, 0.01, (480, 30)), y[subject]
    assert statistics(ReliefF(), X, y)["score"].mean() > 0.3
    assert abs(statistics(ReliefF(), X, y, {"group": "g"}, g=subject)["score"].mean()) < 0.03


def test_it_finds_madelons_relevant_features(data_folder):
    frame = pd.read_csv(data_folder / "madelon.csv.gz").query("split == 'train'")
    X, y = frame[[f"f{j}" for j in range(500)]].to_numpy(), frame["class"].to_numpy()
    assert len(set(path_on(ReliefF(), encoded(as_frame(X, y))).subset(20)) & set(MADELON)) >= 18
