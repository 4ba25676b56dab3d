"""Selectors driven by a fitted model's importances."""

from fewfold.selection.base import Selector

SELECTORS: tuple[Selector, ...] = ()
