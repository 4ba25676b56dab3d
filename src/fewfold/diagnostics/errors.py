"""Error analysis, from the procedure's held-out predictions."""

from typing import NotRequired, TypedDict

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.assessment.estimate import finite
from fewfold.assessment.held_out import once_by_weight, once_each, pooled
from fewfold.data.kinds import CLASSIFICATION, REGRESSION
from fewfold.data.weighting import weighted_quantile
from fewfold.diagnostics.guard import for_kinds
from fewfold.ledger.records import Header, Ledger

_MOST_LISTED = 50
# A row whose class got more than this may be missed merely because the classes overlap.
_SUSPECT_PROBABILITY = 0.2
_FEWEST_UNITS = 5  # As in the warning "rare-class".


ClassJson = TypedDict(
    "ClassJson",
    {
        "class": str,
        "rows": int,
        "too_rare": bool | None,
        "recall": float | None,
        "precision": float | None,
        "f1": float | None,
        "predicted_as": list[float],
    },
)


MissedRow = TypedDict(
    "MissedRow",
    {
        "row": str,
        "class": str,
        "predicted": str,
        "missed": int,
        "held_out": int,
        "probability": float,
        "shown": NotRequired[dict[str, str]],
    },
)


class Missed(TypedDict):
    """The rows that were missed more often than not when held out.

    suspects: how many of them were missed every time and with confidence. They lead `rows`.
    rows: the worst, where there are many.
    """

    count: int
    suspects: int | None
    rows: list[MissedRow]


class ResidualRow(TypedDict):
    row: str
    truth: float
    predicted: float
    residual: float
    shown: NotRequired[dict[str, str]]


class _Shown(TypedDict, total=False):
    shown: dict[str, str]


class Residuals(TypedDict):
    mean: float
    quantiles: dict[str, float]
    worst_twentieth_share: float
    rows: list[ResidualRow]


def confusion(ledger: Ledger) -> Floats:
    """(true class, predicted class). A row held out several times is shared among its calls."""
    target, (rows, made) = ledger.header.target, pooled(ledger.resamples)
    counts = np.zeros((target.n_classes, target.n_classes))
    np.add.at(counts, (target.y[rows], made.values), once_by_weight(target, rows))
    return counts


@for_kinds(CLASSIFICATION)
def class_figures(ledger: Ledger) -> list[ClassJson]:
    header, counts = ledger.header, confusion(ledger)
    hits, true, called = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    with np.errstate(invalid="ignore"):
        recall, precision, f1 = hits / true, hits / called, 2 * hits / (true + called)
    return [
        {
            "class": str(label),
            "rows": int(header.target.counts[code]),
            "too_rare": bool(header.target.unit_counts[code] < _FEWEST_UNITS),
            "recall": finite(recall[code]),
            "precision": finite(precision[code]),
            "f1": finite(f1[code]),
            "predicted_as": counts[code].round(6).tolist(),
        }
        for code, label in enumerate(header.classes)
    ]


@for_kinds(CLASSIFICATION)
def missed_rows(ledger: Ledger) -> Missed:
    """The rows missed in most resamples. Of equals, the one given least chance comes first."""
    header, (rows, made) = ledger.header, pooled(ledger.resamples)
    assert made.scores is not None
    y, count = header.target.y, len(header.target)
    times = np.bincount(rows, minlength=count)
    wrong = made.values != y[rows]
    missed = np.bincount(rows[wrong], minlength=count)
    belief = np.bincount(rows, made.scores[np.arange(len(rows)), y[rows]], count)
    often = np.flatnonzero(2 * missed > times)
    chance, share = (belief[often] / times[often]).round(9), missed[often] / times[often]
    suspect = (share == 1) & (chance < _suspect_below(ledger)[y[often]])
    order = np.lexsort((chance, -share, ~suspect))
    listed: list[MissedRow] = [
        {
            "row": str(header.ids[row]),
            "class": str(header.classes[y[row]]),
            "predicted": str(
                header.classes[np.bincount(made.values[wrong & (rows == row)]).argmax()]
            ),
            "missed": int(missed[row]),
            "held_out": int(times[row]),
            "probability": float(belief[row] / times[row]),
            **_shown(header, row),
        }
        for row in often[order][:_MOST_LISTED]
    ]
    return {"count": len(often), "suspects": int(suspect.sum()), "rows": listed}


def _suspect_below(ledger: Ledger) -> Floats:
    """For each class, the probability under which one of its rows is missed with confidence.

    A class that the model mostly misses says nothing against its rows; nor does a probability
    that is low only because the class is rare.
    """
    target, counts = ledger.header.target, confusion(ledger)
    learnt = 2 * counts.diagonal() > counts.sum(axis=1)
    bars: Floats = learnt * np.minimum(_SUSPECT_PROBABILITY, target.totals / len(target) / 2)
    return bars


def mean_predictions(ledger: Ledger) -> tuple[Ints, Array, Array]:
    """For regression: the rows that were held out, their values and their mean predictions."""
    rows, made = pooled(ledger.resamples)
    seen, places = np.unique(rows, return_inverse=True)
    return seen, ledger.header.target.y[seen], np.bincount(places, made.values * once_each(rows))


@for_kinds(REGRESSION)
def residuals(ledger: Ledger) -> Residuals:
    """A summary of the held-out residuals, each the truth less the prediction."""
    rows, truth, predicted = mean_predictions(ledger)
    misses = truth - predicted
    worst = np.argsort(-np.abs(misses), kind="stable")
    target = ledger.header.target.take(rows)
    weights = target.row_weights[worst]
    squares, twentieth = weights * misses[worst] ** 2, weights.cumsum() - weights < len(rows) / 20
    return {
        "mean": float(np.average(misses, weights=target.weights)),
        "quantiles": residual_quantiles(misses, target.weights),
        "worst_twentieth_share": float(squares[twentieth].sum() / max(squares.sum(), 1e-300)),
        "rows": [
            {
                "row": str(ledger.header.ids[rows[at]]),
                "truth": float(truth[at]),
                "predicted": float(predicted[at]),
                "residual": float(misses[at]),
                **_shown(ledger.header, rows[at]),
            }
            for at in worst[:_MOST_LISTED]
        ],
    }


def residual_quantiles(misses: Floats, weights: Floats | None) -> dict[str, float]:
    levels = (0.05, 0.25, 0.5, 0.75, 0.95)
    return {f"{q:g}": float(weighted_quantile(misses, q, weights, "linear")) for q in levels}


def _shown(header: Header, row: int) -> _Shown:
    cells = {name: texts[row] for name, texts in header.shown.items()}
    return {"shown": cells} if cells else {}
