from itertools import pairwise

import numpy as np
import pytest

import fewfold
from fewfold.learners import LEARNERS
from fewfold.learners.scorers.base import Scores, SubsetScorer
from fewfold.metrics import METRICS
from fewfold.resampling import Split
from fewfold.selection import SELECTORS
from fewfold.selection.base import Search
from fewfold.selection.wrappers.walk import Route, walk
from tests.tables import as_frame, encoded, planted, task_of

NAMES = ["forward", "backward", "floating"]


def path_of(name, data, learner=None, limit=None, **settings):
    metric = METRICS["rmse" if data.target.regression else "accuracy"]
    search = Search(metric, limit or data.n_features, learner=LEARNERS.get(learner), **settings)
    return SELECTORS[name].path(data, search)


class Lookup(SubsetScorer):
    """Scores subsets from a table, indexed by their bits."""

    def __init__(self, table):
        super().__init__(len(table).bit_length() - 1)
        self.table = table

    def _of(self, subsets):
        return Scores(self.table[[(2**s).sum() for s in subsets]], np.zeros(len(subsets)))

    def moves(self, candidates):
        return self._of([self._after(j) for j in candidates])

    def _held_score(self):
        return self._of([np.flatnonzero(self.held)])


@pytest.mark.parametrize("forward", [True, False])
def test_floating_search_retreats_exactly_when_that_sets_a_record(forward):
    retreats = 0
    for seed in range(20):
        table = np.random.default_rng(seed).random(2**7)
        route = Route(forward, np.arange(7), np.arange(0), 7 if forward else 1, floating=True)
        done = walk(Lookup(table), route)
        bits, records = [(2**s).sum() for s in done.subsets()], {}
        for before, after in pairwise(bits):
            records[before.bit_count()] = max(records.get(before.bit_count(), 0), table[before])
            near = [before ^ 2**j for j in range(7)]
            ahead = [s for s in near if (s > before) == forward]
            better = [s for s in near if s not in ahead and table[s] > records[s.bit_count()]]
            assert after == max(better or ahead, key=table.take)
            retreats += bool(better)
        assert [visit.score for visit in done.visits] == table[bits].tolist()
        assert bits[done.best()] == max(bits, key=table.take)
    assert retreats > 5


def test_the_published_hitters_subsets_with_categorical_features_whole(data_folder):
    file, ridge = data_folder / "hitters.csv.gz", type(LEARNERS["ridge"])(penalties=(0.0,))
    names = np.array(task_of(file, "Salary", id="player").table.schema.names)
    data, rows = encoded(file, "Salary", id="player"), np.arange(263)
    search = Search(METRICS["rmse"], 7, learner=ridge, splits=(Split(rows, rows),))
    forward = ["CRBI", "Hits", "PutOuts", "Division", "AtBat", "Walks", "CWalks"]
    backward = {"AtBat", "Hits", "Walks", "CRuns", "CWalks", "Division", "PutOuts"}
    for test in ("", "-f"):
        assert names[SELECTORS["forward" + test].path(data, search).subset(7)].tolist() == forward
        assert set(names[SELECTORS["backward" + test].path(data, search).subset(7)]) == backward


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("learner", [None, "logistic"])
def test_a_wide_table_is_searched_in_part_and_ranked_in_full(name, learner):
    path = path_of(name, encoded(as_frame(*planted(60, 400, useful=2, shift=2.5))), learner, 100)
    assert set(path.subset(2)) == {0, 1}
    assert sorted(path.ranking) == list(range(400))
    assert path.sizes.max() <= 40
    assert ("start" if name == "backward" else "stopped") in path.settings
    assert ("shortlist" in path.settings) == (learner == "logistic" and name != "backward")


@pytest.mark.parametrize("name", NAMES)
def test_a_kept_feature_is_in_every_step(name):
    path = path_of(name, encoded(as_frame(*planted(60, 8))), limit=3, keep=np.array([6]))
    assert all(6 in step.features for step in path)
    assert path.sizes.min() == 1
    assert 6 in path.subset(3)


def test_a_tie_in_accuracy_goes_to_the_wider_margin():
    X, y = planted(40, 3, useful=0)
    X[:, 0] += 7 * y
    X[:, 2] += 30 * y
    path = path_of("forward", encoded(as_frame(X, y)))
    assert path.scores[1] == 1
    assert path.ranking[0] == 2


def test_backward_search_keeps_all_three_terms_of_a_sum():
    X, _ = planted(50, 3)
    path = path_of("backward", encoded(as_frame(X, X.sum(axis=1))))
    assert len(path[path.best()].features) == 3


def test_a_learner_without_a_fast_scorer_is_refitted():
    path = path_of("forward", encoded(as_frame(*planted(60, 4, useful=1, shift=3))), "tree", 2)
    assert path.ranking[0] == 0
    assert path.settings["learner"] == "tree"


def test_the_search_score_flatters_noise_and_the_estimate_does_not():
    frame = as_frame(*planted(40, 200, useful=0))
    assert path_of("forward", encoded(frame)).scores.max() > 0.85
    options = {"select": ["forward"], "learn": ["ridge"], "effort": "quick", "max_features": 4}
    assert fewfold.study(frame, target="y", jobs=1, **options).estimate.value < 0.68
