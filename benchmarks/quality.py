"""The default procedure's score on new rows, against an earlier release's on the same folds.

    python -m benchmarks.quality RELEASE [--keep FOLDER] [--effort E] [--caps 20,none] [--peers]
        [SET|TABLE ...]

RELEASE is a git revision, or the folder of a checkout. The sets are design, aside, others,
balanced, survival, suite-design and suite-aside. One table is named as in suite/hepatitis.
Predictions are kept in FOLDER and used again, so empty its `today` after a change.
`Problem.outer_folds` says how each table is split. `--caps none` runs only the plain command.
`--peers` adds tuned scikit-learn pipelines, which are slow.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.metrics import roc_auc_score

from benchmarks.harness import print_header, print_row
from benchmarks.quality_fits import caps_in, kept
from benchmarks.quality_peers import PEERS, SCORES, peers_on
from benchmarks.quality_tables import ASIDE, BALANCED, DESIGN, OTHERS, SURVIVAL, problem, suite_half

ROOT = Path(__file__).parents[1]
SETS = {
    "design": DESIGN,
    "aside": ASIDE,
    "others": OTHERS.split(),
    "balanced": BALANCED.split(),
    "survival": SURVIVAL,
}
SUITE_HALVES = {"suite-design": 0, "suite-aside": 1}
COLUMNS = (
    "score",
    "skill",
    "AUC",
    "features",
    "over 50",
    "equation",
    "row read back",
    "below guessing",
)
_MANY_FEATURES, _WORSE_THAN_GUESSING = 50, 0.02


def tables_in(word):
    return suite_half(SUITE_HALVES[word]) if word in SUITE_HALVES else SETS.get(word, [word])


def checkout(release, folder):
    if Path(release).is_dir():
        return Path(release).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    git = ["git", "-C", ROOT, "archive", release, "src"]
    archive = subprocess.run(git, check=True, capture_output=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def environment_for(root):
    """One in which Python imports fewfold from that checkout, and the benchmarks from this one."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (root / "src", ROOT)))}


def fit_all(root, folder, asked, names):
    module = "benchmarks.quality_fits"
    command = [sys.executable, "-m", module, folder, asked.effort, asked.caps, *names]
    subprocess.run(command, check=True, env=environment_for(root))


def truth(whole):
    return whole.y[np.concatenate([test for _, test in whole.outer_folds()])]


def skill(whole, chances):
    """The share of the Brier score of guessing that is saved; for numbers, R²."""
    wanted = truth(whole) if whole.regression else np.eye(chances.shape[1])[truth(whole)]
    return 1 - np.square(chances - wanted).sum() / np.square(wanted - wanted.mean(axis=0)).sum()


def auc(y, chances):
    """The mean, over the classes that are present, of the area for each against the rest."""
    return np.mean([roc_auc_score(y == k, chances[:, k]) for k in np.unique(y)])


def concordance(held_out, risks):
    """Harrell's C: the share of comparable pairs in which the earlier event had the higher risk."""
    comparable = held_out.event[:, None] & (held_out.y[:, None] < held_out.y)
    return (np.sign(risks[:, None] - risks)[comparable].mean() + 1) / 2


def scores(whole, tests, fits):
    """The table's own score, the skill and the AUC; NaN for those that do not apply."""
    # Pooled, folds whose models differ in their base rate would be ranked against each other.
    folds = [(whole.take(test), fit["chances"]) for test, fit in zip(tests, fits, strict=True)]
    if whole.event is not None:
        return np.mean([concordance(*fold) for fold in folds]), np.nan, np.nan
    made, chances = (np.concatenate([fit[key] for fit in fits]) for key in ("made", "chances"))
    area = np.nan if whole.regression else np.mean([auc(rows.y, own) for rows, own in folds])
    return SCORES[whole.metric](truth(whole), made), skill(whole, chances), area


def measure(folder, name, cap):
    """One table's value for each of `COLUMNS`. That for the features is their mean logarithm."""
    whole = problem(name)
    tests = [test for _, test in whole.outer_folds()]
    fits = [np.load(kept(folder, name, number, cap)) for number in range(len(tests))]
    sizes = np.array([len(fit["features"]) for fit in fits])
    score, saved, area = scores(whole, tests, fits)
    return {
        "score": score,
        "skill": saved,
        "AUC": area,
        "features": np.log(np.maximum(sizes, 1)).mean(),
        "fits": len(fits),
        "over 50": np.sum(sizes > _MANY_FEATURES),
        "equation": sum(bool(fit["equation"]) for fit in fits),
        "row read back": sum(bool(fit["read_back"]) for fit in fits),
        "below guessing": int(saved < -_WORSE_THAN_GUESSING),
    }


def compared(column, now, then):
    """Today's figure over some tables, and in brackets the gain or the earlier release's figure."""
    new, old = now[column].dropna(), then[column].dropna()
    if column == "features":
        return f"{np.exp(new.mean()):.1f} ({np.exp(old.mean()):.1f})"
    if column == "below guessing":
        return f"{new.sum()} ({old.sum()}) of {len(new)}"
    if column in ("over 50", "equation", "row read back"):
        fits = now["fits"].sum()
        return f"{new.sum() / fits:.0%} ({old.sum() / fits:.0%})"
    if new.empty:
        return ""
    error = f" ± {(new - old).sem():.3f}" if len(new) > 1 else ""
    return f"{new.mean():.3f} ({(new - old).mean():+.3f}{error})"


def print_comparison(folder, rows, cap):
    """rows: the tables that each line of the printed table is a mean of, by its label."""
    now, then = (
        pd.DataFrame.from_dict({n: measure(folder / v, n, cap) for n in rows["**all**"]}, "index")
        for v in ("today", "release")
    )
    print()
    print_header("no cap" if cap is None else f"cap {cap}", *COLUMNS)
    for label, names in rows.items():
        print_row(label, *(compared(column, now.loc[names], then.loc[names]) for column in COLUMNS))


def peer_scores(peers, name):
    whole = problem(name)
    folds = [peers(name, number) for number in range(len(whole.outer_folds()))]
    pooled = (np.concatenate([fold[peer] for fold in folds]) for peer in PEERS)
    return [SCORES[whole.metric](truth(whole), made) for made in pooled]


def report(asked, folder):
    sets = {word: tables_in(word) for word in asked.tables}
    names = list(dict.fromkeys(name for members in sets.values() for name in members))
    fit_all(checkout(asked.release, folder / "source"), folder / "release", asked, names)
    fit_all(ROOT, folder / "today", asked, names)
    print("In brackets: the gain on the earlier release, with its standard error, or its figure.")
    means = {f"**{word}**": members for word, members in sets.items() if len(members) > 1}
    for cap in caps_in(asked.caps):
        print_comparison(folder, {name: [name] for name in names} | means | {"**all**": names}, cap)
    if asked.peers:
        peers = Memory(folder / "peers", verbose=0).cache(peers_on)
        scores = np.array([peer_scores(peers, name) for name in names])
        print()
        print_header(*PEERS, "best of the first four, in hindsight")
        print_row(*(f"{s:.3f}" for s in (*scores.mean(axis=0), scores[:, :4].max(axis=1).mean())))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("release")
    parser.add_argument("tables", nargs="*", default=["design", "aside"])
    parser.add_argument("--effort", default="standard")
    parser.add_argument("--caps", default="20,none")
    parser.add_argument("--keep")
    parser.add_argument("--peers", action="store_true")
    asked = parser.parse_intermixed_args()
    warnings.filterwarnings("ignore", "The least populated class")
    with tempfile.TemporaryDirectory() as scratch:
        report(asked, Path(asked.keep or scratch))


if __name__ == "__main__":
    main()
