"""Run a plan's jobs on local workers until its ledger is complete."""

from collections.abc import Iterator, Sequence

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

from fewfold.engine.job import Job, Setting, execute
from fewfold.engine.plan import Plan, next_jobs
from fewfold.engine.progress import showing_progress
from fewfold.ledger.records import Ledger, Shard
from fewfold.options import Running

_SECONDS_WORTH_SHARING = 6.0


def complete(ledger: Ledger, plan: Plan, setting: Setting, running: Running) -> None:
    """Add a shard to the ledger for every job that it lacks."""
    with threadpool_limits(1), showing_progress(running.quiet) as show:
        while jobs := next_jobs(plan, setting, ledger):
            total = len(ledger.shards) + len(jobs)
            show(len(ledger.shards), total)
            for key, shard in _run(jobs, setting, running.jobs):
                ledger.shards[key] = shard
                show(len(ledger.shards), total)


def _run(jobs: Sequence[Job], setting: Setting, workers: int | None) -> Iterator[tuple[str, Shard]]:
    # The first job runs here: it fills the cache of compiled kernels before any worker wants it.
    key, shard = execute(jobs[0], setting)
    yield key, shard
    if workers is None:
        workers = cpu_count() if shard.seconds * len(jobs) > _SECONDS_WORTH_SHARING else 1
    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(workers, return_as="generator_unordered")
        yield from parallel(delayed(execute)(job, setting) for job in jobs[1:])
