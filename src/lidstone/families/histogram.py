"""Numbers of any shape: class counts over fine buckets, read at several levels of smoothing.

A bucket is a float with its lowest bits dropped: as few as leave at most MOST_BUCKETS occupied.
So the buckets do not depend on the order of rows, and two histograms merge exactly.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from lidstone.columns.naming import number_text
from lidstone.columns.rows import Rows
from lidstone.families import buckets
from lidstone.families.buckets import Buckets
from lidstone.families.counts import State, checked, combined, exceeds, reindexed, require
from lidstone.families.discrete import (
    SHRINKAGE,
    DiscreteFamily,
    draw,
    inverse_shares,
    shrunk_ratios,
)
from lidstone.families.numeric import refuse_extremes
from lidstone.families.profiles import Profile, of_values
from lidstone.families.terms import View
from lidstone.kernels.arrays import (
    ROUNDING,
    Array,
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
from lidstone.kernels.undo import NO_UNDO, UndoLog


def bandwidth(rows: float) -> float:
    """The reach of the smooth view, as a share of the rows."""
    return 0.25 * math.pow(rows, -0.2)


class Histogram(DiscreteFamily[Floats2]):
    """Column j has a level for missing cells, then gap, bucket, gap, ..., bucket, gap."""

    views = (
        View("exact", 0.0, pooling=9.0),  # the bucket as a category; it rarely helps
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

    def slot_of(self, levels: Ints) -> Ints:
        return (np.searchsorted(self.buckets.first_levels(), levels, "right") - 1).astype(np.int32)

    def read(self, rows: Rows) -> Floats2:
        return rows.numbers(self.columns)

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
            self._rebucket(self.buckets.joined(unseen))
            self._count(data[later], y[later], weights[later], NO_UNDO)

    def _counts_in(self, coarser: Buckets) -> Floats2:
        return self.buckets.rebinned(self.counts, coarser)

    def _rebucket(self, coarser: Buckets) -> None:
        self.counts, self.buckets = self._counts_in(coarser), coarser

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        self._rebucket(self.buckets.joined(other.buckets))
        self.counts = combined(self.counts, other._counts_in(self.buckets), sign)
        if sign < 0:
            occupied = self.counts.sum(axis=1) > 0
            self.counts, self.buckets = self.counts[occupied], self.buckets.only(occupied)

    def subtraction_error(self, other: Self) -> str | None:
        both = self.buckets.joined(other.buckets)
        short = exceeds(other._counts_in(both), self._counts_in(both)).any(axis=1)
        slots = np.searchsorted(both.offsets, np.flatnonzero(short), "right") - 1
        for slot in [*slots[:1], *np.flatnonzero(both.shifts > self.buckets.shifts)][:1]:
            return f"a value of column {self.name_of(slot)!r}"
        return None

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.buckets, self.counts = source.buckets, reindexed(source.counts, 1, classes, n_classes)

    def state(self) -> State:
        sizes, keys, shifts = np.diff(self.buckets.offsets), self.buckets.keys, self.buckets.shifts
        return {"sizes": sizes, "keys": keys, "shifts": shifts, "counts": self.counts}

    def restore(self, state: Mapping[str, Array]) -> None:
        sizes = checked(state, "sizes", np.int64, self.width, below=buckets.MOST_BUCKETS + 1)
        keys = checked(state, "keys", np.uint64, sizes.sum())
        self.buckets = Buckets(
            offsets_of(sizes), keys, checked(state, "shifts", np.int64, self.width, below=64)
        )
        self.counts = checked(state, "counts", float, len(keys), len(self.class_weight))
        require(self.buckets.is_sound(), "buckets")

    def level_evidence(self, levels: Ints, y: Ints, own: Floats, alpha: float) -> Floats3:
        n_classes, unit = len(self.class_weight), self.unit
        out = np.empty((len(levels), n_classes, len(self.views)))
        largest = int(np.diff(self.buckets.offsets).max())
        sums, work = np.empty((4, largest + 1, n_classes)), np.empty((5, n_classes))
        # One reach serves all rows. If their weights differ, each is taken as of average weight.
        total = max(self.class_weight.sum() - own.sum() / max(len(own), 1), unit)
        reach = bandwidth(total / unit) * total
        tables = self.buckets.offsets, self.buckets.centres, self.counts, self.class_weight
        _ratios(levels, y, own, *tables, SHRINKAGE * unit, reach, sums, work, out)
        return np.log(out, out=out)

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
            values = self.buckets.centres[slice(*self.buckets.offsets[j : j + 2])]
            if len(values) and self.columns[j].dtype not in ("Date", "Datetime"):  # time moves on
                learned = f"{values[0]:.3g} to {values[-1]:.3g}"
                yield self.name_of(j), f"most values are outside {learned}. Check their unit."

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        columns = self._by_column()
        return [v[draw(c, y, random)] if len(v) else np.full(len(y), np.nan) for v, c in columns]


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


@helper
def _sweep(counts: Floats2, reach: float, step: int, near: Floats2, far: Floats2) -> None:
    """At each edge between buckets, the counts on one side under the kernel (1 + u) exp(-u),
    u being the distance in rows over `reach`. `near` sums exp(-u), and `far` sums u exp(-u)."""
    size, width = counts.shape
    edge = 0 if step > 0 else size
    for k in range(width):
        near[edge, k] = far[edge, k] = 0.0
    for _ in range(size):
        bucket, u = min(edge, edge + step), 0.0
        for k in range(width):
            u += counts[bucket, k] / (2 * reach)
        decay = math.exp(-u)
        for k in range(width):  # to the bucket's middle, where its rows lie, and on
            middle = decay * near[edge, k] + counts[bucket, k]
            moment = decay * (far[edge, k] + u * near[edge, k])
            near[edge + step, k] = decay * middle
            far[edge + step, k] = decay * (moment + u * middle)
        edge += step


@helper
def _moments(values: Floats, counts: Floats2, sizes: Floats, sums: Floats) -> tuple[float, float]:
    """Class sizes and sums around the overall mean. Returns that, and the sum of squares."""
    total = mean = squares = 0.0
    for b in range(len(values)):
        for k in range(len(sizes)):
            total, mean = total + counts[b, k], mean + counts[b, k] * (values[b] - values[0])
    mean = values[0] + mean / total if total else 0.0
    for k in range(len(sizes)):
        sizes[k] = sums[k] = 0.0
    for b in range(len(values)):
        for k in range(len(sizes)):
            sizes[k] += counts[b, k]
            sums[k] += counts[b, k] * (values[b] - mean)
            squares += counts[b, k] * (values[b] - mean) ** 2
    return mean, squares


@helper
def _trend(
    x: float,
    taken: float,
    y: int,
    own: float,
    sizes: Floats,
    sums: Floats,
    squares: float,
    prior: float,
    out: Floats2,
) -> None:
    """Normal densities of one variance at x, with `own` rows at `taken` removed from class y."""
    total, centre = -own, -own * taken
    for k in range(len(sizes)):
        total, centre = total + sizes[k], centre + sums[k]
    centre /= total
    spread = within = squares - own * taken**2 - total * centre**2
    for k in range(len(sizes)):
        size = sizes[k] - (own if k == y else 0.0)
        shift = sums[k] - (own * taken if k == y else 0.0) - size * centre
        out[k, 2] = shift / (size + prior)  # the class's mean, shrunk to the overall one
        within -= shift * out[k, 2]
    precision = total / within if total > 0 and spread > ROUNDING * squares else 0.0
    for k in range(len(sizes)):
        evidence = out[k, 2] * (x - centre - out[k, 2] / 2) * precision if precision else 0.0
        out[k, 2] = math.exp(min(max(evidence, -30.0), 30.0))


@kernel
def _ratios(
    levels: Ints,
    y: Ints,
    own: Floats,
    offsets: Longs,
    centres: Floats,
    all_counts: Floats2,
    class_weight: Floats,
    prior: float,
    reach: float,
    sides: Out[Floats3],
    work: Out[Floats2],
    out: Out[Floats3],
) -> None:
    """Levels come column by column, so each column is swept once."""
    inverse, exact, smooth, sizes, sums = work[0], work[1], work[2], work[3], work[4]
    column, mean, squares = -1, 0.0, 0.0
    counts, values = all_counts[:0], centres[:0]
    for i, level in enumerate(levels):
        if level >= 2 * (offsets[column + 1] + column + 1):
            while level >= 2 * (offsets[column + 1] + column + 1):
                column += 1
            counts = all_counts[offsets[column] : offsets[column + 1]]
            values = centres[offsets[column] : offsets[column + 1]]
            _sweep(counts, reach, 1, sides[0], sides[1])
            _sweep(counts, reach, -1, sides[2], sides[3])
            mean, squares = _moments(values, counts, sizes, sums)
        place = level - 2 * (offsets[column] + column)
        if place == 0 or len(values) == 0:
            for k in range(len(exact)):
                out[i, k, 0] = out[i, k, 1] = out[i, k, 2] = 1.0
            continue
        below, above = (place - 1) >> 1, place >> 1  # the edges around this bucket or gap
        weight, before = own[i] if above > below else 0.0, 0.0
        for k in range(len(exact)):
            exact[k] = counts[below, k] if above > below else 0.0
            before += exact[k]
        exact[y[i]] = max(exact[y[i]] - weight, 0.0)
        u = max(before - weight, 0.0) / (2 * reach)
        decay = math.exp(-u)
        for k in range(len(exact)):
            near = sides[0, below, k] + sides[2, above, k]
            far = sides[1, below, k] + sides[3, above, k]
            smooth[k] = exact[k] + decay * ((1 + u) * near + far)
        inverse_shares(class_weight, y[i], weight, inverse)
        shrunk_ratios(exact, inverse, prior, out[i], 0)
        shrunk_ratios(smooth, inverse, prior, out[i], 1)
        x = taken = values[min(below, len(values) - 1)] - mean
        if before - weight <= ROUNDING * before:  # in a gap: halfway between its neighbours
            left = below - 1 if below else min(above, len(values) - 1)
            x = (values[left] + values[above if above < len(values) else left]) / 2 - mean
        _trend(x, taken, y[i], weight, sizes, sums, squares, prior / SHRINKAGE, out[i])
