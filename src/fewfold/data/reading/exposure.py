"""Read the exposure: the time or size over which each row's count was made."""

from typing import Any

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.conventions import Conventions
from fewfold.data.decisions import stop
from fewfold.data.io.frame import Frame
from fewfold.data.notice import Notice, Remedy
from fewfold.data.reading.columns import Columns
from fewfold.data.reading.naming import attached, find_column, is_name
from fewfold.data.summary import FEWEST_ODD_ROWS
from fewfold.errors import InputError, counted

# Weeks and days differ by more than this, as do any two common units.
OTHER_UNIT = 5


def exposed_rows(columns: Columns, name: str | None, target: str) -> Columns:
    """The rows with an exposure above 0. Nothing can be counted in the others."""
    if name is None:
        return columns
    frame, exposure = columns.frame, _numbers(columns, name)
    counts = columns.numbers(np.array([frame.positions[target]]), lambda _: "Fix the cell.")[:, 0]
    if (impossible := (exposure == 0) & (counts > 0)).any():
        remedy = f"Give the exposure unrounded, or leave such rows out with --where '{name}!=0'."
        fault = f'is no exposure, yet "{target}" is above 0'
        raise columns.refuse_cell(frame.positions[name], impossible, fault, remedy)
    if not (exposure > 0).any():
        raise InputError(f'no row has an exposure above 0 in "{name}". Check --exposure.')
    kept = columns.of_rows(exposure > 0)
    if lost := int((~(exposure > 0) & ~np.isnan(counts)).sum()):
        message = f'left out {counted(lost, "row")} whose exposure in "{name}" is 0 or blank.'
        kept.frame = kept.frame.noting(Notice("no-exposure", message, (name,), "action"))
    return kept


def read_exposure(columns: Columns, name: str | None) -> Floats | None:
    """Each row's exposure, which must be there."""
    if name is None:
        return None
    exposure = _numbers(columns, name)
    if (blank := np.isnan(exposure)).any():
        remedy = "Fill it in. An exposure of 1 gives the count for each unit."
        raise columns.refuse_cell(columns.frame.positions[name], blank, "is no exposure", remedy)
    return exposure


def usual_exposure(columns: Columns, name: str | None) -> tuple[float, ...]:
    """The lower and the upper quartile; nothing without an exposure."""
    exposure = read_exposure(columns, name)
    return () if exposure is None else tuple(np.quantile(exposure, [0.25, 0.75]).tolist())


def find_exposure(frame: Frame, given: Any, conventions: Conventions) -> tuple[Frame, str | None]:
    """New rows with their exposure, and its column: that `given`, or else named as the study's."""
    if conventions.exposure is None:
        if given is not None:
            raise InputError("the study had no exposure, so its model takes none. Leave it out.")
        return frame, None
    if given is not None:
        return (
            (frame, find_column(frame, given))
            if is_name(given)
            else attached(frame, given, "exposure")
        )
    if (name := frame.find(conventions.exposure)) is None:
        raise InputError(
            f'the model needs each row\'s exposure, "{conventions.exposure}", which the table '
            "lacks. Add that column, or name another with --exposure. An exposure of 1 gives the "
            "count for each unit."
        )
    return frame, name


def unit_notices(
    exposure: Floats | None, name: str | None, then: Conventions
) -> tuple[Notice, ...]:
    """A stop for new exposures in another unit. One value throughout was chosen on purpose."""
    if exposure is None or name is None or len(exposure) < FEWEST_ODD_ROWS or not np.ptp(exposure):
        return ()
    (low, high), now = then.usual_exposure, float(np.median(exposure))
    if low / OTHER_UNIT <= now <= high * OTHER_UNIT:
        return ()
    message = (
        f'the exposure "{name}" has a median of {now:,.3g}, where half of the training rows lay '
        f"between {low:,.3g} and {high:,.3g}. Every expected count is in proportion to it."
    )
    convert = Remedy("it is in another unit, convert it to the study's", ())
    return (stop("other-scale", message, (name,), convert, unless="the unit is the same"),)


def _numbers(columns: Columns, name: str) -> Floats:
    remedy = "Give the time or size itself, and not its logarithm."
    return columns.not_negative(name, "exposure", "An exposure must be one.", remedy)
