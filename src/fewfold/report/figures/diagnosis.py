"""The learning curve, flexibility, boosting and distances."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from fewfold.diagnostics.distances import HISTOGRAM_EDGES, DistancesJson
from fewfold.diagnostics.learning_curve import PointJson
from fewfold.diagnostics.remedies import ValidationCurveJson
from fewfold.errors import counted
from fewfold.report.figures.canvas import (
    BLUE,
    FONT,
    RED,
    WIDTH,
    Plot,
    ends,
    key,
    log_x,
    new_axes,
    text_width,
)
from fewfold.studies.result import Result
from fewfold.studies.text.wording import measure_name, metric_name, shortened

_MOST_STEPS_IN_A_ROW = 7
# With fewer features than this, rows are not all about equally far apart.
_FEWEST_TO_CROWD = 30


def diagnosis_plots(result: Result) -> Iterator[Plot]:
    found, error = result["diagnostics"], metric_name(result["diagnostics"]["error"])
    fitted = bool(result["model"]["features"])
    if learning := found["learning_curve"]:
        caption = (
            "The whole procedure, selection included, rerun on fewer rows. If the held-out score "
            "is still improving at the right, more rows should help."
        )
        paint = partial(_learning, learning["points"], shortened(measure_name(result), 34))
        telling = fitted and len(learning["points"]) > 1
        yield Plot("learning-curve", "Learning curve", caption, paint, telling=telling)
    if curve := found["flexibility"]:
        caption = (
            f"The learner {curve['learner']} on {_extent(curve)}, from its "
            "simplest form to its freest. Both lines high is bias; a wide gap is variance."
        )
        paint = partial(_flexibility, curve, error)
        telling = fitted and len(curve["steps"]) > 1
        yield Plot("flexibility", "Flexibility", caption, paint, telling=telling)
    if found["remedies"] and (curve := found["remedies"]["boosting"]):
        caption = f"AdaBoost on {_extent(curve)}, round by round."
        paint = partial(_boosting, curve, error)
        first, last = curve["held_out"][0], curve["held_out"][-1]
        helped = first is not None and last is not None and last < first
        yield Plot("boosting", "Boosting", caption, paint, telling=helped)
    if (shape := found["dimensionality"]) and shape["distances"]:
        caption = (
            "Distances between pairs of rows, relative to their mean. The narrower the peak, the "
            "less a nearest neighbour differs from any other row."
        )
        paint = partial(_distances, shape["distances"], shape["distances_on_chosen"])
        crowded = result["features"] >= _FEWEST_TO_CROWD
        yield Plot("distances", "Distances between rows", caption, paint, telling=crowded)


def _extent(curve: ValidationCurveJson) -> str:
    return f"{counted(curve['features'], 'feature')} and {curve['training_rows']:,} rows"


def _pair(axes: Axes, x: Sequence[float], training: object, held_out: object) -> Axes:
    axes.plot(x, np.array(held_out, float), "o-", color=BLUE, label="held out", zorder=3)
    axes.plot(x, np.array(training, float), "s--", color=RED, label="training")
    key(axes)
    return axes


def _errors(axes: Axes, x: Sequence[float], training: object, held_out: object) -> Axes:
    """Plot training and held-out errors from zero, so that a small difference looks small."""
    axes.update_datalim([(x[0], 0.0)])
    return _pair(axes, x, training, held_out)


def _learning(points: list[PointJson], metric: str) -> Axes:
    axes, rows = new_axes("training rows", metric), [point["rows"] for point in points]
    value, low, high = ends([point["estimate"] for point in points])
    axes.fill_between(rows, low, high, color=BLUE, alpha=0.13, linewidth=0)
    return _pair(axes, rows, [point["training"] for point in points], value)


def _flexibility(curve: ValidationCurveJson, error: str) -> Axes:
    """Plot a validation curve.

    Steps read "name value, name value". The names go under the axis, the values on it.
    """
    parts = [[part.rpartition(" ") for part in step.split(", ")] for step in curve["steps"]]
    labels = [shortened(", ".join(part[2] for part in step), 16) for step in parts]
    title = shortened(", ".join(part[0] for part in parts[-1]), 44)
    room = text_width(labels, FONT - 1)
    upright = room * len(labels) > WIDTH - 1.0
    axes = new_axes(title, error, bottom=0.34 + room if upright else 0.48)
    axes.set_xticks(range(len(labels)), labels, size=FONT - 1, rotation=90 * upright)
    # With two hyperparameters, the line breaks where the second starts over.
    cuts = [at for at in range(1, len(parts)) if parts[at][:-1] != parts[at - 1][:-1]]
    x, training, held_out = (
        np.insert(np.array(values, float), cuts, np.nan).tolist()
        for values in (range(len(labels)), curve["training"], curve["held_out"])
    )
    return _errors(axes, x, training, held_out)


def _boosting(curve: ValidationCurveJson, error: str) -> Axes:
    axes, rounds = new_axes("rounds", error), [int(step) for step in curve["steps"]]
    log_x(axes, rounds, _MOST_STEPS_IN_A_ROW)
    return _errors(axes, rounds, curve["training"], curve["held_out"])


def _distances(everything: DistancesJson, chosen: DistancesJson | None) -> Axes:
    axes = new_axes("distance / mean distance", "share of pairs")
    label = f"all {everything['features']:,}"
    axes.stairs(everything["histogram"], HISTOGRAM_EDGES, fill=True, fc="#A9CFE5", label=label)
    if chosen:
        label = f"{chosen['features']:,} selected"
        axes.stairs(chosen["histogram"], HISTOGRAM_EDGES, color=RED, lw=1.4, label=label)
    key(axes)
    return axes
