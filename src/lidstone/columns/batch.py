"""Rows with their labels and weights."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lidstone.columns.frames import as_rows
from lidstone.columns.label_sets import LabelSets, LabelStyle, read_labels
from lidstone.columns.labels import Labels, as_weights
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Array, Floats, Keys

if TYPE_CHECKING:
    import polars as pl

_ONES = np.ones(64)
_ONES.flags.writeable = False


class Batch(NamedTuple):
    rows: Rows
    labels: Labels
    weights: Floats | None = None  # None if all are 1
    groups: Keys | None = None  # a hash of each row's group, or 0 if it has none
    times: Floats | None = None
    sets: LabelSets | None = None  # with several labels to a row, `labels` has just one class
    by: pl.Series | None = None  # what an evaluation is broken down by

    @classmethod
    def of(
        cls, X: Any, y: Any, sample_weight: Any = None, style: LabelStyle | None = None
    ) -> Batch:
        """With a `style`, a row may have several labels."""
        rows = as_rows(X)
        labels, sets = split(read_labels(y, Labels.of, style) if style else Labels.of(y))
        if len(labels.codes) != len(rows):
            raise LidstoneError(f"X has {len(rows):,} rows but y has {len(labels.codes):,} labels.")
        return cls(rows, labels, as_weights(sample_weight, len(rows)), sets=sets)

    def take(self, at: Array | slice) -> Batch:
        labels = Labels(self.labels.classes, self.labels.codes[at])
        sides = self.weights, self.groups, self.times, self.sets, self.by
        others: Any = (None if a is None else a[at] for a in sides)
        return Batch(self.rows[at], labels, *others)

    def by_class(self, known: Array) -> Batch:
        """With one class to a row, as counting takes them. `known` are the classes so far."""
        if self.sets is None:
            return self
        rows, labels = self.sets.as_classes(known)
        return Batch(self.rows[rows], labels, None if self.weights is None else self.weights[rows])

    def row_weights(self) -> Floats:
        """Not to be written to."""
        if self.weights is not None:
            return self.weights
        rows = len(self.labels.codes)
        return _ONES[:rows] if rows <= len(_ONES) else np.ones(rows)

    def usable(self) -> tuple[Batch, Array | None]:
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


def split(found: Labels | LabelSets) -> tuple[Labels, LabelSets | None]:
    """A batch's `labels` and `sets`."""
    if isinstance(found, Labels):
        return found, None
    return Labels(np.zeros(1, int), found.known.astype(np.int32) - 1), found
