"""Each feature's adjusted effect against its p-value."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from fewfold.arrays import Array, Bools, Floats, Ints
from fewfold.diagnostics.discoveries import association_table
from fewfold.ledger.records import Ledger
from fewfold.report.figures.canvas import BLUE, FONT, INK, PALE, RED, Plot, new_axes
from fewfold.studies.result import Result
from fewfold.studies.text.labels import labelled

_FEWEST_FEATURES, _CELLS, _MOST_NAMED, _LONGEST_NAME = 10, 70, 5, 16


def volcano_plots(result: Result, ledger: Ledger) -> Iterator[Plot]:
    found, table = result["associations"], association_table(ledger)
    if found and table and found["tested"] >= _FEWEST_FEATURES:
        chosen = result["model"]["features"]
        chosen = chosen if len(chosen) < result["features"] else []
        caption = (
            f"Each point is a feature, tested without the others. Blue ones pass a false-discovery "
            f"rate of {found['fdr']:g}{', and ringed ones are in the model' * bool(chosen)}."
        )
        paint = partial(_volcano, result, table, found["fdr"], chosen)
        title = "Effects and p-values (volcano plot)"
        yield Plot("volcano", title, caption, paint, telling=found["discoveries"] > 0)


def _volcano(result: Result, table: Mapping[str, Array], rate: float, chosen: list[str]) -> Axes:
    known = np.isfinite(table["p_value"] + table["standardised"])
    x, names = table["standardised"][known], table["feature"][known]
    y = -np.log10(np.maximum(table["p_value"][known], 1e-300))
    passed, ringed = table["fdr"][known] <= rate, np.isin(names, chosen)
    axes = new_axes("effect, in standard deviations", "-log10 of the p-value")
    for members, colour in ((~passed, PALE), (passed, BLUE)):
        shown = _one_in_each_cell(x, y, members)
        axes.plot(x[shown], y[shown], "o", color=colour, markersize=2.6, markeredgewidth=0)
    axes.plot(x[ringed], y[ringed], "o", color=RED, markersize=5.5, markerfacecolor="none")
    reach, top = 1.08 * float(np.abs(x).max(initial=1e-9)), 1.08 * float(y.max(initial=1.0))
    axes.set(xlim=(-reach, reach), ylim=(0, top))
    taken: list[float] = []
    for at in np.flatnonzero(passed)[:_MOST_NAMED]:
        if all(abs(y[at] - other) > 0.06 * top for other in taken):
            taken.append(y[at])
            name, inward = labelled(str(names[at]), result, _LONGEST_NAME), -1 if x[at] > 0 else 1
            place = {"xytext": (6 * inward, 0), "ha": "left" if inward > 0 else "right"}
            style = {"textcoords": "offset points", "va": "center", "size": FONT - 1, "color": INK}
            axes.annotate(name, (x[at], y[at]), **place, **style)  # type: ignore[arg-type]
    return axes


def _one_in_each_cell(x: Floats, y: Floats, members: Bools) -> Ints:
    """The points to draw: one of any that would hide each other, which keeps the page small."""
    cells = [np.rint(_CELLS * (v - v.min()) / (np.ptp(v) or 1.0))[members] for v in (x, y)]
    return np.flatnonzero(members)[np.unique(np.column_stack(cells), axis=0, return_index=True)[1]]
