"""Searches a model's files for the rows that it was fitted to.

It reads model.npz by its documented format, and the ONNX file by its graph. It asks no fit what
it holds, so it can judge those declarations, and it works on the files of any release.
"""

import io
import json
import math
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper
from scipy.spatial import KDTree

_CLOSE = 1e-7
# A file may keep rows as they are, or times -2 for the cross term of a squared distance.
_FACTORS = (1.0, -2.0)
# A row with this many cells that no other row has cannot match by chance.
_TELLING_CELLS = 3


class Found(NamedTuple):
    """The training rows, by position, whose feature values or whose targets a file holds."""

    features: frozenset[int]
    targets: frozenset[int]

    @property
    def rows(self):
        return self.features | self.targets


class _Trees(NamedTuple):
    """children: (nodes, 2), the second for a cell above the threshold. A leaf is its own.

    runs: the indicators of each category that is split as sets, named by the first of them.
    members: (nodes, codes), whether a level leads to the second child. Code 0 has no indicator.
    """

    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    runs: tuple = ()
    members: np.ndarray | None = None


def search(model_file, onnx_file, encoded, numbers=None):
    """What model.npz and the ONNX file, both given as bytes, hold of these training rows.

    encoded: the rows as `Study.estimator.preprocess` gives them.
    numbers: their targets, for regression.
    """
    records, arrays = _stored(model_file)
    scalings = [fields for tag, fields in records if tag == "robust-scaling"]
    views = [encoded, *(_robustly_scaled(encoded, **fields) for fields in scalings)]
    # A level's mean was cross-fitted for a training row, so it differs from a new row's.
    (encoder,) = (fields for tag, fields in records if tag == "encoder")
    compared = np.setdiff1d(np.arange(encoded.shape[1]), list(encoder.get("means", ())))
    # Naive Bayes keeps the numeric columns apart from the others.
    numeric = [encoded[:, np.repeat(~encoder["discrete"], np.diff(encoder["starts"]))]]
    constants, graph_trees = _graph(onnx_file)
    files = {"model.npz": (arrays, _stored_trees(records)), "onnx": (constants, graph_trees)}
    return {
        name: Found(
            frozenset(_whole_rows(held, views, compared))
            | frozenset(_whole_rows(held, numeric, np.arange(numeric[0].shape[1]))),
            frozenset(_alone_in_a_leaf(trees, encoded)) | frozenset(_numbers(held, numbers)),
        )
        for name, (held, trees) in files.items()
    }


def _stored(contents):
    """Each record's tag and fields, and every array."""
    with np.load(io.BytesIO(contents), allow_pickle=False) as archive:
        members = dict(archive)
    index, records = json.loads(members["json"].tobytes()), []
    arrays = {
        name: members[pool][start : start + math.prod(shape)].reshape(shape, order=order)
        for name, (pool, start, shape, order) in index["arrays"].items()
    }

    def opened(value):
        match value:
            case {"array": name}:
                return arrays[name]
            case {"items": items}:
                return {key: opened(item) for key, item in items}
            case {"type": tag, "fields": fields}:
                records.append((tag, {name: opened(part) for name, part in fields.items()}))
            case list():
                return [opened(item) for item in value]
        return value

    opened(index["value"])
    return records, list(arrays.values())


def _stored_trees(records):
    for _, fields in records:
        if "children" in fields:
            trees = _Trees(fields["columns"], fields["thresholds"], fields["children"])
            if fields.get("sets") is not None:
                runs = tuple(np.arange(*run) for run in fields["categories"])
                trees = trees._replace(runs=runs, members=fields["members"][fields["sets"]])
            yield trees
        elif "child" in fields:
            nodes, splits = np.arange(len(fields["child"]))[:, None], fields["column"][:, None] >= 0
            children = np.where(splits, nodes + fields["child"][:, None] + [0, 1], nodes)
            yield _Trees(fields["column"], fields["threshold"], children)


def _graph(contents):
    """Every constant, and the trees: runs of a column, a threshold and two children a node."""
    graph = onnx.load_from_string(contents).graph
    constants = [numpy_helper.to_array(constant) for constant in graph.initializer]
    trees = [
        _Trees(columns, thresholds, children.reshape(-1, 2), *_sets(constants[:at], len(columns)))
        for at, (columns, thresholds, children) in enumerate(
            zip(constants, constants[1:], constants[2:], strict=False)
        )
        if columns.dtype.kind + thresholds.dtype.kind + children.dtype.kind == "ifi"
        and columns.shape == thresholds.shape == (children.size / 2,)
    ]
    return constants, trees


def _sets(before, nodes):
    """`runs` and `members`, from the constants before some trees; nothing if they have no sets.

    Those are three for each category, then each node's category, its set's start, and the sets.
    """
    if len(before) < 6 or before[-1].dtype != bool or before[-2].shape != (nodes,):
        return ()
    own, starts, members = before[-3:]
    runs = tuple(before[-3 * (own.max() + 2) : -3 : 3])
    return runs, members[starts[:, None] + np.arange(max(map(len, runs)) + 1)]


def _robustly_scaled(X, median, spread, mean, gain):
    return (np.arcsinh((X - median) / spread) - mean) * gain


def _whole_rows(arrays, views, compared):
    """The rows that stand whole along either axis of some matrix.

    With few or coarse columns, a summary such as the limits can equal a row by chance. So a match
    counts if the row is telling, or if most of a longer matrix matches.
    """
    width = views[0].shape[1]
    matrices = [array for array in arrays if array.ndim == 2 and array.dtype.kind == "f"]
    matrices = [m for array in matrices for m in (array, array.T) if m.shape[1] == width]
    if not (matrices and len(compared)):
        return
    telling = sum(_unique(column) for column in views[0].T[compared]) >= _TELLING_CELLS
    for rows in (KDTree(view[:, compared] * factor) for view in views for factor in _FACTORS):
        for matrix in matrices:
            vectors = matrix[np.isfinite(matrix).all(axis=1)][:, compared]
            gaps, nearest = rows.query(vectors, p=np.inf, distance_upper_bound=_CLOSE)
            matched = nearest[np.isfinite(gaps)]
            mostly = len(matrix) > 2 and 2 * len(matched) > len(matrix)
            yield from (matched if mostly else matched[telling[matched]]).tolist()


def _alone_in_a_leaf(forests, X):
    """The rows that reach a leaf which no other row does. Its value tells that row's target."""
    rows = np.arange(len(X))
    for columns, thresholds, children, runs, members in forests:
        codes = np.zeros(X.shape, int)
        for run in runs:
            codes[:, run[0]] = (X[:, run] > 0) @ np.arange(1, len(run) + 1)
        splits = children[:, 0] != np.arange(len(children))
        roots = np.setdiff1d(np.arange(len(children)), children[splits])
        nodes = np.repeat(roots[:, None], len(X), axis=1)
        while splits[nodes].any():
            second = X[rows, columns[nodes]] > thresholds[nodes]
            if runs:
                second |= members[nodes, codes[rows, columns[nodes]]]
            nodes = children[nodes, second.astype(int)]
        yield from np.nonzero(np.bincount(nodes.ravel())[nodes] == 1)[1].tolist()


def _numbers(arrays, numbers):
    """The rows whose target stands in some array. A round one could be a mean of others too."""
    if numbers is None:
        return []
    numbers = np.asarray(numbers, float)
    held = [array.ravel() for array in arrays if array.dtype.kind == "f"]
    fine = _unique(numbers) & np.array([float(f"{number:.8g}") != number for number in numbers])
    return np.flatnonzero(fine & np.isin(numbers, np.concatenate(held))).tolist()


def _unique(values):
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[places] == 1
