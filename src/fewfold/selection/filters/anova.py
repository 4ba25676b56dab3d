"""The filter `anova`: one-way analysis of variance."""

from dataclasses import dataclass

import numpy as np

from fewfold.data.encoded import Encoded
from fewfold.selection.base import Search, Selector
from fewfold.selection.path import Path, ranked


@dataclass(frozen=True)
class Anova(Selector):
    """Ranks by the F statistic of the target's share of a feature's variance."""

    name = "anova"

    def _path(self, data: Encoded, search: Search) -> Path:
        target, X = data.target, data.X - data.X.mean(axis=0)
        if target.regression:
            basis = (data.y - data.y.mean())[None] / (data.y.std() * np.sqrt(len(target)))
        else:
            basis = np.eye(target.n_classes)[target.y].T / np.sqrt(target.counts)[:, None]
        explained = data.per_feature(np.square(basis @ X).sum(axis=0))
        total = data.per_feature(np.einsum("ij,ij->j", X, X))
        terms = max(target.n_classes - 1, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = explained / np.maximum(total - explained, 0.0)
        return ranked(ratio * (len(target) - terms - 1) / terms, search.keep)
