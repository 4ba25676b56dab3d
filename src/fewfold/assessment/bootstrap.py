"""The .632 and .632+ estimates (Efron 1983; Efron and Tibshirani 1997)."""

from dataclasses import dataclass
from functools import partial
from typing import TypedDict

import numpy as np

from fewfold.assessment.estimate import Estimate, EstimateJson, as_json, extended
from fewfold.assessment.held_out import HeldOutScores, fits_of, held_out
from fewfold.assessment.intervals import estimate
from fewfold.data.target import Target
from fewfold.ledger.records import Ledger, Pick
from fewfold.metrics import Metric, Predictions

METHODS = {"632": ".632 bootstrap", "632plus": ".632+ bootstrap"}
_WEIGHT = 0.632
_MOST_PAIRS = 1_000_000
_FLATTERING_OVERFIT = 0.5
# Without signal the overfitting is a ratio of two specks, so the blends must differ visibly too.
_VISIBLE_SHARE = 0.1  # Of the width of the interval.


@dataclass(frozen=True)
class Bootstrap:
    """The scores of a bootstrap, and their two blends.

    apparent: the score on the training rows, which is optimistic.
    out_of_bag: the score on left-out rows, which is pessimistic.
    overfitting: how much of the way from the apparent score to no information that one lies.
    """

    apparent: float
    out_of_bag: Estimate
    no_information: float
    overfitting: float
    blends: dict[str, Estimate]

    @property
    def plain_flatters(self) -> bool:
        plain, plus = self.blends["632"], self.blends["632plus"]
        visible = abs(plain.value - plus.value) > _VISIBLE_SHARE * (plus.high - plus.low)
        return visible and self.overfitting > _FLATTERING_OVERFIT


def blend(out_of_bag: HeldOutScores, apparent: Predictions, comparisons: int = 1) -> Bootstrap:
    """Blend pooled out-of-bag scores with the predictions of one fit on all rows."""
    metric, target = out_of_bag.metric, out_of_bag.target
    fitted, chance = float(metric.score(target, apparent)), no_information(metric, target, apparent)
    inside, outside, blind = (-metric.sign * v for v in (fitted, out_of_bag.value, chance))
    plain = (1 - _WEIGHT) * inside + _WEIGHT * outside
    excess = min(outside, blind) - inside
    # A constant model's apparent score is that of no information, to within rounding error.
    if excess <= 1e-9 * max(abs(inside), abs(outside)):
        excess = 0.0
    overfitting = excess / (blind - inside) if excess > 0 else 0.0
    extra = (1 - _WEIGHT) * _WEIGHT * overfitting / (1 - (1 - _WEIGHT) * overfitting)
    losses = {"632": plain, "632plus": plain + excess * extra}
    values = {name: float(np.clip(-metric.sign * v, *metric.bounds)) for name, v in losses.items()}
    around = partial(estimate, out_of_bag, comparisons=comparisons)
    blends = {name: around(METHODS[name], value) for name, value in values.items()}
    # Plain .632 flatters a close fit, by more than the spread of the scores allows for.
    blends["632"] = extended(blends["632"], blends["632plus"], metric.greater_is_better)
    return Bootstrap(fitted, around("out-of-bag"), chance, overfitting, blends)


def no_information(metric: Metric, target: Target, predictions: Predictions) -> float:
    """The metric over all pairs of a truth and a prediction; on many rows, a sample of them."""
    if metric.needs == "order":
        return 0.5
    rows = len(target)
    shuffled = np.random.default_rng(0).permutation(rows)
    shifts = range(min(rows, max(_MOST_PAIRS // rows, 5)))
    sums = [
        target.row_weights[other]
        @ metric.tally_rows(target, np.arange(rows), predictions.take(other))
        for other in (np.roll(shuffled, shift) for shift in shifts)
    ]
    return float(metric.value(np.sum(sums, axis=0)))


BootstrapJson = TypedDict(
    "BootstrapJson",
    {
        "replicates": int,
        "training": float,
        "out_of_bag": EstimateJson | None,
        "no_information": float,
        "overfitting": float,
        "632": EstimateJson | None,
        "632plus": EstimateJson | None,
    },
)


def study_bootstrap(ledger: Ledger) -> Bootstrap | None:
    scores = held_out(ledger, "procedure", resamples=ledger.bootstrap)
    return blend(scores, ledger.final.apparent, ledger.header.comparisons) if scores else None


def bootstrap_of(ledger: Ledger, key: Pick | int) -> Bootstrap | None:
    """A role's or a contender's bootstrap; None if a fit failed, on all rows or in a replicate."""
    whole = fits_of([ledger.final], key)[0]
    scores = whole and held_out(ledger, key, resamples=ledger.bootstrap)
    return blend(scores, whole.predictions) if scores and whole else None


def bootstrap_summary(ledger: Ledger, boot: Bootstrap) -> BootstrapJson:
    return {
        "replicates": len(ledger.bootstrap),
        "training": boot.apparent,
        "out_of_bag": as_json(boot.out_of_bag),
        "no_information": boot.no_information,
        "overfitting": boot.overfitting,
        "632": as_json(boot.blends["632"]),
        "632plus": as_json(boot.blends["632plus"]),
    }
