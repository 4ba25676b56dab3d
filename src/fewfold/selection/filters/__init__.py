"""Selectors that score features without fitting a model."""

from fewfold.selection.base import Selector
from fewfold.selection.filters.anova import Anova

SELECTORS: tuple[Selector, ...] = (Anova(),)
