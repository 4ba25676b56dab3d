"""`fewfold rank`."""

from typing import Annotated

import typer

from fewfold.cli.flags import Table, TargetColumn, with_flags
from fewfold.cli.terminal import emit, tell
from fewfold.options import Options
from fewfold.options.flags import (
    ADJUST,
    CONFIG,
    FDR,
    MAX_FEATURES,
    METRIC,
    QUIET,
    READING,
    ROLES,
    SEED,
    STEP,
    TEST_WHERE,
    Flag,
)

Method = Annotated[
    list[str] | None,
    typer.Option(
        metavar="SELECTOR",
        help="Such as anova, posterior, lasso or forest. Several, as in anova,lasso, are set side "
        "by side. Default: svm-rfe; anova with --adjust, --fdr or --event.",
    ),
]
LEARN = Flag("learn", str, "NAME", "The learner for a selector that wraps one. Default: ridge.")
_OF_THE_TABLE = (*ROLES, TEST_WHERE, *READING, ADJUST, FDR, SEED, QUIET)
# A study file's learners, metric and sizes are meant for its search, which a ranking is not.
FROM_CONFIG = {"data", "target", *(flag.name for flag in _OF_THE_TABLE)}


@with_flags(CONFIG, *_OF_THE_TABLE, LEARN, MAX_FEATURES, METRIC, STEP)
def rank(
    data: Table = None,
    target: TargetColumn = None,
    method: Method = None,
    *,
    options: Options,
) -> None:
    """Rank the features on all rows, best first, as CSV. It does not say how well they predict."""
    from fewfold.api.rank import rank as rank_features
    from fewfold.report.spreadsheet import to_csv

    ranking = rank_features(
        data, target, method, options, options.assessing.adjust, options.assessing.fdr
    )
    tell(ranking.notices, options.running.quiet)
    emit(to_csv(list(ranking.columns), zip(*ranking.columns.values(), strict=True)))
