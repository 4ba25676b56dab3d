"""How strongly single columns go with a class, or with a numeric target."""

from dataclasses import dataclass, replace
from typing import Literal, TypedDict

import numpy as np
from scipy.special import stdtrit

from fewfold.arrays import Floats, Ints
from fewfold.assessment.measures import measures_for
from fewfold.data.preprocessing.encoder import Encoder
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.diagnostics.sampling import encoded_blocks
from fewfold.ledger.records import Header
from fewfold.storage import storable

_MARKERS_A_CLASS = 3
_FEWEST_ROWS = 5
_FALSE_ALARMS = 0.05


@storable("marker")
@dataclass(frozen=True)
class Marker:
    """A column that is higher in one class than in the rest.

    level: the level that the column indicates, for a categorical feature.
    inside, outside: its mean in the class and in the other rows; a share, for an indicator.
    scale: what those means are of. An older study has them as its learners saw the column.
    """

    code: int
    feature: int
    level: str | None
    correlation: float
    inside: float
    outside: float
    scale: Literal["own", "normalised", "encoded"] = "encoded"


def strongest(table: Table, target: Target, rows: Ints, count: int) -> Ints:
    """The features with the column that goes most strongly with the target on these rows."""
    merits, known = [], target.take(rows)
    for _, encoder, X in encoded_blocks(table, rows, np.arange(table.n_features)):
        by_column = np.abs(_correlations(X, known)).max(axis=0)
        merits.append(np.maximum.reduceat(by_column, encoder.starts[:-1]))
    return np.sort(np.argsort(-np.concatenate(merits), kind="stable")[:count])


def find_markers(table: Table, target: Target, rows: Ints) -> tuple[Marker, ...]:
    """Each class's few strongest markers, if they stand out from what so many tries would give."""
    known, found, columns = target.take(rows), [], 0
    for features, encoder, X in encoded_blocks(table, rows, np.arange(table.n_features)):
        found += _block_markers(table, known, features, encoder, X)
        columns += X.shape[1]
    freedom = max(known.n_units - 2, 1)
    t = -stdtrit(freedom, _FALSE_ALARMS / (columns * target.n_classes))
    clear = [marker for marker in found if marker.correlation > t / np.sqrt(freedom + t**2)]
    clear.sort(key=lambda marker: -round(marker.correlation, 9))
    by_class = ([m for m in clear if m.code == code] for code in range(target.n_classes))
    return tuple(_in_own_units(table, target, m) for ms in by_class for m in ms[:_MARKERS_A_CLASS])


def _in_own_units(table: Table, target: Target, marker: Marker) -> Marker:
    """The marker with the means of all rows' known cells, before any logarithm or limit."""
    schema, at = table.schema, marker.feature
    cells, inside = table.dense(features=np.array([at]))[:, 0], target.y == marker.code
    if marker.level is None:
        cells = schema.unlogged(cells, at)
    elif marker.level in schema.levels[at]:
        cells = 1.0 * (cells == schema.levels[at].index(marker.level))
    else:
        cells = 1.0 * np.isnan(cells)
    sides = [cells[rows & ~np.isnan(cells)] for rows in (inside, ~inside)]
    # Where one side is all blank, the fill that the learners saw stands for it.
    fills = schema.unlogged(np.array([marker.inside, marker.outside]), at)
    means = [
        float(f"{s.mean() if len(s) else fill:.12g}") for s, fill in zip(sides, fills, strict=True)
    ]
    normalised = any(scaling.scaled[at] for scaling in schema.normalisations)
    return replace(
        marker, inside=means[0], outside=means[1], scale="normalised" if normalised else "own"
    )


def _correlations(X: Floats, target: Target) -> Floats:
    """Centred columns' correlations with each class, or with the number: (outputs, columns)."""
    outputs = measures_for(target).responses(target)
    outputs = outputs - np.average(outputs, 1, target.weights, keepdims=True)
    if target.weights is not None:
        roots = np.sqrt(target.weights)
        outputs, X = outputs * roots, (X - np.average(X, 0, target.weights)) * roots[:, None]
    lengths = np.outer(np.linalg.norm(outputs, axis=1), np.linalg.norm(X, axis=0))
    correlations: Floats = outputs @ X / np.maximum(lengths, 1e-300)
    return correlations


def _block_markers(
    table: Table, target: Target, features: Ints, encoder: Encoder, X: Floats
) -> list[Marker]:
    # A column that is high in only a row or two of a small class would correlate by luck.
    supported = measures_for(target).responses(target) @ (X > 0) >= _FEWEST_ROWS
    merit = _correlations(X, target) * supported
    owners = np.repeat(features, np.diff(encoder.starts))
    markers = []
    for code, merits in enumerate(merit):
        for column in np.argsort(-merits.round(9), kind="stable")[:_MARKERS_A_CLASS]:
            if merits[column] > 0:
                feature, inside = int(owners[column]), target.y == code
                raw = X[:, column] * encoder.scale[column] + encoder.center[column]
                level = _level_name(table, feature, encoder.level[column])
                means = float(raw[inside].mean()), float(raw[~inside].mean())
                markers.append(Marker(code, feature, level, float(merits[column]), *means))
    return markers


def _level_name(table: Table, feature: int, level: float) -> str | None:
    levels = table.schema.levels.get(feature)
    if levels is None:
        return None
    return levels[int(level)] if level >= 0 else "(missing)"


MarkerJson = TypedDict(
    "MarkerJson",
    {
        "class": str,
        "feature": str,
        "level": str | None,
        "correlation": float,
        "mean_in_class": float,
        "mean_in_others": float,
        "scale": str | None,
    },
)


def marker_summary(header: Header, marker: Marker) -> MarkerJson:
    """`scale` is None where the means are in the table's own units."""
    scale = "normalised" if marker.scale == "normalised" else None
    if marker.scale == "encoded" and marker.level is None:
        flags = [f"--{name}" for name in ("normalise", "log") if header.options.get(name)]
        scale = f"after any {' and '.join(flags)}" if flags else None
    return {
        "class": str(header.classes[marker.code]),
        "feature": str(header.features[marker.feature]),
        "level": marker.level,
        "correlation": marker.correlation,
        "mean_in_class": marker.inside,
        "mean_in_others": marker.outside,
        "scale": scale,
    }
