"""From a task and the user's options to the procedure's specification."""

from dataclasses import replace
from numbers import Integral

from fewfold.data.task import Task
from fewfold.errors import InputError, counted, unknown
from fewfold.learners import LEARNERS, find_learners
from fewfold.learners.base import Learner
from fewfold.learners.baseline import Baseline
from fewfold.metrics import find_metric
from fewfold.options import Searching
from fewfold.procedure.limits import limit_notices, refuse_unaffordable
from fewfold.procedure.scale import EFFORTS, Scale, scale_for
from fewfold.procedure.specification import Contender, Specification
from fewfold.selection import SELECTORS, find_selector
from fewfold.selection.base import Selector
from fewfold.selection.references import AllFeatures, Empty, KeptOnly
from fewfold.selection.schedule import check_step

_SLACK = {"one-se": 1.0, "best": 0.0}
_SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 20, 32, 50, 100)

_QUICK = (("anova", "svm"), ("lasso", "svm"), ("svm-rfe", "svm"))
_LINEAR = {"classification": "lda", "regression": "ridge"}
_KERNEL_ROWS = 1_200


def specify(task: Task, options: Searching) -> Specification:
    """Refuses, before any fitting, options that do not fit the task."""
    if options.effort not in EFFORTS:
        raise unknown("effort", options.effort, EFFORTS)
    if options.size_rule not in _SLACK:
        raise unknown("size rule", options.size_rule, list(_SLACK))
    metric, cap = find_metric(options.metric, task.target), feature_cap(task, options)
    scale, pairs = scale_for(task, options.effort), _pairs(task, options)
    refuse_unaffordable(task, scale, pairs)
    contenders = _contenders(task, options, cap, scale, pairs)
    if not any(0 < contender.sizes[-1] <= cap for contender in contenders):
        raise InputError(
            f"--select none uses all {task.table.n_features:,} features, more than --max-features "
            f"{cap} allows. Add a selector, as in --select anova, or leave out the limit."
        )
    scale = replace(scale, notices=scale.notices + limit_notices(task, scale, contenders))
    slack = _SLACK[options.size_rule]
    return Specification(contenders, metric, cap, slack, scale.inner_folds, scale=scale)


def feature_cap(task: Task, options: Searching) -> int:
    """The most features that a model may use."""
    if options.max_features is None:
        return task.table.n_features
    if not isinstance(options.max_features, Integral):
        raise InputError(f"--max-features must be a whole number; got {options.max_features!r}.")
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


def _contenders(
    task: Task, options: Searching, cap: int, scale: Scale, pairs: list[tuple[Selector, Learner]]
) -> tuple[Contender, ...]:
    learners = _simplest_first([learner for _, learner in pairs])
    if kept := len(task.keep):
        baselines = [Contender(KeptOnly(), learner, (kept,)) for learner in learners]
    else:
        baselines = [Contender(Empty(), Baseline(), (0,))]
    sizes = _sizes(task, options, cap if scale.width is None else min(cap, kept + scale.width))
    selecting = [
        Contender(with_step(selector, options.step), learner, sizes)
        for selector, learner in pairs
        if selector != AllFeatures() and sizes
    ]
    references = learners if scale.width is None else [LEARNERS["svm"]]
    whole = [Contender(AllFeatures(), learner, (task.table.n_features,)) for learner in references]
    return (*baselines, *selecting, *whole)


def _pairs(task: Task, options: Searching) -> list[tuple[Selector, Learner]]:
    """The default pairs, simplest first; or every combination, once the user names a method."""
    kind, defaults = task.target.kind, _default_pairs(task, options.effort)
    named = {find_selector(name, kind).name for name in options.select or dict(defaults)}
    wanted = options.learn or [name for _, name in defaults]
    learners = find_learners(wanted, kind, task.table.n_rows)
    pairs = [(s, learner) for name, s in SELECTORS.items() if name in named for learner in learners]
    if options.select or options.learn:
        return pairs
    return [(s, learner) for s, learner in pairs if (s.name, learner.name) in defaults]


def _default_pairs(task: Task, effort: str) -> list[tuple[str, str]]:
    pairs = list(_QUICK)
    if effort != "quick":
        nonlinear = "svm-rbf" if task.table.n_rows <= _KERNEL_ROWS else "boosting"
        pairs += [("forward", _LINEAR[task.target.kind]), ("forest", nonlinear)]
    return pairs


def _simplest_first(learners: list[Learner]) -> list[Learner]:
    order = {name: at for at, name in enumerate(LEARNERS)}
    return sorted(dict.fromkeys(learners), key=lambda learner: order.get(learner.name, len(order)))


def _sizes(task: Task, options: Searching, cap: int) -> tuple[int, ...]:
    """Numbers of features to try, between the baseline's and all."""
    kept, largest = len(task.keep), min(cap, task.table.n_features - 1)
    sizes = {kept + size for size in (range(1, 13) if largest <= 12 else _SIZES)}
    if options.max_features is not None:
        sizes.add(largest)
    return tuple(sorted(size for size in sizes if kept < size <= largest))
