"""What the delivered panel costs, and the held-out score at lower budgets.

Each point is the study as it would be with that --budget, on the same outer splits.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import TypedDict

import numpy as np

from fewfold.arrays import Ints
from fewfold.assessment.estimate import Estimate, EstimateJson, as_json, finite
from fewfold.assessment.held_out import held_out, resampling_method
from fewfold.assessment.intervals import difference, estimate
from fewfold.data.prices import Prices
from fewfold.data.task import Task
from fewfold.diagnostics.guard import guarded
from fewfold.diagnostics.reruns import Fold, Rerun, outer_folds, rerun_scores
from fewfold.execution.job import JobContext
from fewfold.ledger.records import Header, JobKind, Ledger
from fewfold.options import Searching
from fewfold.procedure.budget import ORDINARY_ROWS, WIDE_FEATURES
from fewfold.procedure.portfolio import specify
from fewfold.procedure.spending import lower_budgets
from fewfold.selection import SELECTORS


class Purchase(TypedDict):
    """A bundle, or a feature that is in none, with the panel's features that it pays for."""

    name: str
    cost: float | None
    features: list[str]


class CostPoint(TypedDict):
    """The procedure under one budget.

    budget: None for a delivered model that had none.
    cost, learner, features: of what it delivers on all rows.
    loss: how much worse it scores than the delivered procedure on the same splits.
    """

    budget: float | None
    cost: float
    learner: str
    features: list[str]
    estimate: EstimateJson | None
    loss: EstimateJson | None


class CostJson(TypedDict):
    """`cost` in result.json. A sum is None where one of its features has no cost.

    panel, kept, all_features: what the delivered, the kept and all features cost.
    bundles: what the panel pays for, dearest first.
    curve: by ascending budget, and then the delivered model; empty if no other budget was tried.
    """

    budget: float | None
    panel: float | None
    kept: float | None
    all_features: float | None
    bundles: list[Purchase]
    curve: list[CostPoint]


def curve_budgets(task: Task, options: Searching, panel: Ints | None = None) -> list[float]:
    """The budgets to try, given the delivered panel; or about as many, before it is known."""
    if task.prices is None or len(task.prices.unpriced) or not _wants_curve(task, options):
        return []
    top = task.prices.total() if options.budget is None else options.budget
    if panel is not None and len(panel) > len(task.keep):
        top = task.prices.total(panel)
    elif panel is not None and options.budget is None:
        return []
    # The same money may buy a better panel than the one that was chosen with no eye to cost.
    again = options.budget is None and top < task.prices.total()
    return lower_budgets(task, top) + [top] * again


def _wants_curve(task: Task, options: Searching) -> bool:
    named = [SELECTORS[name] for name in options.select if name != "none"]
    able = bool(named) == bool(options.select) and all(one.weighs_costs for one in named)
    small = task.table.n_rows <= ORDINARY_ROWS and task.table.n_features <= WIDE_FEATURES
    return able and options.size is None and (small or options.budget is not None)


@dataclass(frozen=True)
class BudgetJob:
    key: str
    budget: float
    fold: Fold

    def run(self, context: JobContext) -> Rerun | None:
        return guarded("the cost curve", lambda: self._rerun(context))

    def _rerun(self, context: JobContext) -> Rerun | None:
        own = specify(context.task, replace(context.searching, budget=self.budget))
        own = replace(own, metric=context.specification.metric)
        return self.fold.rerun(context, self.budget, context.task, own)


def budget_jobs(context: JobContext, ledger: Ledger) -> Iterator[BudgetJob]:
    if ledger.outer and ledger.header.contender is None:
        panel = ledger.final.delivered.model.features
        budgets = curve_budgets(context.task, context.searching, panel)
        for number, point in enumerate(product(budgets, [Fold(), *outer_folds(ledger.outer)])):
            yield BudgetJob(JobKind.BUDGET.key(number), *point)


def cost_summary(ledger: Ledger, own: Estimate | None) -> CostJson | None:
    """None without costs. `own` is the delivered procedure's held-out estimate."""
    header, model = ledger.header, ledger.final.delivered.model
    if (prices := Prices.of(header.info)) is None:
        return None
    budget, curve = header.options.get("budget"), list(_points(ledger, prices))
    if curve:
        curve.append(_point(header, prices, budget, model.learner, model.features, own, None))
    return {
        "budget": budget,
        "panel": finite(prices.total(model.features)),
        "kept": finite(prices.total(header.keep)),
        "all_features": finite(prices.total()),
        "bundles": _purchases(header, prices, model.features),
        "curve": curve,
    }


def _purchases(header: Header, prices: Prices, panel: Ints) -> list[Purchase]:
    found: dict[int, Purchase] = {}
    for j in panel.tolist():
        facts, name = header.info.of(j), str(header.features[j])
        empty: Purchase = {"name": facts["bundle"] or name, "cost": facts["cost"], "features": []}
        found.setdefault(int(prices.bundle[j]), empty)["features"].append(name)
    return sorted(found.values(), key=lambda one: -np.inf if one["cost"] is None else -one["cost"])


def _points(ledger: Ledger, prices: Prices) -> Iterator[CostPoint]:
    header, reruns = ledger.header, ledger.records(JobKind.BUDGET, Rerun)
    delivered = held_out(ledger, "procedure") if reruns else None
    for whole in (rerun for rerun in reruns if rerun.fold is None):
        scores, panel = (
            rerun_scores(header, ledger.outer, reruns, whole.change),
            whole.delivered.features,
        )
        assert panel is not None
        own = estimate(scores, resampling_method(ledger)) if scores else None
        loss = difference(delivered, scores) if delivered and scores else None
        yield _point(header, prices, float(whole.change), whole.learner, panel, own, loss)


def _point(
    header: Header,
    prices: Prices,
    budget: float | None,
    learner: str,
    panel: Ints,
    own: Estimate | None,
    loss: Estimate | None,
) -> CostPoint:
    return {
        "budget": budget,
        "cost": prices.total(panel),
        "learner": learner,
        "features": header.features[panel].tolist(),
        "estimate": as_json(own),
        "loss": as_json(loss),
    }
