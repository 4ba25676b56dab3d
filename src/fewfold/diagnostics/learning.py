"""Bias or variance: training against held-out error, the learning curve and the decomposition."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from fewfold.assessment.estimate import as_json
from fewfold.assessment.intervals import RESAMPLING_FACTOR, estimate
from fewfold.assessment.trials import Trials
from fewfold.diagnostics.decomposition import decompose
from fewfold.diagnostics.held_out import (
    Json,
    assessed,
    error_metric,
    number,
    pooled,
    predictions_of,
)
from fewfold.ledger.records import Header, Ledger, Resample
from fewfold.metrics import Predictions


def fit_gap(ledger: Ledger) -> Json:
    """The error on the training rows, on held-out rows, and of a guess that uses no feature."""
    target, metric = ledger.header.target, error_metric(ledger.header.metric)
    guess = target.y.mean() if target.regression else target.counts.argmax()
    trials = Trials.of(metric, target, predictions_of(assessed(ledger)))
    return {
        "training": number(metric.score(target, ledger.final.apparent)),
        "held_out": number(trials.value),
        "guessing": number(metric.score(target, Predictions(np.full(len(target), guess)))),
    }


def learning_curve(ledger: Ledger) -> Json | None:
    """The whole procedure's score, in the study's metric, by the number of training rows."""
    header, stages = ledger.header, list(_lessons(ledger).values())
    # Under time order the outer windows are other rows than the lessons', so do not compare.
    if header.target.time is None:
        stages.append(assessed(ledger))
    trials = [Trials.of(header.metric, header.target, predictions_of(stage)) for stage in stages]
    defined = [pair for pair in zip(stages, trials, strict=True) if np.isfinite(pair[1].value)]
    if len(defined) < 2:
        return None
    points = [_point(header, *pair) for pair in defined]
    # The last step is judged over about a doubling, which a short one would drown in noise.
    start = max([0, *(at for at, p in enumerate(points) if p["rows"] <= 0.6 * points[-1]["rows"])])
    step = _step(defined[start][1], defined[-1][1])
    return {"points": points, "last_step": {"from_rows": points[start]["rows"], **step}}


def decomposition(ledger: Ledger) -> Json | None:
    """From bootstrap samples, or else the largest lessons that left each row out three times.

    Outer training sets are too alike to show variance.
    """
    header, total = ledger.header, len(ledger.header.target)
    stages = (*_lessons(ledger).values(), ledger.records("bootstrap"))
    thrice = [s for s in stages if s and len(s) * (1 - _distinct_rows(s) / total) > 2.9]
    if not thrice:
        return None
    resamples = thrice[-1]
    target, (rows, made) = header.target, pooled(resamples)
    weights = target.balancing[target.y] if header.metric.balanced else np.ones(len(target))
    parts = decompose(target, rows, made.values, weights)
    if parts is None:
        return None
    return {**asdict(parts), "fits": len(resamples), "training_rows": _distinct_rows(resamples)}


def _lessons(ledger: Ledger) -> dict[float, list[Resample]]:
    by_share: dict[float, list[Resample]] = {}
    for lesson in ledger.records("lesson"):
        if lesson is not None:
            by_share.setdefault(lesson.share, []).append(lesson.resample)
    return dict(sorted(by_share.items()))


def _distinct_rows(resamples: Sequence[Resample]) -> int:
    return round(float(np.mean([len(np.unique(resample.train)) for resample in resamples])))


def _point(header: Header, resamples: Sequence[Resample], trials: Trials) -> Json:
    apparent = np.sum([resample.apparent for resample in resamples], axis=0)
    return {
        "rows": _distinct_rows(resamples),
        "fits": len(resamples),
        "training": number(header.metric.value(apparent)),
        "estimate": as_json(estimate(trials, "held-out rows")),
    }


def _step(fewer: Trials, more: Trials) -> Json:
    """What the further rows gained. The splits differ, so the trials are paired by unit."""
    units = int(fewer.target.units.max()) + 1
    pulls = [np.bincount(trials.units, trials.influence, units) for trials in (fewer, more)]
    error = np.sqrt(RESAMPLING_FACTOR * np.square(pulls[1] - pulls[0]).sum())
    return {"gain": more.metric.sign * (more.value - fewer.value), "standard_error": number(error)}
