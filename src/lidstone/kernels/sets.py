"""Rows of ids as sets: each id once, in order of first appearance."""

import numpy as np

from lidstone.kernels.arrays import Ints, Longs, Longs2, Out
from lidstone.kernels.compiler import kernel

_NO_REPEATS = np.zeros(0, np.int32)


def distinct(offsets: Longs, ids: Ints, repeats: Ints = _NO_REPEATS) -> tuple[Longs, Ints]:
    """Each row's known ids, once each. Zeroed `repeats` receive how often each one occurred."""
    kept, kept_offsets = np.empty(len(ids) + 1, np.int32), np.empty_like(offsets)
    longest = len(ids) if len(offsets) < 16 else int(np.diff(offsets).max())
    seen = np.zeros((2 if len(repeats) else 1, 4 << longest.bit_length()), np.int64)
    return kept_offsets, kept[: _distinct(offsets, ids, seen, kept_offsets, kept, repeats)]


@kernel
def first_places(
    offsets: Longs, ids: Ints, kept_offsets: Longs, kept: Ints, out: Out[Longs]
) -> None:
    """Where each id that `distinct` kept first stands."""
    for row in range(len(offsets) - 1):
        at = offsets[row]
        for i in range(kept_offsets[row], kept_offsets[row + 1]):
            while ids[at] != kept[i]:
                at += 1
            out[i] = at


@kernel
def rising(offsets: Longs, ids: Ints) -> bool:
    """Whether each row's ids are in ascending order, with none twice."""
    falls = 0
    for i in range(1, len(ids)):
        falls += ids[np.uint64(i)] <= ids[np.uint64(i - 1)]
    for row in range(1, len(offsets) - 1):
        if offsets[row - 1] < offsets[row] < len(ids):
            falls -= ids[offsets[row]] <= ids[offsets[row] - 1]
    return bool(falls == 0)


@kernel
def _distinct(
    offsets: Longs,
    ids: Ints,
    sets: Out[Longs2],
    kept_offsets: Out[Longs],
    kept: Out[Ints],
    repeats: Out[Ints],
) -> int:
    """`seen` is a hash set whose entries carry their row, so it never needs clearing."""
    seen, places = sets[0], sets[len(sets) - 1]
    size = kept_offsets[0] = 0
    for row in range(len(offsets) - 1):
        slots = 64
        while slots < 16 * (offsets[row + 1] - offsets[row]):
            slots *= 2
        mask, stamp = min(slots, len(seen)) - 1, (row + 1) << 32
        for i in range(offsets[row], offsets[row + 1]):
            feature = ids[np.uint64(i)]
            entry, slot = stamp + feature + 1, feature * 0x9E3779B1 >> 15 & mask
            # Taken by another feature of this row? One unsigned comparison, so one branch.
            while np.uint64((seen[np.uint64(slot)] ^ entry) - 1) < np.uint64(2**32 - 1):
                slot = slot + 1 & mask
            kept[np.uint64(size)] = feature
            new = seen[np.uint64(slot)] != entry
            if len(repeats) and feature >= 0:
                places[slot] = size if new else places[slot]
                repeats[places[slot]] += 1
            size += new & (feature >= 0)
            seen[np.uint64(slot)] = entry
        kept_offsets[row + 1] = size
    return size
