"""The held-out predictions: their curves, confusion and residuals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap

from fewfold.arrays import Array
from fewfold.diagnostics.calibration import (
    CalibrationBin,
    Curves,
    DecisionCurve,
    PrecisionRecall,
    RocCurve,
)
from fewfold.diagnostics.errors import mean_predictions
from fewfold.diagnostics.validation import ConfusionRow, TestDetails
from fewfold.ledger.records import Header, Ledger, Tested
from fewfold.report.figures.canvas import (
    BLUE,
    COLOURS,
    DASHES,
    FONT,
    GREY,
    INK,
    PALE,
    RED,
    WIDTH,
    Plot,
    key,
    new_axes,
    text_width,
)
from fewfold.report.figures.survival import survival_plots
from fewfold.studies.result import Result
from fewfold.studies.text.wording import shortened

_SQUARE = (WIDTH, 3.3)
_MOST_NAMED_CURVES = 6
_MOST_CLASSES = 25
_MOST_POINTS = 800
_BY_WEIGHT = ". Each counts by its weight, and the weights average 1"
_AVERAGED = " It is a mean over small held-out parts, so read no sensitivity off it."
# For a commoner class, precision and recall tell what the ROC curve does.
_RARE = 0.25
_SHADES = LinearSegmentedColormap.from_list("shades", ["#FFFFFF", "#6FB1DA"])


def prediction_plots(result: Result, ledger: Ledger) -> Iterator[Plot]:
    found = result["diagnostics"]
    yield from _curve_plots(found, result["positive"], _AVERAGED)
    if found["residuals"]:
        points = mean_predictions(ledger)[1:]
        yield from _number_plots(result["target"], *points, "mean held-out prediction")


def confusion_plots(result: Result) -> Iterator[Plot]:
    rows = "Held-out rows by true and predicted class, averaged over repeats"
    rows += _BY_WEIGHT * ("weights" in result)
    yield from _confusion_plots(result["diagnostics"]["classes"], rows)


def test_table_plots(details: TestDetails, header: Header, tested: Tested) -> Iterator[Plot]:
    """The same figures for a test table, under names that begin with "test-"."""
    rows = "Test rows by true and predicted class" + _BY_WEIGHT * ("weights" in details)
    found = [
        *_curve_plots(details, header.facts["positive"], ""),
        *_confusion_plots(details["confusion"], rows),
        *survival_plots(details["survival"], header.target_name, "Test rows"),
    ]
    if details["residuals"]:
        points = tested.target.y, tested.predictions.values
        found += _number_plots(header.target_name, *points, "prediction")
    for plot in found:
        yield replace(plot, name=f"test-{plot.name}", title=f"{plot.title}, test table")


def _curve_plots(found: Curves, positive: str | None, averaged: str) -> Iterator[Plot]:
    if found["roc"]:
        subject = f'for "{positive}"' if positive else "for each class against the rest"
        caption = (
            f"Rows found against false alarms {subject}, as the cut-off moves. The diagonal is "
            f"chance.{averaged}"
        )
        yield Plot("roc", "ROC curve", caption, partial(_roc, found["roc"]))
    if curve := found["precision_recall"]:
        caption = (
            f'How many of the rows flagged are truly "{positive}" (precision), against how many '
            "of that class are found (recall), as the cut-off moves. The dotted line is chance."
        )
        paint, rare = partial(_precision, curve), curve["share"] < _RARE
        yield Plot("precision-recall", "Precision and recall", caption, paint, telling=rare)
    if found["calibration"] and "interval" in found["calibration"][0]:
        caption = (
            "Rows grouped by their predicted rate, against the rate that was observed in each "
            "group, with its 95% interval. On the diagonal, predictions can be taken at their word."
        )
        paint, several = partial(_rates, found["calibration"]), len(found["calibration"]) > 1
        yield Plot("calibration", "Observed and expected", caption, paint, telling=several)
    elif found["calibration"]:
        subject = f'"{positive}"' if positive else "the predicted class"
        caption = (
            f"How often {subject} was the truth, by the probability given to it. On the diagonal, "
            "probabilities can be taken at their word. Larger dots hold more rows."
        )
        paint, several = partial(_calibration, found["calibration"]), len(found["calibration"]) > 1
        yield Plot("calibration", "Calibration", caption, paint, telling=several)
    if decisions := found["decision_curve"]:
        chance = "risk by the horizon" if positive is None else f'probability of "{positive}"'
        caption = (
            f"The gain from treating the rows whose {chance} passes a threshold: those rightly "
            "treated, less a charge for the others. The model helps where it lies above both other "
            "lines, if the outcome is as common as here."
        )
        yield Plot("decision-curve", "Decision curve", caption, partial(_decisions, decisions))


def _number_plots(name: str, truth: Array, predicted: Array, what: str) -> Iterator[Plot]:
    sample = f", for {_MOST_POINTS} rows at random" * (len(truth) > _MOST_POINTS)
    paint = partial(_scatter, name, truth, predicted)
    caption = f"Each row's {what}{sample}. The diagonal is perfect."
    yield Plot("predictions", "Truth and prediction", caption, partial(paint, residual=False))
    caption = (
        "Truth less prediction. A bend shows something that the model misses. A funnel shows "
        "errors that grow with the prediction."
    )
    yield Plot("residuals", "Residuals", caption, partial(paint, residual=True))


def _confusion_plots(classes: Sequence[ConfusionRow] | None, rows: str) -> Iterator[Plot]:
    if classes:
        largest = f" The {_MOST_CLASSES} largest classes." * (len(classes) > _MOST_CLASSES)
        caption = f"{rows}. Shading is the share of the true class.{largest}"
        yield Plot("confusion", "Confusion matrix", caption, partial(_confusion, classes))


def _precision(curve: PrecisionRecall) -> Axes:
    axes = new_axes("recall", "precision", size=_SQUARE, top=0.1)
    axes.axhline(curve["share"], color=GREY, ls=":", lw=1.1)
    precision = curve["precision"]
    axes.step([0, *curve["recall"]], [precision[0], *precision], where="pre", color=BLUE)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    return axes


def _decisions(curve: DecisionCurve) -> Axes:
    axes = new_axes("threshold probability", "net benefit", size=_SQUARE)
    axes.plot(curve["threshold"], curve["model"], color=BLUE, label="model", zorder=3)
    axes.plot(curve["threshold"], curve["treat_all"], color=RED, ls="--", label="treat all")
    axes.axhline(0, color=GREY, ls=":", lw=1.1, label="treat none")
    top = max(*curve["model"], *curve["treat_all"], 1e-3)
    axes.set(xlim=(0, 1), ylim=(-0.25 * top, 1.08 * top))
    key(axes)
    return axes


def _unit_square(xlabel: str, ylabel: str) -> Axes:
    axes = new_axes(xlabel, ylabel, size=_SQUARE, top=0.1)
    axes.plot([0, 1], [0, 1], color=GREY, ls=":", lw=1.1)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    return axes


def _roc(curves: list[RocCurve]) -> Axes:
    axes = _unit_square("false positive rate", "true positive rate")
    lines = [np.column_stack([c["false_positive_rate"], c["true_positive_rate"]]) for c in curves]
    named = len(lines) if len(lines) <= _MOST_NAMED_CURVES else 3
    rest = LineCollection(lines[named:], colors=PALE, linewidths=0.7, zorder=1.5)
    axes.add_collection(rest, autolim=False)
    styles = zip(lines[:named], COLOURS, DASHES, strict=False)
    handles = [axes.plot(*line.T, color=colour, ls=dash)[0] for line, colour, dash in styles]
    # A no-break space keeps a name that starts with an underscore in the legend.
    labels = [f"\xa0{shortened(curve['class'], 20)}" for curve in curves[:named]]
    if named < len(lines):
        axes.legend([*handles, rest], [*labels, "\xa0smaller classes"], loc="lower right")
    elif len(lines) > 1:
        axes.legend(handles, labels, loc="lower right", labelspacing=0.3)
    return axes


def _calibration(bins: list[CalibrationBin]) -> Axes:
    axes = _unit_square("predicted probability", "observed share")
    x, y, rows = np.array([(b["predicted"], b["observed"], b["rows"]) for b in bins]).T
    axes.plot(x, y, color=BLUE, lw=1.1)
    axes.scatter(x, y, 10 + 90 * rows / rows.max(), BLUE, zorder=3, clip_on=False)
    return axes


def _rates(bins: list[CalibrationBin]) -> Axes:
    axes = new_axes("predicted rate", "observed rate", size=_SQUARE, top=0.1)
    x, y, low, high = np.array([(b["predicted"], b["observed"], *b["interval"]) for b in bins]).T
    top = 1.05 * max(x.max(), np.minimum(high, 2 * y).max())
    axes.plot([0, top], [0, top], color=GREY, ls=":", lw=1.1)
    axes.vlines(x, low, high, color=BLUE, lw=1.1)
    axes.plot(x, y, "o", color=BLUE, ms=4)
    axes.set(xlim=(0, top), ylim=(0, top))
    return axes


def _scatter(target: str, truth: Array, predicted: Array, residual: bool) -> Axes:
    shown = np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS]
    truth, predicted = truth[shown], predicted[shown]
    name = shortened(target, 24)
    axes = new_axes(f"predicted {name}", "residual" if residual else name, size=_SQUARE, top=0.1)
    heights = truth - predicted if residual else truth
    axes.plot(predicted, heights, "o", color=BLUE, alpha=0.45, mew=0, ms=4)
    reach = np.array([predicted.min(), predicted.max()])
    axes.plot(reach, reach * (not residual), color=INK, ls=":", lw=1.1)
    return axes


def _confusion(classes: Sequence[ConfusionRow]) -> Axes:
    shown = np.sort(np.argsort([-c["rows"] for c in classes], kind="stable")[:_MOST_CLASSES])
    counts = np.array([c["predicted_as"] for c in classes])
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9))[np.ix_(shown, shown)]
    counts = counts[np.ix_(shown, shown)]
    axes, font = _grid([shortened(classes[code]["class"], 20) for code in shown], counts.max())
    edges = np.arange(len(shown) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap=_SHADES, vmin=0, vmax=1, ec="#ECEEF1", lw=0.4)
    for row, column in np.argwhere(counts >= (0.5 if len(shown) > 4 else 0)):
        text = f"{counts[row, column] + 1e-9:.0f}"
        axes.text(column, row, text, ha="center", va="center", size=font)
    axes.invert_yaxis()
    return axes


def _grid(labels: list[str], largest: float) -> tuple[Axes, float]:
    """Square axes with the labels on both sides, and a font size that fits the cells."""
    font = FONT if len(labels) <= 10 else FONT - 1.5
    room = text_width(labels, font)
    side = max(min(WIDTH - room - 0.5, 0.8 * len(labels), 2.4), 0.2 * len(labels))
    slanted = room + 0.05 > side / len(labels)
    left, bottom = room + 0.38, 0.72 * room + 0.46 if slanted else 0.48
    width = max(left + side + 0.1, WIDTH)
    size, right = (width, side + bottom + 0.1), width - left - side
    axes = new_axes("predicted", "true", size=size, left=left, right=right, top=0.1, bottom=bottom)
    axes.set_xticks(range(len(labels)), labels, size=font)
    for label in axes.get_xticklabels() if slanted else ():
        label.set(rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(labels)), labels, size=font)
    axes.tick_params(length=0)
    axes.grid(False)
    return axes, min(font, 72 * side / len(labels) / (0.68 * len(f"{largest:.0f}")))
