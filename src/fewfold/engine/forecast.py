"""What a study would do, and what that would take: the answer to `--dry-run`."""

import textwrap
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from fewfold.engine.capacity import amount, crew_size, peak_bytes
from fewfold.engine.job import Setting
from fewfold.engine.plan import Plan
from fewfold.engine.progress import duration, usual_cost
from fewfold.engine.scheduler import connected
from fewfold.engine.trial import seconds_per_fold
from fewfold.errors import counted
from fewfold.ledger.records import kind_of
from fewfold.options import Running

_KINDS = {
    "final": "fit on all rows",
    "outer": "outer fold",
    "bootstrap": "bootstrap sample",
    "half": "half-sample",
    "permutation": "permutation",
}


@dataclass(frozen=True, repr=False)
class Forecast:
    """jobs: the most of each kind. saved: how many jobs the folder already holds.

    seconds: wall time for the rest, on `workers` cores. memory: peak bytes on one machine.
    extrapolated: whether the time comes from a part of the table.
    """

    rows: int
    features: int
    metric: str
    contenders: list[str]
    jobs: dict[str, int]
    saved: int
    workers: int
    seconds: float
    extrapolated: bool
    memory: int

    def __repr__(self) -> str:
        jobs = ", ".join(
            ("up to " if kind == "permutation" else "") + counted(count, _KINDS.get(kind, kind))
            for kind, count in self.jobs.items()
        )
        basis = "extrapolated from a part of the table" if self.extrapolated else "from a trial fit"
        lines = {
            "Table": f"{counted(self.rows, 'row')}, {counted(self.features, 'feature')}",
            "Metric": self.metric,
            "Contenders": ", ".join(name.replace(" ", "\0") for name in self.contenders),
            "Jobs": f"{jobs}, then the diagnostics",
            "Saved": counted(self.saved, "job") + ", from an earlier run" if self.saved else "",
            "Time": f"about {duration(self.seconds)} on {counted(self.workers, 'core')} ({basis})",
            "Memory": f"about {amount(self.memory)}",
        }
        return "\n".join(
            textwrap.fill(
                text,
                100,
                initial_indent=f"{label:14}",
                subsequent_indent=" " * 14,
                break_on_hyphens=False,
            ).replace("\0", " ")
            for label, text in lines.items()
            if text
        )


def forecast(setting: Setting, plan: Plan, running: Running, saved: Collection[str]) -> Forecast:
    if running.scheduler is None:
        workers = crew_size(setting, running.jobs)
        memory = peak_bytes(setting, workers)
    else:
        with connected(running.scheduler, setting) as client:
            workers, memory = max(sum(client.nthreads().values()), 1), peak_bytes(setting, 1)
    fold, whole = seconds_per_fold(setting)
    left = Counter(plan.expected_jobs()) - Counter(map(kind_of, saved))
    folds = sum(count * usual_cost(kind) for kind, count in left.items())
    return Forecast(
        rows=setting.task.table.n_rows,
        features=setting.task.table.n_features,
        metric=setting.specification.metric.name,
        contenders=[contender.name for contender in setting.specification.contenders],
        jobs=plan.expected_jobs(),
        saved=len(saved),
        workers=workers,
        seconds=fold * max(folds / workers, min(folds, 1)),
        extrapolated=not whole,
        memory=memory,
    )
