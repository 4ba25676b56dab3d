"""The selector `forward-ridge`: forward selection by the penalised training error."""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.citations import Citation, cite
from fewfold.data.kinds import CLASSIFICATION, COUNT, REGRESSION, SURVIVAL, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.prices import Purse
from fewfold.learners.poisson import Poisson
from fewfold.learners.ridge import responses
from fewfold.learners.robust import RobustScaling
from fewfold.selection.affordable import Problem, affordable_path
from fewfold.selection.base import Search, Selector
from fewfold.selection.filters.ordering import varying
from fewfold.selection.path import SelectionPath, ranked

_LARGEST_PENALTY = 100.0
# Steps beyond half the rows would mostly fit noise. The limits span the sizes that a study tries.
_FEWEST_STEPS, _MOST_STEPS = 32, 200
# On a tall matrix, all its columns' products at once cost less than a pass over it at every step.
_WIDEST_GRAM = 1_000
# Under a budget, a count's working response comes from a panel of so many features.
_RENEWED_AT = 8


@dataclass(frozen=True)
class ForwardRidge(Selector):
    """Adds the feature that most lowers squared error + penalty * squared weights.

    The columns are robustly scaled. The penalty, half the rows up to 100, takes the place of
    cross-validation. After as many steps as half the rows (32 to 200), or at the limit, the rest
    follow by what each would gain next. The score is that gain, as a share of the target's
    sum of squares.

    For a count, the error is that of Poisson regression's working response. That is renewed from a
    fit of the features so far, each time that their number has doubled. For survival, it is that of
    the martingale residuals of a model without features.

    Under a budget it goes by gain for cost: see affordable.py.
    """

    name = "forward-ridge"
    takes_weights = True
    weighs_costs = True
    kinds = (CLASSIFICATION, REGRESSION, COUNT, SURVIVAL)

    def citation(self, kind: TaskKind) -> Citation:
        model = "ridge-penalised Poisson" if kind == COUNT else "ridge"
        of = " of martingale residuals" * (kind == SURVIVAL)
        return cite(f"forward selection for {model} regression{of}")

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        return (4 * rows + min(columns, 10 * _MOST_STEPS, _MOST_STEPS + rows)) * columns

    def _path(self, data: Encoded, search: Search) -> SelectionPath:
        half, usable = len(data.X) / 2, varying(data)
        steps = min(search.limit, int(np.clip(half, _FEWEST_STEPS, _MOST_STEPS)) + len(search.keep))
        if search.purse is not None:
            return _within_budget(data, search, search.purse, steps)
        fit, free = _GrowingRidge(data, min(half, _LARGEST_PENALTY)), usable.copy()
        scores = np.zeros(data.n_features)
        picked: list[int] = []
        while len(picked) < len(search.keep) or (len(picked) < steps and free.any()):
            gains = fit.gains()
            kept = len(picked) < len(search.keep)
            feature = search.keep[len(picked)] if kept else np.where(free, gains, -1.0).argmax()
            scores[feature], free[feature] = gains[feature], False
            picked.append(int(feature))
            if data.target.kind == COUNT and len(picked).bit_count() == 1:
                fit.restart(picked)
            else:
                fit.add(picked[-1])
        scores[free] = fit.gains()[free]
        merit = np.where(usable, scores, np.nan)
        merit[picked] = scores.max() + np.arange(len(picked), 0, -1)
        return ranked(merit, search.keep, {"score": scores})


def _within_budget(data: Encoded, search: Search, purse: Purse, steps: int) -> SelectionPath:
    """For a count, the search is made again with the working response of its first panel."""
    # A heavy penalty favours many stand-ins over one true feature, and few features need none.
    penalty = min(len(data.X) / 2, _LARGEST_PENALTY, data.n_features)
    scaled, panel = RobustScaling.fitted(data.X)[1], search.keep
    for _ in range(1 + (data.target.kind == COUNT)):
        Y, weights = _least_squares(data, scaled[:, data.columns(panel)], penalty)
        X, Y = _weighted(scaled, weights), _weighted(Y, weights)
        problem = Problem.of(X, Y, data.starts, penalty, purse, search.keep)
        path = affordable_path(problem, steps, search.limit)
        panel = path.subset(len(search.keep) + _RENEWED_AT)
    return path


class _GrowingRidge:
    """A ridge fit that takes in columns by extending the Cholesky factor of X'X + penalty * I.

    `_factor` holds its rows so far, across all columns. `_products` are each column's with the
    residuals, and `_pivots` what each would put on the diagonal, squared.
    """

    def __init__(self, data: Encoded, penalty: float):
        self._parts, owner = data.apart()
        self._firsts, self._penalty = np.searchsorted(owner, np.arange(data.n_features)), penalty
        self._data, self._scaled = data, _scaled(data)
        self.restart([])

    def restart(self, features: list[int]) -> None:
        """Pose the problem afresh, as it stands with these features, and take them in."""
        data = self._data
        known = self._scaled[:, data.columns(np.array(features, np.int64))]
        Y, weights = _least_squares(data, known, self._penalty)
        self._X, Y = _weighted(self._scaled, weights), _weighted(Y, weights)
        self._products = (Y / (np.linalg.norm(Y) or 1.0)).T @ self._X
        self._pivots = np.einsum("ij,ij->j", self._X, self._X) + self._penalty
        rows, width = self._X.shape
        self._gram = self._X.T @ self._X if width <= min(rows // 10, _WIDEST_GRAM) else None
        self._factor, self._rank = np.empty((_FEWEST_STEPS, data.X.shape[1])), 0
        for feature in features:
            self.add(feature)

    def gains(self) -> Floats:
        """For each feature: the sum over its columns taken singly, or an extra column's if more."""
        gains = np.square(self._products).sum(axis=0) / self._pivots
        if len(gains) > len(self._firsts):
            gains = np.maximum.reduceat(self._parts.per_feature(gains), self._firsts)
        # Rounding error must not decide between a feature and its copy.
        rounded: Floats = gains.round(12)
        return rounded

    def add(self, feature: int) -> None:
        columns = slice(*self._data.starts[feature : feature + 2])
        factor = self._factor[: self._rank]
        own = self._X[:, columns].T @ self._X if self._gram is None else self._gram[columns]
        overlaps = own - factor[:, columns].T @ factor
        block = overlaps[:, columns] + self._penalty * np.eye(len(overlaps))
        inverse = block**-0.5 if len(block) == 1 else np.linalg.inv(np.linalg.cholesky(block))
        rows = np.dot(inverse, overlaps)
        self._products -= np.dot(self._products[:, columns] @ inverse.T, rows)
        self._pivots = np.maximum(self._pivots - np.square(rows).sum(axis=0), self._penalty)
        start, self._rank = self._rank, self._rank + len(rows)
        if self._rank > len(self._factor):
            self._factor = np.concatenate([factor, np.empty((self._rank, rows.shape[1]))])
        self._factor[start : self._rank] = rows


def _scaled(data: Encoded) -> Floats:
    """The robustly scaled columns. Indicators would stay as they are, so they are passed over."""
    if data.level is None or (data.level < 0).all():
        return RobustScaling.fitted(data.X)[1]
    scaled, others = data.X.copy(), np.flatnonzero(data.level < 0)
    scaled[:, others] = RobustScaling.fitted(data.X.take(others, axis=1))[1]
    return scaled


def _least_squares(data: Encoded, known: Floats, penalty: float) -> tuple[Floats, Floats]:
    """The responses and the rows' weights; for a count, those of a step beyond `known`."""
    target = data.target
    if target.kind != COUNT:
        return responses(target), data.weights
    # `Poisson` lets rare events count for less than a row each, so the penalty follows.
    params = {"penalty": penalty * min(target.rate * target.exposures.mean(), 1.0)}
    logs = Poisson(()).fit(Encoded.of(known, target, data.weights), params, 0).scores(known)
    means = np.exp(logs[:, 0]) * target.exposures
    weights = data.weights * means
    return logs + (target.y / means - 1)[:, None], weights / weights.mean()


def _weighted(values: Floats, weights: Floats) -> Floats:
    """Centred, and scaled so that plain sums of products are weighted ones."""
    centred: Floats = values - weights @ values / weights.sum()
    centred *= np.sqrt(weights)[:, None]
    return centred
