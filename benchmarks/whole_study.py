"""The whole command on colon_alon, report included, against one SVM-RFE pass of scikit-learn's.

    python -m benchmarks.whole_study [RELEASE]

It also times start-up, the first run's compilation, and one fit of the default procedure on tables
of many classes. RELEASE, a git revision or the folder of a checkout, makes those fits too.
"""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import data_folder, print_header, print_row
from benchmarks.quality import ROOT, checkout, environment_for
from benchmarks.svm_rfe import measure


def seconds(*arguments, **environment):
    """The CPU time of a Python command and of its workers."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command, environment = [sys.executable, *map(str, arguments)], os.environ | environment
    subprocess.run(command, check=True, capture_output=True, env=environment)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def study(effort, cache):
    with tempfile.TemporaryDirectory() as out:
        flags = ["--target", "tissue", "--effort", effort, "--jobs", 1, "--out", out]
        table = data_folder() / "colon_alon.csv.gz"
        return seconds("-m", "fewfold", "study", table, *flags, NUMBA_CACHE_DIR=cache)


def one_fit(root, name):
    script = f"from benchmarks.quality_fits import timed; print(timed({name!r}))"
    return float(subprocess.check_output([sys.executable, "-c", script], env=environment_for(root)))


def single_fits(release=None):
    print_header("table", "one fit", *["earlier release", "ratio"] * bool(release))
    with tempfile.TemporaryDirectory() as scratch:
        earlier = release and checkout(release, Path(scratch))
        for name in ("digits", "wsd_serve", "warpar10p"):
            now, then = one_fit(ROOT, name), earlier and one_fit(earlier, name)
            print_row(
                name, f"{now:.1f} s", *([f"{then:.1f} s", f"{then / now:.1f}x"] if then else [])
            )


def main(release=None):
    compileall.compile_dir(ROOT / "src", quiet=1)  # As pip does when it installs.
    peer = measure("colon_alon")[2]
    print(f"scikit-learn's pass takes {peer:.0f} s, estimated from evenly spaced steps.\n")
    print_header("effort", "CPU", "of that pass", "first run adds", "kernels compiled")
    for effort in ("quick", "standard"):
        with tempfile.TemporaryDirectory() as cache:
            first, second = study(effort, cache), study(effort, cache)
            kernels = len(list(Path(cache).rglob("*.nbi")))
        share = f"1/{peer / second:.1f}"
        print_row(effort, f"{second:.1f} s", share, f"{first - second:.0f} s", kernels)
    helping, importing = (
        min(seconds(*arguments) for _ in range(5))
        for arguments in (("-m", "fewfold", "--help"), ("-c", "import sklearn"))
    )
    print(f"\n`fewfold --help` takes {helping:.2f} s, and `import sklearn` {importing:.2f} s.\n")
    single_fits(release)


if __name__ == "__main__":
    main(*sys.argv[1:])
