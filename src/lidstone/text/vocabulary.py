"""Gives features their ids: tokens with their spellings, and phrases as pairs of earlier ids."""

import numpy as np

from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Array, Bytes, Ints, Ints2, Keys, Longs, Out, grown, offsets_of
from lidstone.kernels.compiler import kernel
from lidstone.kernels.index import Index
from lidstone.kernels.lanes import load_word, store_word
from lidstone.lazy import pa, pl
from lidstone.text.tokens import SLACK, Tokens, token_key


class Vocabulary:
    """Tokens in order of first appearance. Only a new token's bytes are ever copied."""

    def __init__(self) -> None:
        self.index = Index()
        self._text = np.zeros(256, np.uint8)
        self._offsets = np.zeros(33, np.int32)

    @classmethod
    def of_spellings(cls, text: Bytes, lengths: Array) -> Vocabulary:
        offsets, keys = offsets_of(lengths).astype(np.int32), np.empty(len(lengths), np.uint64)
        vocabulary = cls()
        vocabulary._text = np.concatenate([text, np.zeros(SLACK, np.uint8)])
        vocabulary._offsets = offsets
        _rekey(vocabulary._text, offsets, keys)
        vocabulary.index = Index(keys)
        return vocabulary

    def spellings(self, ids: Array) -> tuple[Bytes, Ints]:
        """These tokens end to end, and their lengths."""
        text, offsets = np.empty_like(self._text), np.zeros(len(ids) + 1, np.int32)
        _append(*self.tokens()[:2], ids.astype(np.int32), 0, text, offsets)
        return text[: offsets[-1]], np.diff(offsets)

    def spell(self, ids: Ints) -> pl.Series:
        return spelled_spans(self._text, np.stack([self._offsets[ids], self._offsets[ids + 1]]))

    def add(self, tokens: Tokens) -> Ints:
        known = self.index.size
        ids, firsts = self.index.add_noting(tokens.keys)
        if len(firsts):
            self._offsets = grown(self._offsets, self.index.size + 1)
            while need := _append(*tokens[:2], firsts, known, self._text, self._offsets):
                if need >= 1 << 31:
                    raise LidstoneError("The words of one column exceed 2 GB. Lower max_features.")
                self._text = grown(self._text, need)
        return ids

    def tokens(self) -> Tokens:
        """All tokens as one row, which another vocabulary can add or find."""
        offsets, keys = self._offsets[: self.index.size + 1], self.index.keys
        spans = np.stack([offsets[:-1], offsets[1:]])
        return Tokens(self._text, spans, keys, np.array([0, len(keys)]))


def spelled_spans(source: Bytes, spans: Ints2) -> pl.Series:
    """Pieces of folded text as people write them, with accents and syllables composed again."""
    count, size = spans.shape[1], int((spans[1] - spans[0]).sum())
    text, offsets = np.empty(size + SLACK, np.uint8), np.zeros(count + 1, np.int32)
    _append(source, spans, np.arange(count, dtype=np.int32), 0, text, offsets)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text)]
    return pl.Series(pa.Array.from_buffers(pa.string(), count, buffers)).str.normalize("NFC")


def phrase_keys(prefixes: Ints, words: Ints) -> Keys:
    """The key of each phrase made of a shorter phrase and one more word; none if either is -1."""
    keys = (prefixes.astype(np.int64) + 1) << 32 | words
    return np.where((prefixes < 0) | (words < 0), 0, keys).view(np.uint64)


def phrase_parts(keys: Keys) -> tuple[Ints, Ints]:
    halves = keys.view(np.int64)
    return ((halves >> 32) - 1).astype(np.int32), halves.astype(np.int32)


def extended(offsets: Longs, prefixes: Ints, words: Ints, length: int) -> Keys:
    """`phrase_keys` for the phrase of `length` words that starts at each token of each row."""
    keys = np.empty(len(words), np.uint64)
    _extend(offsets, prefixes, words, length - 1, keys)
    return keys


@kernel
def _append(
    source: Bytes, spans: Ints2, chosen: Ints, known: int, text: Out[Bytes], offsets: Out[Ints]
) -> int:
    """Copy the chosen tokens' bytes. Returns 0, or the room needed if they do not fit."""
    at = need = np.int64(offsets[known])
    for token in chosen:
        need += spans[1, token] - spans[0, token]
    if need + SLACK > len(text):
        return int(need + SLACK)
    for i, token in enumerate(chosen):
        start, length = spans[0, token], spans[1, token] - spans[0, token]
        for byte in range(0, length, 8):  # both have slack for a whole word
            store_word(text, at + byte, load_word(source, start + byte))
        at += length
        offsets[known + i + 1] = at
    return 0


@kernel
def _rekey(text: Bytes, offsets: Ints, keys: Out[Keys]) -> None:
    for i in range(len(keys)):
        keys[i] = token_key(text, offsets[i], offsets[i + 1] - offsets[i])


@kernel
def _extend(offsets: Longs, prefixes: Ints, words: Ints, reach: int, keys: Out[Keys]) -> None:
    for i in range(len(keys) - reach):
        prefix, word = np.int64(prefixes[i]), np.int64(words[np.uint64(i + reach)])
        keys[i] = (prefix + 1) << 32 | word if prefix | word >= 0 else 0
    for row in range(len(offsets) - 1):  # no phrase crosses the end of a row
        for i in range(max(offsets[row + 1] - reach, offsets[row]), offsets[row + 1]):
            keys[i] = 0
