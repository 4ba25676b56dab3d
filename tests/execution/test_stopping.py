"""Real processes, stopped by real signals."""

import json
import os
import signal
import sys

import psutil
import pytest

import fewfold
from fewfold import InputError
from tests.small_study import (
    FLAGS,
    OPTIONS,
    ended,
    python,
    reference,
    run,
    table,
    wait_until,
    without_source,
)

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")

# The command line, made to stand still as it is about to put a named file in place.
PAUSING = """
import sys, time
from pathlib import Path
from fewfold.cli import main

move, name = Path.replace, sys.argv.pop(1)
def pausing(draft, path):
    if path.name == name:
        print("paused", flush=True)
        time.sleep(300)
    return move(draft, path)
Path.replace = pausing
main()
"""


@pytest.fixture
def command(tmp_path):
    reference()
    table().to_csv(data := tmp_path / "table.csv", index=False)
    return ("study", data, "--target", "y", *FLAGS, "--out", tmp_path / "study")


def test_a_study_killed_at_several_points_ends_as_an_unbroken_one(command, tmp_path, cli):
    folder, saved, env = tmp_path / "study", {}, {"TMPDIR": str(tmp_path)}
    for name, jobs in (("outer-0004.npz", 2), ("half-0003.npz", 1), ("model.npz", 1)):
        with python("-c", PAUSING, name, *command, "--jobs", jobs, env=env) as process:
            assert process.stdout.readline() == "paused\n"
            with pytest.raises(InputError, match="in use by another fewfold process"):
                run(out=folder)
            workers = wait_until(psutil.Process(process.pid).children) if jobs > 1 else []
            process.kill()
            wait_until(lambda workers=workers: all(map(ended, workers)))
        with pytest.raises(InputError, match="command again"):
            fewfold.load(folder)
        now = {path: path.stat().st_mtime_ns for path in folder.glob("ledger/*-*.npz")}
        assert now.items() > saved.items()
        saved = now
    done = cli(*command, "--json")
    assert done.returncode == 0 and "Continuing from the" in done.stderr
    assert done.stdout == (folder / "result.json").read_text()
    assert without_source(json.loads(done.stdout)) == without_source(reference().result)
    assert not list(tmp_path.glob("fewfold-table-*"))


@posix
def test_ctrl_c_ends_the_workers_and_says_how_to_continue(command):
    with python("-c", PAUSING, "final.npz", *command, "--jobs", 2, process_group=0) as process:
        assert process.stdout.readline() == "paused\n"
        workers = wait_until(psutil.Process(process.pid).children)
        os.killpg(process.pid, signal.SIGINT)
        error = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "Traceback" not in error
    assert error.endswith("Run the same command to continue.\n")
    wait_until(lambda: all(map(ended, workers)))


SHARING = """
from fewfold.execution.processes import SharedContext
message = SharedContext.message
SharedContext.message = lambda shared: (message(shared), open("shared", "w").close())[0]
"""


def test_a_sigterm_to_parent_and_workers_leaves_no_copy_of_the_table(command, tmp_path):
    """As at a batch system's time limit. The workers go first, so that none can tidy up."""
    (temporary := tmp_path / "temporary").mkdir()
    arguments = ("-c", SHARING + PAUSING, "final.npz", *command, "--jobs", 2)
    with python(*arguments, cwd=tmp_path, env={"TMPDIR": str(temporary)}) as process:
        assert process.stdout.readline() == "paused\n"
        parent = psutil.Process(process.pid)
        everyone = [*wait_until(lambda: parent.children(recursive=True)), parent]
        wait_until((tmp_path / "shared").exists)
        for one in everyone:
            one.terminate()
        wait_until(lambda: all(map(ended, everyone)))
    assert not list(temporary.iterdir())


STUCK = """
import hashlib, typer
from fewfold.cli.stopping import stoppable

def stuck():
    print("stuck", flush=True)
    hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)

def chatty():
    for _ in range(100_000):
        print("a line of results")

typer.run(stoppable({}, lambda out: "Interrupted."))
"""


@posix
def test_ctrl_c_does_not_wait_for_compiled_code():
    with python("-c", STUCK.format("stuck")) as process:
        process.stdout.readline()
        busy = psutil.Process(process.pid).cpu_times
        start = busy().user
        wait_until(lambda: busy().user > start + 0.05)
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, "Interrupted.\n")


@posix
def test_a_closed_pipe_ends_the_command_quietly():
    with python("-c", STUCK.format("chatty")) as process:
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (141, "")


UNGUARDED = """
import os, sys, time
from pathlib import Path
import numpy as np, pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
import fewfold

PARENT = os.getpid()
print("started")

class Nearest(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        if os.getpid() != PARENT:
            Path("helped").touch()
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == k].mean(axis=0) for k in self.classes_])
        return self

    def predict(self, X):
        return self.classes_[((X[:, None] - self.means_) ** 2).sum(axis=2).argmin(axis=1)]

from fewfold.execution import pool
attempt = pool.attempt_here
def patient(job, context):
    while not Path("helped").exists():
        time.sleep(0.01)
    return attempt(job, context)
pool.attempt_here = patient

options = {options} | {{"learn": Nearest(), "quiet": True}}
results = [fewfold.study("table.csv", "y", jobs=jobs, **options).result for jobs in (2, 1)]
print(results[0] == results[1], results[0]["estimate"]["value"] > 0.6)
"""


def test_a_script_needs_no_guard_and_may_define_its_estimator(command, tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED.format(options=OPTIONS))
    with python("script.py", cwd=tmp_path) as process:
        assert process.communicate(timeout=240) == ("started\nTrue True\n", "")
