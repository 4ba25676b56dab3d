"""Reading a censored target, and noticing one that was not declared."""

import numpy as np
import pytest

import fewfold
from fewfold.data.decisions import OpenDecisions
from fewfold.data.loading import read_tasks
from fewfold.errors import InputError
from fewfold.options import Options
from tests.survival_tables import follow_up
from tests.tasks import answers

TABLE = follow_up()
ENDED = TABLE["status"].to_numpy() == 1


def read(table, target="time", **options):
    return read_tasks(table, target, Options.of(**options))


def stops(table, target="time", **options):
    with pytest.raises(OpenDecisions) as caught:
        read(table, target, **options)
    return caught.value.stops


def said(task):
    return {notice.code: notice.message for notice in task.notices}


@pytest.mark.parametrize(
    ("values", "event"),
    [
        ((0, 1), "status"),
        (("FALSE", "TRUE"), "status"),
        (("Alive", "Dead"), "status"),
        (("censored", "relapse"), "status"),
        ((1, 2), "status=2"),
        ((1, 0), "status=0"),
        (("lost", "gone"), "status!=lost"),
    ],
)
def test_the_event_is_found_and_printed(values, event):
    task, _ = read(TABLE.assign(status=np.array(values)[ENDED * 1]), event=event)
    assert np.array_equal(task.target.event, ENDED) and "status" not in task.table.schema.names
    assert said(task)["event-value"].startswith(f'"{values[1]}" in "status" is read as the event')


def test_a_value_for_each_row_and_a_second_table_do_as_a_column_does():
    bare, ids = TABLE.drop(columns="status"), [f"p{n}" for n in range(len(TABLE))]
    assert np.array_equal(read(bare, event=ENDED)[0].target.event, ENDED)
    labels = TABLE[["time", "status"]].assign(who=ids)[::-1]
    features = bare.drop(columns="time").assign(who=ids)
    task, _ = read(features, event="status=1", labels=labels, id="who")
    assert np.array_equal(task.target.event, ENDED)


def test_a_third_value_is_censored_once_that_is_accepted():
    table = TABLE.assign(status=np.where(ENDED, 2, np.arange(len(TABLE)) % 2))
    (found,) = stops(table, event="status=2")
    assert answers(found) == [
        "--competing 1",
        "--event status=2,1",
        "--accept competing-risks",
    ]
    task, _ = read(table, event="status=2", accept="competing-risks")
    assert np.array_equal(task.target.event, ENDED) and "competing-risks" in said(task)


def test_rows_without_a_time_or_an_event_are_left_out():
    table = TABLE.astype(float)
    table.loc[0, "time"] = table.loc[1, "status"] = np.nan
    task, _ = read(table, event="status")
    assert np.array_equal(task.target.y, TABLE["time"][2:])
    assert "2 rows" in said(task)["missing-target"]


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({"time": TABLE["time"] - 0.1}, {}, "is a negative time"),
        ({"status": TABLE["status"] + 1}, {}, "(?s)--event status=1.*--event status=2"),
        (
            {"censored": TABLE["status"]},
            {"event": "censored"},
            "(?s)--event censored=0.*--event censored=1",
        ),
        ({}, {"event": "status=7"}, 'no row has "7"'),
        ({}, {"event": "x0"}, "different values"),
        ({}, {"event": "time"}, "both --target and --event"),
        ({"status": np.arange(150) < 8}, {}, "seen in 8 rows"),
        ({}, {"horizon": 50}, "could be followed as far as --horizon 50"),
        ({}, {"horizon": 1e-6}, "only 0 events"),
        ({}, {"horizon": -1}, "above 0"),
        ({}, {"event": None, "horizon": 1}, "--horizon needs the column of events"),
        ({}, {"time": "x0"}, "--time does not go with --event"),
        ({}, {"positive": 1}, "--positive does not go with --event"),
        ({}, {"task": "regression"}, "--task does not go with --event"),
        ({}, {"log_target": True}, "--log-target does not go with --event"),
        ({}, {"assess": "632"}, "no agreed form for censored times"),
        ({}, {"specificity": 0.9}, "needs a target of two classes"),
        ({}, {"metric": "rmse"}, "does not fit survival"),
        ({}, {"learn": "ridge"}, "does not fit survival"),
        ({}, {"select": "anova"}, "does not fit survival"),
    ],
)
def test_what_does_not_apply_is_refused_by_name(changes, options, words):
    with pytest.raises(InputError, match=words):
        fewfold.study(TABLE.assign(**changes), "time", **{"event": "status"} | options)


def test_the_horizons_that_a_refusal_offers_work():
    with pytest.raises(InputError) as refusal:
        read(TABLE, event="status", horizon=50)
    words = str(refusal.value).partition("Choose one from ")[2].partition(",")[0]
    for horizon in map(float, words.split(" to ")):
        assert read(TABLE, event="status", horizon=horizon)[0].target.horizon == horizon


def test_a_test_table_is_read_with_the_studys_meaning_and_its_own_censoring():
    def worded(table):
        return table.assign(status=table["status"].map({0: "b", 1: "a"}))

    other = follow_up(80, seed=1, censoring=0.2)
    options = {"event": "status=a", "horizon": 1, "test": worded(other)}
    asked = ["short-follow-up", "other-scale"]
    assert [found.code for found in stops(worded(TABLE), **options)] == asked
    task, test = read(worded(TABLE), **options, accept=asked)
    assert np.array_equal(test.target.event, other["status"]) and test.target.horizon == 1
    assert "short-follow-up" in said(test) and "short-follow-up" not in said(task)
    with pytest.raises(InputError, match='"status" has "0"'):
        read(worded(TABLE), event="status=a", test=other)


@pytest.mark.parametrize(
    ("target", "options", "remedies"),
    [
        ("time", {}, ["--event status", "--drop status --accept looks-censored"]),
        ("status", {"time": "time"}, ["--target time --event status"]),
    ],
)
def test_half_of_a_censored_outcome_stops(target, options, remedies):
    (found,) = stops(TABLE, target, **options)
    assert answers(found) == [*remedies, "--accept looks-censored"]


def test_a_loans_term_is_no_follow_up():
    table = TABLE.assign(time=12 * (1 + np.arange(150) % 5))
    assert "looks-censored" not in said(read(table, "status")[0])


def test_features_that_hold_the_outcome_are_named():
    other = follow_up(seed=1)
    table = TABLE.assign(days=TABLE["time"] * 365, fate=np.where(ENDED, "u", "v"))
    found = stops(table.assign(rtime=other["time"], recur=other["status"]), event="status")
    named = {(n.code, name) for n in found for name in n.features}
    copies = {("target-copy", "days"), ("target-copy", "fate")}
    assert named == copies | {("later-outcome", "rtime"), ("later-outcome", "recur")}


def test_a_code_for_a_blank_among_the_events_is_neither_an_event_nor_censoring():
    coded = TABLE.assign(status=TABLE["status"].mask(TABLE.index % 50 == 0, -999))
    task, test = read(coded[:100], event="status", test=coded[100:])
    assert (task.target.events == np.delete(ENDED[:100], [0, 50])).all()
    assert (test.target.events == ENDED[101:]).all()
    assert '2 cells of "status"' in said(task)["missing-codes"]
