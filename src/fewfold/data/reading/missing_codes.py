"""Numbers such as -999 that stand for a blank, found without being named."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.decisions import action, is_accepted
from fewfold.data.notice import Notice
from fewfold.data.table import Table, blocks
from fewfold.errors import counted, listed, quoted

Codes: TypeAlias = Mapping[str, tuple[float, ...]]

_NINES = 10.0 ** np.arange(1, 10) - 1
_USUAL = np.array([*-_NINES, *_NINES[1:], -99.9, -99.99, -999.9, -999.99, 99.9, 999.9, 9999.9])
# Surveys put "refused" and "don't know" just below the nines, or write them as sevens and eights.
_COMPANIONS = re.compile(r"-?(9*[678]|7{2,}|8{2,})")
# A code lies this many times the other values' range beyond them.
_GAP = 3
# Now and then a true outlier is 99 or 999. It takes this many to rule that out, or the same code
# in a table so narrow that it has few outliers at all.
_FEWEST_CELLS, _NARROW, _LARGEST_BY_CHANCE = 3, 50, 999
_FEWEST_OTHERS = 10


def find_codes(table: Table, accept: Sequence[str], known: Sequence[float] = ()) -> Codes:
    """By feature, the codes that are blanks there. `known` are codes already, as in the target.

    A code is a blank in every column that could not truly hold it, so that new rows may use it.
    """
    schema = table.schema
    numeric = np.ones(table.n_features, bool)
    numeric[list(schema.levels)] = False
    if accept:
        numeric[[is_accepted("missing-codes", [name], accept) for name in schema.names]] = False
    low, high = schema.low.copy(), schema.high.copy()
    suspects = np.flatnonzero(numeric & (np.isin(low, _USUAL) | np.isin(high, _USUAL)))
    signed = bool(((low < 0) & ~np.isin(low, _USUAL)).sum() > _NARROW)
    cells: dict[float, int] = dict.fromkeys(known, _FEWEST_CELLS)
    for block in blocks(len(suspects), table.n_rows):
        for j, column in zip(suspects[block], table.dense(features=suspects[block]).T, strict=True):
            low[j], high[j], found = _codes_in(
                column[~np.isnan(column)], table.n_features > _NARROW, signed
            )
            for code, count in found.items():
                cells[code] = max(cells.get(code, 0), count)
    sure = sorted(code for code, count in cells.items() if count >= _FEWEST_CELLS)
    beyond = [numeric & _cannot_hold(code, low, high) for code in sure]
    return {
        schema.names[j]: tuple(code for code, at in zip(sure, beyond, strict=True) if at[j])
        for j in np.flatnonzero(np.any(beyond, axis=0)).tolist()
    }


def _codes_in(cells: Floats, wide: bool, signed: bool) -> tuple[float, float, dict[float, int]]:
    """The range of a column without its codes, and each code's weight of evidence, in cells.

    wide, signed: whether the table has many columns, and many with true values below 0.
    """
    values, counts = np.unique(cells, return_counts=True)
    coded = np.zeros(len(values), bool)
    for ends in (range(len(values)), range(len(values) - 1, -1, -1)):
        if values[ends[0]] in _USUAL:
            for at in ends:
                if not _goes_with(values[at], values[ends[0]]):
                    break
                coded[at] = True
    others = values[~coded]
    if len(others) < 2 or counts[~coded].sum() < _FEWEST_OTHERS:
        return values[0], values[-1], {}
    low, high = others[0], others[-1]
    coded &= _cannot_hold(values, low, high)
    long_tail = high - np.median(cells[(cells >= low) & (cells <= high)]) > 0.8 * (high - low)
    by_chance = np.where(values > 0, long_tail or wide, signed) & (
        abs(values) <= _LARGEST_BY_CHANCE
    )
    weights = np.where(by_chance, counts, _FEWEST_CELLS)
    true = values[~coded]
    return (
        true[0],
        true[-1],
        dict(zip(values[coded].tolist(), weights[coded].tolist(), strict=True)),
    )


def _goes_with(value: float, code: float) -> bool:
    """Whether a value is a code too, and at least as long as the next shorter one."""
    if value in _USUAL:
        return value * code > 0
    alike = len(f"{value:.10g}") == len(f"{code:.10g}")
    return alike and bool(_COMPANIONS.fullmatch(f"{value:.10g}"))


def _cannot_hold(code: Floats | float, low: Floats | float, high: Floats | float) -> Bools:
    """Far outside the range; or well below 0, where all else is 0 or more."""
    gap = np.maximum(low - code, code - high)
    far = (gap > _GAP * (high - low)) & (high > low)
    return np.asarray(far | ((code <= -99) & (low >= 0)))


def blank_codes(table: Table, codes: Codes) -> tuple[Table, dict[str, Floats]]:
    """Make them blanks, in place. Also gives the cells that were codes, by feature."""
    names, values, found = table.schema.names, table.values, {}
    ends = np.stack([table.schema.low, table.schema.high], axis=1)
    for j, name in enumerate(names if codes else ()):
        if name in codes and any(end in codes[name] for end in ends[j]):
            column: Ints | tuple[slice, int]
            if isinstance(values, np.ndarray):
                cells, column = values, np.s_[:, j]
            else:
                cells, column = values.data, np.flatnonzero(values.indices == j)
            coded = np.isin(cells[column], codes[name])
            found[name] = cells[column][coded]
            cells[column] = np.where(coded, np.nan, cells[column])
    return Table.of(values, names, table.schema.levels) if found else table, found


def code_notices(found: Mapping[str, Floats]) -> list[Notice]:
    if not found:
        return []
    cells = np.concatenate(list(found.values()))
    spelt = listed([f"{code:.10g}" for code in np.unique(cells)], 6)
    message = (
        f"read {spelt} as a code for a blank, in {counted(len(cells), 'cell')} of {quoted(found)}."
    )
    return [action("missing-codes", message, found, "those are true values")]
