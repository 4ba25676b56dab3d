"""Scale each row's counts to a common sum."""

import re
from dataclasses import replace

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.decisions import stop
from fewfold.data.io.frame import Frame
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.values import feature_values, refuse_infinite
from fewfold.data.table import Matrix, Normalisation, Table, blocks
from fewfold.errors import InputError, counted, quoted


def normalised(
    table: Table, columns: Columns, scaled: Bools, file: str | None = None
) -> tuple[Table, list[Notice]]:
    """Scale these features, in place, to the rows' median total, so that counts keep their size.

    file: the name of the joined file that has them, if any.
    """
    schema = table.schema
    names = tuple(schema.names[j] for j in np.flatnonzero(scaled))
    if len(names) < 2:
        raise InputError(
            "--normalise total needs at least two numeric features that are neither binary nor "
            f"--raw, but {quoted([file]) if file else 'the table'} has {len(names)}. Leave it out."
        )
    summed = np.array([columns.frame.positions[name] for name in names])
    totals, notices = row_totals(columns, summed, "exempt the column with --raw")
    notices = [_empty_rows_stop(found.message, columns.frame, totals == 0) for found in notices]
    total = float(f"{np.median(totals[totals > 0]):.3g}")
    scale_rows(table.values, scaled, totals, total)
    now = Table.of(table.values, schema.names).schema
    schema = replace(schema, low=now.low, high=now.high)
    scaling = Normalisation(names, total, scaled, file)
    if file is None:
        return Table(table.values, replace(schema, normalisation=scaling)), notices
    scalings = (*schema.joined_normalisations, scaling)
    return Table(table.values, replace(schema, joined_normalisations=scalings)), notices


def _empty_rows_stop(finding: str, frame: Frame, empty: Bools) -> Notice:
    """A stop for samples without a single count, which have usually failed."""
    remedy = Remedy("they are failed samples, delete them from the table", ())
    if frame.id_name in frame.positions:
        cells = frame.text(frame.positions[str(frame.id_name)]).cells
        ids = list(dict.fromkeys(cells[empty]))
        if not np.isin(cells[~empty], ids).any() and all(re.fullmatch('[^,"]+', k) for k in ids):
            condition = f"{frame.id_name}!={','.join(ids)}"
            remedy = Remedy("they are failed samples", ("--where", condition))
    return stop("zero-total", finding, (), remedy, unless="those zeros are true counts")


def row_totals(columns: Columns, summed: Ints, remedy: str) -> tuple[Floats, list[Notice]]:
    """Each row's sum over these columns, to which a blank adds nothing."""
    frame = columns.frame
    stray = "--normalise adds this column up. Fix the cell, or name the word with --missing."
    values = feature_values(columns, summed, {}, lambda _: stray)
    counts = Table.of(values, tuple(frame.names[j] for j in summed.tolist()))
    refuse_infinite(columns, summed, counts)
    if len(negative := np.flatnonzero(counts.schema.low < 0)[:1]):
        wrong = counts.dense(features=negative)[:, 0] < 0
        advice = f"--normalise total needs counts or amounts. Fix the cell, or {remedy}."
        raise columns.refuse_cell(int(summed[negative[0]]), wrong, "is negative", advice)
    np.nan_to_num(values if isinstance(values, np.ndarray) else values.data, copy=False)
    totals: Floats = values.sum(axis=1)
    if totals.all():
        return totals, []
    empty, file = frame.rows[totals == 0], frame.file_of(counts.schema.names[0])
    if file and len(empty := file.rows[empty][file.rows[empty] >= 0]) == 0:
        return totals, []
    where = f' of "{file.name}"' if file else ""
    message = (
        f"{counted(len(empty), 'row has', 'rows have')} no counts at all, from row {empty[0] + 1}"
        f"{where}, so --normalise could not scale them."
    )
    return totals, [Notice("zero-total", message)]


def scale_rows(values: Matrix, scaled: Bools, totals: Floats, total: float) -> None:
    """Scale each row's `scaled` columns, in place, from its own total to `total`."""
    factors = total / np.where(totals > 0, totals, total)
    if isinstance(values, np.ndarray):
        for block in blocks(*values.shape):
            values[block] *= np.where(scaled, factors[block, None], 1.0)
    else:
        values.data *= np.where(scaled[values.indices], factors.repeat(np.diff(values.indptr)), 1.0)
