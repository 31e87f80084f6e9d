"""Categories: how often each value occurs in each class."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np

from lidstone.columns.categories import Categories, canonical, in_any_case
from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.families.counts import State, checked, combined, exceeds, reindexed, require
from lidstone.families.discrete import (
    SHRINKAGE,
    DiscreteFamily,
    count_levels,
    draw,
    inverse_shares,
    missing_ratios,
    shrunk_ratios,
)
from lidstone.families.family import LeftOut
from lidstone.families.formulas import Bins, Formula, KnownValues, Table
from lidstone.families.profiles import Profile
from lidstone.families.terms import View
from lidstone.kernels.arrays import (
    ROUNDING,
    Array,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Out,
    grown,
)
from lidstone.kernels.compiler import kernel
from lidstone.kernels.undo import UndoLog

MOST_CELLS = 1 << 26  # categories times classes
MOST_CATEGORIES = 5_000_000
_FLAGS = {"1": "true", "0": "false"}
_remembered = lru_cache(4096)(canonical)


class Categorical(DiscreteFamily[list[Categories]]):
    """P(value | class) = (count + alpha) / (class total + alpha * number of values).

    Level j, for j below the number of columns, takes column j's missing cells. The last level,
    which has no counts, takes unseen values.
    """

    views = (View("category"),)

    def _reset(self, n_classes: int) -> None:
        self.known: list[dict[str, int]] = [{} for _ in range(self.width)]
        self.counts = np.zeros((self.width, n_classes))
        self._slots = np.arange(self.width, dtype=np.int32)
        self._size = self.width

    @property
    def size(self) -> int:
        return self._size + 1

    def slot_of(self, levels: Ints) -> Ints:
        return self._slots.take(levels, mode="clip")

    def read(self, rows: Rows) -> list[Categories]:
        return [read_categories(rows, column) for column in self.columns]

    def cell_text(self, data: list[Categories], row: int, slot: int) -> str:
        return data[slot].values[data[slot].codes[row]] or ""

    def levels(self, data: list[Categories]) -> Ints2:
        return np.stack([cells.mapped(partial(self._find, j)) for j, cells in enumerate(data)], 1)

    def _find(self, slot: int, value: str | None) -> int:
        return slot if value is None else in_any_case(self.known[slot].get, value, self._size)

    def _admit(self, slot: int, value: str | None) -> int:
        level = slot if value is None else self.known[slot].setdefault(value, self._size)
        if level == self._size:
            self._size += 1
            self.counts = grown(self.counts, self._size)
            self._slots = grown(self._slots, self._size)
            self._slots[level] = slot
        return level

    def _check_room(self, more: int) -> None:
        limit = min(MOST_CATEGORIES, MOST_CELLS // max(len(self.class_weight), 1))
        if self._size + more > limit:
            name = self.name_of(int(np.argmax([len(known) for known in self.known])))
            raise LidstoneError(
                f"There are over {limit:,} categories, the limit, and column {name!r} has most. "
                "Give it the kind 'text' or 'ignore'."
            )

    def _count(self, data: list[Categories], y: Ints, weights: Floats, undo: UndoLog) -> None:
        self._check_room(sum(len(cells.values) for cells in data))
        self._record(undo)
        levels = np.stack(
            [cells.mapped(partial(self._admit, j)) for j, cells in enumerate(data)], 1
        )
        undo.cells(self.counts, (levels, y[:, None]))
        count_levels(levels, y, weights, self.counts)

    def _record(self, undo: UndoLog) -> None:
        """Let the categories that are admitted from now on be taken back."""
        undo.step(_truncate, self.known, [len(known) for known in self.known])

    def _matched(self, other: Self, find: Any) -> tuple[list[int], list[int]]:
        """The other's levels, and for each one the level here."""
        theirs, mine = list(range(self.width)), list(range(self.width))
        for slot, known in enumerate(other.known):
            theirs += known.values()
            mine += [find(slot, value) for value in known]
        return theirs, mine

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        self._record(undo)
        theirs, mine = self._matched(other, self._admit)
        undo.cells(self.counts, mine)
        self.counts[mine] = combined(self.counts[mine], other.counts[theirs], sign)
        if sign < 0:
            for known, their_known in zip(self.known, other.known, strict=True):
                for value in their_known:
                    if not self.counts[known[value]].any():
                        undo.step(known.__setitem__, value, known[value])
                        del known[value]

    def subtraction_error(self, other: Self) -> str | None:
        theirs, mine = self._matched(other, lambda slot, value: self.known[slot].get(value, -1))
        counts = self.counts[mine] * (np.array(mine) >= 0)[:, None]
        for i in np.flatnonzero(exceeds(other.counts[theirs], counts).any(axis=1))[:1]:
            slot = other._slots[theirs[i]]
            value = next((v for v, level in other.known[slot].items() if level == theirs[i]), "")
            return f"the value {value!r} of column {self.name_of(slot)!r}"
        return None

    def _fade(self, factor: float, least: float) -> None:
        super()._fade(factor, least)
        stays = (self.counts.sum(axis=1) >= least).tolist()
        self.known = [{v: at for v, at in known.items() if stays[at]} for known in self.known]
        state = self.state()  # which has only the values that are known
        self._reset(len(self.class_weight))
        self.restore(state)

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.known = [dict(known) for known in source.known]
        self.counts = reindexed(source.counts[: source._size], 1, classes, n_classes)
        self._slots, self._size = source._slots[: source._size].copy(), source._size

    def state(self) -> State:
        values = [sorted(known) for known in self.known]
        levels = [known[v] for known, some in zip(self.known, values, strict=True) for v in some]
        text = json.dumps(values, ensure_ascii=False).encode()
        counts = self.counts[[*range(self.width), *levels]]
        return {"values.text": np.frombuffer(text, np.uint8), "counts": counts}

    def restore(self, state: Mapping[str, Any]) -> None:
        columns = json.loads(state["values.text"].tobytes())
        for slot, values in zip(range(self.width), columns, strict=True):
            require(all(isinstance(value, str) for value in values), "categories")
            for value in values:
                self._admit(slot, value)
        self.counts = checked(state, "counts", float, self._size, len(self.class_weight))

    def values_in(self, slots: Ints) -> Any:
        """How many values smoothing is spread over, in these columns."""
        return np.array([len(known) for known in self.known])[slots]

    def level_evidence(self, levels: Ints, y: Ints, own: Floats, alpha: float) -> Floats3:
        levels = np.where(levels < self._size, levels, 0)
        slots, rows, counts = self._slots[levels], np.arange(len(levels)), self.counts[levels]
        totals = combined(self.class_weight[None], self.counts[slots], -1)
        silent = levels < self.width
        if own.any():
            silent |= counts.sum(axis=1) * (1 - ROUNDING) <= own  # unseen but for this row
            counts[rows, y] = combined(counts[rows, y], own, -1)
            totals[rows, y] = combined(totals[rows, y], own, -1)
        spread = alpha * np.maximum(self.values_in(slots), 1)[:, None]
        logs = np.log((counts + alpha) / (totals + spread))
        logs[silent] = 0
        return logs[:, :, None]  # type: ignore[no-any-return]

    def formulas(self, table: Floats2, known: KnownValues) -> Sequence[Formula]:
        tables = []
        for slot, column in enumerate(self.columns):
            levels = [*(self._find(slot, value) for value in known[column.name]), self._size]
            axis = Bins(column.name, len(levels), of_value=np.arange(len(levels)))
            tables.append(Table([axis], table[levels], table[slot]))
        return tables

    def empty_cells(self, data: list[Categories]) -> Array | None:
        if not any(None in cells.values for cells in data):
            return None
        return np.stack([cells.mapped(lambda value: value is None) for cells in data], 1) > 0

    def strangeness(self, rows: Rows, k: Ints, left_out: LeftOut) -> Floats | None:
        """The surprise of a row's values in its class. An empty cell has none."""
        levels, unit, size = self.levels(self.read(rows)), self.unit, self._size
        counts, totals = (
            self.counts[np.minimum(levels, size - 1), k[:, None]],
            self.class_weight[k, None],
        )
        own = left_out.of_class(k)[:, None]
        counts = combined(counts * (levels < size), own, -1)
        surprise = -np.log((counts + 0.1 * unit) / (combined(totals, own, -1) + unit))
        return (surprise * (levels >= self.width)).sum(axis=1)

    def empty_share(self, slot: int) -> float:
        return float(self.counts[slot].sum() / (self.class_weight.sum() or 1))

    def cell_counts(self, slot: int) -> tuple[list[Any], Floats2]:
        values = sorted(self.known[slot])
        return [None, *values], self.counts[[slot, *map(self.known[slot].__getitem__, values)]]

    def profiles(self, alpha: float) -> Iterator[Profile]:
        for column, known in zip(self.columns, self.known, strict=True):
            values = sorted(known)
            yield Profile(column, self.counts[[known[value] for value in values]], values)

    def drift(self, rows: Rows) -> Iterator[tuple[str, str]]:
        data = self.read(rows)
        silent = self.levels(data) == self._size
        for j in np.flatnonzero(silent.mean(axis=0) > 0.5).tolist():
            unseen = [v for code in data[j].codes[silent[:, j]] if (v := data[j].values[code])]
            known = list(self.known[j])
            if 2 * len(unseen) > len(rows) and 0 < len(known) < self.rows / 10:
                problem = f"most values are new, such as {unseen[0][:40]!r}."
                yield self.name_of(j), f"{problem} The model knows ones like {known[0][:40]!r}."

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        columns = []
        for known in self.known:
            values = sorted(known)
            table = self.counts[[known[value] for value in values]] + alpha
            drawn = [values[i] for i in draw(table, y, random)] if known else [None] * len(y)
            columns.append(drawn)
        return columns


class ShrunkCategorical(Categorical):
    """The default model's categories: a rare value is shrunk towards saying nothing."""

    uses_alpha = False

    def level_evidence(self, levels: Ints, y: Ints, own: Floats, alpha: float) -> Floats3:
        counts, column = self.counts[: self._size], self.columns[0]
        # If an empty cell is to say nothing, then neither may the mere presence of one.
        silent = not column.informative_missing
        sizes = combined(
            self.class_weight[None], counts[: self.width] * (silent and not column.format_1), -1
        )
        slots = self.slot_of(levels)
        return category_ratios(levels, slots, y, own, counts, sizes, self.unit, silent)


def category_ratios(
    levels: Ints,
    slots: Ints,
    y: Ints,
    own: Floats,
    counts: Floats2,
    sizes: Floats2,
    unit: float,
    silent_missing: bool,
) -> Floats3:
    """Log ratios by level and class. `sizes` are the classes' in each slot."""
    work, out = np.empty((3, sizes.shape[1])), np.empty((len(levels), sizes.shape[1], 1))
    _ratios(levels, slots, y, own, counts, sizes, unit, silent_missing, work, out)
    return np.log(out, out=out)


def _truncate(columns: list[dict[str, int]], sizes: list[int]) -> None:
    for known, size in zip(columns, sizes, strict=True):
        while len(known) > size:
            known.popitem()


def _canonical(value: Any, missing: tuple[str, ...]) -> str | None:
    is_short = type(value) is str and len(value) < 64
    return (_remembered if is_short else canonical)(value, missing)


def read_categories(rows: Rows, column: Any) -> Categories:
    codes, values = rows.categories(column)
    values = [_canonical(value, column.missing) for value in values]
    if column.dtype == "Boolean":  # which databases and forms give as numbers
        values = [_FLAGS.get(value, value) for value in values]
    return Categories(codes, values)


@kernel
def _ratios(
    levels: Ints,
    slots: Ints,
    y: Ints,
    own: Floats,
    counts: Floats2,
    sizes: Floats2,
    unit: float,
    silent_missing: bool,
    work: Out[Floats2],
    out: Out[Floats3],
) -> None:
    inverse, left, first = work[0], work[1], len(sizes)
    for i, level in enumerate(levels):
        inverse_shares(sizes[slots[i]], y[i], own[i], inverse)
        for k in range(len(left)):
            left[k] = counts[level, k] if first * silent_missing <= level < len(counts) else 0.0
        left[y[i]] = max(left[y[i]] - own[i], 0.0)
        if level < first:
            missing_ratios(left, inverse, unit, work[2], out[i])
        else:
            shrunk_ratios(left, inverse, SHRINKAGE * unit, out[i], 0)
