"""--only and wildcards choose the columns, and comparisons the rows, that pandas would."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import simulated_tables as simulated
from fewfold.data.loading import examined_tasks
from fewfold.errors import InputError
from fewfold.options import Options

RNG = np.random.default_rng(0)
NAMES = ["age", "g1", "g2", "g10", "a*", "ab", "glucose [mg/dL]", "urea [mg/dL]", "c[1]", "c1"]
TABLE = pd.DataFrame(RNG.lognormal(3, 0.5, (60, 10)).round(1), columns=NAMES)
TABLE["grade"] = RNG.permutation(["low", "high"] * 30)
STAMPS = pd.date_range("2023-12-25", periods=60, freq="17h")
DATED = TABLE.assign(age=TABLE.age.mask(TABLE.index < 4), day=STAMPS.where(TABLE.index != 9))


def read(table=TABLE, **options):
    return examined_tasks(table, "grade", Options.of(**options))


def features(table=TABLE, **options):
    return set(read(table, **options)[0].table.schema.names)


@pytest.mark.parametrize(
    ("pattern", "meant"),
    [
        ("g?", {"g1", "g2"}),
        ("g*", {"g1", "g2", "g10", "glucose [mg/dL]"}),
        ("g[2-9]", {"g2"}),
        ("* [mg/dL]", {"glucose [mg/dL]", "urea [mg/dL]"}),
        ("a*", {"a*"}),
        ("c[1]", {"c[1]"}),
    ],
)
def test_a_pattern_stands_for_the_same_columns_in_each_option(pattern, meant):
    assert features(only=pattern) == meant
    assert features(drop=pattern) == set(NAMES) - meant
    schema = read(log=True, raw=pattern)[0].table.schema
    assert set(np.array(schema.names)[~schema.logged]) == meant
    schema = read(categorical=pattern)[0].table.schema
    assert {schema.names[j] for j in schema.levels} == meant


def test_a_named_column_wins_over_a_wildcard():
    assert features(only="g?", keep="age", drop="g2") == {"age", "g1"}
    assert features(drop="*", keep="g1") == {"g1"}
    table = TABLE.assign(site=np.resize(["north", "south", "east"], 60))
    assert features(table, only="g1", expand="site", drop="site=*th") == {"g1", "site=east"}
    assert features(table, only="site=*th", expand="site") == {"site=north", "site=south"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"only": "glucoze*"}, "--only 'glucoze\\*' matches no column. "),
        ({"drop": "aeg*"}, 'matches no column. Did you mean "age"'),
        ({"raw": "UREA*"}, 'Case matters: did you mean "urea'),
        ({"only": "gr*"}, 'matches only "grade"'),
        ({"only": "aeg"}, 'there is no column "aeg". Did you mean "age"'),
    ],
)
def test_a_pattern_that_matches_nothing_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        read(**options)


def test_codes_keep_their_spelling_under_a_wildcard(tmp_path):
    TABLE.assign(diag_1=np.resize(["250.1", "250.10", "038"], 60)).to_csv(tmp_path / "t.csv")
    schema = read(tmp_path / "t.csv", categorical="diag_*")[0].table.schema
    assert list(schema.levels.values()) == [("038", "250.1", "250.10")]


def test_subjects_are_found_among_the_many_columns_that_only_leaves_out():
    table = simulated.subjects(RNG).rename(columns={"y": "grade", "g": "whom"})
    table = table.assign(**{f"a{k}": RNG.normal(size=len(table)) for k in range(30)})
    stops = [(n.code, n.features) for n in read(table, only="x*")[0].notices]
    assert ("subject-id", ("whom",)) in stops


@pytest.mark.parametrize(
    ("where", "query"),
    [
        (["age>=20"], "age >= 20"),
        ([f"age > {TABLE.age[7]}"], f"age > {TABLE.age[7]}"),
        ([f"age<={TABLE.age[7]}", "g1<3e1"], f"age <= {TABLE.age[7]} and g1 < 30"),
        (["day<=2024-01-20"], "day < '2024-01-21'"),
        (["day>2024-01-20"], "day >= '2024-01-21'"),
        (["day>=20/01/2024"], "day >= '2024-01-20'"),
        (["day>2023", "day<=2024-01"], "'2024-01-01' <= day < '2024-02-01'"),
        (["day<2024-01-20 12:00"], "day < '2024-01-20 12:00'"),
    ],
)
def test_a_comparison_chooses_the_rows_that_pandas_does(where, query):
    rows = (DATED.query(query).index + 1).astype(str).tolist()
    assert read(DATED, where=where)[0].ids.tolist() == rows
    assert read(DATED, test_where=where)[1].ids.tolist() == rows


def test_blanks_meet_no_comparison_and_are_counted():
    coded = DATED.assign(age=DATED.age.fillna(-999))
    for table in (DATED, coded):
        task = read(table, where="age<25")[0]
        assert len(task.ids) == (DATED.age < 25).sum()
        assert any('includes 4 rows with a blank in "age"' in n.message for n in task.notices)
    task = read(DATED, test_where="day>=2024-01-25")[0]
    assert any('keeps 1 row with a blank in "day"' in n.message for n in task.notices)


def test_a_bound_is_met_in_single_precision_too():
    table = TABLE.assign(dose=np.resize(np.float32([0.1, 0.7, 0.9]), 60))
    counts = [len(read(table, where=f"dose{end}")[0].ids) for end in ("<=0.1", ">0.1", ">=0.7")]
    assert counts == [20, 40, 40]


def test_a_sign_may_be_part_of_a_name_or_a_value():
    table = TABLE.assign(**{"age>30": np.arange(60) % 3, "size": np.resize([">50", "<=20"], 60)})
    assert len(read(table, where="age>30=1")[0].ids) == 20
    assert len(read(table, where="size=>50")[0].ids) == 30


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("grade>low", "only numbers and dates can be compared"),
        ("age>twenty", "which holds numbers"),
        ("day>20", "which holds dates"),
        ("day>08:00", "which holds dates"),
        ("day>01/02/2024", "--dates dmy"),
        ("aeg>=20", 'no column "aeg". Did you mean "age"'),
        ("age", "put quotes round a comparison"),
    ],
)
def test_a_comparison_that_means_nothing_is_refused(where, words):
    with pytest.raises(InputError, match=words):
        read(DATED, where=where)
