import numpy as np
import pandas as pd
import pytest

from fewfold.learners.bins import binned
from fewfold.learners.boosting import grow, objective
from fewfold.resampling import interleaved_halves
from fewfold.selection import SELECTORS
from fewfold.selection.importance.boosting import _split_gains
from tests.export.models import untidy
from tests.learners.peers import problem
from tests.selection.paths import labels, path_on
from tests.tables import as_frame, encoded

SELECTOR = SELECTORS["boosting"]


def test_the_gains_add_up_to_the_fall_in_held_out_squared_error():
    data = problem(400, 4, 0)[0]
    own, other = data.take_rows(np.arange(200)), data.take_rows(np.arange(200, 400))
    fit = grow(binned(own), objective(own), fewest=10, depth=4, rounds=5)
    gains = _split_gains(fit, fit.leaves(other.X), objective(other)._replace(start=fit.start))
    after = fit.staged(other.X, range(1, 6))[..., 0]
    # A tree's root shifts every row alike, which is the gain of no split.
    shifted = np.vstack([np.full(200, fit.start), after[:-1]]) + fit.values[fit.roots]
    falls = ((other.y - shifted) ** 2 - (other.y - after) ** 2) @ other.weights / 2
    assert gains.sum() == pytest.approx(falls.sum(), rel=1e-5) and gains.sum() > 0


@pytest.mark.parametrize("classes", [False, True])
def test_it_sees_an_interaction_a_curve_and_a_flag_past_long_categories(classes):
    rng = np.random.default_rng(0)
    X, flag = rng.standard_normal((2_000, 8)), rng.integers(2, size=2_000)
    y = X[:, 0] * X[:, 1] + X[:, 2] ** 2 / 2 + 0.5 * flag + rng.normal(0, 0.7, 2_000)
    noise = {f"z{count}": labels(rng.integers(count, size=2_000)) for count in (30, 90, 400)}
    data = encoded(as_frame(X, y > 0.7 if classes else y, flag=flag, **noise))
    path = path_on(SELECTOR, data)
    assert set(path.subset(4)) == {0, 1, 2, 3}
    assert path.statistics["score"][-3:].sum() < 0.01


def test_binned_rows_end_in_the_leaves_that_their_cells_lead_to():
    data = encoded(untidy(3).assign(ward=lambda frame: frame.y.str[0] + frame.town.str[-1]))
    fit = grow(binned(data, 16), objective(data), fewest=5, depth=6, rounds=4)
    assert fit.sets is not None and np.array_equal(
        fit.leaves_of(binned(data, 16)), fit.leaves(data.X)
    )


def test_under_time_it_keeps_a_feature_that_changes_only_once():
    rng, day = np.random.default_rng(0), np.arange(1_000)
    year, weather = day // 500, rng.standard_normal(1_000)
    y = 2 * year + weather / 2 + rng.normal(0, 0.5, 1_000)
    data = encoded(pd.DataFrame({"a": weather, "year": year, "day": day, "y": y}), time="day")
    first, second = interleaved_halves(data.target, 0)
    assert sorted([*first, *second]) == list(day) and (np.diff(first) > 1).sum() == 15
    assert path_on(SELECTOR, data).ranking.tolist() == [1, 0]


def test_a_subject_is_not_recognised_from_its_other_rows():
    rng = np.random.default_rng(0)
    subject, dose = np.repeat(np.arange(60), 20), rng.standard_normal(1_200)
    height, own = rng.standard_normal((2, 60))[:, subject]
    frame = pd.DataFrame({"dose": dose, "height": height, "who": subject, "y": own + dose / 2})
    assert path_on(SELECTOR, encoded(frame, group="who")).ranking.tolist() == [0, 1]
    assert (
        path_on(
            SELECTOR, encoded(frame.drop(columns="who").sample(frac=1, random_state=0))
        ).ranking[0]
        == 1
    )
