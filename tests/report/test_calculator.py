"""The calculator and the points chart, as a reader of the page uses them, against `predict`."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold.report.page import render_pages
from tests import clinic_tables
from tests.export.models import QUICK, awkward, new_rows, untidy, untidy_rows
from tests.export.test_derived import sentences

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STOPS = ["out-of-range", "other-scale", "unseen-level", "empty-feature", "zero-total"]
MARKUP = ["</script><b>x", "\"'><img src=x onerror=alert(1)>", "__proto__", "a & {{ b }}"]

# Types each row as a person would, and reads what the page then shows.
TYPING = """(rows) => rows.map((row) => {
  const form = document.querySelector("form"), notes = {};
  for (const input of form.querySelectorAll("input, select, textarea")) {
    const name = input.labels[0].firstChild.textContent, text = row[name];
    if (text === undefined) continue;
    const option = [...(input.options ?? [])].find((option) => option.textContent === text);
    input.value = input.options && text ? option?.value ?? "other" : text;
    input.dispatchEvent(new Event("input", { bubbles: true }));
    notes[name] = document.getElementById(input.getAttribute("aria-describedby")).textContent;
  }
  const all = (where) => [...form.querySelectorAll(where)];
  return {
    notes,
    text: form.querySelector("output").textContent,
    says: form.querySelector(".says")?.textContent,
    values: all("output data").map((e) => [e.parentNode.firstChild.textContent, +e.value]),
    shown: all("output data").map((e) => e.textContent),
    shares: Object.fromEntries(
      all("li").map((e) => [e.firstChild.textContent, +e.lastChild.value])),
  };
})"""
CHART = """[...document.querySelectorAll(".scale")].map((scale) => [
  scale.querySelector("h4").firstChild.textContent.trim(),
  [...scale.querySelectorAll(".cell:not(.headings)")].map(
    (cell) => [cell.matches(".marked"), ...[...cell.children].map((e) => e.textContent)]),
])"""


def timed(competing):
    rng, frame = np.random.default_rng(0), awkward(0, 150)
    time = (100 * rng.exponential(np.exp(-frame["y"] / 2))).round(1) + 1
    dies = competing & (time > 100) & (rng.random(150) < 0.6)
    ends = np.where(dies, "dead", rng.choice(["ill", "well"], 150, p=[0.8, 0.2]))
    return frame.assign(y=time, end=ends)


def counts():
    rng, frame = np.random.default_rng(0), awkward(0, 120)
    years = rng.uniform(1, 9, 120).round(1)
    return frame.assign(y=rng.poisson(years * np.exp(frame["y"] / 3)), years=years)


def dated(seed, rows=300):
    rng = np.random.default_rng(seed)
    when = pd.Timestamp("2021-02-03") + pd.to_timedelta(rng.integers(0, 900_000, rows), "min")
    y = np.sin(when.month) + (when.day_of_week > 4) + (when.hour > 17) + when.year / 3
    frame = pd.DataFrame({"when": when.strftime("%Y-%m-%d %H:%M"), "y": y + rng.random(rows)})
    frame.loc[::17, "when"] = None
    return frame


def genes(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.poisson(rng.uniform(20, 90, (60, 1)), (60, 8))).add_prefix("g")
    frame["y"] = 50 * frame["g0"] / frame.sum(axis=1) + rng.standard_normal(60)
    frame = frame.astype(float)
    if seed:
        frame.loc[0, "g3"], frame.loc[1, "g0"], frame.iloc[2] = np.nan, np.nan, 0.0
    return frame


def texts(rows, seed):
    pieces = [
        "\u0130yi",
        "IYI",
        "Maß",
        "MASS",
        "😀",
        "\u2764\ufe0f",
        "$",
        "ΟΔΟΣ",
        "οδοσ",
        "e\u0301",
    ]
    frame, rng = sentences(rows, seed), np.random.default_rng(seed)
    frame["note"] += [" ".join(rng.choice(pieces, 2)) for _ in range(rows)]
    if seed:
        frame.loc[:2, "note"], frame.loc[2:4, "site"] = None, "unseen"
    return frame


def marked_up(seed):
    rng = np.random.default_rng(seed)
    level, x = rng.integers(0, 4, 90), rng.standard_normal(90).round(2)
    y = np.array(MARKUP[:2])[(level + x + rng.standard_normal(90) > 1.5).astype(int)]
    return pd.DataFrame({MARKUP[0]: x, MARKUP[1]: np.array(MARKUP)[level], "y": y})


def with_none(frame):
    """Where training had no blanks, `predict` takes a blank for the level "None"."""
    levels = {"III": "None"}
    return frame.assign(stage=frame["stage"].replace(levels), ward=frame["stage"].replace(levels))


def degenerate(seed):
    """Kept columns that hold nothing, a month without its date, and a target far from 0."""
    frame = dated(seed, 80).assign(same=3.0, empty=np.nan, code=np.arange(80.0) % 2 + 1)
    return frame.assign(y=frame["y"] + 1e6, same=3.0 + seed, tag=[f"t{k}" for k in range(80)])


ADDITIVE = {"learn": "additive"}
EVENT = {"learn": "cox", "event": "end=ill"}
# The training rows, the new rows and the options.
CASES = {
    "two classes": lambda: (awkward(2), new_rows(), {"learn": "logistic", "keep": "age"}),
    "threshold": lambda: (
        awkward(2),
        new_rows(),
        {"learn": "svm", "positive": "ash", "metric": "balanced_accuracy", "log": True},
    ),
    "three classes": lambda: (
        awkward(3),
        new_rows(),
        {"learn": "lda", "metric": "balanced_accuracy"},
    ),
    "number": lambda: (
        with_none(awkward(0)),
        with_none(new_rows()),
        {"learn": "ridge", "expand": "ward"},
    ),
    "logged target": lambda: (
        untidy(0),
        untidy_rows()[:60],
        {"learn": "ridge", "log_target": True, "log": True, "impute": "low"},
    ),
    "bent": lambda: (untidy(2).drop(columns="town"), untidy_rows()[:60], ADDITIVE),
    "bent and logged": lambda: (awkward(3, 150), new_rows(), ADDITIVE | {"log": True}),
    "count": lambda: (
        counts(),
        new_rows().assign(years=np.resize([0, 1, 2.5, 30], 80)),
        {"learn": "poisson", "task": "count", "exposure": "years"},
    ),
    "survival": lambda: (timed(False), new_rows(), EVENT),
    "competing risks": lambda: (timed(True), new_rows(), EVENT | {"competing": "dead"}),
    "dates": lambda: (
        dated(0),
        dated(1, 60),
        {"learn": "ridge", "expand": "when", "accept": "time-order"},
    ),
    "words": lambda: (
        texts(150, 0),
        texts(80, 1),
        {"learn": "ridge", "text": "note", "expand": "site"},
    ),
    "normalised": lambda: (
        genes(0),
        genes(1),
        {"learn": "ridge", "normalise": "total", "log": True, "select": "anova", "size": 2},
    ),
    "degenerate": lambda: (
        degenerate(0),
        degenerate(1),
        {"learn": "ridge", "expand": "when", "accept": ["time-order", "identifier"]}
        | {"keep": ["when:month", "same", "empty", "code", "tag"], "select": "anova", "size": 5},
    ),
    "markup": lambda: (marked_up(0), marked_up(1), {"learn": "logistic"}),
}


@cache
def case(name):
    frame, new, options = CASES[name]()
    return fewfold.study(frame, "y", quiet=True, **QUICK | options), new.drop(
        columns="y", errors="ignore"
    )


@pytest.fixture
def show(browser, tmp_path):
    def opened(study, width=1180):
        """The page without its figures, which are slow to draw."""
        page = render_pages(study.result, study._ledger, [], []).report
        (tmp_path / "report.html").write_text(page, "utf-8")
        browser.open(tmp_path / "report.html", width)
        return browser

    return opened


def typed(browser, *rows):
    return browser.run(f"({TYPING})({json.dumps(rows)})")


def as_typed(frame):
    def text(cell):
        return "" if pd.isna(cell) else cell if isinstance(cell, str) else f"{cell:.17g}"

    if "g0" in frame:
        frame = frame.assign(**{"Total of all 8 normalised columns": frame.sum(axis=1)})
    return [{name: text(cell) for name, cell in row.items()} for row in frame.to_dict("records")]


def predicted(study, frame):
    """What the page is to show: (rows, 1), or a probability for each of three classes."""
    if study.result["task"] == "survival":
        return 1 - study.predict_survival(frame, accept=STOPS)
    if not study.classes:
        return study.predict(frame, accept=STOPS)[:, None]
    chances = study.predict_proba(frame, accept=STOPS)
    positive = study.result["positive"]
    return chances if len(study.classes) > 2 else chances[:, [study.classes.index(positive)]]


def as_number(text):
    return float(text.strip("<>%")) / 100 if text.endswith("%") else float(text)


def assert_form_agrees(browser, study, new):
    found, wanted = typed(browser, *as_typed(new)), predicted(study, new)
    values = [[value for _, value in sorted(row["values"])] for row in found]
    assert np.ptp(wanted) > 0.1
    np.testing.assert_allclose(values, wanted, rtol=1e-9, atol=1e-11)
    for row in found:
        exact = [value for _, value in row["values"]]
        digits = min(abs(exact[0]) / 2000, np.ptp(wanted) / 100)
        near = 0.001 if row["shown"][0].endswith("%") else digits
        assert list(map(as_number, row["shown"])) == pytest.approx(exact, abs=near)
    if study.classes:
        assert [row["says"] for row in found] == study.predict(new, accept=STOPS).tolist()


@pytest.mark.parametrize("name", CASES)
def test_the_form_equals_predict(show, name):
    study, new = case(name)
    assert_form_agrees(show(study), study, new)


@pytest.mark.parametrize("kind", clinic_tables.KINDS)
def test_the_form_of_a_recalibrated_study_equals_its_predict(show, kind):
    cohort = clinic_tables.cohort(300, seed=1, shift=-0.8, slope=0.6)
    study = clinic_tables.fitted(kind).recalibrate(cohort)
    new = cohort[[*clinic_tables.FEATURES, "years"]][:20].copy()
    new.loc[0, "age"], new.loc[1, "stage"] = np.nan, None
    assert_form_agrees(show(study), study, new)


def test_a_share_is_the_change_from_putting_that_feature_back_to_typical(show):
    study, _ = case("two classes")
    browser = show(study)
    typical = browser.run(
        "Object.fromEntries([...document.querySelectorAll('input, select')].map((e) =>"
        "[e.labels[0].firstChild.textContent, e.selectedOptions?.[0].text ?? +e.value]))"
    )
    row = {"age": 71, "IL-6 (pg/ml)": -5, "count": None, "site": "east", "sex": "m", "stage": "I"}
    frame = pd.DataFrame([row, *(row | {name: typical[name]} for name in row)])
    chances = predicted(study, frame)[:, 0]
    odds = np.log(chances / (1 - chances))
    (found,) = typed(browser, as_typed(frame)[0])
    assert found["shares"] == pytest.approx(dict(zip(row, odds[0] - odds[1:], strict=True)))
    training = awkward(2)
    assert typical["site"] == "west" and typical["sex"] == "f"
    for name in ("age", "IL-6 (pg/ml)"):
        assert training[name].quantile(0.25) <= typical[name] <= training[name].quantile(0.75)
    page = browser.run("document.querySelector('form').outerHTML")
    assert not any(re.search(rf"\b{abs(v)}\b", page) for v in training["IL-6 (pg/ml)"] if v % 1)


def test_no_number_is_misread_in_silence(show):
    browser = show(case("two classes")[0])
    (plain,) = typed(browser, {"age": "61.5"})
    assert plain["notes"] == {"age": ""} and "still from the example" in plain["text"]
    for row in typed(browser, *({"age": text} for text in ("61,5", " 61,50 ", "6,15e1"))):
        assert row["values"] == plain["values"] and "Read as 61.5" in row["notes"]["age"]
    wrong = ["61,500", "1,234.5", "6 1", "61y", "<5", "61%", "0x3d", "Infinity", "1e999", "-", "NA"]
    for row in typed(browser, *({"age": text} for text in wrong)):
        assert row["notes"]["age"] and row["text"].startswith("No prediction. age:")
        assert not row["values"] and not row["shares"]
    assert browser.run("document.querySelectorAll('[aria-invalid=true]').length") == 1
    for row in typed(browser, {"age": "615"}, {"age": "6.15"}, {"age": "\u221261"}):
        assert "Outside the training range" in row["notes"]["age"] and "far off" in row["text"]
    browser.run("document.querySelector('.clear').click()")
    assert "says nothing" in typed(browser, {})[0]["text"]


@pytest.mark.parametrize(
    ("name", "column", "cells"),
    [
        ("count", "years", ["", "-1"]),
        (
            "dates",
            "when",
            ["03/04/2021 10:00", "2021-02-30 10:00", "2021-03-04", "2021-03-04 25:00"],
        ),
        ("normalised", "g0", ["-1", "1e9"]),
        ("normalised", "Total of all 8 normalised columns", [""]),
    ],
)
def test_what_cannot_be_predicted_gets_no_prediction(show, name, column, cells):
    for row in typed(show(case(name)[0]), *({column: cell} for cell in cells)):
        assert row["notes"][column] and not row["values"]


def test_a_prediction_that_is_held_at_its_highest_says_so(show):
    rows = {"age": "60", "IL-6 (pg/ml)": "0"}, {"age": "150", "IL-6 (pg/ml)": "-3000"}
    found = typed(show(case("count")[0]), *rows)
    assert ["the most that the model predicts" in row["text"] for row in found] == [False, True]


def test_markup_stays_text_and_the_form_fits_a_phone(show):
    study, _ = case("markup")
    browser = show(study, width=360)
    (row,) = typed(browser, {MARKUP[0]: "1", MARKUP[1]: MARKUP[0]})
    assert sorted(row["shares"]) == sorted(MARKUP[:2]) and row["says"] in MARKUP
    assert MARKUP[0] in typed(browser, {MARKUP[0]: "<img src=x>"})[0]["text"]
    options = browser.run("[...document.querySelectorAll('option')].map((e) => e.textContent)")
    assert options == ["(blank)", *sorted(MARKUP), "(any other)"]
    assert (
        browser.run(
            "document.querySelectorAll('img, #model script, b:not(.says, .worked b)').length"
        )
        == 0
    )
    edges = "[...document.querySelectorAll('form *')].map((e) => e.getBoundingClientRect().right)"
    assert max(browser.run(edges)) <= 360


def read_off(cells, values):
    """The points at each value, interpolated between columns."""
    named = {text: list(map(float, points)) for _, text, *points in cells}
    numbers = [text for text in named if re.fullmatch(r"-?[\d.]+(e-?\d+)?", text)]
    x, y = np.array(numbers, float), np.array([named[text] for text in numbers])
    return [
        named[value or "blank"] if isinstance(value, str) else [np.interp(value, x, k) for k in y.T]
        for value in values
    ]


def rows_on(scales, count=200):
    """Rows within a chart's ranges, with "" for a blank."""
    rng, columns = np.random.default_rng(0), {}
    for name, cells in scales:
        names = [text for _, text, *_ in cells if text not in ("blank", "any other")]
        if len(names) > 2 and re.fullmatch(r"-?[\d.]+", names[0]):
            values = np.interp(
                rng.uniform(0, len(names) - 1, count), range(len(names)), np.array(names, float)
            )
        else:
            values = rng.choice(names, count)
        columns[name] = np.where(rng.random(count) < 0.1, "", values.astype(object))
        columns[name][0] = next(text for marked, text, *_ in cells if marked)
    return pd.DataFrame(columns)


@pytest.mark.parametrize(
    "name", ["two classes", "threshold", "number", "bent", "count", "survival", "competing risks"]
)
def test_the_points_chart_gives_the_prediction_to_its_rounding(show, name):
    study, _ = case(name)
    browser = show(study)
    *scales, (_, readings) = browser.run(CHART)
    rows = rows_on(scales)
    totals = np.sum([read_off(cells, rows[name]) for name, cells in scales], axis=0)[:, 0]
    wanted = predicted(study, rows.replace("", None).assign(years=1))[:, 0]
    x, y = np.array([(float(total), as_number(text)) for _, total, text in readings]).T
    # Each feature may be half a point out by rounding, and half by interpolation.
    slack = 0.006 if readings[0][2].endswith("%") else 0.025 * abs(wanted) + 0.002
    low, high = (np.interp(totals + side * len(scales), x, y) for side in (-1, 1))
    assert ((low - slack <= wanted) & (wanted <= high + slack)).all()
    assert np.median(abs(np.interp(totals, x, y) - wanted)) < 0.01 * np.ptp(wanted)
    worked = browser.run("document.querySelector('.worked').textContent")
    total, answer = re.search(r"= (\d+), which gives (\S+)\.", worked).groups()
    assert int(total) == totals[0] and [True, total, answer] in readings
    assert as_number(answer) == pytest.approx(wanted[0], rel=0.0005, abs=0.0005)
    assert typed(browser, {"years": "1"})[0]["shown"] == [answer]
    if study.classes:
        least = int(re.search(r"From (\d+) points", worked)[1])
        clear = abs(totals - least) > len(scales)
        said = study.predict(rows.replace("", None), accept=STOPS) == study.result["positive"]
        assert ((totals >= least) == said)[clear].all()


@pytest.mark.parametrize("name", ["three classes", "bent and logged"])
def test_the_points_of_several_classes_give_their_probabilities(show, name):
    study, _ = case(name)
    *scales, (_, [(_, _, *start)]), (_, readings) = show(study).run(CHART)
    rows = rows_on(scales)
    totals = np.sum([read_off(cells, rows[name]) for name, cells in scales], axis=0)
    totals += np.array(start, float)
    x, y = np.array([reading[1:] for reading in readings], float).T
    weights = np.interp(totals.max(axis=1, keepdims=True) - totals, x, y)
    errors = abs(
        weights / weights.sum(axis=1, keepdims=True) - predicted(study, rows.replace("", None))
    )
    assert errors.max() < 0.05 and np.median(errors) < 0.005


def test_the_chart_replaces_the_form_on_paper_and_without_a_script(show):
    study, _ = case("two classes")

    def which(text):
        return "Type values" in text, "Look up each" in text

    browser = show(study)
    assert which(browser.run("document.body.innerText")) == (True, False)
    browser.send("Emulation.setEmulatedMedia", media="print")
    printed = browser.run("document.body.innerText")
    browser.send("Emulation.setEmulatedMedia", media="")
    assert which(printed) == (False, True)
    browser.send("Emulation.setScriptExecutionDisabled", value=True)
    show(study, width=360)
    browser.send("Emulation.setScriptExecutionDisabled", value=False)
    assert which(browser.run("document.body.innerText")) == (False, True)
    edges = "[...document.querySelectorAll('.cell')].map((e) => e.getBoundingClientRect().right)"
    assert max(browser.run(edges)) <= 360


def test_a_model_of_many_columns_says_why_it_has_no_form():
    X = np.random.default_rng(0).standard_normal((80, 45))
    study = fewfold.study(X, X.sum(axis=1), learn="ridge", quiet=True, **QUICK)
    page = render_pages(study.result, study._ledger, [], []).report
    assert "it would ask for 45 values" in page and "<form" not in page
    assert "16 more terms" in page


def test_the_readers_equation_has_no_limits_slopes_or_levels_that_never_occur(show):
    def table(name):
        rows = "[...document.querySelector('#model table').rows].slice(1)"
        return show(case(name)[0]).run(f"{rows}.map((row) => row.cells[0].textContent)")

    terms = table("two classes")
    assert "age kept" in terms and all("age" in term for term in terms if "kept" in term)
    assert len([term for term in terms if "stage" in term]) == 3
    assert not any("not in" in term or "other level" in term for term in terms)
    assert sorted(table("bent")) == [
        "(intercept)",
        "age",
        "dose",
        "is_blank(age)",
        "is_blank(smokes)",
        "smokes",
    ]
    study = case("two classes")[0]
    limit = f">{study.coefficients.set_index('term').loc['age', 'at_most']:.4g}<"
    assert limit in render_pages(study.result, study._ledger, [], []).details.split('id="terms"')[1]
