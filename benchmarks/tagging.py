"""Tuned logistic regression on many classes and long categories, against scikit-learn's grid.

Both tag parts of speech, choose among the same costs on folds of whole sentences, and are scored
on the same other sentences. The larger case trains on every other sentence of the whole table.

    python -m benchmarks.tagging [small | large]
"""

import sys
import warnings

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fewfold
from benchmarks.harness import cpu_seconds, data_folder, print_header, print_row
from fewfold.learners.logistic import Logistic

TARGET, GROUP = "upos", "sent"


def study(train):
    options = {"select": "none", "learn": "logistic", "assess": "none", "quiet": True}
    return fewfold.study(train, TARGET, group=GROUP, metric="accuracy", jobs=1, **options)


def grid_search(train):
    """One-hot columns stay sparse, as is best for the peer."""
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression(max_iter=1000))
    search = GridSearchCV(model, {"logisticregression__C": Logistic().costs}, cv=GroupKFold(5))
    return search.fit(train.drop(columns=[TARGET, GROUP]), train[TARGET], groups=train[GROUP])


def parts(size):
    def read(name):
        return pd.read_csv(data_folder() / f"text/{name}.csv.gz", keep_default_na=False)

    if size == "small":
        return read("pud_pos_train"), read("pud_pos_test")
    whole = read("pud_pos")
    odd = pd.factorize(whole[GROUP])[0] % 2 == 1
    return whole[~odd], whole[odd]


def compare(train, test):
    warnings.filterwarnings("ignore", "the model never saw")  # New sentences have new words.
    study(train[:300])  # Loads the kernels.
    print_header(f"{len(train):,} tokens, {train[TARGET].nunique()} tags", "CPU time", "accuracy")
    for name, fit in (("fewfold", study), ("scikit-learn", grid_search)):
        seconds, model = cpu_seconds(lambda fit=fit: fit(train))
        right = model.predict(test.drop(columns=[TARGET, GROUP])) == test[TARGET]
        print_row(name, f"{seconds:.1f} s", f"{right.mean():.4f}")


if __name__ == "__main__":
    for size in sys.argv[1:] or ("small", "large"):
        compare(*parts(size))
