import csv
import io

import numpy as np
import pytest

import fewfold
from fewfold.report.spreadsheet import to_csv
from tests.tables import as_frame, planted

X, Y = planted(rows=40, features=3)
FRAME = as_frame(
    X, np.array(["=no", "yes"])[Y], key=[f"@{k}" for k in range(40)], g=["u", "v"] * 20
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("predict") / "study"
    quick = {"select": "anova", "learn": "lda", "assess": "none", "effort": "quick", "jobs": 1}
    fewfold.study(FRAME, "y", id="key", keep=["g", "x000"], out=out, **quick)
    return out


def test_any_format_and_column_order_gives_the_same_predictions(cli, folder, tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    FRAME.iloc[:, ::-1].drop(columns="y").to_csv(tmp_path / "b.csv", sep=";", decimal=",")
    FRAME.to_parquet(tmp_path / "c.parquet")
    (text,) = {cli("predict", folder, path).stdout for path in tmp_path.iterdir()}
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["key", "prediction", "probability_=no", "probability_yes"]
    assert rows[0][0] == "'@0"
    assert [row[1].lstrip("'") for row in rows] == fewfold.load(folder).predict(FRAME).tolist()


def test_odd_rows_are_predicted_with_warnings(cli, folder, tmp_path):
    FRAME.head(1).assign(g="w", x000=500).to_csv(tmp_path / "new.csv", index=False)
    done = cli("predict", folder, tmp_path / "new.csv")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 2)
    assert 'never saw "w" in "g"' in done.stderr
    assert '"x000" go far outside' in done.stderr


def test_the_new_rows_are_never_overwritten(cli, folder, tmp_path):
    FRAME.to_csv(tmp_path / "new.csv", index=False)
    before = (tmp_path / "new.csv").read_text()
    done = cli("predict", folder, tmp_path / "new.csv", "--out", tmp_path / "new.csv")
    assert (done.returncode, (tmp_path / "new.csv").read_text()) == (2, before)


def test_no_cell_is_a_live_formula():
    cells = ["=1+1", " +A1", "-2+3", "@SUM(A1)", "\t=1", "a\r=1+1", "a\n=1+1", "-1.5", "-"]
    text = to_csv(["name"], ([cell] for cell in cells))
    rows = list(csv.reader(io.StringIO(text, newline="")))[1:]
    assert rows == [[f"'{cell}"] for cell in cells[:5]] + [[cell] for cell in cells[5:]]


def test_the_studys_own_files_are_never_overwritten(cli, folder, tmp_path):
    FRAME.to_csv(tmp_path / "new.csv", index=False)
    own = folder / "predictions.csv"
    before = own.read_text()
    done = cli("predict", folder, tmp_path / "new.csv", "--out", own)
    assert (done.returncode, own.read_text()) == (2, before)
