"""The columns that a learner sees, in terms of the user's own cells.

The equation and the ONNX graph both read preprocessing from here. A new step of preprocessing is
a field or a class here, with its formula, and an operation in `onnx.inputs`.
"""

import json
import keyword
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from fewfold.data.reading.levels import level_of_blank
from fewfold.data.table import Derived, Normalisation
from fewfold.data.task import UNSEEN_LEVEL
from fewfold.kernels.columns import LEVEL_MEAN, MISSING_LEVEL, NUMERIC
from fewfold.procedure.model import Delivered

ROW_TOTAL = "row_total"


@dataclass(frozen=True)
class _Column:
    """One column of the encoded matrix.

    The learner sees (value - center) / scale. The value of a blank cell is `if_blank`.
    """

    feature: str
    if_blank: float
    center: float
    scale: float


@dataclass(frozen=True)
class Number(_Column):
    """A numeric column: the formula's value, clipped between `least` and `most`.

    derived: the word or level whose presence is the number.
    total: under --normalise, the sum to which its row is scaled.
    row_total: what the formula calls that row's own sum.
    offset: what the number is divided by before its logarithm is taken.
    knots: for a segment of an additive model's line, where it starts and ends.
    """

    logged: bool
    least: float
    most: float
    derived: Derived | None = None
    total: float | None = None
    offset: float = 1.0
    knots: tuple[float, float] | None = None
    row_total: str = ROW_TOTAL

    @property
    def formula(self) -> str:
        if self.knots is None:
            return self._whole
        whole = _quoted(self.feature) if self._whole == self.feature else self._whole
        return f"clip({whole}, {self.knots[0]:.15g}, {self.knots[1]:.15g})"

    def between(self, low: float, high: float) -> "Number":
        """The segment of this number between two knots."""
        if_blank, least, most = np.clip([self.if_blank, self.least, self.most], low, high).tolist()
        return replace(self, if_blank=if_blank, least=least, most=most, knots=(low, high))

    @property
    def _whole(self) -> str:
        if self.derived is not None and self.derived.kind == "level":
            return is_level(self.derived.source, self.derived.value or None)
        if self.derived is not None:
            word = json.dumps(self.derived.value, ensure_ascii=False)
            return f"has_word({_quoted(self.derived.source)}, {word})"
        name, divided = _quoted(self.feature), f" / {self.offset!r}" * (self.offset != 1)
        if self.total is not None:
            share = f"{self.total!r} * {name} / {self.row_total}"
            return f"log2(1 + {share}{divided})" if self.logged else share
        return f"sign({name}) * log2(1 + abs({name}){divided})" if self.logged else self.feature


@dataclass(frozen=True)
class Indicator(_Column):
    """1 where the cell holds `level`, which is None for a blank, and 0 for any other cell."""

    level: str | None

    @property
    def formula(self) -> str:
        return is_level(self.feature, self.level)


@dataclass(frozen=True)
class Blank(_Column):
    """1 where a number is blank, and else 0."""

    @property
    def formula(self) -> str:
        return is_level(self.feature, None)


@dataclass(frozen=True)
class LevelMean(_Column):
    """The target's mean at the cell's level: one of `means`, which are in the levels' order."""

    means: tuple[float, ...]
    if_unseen: float

    @property
    def formula(self) -> str:
        return f"level_mean({_quoted(self.feature)})"


@dataclass(frozen=True)
class Unused(_Column):
    """Always 0: it stands for a category none of whose levels was seen twice."""

    formula = "0"


Column: TypeAlias = Number | Blank | Indicator | LevelMean | Unused


def encoded_columns(delivered: Delivered) -> list[Column]:
    """One for each column of the encoded matrix, in its order."""
    encoder, schema = delivered.model.encoder, delivered.schema
    fields = (encoder.sources(), encoder.level, encoder.fill, encoder.center, encoder.scale)
    columns: list[Column] = []
    rows = zip(*(field.tolist() for field in (*fields, *encoder.bounds)), strict=True)
    for at, (j, code, fill, center, scale, least, most) in enumerate(rows):
        shared = (schema.names[j], fill, center, scale)
        if (derived := schema.derived.get(j)) and not derived.of_date:
            levels = schema.expanded.get(derived.source, ())
            blank = float(derived.value == level_of_blank(levels, derived.source, schema))
            columns.append(Number(shared[0], blank, center, scale, False, least, most, derived))
        elif code == NUMERIC:
            logged, offset = bool(schema.logged[j]), float(schema.log_offset(j))
            number = Number(*shared, logged, least, most, offset=offset)
            for sums in (own for own in schema.normalisations if own.scaled[j]):
                number = replace(number, total=sums.total, row_total=row_total(sums))
            columns.append(number)
        elif j not in schema.levels:
            columns.append(Blank(*shared))
        elif code == LEVEL_MEAN:
            means = encoder.means[at].tolist()
            columns.append(LevelMean(*shared, tuple(means[-int(UNSEEN_LEVEL) :]), means[0]))
        elif math.isinf(code):
            columns.append(Unused(*shared))
        else:
            level = None if code == MISSING_LEVEL else schema.levels[j][int(code)]
            columns.append(Indicator(*shared, level))
    return columns


def term_columns(delivered: Delivered) -> list[Column]:
    """One for each of the model's coefficients: its encoded columns, or their segments."""
    columns, model = encoded_columns(delivered), delivered.model
    if model.segments is None:
        return columns
    owners = (columns[at] for at in model.segments.columns)
    ends = model.segments.ends(model.encoder.center, model.encoder.scale).tolist()
    return [
        column.between(low, high) if isinstance(column, Number) and math.isfinite(low) else column
        for column, low, high in zip(owners, *ends, strict=True)
    ]


def row_total(sums: Normalisation) -> str:
    """What a formula calls the sum by which these columns are divided."""
    return ROW_TOTAL if sums.file is None else _quoted(f"{ROW_TOTAL}_{sums.file}")


def is_level(feature: str, level: str | None) -> str:
    if level is None:
        return f"is_blank({_quoted(feature)})"
    return f"{_quoted(feature)} == {json.dumps(level, ensure_ascii=False)}"


def is_none_of(feature: str, levels: Sequence[str]) -> str:
    return f"{_quoted(feature)} not in {json.dumps(list(levels), ensure_ascii=False)}"


def _quoted(name: str) -> str:
    """As in pandas' `eval`: backticks go round a name that is not one plain word."""
    plain = name.isidentifier() and not keyword.iskeyword(name)
    return name if plain else "`" + name.replace("`", "``") + "`"
