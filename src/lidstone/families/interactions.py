"""Columns taken together: the evidence that a combination of values adds to that of its parts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.axes import MISSING, Axis, Cross, cross_key, read_bins
from lidstone.families.counts import State, checked, combined, exceeds, reindexed
from lidstone.families.discrete import SHRINKAGE, DiscreteFamily, TableScorer, inverse_shares
from lidstone.families.formulas import Formula, KnownValues, Table
from lidstone.families.profiles import Profile
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.families.terms import View
from lidstone.kernels.arrays import (
    Array,
    Bytes2,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    Out,
    offsets_of,
    owners_of,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.undo import UndoLog

MOST_PARTS = 4
INTERACTION = View("interaction", 0.0, pooling=0.0)

Binned = tuple[Bytes2, Rows]


class Interactions(DiscreteFamily[Binned]):
    """A *cross* of two to four axes is a table: its last axis against all the others.

    A cell's evidence compares its class counts with what the table's two margins would predict.
    Each cross has a level for rows with a missing cell, then one for each cell.
    """

    views = (INTERACTION,)
    uses_alpha, derived = False, True

    def __init__(self, crosses: Sequence[Sequence[Axis]], n_classes: int) -> None:
        self.crosses = [tuple(cross) for cross in crosses]
        self.keys = list(map(cross_key, self.crosses))
        axes = {
            k: a
            for pair in zip(self.keys, crosses, strict=True)
            for k, a in zip(*pair, strict=True)
        }
        places = {key: at for at, key in enumerate(axes)}
        self.axes, self.sizes = list(axes.values()), np.array([a.size for a in axes.values()])
        # Each cross as the indices of its axes, padded in front with -1.
        padded = [[-1] * (MOST_PARTS - len(key)) + [places[k] for k in key] for key in self.keys]
        self.parts = np.array(padded, np.int32)
        self.starts = offsets_of(
            1 + np.where(self.parts < 0, 1, self.sizes[self.parts]).prod(axis=1)
        )
        super().__init__(list({a.column.name: a.column for a in self.axes}.values()), n_classes)

    def _reset(self, n_classes: int) -> None:
        self.counts = np.zeros((self.size, n_classes))
        self.late = np.zeros(self.slots, bool)  # begun after some rows were learned, which it lacks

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

    def read(self, rows: Rows) -> Binned:
        return read_bins(self.axes, rows), rows

    def cell_text(self, data: Binned, row: int, slot: int) -> str:
        (bins, rows), axes = data, [a for a in self.parts[slot] if a >= 0]
        return " × ".join(self.axes[a].bin_text(bins[a, row], rows, row) for a in axes)

    def levels(self, data: Binned) -> Ints2:
        levels = np.empty((data[0].shape[1], self.slots), np.int32)
        _number(data[0], self.parts, self.sizes, self.starts, np.empty(512, np.int32), levels)
        return levels

    def _count(self, data: Binned, y: Ints, weights: Floats, undo: UndoLog) -> None:
        if undo:
            undo.cells(self.counts, (self.levels(data), y[:, None]))
        crosses = self.parts, self.sizes, self.starts
        _count(data[0], *crosses, y, weights, np.empty(2048, np.int32), self.counts)

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        self.counts, self.late = combined(self.counts, other.counts, sign), self.late | other.late

    def mark_late(self, late: bool) -> None:
        self.late[:] = late

    def short_of(self, other: Self) -> Array:
        """By cross, whether the other has counted something that this has not."""
        return np.logical_or.reduceat(
            exceeds(other.counts, self.counts).any(axis=1), self.starts[:-1]
        )

    def subtraction_error(self, other: Self) -> str | None:
        short = np.flatnonzero(self.short_of(other) & ~self.late)
        return f"this combination of {self.name_of(short[0])}" if len(short) else None

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.counts, self.late = reindexed(source.counts, 1, classes, n_classes), source.late

    def places_of(self, crosses: Sequence[Cross]) -> Longs:
        """Each cross's slot here, or -1."""
        slots = {key: slot for slot, key in enumerate(self.keys)}
        return np.array([slots.get(cross_key(cross), -1) for cross in crosses], np.int64)

    def with_crosses(self, crosses: Sequence[Cross]) -> Interactions:
        """A copy with other crosses. Those that are new start late, with no counts."""
        twin, places = Interactions(crosses, len(self.class_weight)), self.places_of(crosses)
        twin.class_weight, twin.rows = self.class_weight, self.rows
        twin.late = np.where(places < 0, self.rows > 0, self.late[places])
        slots = owners_of(twin.starts)
        known = np.flatnonzero(places[slots] >= 0)
        twin.counts[known] = self.counts[
            known + (self.starts[places] - twin.starts[:-1])[slots[known]]
        ]
        return twin

    def term_keys(self) -> list[Any]:
        return self.keys

    def state(self) -> State:
        return {"counts": self.counts, "late": self.late.astype(np.uint8)}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.counts = checked(state, "counts", float, *self.counts.shape)
        self.late = checked(state, "late", bool, self.slots)

    def level_evidence(self, levels: Ints, y: Ints, own: Floats, alpha: float) -> Floats3:
        n_classes, lasts = len(self.class_weight), self.sizes[self.parts[:, -1]]
        out, work = np.empty((len(levels), n_classes, 1)), np.empty((3, n_classes))
        margins = np.empty((int(np.diff(self.starts).max()) + int(lasts.max()), n_classes))
        tables = self.starts, lasts, self.counts, SHRINKAGE * self.unit
        _ratios(levels, y, own, *tables, margins, work, out)
        return np.log(out, out=out)

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return (
            TableScorer(self, weights, alpha)
            if weights.all()
            else _SomeCrosses(self, weights, alpha)
        )

    def formulas(self, table: Floats2, known: KnownValues) -> Sequence[Formula]:
        return [
            Table([axis.plain(known) for axis in cross], own[1:], own[0])
            for cross, own in zip(self.crosses, np.split(table, self.starts[1:-1]), strict=True)
        ]

    def profiles(self, alpha: float) -> Iterator[Profile]:
        return iter(())

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        return []  # each column is drawn by its own family


class _SomeCrosses(FamilyScorer):
    """Scores with only those crosses that have a weight. Most candidates have none."""

    def refresh(self) -> None:
        self._inner: FamilyScorer | None = None

    def _used(self) -> FamilyScorer | None:
        if self._inner is None and len(used := np.flatnonzero(self.weights)):
            family = self.family.with_crosses([self.family.crosses[slot] for slot in used])
            self._inner = family.scorer(self.weights[used], self.alpha)
        return self._inner

    def read(self, rows: Rows) -> Any:
        return (inner := self._used()) and inner.read(rows)

    def score(self, data: Any, out: Floats2) -> None:
        if inner := self._used():
            inner.score(data, out)

    def formulas(self, known: KnownValues) -> Sequence[Formula]:
        return inner.formulas(known) if (inner := self._used()) else []

    def contrast(self, data: Any, pairs: Ints2) -> list[Contrast]:
        return inner.contrast(data, pairs) if (inner := self._used()) else []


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
    prior: float,
    margins: Out[Floats2],
    work: Out[Floats2],
    out: Out[Floats3],
) -> None:
    """Levels come cross by cross, so each table's margins are summed once."""
    cross, inverse, ratios, class_weight = -1, work[0], work[1], work[2]
    for i, level in enumerate(levels):
        if level >= starts[cross + 1]:
            while level >= starts[cross + 1]:
                cross += 1
            fill_margins(counts[starts[cross] + 1 : starts[cross + 1]], lasts[cross], margins)
            for k in range(len(ratios)):  # of the rows that this cross has seen
                class_weight[k] = counts[starts[cross], k]
                for at in range(lasts[cross]):
                    class_weight[k] += margins[at, k]
        cell, last = np.int32(level - starts[cross] - 1), np.int32(lasts[cross])
        if cell >= 0:
            inverse_shares(class_weight, y[i], own[i], inverse)
            line = int((cell + 0.5) / last)  # dividing floats is several times quicker
            a, b = margins[cell - line * last], margins[last + line]
            _cell_ratios(counts[level], a, b, inverse, y[i], own[i], prior, ratios)
        for k in range(len(ratios)):
            out[i, k, 0] = ratios[k] if cell >= 0 else 1.0
