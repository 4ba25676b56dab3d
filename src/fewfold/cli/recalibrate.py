"""`fewfold recalibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from fewfold.cli.flags import AsJson, Data, with_flags
from fewfold.cli.predict import StudyFolder
from fewfold.cli.terminal import emit, show, tell
from fewfold.data.notice import Notice
from fewfold.options import Options
from fewfold.options.flags import COHORT, RUNNING

Out = Annotated[Path, typer.Option(metavar="DIR", help="Save the recalibrated study here.")]


@with_flags(*COHORT, *(flag for flag in RUNNING if flag.name in ("force", "quiet")))
def recalibrate(
    study: StudyFolder, data: Data, *, out: Out, as_json: AsJson = False, options: Options
) -> None:
    """Refit a study's risks to a new table that has the target, keeping its score."""
    from fewfold.api.result import load
    from fewfold.report.outputs import REPORT, result_json
    from fewfold.report.screen import screen

    running = options.running
    result = load(study).recalibrate(data, out=out, force=running.force, **options.changed()).result
    tell(map(Notice.from_json, result["warnings"]), running.quiet)
    if as_json:
        emit(result_json(result))
    else:
        show(f"{screen(result, serious=False)}\n\nReport: {out / REPORT}")
