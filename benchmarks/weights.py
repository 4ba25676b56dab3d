"""How often intervals hold the population's value, where the sampling depends on the target.

    python -m benchmarks.weights [coverage | associations] [RUNS] [WORLD ...]
    python -m benchmarks.weights cost

coverage: of nested folds of a filter and a linear model, and of the delivered model on a second
    sample, with its weights and without. The truth is its score on 20,000 rows of the population.
associations: each feature's effect, and the tests of the features that have none.
cost: the CPU time of a default study with weights and without.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

import fewfold
from benchmarks.harness import cpu_seconds, print_header, print_row
from fewfold.assessment.external import whole
from fewfold.assessment.measures import measures_for
from fewfold.assessment.performance import performance
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.metrics import METRICS
from fewfold.options import Searching
from fewfold.procedure.portfolio import specify
from fewfold.procedure.procedure import Procedure
from fewfold.resampling import derive_seed, repeated_folds
from fewfold.selection.discovery.associations import feature_tests
from fewfold.selection.discovery.design import Design

FEATURES, POPULATION = 10, 20_000
NAMES = tuple(f"x{j}" for j in range(FEATURES))
SHOWN = {
    "classification": (
        "accuracy",
        "balanced_accuracy",
        "roc_auc",
        "brier",
        "calibration_intercept",
    ),
    "regression": ("rmse", "mae", "r2", "calibration_intercept"),
    "count": ("poisson_deviance", "observed_over_expected"),
}


@dataclass(frozen=True)
class World:
    """A population, and each member's relative chance of being sampled. x0 and x1 may matter."""

    name: str
    kind: str
    outcome: Callable
    chance: Callable
    rows: int = 300

    def population(self, rng, rows=POPULATION):
        X = rng.standard_normal((rows, FEATURES))
        return X, self.outcome(X, rng)

    def task(self, X, y, weights=None):
        classes = (0, 1) * (self.kind == "classification")
        target = replace(Target.of(y, len(classes)), kind_name=self.kind, weights=weights)
        return Task(Table.of(X, NAMES), target, "y", classes, np.arange(len(y)).astype(str))

    def sample(self, rng):
        X, y = self.population(rng)
        chances = self.chance(X, y)
        rows = rng.choice(len(y), self.rows, p=chances / chances.sum())
        weights = 1 / chances[rows]
        return self.task(X[rows], y[rows], weights / weights.mean())


def _classes(level, slope=1.0):
    return lambda X, rng: rng.random(len(X)) < expit(level + slope * (X[:, 0] + X[:, 1] / 2))


def _by_both(X, y):
    """In the sample x2 goes with the target, though it does not in the population."""
    high = y > y.mean()
    return (1 + high) * (1 + 3 * (high == (X[:, 2] > 0)))


WORLDS = (
    World("survey", "classification", _classes(-1.0), _by_both),
    World("case-control", "classification", _classes(-3.5), lambda X, y: 1 + 19.0 * y),
    World("no signal", "classification", _classes(-0.5, 0.0), _by_both),
    World(
        "regression",
        "regression",
        lambda X, rng: X[:, 0] + X[:, 1] / 2 + rng.standard_normal(len(X)),
        lambda X, y: 0.1 + expit(y + X[:, 2]),
    ),
    World(
        "counts",
        "count",
        lambda X, rng: rng.poisson(np.exp(X[:, 0] / 2 - 0.5) * rng.gamma(2, 0.5, len(X))),
        _by_both,
    ),
)


def _cheap(task):
    """No feature, or the filter's best two, on two inner folds."""
    specification = specify(task, Searching(["anova"], [task.target.kind.linear_learner]))
    empty, selecting = specification.contenders[:2]
    budget = replace(specification.budget, inner_repeats=1, inner_folds=2)
    return replace(specification, contenders=(empty, replace(selecting, sizes=(2,))), budget=budget)


def _scored(model, task):
    made = whole(model.predict(task.table.values, task.rows))
    return performance(task.target, task.classes, made, "", fixed_model=True)


def _truth(model, task):
    target, made = task.target, model.predict(task.table.values, task.rows)
    levels = measures_for(target).calibration_in_the_large(target, task.rows, made, 1.0)
    scores = {name: METRICS[name].score(target, made) for name in SHOWN[target.kind.name][:-1]}
    return scores | {name: level.value for name, level in levels.items()}


def one_run(world, number):
    """By way of scoring, the measures; under "truth", those in the population."""
    seed = derive_seed(number, world.name)
    rng = np.random.default_rng(seed)
    task, everyone = world.sample(rng), world.task(*world.population(rng))
    test, specification = world.sample(rng), _cheap(task)

    def fitted(rows):
        procedure = Procedure(task, rows, specification, seed)
        return procedure.model(procedure.winner())

    splits, model = repeated_folds(task.target, 10, 3, seed, steady=True), fitted(task.rows)
    made = [(rest, fitted(train).predict(task.table.values, rest)) for train, rest in splits]
    return {
        "truth": _truth(model, everyone),
        "study": performance(task.target, task.classes, made, ""),
        "test table": _scored(model, test),
        "unweighted test": _scored(model, _unweighted(test)),
    }


def _unweighted(task):
    return replace(task, target=replace(task.target, weights=None))


def coverage(worlds, runs):
    ways = ("study", "test table", "unweighted test")
    print_header("world", "measure", "truth", *(f"{way}: mean, held" for way in ways))
    for world in worlds:
        found = [one_run(world, number) for number in range(runs)]
        for name in SHOWN[world.kind]:
            truths, cells = np.array([run["truth"][name] for run in found]), []
            for way in ways:
                keys = ("value", "low", "high")
                value, low, high = np.array([[run[way][name][k] for k in keys] for run in found]).T
                cells.append(
                    f"{value.mean():.3f}, {((low <= truths) & (truths <= high)).mean():.1%}"
                )
            print_row(world.name, name, f"{truths.mean():.3f}", *cells)


def _tests(task):
    design = Design.of(task.target, np.empty((len(task.rows), 0)))
    return feature_tests(task.table, design, np.arange(FEATURES)).tests


def associations(worlds, runs):
    print_header("world", "x0 held", "x2: p <= 0.05", "unweighted", "other noise: p <= 0.05")
    for world in worlds:
        rng, found = np.random.default_rng(derive_seed(0, world.name)), []
        truth = _tests(world.task(*world.population(rng, 10 * POPULATION))).effect[0]
        for _ in range(runs):
            task = world.sample(rng)
            own, plain = _tests(task), _tests(_unweighted(task))
            small = np.exp([own.log_p, plain.log_p]) <= 0.05
            found.append((own.low[0] <= truth <= own.high[0], *small[:, 2], small[0, 3:].mean()))
        print_row(world.name, *(f"{share:.1%}" for share in np.mean(found, axis=0)))


def cost():
    print_header("rows", "features", "seconds without", "with", "ratio")
    for rows, features in ((80, 1_000), (600, 15)):
        rng = np.random.default_rng(0)
        frame = pd.DataFrame(rng.standard_normal((rows, features))).add_prefix("x")
        frame["y"] = rng.random(rows) < expit(2 * frame.x0 + frame.x1)
        run = partial(fewfold.study, frame, "y", jobs=1, quiet=True)
        run(weights=(weights := rng.lognormal(0, 0.7, rows)), assess="none")  # Loads the kernels.
        plain, weighted = (cpu_seconds(partial(run, weights=w))[0] for w in (None, weights))
        print_row(rows, features, f"{plain:.1f}", f"{weighted:.1f}", f"{weighted / plain:.2f}")


def main(mode="coverage", runs=300, *names):
    worlds = [world for world in WORLDS if not names or world.name in names]
    if mode == "cost":
        cost()
    elif mode == "associations":
        associations(worlds, int(runs))
    else:
        coverage(worlds, int(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
