"""Whole quick studies of long tables, against LightGBM refitted to its top features by gain.

    python -m benchmarks.long_tables [TABLE ...]

Both get at most 8 features, one thread and the same rows. A table with no test file is split once,
and a fifth is scored. LightGBM has its default settings, and takes categories as such. Install it
first: no extra of fewfold's brings it. fewfold's time includes its checks, its estimate, its
diagnostics and its folder with the report; LightGBM's is the least of three runs.
"""

import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import roc_auc_score, root_mean_squared_error

import fewfold
from benchmarks.harness import cpu_seconds, data_folder, print_header, print_row
from benchmarks.quality_fits import answered
from benchmarks.quality_tables import BUSINESS, problem

CAP = 8
TABLES = ["readmission", "bike", *BUSINESS.split(), "interaction"]
_CODES = "admission_type_id discharge_disposition_id admission_source_id diag_1 diag_2 diag_3"


class Case(NamedTuple):
    """Two frames whose target is "y", and the options that say what their columns are."""

    train: pd.DataFrame
    test: pd.DataFrame
    regression: bool
    options: dict

    @property
    def features(self):
        roles = [self.options.get(role) for role in ("id", "group", "time")]
        return [name for name in self.train if name not in ["y", *roles]]


def case(name):
    if name == "interaction":
        rng = np.random.default_rng(0)
        frame = pd.DataFrame(rng.standard_normal((8_500, 32))).add_prefix("x")
        frame["y"] = frame["x7"] * frame["x19"] + rng.normal(0, 0.25, len(frame))
        return Case(frame[:6_500], frame[6_500:], True, {})
    if name == "bike":
        parts = (part.rename(columns={"cnt": "y"}) for part in _project(name))
        return Case(*parts, True, {"time": "ts"})
    if name == "readmission":
        parts = _project(name, dtype=dict.fromkeys(_CODES.split(), str), na_values="?")
        roles = {"id": "encounter_id", "group": "patient_nbr", "categorical": _CODES.split()}
        return Case(*parts, False, roles)
    whole = problem(name)
    frame = whole.X.assign(y=whole.y)
    return Case(*(frame.iloc[rows] for rows in whole.folds(seed=0)[0]), whole.regression, {})


def _project(name, **reading):
    files = (data_folder() / "projects" / f"{name}_{part}.csv.gz" for part in ("train", "test"))
    return [pd.read_csv(file, **reading) for file in files]


def lightgbm(one):
    """The CPU time of its two fits, and its numbers or probabilities."""
    X = pd.concat([one.train, one.test])[one.features]
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X, new, y = X[: len(one.train)], X[len(one.train) :], one.train["y"]
    kind = LGBMRegressor if one.regression else LGBMClassifier
    model = kind(importance_type="gain", n_jobs=1, verbose=-1, random_state=0)

    def both_fits():
        top = X.columns[np.argsort(-model.fit(X, y).feature_importances_, kind="stable")[:CAP]]
        model.fit(X[top], y)
        return top

    seconds, top = cpu_seconds(both_fits, repeats=3)
    return seconds, (model.predict if one.regression else model.predict_proba)(new[top])


def quick_study(one, folder):
    task = "regression" if one.regression else "classification"
    options = {"effort": "quick", "max_features": CAP, "jobs": 1, "quiet": True, **one.options}
    return answered(partial(fewfold.study, one.train, "y", task=task, out=folder, **options))


def compare(name, folder):
    one = case(name)
    seconds, study = cpu_seconds(partial(quick_study, one, folder / name))
    peer_seconds, theirs = lightgbm(one)
    predict = study.predict if one.regression else study.predict_proba
    both = np.asarray(answered(partial(predict, one.test))), theirs
    if one.regression:
        ours, theirs = (root_mean_squared_error(one.test["y"], made) for made in both)
        scores = f"RMSE {ours:,.6g}", f"{theirs:,.6g}", f"{1 - ours / theirs:+.1%}"
    else:
        ours, theirs = (roc_auc_score(one.test["y"], made[:, 1]) for made in both)
        scores = f"AUC {ours:.3f}", f"{theirs:.3f}", f"{ours - theirs:+.3f}"
    study.export(folder / f"{name}.onnx")
    files = next((folder / name).rglob("model.npz")), folder / f"{name}.onnx"
    print_row(
        f"{name}, {len(one.train):,} x {len(one.features)}",
        f"{study.result['model']['learner']}, {len(study.features)}",
        f"{seconds:.1f} s",
        f"{peer_seconds:.2f} s",
        f"{seconds / peer_seconds:.0f}x",
        *scores,
        ", ".join(f"{file.stat().st_size / 1e6:.2f}" for file in files),
    )


def main(*names):
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        # Imports, and the loading of kernels, are not charged to the first table.
        for name in ("credit_data", "interaction"):
            one = case(name)
            quick_study(one._replace(train=one.train[:100]), Path(folder, f"first-{name}"))
        print_header(
            "table", "model", "time", "LightGBM", "ratio", "score", "LightGBM", "lead", "MB, ONNX"
        )
        for name in names or TABLES:
            compare(name, Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
