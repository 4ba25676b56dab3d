"""Reference selectors that do no search: all features, or only the kept ones."""

from dataclasses import dataclass, replace

import numpy as np

from fewfold.data.kinds import KINDS
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.selection.base import Search, Selector
from fewfold.selection.path import SelectionPath, ranked


@dataclass(frozen=True)
class AllFeatures(Selector):
    """No selection."""

    name = "none"
    weighs_costs = True  # It is scored at any cost, and may win only if it is affordable.
    takes_weights = True
    kinds = KINDS.values()

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        return _only(data, search, data.n_features)


@dataclass(frozen=True)
class KeptOnly(Selector):
    """The kept features and no others: without any, the empty subset."""

    name = "kept"
    takes_weights = True
    kinds = KINDS.values()

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        return _only(data, search, len(search.keep))


@dataclass(frozen=True)
class Empty(KeptOnly):
    """The name under which `KeptOnly` appears when nothing is kept."""

    name = "empty"


def _only(data: Encoded, search: Search, size: int) -> SelectionPath:
    return replace(ranked(np.zeros(data.n_features), search.keep, {}), sizes=np.array([size]))
