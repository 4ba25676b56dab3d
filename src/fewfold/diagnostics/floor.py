"""The errors that identical feature vectors force on any classifier."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.table import Matrix, blocks
from fewfold.storage import storable

_TWINS_NEEDED = 0.5


@storable("bayes-floor")
@dataclass(frozen=True)
class BayesFloor:
    """A floor under the training error on these rows.

    forced_errors: summed over each set of identical rows, its size less its largest class.
    twin_share: the share of rows that are identical to another.
    conflicts: the positions of each set of identical rows whose classes differ, worst first.
    """

    rows: int
    distinct_rows: int
    forced_errors: int
    twin_share: float
    conflicts: tuple[tuple[int, ...], ...]

    @property
    def error(self) -> float:
        """The forced errors as a share of the rows."""
        return self.forced_errors / self.rows

    @property
    def informative(self) -> bool:
        """Where most rows have no twin, a low floor says nothing about the Bayes error."""
        return self.twin_share >= _TWINS_NEEDED


def measure_floor(values: Matrix, y: Ints, most_conflicts: int | None = None) -> BayesFloor:
    """Two missing cells count as equal. `y` holds class codes."""
    seen: dict[bytes, int] = {}
    sets = np.array([seen.setdefault(key, len(seen)) for key in _fingerprints(values)])
    sizes = np.bincount(sets)
    classes = int(y.max()) + 1
    pairs, counts = np.unique(sets * classes + y, return_counts=True)
    largest = np.zeros(len(sizes), np.int64)
    np.maximum.at(largest, pairs // classes, counts)
    forced = sizes - largest
    worst = np.argsort(-forced, kind="stable")[: np.count_nonzero(forced)][:most_conflicts]
    members, ends = np.argsort(sets, kind="stable"), np.cumsum(sizes)
    conflicts = tuple(tuple(members[ends[s] - sizes[s] : ends[s]].tolist()) for s in worst)
    twins = float((sizes[sets] > 1).mean())
    return BayesFloor(len(y), len(sizes), int(forced.sum()), twins, conflicts)


def _fingerprints(values: Matrix) -> Iterator[bytes]:
    """A digest for each row, so that a wide table is never copied or sorted."""
    if isinstance(values, np.ndarray):
        for block in blocks(*values.shape):
            yield from (_digest(row.tobytes()) for row in _canonical(values[block]))
        return
    for start, end in zip(values.indptr[:-1], values.indptr[1:], strict=True):
        cells = values.data[start:end]
        filled = cells != 0
        yield _digest(
            values.indices[start:end][filled].tobytes() + _canonical(cells[filled]).tobytes()
        )


def _canonical(cells: Floats) -> Floats:
    """One bit pattern for both zeros, and one for every NaN."""
    return np.where(np.isnan(cells), np.nan, cells + 0.0)


def _digest(row: bytes) -> bytes:
    return hashlib.blake2b(row, digest_size=16).digest()
