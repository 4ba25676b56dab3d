import json
import shlex

import numpy as np
import pandas as pd
import pytest

import fewfold
from fewfold import InputError
from fewfold.data.loading import read_tasks
from fewfold.data.new_rows import read_new_rows
from fewfold.options import Options, Reading

QUICK = {"select": "anova", "learn": "lda", "effort": "quick", "jobs": 1, "quiet": True}


def clinic():
    at = np.arange(60)
    frame = pd.DataFrame({"key": [f"p{k}" for k in at], "y": at % 3 + 1, "dose": at % 4 / 2})
    frame["site"] = np.array(["A", "B", "C, east", "", "A"])[at % 5]
    return frame.assign(x=np.random.default_rng(0).normal(2.0 * (frame["y"] == 3)))


def tasks(frame, target="y", **options):
    return read_tasks(frame, target, Options.of(id="key", **options))


@pytest.mark.parametrize(
    ("where", "query", "features"),
    [
        ("site=A", "site == 'A'", "dose x"),
        ("site = A, B", "site in ['A', 'B']", "dose site x"),
        ("site=C, east", "site == 'C, east'", "dose x"),
        ('site!=A,"C, east"', "site in ['B', '']", "dose site x"),
        ("site=", "site == ''", "dose x"),
        (["dose=1.00", "site!=B"], "dose == 1 and site != 'B'", "site x"),
    ],
)
def test_where_picks_the_rows_that_pandas_picks(where, query, features):
    task, expected = tasks(clinic(), where=where)[0], clinic().query(query)
    assert task.ids.tolist() == expected["key"].tolist()
    assert task.table.schema.names == tuple(features.split())
    note = next(n for n in task.notices if n.code == "rows-left-out")
    assert note.message.startswith(f"left out {60 - len(expected)} rows")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "site=a"}, 'no row has "a".*"A", "B"'),
        ({"where": "x~1"}, "takes COL=A,B"),
        ({"where": "sight=A"}, 'Did you mean "site"'),
        ({"where": ["site=A", "site=B"]}, "no row meets"),
        ({"where": "site=A", "test_where": "site=A"}, "every row"),
        ({"test": clinic(), "test_where": "site=A"}, "only one"),
        ({"one_vs_rest": True}, "--positive"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        tasks(clinic(), **options)


def test_conditions_reach_the_labels_and_the_test_table():
    frame = clinic()
    table, sheet = frame[["key", "x"]], frame.drop(columns="x")[::-1]
    task, test = tasks(table, labels=sheet, where="dose!=0", test_where="site=B")
    assert task.table.schema.names == ("x",)
    assert test.ids.tolist() == frame.query("dose != 0 and site == 'B'")["key"].tolist()
    assert task.ids.tolist() == frame.query("dose != 0 and site != 'B'")["key"].tolist()
    test = tasks(table[:40], labels=sheet, where="y=1,3", test=table[40:])[1]
    assert test.ids.tolist() == frame[40:].query("y != 2")["key"].tolist()


def test_one_against_the_rest_recodes_the_test_alike():
    frame = clinic()
    held = frame[40:].replace({"y": {1: 7}})
    task, test = tasks(frame[:40], positive=3, one_vs_rest=True, test=held)
    assert (task.classes, task.target.positive) == (("3", "not 3"), 0)
    assert [*task.target.y, *test.target.y] == (frame["y"] != 3).tolist()
    assert "unseen-class" in [notice.code for notice in test.notices]
    with pytest.raises(InputError, match="--accept unseen-class"):
        tasks(frame[:40], positive=3, one_vs_rest=True, test=held.replace({"y": {3: 7}}))


def test_a_stored_study_shows_rows_and_chooses_again(tmp_path, cli):
    frame, path = clinic(), tmp_path / "clinic.csv"
    frame.to_csv(path, index=False)
    options = {"positive": 3, "one_vs_rest": True, "test_where": "dose=0", "show": "site"}
    fewfold.study(path, "y", id="key", expand="site", out=tmp_path / "s", **options, **QUICK)
    found = fewfold.load(tmp_path / "s")
    missed, sites = found.diagnostics["missed"]["rows"], frame.set_index("key")["site"]
    assert missed
    assert all(row["shown"] == {"site": sites[row["row"]]} for row in missed)
    assert cli("predict", tmp_path / "s", path).stdout.startswith("key,site,prediction")
    wider = found.choose(path, size=3, jobs=1, quiet=True)
    assert wider.classes == ["3", "not 3"]
    assert wider.estimator.predict(frame).tolist() == wider.predict(frame).tolist()
    checked = cli("check", path, "--target", "y", "--test-where", "dose=0", "--json")
    assert json.loads(checked.stdout)["rows"] == 45


def test_a_series_is_checked_against_the_id_column_and_a_test_pair_too():
    frame = clinic()
    y, table = pd.Series(frame["y"].to_numpy(), frame["key"].to_numpy()), frame.drop(columns="y")
    assert tasks(table, y)[0].target.y.tolist() == (y - 1).tolist()
    with pytest.raises(InputError, match="another order"):
        tasks(table, y[::-1])
    with pytest.raises(InputError, match="test table, target has the table's index"):
        tasks(table, y, test=(table.set_index("key"), y[::-1]))


@pytest.mark.parametrize("labels", [[0, 1, 2, "y"], [0, 1, 2, 3], [2, 0, 1, 3], [3, 1, 2, 0]])
def test_an_integer_label_names_one_column(read, labels):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 4)), columns=labels)
    table = read(frame, labels[-1]).table
    new = frame.drop(columns=labels[-1])
    for columns in (sorted(new), sorted(new)[::-1]):
        again = read_new_rows(new[columns], Reading(), table.schema, None)
        np.testing.assert_array_equal(again.table.values, table.values)
    first = read_new_rows(new[[min(new)]], Reading(), table.schema.take(np.array([0])), None)
    np.testing.assert_array_equal(first.table.values[:, 0], new[min(new)])


def test_columns_matched_by_order_are_named(read, saved):
    def codes(new, schema):
        return [notice.code for notice in read_new_rows(new, Reading(), schema, None).notices]

    text = "g,g,h,y\n1,5,2,a\n2,6,3,b\n3,4,1,a\n"
    schema = read(text).table.schema
    moved = text.replace("g,g,h", "g,h,g")
    assert "matched-by-order" in codes(saved(moved), schema)
    assert "matched-by-order" not in codes(saved(moved), schema.take(np.array([2])))
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 4)))
    assert "matched-by-order" in codes(frame.drop(columns=3), read(frame, 1).table.schema)


def test_a_printed_condition_can_be_pasted_into_a_shell(read):
    task = read("my site,a,y\nold town,1,p\nold town,2,q\nnew,3,p\n", where="my site=old town")
    (message,) = (notice.message for notice in task.notices if notice.code == "rows-left-out")
    assert shlex.split(message.removesuffix("."))[-2:] == ["--where", "my site=old town"]
