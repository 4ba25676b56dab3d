"""Features as numbers, and what is needed to read new rows in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.storage import storable


@storable("schema")
@dataclass(frozen=True)
class Schema:
    """The features' names and kinds.

    levels: for each categorical feature, by position, its levels in code order.
    logged: which features went through `signed_log`.
    low, high: each numeric feature's range in the study's table, after any logarithm.
    """

    names: tuple[str, ...]
    levels: Mapping[int, tuple[str, ...]]
    logged: Bools
    low: Floats
    high: Floats

    def take(self, features: Ints) -> Self:
        chosen = features.tolist()
        return type(self)(
            tuple(self.names[j] for j in chosen),
            {at: self.levels[j] for at, j in enumerate(chosen) if j in self.levels},
            self.logged[features],
            self.low[features],
            self.high[features],
        )


@dataclass(frozen=True)
class Table:
    """values: (rows, features), in row-major order. NaN is missing; a level is its code."""

    values: Floats
    schema: Schema

    @classmethod
    def of(
        cls,
        values: Floats,
        names: tuple[str, ...],
        levels: Mapping[int, tuple[str, ...]] | None = None,
        logged: Bools | None = None,
    ) -> Self:
        """A table whose schema records the ranges of these values."""
        logged = np.zeros(len(names), bool) if logged is None else logged
        low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        return cls(np.ascontiguousarray(values), Schema(names, levels or {}, logged, low, high))

    @property
    def n_features(self) -> int:
        return len(self.schema.names)


def signed_log(values: Floats) -> Floats:
    """log2(1 + x), mirrored for negative x."""
    logs: Floats = np.sign(values) * np.log2(1.0 + np.abs(values))
    return logs
