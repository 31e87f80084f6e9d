"""A change that has been worked out, but not yet made."""

from collections.abc import Callable
from typing import NamedTuple

from lidstone.kernels.undo import UndoLog
from lidstone.model.model import Model

# Changes a model's statistics in place, quickly, and returns the model that goes with them.
Edit = Callable[[Model, UndoLog], Model]


class Change(NamedTuple):
    model: Model  # as it will be, except for what `edit` does
    edit: Edit | None = None
    rows: int = 0  # that it learns or forgets
