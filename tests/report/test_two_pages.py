"""report.html is short and safe to send on, and details.html has the rest."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.data.notice import Notice
from fewfold.report.figures import plots
from fewfold.report.outputs import is_study_file
from fewfold.report.sharing import for_the_reader
from fewfold.report.sizes import size_verdicts
from tests.clinic_tables import cohort, fitted
from tests.report.reading import pages_of, with_files_opened, word_count
from tests.tables import as_frame, planted

QUICK = {"select": "anova", "learn": "ridge", "effort": "quick", "jobs": 1, "quiet": True}
# Each kind of thing that must not be sent on has its mark.
MARKS = ("zzid", "zzpath", "zzword", "zzsite", "zzshown", "zzlevel")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    """A study of three files, with a text, sites, a test table and several things accepted."""
    home = tmp_path_factory.mktemp("zzpath")
    rng, rows = np.random.default_rng(0), 200
    X, y = planted(rows, 8, shift=1.0)
    ids = [f"zzid{n:03d}" for n in range(rows)]
    frame = as_frame(X, np.where(y, "ill", "well"), sample=ids).assign(
        note=[" ".join(f"zzword{k}" for k in rng.integers(0, 12, 3)) for _ in ids],
        centre=[f"zzsite{n % 4}" for n in range(rows)],
        surname=[f"zzshown{n}" for n in range(rows)],
        ward=rng.choice(["east", "west"], rows),
    )
    train, test = frame[:150].copy(), frame[140:].copy()
    test.loc[test.index[-30:], "ward"] = "zzlevel"
    test["y"] = np.where(rng.random(len(test)) < 0.85, "ill", test["y"])
    train.to_csv(home / "train.csv", index=False)
    test.to_csv(home / "test.csv", index=False)
    more = pd.DataFrame({"sample": ids, "protein": rng.standard_normal(rows)})
    more.drop([3, 4]).to_csv(home / "proteins.csv", index=False)
    fewfold.study(
        home / "train.csv",
        "y",
        out=home / "study",
        id="sample",
        text="note",
        site="centre",
        show="surname",
        drop="surname",
        keep="ward",
        size=4,
        where="sample!=zzid007",
        join=home / "proteins.csv",
        test=home / "test.csv",
        test_join=home / "proteins.csv",
        accept=["test-overlap-ids", "test-overlap-rows", "test-overlap-groups", "unseen-level"],
        **QUICK,
    )
    return home / "study"


def test_the_report_holds_no_id_path_site_or_word_and_the_details_do(marked):
    report, details = map(with_files_opened, pages_of(marked))
    assert not any("zz" in name for name in fewfold.load(marked).features)
    for mark in MARKS:
        assert mark in details
        assert [line for line in report.splitlines() if mark in line] == []
    assert 'href="details.html"' in report and 'href="report.html"' in details
    for anchor in re.findall(r'href="details.html#([^"]*)"', report):
        assert f'id="{anchor}"' in details


def test_the_report_starts_with_what_would_change_a_decision(marked):
    opening = with_files_opened(pages_of(marked)[0]).partition("Which features matter?")[0]
    assert "10 test ids are in the training table too." in opening
    assert 'the model never saw some levels of "ward"' in opening
    assert "recalibrate" in opening


@pytest.mark.parametrize(
    ("code", "message", "shown"),
    [
        ("new", '2 rows are odd, such as "P1" and "P2". Look.', "2 rows are odd."),
        ("new", "2 rows are empty, from row 14 (line 15).", "2 rows are empty."),
        ("new", 'two ids of "ward" repeat: "ill", "a"b".', 'two ids of "ward" repeat.'),
        ("new", '"P1" is odd.', "noted new, which the details describe."),
        ("new", '"note:zzword1" is odd.', "noted new, which the details describe."),
        ("new", '"x000" gives away "ill" in 3 rows.', '"x000" gives away "ill" in 3 rows.'),
        ("new", '"ridge" failed with OSError: /home/me', '"ridge" failed with an error.'),
        ("wild-target", 'in the target, column "y", row "P3": 999 is far.', "a value of the"),
    ],
)
def test_a_notice_loses_its_examples(marked, code, message, shown):
    study = fewfold.load(marked)
    result = {**study.result, "warnings": [Notice(code, message).as_json()]}
    [notice] = for_the_reader(result, study._ledger.header)[0]["warnings"]
    assert notice["message"].startswith(shown) and not re.search(r"P\d|14|999", notice["message"])


def test_the_report_holds_no_single_rows_value(tmp_path, monkeypatch):
    monkeypatch.setattr("fewfold.report.figures.plots", lambda *_: {})
    table, test = (
        one.assign(
            sample=[f"zzid{seed}-{n}" for n in one.index],
            mrn=one.index * 7 + 880_001,
            dose=(one.index == 5) * 1234.56,
            born=pd.Timestamp("1931-03-17") + pd.to_timedelta(one.index * 7919 % 9000, "D"),
        )[["ill", "age", "stage", "sample", "mrn", "dose", "born"]]
        for seed in (1, 2)
        for one in [cohort(seed=seed)]
    )
    test.loc[3, "age"] = 9876
    where, keep = ["sample!=zzid1-7", "mrn!=880015", "stage!=I"], ["age", "dose", "born:elapsed"]
    options = QUICK | {"learn": "logistic", "assess": "none", "drop": "mrn", "expand": "born"}
    fewfold.study(table, "ill", where=where, keep=keep, size=3, test=test, out=tmp_path, **options)
    report, details = map(with_files_opened, pages_of(tmp_path))
    seen = re.sub("<[^>]*>", " ", re.sub("data-model='.*?'>", ">", report))
    assert not re.findall(r"zzid|880015|\b9876\b|1234\.56|1931-03-17", seen)
    assert "stage!=I" in seen and "far outside the training range" in seen and "9876" in details


def test_a_calculator_that_fails_does_not_cost_the_study(tmp_path, monkeypatch):
    monkeypatch.setattr("fewfold.report.figures.plots", lambda *_: {})
    monkeypatch.setattr("fewfold.report.page.calculator", lambda *_: 1 / 0)
    fitted("two", out=tmp_path)
    report, details = pages_of(tmp_path)
    assert "Its equation" in report and "calculator failed with ZeroDivisionError" in details


def test_the_threshold_and_the_horizon_are_each_spelt_one_way(tmp_path, monkeypatch):
    monkeypatch.setattr("fewfold.report.figures.plots", lambda *_: {})
    fitted("two", threshold=0.103696, out=tmp_path / "two")
    spelt = re.findall(r"above (?:a probability of )?([\d.]*\d)", pages_of(tmp_path / "two")[0])
    assert len(spelt) >= 2 and set(spelt) == {"0.104"}
    fitted("competing", test=cohort(seed=1), out=tmp_path / "risks")
    spelt = re.findall(r"(?:by|horizon is) \(?([a-z =]*)8\b", pages_of(tmp_path / "risks")[0])
    assert len(spelt) >= 4 and set(spelt) == {"months = "}


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Many classes and features, with names that are long in words or in letters."""
    folder = tmp_path_factory.mktemp("crowded")
    X, y = planted(420, 30, classes=7, useful=14, shift=0.8)
    names = [f"level of the marker number {j} in the serum at the first visit" for j in range(30)]
    names[:2] = "A_very_long_name_without_any_space_" * 2, "遺伝子" * 6
    frame = pd.DataFrame(X, columns=names).assign(y=[f"disease of the kind {k}" for k in y])
    options = QUICK | {"learn": "logistic", "keep": names[:2], "size": 14, "repeats": 1}
    study = fewfold.study(frame[:300], "y", test=frame[300:], out=folder / "study", **options)
    study.validate(frame[300:], out=folder / "validation")
    return folder / "study"


def test_what_the_report_has_no_room_for_goes_to_the_details(crowded, marked):
    report, details = pages_of(crowded)
    assert 2_000 < word_count(report) <= 2_500 >= word_count(pages_of(marked)[0])
    moved = re.findall(r'see <a href="details.html#([^"]*)">', report)
    assert moved and all(f'id="{anchor}"' in details for anchor in moved)
    for folder in (crowded, marked):
        shown = re.findall('id="figure-([^"]*)"', "".join(pages_of(folder)))
        assert sorted(shown) == sorted(file.stem for file in folder.glob("figures/*.svg"))


_CLIPPED = """[...document.querySelectorAll("table")].filter((table) => {
  const boxes = [table, table.parentElement, ...table.querySelectorAll("td")];
  return boxes.some((box) => box.scrollWidth > box.clientWidth + 1
    || box.getBoundingClientRect().right > innerWidth);
}).map((table) => table.textContent.slice(0, 60))"""


@pytest.mark.parametrize("page", ["report.html", "details.html", "../validation/validation.html"])
def test_no_table_is_clipped_on_a_phone(browser, crowded, marked, page):
    for folder in (crowded, marked)[: 1 if "validation" in page else 2]:
        browser.open((folder / page).resolve(), width=360)
        browser.run("document.querySelectorAll('details').forEach((e) => e.open = true)")
        assert browser.run("document.querySelectorAll('table').length") >= 2
        assert browser.run(_CLIPPED) == []
        assert browser.run("document.documentElement.scrollWidth") == 360


def test_a_stacked_table_names_each_value_and_a_wide_screen_keeps_its_columns(browser, crowded):
    cell = "document.querySelector('#sizes td:nth-child(2)')"
    for width, label in ((360, '"accuracy: "'), (1180, "none")):
        browser.open(crowded / "details.html", width=width)
        assert browser.run(f"getComputedStyle({cell}, '::before').content") == label


@pytest.mark.parametrize("width", [360, 1180])
def test_the_menu_can_be_reached_from_far_down(browser, marked, width):
    def on_screen(selector):
        box = browser.run(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
        return box["height"] > 0 and box["top"] > -1 and box["bottom"] <= 900

    browser.open(marked / "report.html", width=width)
    browser.run("document.querySelector('#test-table').scrollIntoView()")
    if width == 360:
        assert on_screen(".to-menu") and not on_screen("nav")
        browser.run("document.querySelector('.to-menu').click()")
    assert on_screen("nav")


def test_a_saved_table_that_stops_short_says_so(crowded):
    missed = fewfold.load(crowded).result["diagnostics"]["missed"]["count"]
    details = with_files_opened(pages_of(crowded)[1])
    link = rf'missed-rows-first-50-of-{missed}.csv" href="(.*?)">CSV \(first 50 of {missed}\)'
    assert len(pd.read_csv(io.StringIO(re.search(link, details, re.DOTALL)[1]))) == 50 < missed


def test_kept_features_are_marked(marked):
    for page in pages_of(marked):
        assert re.search(r'>ward <span class="detail">\(kept\)', page)


def test_a_fixed_list_is_never_called_optimistic_and_has_auc_beside_accuracy(tmp_path):
    frame = as_frame(*planted(60, 5))
    options = QUICK | {"keep": ["x000", "x001"], "max_features": 2, "metric": "accuracy"}
    study = fewfold.study(frame, "y", out=tmp_path, **options)
    report, details = pages_of(tmp_path)
    assert "optimistic" not in (report + details).lower()
    assert "How many features are enough" not in report and "size-curve" not in study.figures
    auc = study.result["performance"]["roc_auc"]["value"]
    assert re.search(rf'accuracy</small>.*\s*<p class="big">{auc:.3f} <small>ROC AUC', report)
    assert study.figure("precision-recall").axes and "precision-recall" not in study.figures


def test_a_selector_that_lost_marks_its_own_choice():
    frame = as_frame(*planted(60, 12, useful=2, shift=0.9))
    study = fewfold.study(frame, "y", **QUICK | {"select": ["anova", "relieff"], "assess": "none"})
    loser = next(r for r in study.result["leaderboard"] if r["size"] and not r["chosen"])
    loser["size"] = len(study.features) + 3
    figure = plots(study.result, study._ledger)[f"scores-{loser['selector']}"].figure()
    colours = [bar.get_facecolor() for bar in figure.axes[0].patches]
    assert colours.count(colours[0]) == loser["size"] and len(set(colours[: loser["size"]])) == 1


def test_each_size_has_a_word():
    def words(size, margin):
        lows = {0: 0.2, 1: 0.1, 2: -0.1, 3: 0.001, 5: 0, 8: -0.1, 900: 0.1}
        points = [{"size": n, "loss": {"low": low}} for n, low in lows.items()]
        curve = {"points": points, "delivered_size": 5, "enough": {"size": size, "margin": margin}}
        return list(size_verdicts(curve).values())

    assert words(3, 0.02) == ["too few", "too few", "unsure", *["enough"] * 3, "too many"]
    assert words(None, 0.02) == [*["too few"] * 2, *["unsure"] * 2, *["enough"] * 2, "too many"]
    assert words(None, None) == ["too few", "too few", *["unsure"] * 5]


def test_an_older_folder_gains_details_but_spares_a_users_file(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("fewfold.report.figures.plots", lambda *_: {})
    stored = Path(__file__).parents[1] / "stored" / "release-2" / "sites" / "study"
    folder = shutil.copytree(stored, tmp_path / "study")
    (folder / "details.html").write_text("my own notes")
    refused = cli("report", folder)
    assert refused.returncode == 2 and '"details.html"' in refused.stderr
    assert (folder / "details.html").read_text() == "my own notes"
    (folder / "details.html").unlink()
    assert cli("report", folder).returncode == 0
    assert "At each site" in pages_of(folder)[1] and is_study_file(folder, folder / "Details.html")
