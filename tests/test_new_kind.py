"""A kind of outcome that fewfold lacks, costs, entered in each layer's table from outside."""

import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import GammaRegressor
from sklearn.metrics import mean_gamma_deviance

import fewfold
from fewfold.assessment.measures import MEASURES, Measures
from fewfold.data.kinds import KINDS, TaskKind
from fewfold.errors import InputError
from fewfold.learners import LEARNERS
from fewfold.learners.base import Learner
from fewfold.learners.linear import LinearFit
from fewfold.metrics import METRICS
from fewfold.metrics.base import Metric, mean_of, with_count
from fewfold.procedure.defaults import DEFAULTS, Defaults
from fewfold.procedure.links import LINKS
from fewfold.procedure.links.base import Link, LinkFitter
from fewfold.selection import SELECTORS
from fewfold.selection.filters.anova import Anova
from fewfold.storage import storable
from fewfold.studies.text.vocabulary import VOCABULARIES, MetricWords, Vocabulary
from tests.report.reading import both_pages


class Cost(TaskKind):
    name = "cost"
    linear_learner = forward_learner = "gamma"
    squared_error = "mean_squared_error"
    measures = ("deviance",)

    def check(self, y, name):
        if (y <= 0).any():
            raise InputError(f'the target "{name}" has a value that is no cost.')

    def baseline_score(self, target):
        return float(np.log(target.y.mean()))


COST = Cost()


def deviances(target, predictions):
    ratios = target.y / predictions.values
    return with_count(2 * (ratios - 1 - np.log(ratios)))


@dataclass(frozen=True)
class Gamma(Learner):
    """Gamma regression by Fisher scoring. Its score is the log of the mean."""

    name = "gamma"
    kinds = (COST,)

    def _fit(self, data, params, seed):
        X = np.column_stack([np.ones(len(data.y)), data.X])
        slopes = np.append(np.log(data.y.mean()), np.zeros(data.X.shape[1]))
        for _ in range(20):
            slopes += np.linalg.solve(X.T @ X, (data.y / np.exp(X @ slopes) - 1) @ X)
        return LinearFit(slopes[None, 1:], slopes[:1])


@dataclass(frozen=True)
class CostAnova(Anova):
    name = "cost-anova"
    kinds = (COST,)


@storable("toy-log-link")
@dataclass(frozen=True)
class Log(Link):
    name = "log"
    rule = "The expected cost is exp(sum)."

    def outputs(self, scores):
        return np.exp(scores)


class LogFitter(LinkFitter):
    def fit(self, learner, scores):
        return Log()


class CostVocabulary(Vocabulary):
    metrics: ClassVar = {"deviance": MetricWords("Gamma deviance", "0 is a perfect fit.")}

    def target_on_screen(self, facts):
        return f"{facts['target']}, a cost"

    def target_in_header(self, facts):
        return "a cost"

    target_in_methods = target_in_header


def bills(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(-1, 1, (rows, 5)), columns=list("abcde"))
    return table.assign(bills=rng.gamma(4, np.exp(0.8 * table["a"] - 0.7 * table["b"])))


TABLE, NEW = bills(200, 0), bills(80, 1)


@pytest.fixture(scope="module", autouse=True)
def _registered():
    deviance = Metric("deviance", COST, deviances, mean_of, False, (0.0, np.inf))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(KINDS, "cost", COST)
        patch.setitem(LINKS, "cost", LogFitter)
        patch.setitem(DEFAULTS, "cost", Defaults(filter="cost-anova"))
        patch.setitem(MEASURES, "cost", Measures())
        patch.setitem(VOCABULARIES, "cost", CostVocabulary())
        patch.setitem(METRICS, "deviance", deviance)
        patch.setitem(LEARNERS, "gamma", Gamma())
        patch.setitem(SELECTORS, "cost-anova", CostAnova())
        yield


@pytest.fixture(scope="module")
def folder(_registered, tmp_path_factory):
    out = tmp_path_factory.mktemp("costs") / "study"
    fewfold.study(TABLE, "bills", task="cost", test=NEW, repeats=1, out=out, jobs=1, quiet=True)
    return out


def peer(features):
    return GammaRegressor(alpha=0, solver="newton-cholesky", tol=1e-12).fit(
        TABLE[features], TABLE["bills"]
    )


def test_the_stored_model_is_the_gamma_regression(folder):
    study = fewfold.load(folder)
    assert sorted(study.features) == ["a", "b"]
    fit = peer(study.features)
    assert_allclose(study.predict(NEW), fit.predict(NEW[study.features]), rtol=1e-6)
    assert_allclose(study.estimator.predict(NEW), study.predict(NEW))
    assert_allclose(study.coefficients["coefficient"], [fit.intercept_, *fit.coef_], rtol=1e-6)


def test_new_rows_are_scored_by_its_metric(folder):
    study = fewfold.load(folder)
    wanted = mean_gamma_deviance(NEW["bills"], peer(["a", "b"]).predict(NEW[["a", "b"]]))
    assert study.validate(NEW)["estimate"]["value"] == pytest.approx(wanted)


def test_the_report_is_whole_and_about_costs(folder):
    result = json.loads((folder / "result.json").read_text("utf-8"))
    assert (result["task"], result["metric"]) == ("cost", "deviance")
    # A job, a fit or a figure that failed would be among the warnings.
    assert [w["code"] for w in result["warnings"] if w["severity"] != "note"] == []
    page = both_pages(folder)
    for words in ("bills (a cost)", "Gamma deviance", "The expected cost is exp(sum)."):
        assert words in page
    assert "a numeric target" not in page and "RMSE" not in page
    assert "bills, a cost" in repr(fewfold.load(folder))


def test_without_features_it_predicts_the_mean():
    options = {"size": 0, "assess": "none", "effort": "quick", "jobs": 1, "quiet": True}
    study = fewfold.study(TABLE, "bills", task="cost", **options)
    assert_allclose(study.predict(NEW), np.full(len(NEW), TABLE["bills"].mean()))


def test_what_the_kind_lacks_is_refused(folder):
    study, below = fewfold.load(folder), TABLE.assign(bills=TABLE["bills"] - 2)
    with pytest.raises(InputError, match="no cost"):
        fewfold.study(below, "bills", task="cost")
    with pytest.raises(InputError, match="no cost"):
        study.validate(below)
    with pytest.raises(InputError, match="does not go with --task cost"):
        fewfold.study(TABLE, "bills", task="cost", log_target=True)
    with pytest.raises(InputError, match='"ridge" does not fit cost'):
        fewfold.study(TABLE, "bills", task="cost", learn="ridge")
    with pytest.raises(InputError, match="a cost model has no class probabilities"):
        study.predict_proba(NEW)
    with pytest.raises(InputError, match="no ONNX form"):
        study.export(folder.parent / "model.onnx")
