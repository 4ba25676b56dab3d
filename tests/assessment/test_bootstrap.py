import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fewfold
from fewfold.assessment.bootstrap import blend, no_information
from fewfold.assessment.held_out import HeldOutScores
from fewfold.data.target import Target
from fewfold.metrics import METRICS, Predictions
from fewfold.studies.text.numbers import number
from tests.report.reading import both_pages
from tests.tables import as_frame, planted


def test_one_nearest_neighbour_on_noise():
    """Hastie, Tibshirani and Friedman, section 7.11: .632 gives 0.316 where the truth is 0.5."""
    tables = [planted(1000, 3, shift=0, seed=seed) for seed in range(8)]
    found = [
        fewfold.assess(KNeighborsClassifier(1), *t, metric="error", replicates=8) for t in tables
    ]
    assert all(each.training == 0 and each.value == each.plus for each in found)
    assert np.mean([each.plain for each in found]) == pytest.approx(0.316, abs=0.01)
    assert np.mean([each.plus for each in found]) == pytest.approx(0.5, abs=0.02)
    with pytest.warns(UserWarning, match="flatters"):
        fewfold.assess(KNeighborsClassifier(1), *planted(50, shift=0), "632", replicates=5)


@pytest.mark.parametrize(
    ("metric", "turn"), [("error", lambda v: v), ("accuracy", lambda v: 1 - v)]
)
def test_the_blends_follow_the_formulas(metric, turn):
    y = np.repeat([0, 1], [60, 40])
    apparent, out_of_bag = y.copy(), y.copy()
    apparent[:10], out_of_bag[:30] = 1, 1
    trials = HeldOutScores.of(
        METRICS[metric], Target.of(y, 2), [(np.arange(100), Predictions(out_of_bag))]
    )
    found = blend(trials, Predictions(apparent))
    chance = 0.6 * 0.5 + 0.4 * 0.5
    rate = (0.3 - 0.1) / (chance - 0.1)
    weight = 0.632 / (1 - 0.368 * rate)
    assert turn(found.no_information) == pytest.approx(chance)
    assert turn(found.blends["632"].value) == pytest.approx(0.368 * 0.1 + 0.632 * 0.3)
    assert turn(found.blends["632plus"].value) == pytest.approx((1 - weight) * 0.1 + weight * 0.3)


def test_no_information_is_the_loss_over_all_pairs():
    y, guess = np.random.default_rng(0).standard_normal((2, 30))
    found = no_information(METRICS["mae"], Target.of(y, 0), Predictions(guess))
    assert found == pytest.approx(np.abs(y[:, None] - guess).mean())


def test_auc_on_noise_stays_in_range_and_near_chance():
    found = fewfold.assess(
        LogisticRegression(), *planted(200, 60, shift=0), metric="roc_auc", replicates=25
    )
    assert found.training > 0.75
    assert 0 <= found.low < found.value < found.high <= 1
    assert found.value == pytest.approx(0.5, abs=0.08)


def test_least_squares_lands_near_its_known_error():
    found = fewfold.assess(LinearRegression(), *planted(400, 20, classes=0), replicates=30)
    assert found.training < found.value < found.out_of_bag
    assert found.low < np.sqrt(1 + 21 / (400 - 22)) < found.high


def test_a_study_reruns_the_whole_procedure_in_each_replicate():
    frame = as_frame(*planted(60, 400, shift=0))
    options = {"select": "anova", "learn": "svm", "effort": "quick", "size_rule": "best", "jobs": 1}
    result = fewfold.study(frame, "y", assess="632plus", replicates=25, **options).result
    assert result["estimate"] == result["bootstrap"]["632plus"]
    assert result["bootstrap"]["out_of_bag"]["value"] == pytest.approx(0.5, abs=0.1)
    assert result["estimate"]["low"] < 0.5 < result["estimate"]["high"]
    assert all(row["estimate"] == row["bootstrap"]["632plus"] for row in result["leaderboard"])


NOISE = as_frame(*planted(40, 3, shift=0))
NEAREST = {"select": "none", "learn": KNeighborsClassifier(1), "effort": "quick", "replicates": 12}


def test_figures_beside_a_bootstrap_headline_are_blended_as_it_is():
    study = fewfold.study(NOISE, "y", assess="632", size=3, jobs=1, quiet=True, **NEAREST)
    result, boot = study.result, study.result["bootstrap"]
    # All features were delivered, so "Unselected" is the same model, and no gain may show.
    assert result["references"]["all_features"] == result["estimate"] == boot["632"]
    assert result["references"]["baseline"]["method"] == ".632 bootstrap"
    assert boot["632"]["value"] == pytest.approx(0.368 + 0.632 * boot["out_of_bag"]["value"])
    assert result["estimate"]["low"] == boot["632plus"]["low"] < 0.5
    assert [w["severity"] for w in result["warnings"] if w["code"] == "632-flatters"] == ["action"]
    assert "That flatters" in repr(study)


def test_a_speck_of_overfitting_in_a_weak_model_is_not_called_flattering():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 8))
    y = np.where(rng.random(200) < 1 / (1 + np.exp(1 - 0.45 * X[:, 0])), "ill", "well")
    options = {"select": "anova", "learn": ["svm", "logistic"], "effort": "quick", "replicates": 10}
    result = fewfold.study(
        X, y, assess="632", positive="ill", specificity=0.8, jobs=1, quiet=True, **options
    ).result
    boot = result["bootstrap"]
    training, out_of_bag = boot["training"], boot["out_of_bag"]["value"]
    assert (training - boot["no_information"]) / 2 < training - out_of_bag < 0.05
    assert "632-flatters" not in [w["code"] for w in result["warnings"]]


def test_one_study_gives_every_contender_by_every_method(tmp_path):
    X, y = planted(40, 3, classes=0)
    options = NEAREST | {"learn": KNeighborsRegressor(2), "metric": "mae", "jobs": 1, "quiet": True}
    study = fewfold.study(as_frame(X, y), "y", assess=["632", "cv"], out=tmp_path, **options)
    board, ledger = study.leaderboard.set_index("selector"), study._ledger

    def calls(train, test):
        model = make_pipeline(StandardScaler(), KNeighborsRegressor(2))
        return model.fit(X[train], y[train]).predict(X[test])

    def error(splits):
        return np.concatenate([abs(calls(s.train, s.test) - y[s.test]) for s in splits]).mean()

    fitted, out_of_bag = calls(slice(None), slice(None)), error(ledger.bootstrap)
    training, chance = abs(fitted - y).mean(), abs(fitted[:, None] - y).mean()
    weight = 0.632 / (1 - 0.368 * (out_of_bag - training) / (chance - training))
    wanted = {
        "value": error(ledger.outer),
        "training": training,
        "out_of_bag": out_of_bag,
        "632": 0.368 * training + 0.632 * out_of_bag,
        "632plus": (1 - weight) * training + weight * out_of_bag,
    }
    assert 0 < out_of_bag < chance and len(ledger.bootstrap) == 12
    assert board.loc["none", list(wanted)].to_dict() == pytest.approx(wanted)
    assert board.loc["empty", "training"] == pytest.approx(abs(y - y.mean()).mean())
    saved = pd.read_csv(tmp_path / "leaderboard.csv").rename(columns={"mae": "value"})
    assert saved.set_index("selector").loc["none", list(wanted)].to_dict() == pytest.approx(wanted)
    shown = ".*".join(map(number, wanted.values()))
    assert re.search(shown, repr(study))
    assert re.search(shown, both_pages(tmp_path).replace("\n", ""))
    assert study.estimate.value == board.loc["none", "value"]
    assert ledger.header.options["assess"] == "cv,632"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"assess": "cv,none"}, "no other method"),
        ({"assess": "cv, 623"}, "623"),
        ({"assess": []}, "assessment"),
        ({"assess": "cv,632", "time": np.arange(40)}, "trains on the future"),
    ],
)
def test_methods_that_do_not_go_together_are_refused(options, message):
    with pytest.raises(fewfold.InputError, match=message):
        fewfold.study(NOISE, "y", **options)
