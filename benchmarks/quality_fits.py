"""Fits the default procedure to the quality benchmark's folds, and keeps what it predicts.

    python -m benchmarks.quality_fits FOLDER EFFORT CAPS TABLE ...

It runs on whichever release PYTHONPATH names. CAPS are limits on the features, as in 20,none. A fit
that FOLDER already holds is not made again.
"""

import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import fewfold
from benchmarks.quality_tables import problem
from benchmarks.read_back import search
from fewfold.ledger.files import pack


def answered(call):
    """`call(**options)`, with every stop accepted, so that releases with none see the same rows."""
    accepted = []
    while True:
        try:
            return call(**({"accept": accepted} if accepted else {}))
        except fewfold.InputError as error:
            codes = {stop.code for stop in getattr(error, "stops", ())}
            if codes <= set(accepted):
                raise
            accepted = sorted(codes.union(accepted))
            print(f"Accepting {', '.join(accepted)}", file=sys.stderr)


def fitted(training, held_out, effort="standard", cap=None, searched=False):
    """The predictions, any probabilities, the features and the CPU time of one fit.

    searched: also say whether it has an equation, and how many rows its files give away.
    """
    start, censored = time.process_time(), training.event is not None
    kind = {"task": "regression" if training.regression else "classification"}
    study = answered(
        partial(
            fewfold.study,
            training.X,
            training.y,
            group=training.groups,
            **({"event": training.event} if censored else kind),
            metric=None if training.in_suite else training.metric,
            max_features=cap,
            effort=effort,
            assess="none",
            jobs=1,
            quiet=True,
        )
    )
    seconds = time.process_time() - start
    made = np.asarray(answered(partial(study.predict, held_out)), float)
    numbers = training.regression or censored
    chances = made if numbers else answered(partial(study.predict_proba, held_out))
    fit = {"made": made, "chances": chances, "features": list(study.features), "seconds": seconds}
    if searched:
        fit |= {"equation": study.coefficients is not None, "read_back": read_back(study, training)}
    return fit


def read_back(study, training):
    """How many training rows can be found in model.npz or in the ONNX file."""
    if not study.features:
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        study.export(path := Path(scratch, "model.onnx"))
        # `save` would draw a whole report, which takes longer than many fits.
        files = pack(study._model, "benchmark"), path.read_bytes()
    encoded = study.estimator.preprocess(training.X[study.features])
    found = search(*files, encoded, training.y if training.regression else None)
    return len(frozenset.union(*(each.rows for each in found.values())))


def timed(name):
    """The CPU time of one fit to a whole table: the lesser of two, as the first may compile."""
    warnings.simplefilter("ignore")
    whole = problem(name)
    with threadpool_limits(1):
        return min(fitted(whole, whole.X[:1])["seconds"] for _ in range(2))


def kept(folder, name, number, cap):
    return Path(folder, f"{name.replace('/', '-')}-{number}-{cap}.npz")


def caps_in(text):
    return [None if word == "none" else int(word) for word in text.split(",")]


def main(folder, effort, caps, *names):
    warnings.simplefilter("ignore")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        whole = problem(name)
        for number, (train, test) in enumerate(whole.outer_folds()):
            for cap in caps_in(caps):
                if not (path := kept(folder, name, number, cap)).exists():
                    fit = fitted(whole.take(train), whole.X.iloc[test], effort, cap, searched=True)
                    np.savez(path, **fit)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
