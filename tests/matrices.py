"""Tasks straight from dense or sparse matrices, and word counts with a known answer."""

import numpy as np
from scipy.sparse import csr_array

from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.task import Task


def counts(rows=120, features=300, classes=2, seed=0):
    """Dense, mostly zero counts, of which the first three bear on y. `classes=0` is regression."""
    rng = np.random.default_rng(seed)
    X = rng.poisson(3 / (np.arange(features) + 3), (rows, features)).astype(float)
    if classes == 0:
        return X, X[:, :3].sum(axis=1) + rng.standard_normal(rows) / 2
    y = rng.permutation(np.arange(rows) % classes)
    for j in range(3):
        X[:, j] += rng.poisson(3, rows) * (y == (j + 1) % classes)
    return X, y


def matrix_task(X, y, levels=None, keep=(), groups=None):
    """Whole numbers in y are classes."""
    classes = tuple(range(y.max() + 1)) if y.dtype.kind == "i" else ()
    table = Table.of(X, tuple(f"x{j:06d}" for j in range(X.shape[1])), levels)
    target, ids = Target.of(y, len(classes), groups), np.arange(len(y)).astype(str)
    return Task(table, target, "y", classes, ids, keep=np.array(keep, np.int64))


def blank_task(rows, features, sparse=False, y=None):
    """A task of any shape that takes no memory, for rules that read only the shape."""
    task = matrix_task(csr_array((rows, features)), np.arange(rows) % 2 if y is None else y)
    values = task.table.values if sparse else np.broadcast_to(0.0, (rows, features))
    return Task(Table(values, task.table.schema), task.target, "y", task.classes, task.ids)
