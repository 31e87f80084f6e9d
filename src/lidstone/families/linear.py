"""Families whose statistics are sums of values by class, and whose evidence is linear in them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from lidstone.columns.rows import Rows, Sparse
from lidstone.families.counts import State, checked, combined, exceeds, reindexed
from lidstone.families.family import Family, LeftOut
from lidstone.families.formulas import Curve, Formula, KnownValues
from lidstone.families.numeric import (
    LARGEST,
    Matrix,
    dense,
    matrix_text,
    refuse_extremes,
    refuse_where,
    values_of,
    where,
)
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.families.sums import ALL, Features, Listing, Sums, listed, numbered
from lidstone.kernels.arrays import (
    Array,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Out,
    padded,
    with_slack,
)
from lidstone.kernels.compiler import kernel
from lidstone.kernels.lanes import bits_of
from lidstone.kernels.products import add_dense, add_sparse
from lidstone.kernels.threads import in_parallel, slices
from lidstone.kernels.undo import UndoLog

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


class LinearFamily(Family[Cells]):
    """The evidence of a cell with value x is intercept + slope * x."""

    has_intercept = True

    def _reset(self, n_classes: int) -> None:
        self.sums, self.missing = Sums(n_classes, self.width), Sums(n_classes, self.width)
        self.all_features, self.complete = np.zeros(n_classes), True

    @abstractmethod
    def line(self, totals: Totals) -> tuple[Array, Array | None]:
        """The slope and the intercept."""

    def log_probabilities(self, alpha: Any) -> Floats2:
        """The evidence of a cell whose value is 1."""
        slope, scale = self.line(self.totals(alpha))[0], self.scale(alpha)
        return slope if scale is None else slope / scale

    def scale(self, alpha: Any) -> Any:
        """What each class's slopes are divided by, if anything."""
        return None

    def curve(self, slot: int, line: Floats2) -> Curve:
        """The formula of a column, given the intercept and slope of its cells as they are read."""
        return Curve.whole(self.name_of(slot), 0.0, line)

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

    def _count(self, data: Cells, y: Ints, weights: Floats, undo: UndoLog) -> None:
        undo.cells(self.all_features)
        self.sums.count(data.values, y, weights, self.all_features, undo)
        if data.missing is not None:
            self.missing.count(data.missing, y, weights, np.zeros(len(self.all_features)), undo)
            self.complete = False

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        self.sums.add(other.sums, sign, undo)
        self.all_features = combined(self.all_features, other.all_features, sign)
        if not other.complete:
            self.missing.add(other.missing, sign, undo)
            self.complete = False

    def subtraction_error(self, other: Self) -> str | None:
        at = listed(self.sums, other.sums, other.missing)
        mine, theirs = self.sums[at], other.sums[at]
        short = exceeds(theirs, mine)
        if not other.complete:
            short |= exceeds(other.missing[at], self.missing[at])
        emptied = combined(self.class_weight, other.class_weight, -1) == 0
        short[emptied] |= exceeds(mine[emptied], theirs[emptied])
        for j in numbered(at, self.width)[short.any(axis=0)][:1]:
            return f"a value of column {self.name_of(j)!r}"
        return None

    def _fade(self, factor: float, least: float) -> None:
        self.all_features = self.all_features * factor
        self.sums.fade(factor)
        if not self.complete:
            self.missing.fade(factor)

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.sums = source.sums.relabelled(classes, n_classes)
        self.all_features = reindexed(source.all_features, 0, classes, n_classes)
        if not source.complete:
            self.missing, self.complete = source.missing.relabelled(classes, n_classes), False

    def state(self) -> State:
        state = self.sums.state("sums") | {"all": self.all_features}
        return state if self.complete else state | self.missing.state("missing")

    def restore(self, state: Mapping[str, Array]) -> None:
        self.sums.restore(state, "sums")
        self.all_features = checked(state, "all", float, len(self.all_features))
        if "missing" in state:
            self.missing.restore(state, "missing")
            self.complete = False

    def _own_cells(self) -> int:
        return len(self.all_features) * self.width  # which a listing may grow into

    def default_weights(self) -> Floats:
        return np.broadcast_to(float(self.views[0].default), self.width)  # takes no memory

    def distinct(self, alpha: Any) -> tuple[Features, Floats]:
        """Features whose lines may differ, and how many each stands for.

        Unless that is all of them, the first is -1, for those that never occurred.
        """
        seen = ALL if np.ndim(alpha) else listed(self.sums, self.missing)
        if isinstance(seen, slice):
            return seen, np.ones(self.width)
        return np.append(-1, seen), np.append(self.width - len(seen), np.ones(len(seen)))

    def totals(self, alpha: Any, features: Features = ALL) -> Totals:
        observed = self.class_weight[:, None]
        if not self.complete:
            observed = combined(observed, self.missing[features], -1)
        sums, all_features = self.sums[features], self.all_features[:, None]
        if np.ndim(alpha):
            return Totals(sums, observed, all_features, alpha[features], alpha.sum())
        return Totals(sums, observed, all_features, alpha, alpha * self.width)

    def with_holes(self, data: Cells) -> Floats2:
        x = dense(data.values, self.width)
        return x if data.missing is None else np.where(dense(data.missing, self.width), np.nan, x)

    def evidence(self, data: Cells, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        x, totals = self.with_holes(data)[:, None, :], self.totals(alpha)
        if left_out is not None:
            mine = LeftOut(*left_out[:2]).by_class(len(self.all_features))[:, :, None]
            taken = mine * np.nan_to_num(x)
            totals = totals._replace(
                sums=combined(totals.sums, taken, -1),
                observed=combined(totals.observed, mine * ~np.isnan(x), -1),
                all_features=combined(totals.all_features, taken.sum(axis=2, keepdims=True), -1),
            )
        slope, intercept = self.line(totals)
        evidence: Floats3 = np.nan_to_num(slope * x + (0 if intercept is None else intercept))
        return evidence

    def empty_cells(self, data: Cells) -> Array | None:
        return None if data.missing is None else where(data.missing, lambda x: x > 0, self.width)

    def cell_text(self, data: Cells, row: int, slot: int) -> str:
        absent = data.missing is not None and matrix_text(self, data.missing, row, slot) != "0"
        return "" if absent else matrix_text(self, data.values, row, slot)

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return LinearScorer(self, weights, alpha)


class _Tables(NamedTuple):
    slopes: Floats  # by feature and class
    intercept: Floats  # the sum over all features
    cancel: Floats  # what a missing cell takes back, by feature and class
    renumbered: Callable[[Matrix], Sparse] | None  # if only some features have rows here

    def add(self, data: Matrix, table: Floats, out: Floats2) -> None:
        data = self.renumbered(data) if self.renumbered else data
        if isinstance(data, Sparse):
            add_sparse(*data, table, out)
        else:
            add_dense(data, False, table, out)


class LinearScorer(FamilyScorer):
    """Multiplies the rows by a table of slopes."""

    family: LinearFamily

    def refresh(self) -> None:
        self._tables: _Tables | None = None
        self._spent = 0  # on slopes of a few features, in cells
        self.__dict__.pop("_scale", None)

    @cached_property
    def _scale(self) -> Any:
        return self.family.scale(self.alpha)

    def line(self, features: Features) -> tuple[Array, Array | None]:
        slope, intercept = self.family.line(self.family.totals(self.alpha, features))
        return slope if self._scale is None else slope / self._scale, intercept

    def _derived(self) -> _Tables:
        if self._tables is None:
            family, n_classes = self.family, len(self.family.all_features)
            features, copies = family.distinct(self.alpha)
            if features is not ALL and np.ptp(self.weights):  # unseen features differ after all
                features, copies = ALL, np.ones(family.width)
            weights = self.weights[features]
            flat, slopes = with_slack(len(weights), n_classes)
            cancel_flat, cancel = with_slack(len(weights) * family.has_intercept, n_classes)

            def fill(part: slice) -> Any:
                slope, intercept = self.line(
                    part if isinstance(features, slice) else features[part]
                )
                own = np.ascontiguousarray(weights[part])
                _transpose(slope, own, slopes[part])
                if intercept is None:
                    return np.zeros(n_classes)
                _transpose(intercept, -own, cancel[part])
                return np.einsum("kj,j->k", intercept, own * copies[part])

            parts = slices(len(weights), (1 << 16) // n_classes)
            intercept = np.sum(in_parallel(fill, parts, self.n_jobs), axis=0)
            renumbered = None
            if not isinstance(features, slice):
                renumbered = Listing(features[1:]).renumbering(family.width, len(flat))
            self._tables = _Tables(flat, intercept, cancel_flat, renumbered)
        return self._tables

    def score(self, data: Cells, out: Floats2) -> None:
        cells = data.values
        if isinstance(cells, Sparse) and not self.family.has_intercept and self._tables is None:
            # Just after an update, deriving only the features at hand is cheaper, for a while.
            self._spent += len(cells.values) + 256
            if self._spent < self.family.sums.columns // 4:
                slope = self.line(cells.features)[0] * self.weights[cells.features]
                places = np.arange(len(cells.values), dtype=np.int32)
                add_sparse(cells.offsets, places, cells.values, padded(slope.T), out)
                return
        tables = self._derived()
        tables.add(cells, tables.slopes, out)
        if self.family.has_intercept:
            out += tables.intercept
            if data.missing is not None:
                tables.add(data.missing, tables.cancel, out)

    def formulas(self, known: KnownValues) -> Sequence[Formula]:
        slope, intercept = self.line(ALL)
        lines = np.stack([0 * slope if intercept is None else intercept, slope]) * self.weights
        return [self.family.curve(j, lines[:, :, j]) for j in range(self.family.width)]

    def differences(self, data: Cells, pairs: Ints2) -> Floats2:
        (slope, intercept), x = self.line(ALL), self.family.with_holes(data)
        a, b = (slope[k] * x + (0 if intercept is None else intercept[k]) for k in pairs)
        return np.nan_to_num(self.weights * (a - b))  # type: ignore[no-any-return]

    def contrast(self, data: Cells, pairs: Ints2) -> list[Contrast]:
        if not isinstance(cells := data.values, Sparse) or self.family.has_intercept:
            return super().contrast(data, pairs)
        present, at = np.unique(j := cells.features, return_inverse=True)  # zeros are no evidence
        slope = self.line(present)[0]
        a, b = (np.repeat(k, np.diff(cells.offsets)) for k in pairs)

        def describe(items: Array) -> tuple[Any, Any]:
            return [*map(self.family.name_of, j[items])], [f"{x:.12g}" for x in cells.values[items]]

        evidence = (slope[a, at] - slope[b, at]) * self.weights[j] * cells.values
        return [Contrast(cells.offsets, evidence, describe)]


def holding(data: Matrix, values: Array) -> Matrix:
    """A matrix of the same shape and sparsity, with other values."""
    return data._replace(values=values) if isinstance(data, Sparse) else values


@kernel
def _ordinary(values: Floats) -> bool:
    """Whether all values are between 0 and LARGEST. As bits, negatives and NaN lie above that."""
    highest = np.uint64(0)
    for i in range(len(values)):
        highest = max(highest, bits_of(values[i]))
    return bool(highest <= _LARGEST_BITS)


@kernel
def _transpose(table: Floats2, weights: Floats, out: Out[Floats2]) -> None:
    for j in range(len(out)):
        for k in range(len(table)):
            out[j, k] = table[k, j] * weights[j]
