"""The occupied buckets of several numeric columns: finding a value's, and joining two sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lidstone.families.numeric import LARGEST
from lidstone.kernels.arrays import (
    Array,
    Floats,
    Floats2,
    Ints2,
    Keys,
    Keys2,
    Longs,
    Out,
    Shorts,
    offsets_of,
    owners_of,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.index import home_of
from lidstone.kernels.lanes import bits_of, count_ones

MOST_BUCKETS = 1024
_GUESSES = 8 * MOST_BUCKETS
_SIGN, _NONE = np.uint64(1 << 63), np.uint64(2**64 - 1)


@dataclass(frozen=True)
class Buckets:
    """Column j has keys[offsets[j]:offsets[j + 1]], sorted, with the lowest shifts[j] bits zero.

    A key is a float's bits, arranged so that keys sort as their floats do.
    """

    offsets: Longs
    keys: Keys
    shifts: Longs

    @classmethod
    def none(cls, width: int) -> "Buckets":
        return cls(np.zeros(width + 1, np.int64), np.zeros(0, np.uint64), np.zeros(width, np.int64))

    def first_levels(self) -> Longs:
        return 2 * (self.offsets + np.arange(len(self.offsets)))

    def locate(self, values: Floats2) -> tuple[Ints2, int, bool]:
        """Each cell's level, the most cells in gaps that a column has, and if any is extreme."""
        levels = np.empty(values.shape, np.int32)
        return levels, *_locate(
            values, self.offsets, self.keys, self.shifts, np.empty(_GUESSES, np.uint16), levels
        )

    def unseen(self, values: Floats2, levels: Ints2, most: int) -> "Buckets":
        """The values that fell in gaps, as input for `joined`."""
        keys = np.full((len(self.shifts), most), _NONE)
        _collect(values, levels, np.zeros(len(keys), np.int64), keys)
        keys.sort(axis=1)
        return Buckets(np.arange(len(keys) + 1) * most, keys.ravel(), self.shifts)

    def joined(self, other: "Buckets") -> "Buckets":
        """The finest buckets, within the limit, that hold both sets."""
        keys = np.empty(len(self.keys) + len(other.keys), np.uint64)
        offsets, shifts = np.empty_like(self.offsets), np.maximum(self.shifts, other.shifts)
        both = self.offsets, self.keys, other.offsets, other.keys
        _join(*both, np.empty(65, np.int64), offsets, keys, shifts)
        return Buckets(offsets, keys[: offsets[-1]].copy(), shifts)

    def rebinned(self, counts: Floats2, coarser: "Buckets") -> Floats2:
        """These buckets' counts, in a set of buckets that holds them all."""
        out = np.zeros((len(coarser.keys), counts.shape[1]))
        _rebin(self.offsets, self.keys, counts, coarser.offsets, coarser.keys, coarser.shifts, out)
        return out

    def only(self, kept: Array) -> "Buckets":
        return Buckets(offsets_of(kept)[self.offsets], self.keys[kept], self.shifts)

    @cached_property
    def centres(self) -> Floats:
        """A value for each bucket: its end nearest zero, which is exact for round numbers."""
        dropped = ~(_NONE << self.shifts.astype(np.uint64))[owners_of(self.offsets)]
        bits = np.where(self.keys >= _SIGN, self.keys ^ _SIGN, ~(self.keys | dropped))
        return bits.view(np.float64)

    def is_sound(self) -> bool:
        tidy = self.joined(Buckets.none(len(self.shifts)))
        rising = (self.keys[1:] > self.keys[:-1]) | (np.diff(owners_of(self.offsets)) > 0)
        finite = (np.abs(self.centres) <= LARGEST).all()
        return bool(rising.all() and finite and np.array_equal(tidy.keys, self.keys))


@helper
def _key(value: float) -> np.uint64:
    bits: np.uint64 = bits_of(value + 0.0)  # adding 0 makes -0 into 0
    return bits ^ (np.uint64(np.int64(bits) >> 63) | _SIGN)


@helper
def _place(keys: Keys, key: np.uint64) -> int:
    """1 for the gap before the first key, 2 for that key, 3 for the gap after it, and so on."""
    at, span = 0, len(keys)
    while span > 1:
        at += (span >> 1) * (keys[np.uint64(at + (span >> 1))] <= key)
        span -= span >> 1
    return int(1 + 2 * at + (keys[at] <= key) + (keys[at] < key)) if span else 1


@kernel
def _locate(
    values: Floats2,
    offsets: Longs,
    all_keys: Keys,
    shifts: Longs,
    guesses: Out[Shorts],
    levels: Out[Ints2],
) -> tuple[int, bool]:
    """A hash of the key guesses its bucket. Only a wrong guess costs a binary search."""
    most, extreme, slots = 0, False, np.uint64(_GUESSES - 1)
    for j in range(len(shifts)):
        keys, mask = all_keys[offsets[j] : offsets[j + 1]], _NONE << np.uint64(shifts[j])
        base, gaps = 2 * (offsets[j] + j), 0
        for at in range(len(keys) if 16 * len(values) > len(keys) else 0):
            guesses[home_of(keys[at], slots)] = at
        for row in range(len(values)):
            value = values[row, j]
            key = _key(value) & mask
            guess = np.int64(guesses[home_of(key, slots)])
            level = int(2 * guess + 2)
            if guess >= len(keys) or keys[np.uint64(guess)] != key:
                level = _place(keys, key) if value == value else 0
                gaps += level & 1
                extreme |= abs(value) > LARGEST
            levels[row, j] = base + level
        most = max(most, gaps)
    return most, extreme


@kernel
def _collect(values: Floats2, levels: Ints2, sizes: Out[Longs], keys: Out[Keys2]) -> None:
    for row in range(len(values)):
        for j in range(len(sizes)):
            if levels[row, j] & 1:
                keys[j, sizes[j]] = _key(values[row, j])
                sizes[j] += 1


@helper
def _bit_length(bits: np.uint64) -> int:
    for step in (1, 2, 4, 8, 16, 32):
        bits |= bits >> np.uint64(step)
    return count_ones(bits)  # type: ignore[no-any-return]


@kernel
def _join(
    a_offsets: Longs,
    a: Keys,
    b_offsets: Longs,
    b: Keys,
    splits: Out[Longs],
    offsets: Out[Longs],
    keys: Out[Keys],
    shifts: Out[Longs],
) -> None:
    offsets[0] = 0
    for j in range(len(shifts)):
        start, i, k = offsets[j], a_offsets[j], b_offsets[j]
        end = start
        for bit in range(65):
            splits[bit] = 0  # neighbours whose highest differing bit is this one
        while i < a_offsets[j + 1] or k < b_offsets[j + 1]:
            from_a = k == b_offsets[j + 1] or (i < a_offsets[j + 1] and a[i] <= b[k])
            key, i, k = (a[i], i + 1, k) if from_a else (b[k], i, k + 1)
            if key != _NONE:
                if end > start:
                    splits[_bit_length(key ^ keys[end - 1])] += 1
                keys[end] = key
                end += 1
        shift, distinct = 64, 1
        while shift > shifts[j] and distinct + splits[shift] <= MOST_BUCKETS:
            shift, distinct = shift - 1, distinct + splits[shift]
        shifts[j], size = shift, start
        for at in range(start, end):
            key = keys[at] & _NONE << np.uint64(shift)
            if size == start or key != keys[size - 1]:
                keys[size] = key
                size += 1
        offsets[j + 1] = size


@kernel
def _rebin(
    offsets: Longs,
    keys: Keys,
    counts: Floats2,
    to_offsets: Longs,
    to_keys: Keys,
    to_shifts: Longs,
    out: Out[Floats2],
) -> None:
    """Add each bucket's counts to the bucket that holds it in a joined set."""
    for j in range(len(to_shifts)):
        to = to_offsets[j]
        for bucket in range(offsets[j], offsets[j + 1]):
            while to + 1 < to_offsets[j + 1] and to_keys[to + 1] <= keys[bucket]:
                to += 1
            for k in range(counts.shape[1]):
                out[to, k] += counts[bucket, k]
