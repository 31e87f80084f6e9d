"""The default model of text: the set of a text's words and phrases, seen through six views."""

import numpy as np
import polars as pl

from lidstone.columns.rows import Rows, Sparse
from lidstone.families.family import Contrast, Own, Term
from lidstone.families.numeric import refuse_extremes, refuse_where
from lidstone.families.text import Text
from lidstone.kernels.arrays import Floats, Floats2, Floats3, Ints, Ints2, Longs, offsets_of
from lidstone.text.lexicon import Features
from lidstone.text.tokens import SLACK, Tokens
from lidstone.text.views import VIEWS, WORK, add_weighted, contrast_views, fill_amounts, fill_views
from lidstone.text.vocabulary import distinct

_WORDS, _OTHERS = (0.35, 0, 1.1, 0, 0, 0), (0.18, 0, 0.5, 0, 0, 0)  # the views' default weights
_NOTHING = np.zeros((0, 0)), np.zeros(0)


class Ngrams(Text):
    punctuation = True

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

    def sets(self, data: Tokens, own: Own | None = None) -> list[Features]:
        """For each counted level, the rows' distinct known features."""
        return [distinct(*level) for level in self.known(data, own)[self.lexicon.counted[0] :]]

    def _statistics(self, level: int) -> tuple:  # type: ignore[type-arg]
        tally = self.tallies["counts", level]
        return *tally.arrays, tally.totals, tally.live, self.lengths[level], self.unit

    def evidence(self, data: Tokens, alpha: float, own: Own | None = None) -> Floats3:
        return self.views(data, self.sets(data, own), own)

    def views(self, data: Tokens, sets: list[Features], own: Own | None) -> Floats3:
        rows, n_classes = len(data.offsets) - 1, len(self.class_weight)
        out, work = np.empty((rows, n_classes, len(VIEWS) * len(sets))), np.zeros((n_classes, WORK))
        copies, sizes = _NOTHING
        if own:
            copies = own.by_class(n_classes)
            counted = (
                sets
                if self.grams.min_df == 1
                else [
                    distinct(*level)
                    for level in self.lexicon.features(data, False)[self.lexicon.counted[0] :]
                ]
            )
        for i, level in enumerate(self.lexicon.counted):
            if own:
                sizes = np.subtract(counted[i][0][1:], counted[i][0][:-1], dtype=float)
            fill_views(*sets[i], *self._statistics(level), copies, sizes, work, len(VIEWS) * i, out)
        return out

    def score(self, data: Tokens, alpha: float, out: Floats2) -> None:
        add_weighted(self.evidence(data, alpha), self.weights, out)

    def contrast(self, data: Tokens, alpha: float, pairs: Ints2) -> list[Contrast]:
        parts, weights = [], self.weights.reshape(-1, len(VIEWS))
        work = np.zeros((len(self.class_weight), WORK))
        for i, (offsets, ids) in enumerate(self.sets(data)):
            level, evidence = self.lexicon.counted[i], np.empty(len(ids))
            contrast_views(offsets, ids, *self._statistics(level), weights[i], pairs, work, evidence)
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

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list:  # type: ignore[type-arg]
        table = np.zeros((self.width, len(y)))
        for row, text in enumerate(super().sample(y, alpha, random)[0]):
            table[[int(name[1:]) for name in text.split()], row] = 1
        return list(table)
