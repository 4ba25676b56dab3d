"""Selectors built on the Lasso path."""

from fewfold.selection.base import Selector
from fewfold.selection.penalised.lasso import Lasso
from fewfold.selection.penalised.stability import Stability

SELECTORS: tuple[Selector, ...] = (Lasso(), Stability())
