"""The learner `naive-bayes`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.citations import Citation, cite
from fewfold.data.kinds import CLASSIFICATION, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.kernels.naive_bayes import add_evidence, describe_classes
from fewfold.learners.base import Fit, Learner, Params
from fewfold.learners.holding import Holds, has_single_row_class
from fewfold.storage import storable


@storable("naive-bayes-fit")
@dataclass(frozen=True)
class NaiveBayesFit(Fit):
    """Each class's distribution of each feature, as `describe_classes` lays them out.

    single_row_class: whether some class had one row, which its means then are.
    """

    priors: Floats
    numbers: Ints
    means: Floats
    variances: Floats
    indicators: Ints
    when_on: Floats
    when_off: Floats
    smoothing: float
    single_row_class: bool | None = None

    def log_joint(self, X: Floats, smoothings: Sequence[float]) -> Floats:
        """log P(row, class) at each smoothing: (smoothings, rows, classes)."""
        joint = np.empty((len(smoothings), len(X), len(self.priors)))
        joint[:] = self.priors + self.when_off.sum(axis=1)
        gaussians = (self.numbers, self.means, self.variances, np.array(smoothings, float))
        add_evidence(np.ascontiguousarray(X), *gaussians, self.indicators, self.when_on, joint)
        return joint

    def scores(self, X: Floats) -> Floats:
        return tempered(self.log_joint(X, [self.smoothing])[0])

    def holds(self) -> Holds:
        single = self.single_row_class
        if single is None:  # An older model did not record it, but such a class has no variance.
            single = len(self.numbers) > 0 and bool((self.variances == 0).all(axis=1).any())
        return Holds.FEATURES | Holds.TARGETS if single else Holds.NOTHING


@dataclass(frozen=True)
class NaiveBayes(Learner):
    """Features are independent within a class: Gaussian numbers, and categorical levels.

    `smoothing` is added to every variance. A level's count gets one more (Laplace). Whether a
    number is blank counts as a feature of its own.
    """

    name = "naive-bayes"
    takes_weights = True
    kinds = (CLASSIFICATION,)

    smoothings: tuple[float, ...] = (1.0, 0.1, 0.001)

    def citation(self, kind: TaskKind) -> Citation:
        return cite("naive Bayes")

    def grid(self) -> Sequence[Params]:
        return [{"smoothing": smoothing} for smoothing in self.smoothings]

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        fit = _estimate(data, params["smoothing"])
        return replace(fit, single_row_class=has_single_row_class(data))

    def _sweep(self, data: Encoded, held_out: Floats, seed: int) -> Floats:
        return tempered(_estimate(data, 0.0).log_joint(held_out, self.smoothings))


def tempered(log_joint: Floats) -> Floats:
    """Margins from log-probabilities (last axis): linear near the best class, logarithmic beyond.

    One outlying cell can give log-odds in the thousands, which would flatten any calibration.
    """
    margins: Floats = np.arcsinh(log_joint - log_joint.max(axis=-1, keepdims=True))
    return margins


def log_priors(data: Encoded) -> Floats:
    totals = np.bincount(data.target.y, data.weights, data.target.n_classes)
    priors: Floats = np.log(totals / totals.sum())
    return priors


def feature_evidence(data: Encoded, X: Floats, smoothing: float) -> Floats:
    """Each feature's log-likelihood for the rows of X: (features, rows, classes).

    `data` has a row of every class.
    """
    fit = _estimate(data, smoothing)
    cells, variances = X.T[:, :, None], fit.variances.T[:, None] + smoothing
    squares = (cells[fit.numbers] - fit.means.T[:, None]) ** 2
    columns = np.zeros((*X.T.shape, len(fit.priors)))
    columns[fit.numbers] = -(squares / variances + np.log(2 * np.pi * variances)) / 2
    columns[fit.indicators] = (cells[fit.indicators] > 0) * fit.when_on.T[:, None]
    parts = data.apart()[0]
    columns[parts.starts[:-1][parts.discrete]] += fit.when_off.T[:, None]
    evidence: Floats = np.add.reduceat(columns, data.starts[:-1], axis=0)
    return evidence


def _estimate(data: Encoded, smoothing: float) -> NaiveBayesFit:
    data, target = data.apart()[0], data.target
    parts = describe_classes(
        data.X, target.y, data.weights, target.n_classes, data.starts, data.discrete
    )
    return NaiveBayesFit(log_priors(data), *parts, smoothing)
