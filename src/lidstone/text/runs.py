"""The kernels that read and write a tally's runs of cells.

Each feature owns a run of cells, sorted by class. A run that outgrows its room moves to the end
with twice as much, so adding costs the same in a large model as in a small one. A run that covers
enough of the classes is filled out to all of them, which lets kernels read it as a vector.
"""

import numpy as np

from lidstone.kernels.arrays import LANES, Array, Floats, Ints, Ints2, Longs, Out, Shorts
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import prefetch
from lidstone.kernels.rounding import inlined_residue

_LARGE = 1 << 18  # features, whose runs no longer stay in the cache


@helper
def look_ahead(ids: Ints, i: int, runs: Ints2, classes: Array, counts: Floats) -> None:
    """For texts, whose features recur: fetching pays if the tally is too large for the cache."""
    if len(runs) > _LARGE:
        _fetch_later(ids, i, runs, classes, counts)


@helper
def _fetch_later(ids: Ints, i: int, runs: Ints2, classes: Array, counts: Floats) -> None:
    prefetch(runs, 2 * ids[np.uint64(min(i + 24, len(ids) - 1))] + 2)
    start = runs[np.uint64(ids[np.uint64(min(i + 12, len(ids) - 1))] + 1), 0]
    prefetch(counts, start)
    prefetch(classes, start)


@helper
def run_of(runs: Ints2, feature: int) -> tuple[int, int]:
    row = np.uint64(feature + 1)
    return np.int64(runs[row, 0]), np.int64(runs[row, 1])  # type: ignore[return-value]


@helper
def sum_of(counts: Floats, start: int, size: int) -> float:
    total = 0.0
    for cell in range(start, start + size):
        total += counts[np.uint64(cell)]
    return total


@helper
def _search(classes: Shorts, start: int, size: int, k: int) -> int:
    """The first cell of the run whose class is at least k."""
    while size > 0:
        half = size >> 1
        below = classes[np.uint64(start + half)] < k
        start, size = (start + half + 1, size - half - 1) if below else (start, half)
    return start


@helper
def find_cell(classes: Shorts, start: int, size: int, k: int, width: int) -> int:
    """The run's cell for class k, or -1."""
    if size == width:
        return start + k
    cell = _search(classes, start, size, k)
    return cell if cell < start + size and classes[np.uint64(cell)] == k else -1


@helper
def count_in(classes: Shorts, counts: Floats, start: int, size: int, k: int, width: int) -> float:
    cell = find_cell(classes, start, size, k, width)
    return counts[cell] if cell >= 0 else 0.0


@helper
def _wanted(need: int, width: int, fill: int) -> int:
    return width if fill * need >= width else need


@helper
def _move(
    runs: Ints2, classes: Shorts, counts: Floats, feature: int, need: int, width: int, used: int
) -> int:
    """Give the feature a run at the end with room for `need` cells. Returns the new end."""
    start, size = run_of(runs, feature)
    runs[feature + 1, 0] = used
    if need == width:
        for k in range(width):
            classes[used + k] = k
        for cell in range(start, start + size):
            counts[used + classes[cell]] = counts[cell]
        runs[feature + 1, 1] = width
        return used + width
    for i in range(size):
        classes[used + i], counts[used + i] = classes[start + i], counts[start + i]
    room = 1
    while room < need:
        room *= 2
    return used + room


@helper
def _insert(runs: Ints2, classes: Shorts, counts: Floats, feature: int, k: int, width: int) -> int:
    """The feature's cell for class k, made if need be. The run has room for it."""
    start, size = run_of(runs, feature)
    if size == width:
        return start + k
    cell = start + size
    while cell > start and classes[cell - 1] > k:
        classes[cell], counts[cell] = classes[cell - 1], counts[cell - 1]
        cell -= 1
    classes[cell], counts[cell] = k, 0.0
    runs[feature + 1, 1] = size + 1
    return cell


@kernel
def count_full(
    offsets: Longs,
    ids: Ints,
    y: Ints,
    amounts: Floats,
    runs: Ints2,
    counts: Out[Floats],
    totals: Out[Floats],
    rest_offsets: Out[Longs],
    rest: Out[Ints],
) -> int:
    """Count the features whose runs are full, with no branch, and list the others."""
    width, size, spare = len(totals), 0, len(counts) - 1
    rest_offsets[0] = 0
    for row in range(len(y)):
        k, amount, before = y[row], amounts[row], size
        for i in range(offsets[row], offsets[row + 1]):
            look_ahead(ids, i, runs, counts, counts)
            feature = ids[np.uint64(i)]
            start, length = run_of(runs, feature)
            counts[np.uint64(start + k if length == width else spare)] += amount
            rest[np.uint64(size)] = feature
            size += length != width
        rest_offsets[row + 1] = size
        totals[k] += amount * (offsets[row + 1] - offsets[row] - (size - before))
    counts[spare] = 0
    return size


@kernel
def count_cells(
    offsets: Longs,
    ids: Ints,
    y: Ints,
    amounts: Floats,
    done: int,
    runs: Out[Ints2],
    classes: Out[Shorts],
    counts: Out[Floats],
    totals: Out[Floats],
    fill: int,
    used: int,
) -> tuple[int, int, int]:
    width, new = len(totals), 0
    for row in range(len(y)):
        k, amount, first = y[row], amounts[row], max(offsets[row], done)
        if amount == 0:
            continue
        for i in range(first, offsets[row + 1]):
            look_ahead(ids, i, runs, classes, counts)
            feature = ids[np.uint64(i)]
            start, size = run_of(runs, feature)
            cell = find_cell(classes, start, size, k, width)
            if cell < 0:
                if size & (size - 1) == 0:  # room comes in powers of two
                    if used + 2 * width + LANES > len(counts):
                        totals[k] += amount * (i - first)
                        return i, used, new
                    used = _move(
                        runs, classes, counts, feature, _wanted(size + 1, width, fill), width, used
                    )
                cell = _insert(runs, classes, counts, feature, k, width)
                new += size == 0
            counts[np.uint64(cell)] += amount
        totals[k] += amount * max(offsets[row + 1] - first, 0)
    return len(ids), used, new


@kernel
def add_cells(
    ids: Ints,
    offsets: Longs,
    their_classes: Shorts,
    their_counts: Floats,
    done: int,
    runs: Out[Ints2],
    classes: Out[Shorts],
    counts: Out[Floats],
    totals: Out[Floats],
    fill: int,
    used: int,
) -> tuple[int, int, int]:
    width, new = len(totals), 0
    for i in range(done, len(ids)):
        _fetch_later(ids, i, runs, classes, counts)
        start, size = run_of(runs, ids[i])
        need = size
        for j in range(offsets[i], offsets[i + 1]):
            if their_counts[j] > 0:
                need += find_cell(classes, start, size, their_classes[j], width) < 0
        need = min(need, width)
        if need > size:
            if used + 2 * width + LANES > len(counts):
                return i, used, new
            if size == 0 or (need - 1) ^ (size - 1) > size - 1:  # past a power of two
                used = _move(runs, classes, counts, ids[i], _wanted(need, width, fill), width, used)
            new += size == 0
        for j in range(offsets[i], offsets[i + 1]):
            if their_counts[j] > 0:
                k = their_classes[j]
                start, size = run_of(runs, ids[i])
                cell = find_cell(classes, start, size, k, width)
                if cell < 0:
                    cell = _insert(runs, classes, counts, ids[i], k, width)
                counts[cell] += their_counts[j]
                totals[k] += their_counts[j]
    return len(ids), used, new


@kernel
def subtract_cells(
    ids: Ints,
    offsets: Longs,
    their_classes: Shorts,
    their_counts: Floats,
    runs: Out[Ints2],
    classes: Shorts,
    counts: Out[Floats],
    totals: Out[Floats],
) -> int:
    emptied = 0
    for i in range(len(ids)):
        start, size = run_of(runs, ids[i])
        for j in range(offsets[i], offsets[i + 1]):
            k = their_classes[j]
            cell = find_cell(classes, start, size, k, len(totals))
            if cell >= 0:
                left = counts[cell] - their_counts[j]
                left = left if left > inlined_residue(counts[cell]) else 0.0
                total = totals[k] - (counts[cell] - left)
                counts[cell], totals[k] = left, total if total > inlined_residue(totals[k]) else 0.0
        if size and sum_of(counts, start, size) == 0:
            runs[ids[i] + 1, 1] = 0
            emptied += 1
    return emptied


@kernel
def get_cells(
    ids: Ints,
    wanted: Shorts,
    runs: Ints2,
    classes: Shorts,
    counts: Floats,
    width: int,
    out: Out[Floats],
) -> None:
    for i in range(len(ids)):
        start, size = run_of(runs, ids[i])
        out[i] = count_in(classes, counts, start, size, wanted[i], width)


@kernel
def gather_cells(
    ids: Ints,
    runs: Ints2,
    classes: Shorts,
    counts: Floats,
    offsets: Out[Longs],
    out_classes: Out[Shorts],
    out_counts: Out[Floats],
) -> int:
    written = offsets[0] = 0
    for i in range(len(ids)):
        _fetch_later(ids, i, runs, classes, counts)
        start, size = run_of(runs, ids[i])
        for cell in range(start, start + size):
            at, count = np.uint64(written), counts[np.uint64(cell)]
            out_classes[at], out_counts[at] = classes[np.uint64(cell)], count
            written += count > 0
        offsets[i + 1] = written
    return written


@kernel
def sum_runs(ids: Ints, runs: Ints2, counts: Floats, out: Out[Floats]) -> None:
    for i in range(len(ids)):
        start, size = run_of(runs, ids[i])
        out[i] = sum_of(counts, start, size)


@kernel
def count_known(
    offsets: Longs,
    ids: Ints,
    wanted: Ints,
    y: Ints,
    own: Floats,
    runs: Ints2,
    classes: Shorts,
    counts: Floats,
    width: int,
    out: Out[Floats],
) -> None:
    """A row's features that class wanted[row] has had, plus half of those that any class has.

    The row's own amount, which it added under class y[row], does not count.
    """
    for row in range(len(out)):
        k, known = wanted[row], 0.0
        mine = own[row] * (y[row] == k)
        for i in range(offsets[row], offsets[row + 1]):
            look_ahead(ids, i, runs, classes, counts)
            start, size = run_of(runs, ids[np.uint64(i)])
            count = count_in(classes, counts, start, size, k, width)
            known += count > mine
            known += 0.5 * (count > own[row] or sum_of(counts, start, size) > own[row])
        out[row] = known
