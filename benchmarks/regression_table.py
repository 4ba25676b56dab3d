"""How often the regression table's 95% intervals hold the true coefficient.

Each cell draws tables from a known model and fits them as a study would. Only tables that are
given count. "Lowest" is the least coverage of any one term, the intercept included.

    python -m benchmarks.regression_table [TABLES] [part of a cell's name]
"""

import sys
import warnings
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, ndtr, softmax, stdtrit
from threadpoolctl import threadpool_limits

import fewfold
from benchmarks.harness import print_header, print_row
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.diagnostics.regression import Regression, regression

# Of a normal column, a skewed one, an indicator that is 1 in a quarter of the rows, and noise.
SLOPES = np.array([0.5, 0.3, -0.5, 0.0])


def features(rng, rows, shared=None):
    """`shared` makes a column's noise alike within groups, or over time."""
    normal = rng.normal(size=(rows, 4))
    if shared:
        normal[:, [0, 2]] = np.column_stack([shared(), shared()])
    skewed = np.exp(0.6 * normal[:, 1] + 0.2 * normal[:, 0]) - 1
    return np.column_stack([normal[:, 0], skewed, normal[:, 2] > 0.67, normal[:, 3]])


def outcome(rng, kind, X, noise, intercept=0.0):
    """A target and its true coefficients. The model holds if `noise` is standard normal."""
    sums, rows, uniform = intercept + X @ SLOPES, len(X), ndtr(noise)
    truth = np.append(intercept, SLOPES)
    if kind == "two classes":
        return Target.of(uniform < expit(sums), 2), truth
    if kind == "three classes":
        chances = softmax(np.column_stack([np.full(rows, 1.0), sums, -sums]), axis=1)
        codes = (uniform[:, None] > chances.cumsum(axis=1)).sum(axis=1)
        return Target.of(codes, 3), np.append(truth, -truth) - np.tile([1, 0, 0, 0, 0], 2)
    if kind == "number":
        return Target.of(sums + noise, 0), truth
    if kind == "count":
        exposure = rng.uniform(0.2, 2.0, rows)
        counts = rng.poisson(exposure * np.exp(sums + 0.7 * noise - 0.7**2 / 2))
        return replace(Target.of(counts, 0), kind_name="count", exposure=exposure), truth
    times, ends = -np.log(uniform) / np.exp(sums), rng.exponential(2.0, rows)
    if kind == "survival":
        return Target.censored(np.minimum(times, ends), times < ends), SLOPES
    # Fine and Gray's (1999) own simulation.
    own = uniform < 1 - 0.5 ** np.exp(sums)
    reached = np.where(own, 1 - (1 - uniform) ** np.exp(-sums), 0.25) / 0.5
    times = np.where(own, -np.log(1 - reached), rng.exponential(1.0, rows))
    target = Target.censored(np.minimum(times, ends), own & (times < ends))
    return replace(target, competing=~own & (times < ends)), SLOPES


def independent(rng, kind, rows, intercept=0.0):
    X = features(rng, rows)
    return X, *outcome(rng, kind, X, rng.normal(size=rows), intercept)


def unequal(rng, kind, rows, growth):
    X = features(rng, rows)
    spread = np.exp(growth * (X[:, 0] + X[:, 2]))
    return X, *outcome(rng, kind, X, rng.normal(size=rows) * spread)


def grouped(rng, kind, groups, size, sites=False):
    """Groups of unequal sizes, within which the noise and two features correlate by a half."""
    units = np.repeat(np.arange(groups), 1 + rng.negative_binomial(3, 3 / (2 + size), groups))

    def shared():
        return (rng.normal(size=groups)[units] + rng.normal(size=len(units))) / 2**0.5

    X = features(rng, len(units), shared)
    target, truth = outcome(rng, kind, X, shared())
    return X, replace(target, **{"sites" if sites else "units": units}), truth


def weighted(rng, kind, rows):
    """A survey that samples by the outcome and by a feature, with weights from 1 to 8."""
    X, target, truth = independent(rng, kind, 8 * rows)
    weights = np.where(target.y > target.y.mean(), 1.0, 4.0) * np.where(X[:, 2], 1.0, 2.0)
    taken = np.flatnonzero(rng.random(len(X)) < 1 / weights)[:rows]
    return X[taken], replace(target, weights=weights).take(taken), truth


def in_time(rng, kind, rows, memory):
    def series():
        return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=rows + 99))[99:]

    X = features(rng, rows, series)
    target, truth = outcome(rng, kind, X, series())
    return X, replace(target, time=np.arange(rows) * 1.0), truth


def with_blanks(rng, kind, rows, by_outcome):
    X, target, truth = independent(rng, kind, rows)
    cause = target.y - target.y.mean() if by_outcome else X[:, 0]
    X[rng.random(rows) < expit(-1.5 + cause), 1] = np.nan
    return X, target, truth


CELLS = {
    "two classes, 60 rows": partial(independent, kind="two classes", rows=60),
    "two classes, 300 rows, 1 in 9 positive": partial(
        independent, kind="two classes", rows=300, intercept=-2.2
    ),
    "three classes, 200 rows": partial(independent, kind="three classes", rows=200),
    "number, 25 rows": partial(independent, kind="number", rows=25),
    "number, 60 rows, slightly unequal variances": partial(
        unequal, kind="number", rows=60, growth=0.2
    ),
    "number, 60 rows, unequal variances": partial(unequal, kind="number", rows=60, growth=0.5),
    "overdispersed count, 50 rows": partial(independent, kind="count", rows=50),
    "overdispersed count, 300 rows": partial(independent, kind="count", rows=300),
    "survival, 45 rows": partial(independent, kind="survival", rows=45),
    "competing risks, 80 rows": partial(independent, kind="competing risks", rows=80),
    **{
        f"{kind}, {groups} groups of about {size}": partial(
            grouped, kind=kind, groups=groups, size=size
        )
        for kind in ("two classes", "number", "count", "survival")
        for groups, size in ((15, 10), (80, 3))
    },
    "two classes, 10 sites of about 60": partial(
        grouped, kind="two classes", groups=10, size=60, sites=True
    ),
    **{
        f"{kind}, 150 weighted rows": partial(weighted, kind=kind, rows=150)
        for kind in ("two classes", "number", "count")
    },
    **{
        f"{kind}, 400 rows in time, autocorrelation {memory}": partial(
            in_time, kind=kind, rows=400, memory=memory
        )
        for kind, memory in (("number", 0.3), ("number", 0.8), ("two classes", 0.8))
    },
    "number, 300 rows, blanks by a feature": partial(
        with_blanks, kind="number", rows=300, by_outcome=False
    ),
}


def fitted(X, target):
    """The table of these columns, as the fixed list of a model."""
    table = Table.of(X, tuple("abcd"))
    model = SimpleNamespace(
        schema=table.schema, best_first=range(4), model=SimpleNamespace(back=None)
    )
    return regression(table, target, model, "study")


def covered(draw, tables):
    """(tables given, terms): whether each interval holds the truth."""
    rng, held = np.random.default_rng(0), []
    for _ in range(tables):
        X, target, truth = draw(rng)
        found = fitted(X, target)
        if isinstance(found, Regression) and found.classes[:1] in ((), (0,)):
            reach = stdtrit(found.freedom, 0.975) * found.errors
            held.append(np.abs(found.coefficients.ravel() - truth) <= reach.ravel())
    return np.array(held)


def chosen_on_noise(studies):
    """Whole studies, whose panel of 5 is chosen from 200 columns of noise and then tested."""
    rng, held = np.random.default_rng(0), []
    for _ in range(studies):
        frame = pd.DataFrame(rng.normal(size=(180, 200))).add_prefix("x")
        frame["y"] = rng.integers(2, size=180)
        options = {"select": "anova", "learn": "logistic", "size": 5, "effort": "quick"}
        table = fewfold.study(
            frame[:80], "y", test=frame[80:], assess="none", jobs=1, quiet=True, **options
        ).regression_table
        if table is not None:
            held.append((table["low"] <= 0) & (table["high"] >= 0))
    return np.array(held)


def main(tables=2000, only=""):
    cells = {name: partial(covered, draw) for name, draw in CELLS.items()}
    cells["a panel chosen on noise, 100 test rows"] = lambda count: chosen_on_noise(count // 4)
    print_header("tables", "given", "coverage", "lowest")
    for name, run in cells.items():
        if only in name:
            held = run(int(tables))
            shares = (held.mean(), held.mean(axis=0).min()) if len(held) else (np.nan,) * 2
            print_row(name, f"{len(held):,}", *(f"{share:.1%}" for share in shares))


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        main(*sys.argv[1:])
