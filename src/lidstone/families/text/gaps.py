"""Text beside other columns, where a cell may be empty and that may itself be evidence."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from lidstone.columns.column import Column
from lidstone.families.categorical import category_ratios
from lidstone.families.counts import State, checked, combined, reindexed
from lidstone.families.family import LeftOut
from lidstone.families.formulas import KnownValues, Text
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.families.terms import View
from lidstone.families.text.ngram_set import NgramScorer, NgramSet
from lidstone.kernels.arrays import Array, Floats, Floats2, Floats3, Ints, Ints2
from lidstone.kernels.undo import UndoLog
from lidstone.text.lexicon import Grams
from lidstone.text.tokens import Tokens


class NgramSetWithGaps(NgramSet):
    """Its last view reads the cell as a category that is either missing or there."""

    def __init__(self, columns: Sequence[Column], n_classes: int, grams: Grams) -> None:
        super().__init__(columns, n_classes, grams)
        self.views = [*self.views, View("empty", own_weight=True)]

    def _reset(self, n_classes: int) -> None:
        super()._reset(n_classes)
        self.empty = np.zeros(n_classes)

    def _score_and_count(
        self, data: Tokens, y: Ints, weights: Floats, undo: UndoLog, alpha: Any
    ) -> Floats3 | None:
        evidence = None if alpha is None else self.evidence(data, alpha)
        self._count(data, y, weights, undo)
        return evidence

    def _count(self, data: Tokens, y: Ints, weights: Floats, undo: UndoLog) -> None:
        super()._count(data, y, weights, undo)
        self.empty = self.empty + np.bincount(y, weights * _is_empty(data), len(self.empty))

    def _add(self, other: Self, sign: int, undo: UndoLog) -> None:
        super()._add(other, sign, undo)
        self.empty = combined(self.empty, other.empty, sign)

    def remainder(self, other: Self) -> Self:
        left = super().remainder(other)
        left.empty = combined(self.empty, other.empty, -1)
        return left

    def _fade(self, factor: float, least: float) -> None:
        super()._fade(factor, least)
        self.empty = self.empty * factor

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        super()._copy(source, classes, n_classes)
        self.empty = reindexed(source.empty, 0, classes, n_classes)

    def state(self) -> State:
        return super().state() | {"empty": self.empty}

    def restore(self, state: Mapping[str, Array]) -> None:
        super().restore(state)
        self.empty = checked(state, "empty", float, len(self.empty))

    def empty_share(self, slot: int) -> float:
        return float(self.empty.sum() / (self.class_weight.sum() or 1))

    def evidence(self, data: Tokens, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        return np.concatenate(
            [super().evidence(data, alpha, left_out), self.gaps(data, left_out)], 2
        )

    def gaps(self, data: Tokens, left_out: LeftOut | None = None) -> Floats3:
        """The last view's evidence."""
        return self.gap_ratios((~_is_empty(data)).astype(np.int32), left_out)

    def gap_ratios(self, levels: Ints, left_out: LeftOut | None = None) -> Floats3:
        """That evidence, for rows whose text is empty at level 0 and else at level 1."""
        sizes = self.class_weight
        y, own = left_out[:2] if left_out else (0 * levels, np.zeros(len(levels)))
        counts = np.array([self.empty, combined(sizes, self.empty, -1)])
        return category_ratios(levels, 0 * levels, y, own, counts, sizes[None], self.unit, False)

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return _Scorer(self, weights, alpha)


def _is_empty(data: Tokens) -> Array:
    return np.diff(data.offsets) == 0  # type: ignore[no-any-return]


class _Scorer(NgramScorer):
    family: NgramSetWithGaps

    def refresh(self) -> None:
        super().refresh()
        self._by_level: Floats2 | None = None

    def score(self, data: Tokens, out: Floats2) -> None:
        super().score(data, out)
        if any(self.family.empty.tolist()):
            if self._by_level is None:
                ratios = self.family.gap_ratios(np.arange(2, dtype=np.int32))
                self._by_level = self.weights[-1] * ratios[:, :, 0]
            out += self._by_level.take(data.offsets[1:] > data.offsets[:-1], 0)

    def formulas(self, known: KnownValues) -> Sequence[Text]:
        weight = self.weights[-1] * self.family.empty.any()
        empty, present = weight * self.family.gap_ratios(np.arange(2, dtype=np.int32))[:, :, 0]
        return [super().formulas(known)[0]._replace(empty=empty, present=present)]

    def contrast(self, data: Tokens, pairs: Ints2) -> list[Contrast]:
        parts = super().contrast(data, pairs)
        if self.family.empty.any():
            gaps, rows = self.family.gaps(data)[:, :, 0], np.arange(pairs.shape[1])
            evidence = self.weights[-1] * (gaps[rows, pairs[0]] - gaps[rows, pairs[1]])
            names = np.where(_is_empty(data), "", "(not empty)")
            cells = self.cell_items(data, evidence[:, None])
            name = self.family.name_of(0)
            parts.append(cells._replace(describe=lambda items: (name, names[items].tolist())))
        return parts
