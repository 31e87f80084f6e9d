"""All the features of one text column, by level: words, two-word phrases, ..., character runs."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Array, Ints, Longs
from lidstone.kernels.index import Index
from lidstone.text.tokens import Tokens, character_grams
from lidstone.text.vocabulary import Vocabulary, extended, phrase_keys, phrase_parts

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


class Grams(NamedTuple):
    """Which features a text has."""

    words: tuple[int, int] = (1, 1)  # the shortest and longest phrase
    characters: tuple[int, int] | None = None
    min_df: int = 1
    max_features: int = 20_000_000


Features = tuple[Longs, Ints]  # where each row's features start, and their ids or -1


class Lexicon:
    def __init__(self, grams: Grams) -> None:
        self.grams, self.words = grams, Vocabulary()
        self.phrases = [Index() for _ in range(1, grams.words[1])]
        self.runs = Vocabulary()  # of characters
        # Words shorter than the shortest phrase are numbered, as parts, but not counted.
        self.counted = range(grams.words[0] - 1, grams.words[1] + bool(grams.characters))

    def size(self, level: int) -> int:
        return self._indices[level].size

    def name(self, level: int) -> str:
        return "characters" if level > len(self.phrases) else f"{level + 1}-grams"

    @property
    def _indices(self) -> list[Index]:
        return [self.words.index, *self.phrases, self.runs.index]

    def features(self, tokens: Tokens, admit: bool) -> list[Features]:
        """The ids at each level. Unknown features get new ones if `admit`, and else -1."""
        words = ids = _ids(self.words, tokens, admit)
        levels = [(tokens.offsets, words)]
        for length, index in enumerate(self.phrases, 2):
            keys = extended(tokens.offsets, ids, words, length)
            ids = index.add(keys) if admit else index.find(keys)
            levels.append((tokens.offsets, ids))
        if self.grams.characters:
            runs = character_grams(tokens, *self.grams.characters)
            levels.append((runs.offsets, _ids(self.runs, runs, admit)))
        return levels

    def match(self, other: "Lexicon", admit: bool, chosen: list[Ints] | None = None) -> list[Ints]:
        """At each level, the ids here of the other's features, or of those chosen."""
        found: list[Ints] = []
        for level in range(self.counted.stop):
            which = slice(None) if chosen is None else chosen[level]
            if 0 < level <= len(self.phrases):
                prefixes, words = phrase_parts(other._indices[level].keys[which])
                keys, index = (
                    phrase_keys(found[-1][prefixes], found[0][words]),
                    self._indices[level],
                )
                ids = index.add(keys) if admit else index.find(keys)
            else:
                mine, theirs = (self.runs, other.runs) if level else (self.words, other.words)
                ids = _ids(mine, theirs.tokens(which), admit)
            found.append(np.full(other.size(level), -1, np.int32))
            found[-1][which] = ids
        return found

    def tidied(self, sizes: list[Array]) -> tuple["Lexicon", list[Ints]]:
        """A lexicon of the features whose size is not 0, and their ids here.

        Its order depends on nothing but the sizes, so it does not give the training text away.
        """
        needed = [size > 0 for size in sizes]
        for level in range(len(self.phrases), 0, -1):
            prefixes, words = phrase_parts(self._indices[level].keys[needed[level]])
            needed[level - 1][prefixes] = needed[0][words] = True
        order, ranks = [], []  # type: list[Ints], list[Ints]
        for level, mask in enumerate(needed):
            ids = np.flatnonzero(mask).astype(np.int32)
            keys = self._indices[level].keys[ids]
            if 0 < level <= len(self.phrases):
                prefixes, words = phrase_parts(keys)
                order.append(ids[np.argsort(phrase_keys(ranks[-1][prefixes], ranks[0][words]))])
            else:
                by_key = ids[np.argsort(keys)]
                order.append(by_key[np.argsort(-sizes[level][by_key], kind="stable")])
            ranks.append(np.zeros(len(mask), np.int32))
            ranks[-1][order[-1]] = np.arange(len(ids))
        tidy = Lexicon(self.grams)
        for level, ids in enumerate(order):
            tidy._indices[level].reserve(len(ids))
        tidy.match(self, True, order)
        return tidy, order

    def spell(self, level: int, ids: Ints) -> pl.Series:
        if not 0 < level <= len(self.phrases):
            return (self.runs if level else self.words).spell(ids)
        prefixes, words = phrase_parts(self._indices[level].keys[ids])
        phrases = self.spell(level - 1, prefixes) + " " + self.words.spell(words)
        return phrases.str.replace_all(rf"({_UNSPACED}\p{{M}}*) ({_UNSPACED})", "${1}${2}")

    def state(self) -> dict[str, Array]:
        state = {}
        for name, vocabulary in (("words", self.words), ("characters", self.runs)):
            state[f"{name}.text"], state[f"{name}.lengths"] = vocabulary.spellings()
        for level, index in enumerate(self.phrases, 1):
            prefixes, state[f"{self.name(level)}.words"] = phrase_parts(index.keys)
            state[f"{self.name(level)}.prefixes"] = np.diff(prefixes, prepend=np.int32(0))
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        self.words, self.runs = (_vocabulary(state, name) for name in ("words", "characters"))
        for level in range(1, len(self.phrases) + 1):
            prefixes = np.cumsum(state[f"{self.name(level)}.prefixes"], dtype=np.int64)
            words = state[f"{self.name(level)}.words"].astype(np.int64)
            _require(_within(prefixes, self.size(level - 1)) and _within(words, self.size(0)))
            self.phrases[level - 1] = Index(phrase_keys(prefixes, words))
            _require(self.size(level) == len(words))


def _ids(vocabulary: Vocabulary, tokens: Tokens, admit: bool) -> Ints:
    return vocabulary.add(tokens) if admit else vocabulary.index.find(tokens.keys)


def _vocabulary(state: Mapping[str, Array], name: str) -> Vocabulary:
    text, lengths = state[f"{name}.text"], state[f"{name}.lengths"].astype(np.int64)
    _require(text.dtype == np.uint8 and text.ndim == 1 and _within(lengths - 1, len(text)))
    _require(lengths.sum() == len(text) < 1 << 31)
    vocabulary = Vocabulary.of_spellings(text, lengths)
    _require(vocabulary.index.size == len(lengths))
    return vocabulary


def _within(ids: Array, size: int) -> bool:
    return ids.ndim == 1 and (not len(ids) or bool(0 <= ids.min() <= ids.max() < size))


def _require(condition: Any) -> None:
    if not condition:
        raise LidstoneError("its words are inconsistent")
