"""Scores that must never be reported as performance, for comparison with the honest one."""

from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from fewfold.arrays import Ints
from fewfold.assessment.estimate import finite
from fewfold.assessment.held_out import HeldOutScores
from fewfold.data.task import narrowed
from fewfold.execution.job import JobContext
from fewfold.ledger.records import JobKind, Ledger, Predicted
from fewfold.procedure.procedure import Procedure
from fewfold.procedure.specification import Contender
from fewfold.resampling import Split, derive_seed
from fewfold.selection.references import AllFeatures


@dataclass(frozen=True)
class SelectThenValidateJob:
    """The mistake, made on purpose: cross-validate features that were chosen on all rows."""

    contender: int
    features: Ints
    splits: tuple[Split, ...]
    key: str = JobKind.SELECT_THEN_VALIDATE.key()

    def run(self, context: JobContext) -> Predicted:
        task = narrowed(context.task, np.sort(self.features))
        learner = context.specification.contenders[self.contender].learner
        fixed = Contender(AllFeatures(), learner, (len(self.features),))
        alone = replace(context.specification, contenders=(fixed,))
        predictions = []
        for number, (train, test) in enumerate(self.splits):
            procedure = Procedure(task, train, alone, derive_seed(context.seed, self.key, number))
            predictions.append(procedure.model(procedure.winner()).predict(task.table.values, test))
        return Predicted(tuple(split.test for split in self.splits), tuple(predictions))


class Optimistic(TypedDict):
    """Scores in which the scored rows took part in a choice or a fit.

    select_then_validate: None for a list that was fixed in advance, since nothing was selected.
    gap: how far `select_then_validate` flatters the honest estimate.
    """

    training: float | None
    search: float | None
    select_then_validate: float | None
    gap: float | None


def optimistic(ledger: Ledger, honest: float) -> Optimistic:
    header, metric = ledger.header, ledger.header.metric
    naive, fixed = np.nan, len(header.keep) and not header.adds_to_kept
    if not fixed and (record := ledger.record(JobKind.SELECT_THEN_VALIDATE, Predicted)):
        made = zip(record.rows, record.predictions, strict=True)
        naive = HeldOutScores.of(metric, header.target, made).value
    return {
        "training": finite(metric.score(header.target, ledger.final.apparent)),
        "search": finite(ledger.final.search_score),
        "select_then_validate": finite(naive),
        "gap": finite(metric.sign * (naive - honest)),
    }
