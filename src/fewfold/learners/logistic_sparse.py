"""Logistic regression on columns that mostly hold one value, as indicators and word counts do.

The problem is that of `kernels.logistic`, and so is the method: Newton's, with conjugate gradients.
Here the Hessian is costly to factorise and cheap to multiply by, so its diagonal preconditions.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array, hstack

from fewfold.arrays import Floats, Ints
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.every_level import WithLevels
from fewfold.data.table import blocks
from fewfold.fit_warnings import record_cap

HALVES = np.array([[-0.5], [0.5]])
_SAMPLED_ROWS = 31
_MOST_FILLED = 0.1
_DENSE_FROM = 0.15  # A column with this share filled is quicker in a dense product.
_RESIDUAL_LEFT = 1e-2  # Of a Newton system's squared residual; the next step corrects the rest.
_MOST_PRODUCTS = 200


def usual_values(X: Floats) -> Floats | None:
    """`usual_in_each`, or None if many cells hold something else."""
    usual = usual_in_each(X)
    return usual if np.mean(_sample(X) != usual) <= _MOST_FILLED else None


def usual_in_each(X: Floats) -> Floats:
    """What each column holds in most rows of a sample: where centring has moved the zeros to."""
    usual: Floats = np.sort(_sample(X), axis=0)[_SAMPLED_ROWS // 2]
    return usual


def _sample(X: Floats) -> Floats:
    return X.take(np.linspace(0, len(X) - 1, _SAMPLED_ROWS).astype(int), axis=0)


def sparse_path(
    data: Encoded, usual: Floats, costs: Sequence[float], tol: float, max_rounds: int
) -> tuple[Floats, Floats]:
    """Weights, (costs, classes, columns), and intercepts, (costs, classes)."""
    design, places = _design(data.X, usual)
    newton, solutions = _Newton(design, data), []
    for cost in costs:
        if not any(newton.step(cost) < tol for _ in range(max_rounds)):
            record_cap("logistic")
        solutions.append(newton.coef.T)
    coefs = np.array(solutions) * (HALVES if data.target.n_classes == 2 else 1.0)
    weights = coefs.take(places, axis=-1)
    return weights, coefs[..., -1] - weights[..., : len(usual)] @ usual


class _Design:
    """The design matrix: its sparse columns, then its dense ones, and last the intercept's."""

    def __init__(self, sparse: csr_array, dense: Floats):
        self._sparse, self._transposed, self._dense = sparse, sparse.T, dense
        self.size = sparse.shape[1] + dense.shape[1]

    def squared(self) -> "_Design":
        return _Design(self._sparse.power(2), self._dense**2)

    def matvec(self, coef: Floats) -> Floats:
        """(size, classes) -> (rows, classes)"""
        first = self._sparse.shape[1]
        logits: Floats = self._sparse @ coef[:first] + self._dense @ coef[first:]
        return logits

    def rmatvec(self, residuals: Floats) -> Floats:
        """(rows, classes) -> (size, classes)"""
        return np.concatenate([self._transposed @ residuals, self._dense.T @ residuals])


def _design(given: Floats | WithLevels, usual: Floats) -> tuple[_Design, Ints]:
    """The matrix with `usual` taken off its dense columns, and each column's place in it."""
    X = given.dense if isinstance(given, WithLevels) else given
    cells = [np.flatnonzero(X[run] != usual) + run.start * len(usual) for run in blocks(*X.shape)]
    rows, columns = np.divmod(np.concatenate(cells), len(usual) or 1)
    filled = csr_array((X[rows, columns] - usual[columns], (rows, columns)), X.shape)
    full = np.bincount(columns, minlength=len(usual)) > _DENSE_FROM * len(X)
    dense = np.column_stack([X[:, full] - usual[full], np.ones(len(X))])
    if isinstance(given, WithLevels):
        filled = hstack([filled, given.levels], format="csr")
        full = np.append(full, np.zeros(given.levels.shape[1], bool))
    return _Design(filled[:, np.flatnonzero(~full)], dense), full.argsort(kind="stable").argsort()


class _Newton:
    """Newton's method, warm-started from one cost to the next.

    coef: (columns + 1, outputs). Two classes share one output, the log-odds of the second.
    """

    def __init__(self, design: _Design, data: Encoded):
        self._design, self._squares, self._weights = design, design.squared(), data.weights
        classes = data.target.n_classes
        self._two, self._wanted = classes == 2, data.y[:, None] == np.arange(classes == 2, classes)
        self.coef = np.zeros((design.size, self._wanted.shape[1]))
        self._logits = np.zeros(self._wanted.shape)
        self._loss, self._chances = self._log_loss(self._logits)

    def step(self, cost: float) -> float:
        """Make one step, halved until it descends. Returns the most that it would move a logit."""
        penalty = np.full(self.coef.shape, 1 / cost)
        penalty[-1] = 0.0
        residuals = self._weights[:, None] * (self._wanted - self._chances)
        move = self._move(self._design.rmatvec(residuals) - penalty * self.coef, penalty, cost)
        change = self._design.matvec(move)
        largest, length = float(np.abs(change).max()), 1.0
        before = self._loss + np.vdot(penalty * self.coef, self.coef) / 2
        while True:
            coef, logits = self.coef + length * move, self._logits + length * change
            loss, chances = self._log_loss(logits)
            # A short step always descends, though rounding may hide it.
            if not length * largest >= 0.1 or loss + np.vdot(penalty * coef, coef) / 2 < before:
                self.coef, self._logits, self._loss, self._chances = coef, logits, loss, chances
                return largest
            length /= 2

    def _log_loss(self, logits: Floats) -> tuple[float, Floats]:
        """The weighted loss, and the probabilities."""
        if self._two:
            odds = np.exp(-np.abs(logits))
            losses = np.log1p(odds) + logits * ((logits > 0) * 1.0 - self._wanted)
            return float(self._weights @ losses[:, 0]), np.maximum(odds, logits > 0) / (1 + odds)
        lowered = logits - logits.max(axis=1, keepdims=True)
        odds = np.exp(lowered)
        totals = odds.sum(axis=1)
        losses = np.log(totals) - lowered[self._wanted]
        return float(self._weights @ losses), odds / totals[:, None]

    def _move(self, residual: Floats, penalty: Floats, cost: float) -> Floats:
        """Solve Hessian @ move = residual, roughly. The residual is used up."""
        weighted = self._weights[:, None] * self._chances
        curvatures = weighted * (1 - self._chances)
        precondition = self._preconditioner(curvatures, cost)
        move, direction = np.zeros(residual.shape), precondition(residual)
        first = size = np.vdot(residual, direction)
        for _ in range(_MOST_PRODUCTS):
            if size <= _RESIDUAL_LEFT * first + 1e-24:
                break
            along = self._design.matvec(direction)
            if not self._two:
                along -= np.einsum("ik,ik->i", along, self._chances)[:, None]
            along *= curvatures if self._two else weighted
            product = self._design.rmatvec(along) + penalty * direction
            length = size / max(np.vdot(direction, product), 1e-12 * size)
            move += length * direction
            residual -= length * product
            solved = precondition(residual)
            last, size = size, np.vdot(residual, solved)
            direction = solved + size / last * direction
        return move

    def _preconditioner(self, curvatures: Floats, cost: float) -> Callable[[Floats], Floats]:
        """Divides by the diagonal that the Hessian would have if its columns were centred.

        Uncentred, they all overlap with the intercept, and four times the products are needed.
        """
        sums, classes = self._design.rmatvec(curvatures), curvatures.shape[1]
        means = sums / (sums[-1] + 1e-300)
        means[-1] = 0.0
        inverse = 1 / (np.abs(self._squares.rmatvec(curvatures) - means * sums) + 1 / cost)
        centring = np.eye(classes) - (0.0 if self._two else 1 / classes)

        def precondition(residual: Floats) -> Floats:
            solved = (residual - means * residual[-1]) * inverse
            solved[-1] -= np.einsum("jk,jk->k", means, solved)
            return np.asarray(solved @ centring)

        return precondition
