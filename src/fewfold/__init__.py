"""Find the few features that matter, pick a model, and say how well it will really do.

The names in `__all__` are the public interface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fewfold.version import __version__

if TYPE_CHECKING:
    from fewfold.api.loading import load
    from fewfold.api.result import Study
    from fewfold.api.studying import study
    from fewfold.errors import InputError
    from fewfold.estimators.svm_rfe import SVMRFE, SVRRFE

# Imported on first use, so that `fewfold --help` loads neither numba nor scikit-learn.
_HOMES = {
    "InputError": "errors",
    "SVMRFE": "estimators.svm_rfe",
    "SVRRFE": "estimators.svm_rfe",
    "Study": "api.result",
    "load": "api.loading",
    "study": "api.studying",
}

__all__ = ["SVMRFE", "SVRRFE", "InputError", "Study", "__version__", "load", "study"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fewfold' has no attribute {name!r}")
    return getattr(import_module(f"fewfold.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
