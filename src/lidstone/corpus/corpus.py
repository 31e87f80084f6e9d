"""Labelled rows that can be passed over more than once, wherever they are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Self

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.label_sets import LabelSets, LabelStyle
from lidstone.columns.labels import Labels
from lidstone.columns.pieces import rows_from
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError, notices
from lidstone.kernels.arrays import Array

_PREVIEW_CELLS = 2_000_000


class Pass(ABC):
    """Work that sees each labelled row once. Passes over different rows merge, as on Spark."""

    unlabelled = 0  # rows that it skipped
    classes: Array | None = None  # if set, any other label counts as none
    wants_unlabelled = False  # if set, it sees only the rows without a label, as of one class

    def run(self, batches: Iterable[Batch], start: int = 0) -> Self:
        """`start` is the number of the first row."""
        for batch in batches:
            if self.wants_unlabelled:
                codes = np.where(batch.labels.codes < 0, 0, -1).astype(np.int32)
                batch = Batch(batch.rows, Labels(np.zeros(1, int), codes))
            elif self.classes is not None:
                batch = batch._replace(
                    labels=Labels(self.classes, batch.labels.among(self.classes))
                )
            self.unlabelled += int(np.count_nonzero(batch.labels.codes < 0))
            usable, kept = batch.usable()
            if len(usable.rows):
                with rows_from(start, kept):
                    self.take(
                        usable, start + (np.arange(len(usable.rows)) if kept is None else kept)
                    )
            start += len(batch.rows)
        return self

    @abstractmethod
    def take(self, batch: Batch, numbers: Array) -> None:
        """Work on rows that have a label and a weight. `numbers` are their places in the input."""

    def merge(self, other: Self) -> None:
        """Take in the results of another pass, which must not be used again."""
        self.unlabelled += other.unlabelled

    def warn_of_unlabelled(self) -> None:
        if count := self.unlabelled:
            notices.warning(f"Skipped {count:,} row{'s' * (count > 1)} without a label.")


class Corpus(ABC):
    label: str | None = None  # the name of the label's column
    groups: str | None = None  # likewise, or "" if groups are given but their column is not
    sets: LabelSets | None = None  # of the first rows, after `preview`, if they have several labels
    preview_is_random = False  # whether `preview` is drawn from all rows

    def read_labels_as(self, style: LabelStyle) -> None:  # noqa: B027
        """For a corpus that was made before its model was known."""

    @abstractmethod
    def preview(self) -> Rows:
        """Some rows, soon, from which to draft a plan."""

    @abstractmethod
    def run[P: Pass](self, blank: P) -> P:
        """The pass, completed over every row."""


class Batches(Corpus):
    """Batches from a function that starts over each time it is called."""

    def __init__(self, batches: Callable[[], Iterator[Batch]]) -> None:
        self.batches = batches
        self._begun: Iterator[Batch] | None = None

    def preview(self) -> Rows:
        rest, seen = self._begun or self.batches(), []
        for batch in rest:
            seen.append(batch)
            if len(batch.rows):
                break
        if not seen or not len(seen[-1].rows):
            raise LidstoneError("There are no rows to learn from.")
        rows, self.sets = spread(seen[-1].rows), seen[-1].sets

        def resumed() -> Iterator[Batch]:  # the first pass need not read these again
            while seen:
                yield seen.pop(0)
            yield from rest

        self._begun = resumed()
        return rows

    def run[P: Pass](self, blank: P) -> P:
        batches, self._begun = self._begun or self.batches(), None
        return blank.run(batches)


class InMemory(Batches):
    preview_is_random = True

    def __init__(self, batch: Batch) -> None:
        super().__init__(lambda: iter([batch]))
        self.batch = batch


def spread(rows: Rows) -> Rows:
    """Enough rows to tell each column's kind, from all over."""
    size = min(max(_PREVIEW_CELLS // max(rows.width, 1), 200), 5000)
    if len(rows) <= size:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))]
