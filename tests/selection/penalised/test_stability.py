import numpy as np
import pytest
from sklearn.linear_model import lars_path

from fewfold.resampling import derive_seed, subsample
from fewfold.selection.penalised.stability import Stability
from tests.selection.paths import path_on
from tests.tables import as_frame, encoded, planted


def test_shares_match_the_exact_path_on_the_same_halves_of_whole_groups():
    X, y = planted(100, 40, classes=0, shift=0.5)
    data = encoded(as_frame(X, y, g=np.arange(100) // 2), group="g")
    expected = np.zeros(40)
    for pair in range(20):
        for rows in subsample(data.target, 0.5, derive_seed(0, pair)):
            Z = (X[rows] - X[rows].mean(axis=0)) / X[rows].std(axis=0)
            expected[lars_path(Z, y[rows] - y[rows].mean(), max_iter=5)[1]] += 1 / 40
    shares = path_on(Stability(pairs=20, quota=5), data).statistics["score"]
    assert shares.sum() == pytest.approx(5)
    assert np.abs(shares - expected).max() <= 0.075


def test_false_selections_on_noise_stay_within_the_bound():
    tables = (encoded(as_frame(*planted(60, 100, useful=0, seed=seed))) for seed in range(10))
    paths = [path_on(Stability(pairs=10, quota=6), data) for data in tables]
    assert np.mean([(p.statistics["score"] >= 0.75).sum() for p in paths]) <= 36 / (0.5 * 100)


def test_each_feature_gets_the_bound_for_its_own_share():
    found = path_on(
        Stability(pairs=10, quota=4), encoded(as_frame(*planted(features=50))), keep=[9]
    )
    shares, bounds = found.statistics["score"], found.statistics["expected_false"]
    assert bounds[:3] == pytest.approx(16 / ((2 * shares[:3] - 1) * 49))
    assert np.isnan(bounds[shares <= 0.5]).all() and np.isnan(bounds[9])
