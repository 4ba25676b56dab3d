"""The job protocol, and running one job: on one thread, with a clear error if it fails."""

import _thread
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

from threadpoolctl import ThreadpoolController

from fewfold.data.task import Task
from fewfold.errors import InputError, JobError
from fewfold.execution import accelerate  # noqa: F401  It registers itself with threadpoolctl.
from fewfold.fit_warnings import collecting
from fewfold.ledger.records import Checkpoint
from fewfold.options import Searching
from fewfold.procedure.specification import Specification

_SECONDS_BETWEEN_REMINDERS = 0.1


@dataclass(frozen=True)
class JobContext:
    """The data that all of a study's jobs share. A worker is sent it once.

    searching: the options behind `specification`, for a job that changes one.
    """

    task: Task
    specification: Specification
    seed: int
    test: Task | None = None
    searching: Searching = field(default_factory=Searching)


class Job(Protocol):
    """A pure function of the context, as a small frozen dataclass. Seeds follow from its key."""

    @property
    def key(self) -> str: ...

    def run(self, context: JobContext) -> Any:
        """A storable record."""


def execute(job: Job, context: JobContext) -> Checkpoint:
    start = time.thread_time()
    with collecting() as fit_warnings:
        record = job.run(context)
    return Checkpoint(record, dict(fit_warnings), time.thread_time() - start)


def attempt(job: Job, context: JobContext) -> Checkpoint:
    """Run the job. Raises only InputError and JobError, which pickle between any processes."""
    try:
        return execute(job, context)
    except InputError as error:
        raise InputError(str(error)) from error
    except MemoryError as error:
        raise InputError(
            f'the job "{job.key}" ran out of memory. Pass a smaller --jobs, or use a larger '
            "machine."
        ) from error
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise JobError(
            f'the job "{job.key}" failed in {place.name} ({Path(place.filename).name}, line '
            f"{place.lineno}): {type(error).__name__}: {error}",
            "".join(traceback.format_exception(error)),
        ) from error


def attempt_here(job: Job, context: JobContext) -> Checkpoint:
    """Run the job in the user's own process, and then restore its thread pools."""
    with one_thread(), _insisting_on_interrupts():
        return attempt(job, context)


def one_thread() -> Any:
    """Limit BLAS and OpenMP to one thread, since more would reorder sums. A context manager too."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding the pools takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def _insisting_on_interrupts() -> Iterator[None]:
    """Ctrl-C must end the job, even if the job swallows it.

    numba turns an interrupt in a kernel into a SystemError, which looks like one failed fit.
    The job would go on, and its checkpoint would hold a failure that never happened.
    """
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    reminders: list[threading.Timer] = []
    running = True

    def interrupt(*_: Any) -> None:
        if running:
            reminders.append(threading.Timer(_SECONDS_BETWEEN_REMINDERS, _thread.interrupt_main))
            reminders[-1].start()
            raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGINT, interrupt)
        yield
    finally:
        running = False
        for reminder in reminders:
            reminder.cancel()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if reminders:
            raise KeyboardInterrupt from None
