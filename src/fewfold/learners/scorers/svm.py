"""The linear SVM: each candidate starts from the base's dual solution, on an edited Gram matrix."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dgemm

from fewfold.arrays import Floats, Ints
from fewfold.data.encoded import Encoded
from fewfold.learners.linear import closest_duels
from fewfold.learners.scorers.fast import FoldModel, Moves, centred
from fewfold.learners.svm.dual import DualMachines
from fewfold.learners.svm.problems import TUBE, pose


class SvmFold(FoldModel):
    """Hinge-loss machines, one against one, or a support-vector regressor.

    duels: turns the decision values of three or more classes into a score for each class.
    """

    def __init__(
        self,
        train: Encoded,
        held_out: Floats,
        cost: float,
        tol: float,
        epsilon: float = TUBE,
        scale_target: bool = True,
        duels: Callable[[Floats], Floats] = closest_duels,
    ):
        self._train, self._test = centred(train, held_out)
        self._problems, self._duels = pose(train, (), epsilon, scale_target), duels
        gram = np.zeros((len(train.y),) * 2)
        self._machines = DualMachines(gram, self._problems, [cost], tol)
        self._everything = range(len(self._problems)), range(1)

    def rebase(self, columns: Ints) -> None:
        machines = self._machines
        self._base = self._train[columns], self._test[columns]
        np.matmul(self._base[0].T, self._base[0], out=machines.gram)
        np.matmul(machines.coef, machines.gram, out=machines.fitted)
        machines.solve(*self._everything)
        self._solution = machines.coef[:, 0].copy(), machines.fitted[:, 0].copy()

    def decisions(self, moves: Moves) -> Floats:
        machines, problems, sign = self._machines, self._problems, 1.0 if moves.adding else -1.0
        coef, fitted = machines.coef[:, 0], machines.fitted[:, 0]
        out = np.empty((len(moves.first), len(problems), self._test.shape[1]))
        moved = self._train[:0]
        for at, (first, last) in enumerate(zip(moves.first, moves.last, strict=True)):
            moved, before = self._train[first:last], moved
            self._edit_gram(moved, before, sign)
            coef[:] = self._solution[0]
            fitted[:] = self._solution[1] + sign * (coef @ moved.T) @ moved
            machines.solve(*self._everything)
            out[at] = (coef @ self._base[0].T) @ self._base[1] + machines.bias
            out[at] += sign * (coef @ moved.T) @ self._test[first:last]
        self._edit_gram(self._train[:0], moved, sign)
        return out.mT * problems.unit + problems.origin

    def link(self, decisions: Floats) -> Floats:
        if self._problems.regression:
            return decisions
        return 2 * decisions if decisions.shape[-1] == 1 else self._duels(decisions)

    def _edit_gram(self, now: Floats, before: Floats, sign: float) -> None:
        """Make one move and undo the last in a single pass."""
        if len(now) + len(before):
            left, right = np.vstack([now, before]).T, np.vstack([now, -before]).T
            dgemm(sign, left, right, 1.0, self._machines.gram.T, trans_b=True, overwrite_c=True)
