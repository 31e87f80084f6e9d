"""A change that has been worked out, but not yet made."""

from collections.abc import Callable
from typing import NamedTuple

from lidstone.kernels.undo import UndoLog
from lidstone.model.model import Model
from lidstone.model.statistics import Statistics

Edit = Callable[[Statistics, UndoLog], None]


class Change(NamedTuple):
    model: Model  # as it will be, except for what `edit` does to its statistics
    edit: Edit | None = None  # quick, and in place
    rows: int = 0  # that it learns or forgets
