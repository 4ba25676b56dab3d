"""Which steps of preprocessing change a table, so that the methods text names only those."""

from typing import Literal, TypeAlias

import numpy as np

from fewfold.data.preprocessing.fitting import FEWEST_BLANKS, outlier_candidates
from fewfold.data.preprocessing.level_means import FEWEST_LEVELS
from fewfold.data.preprocessing.outliers import inlier_range
from fewfold.data.table import Table

Step: TypeAlias = Literal[
    "signed-log",
    "scaled",
    "limited",
    "filled",
    "marked",
    "indicators",
    "blank-level",
    "level-means",
]


def steps_for(table: Table) -> tuple[Step, ...]:
    """The steps that find something to do in the whole table."""
    schema, rows, blanks = table.schema, np.arange(table.n_rows), table.missing_counts()
    numeric = np.ones(table.n_features, bool)
    numeric[list(schema.levels)] = False
    suspects = outlier_candidates(table.values, rows)
    suspects = suspects[numeric[suspects]]
    low, high = inlier_range(table.values, rows, suspects)
    applies: dict[Step, object] = {
        "signed-log": (schema.low[schema.logged] < 0).any(),
        "scaled": numeric.any(),
        "limited": ((low > schema.low[suspects]) | (high < schema.high[suspects])).any(),
        "filled": blanks[numeric].any(),
        "marked": (blanks[numeric] >= FEWEST_BLANKS).any(),
        "indicators": schema.levels,
        "blank-level": blanks[~numeric].any(),
        "level-means": any(
            len(levels) + bool(blanks[at]) >= FEWEST_LEVELS for at, levels in schema.levels.items()
        ),
    }
    return tuple(step for step, found in applies.items() if found)
