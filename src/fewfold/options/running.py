"""The options that say where and how a study's jobs run."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from fewfold.errors import InputError


@dataclass(frozen=True)
class Running:
    """Where the jobs run. Nothing here changes a result.

    jobs: processes that work at once. None, or -1 as in scikit-learn, means as many as help.
    scheduler: a Dask scheduler's address, or a `distributed.Client`.
    config: the study file that the options came from, if any.
    """

    jobs: int | None = None
    quiet: bool = False
    force: bool = False
    dry_run: bool = False
    scheduler: Any = None
    config: Any = None

    def __post_init__(self) -> None:
        if self.jobs == -1:
            object.__setattr__(self, "jobs", None)
        if self.jobs is not None and (not isinstance(self.jobs, Integral) or self.jobs < 1):
            raise InputError(
                f"--jobs must be a whole number, at least 1; got {self.jobs!r}. "
                "Leave it out to use every core."
            )
