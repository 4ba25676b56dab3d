"""Learners built from decision trees."""

from fewfold.learners.base import Learner

LEARNERS: tuple[Learner, ...] = ()
