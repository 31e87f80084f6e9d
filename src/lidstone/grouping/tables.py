"""Rows of a table that belong together: copies, near copies, and rows with one fingerprint."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.inference import ID_NAME
from lidstone.corpus.keys import scrambled, vector_keys
from lidstone.corpus.sample import Sample
from lidstone.families.categorical import read_categories
from lidstone.families.numeric import measurements
from lidstone.grouping.links import components, pairs_of, tell_more
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Ints2, Out, Singles2
from lidstone.kernels.compiler import summing_kernel
from lidstone.kernels.threads import in_parallel, shares
from lidstone.model.plan import Plan
from lidstone.model.repeats import CHANCE, FEW, PRECISE

_NEIGHBOURS = 48  # so that many rows can be one group
_GAP = 1.5  # a row's mates are this many times nearer than any other row
_PROBES, _MOST_COLUMNS = 200, 64


def cells_of(sample: Sample, columns: Sequence[Column]) -> Floats2:
    """By column and row, a number for each cell, the same for equal cells. NaN if it is empty."""
    cells = np.empty((len(columns), len(sample)))
    numeric = [j for j, column in enumerate(columns) if column.cells in ("numbers", "flags")]
    if numeric:
        cells[numeric] = measurements(sample.rows, [columns[j] for j in numeric]).T
    for j, column in enumerate(columns):
        if column.cells in ("text", "vector"):
            is_text = column.cells == "text"
            keys = sample.rows.texts(column).keys() if is_text else vector_keys(sample.rows, column)
            cells[j] = np.where(keys, keys >> np.uint64(11), np.nan)
        elif column.cells == "categories":
            codes, values = read_categories(sample.rows, column)
            ranks = {value: rank for rank, value in enumerate(sorted(filter(None, set(values))))}
            cells[j] = np.array([ranks.get(value or "", np.nan) for value in values])[codes]
    return cells


def with_repeats_apart(sample: Sample, plan: Plan, size: int) -> Sample:
    """The sample with equal rows as separate observations, where they could recur by chance."""
    if plan.text_like or plan.is_matrix or sample.named:
        return sample
    groups = sample.group_numbers
    rows = np.bincount(groups, sample.copies)
    if rows.max() <= 1:
        return sample
    apart = rows[groups] > 1
    # True copies have one label.
    most = np.zeros(len(rows))
    np.maximum.at(most, groups, sample.copies)
    if len(rows) >= FEW and (most - 1).sum() >= 0.9 * (rows - 1).sum():
        drawn = sample.copies.sum() * 2.0**64 / (sample.bounds.min() + 1.0)
        apart &= _surprise(cells_of(sample, plan.used)) < math.log(drawn / np.median(rows)) + CHANCE
    if not apart.any():
        return sample
    # Systematic resampling, if there is no room for all.
    wanted = np.where(apart, sample.copies, 1.0)
    ends = np.rint(np.cumsum(wanted) * min(size / wanted.sum(), 1.0)).astype(int)
    times = np.diff(ends, prepend=0)
    firsts = np.unique(sample.y, return_index=True)[1]
    times[firsts] = np.maximum(times[firsts], 1)  # no class is lost
    at = np.repeat(np.arange(len(sample)), times)
    again, salts = sample.take(at), (np.arange(len(at)) + 1).astype(np.uint64) * apart[at]
    weights, copies = again.weights / wanted[at], again.copies / wanted[at]
    return replace(again, groups=again.groups + scrambled(salts, 4), weights=weights, copies=copies)


def _surprise(cells: Floats2) -> Floats:
    """How unlikely each of these different rows is, in nats, if its cells were independent."""
    surprise = np.zeros(cells.shape[1])
    for values in cells:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        precise = np.abs(values * 1000 - np.rint(values * 1000)) > 0.01  # so rarer than it looks
        surprise += np.log(len(values) / counts[places]) + PRECISE * (
            precise & (counts[places] == 1)
        )
    return surprise


def subjects(cells: Floats2, columns: Sequence[Column], y: Ints) -> Iterator[tuple[str, Ints]]:
    """Columns whose exact value marks a few rows as one subject's, and the groups that they make.

    A category, such as a shop, may recur in new rows. It counts only if it is named as an
    identifier is, or if other columns keep their value with it, as a patient's sex and age do.
    """
    size, ordered = len(y), np.sort(cells, axis=1)
    repeats = (ordered[:, 1:] == ordered[:, :-1]).sum(axis=1)
    different = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + 1
    for j in np.flatnonzero((different >= max(FEW, size / 100)) & (10 * repeats > size)).tolist():
        _, places, counts = np.unique(
            cells[j], return_inverse=True, return_counts=True, equal_nan=False
        )
        few = counts[places] <= max(_NEIGHBOURS, size / 100)
        rows, mates, others = pairs_of(np.where(few, cells[j], np.nan))
        if (
            columns[j].cells in ("text", "vector")
            or 10 * len(rows) <= size
            or few.mean() < 0.5  # only the tails of a measurement
            or not tell_more(y, rows, mates, others)
        ):
            continue
        same, by_chance = (
            (cells[:, rows] == cells[:, side]).mean(axis=1) for side in (mates, others)
        )
        constant = np.count_nonzero((same > 0.95) & (by_chance < 0.8)) - 1
        if columns[j].cells != "categories" or constant >= 2 or ID_NAME.search(columns[j].name):
            yield columns[j].name, components(size, rows, mates)


def near_rows(
    cells: Floats2, columns: Sequence[Column], y: Ints, n_jobs: int | None
) -> Ints | None:
    """Groups of rows that lie far closer to each other than to any other row, if that matters."""
    size, step = len(y), -(-len(columns) // _MOST_COLUMNS)
    if size < 2 * _NEIGHBOURS:
        return None
    points = np.empty(cells[::step].shape, np.float32)
    for values, column, out in zip(cells[::step], columns[::step], points, strict=True):
        there = values[values == values]
        centre, spread = (there.mean(), there.std() or 1.0) if len(there) else (0.0, 1.0)
        out[:] = (values - centre) / (spread if column.cells in ("numbers", "flags") else 0.1)
    np.nan_to_num(points, copy=False, nan=1e6)

    def links(rows: Array) -> tuple[Array, Ints2, Array]:
        nearest, counts = (
            np.empty((len(rows), _NEIGHBOURS), np.int32),
            np.empty(len(rows), np.int32),
        )

        def work(share: Sequence[int]) -> None:
            part, scratch = slice(share[0], share[-1] + 1), np.empty((2, size), np.float32)
            _nearest(points, rows[part], scratch, nearest[part], counts[part])

        in_parallel(
            work, shares(range(len(rows)), n_jobs if len(rows) * points.size > 1e7 else 1), n_jobs
        )
        return rows[counts > 0], nearest[counts > 0], counts[counts > 0]

    # A few rows show whether a search of all is worth its cost. Half a class is no group.
    rows, nearest, counts = links(np.arange(0, size, max(size // _PROBES, 1), dtype=np.int32))
    at = np.flatnonzero(np.bincount(y)[y[rows]] > 2 * (counts + 1))
    last, beyond = nearest[at, counts[at] - 1], nearest[at, counts[at]]
    if len(at) < _PROBES // 8 or not tell_more(y, rows[at], last, beyond):
        return None
    rows, nearest, counts = links(np.arange(size, dtype=np.int32))
    a, b = (
        np.repeat(rows, counts).astype(np.int64),
        nearest[np.arange(_NEIGHBOURS) < counts[:, None]].astype(np.int64),
    )
    mutual = np.isin(a * size + b, b * size + a)
    return components(size, a[mutual], b[mutual])


@summing_kernel
def _nearest(
    points: Singles2, rows: Ints, scratch: Out[Singles2], nearest: Out[Ints2], counts: Out[Ints]
) -> None:
    """Each row's nearest others, and how many of them come before a wide gap in distance."""
    squares, best, last = scratch[0], scratch[1], nearest.shape[1] - 1
    for i, row in enumerate(rows):
        for other in range(len(squares)):
            squares[other] = 0
        for column in range(len(points)):
            values, own = points[column], points[column, row]
            for other in range(len(squares)):  # no one column can set two rows far apart
                difference = values[other] - own
                squares[other] += min(difference * difference, np.float32(4))
        squares[row] = np.inf
        # Counting is vectorised, so a bound is first narrowed until few rows lie within it.
        low, high = np.float32(0), np.float32(4 * len(points) + 1)
        for _ in range(10):
            middle, within = (low + high) / np.float32(2), np.int32(0)
            for other in range(len(squares)):
                within = np.int32(within + (squares[other] < middle))
            low, high = (low, middle) if within > last else (middle, high)
            if last < within < 2 * last:
                break
        for at in range(last + 1):
            best[at] = high
        for other in range(len(squares)):
            if squares[other] < best[last]:
                at = last
                while at and best[at - 1] > squares[other]:
                    best[at], nearest[i, at] = best[at - 1], nearest[i, at - 1]
                    at -= 1
                best[at], nearest[i, at] = squares[other], other
        counts[i] = 0
        for at in range(last):
            if best[at + 1] > _GAP**2 * best[at]:
                counts[i] = at + 1
