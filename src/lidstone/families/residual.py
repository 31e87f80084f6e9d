"""The refinement: learned corrections to a text family's evidence. They are not counts."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.family import Contrast, Family, Own, State, Term, moved, require
from lidstone.families.ngrams import Ngrams
from lidstone.kernels.arrays import (
    Array,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    offsets_of,
    owners_of,
    with_slack,
)
from lidstone.kernels.products import add_sparse
from lidstone.text.lexicon import Features, Lexicon
from lidstone.text.tokens import Tokens


class Residual(Family[Tokens]):
    """table[feature, class], summed over a text's features and divided by the root of their number.

    Its lexicon is its own, and fixed, so updates to the counts pass it by.
    """

    def __init__(self, text: Ngrams, n_classes: int) -> None:
        self.text = text.blank(0)  # reads and spells; holds no counts
        super().__init__(text.columns, n_classes)

    def _reset(self, n_classes: int) -> None:
        self.starts = offsets_of(np.array([self.lexicon.size(at) for at in self.lexicon.counted]))
        self.flat, self.table = with_slack(0, n_classes)

    @property
    def lexicon(self) -> Lexicon:
        return self.text.lexicon

    def begin(self, lexicon: Lexicon) -> None:
        """Start from no correction to any of these features."""
        self.text.lexicon = lexicon
        self._reset(len(self.class_weight))
        self.flat, self.table = with_slack(int(self.starts[-1]), len(self.class_weight))

    def terms(self) -> list[Term]:
        return [Term(self.columns[0].name, "refinement", 1.0)]

    def read(self, rows: Rows) -> Tokens:
        return self.text.read(rows)

    def sets(self, data: Tokens) -> tuple[list[Features], Floats]:
        """Each level's features, as rows of the table, and what each text's sum is scaled by."""
        sets = self.text.sets(data)
        sizes = sum(np.diff(offsets) for offsets, _ in sets)
        shifted = [
            (o, ids + np.int32(start)) for (o, ids), start in zip(sets, self.starts, strict=False)
        ]
        return shifted, 1 / np.sqrt(np.maximum(sizes, 1))

    def score(self, data: Tokens, alpha: float, out: Floats2) -> None:
        sets, scales = self.sets(data)
        for offsets, ids in sets:
            add_sparse(
                offsets, ids, np.repeat(scales * self.weights, np.diff(offsets)), self.flat, out
            )

    def evidence(self, data: Tokens, alpha: float, own: Own | None = None) -> Floats3:
        out = np.zeros((len(data.offsets) - 1, len(self.class_weight)))
        self.score(data, alpha, out)
        return out[:, :, None]

    def contrast(self, data: Tokens, alpha: float, pairs: Ints2) -> list[Contrast]:
        (sets, scales), parts = self.sets(data), []
        levels = zip(sets, self.lexicon.counted, self.starts, strict=False)
        for (offsets, ids), level, start in levels:
            rows = owners_of(offsets)
            evidence = self.table[ids, pairs[0][rows]] - self.table[ids, pairs[1][rows]]
            evidence *= scales[rows] * self.weights
            parts.append(self.text.described(level, offsets, ids - np.int32(start), evidence))
        return parts

    def _count(self, data: Tokens, y: Ints, weights: Floats) -> None:
        pass

    def _add(self, other: Self, sign: int) -> None:
        pass

    def lacks(self, other: Self) -> str | None:
        return None

    def _copy(self, source: Self, classes: Ints, n_classes: int) -> None:
        self.flat, self.table = with_slack(len(source.table), n_classes)
        self.table[:] = moved(source.table, 1, classes, n_classes)

    def state(self) -> State:
        return self.lexicon.state() | {"table": self.table.astype(np.float16)}

    def restore(self, state: Mapping[str, Array]) -> None:
        self.lexicon.restore(state)
        self.begin(self.lexicon)
        require(
            state["table"].shape == self.table.shape and np.isfinite(state["table"]).all(),
            "corrections",
        )
        self.table[:] = state["table"]

    def sample(self, y: Ints, alpha: float, random: np.random.Generator) -> list[Any]:
        return []
