"""Inner cross-validation: every contender's held-out loss, by size and hyperparameters."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from fewfold.arrays import Floats, Ints, take_columns
from fewfold.data.target import Target
from fewfold.data.task import Task
from fewfold.fit_warnings import raise_if_fatal, record
from fewfold.procedure.budget import HOLD_OUT_PARTS
from fewfold.procedure.choice import hopeless
from fewfold.procedure.screening import capped_rows
from fewfold.procedure.specification import Contender, Specification
from fewfold.procedure.training import TrainingSet
from fewfold.procedure.tuning import InnerLoss, Tuned
from fewfold.resampling import Split, derive_seed, folds, repeated_folds

# On fewer held-out rows than this, standard errors are too rough to stop a contender by.
_FIRST_CHECK_ROWS = 150


def inner_splits(target: Target, specification: Specification, seed: int) -> list[Split]:
    """The inner folds of a training set; on a tall table, those of a subsample of it."""
    budget = specification.budget
    rows = capped_rows(target, budget.search_rows, derive_seed(seed, "rows"))
    if budget.inner_folds == 1:
        splits = folds(target.take(rows), HOLD_OUT_PARTS, seed)[:1]
    else:
        splits = repeated_folds(target.take(rows), budget.inner_folds, budget.inner_repeats, seed)
    return [Split(rows[split.train], rows[split.test]) for split in splits]


def race(
    task: Task, rows: Ints, splits: Sequence[Split], specification: Specification, seed: int
) -> dict[int, Tuned]:
    """Run the inner folds, and tune each contender that failed in none. `splits` index `rows`.

    One that falls far behind the best of its role stops early, and is tuned on the folds so far.
    """
    contenders, target = specification.contenders, task.target.take(rows)
    running = {at: _Runner(contender) for at, contender in enumerate(contenders)}
    tuned: dict[int, Tuned] = {}
    checks = _checks(splits)

    def judged(which: Iterable[int], done: int) -> dict[int, Tuned]:
        held_out = np.concatenate([split.test for split in splits[:done]])
        loss = InnerLoss(target, held_out, specification.metric, specification.log_target)
        return {at: running[at].tuned(loss) for at in which}

    for number, split in enumerate(splits):
        training = TrainingSet(task, rows[split.train], specification, derive_seed(seed, number))
        _Fold(training, rows[split.test]).extend(running)
        del training  # or two folds' matrices would be held at once
        for rivals in specification.by_role(running).values() if number + 1 in checks else ():
            if len(rivals) > 1:
                so_far = judged(rivals, number + 1)
                tuned |= {at: so_far[at] for at in hopeless(so_far, specification)}
        running = {at: runner for at, runner in running.items() if at not in tuned}
    tuned |= judged(running, len(splits))
    for at, one in tuned.items():
        if np.isinf(one.losses).any():
            record_failure(contenders[at], ArithmeticError("a score is undefined"))
    return dict(sorted(tuned.items()))


def record_failure(contender: Contender, error: Exception) -> None:
    raise_if_fatal(error)
    record("failed-fit", f"{contender.name} failed with {type(error).__name__}: {error}")


def _checks(splits: Sequence[Split]) -> set[int]:
    """The fold counts at which to drop laggards: once enough rows were held out, and twice that."""
    rows = len(np.unique(np.concatenate([split.test for split in splits])))
    seen = np.cumsum([len(split.test) for split in splits])
    first = int(np.searchsorted(seen, min(_FIRST_CHECK_ROWS, rows))) + 1
    return {done for done in (first, 2 * first) if done <= len(splits) - 2}


class _Runner:
    """A contender's record: each fold's scores, (sizes, grid, held-out rows, outputs)."""

    def __init__(self, contender: Contender):
        self.contender = contender
        self._scores: list[Floats] = []
        self._cores: list[frozenset[int]] = []

    def add(self, scores: Floats, subsets: list[Ints]) -> None:
        self._scores.append(scores)
        if self.contender.role == "selection":
            own = [frozenset(subset.tolist()) for subset in subsets]
            self._cores = [a & b for a, b in zip(self._cores or own, own, strict=True)]

    def tuned(self, loss: InnerLoss) -> Tuned:
        scores = np.concatenate(self._scores, axis=2)
        tuned = loss.tune(self.contender.learner, scores, self.contender.sizes)
        # What a single fold chose says nothing of agreement.
        return replace(tuned, cores=tuple(self._cores)) if len(self._scores) > 1 else tuned


class _Fold:
    """One inner fold. Selectors often agree on a subset, which is then fitted only once."""

    def __init__(self, training: TrainingSet, rows: Ints):
        self._training, self._rows, self._held_out = training, rows, training.encode(rows)
        self._known: dict[Hashable, Floats] = {}

    def extend(self, running: dict[int, _Runner]) -> None:
        """Add this fold to each record. A contender that fails is out."""
        for at, runner in list(running.items()):
            contender = runner.contender
            try:
                subsets = [np.sort(self._training.subset(contender, n)) for n in contender.sizes]
                # The largest comes first, so that work on each feature is done for all in one go.
                swept = [self._sweep(contender, one) for one in reversed(subsets)]
                runner.add(np.stack(swept[::-1]), subsets)
            except Exception as error:
                record_failure(contender, error)
                del running[at]

    def _sweep(self, contender: Contender, features: Ints) -> Floats:
        key = (contender.learner, features.tobytes())
        if key not in self._known:
            raw, seed = contender.learner.raw, self._training.seed_for(contender)
            data, held_out = self._training.on(features, raw)[1], self._held_out_on(features, raw)
            if every := self._training.every_level(features, contender.learner):
                data, held_out = every.training(data), every.widened(held_out, self._rows)
            self._known[key] = contender.learner.sweep(data, held_out, seed)
        return self._known[key]

    def _held_out_on(self, features: Ints, raw: bool) -> Floats:
        training = self._training
        if raw:
            return training.cells(self._rows, features)
        if len(features) == len(training.features):
            return self._held_out
        if len(features) > len(training.features):
            return training.encode_whole(self._rows)
        return take_columns(self._held_out, training.data.columns(training.places(features)))
