"""Wall time of the default study of colon_alon with one process and with two.

It needs two idle cores. A first, shorter study compiles the kernels.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial

import fewfold
from benchmarks.harness import data_folder, print_header, print_row


def library(table, jobs, **options):
    return fewfold.study(table, "tissue", jobs=jobs, quiet=True, **options).result


def command(table, jobs):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--target", "tissue", "--jobs", str(jobs), "--quiet", "--json", "--out", folder]
        arguments = [sys.executable, "-m", "fewfold", "study", table, *flags]
        return subprocess.run(arguments, check=True, capture_output=True).stdout


def wall_seconds(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def main():
    table = data_folder() / "colon_alon.csv.gz"
    library(table, 1, repeats=1)
    print_header("colon_alon", "one worker, s", "two workers, s", "ratio", "same result")
    for name, run in {
        "`fewfold.study`": partial(library, table),
        "`fewfold study --out`, with start-up and the report": partial(command, table),
    }.items():
        (one, first), (two, second) = (wall_seconds(partial(run, jobs)) for jobs in (1, 2))
        print_row(name, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", first == second)


if __name__ == "__main__":
    main()
