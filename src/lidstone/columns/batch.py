"""Rows with their labels and weights."""

from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.frames import as_rows
from lidstone.columns.labels import Labels, as_weights
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Array, Floats, Keys

_ONES = np.ones(64)
_ONES.flags.writeable = False


class Batch(NamedTuple):
    rows: Rows
    labels: Labels
    weights: Floats | None = None  # None if all are 1
    groups: Keys | None = None  # a hash of each row's group, or 0 if it has none
    times: Floats | None = None

    @classmethod
    def of(cls, X: Any, y: Any, sample_weight: Any = None) -> "Batch":
        rows, labels = as_rows(X), Labels.of(y)
        if len(labels.codes) != len(rows):
            raise LidstoneError(f"X has {len(rows):,} rows but y has {len(labels.codes):,} labels.")
        return cls(rows, labels, as_weights(sample_weight, len(rows)))

    def take(self, at: Array | slice) -> "Batch":
        labels = Labels(self.labels.classes, self.labels.codes[at])
        return Batch(self.rows[at], labels, *(None if a is None else a[at] for a in self[2:]))

    def row_weights(self) -> Floats:
        """Not to be written to."""
        if self.weights is not None:
            return self.weights
        rows = len(self.labels.codes)
        return _ONES[:rows] if rows <= len(_ONES) else np.ones(rows)

    def usable(self) -> tuple["Batch", Array | None]:
        """The rows that have a label and a weight, and their positions; None if all have."""
        wanted = self.labels.codes >= 0
        if self.weights is not None:
            wanted &= self.weights > 0
        if wanted.all():
            return self, None
        batch = self.take(kept := np.flatnonzero(wanted))
        present, codes = np.unique(batch.labels.codes, return_inverse=True)
        labels = Labels(self.labels.classes[present], codes.astype(np.int32))
        return batch._replace(labels=labels), kept
