"""Flags: whether each feature is there. Its absence is evidence too."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np

from lidstone.columns.rows import Sparse
from lidstone.families.formulas import Curve
from lidstone.families.linear import Cells, LinearFamily, Totals, holding
from lidstone.families.numeric import Matrix, refuse_where, values_of
from lidstone.families.profiles import Profile
from lidstone.families.terms import View
from lidstone.kernels.arrays import Array, Floats2, Ints


class Bernoulli(LinearFamily):
    """P(flag | class) = (count + alpha) / (rows + 2 alpha)."""

    views = (View("bernoulli"),)
    threshold: float | None = 0.0  # values above it are flags; None takes values as they are

    def _cells(self, data: Matrix) -> Cells:
        if isinstance(data, Sparse) and data.has_repeats():
            data = data.summed(self.width)
        data, missing = super()._cells(data)
        values = values_of(data)
        if self.threshold is None:
            problem = "{} is not between 0 and 1. Set binarize to a threshold."
            refuse_where(self, data, values > 1, problem)
            return Cells(data, missing)
        flags = np.greater(values, self.threshold, out=np.empty_like(values), casting="unsafe")
        return Cells(holding(data, flags), missing)

    def _refuse_negative(self, data: Matrix) -> None:
        if self.threshold is None:
            super()._refuse_negative(data)

    def line(self, totals: Totals) -> tuple[Array, Array]:
        slope = np.log(totals.sums + totals.alpha)
        intercept = np.maximum(totals.observed - totals.sums, 0.0)
        intercept += totals.alpha
        slope -= np.log(intercept, out=intercept)
        intercept -= np.log(totals.observed + 2 * totals.alpha)
        return slope, intercept

    def curve(self, slot: int, line: Floats2) -> Curve:
        if self.threshold is None:
            return super().curve(slot, line)
        return Curve.steps(
            self.name_of(slot), np.nextafter([self.threshold], np.inf), line.cumsum(axis=0)
        )

    def log_probabilities(self, alpha: Any) -> Array:
        totals = self.totals(alpha)
        return np.log((totals.sums + totals.alpha) / (totals.observed + 2 * totals.alpha))  # type: ignore[no-any-return]

    def profiles(self, alpha: float) -> Iterator[Profile]:
        sums, observed, *_ = self.totals(alpha)
        tables = np.stack([(observed - sums).T, sums.T], axis=1)
        return map(Profile, self.columns, tables, repeat(["0", "1"]))

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        chance = np.exp(self.log_probabilities(alpha))
        return [(random.random(len(y)) < chance[y, j]).astype(float) for j in range(self.width)]
