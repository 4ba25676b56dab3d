"""What a model says that it holds of its training rows, against a search of its files."""

import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import fewfold
from benchmarks.read_back import search
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL
from fewfold.export.onnx.model import to_onnx
from fewfold.export.privacy import HOLD_NO_ROWS, needs_care, privacy
from fewfold.learners import LEARNERS, find_learner
from fewfold.learners.averaging import Averaging
from fewfold.learners.baseline import Baseline
from fewfold.learners.holding import Holds
from fewfold.learners.trees.bagging import Bagging, Forest
from fewfold.learners.trees.tree import Tree
from fewfold.ledger.files import pack, read_value
from fewfold.options import Searching
from fewfold.procedure.model import Delivered
from fewfold.procedure.portfolio import specify
from tests.export.models import QUICK, deliver
from tests.tables import task_of

STORED = Path(__file__).parents[1] / "stored"
EVERY = [(name, kind) for name, learner in LEARNERS.items() for kind in learner.kinds]
ROWS, LEAVES, NONE = (True, True), (False, True), (False, False)


def table(kind, rows=90):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.lognormal(size=(rows, 4)), columns=list("abcd"))
    frame["site"] = rng.choice(["east", "west", "north"], rows)
    signal = np.log(frame["a"] / frame["b"]) + rng.standard_normal(rows)
    if kind == SURVIVAL:
        return frame.assign(y=np.exp(-signal), died=(rng.random(rows) < 0.7).astype(int))
    if kind == COUNT:
        return frame.assign(y=rng.poisson(1000 * np.exp(signal / 2)))
    return frame.assign(
        y=pd.qcut(signal, 3, list("pqr")).astype(str) if kind.has_classes else signal
    )


def task_for(kind, rows=90):
    return task_of(
        table(kind, rows), **({"event": "died"} if kind == SURVIVAL else {"task": kind.name})
    )


def checked(task, learner, params=None, rows=None):
    """The model's declaration, once both of its files have been found to agree with it."""
    delivered = deliver(task, learner, learner.grid()[-1] if params is None else params, rows)
    rows, said = task.rows if rows is None else rows, privacy(delivered)
    encoded = delivered.model.encoder.transform(task.table.values, rows)
    numbers = task.target.y[rows] if task.target.regression else None
    proto = to_onnx(delivered)
    for name, found in search(
        pack(delivered, "key"), proto.SerializeToString(), encoded, numbers
    ).items():
        assert bool(found.features) == said["feature_values"], name
        assert bool(found.rows) == said["targets"], name
    assert json.loads({p.key: p.value for p in proto.metadata_props}["privacy"]) == said
    return said["feature_values"], said["targets"]


@pytest.mark.parametrize(("name", "kind"), EVERY, ids=str)
def test_every_learner_holds_what_it_declares_and_no_more(name, kind):
    task, learner = task_for(kind), LEARNERS[name]
    held = {checked(task, learner, learner.grid()[at]) for at in (0, -1)}
    if name in HOLD_NO_ROWS:
        assert held == {NONE}
    if name in ("knn", "svm-rbf"):
        assert held == {ROWS}


@pytest.mark.parametrize("kind", [CLASSIFICATION, REGRESSION], ids=str)
@pytest.mark.parametrize(
    ("learner", "at", "held"),
    [
        (Baseline(), 0, NONE),
        (Tree(), 0, NONE),
        (Tree(), -1, LEAVES),
        (Forest(members=10), 0, LEAVES),
        (Forest(Tree((None,), min_leaf=2), members=10), 0, NONE),
        (Averaging(boosted=True), 0, NONE),
        (Bagging(LEARNERS["knn"], members=3), 0, ROWS),
        (Bagging(LEARNERS["svm"], members=3), 0, NONE),
    ],
)
def test_the_answer_follows_the_fit_and_not_the_learners_name(learner, at, held, kind):
    assert checked(task_for(kind), learner, learner.grid()[at]) == held


@pytest.mark.parametrize("kind", [CLASSIFICATION, REGRESSION, COUNT, SURVIVAL], ids=str)
def test_no_row_can_be_read_back_from_any_default_learner(kind):
    task = task_for(kind)
    for learner in {c.learner for c in specify(task, Searching(effort="thorough")).contenders[1:]}:
        for rows in (task.rows, task.rows[:15]):
            assert checked(task, learner, learner.grid()[0], rows) == NONE, learner.name


def test_the_search_finds_every_row_of_nearest_neighbours_and_none_of_other_rows():
    task, learner = task_for(REGRESSION), LEARNERS["knn"]
    delivered = deliver(task, learner, learner.grid()[0], task.rows[:60])
    encoded = delivered.model.encoder.transform(task.table.values, task.rows)
    files = pack(delivered, "key"), to_onnx(delivered).SerializeToString()
    for found in search(*files, encoded, task.target.y).values():
        assert found.features == found.targets == set(range(60))


@pytest.mark.parametrize(
    ("name", "kind", "held"),
    [("boosting", REGRESSION, NONE), ("survival-forest", SURVIVAL, NONE)],
)
def test_leaves_on_a_tiny_table(name, kind, held):
    task = task_for(kind)
    assert checked(task, LEARNERS[name], rows=task.rows[:14]) == held
    assert checked(task, LEARNERS[name]) == NONE


def test_copies_of_a_row_in_a_bootstrap_sample_count_as_one():
    task = task_for(REGRESSION, 30)
    assert checked(task, LEARNERS["boosting"]) == NONE
    assert checked(task, Bagging(LEARNERS["boosting"], members=3)) == LEAVES


@pytest.mark.parametrize(("name", "rare"), [("knn", 0), ("naive-bayes", 1)])
def test_a_class_of_one_row_or_none(name, rare):
    task = task_for(CLASSIFICATION)
    rows = np.r_[task.rows[task.target.y > 0], task.rows[task.target.y == 0][:rare]]
    assert checked(task, LEARNERS[name], rows=rows) == ROWS


def test_a_users_estimator_is_unknown_inside_an_ensemble_too(tmp_path):
    own = find_learner(Ridge(), REGRESSION)
    said = privacy(deliver(task_for(REGRESSION), Bagging(own, members=2), {}))
    assert (said["feature_values"], said["targets"]) == (None, None)
    fewfold.study(table(REGRESSION), "y", learn=Ridge(), out=tmp_path, **QUICK)
    stored = fewfold.load(tmp_path)
    assert privacy(stored._model) == stored.result["privacy"] == said
    assert "not known whether your own estimator holds" in repr(stored)


@pytest.mark.parametrize(("name", "holds"), [("knn", True), ("logistic", False)])
def test_the_screen_the_folder_and_both_exports_say_the_same(name, holds, cli, tmp_path):
    folder, file = tmp_path / "study", tmp_path / "model.onnx"
    with warnings.catch_warnings(action="error", category=UserWarning):
        study = fewfold.study(table(CLASSIFICATION), "y", learn=name, out=folder, **QUICK)
    said = json.loads((folder / "result.json").read_text())["privacy"]
    message = said["message"]
    assert needs_care(said) == holds == ("--learn logistic" in message)
    assert (message in " ".join(repr(study).split())) == holds
    assert message.partition("'")[0] in (folder / "report.html").read_text("utf-8")
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as raised:
        study.export(file)
    assert [str(warning.message) for warning in raised] == [message] * holds
    ran = cli("export", folder, "--out", file)
    assert (ran.returncode, ran.stderr) == (0, f"warning: {message}\n" * holds)
    assert json.loads(onnx.load(file).metadata_props[-1].value) == said


@pytest.mark.parametrize("path", sorted(STORED.glob("*/models/*.npz")), ids=lambda path: path.stem)
def test_a_model_of_an_earlier_release_declares_too(path):
    delivered = read_value(path, Delivered)
    name, said = delivered.model.learner, privacy(delivered, rows=1_000)
    assert Holds.UNKNOWN not in delivered.model.fit.holds()
    if name in ("knn", "svm-rbf"):
        assert said["feature_values"] and said["targets"]
    elif name in ("tree", "bagging", "forest", "adaboost"):
        assert said["targets"] is None and "may hold" in said["message"]
    elif name not in ("averaging", "stacking"):
        assert not needs_care(said)


def test_older_boosting_may_hold_targets_only_if_its_table_was_tiny():
    delivered = deliver(task_for(REGRESSION), LEARNERS["boosting"], {"depth": 6, "rounds": 100})
    model = replace(delivered.model, fit=replace(delivered.model.fit, single_row_leaf=None))
    older = replace(delivered, model=model)
    assert [privacy(older, rows)["targets"] for rows in (20, 90)] == [None, False]


def test_an_older_study_is_told_of_when_it_is_opened(cli, tmp_path):
    folder = STORED / "release-2" / "averaging" / "study"
    study = fewfold.load(folder)
    assert "privacy" not in json.loads((folder / "result.json").read_text("utf-8"))
    assert study.result["privacy"] == privacy(study._model) and "Privacy" in repr(study)
    assert "training rows" in cli("export", folder, "--out", tmp_path / "model.onnx").stderr
