"""What a family has learned, in two shapes that all share: counts by value, and by feature."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.naming import number_text, range_text
from lidstone.kernels.arrays import Array, Floats, Floats2

# The shares of rows at which numbers are cut: finer at the ends, where values tell most.
_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98])
_erf = np.vectorize(math.erf, otypes=[float])


class FeatureCounts(NamedTuple):
    """The cells of a sparse table of counts by feature and class."""

    feature: Array
    k: Array
    counts: Floats
    totals: Floats  # by class
    describe: Callable[[Array], tuple[list[str], list[str]]]  # features' columns and values
    words: bool = False  # whether features overlap, as a phrase and its words do


class Profile(NamedTuple):
    """One column's counts."""

    column: Column
    counts: Floats2  # by value or range and class
    values: list[str]  # empty for a range of several numbers
    cuts: Floats | None = None  # of numbers: where each range but the last ends

    def range_text(self, first: int, stop: int) -> str:
        """The name of these ranges together."""
        assert self.cuts is not None
        if stop - first == 1 and self.values[first]:
            return self.values[first]
        return range_text(self.column, self.cuts.tolist(), first, stop)


def information(counts: Floats2) -> float:
    """The share of the uncertainty about the class that a column alone removes."""
    if np.count_nonzero(sizes := counts.sum(axis=0)) < 2:
        return 0.0
    # Each row is judged by the others, or values that occur once would seem to tell all.
    value, k = np.nonzero(counts > 0)
    cells, prior = counts[value, k], sizes[k] / sizes.sum()
    alike, others = np.maximum(cells - 1, 0), np.maximum(counts.sum(axis=1)[value] - 1, 0)
    gain = cells @ np.log((alike / prior + 5) / (others + 5))
    return float(np.clip(gain / -(cells @ np.log(prior)), 0, 1))


def normal_share(z: Array) -> Array:
    """The share of a standard normal distribution that lies below z."""
    return (1 + _erf(z / math.sqrt(2))) / 2  # type: ignore[no-any-return]


def of_values(column: Column, centres: Floats, counts: Floats2) -> Profile:
    """Sorted numbers and their counts, gathered into a few ranges."""
    if len(centres) < 2:
        return Profile(column, counts, [number_text(column, centre) for centre in centres])
    below = counts.sum(axis=1).cumsum()
    lasts = np.unique(np.searchsorted(below, _SHARES * below[-1]).clip(0, len(centres) - 2))
    starts, cuts = np.append(0, lasts + 1), _rounded(centres[lasts], centres[lasts + 1])
    single = (np.diff(starts, append=len(centres)) == 1) & (centres[starts] % 1 == 0)
    ranges = zip(centres[starts], single, strict=True)
    values = [number_text(column, first) if alone else "" for first, alone in ranges]
    return Profile(column, np.add.reduceat(counts, starts), values, cuts)


def of_normals(column: Column, mean: Floats, variance: Floats, sizes: Floats) -> Profile:
    """Cut between the classes' means. Further out, a normal's tails need not be real values."""
    ends = np.unique(np.linspace(mean.min(), mean.max(), 6))
    cuts = _rounded(ends[:-1], ends[1:])
    below = normal_share((cuts[:, None] - mean) / np.sqrt(np.maximum(variance, 1e-300)))
    counts = np.diff(below, axis=0, prepend=0, append=1) * sizes
    return Profile(column, counts, [""] * len(counts), cuts)


def _rounded(lows: Floats, highs: Floats) -> Floats:
    """For each pair, a number with few digits from the low one up to just below the high one."""

    def shortest(low: float, high: float) -> float:
        if low.is_integer():
            return low
        first = -math.ceil(math.log10(high - low))
        rounded = (round((low + high) / 2, digits) for digits in (first, first + 1))
        return next((cut for cut in rounded if low <= cut < high), low)

    return np.array(list(map(shortest, lows.tolist(), highs.tolist(), strict=True)))
