"""Read sampling weights: how much of the population each row stands for."""

from dataclasses import replace

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.decisions import action, stop
from fewfold.data.io.frame import Frame
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.outcome import MISSING_LABELS
from fewfold.data.task import Task
from fewfold.errors import InputError, counted
from fewfold.options import Reading, Roles


def with_file_weights(frame: Frame, roles: Roles, reading: Reading) -> tuple[Frame, Roles]:
    """The roles with the weights that the file gave its rows; or else the frame without those."""
    if frame.weights is None:
        return frame, roles
    unless = "each row is to count once"
    if roles.weights is None and "row-weights" not in reading.accept:
        if roles.event is None:
            done = action("row-weights", "weighted the rows as the ARFF file says.", (), unless)
            return frame.noting(done), replace(roles, weights=frame.weights)
        message = "the ARFF file gives its rows weights, which the survival models cannot take."
        frame = frame.noting(stop("row-weights", message, (), unless=unless))
    return frame.take_columns(np.flatnonzero(np.array(frame.names) != frame.weights)), roles


def weights_of_test(frame: Frame, reading: Reading, task: Task) -> tuple[Frame, str | None]:
    """The test table's own column of weights. A stop if only the study has any."""
    name = task.table.schema.conventions.weights
    if found := name and frame.find(name):
        return frame, found
    frame, roles = with_file_weights(
        frame, Roles(event=task.table.schema.conventions.event), reading
    )
    if roles.weights is None and task.target.weights is not None:
        message = f'there is no column "{name}", whose weights the study used.'
        add = Remedy("these rows have weights of their own, add them in that column", ())
        unless = "they are a plain random sample of the population"
        frame = frame.noting(stop("unweighted-test", message, (), add, unless=unless))
    return frame, roles.weights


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
    remedy = "A weight says how many a row stands for. Fix the cell, or put 0 to leave it out."
    return columns.not_negative(name, "weight", "Fix the cell.", remedy)
