"""What a job is."""

import time
from dataclasses import dataclass
from typing import Any, Protocol

from fewfold.data.task import Task
from fewfold.incidents import collecting
from fewfold.ledger.records import Shard
from fewfold.procedure.specification import Specification


@dataclass(frozen=True)
class Setting:
    """What all of a study's jobs share, and so what a worker is sent once."""

    task: Task
    specification: Specification
    seed: int
    test: Task | None = None


class Job(Protocol):
    """A pure function of the setting, as a small frozen dataclass. Seeds follow from its key."""

    @property
    def key(self) -> str: ...

    def run(self, setting: Setting) -> Any:
        """A storable record."""


def execute(job: Job, setting: Setting) -> Shard:
    start = time.thread_time()
    with collecting() as incidents:
        record = job.run(setting)
    return Shard(record, dict(incidents), time.thread_time() - start)
