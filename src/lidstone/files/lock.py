"""Lets the writers of one file take turns. Readers need no turn: `atomic` replaces a file whole."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the file, if it exists, until the block has replaced it or the process ends."""
    if not path.is_file():
        yield
    elif sys.platform == "win32":  # where an open file cannot be replaced
        from filelock import FileLock

        with FileLock(f"{path.resolve()}.lock"):
            yield
    else:
        import fcntl

        # Locking the file itself leaves no lock file behind, and needs no agreement on its name.
        while True:
            with path.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                if os.path.samestat(os.fstat(file.fileno()), path.stat()):  # or it was replaced
                    yield
                    return
