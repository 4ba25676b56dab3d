"""How often the 95% interval holds the delivered model's true performance.

Each run draws a table from a known population, runs the nested study, and scores the delivered
model on fresh rows: 10,000, or 20 times the table's if that is more. Run:

    python -m benchmarks.coverage [cheap | rivals | default | long] [RUNS] [WORLD ...]

cheap: every world, with one selector, one learner and one round of inner folds (400 runs a cell).
rivals: three worlds, adding the conservative z and Bates's nested cross-validation (100 runs).
default: one world, with the default study's contenders (40 runs).
long: three long tables, with a quick study's contenders and at most 2 features (100 runs).
"""

import sys
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed

from benchmarks.harness import print_header, print_row
from benchmarks.rival_intervals import Z, bates, conservative_z, corrected_t
from benchmarks.worlds import LONG_WORLDS, WORLDS
from fewfold.assessment.held_out import HeldOutScores
from fewfold.assessment.intervals import estimate, wilson
from fewfold.metrics import METRICS
from fewfold.options import Searching
from fewfold.procedure.portfolio import specify
from fewfold.procedure.procedure import Procedure
from fewfold.resampling import derive_seed, repeated_folds

FRESH_ROWS = 10_000
_SEARCHES = {"default": Searching(), "long": Searching(effort="quick", max_features=2)}


def cheap_specification(world, task):
    """The empty subset, and the ANOVA filter's best 2, 5 or 15 features with a linear learner."""
    learner = "lda" if world.shares else "ridge"
    specification = specify(task, Searching(["anova"], [learner], metric=world.metrics[0]))
    empty, selecting, _ = specification.contenders
    contenders = (empty, replace(selecting, sizes=(2, 5, 15)))
    budget = replace(specification.budget, inner_repeats=1)
    return replace(specification, contenders=contenders, budget=budget)


def one_run(world, number, mode):
    """For each metric: the truth, the estimate, and each method's interval."""
    seed = derive_seed(number, world.name, world.rows)
    rng = np.random.default_rng(seed)
    task = world.task(rng)
    search = _SEARCHES.get(mode)
    specification = specify(task, search) if search else cheap_specification(world, task)

    def fit(rows):
        procedure = Procedure(task, rows, specification, int(rng.integers(2**31)))
        return procedure.model(procedure.winner())

    def run(splits):
        return [(test, fit(train).predict(task.table.values, test)) for train, test in splits]

    budget = specification.budget
    made = run(
        repeated_folds(task.target, budget.outer_folds, budget.outer_repeats, seed, steady=True)
    )
    fresh = world.task(rng, max(FRESH_ROWS, 20 * world.rows))
    delivered = fit(task.rows).predict(fresh.table.values, fresh.rows)
    rivals = {"conservative z": conservative_z, "Bates": bates} if mode == "rivals" else {}
    rules = {name: rival(task.target, run, seed) for name, rival in rivals.items()}
    found = {}
    for metric in (METRICS[name] for name in world.metrics):
        trials = HeldOutScores.of(metric, task.target, made)
        ours = estimate(trials, "")
        intervals = {"fewfold": (ours.low, ours.high), "corrected t": corrected_t(trials)}
        if metric.evidence:
            intervals["Wilson"] = wilson(ours.value, world.rows, Z)
        intervals |= {name: rule(trials) for name, rule in rules.items()}
        intervals = {name: np.clip(ends, *metric.bounds) for name, ends in intervals.items()}
        found[metric.name] = float(metric.score(fresh.target, delivered)), ours.value, intervals
    return found


def report(world, metric, runs, methods):
    """Print one cell, and return whether our interval held in each run."""
    truths, values = (np.array([run[at] for run in runs]) for at in (0, 1))
    ends = {name: np.array([run[2][name] for run in runs]).T for name in runs[0][2]}
    held = {
        n: (low - 1e-12 <= truths) & (truths <= high + 1e-12) for n, (low, high) in ends.items()
    }
    width = {name: np.mean(high - low) for name, (low, high) in ends.items()}
    optimism = METRICS[metric].sign * (values - truths)
    print_row(
        world.name,
        world.rows,
        metric,
        f"{truths.mean():.2f}",
        f"{optimism.mean():+.3f} ± {optimism.std() / np.sqrt(len(runs)):.3f}",
        *(f"{held[m].mean():.1%}, {width[m]:.3f}" if m in held else "-" for m in methods),
        f"{width['fewfold'] / max(width['corrected t'], width.get('Wilson', 0)):.2f}",
    )
    return held["fewfold"]


def main(mode="cheap", runs=None, *names):
    runs = int(runs or {"cheap": 400, "rivals": 100, "default": 40, "long": 100}[mode])
    chosen = {
        "rivals": [("weak", 60), ("weak", 200), ("regression, weak", 60)],
        "default": [("weak", 60)],
    }
    worlds = LONG_WORLDS if mode == "long" else WORLDS
    worlds = [w for w in worlds if mode not in chosen or (w.name, w.rows) in chosen[mode]]
    worlds = [w for w in worlds if not names or w.name in names]
    methods = ["fewfold", "corrected t", "Wilson"] + ["conservative z", "Bates"] * (
        mode == "rivals"
    )
    print(f"{runs} runs a cell. Each method: how often it held the truth, and its mean width.\n")
    print_header("world", "rows", "metric", "truth", "optimism", *methods, "width ratio")
    held = []
    with Parallel(-1) as parallel:
        for world in worlds:
            found = parallel(delayed(one_run)(world, number, mode) for number in range(runs))
            held += [report(world, m, [run[m] for run in found], methods) for m in world.metrics]
    print(f"\nfewfold's interval held in {np.mean(held):.1%} of all runs.")


if __name__ == "__main__":
    main(*sys.argv[1:])
