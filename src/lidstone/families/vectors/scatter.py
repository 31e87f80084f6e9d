"""The counts of vectors: each class's weight and mean, and their scatter around those means."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lidstone.families.counts import combined
from lidstone.kernels.arrays import Floats, Floats2, Ints, Out
from lidstone.kernels.blas import one_blas_thread
from lidstone.kernels.compiler import kernel

_OUTSIZE = 3  # doublings of the standard deviation, from which a coordinate is scaled down


@dataclass(frozen=True, eq=False)
class Scatter:
    """A value, so what is derived from it never goes stale."""

    weight: Floats
    means: Floats2  # 0 for a class with no weight
    within: Floats2  # the sum over rows of weight × (x - class mean)(x - class mean)'

    @classmethod
    def none(cls, n_classes: int, size: int) -> Scatter:
        return cls(np.zeros(n_classes), np.zeros((n_classes, size)), np.zeros((size, size)))

    @classmethod
    @one_blas_thread()
    def of(cls, x: Floats2, y: Ints, weights: Floats, n_classes: int) -> Scatter:
        weight, means = np.bincount(y, weights, n_classes), np.zeros((n_classes, x.shape[1]))
        _add_rows(np.ascontiguousarray(x), y, weights / np.where(weight, weight, 1)[y], means)
        away = x - means[y]
        away *= np.sqrt(weights)[:, None]
        return cls(weight, means, away.T @ away)

    @one_blas_thread()
    def plus(self, other: Scatter, sign: int = 1) -> Scatter:
        """Chan's update, which subtracts when the other's weights are taken as negative."""
        weight = combined(self.weight, other.weight, sign)
        if not weight.any():
            return Scatter.none(*self.means.shape)
        share = sign * other.weight / np.where(weight, weight, np.inf)
        apart = other.means - self.means
        means = (self.means + share[:, None] * apart) * (weight > 0)[:, None]
        pull = np.abs(share) * self.weight
        roots = apart[pull > 0] * np.sqrt(pull[pull > 0, None])
        return Scatter(weight, means, self.within + sign * (other.within + roots.T @ roots))

    def __reduce__(self) -> tuple[Any, ...]:
        return Scatter, (self.weight, self.means, self.within)

    @cached_property
    def centre(self) -> Floats:
        """The mean of all rows."""
        return np.einsum("k,kd->d", self.weight / (self.weight.sum() or 1), self.means)  # type: ignore[no-any-return]

    @cached_property
    def centred_means(self) -> Floats2:
        """Less the centre, which is where a class with no rows is taken to lie."""
        return (self.means - self.centre) * (self.weight > 0)[:, None]  # type: ignore[no-any-return]

    @cached_property
    def spreads(self) -> Floats:
        """By coordinate, the sum of all rows' squared distances from the centre."""
        return self.within.diagonal() + self.weight @ self.centred_means**2  # type: ignore[no-any-return]

    @cached_property
    def scales(self) -> Floats:
        """1, but for a coordinate that is far larger than most, such as a price beside an
        embedding. It would set the ridge, and so drown the others. These are powers of two, which
        one row more or less seldom changes."""
        varying = self.spreads[self.spreads > self.rounding]
        usual = np.quantile(varying, 0.75, method="higher") if len(varying) else 1.0
        doublings = np.log2(np.maximum(self.spreads / usual, 1)) // 2
        return np.where(doublings >= _OUTSIZE, 2**-doublings, 1.0)

    @cached_property
    def spread(self) -> float:
        """The sum of the spreads, once scaled."""
        return float(self.spreads @ self.scales**2)

    @property
    def rounding(self) -> float:
        """A spread up to this size is what rounding leaves of equal rows."""
        return 1e-13 * float(self.weight @ (self.means**2).sum(axis=1)) + 1e-200

    @cached_property
    @one_blas_thread()
    def axes(self) -> tuple[Floats, Floats2, Floats2]:
        """The scaled scatter along its principal axes, columns that take a vector onto those
        axes, and the means on them."""
        along, axes = np.linalg.eigh(self.within * np.outer(self.scales, self.scales))
        axes *= self.scales[:, None]
        return np.maximum(along, 0), axes, self.centred_means @ axes


@kernel
def _add_rows(x: Floats2, y: Ints, shares: Floats, sums: Out[Floats2]) -> None:
    for row in range(len(x)):
        source, target = x[row], sums[y[row]]
        for j in range(len(source)):
            target[j] += shares[row] * source[j]
