"""`fewfold validate`."""

from pathlib import Path
from typing import Annotated

import typer

from fewfold.cli.flags import AsJson, Data, with_flags
from fewfold.cli.predict import StudyFolder
from fewfold.cli.terminal import emit, show, tell
from fewfold.data.notice import Notice
from fewfold.options import Options
from fewfold.options.flags import ASSESSING, QUIET, READING, ROLES

Out = Annotated[Path | None, typer.Option(metavar="DIR", help="Write a page and its tables here.")]
_OWN = ("labels", "group", "exposure", "weights", "where", "prevalence")


@with_flags(*(flag for flag in (*ROLES, *ASSESSING) if flag.name in _OWN), *READING, QUIET)
def validate(
    study: StudyFolder, data: Data, out: Out = None, as_json: AsJson = False, *, options: Options
) -> None:
    """Score a study's model, as it is, on a new table that has the target."""
    from fewfold.api.result import load
    from fewfold.report.outputs import result_json
    from fewfold.report.validation import PAGE, validation_screen
    from fewfold.studies.text.vocabulary import vocabulary

    loaded = load(study)
    found = loaded.validate(data, out=out, **options.changed())
    notices = (Notice.from_json(w) for w in found["warnings"])
    tell(notices, options.running.quiet)
    if as_json:
        emit(result_json(found))
    else:
        text = validation_screen(found, vocabulary(loaded.result))
        show(text + (f"\n\nReport: {out / PAGE}" if out else ""))
