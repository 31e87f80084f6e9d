"""Columns taken together: the evidence that a combination of values adds to that of its parts."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.naming import range_text
from lidstone.columns.rows import Rows
from lidstone.families.categorical import read_categories
from lidstone.families.counts import State, checked, combined, exceeds, reindexed
from lidstone.families.discrete import SHRINKAGE, DiscreteFamily, inverse_shares
from lidstone.families.profiles import Profile
from lidstone.families.terms import View
from lidstone.kernels.arrays import (
    Array,
    Bytes,
    Bytes2,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    Out,
    offsets_of,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.undo import UndoLog

MISSING = 255  # the bin of a missing cell
MOST_PARTS = 4
INTERACTION = View("interaction", 0.0, pooling=0.0)


class Axis(NamedTuple):
    """A column cut into a few bins: by the numbers that end them, or by its commonest values."""

    column: Column
    cuts: tuple[Any, ...]

    @property
    def size(self) -> int:
        return len(self.cuts) + 1  # the last bin takes all else

    def bin_text(self, at: int) -> str:
        if self.column.cells == "categories":
            return "" if at == MISSING else (*self.cuts, None)[at] or "(other)"
        return "" if at == MISSING else range_text(self.column, self.cuts, at, at + 1)


def read_bins(axes: Sequence[Axis], rows: Rows) -> Bytes2:
    """Each row's bin on each axis."""
    bins = np.empty((len(axes), len(rows)), np.uint8)
    numbers: dict[str, Floats] = {}
    for axis, out in zip(axes, bins, strict=True):
        if axis.column.cells == "categories":
            places = {value: at for at, value in enumerate(axis.cuts)} | {None: MISSING}
            cells = read_categories(rows, axis.column)
            out[:] = cells.mapped(lambda value: places.get(value, len(axis.cuts)))  # noqa: B023
        else:
            if axis.column.name not in numbers:
                numbers[axis.column.name] = rows.numbers([axis.column])[:, 0]
            _cut(numbers[axis.column.name], np.array(axis.cuts, float), out)
    return bins


class Interactions(DiscreteFamily[Bytes2]):
    """A *cross* of two to four axes is a table: its last axis against all the others.

    A cell's evidence compares its class counts with what the table's two margins would predict.
    Each cross has a level for rows with a missing cell, then one for each cell.
    """

    views = (INTERACTION,)
    uses_alpha = False

    def __init__(self, crosses: Sequence[Sequence[Axis]], n_classes: int) -> None:
        self.crosses = [tuple(cross) for cross in crosses]
        self.axes = list(dict.fromkeys(axis for cross in crosses for axis in cross))
        self.parts = _parts_of(self.crosses, self.axes)
        self.sizes = np.array([axis.size for axis in self.axes])
        self.starts = offsets_of(np.array([1 + np.prod([a.size for a in g]) for g in crosses]))
        self.late = False  # chosen after some rows had been learned, which they therefore lack
        super().__init__(list(dict.fromkeys(axis.column for axis in self.axes)), n_classes)

    def _reset(self, n_classes: int) -> None:
        self.counts = np.zeros((self.size, n_classes))

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    def slot_of(self, levels: Ints) -> Ints:
        return (np.searchsorted(self.starts, levels, "right") - 1).astype(np.int32)

    @property
    def slots(self) -> int:
        return len(self.crosses)

    def name_of(self, slot: int) -> str:
        return " × ".join(axis.column.name for axis in self.crosses[slot])

    def read(self, rows: Rows) -> Bytes2:
        return read_bins(self.axes, rows)

    def cell_text(self, data: Bytes2, row: int, slot: int) -> str:
        return " × ".join(self.axes[a].bin_text(data[a, row]) for a in self.parts[slot] if a >= 0)

    def levels(self, data: Bytes2) -> Ints2:
        levels = np.empty((data.shape[1], len(self.crosses)), np.int32)
        _number(data, self.parts, self.sizes, self.starts, np.empty(512, np.int32), levels)
        return levels

    def _count(self, data: Bytes2, y: Ints, weights: Floats, undo: UndoLog) -> None:
        crosses = self.parts, self.sizes, self.starts
        undo.cells(self.counts)
        _count(data, *crosses, y, weights, np.empty(2048, np.int32), self.counts)

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        self.counts, self.late = combined(self.counts, other.counts, sign), self.late or other.late

    def subtraction_error(self, other: Self) -> str | None:
        short = np.flatnonzero(exceeds(other.counts, self.counts).any(axis=1)).astype(np.int32)
        if len(short) and not self.late:
            return f"this combination of {self.name_of(self.slot_of(short)[0])}"
        return None

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.counts = reindexed(source.counts, 1, classes, n_classes)

    def retired(self, known: Mapping[str, Container[str]]) -> set[tuple[str, int]]:
        """The column and bin of each category that is blanked out, or that `known` lacks."""
        cuts = ((axis.column.name, *cut) for axis in self.axes for cut in enumerate(axis.cuts))
        return {(n, at) for n, at, cut in cuts if cut is None or cut not in known.get(n, [cut])}

    def retire(self, places: Container[tuple[str, int]]) -> None:
        """Blank out the categories of these bins. They count as "(other)" from now on."""
        self.axes, self.counts = [*self.axes], self.counts.copy()  # so that this can be undone
        for a, (column, cuts) in enumerate(self.axes):
            bins = [at for at in range(len(cuts)) if (column.name, at) in places]
            self.axes[a] = Axis(
                column, tuple(None if at in bins else c for at, c in enumerate(cuts))
            )
            for cross, part in np.argwhere((self.parts == a) & bool(bins)):
                shape = [self.sizes[axis] if axis >= 0 else 1 for axis in self.parts[cross]]
                cells = self.counts[self.starts[cross] + 1 : self.starts[cross + 1]]
                table = np.moveaxis(cells.reshape(*shape, len(self.class_weight)), part, 0)
                table[-1] += table[bins].sum(axis=0)
                table[bins] = 0
        self.crosses = [tuple(self.axes[a] for a in parts if a >= 0) for parts in self.parts]

    def state(self) -> State:
        return {"counts": self.counts, "late": np.array([self.late], np.uint8)}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.counts = checked(state, "counts", float, *self.counts.shape)
        self.late = bool(state["late"].any())

    def level_evidence(self, levels: Ints, y: Ints, own: Floats, alpha: float) -> Floats3:
        n_classes = len(self.class_weight)
        out = np.empty((len(levels), n_classes, 1))
        lasts = np.array([g[-1].size for g in self.crosses])
        margins = np.empty((int(np.diff(self.starts).max()) + int(lasts.max()), n_classes))
        tables = self.starts, lasts, self.counts, self.class_weight, SHRINKAGE * self.unit
        _ratios(levels, y, own, *tables, margins, np.empty((2, n_classes)), out)
        return np.log(out, out=out)

    def profiles(self, alpha: float) -> Iterator[Profile]:
        return iter(())

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        return []  # each column is drawn by its own family


def _parts_of(crosses: Sequence[Sequence[Axis]], axes: Sequence[Axis]) -> Ints2:
    """Each cross as the indices of its axes, padded in front with -1."""
    places = {axis: at for at, axis in enumerate(axes)}
    padded = [[-1] * (MOST_PARTS - len(g)) + [places[axis] for axis in g] for g in crosses]
    return np.array(padded, np.int32).reshape(-1, MOST_PARTS)


@kernel
def _cut(values: Floats, cuts: Floats, out: Out[Bytes]) -> None:
    for row in range(len(values)):
        out[row] = 0 if values[row] == values[row] else MISSING
    for cut in cuts:
        for row in range(len(values)):
            out[row] += values[row] > cut


@helper
def fill_cells(bins: Bytes2, parts: Ints, sizes: Longs, first: int, cells: Ints) -> None:
    """The cell in one cross's table of each row from `first` on; below 0 if a value is missing."""
    for i in range(len(cells)):
        cells[i] = 0
    for part in parts:
        if part >= 0:
            column, size = bins[part, first:], np.int32(sizes[part])
            for i in range(len(cells)):
                gone = (column[i] == MISSING) | (cells[i] < 0)
                cells[i] = np.int32(-1) if gone else np.int32(cells[i] * size + column[i])


@kernel
def _number(
    bins: Bytes2, parts: Ints2, sizes: Longs, starts: Longs, work: Out[Ints], levels: Out[Ints2]
) -> None:
    for first in range(0, len(levels), len(work)):
        cells, block = work[: len(levels) - first], levels[first:]
        for cross in range(len(parts)):
            fill_cells(bins, parts[cross], sizes, first, cells)
            start = starts[cross] + 1
            for i in range(len(cells)):
                block[i, cross] = start + cells[i]


@kernel
def _count(
    bins: Bytes2,
    parts: Ints2,
    sizes: Longs,
    starts: Longs,
    y: Ints,
    weights: Floats,
    work: Out[Ints],
    counts: Out[Floats2],
) -> None:
    """A block of rows, cross by cross, so that one small table at a time is in the cache."""
    for first in range(0, len(y), len(work)):
        cells, classes, amounts = work[: len(y) - first], y[first:], weights[first:]
        for cross in range(len(parts)):
            fill_cells(bins, parts[cross], sizes, first, cells)
            table = counts[starts[cross] :]
            for i in range(len(cells)):
                table[np.uint64(cells[i] + 1), np.uint64(classes[i])] += amounts[i]


@helper
def fill_margins(table: Floats2, last: int, margins: Floats2) -> None:
    """The table summed over all but its last axis, and after those rows, over its last."""
    for at in range(last + len(table) // last):
        for k in range(table.shape[1]):
            margins[at, k] = 0.0
    for line in range(len(table) // last):
        for at in range(last):
            a, b, cell = margins[at], margins[last + line], table[line * last + at]
            for k in range(len(cell)):
                a[k] += cell[k]
                b[k] += cell[k]


@helper
def expected_of(a: float, b: float, inverse: float, prior: float) -> float:
    """In proportion to a class's probability, if the two margins' counts were independent."""
    both = (max(a, 0.0) * inverse + prior) * (max(b, 0.0) * inverse + prior)
    return both / inverse if inverse else 0.0


@helper
def _cell_ratios(
    cell: Floats,
    a: Floats,
    b: Floats,
    inverse: Floats,
    y: int,
    own: float,
    prior: float,
    out: Floats,
) -> None:
    """P(class | cell) over what the margins `a` and `b` predict, with `own` taken from class y."""
    expected = total = 0.0
    for k in range(len(out)):
        mine = own if k == y else 0.0
        out[k] = expected_of(a[k] - mine, b[k] - mine, inverse[k], prior)
        expected, total = expected + out[k], total + max(cell[k] - mine, 0.0)
    scale = 1 / (total + prior)
    for k in range(len(out)):
        count = max(cell[k] - (own if k == y else 0.0), 0.0)
        out[k] = (count * expected / out[k] + prior) * scale if out[k] else 1.0


@kernel
def _ratios(
    levels: Ints,
    y: Ints,
    own: Floats,
    starts: Longs,
    lasts: Longs,
    counts: Floats2,
    class_weight: Floats,
    prior: float,
    margins: Out[Floats2],
    work: Out[Floats2],
    out: Out[Floats3],
) -> None:
    """Levels come cross by cross, so each table's margins are summed once."""
    cross, inverse, ratios = -1, work[0], work[1]
    for i, level in enumerate(levels):
        if level >= starts[cross + 1]:
            while level >= starts[cross + 1]:
                cross += 1
            fill_margins(counts[starts[cross] + 1 : starts[cross + 1]], lasts[cross], margins)
        cell, last = np.int32(level - starts[cross] - 1), np.int32(lasts[cross])
        if cell >= 0:
            inverse_shares(class_weight, y[i], own[i], inverse)
            line = int((cell + 0.5) / last)  # dividing floats is several times quicker
            a, b = margins[cell - line * last], margins[last + line]
            _cell_ratios(counts[level], a, b, inverse, y[i], own[i], prior, ratios)
        for k in range(len(ratios)):
            out[i, k, 0] = ratios[k] if cell >= 0 else 1.0
