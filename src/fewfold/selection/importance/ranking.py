"""The selectors that rank by one ensemble's importances."""

from dataclasses import dataclass, field

import numpy as np

from fewfold.data.encoded import Encoded
from fewfold.selection.base import Search, Selector
from fewfold.selection.filters.ordering import varying
from fewfold.selection.importance.measures import Measure
from fewfold.selection.path import Path, ranked


@dataclass(frozen=True)
class Importance(Selector):
    """Ranks all features at once. Constant ones come last, even below a negative importance."""

    name: str = field()  # type: ignore[misc]
    measure: Measure

    def _path(self, data: Encoded, search: Search) -> Path:
        scores = self.measure.importances(data, search)
        return ranked(np.where(varying(data), scores, -np.inf), search.keep, {"score": scores})
