"""The default study's score on new rows, against tuned scikit-learn pipelines on the same folds.

    python -m benchmarks.quality [--effort E] [--peers FOLDER] [shared|others|balanced|TABLE ...]

The peers' predictions are kept in FOLDER, if one is given, and used again.
"""

import argparse
import time
import warnings

import numpy as np
from joblib import Memory, Parallel, delayed

import fewfold
from benchmarks.harness import print_header, print_row
from benchmarks.quality_peers import PEERS, SCORES, peers_on
from benchmarks.quality_tables import BALANCED, OTHERS, SHARED, problem

CAP = 20
SETS = {"shared": SHARED, "others": OTHERS, "balanced": BALANCED}


def ours_on(training, held_out, effort, cap):
    """Predictions, the number of features, and the CPU time."""
    warnings.simplefilter("ignore")
    start = time.process_time()
    study = fewfold.study(
        training.X,
        training.y,
        group=training.groups,
        task="regression" if training.regression else "classification",
        metric=training.metric,
        max_features=cap,
        effort=effort,
        assess="none",
        jobs=1,
        quiet=True,
    )
    return study.predict(held_out), len(study.features), time.process_time() - start


def pooled(whole, predictions):
    """The score of all outer folds' predictions together."""
    rows = np.concatenate([test for _, test in whole.outer_folds()])
    return SCORES[whole.metric](whole.y[rows], np.concatenate(predictions))


def measure(name, effort, parallel, peers):
    """fewfold's score and size with the cap and without, and then each peer's score."""
    whole, found = problem(name), []
    splits = whole.outer_folds()
    for cap in (CAP, None):
        made, sizes, seconds = zip(
            *parallel(
                delayed(ours_on)(whole.take(train), whole.X.iloc[test], effort, cap)
                for train, test in splits
            ),
            strict=True,
        )
        found += [pooled(whole, made), np.mean(sizes)]
    theirs = parallel(delayed(peers)(name, number) for number in range(len(splits)))
    found += [pooled(whole, [fold[peer] for fold in theirs]) for peer in PEERS]
    return [*found, whole.X.shape[1], np.median(seconds)]


def show(name, found):
    capped, few, free, size, *peers, features, seconds = found
    print_row(
        name,
        f"{capped:.3f} ({few:.0f})",
        *(f"{score:.3f}" for score in peers[:4]),
        f"{capped - max(peers[:4]):+.3f}",
        f"{free:.3f} ({size:,.0f} of {features:,.0f})",
        *(f"{score:.3f}" for score in peers[4:]),
        f"{seconds:.1f}",
    )


def madelon(effort):
    whole = problem("madelon")
    training, validation = whole.take(np.arange(2_000)), whole.take(np.arange(2_000, 2_600))
    for cap in (CAP, None):
        made, size, _ = ours_on(training, validation.X, effort, cap)
        score = np.mean(made == validation.y)
        print(f"\nmadelon's validation rows, cap {cap}: {score:.3f} with {size} features.")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--peers")
    parser.add_argument("tables", nargs="*", default=["shared"])
    asked = parser.parse_args()
    warnings.filterwarnings("ignore", "The least populated class")
    names = [name for word in asked.tables for name in SETS.get(word, word).split()]
    peers, (*capped, linear, forest) = Memory(asked.peers, verbose=0).cache(peers_on), PEERS
    print_header(
        "table", f"fewfold, cap {CAP}", *capped, "lead", "fewfold, no cap", linear, forest, "s"
    )
    rows = []
    with Parallel(-1) as parallel:
        for name in names:
            rows.append(measure(name, asked.effort, parallel, peers))
            show(name, rows[-1])
    show("**mean**", np.mean(rows, axis=0))
    if "madelon" in names:
        madelon(asked.effort)


if __name__ == "__main__":
    main()
