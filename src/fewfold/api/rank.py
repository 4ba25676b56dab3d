"""Rank a table's features by one selector or several, on all rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from fewfold.api.discoveries import Listing, association_listing, claim_listing
from fewfold.arrays import Ints
from fewfold.data.loading import read_tasks
from fewfold.data.notice import Notice
from fewfold.data.preprocessing.fitting import most_columns
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.errors import InputError, listed
from fewfold.execution.messages import announcing_compilation
from fewfold.fit_warnings import collecting
from fewfold.kernels.columns import MISSING_LEVEL
from fewfold.learners import find_learner
from fewfold.learners.base import Learner
from fewfold.learners.baseline import Baseline
from fewfold.metrics import find_metric
from fewfold.options import Options, Searching
from fewfold.options.method import probability
from fewfold.procedure.budget import Budget, budget_for, note
from fewfold.procedure.limits import refuse_unweighted
from fewfold.procedure.portfolio import feature_cap, with_step
from fewfold.procedure.specification import Contender, Specification
from fewfold.procedure.training import TrainingSet
from fewfold.selection import SELECTORS, find_selector
from fewfold.selection.base import Selector
from fewfold.selection.discovery.covariates import DEFAULT_FDR, Covariates, find_covariates
from fewfold.selection.discovery.filter_tests import with_p_values
from fewfold.selection.discovery.posterior import Posterior
from fewfold.selection.discovery.scope import time_notices
from fewfold.selection.discovery.wording import direction_words
from fewfold.selection.filters.significance import benjamini_hochberg
from fewfold.selection.filters.trends import trends
from fewfold.selection.path import SelectionPath
from fewfold.selection.penalised.stability import Stability
from fewfold.selection.survival.score_tests import GrowingCox
from fewfold.selection.svm_rfe import SvmRfe
from fewfold.studies.text.labels import with_facts
from fewfold.studies.text.notices import INCIDENTS

_MOST_SINGLE_STEPS = 10_000
# One ranking can afford a far larger matrix than a study, which makes hundreds.
MOST_CELLS = 50_000_000
_PAIRS = 50
# The methods whose tests can take covariates, groups and follow-up times.
_TESTS = ("anova", "correlation")
# Nobody should copy a search's p-values into a paper as tests.
_SEARCHED = {"p_value": "optimistic_p_value"}


@dataclass(frozen=True)
class Ranking:
    """Columns by name, best feature first, and what the user should know about them."""

    columns: Mapping[str, Sequence[Any]]
    notices: tuple[Notice, ...]


def rank(
    source: Any,
    target: Any,
    method: str | Sequence[str] | None,
    options: Options,
    adjust: Sequence[str] = (),
    fdr: float | None = None,
) -> Ranking:
    """Rank the features on all rows.

    method: by default `svm-rfe`; `anova` with `adjust`, `fdr`, counts or follow-up times. Several
    methods, in a list or between commas, are set side by side.
    adjust: covariates, which unlike kept features are left out of the ranking.
    """
    adjust = [adjust] if isinstance(adjust, str) else adjust
    rate = DEFAULT_FDR if fdr is None else probability("fdr", fdr)
    asked = "--adjust" if adjust else None if fdr is None else "--fdr"
    with announcing_compilation(options.running.quiet), collecting() as fit_warnings:
        task, _ = read_tasks(source, target, options)
        kind = task.target.kind
        plain = kind in SELECTORS["svm-rfe"].kinds
        methods = _named(method) or ["svm-rfe" if plain and not asked else "anova"]
        # The plain filters give way to the tests of a regression model.
        modelled = asked or len(task.keep) or task.target.shares_units or not plain
        tests = [m for m in methods if m == Posterior.name or (modelled and m in _TESTS)]
        others = [find_selector(m, kind) for m in methods if m not in tests]
        _refuse_unused(methods, others, asked, options.searching)
        with threadpool_limits(1):
            listings = {
                m: _discovered(task, m, options, adjust, rate)
                if m in tests
                else _selected(task, m, options)
                for m in methods
            }
    columns, notices = listings[methods[0]] if len(methods) == 1 else _side_by_side(listings)
    mishaps = (
        Notice(code, f"{message}.", (), INCIDENTS.get(code, "warning"))
        for code, message in fit_warnings
    )
    # A ranking predicts nothing, so it has no horizon.
    read = (notice for notice in task.notices if notice.code != "default-horizon")
    schema = task.table.schema
    return Ranking(with_facts(columns, schema.info, schema.names), (*read, *mishaps, *notices))


def _named(method: str | Sequence[str] | None) -> list[str]:
    words = [method] if isinstance(method, str) else method or ()
    names = (name.strip() for word in words for name in word.split(","))
    return list(dict.fromkeys(filter(None, names)))


def _refuse_unused(
    methods: Sequence[str], others: Sequence[Selector], asked: str | None, searching: Searching
) -> None:
    """Refuse options that these methods would ignore.

    others: the methods that can neither adjust nor hold a false-discovery rate.
    """
    if asked and others:
        raise InputError(
            f'{asked} does not apply to "{others[0].name}". Pass '
            "--method anova for each feature's adjusted effect and p-value, or --method posterior "
            "for the features that carry signal of their own."
        )
    if searching.learn and not any(selector.wraps for selector in others):
        raise InputError(
            f'the selector "{methods[0]}" ranks without a learner. Leave out --learn, or pass '
            "a method that wraps one, such as --method forward."
        )


def _side_by_side(listings: Mapping[str, Listing]) -> Listing:
    """A row for each feature that some method lists, by mean rank: the ranks, then all else."""
    places = {
        method: {feature: at for at, feature in enumerate(own["feature"])}
        for method, (own, _) in listings.items()
    }

    def standing(feature: str) -> tuple[int, str]:
        """The sort key: summed ranks. A feature that a method omits counts as coming next."""
        return sum(own.get(feature, len(own)) for own in places.values()), feature

    features = sorted(set().union(*places.values()), key=standing)
    columns: dict[str, list[Any]] = {"rank": list(range(1, len(features) + 1)), "feature": features}
    named = [(m, name) for m, (own, _) in listings.items() for name in own if name != "feature"]
    for method, name in sorted(named, key=lambda pair: pair[1] != "rank"):
        values, at = listings[method][0][name], places[method]
        columns[f"{method}_{name}"] = [values[at[f]] if f in at else None for f in features]
    notices = dict.fromkeys(notice for _, own in listings.values() for notice in own)
    order = note(
        "mean-rank", f"the features are in order of their mean rank by {listed(list(places), 20)}."
    )
    return columns, [*notices, order]


def _discovered(
    task: Task, method: str, options: Options, adjust: Sequence[str], fdr: float
) -> Listing:
    limit = feature_cap(task, options.searching)
    covariates = find_covariates(task, adjust, options.roles)
    if method == Posterior.name:
        columns, notices = claim_listing(task, covariates, fdr, options.seed)
    else:
        columns, notices = association_listing(task, covariates, fdr, method)
    columns = {name: column[:limit] for name, column in columns.items()}
    return {"rank": list(range(1, len(columns["feature"]) + 1)), **columns}, notices


def _selected(task: Task, method: str, options: Options) -> Listing:
    specification = _specify(task, method, options.searching)
    training = TrainingSet(task, task.rows, specification, options.seed)
    (contender,) = specification.contenders
    # Of the filters that come here with kept features, only `cox-score` has a test to add.
    kept = Covariates(task.keep)
    tested = np.setdiff1d(training.features, task.keep)
    path = training.path(contender)
    path = with_p_values(
        path, contender.selector, task.table, task.target, kept.columns(task), tested
    )
    columns = _columns(task, training, path, contender.sizes[0])
    if contender.selector.p_values == "search":
        columns = {_SEARCHED.get(name, name): column for name, column in columns.items()}
    return columns, list(_remarks(task, contender.selector, path))


def _specify(task: Task, method: str, searching: Searching) -> Specification:
    table, cap = task.table, feature_cap(task, searching)
    selector = find_selector(method, task.target.kind)
    large = table.n_rows * most_columns(table.schema) > MOST_CELLS
    width = budget_for(task, "thorough").width if large else None
    if isinstance(selector, SvmRfe) and not large and table.n_features <= _MOST_SINGLE_STEPS:
        selector = with_step(selector, 1)
    if isinstance(selector, Stability):
        selector = Stability(pairs=_PAIRS)
    limit = cap if width is None or searching.max_features else width
    contender = Contender(
        with_step(selector, searching.step), _learner(task, selector, searching), (limit,)
    )
    metric = find_metric(searching.metric, task.target)
    refuse_unweighted(task.target, metric, [(selector, contender.learner)])
    return Specification((contender,), metric, cap, "best", Budget(width=width))


def _learner(task: Task, selector: Selector, searching: Searching) -> Learner:
    if not selector.wraps:
        return Baseline()
    return find_learner(searching.learn[0] if searching.learn else "ridge", task.target.kind)


def _columns(
    task: Task, training: TrainingSet, path: SelectionPath, limit: int
) -> dict[str, list[Any]]:
    order, statistics = path.ranking[:limit], dict(path.statistics)
    if "screened_to" in path.settings and "fdr" in statistics:
        # The screen saw the target, so the features that it left out count among the tests.
        counted = np.nan_to_num(statistics["p_value"], nan=1.0)
        statistics["fdr"] = np.where(
            np.isnan(statistics["p_value"]), np.nan, benjamini_hochberg(counted)
        )
    columns: dict[str, list[Any]] = {
        "rank": list(range(1, len(order) + 1)),
        "feature": [task.table.schema.names[j] for j in order],
        **{name: values[order].tolist() for name, values in statistics.items()},
        **_by_size(path, len(order)),
    }
    if "direction" in columns:
        columns["direction"] = directions_in_words(task, training, order, columns["direction"])
    return columns


def _by_size(path: SelectionPath, rows: int) -> dict[str, list[Any]]:
    """On a nested path, the step that holds each row's feature and all above it."""
    if path.subsets is not None or path.scores is None:
        return {}
    per_step = {
        name: values
        for name, values in path.params.items()
        if values.ndim == 1 and name not in path.statistics
    }
    columns = {}
    for name, values in {**per_step, "optimistic_score": path.scores}.items():
        column = np.full(len(path.ranking) + 1, None)
        column[path.sizes] = values
        columns[name] = column[1 : rows + 1].tolist()
    return columns


def _remarks(task: Task, selector: Selector, path: SelectionPath) -> Iterator[Notice]:
    settings, method = dict(path.settings), selector.name
    if passed := settings.pop("screened_to", None):
        yield Notice(
            "screened",
            f"the table is too large to rank whole: {method} saw the {passed:,} of "
            f"{task.table.n_features:,} features with the highest F statistic.",
            severity="action",
        )
    yield from _on_p_values(task, selector, "p_value" in path.statistics)
    if settings:
        listed = ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in settings.items())
        yield note("settings", f"{method}: {listed}.")


def _on_p_values(task: Task, selector: Selector, given: bool) -> Iterator[Notice]:
    name = selector.name
    if selector.p_values == "search":
        if given:
            yield note(
                "selected-p-values",
                f"{name}'s p-values steered its search, each being the pick of many, so they are "
                "too small to report as tests. For p-values to report, pass --method anova.",
            )
    elif not given:
        why = "come in groups" if task.target.shares_units else "follow each other in time"
        yield Notice(
            "dependent-rows",
            f"{name}'s p-values are left out: they need independent rows, and these {why}. "
            "For p-values that allow for that, pass --method anova.",
            severity="action",
        )
    elif selector.p_values == "associations":
        yield from time_notices(task)
    elif len(task.keep):
        yield note(
            "unadjusted-p-values",
            f"{name}'s p-values test each feature alone, and are not adjusted for the kept "
            "features. For p-values that are, pass --method anova.",
        )


def directions_in_words(
    task: Task, training: TrainingSet, features: Ints, signs: Sequence[float]
) -> list[str]:
    """Such as `higher in tumour` or `G rarer in EI`; nothing for a sign of 0 or NaN."""
    data, words = training.data, []
    if task.target.event is not None:
        surplus = GrowingCox(data, training.places(task.keep)).likelihood.martingale_residuals
        data = replace(data, target=Target.of(surplus, 0))
    found = trends(data)
    for feature, place, sign in zip(features, training.places(features), signs, strict=True):
        if sign not in (1, -1):
            words.append("")
            continue
        level = None
        if (levels := task.table.schema.levels.get(feature)) is not None:
            code = training.encoder.level[found.columns[place]]
            level = "(blank)" if code == MISSING_LEVEL else levels[int(code)]
        label = task.classes[found.classes[place]] if task.classes else None
        words.append(direction_words(task, label, level, sign > 0))
    return words
