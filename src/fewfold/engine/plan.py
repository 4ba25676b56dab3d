"""Which jobs a study runs."""

from dataclasses import asdict, dataclass
from typing import Any

from fewfold.data.task import Task
from fewfold.engine.diagnosing import diagnostic_jobs
from fewfold.engine.fitting import FinalJob, ResampleJob
from fewfold.engine.job import Job, Setting
from fewfold.ledger.records import Ledger, job_key
from fewfold.options import Options
from fewfold.resampling import derive_seed, repeated_folds


@dataclass(frozen=True)
class Plan:
    """How much resampling a study does."""

    folds: int
    repeats: int
    effort: str

    def described(self) -> dict[str, Any]:
        return asdict(self)


def make_plan(task: Task, options: Options) -> Plan:
    repeats = {"quick": 1, "standard": 3, "thorough": 5}[options.searching.effort]
    return Plan(10, options.assessing.repeats or repeats, options.searching.effort)


def next_jobs(plan: Plan, setting: Setting, ledger: Ledger) -> list[Job]:
    """The jobs that can run now, given what the ledger holds. None are left when it is complete."""
    seed = derive_seed(setting.seed, "outer")
    splits = repeated_folds(setting.task.target, plan.folds, plan.repeats, seed)
    jobs: list[Job] = [FinalJob()]
    jobs += [ResampleJob(job_key("outer", n), split, True, True) for n, split in enumerate(splits)]
    if all(job.key in ledger.shards for job in jobs):
        jobs = diagnostic_jobs(setting, ledger, plan.effort)
    return [job for job in jobs if job.key not in ledger.shards]
