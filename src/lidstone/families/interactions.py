"""Columns taken together: the evidence that a combination of values adds to that of its parts."""

from collections.abc import Container, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.families.categorical import read_categories
from lidstone.families.family import State, Term, checked, combined, exceeds, moved
from lidstone.families.levels import SHRINKAGE, Levels, shares_without
from lidstone.families.numeric import number_text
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

MISSING = 255  # the bin of a missing cell
MOST_PARTS = 4


class Axis(NamedTuple):
    """A column cut into a few bins: by the numbers that end them, or by its commonest values."""

    column: Column
    cuts: tuple[Any, ...]

    @property
    def size(self) -> int:
        return len(self.cuts) + 1  # the last bin takes all else

    def bin_text(self, at: int) -> str:
        if self.column.kind == "categorical":
            return "" if at == MISSING else (*self.cuts, None)[at] or "(other)"
        ends = [number_text(self.column, cut) for cut in self.cuts]
        if at in (0, len(ends), MISSING):
            return "" if at == MISSING else f"≤ {ends[0]}" if at == 0 else f"> {ends[-1]}"
        return f"({ends[at - 1]}, {ends[at]}]"


def read_bins(axes: Sequence[Axis], rows: Rows) -> Bytes2:
    """Each row's bin on each axis."""
    bins = np.empty((len(axes), len(rows)), np.uint8)
    numbers: dict[str, Floats] = {}
    for axis, out in zip(axes, bins, strict=True):
        if axis.column.kind == "categorical":
            places = {value: at for at, value in enumerate(axis.cuts)} | {None: MISSING}
            cells = read_categories(rows, axis.column)
            out[:] = cells.mapped(lambda value: places.get(value, len(axis.cuts)))  # noqa: B023
        else:
            if axis.column.name not in numbers:
                numbers[axis.column.name] = rows.numbers([axis.column])[:, 0]
            _cut(numbers[axis.column.name], np.array(axis.cuts, float), out)
    return bins


class Interactions(Levels[Bytes2]):
    """A group of axes is a table: its last axis against all the others.

    A cell's evidence compares its class counts with what the table's two margins would predict.
    Each group has a level for rows with a missing cell, then one for each cell.
    """

    def __init__(self, groups: Sequence[Sequence[Axis]], n_classes: int) -> None:
        self.groups = [tuple(group) for group in groups]
        self.axes = list(dict.fromkeys(axis for group in groups for axis in group))
        self.parts = _parts_of(self.groups, self.axes)
        self.sizes = np.array([axis.size for axis in self.axes])
        self.starts = offsets_of(np.array([1 + np.prod([a.size for a in g]) for g in groups]))
        self.late = False  # chosen after some rows had been learned, which they therefore lack
        super().__init__(list(dict.fromkeys(axis.column for axis in self.axes)), n_classes)

    def _reset(self, n_classes: int) -> None:
        self.counts = np.zeros((self.size, n_classes))

    @property
    def size(self) -> int:
        return int(self.starts[-1])

    def slot_of(self, levels: Ints) -> Ints:
        return (np.searchsorted(self.starts, levels, "right") - 1).astype(np.int32)

    def terms(self) -> list[Term]:
        names = (" × ".join(axis.column.name for axis in group) for group in self.groups)
        return [Term(name, "interaction", 0.0) for name in names]

    def read(self, rows: Rows) -> Bytes2:
        return read_bins(self.axes, rows)

    def cell_text(self, data: Bytes2, row: int, slot: int) -> str:
        return " × ".join(self.axes[a].bin_text(data[a, row]) for a in self.parts[slot] if a >= 0)

    def levels(self, data: Bytes2) -> Ints2:
        levels = np.empty((data.shape[1], len(self.groups)), np.int32)
        _number(data, self.parts, self.sizes, self.starts, np.empty(512, np.int32), levels)
        return levels

    def _count(self, data: Bytes2, y: Ints, weights: Floats) -> None:
        groups = self.parts, self.sizes, self.starts
        _count(data, *groups, y, weights, np.empty(2048, np.int32), self.counts)

    def _add(self, other: Self, sign: int) -> None:
        self.counts, self.late = combined(self.counts, other.counts, sign), self.late or other.late

    def lacks(self, other: Self) -> str | None:
        short = np.flatnonzero(exceeds(other.counts, self.counts).any(axis=1)).astype(np.int32)
        if len(short) and not self.late:
            return f"this combination of {self.terms()[self.slot_of(short)[0]].column}"
        return None

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.counts = moved(source.counts, 1, classes, n_classes)

    def places_of(self, values: Mapping[str, Container[str | None]]) -> set[tuple[str, int]]:
        """The column and bin of each of these categories that has a bin of its own."""
        cuts = ((axis.column.name, *cut) for axis in self.axes for cut in enumerate(axis.cuts))
        return {(name, at) for name, at, cut in cuts if cut in values.get(name, ())}

    @property
    def retired(self) -> set[tuple[str, int]]:
        return self.places_of({column.name: [None] for column in self.columns})

    def retire(self, places: Container[tuple[str, int]]) -> None:
        """Blank out the categories of these bins. They count as "(other)" from now on."""
        self.axes = [*self.axes]  # copies of this family share the list
        for a, (column, cuts) in enumerate(self.axes):
            bins = [at for at in range(len(cuts)) if (column.name, at) in places]
            self.axes[a] = Axis(
                column, tuple(None if at in bins else c for at, c in enumerate(cuts))
            )
            for group, part in np.argwhere((self.parts == a) & bool(bins)):
                shape = [self.sizes[axis] if axis >= 0 else 1 for axis in self.parts[group]]
                cells = self.counts[self.starts[group] + 1 : self.starts[group + 1]]
                table = np.moveaxis(cells.reshape(*shape, len(self.class_weight)), part, 0)
                table[-1] += table[bins].sum(axis=0)
                table[bins] = 0
        self.groups = [tuple(self.axes[a] for a in parts if a >= 0) for parts in self.parts]

    def state(self) -> State:
        return {"counts": self.counts, "late": np.array([self.late], np.uint8)}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.counts = checked(state, "counts", float, *self.counts.shape)
        self.late = bool(state["late"].any())

    def _logs(self, levels: Ints, y: Ints, own: Floats, alpha: float) -> Floats3:
        n_classes = len(self.class_weight)
        out = np.empty((len(levels), n_classes, 1))
        lasts = np.array([g[-1].size for g in self.groups])
        margins = np.empty((int(np.diff(self.starts).max()) + int(lasts.max()), n_classes))
        tables = self.starts, lasts, self.counts, self.class_weight, SHRINKAGE * self.unit
        _ratios(levels, y, own, *tables, margins, np.empty((2, n_classes)), out)
        return np.log(out, out=out)

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        return []  # each column is drawn by its own family


def _parts_of(groups: Sequence[Sequence[Axis]], axes: Sequence[Axis]) -> Ints2:
    """Each group as the indices of its axes, padded in front with -1."""
    places = {axis: at for at, axis in enumerate(axes)}
    padded = [[-1] * (MOST_PARTS - len(g)) + [places[axis] for axis in g] for g in groups]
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
    """The cell in one group's table of each row from `first` on; below 0 if a value is missing."""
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
        for group in range(len(parts)):
            fill_cells(bins, parts[group], sizes, first, cells)
            start = starts[group] + 1
            for i in range(len(cells)):
                block[i, group] = start + cells[i]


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
    """A block of rows, group by group, so that one small table at a time is in the cache."""
    for first in range(0, len(y), len(work)):
        cells, classes, amounts = work[: len(y) - first], y[first:], weights[first:]
        for group in range(len(parts)):
            fill_cells(bins, parts[group], sizes, first, cells)
            table = counts[starts[group] :]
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
    """Levels come group by group, so each table's margins are summed once."""
    group, inverse, ratios = -1, work[0], work[1]
    for i, level in enumerate(levels):
        if level >= starts[group + 1]:
            while level >= starts[group + 1]:
                group += 1
            fill_margins(counts[starts[group] + 1 : starts[group + 1]], lasts[group], margins)
        cell, last = np.int32(level - starts[group] - 1), np.int32(lasts[group])
        if cell >= 0:
            shares_without(class_weight, y[i], own[i], inverse)
            line = int((cell + 0.5) / last)  # dividing floats is several times quicker
            a, b = margins[cell - line * last], margins[last + line]
            _cell_ratios(counts[level], a, b, inverse, y[i], own[i], prior, ratios)
        for k in range(len(ratios)):
            out[i, k, 0] = ratios[k] if cell >= 0 else 1.0
