import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import fewfold
from tests.tables import as_frame, planted

CHEAP = ["--select", "anova,svm-rfe", "--learn", "svm", "--effort", "quick", "--jobs", "1"]


@pytest.mark.parametrize("classes", [2, 3])
def test_study_then_predict(cli, tmp_path, classes):
    X, y = planted(130, 25, classes, shift=3)
    frame = as_frame(X, np.array(["a", "b", "c"])[y], name=[f"s{i}" for i in range(130)])
    frame[:90].to_csv(tmp_path / "old.csv", index=False)
    folder = tmp_path / "study"
    ran = cli(
        "study", tmp_path / "old.csv", "--target", "y", "--id", "name", "--out", folder, *CHEAP
    )
    assert ran.returncode == 0
    assert len(ran.stdout.splitlines()) <= 30
    result = json.loads((folder / "result.json").read_text())
    features = result["model"]["features"]
    assert set(features) <= {"x000", "x001", "x002"}
    for words in (*features, "majority class", "all features", f"{result['estimate']['low']:.3f}"):
        assert words in ran.stdout
    for name in ("report.html", "features.csv", "leaderboard.csv", "predictions.csv"):
        assert (folder / name).stat().st_size > 0
    held_out = pd.read_csv(folder / "predictions.csv").query("role == 'test'")
    assert np.mean(held_out["truth"] == held_out["prediction"]) == result["estimate"]["value"]

    new = frame[90:].assign(extra="?")[["extra", *features[::-1], "name"]]
    new.to_csv(tmp_path / "new.csv", index=False)
    predicted = pd.read_csv(io.StringIO(cli("predict", folder, tmp_path / "new.csv").stdout))
    assert predicted["name"].tolist() == new["name"].tolist()
    assert np.mean(predicted["prediction"].to_numpy() == frame["y"][90:].to_numpy()) >= 0.9
    np.testing.assert_allclose(
        predicted.iloc[:, 2:], fewfold.load(folder).predict_proba(new), atol=1e-6
    )


@pytest.mark.parametrize(
    ("text", "target", "words"),
    [
        (None, "y", "table.csv"),
        ("a,tissue\n1,x\n2,y\n", "tisue", 'Did you mean "tissue"'),
        ("a,y\n1,x\n2,x\n3,x\n", "y", "one"),
        ("", "y", "no rows"),
        ("a,y\n", "y", "no rows"),
    ],
)
def test_bad_input_gives_one_message_and_status_2(cli, tmp_path, text, target, words):
    if text is not None:
        (tmp_path / "table.csv").write_text(text)
    ran = cli("study", tmp_path / "table.csv", "--target", target)
    assert (ran.returncode, ran.stdout) == (2, "")
    (message,) = ran.stderr.splitlines()
    assert words in message


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "fewfold", "study", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in ran.stdout
    imported = {line.rsplit("|", 1)[-1].strip() for line in ran.stderr.splitlines()}
    assert not imported & {"numba", "sklearn", "pandas", "matplotlib"}


def test_a_padded_name_does_not_flood_the_terminal(cli, tmp_path):
    frame = as_frame(*planted(40, 4, useful=1, shift=4)).rename(columns={"x000": f"a{' ' * 300}1"})
    frame.assign(copy=frame.iloc[:, 0]).to_csv(tmp_path / "table.csv", index=False)
    ran = cli("study", tmp_path / "table.csv", "--target", "y", "--assess", "none", *CHEAP)
    assert "a ... 1" in ran.stdout
    assert "a ... 1" in ran.stderr


@pytest.mark.parametrize("flags", [["--dry-run"], ["--assess", "none"]])
def test_a_warning_about_the_table_comes_once_even_in_a_dry_run(cli, tmp_path, flags):
    frame = as_frame(*planted(), name=[f"s{at}" for at in range(80)])
    frame.to_csv(tmp_path / "table.csv", index=False)
    ran = cli("study", tmp_path / "table.csv", "--target", "y", *CHEAP, *flags)
    assert ran.stderr.count('left out "name"') == 1
