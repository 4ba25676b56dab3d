"""Long tails: whether a target is better fitted as it is, or as its logarithm."""

from collections.abc import Iterable
from dataclasses import replace

from fewfold.arrays import Ints
from fewfold.data.notice import Notice
from fewfold.data.preprocessing.outliers import has_long_tail
from fewfold.data.task import Task
from fewfold.learners import LEARNERS
from fewfold.options import Searching
from fewfold.procedure.inner import inner_splits, race
from fewfold.procedure.specification import Contender, Specification
from fewfold.resampling import derive_seed
from fewfold.selection import SELECTORS


def with_scale(task: Task, rows: Ints, specification: Specification, seed: int) -> Specification:
    """The specification with `log_target` settled from these training rows alone.

    One quick contender runs the inner folds on each scale, and both are scored in the target's
    own unit. It is the same whatever the study's contenders, so every part of a study agrees.
    """
    target = task.target.take(rows)
    if not (specification.may_log and has_long_tail(target.y)):
        return specification
    size = min(specification.max_features, specification.largest_panel)
    probe = Contender(SELECTORS["forward-ridge"], LEARNERS["additive"], (size,))
    splits, scores = inner_splits(target, specification, derive_seed(seed, "cv")), {}
    for logged in (False, True) if splits else ():
        tried = replace(specification, contenders=(probe,), log_target=logged)
        for tuned in race(task, rows, splits, tried, derive_seed(seed, "scale")).values():
            scores[logged] = specification.metric.sign * tuned.loss.score(tuned.candidates[0])
    return replace(specification, log_target=max(scores, key=scores.__getitem__, default=False))


def unheeded(notices: Iterable[Notice], options: Searching) -> tuple[Notice, ...]:
    """The notices, less those on long tails that this search allows for."""
    heeded = {"skewed-target": options.log_target or not options.learn}
    heeded["skewed-features"] = not options.learn
    return tuple(notice for notice in notices if not heeded.get(notice.code))
