import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from fewfold import InputError
from fewfold.assessment.held_out import HeldOutScores
from fewfold.assessment.measures.base import mean_residual
from fewfold.data.decisions import decision_lines
from fewfold.data.loading import examined_tasks
from fewfold.data.target import Target
from fewfold.metrics import METRICS, Predictions
from fewfold.options import Options
from fewfold.report.page import render_pages
from tests.small_study import run
from tests.tables import as_frame, planted

NAMES = np.array(["Oslo", "<b>Bern", "Kiel", "Graz"])


def clinics():
    """Kiel has no cases."""
    X, y = planted(rows=100, features=6)
    at = np.arange(100) % 4
    keep = (at != 2) | (y == 0)
    return as_frame(X, y, clinic=NAMES[at])[keep].reset_index(drop=True)


@pytest.fixture(scope="module")
def study():
    return run(clinics(), site="clinic", metric="roc_auc", learn="lda")


def test_each_site_is_held_out_once_and_scored_as_by_scikit_learn(study):
    frame, rows = clinics(), {row["site"]: row for row in study.result["sites"]}
    assert study.result["features"] == 6 and len(study._ledger.outer) == len(rows) == 4
    assert "4 sites held out one at a time" in study.estimate.method
    for split in study._ledger.outer:
        (name,), y = set(frame.clinic[split.test]), frame.y[split.test]
        assert name not in set(frame.clinic[split.train])
        assert rows[name]["classes"] == {"0": (y == 0).sum(), "1": (y == 1).sum()}
        if name != "Kiel":
            scores = split.picks["procedure"].predictions.scores[:, 1]
            assert rows[name]["estimate"]["value"] == pytest.approx(roc_auc_score(y, scores))
    assert rows["Kiel"]["estimate"] is None
    assert rows["Kiel"]["undefined"] == 'all of its rows are "0"'


def test_the_screen_and_the_page_list_the_sites(study):
    assert 'Kiel none (all of its rows are "0")' in " ".join(repr(study).split())
    page = "".join(render_pages(study.result, study._ledger, [], []))
    assert "&lt;b&gt;Bern" in page and "no score: all of its rows" in page
    assert "leaving out each of the 4 sites in turn" in page and "class-stratified" not in page
    assert "By held-out site, the ROC AUC was" in page and "from 16 sites" in page


def test_the_calibration_intercept_counts_sites():
    sites, means = np.repeat(np.arange(5), 30), np.array([1.0, 4, 2, 7, 3])
    target = Target(means[sites], 0, np.arange(150), sites=sites)
    found = mean_residual(target, np.arange(150), Predictions(np.zeros(150)), 1.0)
    limits = stats.ttest_1samp(means, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(limits))


ROWS = np.arange(120)
ILL = ((ROWS % 20 < 4) != (ROWS < 60)).astype(int)


@pytest.mark.parametrize(
    ("batch", "given", "words", "advised"),
    [
        (ROWS // 30, {}, ": --site b", {"batch": "b", "site": "b"}),
        (ROWS // 60, {}, "--test-where", {"batch": "b", "test_where": "b=1"}),
        (
            ROWS // 30,
            {"group": ROWS % 30},
            "choose that with --where",
            {"batch": "b", "where": "b=1"},
        ),
        (np.where(ILL, 2, ROWS % 2), {}, "measure more rows", None),
        (np.where(ILL | (ROWS < 4), 2, ROWS % 2), {}, "choose that with --where", {"where": "b=2"}),
        (ROWS // 30, {"batch": None, "site": "b"}, "allows for that", None),
    ],
)
def test_a_telling_batch_draws_advice_that_works(batch, given, words, advised):
    frame = as_frame(np.random.default_rng(0).normal(size=(120, 2)), ILL, b=batch)
    task = examined_tasks(frame, "y", Options.of(**{"batch": "b", **given}))[0]
    (found,) = (notice for notice in task.notices if notice.code == "batch-target")
    assert found.severity == ("note" if "site" in given else "stop")
    assert words in "\n".join(decision_lines([found]))
    if advised:
        assert run(frame, learn="lda", assess="none", **given, **advised).result["rows"]


def test_a_value_for_each_row_does_as_a_name_does(study):
    frame = clinics()
    given = frame.pop("clinic").to_numpy()
    assert run(frame, site=given, metric="roc_auc", learn="lda").estimate == study.estimate


def test_the_reach_is_a_widened_t_interval_on_the_sites_own_scores():
    sites, means = np.repeat(np.arange(5), 30), np.array([1.0, 4, 2, 7, 3])
    target = Target(np.zeros(150), 0, np.arange(150), sites=sites)
    made = [(np.flatnonzero(sites == k), Predictions(np.full(30, means[k]))) for k in range(5)]
    scores = HeldOutScores.of(METRICS["mae"], target, made)
    reach = stats.t.ppf(0.975, 149) * np.sqrt(scores.unit_variance(scores.influence))
    assert reach == pytest.approx(stats.t.ppf(0.975, 4) * stats.sem(means) * np.sqrt(1.5))


def test_site_effects_alone_are_no_signal_though_pooled_folds_find_one():
    rng, at = np.random.default_rng(1), np.arange(180) % 6
    y = (rng.random(180) < np.array([0.1, 0.9] * 3)[at]).astype(int)
    frame = as_frame(rng.normal(size=(180, 20)) + 2 * rng.normal(size=(6, 20))[at], y, clinic=at)
    pooled = run(frame, learn="lda", batch="clinic", accept="batch-target")
    by_site = run(frame, learn="lda", site="clinic")
    assert pooled.result["signal"]["verdict"] == "clear"
    assert by_site.result["signal"]["verdict"] != "clear"
    assert by_site.estimate.low < 0.5 < pooled.estimate.low


def test_many_sites_are_dealt_into_folds_and_numbers_are_a_target_too():
    X, y = planted(rows=75, features=4, classes=0)
    found = run(as_frame(X, y, clinic=np.arange(75) // 3), site="clinic", learn="ridge")
    rows = found.result["sites"]
    assert "25 sites held out in 20 folds" in found.estimate.method
    assert len(rows) == 25 and all(row["estimate"] and row["rows"] == 3 for row in rows)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"assess": "632plus"}, "no valid form under --site"),
        ({"permutations": 99}, "Leave out --permutations"),
        ({"repeats": 3}, "Leave out --repeats"),
        ({"time": "x005"}, "--site and --time"),
        ({"where": "clinic=Oslo,Graz"}, "--test-where"),
        ({"group": np.arange(len(clinics())) // 2}, 'has rows at the sites "Oslo" and'),
        ({"keep": "clinic"}, "both --keep and --site"),
        ({"site": None, "group": "clinic"}, "pass --site in place of --group"),
        ({"site": np.where(clinics().y, 2, clinics().index % 2)}, 'outside the site "2"'),
        ({"site": [None, *clinics().clinic[1:]]}, "names no site"),
    ],
)
def test_what_has_no_valid_form_is_refused_by_name(options, words):
    with pytest.raises(InputError, match=words):
        run(clinics(), **{"site": "clinic", **options})
