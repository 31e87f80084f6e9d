"""Which files a model came from, so that saving it loses nobody else's change."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lidstone.errors import LidstoneError
from lidstone.files import atomic, refuse_overwrite
from lidstone.model.model import Model
from lidstone.storage import file


class History(NamedTuple):
    """Paths are real ones, with links followed."""

    stamps: Mapping[str, str] = {}  # of each file when the model was loaded from or saved to it
    sources: frozenset[str] = frozenset()  # the files that it was loaded from

    def derived_from(self, other: History) -> History:
        return self._replace(sources=self.sources | other.sources)

    def joined(self, other: History) -> History:
        return History({**self.stamps, **other.stamps}, self.sources | other.sources)


def load(path: Path) -> tuple[Model, History]:
    data, real = file.read(path), os.path.realpath(path)
    sources = frozenset([real] if path.is_file() else [])
    return file.from_bytes(data, path), History({real: file.stamp_of(data)}, sources)


def save(data: bytes, path: Path, history: History, overwrite: bool) -> History:
    """Replace the file in one step. The caller holds its lock."""
    real = os.path.realpath(path)
    if not overwrite:
        refuse_overwrite(path, (), model=True)
        if real in history.stamps and stamp(path) not in ("", history.stamps[real]):
            raise LidstoneError(
                f"{path} has changed since this model was loaded or saved, and saving would lose "
                "that change. Make changes inside 'with lidstone.editing(path) as model:', or "
                "pass overwrite=True."
            )
    with atomic(path, sources=[Path(source) for source in history.sources - {real}]) as out:
        out.write(data)
    return history.joined(History({real: file.stamp_of(data)}))


def stamp(path: Path) -> str:
    """What tells the file's model from another. Empty if it has none."""
    if not path.is_file():
        return ""
    with path.open("rb") as found:
        return file.stamp_of(found.read(file.STAMP_BYTES))
