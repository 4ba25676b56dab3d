"""The jobs that run the whole procedure: on all rows, and on one resample."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.assessment.permutation_importance import measure_importance
from fewfold.data.checks.summarising import summarised
from fewfold.data.task import Task
from fewfold.errors import InputError
from fewfold.execution.job import JobContext
from fewfold.ledger.records import Alternative, Final, JobKind, Pick, Resample, Scored
from fewfold.metrics import Predictions
from fewfold.procedure.choice import Choice
from fewfold.procedure.model import Delivered
from fewfold.procedure.procedure import Procedure
from fewfold.procedure.specification import Constraint, Specification
from fewfold.resampling import Split, derive_seed
from fewfold.selection.path import SelectionPath

# How many predicted numbers one split may store: for every contender at every size, and at all.
_FEW_CELLS, _MANY_CELLS = 25_000, 1_000_000
Record = TypeVar("Record", Final, Resample)


@dataclass(frozen=True)
class FinalJob:
    """The procedure on all rows, which gives the delivered model.

    `sizes` adds the choice at every size, and `apparent` its predictions for these same rows.
    `contenders` adds those of the leaderboard, which a bootstrap blends in.
    """

    key: str = JobKind.FINAL.key()
    sizes: bool = False
    apparent: bool = False
    contenders: bool = False

    def run(self, context: JobContext) -> Final:
        task, specification = context.task, context.specification
        procedure = _procedure(context, task.rows, self.key)
        winner = _delivered(procedure)
        if not _is_whole(procedure, winner, size := specification.constraint.size):
            raise InputError(
                f"the best panel within --budget has fewer than --size {size} features, and leaves "
                "no money for more. Pass --max-features instead, or raise the budget."
            )
        model, choices = procedure.model(winner), _leaderboard(procedure)
        paths: dict[str, SelectionPath] = {}
        for contender, choice in zip(specification.contenders, choices, strict=True):
            if choice is not None and contender.role == "selection":
                name = contender.name if contender.selector.wraps else contender.selector.name
                paths[name] = procedure.training.path(contender)
        selected = specification.contenders[winner.contender].role == "selection"
        leader = winner if selected else _role_choices(procedure, winner).get("selection")
        record = Final(
            Delivered(
                model,
                summarised(task.table.take(model.inputs), task.target),
                task.classes,
                task.id_name,
            ),
            winner.contender,
            procedure.search_score(winner),
            model.predict(task.table.values, task.rows),
            tuple(None if c is None else len(procedure.features(c)) for c in choices),
            paths,
            None if leader is None else leader.contender,
            np.empty(0, np.int64) if leader is None else procedure.features(leader),
            procedure.losses,
            self._alternatives(procedure, task) if self.sizes else {},
        )
        if not self.contenders:
            return record
        return _Scorer(procedure, task, Split(task.rows, task.rows)).with_rivals(record, winner)

    def _alternatives(self, procedure: Procedure, task: Task) -> dict[Constraint, Alternative]:
        found = {}
        for constraint in map(Constraint, procedure.specification.sizes):
            choice = procedure.held_to(constraint)
            if choice is not None and _is_whole(procedure, choice, constraint.size):
                made = None
                if self.apparent:
                    made = procedure.model(choice).predict(task.table.values, task.rows)
                found[constraint] = Alternative(choice.contender, _subset(procedure, choice), made)
        return found


@dataclass(frozen=True)
class ResampleJob:
    """The procedure on a split's training rows, scored on the others.

    `contenders` adds the scores of the leaderboard, `sizes` the procedure's at every size, and
    `importance` the permutation importance.
    """

    key: str
    split: Split
    contenders: bool = False
    sizes: bool = False
    importance: bool = False

    def run(self, context: JobContext) -> Resample:
        task, (train, test) = context.task, self.split
        procedure = _procedure(context, train, self.key)
        scorer, winner = _Scorer(procedure, task, self.split), _delivered(procedure)
        model, seed = procedure.model(winner), derive_seed(context.seed, self.key, "importance")
        record = Resample(
            train,
            test,
            model.features,
            {"procedure": scorer.scored(winner)},
            scorer.apparent(winner),
            importance=measure_importance(model, task, self.split, seed)
            if self.importance
            else None,
        )
        if self.contenders:
            record = replace(scorer.with_rivals(record, winner), inner=procedure.losses)
        if self.sizes:
            record = replace(record, alternatives=scorer.alternatives(self.contenders))
        if self.sizes and self.contenders and context.specification.budget.curves:
            everyone, like = range(len(context.specification.contenders)), scorer.tallies(winner)
            record = replace(record, curves=tuple(scorer.curve(at, like) for at in everyone))
        return record


def _procedure(context: JobContext, rows: Ints, key: str) -> Procedure:
    return Procedure(context.task, rows, context.specification, derive_seed(context.seed, key))


def _delivered(procedure: Procedure) -> Choice:
    choice = procedure.held_to(procedure.specification.constraint)
    if choice is None:
        raise InputError(
            "no model of the size or contender asked for could be fitted to a training set. "
            "Ask for another, or try other learners with --learn."
        )
    return choice


def _is_whole(procedure: Procedure, choice: Choice, size: int | None) -> bool:
    """Whether the choice is within --budget, if any, and the money lasted to this size."""
    specification = procedure.specification
    if specification.max_cost is None or size is None:
        return True
    return specification.max_features >= size == len(procedure.features(choice))


def _leaderboard(procedure: Procedure) -> list[Choice | None]:
    specification = procedure.specification
    everyone = range(len(specification.contenders))
    return [procedure.held_to(specification.on_leaderboard(at)) for at in everyone]


def _role_choices(procedure: Procedure, winner: Choice) -> dict[Pick, Choice]:
    """The choice within each role. Under a constraint, the delivered one stands for its role."""
    specification = procedure.specification
    members = specification.by_role(range(len(specification.contenders)))
    choices = {role: procedure.best_of(among) for role, among in members.items()}
    if specification.constraint != Constraint():
        choices[specification.contenders[winner.contender].role] = winner
    return {role: choice for role, choice in choices.items() if choice is not None}


def _subset(procedure: Procedure, choice: Choice) -> Ints | None:
    whole = procedure.specification.contenders[choice.contender].role == "all"
    return None if whole else procedure.features(choice).copy()


def _constraints(specification: Specification, contenders: bool, cells: int) -> list[Constraint]:
    """The constraints worth storing, where one model's predictions take so many cells."""
    sizes = [Constraint(size) for size in specification.sizes]
    if not contenders or cells * len(sizes) > _MANY_CELLS:
        return sizes
    own = [Constraint(None, at) for at in range(len(specification.contenders))]
    both = [
        Constraint(size, at) for at, c in enumerate(specification.contenders) for size in c.sizes
    ]
    return own + (both if cells * len(both) <= _FEW_CELLS else []) + sizes


class _Scorer:
    """Scores a finished procedure's models on the rows that a split tests."""

    def __init__(self, procedure: Procedure, task: Task, split: Split):
        self._procedure, self._task, self._split = procedure, task, split
        self._metric = procedure.specification.metric
        self._made: dict[Choice, Predictions] = {}
        self._apparent: dict[Choice, Floats] = {}

    def predictions(self, choice: Choice) -> Predictions:
        if choice not in self._made:
            model = self._procedure.model(choice)
            self._made[choice] = model.predict(self._task.table.values, self._split.test)
        return self._made[choice]

    def apparent(self, choice: Choice) -> Floats:
        if choice not in self._apparent:
            task, rows = self._task, self._split.train
            made = self._procedure.model(choice).predict(task.table.values, rows)
            self._apparent[choice] = self._metric.tally_rows(task.target, rows, made).sum(axis=0)
        return self._apparent[choice]

    def scored(self, choice: Choice) -> Scored:
        size = len(self._procedure.features(choice))
        return Scored(choice.contender, size, self.predictions(choice))

    def with_rivals(self, record: Record, winner: Choice) -> Record:
        """The record with the choice within each role, and each contender's, added."""
        picks = {role: self.scored(c) for role, c in _role_choices(self._procedure, winner).items()}
        contenders = tuple(c and self.scored(c) for c in _leaderboard(self._procedure))
        return replace(record, picks={**record.picks, **picks}, contenders=contenders)

    def tallies(self, choice: Choice) -> Floats:
        target, made = self._task.target, self.predictions(choice)
        sums: Floats = self._metric.tally_rows(target, self._split.test, made).sum(axis=0)
        return sums

    def curve(self, contender: int, like: Floats) -> Floats:
        sizes = self._procedure.specification.contenders[contender].sizes
        curve = np.full((len(sizes), len(like)), np.nan)
        for size in range(len(sizes)) if contender in self._procedure.tuned else ():
            if self._procedure.fits(Choice(contender, size)):
                curve[size] = self.tallies(Choice(contender, size))
        return curve

    def alternatives(self, contenders: bool) -> dict[Constraint, Alternative]:
        specification, found = self._procedure.specification, {}
        cells = len(self._split.test) * max(self._task.target.n_classes, 1)
        tall = cells * len(specification.sizes) > _MANY_CELLS
        for constraint in _constraints(specification, contenders, cells):
            if (choice := self._procedure.held_to(constraint)) is not None:
                made, features = self.predictions(choice), _subset(self._procedure, choice)
                rest = (self._for_metric(made), None) if tall else (made, self.apparent(choice))
                found[constraint] = Alternative(choice.contender, features, *rest)
        return found

    def _for_metric(self, made: Predictions) -> Predictions:
        """The predictions without probabilities if the metric needs none, which saves space."""
        if made.scores is None or self._metric.needs != "values":
            return made
        return Predictions(made.values.astype(np.min_scalar_type(-made.scores.shape[-1])))
