"""Confusion counts, Brier scores and squared errors for many candidates at once."""

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.kernels.jit import kernel


@kernel
def count_calls(
    outputs: Floats,
    logits: bool,
    truth: Ints,
    weights: Floats,
    smooth: bool,
    confusion: Floats,
    losses: Floats,
) -> None:
    """Add up each candidate's calls and, if `smooth`, its weighted Brier score.

    outputs: (candidates, rows, classes) of probabilities or `logits`; a single column is the
    second class's logit against the first. confusion: (candidates, classes x classes), by true
    class and then by the class called, the first on a tie. A NaN output makes the loss NaN.
    """
    candidates, rows, width = outputs.shape
    classes = max(width, 2)
    for q in range(candidates):
        loss = 0.0
        for i in range(rows):
            called, top = 0, outputs[q, i, 0]
            broken = np.isnan(top)
            for c in range(1, width):
                broken |= np.isnan(outputs[q, i, c])
                called = c if outputs[q, i, c] > top else called
                top = outputs[q, i, called]
            if width == 1:
                called = 1 if top > 0.0 else 0
            confusion[q, truth[i] * classes + called] += 1.0
            if broken:
                loss = np.nan
            elif smooth and width == 1:
                loss += weights[i] * 2.0 / (1.0 + np.exp(top if truth[i] else -top)) ** 2
            elif smooth:
                total, squares, own = 0.0, 0.0, 0.0
                for c in range(width):
                    share = outputs[q, i, c]
                    if logits:
                        share = 1.0 if c == called else np.exp(share - top)
                    total += share
                    own += share if c == truth[i] else 0.0
                    squares += 0.0 if c == truth[i] else share * share
                loss += weights[i] * (squares + (total - own) ** 2) / total**2
        losses[q] = loss


@kernel
def sum_squares(outputs: Floats, truth: Floats, perfect: Floats, sums: Floats) -> None:
    """Each candidate's row of `sums` is `perfect`, with its squared error first and last.

    outputs: (candidates, rows).
    """
    for q in range(len(outputs)):
        total = 0.0
        for i in range(len(truth)):
            total += (outputs[q, i] - truth[i]) ** 2
        for t in range(len(perfect)):
            sums[q, t] = perfect[t]
        sums[q, 0] = sums[q, len(perfect)] = total
