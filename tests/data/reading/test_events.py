"""Reading a censored target, and noticing one that was not declared."""

import numpy as np
import pytest

import fewfold
from fewfold.data.decisions import OpenDecisions
from fewfold.data.loading import read_tasks
from fewfold.errors import InputError
from fewfold.options import Options
from tests.survival_tables import competing_risks, follow_up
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


ENDINGS = competing_risks(150)


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (("censored", "relapse", "death"), {"event": "status", "competing": "death"}),
        ((0, 1, 2), {"event": "status", "competing": 2}),
        ((0, 2, 1), {"event": "status=2", "competing": ["1.0"]}),
        (("on", "relapse", "dead, other"), {"event": "status=relapse", "competing": "dead, other"}),
    ],
)
def test_competing_events_are_read_in_both_tables(values, options):
    codes = ENDINGS.status.map({"censored": 0, "relapse": 1, "death": 2}).to_numpy()
    table = ENDINGS.assign(status=np.array(values)[codes])
    task, test = read(table[:100], test=table[100:], **options)
    assert np.array_equal(np.append(task.target.endings, test.target.endings), codes)
    assert f'"{values[2]}" as a competing event' in said(task)["event-value"]


def test_several_kinds_of_ending_stop_with_remedies_that_work():
    (found,) = stops(ENDINGS, event="status")
    assert "--event status=relapse --competing death" in answers(found)
    table = ENDINGS.assign(status=ENDINGS.status.mask(ENDINGS.index % 9 == 0, "transplant"))
    (found,) = stops(table, event="status=relapse")
    assert answers(found)[2] == "--competing death --competing transplant"
    task, _ = read(table, event="status=relapse", competing="death,transplant")
    assert np.array_equal(task.target.competing, table.status.isin(["death", "transplant"]))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"event": "status", "competing": "dead"}, 'no row has "dead"'),
        ({"event": "status", "competing": ""}, "--competing takes values"),
        ({"event": "status=death", "competing": "death"}, "both --event and --competing"),
        ({"event": "status", "competing": "death,relapse,censored"}, "every value"),
        ({"competing": "death"}, "--competing needs the column of events"),
    ],
)
def test_a_wrong_competing_value_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        read(ENDINGS, **options)


def test_a_competing_events_time_may_stand_in_either_column():
    first = (ENDINGS.status == "relapse") | ((ENDINGS.status == "death") & (ENDINGS.age > 0))
    table = ENDINGS.assign(time=ENDINGS.time.where(first), seen=ENDINGS.time + first)
    task, _ = read(table, event="status", competing="death", censored_at="seen")
    assert np.array_equal(task.target.y, ENDINGS.time)


def test_two_endings_without_times_stop():
    table = ENDINGS.assign(time=ENDINGS.time.where(ENDINGS.status == "relapse"))
    assert "missing-times" in {n.code for n in stops(table, event="status", competing="death")}


def test_a_feature_that_gives_away_the_competing_event_stops():
    table = ENDINGS.assign(buried=ENDINGS.status == "death")
    (found,) = stops(table, event="status", competing="death")
    assert (found.code, found.features) == ("target-copy", ("buried",))


@pytest.mark.parametrize(("end", "horizon"), [(28, 28), (365, 365), (4.97467488, 4.9)])
def test_the_default_horizon_is_round_and_may_be_the_last_day(end, horizon):
    early = ENDED & (TABLE.time < 0.2)
    table = TABLE.assign(time=np.where(early, TABLE.time * 5 * end, end), status=1 * early)
    assert read(table, event="status")[0].target.horizon == horizon
    assert read(table, event="status", horizon=end)[0].target.horizon == end
    with pytest.raises(InputError, match="could be followed as far"):
        read(table, event="status", horizon=end + 1)


@pytest.mark.parametrize(
    ("name", "options"), [("entry", {}), ("tstart", {"drop": "tstart"}), ("age", {})]
)
def test_an_entry_time_stops(name, options):
    entry = np.random.default_rng(1).uniform(0, 2, len(TABLE))
    table = TABLE.assign(time=TABLE.time + entry, **{name: entry})
    (found,) = stops(table, event="status", **options)
    assert (found.code, found.features) == ("late-entry", (name,))
    assert "late-entry" in said(read(table, event="status", accept="late-entry", **options)[0])
    # Counted from entry, as the stop advises, the same column is an ordinary feature.
    assert "late-entry" not in said(read(table.assign(time=TABLE.time), event="status")[0])


def test_an_age_or_a_month_of_entry_is_no_entry_time():
    rng = np.random.default_rng(0)
    columns = {"age_at_entry": rng.uniform(40, 80, 150), "start_month": rng.integers(1, 13, 150)}
    table = TABLE.assign(time=(100 + TABLE.time * 365).round(), **columns)
    assert "late-entry" not in said(read(table, event="status")[0])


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


@pytest.mark.parametrize(
    ("meant", "slip"), [("death", "DEATH"), ("death", "death."), ("relapse", "Relapse")]
)
def test_a_misspelt_ending_is_not_censored_unasked(meant, slip):
    clean, options = competing_risks(100), {"event": "status=relapse", "competing": "death"}
    table = clean.copy()
    table.loc[clean.status.eq(meant).idxmax(), "status"] = slip
    (stop,) = stops(table, **options)
    assert f'"{slip}" in "status" would count as censored, and not as "{meant}"' in stop.message
    assert ("--ignore-case" in answers(stop)) == slip.isalpha()
    if slip.isalpha():
        target = read(table, ignore_case=True, **options)[0].target
        assert np.array_equal(target.event, clean.status == "relapse")
        assert np.array_equal(target.competing, clean.status == "death")
