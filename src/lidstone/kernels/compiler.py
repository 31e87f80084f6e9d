"""Turns annotated Python loops into cached machine code, one signature each, on first use."""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast, get_args

import numba
from numba.core.compiler_lock import global_compiler_lock

from lidstone.errors import notices
from lidstone.kernels.cache import load_or_compile

F = TypeVar("F", bound=Callable[..., Any])

# Kernels fill arrays that the caller owns, so they need no allocator and no reference counts.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_BUILDS: dict[str, Callable[[], Any]] = {}  # by the kernel's full name
_SHELLS = {"__main__", "cli", "estimators", "plot", "report", "server", "spark"}  # have no kernels


def helper(function: F) -> F:
    """A function that kernels call. It is inlined into them."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "fastmath": False}
    return cast(F, numba.njit(function, **_OPTIONS, **options))


def kernel(function: F) -> F:
    """A compiled loop that releases the GIL. Its annotations are its signature."""
    return _lazily(function, fastmath=False)


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, and so vectorised. NaN tests keep working."""
    return _lazily(function, fastmath={"reassoc", "contract"})


def compile_all() -> list[str]:
    """Compile or load every kernel now, as when building an image. Returns their names."""
    import pkgutil

    root = importlib.import_module("lidstone")
    for module in pkgutil.walk_packages(root.__path__, "lidstone."):
        if module.name.split(".")[1] not in _SHELLS:
            importlib.import_module(module.name)
    for build in _BUILDS.values():
        build()
    return list(_BUILDS)


def _lazily(function: F, fastmath: object) -> F:
    @functools.cache
    def build() -> Any:
        dispatcher = _compile(function, fastmath)
        # From now on a call goes straight to the dispatcher, with no Python frame between.
        call.__setstate__((dispatcher, (), {}, vars(call)))
        return dispatcher

    call: Any = functools.partial(lambda *arguments: build()(*arguments))
    _BUILDS[f"{function.__module__}.{function.__name__}"] = build
    return cast(F, functools.update_wrapper(call, function))


def _compile(function: Callable[..., Any], fastmath: object) -> Any:
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
    with global_compiler_lock:
        dispatcher = numba.njit(function, fastmath=fastmath, **_OPTIONS)
        load_or_compile(dispatcher, signature, _announce)
        dispatcher.disable_compile()
    return dispatcher


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    _, dtype, dimensions, *out = get_args(annotation)
    return numba.types.Array(getattr(numba, dtype), dimensions, "C", readonly=not out)


@functools.cache
def _announce() -> None:
    notices.info("Compiling kernels for this machine. This happens once and takes some seconds.")
