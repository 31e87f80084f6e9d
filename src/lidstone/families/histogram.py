"""Numbers of any shape: class counts over fine buckets, read through three views."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.naming import number_text
from lidstone.columns.rows import Rows
from lidstone.families.buckets import MOST_BUCKETS, Buckets
from lidstone.families.counts import State, checked, combined, exceeds, reindexed, require
from lidstone.families.discrete import DiscreteFamily, TableScorer, draw
from lidstone.families.family import LeftOut
from lidstone.families.formulas import Curve, Formula, KnownValues
from lidstone.families.histogram_views import fill_ratios, neighbours
from lidstone.families.numeric import measurements, refuse_extremes, tail_surprise
from lidstone.families.profiles import Profile, of_values
from lidstone.families.scorer import FamilyScorer
from lidstone.families.terms import View
from lidstone.kernels.arrays import (
    Array,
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
from lidstone.kernels.compiler import kernel
from lidstone.kernels.products import add_levels
from lidstone.kernels.undo import NO_UNDO, UndoLog

_WILD = 10  # times the range of a column: a value this far outside it is likely in another unit


def bandwidth(rows: float) -> float:
    """The reach of the smooth view, as a share of the rows."""
    return 0.25 * math.pow(rows, -0.2)


class Histogram(DiscreteFamily[Floats2]):
    """Column j has a level for missing cells, then gap, bucket, gap, ..., bucket, gap."""

    views = (
        View("spike", 0.5, pooling=9.0),  # what sets a value apart from its neighbours, if much
        View("smooth", 0.5),  # the bucket and its neighbours by rank
        # A straight line. With two classes it needs either sign, to cancel correlated columns.
        View("trend", 0.5, pooling=1.2, negative="with two classes"),
    )
    uses_alpha = False

    def _reset(self, n_classes: int) -> None:
        self.buckets = Buckets.none(self.width)
        self.counts = np.zeros((0, n_classes))  # by bucket: gaps have no counts

    @property
    def size(self) -> int:
        return 2 * (len(self.counts) + self.width)

    @property
    def _most(self) -> int:
        """Buckets in a column. With very many classes, fewer keep the counts small."""
        fitting = 1 << max(18 - (len(self.class_weight) - 1).bit_length(), 7)
        return MOST_BUCKETS if self.columns[0].format_1 else min(fitting, MOST_BUCKETS)

    def slot_of(self, levels: Ints) -> Ints:
        return (np.searchsorted(self.buckets.first_levels(), levels, "right") - 1).astype(np.int32)

    def read(self, rows: Rows) -> Floats2:
        return measurements(rows, self.columns)

    def cell_text(self, data: Floats2, row: int, slot: int) -> str:
        return number_text(self.columns[slot], data[row, slot])

    def levels(self, data: Floats2) -> Ints2:
        levels, _, extreme = self.buckets.locate(data)
        if extreme:
            refuse_extremes(self, data)
        return levels

    def _count(self, data: Floats2, y: Ints, weights: Floats, undo: UndoLog) -> None:
        levels, new, extreme = self.buckets.locate(data)
        if extreme:
            refuse_extremes(self, data)
        undo.cells(self.counts)
        later = np.empty(len(y), np.int64)
        size = _count_buckets(levels, self.buckets.offsets, y, weights, self.counts, later)
        if new:
            later = later[:size]
            unseen = self.buckets.unseen(data[later], levels[later], new)
            self._rebucket(self.buckets.joined(unseen, self._most))
            self._count(data[later], y[later], weights[later], NO_UNDO)

    def _counts_in(self, coarser: Buckets) -> Floats2:
        return self.buckets.rebinned(self.counts, coarser)

    def _rebucket(self, coarser: Buckets) -> None:
        self.counts, self.buckets = self._counts_in(coarser), coarser

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        self._rebucket(self.buckets.joined(other.buckets, self._most))
        self.counts = combined(self.counts, other._counts_in(self.buckets), sign)
        if sign < 0:
            occupied = self.counts.sum(axis=1) > 0
            self.counts, self.buckets = self.counts[occupied], self.buckets.only(occupied)

    def subtraction_error(self, other: Self) -> str | None:
        both = self.buckets.joined(other.buckets, self._most)
        short = exceeds(other._counts_in(both), self._counts_in(both)).any(axis=1)
        slots = np.searchsorted(both.offsets, np.flatnonzero(short), "right") - 1
        for slot in [
            *slots[:1],
            *np.flatnonzero(np.diff(both.offsets) != np.diff(self.buckets.offsets)),
        ][:1]:
            return f"a value of column {self.name_of(slot)!r}"
        return None

    def _fade(self, factor: float, least: float) -> None:
        stays = self.counts.sum(axis=1) * factor >= least
        self.counts, self.buckets = self.counts[stays] * factor, self.buckets.only(stays)

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.buckets, self.counts = source.buckets, reindexed(source.counts, 1, classes, n_classes)
        if self._most < source._most:
            self._rebucket(self.buckets.joined(Buckets.none(self.width), self._most))

    def state(self) -> State:
        sizes, keys, shifts = np.diff(self.buckets.offsets), self.buckets.keys, self.buckets.shifts
        return {
            "sizes": sizes,
            "keys": keys,
            "widths": self.buckets.widths,
            "shifts": shifts,
            "counts": self.counts,
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        sizes = checked(state, "sizes", np.int64, self.width, below=1 << 20)
        keys = checked(state, "keys", np.uint64, sizes.sum())
        widths = checked(state, "widths", np.int64, len(keys), below=53)
        shifts = checked(state, "shifts", np.int64, self.width, below=65)
        self.buckets = Buckets(offsets_of(sizes), keys, widths, shifts)
        self.counts = checked(state, "counts", float, len(keys), len(self.class_weight))
        require(self.buckets.is_sound(), "buckets")

    def evidence(self, data: Floats2, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        return self._by_row(data, left_out, self._evidence, data)

    def level_evidence(self, levels: Ints, y: Ints, own: Floats, alpha: float) -> Floats3:
        return self._evidence(np.zeros(len(levels)), levels, y, own)

    def _evidence(self, values: Floats, levels: Ints, y: Ints, own: Floats) -> Floats3:
        n_classes, unit, column = len(self.class_weight), self.unit, self.columns[0]
        out = np.empty((len(levels), n_classes, len(self.views)))
        largest = int(np.diff(self.buckets.offsets).max())
        sides, work = np.empty((8, largest + 1, n_classes)), np.empty((7, n_classes))
        # One reach serves all rows. If their weights differ, each is taken as of average weight.
        total = max(self.class_weight.sum() - own.sum() / max(len(own), 1), unit)
        counts = self.buckets.offsets, self.buckets.centres, self.counts, self.class_weight
        rules = unit, bandwidth(total / unit) * total, column.informative_missing, column.format_1
        other, trends = np.empty(out.shape[1:]), np.zeros(out.shape[:2])
        fill_ratios(values, levels, y, own, *counts, *rules, sides, work, other, trends, out)
        np.log(out, out=out)[:, :, 2] = trends
        return out

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return (TableScorer if self.columns[0].format_1 else _HistogramScorer)(self, weights, alpha)

    def formulas(self, table: Floats2, known: KnownValues) -> Sequence[Formula]:
        ends = np.split(self.buckets.ends(), self.buckets.offsets[1:-1], axis=1)
        tables = np.split(table, self.buckets.first_levels()[1:-1])
        return list(
            map(_curve, self.columns, ends, (c for c, _ in self._by_column()), tables, strict=True)
        )

    def empty_cells(self, data: Floats2) -> Array | None:
        return np.isnan(data)

    def strangeness(self, rows: Rows, k: Ints, left_out: LeftOut) -> Floats | None:
        weights, starts = self.counts, self.buckets.offsets[:-1]
        if not (there := np.diff(self.buckets.offsets) > 0).any():
            return None
        slots, centres = owners_of(self.buckets.offsets), self.buckets.centres
        middles = centres[(starts + np.diff(self.buckets.offsets) // 2).clip(max=len(centres) - 1)]
        x = (centres - middles[slots])[:, None]  # or else large offsets would drown the squares
        n, sums, squares = (np.add.reduceat(weights * x**p, starts[there]).T for p in range(3))
        mean = sums / np.maximum(n, 1e-300)
        squares = np.maximum(squares - sums * mean, 0)
        overall = squares.sum(axis=0) / n.sum(axis=0) + np.ptp(mean, axis=0) ** 2 / 100
        away = (self.read(rows) - middles)[:, there] - mean[k]
        return tail_surprise(away, n[k], squares[k], left_out.of_class(k), overall, self.unit)

    def empty_share(self, slot: int) -> float:
        there = self.counts[self.buckets.offsets[slot] : self.buckets.offsets[slot + 1]].sum()
        return float(1 - there / (self.class_weight.sum() or 1))

    def cell_counts(self, slot: int) -> tuple[list[Any], Floats2]:
        span = slice(*self.buckets.offsets[slot : slot + 2])
        empty = combined(self.class_weight, self.counts[span].sum(axis=0), -1)
        return [None, *self.buckets.centres[span].tolist()], np.vstack([empty, self.counts[span]])

    def _by_column(self) -> Iterator[tuple[Floats, Floats2]]:
        """The centres of each column's buckets, and their counts."""
        ends = self.buckets.offsets[1:-1]
        return zip(np.split(self.buckets.centres, ends), np.split(self.counts, ends), strict=True)

    def profiles(self, alpha: float) -> Iterator[Profile]:
        for column, (centres, counts) in zip(self.columns, self._by_column(), strict=True):
            yield of_values(column, centres, counts)

    def drift(self, rows: Rows) -> Iterator[tuple[str, str]]:
        levels, firsts = self.levels(self.read(rows)), self.buckets.first_levels()
        beyond = (levels == firsts[:-1] + 1) | (levels == firsts[1:] - 1)  # the two outer gaps
        for j in np.flatnonzero(beyond.mean(axis=0) > 0.8).tolist():
            if problem := self.out_of_range(j):
                yield problem

    def out_of_range(self, slot: int, value: float | None = None) -> tuple[str, str] | None:
        """The warning about one value of a column, or about most."""
        known = self.buckets.centres[slice(*self.buckets.offsets[slot : slot + 2])]
        if not len(known) or self.columns[slot].dtype in ("Date", "Datetime"):  # time moves on
            return None
        learned = f"outside {known[0]:.3g} to {known[-1]:.3g}"
        if value is None:
            return self.name_of(slot), f"most values are {learned}. Check their unit."
        return self.name_of(slot), f"the value {value:.6g} is far {learned}. Check its unit."

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        columns = self._by_column()
        return [v[draw(c, y, random)] if len(v) else np.full(len(y), np.nan) for v, c in columns]


def _curve(column: Column, ends: Floats2, centres: Floats, table: Floats2) -> Curve:
    """From one column's levels, with a piece for each bucket and gap that needs one."""
    starts = np.append(-np.inf, np.stack([ends[0], np.nextafter(ends[1], np.inf)], axis=1))
    origins, lines = np.zeros(len(starts)), np.stack([table[1:], 0 * table[1:]], axis=1)
    if len(centres) and not column.format_1:
        origins[1:], lines[0, 0], lines[2::2, 0] = np.repeat(centres, 2), table[2], table[2::2]
        lines[2:-1:2, 1] = np.diff(table[2::2], axis=0) / np.diff(centres)[:, None]
        # A bucket of one value lies on the line that leaves it.
        starts[2::2] = np.where(ends[0] == ends[1], ends[0], starts[2::2])
    kept = np.append(starts[:-1] < starts[1:], True)
    return Curve(column.name, starts[kept][1:], origins[kept], lines[kept], table[0])


class _HistogramScorer(TableScorer):
    """The table has the buckets. Between two of them, evidence follows a straight line."""

    family: Histogram

    def table(self, levels: Ints) -> tuple[Floats, Floats2]:
        flat, table = super().table(levels)
        table[levels & 1 == 1] = 0
        return flat, table

    def _between(self, data: Floats2) -> tuple[Ints2, Floats, Floats2, Ints2, Floats]:
        buckets, (levels, most, extreme) = self.family.buckets, self.family.buckets.locate(data)
        if extreme:
            refuse_extremes(self.family, data)
        gaps, shares = np.empty((most * data.shape[1], 4), np.int32), np.empty(most * data.shape[1])
        size, wild = (
            _interpolate(data, levels, buckets.offsets, buckets.centres, gaps, shares)
            if most
            else (0, -1)
        )
        if wild >= 0 and (
            problem := self.family.out_of_range(gaps[wild, 1], data[tuple(gaps[wild, :2])])
        ):
            self.warn(*problem)
        if not size or self._whole:
            return *self.looked_up(levels), gaps[:size], shares[:size]
        places, flat, table = self.looked_up(np.append(levels, gaps[:size, 2:])[None])
        gaps[:size, 2:] = places[0, levels.size :].reshape(-1, 2)
        return (
            places[0, : levels.size].reshape(levels.shape),
            flat,
            table,
            gaps[:size],
            shares[:size],
        )

    def score(self, data: Floats2, out: Floats2) -> None:
        levels, flat, table, gaps, shares = self._between(data)
        add_levels(levels, flat, out)
        _add_between(gaps, shares, table, out)

    def differences(self, data: Floats2, pairs: Ints2) -> Floats2:
        levels, _, table, gaps, shares = self._between(data)
        differences = table[levels, pairs[0][:, None]] - table[levels, pairs[1][:, None]]
        row, j, *ends = gaps.T
        low, high = (table[end, pairs[0][row]] - table[end, pairs[1][row]] for end in ends)
        differences[row, j] = low + shares * (high - low)
        return differences  # type: ignore[no-any-return]


@kernel
def _count_buckets(
    levels: Ints2, offsets: Longs, y: Ints, weights: Floats, counts: Out[Floats2], later: Out[Longs]
) -> int:
    """Count the rows whose values all have buckets, and list the others."""
    size = 0
    for row in range(len(levels)):
        gaps = 0
        for j in range(levels.shape[1]):
            gaps |= levels[row, j] & 1
        later[size], size = row, size + gaps
        for j in range(0 if gaps else levels.shape[1]):
            bucket = (levels[row, j] >> 1) - j - 1
            if bucket >= offsets[j]:
                counts[np.uint64(bucket), np.uint64(y[row])] += weights[row]
    return size


@kernel
def _interpolate(
    values: Floats2,
    levels: Ints2,
    offsets: Longs,
    centres: Floats,
    gaps: Out[Ints2],
    shares: Out[Floats],
) -> tuple[int, int]:
    """Lists the cells in gaps: row, column, the levels on either side, and the second's share.

    Returns their number, and the place in the list of one that is far out of range, or -1.
    """
    size, wild = 0, -1
    for row in range(len(levels)):
        for j in range(levels.shape[1]):
            if levels[row, j] & 1 and offsets[j] < offsets[j + 1]:
                own, x = centres[offsets[j] : offsets[j + 1]], values[row, j]
                edge = (levels[row, j] >> 1) - j - offsets[j]
                low, high, shares[size] = neighbours(own, edge, edge, x)
                gaps[size, 0], gaps[size, 1] = row, j
                gaps[size, 2], gaps[size, 3] = (
                    2 * (offsets[j] + j + low + 1),
                    2 * (offsets[j] + j + high + 1),
                )
                reach = _WILD * (own[len(own) - 1] - own[0])
                far = (
                    x > own[len(own) - 1] + reach
                    or x < own[0] - reach
                    or 0 < 2 * _WILD * x < own[0]
                )
                wild = size if far and len(own) > 8 else wild
                size += 1
    return size, wild


@kernel
def _add_between(gaps: Ints2, shares: Floats, table: Floats2, out: Out[Floats2]) -> None:
    for i in range(len(gaps)):
        low, high, scores = table[gaps[i, 2]], table[gaps[i, 3]], out[gaps[i, 0]]
        for k in range(len(scores)):
            scores[k] += low[k] + shares[i] * (high[k] - low[k])
