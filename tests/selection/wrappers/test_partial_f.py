import numpy as np
import pytest
from scipy import stats

from fewfold.metrics import METRICS
from fewfold.selection import SELECTORS
from fewfold.selection.base import Search
from tests.tables import as_frame, encoded, planted


def path_of(name, data, **settings):
    return SELECTORS[name].path(data, Search(METRICS["rmse"], data.n_features, **settings))


def textbook_test(data, smaller, larger):
    """F and p from two separate least-squares fits."""
    fits = []
    for features in (smaller, larger):
        design = np.c_[np.ones(len(data.y)), data.X[:, data.columns(np.sort(features))]]
        weights, _, rank, _ = np.linalg.lstsq(design, data.y, rcond=1e-9)
        fits.append((np.square(data.y - design @ weights).sum(), len(data.y) - rank))
    (before, many), (after, few) = fits
    if many == few:
        return 0.0, 1.0
    f = (before - after) / (many - few) / (after / few)
    return f, stats.f.sf(f, many - few, few)


def table_with_levels(copy):
    X, y = planted(60, 6, classes=0, shift=0.6)
    site = np.random.default_rng(1).choice(list("abcd"), 60)
    copies = {"z": X[:, 0]} if copy else {}
    return encoded(as_frame(X, y + (site == "a"), site=site, **copies))


@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize("name", ["forward-f", "backward-f"])
def test_each_step_takes_the_extreme_p_value_and_the_thresholds_stop_it(name, copy):
    data = table_with_levels(copy)
    path, forward, stop = path_of(name, data), name == "forward-f", None
    assert len(path) == data.n_features + 1
    for at in range(1, len(path)):
        held = path[at - 1].features
        moves = np.setdiff1d(np.arange(data.n_features), held) if forward else held
        pairs = [sorted([held, np.setxor1d(held, [j])], key=len) for j in moves]
        tests = [textbook_test(data, *pair) for pair in pairs]
        f, p = (min if forward else max)(tests, key=lambda test: test[1])
        assert path[at].params == pytest.approx({"F": f, "p_value": p}, abs=1e-9)
        if stop is None and (p >= 0.05 if forward else p <= 0.10):
            stop = len(held)
    assert 3 <= stop == path.settings["selected"] == path.statistics["selected"].sum()
    assert path.statistics["selected"][path.ranking[:stop]].all()


def test_stepwise_search_ends_where_nothing_can_enter_or_leave():
    X, noise = planted(120, 8, classes=0, useful=0)
    X[:, 3] = X[:, 0] + X[:, 1] + 0.5 * X[:, 3]
    data = encoded(as_frame(X, X[:, 0] + X[:, 1] + 0.3 * noise))
    path = path_of("stepwise-f", data)
    final = path[-1].features
    assert path[1].features.tolist() == [3]
    assert 3 not in final
    for j in range(8):
        p = textbook_test(data, np.setdiff1d(final, [j]), np.union1d(final, [j]))[1]
        assert p <= 0.10 if j in final else p >= 0.05


def test_on_a_wide_table_forward_runs_out_of_rows_and_backward_starts_from_a_screen():
    data = encoded(as_frame(*planted(30, 200, classes=0, useful=1, shift=4)))
    forward, backward = (path_of(name, data) for name in ("forward-f", "backward-f"))
    assert forward.sizes[-1] <= 28
    assert backward.settings["start"] == "the 14 best features by anova"
    assert forward.ranking[0] == backward.ranking[0] == 0
