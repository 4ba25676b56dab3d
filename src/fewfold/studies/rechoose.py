"""Carry a finished study's records over to the same study under another constraint."""

from dataclasses import replace

import numpy as np

from fewfold.data.task import Task
from fewfold.errors import InputError
from fewfold.ledger.records import Checkpoint, Final, JobKind, Ledger, Pick, Resample, Scored
from fewfold.procedure.specification import Constraint, Specification
from fewfold.studies.fingerprint import table_digest
from fewfold.version import __version__

# The actions that earlier releases did not take.
_CHANGING = ("subject-id", "duplicate-rows", "missing-codes", "numeric-codes")


def check_same_table(ledger: Ledger, task: Task) -> None:
    if (difference := _difference(ledger, task)) is not None:
        source, done = (
            ledger.header.source,
            {notice.code for notice in ledger.header.notices if notice.severity == "action"},
        )
        for notice in task.notices:
            if notice.code in _CHANGING and notice.severity == "action" and notice.code not in done:
                raise InputError(
                    f"this table is not read as the study's was: fewfold {notice.finding} If it is "
                    "the same table, run the study again."
                )
        # A release may read the same file differently, as it may the words of --text.
        then = ledger.header.versions["fewfold"]
        if then != __version__:
            raise InputError(
                f"this table is not read as the study's was: {difference}. If it is the same "
                f"table, fewfold {then} read it differently: run the study again."
            )
        raise InputError(
            f"this is not the table that the study was made from: {difference}. "
            + (f'Pass that table, which was "{source}".' if source else "Pass that table.")
        )


def _difference(ledger: Ledger, task: Task) -> str | None:
    header, table = ledger.header, task.table
    if table.n_rows != len(header.target):
        return f"it has {table.n_rows:,} rows, where the study had {len(header.target):,}"
    if list(table.schema.names) != header.features.tolist():
        return "its features are not the same"
    if task.classes != header.classes or not np.array_equal(task.target.y, header.target.y):
        return "its target, or the order of its rows, differs"
    if not np.array_equal(task.target.endings, header.target.endings):
        return "its events differ"
    if not np.array_equal(task.target.exposures, header.target.exposures):
        return "its exposures differ"
    if not task.target.weighted_as(header.target):
        return "its weights differ"
    if header.table_digest:
        same = header.table_digest == table_digest(task)
    else:
        # Without a digest, what the model predicted for these rows tells the table.
        then, now = (
            ledger.final.apparent,
            ledger.final.delivered.model.predict(table.values, task.rows),
        )
        before, after = (p.values if p.scores is None else p.scores for p in (then, now))
        same = np.allclose(before, after) and np.array_equal(task.target.units, header.target.units)
    return None if same else "some of its values differ"


def same_search(then: Final, now: Final) -> bool:
    """Whether the inner folds gave the same losses, as another build or estimator might not."""
    return then.inner.keys() == now.inner.keys() and all(
        np.array_equal(old.sizes, now.inner[at].sizes)
        and np.allclose(old.losses, now.inner[at].losses, rtol=1e-6, atol=0)
        for at, old in then.inner.items()
    )


def carried_over(
    ledger: Ledger, specification: Specification, kinds: list[JobKind]
) -> dict[str, Checkpoint] | None:
    """The resamples of these kinds under the new constraint; None if one lacks that point."""
    found, board = {}, has_leaderboard(ledger, specification)
    for key, checkpoint in ledger.checkpoints.items():
        if JobKind.of(key) in kinds:
            if (record := _constrained(ledger, checkpoint.record, specification, board)) is None:
                return None
            found[key] = replace(checkpoint, record=record)
    return found


def has_leaderboard(ledger: Ledger, specification: Specification) -> bool:
    """Whether the splits hold each contender at the size at which the leaderboard shows it."""
    return specification.constraint.size is None or all(
        any(None not in constraint for constraint in resample.alternatives)
        for resample in ledger.resamples
    )


def _constrained(
    ledger: Ledger, resample: Resample, specification: Specification, board: bool
) -> Resample | None:
    header = ledger.header

    def scored(constraint: Constraint) -> Scored | None:
        one = resample.alternatives.get(constraint)
        if one is None or one.predictions is None:
            return None
        size = len(header.features if one.features is None else one.features)
        return Scored(one.contender, size, one.predictions)

    if (pick := scored(specification.constraint)) is None:
        return None
    chosen = resample.alternatives[specification.constraint]
    if chosen.apparent is None:
        return None
    picks: dict[Pick, Scored] = {**resample.picks, "procedure": pick}
    if header.constraint != Constraint():  # That constraint's choice stood for its role.
        picks.pop(header.entries[ledger.final.contender].role, None)
    picks[header.entries[pick.contender].role] = pick
    contenders = resample.contenders
    if board:
        contenders = tuple(
            scored(specification.on_leaderboard(at)) for at in range(len(contenders))
        )
    return replace(
        resample,
        features=np.arange(pick.size) if chosen.features is None else chosen.features,
        picks=picks,
        apparent=chosen.apparent,
        contenders=contenders,
        importance=None,
    )
