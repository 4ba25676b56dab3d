"""Each chosen feature's effect on the prediction."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from fewfold.diagnostics.effects import EffectJson
from fewfold.report.figures.canvas import BLUE, FONT, PALE, Plot, new_axes, text_width, tick_text
from fewfold.studies.result import Result
from fewfold.studies.text.labels import fact, labelled
from fewfold.studies.text.vocabulary import vocabulary
from fewfold.studies.text.vocabulary.classes import class_name
from fewfold.studies.text.wording import shortened

_WIDTH, _HEIGHT = 2.6, 2.2
_CAPTION = "What the model predicts as this feature changes, with the others held still."


def effect_plots(result: Result) -> Iterator[Plot]:
    """A plot of each feature's effect, all on one scale, so that a weak effect looks weak."""
    effects = result["effects"]["features"] if result["effects"] else []
    heights = [v for effect in effects for curve in _shown(effect) for v in curve]
    for at, effect in enumerate(effects, 1):
        limits = (min(heights), max(heights))
        curve = class_name(result, effect["curve"]) if result["classes"] else effect["curve"]
        label = vocabulary(result).effect_axis(curve, shortened(curve, 16))
        room = 18 if fact(effect["feature"], result, "label") else 22
        paint = partial(_effect, effect, labelled(effect["feature"], result, room), label, limits)
        title = f"Effect of {labelled(effect['feature'], result, 40)}"
        yield Plot(f"effect-{at}", title, _CAPTION, paint, telling=effect["span"] > 0)


def _shown(effect: EffectJson) -> list[list[float]]:
    """The curves to draw, the described one first. Of two classes, the other is its mirror."""
    others = [curve for name, curve in effect["predictions"].items() if name != effect["curve"]]
    return [effect["predictions"][effect["curve"]], *others * (len(others) > 1)]


def _effect(effect: EffectJson, name: str, label: str, limits: tuple[float, float]) -> Axes:
    grid = effect["grid"]
    if categorical := effect["direction"] is None:
        axes, places = _levels(name, label, [shortened(str(v), 12) for v in grid]), range(len(grid))
    else:
        axes = new_axes(name, label, size=(_WIDTH, _HEIGHT), top=0.1)
        axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]))
    x = np.array(places if categorical else grid, float)
    if effect["logged"] and not categorical:
        ticks = sorted({float(f"{v:.2g}") for v in x[[0, len(x) // 2, -1]]})
        axes.set_xscale("asinh", linear_width=np.abs(x[x != 0]).min(initial=np.abs(x).max() or 1))
        axes.set_xticks(ticks, [tick_text(tick) for tick in ticks])
        axes.minorticks_off()
    for at, curve in enumerate(_shown(effect)):
        colour, size = (PALE, 2.5) if at else (BLUE, 6 if categorical else 3)
        axes.plot(
            x, curve, "o" if categorical else "o-", color=colour, ms=size, zorder=2 + (not at)
        )
    margin = (limits[1] - limits[0]) * 0.05 or 0.05 * (abs(limits[0]) or 1.0)
    axes.set_ylim(limits[0] - margin, limits[1] + margin)
    return axes


def _levels(name: str, label: str, levels: list[str]) -> Axes:
    font = FONT - 1 if len(levels) <= 12 else FONT - 3
    room = text_width(levels, font)
    upright = (room + 0.05) * len(levels) > _WIDTH - 0.85
    extra = max(room - 0.1, 0) * upright
    axes = new_axes(name, label, size=(_WIDTH, _HEIGHT + extra), top=0.1, bottom=0.48 + extra)
    axes.set_xticks(range(len(levels)), levels, size=font, rotation=90 * upright)
    axes.set_xlim(-0.5, len(levels) - 0.5)
    return axes
