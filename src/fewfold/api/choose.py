"""`Study.choose`: another size, contender or budget from a finished study."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from fewfold.api.starting import prepare, resumed, spare_config, spare_tables
from fewfold.data.notice import Notice
from fewfold.errors import InputError, unknown
from fewfold.execution.job import JobContext
from fewfold.execution.messages import say
from fewfold.execution.pool import Finished
from fewfold.execution.runner import check_resources, run_jobs
from fewfold.ledger.records import Header, JobKind, Ledger
from fewfold.ledger.writing import open_for_writing
from fewfold.options import Options, Running
from fewfold.options.files import TABLE_OPTIONS, tables_among
from fewfold.procedure.budget import note
from fewfold.procedure.specification import Constraint, Specification
from fewfold.procedure.spending import MOST_LOWER_BUDGETS
from fewfold.report.outputs import outputs
from fewfold.report.study_file import study_file
from fewfold.studies.building import build_result
from fewfold.studies.fingerprint import digest
from fewfold.studies.header import make_header
from fewfold.studies.plan import Plan, make_plan, next_jobs
from fewfold.studies.rechoose import carried_over, check_same_table, has_leaderboard, same_search
from fewfold.studies.result import Result

_OBJECT = re.compile(r"<\w+>")
_RUNNING = ("jobs", "scheduler", "quiet", "force", "config")
_CHEAP = (
    JobKind.SELECT_THEN_VALIDATE,
    JobKind.PANEL,
    JobKind.HALF_SAMPLE,
    JobKind.TEST,
    JobKind.CORRELATIONS,
    JobKind.TABLE_STATISTICS,
    JobKind.EFFECTS,
    JobKind.REGRESSION,
)


def choose(
    source: Ledger,
    /,
    data: Any,
    *,
    size: int | None = None,
    contender: str | None = None,
    budget: float | None = None,
    out: str | Path | None = None,
    **again: Any,
) -> tuple[Ledger, Result]:
    """The ledger and the result of the study with another size or contender delivered.

    data: the table that the study was made from. It is read with the study's options.
    size: exactly so many features. The result is that of a study run with this `size`.
    contender: a row of the leaderboard, as "selector+learner"; at its own size by default.
    budget: the most that the panel may cost. It changes the search, so the study is run again.
    out: a folder for the new study. Each job is saved there as it ends, and is not run again.
    again: what the study was given as Python objects, which it could not store, such as
        `target`, `group`, `learn` or `test`; and `jobs`, `scheduler`, `quiet` or `force`.

    It costs about one fit where the study holds that point's held-out predictions. Elsewhere, as
    at a size that is not on the curve, the study is run again.
    """
    if JobKind.RECALIBRATION in source.checkpoints:
        raise InputError(
            "a recalibrated study has no search to choose from. Run choose on the original study, "
            "and then recalibrate what it delivers."
        )
    if size is None and contender is None and budget is None:
        raise InputError(
            "say what to choose: --size K, --contender SELECTOR+LEARNER or --budget B."
        )
    target, options = (
        again.pop("target", source.header.target_name),
        _options(source.header, size, again),
    )
    if budget is not None:
        options = replace(options, searching=replace(options.searching, budget=budget))
    context = prepare(data, target, options)
    if context.task.target.horizon != (horizon := source.header.target.horizon):
        check_same_table(source, context.task)  # Then its release had another default.
        options = replace(options, roles=replace(options.roles, horizon=horizon))
        context = prepare(data, target, options)
    check_same_table(source, context.task)
    context = replace(context, specification=_with_contender(context.specification, contender))
    plan = make_plan(context.task, options)
    header = _as_chosen(make_header(data, target, context, options, plan), source.header, context)
    with ExitStack() as held:
        running, folder = held.enter_context(check_resources(options.running, context)), None
        if out is not None:
            spare_config(Path(out), running)
            spare_tables(Path(out), data, *tables_among(options.changed()))
            folder = held.enter_context(open_for_writing(Path(out), header, running.force))
        ledger = resumed(folder, header, running) if folder else Ledger(header)
        run = partial(_run, ledger, plan, context, running, folder.add if folder else None)
        run((JobKind.FINAL,))
        omitted = _complete(ledger, source, plan, context.specification, run, running.quiet)
        ledger = Ledger(_with_omissions(ledger, omitted), ledger.checkpoints)
        result = build_result(ledger)
        if folder:
            folder.describe(ledger.header)
            for key, checkpoint in ledger.checkpoints.items():
                folder.add(key, checkpoint)
            own = study_file(ledger.header, folder.path, running.config)
            folder.finish(ledger, chain(own, outputs(ledger, result)))
    return ledger, result


def _as_chosen(header: Header, source: Header, context: JobContext) -> Header:
    # Its records are not those of a study with this --size, which must never resume from them.
    options = digest((header.fingerprint, "chosen", source.fingerprint))
    header = replace(header, comparisons=_scores_seen(header, context.specification))
    return replace(
        header,
        fingerprint={**header.fingerprint, "options": options},
        notices=(*header.notices, _chosen_point(header, context)),
    )


def _scores_seen(header: Header, specification: Specification) -> int:
    """How many held-out scores the user could have picked from: the curve's and leaderboard's.

    A size with a contender is from the contenders' curves.
    """
    if header.plan["assess"] == "none":
        return 1
    seen = len(specification.sizes) + len(specification.contenders)
    if specification.max_cost is not None:
        seen += MOST_LOWER_BUDGETS
    if None not in specification.constraint:
        seen += sum(len(contender.sizes) for contender in specification.contenders)
    return seen


def _with_omissions(ledger: Ledger, omitted: str) -> Header:
    """The header, once it is known which jobs were run."""
    *others, chosen = ledger.header.notices
    facts = ledger.header.plan.copy()
    facts["replicates"] *= bool(ledger.bootstrap)
    notices = (*others, replace(chosen, message=chosen.message + omitted))
    return replace(ledger.header, notices=notices, plan=facts)


def _options(header: Header, size: int | None, again: dict[str, Any]) -> Options:
    stored = dict(header.options)
    lost = [name for name, value in stored.items() if _was_object(value)]
    if strange := again.keys() - {
        *lost,
        *_RUNNING,
        "accept",
        *({*TABLE_OPTIONS} & stored.keys()),
    }:
        raise InputError(
            f"choose keeps the study's own options, so {min(strange)} cannot be given. "
            "To change it, run a new study."
        )
    # A test table that was lost is done without, and so is whatever adds to it.
    untested = ("test", "test_join", "test_labels") * ("test" in lost and "test" not in again)
    if missing := [name for name in lost if name not in (*again, *untested)]:
        raise InputError(
            f"the study was given {missing[0]} as a Python object, which it could not store. "
            f"Pass it again, in Python: study.choose(data, size=..., {missing[0]}=...)."
        )
    accept = (*stored.get("accept", ()), *Options.of(accept=again.get("accept")).reading.accept)
    fixed: dict[str, Any] = {"size": size, "log_offset": header.log_offset, "accept": accept}
    if header.classes and any(notice.code == "numeric-target" for notice in header.notices):
        fixed["task"] = header.facts["task"]  # An earlier release may have made classes of a count.
    given = stored | dict.fromkeys((*lost, *untested)) | again | fixed
    return Options.of(header.seed, **given)


def _was_object(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return any(_OBJECT.fullmatch(str(item)) for item in items)


def _with_contender(specification: Specification, name: str | None) -> Specification:
    if name is None:
        return specification
    names = [contender.name.replace(" ", "") for contender in specification.contenders]
    if name.replace(" ", "") not in names:
        raise unknown("contender", name, names)
    at, size = names.index(name.replace(" ", "")), specification.constraint.size
    sizes = specification.contenders[at].sizes
    if sizes[-1] > specification.max_features:
        limit = f"--max-features {specification.max_features}"
        limit = limit if specification.max_cost is None else "--budget or --max-features allows"
        raise InputError(
            f"{names[at]} uses {sizes[-1]:,} features, more than the study's {limit}. Run the "
            "study without that limit."
        )
    if size not in (None, *sizes):
        raise InputError(
            f"{names[at]} has no model of size {size}. Its sizes are {', '.join(map(str, sizes))}."
        )
    return replace(specification, constraint=Constraint(size, at))


def _complete(
    ledger: Ledger,
    source: Ledger,
    plan: Plan,
    specification: Specification,
    run: Callable[[tuple[JobKind, ...]], None],
    quiet: bool,
) -> str:
    """Add the other jobs to the fit on all rows. Returns what the reader is to know of them."""
    carried = None
    same_budget = specification.max_cost == source.header.options.get("budget")
    if same_budget and same_search(source.final, ledger.final):
        kinds = [JobKind.OUTER, *[JobKind.BOOTSTRAP] * plan.bootstrapped]
        carried = carried_over(source, specification, kinds)
    if carried is None:
        if not quiet:
            say("The study holds no held-out predictions for this choice, so it is run again.")
        run(tuple(JobKind))
        return ""
    # These tests are of the whole search, or of the table, which no constraint changes.
    unchanged = (JobKind.PERMUTATION, JobKind.DISCOVERIES)
    tests = {k: c for k, c in source.checkpoints.items() if JobKind.of(k) in unchanged}
    ledger.checkpoints.update(carried | tests)
    run(_CHEAP)
    omitted = " Diagnostics that need many fits are left out."
    if plan.replicates and not plan.bootstrapped:
        omitted += " So is the bootstrap."
    if has_leaderboard(source, specification):
        return omitted
    final = replace(ledger.final, sizes=source.final.sizes, contenders=source.final.contenders)
    ledger.checkpoints[JobKind.FINAL] = replace(ledger.checkpoints[JobKind.FINAL], record=final)
    return f"{omitted} The leaderboard keeps the sizes of the first study."


def _run(
    ledger: Ledger,
    plan: Plan,
    context: JobContext,
    running: Running,
    save: Finished | None,
    kinds: tuple[JobKind, ...],
) -> None:
    expected = {kind: count for kind, count in plan.expected_jobs().items() if kind in kinds}
    jobs = partial(next_jobs, plan, context, ledger, kinds)
    run_jobs(ledger, jobs, expected, context, running, save)


def _chosen_point(header: Header, context: JobContext) -> Notice:
    message = "this model was picked by hand from a finished study."
    if header.plan["assess"] != "none":
        message += (
            " If it was picked for having the best score, its estimate is a little optimistic. The "
            f"interval allows for a pick among the {header.comparisons} scores that the study gave."
        )
    if context.test is not None:
        message += " The test table has now scored more than one model: do not pick by that score."
    return note("chosen-point", message)
