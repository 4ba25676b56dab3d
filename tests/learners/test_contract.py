"""What every registered learner must do. A new line in the registry is tested from here."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import fewfold
from fewfold.data.kinds import CLASSIFICATION, REGRESSION, SURVIVAL
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.fitting import encode_rows
from fewfold.data.target import Target
from fewfold.learners import LEARNERS, find_learner
from fewfold.learners.boosting import Boosting
from fewfold.storage import freeze, thaw
from tests.censoring import concordance, with_events
from tests.export.models import assert_onnx_agrees, awkward, deliver, new_rows
from tests.tables import as_frame, planted, task_of

TRAIN = 60
# Boosting's grid runs to many more rounds than these tests need.
QUICKER = {"boosting": Boosting(depths=(2, 3), rounds=(3, 20))}
EVERY = [
    *(QUICKER.get(name, learner) for name, learner in LEARNERS.items()),
    find_learner(LogisticRegression(), CLASSIFICATION),
    find_learner(Ridge(), REGRESSION),
]


def cases(*class_counts):
    """Each learner with each number of classes that it supports; 0 is regression."""
    pairs = [
        pytest.param(learner, classes, id=f"{learner.name}-{classes}")
        for learner in EVERY
        for classes in class_counts
        if (CLASSIFICATION if classes else REGRESSION) in learner.kinds
    ]
    return pytest.mark.parametrize(("learner", "classes"), pairs)


survival = pytest.mark.parametrize(
    "learner", [learner for learner in EVERY if SURVIVAL in learner.kinds], ids=lambda x: x.name
)


@pytest.fixture(autouse=True)
def quicker_registry(monkeypatch):
    for name, learner in QUICKER.items():
        monkeypatch.setitem(LEARNERS, name, learner)


def table(classes, rows=260, features=6, shift=2.0, seed=0):
    X, y = planted(rows, features, classes, min(features, 3), shift, seed)
    return as_frame(X, y)


def split(frame, classes, train=TRAIN, balanced=False):
    """The first rows as a learner sees them, and the other rows with their targets."""
    task = task_of(frame, task="classification" if classes else "regression")
    encoder, data = encode_rows(task.table, task.target, task.rows[:train], balanced)
    rest = task.rows[train:]
    return data, encoder.transform(task.table.values, rest), task.target.y[rest]


def gains(scores, data, truth):
    """For each setting, the share of the baseline's error that it removes."""
    if data.target.regression:
        baseline = np.mean((truth - data.y.mean()) ** 2)
        return 1 - np.mean((scores[..., 0] - truth) ** 2, axis=-1) / baseline
    baseline = 1 - np.bincount(truth).max() / len(truth)
    return 1 - np.mean(scores.argmax(axis=-1) != truth, axis=-1) / baseline


def last_fit(learner, data, seed=0):
    return learner.fit(data, learner.grid()[-1], seed)


@cases(0, 2, 3)
def test_beats_the_baseline_on_planted_signal(learner, classes):
    data, held_out, truth = split(table(classes), classes)
    assert gains(learner.sweep(data, held_out, 0), data, truth).max() > 0.3


@cases(0, 2)
def test_is_at_chance_on_noise(learner, classes):
    data, held_out, truth = split(table(classes, rows=1060, shift=0.0), classes)
    scores = learner.sweep(data, held_out, 0)
    if classes:
        assert np.abs(np.mean(scores.argmax(axis=-1) == truth, axis=-1) - 0.5).max() < 0.06
    else:
        assert gains(scores, data, truth).max() < 0.02


@cases(0, 2, 3)
@pytest.mark.parametrize("features", [6, 70])
def test_a_sweep_equals_a_fit_at_every_point_of_the_grid(learner, classes, features):
    data, held_out, _ = split(table(classes, 50, features), classes, train=40)
    data = replace(data, weights=np.linspace(0.5, 1.5, 40))
    scores, grid = learner.sweep(data, held_out, 5), learner.grid()
    assert scores.shape == (len(grid), 10, classes or 1)
    for swept, params in zip(scores, grid, strict=True):
        assert np.allclose(swept, learner.fit(data, params, 5).scores(held_out), atol=1e-7)
    if classes and learner.output == "probability":
        assert scores.min() >= 0 and np.allclose(scores.sum(axis=-1), 1)


@cases(0, 3)
def test_column_order_changes_nothing(learner, classes):
    frame = table(classes, rows=80)
    first, second = (split(f, classes)[:2] for f in (frame, frame[frame.columns[::-1]]))
    assert np.array_equal(learner.sweep(*first, 0), learner.sweep(*second, 0))


@cases(2, 3)
def test_label_names_change_nothing(learner, classes):
    frame = table(classes, rows=100)
    renamed = frame.assign(y=frame["y"].map({0: "zebra", 1: "moth", 2: "ant"}))
    (data, held_out, _), (other, _, _) = split(frame, classes), split(renamed, classes)
    twin = [other.y[data.y == k][0] for k in range(classes)]
    scores, others = learner.sweep(data, held_out, 0), learner.sweep(other, held_out, 0)
    # An SVM stops within 0.001 of its optimum, at a point that depends on which class is which.
    assert np.allclose(scores, others[..., twin], atol=0.01)


@cases(0, 2)
def test_repeats_under_a_seed_and_leaves_its_input_alone(learner, classes):
    data, held_out, _ = split(table(classes, rows=80), classes)
    before = [array.copy() for array in (data.X, data.y, data.weights, held_out)]
    scores = learner.sweep(data, held_out, 7)
    twin = pickle.loads(pickle.dumps(learner))
    assert twin == learner and hash(twin) == hash(learner)
    assert np.array_equal(scores, twin.sweep(data, held_out, 7))
    assert all(map(np.array_equal, before, (data.X, data.y, data.weights, held_out)))


@cases(0, 2, 3)
def test_a_fit_survives_save_and_load(learner, classes, tmp_path):
    data, held_out, _ = split(table(classes, rows=80), classes)
    fit = last_fit(learner, data)
    arrays = {}
    text = json.dumps(freeze(fit, arrays))
    np.savez(tmp_path / "fit.npz", **arrays)
    with np.load(tmp_path / "fit.npz", allow_pickle=False) as stored:
        assert np.allclose(thaw(json.loads(text), stored).scores(held_out), fit.scores(held_out))
    json.dumps(dict(learner.describe(data, learner.grid()[-1])))


@cases(0, 2, 3)
def test_onnxruntime_agrees_with_predict(learner, classes):
    task, grid = task_of(awkward(classes), log=True), learner.grid()
    models = [deliver(task, learner, params) for params in (grid[0], grid[-1])]
    if classes:  # Without the first class.
        models.append(deliver(task, learner, grid[-1], np.flatnonzero(task.target.y)))
    if learner.name in LEARNERS:
        for delivered in models:
            assert_onnx_agrees(delivered, new_rows())
    else:
        with pytest.raises(fewfold.InputError, match="your own estimator"):
            assert_onnx_agrees(models[0], new_rows())


@cases(0, 2)
def test_learns_from_one_feature(learner, classes):
    data, held_out, truth = split(table(classes, features=1, shift=3.0), classes)
    assert gains(learner.sweep(data, held_out, 0), data, truth).max() > 0.5


@cases(0, 2)
def test_a_constant_feature_does_no_harm(learner, classes):
    data, held_out, truth = split(table(classes).assign(flat=7.0), classes)
    assert gains(learner.sweep(data, held_out, 0), data, truth).max() > 0.3


@cases(0, 2)
@pytest.mark.parametrize("features", [1, 20])
def test_constant_features_alone_give_one_answer(learner, classes, features):
    y = np.arange(12) % 3 // 2 if classes else np.arange(12.0)
    data = Encoded.of(np.zeros((12, features)), Target.of(y, classes))
    scores = learner.sweep(data, np.zeros((3, features)), 0)
    assert np.isfinite(scores).all() and np.allclose(scores, scores[:, :1])


@cases(0)
def test_a_constant_target_is_predicted(learner, classes):
    X, _ = planted(20, 3)
    data = Encoded.of(X, Target.of(np.full(20, 4.0), classes))
    assert np.allclose(learner.sweep(data, X[:5], 0), 4.0, atol=0.11)


@cases(0, 2)
def test_copes_with_two_rows(learner, classes):
    data = Encoded.of(np.array([[-1.0, 1.0], [1.0, -1.0]]), Target.of(np.arange(2), classes))
    assert np.isfinite(learner.sweep(data, data.X, 0)).all()


@cases(3)
@pytest.mark.parametrize("present", [[0, 2], [1]])
def test_a_class_absent_from_a_fold_is_never_predicted(learner, classes, present):
    data, held_out, _ = split(table(classes, rows=100), classes)
    data = data.take_rows(np.flatnonzero(np.isin(data.y, present)))
    for scores in (learner.sweep(data, held_out, 0), last_fit(learner, data).scores(held_out)):
        assert scores.shape[-1] == 3 and not np.isnan(scores).any()
        assert set(scores.argmax(axis=-1).ravel()) == set(present)


@cases(0, 2)
def test_learns_from_levels_that_have_no_order(learner, classes):
    rng = np.random.default_rng(0)
    colour = rng.choice(list("abcde"), 300)
    y = np.isin(colour, ["b", "d"]) + (0 if classes else rng.normal(0, 0.1, 300))
    frame = pd.DataFrame({"colour": colour, "flag": rng.integers(2, size=300), "y": y})
    data, held_out, truth = split(frame, classes, train=100)
    assert gains(learner.sweep(data, held_out, 0), data, truth).max() > 0.7


@cases(2)
def test_class_weights_favour_the_rare_class(learner, classes):
    rng = np.random.default_rng(0)
    y = (np.arange(400) % 8 == 0).astype(int)
    frame = as_frame(rng.normal(y * 0.5, 1).round()[:, None], y)

    def calls(balanced):
        data, held_out, _ = split(frame, classes, 200, balanced)
        return np.mean(learner.sweep(data, held_out, 0).argmax(axis=-1) == 1)

    assert calls(balanced=True) > calls(balanced=False) + 0.1


@cases(0, 3)
def test_a_study_saves_loads_and_predicts(learner, classes, tmp_path):
    frame = table(classes, rows=160, features=3, shift=2.5)
    old, new = frame[:TRAIN], frame[TRAIN:]
    study = fewfold.study(
        old,
        "y",
        task="classification" if classes else "regression",
        learn=[getattr(learner, "estimator", learner.name)],
        select=["none"],
        assess="none",
        effort="quick",
        jobs=1,
        out=tmp_path / "study",
    )
    loaded = fewfold.load(tmp_path / "study")
    predicted = loaded.predict(new)
    assert loaded.result["model"]["learner"] == learner.name
    assert np.allclose(predicted, study.predict(new))
    if classes:
        probabilities = loaded.predict_proba(new)
        assert probabilities.min() >= 0 and np.allclose(probabilities.sum(axis=1), 1)
        assert abs(probabilities.max(axis=1).mean() - np.mean(predicted == new["y"])) < 0.15
        assert np.mean(predicted == new["y"]) > 0.7
    else:
        assert np.mean((predicted - new["y"]) ** 2) < 0.7 * new["y"].var()


def censored_split(frame, train=TRAIN):
    task = task_of(with_events(frame), event="event")
    data = encode_rows(task.table, task.target, task.rows)[1]
    return data.take_rows(task.rows[:train]), data.take_rows(task.rows[train:])


@survival
@pytest.mark.parametrize(
    ("frame", "low", "high"),
    [
        (table(0), 0.75, 1.0),
        (table(0, features=1, shift=3.0).assign(flat=7.0), 0.8, 1.0),
        (table(0, rows=660, shift=0.0), 0.45, 0.55),
    ],
    ids=["planted", "one and a constant", "noise"],
)
def test_a_higher_risk_means_a_sooner_event(learner, frame, low, high):
    data, rest = censored_split(frame)
    assert low < concordance(rest.target, learner.sweep(data, rest.X, 0)[..., 0]).max() < high


@survival
def test_risks_follow_levels_that_have_no_order(learner):
    rng = np.random.default_rng(0)
    colour = rng.choice(list("abcde"), 300)
    raised = np.isin(colour, ["b", "d"])
    frame = pd.DataFrame({"colour": colour, "y": raised + rng.normal(0, 0.1, 300)})
    data, rest = censored_split(frame, 100)
    risks = last_fit(learner, data).scores(rest.X)
    assert risks[raised[100:]].min() > risks[~raised[100:]].max()


@survival
@pytest.mark.parametrize("features", [6, 70])
def test_swept_risks_are_those_of_stored_fits(learner, features):
    data, rest = censored_split(table(0, 50, features), 40)
    before = [array.copy() for array in (data.X, data.y, data.target.event)]
    scores, grid = pickle.loads(pickle.dumps(learner)).sweep(data, rest.X, 5), learner.grid()
    assert scores.shape == (len(grid), 10, 1)
    for swept, params in zip(scores, grid, strict=True):
        fit, arrays = learner.fit(data, params, 5), {}
        stored = thaw(json.loads(json.dumps(freeze(fit, arrays))), arrays)
        assert type(stored) is type(fit) and np.allclose(swept, stored.scores(rest.X), atol=1e-6)
        json.dumps(dict(learner.describe(data, params)))
    assert all(map(np.array_equal, before, (data.X, data.y, data.target.event)))


@survival
@pytest.mark.parametrize("features", [1, 20])
@pytest.mark.parametrize(("spread", "event"), [(0.0, True), (1.0, False)])
def test_with_no_variation_or_no_event_all_risks_are_equal(learner, features, spread, event):
    X = spread * planted(12, features, useful=0)[0]
    data = Encoded.of(X, Target.censored(np.arange(12.0), np.full(12, event)))
    scores = learner.sweep(data, X, 0)
    assert np.isfinite(scores).all() and np.allclose(scores, scores[:, :1])


@survival
def test_copes_with_two_rows_of_follow_up(learner):
    data = Encoded.of(np.array([[-1.0, 1.0], [1.0, -1.0]]), Target.censored([1, 2], [1, 0]))
    scores = learner.sweep(data, data.X, 0)
    if learner.name in ("survival-forest", "boosting"):  # A split would give each row its own leaf.
        assert np.isfinite(scores).all() and (scores[:, 0] == scores[:, 1]).all()
    else:
        assert (scores[:, 0] > scores[:, 1]).all()


@survival
def test_onnxruntime_agrees_on_the_risk(learner):
    task = task_of(with_events(awkward(0)), event="event")
    assert_onnx_agrees(deliver(task, learner, learner.grid()[-1]), new_rows())
