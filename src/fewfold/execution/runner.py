"""Run a plan's jobs, here or on a cluster, until its ledger is complete."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace

from fewfold.execution.job import Job, JobContext
from fewfold.execution.memory import pool_size
from fewfold.execution.messages import announcing_compilation, say
from fewfold.execution.pool import Finished, Run, alone, worker_pool
from fewfold.execution.progress import Pace, showing_progress
from fewfold.execution.scheduler import connected, on_cluster
from fewfold.kernels.compiling import watching_compilation
from fewfold.ledger.records import Checkpoint, JobKind, Ledger
from fewfold.options import Running


def run_jobs(
    ledger: Ledger,
    next_jobs: Callable[[], list[Job]],
    expected: Mapping[JobKind, int],
    context: JobContext,
    running: Running,
    save: Finished | None = None,
) -> None:
    """Run `next_jobs` until there are none, handing each checkpoint to `save` and to the ledger.

    expected: about how many jobs of each kind there will be, for the progress bar.
    """
    pace = Pace(expected, ledger.checkpoints, None if running.scheduler else time.monotonic())

    def finished(key: str, checkpoint: Checkpoint) -> None:
        if save is not None:
            save(key, checkpoint)
        ledger.checkpoints[key] = checkpoint
        pace.add(key, checkpoint, time.monotonic())

    if jobs := next_jobs():
        with (
            announcing_compilation(running.quiet),
            watching_compilation(pace.skip_timing),
            showing_progress(pace, running.quiet),
            _executor(context, running, finished) as run,
        ):
            while jobs:
                pace.expect(job.key for job in jobs)
                run(jobs)
                jobs = next_jobs()
    for key in sorted(ledger.checkpoints):  # The order in which jobs ended must leave no trace.
        ledger.checkpoints[key] = ledger.checkpoints.pop(key)


@contextmanager
def check_resources(running: Running, context: JobContext) -> Iterator[Running]:
    """Refuse a machine or a cluster that is unfit, before a folder is touched. Stays connected."""
    if running.scheduler is None:
        pool_size(context, running.jobs)
        yield running
    else:
        with connected(running.scheduler, context) as client:
            yield replace(running, scheduler=client)


def _executor(
    context: JobContext, running: Running, finished: Finished
) -> AbstractContextManager[Run]:
    if running.scheduler is not None:
        return on_cluster(running.scheduler, context, finished, running.quiet)
    size = 1 if running.jobs == 1 else pool_size(context, running.jobs)
    if size == 1:
        return nullcontext(alone(context, finished))
    eager = running.jobs is not None
    return worker_pool(context, size, eager, finished, lambda text: say(f"warning: {text}"))
