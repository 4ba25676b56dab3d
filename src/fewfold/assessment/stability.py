"""How far the choice of features depends on which rows happened to be collected."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from fewfold.arrays import Floats, Ints
from fewfold.assessment.estimate import LEVEL, Estimate
from fewfold.execution.job import JobContext
from fewfold.ledger.records import FeatureCorrelations, JobKind
from fewfold.procedure.inner import record_failure
from fewfold.procedure.scale import with_scale
from fewfold.procedure.screening import capped_rows
from fewfold.procedure.training import TrainingSet
from fewfold.resampling import complementary_halves, derive_seed
from fewfold.selection.copies import NEAR_COPY

# A feature less correlated than this with a chosen one is not plausibly standing in for it.
_LEAST_CORRELATION = 0.5
_MOST_STAND_INS = 3


def selection_rates(subsets: Sequence[Ints], n_features: int) -> Floats:
    return np.bincount(np.concatenate(subsets), minlength=n_features) / len(subsets)


def stability_index(subsets: Sequence[Ints], n_features: int) -> Estimate | None:
    """The index and interval of Nogueira, Sechidis and Brown (2018): 1 for one subset, 0 by chance.

    None where it is undefined: with under two subsets, or if they hold nothing or everything.
    """
    runs, sizes = len(subsets), np.array([len(subset) for subset in subsets])
    if runs < 2 or not 0 < sizes.mean() < n_features:
        return None
    rates = selection_rates(subsets, max(n_features, 1 + max(s.max(initial=0) for s in subsets)))
    share, shares = sizes.mean() / n_features, sizes / n_features
    chance = share * (1 - share)
    value = 1 - runs / (runs - 1) * (rates @ (1 - rates)) / n_features / chance
    overlap = np.array([rates[subset].sum() for subset in subsets]) / n_features
    influence = overlap - shares * share + value / 2 * (2 * shares * share - shares - share + 1)
    reach = ndtri((1 + LEVEL) / 2) * 2 * np.sqrt(np.var(influence / chance) / runs)
    low, high = max(value - reach, -1.0), min(value + reach, 1.0)
    return Estimate(float(value), float(low), float(high), LEVEL, f"{runs} half-samples")


def paired_stability(subsets: Sequence[Ints], n_features: int) -> Estimate | None:
    """The same index, from the overlap of each complementary pair's two subsets alone."""
    pairs = list(zip(subsets[::2], subsets[1::2], strict=True))
    size = float(np.mean([len(subset) for subset in subsets])) if pairs else 0.0
    if len(pairs) < 2 or not 0 < size < n_features:
        return None
    excess = [len(np.intersect1d(a, b)) - len(a) * len(b) / n_features for a, b in pairs]
    indices = np.array(excess) / (size * (1 - size / n_features))
    value = float(indices.mean())
    reach = float(
        stdtrit(len(pairs) - 1, (1 + LEVEL) / 2) * indices.std(ddof=1) / len(pairs) ** 0.5
    )
    method = f"{len(pairs)} pairs of separate halves"
    return Estimate(value, max(value - reach, -1.0), min(value + reach, 1.0), LEVEL, method)


def stand_ins(
    profile: FeatureCorrelations, place: int, subsets: Sequence[Ints]
) -> list[tuple[int, float, float]]:
    """Correlated features that half-samples took when they passed over the one at `place`.

    Its near-copies come first, whether or not a half-sample took them.
    Each is given as its position, its share of those half-samples, and its correlation.
    """
    without = [subset for subset in subsets if profile.features[place] not in subset]
    correlations, chosen = profile.correlations[place], len(profile.correlations)
    taken = (np.isin(profile.features, subset) for subset in without)
    rates = sum(taken, np.zeros(len(profile.features))) / max(len(without), 1)
    strengths = np.abs(correlations)
    copies = strengths >= NEAR_COPY
    near = np.flatnonzero(copies | (rates > 0) & (strengths >= _LEAST_CORRELATION))
    near = near[near >= chosen]
    best = near[np.lexsort((-strengths[near], -rates[near], ~copies[near]))][:_MOST_STAND_INS]
    return [(int(profile.features[j]), float(rates[j]), float(correlations[j])) for j in best]


@dataclass(frozen=True)
class HalfSampleJob:
    """A contender's selector on half the units, asked for as many features as on all of them.

    Jobs 0 and 1, 2 and 3 and so on take complementary halves. Samples that overlap, as outer
    training sets do, share their luck, and so even noise looks stable on them.
    """

    key: str
    contender: int
    size: int

    def run(self, context: JobContext) -> Ints:
        seed = derive_seed(context.seed, self.key)
        pair, side = divmod(int(self.key.rpartition("-")[2]), 2)
        halves = derive_seed(context.seed, JobKind.HALF_SAMPLE)
        rows = complementary_halves(context.task.target, pair, halves)[side]
        try:
            return chosen_on(context, rows, self.contender, self.size, seed).copy()
        except Exception as error:
            record_failure(context.specification.contenders[self.contender], error)
            return np.empty(0, np.int64)


def chosen_on(context: JobContext, rows: Ints, contender: int, size: int, seed: int) -> Ints:
    """The features that one contender's selector takes on these rows, when asked for `size`."""
    sized = replace(context.specification.contenders[contender], sizes=(size,))
    alone = replace(context.specification, contenders=(sized,))
    # The selector would see no more rows than these, so no more are encoded.
    cap, own = alone.budget.search_rows, context.task.target.take(rows)
    rows = rows[capped_rows(own, cap, derive_seed(seed, "rows"))]
    alone = with_scale(context.task, rows, alone, seed)
    return TrainingSet(context.task, rows, alone, seed).subset(sized, size)
