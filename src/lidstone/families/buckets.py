"""The occupied buckets of several numeric columns: finding a value's, and joining two sets.

A bucket is a float with its lowest bits dropped: as few as leave MOST_BUCKETS in the column. But
no power of two is squeezed into fewer than one in _SHARE of those, so that wild values
elsewhere cannot blur it. Buckets depend only on the set of values, so two histograms merge exactly.
"""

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
_SHARE = 16
_FRACTION = 52  # bits; those above hold the sign and the power of two
_GUESSES = 8 * MOST_BUCKETS
_SIGN, _NONE = np.uint64(1 << 63), np.uint64(2**64 - 1)


@dataclass(frozen=True)
class Buckets:
    """Column j has keys[offsets[j]:offsets[j + 1]], sorted, with the lowest `widths` bits zero.

    A key is a float's bits, arranged so that keys sort as their floats do.
    """

    offsets: Longs
    keys: Keys
    widths: Longs
    shifts: Longs  # by column: the bits that MOST_BUCKETS would have it drop

    @classmethod
    def none(cls, width: int) -> Buckets:
        return cls(
            np.zeros(width + 1, np.int64),
            np.zeros(0, np.uint64),
            np.zeros(0, np.int64),
            np.zeros(width, np.int64),
        )

    def first_levels(self) -> Longs:
        return 2 * (self.offsets + np.arange(len(self.offsets)))

    def locate(self, values: Floats2) -> tuple[Ints2, int, bool]:
        """Each cell's level, the most cells in gaps that a column has, and if any is extreme."""
        levels, scratch = np.empty(values.shape, np.int32), np.empty((2, _GUESSES), np.uint16)
        return levels, *_locate(values, *self._arrays, scratch[0], scratch[1], levels)

    @property
    def _arrays(self) -> tuple[Longs, Keys, Longs]:
        return self.offsets, self.keys, self.widths

    def unseen(self, values: Floats2, levels: Ints2, most: int) -> Buckets:
        """The values that fell in gaps, as input for `joined`."""
        keys = np.full((len(self.shifts), most), _NONE)
        _collect(values, levels, np.zeros(len(keys), np.int64), keys)
        keys.sort(axis=1)
        offsets = np.arange(len(keys) + 1) * most
        return Buckets(offsets, keys.ravel(), np.zeros(keys.size, np.int64), self.shifts)

    def joined(self, other: Buckets, most: int = MOST_BUCKETS) -> Buckets:
        """The finest buckets, within the limit, that hold both sets."""
        keys = np.empty(len(self.keys) + len(other.keys), np.uint64)
        offsets, widths = np.empty_like(self.offsets), np.empty(len(keys), np.int64)
        shifts, splits = np.maximum(self.shifts, other.shifts), np.empty(65, np.int64)
        _join(*self._arrays, *other._arrays, most, splits, offsets, keys, widths, shifts)
        return Buckets(offsets, keys[: offsets[-1]].copy(), widths[: offsets[-1]].copy(), shifts)

    def rebinned(self, counts: Floats2, coarser: Buckets) -> Floats2:
        """These buckets' counts, in a set of buckets that holds them all."""
        out = np.zeros((len(coarser.keys), counts.shape[1]))
        _rebin(self.offsets, self.keys, counts, coarser.offsets, coarser.keys, out)
        return out

    def only(self, kept: Array) -> Buckets:
        return Buckets(
            offsets_of(kept)[self.offsets], self.keys[kept], self.widths[kept], self.shifts
        )

    def ends(self) -> Floats2:
        """The least and the greatest value of each bucket."""
        keys = np.stack([self.keys, self.keys | ~(_NONE << self.widths.astype(np.uint64))])
        return np.where(keys >= _SIGN, keys ^ _SIGN, ~keys).view(np.float64)

    @cached_property
    def centres(self) -> Floats:
        """A value for each bucket: its end nearest zero, which is exact for round numbers."""
        _centres(self.keys, self.widths, bits := np.empty(len(self.keys), np.uint64))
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
def _holds(keys: Keys, widths: Longs, at: int, key: np.uint64) -> bool:
    return bool((keys[np.uint64(at)] ^ key) >> np.uint64(widths[np.uint64(at)]) == 0)


@helper
def _place(keys: Keys, widths: Longs, key: np.uint64) -> int:
    """1 for the gap before the first bucket, 2 for that bucket, 3 for the gap after it, ..."""
    at, span = 0, len(keys)
    while span > 1:
        at += (span >> 1) * (keys[np.uint64(at + (span >> 1))] <= key)
        span -= span >> 1
    if not span or key < keys[at]:
        return 1
    return 2 * at + (2 if _holds(keys, widths, at, key) else 3)


@kernel
def _locate(
    values: Floats2,
    offsets: Longs,
    all_keys: Keys,
    all_widths: Longs,
    guesses: Out[Shorts],
    by_power: Out[Shorts],
    levels: Out[Ints2],
) -> tuple[int, bool]:
    """A hash of the key guesses its bucket. Only a wrong guess costs a binary search."""
    most, extreme, slots = 0, False, np.uint64(_GUESSES - 1)
    for j in range(len(offsets) - 1):
        keys, widths = all_keys[offsets[j] : offsets[j + 1]], all_widths[offsets[j] :]
        base, gaps = 2 * (offsets[j] + j), 0
        for at in range(len(keys) if 16 * len(values) > len(keys) else 0):
            guesses[home_of(keys[at], slots)] = at
            by_power[keys[at] >> np.uint64(_FRACTION)] = widths[at]
        for row in range(len(values)):
            value = values[row, j]
            key = _key(value)
            width = np.uint64(by_power[key >> np.uint64(_FRACTION)] & 63)
            guess = np.int64(guesses[home_of(key & _NONE << width, slots)])
            level = int(2 * guess + 2)
            if guess >= len(keys) or not _holds(keys, widths, int(guess), key):
                level = _place(keys, widths, key) if value == value else 0
                gaps += level & 1
                extreme |= abs(value) > LARGEST
            levels[row, j] = base + level
        most = max(most, gaps)
    return most, extreme


@kernel
def _centres(keys: Keys, widths: Longs, bits: Out[Keys]) -> None:
    for i, key in enumerate(keys):
        bits[i] = key ^ _SIGN if key >= _SIGN else ~key & _NONE << np.uint64(widths[i])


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


@helper
def _least_shift(keys: Keys, floor: int, most: int, splits: Longs) -> int:
    """The fewest bits, from `floor` up, to drop from sorted keys to leave at most `most`."""
    for bit in range(65):
        splits[bit] = 0  # neighbours whose highest differing bit is this one
    for at in range(1, len(keys)):
        splits[_bit_length(keys[at] ^ keys[at - 1])] += 1
    shift, distinct = 64, 1
    while shift > floor and distinct + splits[shift] <= most:
        shift, distinct = shift - 1, distinct + splits[shift]
    return shift


@kernel
def _join(
    a_offsets: Longs,
    a: Keys,
    a_widths: Longs,
    b_offsets: Longs,
    b: Keys,
    b_widths: Longs,
    most: int,
    splits: Out[Longs],
    offsets: Out[Longs],
    keys: Out[Keys],
    widths: Out[Longs],
    shifts: Out[Longs],
) -> None:
    offsets[0] = 0
    for j in range(len(shifts)):
        first = size = end = offsets[j]
        i, k = a_offsets[j], b_offsets[j]
        while i < a_offsets[j + 1] or k < b_offsets[j + 1]:
            from_a = k == b_offsets[j + 1] or (i < a_offsets[j + 1] and a[i] <= b[k])
            keys[end], widths[end] = (a[i], a_widths[i]) if from_a else (b[k], b_widths[k])
            i, k, end = i + from_a, k + (not from_a), end + (keys[end] != _NONE)
        shifts[j] = _least_shift(keys[first:end], shifts[j], most, splits)
        while first < end:  # each power of two in turn
            stop, width = first, 0
            while stop < end and (keys[stop] ^ keys[first]) >> np.uint64(_FRACTION) == 0:
                stop, width = stop + 1, max(width, widths[stop])
            if width < shifts[j] and stop - first > most // _SHARE:
                width = min(
                    _least_shift(keys[first:stop], width, most // _SHARE, splits), shifts[j]
                )
            for at in range(first, stop):
                key = keys[at] & _NONE << np.uint64(width)
                if at == first or key != keys[size - 1]:
                    keys[size], widths[size] = key, width
                    size += 1
            first = stop
        offsets[j + 1] = size


@kernel
def _rebin(
    offsets: Longs,
    keys: Keys,
    counts: Floats2,
    to_offsets: Longs,
    to_keys: Keys,
    out: Out[Floats2],
) -> None:
    """Add each bucket's counts to the bucket that holds it in a joined set."""
    for j in range(len(offsets) - 1):
        to = to_offsets[j]
        for bucket in range(offsets[j], offsets[j + 1]):
            while to + 1 < to_offsets[j + 1] and to_keys[to + 1] <= keys[bucket]:
                to += 1
            for k in range(counts.shape[1]):
                out[to, k] += counts[bucket, k]
