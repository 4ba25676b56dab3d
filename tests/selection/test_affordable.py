"""Selection within a budget, against enumeration and the known failures of greedy search."""

from itertools import combinations

import numpy as np
import pytest

from fewfold.data.feature_info import FeatureInfo
from fewfold.data.prices import Prices
from fewfold.selection.affordable import Problem, affordable_path

NONE = np.empty(0, np.int64)


def path_of(X, y, costs, budget, bundle=None, keep=NONE, starts=None, limit=None):
    starts = np.arange(X.shape[1] + 1) if starts is None else np.array(starts)
    count = len(starts) - 1
    prices = Prices(
        np.arange(count) if bundle is None else np.array(bundle), np.array(costs, float)
    )
    X, Y = X - X.mean(axis=0), (y - y.mean())[:, None]
    problem = Problem.of(X, Y, starts, 1.0, prices.within(budget, keep), keep)
    return affordable_path(problem, min(limit or count, 32), limit or count), prices


def panel(*arguments, **keywords):
    return sorted(path_of(*arguments, **keywords)[0].subset(200).tolist())


def drawn(width, rows=600, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, width)), rng.normal(size=rows)


def error(X, y, features):
    design = np.column_stack([np.ones(len(y)), X[:, list(features)]])
    return np.var(y - design @ np.linalg.lstsq(design, y)[0]) / np.var(y)


@pytest.mark.parametrize(("dear", "best"), [(2.5, [0]), (1.3, [1, 2, 3])])
def test_one_dear_feature_is_weighed_against_many_cheap_ones(dear, best):
    X, noise = drawn(4)
    assert panel(X, X @ [dear, 1, 1, 1] + noise, [10, 1, 1, 1], 10) == best


def test_cheap_stand_ins_do_not_use_up_the_money_for_the_real_thing():
    X, noise = drawn(6)
    X[:, 2:4] += X[:, :1]
    y = 2 * X[:, 0] + 2.2 * X[:, 1] + 2 * X[:, 4] + 2 * X[:, 5] + noise
    assert panel(X, y, [6, 10, 1, 1, 2, 2], 10) == [0, 4, 5]


def test_a_bundle_is_judged_by_what_its_features_add_together():
    X, noise = drawn(3)
    y = 2 * X[:, 1] + X[:, 2] + noise
    X[:, 0] *= 10
    X[:, 1] += X[:, 0]  # Neither says anything without the other.
    assert panel(X, y, [5, 4], 5, bundle=[0, 0, 1]) == [0, 1]


def test_a_bundle_of_weak_features_is_found_in_a_wide_table():
    X, noise = drawn(500, rows=400)
    y = 1.5 * X[:, 0] + X[:, 1:7].sum(axis=1) + noise
    bundle = np.concatenate([[0], np.full(199, 1), 2 + np.arange(300)])
    path, _ = path_of(X, y, [9, 10, *[2] * 300], 10, bundle=bundle, limit=50)
    assert sorted(path.subset(6)) == [1, 2, 3, 4, 5, 6]
    assert path.subset(1).tolist() == [0]
    assert len(path.subset(50)) == 50
    assert sorted(path.ranking) == list(range(500))


def test_kept_features_are_paid_first_and_free_their_bundle():
    X, noise = drawn(4)
    y = X @ [0, 1, 3, 0.5] + noise
    assert panel(X, y, [7, 4, 3], 10, bundle=[0, 0, 1, 2], keep=np.array([0])) == [0, 1, 3]


def test_a_feature_of_many_columns_is_bought_whole():
    X, noise = drawn(14)
    y = X[:, 3:7].sum(axis=1) + 1.5 * X[:, 0] + noise
    assert panel(X, y, [3, 3, 3], 3, starts=[0, 1, 13, 14]) == [1]


@pytest.mark.parametrize("seed", range(6))
def test_each_size_is_affordable_and_about_as_good_as_by_enumeration(seed):
    rng = np.random.default_rng(seed)
    X, noise = drawn(9, seed=seed)
    X += rng.normal(size=(len(X), 2)) @ rng.normal(size=(2, 9)) / 2
    y, costs = X @ rng.normal(size=9) + noise, rng.integers(1, 9, 9)
    path, _ = path_of(X, y, costs, 14)
    assert all(costs[subset].sum() <= 14 for subset in path.subsets)
    subsets = (s for k in range(1, 10) for s in combinations(range(9), k))
    best = min(error(X, y, s) for s in subsets if costs[list(s)].sum() <= 14)
    assert error(X, y, path.subset(9)) < best + 0.005


def test_a_bundle_is_paid_once_and_rounding_breaks_no_budget():
    prices = Prices.of(FeatureInfo(bundle=("a", "a", None, None), cost=(0.1, 0.1, 0.2, None)))
    assert prices.total(np.arange(3)) == 0.3
    assert prices.unpriced.tolist() == [3]
    assert prices.take(np.arange(3)).within(0.3, NONE).paid_for(np.arange(3)).tolist() == [0, 1, 2]


def test_a_screen_keeps_cheap_features_and_none_out_of_reach():
    costs = np.array([99.0, *[9] * 20, *[1] * 20])
    promise = Prices(np.arange(41), costs).within(10, NONE).promise(np.linspace(1, 0.5, 41))
    assert set(costs[np.argsort(-promise)[:6]]) == {1, 9}
    assert promise[0] == 0
