"""How many processes a study gets: no more than there are cores, nor than fit in memory."""

from fewfold.engine.job import Setting
from fewfold.engine.machine import memory
from fewfold.errors import InputError
from fewfold.procedure.memory import job_bytes

_PROCESS_BYTES = 250_000_000  # Python with NumPy, SciPy and numba, before any data.


def crew_size(setting: Setting, asked: int | None) -> int:
    """Refuses a study that cannot fit. By default it takes only the memory that is free."""
    have, wanted = memory(), asked or _cores()
    if peak_bytes(setting, 1) > have.limit:
        raise InputError(
            f"this study needs about {amount(peak_bytes(setting, 1))} of memory, and only "
            f"{amount(have.limit)} can be had here. Use a larger machine, --scheduler, "
            "--effort quick, or a table with fewer rows or columns."
        )
    room = have.limit if asked else have.spare + _PROCESS_BYTES + _table_bytes(setting)
    fitting = next((n for n in range(wanted, 1, -1) if peak_bytes(setting, n) <= room), 1)
    if asked and fitting < asked:
        raise InputError(
            f"--jobs {asked} needs about {amount(peak_bytes(setting, asked))} of memory, and only "
            f"{amount(have.limit)} can be had here. Pass --jobs {fitting}, or leave it out."
        )
    return fitting


def peak_bytes(setting: Setting, processes: int) -> int:
    """The table is held once, and once more for all workers together."""
    each = _PROCESS_BYTES + job_bytes(setting.task, setting.specification)
    return min(processes, 2) * _table_bytes(setting) + processes * each


def amount(size: float) -> str:
    """`350 MB`, `4.2 GB`."""
    return f"{size / 1e6:.0f} MB" if size < 1e9 else f"{size / 1e9:,.1f} GB"


def _table_bytes(setting: Setting) -> int:
    return sum(task.table.nbytes for task in (setting.task, setting.test) if task is not None)


def _cores() -> int:
    from joblib import cpu_count  # It heeds CPU affinity and a container's quota.

    return int(cpu_count())
