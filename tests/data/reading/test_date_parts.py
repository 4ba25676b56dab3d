"""--expand of a date, from the table to the predictions and the exports."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import fewfold
from fewfold.data.loading import examined_tasks
from fewfold.errors import InputError
from fewfold.options import Options
from fewfold.report.methods import methods_paragraph

RNG = np.random.default_rng(0)
STAMPS = pd.Series(pd.date_range("2023-01-02", periods=200, freq="1087min"))
PARTS = ["ts:elapsed", "ts:hour", "ts:month", "ts:weekday"]


def truth(stamps):
    days = (stamps - pd.Timestamp("2023-01-02")).dt.total_seconds() / 86_400
    return 3 * (stamps.dt.hour >= 12) + 2 * (stamps.dt.day_of_week >= 5) + days / 100


TABLE = pd.DataFrame({"ts": STAMPS, "x": RNG.normal(size=200)})
TABLE["y"] = truth(STAMPS) + RNG.normal(0, 0.1, 200)
NEW = pd.DataFrame({"ts": pd.date_range("2023-05-01", periods=40, freq="13h")})


def parts(cells, **options):
    """Each part as the study reads it, with the levels spelt out."""
    table = TABLE.assign(ts=cells, y=TABLE.x).drop(columns="x")
    table = examined_tasks(table, "y", Options.of(expand="ts", **options))[0].table
    found = pd.DataFrame(table.dense(), columns=table.schema.names)
    for j, levels in table.schema.levels.items():
        found[found.columns[j]] = found.iloc[:, j].map(dict(enumerate(levels)))
    return found


@pytest.mark.parametrize(
    "cells",
    [
        STAMPS,
        STAMPS.dt.strftime("%d/%m/%Y %H:%M"),
        STAMPS.dt.strftime("%a %m/%d/%y %I:%M %p"),
        STAMPS.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        STAMPS.dt.tz_localize("America/New_York", nonexistent="NaT"),
        STAMPS.astype(str).str.removesuffix(" 00:00:00").mask(STAMPS.index == 5, "NA"),
    ],
)
def test_the_parts_are_those_of_the_clock_as_written(cells):
    known = cells.notna() & (cells != "NA")
    found, stamps = parts(cells, log=True), STAMPS[known]
    assert found[~known].isna().all(axis=None)
    found = found[known]
    assert found["ts:hour"].tolist() == stamps.dt.hour.astype(str).tolist()
    assert found["ts:weekday"].tolist() == stamps.dt.day_name().tolist()
    assert found["ts:month"].tolist() == stamps.dt.month_name().tolist()
    np.testing.assert_allclose(found["ts:elapsed"], 1 + stamps.index * 1087 / 1440)


@pytest.mark.parametrize(
    ("form", "kinds"),
    [
        ("%Y-%m-%d", ["elapsed", "month", "weekday"]),
        ("%Y-%m", ["elapsed", "month"]),
        ("%H:%M", ["hour"]),
    ],
)
def test_parts_that_never_vary_or_mean_nothing_are_left_out(form, kinds):
    assert list(parts(STAMPS.dt.strftime(form))) == [f"ts:{kind}" for kind in kinds]


def test_a_day_that_does_not_exist_is_named():
    with pytest.raises(InputError, match='row 1: "2023-03-00" is not a date'):
        parts(STAMPS.dt.strftime("2023-03-%H"))


def test_day_and_month_are_never_guessed():
    cells = [f"{k % 12 + 1:02d}/02/2023" for k in range(200)]
    with pytest.raises(InputError, match="--dates dmy or --dates mdy"):
        parts(cells)
    assert "ts:month" not in parts(cells, dates="dmy")
    assert parts(cells, dates="mdy")["ts:month"].nunique() == 12


def test_dates_are_left_out_unless_asked_for_and_raise_no_false_stop():
    task = examined_tasks(TABLE, "y", Options())[0]
    assert task.table.schema.names == ("x",)
    assert any(n.code == "date-column" and "--expand" in n.message for n in task.notices)
    daily = TABLE.assign(ts=pd.date_range("2023-01-01", periods=200), y=TABLE.y + TABLE.index / 20)
    options = Options.of(expand="ts", time="ts", drop="ts:week*", test_where="ts>=2023-06")
    task, test = examined_tasks(daily, "y", options)
    assert task.table.schema.names == ("ts:elapsed", "ts:month", "x")
    assert not [n for n in (*task.notices, *test.notices) if n.severity == "stop"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dates") / "study"
    table = TABLE.assign(ts=STAMPS.dt.strftime("%d/%m/%Y %H:%M+02:00"))
    quick = {"select": "correlation", "learn": "ridge", "effort": "quick", "assess": "none"}
    fewfold.study(
        table, "y", time="ts", expand="ts", keep="ts", size=4, out=folder, jobs=1, **quick
    )
    return fewfold.load(folder)


def test_new_rows_need_only_the_date(study):
    assert sorted(study.features) == PARTS
    made = study.predict(NEW)
    np.testing.assert_allclose(made, truth(NEW.ts), atol=0.4)
    np.testing.assert_array_equal(study.estimator.predict(NEW), made)
    # These rows alone could be 5 January, and are read as the study's were.
    assert study.predict(pd.DataFrame({"ts": ["01/05/2023 00:00"]})) == pytest.approx(made[:1])
    found = study.validate(NEW.assign(y=truth(NEW.ts)), accept="test-not-later")
    assert found["estimate"]["value"] == pytest.approx(np.mean((made - truth(NEW.ts)) ** 2) ** 0.5)


def test_the_equation_and_onnx_say_how_to_make_the_parts(study, tmp_path):
    rule = study.result["equation"]["rule"]
    assert 'from 2023-01-01 00:00 to "ts"' in rule and all(name in rule for name in PARTS)
    clock = NEW.ts.dt
    days = (NEW.ts - pd.Timestamp("2023-01-01")) / pd.Timedelta(days=1)
    cells = (days, clock.hour.astype(str), clock.month_name(), clock.day_name())
    given = pd.DataFrame(dict(zip(PARTS, cells, strict=True)))
    terms = study.coefficients
    by_hand = terms.coefficient[0] + sum(
        row.coefficient * (days if row.term == "ts:elapsed" else given.eval(row.term))
        for row in terms[1:].itertuples()
    )
    np.testing.assert_allclose(by_hand, study.predict(NEW))
    with pytest.warns(UserWarning, match='parts of a date as its inputs.*"ts:hour" is the hour'):
        study.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert sorted(json.loads(session.get_modelmeta().custom_metadata_map["date_parts"])) == PARTS
    (made,) = session.run(None, {name: given[[name]].to_numpy() for name in PARTS})
    np.testing.assert_allclose(made, study.predict(NEW))


@pytest.mark.parametrize(
    ("form", "code"),
    [
        ("%Y-%m-%d", "dates-without-time"),
        ("%Y-%m-%d %H:%MZ", "other-time-zone"),
        ("", "empty-feature"),
    ],
)
def test_dates_that_would_give_the_wrong_hour_stop_a_prediction(study, form, code):
    new = NEW.assign(ts=NEW.ts.dt.strftime(form), other=1)
    with pytest.raises(InputError, match=f"--accept {code}:ts"):
        study.predict(new)
    assert len(study.predict(new, accept=code)) == len(new)


def test_a_number_is_no_date(study):
    with pytest.raises(InputError, match='"2023" is not a date'):
        study.predict(pd.DataFrame({"ts": [2023]}))


def test_winter_time_and_a_new_month_do_not(study):
    with pytest.warns(UserWarning, match="never saw the month of 40 rows"):
        study.predict(NEW.assign(ts=NEW.ts.dt.strftime("%Y-12-%d %H:%M+01:00")))


def test_the_methods_text_names_the_parts(study):
    text = methods_paragraph(study.result, study._ledger.header)
    assert 'We took the hour, weekday, month and elapsed time of "ts" as features.' in text
    assert "Each level" not in text
