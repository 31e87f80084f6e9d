"""Rows that many subsets are taken of, as in cross-validation. Each column is read only once."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import numpy as np

from lidstone.columns.categories import Categories
from lidstone.columns.column import Column
from lidstone.columns.rows import Rows, even_pieces
from lidstone.kernels.arrays import Array, Floats2, offsets_of
from lidstone.kernels.strings import Strings

_PIECE_BYTES = 1 << 18


class RememberedRows(Rows):
    """Some of a table's rows, by position. Taking a subset copies no cells."""

    def __init__(self, whole: Rows, texts: Sequence[Column]) -> None:
        self._whole, self._at = whole, np.arange(len(whole))
        self._memory: dict[Hashable, Any] = {}  # of the whole, and shared by its subsets
        self._lock = threading.RLock()
        self._lengths = sum((whole.texts(c).spans[:, 1] * c.density for c in texts), 0 * self._at)
        self.names, self.width = whole.names, whole.width

    def __len__(self) -> int:
        return len(self._at)

    def __getitem__(self, rows: slice | Array) -> Self:
        part = object.__new__(type(self))
        part.__dict__.update(self.__dict__, _at=self._at[rows])
        return part

    def pieces(self, most: int) -> list[slice]:
        return even_pieces(offsets_of(self._lengths[self._at]), _PIECE_BYTES, most)

    def aligned(self, columns: Sequence[Column]) -> Rows:
        return self

    def _of_whole(self, key: Hashable, work: Callable[[Rows], Any]) -> Any:
        if (found := self._memory.get(key)) is None:
            with self._lock:  # or threads that start together would each do the work
                if (found := self._memory.get(key)) is None:
                    found = self._memory[key] = work(self._whole)
        return found

    def remembered(self, key: Hashable, work: Callable[[Rows], Array]) -> Array:
        return self._of_whole(key, work).take(self._at, 0)  # type: ignore[no-any-return]

    def numbers(self, columns: Sequence[Column]) -> Floats2:
        key = "numbers", *(column.name for column in columns)
        return self.remembered(key, lambda whole: whole.numbers(columns))

    def vectors(self, column: Column) -> Floats2:
        return self.remembered(("vectors", column.name), lambda whole: whole.vectors(column))

    def categories(self, column: Column) -> Categories:
        cells: Categories = self._of_whole(column.name, lambda whole: whole.categories(column))
        return cells.take(self._at)

    def texts(self, column: Column) -> Strings:
        return self._whole.texts(column).take(self._at)
