"""The default model of text: the set of a text's words and phrases, seen through six views."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from lidstone.columns.rows import Rows, Sparse
from lidstone.families.family import Contrast, Own, Term
from lidstone.families.numeric import refuse_extremes, refuse_where
from lidstone.families.text import Text
from lidstone.kernels.arrays import (
    LANES,
    ROUNDING,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    Shorts,
    offsets_of,
    owners_of,
)
from lidstone.kernels.sets import distinct
from lidstone.text.lexicon import Features
from lidstone.text.memo import Memo, add_evidence, contrast_evidence, weigh_features
from lidstone.text.tokens import SLACK, Tokens
from lidstone.text.views import VIEWS, WORK, fill_amounts, fill_views

_WORDS, _OTHERS = (0.35, 0, 1.1, 0, 0.5, 0), (0.18, 0, 0.5, 0, 0, 0)  # the views' default weights
_NO_COPIES = _NO_SIZES = np.zeros((0, 0))

Memos = tuple[Ints2, Shorts, Floats, Floats, int, Floats, float, Floats, int, Shorts, Floats]
Weighed = tuple[Longs, Ints, Ints2, Shorts, Floats, Floats]


class Ngrams(Text):
    punctuation, fill = True, 3

    def _reset(self, n_classes: int) -> None:
        super()._reset(n_classes)
        self._memos = {level: Memo() for level in self.lexicon.counted}

    def terms(self) -> list[Term]:
        levels = self.lexicon.counted
        return [
            Term(self.columns[0].name, f"{self.lexicon.name(level)} {view}", default)
            for level in levels
            for view, default in zip(VIEWS, _WORDS if level == levels[0] else _OTHERS, strict=True)
        ]

    def _count_features(self, features: list[Features], y: Ints, weights: Floats) -> None:
        self._count_sets(self._distinct(features), y, weights)

    def _count_sets(self, sets: list[Features], y: Ints, weights: Floats) -> None:
        amounts = np.empty(len(y))
        for level, (offsets, ids) in zip(self.lexicon.counted, sets, strict=True):
            fill_amounts(offsets, y, weights, amounts, self.lengths[level])
            self.tallies["counts", level].count(offsets, ids, y, amounts)

    def _drawn(self, y: Ints, alpha: float, random: np.random.Generator) -> Features:
        return super()._drawn(y, 0.0, random)  # these counts are not in alpha's units

    def sets(self, data: Tokens, own: Own | None = None) -> list[Features]:
        """For each counted level, the rows' distinct known features."""
        return self._distinct(self.known(data, own))

    def _distinct(self, features: list[Features]) -> list[Features]:
        return [distinct(*features[level]) for level in self.lexicon.counted]

    def _statistics(
        self, level: int, unit: float
    ) -> tuple[Ints2, Shorts, Floats, Floats, int, Floats, float]:
        tally = self.tallies["counts", level]
        return *tally.arrays, tally.totals, tally.live, self.lengths[level], unit

    def evidence(self, data: Tokens, alpha: float, own: Own | None = None) -> Floats3:
        sets = self.sets(data, own)
        if own is None:
            return self._views(sets, _NO_COPIES, [_NO_SIZES] * len(sets))
        copies, sizes = own.by_class(len(self.class_weight)), []
        hiding = self.grams.min_df > 1
        counted = self._distinct(self.lexicon.features(data, admit=False)) if hiding else sets
        for level, (offsets, ids) in zip(self.lexicon.counted, counted, strict=True):
            sizes.append(np.stack([np.diff(offsets), np.zeros(len(copies))], axis=1))
            if hiding:
                rows = owners_of(offsets)
                others = self.tallies["rows", level].sums(ids) * (1 - ROUNDING)
                sizes[-1][:, 1] = np.bincount(rows, others <= copies.sum(1)[rows], len(copies))
        return self._views(sets, copies, sizes)

    def _views(self, sets: list[Features], copies: Floats2, sizes: list[Floats2]) -> Floats3:
        work, unit = np.zeros((len(self.class_weight), WORK)), self.unit
        out = np.empty((len(sets[0][0]) - 1, len(work), len(VIEWS) * len(sets)))
        for i, level in enumerate(self.lexicon.counted):
            (offsets, ids), statistics = sets[i], self._statistics(level, unit)
            fill_views(offsets, ids, *statistics, copies, sizes[i], work, len(VIEWS) * i, out)
        return out

    def count_after_evidence(self, data: Tokens, y: Ints, weights: Floats, alpha: float) -> Floats3:
        if self.grams.min_df > 1:
            return super().count_after_evidence(data, y, weights, alpha)
        sets = self._distinct(self._admitted(data))  # new features have no counts, so say nothing
        evidence = self._views(sets, _NO_COPIES, [_NO_SIZES] * len(sets))
        self._count_sets(sets, y, weights)
        self._prune()
        self._counted(y, weights)
        return evidence

    def _weighed(self, data: Tokens) -> Iterator[Weighed]:
        """For each counted level, the rows' features and where to look up their evidence."""
        if "memos" not in self.derived:
            weights, unit = self.weights.reshape(-1, len(VIEWS)), self.unit
            self.derived["memos"] = [
                (*self._statistics(at, unit), weights[i], *memo.renewed(self.tallies["counts", at]))
                for i, (at, memo) in enumerate(self._memos.items())
            ]
        work = np.zeros((len(self.class_weight), WORK))
        memos: list[Memos] = self.derived["memos"]
        for (offsets, ids), memo in zip(self.sets(data), memos, strict=True):
            absent = np.empty(len(work))
            weigh_features(ids, *memo, work, np.empty(len(ids), np.int32), absent)
            yield offsets, ids, memo[0], memo[1], memo[-1], absent

    def score(self, data: Tokens, alpha: float, out: Floats2) -> None:
        sums = np.empty((2, out.shape[1] + LANES))
        for weighed in self._weighed(data):
            add_evidence(*weighed, sums, out)

    def contrast(self, data: Tokens, alpha: float, pairs: Ints2) -> list[Contrast]:
        parts = []
        for level, weighed in zip(self.lexicon.counted, self._weighed(data), strict=True):
            contrast_evidence(*weighed, pairs, evidence := np.empty(len(weighed[1])))
            parts.append(self.described(level, *weighed[:2], evidence))
        return parts


class Presence(Ngrams):
    """The same model for a sparse matrix of counts: a row's words are the features that it has."""

    def read(self, rows: Rows) -> Tokens:
        data = rows.matrix(self.columns)
        if not isinstance(data, Sparse):
            where, sizes = np.nonzero(data), np.count_nonzero(data, axis=1)
            data = Sparse(offsets_of(sizes), where[1].astype(np.int32), data[where])
        data = data.summed(self.width)
        refuse_extremes(self, data)
        refuse_where(self, data, data.values < 0, "Negative values in data: {} is no count.")
        there = data.values > 0
        keys = np.zeros(np.count_nonzero(there) + SLACK // 8, np.uint64)
        keys[: -SLACK // 8] = data.features[there] + 1  # a token of eight bytes is its own key
        starts = 8 * np.arange(len(keys), dtype=np.int32)
        offsets = offsets_of(there)[data.offsets]
        return Tokens(
            keys.view(np.uint8), np.stack([starts, starts + 8]), keys[: -SLACK // 8], offsets
        )

    def spell(self, level: int, ids: Ints) -> pl.Series:
        return "x" + pl.Series(self.lexicon.words.index.keys[ids] - 1).cast(pl.String)

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        offsets, ids = self._drawn(y, alpha, random)
        features = (self.lexicon.words.index.keys[ids] - 1).astype(np.int32)
        return [Sparse(offsets, features, np.ones(len(ids))).summed(self.width)]
