"""From a task and the user's options to the procedure's specification."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import cast, get_args

from fewfold.data.kinds import REGRESSION
from fewfold.data.preprocessing.fitting import Impute
from fewfold.data.task import Task
from fewfold.errors import InputError, counted, unknown
from fewfold.learners import LEARNERS, find_learners
from fewfold.learners.base import Learner
from fewfold.learners.baseline import Baseline
from fewfold.learners.raw_columns import named_columns
from fewfold.learners.sklearn_learner import SklearnLearner
from fewfold.learners.stacking import Stacking
from fewfold.learners.trees.bagging import Bagging
from fewfold.metrics import find_metric
from fewfold.options import Searching
from fewfold.procedure.budget import EFFORTS, Budget, budget_for, svm_fits
from fewfold.procedure.defaults import (
    BENDING,
    MOST_BENT,
    default_pairs,
    defaults_for,
    is_long,
    learner_for,
    sized_for,
)
from fewfold.procedure.limits import limit_notices, refuse_unaffordable, refuse_unweighted
from fewfold.procedure.links import LINKS
from fewfold.procedure.specification import Constraint, Contender, SizeRule, Specification
from fewfold.procedure.spending import purse_for, refuse_blind, screen_notices, weighing_costs
from fewfold.selection import SELECTORS, find_selector
from fewfold.selection.base import Selector
from fewfold.selection.references import AllFeatures, Empty, KeptOnly
from fewfold.selection.schedule import check_step

_SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 50, 100, 200)


def specify(task: Task, options: Searching) -> Specification:
    """The procedure's specification. Refuses, before any fit, options that do not suit the task."""
    if options.effort not in EFFORTS:
        raise unknown("effort", options.effort, EFFORTS)
    if options.size_rule not in get_args(SizeRule):
        raise unknown("size rule", options.size_rule, get_args(SizeRule))
    if options.impute not in get_args(Impute):
        raise unknown("way to impute", options.impute, get_args(Impute))
    if options.log_target:
        LINKS[task.target.kind.name].check_log_target(task)
    metric, cap = find_metric(options.metric, task.target), feature_cap(task, options)
    budget = budget_for(task, options.effort)
    pairs = [(selector, learner_for(task, learner)) for selector, learner in _pairs(task, options)]
    refuse_unweighted(task.target, metric, pairs)
    refuse_unaffordable(task, budget, pairs)
    if options.budget is not None:
        cap = _paid_cap(task, options, options.budget, cap)
        refuse_blind(task, pairs, options.budget)
    _check_size(task, options, budget, pairs)
    for learner in dict.fromkeys(learner for _, learner in pairs):
        _check_columns(task, learner)
    contenders = _contenders(task, options, cap, budget, pairs)
    if not any(0 < contender.sizes[-1] <= cap for contender in contenders):
        raise InputError(
            f"--select none uses all {task.table.n_features:,} features, more than --max-features "
            f"{cap} allows. Add a selector, as in --select {defaults_for(task).filter}, or leave "
            "out the limit."
        )
    cuts = screen_notices(budget, options.budget) + limit_notices(task, budget, contenders)
    curves = budget.curves and not _is_sparing(task, options)
    budget = replace(budget, notices=budget.notices + cuts, curves=curves)
    rule = cast(SizeRule, options.size_rule)
    size = None if options.size is None else int(options.size)
    # A user who names a learner expects its coefficients in the target's own unit.
    may_log = task.target.kind == REGRESSION and not (options.log_target or options.learn)
    steps = cast(Impute, options.impute), bool(options.log_target), may_log, options.budget
    return Specification(contenders, metric, cap, rule, budget, Constraint(size), *steps)


def _check_columns(task: Task, learner: Learner) -> None:
    """Refuse a `RawColumns` learner that is in a stack, or names a column that is not there.

    A name that the table lacks would pass for that of a feature which was not chosen.
    """
    if isinstance(learner, Stacking) and any(member.raw for member in learner.members):
        raise InputError(
            "the members of a stack share their columns, so none can be RawColumns. Wrap "
            "scikit-learn's StackingClassifier or StackingRegressor in RawColumns instead."
        )
    if isinstance(learner, Bagging):
        _check_columns(task, learner.member)
    if isinstance(learner, SklearnLearner) and learner.raw:
        names = task.table.schema.names
        if absent := named_columns(learner.estimator).difference(names):
            raise unknown("feature", min(absent), names)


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


def _paid_cap(task: Task, options: Searching, most: float, cap: int) -> int:
    """The cap, lowered to as many features as --budget could pay for."""
    paid = purse_for(task, most).most_features
    if isinstance(options.size, Integral) and paid < options.size <= task.table.n_features:
        raise InputError(
            f"--budget {most:.12g} cannot pay for --size {options.size}. Ask for fewer features, "
            "or raise the budget."
        )
    return min(cap, paid)


def _check_size(
    task: Task, options: Searching, budget: Budget, pairs: list[tuple[Selector, Learner]]
) -> None:
    size, kept, features = options.size, len(task.keep), task.table.n_features
    if size is None:
        return
    if isinstance(size, bool) or not isinstance(size, Integral) or size < 0:
        raise InputError(f"--size must be a whole number, 0 or more; got {size!r}.")
    if size > features:
        raise InputError(f"--size {size} is more than the table's {counted(features, 'feature')}.")
    if size < kept:
        raise InputError(
            f"--keep names {counted(kept, 'feature')}, more than --size {size} allows. "
            "Kept features count towards the size."
        )
    if size > feature_cap(task, options):
        raise InputError(
            f"--size {size} is more than the study's --max-features {options.max_features}. "
            "Ask for fewer, or run the study without that limit."
        )
    if kept < size < features and all(selector == AllFeatures() for selector, _ in pairs):
        raise InputError(
            f"--select none uses all {features:,} features, so it cannot give --size {size}. "
            f"Add a selector, as in --select {defaults_for(task).filter}."
        )
    if budget.width is not None and kept + budget.width < size < features:
        raise InputError(
            f"on a table this large, selectors choose among {budget.width:,} screened features, "
            f"so --size can be at most {kept + budget.width:,}, or all {features:,}."
        )


def with_step(selector: Selector, step: float | None) -> Selector:
    """The selector with this elimination step, if it is one that eliminates."""
    if step is not None:
        check_step(step)
    if step is None or not hasattr(selector, "step"):
        return selector
    return replace(selector, step=step)  # type: ignore[type-var]


def _contenders(
    task: Task, options: Searching, cap: int, budget: Budget, pairs: list[tuple[Selector, Learner]]
) -> tuple[Contender, ...]:
    if kept := len(task.keep):
        learners = dict.fromkeys(learner for _, learner in pairs)
        baselines = [Contender(KeptOnly(), learner, (kept,)) for learner in learners]
    else:
        baselines = [Contender(Empty(), Baseline(), (0,))]
    sizes = _sizes(task, options, cap if budget.width is None else min(cap, kept + budget.width))
    limits = {} if options.select or options.learn else dict.fromkeys(BENDING, MOST_BENT)
    selecting = [
        Contender(
            with_step(sized_for(task, selector), options.step),
            learner,
            tuple(s for s in sizes if s - kept <= limits.get(learner.name, s)),
            distinct=not options.select and options.budget is None,
        )
        for selector, learner in pairs
        if selector != AllFeatures() and sizes
    ]
    return (*baselines, *selecting, *_on_all_features(task, options, budget, pairs))


def _on_all_features(
    task: Task, options: Searching, budget: Budget, pairs: list[tuple[Selector, Learner]]
) -> list[Contender]:
    named = options.select or options.learn
    learners = dict.fromkeys(learner for s, learner in pairs if named or s == AllFeatures())
    frugal = [LEARNERS["svm"]] if svm_fits(task) else []
    affordable = list(learners) if budget.width is None else frugal
    if (
        not named
        and _is_sparing(task, options)
        and feature_cap(task, options) < task.table.n_features
    ):
        del affordable[1:]  # None of them may win, and one is enough to compare with.
    return [Contender(AllFeatures(), learner, (task.table.n_features,)) for learner in affordable]


def _pairs(task: Task, options: Searching) -> list[tuple[Selector, Learner]]:
    """The default pairs; or every combination, simplest first, once the user names a method."""
    kind, defaults = task.target.kind, default_pairs(task, options.effort)
    if options.budget is not None:
        defaults = weighing_costs(defaults)
    if not (options.select or options.learn):
        return defaults
    named = {find_selector(name, kind).name for name in options.select}
    named = named or {selector.name for selector, _ in defaults}
    wanted = options.learn or defaults_for(task).learners(task, options.effort)
    learners = find_learners(wanted, kind, task.table.n_rows)
    return [(s, learner) for name, s in SELECTORS.items() if name in named for learner in learners]


def _is_sparing(task: Task, options: Searching) -> bool:
    return options.effort == "quick" and is_long(task)


def _sizes(task: Task, options: Searching, cap: int) -> tuple[int, ...]:
    """Numbers of features to try, between the baseline's and all."""
    kept, largest = len(task.keep), min(cap, task.table.n_features - 1)
    every = largest <= 12 and not _is_sparing(task, options)
    steps: Sequence[int] = range(1, 13) if every else _SIZES
    sizes = {kept + size for size in steps}
    if options.max_features is not None or (options.budget is not None and largest < max(sizes)):
        sizes.add(largest)
    if options.size is not None:
        sizes.add(int(options.size))
    return tuple(sorted(size for size in sizes if kept < size <= largest))
