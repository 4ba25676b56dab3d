"""On few features, tuning leaves the coefficients of the textbook regression alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

import fewfold
from benchmarks.ratios import drawn, fitted


def cox_slopes(X, target):
    """By SciPy, from the partial likelihood. No two events are tied."""
    at_risk = target.y >= target.y[target.event, None]

    def loss(slopes):
        return np.log(at_risk @ np.exp(X @ slopes)).sum() - (X[target.event] @ slopes).sum()

    return minimize(loss, np.zeros(X.shape[1])).x


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("learner", "rows"), [("cox", 1000), ("logistic", 1000), ("ridge", 400)])
def test_a_penalty_that_gains_nothing_is_not_applied(learner, rows, seed):
    task = drawn(np.random.default_rng(seed), learner, rows)
    X, weights = task.table.values, fitted(task, task.rows, "none", seed).coefficients().weights
    if learner == "cox":
        wanted = cox_slopes(X, task.target)
    else:
        peer = LogisticRegression(C=1e9) if task.classes else LinearRegression()
        wanted = peer.fit(X, task.target.y).coef_.ravel()
    assert (weights[1] - weights[0] if task.classes else weights[0]) == pytest.approx(
        wanted, abs=0.008
    )


def test_few_events_for_each_feature_keep_their_shrinkage():
    tasks = [drawn(np.random.default_rng(seed), "cox", 200) for seed in range(1, 7)]
    models = [fitted(task, task.rows, "none", 0) for task in tasks if task.target.event.sum() < 40]
    slopes = [model.hazard.slope for model in models if len(model.features) == 4]
    assert len(slopes) >= 2 and 1 not in slopes


def test_a_small_level_without_cases_keeps_a_plausible_risk():
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=800), rng.choice(list("abc"), 800).astype(object)
    y = rng.random(800) < expit(x + 1.2 * (level == "b") - 1.5)
    level[np.flatnonzero(~y)[:5]] = "rare"
    study = fewfold.study(
        pd.DataFrame({"x": x, "level": level, "y": y}), "y", assess="none", jobs=1, quiet=True
    )
    new = pd.DataFrame({"x": 0.0, "level": ["a", "rare"]})
    usual, rare = np.asarray(study.predict_proba(new))[:, 1]
    # An ordinary fit gives the five rows a risk of 0, though one case among them was due.
    assert usual == pytest.approx(expit(-1.5), abs=0.05) and usual / 4 < rare < usual
    assert study.result["model"]["params"] == {"cost": 1.0}
