"""The covariates that tests and claims are adjusted for, and the default false-discovery rate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.io.layout import clean_name
from fewfold.data.reading.features import kept_features
from fewfold.data.reading.naming import is_name
from fewfold.data.task import Task
from fewfold.errors import InputError
from fewfold.options import Roles

DEFAULT_FDR = 0.1


@dataclass(frozen=True)
class Covariates:
    """Columns that are in every model, and are neither tested nor claimed.

    features: positions in the task's table.
    factors: by name, each row's code in a column that is no feature, such as the site.
    """

    features: Ints
    factors: Mapping[str, Ints] = field(default_factory=dict)

    def names(self, task: Task) -> list[str]:
        return sorted([*(task.table.schema.names[j] for j in self.features), *self.factors])

    def others(self, task: Task) -> Ints:
        """The features that are left to be tested."""
        return np.setdiff1d(np.arange(task.table.n_features), self.features)

    def columns(self, task: Task) -> Floats:
        """(rows, columns): numbers, and an indicator for each level; NaN for a blank cell."""
        cells = task.table.dense(features=self.features).T
        parts = [np.empty((len(task.target), 0))]
        for feature, column in zip(self.features.tolist(), cells, strict=True):
            coded = feature in task.table.schema.levels
            parts.append(_indicators(column) if coded else column[:, None])
        parts += [_indicators(self.factors[name]) for name in sorted(self.factors)]
        return np.hstack(parts)


def find_covariates(task: Task, adjust: Sequence[str], roles: Roles) -> Covariates:
    """The kept features, and the columns in `adjust`: features, or that of --site or --batch."""
    names = {clean_name(str(name)) for name in adjust}
    factors = {}
    for role, codes in ((roles.site, task.target.sites), (roles.batch, task.batch)):
        if codes is not None and is_name(role) and clean_name(str(role)) in names:
            factors[clean_name(str(role))] = codes
    names -= factors.keys()
    taken = [("target", task.target_name), ("id", task.id_name), ("group", roles.group)]
    taken += [("event", task.table.schema.conventions.event), ("time", roles.time)]
    taken += [("drop", name) for name in roles.drop]
    taken += [("show", name) for name in roles.show if name not in (*roles.text, *roles.expand)]
    for option, name in taken:
        if is_name(name) and clean_name(str(name)) in names:
            raise InputError(
                f'"{name}" is given to both --adjust and --{option}. Choose one role for it.'
            )
    try:
        adjusted = kept_features(task.table.schema, sorted(names))
    except InputError as error:
        hint = " A covariate is a feature too, so --only must not leave it out." * bool(roles.only)
        raise InputError(f"{error}{hint}") from None
    return Covariates(np.union1d(task.keep, adjusted), factors)


def _indicators(codes: Array) -> Floats:
    blank = np.isnan(codes)[:, None]
    return np.where(blank, np.nan, codes[:, None] == np.unique(codes[~blank[:, 0]]))
