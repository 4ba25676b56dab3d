import io
import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
import pytest

from fewfold.api.starting import prepare
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.errors import counted
from fewfold.execution import progress
from fewfold.execution.progress import Pace, duration, showing_progress
from fewfold.execution.runner import run_jobs
from fewfold.learners.ridge import Ridge
from fewfold.ledger.records import Checkpoint, JobKind, Ledger
from fewfold.options import Options, Running
from fewfold.studies import forecast as trial
from tests.small_study import FLAGS, reference, run, table
from tests.tables import as_frame, encoded, planted


def checkpoint(seconds):
    return Checkpoint(None, {}, seconds)


def test_time_left_allows_for_workers_job_kinds_and_a_slow_start():
    pace = Pace({JobKind.FINAL: 1, JobKind.OUTER: 10, JobKind.PERMUTATION: 5}, {})
    pace.add("final", checkpoint(60), now=60)
    assert pace.described(60) == "1 of 16 jobs done"
    for n in range(4):
        pace.add(f"outer-000{n}", checkpoint(10), now=65 + 5 * n)
    assert pace.seconds_left() == pytest.approx((6 * 10 + 5 * 8) / 2)
    pace.expect(["outer-0004", "naive"])
    assert pace.described(80) == "5 of 17 jobs done, about 50 s left"
    assert pace.described(90).endswith("about 40 s left")


def test_a_job_that_compiled_is_not_taken_for_typical():
    pace = Pace({JobKind.OUTER: 2, JobKind.HALF_SAMPLE: 11}, {})
    for now in (1, 2):
        pace.add(f"outer-{now}", checkpoint(1), now)
    pace.skip_timing()
    pace.add("half-0000", checkpoint(40), now=42)
    assert pace.seconds_left() < 1


def test_durations_are_rounded_to_what_can_be_known():
    texts = [duration(seconds) for seconds in (0.1, 44.4, 700, 12_600, 200_000)]
    assert texts == ["1 s", "44 s", "12 min", "3.5 h", "2.3 days"]


def test_plain_lines_grow_rare(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    show = progress.plain_lines(pace := Pace({JobKind.OUTER: 5000}, {}))
    for now in range(1, 5001):
        pace.add(f"outer-{now}", checkpoint(1), now)
        show()
    out, err = capsys.readouterr()
    assert not out and 200 < len(err.splitlines()) < 250
    assert err.startswith("After 5 s: 5 of 5,000 jobs done, about 83 min left\nAfter 10 s")


@dataclass(frozen=True)
class WaitingJob:
    """Makes a fit, and then waits for a file."""

    key: str
    file: Path
    data: Encoded

    def run(self, context):
        Ridge().fit(self.data, {"penalty": 1.0}, 0)
        for _ in range(6000):
            if self.file.exists():
                return
            time.sleep(0.01)
        raise TimeoutError


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_fits_of_running_jobs_are_shown(monkeypatch, tmp_path, jobs):
    """No job ends until a line has counted the fits of all of them, a worker's too."""
    file, ledger = tmp_path / "seen", Ledger(reference()._ledger.header)
    wanted = f"0 of {counted(jobs, 'job')} done, {counted(jobs, 'fit')}"
    monkeypatch.setattr(progress, "say", lambda line: wanted in line and file.touch())
    monkeypatch.setattr(progress, "_SHORTEST_SILENCE", 0.0)
    data = encoded(table())
    stages = iter([[WaitingJob(f"outer-{n}", file, data) for n in range(jobs)], []])
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    context = prepare(table(), "y", Options.of())
    run_jobs(ledger, lambda: next(stages), {}, context, Running(jobs=jobs))
    assert len(ledger.checkpoints) == jobs


@pytest.mark.parametrize("quiet", [False, True])
def test_a_terminal_gets_a_bar_unless_quiet(monkeypatch, quiet):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    with showing_progress(pace := Pace({JobKind.OUTER: 5}, {}), quiet):
        for now in (time.monotonic() - 1, time.monotonic()):
            pace.add(f"outer-{now}", checkpoint(1), now)
    assert not terminal.getvalue() if quiet else "about 3 s left" in terminal.getvalue()


def test_a_dry_run_prints_the_plan_and_writes_nothing(cli, tmp_path):
    table().to_csv(data := tmp_path / "table.csv", index=False)
    command = ("study", data, "--target", "y", *FLAGS, "--out", tmp_path / "study", "--dry-run")
    done = cli(*command)
    assert done.returncode == 0 and list(tmp_path.iterdir()) == [data]
    for text in ("40 rows", "anova + svm", "10 outer folds", "Time ", "Memory ", "MB"):
        assert text in done.stdout
    plan = json.loads(cli(*command, "--json").stdout)
    assert plan["jobs"]["outer"] == len(reference()._ledger.outer)
    assert plan["seconds"] > 0 and not plan["extrapolated"]


def test_a_slow_table_is_timed_in_parts(monkeypatch):
    shapes, attempt = [], trial.attempt_here

    def slow(job, context):
        attempt(job, context)
        shapes.append(context.task.table.values.shape)
        return checkpoint(context.task.table.values.size / 10_000)

    monkeypatch.setattr(trial, "attempt_here", slow)
    forecast = run(as_frame(*planted(600, 2_400)), keep="x777", dry_run=True)
    assert forecast.extrapolated and max(rows * width for rows, width in shapes) < 600 * 300
    assert 10 * 144 < forecast.seconds < 20 * 144


def test_extrapolation_follows_a_line_or_a_power():
    assert trial.extrapolate((1, 11), (3, 13), 100) == pytest.approx(110)
    assert trial.extrapolate((1, 1), (3, 9), 30) == pytest.approx(900)


def test_the_forecast_counts_the_learning_curve(monkeypatch):
    monkeypatch.setattr(trial, "attempt_here", lambda job, context: checkpoint(100.0))
    forecast = run(effort="standard", dry_run=True)
    folds = 1 + 30 + 20 * 0.05 + 8 * 0.4 + 0.5
    assert forecast.seconds == pytest.approx(100 * folds, rel=0.01)
