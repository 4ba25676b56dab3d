"""Judge one contender's candidates by their held-out scores.

Candidates are compared by a smooth loss, because accuracy on a few dozen rows moves in jumps and
ties too often to tell them apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.target import Target
from fewfold.learners.base import Learner
from fewfold.metrics import Metric
from fewfold.procedure.links import LINKS
from fewfold.procedure.links.base import Candidate, Link

# With this many rows for each feature (events, or rows of the rarest class), an ordinary regression
# is sound, and its coefficients are those that a reader expects. A penalty then has to earn its
# place, by taking over 1% off the loss. See benchmarks/ratios.py.
_ROWS_A_FEATURE, _LEAST_GAIN = 10, 0.01


@dataclass(frozen=True)
class Tuned:
    """One contender, tuned at each size. Every array's first axis is the size.

    hyperparameters: the point of the learner's grid to fit, as an index.
    losses: the least mean inner loss over the grid; infinite where it is undefined.
    row_losses: what that is the mean of, (sizes, rows).
    candidates: the learner with those hyperparameters, on the held-out rows.
    cores: for a contender that selects, the features that every fold chose.
    """

    hyperparameters: Ints
    losses: Floats
    row_losses: Floats
    candidates: tuple[Candidate, ...]
    loss: "InnerLoss"
    cores: tuple[frozenset[int], ...] = ()

    def link(self, size: int) -> Link:
        """The link to deliver at one size, given as an index."""
        return self.loss.fitter.final(self.candidates[size])

    @property
    def least(self) -> float:
        return float(self.losses.min())

    def errors(self) -> Floats:
        """The standard error of the loss at each size."""
        with np.errstate(invalid="ignore"):
            return np.array([self.loss.standard_error(at_size) for at_size in self.row_losses])


def finishers(tuned: Mapping[int, Tuned]) -> dict[int, Tuned]:
    """The contenders that ran on the most folds. The others' losses are on other rows."""
    most = max((one.loss.rows for one in tuned.values()), default=0)
    return {at: one for at, one in tuned.items() if one.loss.rows == most}


class InnerLoss:
    """Scores candidates on the held-out rows of some inner folds, one fold after another."""

    def __init__(self, training: Target, held_out: Ints, metric: Metric, logged: bool = False):
        self.fitter = LINKS[training.kind.name](training, held_out, metric, logged)
        self.rows = len(held_out)
        _, self._units = np.unique(self.fitter.target.units, return_inverse=True)
        self._shares = self.fitter.weights / self.fitter.weights.sum()

    def tune(self, learner: Learner, scores: Floats, sizes: Sequence[int] = ()) -> Tuned:
        """The best hyperparameters at each size, with their losses.

        scores: (sizes, grid, rows, outputs).
        sizes: how many features each has. On few, an ordinary regression that is about as good as
            the best is fitted in its place.
        """
        with np.errstate(all="ignore"):
            link = self.fitter.fit(learner, scores)
            outputs = link.outputs(scores)
            row_losses = self.fitter.row_losses(outputs)
            losses = np.nan_to_num(row_losses @ self._shares, nan=np.inf, posinf=np.inf)
        # Rounding error must not decide between hyperparameters that give the same model.
        bars = losses.min(axis=1) * (1 + 1e-9)
        if self.fitter.rescales and len(sizes):
            # On little evidence the least loss picks a light penalty by luck, and a heavy one costs
            # nothing in calibration.
            sparse = np.array(sizes) * _ROWS_A_FEATURE > self.fitter.evidence
            bars += sparse * self.fitter.widest_margin * self.uninformed_loss
        hyperparameters = (losses <= bars[:, None]).argmax(axis=1)
        each = np.arange(len(hyperparameters))
        least = losses[each, hyperparameters], row_losses[each, hyperparameters]
        limits = np.minimum(least[0] * (1 + _LEAST_GAIN), self.uninformed_loss)
        ordinary, points = {}, list(learner.ordinary())
        for at, size in enumerate(sizes if points else ()):
            point = points[losses[at, points].argmin()]
            if size * _ROWS_A_FEATURE <= self.fitter.evidence and losses[at, point] < limits[at]:
                hyperparameters[at], ordinary[at] = point, float(limits[at])
        # Indexing by arrays copies, which frees the rest of the grid.
        fitted = each, hyperparameters
        link, scores, outputs = link.at(*fitted), scores[fitted], outputs[fitted]
        kept = (
            Candidate(link.at(at), scores[at], outputs[at], ordinary.get(at))
            for at in range(len(each))
        )
        return Tuned(hyperparameters, *least, tuple(kept), self)

    @cached_property
    def _uninformed(self) -> Floats:
        target = self.fitter.target
        return self.fitter.row_losses(np.tile(target.kind.baseline(target), (self.rows, 1)))

    @cached_property
    def uninformed_loss(self) -> float:
        """The loss of predicting these rows' mean, or their class shares."""
        return float(self._uninformed @ self._shares)

    @property
    def rounding(self) -> float:
        """A difference in loss that must decide nothing."""
        return 1e-9 * self.uninformed_loss

    def margin(self, row_losses: Floats) -> float:
        """What a simpler model may lose beside the one with these losses.

        It is no more than the standard error of this model's skill, so it narrows where the rows
        are many or the model is nearly exact, and small differences are real.
        """
        left = row_losses @ self._shares / (self.uninformed_loss or 1.0)
        error = self.standard_error(row_losses - left * self._uninformed)
        return min(self.fitter.widest_margin * self.uninformed_loss, error) + self.rounding

    def standard_error(self, row_losses: Floats) -> float:
        """The mean loss's standard error. A unit's rows, with their repeats, count as one."""
        deviations = (row_losses - row_losses @ self._shares) * self._shares
        by_unit = np.bincount(self._units, deviations)
        return float(np.sqrt(by_unit @ by_unit * len(by_unit) / max(len(by_unit) - 1, 1)))

    def score(self, candidate: Candidate) -> float:
        """The metric itself, on one candidate's held-out outputs."""
        fitter = self.fitter
        return float(fitter.metric.score(fitter.as_given, fitter.predictions(candidate.outputs)))
