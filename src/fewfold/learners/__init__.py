"""The registry of learners, simplest first: that order breaks ties between contenders."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from fewfold.data.kinds import TaskKind
from fewfold.errors import InputError, unknown
from fewfold.learners import trees
from fewfold.learners.additive import Additive
from fewfold.learners.averaging import Averaging
from fewfold.learners.base import Learner
from fewfold.learners.boosting import Boosting
from fewfold.learners.knn import KNN
from fewfold.learners.lda import LDA
from fewfold.learners.logistic import Logistic
from fewfold.learners.naive_bayes import NaiveBayes
from fewfold.learners.poisson import Poisson
from fewfold.learners.ridge import Ridge
from fewfold.learners.sklearn_learner import SklearnLearner
from fewfold.learners.stacking import Stacking
from fewfold.learners.survival.cox import Cox
from fewfold.learners.survival.forest import SurvivalForest
from fewfold.learners.svm.learner import LinearSVM
from fewfold.learners.svm.rbf import RBFSVM, check_rows
from fewfold.learners.trees.bagging import Bagging, Forest

LEARNERS: dict[str, Learner] = {
    learner.name: learner
    for learner in (
        NaiveBayes(),
        KNN(),
        LDA(),
        Logistic(),
        Ridge(),
        Poisson(),
        Cox(),
        LinearSVM(),
        Additive(),
        RBFSVM(),
        *trees.LEARNERS,
        SurvivalForest(),
        Boosting(),
        Averaging(),
        Stacking((NaiveBayes(), KNN(), Ridge(), Forest(members=50))),
    )
}


def find_learner(wanted: Any, kind: TaskKind) -> Learner:
    """The learner that a user means, if it fits this kind of task.

    wanted: a name, a scikit-learn estimator, ("bagging", member) or ("stacking", [members]).
    """
    return _Finder(kind).find(wanted)


def find_learners(wanted: Iterable[Any], kind: TaskKind, rows: int = 0) -> list[Learner]:
    """Learners for a table of so many rows: simplest first, each once, with distinct names."""
    finder, order = _Finder(kind, rows), {name: at for at, name in enumerate(LEARNERS)}
    found = dict.fromkeys(map(finder.find, wanted))
    return sorted(found, key=lambda learner: order.get(learner.name, len(order)))


class _Finder:
    """Remembers the names that it has given to users' estimators."""

    def __init__(self, kind: TaskKind, rows: int = 0):
        self._kind, self._rows = kind, rows
        self._uses: Counter[str] = Counter()

    def find(self, wanted: Any) -> Learner:
        fitting = [name for name, learner in LEARNERS.items() if self._kind in learner.kinds]
        if isinstance(wanted, str) and wanted not in LEARNERS:
            raise unknown("learner", wanted, fitting)
        if isinstance(wanted, tuple | list):
            learner = self._ensemble(wanted)
        else:
            learner = LEARNERS[wanted] if isinstance(wanted, str) else self._foreign(wanted)
        if self._kind not in learner.kinds:
            raise InputError(
                f'the learner "{learner.name}" does not fit {self._kind}. '
                f"These do: {', '.join(fitting)}."
            )
        if isinstance(learner, RBFSVM):
            check_rows(self._rows)
        return learner

    def _foreign(self, estimator: Any) -> Learner:
        learner = SklearnLearner.of(estimator)
        self._uses[learner.name] += 1
        use = self._uses[learner.name]
        return learner if use == 1 else replace(learner, name=f"{learner.name} #{use}")

    def _ensemble(self, wanted: tuple[Any, ...] | list[Any]) -> Learner:
        match wanted:
            case ["bagging", member]:
                return Bagging(self.find(member))
            case ["stacking", [_, _, *_] as members]:
                found = tuple(dict.fromkeys(map(self.find, members)))
                return Stacking(found, f"stacking({', '.join(member.name for member in found)})")
        raise InputError(
            f"{wanted!r} is not a learner. An ensemble is written "
            '("bagging", member), or ("stacking", [member, member, ...]).'
        )
