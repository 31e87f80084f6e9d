"""Learned corrections to the evidence of a text's features: what `refine` adds. Not counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.counts import State, reindexed, require
from lidstone.families.family import Family
from lidstone.families.formulas import Text
from lidstone.families.scorer import Contrast
from lidstone.families.text.ngram_set import NgramSet
from lidstone.kernels.arrays import (
    Array,
    Floats,
    Floats2,
    Ints,
    Ints2,
    Longs,
    Out,
    offsets_of,
    owners_of,
    with_slack,
)
from lidstone.kernels.compiler import kernel
from lidstone.kernels.products import add_sparse
from lidstone.text.lexicon import Features, Lexicon
from lidstone.text.tokens import Tokens


def ngram_sets(families: Mapping[str, Family[Any]]) -> dict[str, NgramSet]:
    return {name: family for name, family in families.items() if isinstance(family, NgramSet)}


class Corrections:
    """table[feature, class], summed over a text's features and divided by the root of their number.

    Its lexicon is its own, and fixed, so updates to the counts pass it by.
    """

    def __init__(self, text: NgramSet, lexicon: Lexicon, n_classes: int) -> None:
        """No correction yet to any of the lexicon's features."""
        self.text = text.blank(0)  # reads and spells; holds no counts
        self.text.lexicon = lexicon
        self._starts = offsets_of(np.array([lexicon.size(level) for level in lexicon.counted]))
        self._flat, self.table = with_slack(int(self._starts[-1]), n_classes)

    @classmethod
    def restored(cls, text: NgramSet, state: Mapping[str, Array]) -> Corrections:
        lexicon, table = Lexicon(text.grams), state["table"]
        lexicon.restore(state)
        corrections = cls(text, lexicon, len(text.class_weight))
        require(table.shape == corrections.table.shape and np.isfinite(table).all(), "corrections")
        corrections.table[:] = table
        return corrections

    def state(self) -> State:
        return self.text.lexicon.state() | {"table": self.table.astype(np.float16)}

    def relabelled(self, classes: Ints, n_classes: int) -> Corrections:
        twin = Corrections(self.text, self.text.lexicon, n_classes)
        twin.table[:] = reindexed(self.table, 1, classes, n_classes)
        return twin

    def sets(self, data: Tokens) -> tuple[list[Features], Floats]:
        """Each level's features, as rows of the table, and what each text's sum is scaled by."""
        sets = self.text.sets(data)
        sizes = sum(np.diff(offsets) for offsets, _ in sets)
        levels = zip(sets, self._starts.astype(np.int32), strict=False)
        return [(o, ids + start) for (o, ids), start in levels], 1 / np.sqrt(np.maximum(sizes, 1))

    def score(self, rows: Rows, out: Floats2) -> None:
        sets, scales = self.sets(self.text.read(rows))
        for offsets, ids in sets:
            add_sparse(offsets, ids, np.repeat(scales, np.diff(offsets)), self._flat, out)

    def formula(self) -> Text:
        lexicon, n_classes = self.text.lexicon, self.table.shape[1]

        def evidence(level: int, ids: Ints) -> tuple[Longs, Array, Floats2, Floats]:
            table = self.table[ids + self._starts[level - lexicon.counted[0]]]
            offsets = offsets_of(np.count_nonzero(table, axis=1))
            return offsets, np.nonzero(table)[1], table[table != 0, None], np.zeros(n_classes)

        ids = [np.arange(lexicon.size(level), dtype=np.int32) for level in lexicon.counted]
        return self.text.formula("pooled", evidence, ids)

    def ids_in(self, text: NgramSet) -> list[Ints]:
        """At each counted level, the id that the family has now for each feature here."""
        return text.lexicon.match(self.text.lexicon, admit=False)[text.lexicon.counted[0] :]

    def correct(
        self, text: NgramSet, ids: list[Ints], data: Tokens, pairs: Ints2, parts: list[Contrast]
    ) -> list[Contrast]:
        """Add the corrections to the family's own items. Returns those of words that it pruned."""
        (sets, scales), words, left = self.sets(data), text.sets(data), []
        for i, (offsets, features) in enumerate(sets):
            rows, own = owners_of(offsets), features - np.int32(self._starts[i])
            evidence = self.table[features, pairs[0][rows]] - self.table[features, pairs[1][rows]]
            evidence *= scales[rows]
            _move(offsets, ids[i][own], evidence, *words[i], parts[i].evidence)
            left.append(self.text.described(text.lexicon.counted[i], offsets, own, evidence))
        return left


@kernel
def _move(
    offsets: Longs,
    ids: Ints,
    evidence: Out[Floats],
    word_offsets: Longs,
    words: Ints,
    word_evidence: Out[Floats],
) -> None:
    """Both lists are in the order of the text, so one pass over each pairs them up."""
    for row in range(len(offsets) - 1):
        start = word_offsets[row]
        for item in range(offsets[row], offsets[row + 1]):
            for word in range(start, word_offsets[row + 1] if ids[item] >= 0 else start):
                if words[word] == ids[item]:
                    word_evidence[word] += evidence[item]
                    evidence[item], start = 0.0, word + 1
                    break
