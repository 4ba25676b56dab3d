"""Inner cross-validation: held-out scores for every contender, size and setting."""

from collections.abc import Hashable, Sequence

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.task import Task
from fewfold.incidents import record
from fewfold.procedure.specification import Contender, Specification
from fewfold.procedure.training import TrainingSet
from fewfold.resampling import Split, derive_seed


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
        fold = _Fold(training, training.encoder.transform(task.table.values, rows[split.test]))
        for at in list(parts):
            try:
                parts[at].append(fold.scores(contenders[at]))
            except Exception as error:
                record_failure(contenders[at], error)
                del parts[at]
    return [
        np.concatenate(parts.pop(at), axis=2) if at in parts else None
        for at in range(len(contenders))
    ]


def record_failure(contender: Contender, error: Exception) -> None:
    record("failed-fit", f"{contender.name} failed with {type(error).__name__}: {error}")


class _Fold:
    """One inner fold. Selectors often agree on a subset, which is then fitted only once."""

    def __init__(self, training: TrainingSet, held_out: Floats):
        self._training, self._held_out = training, held_out
        self._known: dict[Hashable, Floats] = {}

    def scores(self, contender: Contender) -> Floats:
        return np.stack([self._sweep(contender, size) for size in contender.sizes])

    def _sweep(self, contender: Contender, size: int) -> Floats:
        features = np.sort(self._training.subset(contender, size))
        key = (contender.learner, features.tobytes())
        if key not in self._known:
            data, held_out = self._training.data, self._held_out
            if len(features) < data.n_features:
                data, held_out = data.take(features), held_out.take(data.columns(features), axis=1)
            self._known[key] = contender.learner.sweep(
                data, held_out, self._training.seed_for(contender)
            )
        return self._known[key]
