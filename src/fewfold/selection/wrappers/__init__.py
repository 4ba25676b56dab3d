"""Selectors that search for the subset on which a learner does best."""

from fewfold.selection.base import Selector

SELECTORS: tuple[Selector, ...] = ()
