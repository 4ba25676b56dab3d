"""The delivered model as a fitted scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from fewfold.arrays import Array, Floats
from fewfold.data.new_rows import checked_values, exposure_in
from fewfold.data.table import Matrix
from fewfold.errors import InputError, counted, quoted
from fewfold.export.columns import encoded_columns
from fewfold.learners.sklearn_fit import SklearnFit, StoredSklearnFit
from fewfold.options.accepting import check_codes
from fewfold.procedure.links.base import Link
from fewfold.procedure.links.classes import Decision
from fewfold.procedure.links.counts import Rate
from fewfold.procedure.links.survival import Hazard, SubdistributionHazard
from fewfold.procedure.model import Delivered


class _DeliveredEstimator(BaseEstimator):
    """The base of the delivered models, which are fitted already and cannot be refitted.

    A frame's columns are found by name. An array holds `feature_names_in_`, in that order.

    accept: set it to the stops to go past, as in `Study.predict`.
    """

    accept: str | Sequence[str] = ()
    _delivered: Delivered
    feature_names_in_: Array
    n_features_in_: int

    def fit(self, X: Any, y: Any = None, **ignored: Any) -> NoReturn:
        """Refuses: to do nothing would let cross-validation score the model on its own rows."""
        raise InputError(
            "this model is already fitted, on features that were chosen with all of the study's "
            "rows, so refitting or cross-validating it would flatter it. Its honest score is "
            "Study.estimate. For other rows, run fewfold.study again."
        )

    @property
    def learner_(self) -> Any:
        """Your own fitted estimator, or None. It reads `preprocess(X)`; classes are 0, 1, ..."""
        own = self._own_fit()
        return None if own is None else own.estimator

    @property
    def learner_columns_(self) -> list[str]:
        """What each column of `preprocess` holds, before any centring and scaling."""
        return [column.formula for column in encoded_columns(self._delivered)]

    def preprocess(self, X: Any) -> Any:
        """The rows as the learner sees them: a matrix, or for `RawColumns` a data frame."""
        values, own = self._values(X), self._own_fit()
        encoded = self._delivered.model.encoder.transform(values, np.arange(values.shape[0]))
        return own.reading.unscaled(encoded) if own and own.reading else encoded

    def _own_fit(self) -> SklearnFit | None:
        fit = self._delivered.model.fit
        if isinstance(fit, StoredSklearnFit):
            return fit.opened
        return fit if isinstance(fit, SklearnFit) else None

    def _values(self, X: Any) -> Matrix:
        if not self.n_features_in_:
            return np.empty((np.shape(X)[0], 0))
        return checked_values(self._named(X), self._delivered.schema, self._accepted)

    @property
    def _accepted(self) -> Sequence[str]:
        accept = (self.accept,) if isinstance(self.accept, str) else self.accept
        check_codes(accept)
        return accept

    def _named(self, X: Any) -> Any:
        labels = list(getattr(X, "columns", ()))
        if any(isinstance(name, str) for name in labels):
            return X
        if labels and set(_names(self._delivered)) <= set(map(str, labels)):
            return X.rename(columns=str)
        cells = X.toarray() if issparse(X) else X
        if not isinstance(cells, np.ndarray):
            cells = np.array(cells, object)  # NumPy would turn numbers beside text into text.
        # Not `feature_names_in_`, which shap's KernelExplainer erases from its copy.
        names = _names(self._delivered)
        if cells.shape[1:] != (self.n_features_in_,):
            raise InputError(
                f"the model takes {counted(self.n_features_in_, 'column')}, in the order "
                f"{quoted(names)}, but the array has the shape {cells.shape}. "
                "Give just those, or a data frame with their names."
            )
        frame = pd.DataFrame(cells, columns=names)
        return frame.infer_objects() if cells.dtype == object else frame

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.string = inputs.categorical = inputs.sparse = True
        return tags


class DeliveredClassifier(ClassifierMixin, _DeliveredEstimator):
    """A study's model of classes, with its preprocessing, calibration and decision rule."""

    @property
    def classes_(self) -> Array:
        return np.array(self._delivered.classes)

    def predict(self, X: Any) -> Array:
        labels: Array = self.classes_[self._delivered.predict(self._values(X)).values]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        probabilities = self._delivered.predict(self._values(X)).scores
        assert probabilities is not None
        return probabilities


class DeliveredRegressor(RegressorMixin, _DeliveredEstimator):
    """A study's model of a number, with its preprocessing."""

    def predict(self, X: Any) -> Floats:
        return self._delivered.predict(self._values(X)).values


class DeliveredCountModel(DeliveredRegressor):
    """A study's model of a count. `predict` gives the expected count over each row's exposure."""

    def predict(self, X: Any) -> Floats:
        rates = self._delivered.predict(self._values(X))
        if self._delivered.schema.conventions.exposure is None:
            return rates.values
        return rates.over(
            exposure_in(self._named(X), self._delivered.schema, self._accepted)
        ).values


class DeliveredRiskModel(DeliveredRegressor):
    """A study's model of survival. `predict` gives the risk score: higher means sooner."""

    def predict_survival(self, X: Any, times: Any = None) -> Floats:
        """1 less the risk of the event, (rows, times); by default at the horizon alone."""
        return self._delivered.model.link.survival_at(
            self._delivered.predict(self._values(X)), times
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> NoReturn:
        """Refuses: a regressor's R² would compare risk scores with censored times."""
        raise InputError("a risk score has no R². Score a labelled table with Study.validate.")


_ESTIMATORS: dict[type[Link], type[DeliveredClassifier | DeliveredRegressor]] = {
    Decision: DeliveredClassifier,
    Rate: DeliveredCountModel,
    Hazard: DeliveredRiskModel,
    SubdistributionHazard: DeliveredRiskModel,
}


def _names(delivered: Delivered) -> list[str]:
    return list(delivered.columns)


def as_estimator(delivered: Delivered) -> DeliveredClassifier | DeliveredRegressor:
    """The model as a fitted estimator, whose columns are the chosen features, best first."""
    estimator = _ESTIMATORS.get(type(delivered.model.link), DeliveredRegressor)()
    names = np.array(_names(delivered), object)
    estimator._delivered = delivered
    estimator.feature_names_in_, estimator.n_features_in_ = names, len(names)
    return estimator
