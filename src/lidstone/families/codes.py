"""Categories that arrive as the integers 0, 1, 2, ..., as `CategoricalNB` takes them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from lidstone.columns.rows import ArrayRows, Rows
from lidstone.families.categorical import MOST_CELLS, Categorical
from lidstone.families.counts import State, checked, combined, exceeds, reindexed
from lidstone.families.discrete import count_levels
from lidstone.families.formulas import Curve, Formula, KnownValues
from lidstone.kernels.arrays import (
    Array,
    Floats,
    Floats2,
    Ints,
    Ints2,
    Longs,
    Longs2,
    Out,
    offsets_of,
    owners_of,
)
from lidstone.kernels.compiler import kernel
from lidstone.kernels.undo import NO_UNDO, UndoLog

_MISSING = np.iinfo(np.int64).max


class Codes(Categorical):
    """Column j has the categories 0 to sizes[j] - 1, seen or not, on consecutive levels."""

    def _reset(self, n_classes: int) -> None:
        super()._reset(n_classes)
        self.sizes = np.zeros(self.width, np.int64)
        self.starts = self.width + offsets_of(self.sizes)

    def read(self, rows: Rows) -> Any:
        if isinstance(rows, ArrayRows) and np.can_cast(rows.array.dtype, np.int64):
            return np.ascontiguousarray(rows.array, np.int64)
        values = rows.numbers(self.columns)
        for row, j in np.argwhere(np.isinf(values))[:1]:
            raise self.refuse(row, j, "infinity is no category. Use NaN for a missing cell.")
        codes = np.nan_to_num(values).clip(-(2.0**62), 2.0**62).astype(np.int64)
        return np.where(np.isnan(values), _MISSING, codes)

    def cell_text(self, data: Any, row: int, slot: int) -> str:
        return "" if data[row, slot] == _MISSING else str(data[row, slot])

    def _validate(self, data: Any) -> None:
        self._refuse_negative(data)
        needed = np.where(data == _MISSING, 0, data).max(axis=0, initial=0) + 1.0
        if np.maximum(needed, self.sizes).sum() * len(self.class_weight) > MOST_CELLS:
            j = int(needed.argmax())
            row = int(np.argmax(data[:, j] + 1.0 == needed[j]))
            raise self.refuse(
                row, j, f"the code {data[row, j]} is too large. Number the categories from 0."
            )

    def _refuse_negative(self, data: Longs2) -> None:
        for row, j in np.argwhere(data < 0)[:1]:
            raise self.refuse(
                row, j, f"Negative values in data: {data[row, j]} is no category code."
            )

    def _numbered(self, data: Longs2) -> tuple[Ints2, bool]:
        levels = np.empty(data.shape, np.int32)
        return levels, _number(data, self.sizes, self.starts, levels)

    def levels(self, data: Any) -> Ints2:
        levels, strays = self._numbered(data)
        if strays:
            self._refuse_negative(data)
        return levels

    def _count(self, data: Any, y: Ints, weights: Floats, undo: UndoLog) -> None:
        levels, strays = self._numbered(data)
        if strays:
            self._validate(data)
            self.widen(np.where(data == _MISSING, -1, data).max(axis=0) + 1)
            levels, _ = self._numbered(data)
        undo.cells(self.counts, (levels, y[:, None]))
        count_levels(levels, y, weights, self.counts)

    def widen(self, sizes: Longs) -> None:
        """Give each column at least this many categories."""
        if (sizes > self.sizes).any():
            old = self._own_copy()
            self.sizes = np.maximum(self.sizes, sizes)
            offsets = offsets_of(self.sizes)
            self.starts, self._size = self.width + offsets, self.width + int(offsets[-1])
            self._slots = np.concatenate([self._slots[: self.width], owners_of(offsets)])
            self.counts = np.zeros((self._size, len(self.class_weight)))
            self._add(old, 1, NO_UNDO)

    def _own_copy(self) -> Self:
        classes = np.arange(len(self.class_weight), dtype=np.int32)
        return self.relabelled(classes, len(classes))

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        self.widen(other.sizes)
        levels = np.arange(other._size)
        levels[self.width :] += np.repeat((self.starts - other.starts)[:-1], other.sizes)
        undo.cells(self.counts, levels)
        self.counts[levels] = combined(self.counts[levels], other.counts, sign)

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.sizes, self.starts = source.sizes, source.starts
        self._slots, self._size = source._slots, source._size
        self.counts = reindexed(source.counts, 1, classes, n_classes)

    def subtraction_error(self, other: Self) -> str | None:
        both = self._own_copy()
        both.widen(other.sizes)
        theirs = both.blank(len(self.class_weight))
        theirs.widen(both.sizes)
        theirs.add(other)
        short = both._slots[exceeds(theirs.counts, both.counts).any(axis=1)]
        return f"a value of column {self.name_of(short[0])!r}" if len(short) else None

    def state(self) -> State:
        return {"sizes": self.sizes, "counts": self.counts}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.widen(checked(state, "sizes", np.int64, self.width, below=MOST_CELLS))
        self.counts = checked(state, "counts", float, *self.counts.shape)

    def formulas(self, table: Floats2, known: KnownValues) -> Sequence[Formula]:
        return [
            Curve.steps(
                self.name_of(j), np.arange(1.0, size + 1), table[[*range(start, start + size), j]]
            )
            for j, (start, size) in enumerate(zip(self.starts, self.sizes, strict=False))
        ]

    def empty_cells(self, data: Any) -> None:
        return None

    def drift(self, rows: Rows) -> Iterator[tuple[str, str]]:
        return iter(())  # codes have no names to compare

    def tables(self) -> list[Array]:
        """For each column, its counts by class and category."""
        return [part.T for part in np.split(self.counts, self.starts[:-1])[1:]]

    def values_in(self, slots: Ints) -> Any:
        return self.sizes[slots]


@kernel
def _number(codes: Longs2, sizes: Longs, starts: Longs, levels: Out[Ints2]) -> bool:
    """Returns whether any code was negative or unseen."""
    strays = False
    for row in range(len(codes)):
        for j in range(len(sizes)):
            code = codes[row, j]
            known = np.uint64(code) < np.uint64(sizes[j])
            levels[row, j] = starts[j] + code if known else j
            strays |= (not known) & (code != _MISSING)
    return strays
