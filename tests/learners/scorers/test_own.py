"""Each fast scorer of a built-in learner gives the scores of the generic scorer, which refits."""

from dataclasses import dataclass

import numpy as np
import pytest

from fewfold.data.kinds import REGRESSION
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.target import Target
from fewfold.fit_warnings import collecting
from fewfold.learners.knn import KNN
from fewfold.learners.lda import LDA
from fewfold.learners.logistic import Logistic
from fewfold.learners.naive_bayes import NaiveBayes
from fewfold.learners.ridge import Ridge
from fewfold.learners.scorers import fast
from fewfold.learners.scorers.fast import FastScorer
from fewfold.learners.scorers.fold_scorer import FoldScorer
from fewfold.learners.scorers.generic import LearnerRefit, RefitScorer
from fewfold.learners.scorers.own import learner_scorer, search_hyperparameters
from fewfold.learners.svm.learner import LinearSVM
from fewfold.metrics import METRICS, Predictions
from fewfold.resampling import Split, folds
from fewfold.selection.base import Selector
from tests.tables import as_frame, encoded, planted

LEARNERS = {
    "least-squares": (Ridge(), {"penalty": 0.0}),
    "ridge": (Ridge(), {"penalty": 3.0}),
    "lda": (LDA(), {"shrinkage": 0.2}),
    "naive-bayes": (NaiveBayes(), {"smoothing": 0.1}),
    "knn": (KNN(), {"neighbours": 3}),
    "logistic": (Logistic(tol=1e-7), {"cost": 2.0}),
    "svm": (LinearSVM(tol=1e-8), {"cost": 0.5}),
}
TASKS = [
    (2, "accuracy"),
    (2, "roc_auc"),
    (2, "balanced_accuracy"),
    (3, "f1_macro"),
    (3, "log_loss"),
    (4, "roc_auc"),
    (0, "r2"),
    (0, "mae"),
]
CASES = [
    (name, classes, metric)
    for name, (learner, _) in LEARNERS.items()
    for classes, metric in TASKS
    if classes or REGRESSION in learner.kinds
]


def mixed_table(classes, balanced, seed):
    """Two categorical features, a binary one, a constant, five numbers, and perhaps a lone row."""
    rng = np.random.default_rng(seed)
    X, y = planted(47, 5, min(classes, 3), useful=5, seed=seed)
    if classes:
        y[:9] = 0
        y[-1] = 3 if classes == 4 else y[-1]
    levels = {f"c{n}": rng.choice(list("abcd")[:n], len(y)) for n in (3, 4)}
    frame = as_frame(X, y, **levels, flag=rng.integers(2, size=len(y)), ones=1.0)
    return encoded(frame, balanced=balanced)


def both_scorers(data, splits, metric, learner, params):
    judge = FoldScorer(data.target, data.weights, splits, metric, pooled=True)
    generic = RefitScorer(LearnerRefit(data, splits, judge, learner, params), data.n_features)
    quick = learner_scorer(data, splits, metric, learner, params)
    assert isinstance(quick, FastScorer)
    return quick, generic


def assert_same(ours, theirs):
    assert np.isfinite(theirs.values).all()
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(("name", "classes", "metric"), CASES)
def test_a_fast_scorer_equals_refitting_along_a_random_walk(name, classes, metric):
    seed = CASES.index((name, classes, metric))
    rng, metric = np.random.default_rng(seed), METRICS[metric]
    data = mixed_table(classes, metric.balanced, seed)
    quick, generic = both_scorers(data, folds(data.target, 3, seed), metric, *LEARNERS[name])
    # Two numbers always stay: on levels alone, classes tie exactly and rounding picks the winner.
    start = np.append(rng.choice(7, 3, replace=False), [7, 8])
    assert_same(quick.start(start), generic.start(start))
    for adding in (False, True, False):
        candidates = np.flatnonzero(quick.held[:7] != adding)
        assert_same(quick.moves(candidates), generic.moves(candidates))
        feature = rng.choice(candidates)
        quick.commit(feature)
        generic.commit(feature)


@pytest.mark.parametrize("name", LEARNERS)
def test_the_first_addition_and_the_last_removal_in_small_batches(name, monkeypatch):
    monkeypatch.setattr(fast, "_BATCH_CELLS", 200)
    X, y = planted(41, 5, useful=5)
    data = Encoded.of(X, Target.of(y, 2))
    scorers = both_scorers(data, folds(data.target, 3, 0), METRICS["brier"], *LEARNERS[name])
    assert_same(*(scorer.start(np.arange(0)) for scorer in scorers))
    assert_same(*(scorer.moves(np.arange(5)) for scorer in scorers))
    for scorer in scorers:
        scorer.commit(2)
    assert_same(*(scorer.moves(np.array([2])) for scorer in scorers))


@pytest.mark.parametrize("name", LEARNERS)
def test_a_fold_that_trains_on_one_class_or_on_two_of_three(name):
    X, y = planted(45, 4, classes=3)
    data, rows = Encoded.of(X, Target.of(y, 3)), np.arange(45)
    splits = [Split(rows[:30][np.isin(y[:30], seen)], rows[30:]) for seen in ([1], [0, 2])]
    scorers = both_scorers(data, splits, METRICS["brier"], *LEARNERS[name])
    assert_same(*(scorer.start(np.arange(2)) for scorer in scorers))
    assert_same(*(scorer.moves(np.arange(2, 4)) for scorer in scorers))


@pytest.mark.parametrize(("classes", "metric"), [(2, "log_loss"), (0, "rmse")])
def test_the_svm_solved_near_its_margin_first_is_the_same_svm(classes, metric):
    X, y = planted(540, 8, classes, useful=4, shift=0.7)
    data = Encoded.of(X, Target.of(y, classes))
    scorers = both_scorers(data, folds(data.target, 2, 0), METRICS[metric], *LEARNERS["svm"])
    assert_same(*(scorer.start(np.array([0, 1, 2, 7])) for scorer in scorers))
    for candidates in ([3, 4, 5, 6], [0, 7]):
        assert_same(*(scorer.moves(np.array(candidates)) for scorer in scorers))


def test_neighbours_tied_on_levels_share_their_votes():
    data = mixed_table(2, False, 0)
    scorers = both_scorers(data, folds(data.target, 3, 0), METRICS["brier"], *LEARNERS["knn"])
    assert_same(*(scorer.start(np.array([0, 2])) for scorer in scorers))
    for candidates in ([1, 3], [0, 2]):
        assert_same(*(scorer.moves(np.array(candidates)) for scorer in scorers))


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_ridge_stays_right_through_many_removals_from_more_columns_than_rows(penalty):
    X, y = planted(24, 30, classes=0)
    data = Encoded.of(X, Target.of(y, 0))
    splits, params = folds(data.target, 2, 0), {"penalty": penalty}
    scorers = both_scorers(data, splits, METRICS["rmse"], Ridge(), params)
    assert_same(*(scorer.start(np.arange(30)) for scorer in scorers))
    for last in range(29, 3, -1):
        assert_same(*(scorer.moves(np.arange(2)) for scorer in scorers))
        for scorer in scorers:
            scorer.commit(last)


# Searches that wrap a learner refuse censored outcomes, so those metrics never come here.
@pytest.mark.parametrize("name", [name for name in METRICS if METRICS[name].kind in Selector.kinds])
def test_the_judge_gives_each_metric_its_own_value(name):
    metric = METRICS[name]
    rng, regression = np.random.default_rng(0), metric.kind == REGRESSION
    target = (
        Target.of(rng.normal(5, 1, 30), 0) if regression else Target.of(np.arange(30) % 3 % 2, 2)
    )
    outputs = rng.normal(5, 1, (4, 30, 1)) if regression else rng.dirichlet([1, 1], (4, 30))
    judge = FoldScorer(
        target, np.ones(30), [Split(np.arange(30), np.arange(30))], metric, pooled=True
    )
    scores = judge.scores(judge.tally(0, outputs, "probability")[:, None])
    made = Predictions.of(outputs, metric.kind)
    np.testing.assert_allclose(scores.values, metric.sign * metric.score(target, made))
    smooth = METRICS["mean_squared_error" if regression else "brier"].score(target, made)
    np.testing.assert_allclose(scores.losses, smooth if regression else 2 * smooth)


@dataclass(frozen=True)
class Fussy(Ridge):
    def _fit(self, data, params, seed):
        if data.X.max() > 100:
            raise ArithmeticError("too large")
        return super()._fit(data, params, seed)


def test_a_failed_fit_has_no_score_and_is_recorded():
    X, y = planted(30, 3)
    X[:, 1] += 1000
    data = Encoded.of(X, Target.of(y, 2))
    splits, setting = folds(data.target, 3, 0), search_hyperparameters(Fussy())
    scorer = learner_scorer(data, splits, METRICS["accuracy"], Fussy(), setting)
    with collecting() as incidents:
        values = scorer.moves(np.arange(3)).values
    assert np.isnan(values).tolist() == [False, True, False]
    [(code, message)] = incidents
    assert code == "failed-fit"
    assert "ArithmeticError: too large" in message


def test_a_search_does_not_pass_over_a_subset_for_lack_of_memory():
    scorer = RefitScorer(lambda features: np.empty(2**57), 3)
    with pytest.raises(MemoryError):
        scorer.moves(np.arange(3))
