"""Populations from which both a study's table and its truth can be drawn."""

from dataclasses import dataclass

import numpy as np

from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task


@dataclass(frozen=True)
class World:
    """Gaussian features, of which `useful` shift with the class or add to the target.

    shares: of the classes; none for regression.
    correlation: within each block of 10 features.
    group: rows a subject, who has one class and gives half of each feature's variance.
    sampled: whether class sizes are left to chance, instead of being set by the study's design.
    product: the strength of an interaction of the first two features.
    """

    name: str
    rows: int
    effect: float
    metrics: tuple[str, ...] = ("accuracy", "roc_auc")
    shares: tuple[float, ...] = (0.5, 0.5)
    features: int = 100
    useful: int = 5
    correlation: float = 0.0
    group: int = 1
    sampled: bool = False
    product: float = 0.0

    def draw(self, rows, rng):
        """X, y and each row's subject."""
        subjects = rows // self.group
        units = np.repeat(np.arange(subjects), self.group)
        X = self._noise(len(units), rng)
        if self.group > 1:
            X = (X + self._noise(subjects, rng)[units]) * np.sqrt(0.5)
        useful = np.arange(self.useful) * 7
        if not self.shares:
            signal = self.effect * X[:, useful].sum(axis=1) + self.product * X[:, 0] * X[:, 1]
            return X, signal + rng.standard_normal(rows), units
        places = rng.random(subjects) if self.sampled else (np.arange(subjects) + 0.5) / subjects
        y = np.searchsorted(np.cumsum(self.shares), rng.permutation(places))[units]
        classes = len(self.shares)
        marked = 1 if classes == 2 else np.arange(self.useful) % classes
        X[:, useful] += self.effect * (y[:, None] == marked)
        X[:, 1] += self.product * (y - 0.5) * np.sign(X[:, 0])
        return X, y, units

    def task(self, rng, rows=None):
        X, y, units = self.draw(rows or self.rows, rng)
        table = Table.of(X, tuple(f"x{j:04d}" for j in range(self.features)))
        classes = tuple(range(len(self.shares)))
        return Task(
            table, Target.of(y, len(classes), units), "y", classes, np.arange(len(y)).astype(str)
        )

    def _noise(self, rows, rng):
        own = rng.standard_normal((rows, self.features))
        if not self.correlation:
            return own
        shared = np.repeat(rng.standard_normal((rows, self.features // 10)), 10, axis=1)
        return np.sqrt(1 - self.correlation) * own + np.sqrt(self.correlation) * shared


_RARE = {"metrics": ("balanced_accuracy", "roc_auc"), "shares": (0.9, 0.1)}
_NUMBERS = {"metrics": ("rmse",), "shares": ()}

WORLDS = (
    World("no signal", 60, 0.0),
    World("weak", 60, 0.6),
    World("strong", 60, 1.1),
    World("very strong", 60, 1.8),
    World("no signal", 200, 0.0),
    World("weak", 200, 0.4),
    World("weak", 500, 0.25),
    World("strong", 500, 1.1),
    World("correlated", 100, 0.7, correlation=0.7),
    World("10% positives", 200, 0.8, **_RARE),
    World("30 groups of 5", 150, 0.8, group=5),
    World("4 classes", 120, 1.2, ("accuracy",), (0.4, 0.3, 0.2, 0.1), useful=8),
    World("class sizes by chance, no signal", 60, 0.0, sampled=True),
    World("regression, no signal", 60, 0.0, **_NUMBERS),
    World("regression, weak", 60, 0.5, **_NUMBERS),
    World("regression, strong", 200, 1.0, correlation=0.5, **_NUMBERS),
)

# The first two are just long enough for one inner hold-out.
_BENT = {"features": 4, "useful": 1, "product": 0.7}
LONG_WORLDS = (
    World("interaction", 7_600, 0.5, sampled=True, **_BENT),
    World("regression, interaction", 7_600, 0.5, **_NUMBERS, **_BENT),
    World("interaction, groups of 5", 1_500, 0.5, group=5, **_BENT),
)
