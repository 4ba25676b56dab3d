"""An operating point: the rule that sets the decision threshold between two classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from fewfold.arrays import Floats
from fewfold.data.target import Target
from fewfold.data.weighting import weighted_quantile
from fewfold.options.method import OPERATING_POINTS

_MARGIN = 1e-9  # Well above the rounding error that counts as a tie between two classes.


@dataclass(frozen=True)
class OperatingPoint:
    """`fixed` names what is held at `value`: the specificity, the sensitivity or the threshold."""

    fixed: str
    value: float

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> Self | None:
        """The one that these options ask for, if any."""
        given = (name for name in OPERATING_POINTS if options.get(name) is not None)
        return next((cls(name, options[name]) for name in given), None)

    def decisive_class(self, target: Target) -> int:
        """The class whose rows a fixed rate is a share of."""
        return target.positive if self.fixed == "sensitivity" else 1 - target.positive

    def threshold(self, probabilities: Floats, target: Target) -> float:
        """The probability above which to call a row positive, from held-out ones, (rows, 2).

        The k-th lowest of n scores is expected to lie above k / (n + 1) of new ones, so that is
        the quantile taken. n counts units: a group's rows, or a row's repeats, are much alike.
        Scores tied at the threshold go to the side that keeps the rate.
        """
        if self.fixed == "threshold":
            return self.value
        rows = target.y == self.decisive_class(target)
        if not rows.any():
            return 0.5
        scores = logit(np.clip(probabilities[rows, target.positive], _MARGIN, 1 - _MARGIN))
        sign = 1 if self.fixed == "specificity" else -1
        own = target.take(np.flatnonzero(rows))
        units = own.effective_units
        level = np.clip((self.value * (units + 1) - 0.5) / units, 0.0, 1.0)
        cut = sign * weighted_quantile(sign * scores, level, own.weights, "hazen")
        return float(np.clip(expit(cut) + sign * _MARGIN, _MARGIN / 2, 1 - _MARGIN / 2))

    def bounded(self, threshold: float, probabilities: Floats, target: Target) -> float:
        """`threshold`, within what a model's probabilities for its own training rows allow.

        It was set on the inner folds' models, and a weak model's probabilities can all lie to one
        side of theirs. New rows of a class score between the training rows of that class, which
        the model flatters, and those of the other. So the threshold lies between the two classes'
        quantiles, and always meets the rate on the training rows.
        """
        own = target.y == self.decisive_class(target)
        if self.fixed == "threshold" or own.all() or not own.any():
            return threshold
        sign = 1 if self.fixed == "specificity" else -1
        scores = sign * probabilities[:, target.positive]
        least, most = (
            float(weighted_quantile(scores[rows], self.value, target.weights_at(rows), "higher"))
            + _MARGIN
            for rows in (own, ~own)
        )
        moved = sign * max(min(sign * threshold, most), least)
        return float(np.clip(moved, _MARGIN / 2, 1 - _MARGIN / 2))

    @staticmethod
    def stakes(threshold: float, target: Target) -> Floats:
        """The threshold as a model stores it: what a correct call of each class is worth."""
        return np.where(np.arange(2) == target.positive, 1 - threshold, threshold)
