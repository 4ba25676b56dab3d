"""Refit a user's scikit-learn estimator on a resample."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.target import Target
from fewfold.errors import InputError
from fewfold.metrics import Metric, Predictions
from fewfold.resampling import folds


@dataclass(frozen=True)
class Refitter:
    """X and the labels reach the estimator as the user gave them."""

    estimator: Any
    X: Any
    labels: Array
    target: Target
    metric: Metric

    def predict(self, train: Ints, test: Ints, seed: int) -> Predictions:
        from sklearn.base import clone
        from sklearn.utils import _safe_indexing

        seen = self.target.take(train)
        if not seen.regression and len(seen.present) == 1:
            values = np.full(len(test), seen.present[0])
            return Predictions(values, np.eye(seen.n_classes)[values])
        model = clone(self.estimator)
        unseeded = (n for n, v in model.get_params().items() if v is None and "random_state" in n)
        model.set_params(**dict.fromkeys(unseeded, seed))
        if seen.time is not None or len(np.unique(seen.units)) < len(seen):
            _respect_units(model, seen, seed)
        model.fit(_safe_indexing(self.X, train), self.labels[train])
        new = _safe_indexing(self.X, test)
        if seen.regression:
            return Predictions(np.ravel(model.predict(new)))
        values = np.searchsorted(np.unique(self.labels), np.ravel(model.predict(new)))
        needed = self.metric.needs != "values"
        return Predictions(values, self._scores(model, new, seen.present) if needed else None)

    def _scores(self, model: Any, X: Any, present: Ints) -> Floats:
        if hasattr(model, "predict_proba"):
            scores, absent = model.predict_proba(X), 0.0
        elif self.metric.needs == "order" and hasattr(model, "decision_function"):
            scores, absent = model.decision_function(X), -np.inf
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        else:
            raise InputError(f"{self.metric.name} needs an estimator that has predict_proba.")
        wide = np.full((len(scores), self.target.n_classes), absent)
        wide[:, present] = scores
        return wide


def _respect_units(model: Any, target: Target, seed: int) -> None:
    """Replace a number of inner folds by folds that keep groups and copies of a row together.

    That reaches the estimator and a pipeline's steps, which are what sees exactly these rows.
    """
    for _, step in getattr(model, "steps", ()):
        if hasattr(step, "get_params"):
            _respect_units(step, target, seed)
    cv = model.get_params(deep=False).get("cv", "absent")
    if cv is None or isinstance(cv, Integral):
        if not (splits := folds(target, int(cv or 5), seed)):
            raise InputError(
                f"{type(model).__name__} cross-validates, but a training set is all of one group "
                "or one time. It needs more groups or more distinct times."
            )
        model.set_params(cv=[tuple(split) for split in splits])
