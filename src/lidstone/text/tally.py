"""Counts of features by class, kept sparse: most words occur in few classes."""

import numpy as np

from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import (
    LANES,
    Array,
    Floats,
    Ints,
    Ints2,
    Longs,
    Shorts,
    grown,
    owners_of,
)
from lidstone.kernels.rounding import residue
from lidstone.kernels.undo import UndoLog
from lidstone.text.runs import (
    add_cells,
    count_cells,
    count_full,
    gather_cells,
    get_cells,
    subtract_cells,
    sum_runs,
)

_LARGE = 1 << 18  # cells
Cells = tuple[Longs, Shorts, Floats]  # CSR by feature: offsets, classes, counts


class Tally:
    def __init__(self, n_classes: int, fill: int) -> None:
        """A run is filled out once it covers one in `fill` of the classes."""
        self.fill = fill
        self.totals = np.zeros(n_classes)
        self.live = 0  # features with any count
        # Feature i is row i + 1, so that the id -1 of an unknown feature finds an empty run.
        self.runs = np.zeros((64, 2), np.int32)  # start, length
        self.classes = np.zeros(256 + n_classes, np.uint16)
        self.counts = np.zeros(256 + n_classes)
        self._used = 0

    @property
    def arrays(self) -> tuple[Ints2, Shorts, Floats]:
        return self.runs, self.classes, self.counts

    def widen(self, features: int) -> None:
        """Make room for this many features."""
        self.runs = grown(self.runs, features + 1)

    def record(self, ids: Ints, undo: UndoLog) -> None:
        """Let changes to the counts of these features be taken back."""
        if undo:
            undo.step(
                self._put_back, ids, self.cells(ids), self.totals.copy(), self.live, self._used
            )

    def _put_back(self, ids: Ints, cells: Cells, totals: Floats, live: int, used: int) -> None:
        self.runs[ids + 1], self.counts[used:], self._used = 0, 0, used
        once = np.zeros(len(ids), bool)
        once[np.unique(ids, return_index=True)[1]] = True
        self.add(ids, (*cells[:2], cells[2] * once[owners_of(cells[0])]), 0)
        self.totals[:], self.live = totals, live

    def count(self, offsets: Longs, ids: Ints, y: Ints, amounts: Floats) -> None:
        """Add amounts[row] for each feature of each row."""
        if len(ids) > 256:  # most features have full runs, and need no search
            rest = np.empty_like(offsets), np.empty(len(ids) + 1, np.int32)
            size = count_full(offsets, ids, y, amounts, self.runs, self.counts, self.totals, *rest)
            offsets, ids = rest[0], rest[1][:size]
        done = 0
        while done < len(ids):
            done, self._used, new = count_cells(offsets, ids, y, amounts, done, *self._room())
            self.live += new

    def add(self, ids: Ints, cells: Cells, features: int) -> None:
        """Add the cells of another tally, whose feature i is ids[i] here."""
        self.widen(features)
        offsets, classes, counts = cells
        self._reserve(self._used + len(counts) * 3 // 2)
        done = 0
        while done < len(ids):
            done, self._used, new = add_cells(ids, offsets, classes, counts, done, *self._room())
            self.live += new

    def first_shortfall(self, ids: Ints, cells: Cells) -> int:
        """-1 if `subtract` would leave no count below zero, else the first feature at fault."""
        owners = owners_of(cells[0])
        short = owners[self.at(ids[owners], cells[1]) < cells[2] - residue(cells[2])]
        return int(short[0]) if len(short) else -1

    def subtract(self, ids: Ints, cells: Cells) -> None:
        """Take the cells out, stopping at zero."""
        self.live -= subtract_cells(ids, *cells, *self.arrays, self.totals)

    def at(self, ids: Ints, classes: Array) -> Floats:
        """The count of feature ids[i] in class classes[i]."""
        out = np.empty(len(ids))
        get_cells(ids, classes.astype(np.uint16), *self.arrays, len(self.totals), out)
        return out

    def cells(self, ids: Ints) -> Cells:
        """The counts of these features that are not zero."""
        if (room := len(ids) * len(self.totals)) > _LARGE:  # else not worth counting exactly
            room = int(self.runs[:, 1][ids + 1].sum())
        offsets = np.empty(len(ids) + 1, np.int64)
        classes, counts = np.empty(room + 1, np.uint16), np.empty(room + 1)
        size = gather_cells(ids, *self.arrays, offsets, classes, counts)
        return offsets, classes[:size], counts[:size]

    def sums(self, ids: Ints) -> Floats:
        """The count of each feature over all classes."""
        out = np.empty(len(ids))
        sum_runs(ids, self.runs, self.counts, out)
        return out

    def rebuilt(self, ids: Ints, classes: Array, n_classes: int) -> Tally:
        """A tally of these features alone, with class k as classes[k], or without it if -1."""
        offsets, old, counts = self.cells(ids)
        tally, new = Tally(n_classes, self.fill), classes[old]
        cells = offsets, new.astype(np.uint16), np.where(new < 0, 0.0, counts)
        tally.add(np.arange(len(ids), dtype=np.int32), cells, len(ids))
        return tally

    def _room(self) -> tuple[Ints2, Shorts, Floats, Floats, int, int]:
        """The kernels' arguments, with room for at least one more step."""
        self._reserve(self._used + 2 * len(self.totals) + LANES + 1)
        return self.runs, self.classes, self.counts, self.totals, self.fill, self._used

    def _reserve(self, cells: int) -> None:
        if cells > len(self.counts):
            if cells > 1 << 30:
                raise LidstoneError("The model has over a billion counts. Lower max_features.")
            self.classes, self.counts = grown(self.classes, cells), grown(self.counts, cells)
