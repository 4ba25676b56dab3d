"""The learner `stacking`: a weighted mean of other learners (van der Laan's super learner)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.citations import Citation, cite
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.learners.algebra import log_shares
from fewfold.learners.base import Fit, Importances, Learner, LinearForm, Params, linear_mean
from fewfold.learners.calibration import Calibration, calibrate_margins
from fewfold.learners.holding import Holds, held_together
from fewfold.learners.knn import votes_of
from fewfold.resampling import Split, derive_seed, folds
from fewfold.storage import storable

_WOLPERT = ("Wolpert 1992", "Stacked generalization. Neural Networks.")


@storable("stacked-member")
@dataclass(frozen=True)
class Member:
    """One fitted, calibrated member of a stack.

    scaling: for classes, the offsets and then the slope that calibrate the fit.
    """

    fit: Fit
    scaling: Floats | None
    gives_probabilities: bool

    def outputs(self, X: Floats) -> Floats:
        scores = self.fit.scores(X)
        if self.scaling is None:
            return scores
        calibration = Calibration(self.scaling[-1], self.scaling[:-1])
        return calibration.probabilities(log_shares(scores) if self.gives_probabilities else scores)


@storable("stacked-fit")
@dataclass(frozen=True)
class StackedFit(Fit):
    """A weighted mean of fitted members.

    weights: each named member's importance, summing to 1. `members` lacks those with none.
    """

    names: tuple[str, ...]
    weights: Floats
    members: tuple[Member, ...]

    def scores(self, X: Floats) -> Floats:
        outputs = np.stack([member.outputs(X) for member in self.members], axis=-1)
        mean: Floats = outputs @ self.weights[self.weights > 0]
        return mean if self.members[0].scaling is None else log_shares(mean)

    def linear_form(self) -> LinearForm | None:
        if self.members[0].scaling is not None:
            return None
        return linear_mean([member.fit for member in self.members], self.weights[self.weights > 0])

    def importances(self, starts: Ints) -> Importances | None:
        """The weighted mean of each feature's shares, in the members that have a measure."""
        pairs = zip(self.members, self.weights[self.weights > 0], strict=True)
        own = [
            (found, weight) for member, weight in pairs if (found := member.fit.importances(starts))
        ]
        if not own:
            return None
        shares = [found.values / (found.values.sum() or 1.0) for found, _ in own]
        measures = " and ".join(dict.fromkeys(found.measure for found, _ in own))
        mean = np.average(shares, axis=0, weights=[weight for _, weight in own])
        return Importances(f"{measures}, in the members that have one", mean)

    def member_weights(self) -> dict[str, float]:
        return dict(zip(self.names, self.weights.tolist(), strict=True))

    def holds(self) -> Holds:
        return held_together(member.fit.holds() for member in self.members)


@dataclass(frozen=True)
class Stacking(Learner):
    """Tunes, calibrates and weights the members that fit the task, on folds of its own.

    Those folds cannot know that the columns were selected on the same rows, which makes the mean
    probability too sure. It is therefore a margin, for the procedure to calibrate.
    """

    averages = True

    members: tuple[Learner, ...]
    name: str = "stacking"  # type: ignore[misc]
    n_folds: int = 5

    def citation(self, kind: TaskKind) -> Citation:
        return cite("a stacked ensemble", _WOLPERT)

    @property
    def most_rows(self) -> int | None:
        return min(filter(None, (member.most_rows for member in self.members)), default=None)

    @property
    def takes_weights(self) -> bool:  # type: ignore[override]
        return all(member.takes_weights for member in self.members)

    def working_cells(self, rows: int, columns: int, outputs: int) -> int:
        return max(member.working_cells(rows, columns, outputs) for member in self.members)

    def describe(self, data: Encoded, params: Params) -> Params:
        return {"members": " + ".join(member.name for member in self._members(data))}

    def _members(self, data: Encoded) -> list[Learner]:
        return [member for member in self.members if data.target.kind in member.kinds]

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        members = self._members(data)
        seeds = [derive_seed(seed, member.name) for member in members]
        splits = folds(data.target, self.n_folds, derive_seed(seed, "folds"))
        points, scalings, weights = _combine(members, seeds, data, splits)
        fitted = []
        for at in np.flatnonzero(weights).tolist():
            member = members[at]
            fit = member.fit(data, member.grid()[points[at]], seeds[at])
            fitted.append(Member(fit, scalings[at], member.output == "probability"))
        return StackedFit(tuple(member.name for member in members), weights, tuple(fitted))


def _combine(
    members: Sequence[Learner], seeds: Sequence[int], data: Encoded, splits: Sequence[Split]
) -> tuple[Sequence[int], Sequence[Floats | None], Floats]:
    """Each member's hyperparameters, scaling and weight, from the held-out rows."""
    count, classes = len(members), data.target.n_classes
    if not splits:  # One group, or one time: nothing can be learned about the members.
        plain = np.append(np.zeros(classes), 1.0) if classes else None
        return [0] * count, [plain] * count, np.full(count, 1 / count)
    parts = [(data.take_rows(train), data.X[test]) for train, test in splits]
    judged = data.take_rows(np.concatenate([split.test for split in splits]))
    tuned = [
        _tune(member, np.concatenate([member.sweep(*part, seed) for part in parts], axis=1), judged)
        for member, seed in zip(members, seeds, strict=True)
    ]
    points, scalings, errors = zip(*tuned, strict=True)
    return points, scalings, mixing_weights(np.column_stack(errors))


def _tune(member: Learner, scores: Floats, judged: Encoded) -> tuple[int, Floats | None, Floats]:
    """The point of the grid with least squared error, with its scaling and its weighted errors."""
    scalings = None
    if not judged.target.regression:
        margins = log_shares(scores) if member.output == "probability" else scores
        target, fitted = judged.target, calibrate_margins(margins, judged.target, 1.0)
        # The probabilities are to follow the weighted class shares.
        totals = np.bincount(target.y, judged.weights)[target.present]
        fitted.offsets[:, target.present] += np.log(totals / target.totals[target.present])
        scores, scalings = (
            fitted.probabilities(margins),
            np.column_stack([fitted.offsets, fitted.slope]),
        )
    errors = (scores - votes_of(judged.target)) * np.sqrt(judged.weights)[:, None]
    errors = errors.reshape(len(errors), -1)
    losses = np.vecdot(errors, errors)
    # Rounding error must not decide between hyperparameters that give the same model.
    best = int((losses <= losses.min() * (1 + 1e-9)).argmax())
    return best, None if scalings is None else scalings[best], errors[best]


def mixing_weights(errors: Floats) -> Floats:
    """The non-negative weights, summing to 1, that minimise the norm of the columns' mix.

    Non-negative least squares with a row that asks for a sum of 1 finds a multiple of them. A
    slight penalty makes members that agree share their weight, whatever the rounding.
    """
    from scipy.optimize import nnls

    count = errors.shape[1]
    system = np.vstack(
        [errors / (np.linalg.norm(errors) or 1.0), 1e-4 * np.eye(count), np.ones(count)]
    )
    wanted = np.zeros(len(system))
    wanted[-1] = 1.0
    weights: Floats = nnls(system, wanted)[0]
    weights /= weights.sum()
    return weights
