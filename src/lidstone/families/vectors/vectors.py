"""A column whose cells are vectors, such as embeddings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows
from lidstone.families.counts import State, checked, exceeds, reindexed, require
from lidstone.families.family import Family, LeftOut
from lidstone.families.profiles import Profile
from lidstone.families.scorer import FamilyScorer
from lidstone.families.terms import View
from lidstone.families.vectors.discriminant import Discriminant, left_out_evidence
from lidstone.families.vectors.scatter import Scatter
from lidstone.kernels.arrays import Array, Floats, Floats2, Floats3, Ints, Ints2
from lidstone.kernels.blas import one_blas_thread
from lidstone.kernels.undo import UndoLog

_LARGEST = 1e70  # squares of anything larger overflow in sums
_SLACK = 1e-6  # of the spread: another processor's encoder rounds a little differently


class Vectors(Family[Floats2]):
    """Only whole vectors are counted. One with gaps is scored by what it has."""

    uses_alpha = False
    robust = False  # whether evidence fades far from every class, which takes more time

    def __init__(self, columns: Sequence[Column], n_classes: int) -> None:
        super().__init__(columns, n_classes)
        self.views, self._ridges = self._shrinkages()

    def _shrinkages(self) -> tuple[list[View], list[float]]:
        """The views, and each one's ridge in rows. A blend of two stands for any between.

        A long vector's covariance takes more rows to learn, and its evidence is overconfident.
        """
        rows, weights = self.size * min(self.size / 384, 1), {"light": 12, "heavy": 30}
        views = [View(n, min(w / self.size, 0.5), 0.0, own_weight=True) for n, w in weights.items()]
        return views, [rows / 4, rows * 8]

    @property
    def size(self) -> int:
        """The length of a vector."""
        return self.columns[0].size

    @property
    def slots(self) -> int:
        return 1

    def name_of(self, slot: int) -> str:
        return self.columns[0].name

    def read(self, rows: Rows) -> Floats2:
        x = rows.vectors(self.columns[0])
        if x.size and max(np.fmax.reduce(x, None), -np.fmin.reduce(x, None)) > _LARGEST:
            problem = "the vector holds infinity or too large a number. Correct it, or use NaN."
            raise self.refuse(int((np.abs(x) > _LARGEST).any(axis=1).argmax()), 0, problem)
        return x

    def cell_text(self, data: Floats2, row: int, slot: int) -> str:
        return "" if np.isnan(data[row]).all() else "(vector)"

    def _reset(self, n_classes: int) -> None:
        self.counts = Scatter.none(n_classes, self.size)
        self.inexact = False  # whether the scatter is not of just the model's rows

    def _count(self, data: Floats2, y: Ints, weights: Floats, undo: UndoLog) -> None:
        if not (whole := _whole(data)).all():
            data, y, weights = data[whole], y[whole], weights[whole]
        self.counts = self.counts.plus(Scatter.of(data, y, weights, len(self.class_weight)))

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        self.counts, self.inexact = (
            self.counts.plus(other.counts, sign),
            self.inexact or other.inexact,
        )

    def _fade(self, factor: float, least: float) -> None:
        old = self.counts
        self.counts = Scatter(old.weight * factor, old.means, old.within * factor)

    def regrouped(self, classes: Ints, n_classes: int) -> Self:
        """The scatter is pooled, so a dropped class takes only its share of the rows away."""
        twin = super().regrouped(classes, n_classes)
        twin.inexact = self.inexact or bool(self.counts.weight[classes < 0].any())
        return twin

    def subtraction_error(self, other: Self) -> str | None:
        return None if self.inexact else self.short_of(other)

    @one_blas_thread()
    def short_of(self, other: Self) -> str | None:
        """No set of rows has a negative scatter along any axis, and a class's last has its mean."""
        ours, theirs = self.counts, other.counts
        left, slack = ours.plus(theirs, -1), _SLACK * ours.spreads.sum() + ours.rounding
        apart = (theirs.weight * (left.weight == 0)) @ ((ours.means - theirs.means) ** 2).sum(1)
        if exceeds(theirs.weight, ours.weight).any() or (
            max(apart, -np.linalg.eigvalsh(left.within)[0]) > slack
        ):
            return (
                f"these values of column {self.columns[0].name!r}{' and others' * (self.width > 1)}"
            )
        return None

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        old = source.counts
        weight, means = (reindexed(a, 0, classes, n_classes) for a in (old.weight, old.means))
        same = classes.tolist() == list(range(n_classes))
        share = weight.sum() / (old.weight.sum() or 1)
        self.counts, self.inexact = (
            old if same else Scatter(weight, means, old.within * share),
            source.inexact,
        )

    def state(self) -> State:
        counts = self.counts
        within = counts.within[np.triu_indices(self.size)]
        return {
            "weight": counts.weight,
            "means": counts.means,
            "scatter": within,
            "inexact": np.array([self.inexact], np.uint8),
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        means, scatter, upper = state["means"], state["scatter"], np.triu_indices(self.size)
        fits = means.shape == self.counts.means.shape and scatter.shape == upper[0].shape
        require(
            fits and (np.abs(means) <= _LARGEST).all() and np.isfinite(scatter).all(), "vectors"
        )
        within = np.zeros((self.size, self.size))
        within[upper] = within.T[upper] = scatter
        weight = checked(state, "weight", float, len(means))
        self.counts = Scatter(weight, np.array(means, float), within)
        self.inexact = bool(checked(state, "inexact", bool, 1)[0])

    def discriminants(self) -> list[Discriminant]:
        return [Discriminant(self.counts, ridge * self.unit, self.robust) for ridge in self._ridges]

    def evidence(self, data: Floats2, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        if left_out is None or not self.counts.weight.any():
            return np.stack([one.evidence(data) for one in self.discriminants()], axis=2)
        if (whole := _whole(data)).all():
            ridges = [ridge * self.unit for ridge in self._ridges]
            return left_out_evidence(self.counts, ridges, self.robust, data, *left_out[:2])
        out = np.empty((len(data), len(self.class_weight), len(self.views)))
        out[whole] = self.evidence(data[whole], alpha, left_out.take(whole))
        out[~whole] = self.evidence(data[~whole], alpha)  # these were never counted
        return out

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return VectorScorer(self, weights, alpha)

    def strangeness(self, rows: Rows, k: Ints, left_out: LeftOut) -> Floats | None:
        x, ridge = self.read(rows), self._ridges[0] * self.unit
        squares = Discriminant(self.counts, ridge, False).nearest(x)
        if (own := _whole(x) & (left_out.weights > 0)).any():
            evidence = left_out_evidence(
                self.counts, [ridge], False, x[own], *left_out.take(own)[:2]
            )
            squares[own] = -2 * evidence.max(axis=(1, 2))
        return np.sqrt(np.maximum(squares, 0))

    def lost_counts(self) -> str | None:
        counts, name = self.counts, self.name_of(0)
        if 2 * counts.weight.sum() < self.class_weight.sum():
            return f"Most vectors of column {name!r} are empty or have gaps, and are not learned."
        spreads = counts.spreads * counts.scales**2
        if self.size > 1 and spreads.max() > 0.999 * spreads.sum() > counts.rounding:
            return (
                f"Column {name!r}: number {spreads.argmax() + 1} of the vectors varies so much "
                "that it drowns the others. Correct its wild values, or standardise."
            )
        return None

    def profiles(self, alpha: float) -> Iterator[Profile]:
        return iter(())

    @one_blas_thread()
    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        counts, (along, axes, _) = self.counts, self.counts.axes
        spreads = np.sqrt(along / (counts.weight.sum() or 1))
        noise = (random.standard_normal((len(y), self.size)) * spreads) @ axes.T / counts.scales**2
        return [counts.centre + counts.centred_means[y] + noise]


class TextbookVectors(Vectors):
    """Plain linear discriminant analysis, with the ridge of one more row."""

    def _shrinkages(self) -> tuple[list[View], list[float]]:
        return [View("gaussian", own_weight=True)], [1.0]


class VectorScorer(FamilyScorer):
    family: Vectors

    def refresh(self) -> None:
        self._derived: list[Discriminant] | None = None

    def _weighted(self) -> Iterator[tuple[float, Discriminant]]:
        derived = self._derived = self._derived or self.family.discriminants()
        return ((w, one) for w, one in zip(self.weights, derived, strict=True) if w)

    def score(self, data: Floats2, out: Floats2) -> None:
        for weight, one in self._weighted():
            out += weight * one.evidence(data)

    def by_coordinate(self, data: Floats2, pairs: Ints2) -> Floats2:
        return sum(
            (w * one.differences(data, *pairs) for w, one in self._weighted()), np.zeros(data.shape)
        )

    def differences(self, data: Floats2, pairs: Ints2) -> Floats2:
        return self.by_coordinate(data, pairs).sum(axis=1, keepdims=True)


def _whole(x: Floats2) -> Array:
    return ~np.isnan(np.einsum("nd->n", x))  # type: ignore[no-any-return]
