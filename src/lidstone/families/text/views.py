"""The default model's evidence from a tally: six views of each count, for the head to weigh.

Three are log probabilities, multiplied up as in `products`:
    light, heavy    the multinomial under a small and a large pseudocount
    complement      how rare the feature is in all the other classes
Three are sums of the class's share of a feature, which no rare word can dominate:
    vote            as it is
    decisive        scaled by how common and how one-sided the feature is
    early           scaled from +1 at the start of the text to -1 at its end
"""

import math

import numpy as np

from lidstone.families.text.products import log_of, split_exponent
from lidstone.kernels.arrays import (
    ROUNDING,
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
from lidstone.kernels.lanes import bits_of, fma, lanes_of, load, splat, store
from lidstone.text.runs import look_ahead, run_of, sum_of

VIEWS = ("light", "heavy", "complement", "vote", "decisive", "early")
# Pseudocounts. The first two lie far apart, so that a blend of them can stand for any between.
LIGHT, HEAVY, COMPLEMENT = 0.03, 3.0, 0.3

# A class's row of scratch. Its first eight numbers are one vector: the views, in order.
_MINE, RARITY, LEFT, _EXPONENTS, ABSENT, WORK = 8, 9, 10, 11, 14, 24


@helper
def amount(size: float) -> float:
    """What a row of `size` features adds to each: about 1 / sqrt(size), so long texts do not
    drown short ones. It is a multiple of 2^-12, so sums are exact in any order."""
    return max(float(np.rint(4096 / math.sqrt(max(size, 1.0)))), 1.0) / 4096


@kernel
def fill_amounts(
    offsets: Longs, y: Ints, weights: Floats, out: Out[Floats], lengths: Out[Floats]
) -> None:
    """Each row's amount times its weight. Its number of features is added to its class's."""
    for row in range(len(out)):
        size = float(offsets[row + 1] - offsets[row])
        out[row] = weights[row] * amount(size)
        lengths[y[row]] += weights[row] * size


@helper
def fill_rarities(totals: Floats, size: float, scale: float, work: Floats2) -> None:
    """One over each class's share of all counts, without the row's own."""
    grand = 0.0
    for k in range(len(totals)):
        work[k, RARITY] = max(totals[k] - work[k, _MINE] * size, 0.0) * scale + 1
        grand += work[k, RARITY]
    for k in range(len(totals)):
        work[k, RARITY] = grand / work[k, RARITY]


@helper
def fill_absent(
    totals: Floats, size: float, scale: float, rest: float, live: int, work: Floats2
) -> None:
    """The three log views' evidence for a class that lacks a feature."""
    for k in range(len(totals)):
        mine = max(totals[k] - work[k, _MINE] * size, 0.0) * scale
        work[k, ABSENT] = -math.log(mine + LIGHT * live)
        work[k, ABSENT + 1] = -math.log(mine + HEAVY * live)
        work[k, ABSENT + 2] = math.log(max(rest * scale - mine, 0.0) + COMPLEMENT * live)


@helper
def feature_statistics(
    classes: Shorts, counts: Floats, start: int, size: int, scale: float, work: Floats2
) -> tuple[float, float, float]:
    """A feature's total, what turns a balanced count into a share, and how decisive it is.

    Each class's count, less the row's own, is left in the scratch.
    """
    total = balanced = squares = 0.0
    width = len(work)
    for i in range(size):
        cell = np.uint64(start + i)
        k = np.uint64(i if size == width else classes[cell])
        count = counts[cell] - work[k, _MINE]
        count = work[k, LEFT] = count * scale * (count > ROUNDING * counts[cell])
        ratio = count * work[k, RARITY]
        total, balanced, squares = total + count, balanced + ratio, squares + ratio * ratio
    per_share = 1 / (balanced + width)
    spread = max(squares * width - balanced * balanced, 0.0) * (1 / max(width - 1, 1))
    # A float's bits are its logarithm, drawn with straight lines between the powers of two.
    commonness = (np.int64(bits_of(1 + total)) - (1023 << 52)) * (math.log(2) / 2**52)
    return total, per_share, math.sqrt(spread) * per_share * commonness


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
    sizes: Floats2,
    work: Out[Floats2],
    first: int,
    out: Out[Floats3],
) -> None:
    """out[row, k, first:] = the views' evidence, over the root of the number of known features.

    If `own` has rows, the tally is read as it would be without own[row, k] copies of the row in
    each class k. sizes[row] holds the number of features that the row was counted with, and of
    those which only it has but `ids` leaves out.
    """
    width, leave_out = len(totals), len(own) > 0
    grand, mass, stale = sum_of(totals, 0, width), sum_of(lengths, 0, width), True
    for row in range(len(out)):
        size_of_row, copies = sizes[row, 0] if leave_out else 0.0, 0.0
        for k in range(width):
            store(work, k * WORK, lanes_of(1.0, 1.0, 1.0, 0.0, 0.0, 0.0))
            work[k, _EXPONENTS] = work[k, _EXPONENTS + 1] = work[k, _EXPONENTS + 2] = 0.0
            if leave_out:
                work[k, _MINE], copies = own[row, k] * amount(size_of_row), copies + own[row, k]
        rest = grand - copies * amount(size_of_row) * size_of_row
        # Counts are scaled so that, in all, they are as many as the features that were counted.
        scale = (mass - copies * size_of_row) / rest / unit if rest > ROUNDING * grand else 0.0
        if leave_out or row == 0:
            fill_rarities(totals, size_of_row, scale, work)
        known, gone, bound = 0, int(sizes[row, 1]) if leave_out else 0, 1.0
        for i in range(offsets[row], offsets[row + 1]):
            look_ahead(ids, i, runs, classes, counts)
            start, size = run_of(runs, ids[np.uint64(i)])
            total, per_share, decisive = feature_statistics(
                classes, counts, start, size, scale, work
            )
            if total <= 0:
                gone += size > 0
                continue
            factors = lanes_of(1 / LIGHT, 1 / HEAVY, -1 / (total + COMPLEMENT), 0.0, 0.0, 0.0)
            addends = lanes_of(0.0, 0.0, 0.0, 1.0, decisive, float(known)) * splat(per_share)
            for j in range(size):
                at = np.uint64(j if size == width else classes[np.uint64(start + j)])
                count, views = work[at, LEFT], np.int64(at) * WORK
                times = fma(factors, splat(count), splat(1.0))
                added = addends * splat(count * work[at, RARITY])
                store(work, views, fma(load(work, views), times, added))
            known, bound = known + 1, bound * (1 + total * (1 / LIGHT))
            if bound > 1e250:
                bound = 1.0
                for k in range(width):
                    for view in range(3):
                        work[k, view], exponent = split_exponent(work[k, view])
                        work[k, _EXPONENTS + view] += exponent
        if known and (stale or leave_out):
            fill_absent(totals, size_of_row, scale, rest, live - gone, work)
            stale = False
        shrink = 1 / math.sqrt(known) if known else 0.0
        for k in range(width):
            for view in range(3):
                cells = log_of(work[k, view], work[k, _EXPONENTS + view]) * (-1 if view == 2 else 1)
                out[row, k, first + view] = (cells + known * work[k, ABSENT + view]) * shrink
            vote, decisive, places = work[k, 3], work[k, 4], work[k, 5]
            out[row, k, first + 3], out[row, k, first + 4] = vote * shrink, decisive * shrink
            out[row, k, first + 5] = (vote - (2 * places + vote) * shrink**2) * shrink
