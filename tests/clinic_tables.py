"""A small cohort of patients, with an outcome of each kind, for fixed lists of features."""

import numpy as np
import pandas as pd

import fewfold

FEATURES = ["age", "marker", "stage"]
KINDS = {
    "two": ("ill", {"positive": "yes", "learn": "logistic"}),
    "three": ("grade", {"learn": "logistic"}),
    "number": ("level", {"learn": "ridge"}),
    "logged": ("cost", {"learn": "ridge", "log_target": True}),
    "count": ("visits", {"task": "count", "exposure": "years", "learn": "poisson"}),
    "survival": ("months", {"event": "died", "horizon": 8, "learn": "cox"}),
    "competing": (
        "months",
        {"event": "cause=cancer", "competing": "other", "horizon": 8, "learn": "cox"},
    ),
}


def cohort(rows=240, seed=3, shift=0.0, slope=1.0):
    """`shift` and `slope` change the true score. RandomState's numbers are the same forever."""
    rng = np.random.RandomState(seed)
    age, marker = rng.normal(60, 10, rows).round(1), rng.gamma(4, 50, rows).round(2)
    stage = rng.choice(["I", "II", "III"], rows, p=[0.3, 0.45, 0.25])
    score = (age - 60) / 14 + (marker - 200) / 160 + 0.7 * (stage == "III") - 0.5 * (stage == "I")
    score = shift + slope * score
    years, ends = rng.uniform(0.5, 3, rows).round(2), rng.uniform(5, 40, rows)
    death, other = rng.exponential(15 / np.exp(score)), rng.exponential(40, rows)
    first = np.minimum(death, other)
    return pd.DataFrame(
        {
            "age": age,
            "marker": marker,
            "stage": stage,
            "ill": np.where(score + rng.logistic(size=rows) > 0.3, "yes", "no"),
            "grade": np.array(["a", "b", "c"])[
                np.digitize(score + rng.logistic(size=rows), [-1, 1])
            ],
            "level": (10 + 2 * score + rng.normal(0, 2, rows)).round(3),
            "cost": np.exp(3 + score / 2 + rng.normal(0, 0.5, rows)).round(3),
            "visits": rng.poisson(years * np.exp(score / 2) * rng.gamma(3, 1 / 3, rows)),
            "years": years,
            "months": np.ceil(np.minimum(first, ends)),
            "died": (first < ends) * 1,
            "cause": np.where(first >= ends, "alive", np.where(death < other, "cancer", "other")),
            "family": [f"f{seed}-{at}" for at in rng.randint(rows // 4, size=rows)],
            "stands_for": rng.choice([1.0, 2.0, 5.0], rows),
        }
    )


def fitted(kind, table=None, **options):
    """A study of the three features as a fixed list."""
    target, own = KINDS[kind]
    given = {"only": FEATURES, "keep": FEATURES, "size": 3, "assess": "none", "effort": "quick"}
    given |= {"jobs": 1, "quiet": True, **own, **options}
    return fewfold.study(cohort() if table is None else table, target, **given)
