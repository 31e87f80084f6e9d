"""All the features of one text column, by level: words, two-word phrases, ..., character runs."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Array, Ints, Longs, offsets_of
from lidstone.kernels.index import Index
from lidstone.kernels.undo import UndoLog
from lidstone.lazy import pl
from lidstone.text.tokens import Tokens, character_grams
from lidstone.text.vocabulary import Vocabulary, extended, phrase_keys, phrase_parts

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"

NO_WORDS = (2, 1)  # as the shortest and longest phrase


class Grams(NamedTuple):
    """Which features a text has."""

    words: tuple[int, int] = (1, 1)  # the shortest and longest phrase
    characters: tuple[int, int] | None = None
    min_df: int = 1
    max_features: int = 20_000_000
    stop_words: tuple[str, ...] = ()


Features = tuple[Longs, Ints]  # where each row's features start, and their ids or -1


class Lexicon:
    def __init__(self, grams: Grams) -> None:
        self.grams, self.words = grams, Vocabulary()
        self.phrases = [Index() for _ in range(1, grams.words[1])]
        self.runs = Vocabulary()  # of characters
        self._indices = [self.words.index, *self.phrases, self.runs.index]  # by level
        # Words shorter than the shortest phrase are numbered, as parts, but not counted.
        self.counted = range(grams.words[0] - 1, grams.words[1] + bool(grams.characters))

    def size(self, level: int) -> int:
        return self._indices[level].size

    def name(self, level: int) -> str:
        return "characters" if level > len(self.phrases) else f"{level + 1}-grams"

    def record(self, undo: UndoLog) -> None:
        """Let the features that are admitted from now on be taken back."""
        for index in self._indices[: self.counted.stop] if undo else ():
            undo.step(index.truncate, index.size)

    def features(self, tokens: Tokens, admit: bool) -> list[Features]:
        """The ids at each level. Unknown features get new ones if `admit`, and else -1."""
        words = ids = _ids(self.words, tokens, admit and self.grams.words != NO_WORDS)
        levels = [(tokens.offsets, words)]
        for length, index in enumerate(self.phrases, 2):
            keys = extended(tokens.offsets, ids, words, length)
            ids = index.add(keys) if admit else index.find(keys)
            levels.append((tokens.offsets, ids))
        if self.grams.characters:
            runs = character_grams(tokens, *self.grams.characters)
            levels.append((runs.offsets, _ids(self.runs, runs, admit)))
        return levels

    def match(self, other: Lexicon, admit: bool) -> list[Ints]:
        """At each level, the ids here of the other's features."""
        found: list[Ints] = []
        for level in range(self.counted.stop):
            if 0 < level <= len(self.phrases):
                prefixes, words = phrase_parts(other._indices[level].keys)
                keys = phrase_keys(found[-1].take(prefixes), found[0].take(words))
                index = self._indices[level]
                found.append(index.add(keys) if admit else index.find(keys))
            else:
                mine, theirs = (self.runs, other.runs) if level else (self.words, other.words)
                found.append(_ids(mine, theirs.tokens(), admit))
        return found

    def tidy_order(self, sizes: list[Array]) -> list[Ints]:
        """At each level, the ids of the features whose size is not 0, and of their parts.

        Common words come first. The order does not give the training text away.
        """
        needed = [size > 0 for size in sizes]
        for level in range(len(self.phrases), 0, -1):
            prefixes, words = phrase_parts(self._indices[level].keys[needed[level]])
            needed[level - 1][prefixes] = needed[0][words] = True
        order: list[Ints] = []
        for level, mask in enumerate(needed):
            ids = np.flatnonzero(mask).astype(np.int32)
            if 0 < level <= len(self.phrases):
                order.append(ids[np.argsort(phrase_keys(*self._parts(level, ids, order)))])
            else:
                by_key = ids[np.argsort(self._indices[level].keys[ids])]
                rarity = -np.frexp(sizes[level][by_key])[1].astype(np.int16)
                order.append(by_key[np.argsort(rarity, kind="stable")])
        return order

    def _parts(self, level: int, ids: Ints, order: list[Ints]) -> tuple[Ints, Ints]:
        """The places in `order` of these phrases' prefixes, and of their last words."""

        def places(level: int) -> Ints:
            table = np.zeros(self.size(level), np.int32)
            table[order[level]] = np.arange(len(order[level]))
            return table

        prefixes, words = phrase_parts(self._indices[level].keys[ids])
        return places(level - 1).take(prefixes), places(0).take(words)

    def only(self, order: list[Ints]) -> Lexicon:
        """A lexicon of these features, numbered in this order."""
        lexicon = Lexicon(self.grams)
        lexicon.restore(self.state(order))
        return lexicon

    def spell(self, level: int, ids: Ints) -> pl.Series:
        if not 0 < level <= len(self.phrases):
            return (self.runs if level else self.words).spell(ids)
        prefixes, words = phrase_parts(self._indices[level].keys[ids])
        return spaced(self.spell(level - 1, prefixes), self.words.spell(words))

    def folded(self, level: int, ids: Ints, between: str) -> list[str]:
        """The features just as they are compared, unlike `spell`."""
        if 0 < level <= len(self.phrases):
            prefixes, words = phrase_parts(self._indices[level].keys[ids])
            parts = self.folded(level - 1, prefixes, between), self.folded(0, words, between)
            return list(map(between.join, zip(*parts, strict=True)))
        once, places = np.unique(ids, return_inverse=True)
        text, lengths = (self.runs if level else self.words).spellings(once)
        data = text.tobytes()
        spelled = [data[a:b].decode() for a, b in pairwise(offsets_of(lengths).tolist())]
        return [spelled[at] for at in places.tolist()]

    def state(self, order: list[Ints] | None = None) -> dict[str, Array]:
        """Arrays that hold all features, or those in `order`."""
        order = order or [np.arange(self.size(at)) for at in range(self.counted.stop)]
        runs, state = order[-1] if self.grams.characters else order[0][:0], {}
        for name, vocabulary, ids in (
            ("words", self.words, order[0]),
            ("characters", self.runs, runs),
        ):
            state[f"{name}.text"], state[f"{name}.lengths"] = vocabulary.spellings(ids)
        for level in range(1, len(self.phrases) + 1):
            prefixes, state[f"{self.name(level)}.words"] = self._parts(level, order[level], order)
            state[f"{self.name(level)}.prefixes"] = np.diff(prefixes, prepend=np.int32(0))
        return state

    def restore(self, state: Mapping[str, Array]) -> None:
        self.words, self.runs = (_vocabulary(state, name) for name in ("words", "characters"))
        self._indices = [self.words.index, *self.phrases, self.runs.index]
        for level in range(1, len(self.phrases) + 1):
            prefixes = np.cumsum(state[f"{self.name(level)}.prefixes"], dtype=np.int64)
            words = state[f"{self.name(level)}.words"].astype(np.int64)
            _require(_within(prefixes, self.size(level - 1)) and _within(words, self.size(0)))
            self._indices[level] = self.phrases[level - 1] = Index(phrase_keys(prefixes, words))
            _require(self.size(level) == len(words))


def spaced(phrases: pl.Series, words: pl.Series) -> pl.Series:
    """Each phrase and one more word, with a space between if their script has spaces."""
    joined = phrases + " " + words
    return joined.str.replace_all(rf"({_UNSPACED}\p{{M}}*) ({_UNSPACED})", "${1}${2}")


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
