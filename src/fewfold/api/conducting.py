"""Carry out a study, from the data to the finished folder."""

from pathlib import Path
from typing import Any

from fewfold.api.result import Study
from fewfold.data.loading import read_task, read_test_task
from fewfold.engine.header import make_header
from fewfold.engine.job import Setting
from fewfold.engine.plan import make_plan
from fewfold.engine.runner import complete
from fewfold.ledger.records import Ledger
from fewfold.options import Options
from fewfold.procedure.portfolio import specify


def conduct(source: Any, target: Any, options: Options, out: Path | None) -> Study:
    setting = prepare(source, target, options)
    plan = make_plan(setting.task, options)
    ledger = Ledger(make_header(source, setting, options, plan.described()))
    complete(ledger, plan, setting, options.running)
    finished = Study._from_ledger(ledger)
    if out is not None:
        finished.save(out)
    return finished


def prepare(source: Any, target: Any, options: Options) -> Setting:
    """Read the data and check the options against it."""
    task = read_task(source, target, options.reading, options.roles)
    held_back = options.assessing.test
    test = None
    if held_back is not None:
        test = read_test_task(held_back, options.reading, options.roles, task)
    return Setting(task, specify(task, options.searching), options.seed, test)
