"""The containers that users bring, behind one interface that hands out cache-sized pieces."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from lidstone.columns.categories import Categories
from lidstone.columns.column import Column, width_of
from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Longs, offsets_of, owners_of
from lidstone.kernels.sets import distinct, rising
from lidstone.kernels.strings import Strings
from lidstone.kernels.threads import slices

PIECE_CELLS = 1 << 17  # a megabyte of floats


class Sparse(NamedTuple):
    """CSR rows in the types that the kernels are compiled for."""

    offsets: Longs
    features: Ints
    values: Floats

    @classmethod
    def of(cls, table: Floats2) -> Sparse:
        where = np.nonzero(table)
        return cls(
            offsets_of(np.count_nonzero(table, axis=1)), where[1].astype(np.int32), table[where]
        )

    def summed(self, width: int) -> Sparse:
        """With each cell once. SciPy lets a cell be the sum of several entries."""
        if rising(self.offsets, self.features):
            return self
        from scipy.sparse import csr_array

        matrix = csr_array(
            (self.values, self.features, self.offsets), (len(self.offsets) - 1, width), copy=True
        )
        matrix.sum_duplicates()
        return Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)

    def has_repeats(self) -> bool:
        """Whether any cell is made of several entries. Finding out is quicker than sorting."""
        rows = self.offsets, self.features
        return not rising(*rows) and len(distinct(*rows)[1]) < len(self.features)

    def dense(self, width: int) -> Floats2:
        table = np.zeros((len(self.offsets) - 1, width))
        np.add.at(table, (owners_of(self.offsets), self.features), self.values)
        return table


class Rows(ABC):
    """Some rows of input. Conversions happen piece by piece, so the whole is never copied."""

    names: list[str] | None = None  # None if columns are known by position alone
    width: int

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: slice | Array) -> Self: ...

    def pieces(self, most: int) -> list[slice]:
        """Consecutive pieces of at most `most` rows that fit in the cache."""
        return slices(len(self), min(most, max(PIECE_CELLS // max(self.width, 1), 16)))

    def aligned(self, columns: Sequence[Column]) -> Rows:
        """These rows, checked and arranged to be read as the model's columns."""
        width = width_of(columns)
        if self.width != width:
            raise LidstoneError(
                f"X has {self.width} features, but NaiveBayes is expecting {width} features as "
                "input. Pass the same columns in the same order, or a table with named columns."
            )
        return self

    @abstractmethod
    def numbers(self, columns: Sequence[Column]) -> Floats2:
        """The columns side by side, with NaN where a cell is missing."""

    def matrix(self, columns: Sequence[Column]) -> Floats2 | Sparse:
        """Like `numbers`, but sparse input stays sparse."""
        return self.numbers(columns)

    def categories(self, column: Column) -> Categories:
        return Categories.of_array(self.numbers([column])[:, 0].copy())

    def vectors(self, column: Column) -> Floats2:
        if not column.is_matrix:
            raise LidstoneError(f"Column {column.name!r} must hold vectors. Pass a table with it.")
        return self.numbers([column])

    def remembered(self, key: Hashable, work: Callable[[Rows], Array]) -> Array:
        """work(self), which has an item for each row. Some rows keep it, under the key."""
        return work(self)

    def texts(self, column: Column) -> Strings:
        raise LidstoneError(f"Column {column.name!r} must hold text, but X holds only numbers.")


class ArrayRows(Rows):
    """A two-dimensional array of numbers, of any type and layout."""

    def __init__(self, array: Array) -> None:
        self.array, self.width = array, array.shape[1]

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: slice | Array) -> Self:
        return type(self)(self.array[rows])

    def numbers(self, columns: Sequence[Column]) -> Floats2:
        chosen = self.array
        if width_of(columns) != self.width:
            chosen = chosen[:, [column.position for column in columns]]
        values = np.ascontiguousarray(chosen, np.float64)
        if len({column.missing for column in columns}) > 1:
            return np.column_stack(list(map(_blanked, values.T, columns, strict=True)))
        return _blanked(values, columns[0]) if columns[0].missing else values


class SparseRows(Rows):
    """A SciPy CSR matrix, or a range of its rows."""

    def __init__(self, matrix: Any, rows: slice | None = None) -> None:
        self.csr, self.width = matrix, matrix.shape[1]
        self._offsets = matrix.indptr if rows is None else matrix.indptr[rows.start : rows.stop + 1]
        self._first = rows.start if rows else 0

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, rows: slice | Array) -> Self:
        if isinstance(rows, slice):
            return type(self)(self.csr, slice(self._first + rows.start, self._first + rows.stop))
        return type(self)(self.csr[self._first + rows])

    def pieces(self, most: int) -> list[slice]:
        return even_pieces(self._offsets, PIECE_CELLS, most)

    def numbers(self, columns: Sequence[Column]) -> Floats2:
        return ArrayRows(self._sparse().dense(self.width)).numbers(columns)

    def matrix(self, columns: Sequence[Column]) -> Floats2 | Sparse:
        whole = width_of(columns) == self.width and len({c.missing for c in columns}) == 1
        if not whole or (columns[0].missing and np.isnan(_blanked(np.zeros(1), columns[0]))):
            return self.numbers(columns)
        if columns[0].missing:
            cells = self._sparse().summed(self.width)
            return cells._replace(values=_blanked(cells.values, columns[0]))
        return self._sparse()

    def _sparse(self) -> Sparse:
        cells = slice(self._offsets[0], self._offsets[-1])
        offsets = np.subtract(self._offsets, cells.start, dtype=np.int64)
        features, values = self.csr.indices[cells], self.csr.data[cells]
        # Kernels trust these, and SciPy does not check them.
        unsigned = features.view(f"u{features.itemsize}")
        if (
            (offsets[1:] < offsets[:-1]).any()
            or not offsets[-1] == len(features) == len(values)
            or (len(features) and unsigned.max() >= self.width)
        ):
            raise LidstoneError("The sparse matrix is damaged: an index is out of range.")
        features = np.ascontiguousarray(features, np.int32)
        return Sparse(offsets, features, np.ascontiguousarray(values, np.float64))


def _blanked(values: Array, column: Column) -> Array:
    """With NaN for the values that the user declared missing."""
    from lidstone.columns.cells import declared_values

    declared = declared_values(column.missing, column.spelling)
    return np.where(np.isin(values, declared), np.nan, values)


def even_pieces(ends: Array, size: int, most: int) -> list[slice]:
    """Pieces of about `size` units and at most `most` rows. Row i spans ends[i] to ends[i + 1]."""
    rows = len(ends) - 1
    if rows <= most and ends[-1] - ends[0] <= size:
        return slices(rows, most)
    count = 2 * math.ceil((ends[-1] - ends[0]) / (2 * size))  # even, so threads finish together
    marks = np.linspace(ends[0], ends[-1], count, endpoint=False).astype(ends.dtype)
    cuts = sorted({0, rows, *np.searchsorted(ends, marks).clip(0, rows).tolist()})
    return [
        slice(start, min(start + most, stop))
        for first, stop in pairwise(cuts)
        for start in range(first, stop, most)
    ]


def is_sparse(X: object) -> bool:
    """Whether X is a SciPy sparse matrix, without the cost of importing SciPy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)
