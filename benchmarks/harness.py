"""What the benchmarks share: real tables, a CPU clock on one thread, and a Markdown table."""

import os
import sys
import time
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

NOT_FEATURES = ["id", "Id", "sample", "split", "player", "name", "subject", "MouseID", "mouse"]


def data_folder():
    if not os.environ.get("FEWFOLD_DATA"):
        sys.exit("Set FEWFOLD_DATA to the folder of real tables.")
    return Path(os.environ["FEWFOLD_DATA"])


def real_table(name):
    """The features as a data frame, and the target, which is the last column."""
    frame = pd.read_csv(data_folder() / f"{name}.csv.gz")
    frame = frame.dropna(subset=frame.columns[-1])
    return frame.iloc[:, :-1].drop(columns=NOT_FEATURES, errors="ignore"), frame.iloc[:, -1]


def cpu_seconds(work, repeats=1):
    """The least CPU time of `repeats` calls on one thread, and the last call's result."""
    times = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.process_time()
            result = work()
            times.append(time.process_time() - start)
    return min(times), result


def print_header(*names):
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
