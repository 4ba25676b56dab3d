"""Read sampling weights: how much of the population each row stands for."""

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.decisions import stop
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.outcome import MISSING_LABELS
from fewfold.errors import InputError, counted


def weighted_rows(columns: Columns, name: str | None, target: str) -> Columns:
    """The rows with a weight above 0. A row with 0 stands for nobody, and a blank is a stop."""
    if name is None:
        return columns
    frame, weights = columns.frame, _numbers(columns, name)
    if not (weights > 0).any():
        raise InputError(f'no row has a weight above 0 in "{name}". Check --weights.')
    labelled = columns.levels(frame.positions[target], MISSING_LABELS).codes >= 0
    notices = []
    if zeros := int((weights == 0).sum()):
        message = f'left out {counted(zeros, "row")} whose weight in "{name}" is 0.'
        notices.append(Notice("zero-weights", message, (name,), "action"))
    if (blank := np.isnan(weights) & labelled).any():
        first = int(blank.argmax())
        message = (
            f'"{name}" gives no weight for {counted(int(blank.sum()), "row")}, from row '
            f"{frame.rows[first] + 1}{frame.line(first)}."
        )
        fill = Remedy("they belong to the sample, fill in their weights", ())
        unless = "they are outside the sample, and are to be left out"
        notices.append(stop("blank-weights", message, (name,), fill, unless=unless))
    kept = columns.of_rows(weights > 0)
    kept.frame = kept.frame.noting(*notices)
    return kept


def read_weights(columns: Columns, name: str | None) -> Floats | None:
    """The weights of `weighted_rows`, with a mean of 1; or None where all are equal."""
    if name is None:
        return None
    weights = _numbers(columns, name)
    # Single precision drops the last digits, in which ten times the weights would differ.
    relative = (weights / weights.mean()).astype(np.float32).astype(np.float64)
    return np.maximum(relative, 1e-12) if np.ptp(relative) > 0 else None


def _numbers(columns: Columns, name: str) -> Floats:
    column = columns.frame.positions[name]
    weights = columns.numbers(np.array([column]), lambda _: "A weight must be one.")[:, 0]
    columns.refuse_infinite(column, weights)
    if (negative := weights < 0).any():
        remedy = "A weight says how many a row stands for. Fix the cell, or put 0 to leave it out."
        raise columns.refuse_cell(column, negative, "is a negative weight", remedy)
    return weights
