"""The two ways in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function`. Sums may be reordered, so they vectorise; NaN and infinity hold."""
    return _compile(function, {"reassoc", "contract", "nsz"})


def finite_kernel(function: F) -> F:
    """Compile a function that never meets NaN or infinity, so that maxima vectorise too."""
    return _compile(function, True)


def _compile(function: F, fastmath: bool | set[str]) -> F:
    settings = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return cast(F, numba.njit(cache=True, **settings)(function))
    except RuntimeError:  # No folder is writable: compile in every process instead.
        return cast(F, numba.njit(**settings)(function))
