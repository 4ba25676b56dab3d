"""A training set with the work that its contenders share: the encoding and the paths."""

from collections.abc import Hashable

import numpy as np

from fewfold.arrays import Ints
from fewfold.data.encoding import encode_rows
from fewfold.data.task import Task
from fewfold.procedure.specification import Contender, Specification
from fewfold.resampling import derive_seed
from fewfold.selection.base import Search
from fewfold.selection.path import Path


class TrainingSet:
    """Some rows of a task, encoded. Nothing in here has seen any other row."""

    def __init__(self, task: Task, rows: Ints, specification: Specification, seed: int):
        self._keep, self._specification, self._seed = task.keep, specification, seed
        balanced = specification.metric.balanced
        self.encoder, self.data = encode_rows(task.table, task.target, rows, balanced)
        self._paths: dict[Hashable, Path | Exception] = {}

    def path(self, contender: Contender) -> Path:
        """The contender's path, computed once; a failure, too, is met only once."""
        selector = contender.selector
        learner = contender.learner if selector.wraps else None
        key = (selector, learner)
        if key not in self._paths:
            sharers = (c for c in self._specification.contenders if c.selector == selector)
            limit = max(sharer.sizes[-1] for sharer in sharers)
            seed = derive_seed(self._seed, selector.name)
            search = Search(self._specification.metric, limit, seed, self._keep, learner)
            try:
                self._paths[key] = selector.path(self.data, search)
            except Exception as error:
                self._paths[key] = error
        path = self._paths[key]
        if isinstance(path, Exception):
            raise path
        return path

    def subset(self, contender: Contender, size: int) -> Ints:
        """The contender's features at this size, best first."""
        if contender.role == "baseline":
            return self._keep
        if contender.role == "all":
            return np.arange(self.data.n_features)
        return self.path(contender).subset(size)

    def seed_for(self, contender: Contender) -> int:
        return derive_seed(self._seed, contender.learner.name)
