"""A training set with the work that its contenders share: encoding, screening and paths."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fewfold.arrays import Bools, Floats, Ints
from fewfold.data.preprocessing.blank_marks import informative_blanks
from fewfold.data.preprocessing.blockwise import Blockwise
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.encoder import Encoder
from fewfold.data.preprocessing.every_level import EveryLevel, level_columns
from fewfold.data.preprocessing.fitting import MOST_INDICATORS, encode_training, preprocess
from fewfold.data.prices import Purse
from fewfold.data.table import Matrix
from fewfold.data.task import Task
from fewfold.data.vocabulary import outside_vocabulary
from fewfold.learners.base import Fit, Learner, Params, WidenedFit
from fewfold.learners.linear import LinearFit
from fewfold.learners.svm.machines import is_tall
from fewfold.procedure.links import as_fitted
from fewfold.procedure.screening import capped_rows, passing, screen_scores, widened
from fewfold.procedure.specification import Contender, Specification
from fewfold.resampling import derive_seed
from fewfold.selection.base import Search
from fewfold.selection.copies import without_copies
from fewfold.selection.parts import whole_path
from fewfold.selection.path import SelectionPath


class _Found(NamedTuple):
    """A path over `features`, which are those that its selector was shown."""

    path: SelectionPath
    features: Ints


class TrainingSet:
    """Some rows of a task, encoded. Nothing in here has seen any other row.

    `data` is a dense matrix of `features`: all of the task's, or those that passed the screen.
    Every method takes and gives features as positions in the task's table.
    """

    def __init__(self, task: Task, rows: Ints, specification: Specification, seed: int):
        self._task, self._rows, self._specification, self._seed = task, rows, specification, seed
        self._target = as_fitted(task.target.take(rows), specification.log_target)
        self._balanced = specification.metric.balanced
        self._paths: dict[Hashable, _Found | Exception] = {}
        self._subsamples: dict[int | None, Ints] = {}
        marked = not task.target.shares_units or informative_blanks(task.table, rows, self._target)
        impute, weights = specification.impute, self._target.weights
        encoder = preprocess(task.table, rows, impute=impute, mark_blanks=marked, weights=weights)
        self._full_encoder = encoder
        self.features = np.arange(task.table.n_features)
        if (width := specification.budget.width) is not None:
            self.features = passing(self._scores, width, task.keep)
            encoder = encoder.take(self.features)
        self.encoder, X = encode_training(encoder, task.table, rows, self.features, self._target)
        self.data = self.encoder.encoded(X, self._target, self._balanced)

    def encode(self, rows: Ints) -> Floats:
        """Other rows of the task, with the columns of `data`."""
        return self.encoder.transform(self._task.table.values, rows, self.features)

    def encode_whole(self, rows: Ints) -> Matrix:
        """Any rows of a screened task with all features, in a form that only `svm` can read."""
        values, encoder = self._task.table.values, self._full_encoder
        if self._task.table.sparse:
            return encoder.transform_sparse(values, rows)
        if is_tall(len(self._rows), len(encoder.level)):
            return encoder.transform(values, rows)
        return Blockwise(encoder, values, rows)

    def cells(self, rows: Ints, features: Ints) -> Floats:
        """Any rows of the task, as a learner that takes raw columns reads them."""
        return self._task.table.dense(rows, features)

    def on(self, features: Ints, raw: bool = False) -> tuple[Encoder, Encoded]:
        """The encoder and the training rows for these features, given in ascending order."""
        if raw:
            encoder = Encoder.identity(len(features))
            data = encoder.encoded(self.cells(self._rows, features), self._target, self._balanced)
            return encoder, replace(data, schema=self._task.table.schema.take(features))
        if len(features) == len(self.features):
            return self.encoder, self.data
        if len(features) > len(self.features):
            return self._whole
        places = self.places(features)
        return self.encoder.take(places), self.data.take(places)

    def every_level(self, features: Ints, learner: Learner) -> EveryLevel | None:
        """What widens `on` for a linear learner; None unless a feature is a long category."""
        if not learner.every_level or len(features) > len(self.features) or not self._long:
            return None
        columns = {at: self._long[j] for at, j in enumerate(features.tolist()) if j in self._long}
        encoder = self.encoder.take(self.places(features))
        return (
            EveryLevel(
                self._task.table, self._rows, features, encoder, columns, self._target.row_weights
            )
            if columns
            else None
        )

    def fit(
        self, contender: Contender, features: Ints, params: Params
    ) -> tuple[Encoder, Fit, Params]:
        """The fit to these features, what encodes its rows, and the hyperparameters to report."""
        learner, seed = contender.learner, self.seed_for(contender)
        encoder, data = self.on(features, learner.raw)
        described = learner.describe(data, params)
        if (every := self.every_level(features, learner)) is None:
            return encoder, learner.fit(data, params, seed), described
        return *_tabulated(learner.fit(every.training(data), params, seed), every), described

    def places(self, features: Ints) -> Ints:
        """Where these features sit in `data`."""
        return np.searchsorted(self.features, features)

    def path(self, contender: Contender) -> SelectionPath:
        """The contender's path, computed once; a failure, too, is met only once."""
        path, features = self._found(contender)
        if len(features) == self._task.table.n_features:
            return path
        return widened(path, features, self._scores)

    def subset(self, contender: Contender, size: int) -> Ints:
        """The contender's features at this size, best first."""
        if contender.role == "baseline":
            return self._task.keep
        if contender.role == "all":
            every = np.arange(self._task.table.n_features)
            # Past a screen they are read whole, by a linear model, which ignores a column of 0.
            return every if len(self.features) < len(every) else self._known(every)
        path, features = self._found(contender)
        return self.paid_for(features[path.subset(size)])

    def paid_for(self, features: Ints) -> Ints:
        """The features, less any that would break the budget. Every panel passes through here."""
        return features if self._purse is None else self._purse.paid_for(features)

    def seed_for(self, contender: Contender) -> int:
        return derive_seed(self._seed, contender.learner.name)

    @cached_property
    def _whole(self) -> tuple[Encoder, Encoded]:
        # A free intercept makes up for the centring that a sparse matrix cannot have.
        encoder = self._full_encoder.uncentred() if self._task.table.sparse else self._full_encoder
        return encoder, encoder.encoded(self.encode_whole(self._rows), self._target, self._balanced)

    @cached_property
    def _long(self) -> dict[int, Ints]:
        """Each long category's `level_columns`."""
        table, full = self._task.table, np.diff(self.encoder.starts) >= MOST_INDICATORS
        found = (
            (j, level_columns(table, self._rows, j, self._target)) for j in self.features[full]
        )
        return {int(j): columns for j, columns in found if columns is not None}

    @cached_property
    def _scores(self) -> Floats:
        screened = self._specification.budget.width is not None
        scores = screen_scores(self._whole[1] if screened else self.data)
        return scores if self._purse is None else self._purse.promise(scores)

    @cached_property
    def _purse(self) -> Purse | None:
        most = self._specification.max_cost
        if most is None or (prices := self._task.prices) is None:
            return None
        return prices.within(most, self._task.keep)

    @cached_property
    def _unknown(self) -> Bools:
        unknown = outside_vocabulary(self._task.table, self._rows)
        unknown[self._task.keep] = False
        return unknown

    def _known(self, features: Ints) -> Ints:
        """The features in these rows' vocabulary, if any is. Even a zero column changes a draw."""
        unknown = self._unknown[features]
        return features if unknown.all() else features[~unknown]

    def _found(self, contender: Contender) -> _Found:
        key = (contender.selector, contender.learner if contender.selector.wraps else None)
        if key not in self._paths:
            try:
                self._paths[key] = self._search(contender)
            except Exception as error:
                self._paths[key] = error
        found = self._paths[key]
        if isinstance(found, Exception):
            raise found
        return found

    def _search(self, contender: Contender) -> _Found:
        selector, specification = contender.selector, self._specification
        limit = max(c.sizes[-1] for c in specification.contenders if c.selector == selector)
        features = self._known(self._shown_to(selector.name, limit))
        data = self.on(features)[1]
        rows = self._capped(specification.budget.rows_for(selector.name))
        search = Search(
            specification.metric,
            2 * limit if contender.distinct else limit,  # Some may be passed over.
            derive_seed(self._seed, selector.name),
            np.searchsorted(features, self._task.keep),
            contender.learner if selector.wraps and not contender.learner.raw else None,
            purse=self._purse and self._purse.take(features),
        )
        if len(rows) == len(self._rows):
            path = whole_path(selector, data, search)
        else:
            path = whole_path(selector, data := data.take_rows(rows), search)
            path = replace(path, settings={**path.settings, "rows": len(rows)})
        if contender.distinct:
            path = without_copies(path, data, search.keep, limit)
        return _Found(path, features)

    def _capped(self, cap: int | None) -> Ints:
        if cap not in self._subsamples:
            self._subsamples[cap] = capped_rows(self._target, cap, derive_seed(self._seed, "rows"))
        return self._subsamples[cap]

    def _shown_to(self, selector: str, limit: int) -> Ints:
        width = self._specification.budget.widths.get(selector)
        if width is None:
            return self.features
        keep = self._task.keep
        wanted = passing(self._scores, max(width, limit - len(keep)), keep)
        return min(wanted, self.features, key=len)


def _tabulated(fit: Fit, every: EveryLevel) -> tuple[Encoder, Fit]:
    """A fit to every level's indicator, as a fit to each category's table of weights."""
    if isinstance(fit, WidenedFit):
        encoder, inner = _tabulated(fit.inner, every)
        return encoder, replace(fit, inner=inner)
    if not isinstance(fit, LinearFit):  # With one class alone, it is a constant.
        return every.encoder, fit
    encoder, weights, rise = every.tabulated(fit.weights)
    return encoder, replace(fit, weights=weights, intercepts=fit.intercepts + rise)
