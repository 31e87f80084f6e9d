"""Short hashes of the learned rows and groups, by which a row that comes again is known."""

from typing import NamedTuple

import numpy as np

from lidstone.kernels.arrays import Array, Keys

_MOST = 1 << 14  # past this many, only the lowest are kept: a random share of the rows
_DROPPED = np.uint64(24)  # bits, which leaves enough for a billion rows
KEYS = 1 << 40  # different ones
_WRAP = 1 << 64


class Fingerprints(NamedTuple):
    """A bottom-k sketch with counts, so it adds and subtracts."""

    keys: Keys = np.zeros(0, np.uint64)  # sorted
    counts: Array = np.zeros(0, np.int64)
    limit: int = KEYS - 1  # every key up to this one is kept
    digest: int = 0  # the sum of all rows' hashes: equal for equal sets of rows

    @classmethod
    def of(cls, rows: Keys, groups: Keys | None = None) -> Fingerprints:
        keys = _short(rows[rows > 0], False)
        if groups is not None:
            keys = np.append(keys, _short(groups[groups > 0], True))
        found = np.unique(keys, return_counts=True)
        return cls(*found, digest=int(rows.sum()))._bounded()

    def plus(self, other: Fingerprints, sign: int = 1) -> Fingerprints:
        # Subtracting a part of the rows leaves the limit as it is.
        limit = min(self.limit, other.limit) if sign > 0 else self.limit
        keys, places = np.unique(np.append(self.keys, other.keys), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, sign * other.counts), len(keys))
        kept, digest = (counts > 0) & (keys <= limit), (self.digest + sign * other.digest) % _WRAP
        return Fingerprints(keys[kept], counts[kept].astype(np.int64), limit, digest)._bounded()

    def look_up(self, keys: Keys, of_groups: bool = False) -> tuple[Array, Array]:
        """For each row, whether it can be checked, and how often it was learned."""
        short = _short(keys, of_groups)
        if not len(self.keys):
            return short <= self.limit, np.zeros(len(keys), np.int64)
        at = np.searchsorted(self.keys, short).clip(max=len(self.keys) - 1)
        return short <= self.limit, self.counts[at] * (self.keys[at] == short)

    def covers(self, other: Fingerprints) -> bool:
        """Whether it has every one of the other's rows that it can check."""
        wanted = (other.keys <= self.limit) & (other.keys % np.uint64(2) == 0)
        return bool(np.isin(other.keys[wanted], self.keys).all())

    @property
    def copies(self) -> Array:
        """How often each of the rows that are kept was learned."""
        return self.counts[self.keys % np.uint64(2) == 0]  # type: ignore[no-any-return]

    @property
    def different_rows(self) -> float:
        return len(self.copies) * KEYS / (self.limit + 1)

    def _bounded(self) -> Fingerprints:
        if len(self.keys) <= _MOST:
            return self
        return Fingerprints(
            self.keys[:_MOST], self.counts[:_MOST], int(self.keys[_MOST - 1]), self.digest
        )


def _short(keys: Keys, of_groups: bool) -> Keys:
    """Those of rows are even, and those of groups odd."""
    return (keys >> _DROPPED | np.uint64(1)) - np.uint64(not of_groups)
