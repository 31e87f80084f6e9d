"""Multinomial evidence straight from a tally, so that an update leaves nothing to derive.

A sum of logarithms is the logarithm of a product. The kernels multiply, and take one logarithm
per row and class. Every factor is 1 for a class that lacks the feature, so only cells are visited.
"""

import math

import numpy as np

from lidstone.kernels.arrays import LANES, Floats, Floats2, Ints, Ints2, Longs, Out, Shorts
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import bits_of, float_of, fma, load, prefetch, splat, store
from lidstone.text.runs import run_of

BATCH = 128  # the most factors that are multiplied before their exponent is set aside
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
    lists: Out[Ints2],
    out: Out[Floats2],
) -> None:
    """out[row, k] += the sum of log((count + alpha) / (totals[k] + alpha live)) over known ids."""
    width, inverse, largest = len(totals), 1 / alpha, 0.0
    product, partial, exponents, absent = work[0], work[1], work[2], work[3]
    starts, others = lists[0], lists[1]
    for k in range(width):
        absent[k] = -math.log(totals[k] * inverse + max(live, 1))
        largest = max(largest, totals[k])
    batch = min(max(int(700 / math.log(2 + largest * inverse)), 1), BATCH)  # cannot overflow
    for row in range(len(out)):
        known = 0
        for k in range(len(product)):
            product[k], partial[k], exponents[k] = 1.0, 1.0, 0.0
        for first in range(offsets[row], offsets[row + 1], batch):
            full = sparse = 0
            for i in range(first, min(first + batch, offsets[row + 1])):  # sorted without a branch
                feature = ids[np.uint64(i)]
                start, size = run_of(runs, feature)
                starts[np.uint64(full)], others[np.uint64(sparse)] = start, feature
                full, sparse = full + (size == width), sparse + ((size > 0) & (size != width))
                prefetch(counts, start)
                if width > LANES:
                    prefetch(counts, start + (size - 1) // 2)
                    prefetch(counts, start + size - 1)
            for block in range(0, width, 3 * LANES):
                _multiply(counts, starts[:full], block, width, inverse, product)
            for feature in others[:sparse]:
                start, size = run_of(runs, feature)
                for cell in range(start, start + size):
                    at = np.uint64(classes[np.uint64(cell)])
                    partial[at] *= 1 + counts[np.uint64(cell)] * inverse
            for k in range(width):
                product[k], exponent = split_exponent(product[k] * partial[k])
                partial[k], exponents[k] = 1.0, exponents[k] + exponent
            known += full + sparse
        for k in range(width):
            out[row, k] += log_of(product[k], exponents[k]) + known * absent[k]


@helper
def _multiply(
    counts: Floats, starts: Ints, block: int, width: int, inverse: float, product: Floats
) -> None:
    """Multiply in the factors of full runs, for up to 24 classes, in registers."""
    one, scale = splat(1.0), splat(inverse)
    a, b, c = load(product, block), load(product, block + LANES), load(product, block + 2 * LANES)
    for start in starts:
        a = a * fma(load(counts, start + block), scale, one)
        if block + LANES < width:
            b = b * fma(load(counts, start + block + LANES), scale, one)
            if block + 2 * LANES < width:
                c = c * fma(load(counts, start + block + 2 * LANES), scale, one)
    store(product, block, a)
    store(product, block + LANES, b)
    store(product, block + 2 * LANES, c)
