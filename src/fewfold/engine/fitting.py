"""The jobs that run the whole procedure."""

from dataclasses import dataclass

import numpy as np

from fewfold.arrays import Floats, Ints
from fewfold.data.task import Task
from fewfold.engine.job import Setting
from fewfold.ledger.records import Final, Resample, Scored
from fewfold.metrics import Predictions
from fewfold.procedure.choice import Choice
from fewfold.procedure.model import Delivered
from fewfold.procedure.procedure import Procedure
from fewfold.resampling import Split, derive_seed
from fewfold.selection.path import Path


@dataclass(frozen=True)
class FinalJob:
    """The procedure on all rows, which gives the delivered model."""

    key: str = "final"

    def run(self, setting: Setting) -> Final:
        task, contenders = setting.task, setting.specification.contenders
        procedure = _procedure(setting, task.rows, self.key)
        winner = procedure.winner()
        model = procedure.model(winner)
        choices = [procedure.best_of([at]) for at in range(len(contenders))]
        schema = task.table.schema.take(np.sort(model.features))
        paths: dict[str, Path] = {}
        for contender, choice in zip(contenders, choices, strict=True):
            if choice is not None and contender.role == "selection":
                name = contender.name if contender.selector.wraps else contender.selector.name
                paths[name] = procedure.training.path(contender)
        selected = contenders[winner.contender].role == "selection"
        leader = winner if selected else _role_choices(procedure).get("selection")
        return Final(
            Delivered(model, schema, task.classes, task.id_name),
            winner.contender,
            procedure.search_score(winner),
            model.predict(task.table.values, task.rows),
            tuple(None if c is None else len(procedure.model(c).features) for c in choices),
            paths,
            None if leader is None else leader.contender,
            np.empty(0, np.int64) if leader is None else procedure.model(leader).features,
        )


@dataclass(frozen=True)
class ResampleJob:
    """The procedure on a split's training rows, scored on the others.

    `contenders` adds the scores of the leaderboard, and `curves` those at every size.
    """

    key: str
    split: Split
    contenders: bool = False
    curves: bool = False

    def run(self, setting: Setting) -> Resample:
        task, (train, test) = setting.task, self.split
        procedure = _procedure(setting, train, self.key)
        examiner, winner = _Examiner(procedure, task, test), procedure.winner()
        model, everyone = procedure.model(winner), range(len(setting.specification.contenders))
        picks = {"procedure": winner, **(_role_choices(procedure) if self.contenders else {})}
        choices = [procedure.best_of([at]) for at in everyone if self.contenders]
        apparent = model.predict(task.table.values, train)
        return Resample(
            train,
            test,
            model.features,
            {name: examiner.scored(choice) for name, choice in picks.items()},
            setting.specification.metric.tally_rows(task.target, train, apparent).sum(axis=0),
            tuple(None if choice is None else examiner.scored(choice) for choice in choices),
            tuple(examiner.curve(at, examiner.tallies(winner)) for at in everyone if self.curves),
        )


def _procedure(setting: Setting, rows: Ints, key: str) -> Procedure:
    return Procedure(setting.task, rows, setting.specification, derive_seed(setting.seed, key))


def _role_choices(procedure: Procedure) -> dict[str, Choice]:
    specification = procedure.specification
    members = specification.by_role(range(len(specification.contenders)))
    choices = {role: procedure.best_of(among) for role, among in members.items()}
    return {role: choice for role, choice in choices.items() if choice is not None}


class _Examiner:
    """Scores a finished procedure's models on held-out rows, which no fit ever meets."""

    def __init__(self, procedure: Procedure, task: Task, rows: Ints):
        self._procedure, self._task, self._rows = procedure, task, rows
        self._made: dict[Choice, Predictions] = {}

    def predictions(self, choice: Choice) -> Predictions:
        if choice not in self._made:
            model = self._procedure.model(choice)
            self._made[choice] = model.predict(self._task.table.values, self._rows)
        return self._made[choice]

    def scored(self, choice: Choice) -> Scored:
        size = len(self._procedure.model(choice).features)
        return Scored(choice.contender, size, self.predictions(choice))

    def tallies(self, choice: Choice) -> Floats:
        metric, made = self._procedure.specification.metric, self.predictions(choice)
        sums: Floats = metric.tally_rows(self._task.target, self._rows, made).sum(axis=0)
        return sums

    def curve(self, contender: int, like: Floats) -> Floats:
        sizes = self._procedure.specification.contenders[contender].sizes
        curve = np.full((len(sizes), len(like)), np.nan)
        for size in range(len(sizes)) if contender in self._procedure.tuned else ():
            if self._procedure.try_model(Choice(contender, size)) is not None:
                curve[size] = self.tallies(Choice(contender, size))
        return curve
