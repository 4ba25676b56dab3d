"""Predictions worked out from the text of coefficients.csv, with none of fewfold's arithmetic."""

import csv
import io
import json
import math
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import fewfold
from fewfold.api.result import predict_rows
from fewfold.export.equation import coefficient_rows, equation, why_no_equation
from fewfold.learners import LEARNERS
from fewfold.learners.baseline import Baseline
from fewfold.options import Reading
from fewfold.report.spreadsheet import to_csv
from tests.export.models import QUICK, awkward, deliver, new_rows, untidy, untidy_rows
from tests.tables import task_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STORED = Path(__file__).parents[1] / "stored" / "format-1"
FUNCTIONS = {"sign": np.sign, "log2": math.log2, "clip": np.clip, "is_blank": lambda cell: False}


def term_value(line, row):
    if not line["feature"]:
        return 1.0
    cell = row[line["feature"]]
    if pd.isna(cell):
        return float(line["if_blank"])
    formula = "cell" if line["term"] == line["feature"] else re.sub("`.*?`", "cell", line["term"])
    value = eval(formula, {**FUNCTIONS, "cell": cell, line["feature"]: cell})
    return min(max(value, float(line["at_least"] or "-inf")), float(line["at_most"] or "inf"))


def sums_by_hand(delivered, positive, frame):
    sums, rule = {}, equation(delivered, positive)["rule"]
    for code, names in re.findall(r'Count (\S+) as a blank in (".*?")\.', rule):
        frame = frame.replace(dict.fromkeys(json.loads(f"[{names}]"), float(code)), np.nan)
    for line in csv.DictReader(io.StringIO(to_csv(*coefficient_rows(delivered, positive)))):
        values = np.array([term_value(line, row) for row in frame.to_dict("records")], float)
        sums[line.get("class")] = (
            sums.get(line.get("class"), 0) + float(line["coefficient"]) * values
        )
    return np.column_stack(list(sums.values()))


def assert_agrees(study, frame):
    positive = study.result["positive"]
    sums = sums_by_hand(study._model, positive, frame)
    if not study.classes:
        found = equation(study._model, positive)
        sums = np.minimum(np.exp(sums), found["highest"]) if found["link"] == "log" else sums
        np.testing.assert_allclose(sums[:, 0], study.predict(frame), rtol=0, atol=1e-9)
        return
    made = softmax(sums, axis=1)
    if len(study.classes) == 2:
        made = expit(sums * [1 if str(label) == positive else -1 for label in study.classes])
    np.testing.assert_allclose(made, study.predict_proba(frame), rtol=0, atol=1e-9)
    found = json.loads(json.dumps(equation(study._model, positive), allow_nan=False))
    chosen = np.array(study.classes)[(made * found["class_weights"]).argmax(axis=1)]
    assert chosen.tolist() == study.predict(frame).tolist()


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        *((name, 2) for name in ("logistic", "svm", "lda", "ridge")),
        *((name, 3) for name in ("logistic", "lda", "ridge")),
        *((name, 0) for name in ("ridge", "svm", ("bagging", "ridge"))),
        (("stacking", ["ridge", "svm"]), 0),
        *(("additive", classes) for classes in (0, 2, 3)),
    ],
)
def test_predictions_by_hand_equal_predict(learner, classes, log):
    options = {"metric": "balanced_accuracy"} if classes and log else {}
    study = fewfold.study(awkward(classes), "y", learn=[learner], log=log, **options, **QUICK)
    assert len(study.features) == 6 and study.coefficients["coefficient"].abs().sum() > 0.1
    assert why_no_equation(study._model) is None
    assert_agrees(study, new_rows())


@pytest.mark.parametrize(
    ("classes", "options"),
    [(0, {}), (0, {"log_target": True, "log": True, "impute": "low"}), (2, {}), (3, {})],
)
@pytest.mark.parametrize("learner", ["ridge", "additive"])
def test_blanks_limits_and_level_means_by_hand(learner, classes, options):
    study = fewfold.study(untidy(classes), "y", learn=learner, **options, **QUICK)
    terms = study.coefficients
    assert "is_blank(age)" in set(terms["term"]) and study._model.model.encoder.means
    assert terms[terms["feature"] == "town"]["term"].nunique() > 102
    assert_agrees(study, untidy_rows())


@pytest.mark.parametrize("labels", [[False, True], [0, 1], [10, 2, 3]])
def test_labels_need_not_be_text(labels):
    frame = awkward(len(labels))
    frame["y"] = frame["y"].map(dict(zip(["ash", "elm", "oak"], labels, strict=False)))
    study = fewfold.study(frame, "y", task="classification", learn="lda", **QUICK)
    assert_agrees(study, new_rows())
    assert list(dict.fromkeys(study.coefficients.get("class", labels))) == study.classes


def test_a_study_of_release_1_has_its_equation():
    assert_agrees(fewfold.load(STORED / "study"), pd.read_csv(STORED / "new.csv"))


@pytest.mark.parametrize("positive", ["ash", "elm"])
def test_an_odds_ratio_is_the_change_in_the_models_odds(positive):
    frame = awkward(2)
    study = fewfold.study(frame, "y", learn="logistic", positive=positive, **QUICK)
    ratios, row = study.coefficients.set_index("term")["odds_ratio"], frame[1:2]

    def odds(**cells):
        p = study.predict_proba(row.assign(**cells))[0, study.classes.index(positive)]
        return p / (1 - p)

    assert ratios["age"] == pytest.approx(odds(age=61) / odds(age=60))
    assert ratios['site == "east"'] == pytest.approx(odds(site="east") / odds(site="west"))
    assert ratios['sex == "m"'] == pytest.approx(odds(sex="m") / odds(sex="f"))
    assert ratios['site == "west"'] == ratios['sex == "f"'] == 1
    direction = equation(study._model, positive)["directions"]["age"]
    assert direction == {"sign": 1 if positive == "elm" else -1, "favours": "elm"}


def test_the_direction_is_the_models_and_not_the_features_own():
    a, noise = np.random.default_rng(0).standard_normal((2, 80))
    frame = pd.DataFrame({"a": a, "b": a + noise / 2, "y": 2 * a - (a + noise / 2)})
    assert frame["b"].corr(frame["y"]) > 0.3
    study = fewfold.study(frame, "y", learn="ridge", accept="target-copy", **QUICK)
    directions = equation(study._model, None)
    assert [directions["directions"][name]["sign"] for name in "ab"] == [1, -1]


@pytest.mark.parametrize(
    "cells", [["a", "a", None], ["a", None, None], ["a"] * 58 + ["b", "c"], list("abcdefgh") * 2]
)
def test_categories_of_every_shape(cells):
    frame = awkward(0)[["y"]].assign(kind=np.resize(np.array(cells, object), 60), age=range(60))
    rows = None if len(cells) != 16 else np.arange(8)  # There, no level is seen twice.
    task, ridge = task_of(frame), LEARNERS["ridge"]
    delivered = deliver(task, ridge, ridge.grid()[-1], rows)
    new = pd.DataFrame({"kind": ["a", "b", "z", None], "age": 3.0})
    wanted = predict_rows(delivered, new, Reading())[1].values
    np.testing.assert_allclose(sums_by_hand(delivered, None, new)[:, 0], wanted, atol=1e-9)


def test_a_blank_counts_as_the_level_none_where_training_had_no_blanks():
    def with_none(frame):
        return frame.replace({"stage": {"III": "None"}})

    study = fewfold.study(with_none(awkward(0)), "y", learn="ridge", **QUICK)
    assert study.coefficients.set_index("term").loc['stage == "None"', "if_blank"] == 1
    assert_agrees(study, with_none(new_rows()))


def test_the_reference_of_a_long_category_is_a_level_that_occurs():
    study = fewfold.study(untidy(2), "y", learn="logistic", **QUICK)
    (term,) = (t for t in study.result["equation"]["terms"] if t["reference"])
    towns = untidy(2)["town"].value_counts()
    assert towns[json.loads(term["term"].removeprefix("town == "))] == towns.max()


def test_the_baseline_is_an_intercept():
    frame = awkward(0)
    sums = sums_by_hand(deliver(task_of(frame), Baseline(), {}), None, new_rows())
    np.testing.assert_allclose(sums, frame["y"].mean())


@pytest.mark.parametrize(("name", "reason"), [("svm", "each pair"), ("knn", "not a weighted sum")])
def test_other_models_have_none_and_say_why(name, reason):
    study = fewfold.study(awkward(3), "y", learn=name, **QUICK)
    assert study.coefficients is None and reason in why_no_equation(study._model)
