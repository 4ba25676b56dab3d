"""The whole procedure again on the study's own splits, with one thing changed.

A budget, or a missing bundle, changes every path in the inner folds. So unlike a size, it cannot be
a `Constraint` on the last choice, and needs jobs of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fewfold.arrays import Ints
from fewfold.assessment.held_out import HeldOutScores
from fewfold.data.task import Task
from fewfold.execution.job import JobContext
from fewfold.ledger.records import Alternative, Header, JobKind, Resample
from fewfold.procedure.procedure import Procedure
from fewfold.procedure.specification import Specification
from fewfold.resampling import Split, derive_seed
from fewfold.storage import storable


@storable("rerun")
@dataclass(frozen=True)
class Rerun:
    """What the procedure delivered on one outer split or, where `fold` is None, on all rows.

    change: the budget, or the name of the bundle that was left out.
    delivered: its positions are those of the changed study.
    """

    change: float | str
    fold: int | None
    learner: str
    delivered: Alternative


@dataclass(frozen=True)
class Fold:
    """One outer split, by its number; or all rows."""

    number: int | None = None
    split: Split | None = None

    def rerun(
        self, context: JobContext, change: float | str, task: Task, specification: Specification
    ) -> Rerun | None:
        """It has the seed of the study's own job on these rows, and so the same inner folds."""
        key = JobKind.FINAL.key() if self.number is None else JobKind.OUTER.key(self.number)
        rows: Ints = task.rows if self.split is None else self.split.train
        # Those on all features come last, and cost much time where they may not win.
        able = (c for c in specification.contenders if c.sizes[-1] <= specification.max_features)
        specification = replace(specification, contenders=tuple(able))
        procedure = Procedure(task, rows, specification, derive_seed(context.seed, key))
        if (choice := procedure.held_to(specification.constraint)) is None:
            return None
        model = procedure.model(choice)
        made = model.predict(task.table.values, self.split.test) if self.split else None
        delivered = Alternative(choice.contender, model.features.copy(), made)
        return Rerun(change, self.number, model.learner, delivered)


def outer_folds(resamples: Sequence[Resample]) -> list[Fold]:
    return [Fold(number, Split(r.train, r.test)) for number, r in enumerate(resamples)]


def rerun_scores(
    header: Header, resamples: Sequence[Resample], reruns: Sequence[Rerun], change: float | str
) -> HeldOutScores | None:
    """The scores under one change; None if it failed in any split."""
    own = {r.fold: r.delivered.predictions for r in reruns if r.change == change}
    made = [(r.test, p) for at, r in enumerate(resamples) if (p := own.get(at)) is not None]
    if not made or len(made) < len(resamples):
        return None
    return HeldOutScores.of(header.metric, header.target, made)
