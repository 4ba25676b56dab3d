"""Preprocessing in ONNX: from an input for each feature to the matrix that the learner sees."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewfold.arrays import Array, Floats
from fewfold.data.io.spelling import COMMON_MISSING, PLAIN
from fewfold.data.new_rows import read_values
from fewfold.data.table import Derived, Schema, dense_block, signed_exp, signed_log
from fewfold.data.task import UNSEEN_LEVEL
from fewfold.export.columns import Blank, Column, Indicator, LevelMean, Number, row_total
from fewfold.export.onnx.graph import Graph, Tensor, side_by_side
from fewfold.export.onnx.words import holding

_BLANK = -1
_NUDGE = 1e-11


class Rows(NamedTuple):
    """The encoded matrix, and what its columns are."""

    X: Tensor
    columns: Sequence[Column]

    def settled(self, places: Array, thresholds: Floats) -> Floats:
        """Thresholds on these columns, moved so that a logarithm's last digit decides nothing.

        A split between the counts 0 and 3 falls exactly on the logged count 1. Such a threshold
        moves a hair away from that value, which stays on the side where `predict` has it.
        """
        logged = np.array([isinstance(c, Number) and c.logged for c in self.columns])
        at = np.flatnonzero(logged[places] & np.isfinite(thresholds))
        center, scale = np.array([(c.center, c.scale) for c in self.columns])[places[at]].T
        offsets = np.array(_offsets(self.columns))[places[at]]
        cells = signed_exp(thresholds[at] * scale + center).round(12) * offsets
        written = np.array([float(f"{cell:.10g}") for cell in cells])
        gaps = (signed_log(written / offsets) - center) / scale - thresholds[at]
        moved, nudge = thresholds.copy(), _NUDGE / scale
        moved[at] += np.where(np.abs(gaps) < nudge, np.where(gaps > 0, -nudge, nudge), 0.0)
        return moved


def encode(graph: Graph, schema: Schema, columns: Sequence[Column]) -> Rows:
    """The encoded matrix. Without features there is no input to count rows by, and so one row."""
    if not columns:
        return Rows(graph.constant(np.zeros((1, 1))), columns)
    places = defaultdict(list)
    for at, column in enumerate(columns):
        places[None if isinstance(column, Number | Blank) else column.feature].append(at)
    parts = [
        _numbers(graph, schema, [columns[at] for at in owned])
        if feature is None
        else _category(graph, schema, [columns[at] for at in owned])
        for feature, owned in places.items()
    ]
    values = side_by_side(parts).columns(np.argsort(np.concatenate(list(places.values()))))
    return Rows((values - [c.center for c in columns]) / [c.scale for c in columns], columns)


def _numbers(graph: Graph, schema: Schema, columns: Sequence[Column]) -> Tensor:
    cells = _inputs(graph, schema, columns)
    derived = [isinstance(c, Number) and c.derived is not None for c in columns]
    blank = _is_blank(cells, [c.feature for c in columns], schema).op(
        "And", np.logical_not(derived)
    )
    for scaling in schema.normalisations:
        counts = side_by_side([Tensor(graph, name) for name in scaling.columns])
        sums = _is_blank(counts, scaling.columns, schema).op("Where", 0.0, counts).sum()
        factor = sums.op("Greater", 0.0).op("Where", graph.constant(scaling.total) / sums, 1.0)
        scaled = [
            isinstance(c, Number) and c.total is not None and c.row_total == row_total(scaling)
            for c in columns
        ]
        cells = graph.constant(scaled).op("Where", cells * factor, cells)
    if any(logged := [isinstance(c, Number) and c.logged for c in columns]):
        logs = (
            cells.op("Sign") * (cells.op("Abs") / _offsets(columns) + 1.0).op("Log") / math.log(2)
        )
        cells = graph.constant(logged).op("Where", logs, cells)
    # A column that marks blanks is a number held at 0.
    least, most = np.array(
        [(c.least, c.most) if isinstance(c, Number) else (0.0, 0.0) for c in columns]
    ).T
    cells = cells.op("Max", least).op("Min", most)
    return blank.op("Where", [column.if_blank for column in columns], cells)


def _inputs(graph: Graph, schema: Schema, columns: Sequence[Column]) -> Tensor:
    """The numbers' cells. All the words of one text are found together."""
    words: dict[str, dict[int, Derived]] = defaultdict(dict)
    parts = {}
    for at, column in enumerate(columns):
        if isinstance(column, Number) and column.derived and column.derived.kind == "word":
            words[column.derived.source][at] = column.derived
        else:
            parts[at] = _cells(graph, schema, column)
    if not words:
        return side_by_side(list(parts.values()))
    found = [holding(Tensor(graph, text), list(own.values())) for text, own in words.items()]
    places = [*parts, *(at for own in words.values() for at in own)]
    return side_by_side([*parts.values(), *found]).columns(np.argsort(places))


def _cells(graph: Graph, schema: Schema, column: Column) -> Tensor:
    """A number's input, or the 0/1 that a level makes of its source's."""
    if not isinstance(column, Number) or column.derived is None:
        return Tensor(graph, column.feature)
    source, value = Tensor(graph, column.derived.source), column.derived.value
    alone, words = (
        schema.take(np.array([schema.names.index(column.feature)])),
        _variants([value], source.name, schema),
    )
    found = dense_block(
        read_values(pd.DataFrame({source.name: words}), alone), np.arange(len(words))
    )
    codes = found[:, 0].astype(int).tolist()
    return source.coded(dict(zip(words, codes, strict=True))).doubles()


def _offsets(columns: Sequence[Column]) -> list[float]:
    return [c.offset if isinstance(c, Number) else 1.0 for c in columns]


def _is_blank(cells: Tensor, names: Sequence[str], schema: Schema) -> Tensor:
    blank = cells.op("IsNaN")
    for word in schema.conventions.missing:
        if re.match(PLAIN, word):
            blank = blank.op("Or", cells.op("Equal", float(word)))
    codes = [schema.conventions.codes.get(name, ()) for name in names]
    for code in sorted({code for own in codes for code in own}):
        blank = blank.op(
            "Or", cells.op("Equal", [code if code in own else np.nan for own in codes])
        )
    return blank


def _category(graph: Graph, schema: Schema, columns: Sequence[Column]) -> Tensor:
    """One category's indicators, and then its level means."""
    name = columns[0].feature
    alone = schema.take(np.array([schema.names.index(name)]))
    codes = Tensor(graph, name).coded(_spellings(alone), int(UNSEEN_LEVEL))
    levels = alone.levels[0]
    indicated = [_code(c, levels) for c in columns if not isinstance(c, LevelMean)]
    # The codes below 0 count from the end.
    tables = ([*c.means, c.if_unseen, 0.0, c.if_blank] for c in columns if isinstance(c, LevelMean))
    return side_by_side([codes.op("Equal", indicated).doubles(), *map(codes.look_up, tables)])


def _code(column: Column, levels: Sequence[str]) -> int:
    if not isinstance(column, Indicator):
        return len(levels)
    return _BLANK if column.level is None else levels.index(column.level)


def _spellings(schema: Schema) -> dict[str, int]:
    """The code that `predict` gives to each usual spelling of one category's levels and blanks."""
    words = _variants(schema.levels[0], schema.names[0], schema)
    values = read_values(pd.DataFrame({schema.names[0]: words}), schema)
    codes = np.nan_to_num(dense_block(values, np.arange(len(words)))[:, 0], nan=_BLANK)
    return {w: int(code) for w, code in zip(words, codes, strict=True) if code != UNSEEN_LEVEL}


def _variants(levels: Sequence[str], column: str, schema: Schema) -> list[str]:
    words = [*levels, *schema.conventions.value_labels.get(column, ())]
    words += [v for w in levels for v in (w.replace(" ", "_"), w.replace("_", " "))]
    spelt = (
        v for w in words for v in (w, f"{w}.0", w.lower(), w.upper(), w.capitalize(), w.title())
    )
    return list(dict.fromkeys([*spelt, *schema.conventions.missing, *COMMON_MISSING]))
