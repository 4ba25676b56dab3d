"""Garbage collection in the processes that are fewfold's own: the command and its workers."""

import atexit
import gc

# Python's own 700 goes through the libraries' objects again and again while they are imported,
# which takes a tenth of a quick study.
_OBJECTS_BETWEEN_COLLECTIONS = 30_000
_COLLECTIONS_BEFORE_A_SECOND_LOOK = 50


def collect_seldom() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, _COLLECTIONS_BEFORE_A_SECOND_LOOK)
    atexit.register(gc.freeze)  # Collecting numba's objects on the way out takes half a second.
