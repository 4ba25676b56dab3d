"""Logistic and Poisson regression by Newton's method, with conjugate gradients for each step.

    minimise    sum_i weight_i * -log P(y_i | x_i)  +  |coef without intercepts|^2 / (2 * cost)

Two classes have one output, against a logit of zero. More have one each, and since adding the
same to all changes no probability, the coefficients are kept summing to zero over the classes.
The design is (terms, rows), with the intercept's row of ones last.

With `counts`, the one output is Poisson's: `logits` are the logs of the means, offset included,
and `chances` the means.
"""

import numpy as np

from fewfold.arrays import Floats
from fewfold.kernels.jit import finite_kernel

_RESIDUAL_LEFT = 1e-3  # Of a Newton system's squared residual; the next step corrects the rest.
_MOST_PRODUCTS = 200
_LARGEST_LOG = 300.0  # Keeps the loss finite at a step that is far too long.


@finite_kernel
def descend(
    design: Floats,
    wanted: Floats,
    weights: Floats,
    costs: Floats,
    factors: Floats,
    logits: Floats,
    chances: Floats,
    coefs: Floats,
    at: int,
    tol: float,
    budget: int,
    counts: bool,
) -> int:
    """Go on from costs[at] through the rest, each starting from the solution before it.

    wanted (0 or 1), logits, chances: (outputs, rows). coefs: (costs, outputs, terms).
    factors: (outputs, terms, terms), a lower Cholesky factor of each output's own Hessian at some
    earlier point. Returns the cost reached, once all are solved or `budget` Hessian products have
    gone by, which shows that the factors are stale. A cost is solved when no logit moves by `tol`.
    """
    outputs, rows = wanted.shape
    terms = len(design)
    work, row_work = np.empty((5, outputs, terms)), np.empty((3, outputs, rows))
    move, residual, change, row_terms = work[0], work[1], row_work[0], row_work[1]
    loss = _log_loss(logits, wanted, weights, chances, counts)
    while at < len(costs) and budget > 0:
        coef, penalty = coefs[at], 1.0 / costs[at]
        for k in range(outputs):
            for i in range(rows):
                row_terms[k, i] = weights[i] * (wanted[k, i] - chances[k, i])
        _rmatvec(design, row_terms, coef, -penalty, residual)
        budget -= _newton_move(design, weights, chances, penalty, factors, work, row_work, counts)
        largest = 0.0
        for k in range(outputs):
            for i in range(rows):
                largest = max(largest, abs(change[k, i]))
        before, length, step = loss + penalty * _squares(coef) / 2.0, 1.0, 1.0
        while True:
            _add(coef, step, move)
            _add(logits, step, change)
            loss = _log_loss(logits, wanted, weights, chances, counts)
            # A short step always descends, though rounding may hide it.
            if length * largest < 0.1 or loss + penalty * _squares(coef) / 2.0 < before:
                break
            length /= 2.0
            step = -length
        if largest < tol:
            at += 1
            if at < len(costs):
                _add(coefs[at], 1.0, coef)
    return at


@finite_kernel
def _newton_move(
    design: Floats,
    weights: Floats,
    chances: Floats,
    penalty: float,
    factors: Floats,
    work: Floats,
    row_work: Floats,
    counts: bool,
) -> int:
    """From minus the gradient in work[1], put the move in work[0] and its effect in row_work[0].

    Returns the number of Hessian products, counting the gradient as one.
    """
    move, residual, solved, direction, product = work[0], work[1], work[2], work[3], work[4]
    change, row_terms, along = row_work[0], row_work[1], row_work[2]
    _clear(move)
    _clear(direction)
    _clear(change)
    first = last = 1.0
    for products in range(1, _MOST_PRODUCTS):
        _precondition(factors, residual, solved)
        size = _dot(residual, solved)
        first = size if products == 1 else first
        if size <= _RESIDUAL_LEFT * first + 1e-24:
            return products
        _add(direction, size / last - 1.0, direction)
        _add(direction, 1.0, solved)
        _matvec(design, direction, along)
        for i in range(len(weights)):
            mean = 0.0
            for k in range(0 if counts else len(row_terms)):
                mean += chances[k, i] * along[k, i]
            for k in range(len(row_terms)):
                row_terms[k, i] = weights[i] * chances[k, i] * (along[k, i] - mean)
        _rmatvec(design, row_terms, direction, penalty, product)
        length, last = size / max(_dot(direction, product), 1e-12 * size), size
        _add(move, length, direction)
        _add(change, length, along)
        _add(residual, -length, product)
    return _MOST_PRODUCTS


@finite_kernel
def _log_loss(
    logits: Floats, wanted: Floats, weights: Floats, chances: Floats, counts: bool
) -> float:
    """The weighted loss. Also brings `chances` up to date."""
    outputs, loss = len(logits), 0.0
    for i in range(len(weights)):
        if counts:
            chances[0, i] = np.exp(min(logits[0, i], _LARGEST_LOG))
            loss += weights[i] * (chances[0, i] - wanted[0, i] * logits[0, i])
            continue
        if outputs == 1:
            logit = logits[0, i]
            odds = np.exp(-abs(logit))
            chances[0, i] = (1.0 if logit > 0.0 else odds) / (1.0 + odds)
            loss += weights[i] * (np.log(1.0 + odds) + max(logit, 0.0) - wanted[0, i] * logit)
            continue
        peak, total, own = logits[0, i], 0.0, 0.0
        for k in range(outputs):
            peak = max(peak, logits[k, i])
            own += wanted[k, i] * logits[k, i]
        for k in range(outputs):
            chances[k, i] = np.exp(logits[k, i] - peak)
            total += chances[k, i]
        for k in range(outputs):
            chances[k, i] /= total
        loss += weights[i] * (np.log(total) + peak - own)
    return loss


@finite_kernel
def _precondition(factors: Floats, residual: Floats, out: Floats) -> None:
    """Solve each output's own system, and bring the result back to a sum of zero."""
    outputs, terms = out.shape
    for k in range(outputs):
        factor, x = factors[k], out[k]
        for a in range(terms):
            total = residual[k, a]
            for b in range(a):
                total -= factor[a, b] * x[b]
            x[a] = total / factor[a, a]
        for a in range(terms - 1, -1, -1):
            value = x[a] = x[a] / factor[a, a]
            for b in range(a):
                x[b] -= factor[a, b] * value
    for a in range(terms if outputs > 1 else 0):
        total = 0.0
        for k in range(outputs):
            total += out[k, a]
        for k in range(outputs):
            out[k, a] -= total / outputs


@finite_kernel
def _matvec(design: Floats, coef: Floats, out: Floats) -> None:
    """out = coef @ design."""
    _clear(out)
    for j in range(len(design)):
        for k in range(len(coef)):
            value = coef[k, j]
            for i in range(design.shape[1]):
                out[k, i] += value * design[j, i]


@finite_kernel
def _rmatvec(design: Floats, row_terms: Floats, coef: Floats, penalty: float, out: Floats) -> None:
    """out = row_terms @ design.T + penalty * coef, with no penalty on the intercepts."""
    for j in range(len(design)):
        for k in range(len(coef)):
            total = penalty * coef[k, j] if j < len(design) - 1 else 0.0
            for i in range(design.shape[1]):
                total += row_terms[k, i] * design[j, i]
            out[k, j] = total


@finite_kernel
def _squares(coef: Floats) -> float:
    total = 0.0
    for k in range(len(coef)):
        for j in range(coef.shape[1] - 1):
            total += coef[k, j] * coef[k, j]
    return total


@finite_kernel
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        for j in range(a.shape[1]):
            total += a[k, j] * b[k, j]
    return total


@finite_kernel
def _add(a: Floats, times: float, b: Floats) -> None:
    for k in range(len(a)):
        for j in range(a.shape[1]):
            a[k, j] += times * b[k, j]


@finite_kernel
def _clear(a: Floats) -> None:
    for k in range(len(a)):
        for j in range(a.shape[1]):
            a[k, j] = 0.0
