"""A hash table that numbers 64-bit keys 0, 1, 2, ... in order of first appearance."""

import numpy as np

from lidstone.kernels.arrays import Ints, Keys, Keys2, Out, grown
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import folded_product, prefetch

NO_KEY = np.uint64(0)  # stands for an absent item, whose id is -1
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_AHEAD = 24  # how many keys ahead a slot is fetched, to hide the wait for memory


class Index:
    """Open addressing. A slot holds a key beside its id, so a lookup costs one cache miss."""

    def __init__(self, keys: Keys | None = None) -> None:
        self.size = 0
        self._keys = np.zeros(32, np.uint64)
        self._slots = np.zeros((64, 2), np.uint64)
        if keys is not None:
            self.reserve(len(keys))
            self.add(keys)

    @property
    def keys(self) -> Keys:
        return self._keys[: self.size]

    def find(self, keys: Keys) -> Ints:
        """The id of each key, or -1."""
        ids = np.empty(len(keys), np.int32)
        _find(self._slots, keys, ids)
        return ids

    def add(self, keys: Keys) -> Ints:
        """The id of each key. New keys get the next ids."""
        return self.add_noting(keys)[0]

    def add_noting(self, keys: Keys) -> tuple[Ints, Ints]:
        """`add`, and for each new id the first position that has it."""
        ids, firsts = np.empty(len(keys), np.int32), np.empty(len(keys), np.int32)
        known, done = self.size, 0
        while True:
            table = self._slots, self._keys, self.size
            done, self.size = _add(*table, keys, ids, firsts[self.size - known :], done)
            if done == len(keys):
                return ids, firsts[: self.size - known]
            self.reserve(self.size + 1 + min(3 * self.size, 1 << 21))

    def truncate(self, size: int) -> None:
        """Remove all but the first `size` keys. Later keys never lie in an earlier one's way."""
        self._slots[self._slots[:, 1] > size] = 0
        self.size = size

    def reserve(self, size: int) -> None:
        """Make room for `size` keys, at a load of at most a half."""
        if size > len(self._keys):
            room = 1 << (size - 1).bit_length()
            keys, slots = grown(self._keys, room), np.zeros((2 * room, 2), np.uint64)
            unused = np.empty(self.size, np.int32)
            _add(slots, keys, 0, self.keys, unused, unused, 0)
            self._keys, self._slots = keys, slots


def factorise(keys: Keys) -> tuple[Ints, Ints]:
    """A code for each key (-1 for NO_KEY), and for each code the first position that has it."""
    return Index().add_noting(keys)


@helper
def home_of(key: np.uint64, mask: np.uint64) -> np.uint64:
    return np.uint64(folded_product(key, _SPREAD) & mask)


@helper
def _probe(slots: Keys2, keys: Keys, i: int) -> np.uint64:
    """The slot that holds keys[i], or the empty one where it belongs."""
    mask = np.uint64(len(slots) - 1)
    if len(slots) > 1 << 15:
        later = keys[np.uint64(min(i + _AHEAD, len(keys) - 1))]
        prefetch(slots, 2 * np.int64(home_of(later, mask)))
    key = keys[np.uint64(i)]
    slot = home_of(key, mask)
    while min(slots[slot, 0] ^ key, slots[slot, 0]) != NO_KEY:  # one branch for hit or miss
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel
def _find(slots: Keys2, keys: Keys, ids: Out[Ints]) -> None:
    for i in range(len(keys)):
        ids[i] = np.int64(slots[_probe(slots, keys, i), 1]) - 1


@kernel
def _add(
    slots: Out[Keys2],
    known: Out[Keys],
    size: int,
    keys: Keys,
    ids: Out[Ints],
    firsts: Out[Ints],
    start: int,
) -> tuple[int, int]:
    before = size
    for i in range(start, len(keys)):
        slot, key = _probe(slots, keys, i), keys[np.uint64(i)]
        if slots[slot, 0] != key:
            if size == len(known):
                return i, size
            known[size] = slots[slot, 0] = key
            firsts[size - before], size = i, size + 1
            slots[slot, 1] = size
        ids[np.uint64(i)] = np.int64(slots[slot, 1]) - 1
    return len(keys), size
