"""The direction of each feature's association with the target."""

from typing import NamedTuple

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.weighting import mean_and_variance


class Trends(NamedTuple):
    """The direction of each feature's strongest correlation with a class or a numeric target.

    signs: 1 or -1; 0 where there is none.
    classes: the class: the positive one of two, and else the one that stands out most.
    columns: the column, which for a categorical feature is the level that stands out most.
    """

    signs: Floats
    classes: Ints
    columns: Ints


def trends(data: Encoded) -> Trends:
    target = data.target
    if target.regression:
        classes, outputs = np.zeros(1, np.int64), target.amounts[None]
    else:
        classes = np.array([target.positive]) if target.n_classes == 2 else target.present
        outputs = classes[:, None] == target.y
    mean, variance = mean_and_variance(outputs.T, target.weights)
    slopes = ((outputs.T - mean) / np.sqrt(variance)).T * target.row_weights @ data.X / len(target)
    columns, widths = data.starts[:-1].copy(), np.add.reduceat(~data.extra, data.starts[:-1])
    for j in np.flatnonzero(widths > 1):
        block = slice(data.starts[j], data.starts[j] + widths[j])
        spread = np.maximum(mean_and_variance(data.X[:, block], target.weights)[1] ** 0.5, 1e-6)
        columns[j] += (np.abs(slopes[:, block]).max(axis=0) / spread).argmax()
    strongest = np.abs(slopes[:, columns]).argmax(axis=0)
    return Trends(np.sign(slopes[strongest, columns].round(12)) + 0.0, classes[strongest], columns)
