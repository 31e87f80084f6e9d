"""The pass that learning makes: it counts every row, and keeps a sample to tune on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.frames import FrameRows
from lidstone.columns.labels import union
from lidstone.columns.rows import Rows
from lidstone.corpus.corpus import Pass
from lidstone.corpus.keys import row_keys
from lidstone.corpus.sample import Sample
from lidstone.kernels.arrays import Array, Keys
from lidstone.kernels.index import Index
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import Statistics

_SAMPLE_BYTES = 48 << 20  # for each 40,000 rows that are asked for: long rows, fewer rows


@dataclass
class Counting(Pass):
    settings: Settings
    plan: Plan
    statistics: Statistics  # blank at the start. With no families, only the classes are counted
    sample_size: int = 0
    whole_rows: bool = False  # sample all columns, even those that the plan ignores
    classes: Array | None = None
    sample: Sample | None = None
    fingerprints: Fingerprints | None = None  # of all the rows, if blank ones are given
    weighted: bool = False  # whether the rows came with weights
    _waiting: Sample | None = None  # joining copies the whole sample, so a few new rows wait

    def run(self, batches: Iterable[Batch], start: int = 0) -> Self:
        super().run(batches, start)
        self._settle(self.sample_size)
        return self

    def take(self, batch: Batch, numbers: Array) -> None:
        if not self.wants_unlabelled:
            self.plan.check_labels(batch)
        self.weighted |= batch.weights is not None
        aligned = batch._replace(rows=batch.rows.aligned(self.plan.columns))
        if not (self.sample_size or self.fingerprints):
            self.statistics.count_batch(aligned, self.settings.n_jobs)
            return
        keys = self._counted_keys(aligned)
        self.fingerprints = self.fingerprints and self.fingerprints.plus(
            Fingerprints.of(keys, batch.groups)
        )
        if self.sample_size:
            sample = Sample.of(aligned, numbers, keys, self.settings.random_state or 0)
            self._offer(replace(sample, rows=batch.rows) if self.whole_rows else sample)

    def _counted_keys(self, batch: Batch) -> Keys:
        """Count the rows and hash them, parsing each cell once for both."""
        n_jobs, keys = self.settings.n_jobs, np.empty(len(batch.rows), np.uint64)
        if batch.sets or not self.plan.used:  # a row would be seen for each label, or never
            self.statistics.count_batch(batch, n_jobs)
            return row_keys(batch.rows, self.plan, n_jobs)

        def visit(piece: Rows, places: slice | Array) -> None:
            keys[places] = row_keys(piece, self.plan)

        self.statistics.count_batch(batch, n_jobs, visit)
        return keys

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.statistics.add(other.statistics)
        self.weighted |= other.weighted
        if self.fingerprints and other.fingerprints:
            self.fingerprints = self.fingerprints.plus(other.fingerprints)
        if other.sample is not None:
            self._offer(other.sample)
            self._settle(self.sample_size)

    def _offer(self, sample: Sample) -> None:
        size = self.sample_size
        if isinstance(sample.rows, FrameRows):
            budget = _SAMPLE_BYTES * max(size // 40_000, 1)
            fitting = budget * len(sample) / (sample.rows.frame.estimated_size() + 1)
            size = min(size, max(int(fitting), 50))
        if self.sample is None:
            self.sample = sample.thinned(size)
            return
        if crowded := size < self.sample_size:
            self._settle(self.sample_size)
        self.sample, new = _absorbed(self.sample, sample)
        new = new.thinned(size)
        self._waiting = new if self._waiting is None else self._waiting.joined(new)
        if crowded or 8 * len(self._waiting) > size:
            self._settle(size)

    def _settle(self, size: int) -> None:
        if self.sample is not None and self._waiting is not None:
            self.sample, self._waiting = self.sample.joined(self._waiting).thinned(size), None


def _absorbed(sample: Sample, more: Sample) -> tuple[Sample, Sample]:
    """The sample with the copies of its rows added, and the other rows that could enter it."""
    classes = union(sample.classes, more.classes)
    sample, more = sample.for_classes(classes), more.for_classes(classes)
    near = np.flatnonzero(more.keys <= sample.bounds[more.y])
    places = Index(_tags(sample, slice(None))).find(_tags(more, near))
    known, places, new = near[places >= 0], places[places >= 0], near[places < 0]
    weights = sample.weights + np.bincount(places, more.weights[known], len(sample))
    copies = sample.copies + np.bincount(places, more.copies[known], len(sample))
    return replace(sample, weights=weights, copies=copies), more.take(new)


def _tags(sample: Sample, at: slice | Array) -> Keys:
    """Equal for copies of a row with one label, and never 0."""
    return sample.keys[at] | sample.y[at].astype(np.uint64) | np.uint64(0x8000)
