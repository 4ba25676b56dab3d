"""Refit a user's scikit-learn estimator on a resample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.target import Target
from fewfold.errors import InputError
from fewfold.learners.base import widen
from fewfold.learners.foreign import imposed
from fewfold.metrics import Metric, Predictions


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
        model.set_params(**dict.fromkeys(unseeded, seed), **imposed(model, seen, seed))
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
        return widen(scores, present, self.target.n_classes, absent)
