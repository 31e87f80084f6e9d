"""Labelled rows that can be passed over more than once, wherever they are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lidstone.columns.frames import FrameRows, as_rows
from lidstone.columns.labels import Labels, as_weights
from lidstone.columns.rows import Rows
from lidstone.errors import CellError, LidstoneError
from lidstone.model.plan import Plan
from lidstone.model.statistics import Batch, Statistics, rows_from
from lidstone.tuning.sample import Sample

_SAMPLE_BYTES = 48 << 20
_GLIMPSE_CELLS = 2_000_000


@dataclass
class Pass:
    """One pass over rows: it counts them, and keeps a sample of `sample_size` if that is not 0."""

    plan: Plan
    statistics: Statistics
    sample_size: int = 0
    n_jobs: int | None = None
    seed: int | None = 0
    sample: Sample | None = None
    unlabelled: int = 0
    whole_rows: bool = False  # sample all columns, even those that the plan ignores

    def run(self, batches: Iterable[Batch], stream: int = 0) -> "Pass":
        """`stream` tells apart passes that run side by side, so that they draw different keys."""
        start, random = 0, np.random.default_rng([self.seed or 0, stream])
        for batch in batches:
            with rows_from(start):
                self._take(batch, random)
            start += len(batch.rows)
        return self

    def _take(self, batch: Batch, random: np.random.Generator) -> None:
        self.unlabelled += int(np.count_nonzero(batch.labels.codes < 0))
        batch, kept = usable(batch)
        if not len(batch.rows):
            return
        try:
            aligned = batch._replace(rows=batch.rows.aligned(self.plan.columns))
            count = Statistics.learned if self.statistics.rows else Statistics.counted
            self.statistics = count(self.statistics, aligned, self.n_jobs)
        except CellError as error:
            error.row = error.row if kept is None else int(kept[error.row])
            raise
        if self.sample_size:
            sample = Sample.of(aligned, self.plan.columns, random, self.seed or 0)
            self._offer(replace(sample, rows=batch.rows) if self.whole_rows else sample)

    def _offer(self, sample: Sample) -> None:
        size = self.sample_size
        if isinstance(sample.rows, FrameRows):  # long rows, fewer rows
            budget = _SAMPLE_BYTES * max(size // 40_000, 1)
            size = min(
                size, max(int(budget * len(sample) / (sample.rows.frame.estimated_size() + 1)), 50)
            )
        sample = sample.thinned(size)
        self.sample = sample if self.sample is None else self.sample.joined(sample).thinned(size)

    def merged(self, other: "Pass") -> "Pass":
        self.statistics = self.statistics.plus(other.statistics)
        self.unlabelled += other.unlabelled
        if other.sample is not None:
            self._offer(other.sample)
        return self


class Corpus(ABC):
    label: str | None = None  # the name of the label's column
    glimpse_is_fair = False  # whether `glimpse` is drawn from all rows

    @abstractmethod
    def glimpse(self) -> Rows:
        """Some rows, soon, from which to draft a plan."""

    @abstractmethod
    def run(self, blank: Pass) -> Pass:
        """The pass, completed over every row."""


class Batches(Corpus):
    """Batches from a function that starts over each time it is called."""

    def __init__(self, batches: Callable[[], Iterator[Batch]], label: str | None = None) -> None:
        self.batches, self.label = batches, label
        self._begun: Iterator[Batch] | None = None

    def glimpse(self) -> Rows:
        rest, seen = self._begun or self.batches(), []
        for batch in rest:
            seen.append(batch)
            if len(batch.rows):
                break
        if not seen or not len(seen[-1].rows):
            raise LidstoneError("There are no rows to learn from.")
        rows = spread(seen[-1].rows)

        def resumed() -> Iterator[Batch]:  # the first pass need not read these again
            while seen:
                yield seen.pop(0)
            yield from rest

        self._begun = resumed()
        return rows

    def run(self, blank: Pass) -> Pass:
        batches, self._begun = self._begun or self.batches(), None
        return blank.run(batches)


class InMemory(Batches):
    glimpse_is_fair = True

    def __init__(self, batch: Batch, label: str | None = None) -> None:
        super().__init__(lambda: iter([batch]), label)
        self.batch = batch


def batch_of(X: Any, y: Any, sample_weight: Any = None) -> Batch:
    rows, labels = as_rows(X), Labels.of(y)
    if len(labels.codes) != len(rows):
        raise LidstoneError(f"X has {len(rows):,} rows but y has {len(labels.codes):,} labels.")
    return Batch(rows, labels, as_weights(sample_weight, len(rows)))


def usable(batch: Batch) -> tuple[Batch, Any]:
    """The rows that have a label and a weight, and their indices; None if that is all of them."""
    wanted = batch.labels.codes >= 0
    if batch.weights is not None:
        wanted &= batch.weights > 0
    if wanted.all():
        return batch, None
    kept = np.flatnonzero(wanted)
    present, codes = np.unique(batch.labels.codes[kept], return_inverse=True)
    labels = Labels(batch.labels.classes[present], codes.astype(np.int32))
    return Batch(
        batch.rows[kept], labels, None if batch.weights is None else batch.weights[kept]
    ), kept


def spread(rows: Rows) -> Rows:
    """Enough rows to tell each column's kind, from all over."""
    size = min(max(_GLIMPSE_CELLS // max(rows.width, 1), 200), 5000)
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))]
