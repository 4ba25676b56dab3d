import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import fewfold
from benchmarks.read_back import search
from fewfold.data.preprocessing.fitting import encode_rows
from fewfold.export.onnx.model import to_onnx
from fewfold.kernels.boosting import POISSON
from fewfold.learners import LEARNERS, bins, boosting
from fewfold.learners.boosting import Boosting, Objective, grow
from fewfold.learners.survival.likelihood import fit_slopes
from fewfold.ledger.files import pack
from tests.export.models import assert_onnx_agrees, deliver, untidy, untidy_rows
from tests.learners.peers import problem, settings
from tests.tables import as_frame, encoded, planted, task_of

LEARNER = Boosting(depths=(2, 6), rounds=(2, 8))


@pytest.mark.parametrize(("classes", "rows"), [(0, 60), (2, 60), (3, 60), (2, 300)])
def test_the_trees_predict_as_scikit_learn_does(classes, rows, monkeypatch):
    monkeypatch.setattr(boosting, "_ROWS_AT_ONCE", 10)
    data, new = problem(rows, 4, classes, weighted=rows < 255)
    for params, scores in settings(LEARNER, data, new):
        peer = (HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor)(
            max_iter=params["rounds"],
            max_depth=params["depth"],
            min_samples_leaf=LEARNER.describe(data, params)["leaf_rows"],
            l2_regularization=1.0,
        ).fit(data.X, data.y, data.weights if rows < 255 else None)
        if classes:
            assert np.allclose(softmax(scores, axis=1), peer.predict_proba(new))
        else:
            assert np.allclose(scores[:, 0], peer.predict(new))


@pytest.mark.parametrize("kept", [0, 10**6], ids=["counted", "subtracted"])
def test_trees_with_the_most_leaves_equal_scikit_learns(kept, monkeypatch):
    monkeypatch.setattr(boosting, "_MOST_BINS_KEPT", kept)
    monkeypatch.setattr(boosting, "_CELLS_A_CALL", 1)
    data, new = problem(3_000, 4, 0, weighted=False)
    data.X[:, 1], data.X[:, 2] = data.X[:, 1] > 0, 7.0
    fit = LEARNER.fit(data, {"depth": 6, "rounds": 4}, 0)
    peer = HistGradientBoostingRegressor(max_iter=4, max_depth=6, l2_regularization=1.0)
    assert len(fit.values) == 4 * 61
    assert np.allclose(fit.scores(new)[:, 0], peer.fit(data.X, data.y).predict(new))


def test_counts_with_an_exposure_equal_scikit_learns_weighted_rates():
    data, new = problem(200, 3, 0, weighted=False)
    rng = np.random.default_rng(0)
    exposure = rng.uniform(0.5, 4, 200)
    counts = rng.poisson(exposure * np.exp(np.tanh(data.X[:, 0]))).astype(float)
    start = np.log([counts.sum() / exposure.sum()])
    aim = Objective(POISSON, counts[None], data.weights, start, np.log(exposure))
    peer = HistGradientBoostingRegressor(
        loss="poisson", max_iter=8, max_depth=3, min_samples_leaf=10, l2_regularization=1.0
    ).fit(data.X, counts / exposure, exposure)
    fit = grow(bins.binned(data), aim, fewest=10, depth=3, rounds=8)
    assert np.allclose(np.exp(fit.scores(new)[:, 0]), peer.predict(new), rtol=1e-5)


def test_each_tree_for_survival_is_a_step_on_the_partial_likelihood():
    rng = np.random.default_rng(0)
    treated, ends = rng.integers(2, size=400), rng.uniform(0, 2, 400)
    times = rng.exponential(np.exp(-1.5 * treated))
    frame = pd.DataFrame({"treated": treated, "y": np.minimum(times, ends), "died": times < ends})
    task = task_of(frame, event="died")
    data = encode_rows(task.table, task.target, task.rows)[1]
    died, at_risk = frame.died.to_numpy(), frame.y.to_numpy() >= frame.y.to_numpy()[:, None]
    risks = np.zeros(400)
    for _ in range(5):
        expected = np.exp(risks) * (died / (at_risk @ np.exp(risks)) @ at_risk)
        steps = np.bincount(treated, died - expected) / (np.bincount(treated, expected) + 1)
        risks += 0.1 * steps[treated]
    fit = LEARNER.fit(data, {"depth": 1, "rounds": 5}, 0)
    assert np.allclose(fit.scores(data.X)[:, 0], risks, atol=1e-6)
    # With one binary feature, the steps lead to Cox's own hazard ratio.
    scores = LEARNER.fit(data, {"depth": 1, "rounds": 150}, 0).scores(data.X)
    assert np.isclose(np.ptp(scores), fit_slopes(treated[:, None] * 1.0, task.target)[0], rtol=1e-4)


def towns(levels, rows, effect):
    rng = np.random.default_rng(0)
    town, (dose, noise) = rng.integers(levels, size=rows), rng.standard_normal((2, rows))
    y = effect * (town % 3 == 0) + 0.3 * dose + noise
    return pd.DataFrame({"dose": dose, "town": [f"t{at}" for at in town], "y": y}), town


@pytest.mark.parametrize("most", [255, 16], ids=["one column", "in runs"])
def test_one_split_parts_a_category_into_two_sets(most, monkeypatch):
    monkeypatch.setattr(bins, "MOST_BINS", most)
    frame, town = towns(30, 900, effect=9.0)
    data = encoded(frame)
    scores = LEARNER.fit(data, {"depth": 1, "rounds": 1}, 0).scores(data.X)[:, 0]
    high, y = scores == scores.max(), data.y - data.y.mean()
    assert np.array_equal(high, town % 3 == 0) if most == 255 else (town[high] % 3 == 0).all()
    assert np.allclose(scores[high], data.y.mean() + 0.1 * y[high].sum() / (high.sum() + 1))


def test_a_long_category_of_noise_does_not_take_the_split_from_a_weak_number():
    data = encoded(towns(90, 1_500, effect=0.0)[0].assign(y=lambda f: f.y - 0.17 * f.dose))
    fit = LEARNER.fit(data, {"depth": 1, "rounds": 1}, 0)
    by_town = pd.Series(data.y - data.y.mean()).groupby(data.codes(1)).transform("mean")
    unguarded = np.corrcoef(by_town > 0, data.y)[0, 1]
    assert unguarded > np.corrcoef(data.X[:, 0], data.y)[0, 1] and fit.columns[0] == 0


@pytest.mark.parametrize("classes", [0, 3])
def test_onnx_agrees_on_sets_of_levels(classes):
    frame = untidy(classes).assign(ward=np.resize(list("abcdefg"), 600))
    frame["wing"] = np.where(frame.dose > 20, frame.ward, "h")
    frame.loc[frame.wing.isin(["a", "d"]), "y"] = frame.y.max()
    delivered = deliver(task_of(frame), LEARNER, {"depth": 6, "rounds": 8})
    wards = np.resize(list("abcdefghi"), 200)
    assert len(delivered.model.fit.categories) >= 2
    assert_onnx_agrees(delivered, untidy_rows().assign(ward=wards, wing=wards[::-1]))


@pytest.mark.parametrize("fewest", [1, 5])
def test_a_search_of_the_files_follows_the_sets_to_the_leaves(fewest, monkeypatch):
    monkeypatch.setattr(boosting, "leaf_rows", lambda _: fewest)
    task = task_of(towns(9, 90, effect=3.0)[0])
    delivered = deliver(task, LEARNER, {"depth": 6, "rounds": 2})
    fit, X = delivered.model.fit, delivered.model.encoder.transform(task.table.values, task.rows)
    leaves = fit.leaves(X)[:, 0]
    alone = set(np.nonzero(np.bincount(leaves.ravel())[leaves] == 1)[1].tolist())
    assert fit.sets is not None and bool(alone) == (fewest == 1) == fit.single_row_leaf
    found = search(pack(delivered, "key"), to_onnx(delivered).SerializeToString(), X)
    assert [one.targets for one in found.values()] == [alone, alone]


def test_subsets_of_features_share_their_bins_and_subsets_of_rows_do_not(monkeypatch):
    data, new = problem(80, 4, 0)
    params, features = {"depth": 3, "rounds": 3}, np.array([3, 1])
    alone = LEARNER.fit(problem(80, 4, 0)[0].take(features), params, 0).scores(new[:, features])
    LEARNER.fit(data.take(np.array([1, 2, 3])), params, 0)
    monkeypatch.setattr(bins, "_number", None)
    assert np.array_equal(
        LEARNER.fit(data.take(features), params, 0).scores(new[:, features]), alone
    )
    assert not data.take_rows(np.arange(40)).notes_on(1)


def test_constant_columns_leave_the_weighted_mean():
    data, new = problem(40, 2, 0)
    data.X[:] = 1.0
    scores = LEARNER.fit(data, {"depth": 2, "rounds": 3}, 0).scores(new)
    assert np.allclose(scores, np.average(data.y, weights=data.weights))


def test_no_rows_are_set_aside_at_random_on_a_large_table():
    data, new = problem(10_500, 3, 0, weighted=False)
    first, second = (LEARNER.fit(data, {"depth": 2, "rounds": 3}, seed) for seed in (0, 1))
    assert np.array_equal(first.scores(new), second.scores(new))


def test_a_stored_model_predicts_without_scikit_learn(tmp_path, monkeypatch):
    monkeypatch.setitem(LEARNERS, "boosting", LEARNER)
    frame = as_frame(*planted(60, 3, shift=2.5))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    options = {"learn": "boosting", "select": "none", "assess": "none", "effort": "quick"}
    study = fewfold.study(frame, "y", jobs=1, out=tmp_path / "study", **options)
    script = (
        "import sys; sys.modules['sklearn'] = None; import fewfold;"
        "print(fewfold.load('study').predict('rows.csv').tolist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert study.result["model"]["learner"] == "boosting"
    assert printed.strip() == str(study.predict(frame).tolist())
