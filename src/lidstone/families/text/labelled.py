"""The default model of text when a row has several labels: each label against the other rows.

A feature's *lift* for a label is how far it moves that label's probability from its usual share
towards 1. A label that never came with it gets none, so only the counted cells are visited.
"""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from lidstone.columns.column import Column
from lidstone.families.counts import exceeds
from lidstone.families.family import LeftOut
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.families.terms import View
from lidstone.families.text.folding import folded
from lidstone.families.text.ngram_set import FeatureSet, NgramSet
from lidstone.kernels.arrays import (
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Longs,
    Out,
    Shorts,
    owners_of,
)
from lidstone.kernels.compiler import helper, kernel
from lidstone.text.lexicon import Grams
from lidstone.text.runs import look_ahead, run_of
from lidstone.text.tokens import Tokens

# The views, and about what tuning finds for them. Sums are over the root of the features known.
_VIEWS = {"lifts": 3.0, "best lift": 3.5, "squared lifts": 0.5}
_DOUBT = 2.0  # rows without the label that each feature starts with


def lift(count: Any, everyone: Any, doubt: float, usual: Any) -> Any:
    """`everyone` counts the feature in all rows, so the rest of it is in rows without the label."""
    return np.maximum(np.minimum(count / (everyone + doubt), 1.0) - usual, 0.0) / (1 + 1e-9 - usual)


_lift = helper(lift)


class LabelledNgrams(NgramSet):
    """Its first class has every row."""

    def __init__(self, columns: Sequence[Column], n_classes: int, grams: Grams) -> None:
        super().__init__(columns, n_classes, grams)
        self.views = [
            View(f"{self.lexicon.name(level)} {name}", default, 0.0, own_weight=True)
            for level in self.lexicon.counted
            for name, default in _VIEWS.items()
        ]

    def _rates(self, level: int) -> tuple[float, Floats]:
        """The doubt in the units of the counts, and each class's usual share of a feature."""
        totals = self.tallies["counts", level].totals
        doubt = _DOUBT * self.unit * totals[0] / (self.lengths[level, 0] or 1)
        return doubt or 1.0, np.minimum(totals / (totals[0] or 1), 1)

    def evidence(self, data: Tokens, alpha: float, left_out: LeftOut | None = None) -> Floats3:
        assert left_out is None  # a row is in several classes, so it leaves by `remainder`
        out = np.zeros((len(data.offsets) - 1, len(self.class_weight), len(self.views)))
        for i, (level, sets) in enumerate(zip(self.lexicon.counted, self.sets(data), strict=True)):
            arrays = self.tallies["counts", level].arrays
            _fill_lifts(*sets, *arrays, *self._rates(level), len(_VIEWS) * i, out)
        return out

    def subtraction_error(self, other: Self) -> str | None:
        """Also if a label would be left with more of a feature than all rows have."""
        if (error := super().subtraction_error(other)) or self.pruned:
            return error
        left, level = self.remainder(other), self.lexicon.counted[0]
        tally = left.tallies["counts", level]
        offsets, _, counts = tally.cells(ids := other._all(level))
        everyone = tally.at(ids, np.zeros(len(ids)))[owners_of(offsets)]
        return "these texts with so few labels" if exceeds(counts, everyone).any() else None

    def scorer(self, weights: Floats, alpha: Any) -> FamilyScorer:
        return FamilyScorer(self, weights, alpha)

    def label_contrast(self, data: Tokens, k: Ints, weights: Floats2) -> list[Contrast]:
        evidence = []
        for i, (offsets, ids) in enumerate(self.sets(data)):
            level, rows = self.lexicon.counted[i], owners_of(offsets)
            tally, (doubt, usual) = self.tallies["counts", level], self._rates(level)
            everyone = tally.at(ids, np.zeros(len(ids)))
            lifts = lift(tally.at(ids, k[rows]), everyone, doubt, usual[k[rows]]) * (everyone > 0)
            summed, best, squared = weights[rows, 3 * i : 3 * i + 3].T
            roots = np.sqrt(np.maximum(np.bincount(rows, everyone > 0, len(k)), 1))[rows]
            evidence.append((summed + squared * lifts) * lifts / roots)
            at = np.lexsort((-lifts, rows))[offsets[:-1][np.diff(offsets) > 0]]
            evidence[-1][at] += (best * lifts)[at]
        return folded(self, data, evidence, self.speller(data))


class LabelledFeatures(LabelledNgrams, FeatureSet):
    """The same for a sparse matrix of counts."""


@kernel
def _fill_lifts(
    offsets: Longs,
    ids: Ints,
    runs: Ints2,
    classes: Shorts,
    counts: Floats,
    doubt: float,
    usual: Floats,
    first: int,
    out: Out[Floats3],
) -> None:
    for row in range(len(out)):
        known, views = 0, out[row]
        for i in range(offsets[row], offsets[row + 1]):
            look_ahead(ids, i, runs, classes, counts)
            start, size = run_of(runs, ids[np.uint64(i)])
            if size and classes[start] == 0 and counts[start] > 0:
                known += 1
                least = counts[start] + doubt
                for cell in range(start + 1, start + size):
                    k, count = np.uint64(classes[np.uint64(cell)]), counts[np.uint64(cell)]
                    if count > least * usual[k]:
                        amount = _lift(count, counts[start], doubt, usual[k])
                        views[k, first] += amount
                        views[k, first + 1] = max(views[k, first + 1], amount)
                        views[k, first + 2] += amount * amount
        shrink = 1 / math.sqrt(max(known, 1))
        for label in range(len(views)):
            views[label, first] *= shrink
            views[label, first + 2] *= shrink
