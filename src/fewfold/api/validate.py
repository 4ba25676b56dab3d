"""`Study.validate`: the stored model on a labelled table, with no refit."""

import re
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fewfold.arrays import Array
from fewfold.assessment.recalibration import Recalibration
from fewfold.data.labelled_rows import is_count, read_test_task
from fewfold.data.reading.conditions import as_typed, possible_columns
from fewfold.data.table import Table
from fewfold.data.task import Task
from fewfold.diagnostics.training_rows import training_rows
from fewfold.errors import InputError
from fewfold.ledger.disk import cannot_write, check_inside, remove, same_file, write_file
from fewfold.ledger.folder import MANIFEST
from fewfold.ledger.records import Header, JobKind, Ledger, Tested
from fewfold.ledger.writing import locked
from fewfold.options import Assessing, Options, Reading
from fewfold.options.files import TableFile, each_table, paths_of
from fewfold.report.validation import PAGE, VALIDATION_FILES, validation_outputs
from fewfold.studies.result import Result, Validation
from fewfold.studies.validation import build_validation

_READING = tuple(field.name for field in fields(Reading) if field.name != "feature_info")
_ROLES = ("id", "group", "time")
_LAYOUT = ("transpose", "sheet", "no_header", "header_row", "separator", "decimal", "encoding")


class Cohort(NamedTuple):
    """Labelled rows with a model's features, and the options with which they were read."""

    task: Task
    options: dict[str, Any]


def validate(
    ledger: Ledger,
    study: Result,
    name: str | None,
    data: Any,
    out: Path | None,
    given: dict[str, Any],
) -> Validation:
    """Score the stored model on `data`. `given` has the options that override the study's own."""
    prevalence = check_options(ledger.header, given, "validate")
    if out is not None:
        _check_folder(out, data, given.get("labels"), given.get("join"), ledger.header.source)
    test = read_cohort(ledger, data, given).task
    tested = Tested(test.target, test.ids, ledger.final.delivered.predict(test.table.values))
    result = build_validation(ledger, study, test, tested, prevalence, name)
    if out is not None:
        link = ledger.final.delivered.model.link
        _write(out, dict(validation_outputs(result, ledger.header, link, tested)))
    return result


def check_options(header: Header, given: dict[str, Any], command: str) -> float | None:
    """Refuse what a new table cannot be given. The prevalence is taken out, and returned."""
    if strange := given.keys() - {*_READING, "group", "exposure", "weights", "where", "prevalence"}:
        raise TypeError(f"{command} has no option {min(strange)!r}.")
    prevalence = Assessing(prevalence=given.pop("prevalence", None)).prevalence
    if prevalence and len(header.classes) != 2:
        raise InputError("--prevalence needs a target of two classes. Leave it out.")
    if given.get("weights") is not None and not header.metric.takes_weights:
        raise InputError(f'the metric "{header.metric_name}" cannot take --weights. Leave it out.')
    return prevalence


def _write(out: Path, files: dict[str, str]) -> None:
    """Write a validation's files.

    An earlier validation goes first, so that no kill leaves the folder with parts of two.
    """
    for name in (*files, ".lock"):
        check_inside(out, out / name)
    try:
        (out / "figures").mkdir(parents=True, exist_ok=True)
        with locked(out, out):
            for file in _earlier_files(out):
                remove(file)
            # The page comes before the figures, since it is the list of them.
            for name in sorted(files, key=lambda name: name != PAGE):
                write_file(out / name, files[name].encode())
    except OSError as error:
        raise InputError(cannot_write(out, error)) from error


def _earlier_files(out: Path) -> list[Path]:
    """The files of an earlier validation in this folder.

    A figure is a validation's only if its page shows it: any other is the user's own.
    """
    page = (out / PAGE).read_text("utf-8", "replace") if (out / PAGE).is_file() else ""
    figures = [f"figures/{name}.svg" for name in re.findall(r'id="figure-(test-[a-z-]+)"', page)]
    files = [out / name for name in (*figures, *reversed(VALIDATION_FILES))]
    for file in files:
        check_inside(out, file)
    return files


def _check_folder(out: Path, *tables: Any) -> None:
    if (out / MANIFEST).exists():
        raise InputError(f'"{out}" holds a study. Give the validation a folder of its own.')
    written = {name.casefold() for name in VALIDATION_FILES}
    for table in paths_of(*tables):
        path = table.resolve()
        if path.name.casefold() in written and same_file(path.parent, out):
            raise InputError(f'--out would overwrite "{table}". Choose another folder.')


def read_cohort(ledger: Ledger, data: Any, given: dict[str, Any]) -> Cohort:
    """Read the table as the study's was or, if it is not laid out like that, as any file."""
    stored = _stored_options(ledger.header)
    given = {name: value for name, value in given.items() if value is not None}
    try:
        return _read_with(ledger, data, stored, given)
    except InputError as error:
        if not stored.keys() & {*_LAYOUT}:
            raise
        try:
            return _read_with(ledger, data, stored | dict.fromkeys(_LAYOUT), given)
        except InputError:
            raise error from None


def _stored_options(header: Header) -> dict[str, Any]:
    stored = {k: v for k, v in header.options.items() if k in (*_READING, *_ROLES, "where")}
    for name in ("accept", "loose_ids", "join"):  # These say nothing about other samples.
        stored.pop(name, None)
    # A CLS file has no ids, so it would label any table of the same length.
    stored["labels"] = [
        file
        for file in map(TableFile.of, each_table(stored.get("labels")))
        if file.path and file.path.is_file() and ".cls" not in file.path.name.lower()
    ]
    return stored


def _read_with(ledger: Ledger, data: Any, stored: dict[str, Any], given: dict[str, Any]) -> Cohort:
    """Read the table with the study's options, overridden by those given.

    A new condition replaces the study's on the same column. The study's others still hold.
    """
    own = {name: value for name, value in stored.items() if name != "labels"}
    options = Options.of(**(own | given))
    asked = Options.of(where=given.get("where")).roles.where
    columns = possible_columns(asked)
    others = [text for text in stored.get("where", ()) if not possible_columns([text]) & columns]
    roles = replace(options.roles, where=(*others, *asked))
    labels = [file.spelt for file in stored["labels"]] or None
    try:
        test = read_test_task(data, options.reading, roles, _training_task(ledger), labels)
    except InputError as error:
        if "no row meets --where" not in str(error):
            raise
        raise InputError(
            f"no row meets --where {as_typed(roles.where)}. Check the spelling. A condition "
            "of the study's holds here too, unless --where gives another for its column."
        ) from None
    skipped = " ".join(n.message for n in test.notices if n.code == "where-not-applied")
    if lacking := [text for text in asked if f" {as_typed([text])} " in skipped]:
        raise InputError(f"--where {as_typed(lacking[:1])} names no column. Write COL=A,B.")
    if "group" in given and test.groups is None:
        raise InputError("--group names no column of the table. Check the spelling.")
    return Cohort(test, replace(options, roles=roles).changed())


def _training_task(ledger: Ledger) -> Task:
    """The study's task as far as it is stored: the model's features, without their values."""
    header, schema, training = ledger.header, ledger.final.delivered.schema, training_rows(ledger)
    unnamed = np.empty(0, str) if "group" in header.options else None
    ids = known_ids(ledger)
    return Task(
        Table(np.empty((0, len(schema.names))), schema),
        header.target,
        header.target_name,
        header.classes,
        ids if len(ids) else header.ids,
        ledger.final.delivered.id_name,
        groups=training.groups if training else unnamed,
    )


def known_ids(ledger: Ledger) -> Array:
    """The ids of the rows that the model was fitted or recalibrated to, unless they only count."""
    header, refit = ledger.header, ledger.record(JobKind.RECALIBRATION, Recalibration)
    own = header.ids if header.id_name and not is_count(header.ids) else header.ids[:0]
    return np.concatenate([own, refit.earlier_ids]) if refit else own
