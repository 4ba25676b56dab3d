"""The ways in which kernels are compiled, and where the machine code is kept.

numba has no public way to mend its cache. Where a private name used here is gone, that cache is
left as it is.
"""

import os
import secrets
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.runtime import rtsys

from fewfold.kernels.linking import KernelCompiler, PartCompiler

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function`. Sums may be reordered, so they vectorise; NaN and infinity hold."""
    return _compile(function, {"reassoc", "contract", "nsz"})


def finite_kernel(function: F) -> F:
    """Compile a function that never meets NaN or infinity, so that maxima vectorise too."""
    return _compile(function, True)


def exact_kernel(function: F) -> F:
    """Compile a function whose arithmetic runs as it is written, so that ties stay ties."""
    return _compile(function, False)


def _compile(function: F, fastmath: bool | set[str]) -> F:
    """A private function is for kernels alone. It is compiled, and cached, as a part of them."""
    options: dict[str, Any] = {
        "error_model": "numpy",
        "fastmath": fastmath,
        "no_cfunc_wrapper": True,
    }
    if function.__name__.startswith("_"):
        part = numba.njit(pipeline_class=PartCompiler, no_cpython_wrapper=True, **options)
        return cast(F, part(function))
    compiled = _cached(
        partial(numba.njit, function, pipeline_class=KernelCompiler, nogil=True, **options)
    )
    with suppress(AttributeError):
        compiled._cache = _ForgivingCache(compiled._cache)
        _number_at_random(compiled._cache._cache_file)
    return cast(F, compiled)


class _ForgivingCache:
    """numba's cache, except that a full disk or a torn entry costs time and nothing else.

    numba would raise in the middle of a fit, and the study would record that fit as failed.
    """

    def __init__(self, cache: Any):
        self._cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            with suppress(AttributeError):
                # numba would first set up its whole compiler, and cached code needs only this.
                rtsys.initialize(context)
                return self._cache._load_overload(signature, context)
            return self._cache.load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self._cache.flush()
            return None

    def save_overload(self, *entry: Any) -> None:
        with suppress(OSError):
            self._cache.save_overload(*entry)


def _number_at_random(files: Any) -> None:
    """Let any number of processes, on any number of machines, fill a cache at once.

    numba gives new code the first file number that is free. Two processes can pick the same one,
    and leave one's code filed under the other's signature or processor. Random numbers never
    clash, and need no lock, which a shared disk may lack. At worst a kernel is compiled again.
    """
    numbered = files._data_name
    files._data_name = lambda _: numbered(secrets.randbits(48))


def _cached(jit: Callable[..., Any]) -> Any:
    """In numba's usual places; if none is writable, in the temporary folder; else nowhere."""
    with suppress(RuntimeError):
        return jit(cache=True)
    usual = numba.config.CACHE_DIR
    try:
        numba.config.CACHE_DIR = _private_folder()
        return jit(cache=True)
    except (OSError, RuntimeError):
        return jit(cache=False)
    finally:
        numba.config.CACHE_DIR = usual


def _private_folder() -> str:
    """A cache holds code that gets run, so nobody else may be able to write to it."""
    if sys.platform == "win32":  # There each user has a temporary folder of their own.
        return str(Path(tempfile.gettempdir(), "fewfold-kernels"))
    folder = Path(tempfile.gettempdir(), f"fewfold-kernels-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(folder)
    return str(folder)


def prepare_runtime() -> None:
    """Do the set-up that numba would leave to the first call of a kernel."""
    with suppress(AttributeError):
        rtsys.initialize(numba.njit(lambda: None).targetctx)
