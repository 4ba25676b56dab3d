"""The whole procedure's score by what the panel may cost."""

from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes

from fewfold.diagnostics.costs import CostPoint
from fewfold.report.figures.canvas import BLUE, GREY, INK, Plot, ends, key, new_axes
from fewfold.studies.result import Result
from fewfold.studies.text.wording import measure_name, shortened


def cost_plots(result: Result) -> Iterator[Plot]:
    curve = cost["curve"] if (cost := result["cost"]) else []
    if curve and all(point["estimate"] for point in curve):
        caption = (
            "The whole search, run with each budget and scored on held-out rows. The band is the "
            "95% interval, and the ring marks the delivered panel, at what it costs."
        )
        yield Plot(
            "cost-curve", "Held-out score by cost", caption, partial(_by_cost, result, curve)
        )


def _by_cost(result: Result, points: list[CostPoint]) -> Axes:
    axes = new_axes("cost", shortened(measure_name(result), 34), size=(4.4, 3.1))
    costs = [*(point["budget"] or 0.0 for point in points[:-1]), points[-1]["cost"]]
    value, low, high = ends([point["estimate"] for point in points])
    # A delivered panel that had no budget, or left it unspent, may not continue the line.
    line = slice(None if costs[-1] > costs[-2] else -1)
    axes.fill_between(costs[line], low[line], high[line], color=BLUE, alpha=0.13, linewidth=0)
    axes.plot(costs[line], value[line], "o-", color=BLUE, label="within a budget")
    axes.plot(costs[-1], value[-1], "o", ms=11, mfc="none", mec=INK, mew=1.2)
    if whole := result["references"]["all_features"]:
        axes.axhline(whole["value"], color=GREY, ls="--", lw=1.1, label="all features")
    axes.set_xlim(left=min(0.0, axes.get_xlim()[0]))
    key(axes)
    return axes
