"""Multinomial evidence straight from a tally, so that an update leaves nothing to derive.

A sum of logarithms is the logarithm of a product. The kernels multiply, and take one logarithm
per row and class. Every factor is 1 for a class that lacks the feature, so only cells are visited.
"""

import math

import numpy as np

from lidstone.kernels.arrays import (
    LANES,
    Floats,
    Floats2,
    Ints,
    Ints2,
    Longs,
    Out,
    Shorts,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import bits_of, float_of, fma, load, splat, store
from lidstone.text.tally import run_of

_LOG_2 = math.log(2)


@helper
def split_exponent(product: float) -> tuple[float, float]:
    """A number between 1 and 2, and a power of 2: how a product is kept from overflowing."""
    bits = bits_of(product)
    exponent = float(np.int64(bits >> np.uint64(52)) - 1023)
    return float_of(bits & np.uint64(2**52 - 1) | np.uint64(1023 << 52)), exponent


@helper
def log_of(product: float, exponent: float) -> float:
    return exponent * _LOG_2 + (math.log(product) if product != 1 else 0.0)


@kernel
def add_multinomial(
    offsets: Longs,
    ids: Ints,
    runs: Ints2,
    classes: Shorts,
    counts: Floats,
    totals: Floats,
    live: int,
    alpha: float,
    work: Out[Floats2],
    out: Out[Floats2],
) -> None:
    """out[row, k] += the sum of log((count + alpha) / (totals[k] + alpha live)) over known ids."""
    width, inverse, largest = len(totals), 1 / alpha, 0.0
    full, partial, exponents, absent = work[0], work[1], work[2], work[3]
    for k in range(width):
        absent[k] = -math.log(totals[k] * inverse + max(live, 1))
        largest = max(largest, totals[k])
    batch = max(1, int(700 / math.log(2 + largest * inverse)))  # factors that cannot overflow
    one, scale = splat(1.0), splat(inverse)
    for row in range(len(out)):
        known = 0
        for k in range(len(full)):
            full[k], partial[k], exponents[k] = 1.0, 1.0, 0.0
        for first in range(offsets[row], offsets[row + 1], batch):
            head = load(full, 0)  # with up to eight classes, the product stays in a register
            for i in range(first, min(first + batch, offsets[row + 1])):
                start, size = run_of(runs, ids[np.uint64(i)])
                known += size > 0
                if size == width:
                    head = head * fma(load(counts, start), scale, one)
                    for k in range(LANES, width, LANES):
                        store(full, k, load(full, k) * fma(load(counts, start + k), scale, one))
                else:
                    for cell in range(start, start + size):
                        partial[classes[np.uint64(cell)]] *= 1 + counts[np.uint64(cell)] * inverse
            store(full, 0, head)
            for k in range(width):
                full[k], exponent = split_exponent(full[k] * partial[k])
                partial[k], exponents[k] = 1.0, exponents[k] + exponent
        for k in range(width):
            out[row, k] += log_of(full[k], exponents[k]) + known * absent[k]
