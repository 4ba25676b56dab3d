"""Say how far a study has come: a bar on a terminal, and else a plain line now and then."""

import statistics
import sys
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext

from fewfold.errors import counted
from fewfold.execution.messages import say
from fewfold.learners.fit_count import fits_so_far
from fewfold.ledger.records import Checkpoint, JobKind

_SECONDS_A_TICK = 0.25
_SHORTEST_SILENCE, _LONGEST_SILENCE, _LINES_AT_FIRST = 5.0, 300.0, 60


def duration(seconds: float) -> str:
    """`40 s`, `12 min`, `3.5 h`, `2.1 days`."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.1f} days"


class Pace:
    """Counts the jobs done and to come, and estimates the time left.

    began: when the first job starts, unless it may be queued.
    lock: held while the counts change, and by another thread while it reads them.
    """

    def __init__(
        self,
        expected: Mapping[JobKind, int],
        saved: Mapping[str, Checkpoint],
        began: float | None = None,
    ):
        self.lock, self._fits_before = threading.Lock(), fits_so_far()
        self._expected, self._done = Counter(expected), Counter[JobKind]()
        self._timed: dict[JobKind, deque[float]] = defaultdict(lambda: deque(maxlen=25))
        self._last = began
        self._work = self._elapsed = 0.0
        for key, checkpoint in saved.items():
            self._done[JobKind.of(key)] += 1
            self._timed[JobKind.of(key)].append(checkpoint.seconds)

    @property
    def done(self) -> int:
        return self._done.total()

    @property
    def total(self) -> int:
        return (self._expected | self._done).total()

    def expect(self, keys: Iterable[str]) -> None:
        """These jobs are next. Some kinds are only known once others have finished."""
        with self.lock:
            self._expected |= self._done + Counter(map(JobKind.of, keys))

    def add(self, key: str, checkpoint: Checkpoint, now: float) -> None:
        with self.lock:
            self._done[JobKind.of(key)] += 1
            if self._last is not None:
                self._timed[JobKind.of(key)].append(checkpoint.seconds)
                self._work += checkpoint.seconds
                self._elapsed += now - self._last
            self._last = now

    def skip_timing(self) -> None:
        """Skip the timing of the next job to end, which had to compile."""
        with self.lock:
            self._last = None

    def seconds_left(self) -> float | None:
        if not self._work:
            return None
        typical = {kind: statistics.median_low(seconds) for kind, seconds in self._timed.items()}
        guide = max(typical, key=lambda kind: (kind.cost, self._done[kind]))
        unit = typical[guide] / guide.cost
        left = self._expected - self._done
        work = sum(n * typical.get(kind, unit * kind.cost) for kind, n in left.items())
        return work * self._elapsed / self._work

    def described(self, now: float) -> str:
        """The jobs done and the time left. The count of fits moves while a long job runs."""
        parts = [f"{self.done:,} of {counted(self.total, 'job')} done"]
        if fits := fits_so_far() - self._fits_before:
            parts.append(counted(fits, "fit"))
        if (left := self.seconds_left()) is not None:
            # Running jobs use up the estimate, but one that overruns must not bring it to nothing.
            since = 0.0 if self._last is None else now - self._last
            parts.append(f"about {duration(max(left - since, left / 4))} left")
        return ", ".join(parts)


@contextmanager
def showing_progress(pace: Pace, quiet: bool) -> Iterator[None]:
    """Show `pace` from a thread of its own, so that a long job does not hold it still."""
    if quiet:
        yield
        return
    over = threading.Event()
    with _bar(pace) if sys.stderr.isatty() else nullcontext(plain_lines(pace)) as show:

        def tick() -> None:
            while not over.wait(_SECONDS_A_TICK):
                with pace.lock:
                    show()

        ticking = threading.Thread(target=tick, daemon=True)
        ticking.start()
        try:
            yield
        finally:
            over.set()
            ticking.join()
            show()


@contextmanager
def _bar(pace: Pace) -> Iterator[Callable[[], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("Studying", BarColumn(16), TimeElapsedColumn(), "{task.description}")
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False
    ) as bar:
        line = bar.add_task(pace.described(time.monotonic()), total=pace.total, completed=pace.done)
        # The bar's clock stops for good when it is full, and a further stage may follow.
        yield lambda: bar.update(
            line,
            description=pace.described(time.monotonic()),
            completed=pace.done,
            total=pace.total + 0.01,
            refresh=True,
        )


def plain_lines(pace: Pace) -> Callable[[], None]:
    """A function that prints a line if one is due. The gaps grow, to keep a long log short."""
    began = last = time.monotonic()

    def show() -> None:
        nonlocal last
        now = time.monotonic()
        gap = min(max(_SHORTEST_SILENCE, (now - began) / _LINES_AT_FIRST), _LONGEST_SILENCE)
        if now - last >= gap and pace.done < pace.total:
            say(f"After {duration(now - began)}: {pace.described(now)}")
            last = now

    return show
