"""Sums by class and feature, in memory that follows the features that occur."""

from collections.abc import Callable, Mapping

import numpy as np

from lidstone.columns.rows import Sparse
from lidstone.families.counts import State, checked, combined, reindexed, require
from lidstone.families.numeric import Matrix
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Longs, Out, owners_of
from lidstone.kernels.compiler import kernel, summing_kernel
from lidstone.kernels.index import Index
from lidstone.kernels.lanes import prefetch
from lidstone.kernels.undo import UndoLog

Features = Array | slice
ALL = slice(None)
_SMALL = 1 << 22  # cells. Up to here, looking features up would cost time and save little
_LISTED = 4  # past one feature in 4, a list with its room to grow saves less than half


class Listing:
    """A column for each of some features, after column 0, which all the others share."""

    def __init__(self, features: Array | None = None) -> None:
        self.index = Index(None if features is None else _keys(features))

    @property
    def features(self) -> Ints:
        return (self.index.keys - 1).astype(np.int32)

    def columns(self, features: Array) -> Ints:
        return self.index.find(_keys(features)) + 1

    def renumbering(self, width: int, room: int) -> Callable[[Matrix], Sparse]:
        """From rows to rows over these columns. If it fits in `room` cells, an array is quicker."""
        lookup: Callable[[Ints], Ints] = self.columns
        if width <= room:
            (columns := np.zeros(width, np.int32))[self.features] = np.arange(self.index.size) + 1
            lookup = columns.take

        def renumbered(cells: Matrix) -> Sparse:
            offsets, features, values = _as_sparse(cells)
            return Sparse(offsets, lookup(features), values)

        return renumbered


class Sums:
    """A table by class and feature. A large one lists the features that occur, while they are few.

    Changes in place are recorded in the undo log.
    """

    def __init__(self, n_classes: int, width: int) -> None:
        self.n_classes, self.width = n_classes, width
        self._listing = Listing() if self._worth_listing(0) else None
        self._table = np.zeros((n_classes, 1 if self._listing else width))

    @property
    def features(self) -> Features:
        """All other features have sums of 0."""
        return self._listing.features if self._listing else ALL

    @property
    def columns(self) -> int:
        return self._listing.index.size + 1 if self._listing else self.width

    def __getitem__(self, features: Features) -> Floats2:
        """By class and feature. The feature -1 stands for those that are not listed."""
        if not self._listing:
            return self._table[:, features]
        return self._table.take(self._listing.columns(numbered(features, self.width)), axis=1)

    def count(self, cells: Matrix, y: Ints, weights: Floats, totals: Floats, undo: UndoLog) -> None:
        """Add rows to their classes, and their sums over all features to `totals`."""
        if self._listing or isinstance(cells, Sparse):
            offsets, features, values = _as_sparse(cells)
            columns = self._admit(features, undo)
            if undo:
                undo.cells(self._table, (y[owners_of(offsets)], columns))
            _sum_sparse(offsets, columns, values, y, weights, self._table, totals)
        else:
            undo.cells(self._table, y)
            _sum_dense(cells, y, weights, self._table, totals)

    def add(self, other: Sums, sign: int, undo: UndoLog) -> None:
        undo.attributes(self)
        if not isinstance(features := other.features, slice):
            columns = self._admit(features, undo)
            before = self._table.take(columns, axis=1)
            undo.step(_put_columns, before, columns, self._table)
            _put_columns(combined(before, other[features], sign), columns, self._table)
            return
        if self._listing:
            self._table, self._listing = self._whole(self._listing.features), None
        if sign > 0 and not undo:
            self._table += other[ALL]
        else:
            self._table = combined(self._table, other[ALL], sign)

    def fade(self, factor: float) -> None:
        self._table = self._table * factor

    def relabelled(self, classes: Ints, n_classes: int) -> Sums:
        """A copy in which class k is classes[k], or is dropped if that is -1."""
        features, table = self._compact(n_classes)
        twin = Sums(n_classes, self.width)
        twin._fill(features, reindexed(table, 0, classes, n_classes))
        return twin

    def state(self, name: str) -> State:
        features, table = self._compact(self.n_classes)
        return {name: table} | ({} if features is None else {f"{name}.features": features})

    def restore(self, state: Mapping[str, Array], name: str) -> None:
        features = None
        if f"{name}.features" in state:
            features = checked(state, f"{name}.features", np.int32, -1, below=self.width)
            require((np.diff(features) > 0).all(), "features")
        width = self.width if features is None else len(features)
        self._fill(features, checked(state, name, float, self.n_classes, width))

    def _worth_listing(self, features: int, n_classes: int | None = None) -> bool:
        cells = (self.n_classes if n_classes is None else n_classes) * self.width
        return cells > _SMALL and _LISTED * features < self.width

    def _compact(self, n_classes: int) -> tuple[Ints | None, Floats2]:
        """The features with any sum, in order, and their table; or None and the whole table."""
        if self._worth_listing(0, n_classes):
            used = np.flatnonzero(self._table.any(axis=0))
            if self._worth_listing(len(used), n_classes):
                features = np.sort(self._listing.features[used - 1]) if self._listing else used
                return features.astype(np.int32), self[features]
        return None, self[ALL]

    def _fill(self, features: Ints | None, table: Floats2) -> None:
        self._listing = None if features is None else Listing(features)
        self._table = table if features is None else np.pad(table, ((0, 0), (1, 0)))

    def _whole(self, listed: Ints) -> Floats2:
        whole = np.zeros((self.n_classes, self.width))
        # Column 0 holds zeros, and goes first, so a listed feature 0 replaces it.
        _put_columns(self._table, np.append(np.int32(0), listed), whole)
        return whole

    def _admit(self, features: Ints, undo: UndoLog) -> Ints:
        """The features' columns, made if need be."""
        if not self._listing:
            return features
        index, table = self._listing.index, self._table
        undo.attributes(self)
        undo.step(index.truncate, known := index.size)
        columns = index.add(_keys(features)) + 1
        if not self._worth_listing(index.size):
            self._table, self._listing = self._whole(self._listing.features[:known]), None
            return features
        if index.size >= table.shape[1]:
            self._table = np.zeros((self.n_classes, max(index.size + 1, 2 * table.shape[1])))
            self._table[:, : known + 1] = table[:, : known + 1]
        return columns


def numbered(features: Features, width: int) -> Array:
    return np.arange(*features.indices(width)) if isinstance(features, slice) else features


def listed(*tables: Sums) -> Features:
    """The features that any of the tables lists, in order."""
    lists = [some for table in tables if not isinstance(some := table.features, slice)]
    return np.unique(np.concatenate(lists)) if len(lists) == len(tables) else ALL


def _keys(features: Array) -> Array:
    return np.add(features, 1, dtype=np.int64).view(np.uint64)


def _as_sparse(cells: Matrix) -> Sparse:
    return cells if isinstance(cells, Sparse) else Sparse.of(cells)


@kernel
def _put_columns(source: Floats2, columns: Ints, table: Out[Floats2]) -> None:
    """Class by class: NumPy would go column by column, and miss the cache at each cell."""
    for k in range(len(table)):
        for i in range(len(columns)):
            table[k, np.uint64(columns[i])] = source[k, i]


@summing_kernel
def _sum_dense(
    table: Floats2, y: Ints, weights: Floats, sums: Out[Floats2], totals: Out[Floats]
) -> None:
    for row in range(len(table)):
        source, target, weight, total = table[row], sums[y[row]], weights[row], 0.0
        for j in range(len(source)):
            target[j] += weight * source[j]
            total += source[j]
        totals[y[row]] += weight * total


@kernel
def _sum_sparse(
    offsets: Longs,
    features: Ints,
    values: Floats,
    y: Ints,
    weights: Floats,
    sums: Out[Floats2],
    totals: Out[Floats],
) -> None:
    for row in range(len(y)):
        target, weight, total = sums[y[row]], weights[row], 0.0
        if row + 2 < len(y):
            later = sums[y[row + 2]]
            for i in range(offsets[row + 2], offsets[row + 3]):
                prefetch(later, features[np.uint64(i)])
        for i in range(offsets[row], offsets[row + 1]):
            target[np.uint64(features[np.uint64(i)])] += weight * values[np.uint64(i)]
            total += values[np.uint64(i)]
        totals[y[row]] += weight * total
