"""Linear discriminant analysis from a `Scatter`: Naive Bayes after whitening.

The covariance is shrunk, as if `ridge` more rows had been spread evenly in all directions.
A class's evidence is minus half the squared Mahalanobis distance to its mean.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from lidstone.families.counts import combined
from lidstone.families.vectors.scatter import Scatter
from lidstone.kernels.arrays import Array, Floats, Floats2, Floats3, Ints, Out
from lidstone.kernels.blas import one_blas_thread
from lidstone.kernels.compiler import summing_kernel
from lidstone.kernels.threads import slices

_CELLS = 1 << 20  # that rows with gaps take at a time


class Discriminant:
    """The evidence is linear in a vector, since what is quadratic is the same for all classes."""

    @one_blas_thread()
    def __init__(self, counts: Scatter, ridge: float, robust: bool) -> None:
        self._counts, (along, axes, means) = counts, counts.axes
        total, self._inverse = counts.weight.sum(), np.zeros(len(along))
        if counts.spread > counts.rounding:
            self._inverse = (total + ridge) / (along + ridge * counts.spread / total / len(along))
        self.limit = _usual_distance(total, ridge, len(along)) if robust else None
        self.slopes = (means * self._inverse) @ axes.T  # by class and coordinate
        self.intercepts = -0.5 * (means**2) @ self._inverse

    @one_blas_thread()
    def evidence(self, x: Floats2) -> Floats2:
        """By row and class. A coordinate that is NaN is integrated out."""
        out = self._linear(x := x - self._counts.centre)
        return out * self._trust(x, out) if self.limit else out

    def _linear(self, x: Floats2) -> Floats2:
        out: Floats2 = x @ self.slopes.T + self.intercepts
        gappy = np.flatnonzero(np.isnan(out[:, 0]))
        for part in slices(len(gappy), _CELLS // self.slopes.size):
            rows = x[gappy[part]]
            slopes = self._given(np.isnan(rows), self.slopes[None])
            halfway = np.nan_to_num(rows)[:, None] - self._counts.centred_means / 2
            out[gappy[part]] = np.einsum("nkd,nkd->nk", slopes, halfway)
        return out

    @one_blas_thread()
    def differences(self, x: Floats2, first: Ints, second: Ints) -> Floats2:
        """By row and coordinate, the evidence for one class against another."""
        means, slopes = self._counts.centred_means, self.slopes[first] - self.slopes[second]
        from_middle = x - self._counts.centre - (means[first] + means[second]) / 2
        out: Floats2 = self._given(np.isnan(x), slopes[:, None])[:, 0] * np.nan_to_num(from_middle)
        x = x - self._counts.centre
        return out * self._trust(x, self._linear(x)) if self.limit else out

    @one_blas_thread()
    def nearest(self, x: Floats2) -> Floats:
        """Each row's squared distance to the nearest class."""
        return self._nearest(x := x - self._counts.centre, self._linear(x))

    def _trust(self, x: Floats2, linear: Floats2) -> Floats2:
        return _trust(self._nearest(x, linear), self.limit)

    def _nearest(self, x: Floats2, linear: Floats2) -> Floats:
        known = np.nan_to_num(x)
        whitened = self._given(np.isnan(x), (known @ self.precision)[:, None])[:, 0]
        return _dots(whitened, known) - 2 * linear.max(axis=1)  # type: ignore[no-any-return]

    @cached_property
    def precision(self) -> Floats2:
        axes = self._counts.axes[1]
        return (axes * self._inverse) @ axes.T

    def _given(self, gaps: Array, slopes: Floats3) -> Floats3:
        """Each row's slopes under the coordinates that it has: a Schur complement."""
        size, counts = gaps.shape[1], gaps.sum(axis=1)
        out = slopes * (counts < size)[:, None, None]
        sizes = np.unique(counts[(counts > 0) & (counts < size)]).tolist()
        if not (sizes and self._inverse.any()):
            return out  # type: ignore[no-any-return]
        precision = self.precision
        for count in sizes:
            alike = np.flatnonzero(counts == count)
            for part in slices(len(alike), _CELLS // (count * size)):
                at = np.nonzero(gaps[rows := alike[part]])[1].reshape(-1, count)
                lost = np.take_along_axis(out[rows], at[:, None], 2).swapaxes(1, 2)
                solved = np.linalg.solve(precision[at[:, :, None], at[:, None]], lost)
                out[rows] -= solved.swapaxes(1, 2) @ precision[at]
        return out * ~gaps[:, None]  # type: ignore[no-any-return]


@one_blas_thread()
def left_out_evidence(
    counts: Scatter, ridges: Sequence[float], robust: bool, x: Floats2, y: Ints, own: Floats
) -> Floats3:
    """By row, class and ridge, with each of these counted rows taken out of the counts.

    On the principal axes the inverse is diagonal for any ridge, so each row can have its own.
    The row itself leaves by a rank-one change (Sherman and Morrison).
    """
    (along, axes, means), rows, total = counts.axes, np.arange(len(y)), counts.weight.sum()
    z = (x - counts.centre) @ axes
    rest, classmates = (
        combined(np.full(len(y), total), own, -1),
        combined(counts.weight[y], own, -1),
    )
    # Without the row, its distances from the centre and from its class's mean grow so much.
    growth = total / np.where(rest, rest, np.inf)
    own_growth = counts.weight[y] / np.where(classmates, classmates, np.inf)
    spread = counts.spread - own * growth * _dots(z, z)
    varies = (rest > 0) & (spread > counts.rounding + 1e-12 * counts.spread)
    variance = np.where(varies, spread * growth / total / len(along), 1.0)

    out, squares = np.empty((len(y), len(means), len(ridges))), (means**2).T
    (inverse, whitened, whitened_away), sums = (
        (work := np.empty((3, *z.shape))),
        np.empty((3, len(y))),
    )
    for view, ridge in enumerate(ridges):
        _whiten(z, means, y, along, ridge * variance, work, sums)
        to_centre, to_own, along_row = sums
        kept = np.maximum(1 - own * own_growth * to_own, 1e-14)
        change = own * own_growth / kept
        distances = (along_row[:, None] - whitened_away @ means.T) ** 2 * change[:, None]
        distances += to_centre[:, None] - 2 * (whitened @ means.T) + inverse @ squares
        to_centre = (to_centre + change * along_row**2) * growth**2
        distances[:, counts.weight == 0] = to_centre[:, None]
        distances[rows, y] = np.where(classmates, to_own * own_growth**2 / kept, to_centre)
        distances *= ((rest + ridge) * varies)[:, None]
        if robust:
            distances *= _trust(distances.min(axis=1), _usual_distance(rest, ridge, len(along)))
        out[:, :, view] = -0.5 * distances
    return out


def _usual_distance(rows: Any, ridge: float, size: int) -> Any:
    """A squared distance that few new rows exceed. It is larger while the rows are few."""
    chi_squared = size + 6 * math.sqrt(2 * size) + 5
    return chi_squared * (rows + ridge) / (np.maximum(rows - size, 0) + ridge)


def _trust(nearest: Floats, limit: Any) -> Floats2:
    """How far the evidence counts. It fades for a row that is far from every class, as one with
    a mistyped cell is, which a Gaussian's thin tails would be sure of."""
    return ((limit / np.maximum(nearest, limit)) ** 2)[:, None]  # type: ignore[no-any-return]


def _dots(a: Floats2, b: Floats2) -> Floats:
    return np.einsum("nd,nd->n", a, b)  # type: ignore[no-any-return]


@summing_kernel
def _whiten(
    z: Floats2,
    means: Floats2,
    y: Ints,
    along: Floats,
    ridges: Floats,
    out: Out[Floats3],
    sums: Out[Floats2],
) -> None:
    """By row: the inverse, it times z, and it times z less the mean; and sums of products."""
    for row in range(len(z)):
        x, mean, to_centre, to_own, along_row = z[row], means[y[row]], 0.0, 0.0, 0.0
        inverse, whitened, away = out[0, row], out[1, row], out[2, row]
        for j in range(len(x)):
            scale = 1 / (along[j] + ridges[row])
            a, b = scale * x[j], scale * (x[j] - mean[j])
            inverse[j], whitened[j], away[j] = scale, a, b
            to_centre, to_own, along_row = (
                to_centre + a * x[j],
                to_own + b * (x[j] - mean[j]),
                along_row + b * x[j],
            )
        sums[0, row], sums[1, row], sums[2, row] = to_centre, to_own, along_row
