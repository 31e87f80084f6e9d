"""Counts or TF-IDF weights of many features that share one distribution in each class."""

from typing import Any

import numpy as np

from lidstone.columns.rows import Sparse
from lidstone.families.counts import Counts, Totals
from lidstone.families.levels import draw
from lidstone.kernels.arrays import Array, Ints, offsets_of, owners_of


class Multinomial(Counts):
    """P(feature | class) = (count + alpha) / (class total + alpha * number of features)."""

    has_intercept = False

    def line(self, totals: Totals) -> tuple[Array, None]:
        slope = np.log(totals.sums + totals.alpha)
        slope -= np.log(totals.all_features + totals.all_alpha)
        return slope, None

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        """A Poisson number of draws from a multinomial is a Poisson count of each feature."""
        lengths = self.all_features / self.class_weight
        rates = np.exp(Multinomial.line(self, self.totals(alpha))[0]) * lengths[:, None]
        if self.columns[0].width:
            offsets = offsets_of(random.poisson(lengths[y]))
            features = draw(rates.T, y[owners_of(offsets)], random).astype(np.int32)
            return [Sparse(offsets, features, np.ones(len(features))).summed(self.width)]
        return [random.poisson(rates[y, j]) for j in range(self.width)]


class Complement(Multinomial):
    """Evidence for a class is how unlikely the features are in all other classes together."""

    norm = False  # scale each class's evidence to sum to 1

    def line(self, totals: Totals) -> tuple[Array, None]:
        slope = self._unscaled(totals)
        if self.norm:
            key = "norm", totals.all_alpha
            if key not in self.derived:
                whole = self._unscaled(self.totals(totals.every_alpha))
                self.derived[key] = whole.sum(axis=1, keepdims=True)
            slope /= np.where(self.derived[key], self.derived[key], 1.0)
        return slope, None

    def _unscaled(self, totals: Totals) -> Array:
        def others(table: Array) -> Array:
            return table.sum(axis=-2, keepdims=True) - table  # type: ignore[no-any-return]

        rest = totals._replace(sums=others(totals.sums), all_features=others(totals.all_features))
        return -super().line(rest)[0]
