"""Scores and explanations from the views, weighed once for each feature and then remembered.

A feature's cells are weighed when a text first has it. So predicting soon costs only additions,
and yet an update leaves nothing to derive: it just takes a new stamp.
"""

import math

import numpy as np

from lidstone.families.text.views import (
    ABSENT,
    COMPLEMENT,
    HEAVY,
    LEFT,
    LIGHT,
    RARITY,
    WORK,
    feature_statistics,
    fill_absent,
    fill_rarities,
)
from lidstone.kernels.arrays import (
    LANES,
    Floats,
    Floats2,
    Ints,
    Ints2,
    Longs,
    Out,
    Shorts,
    offsets_of,
    owners_of,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import fence, fma, load, logs, prefetch, splat, store, store_first
from lidstone.text.lexicon import Features
from lidstone.text.runs import find_cell, run_of, sum_of

# A tally's runs, classes and counts; its totals by class and number of features; the number of
# features that each class's texts had; and the weight of an ordinary row.
LevelCounts = tuple[Ints2, Shorts, Floats, Floats, int, Floats, float]
_NOT_WANTED = np.zeros(0)


class Memo:
    """The weighted evidence of one level's features, beside the cells of its tally.

    A run's place in `table` holds its cells' evidence, and then their slopes along the text.
    They are current if the feature's stamp is the memo's.
    """

    def __init__(self, weights: Floats) -> None:
        self._weights, self._stamp = weights, 0
        self._stamps, self._table = np.zeros(0, np.uint16), np.zeros(0)

    def renew(self, counts: LevelCounts) -> None:
        self._counts, self._stamp = counts, self._stamp % 0xFFFF + 1
        self._absent: Floats | None = None
        if self._stamp == 1 or len(self._stamps) < len(counts[0]):
            self._stamps = np.zeros(len(counts[0]), np.uint16)
        if len(self._table) < 2 * len(counts[2]):
            self._table = np.zeros(2 * len(counts[2]))

    def _weighed(self, ids: Ints) -> tuple[Ints2, Shorts, Floats, Floats, Floats2]:
        """What the kernels below read, and two rows of scratch."""
        counts, n_classes, absent = self._counts, len(self._counts[3]), self._absent
        work, rows = np.zeros((n_classes, WORK)), np.zeros((2, n_classes + LANES))
        memo = self._weights, self._stamp, self._stamps, self._table
        wanted = np.empty(n_classes) if absent is None else _NOT_WANTED
        _weigh_features(ids, *counts, *memo, work, rows, np.empty(len(ids), np.int32), wanted)
        if absent is None:
            self._absent = absent = wanted
        return counts[0], counts[1], self._table, absent, rows

    def score(self, features: Features, out: Floats2) -> None:
        _add_evidence(*features, *self._weighed(features[1]), out)

    def cells(self, ids: Ints) -> tuple[Longs, Shorts, Floats2, Floats]:
        """For export: these features' cells with their slopes, and the evidence of having none."""
        runs, classes, table, absent, _ = self._weighed(ids)
        starts, sizes = runs[ids + 1].T.astype(np.int64)
        owners = owners_of(offsets := offsets_of(sizes))
        cells = np.arange(len(owners)) + (starts - offsets[:-1])[owners]
        at = cells + starts[owners]
        return offsets, classes[cells], np.stack([table[at], table[at + sizes[owners]]], 1), absent

    def contrast(self, features: Features, pairs: Ints2) -> Floats:
        evidence = np.empty(len(features[1]))
        _contrast_evidence(*features, *self._weighed(features[1])[:-1], pairs, evidence)
        return evidence


@kernel
def _weigh_features(
    ids: Ints,
    runs: Ints2,
    classes: Shorts,
    counts: Floats,
    totals: Floats,
    live: int,
    lengths: Floats,
    unit: float,
    weights: Floats,
    stamp: int,
    stamps: Out[Shorts],
    table: Out[Floats],
    work: Out[Floats2],
    rows: Out[Floats2],
    stale: Out[Ints],
    absent: Out[Floats],
) -> None:
    """Bring these features up to date. `absent`, if it has room, gets the evidence for a class
    that lacks one."""
    width, grand, count = len(totals), sum_of(totals, 0, len(totals)), 0
    scale = sum_of(lengths, 0, width) / grand / unit if live else 0.0
    fill_rarities(totals, 0.0, scale, work)
    if len(absent):
        fill_absent(totals, 0.0, scale, grand, max(live, 1), work)
    for k in range(len(absent)):
        absent[k] = 0.0
        for view in range(3):
            absent[k] += weights[view] * work[k, ABSENT + view]
    for feature in ids:
        stale[np.uint64(count)] = feature
        count += stamps[np.uint64(feature)] != stamp
    for i in range(count):
        prefetch(runs, 2 * stale[min(i + 16, count - 1)] + 2)
        ahead = run_of(runs, stale[min(i + 8, count - 1)])[0]
        prefetch(counts, ahead)
        prefetch(classes, ahead)
        prefetch(table, 2 * ahead)
        if stamps[stale[i]] == stamp:
            continue
        start, size = run_of(runs, stale[i])
        total, per_share, decisive = feature_statistics(classes, counts, start, size, scale, work)
        for j in range(size):
            at = np.uint64(j if size == width else classes[np.uint64(start + j)])
            rows[0, j], rows[1, j] = work[at, LEFT], work[at, LEFT] * work[at, RARITY] * per_share
        for j in range(0, size, LANES):
            x, share, one = load(rows[0], j), load(rows[1], j), splat(1.0)
            evidence = share * splat(weights[3] + weights[4] * decisive)
            evidence = evidence + splat(weights[0]) * logs(one + x * splat(1 / LIGHT))
            evidence = evidence + splat(weights[1]) * logs(one + x * splat(1 / HEAVY))
            evidence = evidence - splat(weights[2]) * logs(one - x / splat(total + COMPLEMENT))
            store_first(table, 2 * start + j, evidence, size - j)
            store_first(table, 2 * start + size + j, share * splat(weights[5]), size - j)
        fence()  # another thread that sees the stamp must see the cells too
        stamps[stale[i]] = stamp
    fence()


@helper
def _known(
    ids: Ints, first: int, last: int, runs: Ints2, classes: Shorts, table: Floats, width: int
) -> int:
    """How many of a row's features have counts. Their cells are fetched on the way."""
    known = 0
    for i in range(first, last):
        prefetch(runs, 2 * ids[np.uint64(min(i + 32, len(ids) - 1))] + 2)
        start, size = run_of(runs, ids[np.uint64(i)])
        prefetch(table, 2 * start)
        prefetch(classes, start if size != width else 0)
        known += size > 0
    return known


@kernel
def _add_evidence(
    offsets: Longs,
    ids: Ints,
    runs: Ints2,
    classes: Shorts,
    table: Floats,
    absent: Floats,
    sums: Out[Floats2],
    out: Out[Floats2],
) -> None:
    """out[row, k] += the weighted sum of what `fill_views` gives."""
    width, full, sparse = len(absent), sums[0], sums[1]
    for row in range(len(out)):
        known = _known(ids, offsets[row], offsets[row + 1], runs, classes, table, len(absent))
        if not known:
            continue
        for k in range(len(full)):
            full[k] = sparse[k] = 0.0
        early, step = 1 - 1 / known, 2 / known
        for i in range(offsets[row], offsets[row + 1]):
            start, size = run_of(runs, ids[np.uint64(i)])
            if size == width:
                for k in range(0, width, LANES):
                    at = 2 * start + k
                    cells = fma(load(table, at + width), splat(early), load(table, at))
                    store(full, k, load(full, k) + cells)
            else:
                for j in range(size):
                    at = 2 * start + j
                    cell = table[np.uint64(at)] + early * table[np.uint64(at + size)]
                    sparse[np.uint64(classes[np.uint64(start + j)])] += cell
            early -= step * (size > 0)
        for k in range(width):
            out[row, k] += (full[k] + sparse[k] + known * absent[k]) / math.sqrt(known)


@kernel
def _contrast_evidence(
    offsets: Longs,
    ids: Ints,
    runs: Ints2,
    classes: Shorts,
    table: Floats,
    absent: Floats,
    pairs: Ints2,
    out: Out[Floats],
) -> None:
    """Each feature's part of `_add_evidence`, for pairs[0, row] against pairs[1, row]."""
    for row in range(len(offsets) - 1):
        known = max(
            _known(ids, offsets[row], offsets[row + 1], runs, classes, table, len(absent)), 1
        )
        early, step, shrink = 1 - 1 / known, 2 / known, 1 / math.sqrt(known)
        for i in range(offsets[row], offsets[row + 1]):
            start, size = run_of(runs, ids[i])
            difference = 0.0
            for side in range(2 if size else 0):
                k = pairs[side, row]
                cell, evidence = find_cell(classes, start, size, k, len(absent)), absent[k]
                if cell >= 0:
                    evidence += table[start + cell] + early * table[start + cell + size]
                difference += evidence * (1 - 2 * side)
            out[i], early = difference * shrink, early - step * (size > 0)
