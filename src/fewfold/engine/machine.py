"""The memory that this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Memory:
    """Bytes, infinite where the system does not say.

    limit: all that the machine has or, in a container or a batch job, allows.
    spare: what can be added now without pushing anything out.
    """

    limit: float
    spare: float


def memory(root: Path = Path("/")) -> Memory:
    machine = _kilobyte_fields(root / "proc/meminfo")
    limit = min([machine.get("MemTotal") or _physical(), *_cgroup_limits(root)])
    own = _kilobyte_fields(root / "proc/self/status").get("VmRSS", 0)
    return Memory(limit, min(machine.get("MemAvailable", math.inf), limit - own))


def _physical() -> float:
    with suppress(AttributeError, ValueError):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return math.inf


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Any group above this process can set one, under either version of the interface."""
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, name = ("memory", "memory.limit_in_bytes") if controllers else ("", "memory.max")
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            values = _lines(root / "sys/fs/cgroup" / mount / folder / name)
            yield from (int(value) for value in values if value.isdigit())


def _kilobyte_fields(path: Path) -> dict[str, int]:
    rows = (line.split() for line in _lines(path) if line.endswith(" kB"))
    return {row[0].rstrip(":"): 1024 * int(row[1]) for row in rows}


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return path.read_text(errors="replace").splitlines()
    return []
