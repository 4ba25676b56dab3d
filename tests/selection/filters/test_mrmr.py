import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from fewfold.selection.filters.mrmr import Mrmr
from tests.selection.paths import path_on
from tests.tables import as_frame, encoded, planted


@pytest.mark.parametrize("keep", [(), (9,)])
def test_the_lazy_search_picks_what_a_full_one_picks(keep):
    X, y = planted(200, 12, useful=6, shift=1.0)
    X = np.digitize(X + X[:, :1], [-0.7, 1.2])
    path = path_on(Mrmr(), encoded(as_frame(X, y)), keep=keep)
    shared = np.array([[max(mutual_info_score(a, b) - 4 / 400, 0) for a in X.T] for b in X.T])
    chosen, relevance = list(keep), path.statistics["relevance"]
    while len(chosen) < 12:
        merit = relevance - shared[chosen].sum(axis=0) / max(len(chosen), 1)
        merit[chosen] = -np.inf
        chosen.append(merit.argmax())
        assert path.statistics["score"][chosen[-1]] == pytest.approx(merit.max())
    assert path.ranking.tolist() == chosen


def test_a_near_copy_of_the_best_feature_gives_way_to_a_weaker_one():
    X, y = planted(400, 6, useful=2)
    X[:, 0] += y
    X[:, 2] = X[:, 0] + X[:, 2] / 20
    first, second = path_on(Mrmr(), encoded(as_frame(X, y)), limit=2).subset(2)
    assert first in (0, 2)
    assert second == 1
