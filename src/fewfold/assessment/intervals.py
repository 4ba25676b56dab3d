"""Intervals for the true performance of the delivered model.

Two variances are blended. That between units is steady, but blind to how much the fitted model
varies; that between splits sees it, but is noisy and can collapse to zero. The blend is widened,
since the delivered model is none of those that were scored, and more so on the good side, since
it has more rows than they had. The constants come from simulation: see benchmarks/coverage.py.
"""

import math
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Floats
from fewfold.assessment.estimate import LEVEL, Estimate, t_quantile
from fewfold.assessment.held_out import HeldOutScores, corrected_variance
from fewfold.assessment.measures import measures_for
from fewfold.assessment.serial import autocorrelation_time, widening
from fewfold.data.target import Target
from fewfold.metrics import Metric

RESAMPLING_FACTOR = 2.1
_WORSE_SIDE_FACTOR = 1.35
_SPLITS_SHARE = 0.75


class _Variances(NamedTuple):
    """The variance to use for the limit on each side of the estimate."""

    worse: float
    better: float

    @classmethod
    def resampled(cls, variance: float) -> "_Variances":
        return cls(_WORSE_SIDE_FACTOR * variance, RESAMPLING_FACTOR * variance)


def estimate(
    scores: HeldOutScores,
    method: str,
    value: float | None = None,
    fixed_model: bool = False,
    comparisons: int = 1,
) -> Estimate:
    """The scores' value, or another `value` that rests on them, with its interval.

    fixed_model: the scores are of the delivered model itself, so nothing needs allowing for.
    comparisons: how many scores this one was picked from. A pick favours the lucky, so the limit
        on the worse side is made to hold for all of them together (Bonferroni).
    """
    value = scores.value if value is None else value
    if fixed_model:
        variances = _Variances(*[scores.unit_variance(scores.influence)] * 2)
    else:
        variances = _Variances.resampled(_blended(scores, scores.influence))
    stretch = measures_for(scores.target).tail_stretch(
        scores.metric, scores.tallies, scores.target, scores.units
    )
    variances = variances._replace(worse=variances.worse * stretch**2)
    ends = _interval(scores.metric, scores.tested, scores.value, variances, value, comparisons)
    method += f", adjusted for {comparisons} comparisons" * (comparisons > 1)
    return Estimate(value, *ends, LEVEL, method)


def band(metric: Metric, tested: Target, sums: Floats, held_out: float) -> Estimate:
    """An estimate from each split's summed tallies alone, which is all that a curve has.

    held_out: the share of all rows that one split holds out.
    """
    total = sums.sum(axis=0)
    value = float(metric.value(total))
    influence = metric.derivative(total, sums)
    variance = corrected_variance(influence, held_out) or 0.0
    if tested.time is not None:  # Only the windows can be counted, and neighbours may be alike.
        variance *= widening(len(influence), autocorrelation_time(influence))
        variance *= (t_quantile(len(influence)) / t_quantile(tested.effective_units)) ** 2
    ends = _interval(metric, tested, value, _Variances.resampled(variance), value)
    return Estimate(value, *ends, LEVEL, "spread over splits")


def difference(
    first: HeldOutScores, second: HeldOutScores, comparisons: int = 1, fixed_model: bool = False
) -> Estimate:
    """How much better `first` is than `second` on the same splits; negative where it is worse.

    The intervals of all `comparisons` hold together (Bonferroni). `fixed_model` is as in
    `estimate`.
    """
    metric, units = first.metric, float(first.tested.effective_units)
    if metric.evidence:
        units = _effective_size(metric, first.tested, first.tested.effective_unit_counts)
    gain = metric.sign * (first.value - second.value)
    # Two models that agree on every unit seen may still differ on the next one.
    one_unit = (1.0 if metric.evidence else abs(first.value - _perfect(metric))) / units
    # A poor model, such as the mean of a drifting series, has errors far more alike than the gain.
    better = first if gain >= 0 else second
    variance = _blended(better, first.influence - second.influence)
    variance *= 1.0 if fixed_model else _WORSE_SIDE_FACTOR
    # Each window has a model of its own, which errs alike on all of its rows.
    windows = first.target.time is not None and not fixed_model
    free = min(units, max(first.splits[-1] + 1, 3)) if windows else units
    reach = t_quantile(free, comparisons) * math.sqrt(variance + one_unit**2)
    widest = metric.bounds[1] - metric.bounds[0]
    method = "paired" if comparisons == 1 else f"paired, adjusted for {comparisons} comparisons"
    return Estimate(gain, max(gain - reach, -widest), min(gain + reach, widest), LEVEL, method)


def wilson(share: float, trials: float, quantile: float) -> tuple[float, float]:
    shrinkage = quantile**2 / trials
    middle = (share + shrinkage / 2) / (1 + shrinkage)
    root = math.sqrt(max(shrinkage * share * (1 - share), 0.0) + shrinkage**2 / 4)
    reach = root / (1 + shrinkage)
    return max(middle - reach, 0.0), min(middle + reach, 1.0)


def _blended(scores: HeldOutScores, influence: Floats) -> float:
    units, splits = scores.unit_variance(influence), scores.split_variance(influence)
    blend = units if splits is None else units + _SPLITS_SHARE * (splits - units)
    # Only the variance between units allows for neighbouring windows that are alike, and for the
    # luck in the classes' weighted shares, which stratified splits all have in common.
    plain = scores.target.time is None and scores.target.weights is None
    return blend if plain else max(blend, units)


def _interval(
    metric: Metric,
    tested: Target,
    seen: float,
    variances: _Variances,
    centre: float,
    comparisons: int = 1,
) -> tuple[float, float]:
    """The interval around `centre`, as precise as `seen`: Wilson's for a share, else log-normal."""
    if not math.isfinite(seen + sum(variances) + centre):
        return math.nan, math.nan
    worse = variances.worse, t_quantile(tested.effective_units, comparisons)
    better = variances.better, t_quantile(tested.effective_units)
    sides = (worse, better) if metric.greater_is_better else (better, worse)
    limits = _loss_limits if metric.evidence is None else _share_limits
    low, high = (limits(metric, tested, seen, *side, centre)[at] for at, side in enumerate(sides))
    return min(max(low, metric.bounds[0]), centre), max(min(high, metric.bounds[1]), centre)


def _loss_limits(
    metric: Metric, tested: Target, seen: float, variance: float, quantile: float, centre: float
) -> tuple[float, float]:
    best, units = _perfect(metric), tested.effective_units
    relative = (variance / (seen - best) ** 2 if seen != best else 0.0) + 1 / units**2
    stretch = math.exp(min(quantile * math.sqrt(relative), 50.0))
    loss = -metric.sign * (abs(centre - best) or 1e-12)
    ends = best + loss / stretch, best + loss * stretch
    return min(ends), max(ends)


def _share_limits(
    metric: Metric, tested: Target, seen: float, variance: float, quantile: float, centre: float
) -> tuple[float, float]:
    """Wilson's limits, at the effective sample size that gives a share this variance.

    One more unit's worth is added above and below the line, so that a perfect score, which has no
    variance, is worth its number of units and no more.
    """
    rows, units = (
        _effective_size(metric, tested, counts)
        for counts in (tested.effective_counts, tested.effective_unit_counts)
    )
    least, span = metric.bounds[0], metric.bounds[1] - metric.bounds[0]
    share = (seen - least) / span
    trials = (share * (1 - share) + 1 / units) / (variance / span**2 + 1 / units**2)
    # A share of rows is worth no more than its rows; a share of pairs can be.
    trials = min(trials, rows**metric.degree)
    low, high = wilson((centre - least) / span, trials, quantile)
    return least + span * low, least + span * high


def _effective_size(metric: Metric, tested: Target, counts: Floats) -> float:
    """The largest effective sample size for classes of these sizes. A rare class makes it small."""
    assert metric.evidence is not None
    return max(metric.evidence(np.roll(counts, -tested.positive)), 1.0)


def _perfect(metric: Metric) -> float:
    return metric.bounds[metric.greater_is_better]
