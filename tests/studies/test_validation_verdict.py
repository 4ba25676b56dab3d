"""Each verdict of `validate`, on a cohort that should get it. Every other cohort must not."""

from functools import cache

import pytest

from tests.clinic_tables import cohort, fitted

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@cache
def study(kind="two", assess="cv"):
    options = {"metric": "roc_auc"} if kind == "two" else {}
    return fitted(kind, cohort(600), assess=assess, **options)


def later(rows=1500, **changes):
    return cohort(rows, seed=1, **changes)


@pytest.mark.parametrize(
    ("table", "score", "words"),
    [
        (later(), "as expected", "about as well here as its study expected"),
        (later(slope=4), "better", "clearly better"),
        (later(slope=0.35), "worse", "clearly worse"),
        (later(150, slope=0.65), "maybe worse", "may do worse"),
        (later(slope=0), "unproved", "do not show that the model beats guessing"),
        (later(slope=-1), "reversed", "wrong order"),
        (later().query("ill == 'no'"), "undefined", "cannot show"),
    ],
)
def test_the_first_sentence_judges_the_score(table, score, words):
    found = study().validate(table)["verdict"]
    assert found["score"] == score and words in found["sentences"][0]
    assert len(found["sentences"]) == 2
    if score in ("unproved", "reversed", "undefined", "as expected"):
        assert "recalibrate" not in found["sentences"][1]


def test_a_study_without_an_estimate_is_held_against_guessing_alone():
    assert study(assess="none").validate(later())["verdict"]["score"] == "no estimate"


@pytest.mark.parametrize(
    ("kind", "table", "calibration", "advised"),
    [
        ("two", later(400), "no clear error", False),
        ("two", later(shift=-1), "too high", True),
        ("two", later(shift=1), "too low", True),
        ("two", later(slope=0.5), "too extreme", True),
        ("two", later(slope=2, shift=-0.2), "too cautious", True),
        ("two", later().query("ill == 'no'"), "unchecked", False),
        ("number", later(4000, shift=0.15), "slightly off", False),
        ("survival", later(500), "no clear error", False),
    ],
)
def test_the_second_sentence_judges_the_calibration(kind, table, calibration, advised):
    found = study(kind, "cv" if kind == "two" else "none").validate(table)["verdict"]
    assert found["calibration"] == calibration
    assert ("recalibrate" in found["sentences"][1]) == advised


def test_the_screen_and_the_page_open_with_it_and_name_the_study(cli, tmp_path):
    study(assess="none").save(tmp_path / "a&b panel")
    later(slope=2, shift=-0.2).to_csv(tmp_path / "new.csv", index=False)
    done = cli("validate", tmp_path / "a&b panel", tmp_path / "new.csv", "--out", tmp_path / "v")
    page = (tmp_path / "v" / "validation.html").read_text("utf-8")
    assert done.stdout.startswith("The model tells these rows apart")
    assert 'the study "a&b panel"' in done.stdout and "To recalibrate: fewfold" in done.stdout
    assert page.index("The model tells these") < page.index("<table")
    assert "a&amp;b panel" in page and str(tmp_path) not in page
