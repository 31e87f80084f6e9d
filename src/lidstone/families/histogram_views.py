"""A histogram's evidence: P(class | value) / P(class) under each of its three views."""

import math

import numpy as np

from lidstone.families.discrete import (
    SHRINKAGE,
    earned,
    inverse_shares,
    missing_ratios,
    shrunk_ratios,
)
from lidstone.kernels.arrays import ROUNDING, Floats, Floats2, Floats3, Ints, Longs, Out
from lidstone.kernels.compiler import helper, kernel

# A spike begins at this G statistic, plus 2 for each class: chance reaches it in about one of a
# thousand values, which is as many as a column has.
_SPIKE = 10.0
_FINE = 12  # times narrower than the smooth view is a second kernel, for a risk that turns often


@helper
def _decays(u: float) -> tuple[float, float]:
    """exp(-u) and exp(-u * _FINE)."""
    decay = math.exp(-u)
    fourth = decay * decay * (decay * decay)
    return decay, fourth * fourth * fourth


@helper
def _sweep(counts: Floats2, reach: float, step: int, first: int, sides: Floats3) -> None:
    """At each edge between buckets, the counts on one side under the kernel (1 + u) exp(-u),
    u being the distance in rows over `reach`. sides[first] sums exp(-u), and the next u exp(-u).
    Four further on are the same for the fine kernel."""
    size, width = counts.shape
    edge, u, wide, fine = 0 if step > 0 else size, 0.0, 1.0, 1.0
    for k in range(width):
        sides[first, edge, k] = sides[first + 1, edge, k] = 0.0
        sides[first + 4, edge, k] = sides[first + 5, edge, k] = 0.0
    for _ in range(size):
        own, last = counts[min(edge, edge + step)], u
        u = _total(own) * (0.5 / reach)
        if u != last:  # measurements mostly have one row to a bucket
            wide, fine = _decays(u)
        _pass_bucket(own, u, wide, sides[first], sides[first + 1], edge, step)
        _pass_bucket(own, u * _FINE, fine, sides[first + 4], sides[first + 5], edge, step)
        edge += step


@helper
def _pass_bucket(
    own: Floats, u: float, decay: float, near: Floats2, far: Floats2, edge: int, step: int
) -> None:
    """To the bucket's middle, where its rows lie, and on."""
    old, new = np.uint64(edge), np.uint64(edge + step)
    for k in range(len(own)):
        middle = decay * near[old, k] + own[k]
        moment = decay * (far[old, k] + u * near[old, k])
        near[new, k], far[new, k] = decay * middle, decay * (moment + u * middle)


@helper
def _total(counts: Floats) -> float:
    total = 0.0
    for k in range(len(counts)):
        total += counts[k]
    return total


@helper
def _moments(values: Floats, counts: Floats2, sizes: Floats, sums: Floats) -> tuple[float, float]:
    """Class sizes and sums around the overall mean. Returns that, and the sum of squares."""
    total = mean = squares = 0.0
    for b in range(len(values)):
        for k in range(len(sizes)):
            total, mean = total + counts[b, k], mean + counts[b, k] * (values[b] - values[0])
    mean = values[0] + mean / total if total else 0.0
    for k in range(len(sizes)):
        sizes[k] = sums[k] = 0.0
    for b in range(len(values)):
        for k in range(len(sizes)):
            sizes[k] += counts[b, k]
            sums[k] += counts[b, k] * (values[b] - mean)
            squares += counts[b, k] * (values[b] - mean) ** 2
    return mean, squares


@helper
def _trend(
    x: float,
    taken: float,
    y: int,
    own: float,
    sizes: Floats,
    sums: Floats,
    squares: float,
    prior: float,
    out: Floats,
) -> None:
    """Log normal densities of one variance at x, without `own` rows at `taken` in class y."""
    total, centre = -own, -own * taken
    for k in range(len(sizes)):
        total, centre = total + sizes[k], centre + sums[k]
    centre /= total
    spread = within = squares - own * taken**2 - total * centre**2
    for k in range(len(sizes)):
        size = sizes[k] - (own if k == y else 0.0)
        shift = sums[k] - (own * taken if k == y else 0.0) - size * centre
        out[k] = shift / (size + prior)  # the class's mean, shrunk to the overall one
        within -= shift * out[k]
    precision = total / within if total > 0 and spread > ROUNDING * squares else 0.0
    for k in range(len(sizes)):
        evidence = out[k] * (x - centre - out[k] / 2) * precision if precision else 0.0
        out[k] = min(max(evidence, -30.0), 30.0)


@helper
def _power(base: float, share: float) -> float:
    """Neighbours' ratios are mostly so near 1 that a few terms of the series are exact."""
    d = base - 1
    if abs(d) > 0.03:
        return math.pow(base, share)
    total = 1.0
    for n in range(7, 0, -1):
        total = 1 + total * d * (share - (n - 1)) * (1 / n)
    return total


@helper
def neighbours(centres: Floats, below: int, above: int, x: float) -> tuple[int, int, float]:
    """The buckets on either side of two edges, and how far x is from the first to the second."""
    low = below - 1 if below else min(above, len(centres) - 1)
    high = above if above < len(centres) else low
    span = centres[high] - centres[low]
    return low, high, min(max((x - centres[low]) / span, 0.0), 1.0) if span else 0.0


@helper
def _around(sides: Floats3, below: int, above: int, u: float, decay: float, out: Floats) -> None:
    """The counts under a kernel, apart from those of the bucket between these edges."""
    for k in range(len(out)):
        moment = sides[1, below, k] + sides[3, above, k]
        out[k] = decay * ((1 + u) * (sides[0, below, k] + sides[2, above, k]) + moment)


@helper
def _surely_unlike(
    own: Floats, others: Floats, inverse: Floats, unit: float, work: Floats
) -> float:
    total = 0.0
    for k in range(len(own)):
        work[k] = max(others[k], 0.0) + (SHRINKAGE * unit / inverse[k] if inverse[k] else 0.0)
        total += work[k]
    return earned(own, work, total, unit, _SPIKE + 2 * len(own))


@helper
def _local_ratios(
    own: Floats,
    sides: Floats3,
    edges: tuple[int, int],
    unit: float,
    reach: float,
    plain: bool,
    work: Floats2,
    out: Floats2,
) -> None:
    """The detail and smooth views of a bucket with these counts, which lies between two edges.

    Detail is what the bucket, or else its near neighbours, clearly add to the smooth view.
    """
    inverse, wide, near, spare = work[0], work[2], work[5], work[6]
    u = _total(own) * (0.5 / reach)
    decays = _decays(u)
    _around(sides[:4], edges[0], edges[1], u, decays[0], wide)
    _around(sides[4:], edges[0], edges[1], u * _FINE, decays[1], near)
    spike = _surely_unlike(own, wide, inverse, unit, spare)
    for k in range(len(own)):
        wide[k] -= near[k]
    turn = _surely_unlike(near, wide, inverse, unit, spare)
    for k in range(len(own)):
        near[k] += own[k]
        wide[k] += near[k]
    shrunk_ratios(wide, inverse, SHRINKAGE * unit, out, 1)
    if plain or spike:
        shrunk_ratios(own, inverse, SHRINKAGE * unit, out, 0)
    if turn:
        shrunk_ratios(near, inverse, SHRINKAGE * unit, out, 2)  # where the trend will go
    for k in range(0 if plain else len(own)):
        detail = (out[k, 0] / out[k, 1]) ** spike if spike else 1.0
        out[k, 0] = detail * (out[k, 2] / out[k, 1]) ** (turn * (1 - spike)) if turn else detail


@kernel
def fill_ratios(
    values: Floats,
    levels: Ints,
    y: Ints,
    weights: Floats,
    offsets: Longs,
    all_centres: Floats,
    all_counts: Floats2,
    class_weight: Floats,
    unit: float,
    reach: float,
    informative_missing: bool,
    stepped: bool,
    sides: Out[Floats3],
    work: Out[Floats2],
    other: Out[Floats2],
    trends: Out[Floats2],
    out: Out[Floats3],
) -> None:
    """Each value's ratios, with weights[i] taken from class y[i]. They come column by column.

    The third view goes into `trends`, as logarithms.
    With `stepped`, as in format 1, a gap has one value and every bucket counts as a spike.
    """
    inverse, own, near, sizes, sums = work[0], work[1], work[2], work[3], work[4]
    column, mean, squares = -1, 0.0, 0.0
    counts, centres = all_counts[:0], all_centres[:0]
    for i, level in enumerate(levels):
        if level >= 2 * (offsets[column + 1] + column + 1):
            while level >= 2 * (offsets[column + 1] + column + 1):
                column += 1
            counts = all_counts[offsets[column] : offsets[column + 1]]
            centres = all_centres[offsets[column] : offsets[column + 1]]
            _sweep(counts, reach, 1, 0, sides)
            _sweep(counts, reach, -1, 2, sides)
            mean, squares = _moments(centres, counts, sizes, sums)
        place, ratios = level - 2 * (offsets[column] + column), out[i]
        below, above = (place - 1) >> 1, place >> 1  # the edges around this bucket or gap
        weight, before = weights[i] if above > below else 0.0, 0.0
        inverse_shares(
            class_weight if informative_missing or stepped else sizes, y[i], weight, inverse
        )
        for k in range(len(own)):
            ratios[k, 0] = ratios[k, 1] = ratios[k, 2] = 1.0
            own[k] = (
                class_weight[k] - sizes[k]
                if not place
                else counts[below, k]
                if above > below
                else 0.0
            )
            before += own[k]
        own[y[i]] = max(own[y[i]] - weight, 0.0)
        if not place and informative_missing:
            missing_ratios(own, inverse, unit, near, ratios)
        if not place or not len(centres):
            continue
        x = taken = centres[min(below, len(centres) - 1)]
        in_gap = before - weight <= ROUNDING * before
        low, high, share = neighbours(centres, below, above, values[i])
        if in_gap:
            x = centres[low] + (0.5 if stepped else share) * (centres[high] - centres[low])
        if stepped or not in_gap:
            _local_ratios(own, sides, (below, above), unit, reach, stepped, work, ratios)
        elif len(centres) > above - below:
            for bucket, target in ((low, ratios), (high, other)):
                edges = (bucket, above) if bucket < below else (below, bucket + 1)
                _local_ratios(counts[bucket], sides, edges, unit, reach, False, work, target)
            for k in range(len(own) if share else 0):
                for view in range(2):
                    if other[k, view] != ratios[k, view]:
                        ratios[k, view] *= _power(other[k, view] / ratios[k, view], share)
        _trend(x - mean, taken - mean, y[i], weight, sizes, sums, squares, unit, trends[i])
