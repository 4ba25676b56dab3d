"""Whole projects from the files that they came in, with no code outside fewfold."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

CHEAP = ["--effort", "quick", "--max-features", "6", "--assess", "none", "--jobs", "1"]
LINEAR = ["--select", "anova", "--learn", "lda", *CHEAP]


@pytest.fixture
def run(cli, data_folder, monkeypatch):
    monkeypatch.chdir(data_folder / "projects")

    def succeed(*words):
        done = cli(*words)
        assert done.returncode == 0, done.stderr
        return done

    return succeed


def test_the_gastric_workbook_names_its_metabolites(run, tmp_path):
    book, out = "GastricCancer_NMR.xlsx", tmp_path / "study"
    given = ["--target", "Class", "--where", "Class=GC,HE", "--feature-info", book]
    done = run("study", book, *given, "--id", "SampleID", "--log", *LINEAR, "--out", out)
    names = pd.read_excel(book, "Peak", index_col="Name", engine="calamine").Label
    chosen, page = pd.read_csv(out / "features.csv"), (out / "report.html").read_text("utf-8")
    assert len(chosen) and chosen.label.tolist() == names[chosen.feature].tolist()
    best = f"{chosen.feature[0]} ({chosen.label[0]})"
    assert best in " ".join(done.stdout.split()) and best in page
    assert set(pd.read_csv(out / "coefficients.csv").feature.dropna()) == set(chosen.feature)


def assay(part, name):
    return f"breast.TCGA.rda:sheet=data.{part}/{name}"


def test_three_assays_in_an_r_file_whose_test_set_lacks_one(run, cli, tmp_path):
    two = [assay("train", "mrna"), "--join", assay("train", "mirna"), "--target", "subtype"]
    three = [*two, "--join", assay("train", "protein")]
    new = [assay("test", "mrna"), "--join", assay("test", "mirna")]
    test = ["--test", new[0], "--test-join", new[2]]

    run("study", *three, "--keep", "ER-alpha", *LINEAR, "--out", tmp_path / "three")
    result = json.loads((tmp_path / "three" / "result.json").read_text("utf-8"))
    sizes = {file["name"]: (file["samples"], file["features"]) for file in result["files"]}
    assert sizes == {"mrna": (150, 200), "mirna": (150, 184), "protein": (150, 142)}
    assert result["feature_info"]["ER-alpha"]["file"] == "protein"
    for refused in (cli("check", *three, *test), cli("validate", tmp_path / "three", *new)):
        assert refused.returncode == 2 and 'from "protein"' in refused.stderr

    run("study", *two, *test, *LINEAR, "--out", tmp_path / "two")
    result = json.loads((tmp_path / "two" / "result.json").read_text("utf-8"))
    run("predict", tmp_path / "two", new[2], "--join", new[0], "--out", tmp_path / "calls.csv")
    tested = pd.read_csv(tmp_path / "two" / "predictions.csv").query("role == 'separate-test'")
    calls = pd.read_csv(tmp_path / "calls.csv", index_col="id").prediction[tested.id]
    assert len(calls) == 70 and np.array_equal(calls, tested.prediction)
    assert accuracy_score(tested.truth, calls) == pytest.approx(result["test"]["value"])
    assert result["test"]["value"] > 0.7
