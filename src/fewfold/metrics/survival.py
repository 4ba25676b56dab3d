"""Metrics of predicted risks and survival, for right-censored times.

A row with a competing event is known never to have the event, so it counts against every row that
does (Wolbers et al. 2014), and among those without it at the horizon (Blanche et al. 2013).
"""

from functools import partial

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.censoring import LEAST_FOLLOWED, SurvivalCurve
from fewfold.data.kinds import REGRESSION, SURVIVAL
from fewfold.data.target import Target
from fewfold.kernels.concordance import count_concordant
from fewfold.metrics.base import Metric, Predictions, all_rows, mean_of, with_count


def _outcomes_by(target: Target, times: Floats) -> tuple[Bools, Floats]:
    """Who had the event by each time, and their inverse-censoring weights: (rows, times).

    A row censored earlier counts for nothing, and the others for more. One censored at that very
    time is known to have lasted through it, as on the last day of follow-up.
    """
    y, censoring = target.y[:, None], _censoring(target)
    followed = np.where(y < times, censoring.just_before(y), censoring.just_before(times))
    weights = ((y >= times) | target.ended[:, None]) / np.maximum(followed, LEAST_FOLLOWED)
    return target.events[:, None] & (y <= times), weights


def outcomes_at_horizon(target: Target) -> tuple[Bools, Floats]:
    """Whether each row had the event by the horizon, and its inverse-censoring weight."""
    cases, weights = _outcomes_by(target, target.score_times[-1:])
    return cases[:, 0], weights[:, 0]


def _pairs(stages: Ints, risks: Floats, first: Floats, second: Floats) -> Floats:
    """Each row's rightly ordered pairs, and all its pairs, among rows of different stages.

    A pair is in order where the earlier stage has the higher risk. It weighs `first` of that row
    times `second` of the other.
    """
    order, flat = np.argsort(stages, kind="stable"), risks.reshape(-1, len(stages))
    back, tallies = order[::-1], np.zeros((len(flat), len(stages), 2))
    for one, tally in zip(flat, tallies, strict=True):
        ranks = np.unique(one, return_inverse=True)[1]
        late, early = np.zeros((2, len(stages), 2))
        count_concordant(ranks[order], stages[order], second[order], first[order], late)
        count_concordant(ranks.max() - ranks[back], -stages[back], first[back], second[back], early)
        tally[order] = late + early[::-1] if np.isfinite(one).all() else np.nan
    return tallies.reshape(*risks.shape, 2)


def _timed_pairs(target: Target, risks: Floats, counted: Bools, weights: Floats) -> Floats:
    """The pairs of a counted event with a row that outlasted it, or had a competing event before.

    weights: the inverse chance of being followed up to each row's time.
    """
    stages = 2 * np.unique(target.y, return_inverse=True)[1] + ~target.events
    own = np.ones(len(target)) if target.weights is None else target.weights
    tallies = _pairs(stages, risks, counted * weights**2 * own, own)
    if target.competing is not None:
        tallies += _pairs(stages, -risks, target.competing * weights * own, counted * weights * own)
    return tallies / own[:, None]


def _harrell_pairs(target: Target, predictions: Predictions) -> Floats:
    return _timed_pairs(target, predictions.values, target.events, np.ones(len(target)))


def _number_pairs(target: Target, predictions: Predictions) -> Floats:
    """Concordance tallies for a numeric target.

    A number is a time that is never censored, and a higher prediction a lower risk.
    """
    return _harrell_pairs(target, Predictions(-predictions.values))


def _uno_pairs(target: Target, predictions: Predictions) -> Floats:
    """Tallies of Uno's C: events by the horizon, weighted by the inverse chance of follow-up."""
    return _timed_pairs(target, predictions.values, *outcomes_at_horizon(target)) * _scorable(
        target
    )


def _horizon_pairs(target: Target, predictions: Predictions) -> Floats:
    """Tallies of the time-dependent AUC: each row with the event by the horizon, against others."""
    cases, weights = outcomes_at_horizon(target)
    stages = (~cases).astype(np.int64)
    return _pairs(stages, predictions.values, weights, weights) * _scorable(target)


def _squared_errors(target: Target, predictions: Predictions) -> Floats:
    """The Brier score's errors, (..., rows, times), with inverse-censoring weights."""
    assert predictions.scores is not None
    cases, weights = _outcomes_by(target, target.score_times)
    errors: Floats = (predictions.scores - ~cases) ** 2 * weights * _scorable(target)
    return errors


def _errors_at_horizon(target: Target, predictions: Predictions) -> Floats:
    return with_count(_squared_errors(target, predictions)[..., -1])


def _errors_up_to_horizon(target: Target, predictions: Predictions) -> Floats:
    return with_count(_squared_errors(target, predictions).mean(axis=-1))


def _censoring(target: Target) -> SurvivalCurve:
    assert target.censoring is not None
    return target.censoring


def _scorable(target: Target) -> float:
    """NaN where too few rows were followed to the horizon, as a test table's may be."""
    return 1.0 if target.followed_to_horizon else np.nan


def _events(sizes: Floats) -> float:
    return float(sizes[0])


_concordance = partial(
    Metric, kind=SURVIVAL, total=mean_of, degree=2, evidence=_events, takes_weights=False
)
_loss = partial(
    Metric,
    kind=SURVIVAL,
    total=mean_of,
    greater_is_better=False,
    needs="probabilities",
    takes_weights=False,
)

HARRELL_C = _concordance("harrell_c", tally=_harrell_pairs)
UNO_C = _concordance("uno_c", tally=_uno_pairs)
HORIZON_AUC = _concordance("horizon_auc", tally=_horizon_pairs)
HORIZON_BRIER = _loss("horizon_brier", tally=_errors_at_horizon)
INTEGRATED_BRIER = _loss("integrated_brier", tally=_errors_up_to_horizon)
# For the verdict on the signal alone: no study is tuned by it.
CONCORDANCE = _concordance(
    "concordance", kind=REGRESSION, tally=_number_pairs, evidence=all_rows, takes_weights=True
)
METRICS = (HARRELL_C, UNO_C, HORIZON_AUC, HORIZON_BRIER, INTEGRATED_BRIER)
