"""The pass that learning makes: it counts every row, and keeps a sample to tune on."""

from dataclasses import dataclass, replace
from typing import Self

from lidstone.columns.batch import Batch
from lidstone.columns.frames import FrameRows
from lidstone.corpus.corpus import Pass
from lidstone.corpus.keys import row_keys
from lidstone.corpus.sample import Sample
from lidstone.kernels.arrays import Array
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

    def take(self, batch: Batch, numbers: Array) -> None:
        if not self.wants_unlabelled:
            self.plan.check_labels(batch)
        self.weighted |= batch.weights is not None
        aligned = batch._replace(rows=batch.rows.aligned(self.plan.columns))
        self.statistics.count_batch(aligned, self.settings.n_jobs)
        if self.sample_size or self.fingerprints:
            keys = row_keys(aligned.rows, self.plan, self.settings.n_jobs)
            self.fingerprints = self.fingerprints and self.fingerprints.plus(
                Fingerprints.of(keys, batch.groups)
            )
        if self.sample_size:
            sample = Sample.of(aligned, numbers, keys, self.settings.random_state or 0)
            self._offer(replace(sample, rows=batch.rows) if self.whole_rows else sample)

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.statistics.add(other.statistics)
        self.weighted |= other.weighted
        if self.fingerprints and other.fingerprints:
            self.fingerprints = self.fingerprints.plus(other.fingerprints)
        if other.sample is not None:
            self._offer(other.sample)

    def _offer(self, sample: Sample) -> None:
        size = self.sample_size
        if isinstance(sample.rows, FrameRows):
            budget = _SAMPLE_BYTES * max(size // 40_000, 1)
            fitting = budget * len(sample) / (sample.rows.frame.estimated_size() + 1)
            size = min(size, max(int(fitting), 50))
        sample = sample.thinned(size)
        self.sample = sample if self.sample is None else self.sample.joined(sample).thinned(size)
