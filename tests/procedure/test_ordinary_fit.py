"""On few features, tuning leaves the coefficients of the textbook regression alone."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression, LogisticRegression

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
