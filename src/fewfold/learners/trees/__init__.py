"""Learners built from decision trees."""

from fewfold.learners.base import Learner
from fewfold.learners.trees.adaboost import AdaBoost
from fewfold.learners.trees.bagging import Bagging, Forest
from fewfold.learners.trees.tree import Tree

LEARNERS: tuple[Learner, ...] = (Tree(), Bagging(), Forest(), AdaBoost())
