"""`fewfold predict`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from fewfold.cli.flags import Data, with_flags
from fewfold.cli.terminal import emit, tell
from fewfold.errors import InputError
from fewfold.options import Options
from fewfold.options.files import paths_of, tables_among
from fewfold.options.flags import QUIET, READING, ROLES

StudyFolder = Annotated[Path, typer.Argument(metavar="STUDY", help="A study folder.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the CSV here.")]
_LONGEST_HEADER = 10_000_000


@with_flags(*(flag for flag in ROLES if flag.name == "exposure"), *READING, QUIET)
def predict(study: StudyFolder, data: Data, out: Out = None, *, options: Options) -> None:
    """Predict new rows, as CSV. They need only the model's features, in any order."""
    from fewfold.api.result import predict_rows
    from fewfold.ledger.disk import write_file
    from fewfold.ledger.folder import read_model, read_result
    from fewfold.report.spreadsheet import to_csv

    read_result(study)
    model = read_model(study)
    if out is not None:
        _check_out(out, study, paths_of(data, options.reading.join), model.schema.columns())
    rows, predictions = predict_rows(model, data, options.reading, options.roles.exposure)
    tell(rows.notices, options.running.quiet)
    link = model.model.link
    names, cells = link.column_names(model.classes), link.cells(predictions, model.classes)
    beside = {} if rows.ids is None else {model.id_name or "id": rows.ids.tolist()}
    for name, texts in rows.shown.items():
        beside[f"{name}_" if name in names else name] = texts
    names = [*beside, *names]
    cells = [[*(texts[at] for texts in beside.values()), *row] for at, row in enumerate(cells)]
    if out is None:
        emit(to_csv(names, cells))
    else:
        write_file(out, to_csv(names, cells).encode())


def _check_out(out: Path, study: Path, new: list[Path], columns: tuple[str, ...]) -> None:
    """Refuse to replace the new rows, the study, or a table that it was made from."""
    from fewfold.ledger.disk import same_file
    from fewfold.ledger.folder import read_header
    from fewfold.report.outputs import is_study_file

    if is_study_file(study, out):
        raise InputError(f'--out would overwrite the study\'s own "{out.name}". Name another file.')
    if not out.is_file():
        return
    for data in (path for path in new if same_file(out, path)):
        raise InputError(f'--out would overwrite the new rows in "{data}". Name another file.')
    with out.open(encoding="utf-8-sig", errors="replace") as file:
        heads = {head.strip('"\n') for head in re.split("[,;\t]", file.readline(_LONGEST_HEADER))}
    header = read_header(study)
    options = header.options if header else {}
    # The study may have been run in another folder, or on a data frame, so its paths can miss.
    named = any(
        same_file(out, table) or table.name.casefold() == out.resolve().name.casefold()
        for table in paths_of(header and header.source, *tables_among(options))
    )
    earlier_predictions = header and "prediction" in heads - {header.target_name}
    if (named and not earlier_predictions) or (columns and heads.issuperset(columns)):
        raise InputError(
            f'--out would overwrite "{out}", which seems to be a table of the study\'s data. '
            "Name another file."
        )
