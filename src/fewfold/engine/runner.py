"""Run a plan's jobs, here or on a cluster, until its ledger is complete."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from fewfold.engine.capacity import crew_size
from fewfold.engine.crew import Finished, Run, alone, crew
from fewfold.engine.job import Setting
from fewfold.engine.messages import announcing_compilation, say
from fewfold.engine.plan import Plan, next_jobs
from fewfold.engine.progress import Pace, showing_progress
from fewfold.engine.scheduler import connected, on_cluster
from fewfold.kernels.compiling import watching_compilation
from fewfold.ledger.records import Ledger, Shard
from fewfold.options import Running


def complete(
    ledger: Ledger, plan: Plan, setting: Setting, running: Running, save: Finished | None = None
) -> None:
    """Add a shard to the ledger for every job that it lacks, handing each to `save` first."""
    pace = Pace(plan.expected_jobs(), ledger.shards)

    def finished(key: str, shard: Shard) -> None:
        if save is not None:
            save(key, shard)
        ledger.shards[key] = shard
        pace.add(key, shard, time.monotonic())
        show()

    if jobs := next_jobs(plan, setting, ledger):
        with (
            announcing_compilation(running.quiet),
            watching_compilation(pace.distrust),
            showing_progress(pace, running.quiet) as show,
            _workplace(setting, running, finished) as run,
        ):
            while jobs:
                pace.expect(job.key for job in jobs)
                run(jobs)
                jobs = next_jobs(plan, setting, ledger)
    for key in sorted(ledger.shards):  # The order in which jobs ended must leave no trace.
        ledger.shards[key] = ledger.shards.pop(key)


@contextmanager
def vetted(running: Running, setting: Setting) -> Iterator[Running]:
    """Refuse a machine or a cluster that is unfit, before a folder is touched. Stays connected."""
    if running.scheduler is None:
        crew_size(setting, running.jobs)
        yield running
    else:
        with connected(running.scheduler, setting) as client:
            yield replace(running, scheduler=client)


def _workplace(
    setting: Setting, running: Running, finished: Finished
) -> AbstractContextManager[Run]:
    if running.scheduler is not None:
        return on_cluster(running.scheduler, setting, finished, running.quiet)
    size = 1 if running.jobs == 1 else crew_size(setting, running.jobs)
    if size == 1:
        return nullcontext(alone(setting, finished))
    eager = running.jobs is not None
    return crew(setting, size, eager, finished, lambda text: say(f"warning: {text}"))
