"""From a task and the user's options to the procedure's specification."""

from dataclasses import replace

from fewfold.data.task import Task
from fewfold.errors import InputError, counted, unknown
from fewfold.learners import LEARNERS, find_learner
from fewfold.learners.base import Learner
from fewfold.learners.baseline import Baseline
from fewfold.metrics import find_metric
from fewfold.options import Searching
from fewfold.procedure.specification import Contender, Specification
from fewfold.selection import SELECTORS, find_selector
from fewfold.selection.base import Selector
from fewfold.selection.references import AllFeatures, Empty, KeptOnly
from fewfold.selection.schedule import check_step

EFFORTS = ("quick", "standard", "thorough")
_SLACK = {"one-se": 1.0, "best": 0.0}
_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 20, 32, 50, 100)
_DEFAULT_SELECTORS = ("anova", "svm-rfe")
_DEFAULT_LEARNERS = ("svm",)


def specify(task: Task, options: Searching) -> Specification:
    """Refuses, before any fitting, options that do not fit the task."""
    if options.effort not in EFFORTS:
        raise unknown("effort", options.effort, EFFORTS)
    if options.size_rule not in _SLACK:
        raise unknown("size rule", options.size_rule, list(_SLACK))
    metric, cap = find_metric(options.metric, task.target), feature_cap(task, options)
    kind, kept = task.target.kind, len(task.keep)
    selectors = _selectors(options, kind)
    learners = _learners(options, kind)
    if kept:
        baselines = [Contender(KeptOnly(), learner, (kept,)) for learner in learners]
    else:
        baselines = [Contender(Empty(), Baseline(), (0,))]
    sizes = _sizes(task, options, cap)
    selecting = [Contender(s, learner, sizes) for s in selectors for learner in learners if sizes]
    whole = [Contender(AllFeatures(), learner, (task.table.n_features,)) for learner in learners]
    return Specification((*baselines, *selecting, *whole), metric, cap, _SLACK[options.size_rule])


def feature_cap(task: Task, options: Searching) -> int:
    """The most features that a model may use."""
    if options.max_features is None:
        return task.table.n_features
    if options.max_features < 1:
        raise InputError(f"--max-features must be at least 1; got {options.max_features}.")
    if options.max_features < len(task.keep):
        raise InputError(
            f"--keep names {counted(len(task.keep), 'feature')}, more than --max-features "
            f"{options.max_features} allows. Kept features count towards the limit."
        )
    return min(options.max_features, task.table.n_features)


def with_step(selector: Selector, step: float | None) -> Selector:
    """The selector with this elimination step, if it is one that eliminates."""
    if step is None or not hasattr(selector, "step"):
        return selector
    check_step(step)
    return replace(selector, step=step)  # type: ignore[type-var]


def _selectors(options: Searching, kind: str) -> list[Selector]:
    wanted = {find_selector(name, kind).name for name in options.select or _DEFAULT_SELECTORS}
    searching = [s for name, s in SELECTORS.items() if name in wanted - {AllFeatures.name}]
    return [with_step(selector, options.step) for selector in searching]


def _learners(options: Searching, kind: str) -> list[Learner]:
    found = [find_learner(wanted, kind) for wanted in options.learn or _DEFAULT_LEARNERS]
    order = {name: at for at, name in enumerate(LEARNERS)}
    return sorted(dict.fromkeys(found), key=lambda learner: order.get(learner.name, len(order)))


def _sizes(task: Task, options: Searching, cap: int) -> tuple[int, ...]:
    """Numbers of features to try, between the baseline's and all."""
    kept, largest = len(task.keep), min(cap, task.table.n_features - 1)
    sizes = {kept + size for size in (range(1, 13) if largest <= 12 else _SIZES)}
    if options.max_features is not None:
        sizes.add(largest)
    return tuple(sorted(size for size in sizes if kept < size <= largest))
