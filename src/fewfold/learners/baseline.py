"""The baseline learner, which predicts without any feature."""

from dataclasses import dataclass

import numpy as np

from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.base import ConstantFit, Fit, Learner, Params


@dataclass(frozen=True)
class Baseline(Learner):
    """Predicts the class shares, and so the majority class; the mean; or one risk for all."""

    name = "baseline"
    takes_weights = True
    output = "probability"

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        if not data.target.kind.has_classes:
            return ConstantFit(np.array([data.target.kind.baseline_score(data.target)]))
        totals = np.bincount(data.target.y, data.weights)
        return ConstantFit(totals / totals.sum())
