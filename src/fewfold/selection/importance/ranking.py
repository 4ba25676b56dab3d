"""The selectors that rank by one ensemble's importances."""

from dataclasses import dataclass, field

import numpy as np

from fewfold.citations import Citation
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.selection.base import Search, Selector
from fewfold.selection.filters.ordering import varying
from fewfold.selection.importance.measures import TREE_ROWS, Measure
from fewfold.selection.path import SelectionPath, ranked


@dataclass(frozen=True)
class Importance(Selector):
    """Ranks all features at once. Constant ones come last, even below a negative importance."""

    name: str = field()  # type: ignore[misc]
    measure: Measure

    most_rows = TREE_ROWS

    @property
    def takes_weights(self) -> bool:  # type: ignore[override]
        return self.measure.ensemble.takes_weights

    def citation(self, kind: TaskKind) -> Citation:
        return self.measure.citation(kind)

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        scores = self.measure.importances(data, search)
        return ranked(np.where(varying(data), scores, -np.inf), search.keep, {"score": scores})
