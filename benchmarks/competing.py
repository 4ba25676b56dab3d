"""Competing risks and late entry.

Run: python -m benchmarks.competing methods | coverage | tests [RUNS], or entry

Both kinds of event have exponential times and are equally common, so no table follows Fine and
Gray's model.

methods: how far each way of predicting the cumulative incidence is from the true one, when it is
    fitted to 1,000 rows (50 runs).
coverage: how often each 95% interval holds the delivered model's value on 10,000 fresh rows, with
    the score filter and the linear model on 20 features, in 3 x 10 folds (300 runs a row). A
    second number skips so many rows.
tests: how often the association of an unrelated feature has p < 0.05 (40 runs of 50 features).
entry: the stops for late entry on real survival tables, as they are and with an entry time added.
"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.harness import data_folder, print_header, print_row
from benchmarks.survival import fitted, held_out
from fewfold.api.rank import rank
from fewfold.assessment.external import whole
from fewfold.assessment.measures.survival import observed_risk
from fewfold.assessment.performance import performance
from fewfold.data.loading import read_task
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.learners.survival.cox import Cox
from fewfold.learners.survival.likelihood import fit_slopes
from fewfold.options import Options, Reading, Roles, Searching
from fewfold.procedure.links.survival import Hazard
from fewfold.procedure.portfolio import specify
from fewfold.resampling import fold_count, repeated_folds

HORIZON = 0.8
# The slopes of four features, for the event and for the competing event.
EFFECTS = {
    "noise": ((0, 0, 0, 0), (0, 0, 0, 0)),
    "separate": ((0.6, 0.6, 0, 0), (0, 0, 0.6, 0.6)),
    "shared": ((0.6, 0.6, 0, 0), (0.6, 0, 0.6, 0)),
    "opposed": ((0.6, 0.6, 0, 0), (-0.6, -0.6, 0, 0)),
    "nothing competing": ((0.6, 0.6, 0, 0), (0, 0, 0, 0)),
}
# Rows, effects, and whether follow-up ends at the horizon.
SETTINGS = ((120, "noise", False), (120, "separate", False), (300, "shared", True))
SETTINGS += ((120, "nothing competing", True),)
MEASURES = ("harrell_c", "uno_c", "horizon_auc", "horizon_brier")
MEASURES += ("calibration_slope", "observed_over_expected")


def drawn(rng, rows, effects, ends=False, features=20):
    """A task, and each row's true cumulative incidence at the horizon."""
    X = rng.normal(size=(rows, features))
    rates = np.exp(np.array(EFFECTS[effects]) @ X[:, :4].T)
    rates[1] *= 1e-12 if effects == "nothing competing" else 1
    lost = np.minimum(rng.uniform(0, 2, rows), HORIZON if ends else np.inf)
    times = np.vstack([lost, rng.exponential(1 / rates)])
    first, total = times.argmin(axis=0), rates.sum(axis=0)
    target = replace(Target.censored(times.min(axis=0), first == 1), competing=first == 2)
    table = Table.of(X, tuple(f"x{j:04d}" for j in range(features)))
    task = Task(table, target.at_horizon(HORIZON), "time", (), np.arange(rows).astype(str))
    return task, rates[0] / total * -np.expm1(-total * HORIZON)


def linked(X, new, fitted_to, linked_to):
    """The link of a linear score, and that score's risks for the new rows."""
    slopes = fit_slopes(X, fitted_to)
    link = Hazard.of(X @ slopes, linked_to)
    return link, link.risks(new @ slopes)


def predicted(X, target, new):
    """The risks by the horizon from each of the methods."""
    alone = replace(target, competing=None)
    other, found = replace(alone, event=target.competing), []
    for pair in ((alone, alone), (alone, target), (target, target)):
        link, risks = linked(X, new, *pair)
        found.append(1 - link.survival(risks, np.array([HORIZON]))[:, 0])
    grid = np.linspace(0, HORIZON, 101)
    causes = (linked(X, new, cause, cause) for cause in (alone, other))
    own, rest = (link.survival(risks, grid) for link, risks in causes)
    return [*found, -(np.diff(own) * (rest[:, 1:] + rest[:, :-1]) / 2).sum(axis=1)]


def methods(runs=50):
    names = ("Cox alone", "Cox score, Fine-Gray link", "Fine-Gray", "a Cox model for each cause")
    print_header("effects", "method", "observed over expected", "worst quarter", "mean error")
    for effects in ("separate", "shared", "opposed"):
        found = []
        for run in range(int(runs)):
            rng = np.random.default_rng(run)
            (task, _), (new, true) = (drawn(rng, n, effects, features=4) for n in (1000, 4000))
            for risks in predicted(task.table.dense(), task.target, new.table.dense()):
                gaps = (risks - true)[np.argsort(risks)].reshape(4, -1).mean(axis=1)
                found.append([true.mean() / risks.mean(), np.abs(risks - true).mean(), *gaps])
        means = np.reshape(found, (int(runs), len(names), -1)).mean(axis=0)
        for name, (ratio, error, *gaps) in zip(names, means, strict=True):
            print_row(effects, name, f"{ratio:.2f}", f"{max(gaps, key=abs):+.3f}", f"{error:.3f}")


def one_run(setting, number):
    """For each measure, then the observed risk: the truth, the estimate and whether it held."""
    rng = np.random.default_rng([number, SETTINGS.index(setting)])
    (task, _), (fresh, risks) = drawn(rng, *setting), drawn(rng, 10_000, *setting[1:])
    usual = specify(task, Searching(["cox-score"], ["cox"]))
    linear = replace(usual.contenders[1], learner=Cox(penalties=(1.0,)), sizes=(2, 6))
    budget = replace(usual.budget, inner_folds=3, inner_repeats=1)
    cheap = replace(usual, contenders=(usual.contenders[0], linear), budget=budget)
    splits = repeated_folds(task.target, fold_count(task.target, 10), 3, number, steady=True)
    delivered = fitted(task, task.rows, cheap, number).predict(fresh.table.values, fresh.rows)
    ours = performance(task.target, (), held_out(task, cheap, splits)[0], "")
    true = performance(fresh.target, (), whole(delivered), "", fixed_model=True)
    pairs = [(ours[m], true[m] and true[m]["value"]) for m in MEASURES]
    pairs.append((vars(observed_risk(task.target)), risks.mean()))
    return [
        (truth, a["value"], a["low"] <= truth <= a["high"]) if a and truth else [np.nan] * 3
        for a, truth in pairs
    ]


def coverage(runs=300, first=0):
    print_header("rows, effects", "true C", "bias", "true AUC", "bias", *MEASURES, "observed risk")
    for setting in SETTINGS[int(first) :]:
        found = np.array([one_run(setting, number) for number in range(int(runs))])
        truth, value, held = np.ma.masked_invalid(found).mean(axis=0).filled(np.nan).T
        levels = [f for m in (0, 2) for f in (f"{truth[m]:.3f}", f"{value[m] - truth[m]:+.3f}")]
        print_row("{}, {}".format(*setting), *levels, *(f"{share:.1%}" for share in held))


def tests(runs=40):
    print_header("rows", "p < 0.05", "p < 0.01")
    for rows in (100, 400):
        found = []
        for run in range(int(runs)):
            task = drawn(np.random.default_rng(run), rows, "separate", features=54)[0]
            table = pd.DataFrame(task.table.dense()[:, 4:]).add_prefix("x")
            table = table.assign(time=task.target.y, status=task.target.endings)
            options = Options.of(event="status", competing=2)
            found += rank(table, "time", None, options).columns["p_value"]
        print_row(rows, *(f"{np.mean(np.less(found, level)):.1%}" for level in (0.05, 0.01)))


def entry():
    print_header("table", "columns", "flagged", "flagged with an unnamed entry time")
    others = {"gbsg": ("rfstime", "status"), "pbc": ("time", "status=2")}
    others["rotterdam"] = "dtime", "death"
    for path in sorted((data_folder() / "survival").glob("*.csv.gz")):
        name, table = path.name.partition(".")[0], pd.read_csv(path)
        time, event = others.get(name, ("time", "event"))
        late = table.copy().assign(z=table[time] * np.random.default_rng(0).random(len(table)))
        tasks = (read_task(one, time, Reading(), Roles(event=event)) for one in (table, late))
        flagged = ([n.features for n in t.notices if n.code == "late-entry"] for t in tasks)
        print_row(name, table.shape[1], *(", ".join(sum(one, ())) for one in flagged))


if __name__ == "__main__":
    work = {one.__name__: one for one in (methods, coverage, tests, entry)}
    work[sys.argv[1]](*sys.argv[2:])
