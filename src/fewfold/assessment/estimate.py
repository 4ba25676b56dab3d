"""A score with its interval."""

import math
from dataclasses import dataclass
from typing import Any

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """How well a model will do on new rows: `value`, between `low` and `high` at this `level`."""

    value: float
    low: float
    high: float
    level: float
    method: str

    def __str__(self) -> str:
        return f"{self.value:.3g} ({self.level:.0%} interval {self.low:.3g} to {self.high:.3g})"


@dataclass(frozen=True)
class BootstrapEstimate(Estimate):
    """With the optimistic `training` score, the pessimistic `out_of_bag` one, and both blends."""

    training: float
    out_of_bag: float
    plain: float
    plus: float


def as_json(estimate: Estimate | None) -> dict[str, Any] | None:
    """Null where the estimate is undefined."""
    if estimate is None or not math.isfinite(estimate.value + estimate.low + estimate.high):
        return None
    return dict(vars(estimate))
