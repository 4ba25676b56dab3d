"""Selectors that search for the subset on which a learner does best."""

from fewfold.selection.base import Selector
from fewfold.selection.wrappers.partial_f import BackwardF, ForwardF, StepwiseF
from fewfold.selection.wrappers.sequential import Backward, Floating, Forward

SELECTORS: tuple[Selector, ...] = (
    ForwardF(),
    BackwardF(),
    StepwiseF(),
    Forward(),
    Backward(),
    Floating(),
)
