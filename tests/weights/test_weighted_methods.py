"""Every selector, learner and metric either follows sampling weights, or is refused by name."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from fewfold.assessment.performance import exact_scores
from fewfold.data.kinds import COUNT, KINDS, REGRESSION, SURVIVAL
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.fitting import preprocess
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.errors import InputError
from fewfold.fit_warnings import collecting
from fewfold.learners import LEARNERS, find_learner
from fewfold.learners.calibration import calibrate_margins
from fewfold.learners.trees.bagging import Forest
from fewfold.metrics import METRICS, Predictions, counts, survival
from fewfold.metrics.operating_point import OperatingPoint
from fewfold.options import Searching
from fewfold.procedure.portfolio import specify
from fewfold.procedure.screening import screen_scores
from fewfold.selection import SELECTORS
from tests.selection.paths import path_on
from tests.tables import encoded, task_of
from tests.weights.surveys import repeated, survey


def with_kinds(methods, takes_weights):
    """Each method's name with each kind that takes weights, since survival takes none."""
    return [
        (name, kind.name)
        for name, method in methods.items()
        for kind in method.kinds
        if method.takes_weights == takes_weights and kind != SURVIVAL and name != "none"
    ]


def two_populations(kind, second):
    """Column 0 decides the target in the even rows, and `second` times column 1 in the odd ones.

    Gives the rows with nearly all the weight on the even ones, and then on the odd ones.
    """
    X, odd = np.random.default_rng(0).standard_normal((80, 3)), np.arange(80) % 2 == 1
    score = np.where(odd, X @ second, X[:, 0])
    y = {"classification": score > 0, "regression": score, "count": np.exp(score).round()}[kind]
    target = replace(Target.of(y, 2 * KINDS[kind].has_classes), kind_name=kind)
    return [Encoded.of(X, replace(target, weights=np.where(at, 1.0, 0.01))) for at in (~odd, odd)]


@pytest.mark.parametrize(("name", "kind"), with_kinds(SELECTORS, True))
def test_a_selector_picks_the_feature_of_the_heavy_rows(name, kind):
    selector = SELECTORS[name]
    if measure := getattr(selector, "measure", None):
        fewer = {"members": 20} if hasattr(measure.ensemble, "members") else {}
        selector = replace(
            selector, measure=replace(measure, ensemble=replace(measure.ensemble, **fewer))
        )
    learner = LEARNERS[KINDS[kind].linear_learner] if selector.wraps else None
    tables = two_populations(kind, [0, 1, 0])
    assert [path_on(selector, data, learner=learner).ranking[0] for data in tables] == [0, 1]


@pytest.mark.parametrize(("name", "kind"), with_kinds(LEARNERS, True))
def test_a_learner_follows_the_heavy_rows(name, kind):
    learner, new = LEARNERS[name], np.random.default_rng(1).standard_normal((200, 3))
    params = learner.grid()[0 if name in ("knn", "tree") else len(learner.grid()) // 2]
    fits = (learner.fit(data, params, 0) for data in two_populations(kind, [-1, 0, 0]))
    rising, falling = (np.corrcoef(fit.scores(new)[:, -1], new[:, 0])[0, 1] for fit in fits)
    assert rising > 0.5
    assert falling < -0.5


@pytest.mark.parametrize(
    ("option", "name", "kind"),
    [("select", *case) for case in with_kinds(SELECTORS, False)]
    + [("learn", *case) for case in with_kinds(LEARNERS, False)],
)
def test_any_other_method_is_refused_by_name(option, name, kind):
    task = task_of(survey(kind, 40), weights="w", task=kind)
    with pytest.raises(InputError, match=f'"{name}" cannot take the weights'):
        specify(task, Searching(**{option: (name,)}))


@pytest.mark.parametrize("effort", ["quick", "standard", "thorough"])
@pytest.mark.parametrize("kind", ["classification", "regression", "count"])
def test_the_default_contenders_take_weights(kind, effort):
    task = task_of(survey(kind, 40), weights="w", task=kind)
    contenders = specify(task, Searching(effort=effort)).contenders
    assert all(c.selector.takes_weights and c.learner.takes_weights for c in contenders)


@pytest.mark.parametrize(
    "metric", [*METRICS.values(), survival.CONCORDANCE], ids=lambda metric: metric.name
)
def test_a_metric_counts_a_row_as_often_as_its_weight_says(metric):
    assert metric.takes_weights == (metric.kind != SURVIVAL)
    if not metric.takes_weights:
        return
    rng, classes = np.random.default_rng(0), 2 * metric.kind.has_classes
    weights, y = rng.integers(1, 5, 60), rng.integers(classes or 6, size=60)
    target = replace(Target.of(y, classes), kind_name=metric.kind.name)
    outputs = rng.dirichlet(np.ones(2), 60).round(1).clip(0.1, 0.9)[:, : classes or 1]
    made, copies = Predictions.of(outputs, metric.kind), np.arange(60).repeat(weights)
    expected = metric.score(target.take(copies), made.take(copies))
    assert metric.score(replace(target, weights=weights / 7), made) == pytest.approx(expected)
    assert metric.score(target, made) != pytest.approx(expected)


def test_the_concordance_of_counts_weighs_each_pair():
    rng = np.random.default_rng(0)
    y, rates, weights = rng.poisson(1.0, 30), rng.random(30), rng.uniform(1, 5, 30)
    target = replace(Target.of(y, 0), kind_name=COUNT.name, weights=weights)
    pairs = np.outer(weights * y, weights) * (1 - np.eye(30))
    expected = (pairs * (rates[:, None] > rates)).sum() / pairs.sum()
    assert counts.CONCORDANCE.score(target, Predictions(rates)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "peer"), [("roc_auc", roc_auc_score), ("average_precision", average_precision_score)]
)
def test_the_measures_of_order_match_scikit_learn(name, peer):
    rng = np.random.default_rng(0)
    y, chances, weights = rng.integers(2, size=90), rng.random(90).round(1), rng.lognormal(size=90)
    target = replace(Target.of(y, 2), weights=weights)
    made = Predictions.of(np.column_stack([1 - chances, chances]), target.kind)
    found = exact_scores(METRICS[name], target, [(np.arange(90), made)]).value
    assert found == pytest.approx(peer(y, chances, sample_weight=weights))


@pytest.mark.parametrize("sparse", [False, True])
def test_preprocessing_is_that_of_the_repeated_rows(sparse):
    frame = survey(rows=60)
    frame.loc[::7, "a"], frame.loc[::2, "b"] = np.nan, 0.0
    task = task_of(frame, weights="w")
    table = Table(csr_array(task.table.values), task.table.schema) if sparse else task.table
    ours = preprocess(table, task.rows, mark_blanks=True, weights=frame.w.to_numpy(float))
    theirs = preprocess(table, task.rows.repeat(frame.w), mark_blanks=True)
    for field in ("fill", "center", "scale"):
        assert_allclose(getattr(ours, field), getattr(theirs, field), atol=1e-12)


@pytest.mark.parametrize("kind", ["classification", "regression"])
def test_the_screen_and_the_filter_score_as_on_the_repeated_rows(kind):
    frame = survey(kind, 60)
    ours, theirs = encoded(frame, weights="w"), encoded(repeated(frame))
    assert_allclose(screen_scores(ours), screen_scores(theirs), rtol=1e-5)
    scores = [path_on(SELECTORS["correlation"], d).statistics["score"][:4] for d in (ours, theirs)]
    assert_allclose(*scores, rtol=1e-5)


def test_a_forest_comes_near_the_weighted_mean_of_noise():
    """That is 0.1, where weights within the leaves of full trees would give about 0.4."""
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2 * 1.0
    data = Encoded.of(rng.random((200, 2)), replace(Target.of(y, 0), weights=9 - 8 * y))
    predicted = Forest(members=30).fit(data, {"depth": None}, 0).scores(rng.random((500, 2)))
    assert predicted.mean() == pytest.approx(0.1, abs=0.07)


def test_calibration_restores_the_share_of_a_class_that_was_oversampled():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    margins = np.outer(y + rng.standard_normal(400), [-0.5, 0.5])
    target = replace(Target.of(y, 2), weights=np.where(y, 1.0, 99.0))
    chances = calibrate_margins(margins, target, 1).probabilities(margins)[:, 1]
    assert np.average(chances, weights=target.weights) == pytest.approx(0.01, rel=0.05)


def test_a_threshold_holds_its_rate_by_weight():
    chances, y = np.linspace(0.01, 0.99, 400), np.arange(400) % 2
    target = replace(Target.of(y, 2), weights=1 + 9 * chances)
    cut = OperatingPoint("specificity", 0.8).threshold(np.c_[1 - chances, chances], target)
    spared = np.average(chances <= cut, weights=target.weights * (y == 0))
    assert spared == pytest.approx(0.8, abs=0.01)


def test_an_estimator_is_given_the_weights_or_refused():
    frame = survey("regression", 60)
    data = encoded(frame.drop(columns="e"), weights="w")
    fit = find_learner(LinearRegression(), REGRESSION).fit(data, {}, 0)
    X = frame[list("abcd")]
    expected = LinearRegression().fit(X, frame.y, sample_weight=frame.w).predict(X)
    assert_allclose(fit.scores(data.X)[:, 0], expected, atol=1e-6)
    task = task_of(survey(rows=40), weights="w")
    with pytest.raises(InputError, match='"KNeighborsClassifier" cannot take the weights'):
        specify(task, Searching(learn=(KNeighborsClassifier(),)))
    pipeline = find_learner(make_pipeline(PCA(2), LogisticRegression()), task.target.kind)
    with collecting() as warned:
        pipeline.fit(encoded(survey(rows=40), weights="w"), {}, 0)
    assert [text for _, text in warned] == ["PCA takes no weights, so it counted each row once"]
