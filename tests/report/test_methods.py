"""The methods text names a step where it applied, and nowhere else."""

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.report.methods import methods_paragraph, references, results_paragraph
from fewfold.report.sharing import for_the_reader
from tests.tables import as_frame, planted

CHEAP = {"select": "anova", "learn": "logistic", "effort": "quick", "assess": "none"}
CLEAN = as_frame(*planted(60, 4))
AMOUNTS = as_frame(*planted(60, 4, classes=0))
ROWS = np.arange(60)


def studied(table, **options):
    return fewfold.study(table, "y", jobs=1, quiet=True, **CHEAP | options)


def methods(table, **options):
    study = studied(table, **options)
    return methods_paragraph(study.result, study._ledger.header)


@pytest.fixture(scope="module")
def plain():
    return methods(CLEAN)


@pytest.mark.parametrize(
    ("table", "options", "said", "unsaid"),
    [
        (CLEAN.assign(x000=CLEAN.x000.where(ROWS > 0, 500.5)), {}, "winsorised", "missing"),
        (CLEAN.assign(x000=CLEAN.x000.where(ROWS > 1)), {}, "by the median", "indicator"),
        (CLEAN.assign(x000=CLEAN.x000.where(ROWS > 2)), {}, "by an indicator", "winsorised"),
        (CLEAN.assign(arm=["a", "b", None] * 20), {}, "missing as a level", "by the median"),
        (CLEAN.assign(arm=list("abcde") * 12), {}, "yes-or-no columns", "six or more"),
        (CLEAN.assign(arm=list("abcdef") * 10), {}, "six or more", "missing"),
        (CLEAN, {"log": True}, "the sign was kept", "not applied"),
        (CLEAN.abs(), {"log": True, "raw": "x001"}, "not applied to x001", "the sign"),
        (CLEAN, {"learn": "svm"}, "were calibrated", "simplest model"),
        (CLEAN, {"size": 2}, "fixed at 2", "the number of features by"),
        (CLEAN, {"keep": ["x000", "x001"], "size": 2}, "prespecified", "F statistic"),
        (CLEAN, {"select": "none"}, "No subset", "number of features"),
        (CLEAN, {"size_rule": "one-se"}, "one standard error of the lowest", "paired"),
        (as_frame(*planted(60, 30)), {}, "exceeded 20", "at most"),
        (as_frame(*planted(60, 30)), {"max_features": 5}, "(at most 5)", "exceeded 20"),
        (CLEAN, {"assess": "cv"}, "nested cross-validation", "not estimated"),
        (CLEAN, {"test": as_frame(*planted(30, 4, seed=1))}, "scored once", "set aside"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_step_is_named_only_where_it_applied(plain, table, options, said, unsaid):
    text = methods(table, **options)
    assert said in text and said not in plain
    assert unsaid not in text


def test_only_a_target_with_an_outlier_is_said_to_be_winsorised():
    wild = AMOUNTS.assign(y=AMOUNTS.y.where(ROWS > 0, 500.5))
    assert "target were winsorised" in methods(wild, learn="ridge", accept="wild-target")
    assert "winsorised" not in methods(AMOUNTS, learn="ridge")


def test_the_margin_is_that_of_the_kind_of_outcome(plain):
    times = AMOUNTS.assign(y=np.exp(AMOUNTS.y / 3), died=ROWS % 4 > 0)
    survival = methods(times, event="died", select="cox-score", learn="cox")
    assert "(0.5% of the error of guessing" in survival and "(2% of the error of guessing" in plain


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_holds_no_id_path_or_flag(tmp_path):
    table = CLEAN.assign(sample=[f"patient{row}" for row in ROWS])
    table.iloc[1, :5] = table.iloc[3, :5]
    table.drop(columns="y").to_csv(tmp_path / "assay.csv", index=False)
    table[["sample", "y"]][:-2].to_csv(tmp_path / "sheet.csv", index=False)
    options = {"labels": tmp_path / "sheet.csv", "id": "sample", "where": "x002>-2"}
    study = studied(tmp_path / "assay.csv", **options)
    assert sum("patient" in warning["message"] for warning in study.result["warnings"]) == 2
    text = methods_paragraph(*for_the_reader(study.result, study._ledger.header))
    assert "We left out 2 samples that had no label." in text and "those with x002>-2" in text
    assert "We kept 1 sample that repeats" in text
    assert not any(word in text for word in ("patient", tmp_path.name, "--"))


def test_a_default_study_is_told_briefly_with_every_paper_listed():
    study = fewfold.study(CLEAN, "y", repeats=1, jobs=1, quiet=True)
    header = study._ledger.header
    text, found = methods_paragraph(study.result, header), results_paragraph(study.result, header)
    assert len(text.split()) <= 450
    years = pd.Series([text]).str.findall(r"[a-z.] (?:19|20)\d\d[;)]")[0]
    assert sum(text.count(paper.cited) for paper in references(text, header)) == len(years) > 5
    assert not references(found, header)
    for figure in (study.estimate.value, study.result["performance"]["roc_auc"]["value"]):
        assert f"was {figure:.3f} (95%" in found and f"{figure:.3f}" not in text
