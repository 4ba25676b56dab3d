"""Small fixed models, fitted on one resample to show what each remedy buys.

They have no say in the delivered model. `remedies` sums them up.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewfold.arrays import Array, Floats, Ints
from fewfold.data.kinds import CLASSIFICATION, REGRESSION
from fewfold.data.preprocessing.blank_marks import informative_blanks
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.preprocessing.fitting import encode_training, preprocess
from fewfold.diagnostics.guard import for_kinds, guarded
from fewfold.diagnostics.markers import strongest
from fewfold.diagnostics.sampling import affordable_rows, piece, thinned
from fewfold.execution.job import Job, JobContext
from fewfold.learners.base import Learner, Params
from fewfold.learners.knn import KNN
from fewfold.learners.ridge import Ridge
from fewfold.learners.trees.adaboost import AdaBoost
from fewfold.learners.trees.bagging import Bagging
from fewfold.learners.trees.committee import Committee
from fewfold.learners.trees.tree import Tree
from fewfold.ledger.records import JobKind, Ledger
from fewfold.metrics import Predictions
from fewfold.metrics.plain_error import error_metric
from fewfold.procedure.links import as_fitted
from fewfold.resampling import Split, derive_seed, folds
from fewfold.storage import storable

# Those that all of the comparison models can fit.
COMPARED_KINDS = (CLASSIFICATION, REGRESSION)
# To stay cheap beyond _NARROW features, trees get the split's chosen ones, or _STAND_INS by
# correlation if none or too many were chosen. Beyond _MOST_CELLS, other models are cut down too.
_NARROW, _MOST_CHOSEN, _STAND_INS = 30, 100, 20
_MOST_CELLS = 2_000_000
_ROUNDS = (1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 300, 500)
_KNN = KNN(counts=(5,))
_RIDGE = Ridge(penalties=(1e5, 1e4, 1e3, 1e2, 10.0, 1.0, 1e-4))
_TREE = Tree(depths=(1, 2, 3, 4, 6, 10, None))
_WIDE_FEATURES, _WIDE_SPLITS = 20_000, 3


@storable("staircase")
@dataclass(frozen=True)
class ValidationCurve:
    """A learner's errors at each of several steps, as summed tallies: (steps, tallies)."""

    learner: str
    steps: tuple[str, ...]
    train: Floats
    test: Floats


@storable("probe")
@dataclass(frozen=True)
class ComparisonModels:
    """Simple models, fitted to one resample's training rows and tried on its held-out `rows`.

    predictions: by the model's name.
    features: how many features the model of that name was given.
    members: each bagged tree's own predictions, (members, rows).
    """

    rows: Ints
    trained_on: int
    predictions: Mapping[str, Array]
    features: Mapping[str, int]
    flexibility: ValidationCurve | None
    boosting: ValidationCurve | None
    members: Array | None


@dataclass(frozen=True)
class ComparisonSize:
    """The most rows to train on and to test on, and the sizes of the two ensembles."""

    train: int
    test: int
    members: int
    rounds: int


@dataclass(frozen=True)
class ComparisonJob:
    """Fits the comparison models on one split.

    chosen: the features that the procedure chose on this split's training rows.

    contender: the delivered one, whose learner is taken through its grid.
    """

    key: str
    split: Split
    chosen: Ints
    contender: int
    size: ComparisonSize

    def run(self, context: JobContext) -> ComparisonModels | None:
        return guarded("the comparison models", lambda: _Fitter(self, context).fit_all())


@dataclass(frozen=True)
class _View:
    """Some features, encoded from the training rows."""

    data: Encoded
    held_out: Floats

    @property
    def both(self) -> Floats:
        return np.concatenate([self.data.X, self.held_out])


class _Fitter:
    def __init__(self, job: ComparisonJob, context: JobContext):
        self._job, self._task = job, context.task
        self._seed = derive_seed(context.seed, job.key)
        self._metric = error_metric(context.specification.metric)
        self._impute = context.specification.impute
        self._learner = context.specification.contenders[job.contender].learner
        self._train = thinned(self._task.target, job.split.train, job.size.train, self._seed)
        self._test = thinned(self._task.target, job.split.test, job.size.test, self._seed)
        self._predictions: dict[str, Array] = {}
        self._features: dict[str, int] = {}

    def fit_all(self) -> ComparisonModels:
        guarded("the comparison of k-NN", self._neighbours)
        guarded("the comparison of regularisation", self._regularisation)
        return ComparisonModels(
            self._test,
            len(self._train),
            self._predictions,
            self._features,
            guarded("the comparison of flexibility", self._flexibility),
            guarded("the comparison of boosting", self._boosting),
            guarded("the comparison of bagging", self._bagging),
        )

    @cached_property
    def _everything(self) -> _View | None:
        """All features; None where they are too many to copy."""
        width = self._task.table.n_features
        affordable = (len(self._train) + len(self._test)) * width <= _MOST_CELLS
        return self._view(np.arange(width)) if affordable else None

    @cached_property
    def _selected(self) -> _View:
        """The split's choice or, where that is nothing or too much, the strongest features."""
        table, chosen = self._task.table, self._job.chosen
        if 0 < len(chosen) <= _MOST_CHOSEN:
            return self._view(np.sort(chosen))
        most = affordable_rows(len(self._train), table.n_features)
        rows = thinned(self._task.target, self._train, most, self._seed)
        return self._view(strongest(table, self._task.target, rows, _STAND_INS))

    @property
    def _working(self) -> _View:
        """The features that the comparison models use: the selected ones, or all if few.

        A narrow table is used whole: a linear model's choice may lack what a tree could use.
        """
        narrow = self._task.table.n_features <= _NARROW
        return self._everything if narrow and self._everything else self._selected

    def _view(self, features: Ints) -> _View:
        rows = np.concatenate([self._train, self._test])
        table = piece(self._task.table, rows, features)
        target = as_fitted(self._task.target.take(self._train))
        train, test = np.split(np.arange(len(rows)), [len(self._train)])
        marked = not self._task.target.shares_units or informative_blanks(table, train, target)
        encoder = preprocess(
            table, train, impute=self._impute, mark_blanks=marked, weights=target.weights
        )
        encoder, X = encode_training(encoder, table, train, np.arange(len(features)), target)
        data = encoder.encoded(X, target, self._metric.balanced)
        return _View(data, encoder.transform(table.values, test))

    def _neighbours(self) -> None:
        for name, view in (("knn-selected", self._selected), ("knn-all", self._everything)):
            if view is not None:
                self._note(name, view, self._sweep(_KNN, view.data, view.held_out)[0])

    def _regularisation(self) -> None:
        view = self._everything or self._selected
        data = view.data
        sums = [
            self._tallies(
                self._train[test], self._sweep(_RIDGE, data.take_rows(train), data.X[test])
            )
            for train, test in folds(data.target, 3, self._seed)
        ]
        if sums:
            errors = np.nan_to_num(self._metric.value(np.sum(sums, axis=0)))
            best = (errors / (errors.max() or 1.0)).round(12).argmin()
            calls = self._sweep(_RIDGE, data, view.held_out)
            self._note("penalised", view, calls[best])
            self._note("unpenalised", view, calls[-1])

    def _flexibility(self) -> ValidationCurve:
        """The curve along the delivered learner's grid or, if that is short or costly, a tree's."""
        view, learner = self._working, self._learner
        if len(learner.grid()) < 3 or learner.costly_grid:
            learner = _TREE
        self._features["flexibility"] = view.data.n_features
        steps = tuple(map(_described, learner.grid()))
        return self._validation_curve(learner, steps, self._sweep(learner, view.data, view.both))

    def _boosting(self) -> ValidationCurve | None:
        if self._task.target.weights is not None and not AdaBoost.takes_weights:
            return None
        view = self._working
        learner = AdaBoost(rounds=tuple(r for r in _ROUNDS if r <= self._job.size.rounds))
        calls = self._sweep(learner, view.data, view.both)
        self._note("boosting", view, calls[-1, len(self._train) :])
        return self._validation_curve(learner, tuple(map(str, learner.rounds)), calls)

    def _bagging(self) -> Array:
        view, target = self._working, self._working.data.target
        fit = Bagging(members=self._job.size.members).fit(
            view.data.compact(), {"depth": None}, self._seed
        )
        assert isinstance(fit, Committee)
        scores = fit.member_scores(view.held_out)
        scores = np.concatenate([scores, scores.mean(axis=0, keepdims=True)])
        calls = Predictions.of(scores, target.kind).values
        calls = target.present[calls] if target.lacks_a_class else calls
        self._note("bagging", view, calls[-1])
        return calls[:-1]

    def _sweep(self, learner: Learner, data: Encoded, X: Floats) -> Array:
        """The predicted classes or numbers: (grid, rows)."""
        return Predictions.of(learner.sweep(data, X, self._seed), data.target.kind).values

    def _note(self, name: str, view: _View, calls: Array) -> None:
        self._predictions[name], self._features[name] = calls.copy(), view.data.n_features

    def _tallies(self, rows: Ints, calls: Array) -> Floats:
        tallies = self._metric.tally_rows(self._task.target, rows, Predictions(calls))
        sums: Floats = tallies.sum(axis=1)
        return sums

    def _validation_curve(
        self, learner: Learner, steps: tuple[str, ...], calls: Array
    ) -> ValidationCurve:
        seen, unseen = np.hsplit(calls, [len(self._train)])
        train, test = self._tallies(self._train, seen), self._tallies(self._test, unseen)
        return ValidationCurve(learner.name, steps, train, test)


def _described(params: Params) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {'any' if value is None else _plain(value)}"
        for name, value in params.items()
    )


def _plain(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


@for_kinds(*COMPARED_KINDS)
def comparison_jobs(ledger: Ledger, most: int, size: ComparisonSize) -> Iterator[Job]:
    final = ledger.final
    most = most if len(ledger.header.features) <= _WIDE_FEATURES else _WIDE_SPLITS
    for number, resample in enumerate(ledger.resamples[:most]):
        split, key = Split(resample.train, resample.test), JobKind.COMPARISON.key(number)
        yield ComparisonJob(key, split, resample.features, final.contender, size)
