"""Carry out a study, from the data to the finished folder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fewfold.api.result import Study
from fewfold.api.saving import spare_tables
from fewfold.data.loading import read_task, read_test_task
from fewfold.data.notice import Notice
from fewfold.engine.fingerprint import fingerprint
from fewfold.engine.forecast import Forecast, forecast
from fewfold.engine.header import make_header
from fewfold.engine.job import Setting
from fewfold.engine.messages import announcing_compilation, say
from fewfold.engine.plan import Plan, make_plan
from fewfold.engine.runner import complete, vetted
from fewfold.errors import counted
from fewfold.learners.foreign_fit import StoredForeignFit
from fewfold.ledger.records import Header, Ledger
from fewfold.ledger.writing import Folder, claimed, inspect, saved_shards
from fewfold.options import Options, Running
from fewfold.procedure.portfolio import specify
from fewfold.report.outputs import outputs
from fewfold.storage import holds


def conduct(
    source: Any,
    target: Any,
    options: Options,
    out: Path | None,
    forewarn: Callable[[Sequence[Notice]], None] = lambda notices: None,
) -> Study | Forecast:
    """With `out`, each job is saved there as it ends, and those already saved are not run.

    `forewarn` gets the notices about the table before the wait, once nothing is left to refuse.
    """
    running = options.running
    if out is not None:
        spare_tables(out, source, options.reading.labels, options.assessing.test)
    with announcing_compilation(running.quiet):
        setting = prepare(source, target, options)
        plan = make_plan(setting.task, options)
        header = make_header(source, setting, options, plan.described())
        header = replace(header, fingerprint=fingerprint(setting, plan))
        if running.dry_run:
            saved = _already_saved(out, header, running.force)
            forewarn(header.notices)
            return forecast(setting, plan, running, saved)
        with vetted(running, setting) as running:
            if out is not None:
                with claimed(out, header, running.force) as folder:
                    forewarn(header.notices)
                    return _conduct_in(folder, header, plan, setting, running)
            forewarn(header.notices)
            ledger = Ledger(header)
            complete(ledger, plan, setting, running)
            return Study._from_ledger(ledger)


def prepare(source: Any, target: Any, options: Options) -> Setting:
    """Read the data and check the options against it."""
    task = read_task(source, target, options.reading, options.roles)
    held_back = options.assessing.test
    test = None
    if held_back is not None:
        test = read_test_task(held_back, options.reading, options.roles, task)
    return Setting(task, specify(task, options.searching), options.seed, test)


def _conduct_in(
    folder: Folder, header: Header, plan: Plan, setting: Setting, running: Running
) -> Study:
    ledger = Ledger(header, saved_shards(folder.path, header))
    if ledger.shards and not running.quiet:
        say(f"Continuing from the {counted(len(ledger.shards), 'job')} saved in {folder.path}.")
    # A user's estimator is fitted again, as its stored form may be untrusted or incomplete.
    if holds(ledger.shards.get("final"), StoredForeignFit):
        del ledger.shards["final"]
    complete(ledger, plan, setting, running, folder.add)
    finished = Study._from_ledger(ledger)
    folder.finish(ledger, outputs(ledger, finished.result))
    return finished


def _already_saved(out: Path | None, header: Header, force: bool) -> list[str]:
    """A dry run refuses a folder just as the real one would."""
    if out is None:
        return []
    inspect(out, header, force)
    return list(saved_shards(out, header))
