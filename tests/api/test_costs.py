"""Costs, budgets and bundles, through a study."""

import numpy as np
import pandas as pd
import pytest

import fewfold
from benchmarks.costs import joined_files
from fewfold.api.starting import prepare
from fewfold.errors import InputError
from fewfold.options import Options
from fewfold.report.command import reproduce
from fewfold.report.methods import methods_paragraph
from fewfold.report.page import render_pages
from fewfold.selection import SELECTORS

pytestmark = pytest.mark.filterwarnings("ignore")

INFO = pd.DataFrame(
    {
        "feature": ["scan", "proxy", "a", "b", "dull"],
        "bundle": [None, None, "assay", "assay", None],
        "cost": [10, 1, 4, None, 10],
    }
)
PRICE = {"scan": 10, "proxy": 1, "assay": 4, "dull": 10}
QUICK = {"effort": "quick", "jobs": 1, "quiet": True}


def table(rows=120):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 5)), columns=INFO.feature.tolist())
    frame["proxy"] = frame.scan + 0.7 * frame.proxy
    return frame.assign(y=1.5 * frame.scan + frame.a + frame.b + rng.normal(size=rows))


def cost_of(names):
    return sum(PRICE[name] for name in {"assay" if n in "ab" else n for n in names})


def specified(info=INFO, data=None, **options):
    data = table() if data is None else data
    return prepare(data, "y", Options.of(feature_info=info, **options))


@pytest.fixture(scope="module")
def found():
    return fewfold.study(table(), "y", feature_info=INFO, budget=10, learn="ridge", **QUICK)


def test_the_panel_and_its_cost(found):
    cost = found.result["cost"]
    assert sorted(found.features) == ["a", "b", "proxy"]
    assert (cost["budget"], cost["panel"], cost["all_features"]) == (10, 5, 25)
    assert [(one["name"], one["cost"]) for one in cost["bundles"]] == [("assay", 4), ("proxy", 1)]
    assert "5 of the budget of 10, for assay (4), proxy (1)." in repr(found)
    assert "could cost more than 10" in methods_paragraph(found.result, found._ledger.header)
    assert "over --budget" in render_pages(found.result, found._ledger, [], []).details
    assert found.figure("cost-curve").axes[0].lines[0].get_xdata().tolist() == [1, 4, 5]


def test_every_panel_of_every_split_is_within_budget(found):
    ledger = found._ledger
    panels = [r.features for r in ledger.outer]
    for record in (ledger.final, *ledger.outer):
        panels += [a.features for a in record.alternatives.values() if a.features is not None]
    assert max(cost_of(ledger.header.features[panel]) for panel in panels) <= 10
    whole = next(row for row in found.result["leaderboard"] if row["role"] == "all")
    assert whole["estimate"]["value"] < found.estimate.value
    assert (whole["eligible"], whole["wins"]) == (False, 0)


def test_choose_delivers_a_point_of_the_curve(found):
    curve = found.result["cost"]["curve"]
    assert [(p["budget"], sorted(p["features"])) for p in curve[:-1]] == [
        (1, ["proxy"]),
        (4, ["a", "b"]),
    ]
    assert curve[-1]["estimate"] == found.result["estimate"]
    chosen = found.choose(table(), budget=1, feature_info=INFO, jobs=1, quiet=True)
    assert chosen.features == curve[0]["features"]
    assert chosen.estimate.value == curve[0]["estimate"]["value"]
    assert chosen.estimate.high > curve[0]["estimate"]["high"]
    assert ".choose(table, budget=1.0" in reproduce(chosen._ledger.header)
    assert "picked the budget afterwards" in methods_paragraph(chosen.result, chosen._ledger.header)


@pytest.mark.parametrize("kind", ["classes", "count", "survival"])
def test_each_kind_of_target_with_groups_and_a_cap(kind):
    data, rng = table(200), np.random.default_rng(1)
    data, risk = data.assign(who=np.arange(200) // 2), data.y / 2
    targets = {
        "classes": (pd.qcut(risk, 3, labels=list("pqr")).astype(str), {"learn": "logistic"}),
        "count": (rng.poisson(np.exp(risk / 2)), {"learn": "poisson", "task": "count"}),
        "survival": (
            rng.exponential(np.exp(-risk)),
            {"learn": "cox", "event": np.arange(200) % 4 > 0},
        ),
    }
    data["y"], options = targets[kind]
    options |= {"feature_info": INFO, "group": "who", "assess": "none", "max_features": 2}
    features = fewfold.study(data, "y", budget=5, **options, **QUICK).features
    assert "proxy" in features or sorted(features) == ["a", "b"]
    assert len(features) == 2
    assert cost_of(features) <= 5


def test_weights_decide_what_is_worth_buying():
    data = table(300)
    heavy = np.arange(300) < 100
    data["y"] = np.where(heavy, data.dull, data.scan) + 0.1 * data.y
    options = {"feature_info": INFO, "budget": 10, "learn": "ridge", "assess": "none", **QUICK}
    assert fewfold.study(data, "y", weights=np.where(heavy, 9, 1), **options).features == ["dull"]


def test_without_a_budget_an_unpriced_feature_is_not_free():
    found = fewfold.study(
        table(), "y", feature_info=INFO[1:], learn="ridge", assess="none", **QUICK
    )
    assert found.result["cost"]["panel"] is None
    assert "at least 4, since no cost was given for scan." in repr(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"info": None}, "needs to know what the features cost"),
        ({"info": INFO[1:]}, 'none for 1 feature: "scan"'),
        ({"info": INFO.assign(cost=[10, 1, 4, 3, 10])}, "paid for once"),
        ({"keep": ["scan", "a"]}, "--keep cost 14"),
        ({"budget": 0.5}, "the cheapest costs 1"),
        ({"budget": -1}, "0 or more"),
        ({"budget": float("nan")}, "0 or more"),
        ({"select": "none"}, "all features, which cost 25"),
        ({"size": 5}, "cannot pay for --size 5"),
        ({"data": table().abs(), "normalise": "total"}, "give them one bundle"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        specified(**{"budget": 10, **options})


def test_a_selector_is_refused_unless_it_declares_that_it_weighs_costs():
    context = specified(budget=10, effort="thorough")
    used = {c.selector.name for c in context.specification.contenders if c.role == "selection"}
    assert used == {"forward-ridge"}
    assert not SELECTORS["lasso"].weighs_costs
    with pytest.raises(InputError, match='"lasso" cannot weigh'):
        specified(budget=10, select=["forward-ridge", "lasso"])


def test_a_column_or_a_file_is_paid_once():
    first, files = joined_files(np.random.default_rng(0), 60)
    first["colour"] = ["red", "green", "blue"] * 20
    info = pd.DataFrame({"feature": ["colour", "adds"], "cost": [2, 7]})
    task = specified(info, first, id="id", join=files[:1], expand="colour", drop="first_*").task
    assert task.table.n_features == 6
    assert task.prices.total() == 9


def test_a_bundle_in_two_spellings_is_paid_once():
    info = INFO.assign(bundle=[None, None, "assay", "Assay.", None], cost=[10, 1, 4, 4, 10])
    assert specified(info).task.prices.total() == 25


def test_what_each_file_adds():
    first, files = joined_files(np.random.default_rng(0), 200)
    options = {"id": "id", "learn": "ridge", **QUICK}
    found = fewfold.study(first, "y", join=files[:2], **options)
    rows = {row["name"]: row for row in found.result["bundles"]}
    assert (rows["adds"]["adds"], rows["noise"]["adds"]) == (True, False)
    without = fewfold.study(first, "y", join=files[1:2], **options)
    gain = without.estimate.value - found.estimate.value
    assert rows["adds"]["gain"]["value"] == pytest.approx(gain)
    assert "may predict by itself: noise." in " ".join(repr(found).split())
    assert "File or bundle" in render_pages(found.result, found._ledger, [], []).report
