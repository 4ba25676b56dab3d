"""The panel chosen on all rows can be worse than every split's. Nothing may then vouch for it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import hadamard
from sklearn.linear_model import LinearRegression

import fewfold
from fewfold.report.methods import results_paragraph
from fewfold.report.validation import validation_screen
from fewfold.studies.text.vocabulary import vocabulary

QUIET = {"jobs": 1, "quiet": True}
OPTIONS = {"select": "correlation", "learn": "ridge", "effort": "quick", "time": "t"}


def table(late, seed=0):
    """y needs "a" and "b". "c" echoes "a", and if `late` the last rows rank it above "b"."""
    rng = np.random.default_rng(seed)
    # Orthogonal blocks of 16 rows give the same correlations in every window.
    a, b, u, d = np.tile(hadamard(16)[:, [1, 2, 4, 8]], (20, 1)).T
    y = 2 * a + b + 0.2 * d + 0.2 * rng.standard_normal(320)
    c = a + 1.82 * u
    c[-16:] = y[-16:] if late else c[-16:]
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "y": y, "t": np.arange(320)})


@cache
def study(late):
    return fewfold.study(table(late), "y", size_rule="best", **OPTIONS, **QUIET)


def chosen(late, size):
    return study(late).choose(table(late), size=size, **QUIET)


def codes(found):
    return [warning["code"] for warning in found["warnings"]]


def test_a_panel_that_lacks_what_the_splits_had_is_not_enough():
    found, frame = study(late=True), table(late=True)
    curve, ledger = found.result["curve"], found._ledger
    two = next(point for point in curve["points"] if point["size"] == 2)
    assert "b" not in two["features"] and two["loss"]["high"] < curve["enough"]["margin"]
    assert curve["enough"]["size"] != 2

    def rmse(names):
        X, y = frame[names].to_numpy(), frame.y.to_numpy()
        fits = ((LinearRegression().fit(X[r.train], y[r.train]), r.test) for r in ledger.outer)
        return np.sqrt(np.mean(np.concatenate([f.predict(X[at]) - y[at] for f, at in fits]) ** 2))

    wanted = rmse(two["features"]) - rmse(found.features)
    assert two["panel_loss"]["value"] == pytest.approx(wanted, rel=0.05)


def test_delivering_that_panel_extends_the_interval_to_cover_it():
    worse, new = chosen(late=True, size=2), table(late=False, seed=1)
    assert "worse-panel" in codes(worse.result)
    assert "That interval was extended" in results_paragraph(worse.result, worse._ledger.header)
    truth = np.sqrt(np.mean((worse.predict(new) - new.y) ** 2))
    assert 2 * worse.estimate.value < truth < worse.estimate.high
    assert worse.result["performance"]["rmse"] == worse.result["estimate"]


def test_a_sound_panel_is_enough_and_draws_no_warning():
    assert study(late=False).result["curve"]["enough"]["size"] == 2
    assert "worse-panel" not in codes(chosen(late=False, size=2).result)


@pytest.mark.parametrize(("noise", "word"), [(0, None), (1, "far worse"), (-1, "far better")])
def test_a_test_score_far_from_the_estimate_is_pointed_out(tmp_path, noise, word):
    found, new = study(late=False), table(late=False, seed=1).assign(t=lambda new: new.t + 400)
    new["y"] += noise * 0.7 * (new.y - found.predict(new))
    checked = found.validate(new, out=tmp_path)
    assert ("test-far-from-estimate" in codes(checked)) == bool(word)
    tested = fewfold.study(table(late=False), "y", test=new, size_rule="best", **OPTIONS, **QUIET)
    assert ("test-far-from-estimate" in codes(tested.result)) == bool(word)
    pages = (tmp_path / "validation.html").read_text("utf-8"), tested._repr_html_()
    verdict = " ".join(validation_screen(checked, vocabulary(found.result)).split())
    assert word.replace("far", "clearly") in verdict if word else "does clearly" not in verdict
    for text in (*pages, repr(tested)):
        assert word in text if word else "do not overlap" not in text
