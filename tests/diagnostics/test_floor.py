import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import fewfold


@pytest.mark.parametrize(
    ("name", "target", "distinct", "forced"),
    [
        ("caravan", "Purchase", 5171, 50),
        ("spambase", "type", 4207, 3),
        ("wsd_serve", "sense", 4320, 0),
    ],
)
def test_counts_on_real_tables(data_folder, name, target, distinct, forced):
    table = pd.read_csv(data_folder / f"{name}.csv.gz").drop(columns="id", errors="ignore")
    floor = fewfold.bayes_floor(table.drop(columns=target), table[target])
    assert (floor.distinct_rows, floor.forced_errors) == (distinct, forced)


@pytest.mark.parametrize("form", [np.asarray, csr_array, pd.DataFrame])
def test_matches_a_group_by(form):
    rng = np.random.default_rng(0)
    X, y = rng.choice([0.0, -0.0, 1.0, np.nan], (300, 4)), rng.integers(3, size=300)
    groups = pd.DataFrame(X).fillna(9).assign(y=y).groupby([0, 1, 2, 3])["y"]
    floor = fewfold.bayes_floor(form(X), y)
    assert floor.distinct_rows == groups.ngroups
    assert floor.forced_errors == sum(len(g) - g.value_counts().max() for _, g in groups)
    assert floor.twin_share == (groups.transform("size") > 1).mean()
    assert set(floor.conflicts) == {tuple(g.index) for _, g in groups if g.nunique() > 1}
    assert floor.informative


def test_text_and_missing_cells_are_values_like_any_other():
    X = pd.DataFrame({"word": ["a", "a", None, None, "A"], "count": [1, 1, 2, 2, 1]})
    assert fewfold.bayes_floor(X, list("xyxxy")).conflicts == ((0, 1),)


def test_distinct_rows_tell_nothing():
    floor = fewfold.bayes_floor(np.arange(10.0)[:, None], np.arange(10) % 2)
    assert floor.error == 0
    assert not floor.informative


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([1, 2], [0, 1], "table of rows"),
        ([[1], [2]], [0, 1, 1], "each of the 2 rows"),
        ([[1], [2]], [0.5, 1.5], "must hold classes"),
        ([[1], [2]], [1, 1], "only one class"),
    ],
)
def test_bad_input_is_refused(X, y, message):
    with pytest.raises(fewfold.InputError, match=message):
        fewfold.bayes_floor(X, y)
