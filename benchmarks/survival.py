"""Survival studies: noise, coverage and time.

Run: python -m benchmarks.survival noise | coverage [RUNS] | time

noise: the default study's C on 20 tables of 90 rows and 2,000 unrelated features.
coverage: how often each 95% interval holds the delivered model's value on 10,000 fresh rows, with
    the score filter and ridge Cox on 50 features, in 3 x 10 folds (100 runs a row).
time: a standard study of breast_nki_dbcd, as survival and as two classes.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import fewfold
from benchmarks.harness import cpu_seconds, data_folder, print_header, print_row
from fewfold.assessment.external import whole
from fewfold.assessment.held_out import HeldOutScores
from fewfold.assessment.measures.survival import proportionality
from fewfold.assessment.performance import performance
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.metrics import METRICS
from fewfold.options import Searching
from fewfold.procedure.portfolio import specify
from fewfold.procedure.procedure import Procedure
from fewfold.resampling import fold_count, repeated_folds

# Rows, the share with an event, and the slope of each of five useful features.
SETTINGS = ((80, 0.5, 0.0), (80, 0.5, 0.42), (200, 0.19, 0.4), (200, 0.5, 0.6))
MEASURES = ("harrell_c", "uno_c", "horizon_brier", "calibration_slope", "observed_over_expected")


def drawn(rng, rows, share, slope, features=50):
    """Exponential times, and exponential censoring that leaves about `share` of the events."""
    X, spread = rng.normal(size=(rows, features)), slope * np.sqrt(5)
    rates, hazards = np.geomspace(0.1, 100, 300), np.exp(spread * np.linspace(-4, 4, 81))
    shares = np.average(
        hazards / (hazards + rates[:, None]), 1, np.exp(-(np.linspace(-4, 4, 81) ** 2) / 2)
    )
    rate = rates[np.abs(shares - share).argmin()]
    ends, lost = (
        rng.exponential(np.exp(-slope * X[:, :5].sum(axis=1))),
        rng.exponential(1 / rate, rows),
    )
    target = Target.censored(np.minimum(ends, lost), ends <= lost).at_horizon(0.7 / rate)
    names = tuple(f"x{j:04d}" for j in range(features))
    return Task(Table.of(X, names), target, "time", (), np.arange(rows).astype(str))


def fitted(task, rows, specification, seed):
    procedure = Procedure(task, rows, specification, seed)
    return procedure.model(procedure.winner())


def held_out(task, specification, splits):
    """Each split's test rows with their predictions, and the models' mean size."""
    models = [fitted(task, train, specification, n) for n, (train, _) in enumerate(splits)]
    made = [
        (test, model.predict(task.table.values, test))
        for model, (_, test) in zip(models, splits, strict=True)
    ]
    return made, np.mean([len(model.features) for model in models])


def concordance(task, made):
    return HeldOutScores.of(METRICS["harrell_c"], task.target, made).value


def noise(tables=20):
    values = []
    for seed in range(int(tables)):
        task = drawn(np.random.default_rng(seed), 90, 0.5, 0.0, features=2_000)
        splits = repeated_folds(task.target, fold_count(task.target, 10), 1, seed, steady=True)
        values.append(concordance(task, held_out(task, specify(task, Searching()), splits)[0]))
    print(f"C on noise: {np.mean(values):.3f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.3f}")


def one_run(setting, number):
    """For each measure: the truth, the estimate and whether its interval held. Then the PH test."""
    rng = np.random.default_rng([number, setting[0], int(100 * setting[2])])
    task, fresh = drawn(rng, *setting), drawn(rng, 10_000, *setting[1:])
    usual = specify(task, Searching(["cox-score"], ["cox"]))
    contenders = (usual.contenders[0], replace(usual.contenders[1], sizes=(2, 5, 15)))
    cheap = replace(usual, contenders=contenders, budget=replace(usual.budget, inner_repeats=1))
    count = fold_count(task.target, 10)
    made = held_out(task, cheap, repeated_folds(task.target, count, 3, number, steady=True))[0]
    delivered = fitted(task, task.rows, cheap, number).predict(fresh.table.values, fresh.rows)
    ours = performance(task.target, (), made, "")
    true = performance(fresh.target, (), whole(delivered), "", fixed_model=True)
    found = np.full((len(MEASURES), 3), np.nan)
    for row, (a, b) in zip(found, ((ours[m], true[m]) for m in MEASURES), strict=True):
        if a and b:
            row[:] = b["value"], a["value"], a["low"] <= b["value"] <= a["high"]
    rows = np.concatenate([test for test, _ in made[:count]])
    risks = np.concatenate([predictions.values for _, predictions in made[:count]])
    test = proportionality(task.target.take(rows), risks)
    return found, bool(test and test["p_value"] < 0.01)


def coverage(runs=100):
    print_header("rows, events", "true C", "bias", *MEASURES, "hazards called uneven")
    for setting in SETTINGS:
        found, flagged = zip(*(one_run(setting, n) for n in range(int(runs))), strict=True)
        truth, value, held = np.ma.masked_invalid(found).mean(axis=0).T
        name, bias = f"{setting[0]}, {setting[0] * setting[1]:.0f}", f"{value[0] - truth[0]:+.3f}"
        shares = [f"{share:.1%}" for share in (*held.filled(np.nan), np.mean(flagged))]
        print_row(name, f"{truth[0]:.2f}", bias, *shares)


def time():
    table = pd.read_csv(data_folder() / "survival" / "breast_nki_dbcd.csv.gz")
    study = partial(fewfold.study, jobs=1, quiet=True)
    asked = {"target": "time", "event": "event"}, {"target": "event", "drop": "time"}
    for options in asked:  # Loads the kernels.
        study(table.iloc[:, -40:], assess="none", **options)
    survival, classes = (cpu_seconds(partial(study, table, **options))[0] for options in asked)
    print(f"survival {survival:.0f} s, two classes {classes:.0f} s: {survival / classes:.2f}x")


if __name__ == "__main__":
    {work.__name__: work for work in (noise, coverage, time)}[sys.argv[1]](*sys.argv[2:])
