"""`--text` on banking77, beside scikit-learn's tuned logistic model on all words.

The 12 intents are the first in alphabetical order, and the split is the data set's own.
Each study names its selector and learner, since the whole portfolio takes minutes.

    python -m benchmarks.words [quick|standard|thorough]
    python -m benchmarks.words onnx

The second exports a model of every word in the data set, and loads it in onnxruntime.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import fewfold
from benchmarks.harness import cpu_seconds, data_folder, print_header, print_row
from benchmarks.quality_fits import answered

INTENTS, SIZES = 12, (100, 50)


def peer_accuracy(vectoriser, train, test):
    search = GridSearchCV(LogisticRegression(max_iter=2000), {"C": [0.1, 1, 10, 100, 1000]})
    model = make_pipeline(vectoriser, search).fit(train["text"], train["category"])
    return model.score(test["text"], test["category"]), len(vectoriser.vocabulary_)


def load_export():
    from onnxruntime import InferenceSession

    table = pd.read_csv(data_folder() / "text" / "banking77.csv.gz")
    table = table[["text"]].assign(y=table["category"].str.contains("card"))
    options = {"select": "none", "learn": "svm", "effort": "quick", "assess": "none"}
    study = answered(partial(fewfold.study, table, "y", text="text", jobs=1, quiet=True, **options))
    with tempfile.TemporaryDirectory() as folder:
        study.export(file := Path(folder, "model.onnx"))
        before = psutil.Process().memory_info().rss
        seconds, _session = cpu_seconds(lambda: InferenceSession(file))
        added = psutil.Process().memory_info().rss - before
        print_header("words", "file", "load", "memory added")
        sizes = (f"{size / 1e6:.1f} MB" for size in (file.stat().st_size, added))
        print_row(f"{len(study.features):,}", next(sizes), f"{seconds:.2f} s", next(sizes))


def main(effort="quick"):
    table = pd.read_csv(data_folder() / "text" / "banking77.csv.gz")
    intents = sorted(set(table["category"]), key=str.lower)[:INTENTS]
    table = table[table["category"].isin(intents)]
    train, test = (table[table["split"] == part] for part in ("train", "test"))
    print(f"{len(train):,} training and {len(test):,} test rows\n")
    print_header("model", "features", "test accuracy", "CPU s")
    for kind in (CountVectorizer, TfidfVectorizer):
        for longest, name in ((1, "words"), (2, "words and pairs")):
            vectoriser = kind(ngram_range=(1, longest))
            seconds, (score, size) = cpu_seconds(lambda v=vectoriser: peer_accuracy(v, train, test))
            print_row(f"{kind.__name__}, {name}", size, f"{score:.3f}", f"{seconds:.0f}")
    options = {"text": "text", "test_where": "split=test", "effort": effort, "assess": "none"}
    for most in (None, *SIZES):
        select, learn = ("mrmr", "logistic") if most else ("anova", "svm")
        methods = {"select": select, "learn": learn, "max_features": most}
        seconds, found = cpu_seconds(
            lambda methods=methods: fewfold.study(
                table, "category", jobs=1, quiet=True, **methods, **options
            )
        )
        name = f"fewfold, {select} + {learn}"
        score = found.result["test"]["value"]
        print_row(name, len(found.features), f"{score:.3f}", f"{seconds:.0f}")


if __name__ == "__main__":
    if sys.argv[1:] == ["onnx"]:
        load_export()
    else:
        main(*sys.argv[1:])
