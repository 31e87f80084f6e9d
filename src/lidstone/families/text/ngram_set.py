"""The default model of text: the set of a text's words and phrases, seen through six views."""

import copy
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.rows import Rows, Sparse
from lidstone.errors import LidstoneError
from lidstone.families.family import LeftOut
from lidstone.families.formulas import KnownValues, Text
from lidstone.families.numeric import refuse_extremes, refuse_where
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.families.terms import View
from lidstone.families.text.base import TextFamily
from lidstone.families.text.folding import Spell, folded
from lidstone.families.text.memo import LevelCounts, Memo
from lidstone.families.text.views import VIEWS, WORK, fill_amounts, fill_views
from lidstone.kernels.arrays import (
    ROUNDING,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    offsets_of,
    owners_of,
)
from lidstone.kernels.sets import distinct
from lidstone.kernels.undo import UndoLog
from lidstone.lazy import pl
from lidstone.text.lexicon import Features, Grams
from lidstone.text.numbered import Numbered, Numbering
from lidstone.text.tokens import SLACK, Tokens

# The views' default weights, for the shortest features and for the others: about what tuning finds.
_WORDS, _OTHERS = (0.35, 0, 1.1, 0, 0.5, 0), (0.18, 0, 0.5, 0, 0, 0)
# A drawn text is left out at more than its weight, since short texts gave its features more.
_TYPICAL_TEXTS, _TYPICAL_SHARE = 2000, 1.5
# What tuning tends to find on thousands of texts, with two classes and with more, as fitted to ten
# public sets: those two kinds of weights, and the biases as a share of the log prior.
_TYPICAL = (
    ((-0.12, -0.99, 1.33, 0.34, 0.18, -0.4), (-0.2, -0.11, 0.8, 0.1, 0.17, -0.12), 0.24),
    ((0.81, -0.34, -0.34, 0.01, 2.39, 0.39), (0.16, 0.17, -0.03, -0.13, 0.44, -0.07), -0.66),
)
# Likewise for runs of characters beside them, on three sets of each kind.
_TYPICAL_CHARACTERS = (
    (-0.3, -0.49, 1.39, -0.86, -0.08, 0.09),
    (0.25, -0.13, -0.12, 0.2, 0.66, -0.09),
)
_NO_COPIES = _NO_SIZES = np.zeros((0, 0))


class NgramSet(TextFamily):
    punctuation, fill, uses_alpha = True, 3, False

    def __init__(self, columns: Sequence[Column], n_classes: int, grams: Grams) -> None:
        super().__init__(columns, n_classes, grams)
        levels = self.lexicon.counted
        self.views = [
            View(
                f"{self.lexicon.name(level)} {name}", default, 0.0, _negative(name), own_weight=True
            )
            for level in levels
            for name, default in zip(VIEWS, _WORDS if level == levels[0] else _OTHERS, strict=True)
        ]

    def for_folds(self) -> Self:
        if self.grams.min_df > 1 or self.pruned:
            return self
        twin, lexicon = copy.copy(self), self.lexicon
        twin.lexicon = twin.numbering = Numbering(lexicon)

        def numbered(rows: Rows) -> Any:
            return Numbered.of(self.read(rows), lexicon)

        vars(twin).update(read=lambda rows: rows.remembered(lexicon, numbered))
        return twin

    def _count_features(self, features: list[Features], y: Ints, weights: Floats) -> None:
        self._count_sets(self._distinct(features), y, weights)

    def _score_and_count(
        self, data: Tokens, y: Ints, weights: Floats, undo: UndoLog, alpha: Any
    ) -> Floats3 | None:
        if alpha is None or self.grams.min_df > 1:
            return super()._score_and_count(data, y, weights, undo, alpha)
        sets = self._distinct(self._admitted(data, undo))  # new features have no counts yet
        evidence = self._views(sets, _NO_COPIES, [_NO_SIZES] * len(sets))
        self._count_sets(sets, y, weights)
        self._prune()
        return evidence

    def _count_sets(self, sets: list[Features], y: Ints, weights: Floats) -> None:
        amounts = np.empty(len(y))
        for level, (offsets, ids) in zip(self.lexicon.counted, sets, strict=True):
            fill_amounts(offsets, y, weights, amounts, self.lengths[level])
            self.tallies["counts", level].count(offsets, ids, y, amounts)

    def _amounts(self, features: Features, left_out: LeftOut) -> Floats:
        amounts, lengths = np.zeros(len(left_out.y)), np.zeros(len(self.class_weight))
        if left_out.weights.any():
            fill_amounts(distinct(*features)[0], *left_out[:2], amounts, lengths)
        return amounts

    def _drawn(self, y: Ints, alpha: float, random: np.random.Generator) -> Features:
        return super()._drawn(y, 0.0, random)  # these counts are not in alpha's units

    def sets(self, data: Tokens, left_out: LeftOut | None = None) -> list[Features]:
        """For each counted level, the rows' distinct known features."""
        return self._distinct(self.known(data, left_out))

    def _distinct(self, features: list[Features]) -> list[Features]:
        levels = [features[level] for level in self.lexicon.counted]
        return levels if self.numbering else [distinct(*own) for own in levels]

    def counts_of(self, level: int, unit: float) -> LevelCounts:
        tally = self.tallies["counts", level]
        return *tally.arrays, tally.totals, tally.live, self.lengths[level], unit

    def evidence(self, data: Tokens, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        sets = self.sets(data, left_out)
        if left_out is None:
            return self._views(sets, _NO_COPIES, [_NO_SIZES] * len(sets))
        copies, sizes = left_out.by_class(len(self.class_weight)), []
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
            (offsets, ids), counts = sets[i], self.counts_of(level, unit)
            fill_views(offsets, ids, *counts, copies, sizes[i], work, len(VIEWS) * i, out)
        return out

    def typical_head(self) -> tuple[Floats, Floats]:
        """The weights and biases that tuning tends to find."""
        first, others, prior_share = _TYPICAL[len(self.class_weight) > 2]
        sizes = np.log(self.class_weight + ROUNDING)
        weights = np.append(first, np.tile(others, len(self.lexicon.counted) - 1))
        if self.grams.characters and len(self.lexicon.counted) > 1:
            weights[-len(VIEWS) :] = _TYPICAL_CHARACTERS[len(self.class_weight) > 2]
        weights = np.append(weights, self.default_weights()[len(weights) :])
        return weights, prior_share * (sizes - sizes.mean())

    def typical_scores(self, weights: Floats) -> Floats2:
        """By a text's class and the class scored: the mean of texts drawn from the counts."""
        n_classes, random, sets = len(self.class_weight), np.random.default_rng(0), []
        y = np.repeat(np.arange(n_classes), count := max(_TYPICAL_TEXTS // n_classes, 8))
        for level in self.lexicon.counted:
            tally = self.tallies["counts", level]
            offsets, classes, counts = tally.cells(self._all(level))
            # A text of n features adds 1/√n to each.
            sizes = np.rint((tally.totals / np.maximum(self.class_weight, 1e-300)) ** 2).astype(int)
            order = np.argsort(classes.astype(np.uint16), kind="stable")
            ends, first = np.cumsum(counts[order]), np.cumsum(tally.totals) - tally.totals
            whose = np.repeat(y, sizes[y])
            at = np.searchsorted(
                ends, first[whose] + random.random(len(whose)) * tally.totals[whose]
            )
            ids = owners_of(offsets)[order[at.clip(max=len(order) - 1)]]
            sets.append((offsets_of(sizes[y]), ids))
        own = np.eye(n_classes)[y] * _TYPICAL_SHARE * self.unit
        lengths = [np.stack([np.diff(offsets), np.zeros(len(y))], axis=1) for offsets, _ in sets]
        evidence = self._views(sets, own, lengths)
        scores = evidence @ weights[: evidence.shape[2]]
        return scores.reshape(n_classes, count, n_classes).mean(axis=1)

    def speller(self, data: Tokens) -> Spell | None:
        """What names the items of an explanation, if they are not words."""
        return None

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return NgramScorer(self, weights, alpha)


def _negative(view: str) -> Literal["always", "with enough rows"]:
    """Views may cancel each other, which is sound only if tuning saw enough of each class."""
    return "always" if view == "early" else "with enough rows"


class NgramScorer(FamilyScorer):
    family: NgramSet

    def __init__(self, family: NgramSet, weights: Floats, alpha: Any) -> None:
        levels = len(family.lexicon.counted)
        self._memos = [Memo(each) for each in weights[: levels * len(VIEWS)].reshape(levels, -1)]
        super().__init__(family, weights, alpha)

    def refresh(self) -> None:
        text, unit = self.family, self.family.unit
        for level, memo in zip(text.lexicon.counted, self._memos, strict=True):
            memo.renew(text.counts_of(level, unit))

    def score(self, data: Tokens, out: Floats2) -> None:
        for memo, features in zip(self._memos, self.family.sets(data), strict=True):
            memo.score(features, out)

    def contrast(self, data: Tokens, pairs: Ints2) -> list[Contrast]:
        text = self.family
        levels = zip(text.lexicon.counted, self._memos, text.sets(data), strict=True)
        return [text.described(at, *sets, memo.contrast(sets, pairs)) for at, memo, sets in levels]

    def formulas(self, known: KnownValues) -> Sequence[Text]:
        first = self.family.lexicon.counted[0]
        return [self.family.formula("set", lambda at, ids: self._memos[at - first].cells(ids))]

    def for_people(self, data: Tokens, parts: list[Contrast]) -> list[Contrast]:
        text, levels = self.family, len(self._memos)
        evidence = [part.evidence for part in parts[:levels]]
        return folded(text, data, evidence, text.speller(data)) + parts[levels:]


class FeatureSet(NgramSet):
    """The same model for a sparse matrix of counts: a row's words are the features that it has."""

    sort_by_class = False  # a bad cell must be named by its row

    def read(self, rows: Rows) -> Tokens:
        data = rows.matrix(self.columns)
        data = (data if isinstance(data, Sparse) else Sparse.of(data)).summed(self.width)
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

    def formula(self, *_: Any, **__: Any) -> Text:
        raise LidstoneError(
            "The default model of a sparse matrix cannot be exported. Train on the texts."
        )

    def speller(self, data: Tokens) -> Spell | None:
        return lambda at, _: "x" + pl.Series(data.keys[at] - 1).cast(pl.String)

    def spell(self, level: int, ids: Ints) -> pl.Series:
        return "x" + pl.Series(self.lexicon.words.index.keys[ids] - 1).cast(pl.String)

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        offsets, ids = self._drawn(y, alpha, random)
        features = (self.lexicon.words.index.keys[ids] - 1).astype(np.int32)
        return [Sparse(offsets, features, np.ones(len(ids))).summed(self.width)]
