"""Selectors built on the Lasso path."""

from fewfold.selection.base import Selector

SELECTORS: tuple[Selector, ...] = ()
