"""Under --text and --expand, a fit owes nothing to the rows that are held out from it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fewfold
from fewfold.data import vocabulary
from fewfold.data.preprocessing.fitting import preprocess
from fewfold.learners import find_learner
from fewfold.metrics import find_metric
from fewfold.procedure.budget import Budget
from fewfold.procedure.procedure import Procedure
from fewfold.procedure.specification import Contender, Specification
from fewfold.selection import find_selector
from tests.tables import task_of

TRAIN = np.arange(60)


def notes(seed):
    """The first 60 rows are the same for every seed."""

    def rows(rng, count):
        y = np.arange(count) % 2
        words = rng.zipf(1.3, (count, 5)) % 150 * 2 + (y[:, None] ^ (rng.random((count, 5)) < 0.3))
        note = [" ".join(f"w{word}" for word in row) for row in words]
        return pd.DataFrame({"note": note, "site": rng.zipf(1.5, count) % 40, "y": y})

    first, rest = rows(np.random.default_rng(0), 60), rows(np.random.default_rng(seed), 20 * seed)
    return pd.concat([first, rest], ignore_index=True).astype({"site": str})


def fitted(frame, selector, learner):
    """The inner losses, the features by name, and the scores of the training rows."""
    task = task_of(frame, text=["note"], expand=["site"])
    kind, count = task.target.kind, task.table.n_features
    sizes = (count,) if selector == "none" else (3, 10)
    contender = Contender(find_selector(selector, kind), find_learner(learner, kind), sizes)
    metric = find_metric(None, task.target)
    specification = Specification((contender,), metric, count, "best", Budget())
    procedure = Procedure(task, TRAIN, specification, 0)
    model = procedure.model(procedure.winner())
    names = [task.table.schema.names[j] for j in model.features]
    X = model.encoder.transform(task.table.values, TRAIN, np.sort(model.features))
    return procedure.tuned[0].losses, names, model.fit.scores(X)


@pytest.mark.parametrize(
    ("selector", "learner", "cap"),
    [
        ("none", "ridge", 1000),
        ("none", "ridge", 15),
        ("stability", "ridge", 1000),
        ("none", "forest", 1000),
    ],
)
def test_changing_the_held_out_rows_changes_no_fit(monkeypatch, selector, learner, cap):
    monkeypatch.setattr(vocabulary, "MOST_WORDS", cap)
    one, other = (fitted(notes(seed), selector, learner) for seed in (1, 4))
    assert one[1] == other[1]
    assert_allclose(one[0], other[0])
    assert_allclose(one[2], other[2])


@pytest.mark.parametrize("sparse", [False, True])
def test_a_word_of_one_training_row_is_unknown_however_often_that_is_drawn(monkeypatch, sparse):
    if sparse:
        monkeypatch.setattr("fewfold.data.reading.deriving.MOST_CELLS_MADE_DENSE", 0)
    frame = pd.DataFrame({"t": ["a", "b", "b", "c", "a", "c"], "y": [0, 1] * 3})
    table = task_of(frame, text=["t"]).table
    X = preprocess(table, np.array([0, 0, 1, 2, 3])).transform(table.values, np.arange(6))
    assert X.any(axis=0).tolist() == [False, True, False]


def test_words_that_occur_twice_teach_nothing():
    """No training set that holds out one of a word's two rows has the word."""
    frame = pd.DataFrame({"t": [f"w{row // 2}" for row in range(80)], "y": np.arange(80) // 2 % 2})
    frame["x"] = np.random.default_rng(0).normal(size=80)
    options = {"select": "none", "learn": "ridge", "effort": "quick", "jobs": 1, "quiet": True}
    study = fewfold.study(frame, "y", text="t", accept=["subject-id"], **options)
    assert study.result["estimate"]["value"] < 0.65
