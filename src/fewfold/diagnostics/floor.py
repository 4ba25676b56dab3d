"""The errors that identical feature vectors force on any classifier."""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Ints
from fewfold.data.checks.fingerprints import fingerprints
from fewfold.data.table import Matrix
from fewfold.data.target import first_seen_codes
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
    sets = first_seen_codes(fingerprints(values)[0])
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
