"""Long categories: a linear model weighs every level, and no model keeps a lone row's target."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import fewfold
from fewfold.options import Searching
from fewfold.procedure.portfolio import specify
from fewfold.procedure.training import TrainingSet
from tests.export.models import QUICK, assert_onnx_agrees
from tests.tables import task_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def places(classes=0, rows=700):
    rng = np.random.default_rng(0)
    town, street = rng.integers(0, 250, (2, rows))
    x, noise = rng.standard_normal((2, rows))
    y = np.sin(town) + np.cos(street) + (x + noise) / 3
    frame = pd.DataFrame({"a_town": town, "street": street}).map("p{}".format)
    frame.loc[::40, "a_town"] = None
    return frame.assign(
        kind=np.where(x > 1, "u", "v"), x=x, y=np.digitize(y, [-0.4, 0.4]) if classes else y
    )


def one_hot(frame, rows):
    """Scaled as fewfold scales. Levels that `rows` lack, or have once, share a column."""
    parts = [2.0 * (frame["kind"] == "u"), frame["x"] / frame["x"][rows].std(ddof=0)]
    for name in ("a_town", "street"):
        cells = frame[name].fillna("")
        common = cells.map(cells[rows].value_counts()) > 1
        parts.append(np.sqrt(2) * pd.get_dummies(cells.where(common, "other")))
    return np.column_stack(parts)


@pytest.mark.parametrize("learner", ["ridge", "logistic"])
def test_a_linear_fit_is_scikit_learns_on_every_level(learner):
    frame, rows = places(learner == "logistic"), np.arange(600)
    task, X = task_of(frame), one_hot(frame, rows)
    specification = specify(task, Searching(["none"], [learner]))
    contender = next(c for c in specification.contenders if c.learner.name == learner)
    training, features = TrainingSet(task, rows, specification, 0), np.arange(4)
    if learner == "ridge":
        params, peer = {"penalty": 1.0}, Ridge().fit(X[rows], frame["y"][rows]).predict(X)[:, None]
    else:
        model = LogisticRegression(tol=1e-8, max_iter=1000).fit(X[rows], frame["y"][rows])
        params, peer = {"cost": 1.0}, model.predict_proba(X)
    encoder, fit, _ = training.fit(contender, features, params)
    scores = fit.scores(encoder.transform(task.table.values, task.rows))
    np.testing.assert_allclose(scores, peer, atol=1e-6 if learner == "ridge" else 1e-3)
    assert len(encoder.level) < 15
    every = training.every_level(features, contender.learner)
    held_out = every.widened(training.encode(task.rows), task.rows)
    swept = contender.learner.sweep(every.training(training.data), held_out, 0)
    np.testing.assert_allclose(
        swept[list(contender.learner.grid()).index(params)], scores, atol=1e-9
    )


@pytest.mark.parametrize(("learner", "classes"), [("ridge", 0), ("logistic", 3), ("additive", 0)])
def test_a_level_of_one_row_is_predicted_as_a_new_one(learner, classes):
    frame = places(classes).drop(columns=["street", "kind", "x"] if classes else ["kind"])
    study = fewfold.study(frame, "y", learn=learner, **QUICK)
    counts = frame["a_town"].value_counts()
    towns = [*counts.index[counts == 1], "new", *counts.index[counts > 1], None]
    new = frame.iloc[[0] * len(towns)].assign(a_town=towns).drop(columns="y")
    made = np.asarray(study.predict_proba(new))[:, 0] if classes else np.asarray(study.predict(new))
    lone = (counts == 1).sum() + 1
    assert lone > 20 and np.ptp(made[:lone]) < 1e-12
    assert len(np.unique(made[lone:].round(9))) > 50
    assert_onnx_agrees(study._model, new)


def test_the_equation_has_a_term_for_each_level():
    frame = places().drop(columns=["street", "kind"])
    study = fewfold.study(frame, "y", learn="ridge", **QUICK)
    terms = study.coefficients.set_index("term")["coefficient"]
    towns = frame["a_town"].map('a_town == "{}"'.format, "ignore").fillna("is_blank(a_town)")
    (other,) = terms.filter(like="a_town not in")
    by_hand = terms["(intercept)"] + terms["x"] * frame["x"] + towns.map(terms).fillna(other)
    np.testing.assert_allclose(by_hand, study.predict(frame), atol=1e-9)
