"""`fewfold choose`."""

from pathlib import Path
from typing import Annotated

import typer

from fewfold.cli.flags import AsJson, Table, with_flags
from fewfold.cli.predict import StudyFolder
from fewfold.cli.terminal import emit, show, tell
from fewfold.data.notice import Notice
from fewfold.errors import InputError
from fewfold.options import Options
from fewfold.options.flags import BUDGET, READING, RUNNING, SIZE, Flag

Out = Annotated[Path, typer.Option(metavar="DIR", help="Save the new study here.")]
Contender = Annotated[
    str | None, typer.Option(metavar="SELECTOR+LEARNER", help="A row of the leaderboard.")
]
_MOVED = (
    Flag("labels", list, "FILE", "Each of the study's --labels files, if one has moved."),
    Flag("join", list, "FILE", "Each of the study's --join files, if one has moved."),
    Flag("feature_info", list, "FILE", "Each of its --feature-info files, if one has moved."),
    Flag("test_join", list, "FILE", "Each of its --test-join files, if one has moved."),
    Flag("test_labels", list, "FILE", "Each of its --test-labels files, if one has moved."),
    Flag("test", str, "FILE", "The study's --test file, if it has moved."),
)
# The study keeps its own options, so a study file only says where its tables are now.
FROM_CONFIG = {"data", "jobs", "scheduler", "quiet", *(flag.name for flag in _MOVED)}


@with_flags(
    SIZE,
    BUDGET,
    *(flag for flag in READING if flag.name == "accept"),
    *_MOVED,
    *(flag for flag in RUNNING if flag.name != "dry_run"),
)
def choose(
    study: StudyFolder,
    data: Table = None,
    *,
    out: Out,
    contender: Contender = None,
    as_json: AsJson = False,
    options: Options,
) -> None:
    """Deliver another size, contender or budget from a finished study."""
    from fewfold.api.result import load
    from fewfold.ledger.disk import same_file
    from fewfold.report.outputs import result_json
    from fewfold.report.screen import screen

    running = options.running
    if same_file(out, study):
        # A kill would then leave neither study, and nothing to continue from.
        raise InputError(f'--out would replace "{study}", which it reads. Choose another folder.')
    chosen = load(study).choose(
        data,
        contender=contender,
        out=out,
        config=running.config,
        force=running.force,
        jobs=running.jobs,
        scheduler=running.scheduler,
        quiet=running.quiet,
        **options.changed(),
    )
    warnings = chosen.result["warnings"]
    tell([Notice.from_json(w) for w in warnings], running.quiet)
    if as_json:
        emit(result_json(chosen.result))
    else:
        show(f"{screen(chosen.result, serious=False)}\n\nReport: {out / 'report.html'}")
