"""A dry run's forecast against the study's own time, and the longest pause in its count of fits.

python -m benchmarks.forecast [TABLE:EFFORT ...]
"""

import sys
import tempfile
import threading
import time
import warnings
from contextlib import contextmanager

import fewfold
from benchmarks.harness import cpu_seconds, data_folder, print_header, print_row
from fewfold.learners.fit_count import fits_so_far

_CODES = ["diag_1", "diag_2", "diag_3"]
TABLES = {
    "diabetes": ("diabetes", "progression", {}),
    "sonar": ("sonar", "Class", {}),
    "veteran": ("survival/veteran", "time", {"event": "event"}),
    "colon_alon": ("colon_alon", "tissue", {}),
    "srbct_khan": ("srbct_khan", "tumour", {}),
    "mlc_churn": ("business/mlc_churn", "churn", {}),
    "bike": ("projects/bike_train", "cnt", {"time": "ts", "max_features": 8}),
    "readmission": ("projects/readmission_train", "y", {"categorical": _CODES, "max_features": 8}),
}
RUNS = [*(f"{name}:quick" for name in TABLES), "diabetes:standard", "colon_alon:standard"]


@contextmanager
def pauses():
    """Yields a list of the CPU seconds that passed between one change of the count and the next."""
    found, over = [0.0], threading.Event()

    def watch():
        count, since = fits_so_far(), None
        while not over.wait(0.1):
            if count != (count := fits_so_far()):
                found.append(time.process_time() - (since or time.process_time()))
                since = time.process_time()

    threading.Thread(target=watch, daemon=True).start()
    yield found
    over.set()


def compare(name, effort):
    file, target, options = TABLES[name]
    table, options = data_folder() / f"{file}.csv.gz", options | {"effort": effort, "jobs": 1}
    with tempfile.TemporaryDirectory() as out:
        options |= {"out": out, "quiet": True}
        took, plan = cpu_seconds(lambda: fewfold.study(table, target, dry_run=True, **options))
        with pauses() as found:
            real, study = cpu_seconds(lambda: fewfold.study(table, target, **options))
    times = (f"{seconds:.1f} s" for seconds in (took, plan.seconds, real, max(found)))
    print_row(name, f"{plan.rows:,} x {plan.features:,}", effort, *times)
    return study


def main(runs):
    warnings.simplefilter("ignore")
    print_header("table", "shape", "effort", "dry run", "forecast", "study", "longest pause")
    for run in runs or RUNS:
        compare(*run.split(":"))


if __name__ == "__main__":
    main(sys.argv[1:])
