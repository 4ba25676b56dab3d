"""Words, expanded levels and normalised counts, in the equation, the estimator and ONNX."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.data.reading.deriving import word_values
from fewfold.data.table import Derived
from fewfold.export.onnx.model import to_onnx
from tests.export.models import QUICK, assert_onnx_agrees

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
WORDS = ["Card", "cards", "don't", "don\u2019t", "my", "t", "'my'", "naïve", "遺伝", "काम", "x2"]
GAPS = [" ", ", ", "-", "''", "'", "_", "\n", ""]


def sentences(rows, seed):
    rng = np.random.default_rng(seed)
    texts = ["".join(rng.choice(WORDS) + rng.choice(GAPS) for _ in range(3)) for _ in range(rows)]
    site = rng.choice(["east", "west", "north", None], rows)
    y = np.char.count(texts, "my") + (site == "east") + rng.standard_normal(rows)
    return pd.DataFrame({"note": texts, "site": site, "y": y})


def test_onnx_finds_the_same_words_and_levels_in_raw_text():
    study = fewfold.study(
        sentences(150, 0), "y", text="note", expand="site", learn="ridge", **QUICK
    )
    new = sentences(300, 1).drop(columns="y")
    new.loc[:2, "note"], new.loc[2:4, "site"] = None, "unseen"
    assert len(study.features) > 40
    assert_onnx_agrees(study._model, new)
    names = study.estimator.feature_names_in_
    assert sorted(names) == ["note", "site"]
    np.testing.assert_allclose(study.estimator.predict(new[names].to_numpy()), study.predict(new))


def test_onnx_folds_case_and_finds_symbols_as_python_does():
    pieces = [
        "\u0130yi",
        "IYI",
        "\u0131y\u0131",
        "Maß",
        "MASS",
        "s",
        "😀",
        "\u2764\ufe0f",
        "$",
        "+",
    ]
    pieces += ["\u200d", "\u0301", "'", " ", " ", ", "]
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(pieces, 5)) for _ in range(600)]
    frame = pd.DataFrame({"note": texts, "y": rng.standard_normal(600) + np.char.count(texts, "$")})
    frame["note"] = frame["note"].str.normalize("NFC")
    model = fewfold.study(frame[:70], "y", text="note", learn="ridge", **QUICK)._model
    assert {"note:😀", "note:$", "note:+"} <= set(model.schema.names)
    assert_onnx_agrees(model, frame)


def test_a_model_of_an_earlier_release_keeps_its_words_in_onnx_too():
    texts = ["\u0130zmir", "izmir", "a $ b", "a b", "x"]
    words = [Derived("note", "word", word) for word in ("i\u0307zmir", "a b")]
    assert word_values(texts, words).toarray().T.tolist() == [[1, 0, 0, 0, 0], [0, 0, 1, 1, 0]]
    frame = pd.DataFrame({"note": ["u", "v", "x"] * 10, "y": np.tile([0.5, 2, 4], 10)})
    model = fewfold.study(frame, "y", text="note", drop="note:x", learn="ridge", **QUICK)._model
    old = replace(model, schema=replace(model.schema, derived=dict(enumerate(words))))
    assert_onnx_agrees(old, pd.DataFrame({"note": texts}))


def test_the_onnx_graph_does_not_grow_with_the_words():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"W{k}" for k in rng.integers(0, 300, 8)) for _ in range(120)]
    frame = pd.DataFrame({"note": texts, "y": np.char.count(texts, "W1") + rng.random(120)})
    options = {"learn": "ridge", "accept": "target-copy", **QUICK}  # It has no column of numbers.
    model = fewfold.study(frame, "y", text="note", **options)._model
    assert len(model.schema.names) > 200 > 2 * len(to_onnx(model).graph.node)
    odd = ["w1" * 3000 + " w2", "w1 w1 w1", "w1" + "0" * 62, "?", "w1\u00e9 W2"]
    assert_onnx_agrees(model, pd.DataFrame({"note": texts + odd}))


def by_hand(study, frame, **functions):
    total = np.zeros(len(frame))
    for term in study.coefficients.itertuples():
        for at, row in enumerate(frame.to_dict("records")):
            names = {**functions, **row, "row_total": sum(v for k, v in row.items() if k[0] == "g")}
            value = 1.0 if term.term == "(intercept)" else eval(term.term, names)
            total[at] += term.coefficient * np.fmin(np.fmax(value, term.at_least), term.at_most)
    return total


def test_the_equation_names_words_and_levels():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"note": [" ".join(rng.choice(["My", "card", "cards"], 3)) for _ in range(40)]}
    )
    frame = frame.assign(
        site=rng.choice(["east", "west", "north"], 40), y=frame["note"].str.count("My c")
    )
    study = fewfold.study(
        frame, "y", task="regression", text="note", expand="site", learn="ridge", **QUICK
    )

    def has_word(text, word):
        return bool(re.search(rf"\b{word}\b", text.lower()))

    assert {'has_word(note, "my card")', 'site == "east"'} <= set(study.coefficients["term"])
    np.testing.assert_allclose(
        by_hand(study, frame, has_word=has_word), study.predict(frame), atol=1e-9
    )


@pytest.mark.parametrize("log", [False, True])
def test_normalised_counts_need_the_whole_row(log):
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson(rng.uniform(20, 90, (60, 1)), (60, 8))).add_prefix("g")
    frame = counts.assign(age=rng.uniform(20, 80, 60))
    y = 50 * counts["g0"] / counts.sum(axis=1) + frame["age"] / 20
    options = QUICK | {"select": "anova", "max_features": 2, "normalise": "total", "raw": "age"}
    study = fewfold.study(
        frame.assign(y=y), "y", learn="ridge", log=log, accept="target-copy", **options
    )
    assert sorted(study.features) == ["age", "g0"]
    np.testing.assert_allclose(by_hand(study, frame, log2=np.log2), study.predict(frame), atol=1e-9)
    new = frame.astype(float)
    new.loc[0, "g3"], new.loc[1, "g0"], new.loc[2, counts.columns] = np.nan, np.nan, 0.0
    assert_onnx_agrees(study._model, new)
