"""Whole words as people read them: the tokens of "haven't" are one."""

import numpy as np

from lidstone.kernels.arrays import Array, Ints
from lidstone.kernels.index import factorise
from lidstone.lazy import pl
from lidstone.text.lexicon import spaced
from lidstone.text.tokens import Tokens
from lidstone.text.vocabulary import spelled_spans

_APOSTROPHES = [int.from_bytes(mark.encode(), "little") for mark in "'’"]  # as tokens' keys
# By its first byte, whether a token is of letters or digits in a script that has spaces.
_IS_WORD = np.array([chr(b).isalnum() if b < 128 else 0xC3 <= b < 0xE0 for b in range(256)])


class Words:
    """For each token, the `first` and `last` token of its word."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens, keys, (starts, ends) = tokens, tokens.keys, tokens.spans
        self.first, self.last = np.arange(len(keys)), np.arange(len(keys))
        at = 1 + np.flatnonzero((keys[1:-1] == _APOSTROPHES[0]) | (keys[1:-1] == _APOSTROPHES[1]))
        touching = (ends[at - 1] == starts[at]) & (ends[at] == starts[at + 1])
        at = at[touching & _IS_WORD[tokens.text[starts[[at - 1, at + 1]]]].all(axis=0)]
        # A word such as "o'clock's" has several, two tokens apart.
        opens, closes = np.diff(at, prepend=-9) > 2, np.diff(at, append=len(keys) + 9) > 2
        word = np.cumsum(opens) - 1
        for token in (at - 1, at, at + 1):
            self.first[token], self.last[token] = at[opens][word] - 1, at[closes][word] + 1

    def earliest(self, rows: Ints) -> Array:
        """For each token, where its word first stands in its row."""
        keys, size = self._tokens.keys, (self.last - self.first).astype(np.uint64)
        word = keys[self.first] * np.uint64(0x9E3779B97F4A7C15) + keys[self.last] * size
        codes = factorise(word | (word == 0))[0]
        codes, firsts = factorise(((rows.astype(np.int64) + 1) << 32 | codes).view(np.uint64))
        return self.first[firsts[codes]]

    def spell(self, first: Array, last: Array) -> pl.Series:
        """The words from each first token's to each last token's."""
        at, (starts, ends) = self.first[first], self._tokens.spans

        def words() -> pl.Series:
            return spelled_spans(self._tokens.text, np.stack([starts[at], ends[self.last[at]]]))

        text = words()
        while (more := self.last[at] < last).any():
            at = np.where(more, self.last[at] + 1, at)
            text = spaced(text, words()).zip_with(pl.Series(more), text)
        return text
