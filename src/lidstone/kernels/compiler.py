"""Turns annotated Python loops into cached machine code, one signature each, on first use."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from lidstone.errors import notices

F = TypeVar("F", bound=Callable[..., Any])

# Kernels fill arrays that the caller owns, so they need no allocator and no reference counts.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}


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


def _lazily(function: F, fastmath: object) -> F:
    compiled = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = _compile(function, fastmath)
        return compiled(*arguments)

    return cast(F, call)


def _compile(function: Callable[..., Any], fastmath: object) -> Any:
    parameters = inspect.signature(function).parameters.values()
    signature = tuple(_numba_type(parameter.annotation) for parameter in parameters)
    with global_compiler_lock:
        dispatcher = numba.njit(function, fastmath=fastmath, **_OPTIONS)
        try:
            cache = dispatcher._cache = _Cache(function)
        except RuntimeError:  # no folder is writable: compile in every process
            cache = None
        if cache and (cached := cache.load_overload(signature, dispatcher.targetctx)):
            dispatcher.add_overload(cached)
        else:
            _announce()
            with ExitStack() as held:
                if cache:
                    with suppress(OSError):
                        held.enter_context(cache.lock())
                dispatcher.compile(signature)
        dispatcher.disable_compile()
    return dispatcher


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    _, dtype, dimensions, *out = get_args(annotation)
    return numba.types.Array(getattr(numba, dtype), dimensions, "C", readonly=not out)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, made to notice changed helpers and to load without the compiler."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._folder = Path(function.__code__.co_filename).parent

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        helpers = _digest(self._folder), _digest(Path(__file__).parent)
        return super()._index_key(signature, codegen), helpers, numba.config.BOUNDSCHECK

    def load_overload(self, signature: Any, context: Any) -> Any:
        # The base class first imports every lowering rule and SciPy, which takes longer than
        # most commands do, and which code that is already compiled does not need.
        return self._load_overload(signature, context)

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # a full disk is no reason to fail: the code is in memory
            super().save_overload(signature, code)

    def lock(self) -> Any:
        """Processes that compile at the same moment take turns, and share the result."""
        from filelock import FileLock

        return FileLock(Path(self.cache_path) / "compile.lock")


@functools.cache
def _digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(p.read_bytes() for p in sorted(folder.glob("*.py")))).digest()


@functools.cache
def _announce() -> None:
    notices.info("Compiling kernels for this machine. This happens once and takes some seconds.")
