"""Warnings appear on clear cases, and not by luck."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fewfold
from benchmarks.simulated_tables import repeated
from benchmarks.warnings import CASES, CLEAN, NEW_ROWS, findings, grave
from fewfold.data.checks import new_columns
from fewfold.data.labelled_rows import read_test_task
from fewfold.data.positive import positive_class
from fewfold.options import Reading, Roles
from tests.tables import as_frame, planted, task_of
from tests.tasks import answers, codes, notice

FRAME = as_frame(*planted(120, 5))
THREE = as_frame(*planted(150, 5, classes=3))
DAYS = pd.date_range("2020-01-01", periods=120)


def held_back(train, test, **roles):
    return read_test_task(test, Reading(), Roles(**roles), task_of(train, **roles))


@pytest.mark.parametrize("code", CASES)
def test_clear_cases_are_warned_of(code):
    assert all(code in found for case in CASES[code][0] for found in findings(case, 2))


@pytest.mark.parametrize("name", [*CLEAN, *NEW_ROWS])
def test_faultless_tables_are_not(name):
    assert [grave(found) for found in findings((CLEAN | NEW_ROWS)[name], 3)] == [set()] * 3


def test_columns_filled_for_one_class_each():
    frame = THREE.assign(stage=np.where(THREE.y == 2, "II", None), size=THREE.x004[THREE.y == 1])
    size, stage = (found for found in task_of(frame).notices if found.code == "target-copy")
    assert answers(size) == ["--drop size", "--accept target-copy:size"]
    assert answers(stage) == ["--drop stage", "--accept target-copy:stage"]
    assert 'a filled cell of "stage" gives away the class "2"' in stage.message


def test_a_word_that_fills_the_other_classes_rows():
    stage = np.where(THREE.y == 2, np.array(["I", "II", "III"])[THREE.index % 3], "none")
    assert notice(task_of(THREE.assign(stage=stage)), "target-copy").features == ("stage",)


def test_a_subtype_stops_until_it_is_dropped():
    frame = FRAME.assign(kind=[f"{y}-{k % 5}x" for k, y in enumerate(FRAME.y)])
    found = notice(task_of(frame), "subject-id")
    assert answers(found) == ["--group kind", "--drop kind", "--accept subject-id:kind"]
    assert codes(task_of(frame, drop=["kind"])) == []


def test_a_few_copies_among_many_rows_stay_together_and_do_not_stop_a_test():
    frame = repeated(as_frame(*planted(1000, 5)), 2)
    task = task_of(frame)
    assert notice(task, "duplicate-rows").severity == "action"
    assert task.target.units.tolist() == [*range(1000), 0, 1]
    assert notice(held_back(frame[:100], frame[100:]), "test-overlap-rows").severity == "note"


def test_words_are_not_taken_for_numbers_because_digits_sort_first():
    words = [*map(str, range(100)), *(a + b for a in "abcdefghij" for b in "klmnopqrstuvwxyz")]
    frame = as_frame(*planted(780, 3), word=words * 3)
    assert "numbers-as-text" not in codes(task_of(frame))


def test_a_test_table_without_groups_stops():
    test = held_back(FRAME[:60].assign(g=np.arange(60) // 3), FRAME[60:], group="g")
    assert notice(test, "test-lacks-groups").severity == "stop"


def test_a_group_that_was_found_unasked_is_named_where_the_test_table_lacks_it():
    test = held_back(FRAME[:60].assign(patient_id=np.arange(60) // 3), FRAME[60:])
    assert 'has no column "patient_id"' in notice(test, "test-lacks-groups").message


@pytest.mark.parametrize(
    "times", [np.arange(120), (np.arange(120) + 1) // 3, DAYS, DAYS.strftime("%m/%d/%Y")]
)
def test_test_rows_must_be_later(times):
    frame = FRAME.assign(t=times)
    early, late = frame[:60], frame[60:]
    assert codes(held_back(early, late, time="t")) == []
    assert codes(held_back(early, late[:10], time="t")) == []
    assert "60 of 60" in notice(held_back(late, early, time="t"), "test-not-later").message
    for test in (frame[1::2], late.drop(columns="t"), late.assign(t="soon")):
        assert "test-not-later" in codes(held_back(frame[:60:2], test, time="t"))


def test_only_the_models_features_are_judged_in_a_test_table():
    test = held_back(FRAME[:60], FRAME[60:].assign(x004=lambda f: f.x004 + 50))
    for unshifted in (np.array([0, 1]), np.empty(0, int)):
        assert new_columns.test_column_notices(test, unshifted) == ()
    (found,) = new_columns.test_column_notices(test, np.array([4, 0]))
    assert (found.code, found.features) == ("other-scale", ("x004",))


@pytest.mark.parametrize(
    "pair",
    [
        "POSITIVE/Negative",
        "pos/neg",
        "case/control",
        "ill/healthy",
        "tumour/normal",
        "parkinsons/healthy",
        "malignant tumour/benign tumour",
        "spam/nonspam",
        "responder/non-responder",
        "+/-",
        "ER+/ER-",
        "1/-1",
        "1/2",
        "Y/N",
        "True/False",
        "not healthy/healthy",
        "cancer/cancer-free",
        "cirrhosis/no disease",
        "recurrence-events/no-recurrence-events",
        "c_died/c_survived",
        "AD/healthy control",
    ],
)
def test_plain_labels_decide_the_positive_class(pair):
    labels = pair.split("/")
    for counts in np.array([[70, 30], [30, 70]]):
        assert positive_class(labels, counts) == 0
        assert positive_class(labels[::-1], counts) == 1


@pytest.mark.parametrize(
    "pair", ["mine/rock", "triple negative/luminal", "healthy/benign", "N/S", "class-1/class-2"]
)
def test_otherwise_the_rarer_class_is_positive(pair):
    assert [positive_class(pair.split("/"), n) for n in np.array([[3, 7], [7, 3]])] == [0, 1]


def test_an_ignored_positive_class_is_said():
    assert "positive-ignored" in codes(task_of(THREE, positive=2))
    assert codes(task_of(FRAME, positive=0)) == []
    with pytest.warns(UserWarning, match="ignored: the target has 3 classes"):
        fewfold.assess(LogisticRegression(), THREE[["x000"]], THREE.y, "cv", positive=2, repeats=1)
