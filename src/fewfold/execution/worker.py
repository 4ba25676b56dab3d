"""A worker process: `python -m fewfold.execution.worker` runs the jobs sent on stdin.

The first message names the file of the context's arrays, which all workers map rather than copy.
The end of stdin means that the parent is gone, however it went, and so the worker ends too.
"""

import mmap
import os
import pickle
import signal
import threading
import time
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from fewfold.execution.garbage import collect_seldom

_SECONDS_BETWEEN_COUNTS = 0.5
_replying = threading.Lock()


def send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8, "little"))
    pipe.write(message)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes:
    size = int.from_bytes(pipe.read(8), "little")
    message = pipe.read(size)
    if not size or len(message) < size:
        raise EOFError("the process ended")
    return message


def _listen(pipe: IO[bytes], inbox: SimpleQueue[bytes]) -> None:
    with suppress(EOFError, OSError):
        while True:
            inbox.put(receive(pipe))
    os._exit(0)


def _reply(pipe: IO[bytes], message: bytes) -> None:
    with _replying:
        send(pipe, message)


def _tell_fits(pipe: IO[bytes]) -> None:
    """Now and then, send the number of fits made since the last time."""
    from fewfold.learners.fit_count import fits_so_far

    told = 0
    with suppress(OSError):
        while True:
            time.sleep(_SECONDS_BETWEEN_COUNTS)
            if fresh := fits_so_far() - told:
                _reply(pipe, pickle.dumps(fresh))
                told += fresh


def _open_context(message: bytes) -> Any:
    pickled, name, spans = pickle.loads(message)
    sharing = getattr(os, "O_TEMPORARY", 0)  # Windows opens a temporary file only as such.
    with open(name, "rb", opener=lambda path, flags: os.open(path, flags | sharing)) as file:
        # Copy-on-write, not read-only: numba compiles every kernel again for read-only arrays.
        memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(pickled, buffers=[memory[start:end] for start, end in spans])


def _serve(inbox: SimpleQueue[bytes], replies: IO[bytes]) -> None:
    import cloudpickle

    from fewfold.errors import InputError, JobError
    from fewfold.execution.job import attempt, one_thread
    from fewfold.kernels.jit import prepare_runtime

    prepare_runtime()
    context = _open_context(inbox.get())
    _reply(replies, pickle.dumps(None))
    threading.Thread(target=_tell_fits, args=(replies,), daemon=True).start()
    while True:
        job = pickle.loads(inbox.get())
        one_thread()
        try:
            reply: Any = attempt(job, context)
        except (InputError, JobError) as error:
            reply = error
        _reply(replies, cloudpickle.dumps(reply))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    collect_seldom()
    # The pipes get descriptors of their own, out of the way of an estimator that prints.
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox = SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=(orders, inbox), daemon=True).start()
    try:
        _serve(inbox, replies)
    except Exception as error:
        with suppress(OSError):
            _reply(replies, pickle.dumps(f"{type(error).__name__}: {error}"))
    threading.Event().wait()  # The parent ends this process, by a signal or by going away.


if __name__ == "__main__":
    main()
