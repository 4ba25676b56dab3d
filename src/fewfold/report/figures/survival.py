"""Observed curves and calibration, by risk group."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from fewfold.diagnostics.risk_groups import SurvivalJson
from fewfold.report.figures.canvas import (
    AMBER,
    BLUE,
    DASHES,
    FONT,
    GREEN,
    GREY,
    MARKERS,
    PALE,
    RED,
    WIDTH,
    Plot,
    key,
    new_axes,
)
from fewfold.report.meaning import group_names
from fewfold.studies.text.numbers import moment
from fewfold.studies.text.wording import shortened

# For each number of groups, from low risk to high.
_COLOURS = ((BLUE,), (BLUE, RED), (BLUE, AMBER, RED), (BLUE, GREEN, AMBER, RED))
_CURVES, _AXIS, _LINE = 2.2, 0.48, 0.16  # Heights, in inches.


def survival_plots(found: SurvivalJson | None, target: str, rows: str) -> Iterator[Plot]:
    """The plots by risk group. `rows` says which were scored, as the start of a sentence."""
    if found is None:
        return
    curve, free, title = "Kaplan-Meier curve", "event-free", "Survival by risk group"
    if _competing(found):
        curve, free = "cumulative incidence (Aalen-Johansen)", "without any event, competing or not"
        title = "Cumulative incidence by risk group"
    caption = (
        f"{rows}, grouped by risk score, with each group's {curve}. The upright line is the "
        f"horizon. Below are the rows still followed and {free}: where those are few, a curve is "
        "unsure."
    )
    yield Plot("risk-groups", title, caption, partial(_curves, found, target))
    if any(group["observed"] for group in found["groups"]):
        caption = (
            f"Each group's observed risk of the event by the horizon ({found['estimator']}, with "
            "its 95% interval) against its mean predicted risk. On the diagonal, risks can be "
            "taken at their word."
        )
        title = f"Calibration at {shortened(target, 24)} = {moment(found['horizon'])}"
        paint, several = partial(_calibration, found), len(found["groups"]) > 1
        yield Plot("risk-calibration", title, caption, paint, telling=several)


def _competing(found: SurvivalJson) -> bool:
    return "competing" in found["everyone"]


def _curves(found: SurvivalJson, target: str) -> Axes:
    groups, ticks = found["groups"], found["ticks"]
    names, colours = group_names(len(groups)), _COLOURS[len(groups) - 1]
    bottom = _AXIS + _LINE * (len(groups) + 1)
    size = (WIDTH, _CURVES + bottom + 0.3)
    label, top = "share event-free", 1.0
    heights = [np.array(group["survival"]) for group in groups]
    if _competing(found):
        label, heights = "cumulative incidence", [1 - free for free in heights]
        top = min(1.1 * max(map(max, heights)), 1.0) or 1.0
    axes = new_axes(shortened(target, 34), label, size=size, left=0.8, bottom=bottom)
    axes.xaxis.set_label_coords(0.5, (0.19 - _AXIS) / _CURVES)

    def write(line: int, name: str, counts: list[int], colour: str) -> None:
        y = -(_AXIS + _LINE * (line + 0.5)) / _CURVES
        axes.text(-0.25, y, name, transform=axes.transAxes, color=colour, size=FONT - 1)
        under = axes.get_xaxis_transform()
        for tick, count in zip(ticks, counts, strict=False):
            axes.text(tick, y, f"{count:,}", transform=under, ha="center", size=FONT - 1)

    write(0, "Number at risk", [], GREY)
    for at, (group, name, colour) in enumerate(zip(groups, names, colours, strict=True)):
        axes.step(
            group["times"], heights[at], where="post", color=colour, ls=DASHES[at], label=name
        )
        write(at + 1, name, group["at_risk"], colour)
    axes.axvline(found["horizon"], color=PALE, lw=1.0, zorder=1)
    axes.set_xticks(ticks)
    axes.set(xlim=(0, 1.03 * found["everyone"]["times"][-1] or 1), ylim=(-0.03 * top, 1.03 * top))
    key(axes, 4)
    return axes


def _calibration(found: SurvivalJson) -> Axes:
    groups, top = found["groups"], 0.0
    axes = new_axes("predicted risk", "observed risk", size=(WIDTH, 3.5))
    styles = zip(group_names(len(groups)), _COLOURS[len(groups) - 1], MARKERS, strict=False)
    for group, (name, colour, marker) in zip(groups, styles, strict=True):
        if seen := group["observed"]:
            axes.vlines(group["predicted"], seen["low"], seen["high"], colour, linewidth=1.4)
            axes.plot(group["predicted"], seen["value"], marker, color=colour, ms=6, label=name)
            top = max(top, group["predicted"], seen["high"])
    top = min(1.1 * top, 1.0)
    axes.plot([0, top], [0, top], color=GREY, ls=":", lw=1.1)
    axes.set(xlim=(-0.03 * top, 1.03 * top), ylim=(-0.03 * top, 1.03 * top))
    key(axes, 4)
    return axes
