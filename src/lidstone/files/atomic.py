"""Writing a file whole or not at all, and never over an input."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from lidstone.errors import LidstoneError
from lidstone.files.permissions import Permissions

MODEL_MARK = b'{"__metadata__":{"lidstone"'  # near the start of every model file


@contextmanager
def atomic(
    path: str | os.PathLike[str], sources: Sequence[str | os.PathLike[str]] = ()
) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` only if the block succeeds.

    It keeps the old file's permissions, but is no more readable than any of the `sources`.
    """
    path = Path(path)
    # Opening it again would undo the shell's >>, and Windows has no such file.
    if path.as_posix() in ("/dev/stdout", "/dev/fd/1"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        with _create(path, "wb", path) as file:
            yield file
    else:
        target = Path(os.path.realpath(path))
        draft = target.with_name(f".{target.name[:50]}.{os.urandom(6).hex()}.tmp")
        wanted = Permissions.of(target) if target.exists() else None
        if sources and not wanted:  # an empty file shows what the umask and the folder would give
            _create(draft, "xb", path).close()
            wanted = Permissions.of(draft)
            draft.unlink()
        file = _create(draft, "xb", path, 0o600 if wanted else 0o666)
        try:
            with file:
                if wanted:
                    wanted.give(file.fileno(), sources)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        except BaseException as error:
            draft.unlink(missing_ok=True)
            if isinstance(error, OSError) and error.errno and not error.filename:
                error.filename = str(path)  # a full disk does not say which file filled it
            raise
        _sync(target.parent)


def refuse_overwrite(path: Path, inputs: Iterable[Path], *, model: bool = False) -> None:
    """Raise if `path` is an input under any name, or a file in an input folder.

    Also, a `model` replaces only a model, and nothing else does.
    """
    if not path.is_file():
        return
    target = path.resolve()
    for given in inputs:
        if given.exists() and (path.samefile(given) or target.is_relative_to(given.resolve())):
            raise LidstoneError(f"{path} is part of the input. Choose another output file.")
    if path.stat().st_size and os.access(path, os.R_OK) and _is_model(path) != model:
        held = "is not a model, so none" if model else "is a model, so only a model"
        raise LidstoneError(f"{path} {held} may be written over it.")


def _is_model(path: Path) -> bool:
    with path.open("rb") as file:
        return MODEL_MARK in file.read(64)


def _create(path: Path, mode: str, shown: Path, bits: int = 0o666) -> BinaryIO:
    try:
        return open(path, mode, opener=lambda name, flags: os.open(name, flags, bits))  # type: ignore[return-value]
    except OSError as error:
        raise LidstoneError(f"Cannot write {shown}: {error.strerror}.") from error


def _sync(folder: Path) -> None:
    """Make a rename survive a power cut, on systems that can open a folder."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
