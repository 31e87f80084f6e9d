"""What a server was taught and has not yet saved, and the ids of all that it was taught."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from lidstone.errors import LidstoneError

_SETUP = """
PRAGMA locking_mode = EXCLUSIVE;  -- keeps a second server out
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS name AS SELECT hex(randomblob(8)) AS name;
CREATE TABLE IF NOT EXISTS steps (number INTEGER PRIMARY KEY AUTOINCREMENT, step TEXT);
CREATE TABLE IF NOT EXISTS ids (id, row, label, faded, number, PRIMARY KEY (id, number))
    WITHOUT ROWID;
"""


class Feedback(NamedTuple):
    row: Any
    label: Any
    id: str | int | None = None


class Step(NamedTuple):
    feedback: list[Feedback]
    forgetting: bool


class Taught(NamedTuple):
    row: bytes  # a hash
    label: Any  # None once it is forgotten
    faded: float  # how far the model had, by then


class NotWritten(OSError):
    """The disk did not take a change."""


def refuse_if_served(model_file: Path) -> None:
    """SQLite's log is there while a server runs, and after it has crashed."""
    if Path(f"{_path(model_file)}-wal").exists():
        raise LidstoneError(
            f"A server may have feedback for {model_file} under the old classes. Stop it first; "
            "if it crashed, start and stop it."
        )


def _path(model_file: Path) -> Path:
    return Path(f"{os.path.realpath(model_file)}.journal")


class Journal:
    """A SQLite file beside the model. Its caller lets one thread in at a time."""

    def __init__(self, model_file: Path) -> None:
        self.path = _path(model_file)
        try:
            self.path.touch(0o600)  # it holds rows
            self._db = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
            self._db.executescript(_SETUP)
        except (OSError, sqlite3.Error) as error:
            raise LidstoneError(
                f"Cannot use {self.path}: {error}. Stop any other server of this model, or serve "
                "it with --read-only."
            ) from error
        self.name: str = self._db.execute("SELECT name FROM name").fetchone()[0]

    @contextmanager
    def writing(self) -> Iterator[None]:
        """After the block, all of its writes would survive a power cut, or none was made."""
        try:
            with self._db:
                yield
        except sqlite3.OperationalError as error:
            raise NotWritten(f"Cannot write {self.path.name}: {error}") from error

    def add(self, step: Step) -> int:
        added = self._db.execute("INSERT INTO steps (step) VALUES (?)", [json.dumps(step)])
        return added.lastrowid or 0

    def note(self, key: bytes, taught: Taught, number: int) -> None:
        values = key, taught.row, json.dumps(taught.label), taught.faded, number
        self._db.execute("REPLACE INTO ids VALUES (?, ?, ?, ?, ?)", values)

    def note_fading(self, after: int, faded: float) -> None:
        """For steps that are replayed: the file may have faded without them."""
        with self.writing():
            query = "UPDATE ids SET faded = :faded WHERE number > :after AND faded != :faded"
            self._db.execute(query, {"faded": faded, "after": after})

    def taught(self, key: bytes, before: int) -> Taught | None:
        """Every label that an id has had is kept, for a model that is restored from a backup."""
        query = "SELECT row, label, faded FROM ids WHERE id = ? AND number < ? ORDER BY number DESC"
        found = self._db.execute(f"{query} LIMIT 1", [key, before]).fetchone()
        return Taught(found[0], json.loads(found[1]), found[2]) if found else None

    def steps_after(self, number: int) -> list[tuple[int, Step]]:
        found = self._db.execute("SELECT * FROM steps WHERE number > ? ORDER BY number", [number])
        read = ((at, *json.loads(step)) for at, step in found)
        return [(at, Step([Feedback(*item) for item in items], how)) for at, items, how in read]

    def drop_ids_of(self, number: int) -> None:
        with self.writing():
            self._db.execute("DELETE FROM ids WHERE number = ?", [number])

    def drop_ids_lacking_from(self, number: int) -> None:
        """Of steps that a model lacks and that cannot be replayed: it was replaced by another."""
        with self.writing():
            self._db.execute(
                "DELETE FROM ids WHERE number > ? AND number NOT IN (SELECT number FROM steps)",
                [number],
            )

    def drop_steps_to(self, number: int) -> None:
        with self.writing():
            self._db.execute("DELETE FROM steps WHERE number <= ?", [number])
        with self.writing():  # SQLite's own log has the rows too
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """An empty journal leaves no file."""
        if not self._db.execute("SELECT 1 FROM ids UNION ALL SELECT 1 FROM steps").fetchone():
            self._db.execute("PRAGMA journal_mode = MEMORY")  # which removes SQLite's own log
            self.path.unlink(missing_ok=True)
        self._db.close()
