"""What `study` and `choose` do before their first job: read the table, and open the folder."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fewfold.data.loading import read_tasks
from fewfold.errors import InputError, counted
from fewfold.execution.job import JobContext
from fewfold.execution.messages import say
from fewfold.learners.sklearn_fit import StoredSklearnFit
from fewfold.ledger.records import Header, JobKind, Ledger
from fewfold.ledger.writing import Folder, read_checkpoints
from fewfold.metrics.operating_point import OperatingPoint
from fewfold.options import Options, Running
from fewfold.options.files import paths_of
from fewfold.procedure.portfolio import specify
from fewfold.report.outputs import is_study_file
from fewfold.storage import holds


def spare_tables(out: Path, *tables: Any) -> None:
    """Refuse an `out` that would overwrite a table that the study reads, even with --force."""
    for table in paths_of(*tables):
        if is_study_file(out, table):
            raise InputError(
                f'a study in "{out}" would overwrite "{table}", which it reads. Choose another '
                "folder, or rename the file."
            )


def spare_config(out: Path, running: Running) -> None:
    """Refuse to let --force clear away the study file that is being read."""
    if running.force and running.config is not None and is_study_file(out, running.config):
        raise InputError(
            f'--force would replace "{running.config}", which the study reads. Choose another '
            "folder, or rename the file."
        )


def prepare(source: Any, target: Any, options: Options) -> JobContext:
    """Read the data and check the options against it."""
    task, test = read_tasks(source, target, options)
    specification = specify(task, options.searching)
    metric = specification.metric.at(OperatingPoint.among(vars(options.searching)))
    specification = replace(specification, metric=metric)
    return JobContext(task, specification, options.seed, test, options.searching)


def resumed(folder: Folder, header: Header, running: Running) -> Ledger:
    """A ledger of the jobs that the folder holds already."""
    ledger = Ledger(header, read_checkpoints(folder.path, header))
    if ledger.checkpoints and not running.quiet:
        say(
            f"Continuing from the {counted(len(ledger.checkpoints), 'job')} saved in {folder.path}."
        )
    # A user's estimator is fitted again, as its stored form may be untrusted or incomplete.
    if holds(ledger.checkpoints.get(JobKind.FINAL), StoredSklearnFit):
        del ledger.checkpoints[JobKind.FINAL]
    return ledger
