"""What a competent scikit-learn user builds. Each is tuned by five inner folds.

A ranking is made once a fold and serves every size, as `Pipeline(memory=...)` would arrange.
A categorical feature counts as one and brings all its columns, as it does for fewfold.
"""

import warnings
from itertools import product

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFE, f_classif, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, balanced_accuracy_score, r2_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC, LinearSVR

from benchmarks.quality_tables import problem

SCORES = {"accuracy": accuracy_score, "balanced_accuracy": balanced_accuracy_score, "r2": r2_score}
SIZES = (5, 10, 20)
TREES, TUNING_TREES = 300, 100


class Fold:
    """Training and held-out rows, encoded from the former. Binary columns stay 0 and 1."""

    def __init__(self, training, held_out, trees):
        X = training.X
        words = X.select_dtypes(exclude="number").columns
        binary = X.columns[X.nunique() <= 2].difference(words)
        numbers = X.columns.difference([*words, *binary])
        steps = make_column_transformer(
            (make_pipeline(_imputer(), StandardScaler()), numbers),
            (make_pipeline(_imputer(), MinMaxScaler()), binary),
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
        )
        self.X, self.held_out = steps.fit_transform(X), steps.transform(held_out)
        levels = map(len, steps["onehotencoder"].categories_) if len(words) else ()
        widths = [*[1] * (len(numbers) + len(binary)), *levels]
        self.owner = np.repeat(np.arange(len(widths)), widths)
        self.regression, self.trees, y = training.regression, trees, training.y
        self.origin, self.unit = (y.mean(), y.std()) if self.regression else (0, 1)
        self.y = (y - self.origin) / self.unit if self.regression else y
        self.class_weight = "balanced" if training.metric == "balanced_accuracy" else None

    def predict(self, model, ranking=None, size=None):
        columns = slice(None)
        if ranking is not None:
            columns = np.isin(self.owner, pd.unique(self.owner[ranking])[:size])
        model.fit(self.X[:, columns], self.y)
        return model.predict(self.held_out[:, columns]) * self.unit + self.origin

    def linear(self, cost):
        if self.regression:
            return Ridge(1 / cost)
        return LogisticRegression(C=cost, class_weight=self.class_weight, max_iter=500)

    def svm(self, cost):
        if self.regression:
            return LinearSVR(C=cost, loss="squared_epsilon_insensitive", random_state=0)
        return LinearSVC(C=cost, class_weight=self.class_weight, random_state=0)

    def forest(self):
        if self.regression:
            return RandomForestRegressor(self.trees, max_features=1 / 3, random_state=0)
        return RandomForestClassifier(self.trees, class_weight=self.class_weight, random_state=0)


def _imputer():
    return SimpleImputer(strategy="median", keep_empty_features=True)


def _descending(merit):
    return np.argsort(-np.nan_to_num(merit), kind="stable")


def by_f(fold, _):
    return _descending((f_regression if fold.regression else f_classif)(fold.X, fold.y)[0])


def by_rfe(fold, cost):
    """In big steps down to 60 columns, then two at a time."""
    coarse = RFE(fold.svm(cost), n_features_to_select=min(60, fold.X.shape[1]), step=0.15)
    left = coarse.fit(fold.X, fold.y).get_support(indices=True)
    fine = RFE(fold.svm(cost), n_features_to_select=SIZES[0], step=2).fit(fold.X[:, left], fold.y)
    return left[np.argsort(fine.ranking_, kind="stable")]


def by_l1(fold, cost):
    if fold.regression:
        weights = np.abs(Lasso(0.01 / cost).fit(fold.X, fold.y).coef_)
    else:
        model = LogisticRegression(
            C=cost, l1_ratio=1, solver="liblinear", class_weight=fold.class_weight, random_state=0
        )
        fits = OneVsRestClassifier(model).fit(fold.X, fold.y).estimators_
        weights = sum(np.abs(fit.coef_[0]) for fit in fits)
    return _descending(weights)[: max(np.count_nonzero(weights), 1)]


def by_forest(fold, _):
    return _descending(fold.forest().fit(fold.X, fold.y).feature_importances_)


def by_nothing(fold, _):
    return None


_COSTS = (0.001, 0.01, 0.1, 1, 10)

# The ranker and its settings, the sizes, and the model from the fold and both kinds of setting.
PEERS = {
    "k-best": (by_f, (None,), SIZES, _COSTS[1:], lambda fold, _, cost: fold.linear(cost)),
    "RFE": (by_rfe, (0.01, 0.1, 1), SIZES, (None,), lambda fold, cost, _: fold.svm(cost)),
    "L1": (by_l1, (0.03, 0.1, 1), SIZES, (0.1, 1, 10), lambda fold, _, cost: fold.linear(cost)),
    "forest": (by_forest, (None,), SIZES, (None,), lambda fold, *_: fold.forest()),
    "linear, all": (by_nothing, (None,), (None,), _COSTS, lambda fold, _, cost: fold.linear(cost)),
    "forest, all": (by_nothing, (None,), (None,), (None,), lambda fold, *_: fold.forest()),
}


def peers_on(table, number):
    """For each peer, what it predicts for the held-out rows of one outer fold."""
    warnings.simplefilter("ignore")
    outer = problem(table)
    rows, others = outer.outer_folds()[number]
    training, held_out = outer.take(rows), outer.X.iloc[others]
    inner = [
        (Fold(training.take(train), training.X.iloc[test], TUNING_TREES), training.y[test])
        for train, test in training.folds(seed=0)
    ]
    whole, score = Fold(training, held_out, TREES), SCORES[training.metric]
    return {name: _tuned(peer, inner, whole, score) for name, peer in PEERS.items()}


def _tuned(peer, inner, whole, score):
    rank, firsts, sizes, seconds, model = peer
    totals = dict.fromkeys(product(firsts, sizes, seconds), 0.0)
    for (fold, truth), first in product(inner if len(totals) > 1 else (), firsts):
        ranking = rank(fold, first)
        for size, second in product(sizes, seconds):
            made = fold.predict(model(fold, first, second), ranking, size)
            totals[first, size, second] += score(truth, made)
    first, size, second = max(totals, key=totals.get)
    return whole.predict(model(whole, first, second), rank(whole, first), size)
