"""How often the intervals and verdicts for counts are wrong, where counts are overdispersed.

    python -m benchmarks.counts [studies | tests | associations] [RUNS] [WORLD ...]
    python -m benchmarks.counts cost

studies: a nested study with cheap contenders, whose delivered model is scored on fresh rows.
tests: a Poisson model of the two real features, on a test table as large as its own.
associations: each feature's Poisson test, and the claims.
Each takes 300 runs a cell. In every world, the exposure goes with a feature that has no effect.

cost: the CPU time of a default study of counts, and of the same counts as a regression.
"""

import sys
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

import fewfold
from benchmarks.harness import cpu_seconds, print_header, print_row
from fewfold.assessment.baselines import guessed
from fewfold.assessment.held_out import HeldOutScores
from fewfold.assessment.intervals import difference, estimate
from fewfold.assessment.measures import measures_for
from fewfold.assessment.performance import performance
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.learners.poisson import Poisson
from fewfold.metrics import METRICS, Predictions
from fewfold.options import Searching
from fewfold.procedure.portfolio import specify
from fewfold.procedure.procedure import Procedure
from fewfold.resampling import derive_seed, repeated_folds
from fewfold.selection.discovery.associations import find_associations
from fewfold.selection.discovery.claims import find_claims
from fewfold.selection.discovery.covariates import Covariates

FRESH_ROWS = 20_000
MEASURES = ("poisson_deviance", "observed_over_expected", "calibration_slope")
# Each has a mean of 1, and multiplies the rate of a row or of a group.
FRAILTIES = {
    "gamma": lambda rng, count: rng.gamma(1, 1, count),
    "log-normal": lambda rng, count: np.exp(rng.standard_normal(count) - 0.5),
    "zeros": lambda rng, count: 2.0 * (rng.random(count) < 0.5),
}


@dataclass(frozen=True)
class World:
    """Counts whose log rate rises by `slope` with each of the first two features."""

    name: str
    rows: int
    rate: float
    frailty: str
    slope: float = 0.4
    group_rows: int = 1

    def task(self, rng, features, rows=None):
        groups = np.arange(rows or self.rows) // self.group_rows
        count = groups[-1] + 1
        X = rng.standard_normal((len(groups), features))
        X[:, ::2] = X[:count, ::2][groups]  # Every other feature is that of the group.
        exposure = np.exp(0.5 * X[:, 2] + 0.3 * rng.standard_normal(len(X)))
        rates = self.rate * np.exp(self.slope * (X[:, 0] + X[:, 1]))
        y = rng.poisson(exposure * rates * FRAILTIES[self.frailty](rng, count)[groups])
        target = replace(Target.of(y, 0, groups), kind_name="count", exposure=exposure)
        table = Table.of(X, tuple(f"x{j:02d}" for j in range(features)))
        return Task(table, target, "y", (), np.arange(len(y)).astype(str))


WORLDS = (
    World("negative binomial", 100, 2.0, "gamma"),
    World("log-normal", 200, 5.0, "log-normal"),
    World("excess zeros", 100, 4.0, "zeros"),
    World("rare", 400, 0.1, "gamma"),
    World("groups of 5", 200, 2.0, "gamma", group_rows=5),
    World("noise", 100, 2.0, "gamma", 0.0),
)


def holds(found, truth):
    return np.nan if found is None or truth is None else found["low"] <= truth <= found["high"]


def one_study(world, seed):
    """Whether each interval held, whether signal was declared, and the share of pairs in order."""
    rng = np.random.default_rng(seed)
    task, fresh = world.task(rng, 10), world.task(rng, 10, FRESH_ROWS)
    target, whole = task.target, specify(task, Searching(["anova"], ["poisson"]))
    contenders = (whole.contenders[0], replace(whole.contenders[1], sizes=(2, 5)))
    cheap = replace(whole, contenders=contenders, budget=replace(whole.budget, inner_repeats=1))

    def predicted(train, rows, among=task):
        procedure = Procedure(task, train, cheap, int(rng.integers(2**31)))
        return rows, procedure.model(procedure.winner()).predict(among.table.values, rows)

    splits = repeated_folds(
        target, cheap.budget.outer_folds, cheap.budget.outer_repeats, seed, True
    )
    made = [predicted(*split) for split in splits]
    found = performance(target, (), made, "")
    truth = performance(fresh.target, (), [predicted(task.rows, fresh.rows, fresh)], "", True)
    deviance = METRICS["poisson_deviance"]
    guesses = [(test, guessed(target.take(train), len(test))) for train, test in splits]
    gain = difference(*(HeldOutScores.of(deviance, target, one) for one in (made, guesses)))
    pairs = estimate(HeldOutScores.of(measures_for(target).ranking, target, made), "")
    held = [holds(found[name], truth[name] and truth[name]["value"]) for name in MEASURES]
    return *held, gain.low > 0 or pairs.low > 0.5, pairs.value


def one_test(world, seed):
    """Whether each interval on a test table held."""
    rng = np.random.default_rng(seed)
    task, test, fresh = (world.task(rng, 3, rows) for rows in (None, None, FRESH_ROWS))
    fit = Poisson().fit(Encoded.of(task.table.values[:, :2], task.target), {"penalty": 1.0}, 0)

    def scored(one):
        made = Predictions(np.exp(fit.scores(one.table.values[:, :2])[:, 0]))
        return performance(one.target, (), [(one.rows, made)], "", True)

    found, truth = scored(test), scored(fresh)
    return [holds(found[name], truth[name] and truth[name]["value"]) for name in MEASURES]


def one_table(world, seed):
    """Whether two log rate ratios' intervals held, null tests' rates, and any false claim."""
    task = world.task(np.random.default_rng(seed), 30)
    none = Covariates(np.empty(0, np.int64))
    rows = sorted(find_associations(task, none)["features"], key=lambda row: row["feature"])
    p_values = np.array([row["p_value"] for row in rows[2:]], float)
    real = {"x00", "x01"} if world.slope else set()
    claims = find_claims(task, none, seed=seed)["claims"]
    false = sum(not real & set(claim["features"]) for claim in claims) / max(len(claims), 1)
    held = np.mean([holds(row, world.slope) for row in rows[:2]])
    return held, np.mean(p_values < 0.05), np.mean(p_values < 0.001), p_values[0] < 0.05, false


def cost():
    print_header("rows", "features", "seconds as a regression", "as counts", "ratio")
    for rows, features in ((80, 1_000), (600, 15)):
        task = replace(WORLDS[0], rows=rows).task(np.random.default_rng(0), features)
        frame = pd.DataFrame(task.table.values).add_prefix("x").assign(y=task.target.y)
        run = partial(fewfold.study, frame, "y", accept="wild-target", jobs=1, quiet=True)
        runs = partial(run, task="regression"), partial(run, exposure=task.target.exposure)
        for one in runs:
            one(assess="none")  # Loads the kernels.
        plain, counted = (cpu_seconds(one)[0] for one in runs)
        print_row(rows, features, f"{plain:.1f}", f"{counted:.1f}", f"{counted / plain:.2f}")


def main(mode="studies", runs=300, *names):
    if mode == "cost":
        cost()
        return
    run, columns = {
        "studies": (
            one_study,
            (*MEASURES, "clear signal", "pairs in order"),
        ),
        "tests": (one_test, MEASURES),
        "associations": (
            one_table,
            ("interval held", "p < 0.05", "p < 0.001", "exposure's proxy", "false claims"),
        ),
    }[mode]
    print_header("world", "rows", *columns)
    for world in (world for world in WORLDS if not names or world.name in names):
        found = np.array([run(world, derive_seed(n, world.name)) for n in range(int(runs))], float)
        print_row(world.name, world.rows, *(f"{mean:.1%}" for mean in np.nanmean(found, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
