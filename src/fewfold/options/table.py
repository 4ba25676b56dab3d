"""The options that say how to read a table and what its columns are for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Reading:
    """How a file becomes a table."""

    missing: Sequence[str] = ()


@dataclass(frozen=True)
class Roles:
    """What each column is for."""

    id: str | None = None
    group: str | None = None
    time: str | None = None
    batch: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    categorical: Sequence[str] = ()
    task: str | None = None
    positive: Any = None
    log: bool = False
