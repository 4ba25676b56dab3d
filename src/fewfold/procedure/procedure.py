"""The procedure: encode, select, tune, pick the contender, fit."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from fewfold.arrays import Ints
from fewfold.data.task import Task
from fewfold.errors import InputError
from fewfold.fit_warnings import recorded
from fewfold.procedure.choice import Choice, choose, choose_at_size
from fewfold.procedure.inner import inner_splits, race, record_failure
from fewfold.procedure.inner_losses import InnerLosses
from fewfold.procedure.model import Model
from fewfold.procedure.scale import with_scale
from fewfold.procedure.specification import Constraint, Specification
from fewfold.procedure.training import TrainingSet
from fewfold.resampling import derive_seed
from fewfold.selection.path import led_by


class Procedure:
    """The procedure, run from nothing on `rows` of a task. It reads no other row.

    The inner folds run at once; the fits on all of `rows` are made when they are asked for.
    """

    def __init__(self, task: Task, rows: Ints, specification: Specification, seed: int):
        self._task, self._rows, self._seed = task, rows, seed
        self.specification = specification = with_scale(task, rows, specification, seed)
        splits = inner_splits(task.target.take(rows), specification, derive_seed(seed, "cv"))
        if not splits:
            raise InputError(
                "a training set is too small to split again for tuning. "
                "The study needs more rows, more groups or more distinct times."
            )
        self.tuned = race(task, rows, splits, specification, derive_seed(seed, "inner"))
        self.losses = InnerLosses.table(self.tuned, specification)
        self._models: dict[Choice, Model] = {}
        self._chosen: set[Choice] = set()
        self._fitted: dict[Choice, bool] = {}

    @cached_property
    def training(self) -> TrainingSet:
        seed = derive_seed(self._seed, "whole")
        return TrainingSet(self._task, self._rows, self.specification, seed)

    def winner(self) -> Choice:
        """The procedure's choice without any constraint."""
        contenders, cap = self.specification.contenders, self.specification.max_features
        choice = self.best_of([at for at, c in enumerate(contenders) if c.sizes[-1] <= cap])
        if choice is None:
            cause = "".join(f" ({message})" for message in recorded("failed-fit")[:1])
            raise InputError(
                f"every contender failed to fit{cause}. Try other learners with --learn."
            )
        if self.model(choice).is_constant:  # Its features play no part, so none is delivered.
            empty = [at for at, c in enumerate(contenders) if c.sizes[-1] == 0]
            return self.best_of(empty) or choice
        return choice

    def held_to(self, constraint: Constraint) -> Choice | None:
        """The procedure's choice under a constraint; None if all that meet it failed."""
        size, only = constraint
        if size is None:
            return self.winner() if only is None else self.best_of([only])
        if only is None and len(self.features(free := self.winner())) == size:
            return free
        left = [at for at in self.tuned if only in (None, at)]
        while (choice := choose_at_size(self.tuned, self.specification, size, left)) is not None:
            if (exact := self._exact(choice)) is not None:
                return exact
            left.remove(choice.contender)
        return None

    def features(self, choice: Choice) -> Ints:
        """The choice's features, best first."""
        contender = self.specification.contenders[choice.contender]
        size = contender.sizes[choice.size]
        features = self.training.subset(contender, size)
        if not choice.filled:
            return features
        ranking = led_by(self.training.path(contender).ranking, features)
        return self.training.paid_for(ranking)[:size]

    def best_of(self, among: Iterable[int]) -> Choice | None:
        """What the procedure would choose from these contenders alone, passing over failed fits."""
        left = list(among)
        while (choice := choose(self.tuned, self.specification, left)) is not None:
            if self.fits(choice):
                whole = self._with_its_core(choice)
                choice = whole if self.fits(whole) else choice
                self._chosen.add(choice)
                break
            left.remove(choice.contender)
        return choice

    def fits(self, choice: Choice) -> bool:
        """Whether the choice can be fitted. It is tried, and a failure recorded, only once."""
        if choice not in self._fitted:
            try:
                self.model(choice)
                self._fitted[choice] = True
            except Exception as error:
                record_failure(self.specification.contenders[choice.contender], error)
                self._fitted[choice] = False
        return self._fitted[choice]

    def model(self, choice: Choice) -> Model:
        """The contender at that size with its tuned hyperparameters, fitted to all the rows."""
        if choice not in self._models:
            # A curve visits every size once, and a forest at each would not fit in memory.
            self._models = {c: model for c, model in self._models.items() if c in self._chosen}
            self._models[choice] = self._fit(choice)
        return self._models[choice]

    def search_score(self, choice: Choice) -> float:
        """The metric on the inner folds. It is optimistic for whatever was chosen on them."""
        tuned = self.tuned[choice.contender]
        return tuned.loss.score(tuned.candidates[choice.size])

    def _exact(self, choice: Choice) -> Choice | None:
        """The choice with its full number of features; None if it cannot be fitted."""
        if not self.fits(choice):
            return None
        size = self.specification.contenders[choice.contender].sizes[choice.size]
        choice = choice._replace(filled=len(self.features(choice)) < size)
        return choice if self.fits(choice) else None

    def _with_its_core(self, choice: Choice) -> Choice:
        """The choice, enlarged up to twofold if that takes in the features that every fold chose.

        The inner loss vouches for those, and a slightly different ranking can leave one just out.
        """
        contender = self.specification.contenders[choice.contender]
        cores, sizes = self.tuned[choice.contender].cores, contender.sizes
        for at in range(choice.size, len(cores)):
            if sizes[at] > 2 * sizes[choice.size]:
                break
            if cores[choice.size].issubset(self.training.subset(contender, sizes[at]).tolist()):
                return Choice(choice.contender, at)
        return choice

    def _fit(self, choice: Choice) -> Model:
        contender, tuned = (
            self.specification.contenders[choice.contender],
            self.tuned[choice.contender],
        )
        learner, point = contender.learner, int(tuned.hyperparameters[choice.size])
        features = self.features(choice)
        encoder, fit, params = self.training.fit(
            contender, np.sort(features), learner.grid()[point]
        )
        model = Model(
            contender.selector.name,
            learner.name,
            params,
            features,
            encoder,
            fit,
            **tuned.link(choice.size).as_fields(),
        )
        return self._at_operating_point(model)

    def _at_operating_point(self, model: Model) -> Model:
        point, task = self.specification.metric.operating_point, self._task
        if point is None:
            return model
        target, own = task.target.take(self._rows), model.predict(task.table.values, self._rows)
        return replace(model, **model.link.bounded(point, own, target).as_fields())
