"""Choose the number of processes for a study, from the cores and the memory that are available."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from fewfold.errors import InputError
from fewfold.execution.job import JobContext
from fewfold.procedure.memory import job_bytes

_PROCESS_BYTES = 250_000_000  # Python with NumPy, SciPy and numba, before any data.
# Each version's folder, its files for the limit and the usage, and its names for cached files.
_CGROUP_V1 = (
    "memory",
    "memory.limit_in_bytes",
    "memory.usage_in_bytes",
    ("total_inactive_file", "total_active_file"),
)
_CGROUP_V2 = "", "memory.max", "memory.current", ("inactive_file", "active_file")


def pool_size(context: JobContext, asked: int | None) -> int:
    """The number of processes. By default they take only free memory. Raises if none fits."""
    have, wanted = memory(), asked or _cores()
    if peak_bytes(context, 1) > have.limit:
        raise InputError(
            f"this study needs about {amount(peak_bytes(context, 1))} of memory, and only "
            f"{amount(have.limit)} can be had here. Use a larger machine, --scheduler, "
            "--effort quick, or a table with fewer rows or columns."
        )
    room = have.limit if asked else have.spare + _PROCESS_BYTES + _table_bytes(context)
    fitting = next((n for n in range(wanted, 1, -1) if peak_bytes(context, n) <= room), 1)
    if asked and fitting < asked:
        raise InputError(
            f"--jobs {asked} needs about {amount(peak_bytes(context, asked))} of memory, and only "
            f"{amount(have.limit)} can be had here. Pass --jobs {fitting}, or leave it out."
        )
    return fitting


def peak_bytes(context: JobContext, processes: int) -> int:
    """The estimated peak memory. The table is held once, and once more for all workers."""
    each = _PROCESS_BYTES + job_bytes(context.task, context.specification)
    return min(processes, 2) * _table_bytes(context) + processes * each


def amount(size: float) -> str:
    """`2 kB`, `1.4 MB`, `350 MB`, `4.2 GB`."""
    if size < 999_500:
        return f"{size / 1e3:.0f} kB"
    return f"{size / 1e6:.{int(size < 1e7)}f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"


def _table_bytes(context: JobContext) -> int:
    return sum(task.table.nbytes for task in (context.task, context.test) if task is not None)


def _cores() -> int:
    from joblib import cpu_count  # It heeds CPU affinity and a container's quota.

    return int(cpu_count())


@dataclass(frozen=True)
class Memory:
    """The memory available, in bytes.

    limit: all that the machine has or, in a container or a batch job, allows.
    spare: what can be added now without pushing anything out.
    """

    limit: float
    spare: float


def memory(root: Path = Path("/")) -> Memory:
    machine, own = psutil.virtual_memory(), psutil.Process().memory_info().rss
    groups = list(_cgroups(root))
    limit = min([machine.total, *(limit for limit, _ in groups)])
    return Memory(
        limit, min([machine.available, limit - own, *(most - used for most, used in groups)])
    )


def _cgroups(root: Path) -> Iterator[tuple[int, int]]:
    """The limit of each group above this process that sets one, and what all its processes use."""
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, usage, cached = _CGROUP_V1 if controllers else _CGROUP_V2
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            home = root / "sys/fs/cgroup" / mount / folder
            # Cached files count as used, but give way to any process that needs the memory.
            stats = (line.partition(" ") for line in _lines(home / "memory.stat"))
            used = sum(_numbers(home / usage)) - sum(int(n) for key, _, n in stats if key in cached)
            yield from ((most, max(used, 0)) for most in _numbers(home / limit))


def _numbers(path: Path) -> list[int]:
    return [int(line) for line in _lines(path) if line.isdigit()]


def _lines(path: Path) -> list[str]:
    with suppress(OSError):
        return path.read_text(errors="replace").splitlines()
    return []
