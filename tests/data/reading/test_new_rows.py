import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fewfold.data.labelled_rows import read_test_task
from fewfold.data.new_rows import read_new_rows
from fewfold.errors import InputError
from fewfold.options import Reading, Roles
from tests.tables import as_frame, planted
from tests.tasks import codes, notice

RNG = np.random.default_rng(0)
RAW = pd.DataFrame(
    {"a": RNG.lognormal(6, 1, 200), "b": RNG.normal(size=200), "y": np.arange(200) % 2}
)


def new_rows(task, source, features=None, **reading):
    schema = task.table.schema
    schema = schema if features is None else schema.take(np.array(features))
    return read_new_rows(source, Reading(**reading), schema, task.id_name)


def test_only_the_models_features_are_needed_or_looked_at(read, saved):
    task = read("id,a,b,c,y\nk,1,2,3,p\nl,4,5,6,q\n", id="id")
    rows = new_rows(task, saved("junk,c,b,id,a\ninf,6,oops,007,1\n"), [0, 2])
    assert (rows.table.values.tolist(), rows.ids.tolist()) == ([[1, 6]], ["007"])
    with pytest.raises(InputError, match=r'needs "c".*"C" is meant, pass --ignore-case'):
        new_rows(task, saved("a,C\n1,2\n"), [0, 2])
    rows = new_rows(task, saved("a,C\n1,2\n"), [0, 2], ignore_case=True)
    assert rows.table.values.tolist() == [[1, 2]]
    with pytest.raises(InputError, match='column "a", row 1: "high" is not a number'):
        new_rows(task, saved("a,c\nhigh,2\n"), [0, 2])


@pytest.mark.parametrize(
    "text", ["heart rate\n1,5\n", "heart rate\n1.5", '"heart rate"\r\n1.5\r\n']
)
def test_a_file_of_one_cell(read, saved, text):
    task = read("heart rate,y\n1,p\n2,q\n")
    assert new_rows(task, saved(text)).table.values.tolist() == [[1.5]]


def test_the_studys_options_carry_over(read, saved):
    text = "a,g,k,y\n1,Red,01,p\n3,blue,2,q\n7,red,10,p\n-9,gone,2,q\n"
    task = read(
        text, log=True, log_offset=1, missing=["-9", "gone"], ignore_case=True, categorical="k"
    )
    rows = new_rows(task, saved("a,g,k\n3,BLUE,2.0\n-9,gone,NA\n1,RED,1\n"))
    expected = [[2, 1, 2], [np.nan] * 3, [1, 0, 0]]
    assert np.array_equal(rows.table.values, expected, equal_nan=True)
    frame = pd.DataFrame({"a": [3, None, 1], "g": ["blue", None, "Red"], "k": [2, None, 1]})
    assert np.array_equal(new_rows(task, frame).table.values, expected, equal_nan=True)
    assert rows.notices == ()


def test_an_unseen_level_is_named(read, saved):
    rows = new_rows(read("g,y\nu,p\nv,q\n"), saved("g\nv\nw\n"))
    assert rows.table.values.tolist() == [[1], [-3]]
    assert '"w" in "g"' in notice(rows, "unseen-level").message


def test_columns_without_names_are_matched_by_position(read, saved):
    task = read("1,p,5\n2,q,6\n", "2", no_header=True)
    for text in ("2,p,6\n", "2,6\n", "x3,x1\n6,2\n"):
        assert new_rows(task, saved(text)).table.values.tolist() == [[2, 6]]
    X, y = planted(features=11)
    assert np.array_equal(new_rows(read(X, y), X, [10]).table.values, X[:, 10:])
    with pytest.raises(InputError, match="10 columns, but the study's table had 11"):
        new_rows(read(X, y), X[:, 1:], [3])
    with pytest.raises(InputError, match="had names"):
        new_rows(read(as_frame(X, y)), X)


def test_libsvm_rows_may_lack_columns(read, saved):
    task = read("1 1:1 12:2\n0 2:3\n")
    assert new_rows(task, saved("0 2:3\n"), [0, 1, 11]).table.values.tolist() == [[0, 3, 0]]
    matrix = sparse.csr_array(task.table.values)
    assert np.array_equal(new_rows(task, matrix).table.values, task.table.values)


def test_rows_of_blanks_keep_their_places(read, saved):
    rows = new_rows(read("a,b,y\n1,2,p\n3,4,q\n"), saved("a,b\n1,2\n,\nNA,NA\n\n3,4\n,\n"))
    assert np.nan_to_num(rows.table.values[:, 0]).tolist() == [1, 0, 0, 3, 0]
    assert "3 rows without a single value, from row 2" in notice(rows, "empty-rows").message


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("count", [1, 30])
@pytest.mark.parametrize("change", [np.log, np.log2, np.log10])
def test_logarithms_given_to_a_model_of_raw_values(read, log, count, change):
    new = RAW.assign(a=change(RAW["a"])).head(count)
    assert notice(new_rows(read(RAW, log=log), new), "other-scale").features == ("a",)


def test_logarithms_inside_the_training_range(read):
    raw = RAW.assign(a=np.where(RAW.index < 5, 0, RAW["a"]))
    new = raw.assign(a=np.log1p(raw["a"]))
    assert notice(new_rows(read(raw), new), "other-scale").features == ("a",)


def test_a_value_far_out_is_named_and_ordinary_rows_are_not(read):
    task = read(RAW.head(100))
    assert notice(new_rows(task, RAW.assign(b=[40, *RAW["b"][1:]])), "out-of-range").features == (
        "b",
    )
    for count in (1, 5, 20):
        for start in range(100, 200, 10):
            assert new_rows(task, RAW[start : start + count]).notices == ()


LABELLED = as_frame(*planted(60, 4), key=[f"s{k}" for k in range(60)], who=np.arange(60) // 3)


def held_back(read, test):
    task = read(LABELLED[:30], id="key", group="who")
    return read_test_task(test, Reading(), Roles(id="key", group="who"), task)


def test_a_clean_test_table(read):
    test = held_back(read, LABELLED[30:].astype({"y": float}))
    assert test.target.y.tolist() == LABELLED["y"][30:].tolist()
    assert len(set(test.target.units)) == 10
    assert test.notices == ()
    pair = held_back(read, (LABELLED[30:].drop(columns="y"), test.target.y))
    assert np.array_equal(pair.target.y, test.target.y)


def test_overlap_with_the_training_rows(read):
    found = codes(held_back(read, LABELLED[28:]))
    assert found == ["test-overlap-ids", "test-overlap-groups", "test-overlap-rows"]
    disguised = LABELLED[28:].assign(key=lambda f: "t" + f["key"], who=lambda f: f["who"] + 99)
    assert "2 of 32 test rows" in notice(held_back(read, disguised), "test-overlap-rows").message


def test_faulty_test_tables(read):
    with pytest.raises(InputError, match='in the test table, the target has "7"'):
        held_back(read, LABELLED.assign(y=7))
    with pytest.raises(InputError, match='in the test table, there is no column "y"'):
        held_back(read, LABELLED.drop(columns="y"))
