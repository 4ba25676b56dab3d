"""Selectors that score features without fitting a model."""

from fewfold.selection.base import Selector
from fewfold.selection.filters.anova import Anova, Correlation
from fewfold.selection.filters.chi2 import Chi2
from fewfold.selection.filters.mrmr import Mrmr
from fewfold.selection.filters.mutual_info import MutualInfo
from fewfold.selection.filters.relieff import ReliefF

SELECTORS: tuple[Selector, ...] = (Correlation(), Anova(), Chi2(), MutualInfo(), Mrmr(), ReliefF())
