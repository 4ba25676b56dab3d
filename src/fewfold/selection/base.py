"""The base class of selectors, and the settings of one search."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from fewfold.arrays import Ints
from fewfold.citations import Citation
from fewfold.data.kinds import CLASSIFICATION, REGRESSION, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.prices import Purse
from fewfold.learners.base import Learner
from fewfold.learners.fit_count import count_fits
from fewfold.metrics import Metric
from fewfold.resampling import Split, folds
from fewfold.selection.path import SelectionPath, ranked


class ByEffort(NamedTuple):
    quick: int
    standard: int
    thorough: int


@dataclass(frozen=True)
class Search:
    """The settings under which a selector computes one path.

    limit: the largest subset that will be used, kept features included. A method may stop there.
    keep: features that every step must hold.
    learner: the one to wrap, for a selector that `wraps`.
    splits: the folds for a method's own cross-validation, where the caller insists on them.
    purse: under --budget, what every step must be paid from.
    """

    metric: Metric
    limit: int
    seed: int = 0
    keep: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    learner: Learner | None = None
    splits: tuple[Split, ...] | None = None
    purse: Purse | None = None

    def folds(self, data: Encoded, count: int = 5) -> list[Split]:
        return folds(data.target, count, self.seed) if self.splits is None else list(self.splits)


class Selector(ABC):
    """Computes a selection path from training rows only. Subclasses are frozen dataclasses.

    wraps: whether the path depends on the learner. Other paths are shared by all learners.
    most_features, most_rows: caps on a costly method's input in a study, at each effort.
    p_values: "tests" where its path's p-values test each feature alone, and "associations" where
        `with_p_values` can add such. With "search", any p-values only guided the search.
    takes_weights: whether its path counts each row by its sampling weight. If not, it is refused
        under such weights.
    weighs_costs: whether its path heeds `Search.purse`. If not, it is refused under --budget.

    `_path` sees at least two classes, and a row of each. It breaks ties towards the earlier
    feature, and makes any split of its own with `fewfold.resampling`.
    """

    name: ClassVar[str]
    kinds: ClassVar[Collection[TaskKind]] = (CLASSIFICATION, REGRESSION)
    wraps: ClassVar[bool] = False
    most_features: ClassVar[ByEffort | None] = None
    most_rows: ClassVar[ByEffort | None] = None
    p_values: ClassVar[Literal["tests", "associations", "search"]] = "search"
    takes_weights: ClassVar[bool] = False
    weighs_costs: ClassVar[bool] = False

    def citation(self, kind: TaskKind) -> Citation:
        """The full name of the method that runs for this kind of task."""
        return Citation(self.name)

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        """About how many doubles one path needs, beyond its data."""
        return 3 * rows * columns

    def path(self, data: Encoded, search: Search) -> SelectionPath:
        count_fits()
        if not (data.y[data.target.events] < data.y.max()).any():  # No outcome is below another.
            return ranked(np.zeros(data.n_features), search.keep)
        return self._path(data.compact(), search)

    @abstractmethod
    def _path(self, data: Encoded, search: Search) -> SelectionPath: ...
