"""A user's scikit-learn estimator as a learner."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from fewfold.data.kinds import CLASSIFICATION, REGRESSION, TaskKind
from fewfold.data.preprocessing.encoded import Encoded
from fewfold.data.target import Target
from fewfold.errors import InputError
from fewfold.fit_warnings import record, record_cap
from fewfold.learners.base import ConstantFit, Fit, Learner, Params
from fewfold.learners.raw_columns import Framer, RawColumns, narrow
from fewfold.learners.sklearn_fit import SklearnFit, Unscaler
from fewfold.resampling import derive_seed, folds

_LONGEST_NAME = 60
_KINDS = {"classifier": (CLASSIFICATION,), "regressor": (REGRESSION,)}


@dataclass(frozen=True)
class SklearnLearner(Learner):
    """Fits copies of `estimator`, itself a copy of the user's. `settings` spells it out in full.

    Nothing says that an estimator's probabilities are fit to deliver, so they count as margins.
    """

    name: str  # type: ignore[misc]
    settings: str
    estimator: Any = field(compare=False, repr=False)
    kinds: tuple[TaskKind, ...] = Learner.kinds  # type: ignore[misc]
    raw: bool = False

    @classmethod
    def of(cls, estimator: Any) -> Self:
        from sklearn.base import clone
        from sklearn.utils import get_tags

        if isinstance(estimator, RawColumns):
            return replace(cls.of(estimator.estimator), raw=True)
        if isinstance(estimator, type):
            name = estimator.__name__
            raise InputError(f"the learner {name} is a class. Pass an instance: {name}().")
        if not all(hasattr(estimator, part) for part in ("fit", "predict", "__sklearn_tags__")):
            raise InputError(
                f"{type(estimator).__name__} cannot be a learner. Pass a learner's name, or a "
                "scikit-learn estimator (a subclass of BaseEstimator) that can fit and predict."
            )
        kind = get_tags(estimator).estimator_type
        if kind is not None and kind not in _KINDS:
            raise InputError(
                f"{type(estimator).__name__} is a {kind.replace('_', ' ')}, which cannot be a "
                "learner. Pass a classifier or a regressor."
            )
        kinds = _KINDS.get(kind, Learner.kinds)
        return cls(_short_name(estimator), _spelled_out(estimator), clone(estimator), kinds)

    @property
    def takes_weights(self) -> bool:  # type: ignore[override]
        return _weighs(list(_steps(self.estimator).values())[-1])

    def describe(self, data: Encoded, params: Params) -> Params:
        text = _text(self.estimator)
        return {} if self.name.startswith(text.removesuffix("()")) else {"estimator": text}

    def _fit(self, data: Encoded, params: Params, seed: int) -> Fit:
        from sklearn.base import clone

        estimator = clone(self.estimator)
        if data.schema is not None and not narrow(estimator, set(data.schema.names)):
            return ConstantFit(data.target.kind.baseline(data.target))
        unseeded = (path for path, value in estimator.get_params().items() if value is None)
        seeds = {p: derive_seed(seed, p) for p in unseeded if p.endswith("random_state")}
        estimator.set_params(**seeds, **imposed(estimator, data.target, derive_seed(seed, "folds")))
        steps = _steps(estimator)
        reading = _reading(steps, data)
        X = data.X.copy() if reading is None else reading.unscaled(data.X)
        with _recording_warnings(self.name):
            estimator.fit(X, data.y.copy(), **_weighting(steps, data))
        return SklearnFit(estimator, data.target.n_classes, reading)


@contextmanager
def _recording_warnings(name: str) -> Iterator[None]:
    """Record warnings, so that a study reports each once and not for each of its many fits."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield
    for warning in caught:
        if issubclass(warning.category, ConvergenceWarning):
            record_cap(name)
        else:
            # Numbers differ from fit to fit, and would make each warning a new one.
            gist = re.sub(r"\[[\d\s.]*\]|\b\d[\d.e+-]*", "...", str(warning.message))
            record("estimator-warning", f"{name} warned: {' '.join(gist.split())}")


def _steps(estimator: Any, prefix: str = "") -> dict[str, Any]:
    """The parts that see all training rows, by their parameters' prefix; the predictor is last."""
    if not hasattr(estimator, "steps"):
        return {prefix: estimator}
    used = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
    return {
        path: part
        for name, step in used
        for path, part in _steps(step, f"{prefix}{name}__").items()
    }


def imposed(estimator: Any, target: Target, seed: int) -> dict[str, Any]:
    """The settings that give one margin for each class, and inner folds that obey groups and time.

    Folds reach the estimator and a pipeline's steps, which are what sees exactly these rows.
    """
    given = estimator.get_params()
    settings: dict[str, Any] = {p: "ovr" for p in given if p.endswith("decision_function_shape")}
    for prefix, step in _steps(estimator).items():
        count = given.get(f"{prefix}cv", "no folds")
        if isinstance(count, Integral | None) and (target.time is not None or target.shares_units):
            if not (splits := folds(target, int(count or 5), seed)):
                raise InputError(
                    f"{type(step).__name__} cross-validates, but a training set is all of one "
                    "group or one time. It needs more groups or more distinct times."
                )
            settings[f"{prefix}cv"] = [tuple(split) for split in splits]
    return settings


def _reading(steps: dict[str, Any], data: Encoded) -> Unscaler | Framer | None:
    if data.schema is not None:
        return Framer(data.schema)
    counts = any(_wants_counts(step) for step in steps.values())
    return Unscaler(data.center, data.scale) if counts else None


def _wants_counts(step: Any) -> bool:
    """Whether this step refuses negative numbers, which every centred column has."""
    if getattr(getattr(step, "score_func", None), "__name__", "") == "chi2":
        return True
    return hasattr(step, "__sklearn_tags__") and step.__sklearn_tags__().input_tags.positive_only


def _weighting(steps: dict[str, Any], data: Encoded) -> dict[str, Any]:
    """The weights as arguments of `fit`; without the classes' if the user has set those already."""
    *before, (prefix, predictor) = steps.items()
    own, given = data.target.row_weights, {}
    for path, step in before if data.target.weights is not None else ():
        if _weighs(step):
            given[f"{path}sample_weight"] = own.copy()
        else:
            name = type(step).__name__
            record("estimator-warning", f"{name} takes no weights, so it counted each row once")
    weights = data.weights if getattr(predictor, "class_weight", None) is None else own
    if _weighs(predictor) and (weights != 1).any():
        given[f"{prefix}sample_weight"] = weights.copy()
    return given


def _weighs(step: Any) -> bool:
    from sklearn.utils.validation import has_fit_parameter

    return bool(has_fit_parameter(step, "sample_weight"))


def _short_name(estimator: Any) -> str:
    """`SVC(C=10)`, or `PCA > SVC` for a pipeline; without the settings if that is too long."""
    *before, predictor = _steps(estimator).values()
    last = _text(predictor).removesuffix("()")
    names = [type(step).__name__ for step in before]
    name = " > ".join([*names, last])
    return name if len(name) <= _LONGEST_NAME else " > ".join([*names, type(predictor).__name__])


def _text(value: Any) -> str:
    """A repr on one line, without the memory addresses that differ from run to run."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))


def _spelled_out(value: Any) -> str:
    """Every setting at every depth, of which scikit-learn's own repr leaves some out."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value).__name__ + _spelled_out(value.get_params(deep=False))
    if isinstance(value, dict):
        return "(" + ", ".join(f"{key}={_spelled_out(item)}" for key, item in value.items()) + ")"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_spelled_out, value)) + "]"
    return _text(value.tolist() if isinstance(value, np.ndarray) else value)
