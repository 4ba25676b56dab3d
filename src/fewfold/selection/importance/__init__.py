"""Selectors driven by a fitted model's importances."""

from fewfold.selection.base import Selector
from fewfold.selection.importance.boosting import HeldOutGain
from fewfold.selection.importance.boruta import Boruta
from fewfold.selection.importance.elimination import Elimination, LearnerElimination
from fewfold.selection.importance.measures import ENSEMBLES, Impurity, Permutation
from fewfold.selection.importance.ranking import Importance

SELECTORS: tuple[Selector, ...] = (
    *(Importance(name, Impurity(ensemble)) for name, ensemble in ENSEMBLES.items()),
    *(
        Importance(f"{name}-permutation", Permutation(ensemble))
        for name, ensemble in ENSEMBLES.items()
    ),
    LearnerElimination(),
    Elimination("forest-rfe", Permutation(ENSEMBLES["forest"])),
    Boruta(),
    HeldOutGain(),
)
