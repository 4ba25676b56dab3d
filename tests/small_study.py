"""One small study that the tests of resuming, workers and the folder all compare with."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache

import psutil

import fewfold
from tests.tables import as_frame, planted

OPTIONS = {"select": "anova", "learn": "svm", "effort": "quick", "max_features": 4}
FLAGS = [text for name, v in OPTIONS.items() for text in (f"--{name.replace('_', '-')}", str(v))]


def table():
    """Multiples of 1/64, which a CSV holds exactly."""
    X, y = planted(rows=40, features=12)
    return as_frame((X * 64).round() / 64, y)


def run(frame=None, **options):
    given = {**OPTIONS, "jobs": 1, "quiet": True, **options}
    return fewfold.study(table() if frame is None else frame, "y", **given)


@cache
def reference():
    return run()


def without_source(result):
    """All that a file and a frame share. A file's model also stores how that file was read."""
    return result | {"source": None, "model": result["model"] | {"bytes": None}}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return found


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def python(*arguments, **settings):
    """A Python process that hears Ctrl-C, and is killed at the end if it still runs."""
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **settings}
    settings["env"] = {**os.environ, **settings.get("env", {})}
    # A background job ignores SIGINT, and a child would inherit that; it inherits no handler.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([sys.executable, *map(str, arguments)], **settings) as process:
        signal.signal(signal.SIGINT, before)
        try:
            yield process
        finally:
            process.kill()
