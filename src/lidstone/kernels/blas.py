"""Keeps BLAS to one thread, so that `n_jobs` holds and results do not depend on the cores."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

# There is no lock, which an interrupt or a fork could leave held. At worst, a race lets one call
# use more threads.
_callers: set[object] = set()
_usual: dict[Any, int] = {}  # the thread counts to go back to


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so the last caller to leave lifts it."""
    caller = object()
    try:
        _callers.add(caller)
        for library in _libraries():
            if (threads := library.get_num_threads()) > 1:
                library.set_num_threads(1)
                _usual[library] = threads
        yield
    finally:
        _callers.discard(caller)
        with suppress(KeyError):  # none is left
            while not _callers:
                library, threads = _usual.popitem()
                library.set_num_threads(threads)
