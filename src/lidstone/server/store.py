"""A served model: its file, plus the journal's later steps.

The file says which of the journal's steps it has. So after a crash, a failed write or another
program's change alike, the remedy is to load it and replay the rest.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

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
from lidstone.server.journal import Feedback, Journal, Step, Taught
from lidstone.server.verdict import mail_labels
from lidstone.storage import history

_CHANGES = "moved", "forgotten", "learned"
# Rows with their new labels, beside their old ones and what they now weigh under those.
type Work = dict[str, list[tuple[Feedback, Any, float]]]


class Store:
    def __init__(self, path: Path, read_only: bool = False, for_mail: bool = False) -> None:
        """If there is no file at `path`, the first rows that are taught start a model."""
        self.path, self.journal = path, None if read_only else Journal(path)
        self.learner: Learner | None = None
        self._for_mail = for_mail
        self._turn = threading.RLock()  # to change the model or use the journal
        self._stamp = ""  # of the file as it was last seen
        self._latest = self.unsaved = 0  # the last step's number, and how many the file lacks
        try:
            self._load()
        except BaseException:
            self._close_journal()
            raise

    def read[R](self, work: Callable[..., R], *arguments: Any) -> R:
        if not (learner := self.learner):
            raise LidstoneError("There is no model yet. Teach it some rows first.")
        return learner.read(work, *arguments)

    def teach(self, feedback: list[Feedback], forgetting: bool = False) -> dict[str, int]:
        """All of it or none. Returns how many rows were learned, moved, forgotten or repeats."""
        if not (journal := self.journal):
            raise LidstoneError("This server is read-only.")
        with self._turn:
            self.refresh()
            if self._for_mail:
                self._require_mail_labels(feedback)
            step, done = Step(feedback, forgetting), False
            work = _by_change(self.learner, step, journal, self._latest + 1)
            if len(work["repeated"]) < len(feedback):
                try:
                    with journal.writing():
                        number = _record(journal, step, work, _faded(self.learner))
                        for learner in _applying(self.learner, work):
                            self.learner, done = learner, True
                except BaseException:
                    if done:
                        self._load()
                    raise
                self._latest, self.unsaved = number, self.unsaved + 1
            return {name: len(items) for name, items in work.items()}

    def _require_mail_labels(self, feedback: list[Feedback]) -> None:
        names = list((self.read(mail_labels) if self.learner else mail_labels(None)).values())
        if any(item.label not in [*names, None] for item in feedback):
            raise LidstoneError(f"A mail filter takes only the labels {names}.")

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
            journal.drop_ids_lacking_from(saved)
            for number, step in (steps := journal.steps_after(saved)):
                try:
                    work = _by_change(learner, step, journal, number)
                    *_, learner = learner, *_applying(learner, work)
                except LidstoneError:
                    journal.drop_ids_of(number)
                    notices.warning(
                        f"{self.path} was changed, and {len(step.feedback):,} rows of unsaved "
                        "feedback no longer fit it. They are left out."
                    )
            journal.note_fading(saved, _faded(learner))
        self.learner, self._stamp, self.unsaved = learner, stamp, len(steps)
        self._latest = steps[-1][0] if steps else saved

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


def _by_change(learner: Learner | None, step: Step, journal: Journal, number: int) -> Work:
    """What each row needs, given what its id was taught before the step of this number."""
    work: Work = {name: [] for name in (*_CHANGES, "repeated")}
    flags = learner is not None and learner.read(_has_flags)
    for at, item in enumerate(step.feedback):
        item = item._replace(label=_as_flag(item.label, at)) if flags else item
        known = None if item.id is None else journal.taught(_hash(str(item.id)), number)
        if known and known.label is not None and known.row != _hash(item.row):
            raise LidstoneError(
                f"The id of row {at} was taught with other cells. Give those, or another id."
            )
        if known and learner and learner.read(_lacks, known.label):  # it has been renamed
            if not step.forgetting:
                raise LidstoneError(
                    f"Row {at} was taught as {known.label!r}, which is no longer a class. Forget "
                    "it under its present label first."
                )
            known = None
        old = known.label if known else item.label if step.forgetting else None
        new = None if step.forgetting else item.label
        weight = min(_faded(learner) / known.faded, 1.0) if known else 1.0
        name = "learned" if old is None else "forgotten" if new is None else "moved"
        work["repeated" if old == new else name].append((item._replace(label=new), old, weight))
    return work


def _has_flags(model: Model) -> bool:
    return any(isinstance(label, bool) for label in model.labels[:1].tolist())


def _as_flag(label: Any, row: int) -> Any:
    """A number among true and false would turn them into 1 and 0."""
    if isinstance(label, list):
        return [_as_flag(each, row) for each in label]
    if label not in (True, False, None):
        raise LidstoneError(
            f"The model's labels are true and false, but that of row {row} is {label!r}."
        )
    return label if label is None else bool(label)


def _lacks(model: Model, label: Any) -> bool:
    labels = {*label} if isinstance(label, list) else {label} - {None}
    return not labels <= {*model.labels.tolist()}


def _faded(learner: Learner | None) -> float:
    return learner.read(lambda model: model.faded) if learner else 1.0


def _record(journal: Journal, step: Step, work: Work, faded: float) -> int:
    number = journal.add(step)
    for item, *_ in chain.from_iterable(work[name] for name in _CHANGES):
        if item.id is not None:
            journal.note(_hash(str(item.id)), Taught(_hash(item.row), item.label, faded), number)
    return number


def _applying(learner: Learner | None, work: Work) -> Iterator[Learner]:
    """The learner after each kind of change."""
    for name in filter(work.get, _CHANGES):
        items, old, weights = map(list, zip(*work[name], strict=True))
        rows, new = [item.row for item in items], [item.label for item in items]
        if learner:
            learner.change(
                _change, name, rows, Given(old, weights if min(weights) < 1 else None), new
            )
        elif name == "learned":
            learner = _started(rows, new)
        else:
            raise LidstoneError("There is no model yet, so nothing can be forgotten.")
        yield learner


def _started(rows: list[Any], labels: list[Any]) -> Learner:
    corpus = corpus_of(rows, Given(labels), lambda: TypedLabels(None, ()))
    is_mail = isinstance(rows[0], dict) and rows[0].keys() == set(MAIL_COLUMNS)
    kinds = dict.fromkeys(MAIL_COLUMNS, "text") if is_mail else None
    return Learner(train(Settings(kinds=kinds), corpus))


def _change(model: Model, name: str, rows: list[Any], old: Given, new: list[Any]) -> Change:
    if name == "learned":
        return update(model, corpus_for(model, rows, Given(new)))
    gone = corpus_for(model, rows, old)
    return (
        forget(model, gone)
        if name == "forgotten"
        else move(model, gone, corpus_for(model, rows, Given(new)))
    )


def _hash(value: Any) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()[:16]
