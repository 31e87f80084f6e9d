"""Families whose statistics are sums of values by class, and whose evidence is linear in them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from lidstone.columns.rows import Rows, Sparse
from lidstone.families.family import (
    Contrast,
    Family,
    Own,
    State,
    Term,
    checked,
    combined,
    exceeds,
    moved,
)
from lidstone.families.numeric import (
    LARGEST,
    Matrix,
    cell_contrast,
    dense,
    refuse_extremes,
    refuse_where,
    values_of,
)
from lidstone.kernels.arrays import (
    Array,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    Out,
    padded,
    with_slack,
)
from lidstone.kernels.compiler import kernel, summing_kernel
from lidstone.kernels.lanes import bits_of, prefetch
from lidstone.kernels.products import add_dense, add_sparse
from lidstone.kernels.threads import in_parallel, slices

_LARGEST_BITS = np.float64(LARGEST).view(np.uint64)


class Cells(NamedTuple):
    values: Matrix  # 0 where a cell is missing
    missing: Matrix | None  # 1 where it is, if any is


class Totals(NamedTuple):
    """By class and feature, with any axes before those. `alpha` may vary by feature."""

    sums: Array
    observed: Array  # the weight of the rows that have a value
    all_features: Array  # by class: the sum over all features, not only those at hand
    alpha: Any
    all_alpha: float  # its sum over all features
    every_alpha: Any


class Counts(Family[Cells]):
    """The evidence of a cell with value x is intercept + slope * x."""

    has_intercept = True
    n_jobs: int | None = None

    def _reset(self, n_classes: int) -> None:
        self.sums = np.zeros((n_classes, self.width))
        self.missing = np.zeros((n_classes, self.width))  # untouched zeros take no memory
        self.all_features, self.complete = np.zeros(n_classes), True

    @abstractmethod
    def line(self, totals: Totals) -> tuple[Array, Array | None]:
        """The slope and the intercept."""

    def log_probabilities(self, alpha: Any) -> Floats2:
        """The evidence of a cell whose value is 1."""
        return self.line(self.totals(alpha))[0]

    def terms(self) -> list[Term]:
        return [Term(self.name_of(j), self.columns[0].kind, 1.0) for j in range(self.width)]

    def default_weights(self) -> Floats:
        return np.ones(self.width)

    def read(self, rows: Rows) -> Cells:
        return self._cells(rows.matrix(self.columns))

    def _cells(self, data: Matrix) -> Cells:
        missing = None
        if not _ordinary(values_of(data).ravel()):
            refuse_extremes(self, data)
            self._refuse_negative(data)
            if (holes := np.isnan(values_of(data))).any():
                missing = holding(data, holes.astype(float))
                data = holding(data, np.where(holes, 0.0, values_of(data)))
        return Cells(data, missing)

    def _refuse_negative(self, data: Matrix) -> None:
        problem = "Negative values in data: {} is no count. Use the Gaussian model for such values."
        refuse_where(self, data, values_of(data) < 0, problem)

    def _count(self, data: Cells, y: Ints, weights: Floats) -> None:
        _sum_rows(data.values, y, weights, self.sums, self.all_features)
        if data.missing is not None:
            _sum_rows(data.missing, y, weights, self.missing, np.zeros(len(self.sums)))
            self.complete = False

    def _add(self, other: Self, sign: int) -> None:
        if sign > 0:
            self.sums += other.sums
        else:
            self.sums = combined(self.sums, other.sums, sign)
        self.all_features = combined(self.all_features, other.all_features, sign)
        if not other.complete:
            self.missing, self.complete = combined(self.missing, other.missing, sign), False

    def lacks(self, other: Self) -> str | None:
        short = exceeds(other.sums, self.sums) | exceeds(other.missing, self.missing)
        emptied = combined(self.class_weight, other.class_weight, -1) == 0
        short |= emptied[:, None] & exceeds(self.sums, other.sums)
        for j in np.flatnonzero(short.any(axis=0))[:1]:
            return f"a value of column {self.name_of(j)!r}"
        return None

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.sums = moved(source.sums, 0, classes, n_classes)
        self.all_features = moved(source.all_features, 0, classes, n_classes)
        if not source.complete:
            self.missing, self.complete = moved(source.missing, 0, classes, n_classes), False

    def state(self) -> State:
        state = {"sums": self.sums, "all": self.all_features}
        return state if self.complete else state | {"missing": self.missing}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.sums = checked(state, "sums", float, *self.sums.shape)
        self.all_features = checked(state, "all", float, len(self.sums))
        if "missing" in state:
            self.missing, self.complete = checked(state, "missing", float, *self.sums.shape), False

    def totals(self, alpha: Any, features: Array | slice = slice(None)) -> Totals:
        observed = self.class_weight[:, None]
        if not self.complete:
            observed = combined(observed, self.missing[:, features], -1)
        sums, all_features = self.sums[:, features], self.all_features[:, None]
        if np.ndim(alpha):
            return Totals(sums, observed, all_features, alpha[features], alpha.sum(), alpha)
        return Totals(sums, observed, all_features, alpha, alpha * self.width, alpha)

    def _derive(self, alpha: Any) -> tuple[Floats, Floats, Floats]:
        """Slopes by feature and class, the sum of intercepts, and what a missing cell undoes."""
        key = alpha.tobytes() if np.ndim(alpha) else alpha
        if key not in self.derived:
            flat, slopes = with_slack(self.width, len(self.sums))
            undo_flat, undo = with_slack(self.width * self.has_intercept, len(self.sums))

            def fill(part: slice) -> Any:
                slope, intercept = self.line(self.totals(alpha, part))
                _transpose(slope, self.weights[part], slopes[part])
                if intercept is None:
                    return np.zeros(len(self.sums))
                _transpose(intercept, -self.weights[part], undo[part])
                return np.einsum("kj,j->k", intercept, self.weights[part])

            parts = slices(self.width, (1 << 16) // len(self.sums))
            self.derived[key] = flat, sum(in_parallel(fill, parts, self.n_jobs)), undo_flat
        return self.derived[key]  # type: ignore[no-any-return]

    def score(self, data: Cells, alpha: float, out: Floats2) -> None:
        cells = data.values
        if isinstance(cells, Sparse) and not self.has_intercept and self.derived.keys() <= {"work"}:
            # Just after an update, deriving only the features at hand is cheaper, for a while.
            self.derived["work"] = work = self.derived.get("work", 0) + len(cells.values) + 256
            if work < self.width // 4:
                slope = self.line(self.totals(alpha, cells.features))[0]
                slope *= self.weights[cells.features]
                places = np.arange(len(cells.values), dtype=np.int32)
                return add_sparse(cells.offsets, places, cells.values, padded(slope.T), out)
        slopes, intercept, undo = self._derive(alpha)
        _multiply(cells, slopes, out)
        if self.has_intercept:
            out += intercept
            if data.missing is not None:
                _multiply(data.missing, undo, out)
        return None

    def _with_holes(self, data: Cells) -> Floats2:
        x = dense(data.values, self.width)
        return x if data.missing is None else np.where(dense(data.missing, self.width), np.nan, x)

    def evidence(self, data: Cells, alpha: float, own: Own | None = None) -> Floats3:
        x, totals = self._with_holes(data)[:, None, :], self.totals(alpha)
        if own is not None:
            mine = Own(*own[:2]).by_class(len(self.sums))[:, :, None]
            taken = mine * np.nan_to_num(x)
            totals = totals._replace(
                sums=combined(totals.sums, taken, -1),
                observed=combined(totals.observed, mine * ~np.isnan(x), -1),
                all_features=combined(totals.all_features, taken.sum(axis=2, keepdims=True), -1),
            )
        slope, intercept = self.line(totals)
        evidence: Floats3 = np.nan_to_num(slope * x + (0 if intercept is None else intercept))
        return evidence

    def contrast(self, data: Cells, alpha: float, pairs: Ints2) -> list[Contrast]:
        slope, intercept = self.line(self.totals(alpha))
        if isinstance(cells := data.values, Sparse) and intercept is None:
            a, b = (np.repeat(k, np.diff(cells.offsets)) for k in pairs)
            j = cells.features
            evidence = (slope[a, j] - slope[b, j]) * self.weights[j] * cells.values

            def describe(items: Array) -> tuple[Any, Any]:
                return [*map(self.name_of, j[items])], [f"{x:.12g}" for x in cells.values[items]]

            return [Contrast(cells.offsets, evidence, describe)]
        x = self._with_holes(data)

        def evidence_of(k: Array) -> Floats2:
            return self.weights * (slope[k] * x + (0 if intercept is None else intercept[k]))  # type: ignore[no-any-return]

        return [cell_contrast(self, x, evidence_of, pairs)]


def holding(data: Matrix, values: Array) -> Matrix:
    """A matrix of the same shape and sparsity, with other values."""
    return data._replace(values=values) if isinstance(data, Sparse) else values


def _multiply(data: Matrix, table: Floats, out: Floats2) -> None:
    if isinstance(data, Sparse):
        add_sparse(*data, table, out)
    else:
        add_dense(data, False, table, out)


def _sum_rows(data: Matrix, y: Ints, weights: Floats, sums: Floats2, totals: Floats) -> None:
    if isinstance(data, Sparse):
        _sum_sparse(*data, y, weights, sums, totals)
    else:
        _sum_dense(data, y, weights, sums, totals)


@kernel
def _ordinary(values: Floats) -> bool:
    """Whether all values are between 0 and LARGEST. As bits, negatives and NaN lie above that."""
    highest = np.uint64(0)
    for i in range(len(values)):
        highest = max(highest, bits_of(values[i]))
    return bool(highest <= _LARGEST_BITS)


@summing_kernel
def _sum_dense(
    table: Floats2, y: Ints, weights: Floats, sums: Out[Floats2], totals: Out[Floats]
) -> None:
    for row in range(len(table)):
        source, target, weight, total = table[row], sums[y[row]], weights[row], 0.0
        for j in range(len(source)):
            target[j] += weight * source[j]
            total += source[j]
        totals[y[row]] += weight * total


@kernel
def _sum_sparse(
    offsets: Longs,
    features: Ints,
    values: Floats,
    y: Ints,
    weights: Floats,
    sums: Out[Floats2],
    totals: Out[Floats],
) -> None:
    for row in range(len(y)):
        target, weight, total = sums[y[row]], weights[row], 0.0
        if row + 2 < len(y):
            later = sums[y[row + 2]]
            for i in range(offsets[row + 2], offsets[row + 3]):
                prefetch(later, features[np.uint64(i)])
        for i in range(offsets[row], offsets[row + 1]):
            target[np.uint64(features[np.uint64(i)])] += weight * values[np.uint64(i)]
            total += values[np.uint64(i)]
        totals[y[row]] += weight * total


@kernel
def _transpose(table: Floats2, weights: Floats, out: Out[Floats2]) -> None:
    for j in range(len(out)):
        for k in range(len(table)):
            out[j, k] = table[k, j] * weights[j]
