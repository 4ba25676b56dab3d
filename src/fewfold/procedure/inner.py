"""Inner cross-validation: held-out scores for every contender, size and setting."""

from collections.abc import Hashable, Sequence

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.incidents import record
from fewfold.procedure.screening import capped_rows
from fewfold.procedure.specification import Contender, Specification
from fewfold.procedure.training import TrainingSet
from fewfold.resampling import Split, derive_seed, repeated_folds


def inner_splits(target: Target, specification: Specification, seed: int) -> list[Split]:
    """The inner folds of a training set; on a tall table, those of a subsample of it."""
    rows = capped_rows(target, specification.scale.search_rows, derive_seed(seed, "rows"))
    count, repeats = specification.inner_folds, specification.inner_repeats
    splits = repeated_folds(target.take(rows), count, repeats, seed)
    return [Split(rows[split.train], rows[split.test]) for split in splits]


def held_out_scores(
    task: Task, rows: Ints, splits: Sequence[Split], specification: Specification, seed: int
) -> list[Floats | None]:
    """For each contender, (sizes, grid, held-out rows, outputs); None if it failed in any fold.

    `splits` index `rows`. The held-out rows are those of each split in turn.
    """
    contenders = specification.contenders
    parts: dict[int, list[Floats]] = {at: [] for at in range(len(contenders))}
    for number, split in enumerate(splits):
        training = TrainingSet(task, rows[split.train], specification, derive_seed(seed, number))
        fold = _Fold(training, rows[split.test])
        for at in list(parts):
            try:
                parts[at].append(fold.scores(contenders[at]))
            except Exception as error:
                record_failure(contenders[at], error)
                del parts[at]
        del training, fold  # or two folds' matrices would be held at once
    return [
        np.concatenate(parts.pop(at), axis=2) if at in parts else None
        for at in range(len(contenders))
    ]


def record_failure(contender: Contender, error: Exception) -> None:
    # A result must not depend on the machine's memory.
    if isinstance(error, MemoryError):
        raise error
    record("failed-fit", f"{contender.name} failed with {type(error).__name__}: {error}")


class _Fold:
    """One inner fold. Selectors often agree on a subset, which is then fitted only once."""

    def __init__(self, training: TrainingSet, rows: Ints):
        self._training, self._rows, self._held_out = training, rows, training.encode(rows)
        self._known: dict[Hashable, Floats] = {}

    def scores(self, contender: Contender) -> Floats:
        return np.stack([self._sweep(contender, size) for size in contender.sizes])

    def _sweep(self, contender: Contender, size: int) -> Floats:
        features = np.sort(self._training.subset(contender, size))
        key = (contender.learner, features.tobytes())
        if key not in self._known:
            data, seed = self._training.on(features)[1], self._training.seed_for(contender)
            self._known[key] = contender.learner.sweep(data, self._held_out_on(features), seed)
        return self._known[key]

    def _held_out_on(self, features: Ints) -> Floats:
        training = self._training
        if len(features) == len(training.features):
            return self._held_out
        if len(features) > len(training.features):
            return training.encode_whole(self._rows)
        return self._held_out.take(training.data.columns(training.places(features)), axis=1)
