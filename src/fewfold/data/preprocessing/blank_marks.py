"""Find the numeric features whose blanks are informative, and so get a missing indicator.

An assay that fails for a subject is blank in all of that subject's rows. A fit takes each row for
new evidence, and learns the subject from the mark. So among grouped rows it has to be earned.
"""

import numpy as np

from fewfold.arrays import Bools, Ints
from fewfold.data.preprocessing.level_means import outputs_of
from fewfold.data.table import Table, blocks
from fewfold.data.target import Target

_EVIDENCE = 2.58  # Standard errors, for a two-sided test at 1%.


def informative_blanks(table: Table, rows: Ints, target: Target) -> Bools:
    """For each feature, whether its blanks in `rows` go with their `target`.

    A score test with a cluster-robust variance, for the number or for any one class.
    """
    informative = np.zeros(table.n_features, bool)
    gapped, order = np.flatnonzero(table.missing_counts()), np.argsort(target.units, kind="stable")
    firsts = np.unique(target.units[order], return_index=True)[1]
    weights = target.row_weights[order]
    for run in blocks(len(gapped), len(rows)):
        blank = np.isnan(table.dense(rows[order], gapped[run]))
        centred = (blank - np.average(blank, 0, weights)) * weights[:, None]
        for y in outputs_of(target):
            by_unit = np.add.reduceat(
                centred * (y[order] - np.average(y[order], 0, weights))[:, None], firsts
            )
            errors = np.linalg.norm(by_unit, axis=0)
            informative[gapped[run]] |= np.abs(by_unit.sum(axis=0)) > _EVIDENCE * errors
    return informative
