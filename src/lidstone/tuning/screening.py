"""Finds the crosses of columns that would most improve a model's leave-one-out scores."""

import copy
import itertools
import math
from collections.abc import Sequence

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.families.axes import Axis, category_key, read_bins
from lidstone.families.categorical import read_categories
from lidstone.families.discrete import SHRINKAGE, inverse_shares
from lidstone.families.interactions import MOST_PARTS, expected_of, fill_cells, fill_margins
from lidstone.families.numeric import measurements
from lidstone.kernels.arrays import (
    LANES,
    Array,
    Bytes2,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    Out,
    padded,
    with_slack,
)
from lidstone.kernels.compiler import helper, summing_kernel
from lidstone.kernels.lanes import bits_of, load, splat, store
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

    def among(self, rows: Array) -> Screen:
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
        flat = itertools.chain.from_iterable(_NO_COLUMNS[len(one) :] + one for one in crosses)
        columns = np.fromiter(flat, np.int64).reshape(-1, MOST_PARTS)
        parts = self._places[columns, (columns >= 0).sum(axis=1, keepdims=True) - 2]
        cells = np.where(parts < 0, 1, self.sizes[parts]).prod(axis=1)
        parts[cells > max(MOST_BINS**2, min(len(self.y) // 4, 4096))] = -1  # too sparse to learn
        most, out = int(cells[parts[:, -1] >= 0].max(initial=1)), np.zeros((len(crosses), 2))
        class_weight = np.bincount(self.y, self.importance, self.n_classes)

        wrong, weight = 1 - proba[np.arange(len(proba)), self.y], self.importance
        unsure = np.flatnonzero(wrong > _SURE).astype(np.int32)
        amounts = padded(np.stack([weight, weight * wrong, weight**2 * wrong * (1 - wrong)], 1))

        def work(share: Sequence[int]) -> None:
            span = slice(share[0], share[-1] + 1)
            tables = np.empty((2, most + MOST_BINS, self.n_classes))
            scratch = (
                np.empty(len(self.y), np.int32),
                tables,
                np.empty((4, tables[0].size)),
                np.empty(self.n_classes),
            )
            rows = self.y, self.importance, proba, unsure, amounts, class_weight
            _slopes(
                self.bins,
                parts[span],
                self.sizes,
                *rows,
                *scratch,
                with_slack(2 * most + 2, LANES)[1],
                out[span],
            )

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
        cuts = map(_between, numbers[chosen].tolist(), numbers[chosen + 1].tolist(), strict=True)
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
def _weigh(counts: Floats2, margins: Floats2, last: int, inverse: Floats, out: Floats2) -> None:
    """By cell and class, the evidence if a row of that class is left out, and if another is.

    They go into the first two lines of `out`. Divisions come last, where they are vectorised.
    """
    own, other, own_below, other_below, width = out[0], out[1], out[2], out[3], len(inverse)
    for cell in range(len(counts)):
        line = int((cell + 0.5) * (1 / last))
        a, b, total, expected = margins[cell - line * last], margins[last + line], 0.0, 0.0
        for k in range(width):
            usual = other_below[np.uint64(cell * width + k)] = expected_of(
                a[k], b[k], inverse[k], SHRINKAGE
            )
            total, expected = total + counts[cell, k], expected + usual
        for k in range(width):
            at, count = np.uint64(cell * width + k), counts[cell, k] * (total > 1)
            own_below[at] = less = expected_of(a[k] - 1, b[k] - 1, inverse[k], SHRINKAGE)
            own[at], other[at] = (
                max(count - 1, 0.0) * (expected - other_below[at] + less),
                count * expected,
            )
    for evidence, below in ((own, own_below), (other, other_below)):
        for i in range(len(counts) * width):
            evidence[i] = _rough_log(1 + evidence[i] / (below[i] * SHRINKAGE + 1e-300))
        for k in range(width):
            evidence[len(counts) * width + k] = 0.0  # for rows with an empty cell


@summing_kernel
def _slopes(
    bins: Bytes2,
    parts: Ints2,
    sizes: Longs,
    y: Ints,
    importance: Floats,
    proba: Floats2,
    unsure: Ints,
    amounts: Floats,
    class_weight: Floats,
    cells: Out[Ints],
    tables: Out[Floats3],
    evidence: Out[Floats2],
    inverse: Out[Floats],
    sums: Out[Floats2],
    out: Out[Floats2],
) -> None:
    """The slope of the log likelihood in each cross's leave-one-out evidence, and its variance.

    A cell's evidence for a class depends on whether the row left out is of that class, and
    hardly on which other class it is of. So two tables serve all rows.
    """
    counts, margins, own, other, width = (
        tables[0],
        tables[1],
        evidence[0],
        evidence[1],
        len(inverse),
    )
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
                counts[cell, k] = 0.0
        if width == 2:
            _sum_by_cell(cells, size, y, amounts, sums, counts)
        for row in range(0 if width == 2 else len(y)):
            cells[row] = cells[row] if cells[row] >= 0 else size
            counts[np.uint64(cells[row]), np.uint64(y[row])] += importance[row]
        fill_margins(counts[:size], last, margins)
        _weigh(counts[:size], margins, last, inverse, evidence)
        slope = variance = 0.0
        for at in range(2 * size if width == 2 else 0):
            gap = other[at ^ 1] - own[at]
            slope, variance = slope - sums[at, 1] * gap, variance + sums[at, 2] * gap * gap
        for i in range(0 if width == 2 else len(unsure)):
            one = np.uint64(unsure[i])
            first = cells[one] * width
            mine, mean, square = own[np.uint64(first + y[one])], 0.0, 0.0
            for k in range(width):
                gap = other[np.uint64(first + k)] - mine if k != y[one] else 0.0
                mean, square = mean + proba[one, k] * gap, square + proba[one, k] * gap * gap
            slope -= importance[one] * mean
            variance += importance[one] ** 2 * (square - mean * mean)
        out[cross, 0], out[cross, 1] = slope, variance


@helper
def _sum_by_cell(
    cells: Ints, size: int, y: Ints, amounts: Floats, sums: Floats2, counts: Floats2
) -> None:
    """With two classes, all that the test needs of the rows adds up by cell and class."""
    for at in range(2 * size + 2):
        store(sums, at * LANES, splat(0.0))
    for row in range(len(y)):
        at = (2 * (cells[row] if cells[row] >= 0 else size) + y[row]) * LANES
        store(sums, at, load(sums, at) + load(amounts, 3 * row))
    for at in range(2 * size):
        counts[at >> 1, at & 1] = sums[at, 0]
