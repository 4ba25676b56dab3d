"""A diagnostic that fails is reported, and the study goes on without it."""

from collections.abc import Callable
from typing import TypeVar

from fewfold.incidents import record

T = TypeVar("T")


def attempt(name: str, measure: Callable[[], T]) -> T | None:
    try:
        return measure()
    except MemoryError:
        raise  # A result must not depend on the machine's memory.
    except Exception as error:
        record("failed-diagnostic", f"{name} failed with {type(error).__name__}: {error}")
        return None
