"""The variance of any metric when rows come in groups, from sums in bounded memory."""

from typing import NamedTuple

import numpy as np

from lidstone.corpus.keys import scrambled
from lidstone.evaluation.bounds import Ends, Z, student, wilson
from lidstone.evaluation.totals import MAX_LOSS, Floats, Indices, Judged
from lidstone.kernels.arrays import Array, Keys

MOST_ROWS = 1 << 17  # that are kept one by one
_POOLS = 512  # past that, whole groups are pooled at random, which leaves the variance unbiased
_STEPS = 16  # and log-odds are rounded to so many steps a unit


class Cells(NamedTuple):
    """Rows, or sums over those that are alike in the first four fields."""

    unit: Keys  # the group, or the pool of groups
    truth: Indices
    decisions: Indices
    odds: Floats  # of the positive class; 0 unless there are two
    weight: Floats
    loss: Floats  # times the weight
    squares: Floats  # of the rows' weights
    signed: Floats  # weight with a random sign for each group: its square still sizes pooled groups

    def pooled(self) -> Cells:
        unit, steps = self.unit % np.uint64(_POOLS), np.rint(self.odds * _STEPS)
        key = np.zeros(len(unit), np.int64)
        for part in (unit, self.truth, self.decisions, steps):
            digit = part.astype(np.int64) - int(part.min())
            key = key * (int(digit.max()) + 1) + digit
        distinct, cell = np.unique(key, return_inverse=True)
        one = np.empty(len(distinct), np.intp)
        one[cell] = np.arange(len(cell))
        alike = unit[one], self.truth[one], self.decisions[one], steps[one] / _STEPS
        return Cells(*alike, *(np.bincount(cell, amounts).astype(float) for amounts in self[4:]))


class Clusters:
    """Gathers `Cells` over any number of batches."""

    def __init__(self) -> None:
        self.rows = self._pending = 0
        self._parts: list[Cells] = []

    def add(self, rows: Judged, odds: Floats, groups: Keys) -> None:
        unit, weight = scrambled(groups, 5), rows.weights
        signed = np.where(unit >> np.uint64(63), weight, -weight)
        sums = weight, weight * rows.losses, weight**2, signed
        cells = Cells(unit, rows.truth, rows.decisions, np.clip(odds, -MAX_LOSS, MAX_LOSS), *sums)
        self._extend([cells], len(unit))

    def merge(self, other: Clusters) -> None:
        self._extend(other._parts, other.rows)

    def spread(self, fixed_mix: bool = False) -> Spread:
        return Spread(self._joined(), self.rows > MOST_ROWS, fixed_mix)

    def _extend(self, parts: list[Cells], rows: int) -> None:
        self._parts += parts
        self.rows, self._pending = self.rows + rows, self._pending + rows
        if self._pending > max(MOST_ROWS, len(self._parts[0].unit) if self._parts[1:] else 0):
            self._joined()

    def _joined(self) -> Cells:
        cells = Cells(*map(np.concatenate, zip(*self._parts, strict=True)))
        if self.rows > MOST_ROWS and self._pending:
            cells = cells.pooled()
        self._parts, self._pending = [cells], 0
        return cells


class Size(NamedTuple):
    """Kish's effective sizes of some rows."""

    rows: float
    groups: float
    freedom: float  # the degrees of freedom of a variance

    @property
    def stretch(self) -> float:
        """What a variance is multiplied by for being estimated from so few."""
        freedom = max(self.freedom, 1)
        return (student(freedom) / Z) ** 2 * (1 + 1 / freedom)


class Spread:
    """Cluster-robust (sandwich) variances. With `fixed_mix`, chance has no say in class sizes."""

    def __init__(self, cells: Cells, pooled: bool, fixed_mix: bool) -> None:
        self.cells, self._pooled, self.fixed_mix = cells, pooled, fixed_mix
        self._unit = np.unique(cells.unit, return_inverse=True)[1]

    def weight(self, among: Array) -> float:
        return float(self.cells.weight[among].sum())

    def size(self, among: Array) -> Size:
        cells, unit, square = self.cells, self._unit[among], self.weight(among) ** 2
        groups, units = (
            square / np.square(np.bincount(unit, amounts[among])).sum()
            for amounts in (cells.signed, cells.weight)
        )
        rows = float(square / cells.squares[among].sum())
        return Size(rows, min(groups, rows), units - 1)

    def variance(self, influence: Array) -> float:
        """Of a metric that moves by `influence` for each unit of weight added to a cell."""
        cells = self.cells
        if self.fixed_mix:
            sums, weights = (np.bincount(cells.truth + 1, cells.weight * z) for z in (influence, 1))
            influence = influence - (sums / np.where(weights, weights, 1))[cells.truth + 1]
        grouped = np.square(np.bincount(self._unit, cells.weight * influence)).sum()
        # A few groups may agree by chance, and are not taken to tell more than their rows would.
        return float(max(grouped, (cells.squares * influence**2).sum()))

    def design_effect(self, influence: Array) -> float:
        """How many rows tell as much about such a metric as one independent row."""
        alone = (self.cells.squares * influence**2).sum()
        return max(self.variance(influence) / float(alone), 1) if alone else 1

    def of_mean(self, values: Array, among: Array) -> float:
        """The variance of the mean of these values."""
        mean = np.average(values[among], weights=self.cells.weight[among])
        return self.variance(among * (values - mean) / self.weight(among))

    def share(self, value: float, variance: float, among: Array, part: float = 1) -> Ends:
        """Korn and Graubard's form of Wilson's interval, for a share of a `part` of these rows."""
        size = self.size(among)
        if size.groups < 0.999 * size.rows:
            variance *= size.stretch
        # If all rows fared alike, nothing shows that a group tells more than one row does.
        varied = 1e-12 < value < 1 - 1e-12 and size.freedom > 1e-9
        return wilson(value, variance / part, part * (size.rows if varied else size.groups))

    def between(self, low: float, high: float) -> Array:
        """The cells that hold the rows with such log-odds."""
        ends = np.clip([low, high], -MAX_LOSS, MAX_LOSS)
        low, high = np.rint(ends * _STEPS) / _STEPS if self._pooled else ends
        within: Array = (low <= self.cells.odds) & (self.cells.odds <= high)
        return within & (self.cells.truth >= 0)
