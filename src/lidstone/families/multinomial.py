"""Counts or TF-IDF weights of many features that share one distribution in each class."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lidstone.columns.rows import Sparse
from lidstone.families.discrete import draw
from lidstone.families.linear import LinearFamily, Totals
from lidstone.families.profiles import FeatureCounts, Profile
from lidstone.families.sums import listed, numbered
from lidstone.families.terms import View
from lidstone.kernels.arrays import Array, Ints, offsets_of, owners_of


class Multinomial(LinearFamily):
    """P(feature | class) = (count + alpha) / (class total + alpha * number of features)."""

    views = (View("multinomial"),)
    has_intercept = False

    def line(self, totals: Totals) -> tuple[Array, None]:
        slope = np.log(totals.sums + totals.alpha)
        slope -= np.log(totals.all_features + totals.all_alpha)
        return slope, None

    def profiles(self, alpha: float) -> Iterator[Profile]:
        return iter(())  # its columns are the features of one distribution

    def feature_counts(self) -> Iterator[FeatureCounts]:
        def describe(features: Array) -> tuple[list[str], list[str]]:
            names = [self.name_of(j) for j in features]
            if self.columns[0].is_matrix:
                return [self.columns[0].name] * len(names), names
            return names, ["high"] * len(names)

        sums = self.sums[seen := listed(self.sums)]
        at, k = np.nonzero(sums.T)
        feature = numbered(seen, self.width)[at]
        yield FeatureCounts(feature, k, sums[k, at], self.all_features, describe)

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        """A Poisson number of draws from a multinomial is a Poisson count of each feature."""
        lengths = self.all_features / self.class_weight
        rates = np.exp(Multinomial.line(self, self.totals(alpha))[0]) * lengths[:, None]
        if self.columns[0].is_matrix:
            offsets = offsets_of(random.poisson(lengths[y]))
            features = draw(rates.T, y[owners_of(offsets)], random).astype(np.int32)
            return [Sparse(offsets, features, np.ones(len(features))).summed(self.width)]
        return [random.poisson(rates[y, j]) for j in range(self.width)]


class Complement(Multinomial):
    """Evidence for a class is how unlikely the features are in all other classes together."""

    norm = False  # scale each class's evidence to sum to 1

    def line(self, totals: Totals) -> tuple[Array, None]:
        def others(table: Array) -> Array:
            return table.sum(axis=-2, keepdims=True) - table

        rest = totals._replace(sums=others(totals.sums), all_features=others(totals.all_features))
        return -super().line(rest)[0], None

    def scale(self, alpha: Any) -> Any:
        if not self.norm:
            return None
        features, copies = self.distinct(alpha)
        sums = np.einsum("kj,j->k", self.line(self.totals(alpha, features))[0], copies)[:, None]
        return np.where(sums, sums, 1.0)
