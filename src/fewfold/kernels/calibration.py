"""Platt scaling for any number of classes: probabilities = softmax(slope * margins + offsets)."""

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.kernels.jit import kernel

_OFFSET_PENALTY = 0.5
MAX_ITERATIONS = 50


@kernel
def fit_scalings(margins: Floats, y: Ints, trust: Floats, weights: Floats, out: Floats) -> int:
    """Fit each candidate's offsets and slope by Newton's method, with the slope at least zero.

    margins: (candidates, rows, classes), -inf for a class that a model never saw.
    out: (candidates, classes + 1), the slope last. A row of class k is taken to be of that class
    with probability trust[k], which keeps the slope finite on separable rows (Platt 1999).
    A row counts `weights` times. Returns how many candidates reached the iteration cap.
    """
    classes = margins.shape[2]
    system = np.empty((classes + 1, classes + 2))
    move, chance = np.empty(classes + 1), np.empty(classes)
    capped = 0
    for q in range(len(margins)):
        theta = out[q]
        for k in range(classes + 1):
            theta[k] = move[k] = 0.0
        best, iterations = np.inf, 0
        while iterations < MAX_ITERATIONS:
            iterations += 1
            loss = _expand(margins[q], y, trust, weights, theta, chance, system)
            if loss > best:
                for k in range(classes + 1):
                    move[k] /= 2.0
                    theta[k] -= move[k]
                continue
            if not best - loss > 1e-4 * loss:
                break
            best = loss
            _solve(system, move, theta[classes])
            for k in range(classes + 1):
                theta[k] += move[k]
        capped += iterations == MAX_ITERATIONS
    return capped


@kernel
def _expand(
    margins: Floats,
    y: Ints,
    trust: Floats,
    weights: Floats,
    theta: Floats,
    chance: Floats,
    system: Floats,
) -> float:
    """The loss at `theta`. Writes the Hessian's upper half, and minus the gradient, to `system`."""
    classes = margins.shape[1]
    slope, loss = theta[classes], 0.0
    for a in range(classes + 1):
        for b in range(classes + 2):
            system[a, b] = 0.0
    for i in range(len(y)):
        row, weight = margins[i], weights[i]
        if row[y[i]] == -np.inf:
            continue
        peak, total, mean, seen = -np.inf, 0.0, 0.0, 0
        for k in range(classes):
            chance[k] = slope * row[k] + theta[k] if row[k] > -np.inf else -np.inf
            peak = max(peak, chance[k])
            seen += row[k] > -np.inf
        for k in range(classes):
            chance[k] = np.exp(chance[k] - peak) if chance[k] < peak else 1.0
            total += chance[k]
        for k in range(classes):
            chance[k] /= total
            mean += chance[k] * row[k] if row[k] > -np.inf else 0.0
        loss += weight * (peak + np.log(total))
        own = trust[y[i]] if seen > 1 else 1.0
        for k in range(classes):
            if row[k] == -np.inf:
                continue
            wanted = own if k == y[i] else (1.0 - own) / (seen - 1)
            missed, given = weight * (wanted - chance[k]), weight * chance[k]
            loss -= weight * wanted * (slope * row[k] + theta[k])
            system[k, classes + 1] += missed
            system[classes, classes + 1] += missed * row[k]
            system[k, k] += given
            for b in range(k, classes):
                system[k, b] -= given * chance[b]
            system[k, classes] += given * (row[k] - mean)
            system[classes, classes] += given * (row[k] - mean) ** 2
    penalty = _OFFSET_PENALTY
    for k in range(classes):
        loss += penalty * theta[k] ** 2 / 2.0
        system[k, k] += penalty
        system[k, classes + 1] -= penalty * theta[k]
    system[classes, classes] += 1e-12
    return loss


@kernel
def _solve(system: Floats, move: Floats, slope: float) -> None:
    """The Newton move, by elimination; the slope comes last so that it can be stopped at zero."""
    size = len(move)
    for a in range(size):
        for b in range(a + 1, size):
            ratio = system[a, b] / system[a, a]
            for c in range(b, size + 1):
                system[b, c] -= ratio * system[a, c]
    for a in range(size - 1, -1, -1):
        total = system[a, size]
        for b in range(a + 1, size):
            total -= system[a, b] * move[b]
        move[a] = total / system[a, a] if a < size - 1 else max(total / system[a, a], -slope)
