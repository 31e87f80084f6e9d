"""What each family has learned about a column, as one shape: counts by value and class."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.column import Column
from lidstone.families.bernoulli import Bernoulli
from lidstone.families.categorical import Categorical
from lidstone.families.family import Family
from lidstone.families.gaussian import Gaussian
from lidstone.families.histogram import Histogram
from lidstone.families.interactions import Axis
from lidstone.families.levels import SHRINKAGE
from lidstone.families.numeric import number_text
from lidstone.families.poisson import Poisson
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.model.model import Model
from lidstone.model.statistics import LEAST_ALPHA

# The shares of rows at which numbers are cut: finer at the ends, where values tell most.
_SHARES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98])
_erf = np.vectorize(math.erf, otypes=[float])


class Profile(NamedTuple):
    column: Column
    counts: Floats2  # in rows, by value or range and class
    values: list[str]  # empty for a range of several numbers
    cuts: Floats | None = None  # of numbers: where each range but the last ends

    def range_text(self, first: int, stop: int) -> str:
        """The name of these ranges together."""
        assert self.cuts is not None
        if stop - first == 1 and self.values[first]:
            return self.values[first]
        ends = tuple(self.cuts[at - 1] for at in (first, stop) if 0 < at <= len(self.cuts))
        return Axis(self.column, ends).bin_text(int(first > 0))

    def information(self) -> float:
        """The share of the uncertainty about the class that this column alone removes."""
        counts, sizes = self.counts, self.counts.sum(axis=0)
        if np.count_nonzero(sizes) < 2:
            return 0.0
        # Each row is judged by the others, or values that occur once would seem to tell all.
        value, k = np.nonzero(counts > 0)
        cells, prior = counts[value, k], sizes[k] / sizes.sum()
        alike, others = np.maximum(cells - 1, 0), np.maximum(counts.sum(axis=1)[value] - 1, 0)
        gain = cells @ np.log((alike / prior + SHRINKAGE) / (others + SHRINKAGE))
        return float(np.clip(gain / -(cells @ np.log(prior)), 0, 1))


def profiles(model: Model) -> Iterator[Profile]:
    """One for each column of categories or numbers."""
    for family in model.counting().values():
        for profile in _profiles(family, max(model.alpha, LEAST_ALPHA)):
            yield profile._replace(counts=profile.counts / family.unit)


def normal_share(z: Array) -> Array:
    """The share of a standard normal distribution that lies below z."""
    return (1 + _erf(z / math.sqrt(2))) / 2  # type: ignore[no-any-return]


def _profiles(family: Family[Any], alpha: float) -> Iterator[Profile]:
    if isinstance(family, Categorical):
        for column, known in zip(family.columns, family.known, strict=True):
            values = sorted(known)
            yield Profile(column, family.counts[[known[value] for value in values]], values)
    elif isinstance(family, Histogram):
        ends = family.buckets.offsets[1:-1]
        centres, counts = np.split(family.buckets.centres(), ends), np.split(family.counts, ends)
        yield from map(_of_buckets, family.columns, centres, counts)
    elif isinstance(family, Bernoulli):
        sums, observed, *_ = family.totals(alpha)
        tables = np.stack([(observed - sums).T, sums.T], axis=1)
        for column, table in zip(family.columns, tables, strict=True):
            yield Profile(column, table, ["0", "1"])
    elif isinstance(family, Gaussian | Poisson):
        if isinstance(family, Gaussian):
            means, variances, *_ = family.normals()
        else:
            means = variances = family.rates(family.totals(alpha))
        for column, mean, variance in zip(family.columns, means.T, variances.T, strict=True):
            yield _of_normals(column, mean, variance, family.class_weight)


def _of_buckets(column: Column, centres: Floats, counts: Floats2) -> Profile:
    if len(centres) < 2:
        return Profile(column, counts, [number_text(column, centre) for centre in centres])
    below = counts.sum(axis=1).cumsum()
    lasts = np.unique(np.searchsorted(below, _SHARES * below[-1]).clip(0, len(centres) - 2))
    starts, cuts = np.append(0, lasts + 1), _rounded(centres[lasts], centres[lasts + 1])
    single = (np.diff(starts, append=len(centres)) == 1) & (centres[starts] % 1 == 0)
    ranges = zip(centres[starts], single, strict=True)
    values = [number_text(column, first) if alone else "" for first, alone in ranges]
    return Profile(column, np.add.reduceat(counts, starts), values, cuts)


def _of_normals(column: Column, mean: Floats, variance: Floats, sizes: Floats) -> Profile:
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

    return np.array(list(map(shortest, lows.tolist(), highs.tolist())))
