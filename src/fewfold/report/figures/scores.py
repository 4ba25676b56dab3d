"""Scores by the number of features, and the leaderboard."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from fewfold.assessment.estimate import EstimateJson
from fewfold.assessment.leaderboard import LeaderboardRow
from fewfold.report.figures.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MARKERS,
    PALE,
    RED,
    Plot,
    ends,
    key,
    listing,
    log_x,
    new_axes,
)
from fewfold.studies.result import Result
from fewfold.studies.text.wording import contender_name, measure_name, shortened

_MOST_COLOURED = 3
_MOST_CONTENDERS = 30


def curve_plots(result: Result) -> Iterator[Plot]:
    """One for each selector, on a shared scale. The delivered contender leads, then the best."""
    by_selector: dict[str, list[LeaderboardRow]] = {}
    for row in sorted(result["leaderboard"], key=lambda row: not row["chosen"]):
        if row["role"] == "selection" and any(point["estimate"] for point in row["curve"]):
            by_selector.setdefault(row["selector"], []).append(row)
    leaders = [point["estimate"] for rows in by_selector.values() for point in rows[0]["curve"]]
    if not leaders:
        return
    limits, references = _scale(result, leaders)
    for selector, rows in by_selector.items():
        size = rows[0]["size"]
        choice = f" On all rows it chose {size:,} (the ring)." if size else ""
        caption = f"The band is the 95% interval with {rows[0]['learner']}.{choice}"
        caption += " Scores are out of bag." * (not result["plan"]["repeats"])
        caption += " Pale lines are further learners." * (len(rows) > _MOST_COLOURED)
        paint = partial(_curves, result, rows, limits, references)
        title, telling = f"Held-out score with {selector}", len(rows[0]["curve"]) > 1
        yield Plot(f"curve-{selector}", title, caption, paint, selector, telling)


def leaderboard_plots(result: Result) -> Iterator[Plot]:
    rows = [row for row in result["leaderboard"] if row["estimate"]][:_MOST_CONTENDERS]
    if rows:
        caption = "Each contender with its 95% interval. The diamond is the one that was delivered."
        if _like_the_headline(result, rows):
            caption += " The top line is the score to report, which includes the choice among them."
        paint, rivals = partial(_leaderboard, result, rows), [r for r in rows if r["size"]]
        yield Plot("leaderboard", "Contenders", caption, paint, telling=len(rivals) > 1)


def _like_the_headline(result: Result, rows: list[LeaderboardRow]) -> bool:
    """Whether the rows were estimated by its method, and so can stand beside it."""
    headline, first = result["estimate"], rows[0]["estimate"]
    return bool(headline and first and headline["method"].startswith(first["method"]))


def _scale(
    result: Result, points: list[EstimateJson | None]
) -> tuple[tuple[float, float], dict[str, float]]:
    """The range of scores, and the references to draw. A far one would flatten the curves."""
    shown, references = ends(points), result["references"]
    low, high = float(np.nanmin(shown)), float(np.nanmax(shown))
    near = {
        name: reference["value"]
        for name, reference in (
            ("all_features", references["all_features"]),
            ("baseline", references["baseline"]),
        )
        if reference
        and "632" not in reference["method"]  # The curves are not blended with a training score.
        and 2 * low - high <= reference["value"] <= 2 * high - low
    }
    return (min([low, *near.values()]), max([high, *near.values()])), near


def _curves(
    result: Result,
    rows: list[LeaderboardRow],
    limits: tuple[float, float],
    references: dict[str, float],
) -> Axes:
    coloured = rows[:_MOST_COLOURED]
    top = 0.3 if len(coloured) == 1 else 0.46
    axes = new_axes("features", shortened(measure_name(result), 34), top=top)
    for at, row in enumerate(rows):
        sizes = [point["size"] for point in row["curve"]]
        value, low, high = ends([point["estimate"] for point in row["curve"]])
        if row not in coloured:
            axes.plot(sizes, value, color=PALE, linewidth=0.8, zorder=1.5)
            continue
        label, colour = shortened(row["learner"], 12), COLOURS[at]
        axes.plot(sizes, value, marker=MARKERS[at], color=colour, label=label, zorder=3 - at / 9)
        if at == 0:
            axes.fill_between(sizes, low, high, color=colour, alpha=0.13, linewidth=0)
        if at == 0 and row["size"]:
            height = np.interp(row["size"], sizes, value)
            axes.plot(row["size"], height, "o", ms=11, mfc="none", mec=INK, mew=1.2, zorder=4)
    baseline = "kept alone" if result["model"]["kept"] else "no feature"
    for name, label, dash in (("all_features", "all features", "--"), ("baseline", baseline, ":")):
        if name in references:
            axes.axhline(references[name], color=GREY, ls=dash, lw=1.1, label=label)
    margin = (limits[1] - limits[0]) * 0.05 or 0.05
    axes.set_ylim(limits[0] - margin, limits[1] + margin)
    log_x(axes, sorted({point["size"] for row in rows for point in row["curve"]}))
    key(axes)
    return axes


def _leaderboard(result: Result, rows: list[LeaderboardRow]) -> Axes:
    marks = [
        (contender_name(row), row["estimate"], *((BLUE, "D") if row["chosen"] else (GREY, "o")))
        for row in rows
    ]
    if _like_the_headline(result, rows):
        marks.insert(0, ("the whole search", result["estimate"], RED, "s"))
    labels = [shortened(mark[0], 28) for mark in marks]
    axes = listing(labels, shortened(measure_name(result), 34), width=4.4)
    value, low, high = ends([mark[1] for mark in marks])
    axes.hlines(range(len(marks)), low, high, [mark[2] for mark in marks], linewidth=1.4)
    for at, (_, _, colour, marker) in enumerate(marks):
        axes.plot(value[at], at, marker, color=colour, ms=5)
    return axes
