"""Run one job, wherever that is: on one thread, and with a clear account of a failure."""

import _thread
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from threadpoolctl import ThreadpoolController

from fewfold.engine.failure import JobError
from fewfold.engine.job import Job, Setting, execute
from fewfold.errors import InputError
from fewfold.ledger.records import Shard

_SECONDS_BETWEEN_REMINDERS = 0.1


def attempt(job: Job, setting: Setting) -> Shard:
    """Raises only InputError and JobError, which any process can send to any other."""
    try:
        return execute(job, setting)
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


def attempt_here(job: Job, setting: Setting) -> Shard:
    """In the user's own process, whose thread pools are left as they were."""
    with one_thread(), _insisting_on_interrupts():
        return attempt(job, setting)


def one_thread() -> Any:
    """Limit BLAS and OpenMP; as a context manager, for a while. Threads would reorder sums."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(modules: int) -> Any:
    """Finding the pools takes milliseconds, and only an import can add one."""
    return ThreadpoolController()


@contextmanager
def _insisting_on_interrupts() -> Iterator[None]:
    """Ctrl-C must end the job, even if the job swallows it.

    numba turns an interrupt in a kernel into a SystemError, which looks like one failed fit.
    The job would go on, and its shard would hold a failure that never happened.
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
