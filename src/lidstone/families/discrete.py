"""The base of families that count each cell under one level: categories, buckets, combinations."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from lidstone.families.family import Family, LeftOut
from lidstone.families.formulas import Formula, KnownValues
from lidstone.families.scorer import FamilyScorer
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

# In the default model, each level starts with this many rows in the classes' overall proportions,
# so that a value seen once or twice says little.
SHRINKAGE = 5.0
_NO_VALUES = np.zeros((0, 0))


class DiscreteFamily[Data](Family[Data]):
    """A *level* is one value of one slot, such as a category. Levels are numbered across slots."""

    counts: Floats2  # by level and class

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
    def level_evidence(self, levels: Ints, y: Ints, own: Floats, alpha: float) -> Floats3:
        """Evidence by level, class and view, with weight own[i] taken from class y[i]."""

    @abstractmethod
    def formulas(self, table: Floats2, known: KnownValues) -> Sequence[Formula]:
        """Each slot's formula, from the weighted evidence by level and class."""

    def _fade(self, factor: float, least: float) -> None:
        self.counts = self.counts * factor

    def evidence(self, data: Data, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        return self._by_row(
            data, left_out, lambda _, at, y, own: self.level_evidence(at, y, own, alpha)
        )

    def _by_row(
        self,
        data: Data,
        left_out: LeftOut | None,
        by_case: Callable[..., Floats3],
        values: Floats2 = _NO_VALUES,
    ) -> Floats3:
        """Cells are mostly repeats, so each case of value, level, class and weight is done once."""
        levels = self.levels(data)
        rows, slots = levels.shape
        y, weights = left_out[:2] if left_out else (np.zeros(rows, np.int32), np.zeros(rows))
        (places, kinds), amounts = (
            (np.empty((slots, rows), np.int32), np.empty((2, levels.size), np.int32)),
            np.empty((2, levels.size)),
        )
        latest = np.full(min(4 << rows.bit_length(), 1 << 13), -1, np.int32)
        size = _cases(values, levels, y, weights, latest, places, kinds, amounts)
        logs = by_case(amounts[0, :size], kinds[0, :size], kinds[1, :size], amounts[1, :size])
        out = np.empty((rows, len(self.class_weight), slots * len(self.views)))
        _by_row(logs, places, out)
        return out

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return TableScorer(self, weights, alpha)


class TableScorer(FamilyScorer):
    """Looks each cell up in a table of weighted evidence by level and class."""

    family: DiscreteFamily[Any]

    def refresh(self) -> None:
        self._whole: tuple[Floats, Floats2] | None = None
        self._spent = 0  # on partial tables, in levels

    def table(self, levels: Ints) -> tuple[Floats, Floats2]:
        """The rows of the table for these levels: flat, as kernels take them, and by class."""
        family, n_classes = self.family, len(self.family.class_weight)
        flat, table = with_slack(len(levels), n_classes)
        weights = self.weights.reshape(-1, len(family.views))
        for part in slices(len(levels), (1 << 20) // n_classes):
            some = levels[part]
            nothing = np.zeros(len(some), np.int32), np.zeros(len(some))
            logs = family.level_evidence(some, *nothing, self.alpha)
            np.einsum("lkv,lv->lk", logs, weights[family.slot_of(some)], out=table[part])
        return flat, table

    def looked_up(self, levels: Ints2) -> tuple[Ints2, Floats, Floats2]:
        """The levels, maybe renumbered, and a table: the whole one, once that is cheaper."""
        if self._whole is None:
            self._spent += levels.size + 256
            if self._spent < self.family.size:
                wanted, places = np.unique(levels, return_inverse=True)
                return places.reshape(levels.shape).astype(np.int32), *self.table(wanted)
            self._whole = self.table(np.arange(self.family.size, dtype=np.int32))
        return levels, *self._whole

    def score(self, data: Any, out: Floats2) -> None:
        levels, flat, _ = self.looked_up(self.family.levels(data))
        add_levels(levels, flat, out)

    def formulas(self, known: KnownValues) -> Sequence[Formula]:
        return self.family.formulas(
            self.table(np.arange(self.family.size, dtype=np.int32))[1], known
        )

    def differences(self, data: Any, pairs: Ints2) -> Floats2:
        levels, _, table = self.looked_up(self.family.levels(data))
        return table[levels, pairs[0][:, None]] - table[levels, pairs[1][:, None]]  # type: ignore[no-any-return]


@kernel
def count_levels(levels: Ints2, y: Ints, weights: Floats, counts: Out[Floats2]) -> None:
    for row in range(len(levels)):
        k, weight = np.uint64(y[row]), weights[row]
        for slot in range(levels.shape[1]):
            counts[np.uint64(levels[row, slot]), k] += weight


@helper
def inverse_shares(class_weight: Floats, y: int, own: float, inverse: Floats) -> None:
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


@helper
def earned(counts: Floats, expected: Floats, total: float, unit: float, threshold: float) -> float:
    """From 0 to 1: how surely the counts differ from the shares expected / total.

    It rises as their G statistic goes from the threshold to twice that.
    """
    rows = bound = g = 0.0
    for k in range(len(counts)):
        rows += counts[k]
    for k in range(len(counts) if rows > 2.5 * unit else 0):  # log x <= x - 1 spares most logs
        if counts[k] > 0 and expected[k] > 0:
            bound += counts[k] * (counts[k] * total / (rows * expected[k]) - 1)
    for k in range(len(counts) if 2 * bound > threshold * unit else 0):
        if counts[k] > 0 and expected[k] > 0:
            g += 2 * counts[k] / unit * math.log(counts[k] * total / (rows * expected[k]))
    return min(max(g / threshold - 1, 0.0), 1.0)


@helper
def missing_ratios(
    counts: Floats, inverse: Floats, unit: float, work: Floats, out: Floats2
) -> None:
    """The first view's ratios for an empty cell: 1, unless that clearly goes with the label."""
    for k in range(len(counts)):
        work[k] = 1 / inverse[k] if inverse[k] else 0.0
    share = earned(counts, work, 1.0, unit, len(counts) + 2.0)  # 2 classes: p is about 0.05
    shrunk_ratios(counts, inverse, SHRINKAGE * unit, out, 0)
    for k in range(len(counts)):
        out[k, 0] **= share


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
def _cases(
    values: Floats2,
    levels: Ints2,
    y: Ints,
    weights: Floats,
    latest: Out[Ints],
    places: Out[Ints2],
    kinds: Out[Ints2],
    amounts: Out[Floats2],
) -> int:
    """Lists cases slot by slot, and each cell's place among them. `latest` is a cache of cases.

    Values differ only at odd levels, which are a histogram's gaps.
    """
    size = 0
    for slot in range(levels.shape[1]):
        for row in range(len(levels)):
            level, k, weight = levels[row, slot], y[row], weights[row]
            value = values[row, slot] if len(values) else 0.0
            home = np.uint64(level + k * 1237 & len(latest) - 1)
            at = latest[home]
            if at < 0 or not (
                (kinds[0, at] == level)
                & (kinds[1, at] == k)
                & ((amounts[0, at] == value) | (level & 1 == 0))
                & (amounts[1, at] == weight)
            ):
                at = latest[home] = size
                kinds[0, at], kinds[1, at], amounts[0, at], amounts[1, at] = level, k, value, weight
                size += 1
            places[slot, row] = at
    return size


@kernel
def _by_row(logs: Floats3, places: Ints2, out: Out[Floats3]) -> None:
    """From (case, class, view) to (row, class, slot and view)."""
    views = logs.shape[2]
    for first in range(0, len(out), 16):
        for slot in range(len(places)):
            for row in range(first, min(first + 16, len(out))):
                source = logs[np.uint64(places[slot, row])]
                for k in range(out.shape[1]):
                    out[row, k, np.uint64(slot * views)] = source[k, 0]
                    for view in range(1, views):
                        out[row, k, np.uint64(slot * views + view)] = source[k, view]
