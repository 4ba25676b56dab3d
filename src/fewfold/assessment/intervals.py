"""Intervals for the true performance of the delivered model.

The variance is that of a test set of the same units, times a factor for what a test set lacks:
the splits share training rows, and the delivered model is none of the models that were scored.
The interval is Wilson's for a metric that behaves like a share, and log-normal for a loss.
"""

import math

import numpy as np
from scipy.special import stdtrit

from fewfold.arrays import Floats
from fewfold.assessment.estimate import LEVEL, Estimate
from fewfold.assessment.trials import Trials
from fewfold.data.target import Target
from fewfold.metrics import Metric

RESAMPLING_FACTOR = 2.0


def estimate(
    trials: Trials, method: str, factor: float = RESAMPLING_FACTOR, value: float | None = None
) -> Estimate:
    """The trials' value, or another `value` that rests on them, with its interval."""
    value = trials.value if value is None else value
    variance = trials.variance(trials.influence)
    low, high = interval(trials.metric, trials.tested, trials.value, variance, factor, value)
    return Estimate(value, low, high, LEVEL, method)


def band(metric: Metric, target: Target, sums: Floats, held_out: int) -> Estimate:
    """An estimate from each split's summed tallies alone, which is all that a curve has.

    The splits hold out the rows of `target`, `held_out` rows in all.
    """
    total, nudge = sums.sum(axis=0), 1e-4 * sums
    value = float(metric.value(total))
    pulls = (metric.value(total + nudge) - metric.value(total - nudge)) / 2e-4
    rounds = held_out / len(target)
    variance = float(pulls @ pulls) * rounds * len(sums) / max(len(sums) - 1, 1)
    low, high = interval(metric, target, value, variance, RESAMPLING_FACTOR, value)
    return Estimate(value, low, high, LEVEL, "spread over splits")


def difference(first: Trials, second: Trials, comparisons: int = 1) -> Estimate:
    """How much better `first` is than `second` on the same splits; negative where it is worse.

    The intervals of all `comparisons` hold together (Bonferroni).
    """
    metric = first.metric
    gain = metric.sign * (first.value - second.value)
    # Two models that agree on every unit seen may still differ on the next one.
    unit = 1.0 if metric.evidence else abs(first.value - _perfect(metric))
    variance = first.variance(first.influence - second.influence) + (unit / first.n_units) ** 2
    reach = _quantile(first.n_units, comparisons) * math.sqrt(RESAMPLING_FACTOR * variance)
    widest = metric.bounds[1] - metric.bounds[0]
    method = "paired" if comparisons == 1 else f"paired, adjusted for {comparisons} comparisons"
    return Estimate(gain, max(gain - reach, -widest), min(gain + reach, widest), LEVEL, method)


def interval(
    metric: Metric, tested: Target, seen: float, variance: float, factor: float, centre: float
) -> tuple[float, float]:
    """Around `centre`, as precise as the value `seen` with this variance, widened by `factor`."""
    if not math.isfinite(seen + variance + centre):
        return math.nan, math.nan
    units, (least, most) = len(np.unique(tested.units)), metric.bounds
    if metric.evidence is None:
        best = _perfect(metric)
        relative = variance / max((seen - best) ** 2, 1e-300) + 1 / units**2
        stretch = math.exp(_quantile(units) * math.sqrt(factor * relative))
        loss = max(abs(centre - best), 1e-12)
        ends = sorted(best - metric.sign * loss * np.array([1 / stretch, stretch]))
        return float(max(min(ends[0], centre), least)), float(min(max(ends[1], centre), most))
    span = most - least
    share = (seen - least) / span
    flips = _coin_flips(metric, tested, share, variance / span**2) / factor
    low, high = wilson((centre - least) / span, flips, _quantile(units))
    return min(least + span * low, centre), max(least + span * high, centre)


def wilson(share: float, flips: float, quantile: float) -> tuple[float, float]:
    pull = quantile**2 / flips
    middle = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(max(pull * share * (1 - share), 0.0) + pull**2 / 4) / (1 + pull)
    return max(middle - reach, 0.0), min(middle + reach, 1.0)


def _coin_flips(metric: Metric, tested: Target, share: float, variance: float) -> float:
    """How many independent flips would give a share this variance.

    One more unit's worth is added above and below the line, so that a perfect score, which has no
    variance, is worth its number of units and no more.
    """
    assert metric.evidence is not None
    rows, units = (
        max(metric.evidence(np.roll(counts, -tested.positive).astype(float)), 1.0)
        for counts in (tested.counts, tested.unit_counts)
    )
    return min(rows, (share * (1 - share) + 1 / units) / (variance + 1 / units**2))


def _perfect(metric: Metric) -> float:
    return metric.bounds[metric.greater_is_better]


def _quantile(units: int, comparisons: int = 1) -> float:
    return float(stdtrit(max(units - 1, 1), 1 - (1 - LEVEL) / (2 * comparisons)))
