import csv
import html
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import fewfold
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
    return (folder / "report.html").read_text("utf-8")


def test_the_page_is_one_file_without_scripts_or_repeated_ids(folder):
    page = page_of(folder)
    ids = re.findall(r'\sid="([^"]+)"', page)
    links = re.findall(r'(?:href|src)="([^"]*)"|url\(([^)]*)\)', page)
    assert len(ids) == len(set(ids))
    assert {a or b for a, b in links} - {f"#{name}" for name in ids} == {"data:,"}
    assert "<script" not in page
    assert "<b>" not in page
    assert "failed" not in page


def test_every_figure_is_in_the_folder_and_in_python(folder):
    study = fewfold.load(folder)
    assert {"curve-lasso", "leaderboard", "lasso-path", "svm-rfe-cost", "roc"} <= {*study.figures}
    assert sorted(study.figures) == sorted(file.stem for file in folder.glob("figures/*.svg"))
    texts = set(ElementTree.parse(folder / "figures" / "importances.svg").getroot().itertext())
    assert set(NAMES) <= texts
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
    assert page_of(tmp_path) == page_of(folder)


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


class _Logging(SimpleHTTPRequestHandler):
    def log_request(self, *arguments):
        self.server.asked.append(self.path)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_in_a_browser_nothing_is_fetched_and_names_appear_as_typed(folder, tmp_path):
    """A host page frames the report at a phone's width, and prints what the browser made of it."""
    # Without its content policy, the page has to be offline by itself.
    bare = re.sub('<meta http-equiv="Content-Security-Policy"[^>]*>', "", page_of(folder))
    (tmp_path / "report.html").write_text(bare, "utf-8")
    (tmp_path / "host.html").write_text("""<link rel="icon" href="data:,"><pre id="out"></pre>
        <iframe src="report.html" sandbox="allow-same-origin" width="390" onload="
          const page = this.contentDocument;
          const texts = (where) => [...page.querySelectorAll(where)].map((e) => e.textContent);
          out.textContent = JSON.stringify({
            fetched: this.contentWindow.performance.getEntriesByType('resource').map((e) => e.name),
            listed: texts('.names li'), plotted: texts('svg text'), bold: texts('b'),
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth})
        "></iframe>""")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Logging, directory=tmp_path)) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            dom = _browse(f"http://127.0.0.1:{server.server_port}/host.html", tmp_path / "profile")
        finally:
            server.shutdown()
    seen = json.loads(html.unescape(re.search('<pre id="out">(.*?)</pre>', dom, re.DOTALL)[1]))
    assert server.asked == ["/host.html", "/report.html"]
    assert seen["fetched"] == seen["bold"] == []
    assert set(NAMES) <= set(seen["listed"]) & set(seen["plotted"])
    assert seen["overflow"] == 0


def _browse(address, profile):
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync", "dump-dom"]
    flags += ["disable-background-networking", "disable-component-update"]
    flags += [f"user-data-dir={profile}"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags), address]
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()


def _rare_classes():
    X, y = planted(rows=120, classes=19, useful=19, shift=3.0)
    return as_frame(X, np.r_[["one", "two", "two"], [f"class {code}" for code in y[3:]]])


@pytest.mark.parametrize(
    ("frame", "options", "present", "absent"),
    [
        (as_frame(*planted(classes=0)), {}, "Residuals", "The ceiling"),
        (as_frame(*planted()), {"assess": "none"}, "Not estimated", "accuracy"),
        (as_frame(*planted()), {"assess": "632plus", "replicates": 12}, "in parts", "Resampled"),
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
    assert present in page
    assert not re.search(rf"(?<![\w-]){absent}\b|failed|\bNone\b(?!</p>)", page)


@pytest.mark.parametrize("classes", [0, 2])
def test_nothing_fails_in_a_default_study(tmp_path, classes):
    """Its contenders differ in their sizes, once there are enough features."""
    frame = as_frame(*planted(rows=30, features=110, classes=classes))
    study = fewfold.study(frame, "y", out=tmp_path, repeats=1, jobs=1, quiet=True)
    assert "failed" not in page_of(tmp_path)
    assert "curve-forest" in study.figures


def test_serious_warnings_come_before_the_answers():
    X, y = planted()
    study = fewfold.study(as_frame(X, y, copy=y), "y", **SMALL)
    summary = study._repr_html_()
    assert study.result["advice"][0]["code"] == "serious-warning"
    assert summary.index("Serious:") < summary.index("Which features matter?")


def test_features_chosen_from_noise_are_not_said_to_matter(tmp_path):
    frame = as_frame(*planted(rows=60, features=300, useful=0))
    study = fewfold.study(frame, "y", out=tmp_path, **SMALL)
    page = page_of(tmp_path)
    assert "take these features as luck" in page
    assert "are associated with" not in page
    assert ("did not clearly beat the baseline" in page) == bool(study.features)
