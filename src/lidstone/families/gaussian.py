"""Numbers with a normal distribution in each class."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np

from lidstone.columns.rows import Rows, Sparse
from lidstone.families import moments
from lidstone.families.counts import State, checked, reindexed, require
from lidstone.families.family import Family, LeftOut
from lidstone.families.formulas import Curve, Formula, KnownValues
from lidstone.families.numeric import (
    Matrix,
    dense,
    matrix_text,
    refuse_extremes,
    tail_surprise,
    where,
)
from lidstone.families.profiles import Profile, of_normals
from lidstone.families.scorer import FamilyScorer
from lidstone.families.terms import View
from lidstone.kernels.arrays import (
    LANES,
    ROUNDING,
    Array,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Out,
    owners_of,
    padded,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.lanes import fma, load, prefetch, splat, unless_nan
from lidstone.kernels.products import add_sparse, add_to_rows
from lidstone.kernels.undo import UndoLog

_PRECISION = 1e-26  # of the sums of squares, after a great many additions
_ROUNDABLE = 25.0  # rounding adds 1/12 to a variance, which from here up is a third of a percent


class Normals(NamedTuple):
    """By class and column, with any axes before those."""

    mean: Array
    variance: Array
    varies: Array  # by column: False if it is constant, and so says nothing
    added: float = 0.0  # what var_smoothing added to each variance

    def log_density(self, x: Array) -> Array:
        variance = np.where(self.varies, self.variance, 1.0)
        density = -0.5 * ((x - self.mean) ** 2 / variance + np.log(2 * np.pi * variance))
        return np.where(self.varies & ~np.isnan(x), density, 0.0)


class Gaussian(Family[Matrix]):
    views = (View("gaussian"),)
    uses_alpha = False
    var_smoothing: float | None = None  # scikit-learn's rule, in place of the unit-free one

    def _reset(self, n_classes: int) -> None:
        self.sums = moments.no_sums(n_classes, self.width)
        self.noise = np.zeros(self.width)  # how far subtraction may have left squares from zero

    def read(self, rows: Rows) -> Matrix:
        data = rows.matrix(self.columns)
        return data.summed(self.width) if isinstance(data, Sparse) else data

    def empty_cells(self, data: Matrix) -> Array | None:
        return where(data, np.isnan, self.width)

    def cell_text(self, data: Matrix, row: int, slot: int) -> str:
        return matrix_text(self, data, row, slot)

    def _count(self, data: Matrix, y: Ints, weights: Floats, undo: UndoLog) -> None:
        undo.cells(self.sums)
        if isinstance(data, Sparse):
            refuse_extremes(self, data)
            moments.count_sparse(*data, y, weights, moments.no_sums(len(self.sums), 1), self.sums)
        else:
            moments.count_dense(data, y, weights, self.sums)
            if not _moderate(self.sums):
                refuse_extremes(self, data)

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        undo.cells(self.sums)
        before = self.sums[:, 0].copy()
        moments.add_sums(other.sums, sign, self.sums)
        self.noise = np.maximum(self.noise, other.noise)
        if sign < 0:
            self.sums *= (self.sums[:, 0] > ROUNDING * before)[:, None]
            self.noise = np.maximum(self.noise, other._noise_floor())

    def _noise_floor(self) -> Floats:
        """Rounded coarsely, so that it tells no more of a forgotten value than its magnitude."""
        squares = self.sums[:, 2, : self.width].max(axis=0)
        return np.where(squares > 0, np.ldexp(1e-30, np.frexp(squares)[1] // 4 * 4 + 4), 0.0)

    def subtraction_error(self, other: Self) -> str | None:
        left = self.sums.copy()
        moments.add_sums(other.sums, -1, left)
        weight, _, squares = self._centred(left)
        had, gross = self.sums[:, 0, : self.width], self.sums[:, 2, : self.width]
        slack = 1e6 * self.noise + 1e-20 * gross
        emptied = weight <= ROUNDING * had
        stays = np.abs(left[:, 2, : self.width]) > slack + ROUNDING * gross
        short = (weight < -ROUNDING * had) | np.where(emptied, stays, squares < -slack)
        for j in np.flatnonzero(short.any(axis=0))[:1]:
            return f"a value of column {self.name_of(j)!r}"
        return None

    def _fade(self, factor: float, least: float) -> None:
        moments.scale_sums(factor, self.sums)
        self.noise = self.noise * factor

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.sums[...], self.noise = reindexed(source.sums, 0, classes, n_classes), source.noise

    def state(self) -> State:
        return {"sums": self.sums[:, :, : self.width], "noise": self.noise}

    def restore(self, state: Mapping[str, Array]) -> None:
        sums = state["sums"]
        require(sums.shape == (len(self.sums), 6, self.width) and np.isfinite(sums).all(), "sums")
        self.sums[:, :, : self.width] = sums
        self.noise = checked(state, "noise", float, self.width)

    def _centred(self, sums: Floats3) -> tuple[Floats2, Floats2, Floats2]:
        out = np.empty((len(sums), 3, sums.shape[2]))
        moments.centre(sums, out)
        return out[:, 0, : self.width], out[:, 1, : self.width], out[:, 2, : self.width]

    def normals(self) -> Normals:
        return self._fitted(*self._centred(self.sums))

    def _fitted(self, weight: Array, mean: Array, squares: Array) -> Normals:
        """Maximum likelihood, except that a class with no spread borrows the other classes'."""

        def over_classes(values: Array) -> Array:
            return values.sum(axis=-2, keepdims=True)

        def per(values: Array, weights: Array) -> Array:
            return values / np.where(weights > 0, weights, np.inf)

        total = over_classes(weight)
        centre = per(over_classes(weight * mean), total)
        floor = _PRECISION * weight * mean**2 + self.noise
        squares = np.where(squares > floor, squares, 0.0)
        between = over_classes(weight * (mean - centre) ** 2)
        between = np.where(between > over_classes(floor), between, 0.0)
        within = per(over_classes(squares), total)
        overall = per(over_classes(squares) + between, total)
        variance = np.where(weight > 0, per(squares, weight), overall)
        added = (self.var_smoothing or 0.0) * float(overall.max())
        if not added:
            # As if the class had one more row, at the others' typical distance from their means.
            borrowed = np.where(within > 0, within, overall) / (weight / self.unit + 1)
            variance = np.where(variance > 1e-12 * within, variance, borrowed)
        return Normals(np.where(weight > 0, mean, centre), variance + added, overall > 0, added)

    def evidence(self, data: Matrix, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        x = dense(data, self.width)[:, None, :]
        if left_out is None:
            return self.normals().log_density(x)
        # Each row's class, less that row, by the same subtraction as forgetting.
        rows = np.arange(len(x))
        left = self.sums[left_out.y]
        moments.count_dense(x[:, 0], rows.astype(np.int32), -left_out.weights, left)
        left *= (left[:, 0] + left[:, 3] > ROUNDING * left_out.weights[:, None])[:, None]
        tables = [np.repeat(table[None], len(x), 0) for table in self._centred(self.sums)]
        for table, reduced in zip(tables, self._centred(left), strict=True):
            table[rows, left_out.y] = reduced
        tables[2] *= (
            tables[2] > _PRECISION * np.nan_to_num(x) ** 2 * left_out.weights[:, None, None]
        )
        return self._fitted(*tables).log_density(x)

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return _GaussianScorer(self, weights, alpha)

    def strangeness(self, rows: Rows, k: Ints, left_out: LeftOut) -> Floats | None:
        mean, variance, *_ = self.normals()
        away, n = dense(self.read(rows), self.width) - mean[k], self.class_weight[k, None]
        return tail_surprise(away, n, n * variance[k], left_out.of_class(k), variance[k], self.unit)

    def density(self, slot: int, x: Floats) -> Floats2 | None:
        mean, variance, varies, _ = self.normals()
        normals = Normals(mean[:, slot], variance[:, slot], varies[:, slot])
        return np.exp(normals.log_density(x[:, None])) if normals.varies[0] else None

    def profiles(self, alpha: float) -> Iterator[Profile]:
        means, variances, *_ = self.normals()
        return map(of_normals, self.columns, means.T, variances.T, repeat(self.class_weight))

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        mean, variance, *_ = self.normals()
        drawn = random.normal(mean[y], np.sqrt(variance[y]))
        whole = np.array([column.is_whole for column in self.columns])
        return list(np.where(whole & (variance.min(axis=0) >= _ROUNDABLE), np.rint(drawn), drawn).T)


class _GaussianScorer(FamilyScorer):
    family: Gaussian

    def refresh(self) -> None:
        self._dense: tuple[Floats, Floats, Floats] | None = None
        self._sparse: tuple[Any, ...] | None = None

    def _tables(self) -> tuple[Floats, Floats, Floats]:
        """By column and class: the score of x is offset - ((x - mean) * scale)²."""
        if self._dense is None:
            mean, variance, varies, _ = normals = self.family.normals()
            scale = np.sqrt(self.weights * varies / (2 * np.where(varies, variance, 1.0)))
            offset = self.weights * normals.log_density(mean)
            self._dense = padded(mean.T), padded(scale.T), padded(offset.T)
        return self._dense

    def score(self, data: Matrix, out: Floats2) -> None:
        if isinstance(data, Sparse):
            refuse_extremes(self.family, data)
            self._score_sparse(data, out)
        elif not _score(data, *self._tables(), out):
            refuse_extremes(self.family, data)

    def _score_sparse(self, data: Sparse, out: Floats2) -> None:
        """The score of an all-zero row, corrected for each cell by a polynomial in its value.

        Where zero lies far from a class, that would cancel badly, so those columns are dense.
        """
        if self._sparse is None:
            mean, scale, offset = (t[:-LANES].reshape(-1, out.shape[1]) for t in self._tables())
            far = ((mean * scale) ** 2).max(axis=1) > 1e4
            at_zero = (offset - (mean * scale) ** 2) * ~far[:, None]
            curve = scale**2 * ~far[:, None]
            sparse = [padded(table) for table in (-at_zero, 2 * mean * curve, -curve)]
            dense_tables = [padded(table[far]) for table in (mean, scale, offset)]
            self._sparse = at_zero.sum(axis=0), sparse, far, np.cumsum(far) - 1, dense_tables
        at_zero, tables, far, places, (mean, scale, offset) = self._sparse
        out += at_zero
        missing, x = np.isnan(data.values), np.nan_to_num(data.values)
        for values, table in zip((missing.astype(float), x, x * x), tables, strict=True):
            if values.any():
                add_sparse(data.offsets, data.features, values, table, out)
        if places[-1] >= 0:
            cells, block = far[data.features], np.zeros((len(out), places[-1] + 1))
            block[owners_of(data.offsets)[cells], places[data.features[cells]]] = data.values[cells]
            _score(block, mean, scale, offset, out)

    def formulas(self, known: KnownValues) -> Sequence[Formula]:
        n_classes = len(self.family.class_weight)
        mean, scale, offset = (t[:-LANES].reshape(-1, n_classes) for t in self._tables())
        origins = mean[np.arange(len(mean)), scale.argmax(axis=1)]  # where precision matters most
        away = (mean - origins[:, None]) * scale
        powers = np.stack([offset - away**2, 2 * away * scale, -(scale**2)], axis=1)
        names = map(self.family.name_of, range(len(mean)))
        return list(map(Curve.whole, names, origins, powers, strict=True))

    def differences(self, data: Matrix, pairs: Ints2) -> Floats2:
        x, (mean, variance, varies, _) = dense(data, self.family.width), self.family.normals()
        a, b = (self.weights * Normals(mean[k], variance[k], varies).log_density(x) for k in pairs)
        return np.nan_to_num(a - b)  # type: ignore[no-any-return]


@kernel
def _moderate(sums: Floats3) -> bool:
    """Whether no extreme value can have been counted."""
    fine = True
    for k in range(len(sums)):
        for j in range(sums.shape[2]):
            fine &= sums[k, 2, j] < 1e200
    return fine


@helper
def _step(cost: Any, value: float, mean: Any, scale: Any, offset: Any) -> Any:
    x = splat(value)
    z = (x - mean) * scale
    return unless_nan(x, cost - fma(z, z, offset), cost)


@kernel
def _score(table: Floats2, mean: Floats, scale: Floats, offset: Floats, out: Out[Floats2]) -> bool:
    """Four rows and eight classes at a time. Returns False if a score is suspiciously low."""
    rows, width = out.shape
    fine, columns = True, table.shape[1]
    for r0 in range(0, rows, 4):
        x0, x1 = table[r0], table[min(r0 + 1, rows - 1)]
        x2, x3 = table[min(r0 + 2, rows - 1)], table[min(r0 + 3, rows - 1)]
        for block in range(0, width, LANES):
            a = b = c = d = splat(0.0)
            for j in range(columns):
                prefetch(table, (r0 + 8) * columns + 4 * j)
                at = j * width + block
                m, s, o = load(mean, at), load(scale, at), splat(0.0) - load(offset, at)
                a, b = _step(a, x0[j], m, s, o), _step(b, x1[j], m, s, o)
                c, d = _step(c, x2[j], m, s, o), _step(d, x3[j], m, s, o)
            add_to_rows(out, r0, block, a, b, c, d)
    for row in range(rows):
        fine &= math.fabs(out[row, 0]) < 1e100
    return fine
