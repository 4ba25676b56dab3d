"""Which jobs a study runs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from fewfold.assessment.bootstrap import METHODS
from fewfold.assessment.external import test_job
from fewfold.assessment.feasibility import check_assessment, check_operating_point, check_sites
from fewfold.assessment.features import CorrelationsJob
from fewfold.assessment.fitting import FinalJob, ResampleJob
from fewfold.assessment.measures import measures_for
from fewfold.assessment.optimism import SelectThenValidateJob
from fewfold.assessment.panels import panel_jobs
from fewfold.assessment.permutation import permutation_jobs
from fewfold.assessment.size_curve import unchecked_size
from fewfold.assessment.stability import HalfSampleJob
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.diagnostics.bundles import bundle_jobs, compared_bundles
from fewfold.diagnostics.costs import budget_jobs, curve_budgets
from fewfold.diagnostics.discoveries import DiscoveriesJob
from fewfold.diagnostics.effects import EffectsJob
from fewfold.diagnostics.regression import RegressionJob, ruled_out
from fewfold.diagnostics.summary import diagnostic_jobs
from fewfold.errors import InputError
from fewfold.execution.job import Job, JobContext
from fewfold.ledger.records import JobKind, Ledger, PlanFacts
from fewfold.metrics import find_metric
from fewfold.options import Options
from fewfold.procedure.budget import Budget, budget_for
from fewfold.resampling import (
    Split,
    bootstraps,
    can_train,
    complementary_halves,
    derive_seed,
    fold_count,
    folds,
    repeated_folds,
    site_folds,
)
from fewfold.selection.discovery.covariates import DEFAULT_FDR, find_covariates

_MOST_PROFILED = 200


@dataclass(frozen=True)
class Plan:
    """How much resampling a study does. `assess` names the headline's method.

    budgets, bundles: about how many points the cost curve has; how many bundles are compared.
    """

    assess: str
    effort: str
    folds: int
    repeats: int
    replicates: int
    half_samples: int
    permutations: int
    discoveries: DiscoveriesJob | None = None
    budgets: int = 0
    bundles: int = 0

    @property
    def bootstrapped(self) -> bool:
        """Whether the headline comes from the bootstrap."""
        return self.assess in METHODS

    def facts(self, budget: Budget) -> PlanFacts:
        return {
            "assess": self.assess,
            "effort": self.effort,
            "folds": self.folds,
            "repeats": self.repeats,
            "replicates": self.replicates,
            "half_samples": self.half_samples,
            "permutations": self.permutations,
            "inner_folds": budget.inner_folds,
            "inner_repeats": budget.inner_repeats,
        }

    def expected_jobs(self) -> dict[JobKind, int]:
        """The most jobs of each kind that grow with the plan."""
        counts = {
            JobKind.FINAL: 1,
            JobKind.OUTER: self.folds * self.repeats,
            JobKind.BOOTSTRAP: self.replicates,
            JobKind.HALF_SAMPLE: self.half_samples,
            JobKind.BUDGET: self.budgets * (self.folds * self.repeats + 1),
            JobKind.BUNDLE: self.bundles * self.folds,
            JobKind.PERMUTATION: self.permutations + 1 if self.permutations else 0,
        }
        return {kind: count for kind, count in counts.items() if count}


def make_plan(task: Task, options: Options) -> Plan:
    """The study's plan. Refuses an assessment that does not fit the task."""
    asked, wanted = options.assessing, options.searching.effort != "quick"
    plan = _resampling_plan(task, options)
    if plan.repeats:
        bundles = compared_bundles(task.table.schema.info, task.keep, options.searching.size)
        budgets = curve_budgets(task, options.searching)
        plan = replace(plan, budgets=len(budgets), bundles=len(bundles))
    if not (wanted or asked.adjust or asked.fdr):
        return plan
    covariates = find_covariates(task, asked.adjust, options.roles)
    return replace(plan, discoveries=DiscoveriesJob(covariates, asked.fdr or DEFAULT_FDR))


def _resampling_plan(task: Task, options: Options) -> Plan:
    asked, effort, target = options.assessing, options.searching.effort, task.target
    check_assessment(target, task.classes, find_metric(options.searching.metric, target), asked)
    check_operating_point(task, options)
    budget = budget_for(task, effort)
    if target.sites is not None:
        return _site_plan(task, options, budget)
    both = effort == "thorough" and asked.assess != "none"
    plain = target.time is None and measures_for(target).can_bootstrap
    resampled = plain and (asked.bootstraps or both)
    repeats = 1 if target.time is not None else asked.repeats or budget.outer_repeats
    plan = Plan(
        asked.headline,
        effort,
        fold_count(target, budget.outer_folds),
        repeats if asked.headline == "cv" or both else 0,
        asked.replicates if resampled else 0,
        0 if asked.assess == "none" else budget.half_samples,
        asked.permutations,
    )
    if plan.repeats and not outer_splits(plan, task, options.seed):
        raise InputError(
            "no rows can be tested on a model of earlier ones. --time needs at least 3 distinct "
            "times and, with --group, groups that begin after others have."
        )
    return plan


def _site_plan(task: Task, options: Options, budget: Budget) -> Plan:
    """One round that leaves each site out, or folds of whole sites where there are many."""
    check_sites(task, options.assessing)
    target, assess = task.target, options.assessing.assess
    halves = all(can_train(target, half) for half in complementary_halves(target, 0, seed=0))
    return Plan(
        assess,
        options.searching.effort,
        folds=len(site_folds(target, seed=0)),
        repeats=int(assess == "cv"),
        replicates=0,
        half_samples=budget.half_samples if halves and assess == "cv" else 0,
        permutations=0,
    )


def outer_splits(plan: Plan, task: Task, seed: int) -> list[Split]:
    seed = derive_seed(seed, "outer")
    if task.target.sites is not None:
        return site_folds(task.target, seed) if plan.repeats else []
    splits = repeated_folds(task.target, plan.folds, plan.repeats, seed, steady=True)
    return _tunable(task.target, splits)


def _tunable(target: Target, splits: list[Split]) -> list[Split]:
    """The splits whose training rows have inner folds: not all of one unit or one time."""
    if target.time is None:
        return [split for split in splits if np.ptp(target.units[split.train]) > 0]
    return [split for split in splits if folds(target.take(split.train), 5, seed=0)]


def next_jobs(
    plan: Plan, context: JobContext, ledger: Ledger, kinds: Collection[JobKind] = tuple(JobKind)
) -> list[Job]:
    """The jobs of these kinds that can run now. None are left when the ledger is complete."""
    for stage in (_fits, _follow_ups, _descriptions):
        if jobs := [
            job
            for job in stage(plan, context, ledger)
            if job.key not in ledger.checkpoints and JobKind.of(job.key) in kinds
        ]:
            return jobs
    return []


def _fits(plan: Plan, context: JobContext, ledger: Ledger) -> Iterator[Job]:
    """The whole procedure: on all rows, and on each resample."""
    yield FinalJob(
        sizes=plan.assess != "none", apparent=plan.bootstrapped, contenders=plan.replicates > 0
    )
    for number, split in enumerate(outer_splits(plan, context.task, context.seed)):
        key, first = JobKind.OUTER.key(number), number < plan.folds
        yield ResampleJob(key, split, contenders=True, sizes=True, importance=first)
    seed, alone = derive_seed(context.seed, "bootstrap"), plan.repeats == 0
    target = context.task.target
    for number, split in enumerate(_tunable(target, bootstraps(target, plan.replicates, seed))):
        key, first = JobKind.BOOTSTRAP.key(number), alone and number < plan.folds
        yield ResampleJob(key, split, contenders=True, sizes=plan.bootstrapped, importance=first)


def _follow_ups(plan: Plan, context: JobContext, ledger: Ledger) -> Iterator[Job]:
    """The jobs that need the choice made on all rows."""
    final = ledger.final
    if final.leader is not None:
        if plan.repeats:
            splits = outer_splits(plan, context.task, context.seed)[: plan.folds]
            yield SelectThenValidateJob(final.leader, final.leader_features, tuple(splits))
        for number in range(plan.half_samples):
            yield HalfSampleJob(
                JobKind.HALF_SAMPLE.key(number), final.leader, len(final.leader_features)
            )
    if context.test is not None:
        yield test_job(final.delivered.model, context.test)
    if plan.discoveries:
        yield plan.discoveries
    yield from permutation_jobs(ledger)
    yield from budget_jobs(context, ledger)
    yield from bundle_jobs(ledger)


def _descriptions(plan: Plan, context: JobContext, ledger: Ledger) -> Iterator[Job]:
    final = ledger.final
    leading = final.leader_features if final.leader is not None else final.delivered.model.features
    if len(leading) and (final.leader is not None or len(leading) <= _MOST_PROFILED):
        chosen = leading[:_MOST_PROFILED]
        others = np.setdiff1d(
            np.concatenate([leading, *ledger.records(JobKind.HALF_SAMPLE, np.ndarray)]), leading
        )
        yield CorrelationsJob(chosen, others[: 10 * _MOST_PROFILED])
    if len(final.delivered.model.features):
        yield EffectsJob(final.delivered.model)
    if not ruled_out(ledger):
        yield RegressionJob.of(ledger)
    yield from panel_jobs(ledger, unchecked_size(ledger))
    yield from diagnostic_jobs(context, ledger)
