"""`Study.recalibrate`: a new study of the same score, with its link fitted to new rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from fewfold.api.validate import Cohort, check_options, known_ids, read_cohort
from fewfold.assessment.recalibration import Recalibration, Recalibrator
from fewfold.data.notice import Notice
from fewfold.data.task import Task
from fewfold.diagnostics.effects import EffectsJob
from fewfold.diagnostics.guard import guarded
from fewfold.diagnostics.regression import regression_on_new_rows
from fewfold.diagnostics.training_rows import TrainingRows, TrainingRowsJob, training_rows
from fewfold.errors import InputError
from fewfold.execution.job import JobContext, one_thread
from fewfold.ledger.records import Checkpoint, Entry, Final, JobKind, Ledger, Tested
from fewfold.options import Options
from fewfold.options.method import OPERATING_POINTS
from fewfold.procedure.model import Delivered, Model
from fewfold.procedure.portfolio import specify
from fewfold.studies.fingerprint import digest
from fewfold.studies.header import make_header
from fewfold.studies.plan import make_plan, outer_splits
from fewfold.studies.result import Result
from fewfold.studies.validation import build_validation, study_name

# What the refit mends, or what compares the cohort with the old study's estimate.
_OUTDATED = ("test-miscalibrated", "test-far-from-estimate")
_EARLIER = "in the original study, "


def recalibrate(
    source: Ledger,
    study: Result,
    name: str | None,
    data: Any,
    given: dict[str, Any],
) -> Ledger:
    """The ledger of the recalibrated study. `given` is as in `validate`."""
    prevalence = check_options(source.header, given, "recalibrate")
    old = source.final.delivered
    if not len(old.model.features) or old.model.is_constant:
        raise InputError(
            "this model gives every row the same prediction, so it has no score to "
            "recalibrate. Run a new study."
        )
    cohort = read_cohort(source, data, given)
    before = Tested(cohort.task.target, cohort.task.ids, old.predict(cohort.task.table.values))
    task = _checked(source, study, cohort.task, before)
    with one_thread():
        return _ledger(source, name, data, task, _options(source, cohort, prevalence), before)


def _checked(source: Ledger, study: Result, cohort: Task, before: Tested) -> Task:
    """The cohort with the notices of its validation, whose stops are raised."""
    notices = [
        Notice.from_json(w) for w in build_validation(source, study, cohort, before)["warnings"]
    ]
    for notice in notices:
        if notice.code == "test-reversed":
            raise InputError(f"{notice.message} No recalibration can mend that.")
    kept = np.searchsorted(source.final.delivered.model.inputs, source.header.keep)
    own = (replace(n, message=n.message.removeprefix("in the test table, ")) for n in notices)
    return replace(cohort, keep=kept, notices=tuple(n for n in own if n.code not in _OUTDATED))


def _options(source: Ledger, cohort: Cohort, prevalence: float | None) -> Options:
    """How the cohort was read, with the study's metric and operating point."""
    stored = source.header.options
    aims = {name: stored[name] for name in (*OPERATING_POINTS, "prevalence") if name in stored}
    aims |= {"prevalence": prevalence} if prevalence else {}
    return Options.of(**cohort.options, **aims, metric=source.header.metric_name)


def _ledger(
    source: Ledger, name: str | None, data: Any, task: Task, options: Options, before: Tested
) -> Ledger:
    old = source.final.delivered
    recalibrator = Recalibrator.of(old.model, task, source.header.metric)
    model, refit = recalibrator.final()
    delivered = _delivered(old, model, task, options)
    plan, context = make_plan(task, options), JobContext(task, specify(task, options.searching), 0)
    header = make_header(data, task.target_name, context, options, plan)
    size, origin = len(model.features), study_name(source.header, name)
    header = replace(
        header,
        entries=(Entry(model.selector, model.learner, "all", (size,), False),),
        plan=header.plan | {"half_samples": 0, "inner_folds": 0, "inner_repeats": 0},
        notices=(*_still_accepted(source), *task.notices),
        fingerprint={**header.fingerprint, "options": digest((header.fingerprint, origin["key"]))},
        directory=None,
    )
    own = delivered.predict(task.table.values)
    effects, rows = EffectsJob(model), TrainingRowsJob(delivered, False)
    records: dict[str, Any] = {
        JobKind.FINAL.key(): Final(delivered, 0, np.nan, own, (size,), {}, None, np.empty(0, int)),
        JobKind.RECALIBRATION.key(): Recalibration(
            *(origin["name"], origin["key"], origin["rows"]),
            *refit,
            recalibrator.evidence,
            before.predictions,
            old.model.link.threshold(task.target.positive),
            known_ids(source),
            tuple(map(recalibrator.resample, outer_splits(plan, task, options.seed)[: plan.folds])),
        ),
        JobKind.REGRESSION.key(): guarded(
            "the regression table",
            lambda: regression_on_new_rows(task, source.header.target, delivered, "cohort"),
        ),
        effects.key: effects.run(context),
        rows.key: _both(rows.run(context), training_rows(source)),
    }
    for number, split in enumerate(recalibrator.folds(plan.folds, plan.repeats)):
        records[JobKind.OUTER.key(number)] = recalibrator.resample(split)
    return Ledger(header, {key: Checkpoint(record, {}, 0.0) for key, record in records.items()})


def _delivered(old: Delivered, model: Model, cohort: Task, options: Options) -> Delivered:
    """New rows are still held against the ranges on which the score was fitted."""
    weights, where = cohort.table.schema.conventions.weights, tuple(options.roles.where)
    conventions = replace(old.schema.conventions, weights=weights, where=where)
    return replace(old, model=model, schema=replace(old.schema, conventions=conventions))


def _still_accepted(source: Ledger) -> list[Notice]:
    """A stop that the original study went past may spoil its score here too."""
    return [
        replace(notice, message=_EARLIER + notice.message.removeprefix(_EARLIER))
        for notice in source.header.notices
        if notice.severity == "accepted" and not notice.code.startswith("test-")
    ]


def _both(now: TrainingRows | None, then: TrainingRows | None) -> TrainingRows | None:
    """The model has seen the rows of both tables, so a later validation must be new to both."""
    if now is None or then is None:
        return now
    named = [rows.groups for rows in (now, then) if rows.groups is not None]
    groups = np.unique(np.concatenate(named)) if named else None
    return replace(now, groups=groups, hashes=np.concatenate([now.hashes, then.hashes]))
