"""`fewfold validate`."""

from pathlib import Path
from typing import Annotated

import typer

from fewfold.cli.flags import AsJson, Data, with_flags
from fewfold.cli.predict import StudyFolder
from fewfold.cli.terminal import emit, show, tell
from fewfold.data.notice import Notice
from fewfold.options import Options
from fewfold.options.flags import COHORT, QUIET

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write a page and its tables here.")]


@with_flags(*COHORT, QUIET)
def validate(
    study: StudyFolder, data: Data, out: Out = None, as_json: AsJson = False, *, options: Options
) -> None:
    """Score a study's model, as it is, on a new table that has the target."""
    from fewfold.api.result import load
    from fewfold.report.command import recalibrate_command, with_command
    from fewfold.report.outputs import result_json
    from fewfold.report.validation import PAGE, validation_screen
    from fewfold.studies.text.vocabulary import vocabulary
    from fewfold.studies.verdict import calls_for_recalibration

    loaded = load(study)
    found = loaded.validate(data, out=out, **options.changed())
    command = recalibrate_command(study, data, options.changed())
    notices = with_command(map(Notice.from_json, found["warnings"]), command)
    tell(notices, options.running.quiet)
    if as_json:
        emit(result_json(found))
    else:
        text = validation_screen(found, vocabulary(loaded.result))
        told = any(notice.code == "test-miscalibrated" for notice in notices)
        if calls_for_recalibration(found["verdict"]) and not told:
            text += f"\n\nTo recalibrate: {command}"
        show(text + (f"\n\nReport: {out / PAGE}" if out else ""))
