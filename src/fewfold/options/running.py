"""The options that say where and how a study's jobs run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Running:
    """Where the jobs run. Nothing here changes a result."""

    jobs: int | None = None
    quiet: bool = False
