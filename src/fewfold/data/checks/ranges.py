"""New rows whose numbers lie far from those that a model was trained on."""

from typing import NamedTuple

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.checks.summarising import amounts_of, beyond_chance, units_of
from fewfold.data.decisions import stop
from fewfold.data.notice import Notice, Remedy
from fewfold.data.summary import FEWEST_ODD_ROWS, MANY_ODD_ROWS
from fewfold.data.table import Schema, Table, blocks
from fewfold.errors import quoted

_MOST_ROWS = 1000
# A small study has not seen a marker's whole tail, which can put this share of true values a margin
# beyond its range. Only a slip or another unit puts them _GROSS margins out.
_LONG_TAIL, _GROSS = 0.25, 4
# A cohort may be older or sicker, so most of it has to lie outside the range. Or its middle half
# has to lie beyond every class's, and its median by a factor near the least between units.
_MOSTLY, _FACTOR = 2 / 3, 1.5
_SAME_UNITS = "give them in the units of the study's table, logged only if that was"


class _Sample(NamedTuple):
    """Some new rows of a few features, and those features' training schema."""

    cells: Floats
    schema: Schema


def range_notices(table: Table) -> list[Notice]:
    """Notices of new values far from the training range. `table` has the training schema."""
    schema, now = table.schema, Table.of(table.values, table.schema.names).schema
    judged = amounts_of(schema) & (schema.high > schema.low) & ~np.isnan(now.low)
    outside = (now.low < schema.low) | (now.high > schema.high)
    moved, many, some = np.zeros((3, table.n_features), bool)
    rows = np.arange(0, table.n_rows, max(table.n_rows // _MOST_ROWS, 1))
    suspects = np.flatnonzero(judged & (outside | ~np.isnan(_sizes(schema)[:, 0])))
    for block in blocks(len(suspects), 8 * len(rows)):
        features = suspects[block]
        sample = _Sample(table.dense(rows, features), schema.take(features))
        known, tiny = (~np.isnan(sample.cells)).sum(axis=0), _tiny(sample).sum(axis=0)
        moved[features] = (tiny == known) & (known > 0) | _on_another_scale(sample, judged.sum())
        far, gross = _far(sample).sum(axis=0), _beyond(sample, _GROSS).sum(axis=0)
        some[features] = (far > 0) & (far >= MANY_ODD_ROWS * known)
        many[features] = gross >= np.maximum(FEWEST_ODD_ROWS, MANY_ODD_ROWS * known)
        many[features] |= far >= np.maximum(FEWEST_ODD_ROWS, _LONG_TAIL * known)
        many[features] |= moved[features] & (known >= FEWEST_ODD_ROWS)
    below, above = _margins(schema)
    some |= (now.low < schema.low - _GROSS * below) | (now.high > schema.high + _GROSS * above)
    slight = (now.low < schema.low - below) | (now.high > schema.high + above)
    rest = judged & ~moved & ~many
    return [
        *_scale_notices(moved & many, moved & ~many, schema, now),
        *_far_stops(many & ~moved, table, rows, now),
        *_odd_cell_notices(rest & some, rest & ~some & slight, schema, now),
    ]


def _scale_notices(many: Bools, few: Bools, then: Schema, now: Schema) -> list[Notice]:
    fault, notices = "seem to have shifted, or to be on another scale", []
    if many.any():
        remedy = Remedy(f"they are in other units or codes, {_SAME_UNITS}", ())
        unless = "these rows really are so different"
        notices.append(
            stop("other-scale", *_finding(fault, many, then, now), remedy, unless=unless)
        )
    if few.any():
        message, names = _finding(fault, few, then, now)
        notices.append(Notice("other-scale", f"{message} {_SAME_UNITS.capitalize()}.", names))
    return notices


def _far_stops(many: Bools, table: Table, rows: Ints, now: Schema) -> list[Notice]:
    if not many.any():
        return []
    first = np.flatnonzero(many)[:1]
    sample = _Sample(table.dense(rows, first), table.schema.take(first))
    values = np.unique(sample.schema.unlogged(sample.cells)[_far(sample)])
    remedies = [Remedy("some rows are in other units or hold slips, correct them", ())]
    if len(values) == 1 and not table.schema.normalisations:
        code = f"{values[0]:.10g}"
        remedies.append(Remedy(f"{code} means a blank in every column", (f"--missing={code}",)))
    finding = _finding("go far outside the training range in many rows", many, table.schema, now)
    return [stop("out-of-range", *finding, *remedies, unless="the values are true")]


def _odd_cell_notices(grave: Bools, slight: Bools, then: Schema, now: Schema) -> list[Notice]:
    """A warning for a few rows that are very far out. Many rows bring a few far ones anyway."""
    if grave.any():
        message, names = _finding("go far outside the training range", grave, then, now)
        advice = "Predictions for those rows are guesswork: check them for slips and units."
        return [Notice("out-of-range", f"{message} {advice}", names)]
    if slight.any():
        message, names = _finding("go outside the training range", slight, then, now)
        advice = "Few rows do so, as happens by chance among many."
        return [Notice("out-of-range", f"{message} {advice}", names, "note")]
    return []


def _far(sample: _Sample) -> Bools:
    return _beyond(sample, 1) | _tiny(sample)


def _beyond(sample: _Sample, margins: int) -> Bools:
    cells, schema = sample
    below, above = (margins * margin for margin in _margins(schema))
    return (cells < schema.low - below) | (cells > schema.high + above)


def _tiny(sample: _Sample) -> Bools:
    """Which cells are far below the training values, where those kept well clear of 0."""
    cells, schema = sample
    low, lower = schema.unlogged(schema.low), schema.unlogged(_quartiles(schema)[:, 0])
    return (low > 0) & (20 * low > lower) & (schema.unlogged(cells) < low / 3)


def _margins(schema: Schema) -> tuple[Floats, Floats]:
    """How far below and above its training range each feature may go."""
    lower, upper = _quartiles(schema).T
    span = schema.high - schema.low
    # A feature that is nearly always 0, like a word count, has shown little of its range.
    widths = np.where(upper > lower, 1, 10)
    # So has a long tail.
    down, up = lower - schema.low, schema.high - upper
    below, above = np.where(down > 3 * up, 5, 1), np.where(up > 3 * down, 5, 1)
    return span * np.maximum(widths, below), span * np.maximum(widths, above)


def _on_another_scale(sample: _Sample, tests: int) -> Bools:
    return _left_the_range(sample, tests) | _changed_in_size(sample, tests)


def _left_the_range(sample: _Sample, tests: int) -> Bools:
    """Which features have too many new values outside the training range.

    Two values are codes, so a small share of a third counts if one of the two is gone: 1 and 2 may
    stand for 0 and 1. Beside both, it is just a grade that training lacked.
    """
    cells, schema = sample
    known, outside = (~np.isnan(cells)).sum(axis=0), (cells < schema.low) | (cells > schema.high)
    coded, units = np.zeros(len(known), bool), np.full(len(known), float(units_of(schema)))
    if schema.summary:
        coded, units = schema.summary.two_valued, units * (1 - schema.summary.blank)
        coded = coded & ~((cells == schema.low).any(axis=0) & (cells == schema.high).any(axis=0))
    counts = outside.sum(axis=0)
    found: Bools = counts > known * np.where(coded, MANY_ODD_ROWS, _MOSTLY)
    for j in np.flatnonzero(found):
        found[j] = (coded[j] or _varied(cells[outside[:, j], j])) and beyond_chance(
            counts[j], known[j], 1 / (units[j] + 1), units[j], tests
        )
    return found


def _varied(values: Floats) -> bool:
    """Whether there are enough distinct values to count as evidence.

    Rows that repeat a value, as those of a partial dependence do, are no further evidence.
    """
    return len(np.unique(values)) >= FEWEST_ODD_ROWS


def _changed_in_size(sample: _Sample, tests: int) -> Bools:
    """Which features' new values are much smaller or larger than the training values.

    Skewed values can take another unit, or logarithms, and stay within their range.
    """
    cells, schema = sample
    sizes = np.where(cells == 0, np.nan, np.abs(schema.unlogged(cells)))
    counted, (lower, upper) = (~np.isnan(sizes)).sum(axis=0), schema.unlogged(_sizes(schema).T)
    units = units_of(schema) * (schema.summary.nonzero if schema.summary else np.ones(len(lower)))
    found = np.zeros(len(counted), bool)
    sides = (sizes < lower, sizes < lower / _FACTOR), (sizes > upper, sizes > upper * _FACTOR)
    for beyond, well_beyond in sides:
        apart = (4 * beyond.sum(axis=0) >= 3 * counted) & (2 * well_beyond.sum(axis=0) > counted)
        for j in np.flatnonzero(apart):
            varied, count = _varied(sizes[well_beyond[:, j], j]), beyond[:, j].sum()
            found[j] |= varied and beyond_chance(count, counted[j], 0.25, units[j], tests)
    return found


def _sizes(schema: Schema) -> Floats:
    """The quartiles of each feature's nonzero magnitudes in training: (features, 2).

    A model of an earlier release has only the quartiles of all classes together.
    """
    if schema.summary:
        return schema.summary.sizes
    lower = _quartiles(schema)[:, 0]
    return np.column_stack(
        [np.where(schema.low >= 0, lower / _FACTOR, np.nan), np.full(len(lower), np.nan)]
    )


def _quartiles(schema: Schema) -> Floats:
    unknown = np.full((len(schema.names), 2), np.nan)
    return unknown if schema.quartiles is None else schema.quartiles


def _finding(fault: str, found: Bools, then: Schema, now: Schema) -> tuple[str, tuple[str, ...]]:
    """The sentence about these features, and their names."""
    features = np.flatnonzero(found)
    names, j = tuple(then.names[j] for j in features), features[0]
    low, high, new_low, new_high = then.unlogged(
        np.stack([then.low, then.high, now.low, now.high])
    )[:, j]
    new = f"{new_low:.4g}" + f" to {new_high:.4g}" * bool(new_high > new_low)
    message = (
        f'the new values of {quoted(names)} {fault}: "{names[0]}" was {low:.4g} to {high:.4g}, and '
        f"is now {new}."
    )
    return message, names
