"""Texts whose features were looked up once, for work that reads the same texts many times."""

from typing import Any, NamedTuple

import numpy as np

from lidstone.kernels.arrays import Array, Ints, Longs, offsets_of
from lidstone.kernels.sets import distinct
from lidstone.text.lexicon import Features, Lexicon
from lidstone.text.tokens import Tokens


class Numbered(NamedTuple):
    """In place of `Tokens`: each row's distinct known features, by level."""

    levels: list[Features]

    @classmethod
    def of(cls, tokens: Tokens, lexicon: Lexicon) -> Numbered:
        ones = np.zeros(len(tokens.keys), np.int32)  # a last level that tells which rows are empty
        levels = [*lexicon.features(tokens, admit=False), (tokens.offsets, ones)]
        return cls([distinct(*features) for features in levels])

    @property
    def offsets(self) -> Longs:
        return self.levels[-1][0]

    def take(self, rows: Array, axis: int) -> Numbered:
        levels = []
        for offsets, ids in self.levels:
            own = offsets_of(sizes := offsets[rows + 1] - offsets[rows])
            levels.append(
                (own, ids[np.repeat(offsets[rows] - own[:-1], sizes) + np.arange(own[-1])])
            )
        return Numbered(levels)


class Numbering(Lexicon):
    """A fixed lexicon, which reads `Numbered` texts and is shared by all counts of them."""

    def __init__(self, lexicon: Lexicon) -> None:
        vars(self).update(vars(lexicon))

    def features(self, tokens: Any, admit: bool) -> list[Features]:
        return list(tokens.levels)

    def match(self, other: Lexicon, admit: bool) -> list[Ints]:
        return [np.arange(self.size(at), dtype=np.int32) for at in range(self.counted.stop)]
