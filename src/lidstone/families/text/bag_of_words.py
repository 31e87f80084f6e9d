"""The textbook model of text: each class draws words from one multinomial distribution."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lidstone.families.counts import combined
from lidstone.families.family import LeftOut
from lidstone.families.formulas import KnownValues, Text
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.families.terms import View
from lidstone.families.text.base import TextFamily
from lidstone.families.text.products import BATCH, add_multinomial
from lidstone.kernels.arrays import (
    LANES,
    ROUNDING,
    Array,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    offsets_of,
    owners_of,
)
from lidstone.kernels.sets import distinct
from lidstone.text.lexicon import Features
from lidstone.text.tally import Tally
from lidstone.text.tokens import Tokens


class BagOfWords(TextFamily):
    """P(word | class) = (count + alpha) / (class total + alpha * vocabulary size)."""

    views = (View("words", own_weight=True),)
    punctuation, fill = False, 12

    def _count_features(self, features: list[Features], y: Ints, weights: Floats) -> None:
        for level in self.lexicon.counted:
            (offsets, ids), tally = features[level], self.tallies["counts", level]
            if 0 < level < self.grams.words[1]:  # the last words of a row start no phrase
                offsets, ids = offsets_of(ids >= 0)[offsets], ids[ids >= 0]
            tally.count(offsets, ids, y, weights)
            self.lengths[level] = tally.totals

    def _totals(self) -> Floats:
        first, *others = [self.tallies["counts", level].totals for level in self.lexicon.counted]
        return sum(others, first)

    def _score(self, features: list[Features], alpha: float, out: Floats2) -> None:
        work, lists = np.empty((4, out.shape[1] + 4 * LANES)), np.empty((2, BATCH + 1), np.int32)
        totals, size = self._totals(), self.size
        for level in self.lexicon.counted:
            tally = self.tallies["counts", level]
            add_multinomial(*features[level], *tally.arrays, totals, size, alpha, work, lists, out)

    def _repeated(self, tally: Tally, features: Features) -> tuple[Longs, Ints, Floats]:
        """Each row's known features once, and how often it has them."""
        repeats = np.zeros(len(features[1]) + 1, np.int32)
        offsets, ids = distinct(*features, repeats)
        return offsets, ids, repeats[: len(ids)] * (tally.runs[:, 1][ids + 1] > 0).astype(float)

    def evidence(self, data: Tokens, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        out = np.zeros((len(data.offsets) - 1, len(self.class_weight)))
        known = self.known(data, left_out)
        self._score(known, alpha, out)
        if left_out is not None:
            counted = self.lexicon.features(data, admit=False) if self.grams.min_df > 1 else known
            self._leave_out(counted, known, left_out.by_class(out.shape[1]), alpha, out)
        return out[:, :, None]

    def _leave_out(
        self,
        counted: list[Features],
        known: list[Features],
        copies: Floats2,
        alpha: float,
        out: Floats2,
    ) -> None:
        """Without its copies, a text meets lower counts and totals, and not its very own words."""
        (texts, classes), totals = np.nonzero(copies), self._totals()
        length, gone, scored, lost = np.zeros((4, len(out)))
        for level in self.lexicon.counted:
            tally = self.tallies["counts", level]
            offsets, ids, repeats = self._repeated(tally, counted[level])
            rows = owners_of(offsets)
            only = tally.sums(ids) * (1 - ROUNDING) <= repeats * copies.sum(axis=1)[rows]
            length += np.bincount(rows, repeats, len(out))
            gone += np.bincount(rows, only * (repeats > 0), len(out))
            if known is counted:
                lost += np.bincount(rows, only * repeats, len(out))
            else:  # min_df has silenced those words already, and others
                offsets, ids, repeats = self._repeated(tally, known[level])
            scored += np.bincount(owners_of(offsets), repeats, len(out))
            spans = offsets_of(np.diff(offsets)[texts])  # a text's words, once for each class
            pair = owners_of(spans)
            at = np.arange(len(pair)) + (offsets[texts] - spans[:-1])[pair]
            counts = tally.at(ids[at], classes[pair])
            left = combined(counts, repeats[at] * copies[texts, classes][pair], -1)
            drop = repeats[at] * np.log((left + alpha) / (counts + alpha))
            out[texts, classes] += np.bincount(pair, drop, len(texts))
        left = combined(totals, length[:, None] * copies, -1)
        words = np.maximum(self.size - gone, 1)
        out += scored[:, None] * np.log(totals / alpha + max(self.size, 1))
        out -= (scored - lost)[:, None] * np.log(left / alpha + words[:, None])

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return _BagScorer(self, weights, alpha)


class _BagScorer(FamilyScorer):
    """Reads the counts as they are, so an update leaves nothing to derive."""

    family: BagOfWords

    def score(self, data: Tokens, out: Floats2) -> None:
        self.family._score(self.family.known(data), self.alpha, out)

    def formulas(self, known: KnownValues) -> Sequence[Text]:
        text, alpha = self.family, self.alpha
        absent = -np.log(text._totals() / alpha + max(text.size, 1))

        def evidence(level: int, ids: Ints) -> tuple[Longs, Array, Floats2, Floats]:
            offsets, classes, counts = text.tallies["counts", level].cells(ids)
            return offsets, classes, np.log1p(counts / alpha)[:, None], absent

        return [text.formula("each", evidence)]

    def contrast(self, data: Tokens, pairs: Ints2) -> list[Contrast]:
        text, alpha, parts = self.family, self.alpha, []
        features, totals = text.known(data), text._totals() + alpha * text.size
        for level in text.lexicon.counted:
            tally = text.tallies["counts", level]
            offsets, ids, repeats = text._repeated(tally, features[level])
            a, b = (np.repeat(k, np.diff(offsets)) for k in pairs)
            ratio = (tally.at(ids, a) + alpha) / (tally.at(ids, b) + alpha) * totals[b] / totals[a]
            parts.append(text.described(level, offsets, ids, repeats * np.log(ratio)))
        return parts
