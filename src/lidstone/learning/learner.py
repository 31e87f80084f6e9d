"""The owner of a model that lives on: the only code that locks it, changes it and commits."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lidstone.errors import LidstoneError
from lidstone.families.counts import State
from lidstone.files import locked
from lidstone.kernels.undo import NO_UNDO, UndoLog
from lidstone.lazy import lazily
from lidstone.learning.change import Change, Edit
from lidstone.model.decider import require_two_classes
from lidstone.model.model import Model
from lidstone.model.settings import Settings
from lidstone.model.statistics import NO_CLASSES
from lidstone.storage import file, history

if TYPE_CHECKING:
    from lidstone.tuning import window
else:
    window = lazily("lidstone.tuning.window")

_PATIENCE = 0.05  # seconds that a writer waits for readers, before it works on a copy
_REENTERED = (
    "The model is being changed by the code that this call interrupted. In a signal handler, "
    "set a flag, and use the model after the change."
)


class Learner:
    """Any number of threads may read at once, and each sees one whole model.

    Writers take turns. A writer counts and tunes beside the readers, and holds them up only to
    add the result to the counts. If a reader is slow to leave, the writer copies the counts.
    """

    def __init__(self, model: Model, files: history.History | None = None) -> None:
        self._model, self.files = model, files or history.History()
        self._writer_lock = threading.RLock()  # held through a whole change
        self._commit_lock = threading.RLock()  # held to start reading, and to commit
        self._save_lock = threading.RLock()
        self._readers: set[threading.Lock] = set()  # each holds its own lock until it leaves
        self._began_with = model.settings  # when the present change did
        self._shared = False  # whether a snapshot has these counts
        # The locks do not keep out a signal handler, which runs in the thread that holds them.
        self._changing = self._committing = False

    @property
    def settings(self) -> Settings:
        return self._model.settings

    def read[R](self, work: Callable[..., R], *arguments: Any) -> R:
        """work(model, *arguments), on a model that does not change meanwhile."""
        reader = threading.Lock()
        with reader:
            try:
                with self._commit_lock:
                    if self._committing:
                        raise LidstoneError(_REENTERED)
                    self._readers.add(reader)
                    model = self._model
                return work(model, *arguments)
            finally:
                self._readers.discard(reader)

    def snapshot(self) -> Model:
        """The model as it is now, to keep. The next change copies the counts."""
        with self._commit_lock:
            self._shared = True
            return self.read(lambda model: model)  # type: ignore[no-any-return]

    def configure(self, **settings: Any) -> None:
        with self._commit_lock:
            self._model = self._model.with_settings(**settings)

    def change(self, work: Callable[..., Change], *arguments: Any) -> int:
        """Make the change that work(model, *arguments) returns: all of it, or none.

        Returns the number of rows that were learned or forgotten.
        """
        with self._writer_lock:
            if self._changing:
                raise LidstoneError(_REENTERED)
            try:
                self._changing = True
                self._began_with = (model := self._model.without_disabled_corrections()).settings
                rows = self._make(work(model, *arguments))
                self._changing = False  # an interrupt may come on the way into `finally`
                return rows
            finally:
                self._changing = self._committing = False

    def _make(self, change: Change) -> int:
        model, edit, rows = change
        with self._commit_lock:
            if not edit or self._wait_for_readers():
                self._commit(model, edit)
                return rows
        model = edit(model.replace(statistics=model.statistics.copy()), NO_UNDO)
        with self._commit_lock:
            self._commit(model.refreshed(), None)
            self._readers, self._shared = set(), False  # they keep the old counts
        return rows

    def _wait_for_readers(self) -> bool:
        """Whether nobody else has the counts, once the readers have had a moment to leave."""
        if self._shared or not self._readers:
            return not self._shared
        end = time.monotonic() + _PATIENCE
        return all(r.acquire(timeout=max(end - time.monotonic(), 0)) for r in list(self._readers))

    def _commit(self, model: Model, edit: Edit | None) -> None:
        old, undo = self._model, UndoLog()
        if old.settings is not self._began_with:  # they were set while the change was worked out
            model = model.replace(settings=old.settings)
        undo.step(self._go_back_to, old)
        try:
            self._committing = True
            self._model = edit(model, undo).refreshed() if edit else model
            require_two_classes(model.settings, self._model.classes)
        except BaseException:
            undo.roll_back()
            raise
        finally:
            self._committing = False

    def _go_back_to(self, model: Model) -> None:
        self._model = model.refreshed()

    # Files

    @classmethod
    def load(cls, path: Path) -> Learner:
        return cls(*history.load(path))

    def save(self, path: Path, overwrite: bool = False) -> None:
        with locked(path):
            self.write(path, overwrite)

    def write(self, path: Path, overwrite: bool = False) -> None:
        """Save to a file whose lock the caller holds."""
        with self._save_lock:
            self.files = history.save(self.to_bytes(), path, self.files, overwrite)

    def to_bytes(self) -> bytes:
        return self.read(lambda model: file.to_bytes(window.summed_up(model)))

    def __deepcopy__(self, _: Any) -> Learner:
        return self.read(lambda m: Learner(m.replace(statistics=m.statistics.copy()), self.files))

    def __reduce__(self) -> tuple[Any, ...]:
        """Like a file, a pickle holds nothing that was forgotten."""

        def parts(model: Model) -> tuple[Any, ...]:
            counts = model.statistics
            state = {name: array.copy() for name, array in counts.state().items()}
            blank = window.summed_up(model).replace(statistics=counts.blank(NO_CLASSES))
            return blank, counts.classes, state, self.files

        return _unpickled, self.read(parts)


def learner_of(estimator: Any) -> Learner:
    """The learner behind one of Lidstone's estimators."""
    if not hasattr(estimator, "__lidstone_learner__"):
        raise LidstoneError(
            f"This takes one of Lidstone's models, not a {type(estimator).__name__}."
        )
    learner: Learner = estimator.__lidstone_learner__()
    return learner


def _unpickled(blank: Model, classes: Any, state: State, files: history.History) -> Learner:
    statistics = blank.statistics.blank(classes)
    statistics.restore(state)
    return Learner(blank.replace(statistics=statistics), files)
