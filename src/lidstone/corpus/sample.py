"""A stratified bottom-k sample: of any number of rows, those with the lowest random keys.

Each class keeps at least a quota, so rare ones are in it. Samples of different rows merge.
"""

from dataclasses import dataclass, replace

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.frames import stacked
from lidstone.columns.labels import Labels, positions, union
from lidstone.columns.rows import Rows
from lidstone.families.family import LeftOut
from lidstone.kernels.arrays import ROUNDING, Array, Floats, Ints, Keys
from lidstone.model.plan import Plan

_CLASS_BITS = np.uint64(0xFFFF)
_TAG = 24  # bytes: beside other columns, a shorter text is a tag, which unrelated rows share
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Sample:
    """Rows, each with a random key. Copies of a text share one, so are in or out together."""

    rows: Rows
    classes: Array
    y: Ints
    keys: Keys
    numbers: Array  # where each row stands in the input
    weights: Floats  # as counted
    stands_for: Floats  # with the weight of copies that were not kept
    bounds: Keys  # by class: the sample has every key up to this one

    @classmethod
    def of(
        cls, batch: Batch, numbers: Array, plan: Plan, random: np.random.Generator, salt: int
    ) -> "Sample":
        keys = random.integers(0, 1 << 64, len(batch.rows), np.uint64)
        if texts := [batch.rows.texts(column) for column in plan.texts]:
            content = np.zeros(len(keys), np.uint64)
            for strings in texts:
                content = content * _ODD + strings.keys()
            identifying = sum(strings.spans[:, 1] for strings in texts) >= (
                1 if plan.only_text else _TAG
            )
            keys = np.where(
                identifying, (content + np.full(1, salt, np.uint64) * _ODD) * _ODD, keys
            )
        classes, weights = batch.labels.classes, batch.row_weights()
        bounds = np.full(len(classes), 2**64 - 1, np.uint64)
        y, keys = batch.labels.codes, keys & ~_CLASS_BITS
        return cls(batch.rows, classes, y, keys, numbers, weights, weights, bounds)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def _by_row(self) -> tuple[Array, ...]:
        return self.y, self.keys, self.numbers, self.weights, self.stands_for

    def take(self, at: Array | slice) -> "Sample":
        y, keys, numbers, weights, stands_for = (array[at] for array in self._by_row)
        return Sample(
            self.rows[at], self.classes, y, keys, numbers, weights, stands_for, self.bounds
        )

    def batch(self) -> Batch:
        return Batch(self.rows, Labels(self.classes, self.y), self.weights)

    def for_classes(self, classes: Array) -> "Sample":
        places = positions(self.classes, classes)
        bounds = np.full(len(classes), 2**64 - 1, np.uint64)
        bounds[places] = self.bounds
        return replace(self, classes=classes, y=places[self.y], bounds=bounds)

    def joined(self, other: "Sample") -> "Sample":
        classes = union(self.classes, other.classes)
        a, b = self.for_classes(classes), other.for_classes(classes)
        arrays = (np.concatenate(pair) for pair in zip(a._by_row, b._by_row, strict=True))
        return Sample(stacked(a.rows, b.rows), classes, *arrays, np.minimum(a.bounds, b.bounds))  # type: ignore[call-arg]

    def thinned(self, size: int) -> "Sample":
        """About `size` rows: those with the lowest keys overall, and the lowest of each class."""
        if len(self) <= size and (self.keys <= self.bounds[self.y]).all():
            return self
        tags = self.keys | self.y.astype(np.uint64)
        ranked = np.sort(tags)
        ranked = ranked[np.append(True, ranked[1:] != ranked[:-1])]
        by_class = ranked[np.argsort(ranked.astype(np.uint16), kind="stable")]
        sizes = np.bincount(ranked.astype(np.uint16), minlength=len(self.classes))
        quota = max(size // (8 * len(self.classes)), 1)
        bounds = self.bounds
        if len(ranked) > size:
            own = by_class[np.minimum(np.cumsum(sizes) - sizes + quota, len(ranked) - 1)]
            enough = np.where(sizes > quota, np.maximum(own, ranked[size]), bounds)
            bounds = np.minimum(bounds, enough)
        kept = np.flatnonzero(self.keys <= bounds[self.y])
        kept = kept[np.argsort(tags[kept], kind="stable")]
        _, first, group = np.unique(tags[kept], return_index=True, return_inverse=True)
        spare = np.arange(len(kept)) - first[group] >= max(size // max(len(first), 1), 1)
        stands_for = self.stands_for[kept]
        stands_for[first] += np.bincount(group, stands_for * spare, len(first))
        return replace(self.take(kept[~spare]), stands_for=stands_for[~spare], bounds=bounds)

    def importance(self) -> Floats:
        """Each row's weight in a loss, undoing the favour shown to rare classes. The mean is 1."""
        weights = self.weights / (self.bounds[self.y] + 1.0)
        return weights / weights.mean()  # type: ignore[no-any-return]

    def groups(self) -> Array:
        return np.unique(self.keys, return_inverse=True)[1]

    def copies(self) -> float:
        """Rows for each distinct text."""
        return len(self) / len(np.unique(self.keys))

    def has_classmates(self, class_weight: Floats) -> Array:
        """Rows whose class has other rows. Left out, any other has nothing to resemble."""
        groups = self.groups() * len(self.classes) + self.y
        _, groups = np.unique(groups, return_inverse=True)
        return np.bincount(groups, self.stands_for)[groups] < class_weight[self.y] * (1 - ROUNDING)

    def left_out(self) -> LeftOut:
        groups = self.groups()
        copies = np.zeros((groups.max() + 1, len(self.classes)))
        np.add.at(copies, (groups, self.y), self.stands_for)
        return LeftOut(self.y, self.weights, copies[groups])

    def folds(self, count: int) -> Array:
        """A fold for each row: copies together, and each class spread evenly."""
        _, first, groups = np.unique(self.keys, return_index=True, return_inverse=True)
        folds = np.empty(len(first), np.int64)
        folds[np.argsort(self.y[first], kind="stable")] = np.arange(len(first)) % count
        return folds[groups]
