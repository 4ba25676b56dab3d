import numpy as np

from fewfold.selection.copies import near_copies, without_copies
from fewfold.selection.path import ranked
from tests.selection.paths import labels
from tests.tables import as_frame, encoded

RNG = np.random.default_rng(0)
A, B, C, NOISE = RNG.normal(size=(4, 200))
NONE = np.empty(0, np.int64)


def pairs(data):
    return np.argwhere(np.triu(near_copies(data, data), 1)).tolist()


def test_a_rescaled_or_rounded_column_is_a_copy_and_a_correlated_one_is_not():
    X = np.column_stack([A, (-17 * A).round(1), A + 0.3 * B, np.ones(200), np.ones(200)])
    assert pairs(encoded(as_frame(X, A + NOISE))) == [[0, 1]]


def test_two_columns_whose_difference_tells_are_not_copies():
    X = np.column_stack([A, A + 0.01 * B])
    assert pairs(encoded(as_frame(X, B + NOISE / 2))) == []
    assert pairs(encoded(as_frame(X, A + NOISE / 2))) == [[0, 1]]


def test_a_recoded_category_is_a_copy_and_one_that_shares_a_level_is_not():
    level, other = np.arange(200) % 4, np.arange(200) // 4 % 3 + 1
    columns = {"a": level, "b": 3 - level, "c": np.where(level, other, 0)}
    frame = as_frame(A[:, None], NOISE, **{name: labels(v) for name, v in columns.items()})
    assert pairs(encoded(frame)) == [[0, 1]]


def test_a_path_passes_over_copies_and_stops_short_without_others():
    data = encoded(as_frame(np.column_stack([A, 2 * A, 3 * A, B, 2 * B, C]), A + NOISE))
    path = ranked(-np.arange(6.0), NONE)
    assert without_copies(path, data, NONE, 2).subset(2).tolist() == [0, 3]
    assert without_copies(path, data, NONE, 5).subset(5).tolist() == [0, 3, 5]
    assert without_copies(path, data, NONE, 5).ranking.tolist() == [0, 3, 5, 1, 2, 4]
    keep = np.array([1, 2])
    assert without_copies(ranked(-np.arange(6.0), keep), data, keep, 3).subset(3).tolist() == [
        1,
        2,
        3,
    ]


def test_on_many_rows_a_sample_lets_no_copy_through():
    rng = np.random.default_rng(1)
    (a, b, y), level = rng.normal(size=(3, 4_000)), rng.integers(12, size=4_000)
    rare = np.arange(4_000) % 500 == 1  # The sample holds none of these rows.
    others = {"c": labels(level), "d": labels(11 - level), "e": labels(rng.permutation(level))}
    data = encoded(as_frame(np.column_stack([a, b, a.round(1), rare, 2 * rare]), y, **others))
    assert pairs(data) == [[0, 1], [3, 5], [6, 7]]
    path = without_copies(ranked(-np.arange(8.0), NONE), data, NONE, 8)
    assert path.subset(8).tolist() == [0, 2, 3, 4, 6]
