"""Describe a study for its ledger."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from fewfold.data.facts import table_facts
from fewfold.data.kinds import TaskKind
from fewfold.data.preprocessing.outliers import has_long_tail
from fewfold.data.preprocessing.steps import steps_for
from fewfold.data.reading.naming import is_name
from fewfold.execution.job import JobContext
from fewfold.execution.versions import LIBRARIES
from fewfold.learners.averaging import Averaging
from fewfold.ledger.records import Entry, Header
from fewfold.ledger.upgrade import REVISION
from fewfold.options import Options
from fewfold.procedure.scale import unheeded
from fewfold.procedure.specification import Contender
from fewfold.studies.fingerprint import fingerprint, table_digest
from fewfold.studies.plan import Plan
from fewfold.version import __version__


def make_header(
    source: Any, target: Any, context: JobContext, options: Options, plan: Plan
) -> Header:
    task, specification, schema = context.task, context.specification, context.task.table.schema
    budget = specification.budget
    # Sites decide the folds, whatever the budget had planned.
    adapted = tuple(n for n in budget.notices if not (task.site_names and n.code == "fewer-splits"))
    libraries = {name: version(name) for name in LIBRARIES}
    return Header(
        source=str(source) if isinstance(source, str | Path) else None,
        target=task.target,
        target_name=task.target_name,
        classes=task.classes,
        ids=task.ids,
        id_name=task.id_name,
        features=np.array(schema.names),
        facts=table_facts(task),
        keep=task.keep,
        metric_name=specification.metric.name,
        entries=tuple(
            _entry(contender, specification.may_win(at), task.target.kind)
            for at, contender in enumerate(specification.contenders)
        ),
        options={name: _plain(value) for name, value in options.changed().items()},
        seed=options.seed,
        plan=plan.facts(budget),
        versions={"fewfold": __version__, "python": platform.python_version(), **libraries},
        notices=unheeded(task.notices, options.searching)
        + adapted
        + (context.test.notices if context.test else ()),
        fingerprint=fingerprint(context, plan),
        revision=REVISION,
        table_digest=table_digest(task),
        contender=specification.constraint.contender,
        shown=task.shown,
        info=schema.info,
        site_names=task.site_names,
        directory=str(Path.cwd()),
        target_as_values=not is_name(target),
        may_log=specification.may_log and has_long_tail(task.target.y),
        steps=steps_for(task.table),
    )


def _entry(contender: Contender, eligible: bool, kind: TaskKind) -> Entry:
    learner = contender.learner
    members = [part.name for part in learner.parts(kind)] if isinstance(learner, Averaging) else []
    own = contender.selector.name, learner.name, contender.role, contender.sizes
    return Entry(*own, eligible, tuple(members))


def _plain(value: Any) -> Any:
    """An option as JSON: a path as text, and a table or an estimator as its kind."""
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float):
        return value
    return str(value) if isinstance(value, Path) else f"<{type(value).__name__}>"
