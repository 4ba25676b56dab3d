"""The jobs that question a finished choice: its stability, its optimism, its significance."""

from dataclasses import dataclass, replace

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.checks.batch import batch_feature_notices
from fewfold.data.encoded import Encoded
from fewfold.data.encoding import encode_rows
from fewfold.data.table import Table
from fewfold.data.task import Task
from fewfold.engine.job import Setting
from fewfold.ledger.records import Predicted, Profile, Tested
from fewfold.procedure.inner import record_failure
from fewfold.procedure.model import Model
from fewfold.procedure.procedure import Procedure
from fewfold.procedure.specification import Contender
from fewfold.procedure.training import TrainingSet
from fewfold.resampling import Split, derive_seed, permuted, subsample
from fewfold.selection.references import AllFeatures

_MOST_PROFILED_ROWS = 5_000


@dataclass(frozen=True)
class HalfJob:
    """A contender's selector on half the units, asked for as many features as on all of them.

    Outer training sets would not do: they overlap so much that even noise looks stable.
    """

    key: str
    contender: int
    size: int

    def run(self, setting: Setting) -> Ints:
        seed = derive_seed(setting.seed, self.key)
        rows = subsample(setting.task.target, 0.5, seed).train
        try:
            return chosen_on(setting, rows, self.contender, self.size, seed).copy()
        except Exception as error:
            record_failure(setting.specification.contenders[self.contender], error)
            return np.empty(0, np.int64)


def chosen_on(setting: Setting, rows: Ints, contender: int, size: int, seed: int) -> Ints:
    """The features that one contender's selector takes on these rows, when asked for `size`."""
    sized = replace(setting.specification.contenders[contender], sizes=(size,))
    alone = replace(setting.specification, contenders=(sized,))
    return TrainingSet(setting.task, rows, alone, seed).subset(sized, size)


@dataclass(frozen=True)
class NaiveJob:
    """The mistake, made on purpose: cross-validate features that were chosen on all rows."""

    contender: int
    features: Ints
    splits: tuple[Split, ...]
    key: str = "naive"

    def run(self, setting: Setting) -> Predicted:
        task = _narrowed(setting.task, np.sort(self.features))
        learner = setting.specification.contenders[self.contender].learner
        fixed = Contender(AllFeatures(), learner, (len(self.features),))
        alone = replace(setting.specification, contenders=(fixed,))
        predictions = []
        for number, (train, test) in enumerate(self.splits):
            procedure = Procedure(task, train, alone, derive_seed(setting.seed, self.key, number))
            predictions.append(procedure.model(procedure.winner()).predict(task.table.values, test))
        return Predicted(tuple(split.test for split in self.splits), tuple(predictions))


@dataclass(frozen=True)
class PermutationJob:
    """The least inner loss that the whole search reaches, on the real target or a permuted one.

    That loss is optimistic, but equally so on both, which is all that the test needs.
    """

    key: str
    real: bool

    def run(self, setting: Setting) -> float:
        task, specification = setting.task, setting.specification
        seed = derive_seed(setting.seed, self.key)
        if not self.real:
            task = replace(task, target=permuted(task.target, derive_seed(seed, "labels")))
        cap = specification.max_features
        eligible = tuple(c for c in specification.contenders if 0 < c.sizes[-1] <= cap)
        procedure = Procedure(task, task.rows, replace(specification, contenders=eligible), seed)
        return procedure.least_loss()


@dataclass(frozen=True)
class TestJob:
    """The delivered model's one look at the separate test table."""

    model: Model
    key: str = "test"

    def run(self, setting: Setting) -> Tested:
        test = setting.test
        assert test is not None
        return Tested(test.target, test.ids, self.model.predict(test.table.values, test.rows))


@dataclass(frozen=True)
class ProfileJob:
    """Describe the `chosen` features, and how they correlate with the `others`."""

    chosen: Ints
    others: Ints
    key: str = "profile"

    def run(self, setting: Setting) -> Profile:
        features = np.concatenate([self.chosen, self.others])
        task = _narrowed(setting.task, features)
        rows = task.rows[:: -(-len(task.rows) // _MOST_PROFILED_ROWS)]
        data = encode_rows(task.table, task.target, rows)[1]
        directions = _directions(data)[data.starts[:-1]]
        directions[list(task.table.schema.levels)] = np.nan
        notices = batch_feature_notices(setting.task, self.chosen)
        return Profile(features, directions, _correlations(data, len(self.chosen)), notices)


def _narrowed(task: Task, features: Ints) -> Task:
    table = Table(task.table.dense(features=features), task.table.schema.take(features))
    return replace(task, table=table, keep=np.empty(0, np.int64))


def _directions(data: Encoded) -> Floats:
    target = data.target
    if target.regression:
        directions = np.sign((data.y - data.y.mean()) @ data.X)
    else:
        means = np.array([data.X[target.y == k].mean(axis=0) for k in target.present])
        directions = target.present[means.argmax(axis=0)]
    return np.where(np.ptp(data.X, axis=0) > 0, directions, np.nan)


def _correlations(data: Encoded, first: int) -> Floats:
    """Between the `first` features and all: signed, except that categories have no sign."""
    unit = data.X / np.maximum(np.linalg.norm(data.X, axis=0), 1e-300)
    pairs: Floats = unit[:, : data.starts[first]].T @ unit
    by_rows = np.maximum.reduceat(np.abs(pairs), data.starts[:first], axis=0)
    strongest = np.maximum.reduceat(by_rows, data.starts[:-1], axis=1)
    single = np.diff(data.starts) == 1
    signed = pairs[np.ix_(data.starts[:first], data.starts[:-1])]
    return np.where(np.outer(single[:first], single), signed, strongest)
