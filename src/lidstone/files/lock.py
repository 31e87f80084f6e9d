"""Lets the writers of one file take turns. Readers need no turn: `atomic` replaces a file whole."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from lidstone.errors import LidstoneError

_edits: set[tuple[int, Path]] = set()  # a thread, and a file that it holds or waits for
_open: set[FileIO] = set()


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Hold the file, if it exists, until the block has replaced it or the process ends."""
    edit = thread, target = threading.get_ident(), Path(os.path.realpath(path))
    if any(holder == thread and _is_same(target, held) for holder, held in _edits.copy()):
        raise LidstoneError(
            f"{path} is already being edited here, and is saved when that block ends."
        )
    _edits.add(edit)
    try:
        yield from _hold(target)
    finally:
        _edits.discard(edit)


def _hold(path: Path) -> Iterator[None]:
    if sys.platform == "win32" and path.is_file():  # where an open file cannot be replaced
        from filelock import FileLock

        with FileLock(f"{path}.lock"):
            yield
        return
    # Locking the file itself leaves no lock file behind, and needs no agreement on its name.
    while path.is_file():
        import fcntl

        # NFS locks only what is open for writing, but a read-only file can be replaced too.
        with FileIO(path, "r+" if os.access(path, os.W_OK, effective_ids=True) else "r") as file:
            _open.add(file)
            try:
                fcntl.flock(file, fcntl.LOCK_EX)
                if path.is_file() and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    yield  # otherwise it was replaced or removed during the wait
                    return
            finally:
                _open.discard(file)
                if not file.closed:  # closing would not do while a child has a copy
                    fcntl.flock(file, fcntl.LOCK_UN)
    yield


def _is_same(one: Path, other: Path) -> bool:
    with suppress(OSError):
        return one.samefile(other)
    return one == other


def _disown() -> None:
    """A forked child holds none of its parent's locks."""
    _edits.clear()
    while _open:
        _open.pop().close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)
