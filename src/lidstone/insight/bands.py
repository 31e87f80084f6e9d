"""One column cut into a few bands that a person can read."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lidstone.columns import cells
from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.families.categorical import read_categories
from lidstone.families.discrete import SHRINKAGE
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.model.label_scorer import sigmoid
from lidstone.model.model import Model

_STEPS = 24  # the finest ranges, or the commonest categories, that bands are made of
_STIFFNESS = 100.0  # the penalty on bends in a number's log-odds, so that cuts do not chase noise
_BAND_PRICE = 0.25  # nats that one more band must save
_FEWEST_LEVEL, _FEWEST_EMPTY = 3, 20  # rows, to have points of their own
EMPTY, UNSEEN = "(empty)", "(any other)"


def plain_columns(model: Model) -> list[Column]:
    """Those whose cells are each one number or category."""
    kinds = "numbers", "flags", "categories"
    return [c for c in model.plan.columns if c.cells in kinds and not c.is_matrix]


class Cells(NamedTuple):
    """A column's numbers, or the places of its categories in `levels`. Empty cells are NaN."""

    column: Column
    values: Floats
    levels: list[str] | None

    @classmethod
    def of(cls, rows: Rows, column: Column) -> Cells:
        if column.cells != "categories":
            values = rows.numbers([column])[:, 0]
            # 92.3 / 100 is a little under 0.923, and so would miss its round cut.
            return cls(column, values.round(12) if column.spelling.endswith("%") else values, None)
        codes, texts = read_categories(rows, column)
        places = {text: at for at, text in enumerate(sorted({t for t in texts if t is not None}))}
        values = np.array([np.nan if text is None else places[text] for text in texts], float)
        return cls(column, values[codes], list(places))

    def take(self, at: Array) -> Cells:
        return self._replace(values=self.values[at])


class Bands(NamedTuple):
    """The bands of a column. Two follow them: for an empty cell, and for any other category."""

    column: Column
    cuts: Floats  # of numbers: where each band but the first starts
    members: list[list[str]] | None  # of categories: those in each band
    worth: Floats  # by band: its evidence, or on a finished card its points

    def places(self, given: Cells) -> Array:
        """The band of each cell."""
        empty, count = np.isnan(given.values), len(self.worth) - 2
        if self.members is None:
            return np.where(empty, count, np.searchsorted(self.cuts, given.values, "right"))
        homes = {level: at for at, band in enumerate(self.members) for level in band}
        table = np.array([*(homes.get(level, count + 1) for level in given.levels or ()), count])
        return table[np.where(empty, -1, given.values).astype(int)]  # type: ignore[no-any-return]

    def joined(self) -> Bands:
        """With neighbours of the same worth as one band."""
        starts = np.flatnonzero(np.diff(self.worth[:-2], prepend=np.inf))
        members = self.members and [
            sorted(level for band in self.members[a:b] for level in band)
            for a, b in pairwise([*starts, len(self.members)])
        ]
        cuts = self.cuts if members else self.cuts[starts[1:] - 1]
        return Bands(self.column, cuts, members, np.append(self.worth[starts], self.worth[-2:]))

    def names(self) -> list[str]:
        """What each band is called. Numbers have no band for other values."""
        if self.members is not None:
            return [*map(", ".join, self.members), EMPTY, UNSEEN]
        restored = cells.restore(self.cuts, self.column.spelling)
        cuts = [f"{cut:.15g}" if isinstance(cut, float) else str(cut) for cut in restored]
        if self.column.spelling.endswith("%"):
            cuts = [f"{100 * cut:.12g}%" for cut in self.cuts]
        between = (f"{low} to < {high}" for low, high in pairwise(cuts))
        return [f"< {cuts[0]}", *between, f"≥ {cuts[-1]}", EMPTY]


def banded(given: Cells, y: Array, weights: Floats, most: int) -> Bands | None:
    """Up to `most` bands, with their evidence for y = 1. None if one band says as much."""
    there, mix = ~np.isnan(given.values), np.bincount(y, weights, 2) / weights.sum()
    values, cuts, members = given.values[there], np.zeros(0), None
    if len(np.unique(values)) < 2:
        return None
    if given.levels is None:
        cuts = _round_cuts(values)
        counts = _counts(np.searchsorted(cuts, values, "right"), y[there], weights[there])
        counts = _smoothed(counts, mix)
        starts = _best_starts(counts, most)
        cuts = cuts[starts[1:] - 1]
    else:
        sizes = np.bincount(codes := values.astype(int))
        common = np.argsort(-sizes, kind="stable")[: min(_STEPS, (sizes >= _FEWEST_LEVEL).sum())]
        counts = _counts(codes, y[there], weights[there])
        order = common[np.argsort(_evidence(counts[common], mix), kind="stable")]
        starts = _best_starts(counts := counts[order], most)
        members = [[given.levels[at] for at in band] for band in np.split(order, starts[1:])]
    if len(starts) < 2:
        return None
    gaps = np.bincount(y[~there], weights[~there], 2)
    telling = given.column.informative_missing and (~there).sum() >= _FEWEST_EMPTY
    table = np.vstack([np.add.reduceat(counts, starts), gaps * telling, np.zeros(2)])
    return Bands(given.column, cuts, members, _evidence(table, mix))


def _counts(places: Array, y: Array, weights: Floats) -> Floats2:
    return np.bincount(2 * places + y, weights, 2 * places.max() + 2).reshape(-1, 2)


def _evidence(counts: Floats2, mix: Floats) -> Floats:
    """Shrunk as the model's own is, and 0 without rows."""
    return np.diff(np.log(counts / mix + SHRINKAGE))[:, 0]


def _round_cuts(values: Floats) -> Floats:
    """The roundest number near each of some evenly spaced ranks."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) > _STEPS:
        ranks = (np.arange(_STEPS) + 0.5) / _STEPS
        ends = np.unique(np.quantile(values, ranks, method="lower").clip(*distinct[[0, -1]]))
        # If nearly all are one value, the rest may still differ from it.
        distinct = ends if len(ends) > 1 else np.union1d(ends, distinct[[0, -1]])
    return np.array([_roundest(*ends) for ends in pairwise(distinct.tolist())])


def _roundest(low: float, high: float) -> float:
    """The number of fewest digits that is above `low` and at most `high`."""
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for power in range(top, top - 14, -1):
        for step in (10, 5, 1):
            whole = math.floor(high / step / 10.0**power + 1e-9) if power > -300 else 0
            if low < (cut := float(f"{whole * step}e{power}")) <= high:
                return cut
    return high


def _smoothed(counts: Floats2, mix: Floats) -> Floats2:
    """The counts that a smooth curve of log-odds expects in each range."""
    sizes, same = counts.sum(axis=1), np.eye(len(counts))
    bends, usual = np.diff(same, 2, axis=0), math.log(mix[1] / mix[0])
    penalty = _STIFFNESS * (len(counts) / _STEPS) ** 3 * bends.T @ bends + 0.02 * same
    curve = np.zeros(len(counts))
    for _ in range(12):
        risk = sigmoid(usual + curve)
        slope = counts[:, 1] - sizes * risk - penalty @ curve
        curve += np.linalg.solve(penalty + np.diag(sizes * risk * (1 - risk)), slope).clip(-1, 1)
    risk = sigmoid(usual + curve)
    return np.column_stack([sizes * (1 - risk), sizes * risk])


def _best_starts(counts: Floats2, most: int) -> Array:
    """Where the runs of rows start that lose least, by dynamic programming."""
    below = np.cumsum(np.vstack([np.zeros(2), counts]), axis=0)
    spans = np.maximum(below[None] - below[:, None], 1e-12)  # by start, stop and class
    loss = _BAND_PRICE - (spans * np.log(spans / spans.sum(axis=2, keepdims=True))).sum(axis=2)
    loss[np.tril_indices(len(below))] = np.inf
    least, starts = loss[0], [[0]] * len(below)
    for _ in range(min(most, len(counts)) - 1):
        longer = least[:, None] + loss
        starts = [
            [*starts[last], last] if longer[last, stop] < least[stop] else starts[stop]
            for stop, last in enumerate(longer.argmin(axis=0).tolist())
        ]
        least = np.minimum(least, longer.min(axis=0))
    return np.array(starts[-1])
