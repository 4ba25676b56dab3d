import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score, roc_curve

from fewfold import InputError, load
from fewfold.assessment.estimate import Estimate
from fewfold.assessment.held_out import pooled, untuned
from fewfold.assessment.operating_point import predictive_value
from fewfold.data.target import Target
from fewfold.metrics.operating_point import OperatingPoint
from fewfold.procedure.links.classes import decide
from fewfold.report.page import render_pages
from fewfold.report.validation import validation_screen
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.validation import missed_in_test
from tests.small_study import run
from tests.tables import as_frame, planted

TABLE, TEST = (as_frame(*planted(rows=120, features=5, shift=0.9, seed=s)) for s in (0, 1))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("point")
    run(TABLE, learn="lda", specificity=0.9, prevalence=0.02, test=TEST, out=out)
    return load(out)


def called(point, chances, target):
    both = np.column_stack([1 - chances, chances])
    return decide(both, point.stakes(point.threshold(both, target), target)).values


@pytest.mark.parametrize("rate", [0.5, 0.8, 0.95])
def test_sensitivity_at_a_specificity_is_on_scikit_learns_roc_curve(rate):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [199, 150])
    chances = 1 / (1 + np.exp(-rng.normal(1.2 * y)))
    calls = called(OperatingPoint("specificity", rate), chances, Target.of(y, 2))
    false, true, _ = roc_curve(y, chances, drop_intermediate=False)
    assert 0 <= recall_score(y, calls, pos_label=0) - rate < 1 / 199
    assert recall_score(y, calls) == true[false <= 1 - rate].max()


@pytest.mark.parametrize("fixed", ["specificity", "sensitivity"])
@pytest.mark.parametrize("positive", [0, 1])
def test_the_rate_is_met_on_average_even_from_a_dozen_rows(fixed, positive):
    """Of uniform scores, a threshold is its own specificity. A plain quantile would give 0.84."""
    rng, point = np.random.default_rng(0), OperatingPoint(fixed, 0.9)
    target = Target(np.arange(24) % 2, 2, np.arange(24), positive=positive)
    cut = np.mean([point.threshold(rng.random((24, 2)), target) for _ in range(600)])
    assert (cut if fixed == "specificity" else 1 - cut) == pytest.approx(0.9, abs=0.012)


def test_ties_keep_the_rate():
    target, chances = Target.of(np.arange(40) % 2, 2), np.full(40, 0.7)
    assert not called(OperatingPoint("specificity", 0.8), chances, target).any()
    assert called(OperatingPoint("sensitivity", 0.8), 1 - chances, target).all()


@pytest.mark.parametrize("fixed", ["specificity", "sensitivity"])
@pytest.mark.parametrize("learn", ["svm", "logistic"])
def test_a_weak_model_meets_the_rate_or_is_said_to_call_one_class(fixed, learn):
    """The inner folds' probabilities can all lie to one side of the delivered model's."""
    attainable = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        y = (np.arange(153) < 46).astype(int)
        frame = as_frame(rng.normal(size=(153, 4)) + (0.15, 0.45)[seed % 2] * y[:, None], y)
        found = run(frame, learn=learn, assess="none", **{fixed: 0.8})
        calls = np.asarray(found.predict(frame))
        assert recall_score(y, calls, pos_label=int(fixed == "sensitivity")) >= 0.8
        attainable.append(found.result["operating_point"]["attainable"])
        assert attainable[-1] == (len(set(calls)) == 2) == bool(found.features)
    assert len(set(attainable)) == 2


def test_the_stored_model_obeys_the_threshold_and_its_rates_are_scikit_learns(study):
    point = study.result["operating_point"]
    calls, test = np.asarray(study.predict(TEST)), point["test"]
    assert (point["fixed"], point["asked"]) == ("specificity", 0.9) and point["threshold"] > 0.55
    assert np.array_equal(calls, np.asarray(study.predict_proba(TEST))[:, 1] > point["threshold"])
    assert point["held_out"]["specificity"]["value"] == pytest.approx(0.9, abs=0.06)
    assert test["sensitivity"]["value"] == pytest.approx(recall_score(TEST.y, calls))
    for where, weights in (("in_table", None), ("at_prevalence", np.where(TEST.y, 0.02, 0.98))):
        for side, label in (("positive", 1), ("negative", 0)):
            wanted = precision_score(TEST.y, calls, pos_label=label, sample_weight=weights)
            found = test[where][side]
            assert found["low"] < found["value"] == pytest.approx(wanted)
            assert found["value"] < found["high"]


def test_diagnostics_keep_the_plain_rule(study):
    made = pooled(study._ledger.outer)[1]
    assert (made.values != made.scores.argmax(axis=1)).any()
    assert np.array_equal(untuned(study._ledger.header, made).values, made.scores.argmax(axis=1))


def test_the_screen_and_the_page_say_what_was_achieved(study):
    assert "predictive values where 2% are positive" in repr(study)
    assert "at a prevalence of 2%" in render_pages(study.result, study._ledger, [], []).report


def test_validate_keeps_the_threshold_and_says_where_it_falls_short(study, tmp_path):
    point = study.validate(TEST)["operating_point"]
    assert point["test"] == study.result["operating_point"]["test"] and not missed_in_test(point)
    shifted = TEST.assign(**{name: TEST[name] + 1.5 for name in study.features})
    found = study.validate(shifted, prevalence=0.3, out=tmp_path)
    screen = validation_screen(found, vocabulary(study.result))
    assert "predictive value, where 30% are positive" in screen
    assert "specificity is clearly under" in (tmp_path / "validation.html").read_text("utf-8")


def test_predictive_values_have_limits_where_no_false_call_was_seen():
    half, perfect = Estimate(0.5, 0.5, 0.5, 0.95, ""), Estimate(1.0, 0.9, 1.0, 0.95, "")
    found = predictive_value(half, perfect, 0.2)
    assert (found.value, found.high) == (1, 1)
    assert found.low == pytest.approx(0.2 * 0.5 / (0.2 * 0.5 + 0.8 * 0.1))
    assert predictive_value(Estimate(0.0, 0.0, 0.1, 0.95, ""), perfect, 0.2) is None


def test_a_class_that_is_never_called_draws_advice_that_works():
    rng = np.random.default_rng(0)
    y = (np.arange(1000) % 16 == 0).astype(int)
    frame = as_frame(rng.uniform(size=(1000, 2)) + 0.2 * y[:, None] * rng.random((1000, 2)), y)

    def warned(**options):
        found = run(frame, learn="lda", metric="precision", assess="none", size=2, **options)
        return [w["message"] for w in found.result["warnings"] if w["code"] == "class-never-called"]

    assert "--sensitivity 0.5" in warned()[0]
    assert "a lower --threshold" in warned(threshold=0.9)[0]
    assert not warned(sensitivity=0.5)
    shown = repr(run(frame, learn="lda", metric="precision", size=2))
    assert 'It called no held-out row "1"' in shown and "will be right" not in shown


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"specificity": 95}, "For 95%, write 0.95"),
        ({"prevalence": 0}, "above 0 and below 1"),
        ({"threshold": float("nan")}, "above 0 and below 1"),
        ({"specificity": 0.9, "threshold": 0.3}, "Pass only one"),
        ({"sensitivity": 0.999}, 'at least 90 rows of the class "1"'),
        ({"prevalence": 0.1, "task": "regression"}, "--prevalence needs a target of two classes"),
    ],
)
def test_what_cannot_be_met_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        run(TABLE, **options)
