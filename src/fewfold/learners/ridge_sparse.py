"""Ridge regression on dense columns and the indicators of many levels.

The dense columns are eliminated exactly. What is left is nearly diagonal, since a row has one
level of each category, and so conjugate gradients soon solve it.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from fewfold.arrays import Floats
from fewfold.data.preprocessing.every_level import WithLevels
from fewfold.fit_warnings import record_cap

_TOLERANCE = 1e-8


def sparse_solutions(
    X: WithLevels, Y: Floats, weights: Floats, penalties: Sequence[float]
) -> tuple[Floats, Floats]:
    """Weights, (penalties, outputs, columns), and intercepts, (penalties, outputs)."""
    roots, level = np.sqrt(weights)[:, None], weights @ Y / weights.sum()
    dense = np.column_stack([X.dense, np.ones(len(X))]) * roots
    levels, Y = csr_array(X.levels * roots), (Y - level) * roots
    gram, between, among = dense.T @ dense, levels.T @ dense, levels.T @ levels
    on_dense, on_levels = dense.T @ Y, levels.T @ Y
    penalised, solutions = np.diag(np.arange(len(gram)) < len(gram) - 1), []
    for penalty in penalties:
        factor = cho_factor(gram + penalty * penalised)
        base, through = cho_solve(factor, on_dense), cho_solve(factor, between.T)
        rests = (on_levels - between @ base).T
        own = np.array([_for_levels(among, between, through, penalty, rest) for rest in rests])
        others = base.T - own @ through.T
        solutions.append(np.hstack([others[:, :-1], own, others[:, -1:]]))
    coefs = np.array(solutions)
    return coefs[..., :-1], coefs[..., -1] + level


def _for_levels(
    among: csr_array, between: Floats, through: Floats, penalty: float, right: Floats
) -> Floats:
    """Solve (among + penalty * I - between @ through) x = right."""
    from scipy.sparse.linalg import LinearOperator, cg  # It is slow to import.

    shape, diagonal = among.shape, among.diagonal() + penalty
    system = LinearOperator(shape, lambda x: among @ x + penalty * x - between @ (through @ x))
    scaling = LinearOperator(shape, lambda x: x / diagonal)
    solution, unfinished = cg(system, right, rtol=_TOLERANCE, M=scaling)
    if unfinished:
        record_cap("ridge")
    return np.asarray(solution)
