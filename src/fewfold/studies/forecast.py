"""What a study would do, and what that would take: the answer to `--dry-run`."""

import math
import textwrap
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

import numpy as np

from fewfold.arrays import Ints
from fewfold.assessment.fitting import ResampleJob
from fewfold.data.table import Table
from fewfold.diagnostics.summary import learning_curve_length
from fewfold.errors import counted
from fewfold.execution.job import JobContext, attempt_here
from fewfold.execution.memory import amount, peak_bytes, pool_size
from fewfold.execution.progress import duration
from fewfold.execution.scheduler import connected
from fewfold.kernels.compiling import watching_compilation
from fewfold.ledger.records import JobKind
from fewfold.options import Running
from fewfold.procedure.specification import Constraint, Specification
from fewfold.resampling import derive_seed, subsample
from fewfold.studies.plan import Plan
from fewfold.studies.timing import TimingTrial

_LONG_ENOUGH = 0.5  # Seconds, beside which loading the kernels hardly counts.
# A trial may take this share of the study's time, within these seconds.
_TRIAL_SHARE, _TRIAL_SECONDS = 0.05, (2.0, 15.0)
_FEWEST_ROWS, _FEWEST_FEATURES = 200, 250
_GROWTH = 3.0
_REPORT_SECONDS = 1.0
_show_plan: ContextVar[Callable[[str], None]] = ContextVar("show_plan", default=lambda plan: None)


@dataclass(frozen=True, repr=False)
class Forecast:
    """What a study would do, and what that would take. `dry_run=True` returns it.

    jobs: the most of each kind. saved: how many jobs the folder already holds.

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
        return f"{self._plan()}\n{self._cost()}"

    def _plan(self) -> str:
        jobs = ", ".join(
            ("up to " if kind == JobKind.PERMUTATION else "") + counted(count, JobKind(kind).label)
            for kind, count in self.jobs.items()
        )
        lines = {
            "Table": f"{counted(self.rows, 'row')}, {counted(self.features, 'feature')}",
            "Metric": self.metric,
            "Contenders": ", ".join(name.replace(" ", "\0") for name in self.contenders),
            "Jobs": f"{jobs}, then the diagnostics",
            "Saved": counted(self.saved, "job") + ", from an earlier run" if self.saved else "",
        }
        return _labelled(lines)

    def _cost(self) -> str:
        basis = "extrapolated from a part of the table" if self.extrapolated else "from a trial fit"
        lines = {
            "Time": f"about {duration(self.seconds)} on {counted(self.workers, 'core')} ({basis})",
            "Memory": f"about {amount(self.memory)}",
        }
        return _labelled(lines)


def _labelled(lines: Mapping[str, str]) -> str:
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


@contextmanager
def showing_plan(show: Callable[[str], None]) -> Iterator[None]:
    """Within this, a forecast gives `show` its plan before it times anything."""
    token = _show_plan.set(show)
    try:
        yield
    finally:
        _show_plan.reset(token)


def forecast(
    context: JobContext, plan: Plan, running: Running, saved: Collection[str], reading: float
) -> Forecast:
    """reading: the seconds that reading and checking the table took, as they will again."""
    if running.scheduler is None:
        workers = pool_size(context, running.jobs)
        memory = peak_bytes(context, workers)
    else:
        with connected(running.scheduler, context) as client:
            workers, memory = max(sum(client.nthreads().values()), 1), peak_bytes(context, 1)
    left = _all_jobs(plan, context) - Counter(map(JobKind.of, saved))
    folds = sum(count * kind.cost for kind, count in left.items())
    untimed = Forecast(
        rows=context.task.table.n_rows,
        features=context.task.table.n_features,
        metric=context.specification.metric.name,
        contenders=[contender.name for contender in context.specification.contenders],
        jobs={kind.value: count for kind, count in plan.expected_jobs().items()},
        saved=len(saved),
        workers=workers,
        seconds=math.nan,
        extrapolated=False,
        memory=memory,
    )
    _show_plan.get()(untimed._plan())
    fold, whole = seconds_per_fold(context, folds / workers)
    seconds = reading + fold * max(folds / workers, min(folds, 1)) + _REPORT_SECONDS
    return replace(untimed, seconds=seconds, extrapolated=not whole)


def _all_jobs(plan: Plan, context: JobContext) -> Counter[JobKind]:
    """The plan's jobs, and those of the later stages that take as long."""
    jobs = Counter(plan.expected_jobs())
    resamples = jobs[JobKind.OUTER] or jobs[JobKind.BOOTSTRAP]
    jobs[JobKind.LEARNING_CURVE] = learning_curve_length(
        plan.effort, context.task.target, resamples
    )
    jobs[JobKind.DISCOVERIES] = int(plan.discoveries is not None)
    return jobs


def seconds_per_fold(context: JobContext, folds: float) -> tuple[float, bool]:
    """The CPU time, and whether it was measured on the whole table rather than extrapolated.

    folds: the study's length in such folds, which says how long a trial is worth.
    """
    shapes = _shapes(context)
    timed: list[tuple[int, float]] = []
    for rows, features in shapes:
        spent, skipped = _time_when_loaded(context, rows, features, first=not timed)
        timed.append((rows * features, spent + skipped))
        if 1 < len(timed) < len(shapes):
            whole = extrapolate(timed[-2], timed[-1], math.prod(shapes[-1]))
            if _GROWTH * spent > np.clip(_TRIAL_SHARE * folds * whole, *_TRIAL_SECONDS):
                return whole, False
    return timed[-1][1], True


def _time_when_loaded(
    context: JobContext, rows: int, features: int, first: bool
) -> tuple[float, float]:
    """`_time`, taken again if it went into loading or compiling, which a study does only once."""
    compiled: list[None] = []
    with watching_compilation(lambda: compiled.append(None)):
        times = _time(context, rows, features)
    again = compiled or (first and times[0] < 2 * _LONG_ENOUGH)
    return _time(context, rows, features) if again else times


def extrapolate(smaller: tuple[int, float], larger: tuple[int, float], cells: int) -> float:
    """From two (cells, seconds): a line or, where time grows faster, at most a square."""
    (few, short), (many, long) = smaller, larger
    power = math.log(long / max(short, 1e-6)) / math.log(many / few)
    if power > 1:
        return long * math.pow(cells / many, min(power, 2))
    return long + max(long - short, 0) * (cells - many) / (many - few)


def _shapes(context: JobContext) -> list[tuple[int, int]]:
    """(rows, features), ascending to the whole table's."""
    table, specification = context.task.table, context.specification
    sizes = [c.sizes[-1] for c in specification.contenders if c.role != "all"]
    fewest_features = max(_FEWEST_FEATURES, 2 * max(*sizes, specification.budget.width or 0))
    fewest_rows = max(_FEWEST_ROWS, 20 * context.task.target.n_classes)
    shapes = [(table.n_rows, table.n_features)]
    while True:
        rows, features = shapes[-1]
        if features >= _GROWTH * fewest_features:
            shapes.append((rows, round(features / _GROWTH)))
        elif rows >= _GROWTH * fewest_rows:
            shapes.append((round(rows / _GROWTH), features))
        else:
            return shapes[::-1]


def _time(context: JobContext, rows: int, features: int) -> tuple[float, float]:
    """The seconds that a timing trial of one outer fold took, and those that it skipped."""
    task, share = context.task, rows / context.task.table.n_rows
    if features < task.table.n_features:
        spread = np.linspace(0, task.table.n_features - 1, features).astype(np.int64)
        chosen = np.union1d(spread, task.keep)
        task = replace(task, table=task.table.take(chosen), keep=np.searchsorted(chosen, task.keep))
    if share < 1:
        some = _some_rows(context, share)
        table = Table(task.table.values[some], task.table.schema)
        task = replace(task, table=table, target=task.target.take(some), ids=task.ids[some])
    specification = _shrunk(context.specification, task.table.n_features, share)
    trained = 1 - 1 / specification.budget.outer_folds
    split = subsample(task.target, trained, derive_seed(context.seed, "trial"))
    job = ResampleJob("trial", split, contenders=True, sizes=True, importance=True)
    trial = TimingTrial(_LONG_ENOUGH)
    done = attempt_here(job, JobContext(task, trial.of(specification), context.seed))
    return done.seconds, trial.skipped


def _some_rows(context: JobContext, share: float) -> Ints:
    """A share of the rows, spaced evenly through each class. No score of a trial is ever used."""
    strata = context.task.target.strata.y
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    steps = [np.linspace(0, len(m) - 1, max(round(share * len(m)), 10)) for m in members]
    picked = [m[step.astype(np.int64)] for m, step in zip(members, steps, strict=True)]
    return np.unique(np.concatenate(picked))


def _shrunk(specification: Specification, features: int, share: float) -> Specification:
    """The specification with its caps on rows scaled by `share`, for a trial on fewer rows."""
    budget = specification.budget
    searched = budget.search_rows and max(round(share * budget.search_rows), _FEWEST_ROWS)
    caps = {name: max(round(share * cap), _FEWEST_ROWS) for name, cap in budget.row_caps.items()}
    contenders = tuple(
        replace(c, sizes=(features,)) if c.role == "all" else c for c in specification.contenders
    )
    budget = replace(budget, search_rows=searched, row_caps=caps)
    return replace(specification, contenders=contenders, budget=budget, constraint=Constraint())
