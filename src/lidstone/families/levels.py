"""The base of families that count each cell under one level: categories, buckets, combinations."""

from abc import abstractmethod
from typing import Any

import numpy as np

from lidstone.families.family import Contrast, Data, Family, Own
from lidstone.kernels.arrays import (
    ROUNDING,
    Array,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Out,
    with_slack,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.products import add_levels
from lidstone.kernels.threads import slices

SHRINKAGE = 5.0  # in the default model, a level starts as this many rows of all classes alike


class Levels(Family[Data]):
    """counts[level, class]. A row has one level in each of `slots` places, usually its columns."""

    counts: Floats2
    views = 1  # terms for each slot

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of levels."""

    @abstractmethod
    def levels(self, data: Data) -> Ints2:
        """Each row's level in each slot."""

    @abstractmethod
    def slot_of(self, levels: Ints) -> Ints: ...

    @abstractmethod
    def _logs(self, levels: Ints, y: Ints, own: Floats, alpha: float) -> Floats3:
        """Evidence by level, class and view, with weight own[i] taken from class y[i]."""

    @abstractmethod
    def cell_text(self, data: Data, row: int, slot: int) -> str: ...

    def table(self, levels: Ints, alpha: float) -> tuple[Floats, Floats2]:
        """The weighted evidence of these levels, flat and by class."""
        flat, table = with_slack(len(levels), len(self.class_weight))
        weights = self.weights.reshape(-1, self.views)
        for part in slices(len(levels), (1 << 20) // len(self.class_weight)):
            some = levels[part]
            logs = self._logs(some, np.zeros(len(some), np.int32), np.zeros(len(some)), alpha)
            np.einsum("lkv,lv->lk", logs, weights[self.slot_of(some)], out=table[part])
        return flat, table

    def _looked_up(self, data: Data, alpha: float) -> tuple[Ints2, Floats, Floats2]:
        """The rows' levels and a table for them: the whole one, once that has become cheaper."""
        levels = self.levels(data)
        if alpha not in self.derived:
            self.derived["work"] = work = self.derived.get("work", 0) + levels.size + 256
            if work < self.size:
                wanted, places = np.unique(levels, return_inverse=True)
                return places.reshape(levels.shape).astype(np.int32), *self.table(wanted, alpha)
            self.derived[alpha] = self.table(np.arange(self.size, dtype=np.int32), alpha)
        flat, table = self.derived[alpha]
        return levels, flat, table

    def score(self, data: Data, alpha: float, out: Floats2) -> None:
        levels, flat, _ = self._looked_up(data, alpha)
        add_levels(levels, flat, out)

    def evidence(self, data: Data, alpha: float, own: Own | None = None) -> Floats3:
        levels = self.levels(data)
        rows, slots = levels.shape
        y, weights = own[:2] if own else (np.zeros(rows, np.int32), np.zeros(rows))
        logs = self._logs(levels.T.ravel(), np.tile(y, slots), np.tile(weights, slots), alpha)
        out = np.empty((rows, len(self.class_weight), slots * self.views))
        _by_row(logs, out)
        return out

    def contrast(self, data: Data, alpha: float, pairs: Ints2) -> list[Contrast]:
        levels, _, table = self._looked_up(data, alpha)
        slots, names = levels.shape[1], [term.column for term in self.terms()[:: self.views]]
        evidence = table[levels, pairs[0][:, None]] - table[levels, pairs[1][:, None]]

        def describe(items: Array) -> tuple[Any, Any]:
            cells = [divmod(item, slots) for item in items.tolist()]
            return [names[j] for _, j in cells], [self.cell_text(data, i, j) for i, j in cells]

        return [Contrast(np.arange(len(levels) + 1) * slots, evidence.ravel(), describe)]


@kernel
def count_levels(levels: Ints2, y: Ints, weights: Floats, counts: Out[Floats2]) -> None:
    for row in range(len(levels)):
        k, weight = np.uint64(y[row]), weights[row]
        for slot in range(levels.shape[1]):
            counts[np.uint64(levels[row, slot]), k] += weight


@helper
def shares_without(class_weight: Floats, y: int, own: float, inverse: Floats) -> None:
    """One over each class's share of the rows, with `own` taken from class y; 0 if it is empty."""
    total = -own
    for k in range(len(inverse)):
        total += class_weight[k]
    for k in range(len(inverse)):
        weight = class_weight[k] - (own if k == y else 0.0)
        inverse[k] = total / weight if weight > ROUNDING * class_weight[k] else 0.0


@helper
def shrunk_ratios(counts: Floats, inverse: Floats, prior: float, out: Floats2, view: int) -> None:
    """out[k, view] = P(class k | level) / P(class k), with `prior` rows of all classes added."""
    total = 0.0
    for k in range(len(inverse)):
        total += counts[k]
    scale = 1 / (total + prior)
    for k in range(len(inverse)):
        out[k, view] = (counts[k] * inverse[k] + prior) * scale if inverse[k] else 1.0


def draw(table: Floats2, y: Ints, random: np.random.Generator) -> Array:
    """For each row, an index drawn in proportion to table[:, its class]."""
    drawn = np.zeros(len(y), np.int64)
    order = np.argsort(y, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(y[order])) + 1) if len(y) else []:
        mass = table[:, y[rows[0]]]
        mass = mass if mass.any() else table.sum(axis=1)  # never observed in this class
        drawn[rows] = random.choice(len(mass), len(rows), p=mass / mass.sum())
    return drawn


@kernel
def _by_row(logs: Floats3, out: Out[Floats3]) -> None:
    """From (slot and row, class, view) to (row, class, slot and view)."""
    rows, views = len(out), logs.shape[2]
    for row in range(rows):
        for slot in range(out.shape[2] // views):
            for k in range(out.shape[1]):
                source = logs[np.uint64(slot * rows + row), k]
                for view in range(views):
                    out[row, k, np.uint64(slot * views + view)] = source[view]
