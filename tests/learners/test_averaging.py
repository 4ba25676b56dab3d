import numpy as np
import pytest

from fewfold.learners.additive import Additive
from fewfold.learners.averaging import Averaging
from fewfold.learners.linear import softmax
from fewfold.learners.robust import RobustScaling
from tests.tables import as_frame, encoded, planted


def test_robust_scaling_follows_its_formula_and_leaves_an_indicator_alone():
    rng = np.random.default_rng(0)
    tail, flag = rng.lognormal(0, 2, 101), rng.random(101) < 0.1
    X = np.column_stack([tail, flag - flag.mean(), np.zeros(101)])
    scaling, scaled = RobustScaling.fitted(X)
    low, median, high = np.percentile(tail, [25, 50, 75])
    bent = np.arcsinh((tail - median) / ((high - low) / 1.35))
    assert np.allclose(scaled[:, 0], (bent - bent.mean()) / bent.std() * tail.std())
    assert np.allclose(scaled[:, 1:], X[:, 1:])
    assert np.allclose(scaling.transform(X), scaled)


@pytest.mark.parametrize(("leading", "share"), [(None, 0.5), (0, 0.8), (1, 0.2)])
def test_it_is_the_weighted_mean_of_an_additive_model_and_a_forest(leading, share):
    data = encoded(as_frame(*planted(120, 5)))
    fit = Averaging().fit(data, {"leading": leading}, 0)
    assert fit.member_weights() == pytest.approx({"additive": share, "forest": 1 - share})
    additive, forest = Additive().fit(data, {"penalty": 10.0}, 0), fit.members[1].fit
    mean = share * additive.scores(data.X) + (1 - share) * forest.scores(data.X)
    assert np.allclose(softmax(fit.scores(data.X)), mean, atol=0.005)
    shares = [own.importances(data.starts).values for own in (additive, forest)]
    expected = np.average([own / own.sum() for own in shares], axis=0, weights=[share, 1 - share])
    assert np.allclose(fit.importances(data.starts).values, expected, atol=0.005)


@pytest.mark.parametrize("classes", [0, 3])
def test_with_boosting_a_sweep_equals_its_fits(classes):
    data, learner = encoded(as_frame(*planted(60, 4, classes))), Averaging(boosted=True)
    for swept, params in zip(learner.sweep(data, data.X, 1), learner.grid(), strict=True):
        assert np.allclose(swept, learner.fit(data, params, 1).scores(data.X))
