"""Summarise training rows, and judge whether a count in new rows could be chance."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.reading.deriving import by_source
from fewfold.data.reading.values import more_than_two_values
from fewfold.data.summary import FEWEST_ODD_ROWS, READ_AS_BLANK, Summary, TextShares
from fewfold.data.table import DATE_PARTS, Schema, Table, blocks
from fewfold.data.target import Target

_LEVEL = 0.001  # How often each check may stop rows that are like the training rows.
_ASSUMED_UNITS = 50  # A model of an earlier release does not say how many it had.
_MOST_ROWS, _FEWEST_STORED, _BANDS = 2000, 20, 4


def summarised(table: Table, target: Target) -> Schema:
    """The table's schema, with a summary of its rows."""
    schema, values = table.schema, table.values
    if isinstance(values, np.ndarray):
        filled = np.count_nonzero(values, axis=0)
    else:
        filled = np.bincount(values.indices, minlength=table.n_features)
    blank, varied = table.missing_counts(), more_than_two_values(table)
    sized = amounts_of(schema) & varied & (filled >= _FEWEST_STORED * table.sparse)
    sizes = np.full((table.n_features, 2), np.nan)
    sizes[sized] = _sizes(table, target, np.flatnonzero(sized))
    shares = blank / table.n_rows, (filled - blank) / table.n_rows
    summary = Summary(target.n_units, *shares, sizes, ~varied, _text_shares(table, target))
    return replace(schema, summary=summary)


def amounts_of(schema: Schema) -> Bools:
    """Which features are read as numbers."""
    found = np.ones(len(schema.names), bool)
    found[[*schema.levels, *schema.derived]] = False
    return found


def units_of(schema: Schema) -> int:
    return schema.summary.units if schema.summary else _ASSUMED_UNITS


def beyond_chance(count: int, rows: int, share: float, units: float, tests: int) -> bool:
    """Whether `count` of `rows` is too many for a `share` that was measured on so many `units`.

    The beta-binomial tail allows for chance in both tables, and is divided among the `tests`.
    """
    if count < FEWEST_ODD_ROWS:
        return False
    from scipy.stats import betabinom  # It is slow to import.

    tail = betabinom.sf(count - 1, rows, share * units + 1, (1 - share) * units + 1)
    return bool(tail < _LEVEL / tests)


def _sizes(table: Table, target: Target, features: Ints) -> Floats:
    """The lowest and highest quartile of nonzero magnitudes in any class: (features, 2).

    For a number or a time, four bands of the target stand in for classes.
    """
    bands = target.y
    if not target.n_classes:
        amounts = target.amounts
        bands = np.searchsorted(np.quantile(amounts, np.arange(1, _BANDS) / _BANDS), amounts)
    sizes = np.full((len(features), 2), np.nan)
    kinds = np.unique(bands)
    for band in kinds:
        rows = np.flatnonzero(bands == band)
        rows = rows[:: max(len(rows) * min(len(kinds), _BANDS) // _MOST_ROWS, 1)]
        for block in blocks(len(features), len(rows)):
            cells = np.abs(table.dense(rows, features[block]))
            cells = np.sort(np.where(cells > 0, cells, np.nan), axis=0)
            last, each = np.maximum((cells > 0).sum(axis=0) - 1, 0), np.arange(cells.shape[1])
            sizes[block, 0] = np.fmin(sizes[block, 0], cells[last // 4, each])
            sizes[block, 1] = np.fmax(sizes[block, 1], cells[last - last // 4, each])
    return sizes


def _text_shares(table: Table, target: Target) -> dict[str, TextShares]:
    schema, found = table.schema, {}
    for at, levels in schema.levels.items():
        codes = np.nan_to_num(table.dense(features=np.array([at]))[:, 0], nan=-1).astype(np.int64)
        found[schema.names[at]] = _level_shares(codes, levels, target.units)
    for (source, kind), values in by_source(schema.derived).items():
        if kind in DATE_PARTS:
            blank = np.isnan(table.dense(features=np.array(list(values))))
            found[source] = TextShares(float(blank.mean()))
            continue
        rows, places = csr_array(table.values[:, list(values)]).nonzero()
        if kind == "word":
            found[source] = TextShares(1 - len(np.unique(rows)) / table.n_rows)
        else:
            # The level "" is a blank. A level that --drop took out is neither blank nor rare.
            words, codes = (*values.values(), "other"), np.full(table.n_rows, len(values))
            codes[rows] = np.where(np.array(words)[places] == "", -1, places)
            found[source] = _level_shares(codes, words, target.units)
    return found


def _level_shares(codes: Ints, levels: tuple[str, ...], units: Ints) -> TextShares:
    known = codes[codes >= 0]
    pairs = np.unique(units[codes >= 0] * len(levels) + known)
    rare = np.bincount(pairs % max(len(levels), 1), minlength=len(levels)) == 1
    like_blank = np.array([level in READ_AS_BLANK for level in levels], bool)
    counts = len(codes) - len(known), like_blank[known].sum(), rare[known].sum()
    return TextShares(*(float(count / len(codes)) for count in counts))
