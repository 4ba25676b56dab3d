"""What earlier versions stored must still open, and say the same. Mend the code, not the files."""

import json
import shutil
import typing
from pathlib import Path

import numpy as np
import pytest

import fewfold
from fewfold.api.result import predict_rows
from fewfold.learners import LEARNERS
from fewfold.ledger.files import read_value
from fewfold.ledger.folder import read_ledger
from fewfold.ledger.records import FORMAT
from fewfold.ledger.upgrade import NOT_HELD
from fewfold.options import Reading
from fewfold.procedure.model import Delivered
from fewfold.report.command import reproduce
from fewfold.studies.building import build_result
from fewfold.studies.result import Result
from tests.report.reading import both_pages
from tests.stored.pin import answers, text

HERE = Path(__file__).parent
FORMATS = [HERE / f"format-{number}" for number in range(1, FORMAT + 1)]
STUDIES = sorted(path.parent for path in HERE.glob("release-*/*/study"))
# Release 1 pooled the ROC curve over splits, its advice judged signal by accuracy, and its
# interval for the calibration slope was too narrow. Its missed rows counted fits that are in no
# other figure.
SLOPE = "/performance/calibration_slope"
CORRECTED = ("/diagnostics/roc/", "/advice/", f"{SLOPE}/low", f"{SLOPE}/high")
CORRECTED += ("/diagnostics/missed/rows/",)


def expected(home, name):
    return json.loads((home / "expected.json").read_text())[name]


def leaves(tree, path=""):
    """Every scalar, and every empty container, of a JSON value, by its path."""
    if not (tree and isinstance(tree, dict | list)):
        return {path: tree}
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {at: v for key, part in items for at, v in leaves(part, f"{path}/{key}").items()}


@pytest.mark.parametrize("home", FORMATS, ids=lambda home: home.name)
def test_a_stored_ledger_gives_the_whole_result_that_it_gave(home, cli, tmp_path):
    folder = shutil.copytree(home / "study", tmp_path / "study")
    before = leaves(json.loads((folder / "result.json").read_text("utf-8")))
    assert cli("report", folder).returncode == 0
    after = leaves(fewfold.load(folder).result)
    assert len(before) > 500
    for path, value in before.items():
        if corrected := next((start for start in CORRECTED if path.startswith(start)), None):
            assert any(now.startswith(corrected) for now in after)
            continue
        assert after[path] == (pytest.approx(value) if isinstance(value, float) else value), path


@pytest.mark.parametrize("home", FORMATS, ids=lambda home: home.name)
def test_a_stored_study_predicts_and_rebuilds_its_report(home, cli, tmp_path):
    folder = shutil.copytree(home / "study", tmp_path / "study")
    before = fewfold.load(folder)
    np.testing.assert_allclose(before.predict_proba(home / "new.csv"), expected(home, "study"))
    assert cli("report", folder).returncode == 0
    after = fewfold.load(folder)
    assert after.features == before.features
    assert after.estimate.value == pytest.approx(before.estimate.value)
    assert after.result["p_value"] == pytest.approx(before.result["p_value"])
    assert all(name in both_pages(folder) for name in before.features)


@pytest.mark.parametrize("home", STUDIES, ids=lambda home: f"{home.parent.name}-{home.name}")
def test_a_released_study_of_each_kind_predicts_and_reports_as_it_did(home, cli, tmp_path):
    folder = shutil.copytree(home / "study", tmp_path / "study")
    before, wanted = fewfold.load(folder), json.loads((home / "expected.json").read_text())
    assert "Estimate" in repr(before) and before._repr_html_()
    assert cli("report", folder).returncode == 0
    after = fewfold.load(folder)
    for study in (before, after):
        assert leaves(answers(study, home / "new.csv")) == pytest.approx(leaves(wanted))
    assert after.features == before.features and len(after.features) > 1
    assert after.estimate.value == pytest.approx(before.estimate.value)
    assert leaves(after.result["equation"]).items() >= leaves(before.result["equation"]).items()
    assert "failed with" not in both_pages(folder)
    assert after.validate(home / "new.csv")["estimate"]["value"] > 0


def absent_keys(value, kind, path=""):
    """The paths of the keys that the type requires, at any depth, and the value lacks."""
    if typing.is_typeddict(kind) and isinstance(value, dict):
        for key, part in typing.get_type_hints(kind).items():
            if key in value:
                yield from absent_keys(value[key], part, f"{path}/{key}")
            elif key in kind.__required_keys__:
                yield f"{path}/{key}"
    elif typing.get_origin(kind) in (list, dict):
        for item in value.values() if isinstance(value, dict) else value or ():
            yield from absent_keys(item, typing.get_args(kind)[-1], f"{path}/*")
    else:
        for alternative in typing.get_args(kind):
            yield from absent_keys(value, alternative, path)


@pytest.mark.parametrize("home", FORMATS + STUDIES, ids=lambda home: home.name)
def test_a_loaded_result_has_every_key_that_a_new_one_has(home):
    """If this fails for a key that you added, enter it in ledger/upgrade.py."""
    loaded = fewfold.load(home / "study").result
    stored = json.loads((home / "study" / "result.json").read_text("utf-8"))
    assert list(absent_keys(stored, Result)) and not list(absent_keys(loaded, Result))
    assert leaves(loaded).items() >= leaves(stored).items()
    # The type leaves open the keys that only some studies have.
    rebuilt = build_result(read_ledger(home / "study"))
    assert loaded.keys() == rebuilt.keys()
    for part in ("performance", "test_performance", "signal"):
        assert not loaded.get(part) or loaded[part].keys() == rebuilt[part].keys()


@pytest.mark.parametrize(
    ("home", "facts"),
    [("format-1", (False, False, False, None)), ("release-2/log", (True, True, True, 1.0))],
)
def test_a_stored_study_saved_again_still_says_how_it_was_made(home, facts, tmp_path):
    study = fewfold.load(HERE / home / "study")
    study.save(tmp_path / "copy")
    assert fewfold.load(tmp_path / "copy").result == study.result
    assert "None" not in (tmp_path / "copy" / "report.html").read_text("utf-8")
    header = read_ledger(tmp_path / "copy").header
    assert facts == (
        header.paired_halves,
        header.permutes_beside_kept,
        header.robust_preprocessing,
        header.log_offset,
    )


def test_choose_does_not_call_a_table_another_because_its_words_are_read_differently():
    study = fewfold.load(HERE / "release-2" / "text" / "study")
    with pytest.raises(fewfold.InputError, match=r"fewfold 0\.1\.0 read it differently"):
        study.choose(text(48, 0), size=2)


def test_the_command_of_an_older_logged_study_takes_the_same_logarithms():
    header = fewfold.load(HERE / "release-2" / "log" / "study")._ledger.header
    assert "log_offset=1.0" in reproduce(header)


def test_a_study_of_release_1_reports_whole_and_says_what_it_lacks(cli, tmp_path):
    folder = shutil.copytree(HERE / "format-1" / "study", tmp_path / "study")
    before = fewfold.load(folder)
    assert "of 100" in repr(before) and NOT_HELD in before._repr_html_()
    assert cli("report", folder).returncode == 0
    page = both_pages(folder)
    for words in (
        f"predictions by size. {NOT_HELD}",
        f"is shuffled. {NOT_HELD}",
        f"a sample of them. {NOT_HELD}",
    ):
        assert words in page
    assert 'id="figure-size-curve"' in page and 'id="figure-effect-1"' in page
    assert "failed with" not in page and "half-samples" not in page


@pytest.mark.parametrize(
    "path", sorted(HERE.glob("*/models/*.npz")), ids=lambda p: f"{p.parents[1].name}-{p.stem}"
)
def test_a_stored_model_predicts_as_it_did(path):
    model, home = read_value(path, Delivered), path.parents[1]
    predictions = predict_rows(model, home / "new.csv", Reading())[1]
    made = predictions.scores if model.classes else predictions.values
    if model.model.hazard:
        made = np.column_stack([made, predictions.scores[:, -1]])
    np.testing.assert_allclose(made, expected(home, path.stem), rtol=1e-7, atol=1e-12)


def test_every_learner_has_a_stored_model():
    wanted = {f"{name}-{kind}" for name, learner in LEARNERS.items() for kind in learner.kinds}
    assert wanted <= {path.stem for path in HERE.glob("*/models/*.npz")}
