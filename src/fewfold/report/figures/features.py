"""Selection rates, importances, and the selectors' own paths on all rows."""

import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fewfold.arrays import Array, Floats
from fewfold.ledger.records import Ledger
from fewfold.report.figures.canvas import (
    BLUE,
    COLOURS,
    DASHES,
    FONT,
    PALE,
    WIDTH,
    Plot,
    decades,
    listing,
    log_x,
    new_axes,
    text_width,
    tick_text,
)
from fewfold.selection.path import SelectionPath
from fewfold.studies.result import Result
from fewfold.studies.text.labels import labelled
from fewfold.studies.text.vocabulary import vocabulary

_MOST_BARS, _LONGEST_NAME = 12, 22
_LEAST_BAR_ROOM = 2.0
_MOST_RANKINGS = 2
_MOST_TRACES = 60
_MOST_STEPS = 400


def feature_plots(result: Result, ledger: Ledger) -> Iterator[Plot]:
    leading = {row["feature"] for row in result["leading_features"]}
    if (rates := result["selection_rates"]) and (halves := result["half_samples"]):
        caption = (
            f"How often {halves['selector']} chose each feature in {halves['count']} halves of the "
            "rows. Dark bars were also chosen on all rows."
        )
        rates = {name: rate for name, rate in rates.items() if name not in result["model"]["kept"]}
        rates = dict(sorted(rates.items(), key=lambda item: (-item[1], item[0] not in leading)))
        paint = partial(_bars, result, rates, "share of the halves", leading, 1.0)
        telling = len(set(rates.values())) > 1
        yield Plot("selection-rates", "Selection rates", caption, paint, telling=telling)
    if (found := result["importances"]) and len(found["shares"]) > 1:
        caption = (
            f"The model's own measure, on its training rows: each feature's share of the "
            f"{found['measure']}. Correlated features split their credit."
        )
        paint = partial(_bars, result, found["shares"], "share", set(found["shares"]))
        yield Plot("importances", "Importance in the model", caption, paint)
    permuted = result["permutation_importance"]
    rows = permuted["features"] if permuted else []
    if known := {row["feature"]: row["rise"] for row in rows if row["rise"] is not None}:
        loss = vocabulary(result).short_squared_error
        caption = (
            "The longer the bar, the more the predictions suffer without the feature. The number "
            "in brackets is how many splits measured it."
        )
        caption += " Features that none measured are left out." * (len(known) < len(rows))
        counts = {row["feature"]: f" ({row['measured']})" for row in rows}
        paint = partial(_bars, result, known, f"rise in {loss}", set(known), suffixes=counts)
        title = "Held-out permutation importance"
        yield Plot("permutation-importance", title, caption, paint, telling=len(known) > 1)
    yield from islice(_ranking_plots(result, ledger), _MOST_RANKINGS)


def path_plots(result: Result, ledger: Ledger) -> Iterator[Plot]:
    paths = ledger.final.paths
    if "lasso" in paths and "coefficients" in paths["lasso"].params:
        caption = (
            "The Lasso lets features in as its penalty on their weights relaxes. Weights are on "
            "all rows, per standard deviation; the first features to enter are named."
        )
        paint = partial(_lasso, result, paths["lasso"], ledger.header.features)
        yield Plot("lasso-path", "The Lasso path", caption, paint, "lasso")
    if "svm-rfe" in paths and "cost" in paths["svm-rfe"].params:
        caption = (
            "The cost C picked at each step. The lower it is, the more the weights are shrunk."
        )
        paint = partial(_costs, paths["svm-rfe"])
        varies = len(np.unique(paths["svm-rfe"].params["cost"])) > 1
        yield Plot("svm-rfe-cost", "SVM-RFE's tuned cost", caption, paint, "svm-rfe", varies)


def _ranking_plots(result: Result, ledger: Ledger) -> Iterator[Plot]:
    """For the selectors that give every feature a score, the delivered one first, then the best."""
    sizes: dict[str, int | None] = {}
    for row in sorted(result["leaderboard"], key=lambda row: not row["chosen"]):
        sizes.setdefault(row["selector"], row["size"])
    for selector, size in sizes.items():
        path = ledger.final.paths.get(selector)
        if path is None or selector == "lasso" or "score" not in path.statistics:
            continue
        best = path.ranking[:_MOST_BARS]
        pairs = zip(ledger.header.features[best], path.statistics["score"][best], strict=True)
        if scores := {str(name): float(score) for name, score in pairs if np.isfinite(score)}:
            own = set(ledger.header.features[path.subset(size)].tolist()) if size else set()
            caption = (
                "On all rows, so the top scores are overstated. Dark bars are this selector's own "
                f"choice{', which was not delivered' * (selector != result['model']['selector'])}."
            )
            paint = partial(_bars, result, scores, f"{selector} score", own)
            name = re.sub(r"\W+", "-", f"scores-{selector}")
            yield Plot(name, f"Ranking by {selector}", caption, paint, selector, len(scores) > 1)


def _bars(
    result: Result,
    values: Mapping[str, float],
    label: str,
    dark: set[str],
    most: float | None = None,
    suffixes: Mapping[str, str] | None = None,
) -> Axes:
    shown = dict(islice(values.items(), _MOST_BARS))
    suffixes = suffixes or dict.fromkeys(result["model"]["kept"], " (kept)")
    names = [labelled(name, result, _LONGEST_NAME) + suffixes.get(name, "") for name in shown]
    # Labels widen the figure, and leave the bars their room.
    needed = text_width(names) + _LEAST_BAR_ROOM if result.get("feature_info") else 0.0
    axes = listing(names, label, width=max(WIDTH, needed))
    colours = [BLUE if name in dark else PALE for name in shown]
    axes.barh(range(len(shown)), list(shown.values()), 0.62, color=colours)
    axes.set_xlim(right=most)
    return axes


def _lasso(result: Result, path: SelectionPath, features: Array) -> Axes:
    penalties = path.params["penalty"]
    traces = path.params["coefficients"][:, :_MOST_TRACES].T
    names = [labelled(str(name), result, 16) for name in features[path.ranking[: len(traces)][:6]]]
    right = text_width(names, FONT - 1) + 0.2
    axes = new_axes("penalty", "coefficient", right=right, top=0.1)
    rest = [np.column_stack([penalties, trace]) for trace in traces[len(names) :]]
    axes.add_collection(LineCollection(rest, colors=PALE, linewidths=0.6))
    for trace, colour, dash in zip(traces, COLOURS, DASHES, strict=False):
        axes.plot(penalties, trace, color=colour, ls=dash, lw=1.3)
    log_x(axes, decades(penalties.min(), penalties.max()), 3)
    axes.set_xlim(penalties.max() * 1.001, penalties.min())
    bottom, top = axes.get_ylim()
    finish = (traces[: len(names), -1] - bottom) / (top - bottom)
    for name, end, place, colour in zip(names, finish, _apart(finish), COLOURS, strict=False):
        beside: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
        axes.plot(
            [1, 1.05], [end, place], color=colour, lw=1.0, scalex=False, scaley=False, **beside
        )
        axes.text(1.06, place, name, size=FONT - 1, va="center", **beside)
    return axes


def _apart(places: Floats, gap: float = 0.068) -> Floats:
    """Move labels, in the axes' units, until none overlaps another or leaves the top."""
    order = np.argsort(places, kind="stable")
    steps = gap * np.arange(len(places))
    spread = np.minimum(np.maximum.accumulate(places[order] - steps), 0.98 - steps[-1]) + steps
    moved: Floats = spread[np.argsort(order)]
    return moved


def _costs(path: SelectionPath) -> Axes:
    axes = new_axes("features left", "cost", top=0.1)
    shown = np.unique(len(path) - np.geomspace(1, len(path), _MOST_STEPS).round().astype(int))
    sizes, costs = path.sizes[shown], path.params["cost"][shown]
    axes.plot(sizes, np.log10(costs), drawstyle="steps-mid", color=BLUE, marker="o", ms=2, lw=1.1)
    tried = np.unique(path.params["cost"])
    axes.set_yticks(np.log10(tried), [tick_text(cost) for cost in tried])
    log_x(axes, decades(sizes.min(), sizes.max()))
    axes.invert_xaxis()
    return axes
