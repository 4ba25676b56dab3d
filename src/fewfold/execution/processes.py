"""The parent's side of worker processes.

They are fresh interpreters, so they need no `__main__` guard and inherit no threads. Unlike a
library's pool they hold no semaphore or tracker that a SIGKILL would leave behind.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle

from fewfold.execution import accelerate
from fewfold.execution.job import Job, JobContext
from fewfold.execution.worker import receive, send
from fewfold.learners.fit_count import count_fits
from fewfold.ledger.records import Checkpoint

_THREAD_VARIABLES = [f"{name}_NUM_THREADS" for name in ("OMP", "OPENBLAS", "MKL", "BLIS")]
_ALIGNMENT = 64


class WorkerLost(Exception):
    """The process died, or could not take the study in."""


class SharedContext:
    """A context whose arrays go into one temporary file, once a worker wants them.

    The system removes the file when its last user ends, however that ends.

    name: the file's descriptor or, on Windows, its path.
    """

    def __init__(self, context: JobContext):
        self._buffers: list[pickle.PickleBuffer] = []
        self._pickled = cloudpickle.dumps(context, 5, self._buffers.append)
        self._message: bytes | None = None
        self._writing = threading.Lock()
        self._file = tempfile.TemporaryFile(prefix="fewfold-table-")  # noqa: SIM115
        self.name: int | str = self._file.name

    def message(self) -> bytes:
        """What a worker needs in order to rebuild the context from the file."""
        with self._writing:
            if self._message is None:
                try:
                    self._message = pickle.dumps((self._pickled, self.name, self._write()))
                except OSError:
                    self.close()  # The checkpoints may need the room.
                    raise
            return self._message

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

    def _write(self) -> list[tuple[int, int]]:
        spans, file = [], self._file
        for buffer in self._buffers:
            start = file.tell()
            spans.append((start, start + file.write(buffer.raw())))
            file.write(bytes(_ALIGNMENT - file.tell() % _ALIGNMENT))
        file.flush()
        return spans


class Worker:
    """One process, which runs one job at a time."""

    def __init__(self, shared: SharedContext):
        self._shared = shared
        environment = os.environ | dict.fromkeys([*_THREAD_VARIABLES, accelerate.VARIABLE], "1")
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(p).absolute()) for p in sys.path)
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "fewfold.execution.worker"],
            pass_fds=[shared.name] if isinstance(shared.name, int) else [],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the parent, which ends its workers.
        )

    def get_ready(self) -> None:
        self._ask(self._shared.message())

    def run(self, job: Job) -> Checkpoint | Exception:
        """The checkpoint, or the error with which the job failed."""
        outcome: Checkpoint | Exception = self._ask(cloudpickle.dumps(job))
        return outcome

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        """End the process and close its pipes. Only the thread that talks to it may call this."""
        self.kill()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()

    def _ask(self, message: bytes) -> Any:
        try:
            send(self._process.stdin, message)
            while isinstance(reply := pickle.loads(receive(self._process.stdout)), int):
                count_fits(reply)
        except (EOFError, OSError):  # Windows calls a broken pipe an invalid argument.
            raise WorkerLost("it was killed, perhaps for lack of memory") from None
        if isinstance(reply, str):
            raise WorkerLost(reply)
        return reply
