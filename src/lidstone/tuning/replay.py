"""Rows made up from the counts, to tune on when the real ones could not teach the head.

Each class's columns start shuffled apart, so every column is as it was counted. Cells are then
swapped between rows for as long as that brings the crosses' tables nearer to the counted ones.
"""

import numpy as np
import polars as pl

from lidstone.columns.frames import FrameRows
from lidstone.columns.rows import Rows
from lidstone.families.axes import MISSING
from lidstone.families.interactions import Interactions
from lidstone.kernels.arrays import (
    Array,
    Bytes2,
    Floats,
    Ints,
    Ints2,
    Longs,
    Out,
    offsets_of,
    owners_of,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.threads import in_parallel
from lidstone.model.model import Model
from lidstone.tuning.constants import REPLAY_WORK


def replayed(model: Model, size: int) -> tuple[Rows, Ints]:
    """About `size` rows of a table that has no text, and their classes."""
    random, statistics = np.random.default_rng(0), model.statistics
    sizes = np.maximum(np.rint(statistics.sizes.mix() * size), 1).astype(int)
    y, columns = owners_of(offsets_of(sizes)), {}
    for family in statistics.primary.values():
        drawn = None
        for slot, column in enumerate(family.columns):
            dtype = pl.Float64 if column.cells in ("numbers", "flags") else pl.String
            if cells := family.cell_counts(slot):
                at = [
                    random.permutation(_in_proportion(*pair))
                    for pair in zip(cells[1].T, sizes, strict=True)
                ]
                columns[column.name] = pl.Series(cells[0], dtype=dtype).gather(np.concatenate(at))
            else:
                drawn = drawn or family.sample(y, model.scorer.alpha, random)
                own = pl.Series(drawn[slot])
                columns[column.name] = own if column.cells == "vector" else own.cast(dtype)
    rows = FrameRows.of_parsed(columns)
    if crosses := statistics.interactions:
        order = _matched(crosses, rows, offsets_of(sizes), model.settings.n_jobs)
        for column, at in zip(crosses.columns, order, strict=True):
            columns[column.name] = columns[column.name].gather(at)
    return FrameRows.of_parsed(columns), y


def _in_proportion(counts: Floats, size: int) -> Array:
    """Each index as often as its share of the counts asks: systematic sampling."""
    ends = np.cumsum(counts)
    found: Array = np.searchsorted(ends[:-1], (np.arange(size) + 0.5) / size * ends[-1])
    return found


def _matched(crosses: Interactions, rows: Rows, starts: Longs, n_jobs: int | None) -> Ints2:
    """For each of the crosses' columns, the row that each row should take its cell from."""
    bins, parts, names = crosses.read(rows)[0], crosses.parts, [c.name for c in crosses.columns]
    homes = np.array([names.index(axis.column.name) for axis in crosses.axes])
    sizes = np.where(parts < 0, 1, crosses.sizes[parts])
    strides = (sizes[:, ::-1].cumprod(axis=1)[:, ::-1] // sizes).astype(np.int32)
    cross, part = np.nonzero(parts >= 0)
    order = np.lexsort((parts[cross, part], homes[parts[cross, part]]))
    members = np.stack([cross, parts[cross, part], strides[cross, part]], 1, dtype=np.int32)[order]
    offsets = offsets_of(np.bincount(homes[members[:, 1]], minlength=len(names)))
    sources = np.tile(np.arange(len(rows), dtype=np.int32), (len(names), 1))
    sweeps = min(max(REPLAY_WORK // (len(rows) * len(members)), 4), 40)

    def work(k: int) -> None:
        span, counts = slice(*starts[k : k + 2]), crosses.counts[:, k]
        own, count = np.ascontiguousarray(bins[:, span].T), span.stop - span.start
        seen = np.add.reduceat(counts, crosses.starts[:-1])  # a late cross has seen fewer rows
        excess = -counts * np.repeat(count / np.maximum(seen, 1e-300), np.diff(crosses.starts))
        random, cells = np.random.default_rng(k), np.zeros((count, len(parts)), np.int32)
        moved = np.ascontiguousarray(sources[:, span])
        partners = random.integers(count, size=sweeps * len(names) + count)
        tables = crosses.starts, (seen > 0).astype(float), excess
        _swap_cells(own, members, offsets, partners, sweeps, *tables, cells, moved)
        sources[:, span] = moved

    in_parallel(work, range(len(starts) - 1), n_jobs)
    return sources


_EMPTY = 1 << 20  # a missing cell adds this to a cell's number, which sends it to level 0


@helper
def _step(at: int, stride: int) -> int:
    return _EMPTY if at == MISSING else at * stride


@helper
def _level(start: int, cell: int) -> np.uint64:
    return np.uint64(start + 1 + cell if cell < _EMPTY else start)


@kernel
def _swap_cells(
    bins: Out[Bytes2],
    members: Ints2,
    offsets: Longs,
    partners: Longs,
    sweeps: int,
    starts: Longs,
    usable: Floats,
    excess: Out[Floats],
    cells: Out[Ints2],
    sources: Out[Ints2],
) -> None:
    """Lowers the sum of squares of `excess`: the rows in each cell, less those counted there.

    A column's members are each cross that it is in, with its axis and stride there.
    """
    rows, width = len(bins), len(offsets) - 1
    for row in range(rows):
        for m in range(len(members)):
            cells[row, members[m, 0]] += _step(bins[row, members[m, 1]], members[m, 2])
        for cross in range(cells.shape[1]):
            excess[_level(starts[cross], cells[row, cross])] += 1
    for turn in range(sweeps * width):
        j = turn % width
        own = members[offsets[j] : offsets[j + 1]]
        for a in range(rows):
            b, differ = partners[turn + a], False
            for m in (0, len(own) // 2, len(own) - 1):  # a quick look at some of its axes
                differ |= bins[a, own[m, 1]] != bins[b, own[m, 1]]
            gain = 0.0
            for m in range(len(own) if differ else 0):
                cross, axis, stride = own[m, 0], own[m, 1], own[m, 2]
                shift, start = (
                    _step(bins[b, axis], stride) - _step(bins[a, axis], stride),
                    starts[cross],
                )
                x, z = _level(start, cells[a, cross]), _level(start, cells[b, cross])
                new_x, new_z = (
                    _level(start, cells[a, cross] + shift),
                    _level(start, cells[b, cross] - shift),
                )
                change = excess[x] + excess[z] - excess[new_x] - excess[new_z] - 2
                gain += usable[cross] * change * ((new_x != x) & (new_x != z))
            if differ and gain >= 0:
                for m in range(len(own)):
                    cross, axis, stride = own[m, 0], own[m, 1], own[m, 2]
                    shift = _step(bins[b, axis], stride) - _step(bins[a, axis], stride)
                    for row, by in ((a, shift), (b, -shift)):
                        excess[_level(starts[cross], cells[row, cross])] -= 1
                        cells[row, cross] += by
                        excess[_level(starts[cross], cells[row, cross])] += 1
                sources[j, a], sources[j, b] = sources[j, b], sources[j, a]
                _swap_bins(bins, own, a, b)


@helper
def _swap_bins(bins: Bytes2, members: Ints2, a: int, b: int) -> None:
    """Each axis once, though several crosses have it. They are listed by axis."""
    for m in range(len(members)):
        if m == 0 or members[m, 1] != members[m - 1, 1]:
            axis = members[m, 1]
            bins[a, axis], bins[b, axis] = bins[b, axis], bins[a, axis]
