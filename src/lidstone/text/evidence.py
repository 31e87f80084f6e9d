"""Evidence straight from a tally, so that nothing has to be derived again after an update.

A sum of logarithms is the logarithm of a product. The kernels multiply, and take one logarithm
per row and class. Every factor is 1 for a class that lacks the feature, so only cells are visited.
"""

import math

import numpy as np

from lidstone.kernels.arrays import (
    LANES,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    Out,
    Shorts,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import bits_of, float_of, fma, load, splat, store
from lidstone.text.tally import ROUNDING, count_in, look_ahead, run_of, sum_of

# The default model's four views of a count: lightly smoothed, heavily smoothed, the complement
# (how rare the feature is in the other classes), and the class's share of the feature.
VIEWS = ("light", "heavy", "complement", "vote")
_LIGHT, _HEAVY, _COMPLEMENT = 0.03, 3.0, 0.3
_LOG_2 = math.log(2)


@helper
def _carry(products: Floats, exponents: Floats, count: int) -> None:
    """Move each product's binary exponent aside, before it can overflow."""
    for k in range(count):
        bits = bits_of(products[k])
        exponents[k] += np.int64(bits >> np.uint64(52)) - 1023
        products[k] = float_of(bits & np.uint64(2**52 - 1) | np.uint64(1023 << 52))


@helper
def _log(product: float, exponent: float) -> float:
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
                full[k], partial[k] = full[k] * partial[k], 1.0
            _carry(full, exponents, width)
        for k in range(width):
            out[row, k] += _log(full[k], exponents[k]) + known * absent[k]


@helper
def _factors(count: float, per_total: float, per_vote: float) -> tuple[float, float, float, float]:
    """A count's part in each view, relative to a count of zero: three factors and one term."""
    light, heavy = 1 + count * (1 / _LIGHT), 1 + count * (1 / _HEAVY)
    return light, heavy, 1 - count * per_total, count * per_vote


@helper
def _absent(mine: float, total: float, live: int) -> tuple[float, float, float, float]:
    """Each view's evidence for a class that lacks a feature. The vote is still to be divided."""
    rest = max(total - mine, 0.0)
    light, heavy = -math.log(mine + _LIGHT * live), -math.log(mine + _HEAVY * live)
    return light, heavy, math.log(rest + _COMPLEMENT * live), mine / total


@helper
def _absorb(work: Floats2, k: np.uint64, count: float, per_total: float, per_vote: float) -> None:
    light, heavy, complement, vote = _factors(count, per_total, per_vote)
    work[0, k] *= light
    work[1, k] *= heavy
    work[2, k] *= complement
    work[3, k] += vote


@kernel
def fill_views(
    offsets: Longs,
    ids: Ints,
    runs: Ints2,
    classes: Shorts,
    counts: Floats,
    totals: Floats,
    live: int,
    lengths: Floats,
    unit: float,
    own: Floats2,
    sizes: Floats,
    work: Out[Floats2],
    first: int,
    out: Out[Floats3],
) -> None:
    """out[row, k, first:] = the four views' evidence, over the root of the known features.

    If `own` has rows, the tally is read as it would be without own[row, k] copies of the row in
    each class k. A row of sizes[row] features was counted with `amount(sizes[row])` for each.
    """
    width, leave_out, mine, absent = len(totals), len(own) > 0, work[7], work[8:]
    grand, scale, all_mine = sum_of(totals, 0, width), 0.0, 0.0
    mass, stale = sum_of(lengths, 0, width), True
    for row in range(len(out)):
        for k in range(width):
            work[0, k] = work[1, k] = work[2, k] = 1.0
            work[3, k] = work[4, k] = work[5, k] = work[6, k] = 0.0
            mine[k] = own[row, k] * amount(sizes[row]) if leave_out else 0.0
        size_of_row = sizes[row] if leave_out else 0.0
        all_mine = sum_of(mine, 0, width)
        rest = grand - all_mine * size_of_row
        if rest > ROUNDING * grand:
            scale = (mass - all_mine / amount(size_of_row) * size_of_row) / rest / unit
        known, gone, votes, bound = 0, 0, 0.0, 1.0
        for i in range(offsets[row], offsets[row + 1]):
            look_ahead(ids, i, runs, classes, counts)
            start, size = run_of(runs, ids[np.uint64(i)])
            total = sum_of(counts, start, size)
            if total - all_mine <= ROUNDING * total or rest <= ROUNDING * grand:
                gone += size > 0
                continue
            total = (total - all_mine) * scale
            per_total, per_vote = 1 / (total + _COMPLEMENT), 1 / (total + 1)
            known, votes, bound = known + 1, votes + per_vote, bound * (1 + total * (1 / _LIGHT))
            if size == width:
                for k in range(width):
                    count = max(counts[np.uint64(start + k)] - mine[k], 0.0) * scale
                    _absorb(work, np.uint64(k), min(count, total), per_total, per_vote)
            else:
                for cell in range(start, start + size):
                    at = np.uint64(classes[np.uint64(cell)])
                    count = max(counts[np.uint64(cell)] - mine[at], 0.0) * scale
                    _absorb(work, at, min(count, total), per_total, per_vote)
            if bound > 1e250:
                bound = 1.0
                for view in range(3):
                    _carry(work[view], work[4 + view], width)
        if known and (stale or leave_out):
            stale = False
            for k in range(width):
                size_of_class = max(totals[k] - mine[k] * size_of_row, 0.0) * scale
                evidence = _absent(size_of_class, rest * scale, live - gone)
                absent[0, k], absent[1, k], absent[2, k], absent[3, k] = evidence
        shrink = 1 / math.sqrt(known) if known else 0.0
        for k in range(width):
            for view in range(3):
                cells = _log(work[view, k], work[4 + view, k]) * (-1 if view == 2 else 1)
                out[row, k, first + view] = (cells + known * absent[view, k]) * shrink
            out[row, k, first + 3] = (work[3, k] + votes * absent[3, k]) * shrink


@helper
def amount(size: float) -> float:
    """What a row of `size` features adds to each: about 1 / sqrt(size), so long texts do not
    drown short ones. It is a multiple of 2^-12, so sums are exact in any order."""
    return max(np.rint(4096 / math.sqrt(max(size, 1.0))), 1.0) / 4096  # type: ignore[no-any-return]


@kernel
def fill_amounts(
    offsets: Longs, y: Ints, weights: Floats, out: Out[Floats], lengths: Out[Floats]
) -> None:
    """Each row's amount times its weight. Its number of features is added to its class's."""
    for row in range(len(out)):
        size = float(offsets[row + 1] - offsets[row])
        out[row] = weights[row] * amount(size)
        lengths[y[row]] += weights[row] * size


@kernel
def add_weighted(views: Floats3, weights: Floats, out: Out[Floats2]) -> None:
    for row in range(len(out)):
        for k in range(out.shape[1]):
            for view in range(len(weights)):
                out[row, k] += views[row, k, view] * weights[view]


@kernel
def contrast_views(
    offsets: Longs,
    ids: Ints,
    runs: Ints2,
    classes: Shorts,
    counts: Floats,
    totals: Floats,
    live: int,
    lengths: Floats,
    unit: float,
    weights: Floats,
    pairs: Ints2,
    out: Out[Floats],
) -> None:
    """Each feature's weighted share of `fill_views`, for class pairs[0, row] against pairs[1, row]."""
    width, grand = len(totals), sum_of(totals, 0, len(totals))
    scale = sum_of(lengths, 0, width) / grand / unit
    for row in range(len(offsets) - 1):
        a, b, known = pairs[0, row], pairs[1, row], 0
        absent_a = _absent(totals[a] * scale, grand * scale, live)
        absent_b = _absent(totals[b] * scale, grand * scale, live)
        for i in range(offsets[row], offsets[row + 1]):
            look_ahead(ids, i, runs, classes, counts)
            start, size = run_of(runs, ids[i])
            out[i] = 0.0
            if size:
                known += 1
                total = sum_of(counts, start, size) * scale
                per_total, per_vote = 1 / (total + _COMPLEMENT), 1 / (total + 1)
                x = _factors(
                    scale * count_in(classes, counts, start, size, a, width), per_total, per_vote
                )
                y = _factors(
                    scale * count_in(classes, counts, start, size, b, width), per_total, per_vote
                )
                for view in range(3):
                    if weights[view]:
                        cells = math.log(x[view] / y[view]) * (-1 if view == 2 else 1)
                        out[i] += weights[view] * (cells + absent_a[view] - absent_b[view])
                out[i] += weights[3] * (x[3] - y[3] + per_vote * (absent_a[3] - absent_b[3]))
        for i in range(offsets[row], offsets[row + 1]):
            out[i] /= math.sqrt(max(known, 1))
