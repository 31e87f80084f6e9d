"""Weighted sums of 1, x and x², in double-double arithmetic: two floats hold 31 digits.

Centred moments in plain floats add well but cannot give an outlier back: once 1e9 has been mixed
into a variance of 1, that variance is gone. Sums of this precision add and subtract in any order,
need no centring, and ignore zeros, so sparse rows cost only their cells.

sums[class, part, column]: parts 0 to 2 are the three sums, and 3 to 5 their rounding errors.
"""

from typing import Any

import numpy as np

from lidstone.kernels.arrays import LANES, Floats, Floats2, Floats3, Ints, Longs, Out, with_slack
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import (
    fma,
    load,
    load_first,
    prefetch,
    splat,
    store,
    store_first,
    unless_nan,
)


def no_sums(n_classes: int, width: int) -> Floats3:
    """Columns are padded to whole vectors."""
    return with_slack(n_classes, 6, -(-width // LANES) * LANES)[1]


@helper
def _sum(a: Any, b: Any) -> tuple[Any, Any]:
    """a + b, and exactly what rounding took from it."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@helper
def _times(high: Any, low: Any, x: Any) -> tuple[Any, Any]:
    product = high * x
    return product, fma(low, x, fma(high, x, splat(0.0) - product))


@helper
def _add_pair(sums: Floats3, at: int, high: Any, low: Any, count: int) -> None:
    errors = at + 3 * sums.shape[2]
    if count == LANES:
        total, error = _sum(load(sums, at), high)
        store(sums, at, total)
        store(sums, errors, load(sums, errors) + (error + low))
    else:
        total, error = _sum(load_first(sums, at, count), high)
        store_first(sums, at, total, count)
        store_first(sums, errors, load_first(sums, errors, count) + (error + low), count)


@helper
def _add_product(sums: Floats3, at: int, a: Any, b: Any) -> None:
    """`_add_pair` in fewer steps, for a product that is exact or has the sum's sign."""
    before, errors = load(sums, at), at + 3 * sums.shape[2]
    total = fma(a, b, before)
    part = before - total
    store(sums, at, total)
    store(sums, errors, load(sums, errors) + ((before - (total + part)) + fma(a, b, part)))


@helper
def _add_cells(sums: Floats3, k: int, j: int, x: Any, weight: Any, plain: Any, count: int) -> None:
    stride = sums.shape[2]
    at = 6 * k * stride + j
    _add_pair(sums, at, plain, splat(0.0), count)
    high, low = _times(weight, splat(0.0), x)
    _add_pair(sums, at + stride, high, low, count)
    high, low = _times(high, low, x)
    _add_pair(sums, at + 2 * stride, high, low, count)


def count_dense(table: Floats2, y: Ints, weights: Floats, sums: Floats3) -> None:
    many = len(table) > 4 * len(sums)  # enough rows a class to repay a pass over the scratch
    ones = with_slack(len(sums) * sums.shape[2])[1] if many else np.zeros(0)
    _count_dense(table, y, weights, ones, sums)


@kernel
def _count_dense(
    table: Floats2, y: Ints, weights: Floats, ones: Out[Floats], sums: Out[Floats3]
) -> None:
    """Weights of 1 add exactly and multiply nothing, so given room, they are counted apart."""
    width, stride, zero = table.shape[1], sums.shape[2], splat(0.0)
    for row in range(len(table)):
        k, plain = y[row], weights[row] == 1 and len(ones) > 0
        for j in range(0, width, LANES):
            prefetch(table, row * width + j + 512)
            x = load_first(table, row * width + j, width - j)
            weight, x = unless_nan(x, splat(weights[row]), zero), unless_nan(x, x, zero)
            if plain:
                store(ones, k * stride + j, load(ones, k * stride + j) + weight)
                _add_product(sums, (6 * k + 1) * stride + j, weight, x)
                _add_product(sums, (6 * k + 2) * stride + j, x, x)
            else:
                _add_cells(sums, k, j, x, weight, weight, LANES)
    for at in range(0, len(ones), LANES):
        _add_pair(sums, at + 5 * stride * (at // stride), load(ones, at), zero, LANES)


@kernel
def count_sparse(
    offsets: Longs,
    features: Ints,
    values: Floats,
    y: Ints,
    weights: Floats,
    present: Out[Floats3],
    sums: Out[Floats3],
) -> None:
    """`present` is scratch for one column of sums: each class's weight, which zeros have too."""
    zero = splat(0.0)
    for row in range(len(y)):
        weight = splat(weights[row])
        _add_pair(present, 6 * LANES * y[row], weight, zero, LANES)
        for i in range(offsets[row], offsets[row + 1]):
            x = splat(values[i])
            missing = unless_nan(x, zero, zero - weight)
            _add_cells(sums, y[row], features[i], unless_nan(x, x, zero), weight, missing, 1)
    for k in range(len(sums)):
        if present[k, 0, 0]:
            high, low = splat(present[k, 0, 0]), splat(present[k, 3, 0])
            for j in range(0, sums.shape[2], LANES):
                _add_pair(sums, 6 * k * sums.shape[2] + j, high, low, LANES)


@kernel
def add_sums(other: Floats3, sign: float, sums: Out[Floats3]) -> None:
    stride, factor = sums.shape[2], splat(sign)
    for k in range(len(sums)):
        for at in range(6 * k * stride, (6 * k + 3) * stride, LANES):
            errors = at + 3 * stride
            _add_pair(sums, at, factor * load(other, at), factor * load(other, errors), LANES)
            total, error = _sum(load(sums, at), load(sums, errors))
            store(sums, at, total)
            store(sums, errors, error)


@kernel
def scale_sums(factor: float, sums: Out[Floats3]) -> None:
    stride = sums.shape[2]
    for k in range(len(sums)):
        for at in range(6 * k * stride, (6 * k + 3) * stride, LANES):
            high, low = _times(load(sums, at), load(sums, at + 3 * stride), splat(factor))
            store(sums, at, high)
            store(sums, at + 3 * stride, low)


@kernel
def centre(sums: Floats3, out: Out[Floats3]) -> None:
    """out[class, :, column] = the weight, the mean, and the sum of squared distances from it."""
    stride, zero = sums.shape[2], splat(0.0)
    for k in range(len(sums)):
        for j in range(stride):
            weight = sums[k, 0, j] + sums[k, 3, j]
            out[k, 0, j] = weight
            out[k, 1, j] = (sums[k, 1, j] + sums[k, 4, j]) / weight if weight > 0 else 0.0
        for j in range(0, stride, LANES):
            at, to = 6 * k * stride + j, 3 * k * stride + j
            minus = zero - load(out, to + stride)
            # S2 - 2 m S1 + m² S0, as S2 - m (S1 + (S1 - m S0))
            first, first_low = load(sums, at + stride), load(sums, at + 4 * stride)
            high, low = _times(load(sums, at), load(sums, at + 3 * stride), minus)
            residue = (first + high) + (first_low + low)
            high, low = _times(first, first_low + residue, minus)
            squares = (load(sums, at + 2 * stride) + high) + (load(sums, at + 5 * stride) + low)
            store(out, to + 2 * stride, squares)
