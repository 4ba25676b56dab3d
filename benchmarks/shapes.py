"""Time and peak memory of a quick study on tall, very wide and sparse tables.

    python -m benchmarks.shapes [tall|wide|sparse ...] [--shrink N] [--jobs N] [--release REVISION]

Each shape runs at a tenth of its size and then in full, every run in a process of its own and,
without --jobs, on all cores. Memory is the proportional set size of that process and its workers,
the caller's own copy of the table included, so it needs Linux. --release, a git revision or the
folder of a checkout, runs the full size with that version too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from scipy.sparse import csr_array

from benchmarks.harness import print_header, print_row

SIZES = {
    "tall": ((20_000, 100), (200_000, 100)),
    "wide": ((500, 50_000), (500, 500_000)),
    "sparse": ((2_000, 100_000), (20_000, 100_000)),
}
USEFUL = 10
_TO_COMPILE = "tall", 1_500, 12


def numbers(rows, features):
    """Gaussian features, of which a few differ between two classes."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((rows, features)), rng.integers(2, size=rows)
    X[:, rng.choice(features, USEFUL, replace=False)] += 0.8 * y[:, None]
    return X, y


def words(rows, features, topics=20):
    """Word counts under Zipf's law. Topics tie words together; all lean a little to a class."""
    rng = np.random.default_rng(0)
    y, topic = rng.integers(2, size=rows), rng.integers(topics, size=rows)
    lean = rng.normal(0, 0.15, features)
    lean[rng.choice(200, USEFUL, replace=False)] = rng.choice([-2.0, 2.0], USEFUL)
    documents, tokens = [], []
    for t in range(topics):
        usual = rng.lognormal(size=features) / (np.arange(features) + 3)
        for label in (0, 1):
            members = np.flatnonzero((topic == t) & (y == label))
            documents.append(np.repeat(members, rng.lognormal(5.3, 0.5, len(members)).astype(int)))
            odds = usual * np.exp(lean * (label - 0.5))
            tokens.append(rng.choice(features, len(documents[-1]), p=odds / odds.sum()))
    cells = np.concatenate(documents), np.concatenate(tokens)
    return csr_array((np.ones(len(cells[0])), cells), shape=(rows, features)), y


def run_study(shape, rows, features, jobs):
    import fewfold

    X, y = (words if shape == "sparse" else numbers)(rows, features)
    start = time.perf_counter()
    study = fewfold.study(X, y, effort="quick", jobs=jobs or None, quiet=True)
    seconds = time.perf_counter() - start
    print(json.dumps([seconds, len(study.features), study.estimate.value]))


def measured(shape, rows, features, jobs, environment=None):
    """What `run_study` prints, with the CPU seconds and peak bytes of all its processes."""
    flags = map(str, ["--jobs", jobs, "--run", rows, features])
    command = [sys.executable, "-m", "benchmarks.shapes", shape, *flags]
    child, peak, cpu = psutil.Popen(command, stdout=subprocess.PIPE, env=environment), 0, {}
    while child.poll() is None:
        with suppress(psutil.NoSuchProcess):
            tree = [child, *child.children(recursive=True)]
            peak = max(peak, sum(process.memory_full_info().pss for process in tree))
            cpu.update({process.pid: sum(process.cpu_times()[:2]) for process in tree})
        time.sleep(0.5)
    if child.returncode:
        sys.exit(f"The {shape} study failed.")
    return *json.loads(child.stdout.read()), sum(cpu.values()), peak


def report(name, found, before=None):
    """Prints one run, and returns its CPU time."""
    seconds, chosen, accuracy, cpu, peak = found
    times = f"{seconds:.0f} s", f"{cpu:.0f} s", f"{cpu / before:.1f}x" if before else ""
    print_row(name, *times, f"{peak / 1e9:.2f} GB", f"{chosen:,}", f"{accuracy:.3f}")
    return cpu


def compare(shape, shrink, jobs, release):
    cpu = None
    for rows, features in SIZES[shape]:
        size = (rows, features // shrink) if shape == "wide" else (rows // shrink, features)
        cpu = report("{}, {:,} x {:,}".format(shape, *size), measured(shape, *size, jobs), cpu)
    if release:
        from benchmarks.quality import checkout, environment_for

        with tempfile.TemporaryDirectory() as scratch:
            environment = environment_for(checkout(release, Path(scratch)))
            measured(*_TO_COMPILE, 1, environment)
            report(f"the same with {release}", measured(shape, *size, jobs, environment), cpu)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="any of tall, wide and sparse; all by default")
    parser.add_argument("--shrink", type=int, default=1, help="divide every size by this")
    parser.add_argument("--jobs", type=int, default=0, help="the number of workers")
    parser.add_argument("--release", help="an earlier version to compare with")
    parser.add_argument("--run", type=int, nargs=2, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.run:
        run_study(asked.shapes[0], *asked.run, asked.jobs)
        return
    measured(*_TO_COMPILE, 1)
    print_header("table", "time", "CPU", "over the line above", "peak memory", "chosen", "accuracy")
    for shape in asked.shapes or SIZES:
        compare(shape, asked.shrink, asked.jobs, asked.release)


if __name__ == "__main__":
    main()
