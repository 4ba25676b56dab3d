"""Calibrate a classifier's scores into probabilities."""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats
from fewfold.data.target import Target
from fewfold.fit_warnings import record_cap
from fewfold.kernels.calibration import fit_scalings
from fewfold.learners.linear import softmax
from fewfold.storage import storable

LEAST_SLOPE = 1e-300


@storable("calibration")
@dataclass(frozen=True)
class Calibration:
    """Probabilities are softmax(slope * margins + offsets), for one or many leading candidates.

    A learner's own probabilities count as margins through their logarithm. The slope is then 1,
    and the offsets only undo any class weights, until the model is recalibrated.
    """

    slope: Floats
    offsets: Floats
    from_probabilities: bool = False

    def probabilities(self, scores: Floats) -> Floats:
        if self.from_probabilities:
            if (self.slope != 1).any():  # A power is slow, and no search needs one.
                scores = scores ** self.slope[..., None, None]
            odds = scores * np.exp(self.offsets)[..., None, :]
            shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
            return shares
        # The slope may be zero, and an absent class's margin is minus infinity.
        slope = np.maximum(self.slope, LEAST_SLOPE)[..., None, None]
        return softmax(slope * scores + self.offsets[..., None, :])

    def log_odds(self, scores: Floats) -> Floats:
        """One candidate's, of each class against the first: (rows, classes - 1)."""
        margins = np.log(np.maximum(scores, 1e-300)) if self.from_probabilities else scores
        sums: Floats = self.slope * margins + self.offsets
        return sums[:, 1:] - sums[:, :1]

    def of(self, *candidate: int) -> "Calibration":
        slope = np.asarray(self.slope[candidate])
        return Calibration(slope, self.offsets[candidate], self.from_probabilities)


def calibrate_margins(margins: Floats, target: Target, repeats: float) -> Calibration:
    """Fit to held-out margins, (..., rows, classes), in which a row appears `repeats` times."""
    *candidates, rows, classes = margins.shape
    # The smoothing is worth about a row. It must not swamp a class of many rows with small weights.
    scale = (target.effective_counts[target.present] / target.totals[target.present]).max()
    counts, weights = (part * scale / repeats for part in (target.totals, target.row_weights))
    fitted = np.empty((int(np.prod(candidates)), classes + 1))
    flat = np.ascontiguousarray(margins).reshape(-1, rows, classes)
    trust = (counts + 1) / (counts + 2)
    record_cap("calibration", fit_scalings(flat, target.y, trust, weights, fitted))
    fitted = fitted.reshape(*candidates, classes + 1)
    return Calibration(fitted[..., -1], fitted[..., :-1])


def unweighted(candidates: tuple[int, ...], class_weights: Floats) -> Calibration:
    """The calibration that keeps a learner's own probabilities, and only undoes class weights."""
    offsets = np.broadcast_to(-np.log(class_weights), (*candidates, len(class_weights)))
    return Calibration(np.ones(candidates), offsets, from_probabilities=True)
