"""Status messages on stderr. This module is quick to import."""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache

from fewfold.kernels.compiling import watching_compilation


def say(text: str) -> None:
    """Print to stderr, and carry on if the terminal has gone away."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def announcing_compilation(quiet: bool) -> AbstractContextManager[None]:
    return nullcontext() if quiet else watching_compilation(_announce_compilation)


@cache  # Once in a process.
def _announce_compilation() -> None:
    say("Compiling routines that this machine has not run before. It can take a minute.")
