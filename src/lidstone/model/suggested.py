"""The rows that `suggest` picked. They are harder than most, so no estimate may rest on them."""

from typing import NamedTuple

import numpy as np

from lidstone.kernels.arrays import Array, Keys
from lidstone.model.fingerprints import Fingerprints


class Suggested(NamedTuple):
    rows: Fingerprints = Fingerprints()
    share: float = 0.0  # of the rows that they were picked from

    def plus(self, keys: Keys, offered: int) -> Suggested:
        new = Fingerprints.of(keys[self.rows.look_up(keys)[1] == 0])
        return Suggested(self.rows.plus(new), min(self.share + len(new.keys) / offered, 1.0))

    def joined(self, other: Suggested) -> Suggested:
        return Suggested(self.rows.plus(other.rows), max(self.share, other.share))

    def without(self, forgotten: Fingerprints) -> Suggested:
        return self._replace(rows=self.rows.plus(forgotten, -1)) if self.share else self

    def among(self, keys: Keys) -> Array:
        """Which rows may have been picked. None, if they have no more than their usual share."""
        if not (self.share and len(keys)):
            return np.zeros(len(keys), bool)
        checked, times = self.rows.look_up(keys)
        return ((times > 0) | ~checked) & (  # type: ignore[no-any-return]
            np.count_nonzero(times) > 1.5 * self.share * checked.sum()
        )
