"""Rows times a table of evidence: the loops that turn features into class scores.

A table is flat, one row of `out.shape[1]` numbers per feature, with slack at its end.
"""

from typing import Any

import numpy as np

from lidstone.kernels.arrays import LANES, Array, Floats, Floats2, Ints, Ints2, Longs, Out
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import fma, load, load_first, prefetch, splat, store_first


@helper
def add_to_row(out: Floats2, row: int, start: int, value: Any) -> None:
    """Add lanes to out[row, start:], dropping those past the row's end."""
    at, count = row * out.shape[1] + start, out.shape[1] - start
    if count > 0:
        store_first(out, at, load_first(out, at, count) + value, count)


@helper
def _add_features(
    features: Array, values: Any, start: int, stop: int, table: Floats, out: Floats2, row: int
) -> None:
    width = out.shape[1]
    for block in range(0, width, 4 * LANES):
        a = b = c = d = splat(0.0)
        reach = min(width - block, 4 * LANES) - 1
        for i in range(start, stop):
            at, value = features[np.uint64(i)] * width + block, splat(1.0)
            if values is not None:  # sparse rows: their tables are too large for the cache
                value = splat(values[np.uint64(i)])
                ahead = features[np.uint64(min(i + 32, len(features) - 1))] * width + block
                prefetch(table, ahead)
                prefetch(table, ahead + reach // 3)
                prefetch(table, ahead + 2 * reach // 3)
                prefetch(table, ahead + reach)
            a = fma(value, load(table, at), a)
            if block + LANES < width:
                b = fma(value, load(table, at + LANES), b)
                if block + 2 * LANES < width:
                    c = fma(value, load(table, at + 2 * LANES), c)
                    if block + 3 * LANES < width:
                        d = fma(value, load(table, at + 3 * LANES), d)
        add_to_row(out, row, block, a)
        add_to_row(out, row, block + LANES, b)
        add_to_row(out, row, block + 2 * LANES, c)
        add_to_row(out, row, block + 3 * LANES, d)


@kernel
def fill_rows(values: Floats, out: Out[Floats2]) -> None:
    for row in range(len(out)):
        for start in range(0, len(values), LANES):
            count = len(values) - start
            store_first(out, row * len(values) + start, load_first(values, start, count), count)


@kernel
def add_sparse(
    offsets: Longs, features: Ints, values: Floats, table: Floats, out: Out[Floats2]
) -> None:
    """out += CSR rows @ table."""
    for row in range(len(out)):
        _add_features(features, values, offsets[row], offsets[row + 1], table, out, row)


@kernel
def add_levels(levels: Ints2, table: Floats, out: Out[Floats2]) -> None:
    """out[row] += the table's rows that levels[row] names."""
    for row in range(len(out)):
        if out.shape[1] == 2:  # a whole vector would mostly straddle two cache lines
            first = second = 0.0
            for level in levels[row]:
                first = first + table[np.uint64(2 * level)]
                second = second + table[np.uint64(2 * level + 1)]
            out[row, 0], out[row, 1] = out[row, 0] + first, out[row, 1] + second
        else:
            _add_features(levels[row], None, 0, levels.shape[1], table, out, row)


@kernel
def add_dense(left: Floats2, transpose: bool, table: Floats, out: Out[Floats2]) -> None:
    """out += left @ table. Unlike BLAS, it brings no threads of its own.

    With `transpose` it is left.T @ table, taken as symmetric: only the upper triangle is right.
    """
    rows, width = out.shape
    depth = left.shape[0 if transpose else 1]
    for first in range(0, depth, 256):  # a panel of the table stays in the cache
        for block in range(0, width, 2 * LANES):
            second = LANES if block + LANES < width else 0
            for r0 in range(0, min(rows, block + 2 * LANES) if transpose else rows, 4):
                r1, r2, r3 = min(r0 + 1, rows - 1), min(r0 + 2, rows - 1), min(r0 + 3, rows - 1)
                a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
                for j in range(first, min(first + 256, depth)):
                    a, b = load(table, j * width + block), load(table, j * width + block + second)
                    x0, x1 = _cell(left, transpose, r0, j), _cell(left, transpose, r1, j)
                    x2, x3 = _cell(left, transpose, r2, j), _cell(left, transpose, r3, j)
                    a0, a1, a2, a3 = fma(x0, a, a0), fma(x1, a, a1), fma(x2, a, a2), fma(x3, a, a3)
                    b0, b1, b2, b3 = fma(x0, b, b0), fma(x1, b, b1), fma(x2, b, b2), fma(x3, b, b3)
                add_to_rows(out, r0, block, a0, a1, a2, a3)
                add_to_rows(out, r0, block + LANES, b0, b1, b2, b3)


@helper
def add_to_rows(out: Floats2, row: int, start: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """`add_to_row` for four rows in turn, dropping those past the last."""
    add_to_row(out, row, start, a)
    if row + 1 < len(out):
        add_to_row(out, row + 1, start, b)
    if row + 2 < len(out):
        add_to_row(out, row + 2, start, c)
    if row + 3 < len(out):
        add_to_row(out, row + 3, start, d)


@helper
def _cell(left: Floats2, transpose: bool, row: int, column: int) -> Any:
    i, j = np.uint64(row), np.uint64(column)
    return splat(left[j, i] if transpose else left[i, j])
