"""Whether --budget delivers the best affordable panel, and whether a bundle's verdict is right.

Run: python -m benchmarks.costs [panels RUNS ROWS [LEARNER] | bundles RUNS]

panels: Gaussian tables, in which every subset's population R² has a closed form. Each has 5 dear
    features that make the target, and cheap stand-ins for them. The delivered panel is compared
    with the best affordable subset, by enumeration, and with the plain ranking of forward-ridge,
    cut where the money runs out or skipping what it cannot pay for. Those two get their best size
    in hindsight.
bundles: how often the report says that a joined file adds to the others, where it does, where it
    is noise, and where it only repeats another file.
"""

import sys
import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import fewfold
from benchmarks.harness import print_header, print_row
from fewfold.data.feature_info import FeatureInfo
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.options import Searching
from fewfold.procedure.portfolio import specify
from fewfold.procedure.procedure import Procedure
from fewfold.procedure.training import TrainingSet

NEAR = 0.02
DESIGNS = ("stand-ins", "one dear", "bundles")


@dataclass(frozen=True)
class World:
    """The features are `mixing` times independent normals, and the target is `slopes` times them.

    The target has variance 1, with noise for what the slopes leave.
    """

    mixing: np.ndarray
    slopes: np.ndarray
    bundle: np.ndarray
    costs: np.ndarray
    budget: float

    def skill(self, features):
        own = self.mixing[list(features)]
        shared = own @ self.slopes
        return float(shared @ np.linalg.solve(own @ own.T, shared)) if len(own) else 0.0

    def cost(self, features):
        return self.costs[np.unique(self.bundle[list(features)])].sum()

    def best_skill(self):
        """By enumeration. Only sets of bundles to which none can be added need a score."""
        count = len(self.costs)
        sets = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
        left = self.budget - sets @ self.costs
        full = (left >= 0) & (sets | (self.costs > left[:, None])).all(axis=1)
        return max(self.skill(np.flatnonzero(paid[self.bundle])) for paid in sets[full])

    def drawn(self, rng, rows):
        hidden = rng.normal(size=(rows, len(self.slopes)))
        noise = np.sqrt(1 - self.slopes @ self.slopes) * rng.normal(size=rows)
        names = tuple(f"x{j:02d}" for j in range(len(self.bundle)))
        table = Table.of(hidden @ self.mixing.T, names)
        info = FeatureInfo(
            bundle=tuple(map(str, self.bundle)), cost=tuple(self.costs[self.bundle].tolist())
        )
        table = replace(table, schema=replace(table.schema, info=info))
        target = Target.of(hidden @ self.slopes + noise, 0)
        return Task(table, target, "y", (), np.arange(rows).astype(str))


def planted(rng, design):
    """5 dear features, a stand-in for each and a second for three, and 3 of noise; in any order.

    one dear: the first outweighs the rest, has poor stand-ins, and takes most of the budget.
    bundles: the stand-ins come in bundles, and one more holds 5 weak features.
    """
    weak = 5 * (design == "bundles")
    mixing, slopes = np.eye(16 + weak), np.zeros(16 + weak)
    slopes[:5], slopes[16:] = rng.uniform(0.5, 1, 5), 0.4
    likeness = rng.uniform(0.65, 0.9, 8)
    costs = np.concatenate([rng.integers(6, 13, 5), rng.integers(1, 4, 11)]).astype(float)
    bundle, budget = np.arange(16), float(rng.integers(10, 21))
    if design == "one dear":
        slopes[0], likeness[[0, 5]] = rng.uniform(1.2, 2.2), rng.uniform(0.3, 0.6, 2)
        costs[0] = budget - rng.integers(0, 4)
    if design == "bundles":
        bundle = np.concatenate([np.arange(5), 5 + rng.permutation(11) // 2, np.full(5, 11)])
        costs = np.append(costs[:5], [*rng.integers(2, 6, 6), rng.integers(5, 9)])
    for at, r in enumerate(likeness):
        mixing[5 + at, [at % 5, 5 + at]] = r, np.sqrt(1 - r**2)
    slopes *= np.sqrt(rng.uniform(0.6, 0.8)) / np.linalg.norm(slopes)
    order = rng.permutation(len(bundle))
    return World(mixing[order], slopes, bundle[order], costs, budget)


def delivered(task, budget, seed, learn=()):
    specification = specify(task, Searching(budget=budget, learn=learn))
    procedure = Procedure(task, task.rows, specification, seed)
    return procedure.features(procedure.winner())


def blind(world, task, seed):
    """The skill of the plain ranking, cut at the budget and skipping to it."""
    specification = specify(task, Searching(select=("forward-ridge",)))
    contender = next(c for c in specification.contenders if c.role == "selection")
    ranking = TrainingSet(task, task.rows, specification, seed).path(contender).ranking.tolist()
    fitting = [n for n in range(len(ranking) + 1) if world.cost(ranking[:n]) <= world.budget]
    skipped = []
    for feature in ranking:
        skipped += [feature] * int(world.cost([*skipped, feature]) <= world.budget)
    return world.skill(ranking[: max(fitting)]), world.skill(skipped)


def panels(runs, rows, learn):
    ways = ("--budget", "ranking, cut", "ranking, skipping")
    print_header("tables", "within budget", *(f"{way}: within {NEAR}, mean loss" for way in ways))
    for number, design in enumerate(DESIGNS):
        losses, within = [], 0
        for run in range(runs):
            rng = np.random.default_rng([number, run])
            world = planted(rng, design)
            task = world.drawn(rng, rows)
            panel = delivered(task, world.budget, run, learn)
            within += world.cost(panel) <= world.budget
            losses.append(
                world.best_skill() - np.array([world.skill(panel), *blind(world, task, run)])
            )
        cells = (f"{np.mean(own <= NEAR):.0%}, {own.mean():.3f}" for own in np.array(losses).T)
        print_row(design, f"{within} of {runs}", *cells)


def joined_files(rng, rows):
    """The first file and `adds` make the target. `repeats` is a noisy copy of the first."""
    first, adds, noise, error = rng.normal(size=(4, rows, 3))
    y = first[:, 0] + 0.5 * first[:, 1] + 0.7 * adds[:, 0] + rng.normal(size=rows)
    ids = {"id": [f"s{row}" for row in range(rows)]}
    parts = {"first": first, "adds": adds, "noise": noise, "repeats": first + error}
    frames = {
        name: pd.DataFrame(ids | {f"{name}_{j}": values[:, j] for j in range(3)})
        for name, values in parts.items()
    }
    table = frames.pop("first").assign(y=y)
    return table, [{"data": frame, "name": name} for name, frame in frames.items()]


def bundles(runs, rows=150):
    said = []
    for run in range(runs):
        table, files = joined_files(np.random.default_rng(run), rows)
        options = {"learn": "ridge", "effort": "quick", "seed": run, "jobs": 1, "quiet": True}
        found = fewfold.study(table, "y", id="id", join=files, **options).result["bundles"]
        said.append({row["name"]: row["adds"] for row in found})
    print_header("file", f"said to add, of {runs}")
    for name in ("adds", "noise", "repeats"):
        print_row(name, sum(verdicts[name] for verdicts in said))


def main(part="panels", runs=100, rows=1000, *learn):
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        panels(int(runs), int(rows), learn) if part == "panels" else bundles(int(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
