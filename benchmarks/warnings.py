"""How often each stop, action and warning appears where it should, and where it should not.

`python -m benchmarks.warnings [runs] [code ...]`. No study is run. A clear case gets a quarter of
the runs, since a miss needs less precision than a false alarm of 2%.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.harness import print_header, print_row
from benchmarks.simulated_tables import (
    clinical,
    correlated,
    dated,
    factorial,
    filled,
    followed,
    hidden_subjects,
    markers,
    noise,
    repeated,
    sentences,
    series,
    subject_flags,
    subjects,
    table,
    timed,
    tiny_classes,
    two_time_columns,
    walks,
    with_cell,
    with_ids,
)
from fewfold.data.checks.batch import batch_feature_notices
from fewfold.data.labelled_rows import read_test_task
from fewfold.data.loading import read_task
from fewfold.data.new_rows import read_new_rows
from fewfold.options import Reading, Roles


def read(frame, target="y", **roles):
    return read_task(frame, target, Reading(), Roles(**roles))


def checks(frame, target="y", **roles):
    return read(frame, target, **roles).notices


def batches(frame, **roles):
    task = read(frame, batch="b", **roles)
    return task.notices + batch_feature_notices(task, np.arange(task.table.n_features))


def tested(frame, cut=60, change=lambda rows: rows, **roles):
    task = read(frame[:cut], **roles)
    return read_test_task(change(frame[cut:]), Reading(), Roles(**roles), task).notices


def predicted(frame, change=lambda rows: rows):
    """New rows for a model of the first 50."""
    return read_new_rows(change(frame[50:]), Reading(), read(frame[:50]).table.schema, None).notices


def with_column(make, **shape):
    return lambda rng: checks(table(rng, **shape).assign(z=lambda frame: make(rng, frame)))


def sequenced(rng, deeper=1.0, classes=2, **roles):
    """Counts of 200 genes, in which only the depth may follow the target."""
    y = np.arange(60) % classes if classes else rng.random(60)
    depth = rng.lognormal(0, 0.3, (60, 1)) * deeper ** (y / y.max())[:, None]
    counts = rng.poisson(depth * rng.lognormal(3, 1.5, 200))
    return checks(pd.DataFrame(counts).add_prefix("g").assign(y=y), **roles)


def gapped_batches(rng, chances):
    frame = table(rng).assign(b=np.arange(120) % 4)
    return batches(frame.assign(z=filled(rng, frame, np.array(chances)[frame.b])))


def without(cases, *names):
    return {name: case for name, case in cases.items() if name not in names}


def survival(frame, event="status"):
    return checks(frame, "time", event=event)


# Tables with no fault, on which every check of a single table is counted.
CLEAN = {
    "2 classes": lambda r: checks(table(r)),
    "4 classes, skewed": lambda r: checks(table(r, classes=4, draw="skewed")),
    "numbers": lambda r: checks(table(r, classes=0)),
    "3 levels": lambda r: checks(table(r, classes=3, draw="coarse")),
    "counts": lambda r: checks(table(r, features=4, draw="counts")),
    "24 x 500 with gaps": lambda r: checks(table(r, 24, 500, 3, "gapped")),
    "16 x 4,000, 7 classes": lambda r: checks(tiny_classes(r)),
    "16 x 500, numbers": lambda r: checks(
        table(r, 16, 500, draw="heavy-tailed").assign(y=r.lognormal(0, 3, 16))
    ),
    "groups": lambda r: checks(subjects(r, spread=0.05), group="g"),
    "8 groups, 100 flags": lambda r: checks(subject_flags(r), group="g"),
    "time": lambda r: checks(timed(r), time="t"),
    "random walks": lambda r: checks(walks(r), time="t"),
    "telling gaps": with_column(lambda r, f: filled(r, f, np.where(f.y, 0.35, 0.87))),
    "strong marker": with_column(lambda r, f: 3 * f.y + noise(r, f)),
    "12 sites": with_column(lambda r, f: [f"s{k}" for k in r.integers(0, 12, len(f))]),
    "3 markers, 60 x 200": lambda r: checks(markers(r, 60, 200, 3, 3)),
    "20 markers, 40 x 500": lambda r: checks(markers(r, 40, 500, 20, 4)),
    "close fit": lambda r: checks(
        table(r).assign(y=lambda f: f.x0 + f.x1 - f.x2 + 0.2 * noise(r, f))
    ),
    "rare class": lambda r: checks(table(r, 200, 20, draw="coarse").assign(y=r.random(200) < 0.06)),
    "sorted by class": lambda r: checks(table(r).sort_values("y")),
    "sorted by amount": lambda r: checks(table(r, classes=0).sort_values("x0")),
    "sparse flags": lambda r: checks(table(r, 300, 40, draw="flags")),
    "4 coarse features": lambda r: checks(table(r, 400, 4, draw="coarse")),
    "ratings": lambda r: checks(correlated(r, lambda X: np.clip(X.round(), -2, 2) + 3)),
    "symptoms": lambda r: checks(correlated(r, lambda X: 1 * (X > 0.5), features=20)),
    "40 x 1,000 reads": lambda r: checks(table(r, 40, 1000, draw="reads")),
    "100 x 30 reads": lambda r: checks(table(r, 100, 30, draw="reads")),
    "both signs": lambda r: checks(table(r, classes=0, draw="signed")),
    "both signs, 40 x 500": lambda r: checks(table(r, 40, 500, draw="signed")),
    "replicated design": lambda r: checks(factorial(r)),
    "sentences, left out": lambda r: checks(sentences(r), drop=["sentence"]),
    "clinical": lambda r: checks(clinical(r)),
    "long-tailed target": lambda r: checks(table(r).assign(y=r.lognormal(0, 1, 120))),
    "counted target": lambda r: checks(table(r).assign(y=r.lognormal(2, 1, 120).round())),
    "target of both signs": lambda r: checks(table(r).assign(y=r.standard_t(4, 120))),
    "ids of plate and well": lambda r: checks(
        with_ids(table(r), "P{who}_W{visit}", np.arange(120) // 12), id="tube"
    ),
    "ids of class and number": lambda r: checks(
        with_ids(frame := table(r, classes=3), "C{y}-{visit}", frame.y), id="tube"
    ),
    "ids with parts, numbers": lambda r: checks(
        with_ids(table(r, classes=0), "{who}-{visit}-{row}", r.integers(0, 30, 120)), id="tube"
    ),
    "30 towns, numbers": with_column(
        lambda r, f: [f"t{k}" for k in r.integers(0, 30, len(f))], classes=0
    ),
    "dates": lambda r: checks(dated(table(r), r.integers(0, 700, 120))),
    "dates in order, numbers": lambda r: checks(dated(table(r, 60, classes=0), np.arange(60))),
    "survival": lambda r: survival(followed(r)),
    "survival, whole months": lambda r: survival(followed(r, 80, 24, 0).assign(n=r.poisson(8, 80))),
}
BATCHES = {
    "2 classes": lambda r: batches(table(r).assign(b=r.integers(0, 4, 120))),
    "4 classes": lambda r: batches(table(r, classes=4).assign(b=r.integers(0, 12, 120))),
    "numbers": lambda r: batches(table(r, classes=0).assign(b=r.integers(0, 4, 120))),
    "groups": lambda r: batches(subjects(r).assign(b=r.integers(0, 4, 24).repeat(5)), group="g"),
    "time": lambda r: batches(timed(r).assign(b=np.arange(120) // 30), time="t"),
}
TESTS = {
    "2 classes": lambda r: tested(table(r)),
    "numbers": lambda r: tested(table(r, classes=0)),
    "3 levels": lambda r: tested(table(r, features=4, draw="coarse")),
    "8 features of 3 levels": lambda r: tested(table(r, draw="coarse")),
    "2 copies in 5,000": lambda r: tested(repeated(table(r, 5058), 2)),
    "groups": lambda r: tested(subjects(r), group="g"),
    "time": lambda r: tested(timed(r), time="t"),
}
NEW_ROWS = {
    f"{rows:,} x {features}, {draw}": lambda r, shape=(50 + rows, features, 2, draw): predicted(
        table(r, *shape)
    )
    for rows, features in ((1, 8), (20, 8), (5000, 8), (500, 200))
    for draw in ("normal", "skewed", "counts")
    if features == 8 or draw == "normal"
}

# For each finding: its clear cases, and its null cases. A code alone stands for all but its notes.
CASES = {
    "target-copy stop": (
        [
            with_column(lambda r, f: np.where(f.index < 3, 1 - f.y, f.y)),
            with_column(lambda r, f: f.y + 0.05 * noise(r, f), classes=4),
            with_column(lambda r, f: f.y + 0.04 * noise(r, f), classes=0),
            lambda r: checks(subjects(r).assign(z=lambda f: f.y), group="g"),
            lambda r: checks(timed(r).assign(z=lambda f: f.y), time="t"),
            with_column(lambda r, f: filled(r, f, f.y == 2), classes=3),
            with_column(lambda r, f: filled(r, f, 0.7 * (f.y == 2)), classes=3),
            with_column(
                lambda r, f: np.where(f.y == 1, "b", r.choice(list("ac"), len(f))), classes=4
            ),
            lambda r: checks(table(r, draw="counts").assign(y=lambda f: f.x1 + f.x2)),
            lambda r: checks(table(r, 60, 500).assign(y=lambda f: f.x1 - f.x2)),
            lambda r: checks(table(r, draw="skewed").assign(y=lambda f: f.x1 / f.x2**2)),
        ],
        CLEAN,
    ),
    "perfect-separation stop": ([lambda r: checks(table(r).assign(y=lambda f: f.x1 > 0))], CLEAN),
    "subject-id action": (
        [
            lambda r: checks(subjects(r, classes=0).rename(columns={"g": "patient"})),
            lambda r: checks(subjects(r), id="g"),
        ],
        CLEAN,
    ),
    "subject-id stop": (
        [
            *(lambda r, k=k: checks(subjects(r, classes=k)) for k in (0, 2, 4)),
            lambda r: checks(hidden_subjects(r, "{who:03d}_{visit}_A", 0)),
            lambda r: checks(hidden_subjects(r, "S{who}v{visit}"), id="tube"),
        ],
        CLEAN,
    ),
    "identifier action": (
        [with_column(lambda r, f: f.index + 1), lambda r: checks(with_ids(table(r), "T{row}"))],
        CLEAN,
    ),
    "identifier stop": (
        [
            lambda r: checks(table(r).sort_values("y").assign(z=5000 + np.arange(120))),
            lambda r: checks(
                table(r, classes=0).sort_values("y").assign(z=r.integers(1, 9, 120).cumsum())
            ),
        ],
        CLEAN,
    ),
    "time-order stop": (
        [
            lambda r: checks(dated(series(r), np.arange(300)).sample(frac=1, random_state=r)),
            lambda r: checks(dated(series(r).assign(y=lambda f: f.y > 0), np.arange(300))),
            lambda r: checks(series(r)),
        ],
        CLEAN,
    ),
    "looks-censored stop": (
        [lambda r, name=name: checks(followed(r), name) for name in ("time", "status")],
        CLEAN,
    ),
    "later-outcome stop": (
        [
            lambda r: survival(followed(r).assign(death=r.integers(0, 2, 200))),
            lambda r: survival(
                followed(r).assign(z=lambda f: f.time + f.status * r.exponential(20, 200))
            ),
        ],
        CLEAN,
    ),
    "event-value stop": (
        [
            lambda r: survival(followed(r).assign(CNSR=lambda f: 1 - f.pop("status")), "CNSR"),
            lambda r: survival(followed(r).assign(status=lambda f: f.status + 1)),
            lambda r: survival(followed(r, last=12).assign(status=lambda f: 1 - f.status)),
        ],
        CLEAN,
    ),
    "missing-times stop": (
        [lambda r, blank=blank: survival(two_time_columns(r, blank)) for blank in (np.nan, 0)],
        CLEAN,
    ),
    "missing-codes action": (
        [
            lambda r: checks(with_cell(table(r), "x1", -999)),
            lambda r: checks(with_cell(table(r, draw="skewed"), "x1", 9999, 30)),
            lambda r: checks(with_cell(table(r, draw="coarse"), "x1", 99, 5)),
            lambda r: checks(with_cell(table(r, 40, 1000, draw="reads"), "x1", -999)),
            lambda r: checks(with_cell(table(r, classes=0), "y", -999)),
        ],
        CLEAN,
    ),
    "numeric-codes action": (
        [lambda r: checks(table(r).assign(ward_id=r.integers(1, 7, 120)))],
        CLEAN,
    ),
    "duplicate-rows action": (
        [
            *(lambda r, k=k: checks(repeated(table(r, classes=k), 6)) for k in (0, 2)),
            lambda r: checks(repeated(table(r, draw="coarse"), 120)),
        ],
        CLEAN,
    ),
    "duplicate-rows stop": (
        [lambda r: checks(repeated(table(r), 6).assign(s=np.arange(126) // 32), site="s")],
        CLEAN,
    ),
    "near-duplicate-rows stop": (
        [
            *(lambda r, k=k: checks(subjects(r, 24, 5, k, 0.05).drop(columns="g")) for k in (0, 2)),
            lambda r: checks(subjects(r, spread=0.05).assign(g=r.permutation(120)), time="g"),
        ],
        CLEAN,
    ),
    "batch-target stop": (
        [
            lambda r: batches(table(r).assign(b=lambda f: f.y ^ (r.random(120) < 0.15))),
            lambda r: batches(
                table(r, classes=0).assign(b=lambda f: f.y + 0.3 * noise(r, f) > 0.5)
            ),
            lambda r: batches(subjects(r).assign(b=lambda f: f.y ^ (f.g < 2)), group="g"),
        ],
        BATCHES,
    ),
    "batch-features": (
        [
            lambda r: batches(table(r).assign(b=lambda f: f.x1 + 0.5 * noise(r, f) > 0)),
            lambda r: batches(
                subjects(r).assign(b=lambda f: f.g % 2, x1=lambda f: f.x1 + 5 * f.b), group="g"
            ),
        ],
        BATCHES,
    ),
    "blanks-target note": (
        [
            with_column(lambda r, f: filled(r, f, np.where(f.y, 0.3, 0.87))),
            with_column(lambda r, f: filled(r, f, np.where(f.y > 0.5, 0.2, 0.9)), classes=0),
        ],
        without(CLEAN, "telling gaps")
        | {
            "gaps, numbers": lambda r: checks(table(r, classes=0, draw="gapped").assign(x0=0)),
            "gaps by group": lambda r: checks(
                subjects(r).assign(z=lambda f: filled(r, f, r.integers(0, 2, 24)[f.g])), group="g"
            ),
        },
    ),
    "blanks-batch note": (
        [lambda r: gapped_batches(r, [0.1, 0.9, 0.9, 0.9])],
        BATCHES | {"even gaps": lambda r: gapped_batches(r, [0.6] * 4)},
    ),
    "wild-cells note": (
        [
            lambda r: checks(with_cell(table(r), "x1", -500)),
            lambda r: checks(with_cell(table(r, draw="counts"), "x1", 400)),
        ],
        {name: CLEAN[name] for name in ("2 classes", "numbers", "counts", "24 x 500 with gaps")},
    ),
    "wild-target stop": (
        [lambda r, v=v: checks(with_cell(table(r, classes=0), "y", v)) for v in (-500, 50)],
        CLEAN,
    ),
    "skewed-target note": (
        [lambda r: checks(table(r, 500).assign(y=r.lognormal(0, 1.5, 500)))],
        without(CLEAN, "long-tailed target", "counted target"),
    ),
    "row-totals stop": (
        [lambda r, k=k: sequenced(r, 3, k) for k in (0, 2, 3)]
        + [lambda r: sequenced(r, 3, log=True)],
        CLEAN
        | {
            "even depth": sequenced,
            "normalised": lambda r: sequenced(r, 3, normalise="total"),
        },
    ),
    "test-overlap-rows stop": (
        [lambda r, k=k: tested(repeated(table(r, classes=k), 6)) for k in (0, 2)],
        TESTS,
    ),
    "test-lacks-groups stop": (
        [lambda r: tested(subjects(r), change=lambda f: f.drop(columns="g"), group="g")],
        TESTS,
    ),
    "test-not-later stop": (
        [
            lambda r: tested(timed(r).assign(t=r.permutation(120)), time="t"),
        ],
        TESTS,
    ),
    "out-of-range": (
        [
            lambda r: predicted(table(r, 550), lambda f: f.assign(x1=[99, *f.x1[1:]])),
            lambda r: predicted(table(r), lambda f: f.assign(x1=f.x1 + 12 * (f.index % 5 == 0))),
            lambda r: predicted(table(r, draw="skewed"), lambda f: f.assign(x1=[9999, *f.x1[1:]])),
        ],
        NEW_ROWS,
    ),
    "other-scale": (
        [
            lambda r: predicted(table(r, draw="skewed"), lambda f: f.assign(x1=1000 * f.x1)),
            lambda r: predicted(table(r, 51, draw="counts"), lambda f: f.assign(x1=np.log(f.x1))),
        ],
        NEW_ROWS,
    ),
}


def findings(case, runs):
    """In each run: every code with its severity, and alone too unless it is a note."""
    found = (case(np.random.default_rng(seed)) for seed in range(runs))
    return [
        {f"{n.code} {n.severity}" for n in notices}
        | {n.code for n in notices if n.severity != "note"}
        for notices in found
    ]


def grave(found):
    """The codes above a note. That dates were left out is true wherever it is said."""
    return {one for one in found if " " not in one} - {"date-column"}


def main(runs=200, *codes):
    runs, seen = int(runs), cache(findings)

    def rate(case, appears, runs=runs):
        return np.mean([bool(appears(found)) for found in seen(case, runs)])

    def highest(nulls, appears):
        rates = {name: rate(case, appears) for name, case in nulls.items()}
        worst = max(rates, key=rates.get)
        return f"{rates[worst]:.1%}" + f" ({worst})" * bool(rates[worst])

    print_header("finding", "clear cases", "lowest rate", "null cases", "highest rate")
    for name, (clear, nulls) in CASES.items():
        code, *severity = name.split()
        if not codes or code in codes:
            lowest = min(rate(case, {name}.intersection, max(runs // 4, 1)) for case in clear)
            false = highest(nulls, {name}.intersection)
            print_row(
                " ".join([f"`{code}`", *severity]), len(clear), f"{lowest:.1%}", len(nulls), false
            )
    if not codes or "anything" in codes:
        print_row("anything above a note", "", "", len(CLEAN), highest(CLEAN, grave))


if __name__ == "__main__":
    main(*sys.argv[1:])
