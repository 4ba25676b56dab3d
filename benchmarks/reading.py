"""Reading and checking a CSV: time against pandas, peak memory, and growth with size.

Then joining five files, against reading them. `python -m benchmarks.reading join` does only that.

Each figure comes from a process of its own, so that its peak memory is its own too.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import cpu_seconds, print_header, print_row

SHAPES = [((100, 5_000), (100, 50_000)), ((50_000, 50), (500_000, 50))]
FILES, JOINED = 5, (500, 20_000)


def write_table(path, rows, features):
    """Numbers of up to six digits, drawn from a pool so that writing them is quick."""
    rng = np.random.default_rng(0)
    pool = np.array([f"{value:.6g}" for value in rng.standard_normal(200_000)], object)
    with path.open("w") as file:
        print(*(f"x{j:05d}" for j in range(features)), "y", sep=",", file=file)
        for start in range(0, rows, 10_000):
            cells = pool[rng.integers(len(pool), size=(min(10_000, rows - start), features))]
            for k, row in enumerate(cells.tolist()):
                file.write(",".join(row) + (",ill\n" if k % 2 else ",well\n"))


def peak_bytes():
    """From Linux's own count: `getrusage` would report the parent's peak if that were higher."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


def measure(path):
    from fewfold.data.checks.run import Surroundings, checked
    from fewfold.data.loading import read_unchecked
    from fewfold.options import Reading, Roles

    start_up, start = peak_bytes(), time.process_time()
    task, columns = read_unchecked(path, "y", Reading(), Roles())
    middle = time.process_time()
    values = checked(task, Surroundings(columns, {}, {}, None)).table.values
    end, peak = time.process_time(), peak_bytes()
    peer, frame = cpu_seconds(lambda: pd.read_csv(path, low_memory=False))
    assert np.allclose(values, frame.drop(columns="y").to_numpy(), rtol=1e-12, atol=0)
    memory = (peak - start_up) / values.nbytes
    return {"read": middle - start, "check": end - middle, "pandas": peer, "memory": memory}


def measured(folder, shape):
    path = Path(folder) / "table.csv"
    write_table(path, *shape)
    command = [sys.executable, "-m", "benchmarks.reading", path]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(2)]
    return {key: (max if key == "memory" else min)(run[key] for run in runs) for key in runs[0]}


def write_assay(path, seed, prefix, rows, features):
    """A file with the samples in an order of its own."""
    rng = np.random.default_rng(seed)
    pool = np.array([f"{value:.6g}" for value in rng.standard_normal(200_000)], object)
    with path.open("w") as file:
        print("sample", *(f"{prefix}{j:05d}" for j in range(features)), sep=",", file=file)
        for sample in rng.permutation(rows):
            cells = pool[rng.integers(len(pool), size=features)]
            file.write(f"S{sample}," + ",".join(cells.tolist()) + "\n")


def joining_row(folder, shared):
    """Both ways end in tables of features that are ready for the checks."""
    from fewfold.data.loading import read_unchecked
    from fewfold.options import Reading, Roles

    paths = [Path(folder) / f"assay{k}.csv" for k in range(FILES)]
    for k, path in enumerate(paths):
        write_assay(path, k, "g" if shared else f"g{k}_", *JOINED)
    y, roles = np.arange(JOINED[0]) % 2, Roles(id="sample")

    def read(path, join=None):
        return read_unchecked(path, y, Reading(join=join), roles)[0]

    apart, tasks = cpu_seconds(lambda: [read(path) for path in paths], repeats=2)
    last = pd.DataFrame(tasks[-1].table.values, tasks[-1].ids)
    del tasks
    together, task = cpu_seconds(lambda: read(paths[0], paths[1:]), repeats=2)
    assert np.array_equal(task.table.values[:, -JOINED[1] :], last.loc[task.ids])
    names = "the same in all" if shared else "different"
    print_row(names, f"{apart:.2f}", f"{together:.2f}", f"{together / apart:.2f}")


def joining():
    files = "{} files of {:,} x {:,}".format(FILES, *JOINED)
    print_header(f"names in {files}", "read one by one, s", "read and joined, s", "ratio")
    with tempfile.TemporaryDirectory() as folder:
        for shared in (False, True):
            joining_row(folder, shared)


def main():
    print_header(
        "table",
        "pandas.read_csv(low_memory=False), s",
        "read, s",
        "checks, s",
        "read / pandas",
        "read and checks / pandas",
        "peak above start-up / matrix",
        "time / time at a tenth of the size",
    )
    with tempfile.TemporaryDirectory() as folder:
        for small, large in SHAPES:
            tenth, full = measured(folder, small), measured(folder, large)
            total = full["read"] + full["check"]
            print_row(
                "{:,} x {:,}".format(*large),
                *(f"{full[key]:.2f}" for key in ("pandas", "read", "check")),
                f"{full['read'] / full['pandas']:.2f}",
                f"{total / full['pandas']:.2f}",
                f"{full['memory']:.1f}",
                f"{total / (tenth['read'] + tenth['check']):.1f}",
            )


if __name__ == "__main__":
    if sys.argv[1:] == ["join"]:
        joining()
    elif sys.argv[1:]:
        print(json.dumps(measure(sys.argv[1])))
    else:
        main()
        print()
        joining()
