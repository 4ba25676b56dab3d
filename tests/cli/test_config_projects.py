"""Real projects, from the files that they came in to a tested model, by a drafted study file."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewfold

CHEAP = ("--effort", "quick", "--assess", "none", "--jobs", 1, "--quiet", "--json")


@pytest.fixture
def projects(data_folder, tmp_path, monkeypatch):
    folder = data_folder.resolve() / "projects"
    monkeypatch.chdir(tmp_path)
    return folder


def answer(*conditions):
    """Uncomment the lines below each of these conditions, as a user would."""
    text = Path("study.toml").read_text("utf-8")
    for words in conditions:
        lines = rf"(?m)(?<={re.escape(words)}:\n)(# .*\n)+"
        text, count = re.subn(lines, lambda found: re.sub("(?m)^# ", "", found[0]), text)
        assert count == 1, text
    Path("study.toml").write_text(text, "utf-8")


def test_the_adults_of_nhanes(cli, projects):
    only = ("Age", "BMI", "BP*Ave", "*Chol", "Gender", "Diabetes?*", "WTMEC2YR")
    ran = cli(
        *("check", projects / "NHANESraw.rda", "--target", "Diabetes", "--id", "ID"),
        *("--where", "Age>=20", "--test-where", "SurveyYr=2011_12", "--write-config", "study.toml"),
        *(word for pattern in only for word in ("--only", pattern)),
    )
    assert ran.returncode == 0, ran.stderr
    answer("describe the population", "is not known before the outcome")
    linear = ("--select", "anova", "--learn", "logistic", "--metric", "roc_auc")
    ran = cli("study", "--config", "study.toml", *linear, *CHEAP)
    assert ran.returncode == 0, ran.stderr
    result, adults = json.loads(ran.stdout), pd.read_csv(projects / "nhanes_adults.csv.gz")
    adults = adults[adults.WTMEC2YR > 0]  # Those who were never examined stand for nobody.
    assert (
        result["classes"] == adults[adults.SurveyYr == "2009_10"].Diabetes.value_counts().to_dict()
    )
    assert result["test_details"]["rows"] == (adults.SurveyYr == "2011_12").sum()
    assert result["features"] == 7 and {"Age", "BMI"} <= set(result["model"]["features"])
    assert result["test"]["low"] > 0.75


def test_bike_rentals_from_their_timestamp(cli, projects):
    ran = cli(
        *("check", projects / "bike_train.csv.gz", "--target", "cnt", "--expand", "ts"),
        *("--only", "temp", "--only", "hum", "--only", "weather*", "--write-config", "study.toml"),
    )
    assert ran.returncode == 0, ran.stderr
    answer("is for later rows")
    linear = ("--select", "correlation", "--learn", "ridge", "--out", "bikes")
    ran = cli("study", "--config", "study.toml", *linear, *CHEAP)
    assert ran.returncode == 0, ran.stderr
    study = fewfold.load("bikes")
    assert study.features[0] == "ts:hour" and "ts:elapsed" in study.features
    # The peer is least squares on the table's own columns for the hour, the month and the year.
    old, new = (pd.read_csv(projects / f"bike_{part}.csv.gz") for part in ("train", "test"))
    both = pd.concat([old, new])[["temp", "hum", "weathersit", "yr", "hr", "mnth"]]
    X = pd.get_dummies(both, columns=["hr", "mnth"]).to_numpy(float)
    peer = X[len(old) :] @ np.linalg.lstsq(X[: len(old)], old.cnt)[0]
    found = study.validate(new[["ts", "temp", "hum", "weathersit", "cnt"]])["estimate"]["value"]
    assert found == pytest.approx(np.mean((peer - new.cnt) ** 2) ** 0.5, rel=0.05)
