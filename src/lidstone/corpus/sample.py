"""A stratified bottom-k sample: of any number of rows, those whose cells have the lowest hashes.

Each class keeps at least a quota, so rare ones are in it. The order of the rows does not matter,
samples of different rows merge, and copies of a row are kept as one that stands for all.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.frames import stacked
from lidstone.columns.label_sets import LabelSets
from lidstone.columns.labels import Labels, positions, union
from lidstone.columns.rows import Rows
from lidstone.corpus.keys import scrambled
from lidstone.families.family import LeftOut
from lidstone.kernels.arrays import ROUNDING, Array, Floats, Ints, Keys
from lidstone.kernels.index import factorise

_CLASS_BITS, _HIGHEST = np.uint64(0xFFFF), 2**64 - 1
_BY_ROW = "y", "keys", "fingerprints", "groups", "times", "numbers", "weights", "copies"


@dataclass(frozen=True)
class Sample:
    rows: Rows
    classes: Array
    bounds: Keys  # by class: the sample has every key up to this one
    named: bool  # whether the user named the groups
    ordered: bool  # whether the user gave times
    y: Ints
    keys: Keys  # what rows are drawn by
    fingerprints: Keys  # of the cells alone
    groups: Keys  # rows with one value belong together, and are left out together
    times: Floats
    numbers: Array  # where each row first stands in the input
    weights: Floats  # of all its copies
    copies: Floats
    sets: LabelSets | None = None

    @classmethod
    def of(cls, batch: Batch, numbers: Array, fingerprints: Keys, seed: int = 0) -> Sample:
        rows, (classes, y), _, named, times, sets, _ = batch
        # An empty row has the fingerprint 0. It is no copy of another, and is in no group.
        groups = keys = np.where(
            fingerprints, fingerprints, numbers.astype(np.uint64) + np.uint64(1)
        )
        if named is not None:
            groups, keys = np.where(named, named, keys), keys + scrambled(named, 1)
        if times is not None:
            keys = keys + scrambled(np.ascontiguousarray(times).view(np.uint64), 2)
        if sets is not None:
            keys = keys + sets.keys()
        return cls(
            rows=rows,
            classes=classes,
            bounds=np.full(len(classes), _HIGHEST, np.uint64),
            named=named is not None and bool(named.any()),
            ordered=times is not None,
            y=y,
            keys=scrambled(keys, seed) & ~_CLASS_BITS,
            fingerprints=fingerprints,
            groups=groups,
            times=np.zeros(len(y)) if times is None else times,
            numbers=numbers,
            weights=batch.row_weights(),
            copies=np.ones(len(y)),
            sets=sets,
        )

    def __len__(self) -> int:
        return len(self.y)

    def take(self, at: Array | slice) -> Sample:
        arrays = {name: getattr(self, name)[at] for name in _BY_ROW}
        return replace(self, rows=self.rows[at], sets=self.sets and self.sets[at], **arrays)

    def batch(self) -> Batch:
        return Batch(self.rows, Labels(self.classes, self.y), self.weights, sets=self.sets)

    def for_classes(self, classes: Array) -> Sample:
        places, bounds = (
            positions(self.classes, classes),
            np.full(len(classes), _HIGHEST, np.uint64),
        )
        bounds[places] = self.bounds
        return replace(self, classes=classes, y=places[self.y], bounds=bounds)

    def joined(self, other: Sample) -> Sample:
        classes = union(self.classes, other.classes)
        a, b = self.for_classes(classes), other.for_classes(classes)
        arrays: Any = {
            name: np.concatenate([getattr(a, name), getattr(b, name)]) for name in _BY_ROW
        }
        arrays["named"], arrays["sets"] = (
            a.named or b.named,
            a.sets and b.sets and a.sets.joined(b.sets),
        )
        return replace(
            a, rows=stacked(a.rows, b.rows), bounds=np.minimum(a.bounds, b.bounds), **arrays
        )

    def thinned(self, size: int) -> Sample:
        """About `size` different rows: the lowest keys overall, and the lowest of each class."""
        tags, bounds = self.keys | self.y.astype(np.uint64), self.bounds
        ranked = np.sort(tags[self.keys <= bounds[self.y]])
        ranked = ranked[np.append(True, ranked[1:] != ranked[:-1])[: len(ranked)]]
        if len(ranked) > size:
            by_class = ranked[np.argsort(ranked.astype(np.uint16), kind="stable")]
            sizes = np.bincount(ranked.astype(np.uint16), minlength=len(self.classes))
            quota = max(size // (8 * len(self.classes)), 1)
            own = by_class[np.minimum(np.cumsum(sizes) - sizes + quota, len(ranked) - 1)]
            bounds = np.minimum(
                bounds, np.where(sizes > quota, np.maximum(own, ranked[size]), bounds)
            )
        elif np.array_equal(ranked, tags):
            return self
        kept = np.flatnonzero(self.keys <= bounds[self.y])
        codes, firsts = factorise(tags[kept] | np.uint64(0x8000))  # no key is 0
        order = np.argsort(tags[kept[firsts]])
        weights, copies = (np.bincount(codes, a[kept])[order] for a in (self.weights, self.copies))
        return replace(
            self.take(kept[firsts[order]]), weights=weights, copies=copies, bounds=bounds
        )

    def first_groups(self, size: int) -> Array:
        """The places of at most `size` random rows, in groups that are whole if they fit."""
        order = np.argsort(self.group_numbers, kind="stable")
        groups = np.append(self.group_numbers[order], self.n_groups)
        whole = np.searchsorted(groups, groups[min(size, len(order))])
        return np.sort(order[: whole if 2 * whole > size else size])

    def importance(self, weighted: bool = True) -> Floats:
        """Each row's weight in a loss, undoing the favour shown to rare classes. The mean is 1."""
        weights = (self.weights if weighted else 1.0) / (self.bounds[self.y] + 1.0)
        return weights / weights.mean()

    @cached_property
    def group_numbers(self) -> Array:
        """The groups, numbered from 0 in an order that has no pattern."""
        return np.unique(scrambled(self.groups, 3), return_inverse=True)[1]

    @property
    def n_groups(self) -> int:
        return int(self.group_numbers.max(initial=-1)) + 1

    def has_classmates(self, class_weight: Floats) -> Array:
        """Rows whose class has rows in other groups. Left out, the rest resemble nothing."""
        _, cells = np.unique(self.group_numbers * len(self.classes) + self.y, return_inverse=True)
        return np.bincount(cells, self.weights)[cells] < class_weight[self.y] * (1 - ROUNDING)

    def left_out(self) -> LeftOut:
        return LeftOut(
            self.y, self.weights, self.group_numbers if self.n_groups < len(self) else None
        )

    def folds(self, count: int) -> Array:
        """A fold for each row: groups whole, and each class spread evenly."""
        first = np.unique(self.group_numbers, return_index=True)[1]
        folds = np.empty(len(first), np.int64)
        folds[np.argsort(self.y[first], kind="stable")] = np.arange(len(first)) % count
        return folds[self.group_numbers]
