"""Counts of events, each column with its own rate in each class."""

import math
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from lidstone.families.linear import Cells, LinearFamily, LinearScorer, Totals
from lidstone.families.numeric import dense
from lidstone.families.profiles import Profile, of_normals
from lidstone.families.scorer import FamilyScorer
from lidstone.families.terms import View
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Out
from lidstone.kernels.compiler import kernel


class Poisson(LinearFamily):
    """rate = (sum + alpha * overall rate) / (rows + alpha): alpha more rows at the overall rate."""

    views = (View("poisson"),)

    def rates(self, totals: Totals) -> Array:
        rows = totals.observed.sum(axis=-2, keepdims=True)
        overall = totals.sums.sum(axis=-2, keepdims=True) / np.where(rows > 0, rows, 1.0)
        return (totals.sums + totals.alpha * overall) / (totals.observed + totals.alpha)  # type: ignore[no-any-return]

    def line(self, totals: Totals) -> tuple[Array, Array]:
        rates = self.rates(totals)
        return np.log(np.where(rates > 0, rates, 1.0)), -rates  # an all-zero column says nothing

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return _PoissonScorer(self, weights, alpha)

    def profiles(self, alpha: float) -> Iterator[Profile]:
        rates = self.rates(self.totals(alpha)).T
        return map(of_normals, self.columns, rates, rates, repeat(self.class_weight))

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        return list(random.poisson(self.rates(self.totals(alpha))[y]).T)


class _PoissonScorer(LinearScorer):
    def score(self, data: Cells, out: Floats2) -> None:
        super().score(data, out)
        weights = np.ascontiguousarray(self.weights)
        _subtract_log_factorials(dense(data.values, self.family.width), weights, out)


@kernel
def _subtract_log_factorials(table: Floats2, weights: Floats, out: Out[Floats2]) -> None:
    """The same for every class, but part of the joint probability."""
    for row in range(len(table)):
        total = 0.0
        for j in range(len(weights)):
            if table[row, j] != 0 and table[row, j] != 1:
                total += weights[j] * math.lgamma(table[row, j] + 1)
        for k in range(out.shape[1]):
            out[row, k] -= total
