"""The learning curve: the whole procedure's score by the number of training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TypedDict

import numpy as np

from fewfold.assessment.estimate import EstimateJson, as_json, finite
from fewfold.assessment.fitting import ResampleJob
from fewfold.assessment.held_out import HeldOutScores, predictions_of
from fewfold.assessment.intervals import RESAMPLING_FACTOR, estimate
from fewfold.data.target import Target
from fewfold.diagnostics.guard import guarded
from fewfold.diagnostics.sampling import thinned
from fewfold.execution.job import Job, JobContext
from fewfold.ledger.records import Header, JobKind, Ledger, Resample
from fewfold.resampling import Split, derive_seed, share_splits
from fewfold.storage import storable

# For each share of the rows, how often the whole procedure is run on it.
Shares = tuple[tuple[float, int], ...]

_MOST_TEST_ROWS = 10_000
_FEWEST_ROWS, _FEWEST_UNITS = 12, 6
# A study of few resamples, as on a long table, cannot afford many more.
_MANY_RESAMPLES, _FEW_SHARES = 20, ((0.25, 4), (0.5, 1))


@storable("lesson")
@dataclass(frozen=True)
class LearningCurvePoint:
    """The procedure, trained on about this share of the rows, for the learning curve."""

    share: float
    resample: Resample


def shares_for(wanted: Shares, target: Target, resamples: int) -> Shares:
    """The shares that a study of so many resamples runs."""
    if not (wanted and resamples):
        return ()
    shares = wanted if resamples >= _MANY_RESAMPLES else _FEW_SHARES
    return shares if target.time is None else (*shares, (1.0, 1))


def learning_curve_jobs(context: JobContext, ledger: Ledger, wanted: Shares) -> Iterator[Job]:
    task, numbers = context.task, count()
    target = task.target
    # All points are tested on the same rows, so that their predictions can be compared.
    tested = thinned(target, task.rows, _MOST_TEST_ROWS, derive_seed(context.seed, "tested"))
    for share, times in shares_for(wanted, target, len(ledger.resamples)):
        seed = derive_seed(context.seed, JobKind.LEARNING_CURVE, str(share))
        for train, test in share_splits(target, share, times, seed):
            units, test = len(np.unique(target.units[train])), np.intersect1d(test, tested)
            if len(train) >= _FEWEST_ROWS and units >= _FEWEST_UNITS and len(test):
                yield LearningCurveJob(
                    JobKind.LEARNING_CURVE.key(next(numbers)), share, Split(train, test)
                )


@dataclass(frozen=True)
class LearningCurveJob:
    """The whole procedure on a share of the rows."""

    key: str
    share: float
    split: Split

    def run(self, context: JobContext) -> LearningCurvePoint | None:
        job = ResampleJob(self.key, self.split)
        return guarded(
            "the learning curve", lambda: LearningCurvePoint(self.share, job.run(context))
        )


class PointJson(TypedDict):
    rows: int
    fits: int
    training: float | None
    estimate: EstimateJson | None


class LastStep(TypedDict):
    from_rows: int
    gain: float
    standard_error: float | None


class LearningCurveJson(TypedDict):
    points: list[PointJson]
    last_step: LastStep


def learning_curve(ledger: Ledger) -> LearningCurveJson | None:
    """The whole procedure's score, in the study's metric, by the number of training rows."""
    header, stages = ledger.header, list(resamples_by_share(ledger).values())
    # Under time order the outer windows are other rows than the points', so do not compare.
    if header.target.time is None:
        stages.append(ledger.resamples)
    scores = [
        HeldOutScores.of(header.metric, header.target, predictions_of(stage)) for stage in stages
    ]
    defined = [pair for pair in zip(stages, scores, strict=True) if np.isfinite(pair[1].value)]
    if len(defined) < 2:
        return None
    points = [_point(header, *pair) for pair in defined]
    # The last step is judged over about a doubling, which a short one would drown in noise.
    start = max([0, *(at for at, p in enumerate(points) if p["rows"] <= 0.6 * points[-1]["rows"])])
    step = _step(defined[start][1], defined[-1][1], points[start]["rows"])
    return {"points": points, "last_step": step}


def resamples_by_share(ledger: Ledger) -> dict[float, list[Resample]]:
    by_share: dict[float, list[Resample]] = {}
    for point in ledger.records(JobKind.LEARNING_CURVE, LearningCurvePoint):
        by_share.setdefault(point.share, []).append(point.resample)
    return dict(sorted(by_share.items()))


def distinct_rows(resamples: Sequence[Resample]) -> int:
    return round(float(np.mean([len(np.unique(resample.train)) for resample in resamples])))


def _point(header: Header, resamples: Sequence[Resample], scores: HeldOutScores) -> PointJson:
    apparent = np.sum([resample.apparent for resample in resamples], axis=0)
    return {
        "rows": distinct_rows(resamples),
        "fits": len(resamples),
        "training": finite(header.metric.value(apparent)),
        "estimate": as_json(estimate(scores, "held-out rows")),
    }


def _step(fewer: HeldOutScores, more: HeldOutScores, from_rows: int) -> LastStep:
    """What the further rows gained. The splits differ, so the scores are paired by unit."""
    units = int(fewer.target.units.max()) + 1
    influence = [np.bincount(scores.units, scores.influence, units) for scores in (fewer, more)]
    error = np.sqrt(RESAMPLING_FACTOR * np.square(influence[1] - influence[0]).sum())
    return {
        "from_rows": from_rows,
        "gain": more.metric.sign * (more.value - fewer.value),
        "standard_error": finite(error),
    }
