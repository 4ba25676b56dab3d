"""One writer at a time."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewfold.errors import InputError
from fewfold.ledger.folder import LEDGER

if sys.platform == "win32":
    import msvcrt

    def _take(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _take(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


# Some cluster file systems are mounted without locks, and a study must still run there.
_UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder. The lock is the operating system's, so it ends with its process."""
    with (folder / LEDGER / ".lock").open("ab") as file:
        try:
            _take(file.fileno())
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise InputError(
                    f'"{folder}" is in use by another fewfold process. '
                    "Wait for it to end, or choose another folder."
                ) from None
        yield
