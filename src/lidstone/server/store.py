"""A served model: its file, plus the journal's later steps.

The file says which of the journal's steps it has. So after a crash, a failed write or another
program's change alike, the remedy is to load it and replay the rest.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from lidstone.columns.typed_labels import TypedLabels
from lidstone.corpus.streams import Given, corpus_for, corpus_of
from lidstone.errors import LidstoneError, notices
from lidstone.files import locked
from lidstone.files.documents import MAIL_COLUMNS
from lidstone.learning.change import Change
from lidstone.learning.edits import move
from lidstone.learning.forget import forget
from lidstone.learning.learner import Learner
from lidstone.learning.train import train
from lidstone.learning.update import update
from lidstone.model.model import Model
from lidstone.model.settings import Settings
from lidstone.server.journal import Journal, Step, Taught
from lidstone.storage import history

R = TypeVar("R")


class Feedback(NamedTuple):
    row: Any
    label: Any
    id: str | int | None = None


class Store:
    def __init__(self, path: Path, read_only: bool = False) -> None:
        """If there is no file at `path`, the first rows that are taught start a model."""
        self.path, self.journal = path, None if read_only else Journal(path)
        self.learner: Learner | None = None
        self._turn = threading.RLock()  # to change the model or use the journal
        self._stamp = ""  # of the file as it was last seen
        self._latest = self.unsaved = 0  # the last step's number, and how many the file lacks
        try:
            self._load()
        except BaseException:
            self._close_journal()
            raise

    def read(self, work: Callable[..., R], *arguments: Any) -> R:
        if not (learner := self.learner):
            raise LidstoneError("There is no model yet. Teach it some rows first.")
        return learner.read(work, *arguments)

    def teach(self, feedback: list[Feedback], forgetting: bool = False) -> dict[str, int]:
        """All of it or none. Returns how many rows were learned, moved, forgotten or repeats."""
        if not (journal := self.journal):
            raise LidstoneError("This server is read-only.")
        with self._turn:
            self.refresh()
            work, done = _by_change(feedback, forgetting, journal), 0
            counts = {name: len(items) for name, items in work.items()}
            try:
                with journal.writing():
                    for name in ("moved", "forgotten", "learned"):
                        if work[name]:
                            number = self._record(journal, work[name])
                            done += 1
            except BaseException:
                if done:
                    self._load()
                raise
            if done:
                self._latest, self.unsaved = number, self.unsaved + done
            return counts

    def _record(self, journal: Journal, items: list[tuple[Feedback, Any]]) -> int:
        """`items` have their new labels, each beside its old one."""
        old, new = [was for _, was in items], [item.label for item, _ in items]
        sides = (None if labels[0] is None else labels for labels in (old, new))
        number = journal.add(step := Step([item.row for item, _ in items], *sides))
        for item, _ in items:
            if item.id is not None:
                journal.note(_hash(str(item.id)), Taught(_hash(item.row), item.label), number)
        self.learner = _applied(self.learner, step)
        return number

    def refresh(self) -> None:
        """Take up a change that another program has made to the file."""
        with self._turn:
            if (stamp := history.stamp(self.path)) in ("", self._stamp):
                return
            try:
                self._load()
            except LidstoneError as error:
                self._stamp = stamp
                notices.warning(f"{error} The model in memory is still served.")

    def _load(self) -> None:
        learner = Learner.load(self.path) if self.path.exists() else None
        stamp = next(iter(learner.files.stamps.values())) if learner else ""
        saved, steps = 0, []
        if journal := self.journal:
            name, number = learner.read(lambda model: model.journal) if learner else ("", 0)
            saved = number if name == journal.name else 0
            for _, step in (steps := journal.steps_after(saved)):
                try:
                    learner = _applied(learner, step)
                except LidstoneError:
                    notices.warning(
                        f"{self.path} was changed, and {len(step.rows):,} rows of unsaved "
                        "feedback no longer fit it. They are left out."
                    )
        self.learner, self._stamp, self.unsaved = learner, stamp, len(steps)
        self._latest = steps[-1][0] if steps else saved
        if journal:
            journal.drop_ids_lacking_from(saved)

    def save(self) -> None:
        if not (self.journal and self.unsaved):
            return
        with locked(self.path), self._turn:  # in this order, teaching never waits for a command
            self.refresh()
            mark = self.journal.name, self._latest
            if self.learner:
                self.learner.change(lambda model: Change(model.replace(journal=mark)))
                self.learner.write(self.path)
            self._stamp, self.unsaved = history.stamp(self.path), 0
            self.journal.drop_steps_to(self._latest)

    def close(self) -> None:
        try:
            self.save()
            if self.journal:  # a crash may have come between saving and this
                with self._turn:
                    self.journal.drop_steps_to(self._latest)
        finally:
            self._close_journal()

    def _close_journal(self) -> None:
        with self._turn:
            if self.journal:
                self.journal.close()


def _by_change(
    feedback: Iterable[Feedback], forgetting: bool, journal: Journal
) -> dict[str, list[tuple[Feedback, Any]]]:
    """What each row needs, given what its id was taught before."""
    work: dict[str, list[tuple[Feedback, Any]]] = {
        name: [] for name in ("learned", "moved", "forgotten", "repeated")
    }
    for at, item in enumerate(feedback):
        known = None if item.id is None else journal.taught(_hash(str(item.id)))
        if known and known.label is not None and known.row != _hash(item.row):
            raise LidstoneError(
                f"The id of row {at} was taught with other cells. Give those, or another id."
            )
        old = known.label if known else item.label if forgetting else None
        new = None if forgetting else item.label
        name = "learned" if old is None else "forgotten" if new is None else "moved"
        work["repeated" if old == new else name].append((item._replace(label=new), old))
    return work


def _applied(learner: Learner | None, step: Step) -> Learner:
    if learner:
        learner.change(_change, step)
        return learner
    if step.old:
        raise LidstoneError("There is no model yet, so nothing can be forgotten.")
    corpus = corpus_of(step.rows, Given(step.new), lambda: TypedLabels(None, ()))
    is_mail = isinstance(step.rows[0], dict) and step.rows[0].keys() == set(MAIL_COLUMNS)
    kinds = dict.fromkeys(MAIL_COLUMNS, "text") if is_mail else None
    return Learner(train(Settings(kinds=kinds), corpus))


def _change(model: Model, step: Step) -> Change:
    sides = [corpus_for(model, step.rows, Given(y)) for y in (step.old, step.new) if y]
    return move(model, *sides) if sides[1:] else (update if step.new else forget)(model, sides[0])


def _hash(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()[:16]
