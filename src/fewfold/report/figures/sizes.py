"""The whole procedure's score by size, and SVM-RFE's own beside its held-out one."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from fewfold.arrays import Floats, Ints
from fewfold.assessment.leaderboard import LeaderboardRow
from fewfold.assessment.size_point import SizePoint
from fewfold.ledger.records import Ledger
from fewfold.report.figures.canvas import (
    BLUE,
    GREY,
    INK,
    RED,
    Plot,
    decades,
    ends,
    key,
    log_x,
    new_axes,
)
from fewfold.studies.result import Result
from fewfold.studies.text.wording import fixed_signature, measure_name, shortened

_NO_FEATURE = 0.5  # A logarithmic axis has no zero.
# The metrics that SVM-RFE's own score, an accuracy or minus a squared error, can be stated in.
_FROM_OWN_SCORE = {
    **dict.fromkeys(("accuracy", "balanced_accuracy", "recall_macro"), lambda own: own),
    **dict.fromkeys(("rmse", "root_mean_squared_error"), lambda own: np.sqrt(-own)),
    "error": lambda own: 1 - own,
    "mean_squared_error": lambda own: -own,
}


def size_plots(result: Result) -> Iterator[Plot]:
    points = [p for p in (result["curve"]["points"] if result["curve"] else ()) if p["estimate"]]
    if len(points) > 1:
        caption = (
            "The band is the 95% interval. The ring marks the delivered size, and the dashed line "
            "the score to report."
        )
        paint = partial(_by_size, result, points)
        title = "Held-out score by number of features"
        telling = len(points) > 2 and not fixed_signature(result)
        yield Plot("size-curve", title, caption, paint, telling=telling)


def elimination_plots(result: Result, ledger: Ledger) -> Iterator[Plot]:
    path = ledger.final.paths.get("svm-rfe")
    if path is None or path.scores is None:
        return
    rows = [r for r in result["leaderboard"] if r["selector"] == "svm-rfe" and r["curve"]]
    row = min(rows, key=lambda r: (r["learner"] != "svm", not r["chosen"]), default=None)
    caption = (
        "SVM-RFE drops the weakest features step by step. Its own score, that of a linear SVM, is "
        "optimistic, because the rows that score a step also chose its features: never "
        "report it."
    )
    if convert := _FROM_OWN_SCORE.get(result["metric"]):
        scores, label = convert(path.scores), measure_name(result)
        caption += f" The held-out curve is with {row['learner']}." if row else ""
    else:
        accuracy = "balanced accuracy" if ledger.header.metric.balanced else "accuracy"
        scores, label = (
            (path.scores, accuracy) if result["classes"] else (np.sqrt(-path.scores), "RMSE")
        )
        caption += f" The held-out curve is in {measure_name(result)}, so it has its own figure."
        row = None
    paint = partial(_elimination, path.sizes, scores, label, row)
    title = "SVM-RFE's own score (optimistic)"
    yield Plot("svm-rfe-score", title, caption, paint, "svm-rfe", len(path) > 1)


def _by_size(result: Result, points: list[SizePoint]) -> Axes:
    axes = new_axes("number of features", shortened(measure_name(result), 34), size=(4.4, 3.1))
    sizes = [point["size"] or _NO_FEATURE for point in points]
    value, low, high = ends([point["estimate"] for point in points])
    axes.fill_between(sizes, low, high, color=BLUE, alpha=0.13, linewidth=0)
    axes.plot(sizes, value, "o-", color=BLUE, label="at a fixed size")
    if result["estimate"]:
        axes.axhline(result["estimate"]["value"], color=GREY, ls="--", lw=1.1, label="to report")
    size = len(result["model"]["features"]) or _NO_FEATURE
    height = np.interp(np.log(size), np.log(sizes), value)
    axes.plot(size, height, "o", ms=11, mfc="none", mec=INK, mew=1.2)
    log_x(axes, sizes, 9)
    axes.set_xticks(axes.get_xticks(), [f"{int(tick):,}" for tick in axes.get_xticks()])
    key(axes)
    return axes


def _elimination(sizes: Ints, scores: Floats, label: str, row: LeaderboardRow | None) -> Axes:
    axes = new_axes("number of features", shortened(label, 34))
    axes.plot(sizes, scores, color=RED, ls="--", lw=1.2, label="own (optimistic)")
    if row:
        tried = [point["size"] for point in row["curve"]]
        value, low, high = ends([point["estimate"] for point in row["curve"]])
        axes.fill_between(tried, low, high, color=BLUE, alpha=0.13, linewidth=0)
        axes.plot(tried, value, "o-", color=BLUE, label="held out")
    log_x(axes, decades(sizes.min(), sizes.max()))
    key(axes)
    return axes
