"""Finds the crosses of columns that would most improve a model's leave-one-out scores."""

import copy
import itertools
import math
from collections.abc import Sequence

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.families.categorical import read_categories
from lidstone.families.discrete import SHRINKAGE, inverse_shares
from lidstone.families.interactions import (
    MOST_PARTS,
    Axis,
    category_key,
    expected_of,
    fill_cells,
    fill_margins,
    read_bins,
)
from lidstone.families.numeric import measurements
from lidstone.kernels.arrays import Array, Bytes2, Floats, Floats2, Floats3, Ints, Ints2, Longs, Out
from lidstone.kernels.compiler import helper, summing_kernel
from lidstone.kernels.lanes import bits_of
from lidstone.kernels.threads import in_parallel, shares
from lidstone.tuning.constants import MOST_BINS, MOST_GROWN, SCREENING_WORK

Cross = tuple[int, ...]  # indices of columns; the last one is set against the others
_NO_COLUMNS = (-1,) * MOST_PARTS
_SURE = 0.003  # a row whose rivals are less probable than this adds nothing to a slope


class Screen:
    """The sample's columns, strongest first, cut into bins: coarser ones for larger crosses."""

    def __init__(
        self, columns: Sequence[Column], rows: Rows, y: Ints, importance: Floats, n_classes: int
    ) -> None:
        self.y, self.importance, self.n_classes = y, importance, n_classes
        self.budget = SCREENING_WORK // (len(y) * (1 + n_classes // 8) + 2000)
        columns = columns[: math.isqrt(2 * self.budget) + 1]
        cuts = [_cuts(column, rows) for column in columns]
        self.axes = [axes for axes in cuts if all(axis.cuts for axis in axes)]
        self.distinct = list(dict.fromkeys(axis for axes in self.axes for axis in axes))
        self.bins = read_bins(self.distinct, rows)
        self.sizes = np.array([axis.size for axis in self.distinct], np.int64)
        places = {axis: at for at, axis in enumerate(self.distinct)}
        # By column, and the size of the cross less 2. The last line is for no column.
        self._places = np.array(
            [*([places[a] for a in axes] for axes in self.axes), [-1] * (MOST_PARTS - 1)], np.int32
        )

    def among(self, rows: Array) -> "Screen":
        """The same bins, for those of the rows that are marked."""
        part = copy.copy(self)
        part.y, part.importance, part.bins = (
            self.y[rows],
            self.importance[rows],
            self.bins.compress(rows, 1),
        )
        return part

    def axes_of(self, cross: Cross) -> list[Axis]:
        return [self.axes[column][len(cross) - 2] for column in cross]

    def pairs(self) -> list[Cross]:
        return list(itertools.combinations(range(len(self.axes)), 2))

    def grown(self, parents: Sequence[Cross]) -> list[Cross]:
        """Crosses with one more column, from the first parents that the budget allows."""
        children = (
            (*parent, column)
            for parent in parents
            if len(parent) < MOST_PARTS
            for column in range(len(self.axes))
            if column not in parent
        )
        return list(itertools.islice(children, min(self.budget, MOST_GROWN)))

    def score_test(
        self, crosses: Sequence[Cross], proba: Floats2, n_jobs: int | None
    ) -> tuple[Floats, Floats]:
        """For each cross, the score test's z for giving it a weight, and its standard error."""
        padded = itertools.chain.from_iterable(_NO_COLUMNS[len(one) :] + one for one in crosses)
        columns = np.fromiter(padded, np.int64).reshape(-1, MOST_PARTS)
        parts = self._places[columns, (columns >= 0).sum(axis=1, keepdims=True) - 2]
        cells = np.where(parts < 0, 1, self.sizes[parts]).prod(axis=1)
        parts[cells > max(MOST_BINS**2, min(len(self.y) // 4, 4096))] = -1  # too sparse to learn
        most, out = int(cells[parts[:, -1] >= 0].max(initial=1)), np.zeros((len(crosses), 2))
        class_weight = np.bincount(self.y, self.importance, self.n_classes)

        unsure = np.flatnonzero(proba[np.arange(len(proba)), self.y] < 1 - _SURE).astype(np.int32)

        def work(share: Sequence[int]) -> None:
            span = slice(share[0], share[-1] + 1)
            tables = np.empty((4, most + MOST_BINS, self.n_classes))
            scratch = np.empty(len(self.y), np.int32), tables, np.empty((2, self.n_classes))
            rows = self.y, self.importance, proba, unsure, class_weight
            _slopes(self.bins, parts[span], self.sizes, *rows, *scratch, out[span])

        in_parallel(work, shares(range(len(crosses)), n_jobs), n_jobs)
        error = np.sqrt(1 + out[:, 1])
        return out[:, 0] / error, error


def _cuts(column: Column, rows: Rows) -> list[Axis]:
    """The column's axis in crosses of two, of three, and so on."""
    if column.cells == "categories":
        codes, values = read_categories(rows, column)
        sizes: dict[str, int] = {}
        counts = np.bincount(codes, minlength=len(values)).tolist()
        for value, size in zip(values, counts, strict=True):
            if value is not None:
                sizes[value] = sizes.get(value, 0) + size
        common = sorted(sizes, key=lambda value: (-sizes[value], value))[: MOST_BINS - 1]
        keys = dict.fromkeys(category_key(value) for value in common if sizes[value] > 1)
        return [Axis(column, tuple(keys) if len(sizes) > 1 else ())] * (MOST_PARTS - 1)
    numbers = np.sort(measurements(rows, [column])[:, 0])
    numbers = numbers[: np.count_nonzero(numbers == numbers)]
    ends = np.flatnonzero(numbers[1:] > numbers[:-1])  # each value's last place, but the highest's
    axes = []
    for parts in range(2, MOST_PARTS + 1):
        count = min(max(round(len(numbers) ** (1 / (parts + 1))), 3), MOST_BINS)
        chosen = ends
        if len(ends) >= count:
            wanted = np.arange(1, count) * len(numbers) / count - 1
            nearest = np.interp(wanted, ends, np.arange(len(ends))).round().astype(int)
            chosen = ends[np.unique(nearest)]
        cuts = map(_between, numbers[chosen].tolist(), numbers[chosen + 1].tolist())
        axes.append(Axis(column, tuple(cuts)))
    return axes


def _between(low: float, high: float) -> float:
    """A cut that is no row's value, unless two floats leave no room."""
    middle = (low + high) / 2
    return middle if middle < high else low


@helper
def _rough_log(x: float) -> float:
    """To within 0.006, from the float's bits. That is enough to rank crosses, and far quicker."""
    power = (np.int64(bits_of(x)) - (1023 << 52)) * 2.0**-52
    rest = power - np.floor(power)
    return float(power + 0.3466 * rest * (1 - rest)) * math.log(2)


@helper
def _weigh(
    counts: Floats, a: Floats, b: Floats, inverse: Floats, work: Floats, own: Floats, other: Floats
) -> None:
    """A cell's evidence for each class, if a row of that class is left out and if another is."""
    total = expected = 0.0
    for k in range(len(counts)):
        work[k] = expected_of(a[k], b[k], inverse[k], SHRINKAGE)
        total, expected = total + counts[k], expected + work[k]
    for k in range(len(counts) if total > 1 else 0):
        if counts[k]:
            less = expected_of(a[k] - 1, b[k] - 1, inverse[k], SHRINKAGE)
            rest = max(counts[k] - 1, 0.0) * (expected - work[k] + less) / (less * SHRINKAGE)
            own[k] = _rough_log(1 + rest)
            other[k] = _rough_log(1 + counts[k] * expected / (work[k] * SHRINKAGE))


@summing_kernel
def _slopes(
    bins: Bytes2,
    parts: Ints2,
    sizes: Longs,
    y: Ints,
    importance: Floats,
    proba: Floats2,
    unsure: Ints,
    class_weight: Floats,
    cells: Out[Ints],
    tables: Out[Floats3],
    work: Out[Floats2],
    out: Out[Floats2],
) -> None:
    """The slope of the log likelihood in each cross's leave-one-out evidence, and its variance.

    A cell's evidence for a class depends on whether the row left out is of that class, and
    hardly on which other class it is of. So two tables serve all rows.
    """
    counts, margins, own, other = tables[0], tables[1], tables[2], tables[3]
    inverse, ratios, width = work[0], work[1], work.shape[1]
    inverse_shares(class_weight, 0, 0.0, inverse)
    for cross in range(len(parts)):
        if parts[cross, -1] < 0:
            continue
        size, last = 1, sizes[parts[cross, -1]]
        for part in parts[cross]:
            size *= sizes[part] if part >= 0 else 1
        fill_cells(bins, parts[cross], sizes, 0, cells)
        for cell in range(size + 1):
            for k in range(width):
                counts[cell, k] = own[cell, k] = other[cell, k] = 0.0
        for row in range(len(y)):
            cells[row] = cells[row] if cells[row] >= 0 else size
            counts[np.uint64(cells[row]), np.uint64(y[row])] += importance[row]
        fill_margins(counts[:size], last, margins)
        for line in range(size // last):
            for at in range(last):
                cell, a, b = line * last + at, margins[at], margins[last + line]
                _weigh(counts[cell], a, b, inverse, ratios, own[cell], other[cell])
        slope = variance = 0.0
        for i in range(len(unsure)):
            one = np.uint64(unsure[i])
            cell_of, true = np.uint64(cells[one]), np.uint64(y[one])
            mine, mean, square = own[cell_of, true], 0.0, 0.0
            if width == 2:
                gap, p = other[cell_of, np.uint64(1) - true] - mine, proba[one, np.uint64(1) - true]
                mean, square = p * gap, p * gap * gap
            else:
                for k in range(width):
                    gap = other[cell_of, k] - mine if k != y[one] else 0.0
                    mean, square = mean + proba[one, k] * gap, square + proba[one, k] * gap * gap
            slope -= importance[one] * mean
            variance += importance[one] ** 2 * (square - mean * mean)
        out[cross, 0], out[cross, 1] = slope, variance
