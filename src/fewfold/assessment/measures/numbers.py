"""The measures of a numeric target."""

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.assessment.measures.base import Measures
from fewfold.data.target import Target
from fewfold.metrics import Metric

# The tail is judged from few large errors, so it may at most double the worse side's reach.
_LONGEST_TAIL_STRETCH = 2.0


class NumberMeasures(Measures):
    over_kept = ("rmse",)

    def tail_stretch(self, metric: Metric, tallies: Floats, target: Target, units: Ints) -> float:
        """Above 1 where errors have longer tails than Gaussian ones.

        Most samples then lack the rare large error, so they understate both the loss and its
        variance. See benchmarks/real_columns.py.
        """
        if metric.evidence:
            return 1.0
        weights = target.unit_weights[units] / target.unit_weights[units].mean()
        losses = weights * tallies[:, 0] / tallies[:, 1]
        if not 0 < (mean := losses.mean()) < np.inf:
            return 1.0
        # The squares of Gaussian errors have a variance of twice their squared mean.
        # Weights that have nothing to do with the errors raise that by a known amount.
        usual = 3 * np.mean(weights**2) - 1
        return float(np.clip((losses / mean).var() / usual, 1.0, _LONGEST_TAIL_STRETCH))
