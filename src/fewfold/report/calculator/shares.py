"""The equation's terms, gathered into each feature's share of the sum.

The form and the points chart both read these. Every share has one number for each sum.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.reading.date_parts import level_at
from fewfold.data.table import Derived, Normalisation, Schema, signed_log
from fewfold.export.columns import Blank, Indicator, Number, encoded_columns
from fewfold.export.equation import OtherLevels, Term
from fewfold.procedure.model import Delivered
from fewfold.report.calculator.rounding import round_between, rounded_outwards, tidy, written

_ANY_DAY = datetime(2024, 1, 1)


class Slope(NamedTuple):
    """A term of a number: it is held between `least` and `most`, and multiplied by `weights`."""

    least: float
    most: float
    weights: Floats


@dataclass(frozen=True)
class _Share:
    """What one feature adds.

    column: the table's column that it is read from.
    derived: the word or the part of a date that it is, if any.
    blank: what a blank cell adds.
    """

    name: str
    column: str
    derived: Derived | None
    blank: Floats


@dataclass(frozen=True)
class Line(_Share):
    """The share of a number. Values are in the table's units, but after any scaling to a total.

    offset: what the number is divided by before its logarithm is taken; None if none is.
    ends: round numbers either side of the training values, outliers apart.
    bends: the values at which a term starts or stops changing.
    whole: whether the training values seem to be whole numbers.
    """

    slopes: tuple[Slope, ...]
    offset: float | None
    scaling: Normalisation | None
    ends: tuple[float, float]
    bends: tuple[float, ...]
    whole: bool
    typical: float

    def at(self, values: Floats) -> Floats:
        """(values, sums)."""
        x = values if self.offset is None else signed_log(values / self.offset)
        held = np.column_stack([x.clip(slope.least, slope.most) for slope in self.slopes])
        added: Floats = held @ np.array([slope.weights for slope in self.slopes])
        return added

    @property
    def at_typical(self) -> Floats:
        return self.at(np.array([self.typical])).ravel()

    def text(self, value: float) -> str:
        """A value as it is typed: elapsed days are a date."""
        return date_text(_moment(self.derived, value)) if self.derived else written(value)


@dataclass(frozen=True)
class Levels(_Share):
    """The share of a category, of a word, or of a number that has two values.

    other: what any level but those in `levels` adds; None if there can be no other.
    other_occurs: whether a training row had such a level.
    typical: the commonest level; "" for a blank, and None for the others.
    """

    levels: dict[str, Floats]
    other: Floats | None
    other_occurs: bool
    typical: str | None

    @property
    def at_typical(self) -> Floats:
        if self.typical == "" or self.other is None:
            return self.levels.get(str(self.typical), self.blank)
        return self.other if self.typical is None else self.levels.get(self.typical, self.other)


Share: TypeAlias = Line | Levels


def shares_of(delivered: Delivered, terms: Sequence[Term]) -> list[Share]:
    """Best first. The levels that --expand made of one column are one share."""
    schema, owned = delivered.schema, defaultdict(list)
    places = {name: j for j, name in enumerate(schema.names)}
    for term in terms[1:]:
        derived = schema.derived.get(places[term.feature])
        owned[derived.source if derived and derived.kind == "level" else term.feature].append(term)
    numbers = {c.feature: c for c in encoded_columns(delivered) if isinstance(c, Number)}
    found: list[Share] = []
    for own in owned.values():
        j = places[own[0].feature]
        if j in schema.levels:
            found.append(_category(schema, j, own))
        elif (derived := schema.derived.get(j)) and not derived.of_date:
            found.append(_presence(schema, derived, own, numbers))
        else:
            found.append(_number(schema, j, own, numbers[schema.names[j]]))
    return _on_one_date(found)


def typical_date(parts: Sequence[Share]) -> datetime:
    """The typical hour, on the nearest day that has the typical weekday and month."""
    middles = (
        _moment(p.derived, p.typical // 1) for p in parts if p.derived and isinstance(p, Line)
    )
    wanted = {p.derived.kind: p.typical for p in parts if p.derived and isinstance(p, Levels)}
    start = next(middles, _ANY_DAY) + timedelta(hours=int(wanted.pop("hour", 0) or 0))
    near = (start + timedelta(days=k // 2 * (-1) ** k) for k in count(1))
    return next(
        day
        for day in near
        if all(level_at(day, kind) == level for kind, level in wanted.items() if level)
    )


def date_text(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def _moment(derived: Derived, days: float) -> datetime:
    return datetime.fromisoformat(derived.value) + timedelta(minutes=round(days * 24 * 60))


def _on_one_date(shares: list[Share]) -> list[Share]:
    """With typical parts of a date that one date has all at once."""
    parts = defaultdict(list)
    for share in shares:
        if share.derived and share.derived.of_date:
            parts[share.column].append(share)
    dates = {column: typical_date(own) for column, own in parts.items()}

    def dated(share: Share, part: Derived) -> Share:
        date = dates[share.column]
        if isinstance(share, Levels):
            return replace(share, typical=level_at(date, part.kind))
        return replace(share, typical=(date - _moment(part, 0)) / timedelta(days=1))

    return [dated(s, s.derived) if s.derived and s.derived.of_date else s for s in shares]


def _if_blank(terms: Sequence[Term]) -> Floats:
    added: Floats = np.sum([(term.if_blank or 0.0) * term.weights for term in terms], axis=0)
    return added


def _category(schema: Schema, j: int, terms: Sequence[Term]) -> Levels:
    levels, other, occurs, typical = {}, np.zeros_like(terms[0].weights), False, None
    for term in terms:
        column = term.column
        assert isinstance(column, Indicator | OtherLevels)
        if column.level is not None:
            levels[column.level] = term.weights
        if isinstance(column, OtherLevels):
            other, occurs = term.weights, column.occurs and column.level is None
        if term.reference:
            typical = column.level or ("" if isinstance(column, Indicator) else None)
    levels = {level: levels[level] for level in schema.levels[j] if level in levels}
    shared = schema.names[j], schema.source(j), schema.derived.get(j), _if_blank(terms)
    return Levels(*shared, levels, other, occurs, typical)


def _presence(
    schema: Schema, derived: Derived, terms: Sequence[Term], numbers: dict[str, Number]
) -> Levels:
    """A word, or the levels of a column, each of which is a term that is 1 or 0."""
    absent = np.sum([t.weights * np.clip(0.0, t.least, t.most) for t in terms], axis=0)
    added, common, blank = {}, {}, absent
    for term in terms:
        own = numbers[term.feature].derived or derived
        added[own.value] = absent + term.weights * np.ptp(np.clip([0, 1], term.least, term.most))
        common[own.value] = numbers[term.feature].center
        blank = added[own.value] if term.if_blank else blank
    if derived.kind == "word":
        levels = {"no": absent, "yes": added[derived.value]}
        return Levels(terms[0].feature, derived.source, derived, absent, levels, None, False, "no")
    typical = max(common, key=common.__getitem__)
    occurs = not added.keys() >= set(schema.expanded[derived.source])
    rest_is_commonest = occurs and 1 - sum(common.values()) > common[typical]
    levels = {level: added[level] for level in sorted(added) if level}
    shared = derived.source, derived.source, None, blank
    return Levels(*shared, levels, absent, occurs, None if rest_is_commonest else typical)


def _number(schema: Schema, j: int, terms: Sequence[Term], column: Number) -> Share:
    def cells(values: Floats | Sequence[float]) -> list[float]:
        return [tidy(value) for value in schema.unlogged(np.array(values), j).tolist()]

    slopes = tuple(
        Slope(t.least, t.most, t.weights) for t in terms if not isinstance(t.column, Blank)
    )
    seen = np.nan_to_num([schema.low[j], schema.high[j]])  # A kept feature may be blank throughout.
    low, high = cells(seen.clip(column.least, column.most))
    quartiles = np.full(2, np.nan) if schema.quartiles is None else schema.quartiles[j]
    if np.isnan(quartiles).any():
        reach = np.abs(seen - column.center).min() / 4
        quartiles = column.center + np.array([-reach, reach])
    lower, upper, middle, center = cells([*quartiles, quartiles.mean(), column.center])
    reach = min(middle - lower, upper - middle)
    # A logarithm's offset is the least value above 0, or a tenth of it.
    least = tidy(column.offset * (10 if low > 0 else 1))
    whole = all(value % 1 == 0 for value in (low, high, lower, upper, least))
    shared = schema.names[j], schema.source(j), schema.derived.get(j), _if_blank(terms)
    line = Line(
        *shared,
        slopes,
        column.offset if column.logged else None,
        next((own for own in schema.normalisations if own.scaled[j]), None),
        rounded_outwards(low, high),
        tuple(cells(sorted({end for s in slopes for end in s[:2] if np.isfinite(end)}))),
        whole,
        round_between(middle - reach, middle + reach, float(whole)),
    )
    two_valued = schema.summary and schema.summary.two_valued[j] and seen[0] < seen[1]
    both = cells(seen)
    # Codes are short. A longer value may be one row's own, beside the 0 of all others.
    coded = all(float(f"{value:.2g}") == value for value in both)
    if line.derived or line.scaling or not (two_valued and coded):
        return line
    levels = dict(zip(map(written, both), line.at(np.array(both)), strict=True))
    return Levels(*shared, levels, None, False, written(min(both, key=lambda v: abs(v - center))))
