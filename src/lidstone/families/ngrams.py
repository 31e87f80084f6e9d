"""The default model of text: the set of a text's words and phrases, seen through six views."""

from typing import Any

import numpy as np
import polars as pl

from lidstone.columns.rows import Rows, Sparse
from lidstone.families.family import Contrast, Own, Term
from lidstone.families.numeric import refuse_extremes, refuse_where
from lidstone.families.text import Text
from lidstone.kernels.arrays import (
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    Shorts,
    offsets_of,
    with_slack,
)
from lidstone.kernels.sets import distinct
from lidstone.text.lexicon import Features
from lidstone.text.tokens import SLACK, Tokens
from lidstone.text.views import VIEWS, WORK, add_weighted, contrast_views, fill_amounts, fill_views

_WORDS, _OTHERS = (0.35, 0, 1.1, 0, 0.5, 0), (0.18, 0, 0.5, 0, 0, 0)  # the views' default weights
_NO_COPIES = np.zeros((0, 0))


class Ngrams(Text):
    punctuation, fill = True, 3

    def terms(self) -> list[Term]:
        levels = self.lexicon.counted
        return [
            Term(self.columns[0].name, f"{self.lexicon.name(level)} {view}", default)
            for level in levels
            for view, default in zip(VIEWS, _WORDS if level == levels[0] else _OTHERS, strict=True)
        ]

    def _amounts(
        self, level: int, features: Features, y: Ints, weights: Floats
    ) -> tuple[Longs, Ints, Floats]:
        (offsets, ids), amounts = distinct(*features), np.empty(len(y))
        fill_amounts(offsets, y, weights, amounts, self.lengths[level])
        return offsets, ids, amounts

    def _drawn(self, y: Ints, alpha: float, random: np.random.Generator) -> Features:
        return super()._drawn(y, 0.0, random)  # these counts are not in alpha's units

    def sets(self, data: Tokens, own: Own | None = None) -> list[Features]:
        """For each counted level, the rows' distinct known features."""
        return self._distinct(self.known(data, own))

    def _distinct(self, features: list[Features]) -> list[Features]:
        return [distinct(*features[level]) for level in self.lexicon.counted]

    def _statistics(self, level: int) -> tuple[Ints2, Shorts, Floats, Floats, int, Floats, float]:
        tally = self.tallies["counts", level]
        return *tally.arrays, tally.totals, tally.live, self.lengths[level], self.unit

    def evidence(self, data: Tokens, alpha: float, own: Own | None = None) -> Floats3:
        sets = counted = self.sets(data, own)
        if own and self.grams.min_df > 1:
            counted = self._distinct(self.lexicon.features(data, admit=False))
        rows, n_classes = len(data.offsets) - 1, len(self.class_weight)
        out = np.empty((rows, n_classes, len(VIEWS) * len(sets)))
        _, work = with_slack(n_classes, WORK)
        copies = own.by_class(n_classes) if own else _NO_COPIES
        for i, level in enumerate(self.lexicon.counted):
            (offsets, ids), first = sets[i], len(VIEWS) * i
            fill_views(
                offsets, ids, *self._statistics(level), copies, counted[i][0], work, first, out
            )
        return out

    def score(self, data: Tokens, alpha: float, out: Floats2) -> None:
        add_weighted(self.evidence(data, alpha), self.weights, out)

    def contrast(self, data: Tokens, alpha: float, pairs: Ints2) -> list[Contrast]:
        parts, weights = [], self.weights.reshape(-1, len(VIEWS))
        work = np.zeros((len(self.class_weight), WORK))
        for i, (offsets, ids) in enumerate(self.sets(data)):
            level, evidence = self.lexicon.counted[i], np.empty(len(ids))
            contrast_views(
                offsets, ids, *self._statistics(level), weights[i], pairs, work, evidence
            )
            parts.append(self.described(level, offsets, ids, evidence))
        return parts


class Presence(Ngrams):
    """The same model for a sparse matrix of counts: a row's words are the features that it has."""

    def read(self, rows: Rows) -> Tokens:
        data = rows.matrix(self.columns)
        if not isinstance(data, Sparse):
            where = np.nonzero(data)
            data = Sparse(offsets_of(np.count_nonzero(data, axis=1)), where[1], data[where])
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
