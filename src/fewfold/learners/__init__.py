"""The registry of learners, simplest first: that order breaks ties between contenders."""

from typing import Any

from fewfold.errors import InputError, unknown
from fewfold.learners import trees
from fewfold.learners.base import Learner
from fewfold.learners.knn import KNN
from fewfold.learners.lda import LDA
from fewfold.learners.logistic import Logistic
from fewfold.learners.naive_bayes import NaiveBayes
from fewfold.learners.ridge import Ridge
from fewfold.learners.svm.learner import LinearSVM

LEARNERS: dict[str, Learner] = {
    learner.name: learner
    for learner in (NaiveBayes(), KNN(), LDA(), Logistic(), Ridge(), LinearSVM(), *trees.LEARNERS)
}


def find_learner(wanted: Any, kind: str) -> Learner:
    """The learner of that name, if it fits this kind of task."""
    fitting = [name for name, learner in LEARNERS.items() if kind in learner.kinds]
    if wanted not in LEARNERS:
        raise unknown("learner", wanted, fitting)
    if wanted not in fitting:
        raise InputError(
            f'the learner "{wanted}" does not fit {kind}. These do: {", ".join(fitting)}.'
        )
    return LEARNERS[wanted]
