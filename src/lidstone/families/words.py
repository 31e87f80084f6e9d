"""The textbook model of text: each class draws words from one multinomial distribution."""

import numpy as np

from lidstone.families.family import ROUNDING, Contrast, Own, Term, combined
from lidstone.families.text import Text
from lidstone.kernels.arrays import (
    LANES,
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
from lidstone.text.multinomial import BATCH, add_multinomial
from lidstone.text.tally import Tally
from lidstone.text.tokens import Tokens


class Words(Text):
    """P(word | class) = (count + alpha) / (class total + alpha * vocabulary size)."""

    punctuation, fill = False, 12

    def terms(self) -> list[Term]:
        return [Term(self.columns[0].name, "words", 1.0)]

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

    def score(self, data: Tokens, alpha: float, out: Floats2) -> None:
        features, work = self.known(data), np.empty((4, out.shape[1] + 4 * LANES))
        lists = np.empty((2, BATCH + 1), np.int32)
        totals, size = self._totals(), self.size
        for level in self.lexicon.counted:
            tally = self.tallies["counts", level]
            add_multinomial(*features[level], *tally.arrays, totals, size, alpha, work, lists, out)

    def _repeated(self, tally: Tally, features: Features) -> tuple[Longs, Ints, Floats]:
        """Each row's known features once, and how often it has them."""
        repeats = np.zeros(len(features[1]) + 1, np.int32)
        offsets, ids = distinct(*features, repeats)
        return offsets, ids, repeats[: len(ids)] * (tally.runs[:, 1][ids + 1] > 0).astype(float)

    def evidence(self, data: Tokens, alpha: float, own: Own | None = None) -> Floats3:
        n, totals = len(data.offsets) - 1, self._totals()
        out = np.zeros((n, len(totals)))
        self.score(data, alpha, out)
        if own is None:
            return out[:, :, None]
        # Leaving a row and its copies out lowers counts and totals, and removes their own words.
        copies, (length, gone, lost) = own.by_class(len(totals)), np.zeros((3, n))
        texts, classes = np.nonzero(copies)
        for level, features in enumerate(self.known(data)):
            if tally := self.tallies.get(("counts", level)):
                offsets, ids, repeats = self._repeated(tally, features)
                rows = owners_of(offsets)
                mine = repeats * copies.sum(axis=1)[rows]
                only = (tally.sums(ids) * (1 - ROUNDING) <= mine) & (repeats > 0)
                for total, values in ((length, repeats), (gone, only), (lost, only * repeats)):
                    total += np.bincount(rows, values, n)
                spans = offsets_of(np.diff(offsets)[texts])  # a text's words, once for each class
                pair = owners_of(spans)
                at = np.arange(len(pair)) + (offsets[texts] - spans[:-1])[pair]
                counts = tally.at(ids[at], classes[pair])
                left = combined(counts, repeats[at] * copies[texts, classes][pair], -1)
                drop = repeats[at] * np.log((left + alpha) / (counts + alpha))
                out[texts, classes] += np.bincount(pair, drop, len(texts))
        left = combined(totals, length[:, None] * copies, -1)
        words = np.maximum(self.size - gone, 1)[:, None]
        out += length[:, None] * np.log(totals / alpha + max(self.size, 1))
        out -= (length - lost)[:, None] * np.log(left / alpha + words)
        return out[:, :, None]

    def contrast(self, data: Tokens, alpha: float, pairs: Ints2) -> list[Contrast]:
        features, totals, parts = self.known(data), self._totals() + alpha * self.size, []
        for level in self.lexicon.counted:
            tally = self.tallies["counts", level]
            offsets, ids, repeats = self._repeated(tally, features[level])
            a, b = (np.repeat(k, np.diff(offsets)) for k in pairs)
            ratio = (
                (tally.at(ids, a) + alpha) / (tally.at(ids, b) + alpha) * (totals[b] / totals[a])
            )
            parts.append(self.described(level, offsets, ids, repeats * np.log(ratio)))
        return parts
