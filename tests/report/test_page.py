import base64
import csv
import html
import json
import re
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

import fewfold
from fewfold.data.notice import Notice
from tests.report.reading import pages_of, word_count
from tests.tables import as_frame, planted

NAMES = ["<b>x</b>", "$a_b$", "_$\\frac{ 遺伝子"]
CLASSES = np.array(["<script>alert(1)</script>", "_$odd", "a & b"])
SMALL = {"select": "anova", "learn": "ridge", "effort": "quick", "jobs": 1, "quiet": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A study of a file whose names would upset HTML, mathtext and a shell."""
    home = tmp_path_factory.mktemp("report")
    X, y = planted(rows=90, features=8, classes=3, shift=2.0)
    frame = as_frame(X, CLASSES[y]).rename(columns={f"x00{j}": n for j, n in enumerate(NAMES)})
    frame.rename(columns={"y": "it's $y"}).to_csv(home / "my table.csv", index=False)
    options = SMALL | {"select": ["lasso", "svm-rfe"], "keep": NAMES, "drop": ["x006", "x007"]}
    fewfold.study(home / "my table.csv", "it's $y", out=home / "study", seed=3, **options)
    return home / "study"


def page_of(folder):
    """Both pages, without the files that they hold, in whose base64 any word may turn up."""
    return re.sub(r'"data:[^"]*"', '"data:,"', "".join(pages_of(folder)))


def test_a_page_is_one_file_with_pinned_scripts_and_no_repeated_ids(folder):
    for page in page_of(folder).split("</html>")[:2]:
        ids = re.findall(r'\sid="([^"]+)"', page)
        links = re.findall(r'(?:href|src)="([^"]*)"|url\(([^)]*)\)', page)
        outward = {a or b for a, b in links} - {f"#{name}" for name in ids}
        assert len(ids) == len(set(ids))
        assert {a.partition("#")[0] for a in outward} <= {"data:,", "report.html", "details.html"}
        policy = re.search(r"script-src((?: 'sha256-[\w+/=]+')+)\"", page)[1]
        assert page.count("<script") == len(policy.split())
        assert "<b>" not in page
        assert "failed" not in page


def test_every_figure_is_in_the_folder_and_in_python(folder):
    study = fewfold.load(folder)
    assert {"curve-lasso", "leaderboard", "lasso-path", "svm-rfe-cost", "roc"} <= {*study.figures}
    assert sorted(study.figures) == sorted(file.stem for file in folder.glob("figures/*.svg"))
    texts = set(ElementTree.parse(folder / "figures" / "importances.svg").getroot().itertext())
    assert {f"{name} (kept)" for name in NAMES} <= texts
    before = dict(matplotlib.rcParams)
    figure = study.figure("confusion")
    assert isinstance(figure, Figure)
    figure.savefig(folder.parent / "confusion.png")  # "_$odd" would be refused as mathtext
    assert dict(matplotlib.rcParams) == before
    with pytest.raises(fewfold.InputError, match='Did you mean "roc"'):
        study.figure("rocc")


def test_the_printed_command_gives_the_same_bytes(folder, cli, tmp_path):
    marked_up = re.search("<pre><code>(.*)</code>", page_of(folder))[1]
    command = html.unescape(re.sub("<[^>]*>", "", marked_up))
    assert cli(*shlex.split(command)[1:], "--jobs", 1, "--out", tmp_path).returncode == 0
    assert pages_of(tmp_path) == pages_of(folder)


def test_report_rebuilds_the_same_bytes_in_another_process_without_the_table(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / "report.html").unlink()
    table = folder.parent / "my table.csv"
    hidden = table.rename(tmp_path / "hidden")
    try:
        subprocess.run([sys.executable, "-m", "fewfold", "report", copy], check=True)
    finally:
        hidden.rename(table)
    for file in (*folder.glob("*.[chj]*"), *folder.glob("figures/*")):
        assert (copy / file.relative_to(folder)).read_bytes() == file.read_bytes(), file.name


def test_the_tables_carry_what_the_result_knows(folder):
    result = json.loads((folder / "result.json").read_text("utf-8"))
    features, board = (
        list(csv.DictReader((folder / name).read_text("utf-8").splitlines()))
        for name in ("features.csv", "leaderboard.csv")
    )
    assert [row["feature"] for row in features] == result["model"]["features"]
    assert sum(float(row["importance"]) for row in features) == pytest.approx(1)
    assert [row["chosen"] for row in board].count("True") == 1


def test_a_notebook_shows_the_four_answers(folder):
    study = fewfold.load(folder)
    summary = study._repr_html_()
    assert summary.count("?</h2>") == 4
    assert "&lt;b&gt;x&lt;/b&gt;" in summary
    assert f"{study.estimate.value:.3f}" in summary
    drawn = base64.b64decode(re.search('<img src="data:[^,]*,([^"]*)"', summary)[1])
    assert "number of features" in ElementTree.fromstring(drawn).itertext()
    assert (
        html.escape(study.result["curve"]["enough"]["sentence"]).replace("&#x27;", "&#39;")
        in summary
    )


def texts(browser, where):
    return browser.run(f"[...document.querySelectorAll('{where}')].map((e) => e.textContent)")


def test_on_a_phone_nothing_is_fetched_and_names_appear_as_typed(browser, folder, tmp_path):
    # Without its content policy, the page has to be offline by itself.
    page = (folder / "report.html").read_text("utf-8")
    bare = re.sub('<meta http-equiv="Content-Security-Policy"[^>]*>', "", page)
    (file := tmp_path / "report.html").write_text(bare, "utf-8")
    browser.send("Network.enable")
    browser.open(file, width=390)
    asked = [e["params"]["request"]["url"] for e in browser.events if "request" in e["params"]]
    assert [address for address in asked if not address.startswith("data:")] == [file.as_uri()]
    assert texts(browser, "b") == []
    assert set(NAMES) <= set(texts(browser, ".names li")) & set(texts(browser, "svg text"))
    assert browser.run("document.documentElement.scrollWidth") == 390


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_printing_opens_every_fold_without_a_script(browser, tmp_path):
    frame = as_frame(*planted(rows=60, features=40))
    options = SMALL | {"select": ["anova", "lasso"], "size": 32, "assess": "none"}
    study = fewfold.study(frame, "y", out=tmp_path, **options)
    last = f"{study.coefficients['coefficient'].iloc[-1]:.4g}"
    loser = "The Lasso path" if study.result["model"]["selector"] == "anova" else "Ranking by anova"
    browser.send("Emulation.setScriptExecutionDisabled", value=True)
    browser.open(tmp_path / "details.html")
    pdf = browser.pdf()
    browser.send("Emulation.setScriptExecutionDisabled", value=False)
    printed = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True)
    shown = browser.run("document.body.innerText")
    for folded in (last, loser):
        assert folded in printed.stdout.decode() and folded not in shown
    browser.run("document.querySelectorAll('summary').forEach((e) => e.click())")
    assert all(folded in browser.run("document.body.innerText") for folded in (last, loser))


def test_a_table_pastes_into_a_document_cell_by_cell(browser, folder, tmp_path):
    browser.open(folder / "details.html")
    browser.run("getSelection().selectAllChildren(document.querySelector('#sizes .scroll'))")
    assert browser.run("document.execCommand('copy')")
    (tmp_path / "document.html").write_text("<body contenteditable>")
    browser.open(tmp_path / "document.html")
    browser.run("document.body.focus()")
    browser.send("Input.dispatchKeyEvent", type="keyDown", commands=["paste"])
    curve = fewfold.load(folder).curve
    assert texts(browser, "td:nth-child(1)") == [str(size) for size in curve["size"]]
    assert texts(browser, "td:nth-child(2)") == [f"{value:.3f}" for value in curve["value"]]
    limits = zip(curve["low"], curve["high"], strict=True)
    assert texts(browser, "td:nth-child(3)") == [f"{a:.3f} to {b:.3f}" for a, b in limits]


def test_figures_and_tables_are_saved_from_the_page(browser, folder, tmp_path):
    browser.open(folder / "report.html")
    for what, link in (("figure", "figure .save a"), ("figure", "button.png:not([hidden])")):
        assert len(texts(browser, what)) == len(texts(browser, link))
    assert len(texts(browser, "table")) == len(texts(browser, ".table > .save a"))
    for link in ("#figure-effect-1 a", "#figure-effect-1 button"):
        browser.save(link, tmp_path)
    browser.open(folder / "details.html")
    browser.save("#sizes .table a", tmp_path)
    study = fewfold.load(folder)
    svg = ElementTree.parse(tmp_path / "effect-1.svg").getroot()
    assert f"Effect of {study.features[0]}" in " ".join(svg.itertext())
    png = matplotlib.image.imread(tmp_path / "effect-1.png")
    assert png.shape[1] == pytest.approx(600 * float(svg.get("width")[:-2]) / 72, rel=0.01)
    assert png[: len(png) // 10, :, :3].min() < 0.3  # The title's ink.
    assert "with the others held still" in " ".join(" ".join(svg.itertext()).split())
    assert png[-len(png) // 14 :, :, :3].min() < 0.6  # The caption's.
    with Image.open(tmp_path / "effect-1.png") as image:
        assert image.info["dpi"] == pytest.approx((600, 600), abs=0.01)
    saved = pd.read_csv(tmp_path / "sizes.csv")
    curve = study.curve[["size", "value", "low", "high", "loss", "loss_low", "loss_high"]]
    np.testing.assert_allclose(saved.iloc[:, :7], curve, rtol=1e-12)
    assert saved["Panel"][0] == "; ".join(study.curve["features"][0])


def _rare_classes():
    X, y = planted(rows=120, classes=19, useful=19, shift=3.0)
    return as_frame(X, np.r_[["one", "two", "two"], [f"class {code}" for code in y[3:]]])


@pytest.mark.parametrize(
    ("frame", "options", "present", "absent"),
    [
        (as_frame(*planted(classes=0)), {}, "Residuals", "lowest possible error"),
        (as_frame(*planted()), {"assess": "none"}, "Not estimated", "accuracy"),
        (as_frame(*planted()), {"assess": "632plus", "replicates": 12}, "in parts", "Held out<"),
        (as_frame(*planted(useful=0)), {}, "uses no feature", "Importance in"),
        (as_frame(*planted()), {"test": as_frame(*planted(seed=1))}, "Test table", "--test"),
        (
            as_frame(*planted(rows=50, features=3)),
            {"select": "none", "learn": "stacking"},
            "Its members",
            "nan",
        ),
        (_rare_classes(), {"metric": "log_loss"}, "21 classes", "nan"),
    ],
    ids=["regression", "unassessed", "bootstrap", "empty", "test-table", "stack", "rare-classes"],
)
def test_every_kind_of_study_has_a_report(tmp_path, frame, options, present, absent):
    fewfold.study(frame, "y", out=tmp_path, **SMALL | options)
    page = page_of(tmp_path)
    assert present in page and word_count(pages_of(tmp_path)[0]) <= 2_500
    assert not re.search(rf"(?<![\w-]){absent}\b|failed|\bNone\b(?!</p>)", page)


@pytest.mark.parametrize("classes", [0, 2])
def test_nothing_fails_in_a_default_study(tmp_path, classes):
    """Its contenders differ in their sizes, once there are enough features."""
    frame = as_frame(*planted(rows=30, features=110, classes=classes))
    study = fewfold.study(frame, "y", out=tmp_path, repeats=1, jobs=1, quiet=True)
    assert "failed" not in page_of(tmp_path)
    selectors = {row["selector"] for row in study.result["leaderboard"] if row["curve"]}
    assert selectors and {f"curve-{name}" for name in selectors - {"none", "empty"}} <= {
        *study.figures
    }


def test_serious_warnings_and_accepted_stops_come_before_the_answers(monkeypatch):
    X, y = planted()
    # Such a warning shows only after fitting, and no small table brings one about for sure.
    grave = Notice("worse-panel", "the delivered features do worse.", severity="serious")
    monkeypatch.setattr("fewfold.studies.text.notices._unused_features", lambda _: [grave])
    study = fewfold.study(as_frame(X, y, copy=y), "y", accept="target-copy:copy", **SMALL)
    summary = study._repr_html_()
    assert study.result["advice"][0]["code"] == "serious-warning"
    for words in ("Serious:", "Accepted, though"):
        assert summary.index(words) < summary.index("Which features matter?")


def test_features_chosen_from_noise_are_not_said_to_matter(tmp_path):
    frame = as_frame(*planted(rows=60, features=300, useful=0))
    study = fewfold.study(frame, "y", out=tmp_path, **SMALL)
    page = page_of(tmp_path)
    assert "take these features as luck" in page
    assert "are associated with" not in page
    assert ("did not clearly beat guessing" in page) == bool(study.features)
