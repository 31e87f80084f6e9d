"""An undo log: what lets counts be changed in place, and yet all or nothing."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from lidstone.kernels.arrays import Array

_MOST_INTERRUPTS = 100  # past this, it is the undoing itself that fails


class UndoLog:
    """Before each write, the writer records how to take it back.

    An error or an interrupt can come at any line, so a step must work whether its write was
    made in full, in part or not at all, and must be safe to run twice.
    """

    def __init__(self) -> None:
        self._steps: list[tuple[Any, ...]] = []

    def step(self, undo: Callable[..., object], *arguments: Any) -> None:
        self._steps.append((undo, arguments))

    def attributes(self, owner: object) -> None:
        """Record what the attributes refer to, though not what those objects hold."""
        self._steps.append((owner.__dict__.update, (owner.__dict__.copy(),)))

    def cells(self, array: Array, where: Any = ...) -> None:
        """Record the values of array[where]."""
        self._steps.append((array.__setitem__, (where, array[where].copy())))

    def roll_back(self) -> None:
        for _ in range(_MOST_INTERRUPTS):
            with suppress(BaseException):  # a second interrupt must not leave it half done
                while self._steps:
                    undo, arguments = self._steps[-1]
                    undo(*arguments)
                    self._steps.pop()
                return
        raise RuntimeError("A failed change could not be undone. Load the model again.")


class _NoUndo(UndoLog):
    """For counts that are thrown away if a change fails. It records nothing, and is false."""

    def _ignore(self, *_: Any, **__: Any) -> None:
        pass

    step = attributes = cells = _ignore

    def __bool__(self) -> bool:
        return False


NO_UNDO: UndoLog = _NoUndo()
