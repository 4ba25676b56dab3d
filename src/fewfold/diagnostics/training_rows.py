"""What a study keeps of its training rows, to hold a test table against them."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from fewfold.arrays import Array, Floats
from fewfold.data.checks.fingerprints import fingerprints
from fewfold.data.table import Table
from fewfold.data.target import Target
from fewfold.data.weighting import mean_and_variance
from fewfold.diagnostics.guard import guarded
from fewfold.execution.job import JobContext
from fewfold.ledger.records import JobKind, Ledger
from fewfold.metrics import Predictions
from fewfold.procedure.model import Delivered
from fewfold.procedure.procedure import Procedure
from fewfold.procedure.specification import Constraint
from fewfold.resampling import derive_seed
from fewfold.storage import storable

# Like the effects, it describes the delivered model, and so is made again by `choose`.
_KEY = JobKind.EFFECTS.key(1)
_MOST_FEATURES, _MOST_LEVELS = 50, 30


class Term(NamedTuple):
    """A numeric feature, or one level of a categorical one, by position in the model's schema."""

    feature: int
    level: int | None


@storable("test-rows")
@dataclass(frozen=True)
class TestRows:
    """A test table's `moments`, and what the kept features alone predict for it."""

    moments: Floats
    kept: Predictions | None

    @classmethod
    def of(cls, table: Table, target: Target, delivered: Delivered, kept: Delivered | None) -> Self:
        """`table` has the delivered model's features, which include the kept ones."""

        def predict(model: Delivered) -> Predictions:
            own = np.searchsorted(delivered.model.inputs, model.model.inputs)
            return model.predict(table.take(own).values)

        made = guarded("the kept features' predictions", lambda: predict(kept)) if kept else None
        return cls(moments(table, target, delivered), made)


@storable("training-rows")
@dataclass(frozen=True)
class TrainingRows:
    """What is kept of the training rows, for comparing new rows with them.

    groups: the distinct ones.
    hashes: of each row, over the model's features.
    kept: the best model of the kept features alone, where others could join them.
    test: of the study's own test table.
    """

    groups: Array | None
    hashes: Array
    moments: Floats
    kept: Delivered | None
    test: TestRows | None


@dataclass(frozen=True)
class TrainingRowsJob:
    delivered: Delivered
    adds_to_kept: bool
    key: str = _KEY

    def run(self, context: JobContext) -> TrainingRows | None:
        return guarded("the record of the training rows", lambda: self._record(context))

    def _record(self, context: JobContext) -> TrainingRows:
        task, test, model = context.task, context.test, self.delivered
        kept, table = None, task.table.take(model.model.inputs)
        if self.adds_to_kept:
            kept = model if len(model.model.inputs) == len(task.keep) else _kept_model(context)
        return TrainingRows(
            None if task.groups is None else np.unique(task.groups.astype(str)),
            row_hashes(table),
            moments(table, task.target, model),
            kept,
            TestRows.of(test.table.take(model.model.inputs), test.target, model, kept)
            if test
            else None,
        )


def training_rows(ledger: Ledger) -> TrainingRows | None:
    return ledger.record(_KEY, TrainingRows)


def row_hashes(table: Table) -> Array:
    return fingerprints(table.values)[0] if table.n_features else np.zeros(table.n_rows, np.uint64)


def terms(delivered: Delivered) -> list[Term]:
    """The terms of the model's leading features, best first."""
    levels = delivered.schema.levels
    return [
        Term(at, level)
        for at in delivered.best_first[:_MOST_FEATURES]
        for level in (range(len(levels[at]))[:_MOST_LEVELS] if at in levels else [None])
    ]


def moments(table: Table, target: Target, delivered: Delivered) -> Floats:
    """For each of `terms`: the mean and variance of its known cells, and the share blank."""
    found = []
    for at, level in terms(delivered):
        cells = table.dense(features=np.array([at]))[:, 0]
        seen = ~np.isnan(cells)
        known = cells[seen] if level is None else cells[seen] == level
        spread = mean_and_variance(known, target.weights_at(seen)) if len(known) else (np.nan,) * 2
        found.append((*spread, np.average(~seen, weights=target.weights)))
    return np.array(found).reshape(-1, 3)


def _kept_model(context: JobContext) -> Delivered:
    """The model of the kept features alone, tuned on the delivered model's inner folds."""
    task, whole = context.task, context.specification
    baselines = tuple(c for c in whole.contenders if c.role == "baseline")
    alone = replace(whole, contenders=baselines, constraint=Constraint())
    procedure = Procedure(task, task.rows, alone, derive_seed(context.seed, JobKind.FINAL.key()))
    model = procedure.model(procedure.winner())
    return Delivered(model, task.table.schema.take(model.inputs), task.classes, task.id_name)
