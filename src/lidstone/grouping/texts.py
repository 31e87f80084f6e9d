"""Near copies of a text, by bottom-k MinHash sketches in which rare phrases count for most."""

import math

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.grouping.links import components, link
from lidstone.kernels.arrays import Floats, Floats2, Ints, Ints2, Keys, Keys2, Longs, Out
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.index import factorise
from lidstone.kernels.strings import mix
from lidstone.text.tokens import tokenise

_SKETCH = 24  # phrases of each text: all of a short one's
_MOST_COPIES = 32  # a phrase in more texts than this cannot link any by itself
_COMMON = 0.25  # the share of texts that are near copies of earlier ones
_NONE = np.uint64(2**64 - 1)


def near_copies(rows: Rows, column: Column, alone: bool, n_jobs: int | None) -> Ints:
    """For each row, the first with nearly its text. `alone` is whether there is no other column."""
    words, phrases = np.full((2, len(rows), _SKETCH), _NONE)

    def work(piece: Rows, part: slice) -> None:
        tokens = tokenise(piece.texts(column), punctuation=False)
        _sketch(tokens.offsets, tokens.keys, 0, words[part])
        _sketch(tokens.offsets, tokens.keys, 1, phrases[part])

    map_pieces(work, rows, 1, n_jobs)
    parents = np.arange(len(rows), dtype=np.int32)
    # Words survive edits better than phrases, but short texts share them by chance.
    _link(phrases, 0.0 if alone else 2.5, 1.5, parents)
    _link(words, 4.0, 1.0, parents)
    if np.mean(parents != np.arange(len(rows))) > _COMMON:  # then a fainter likeness is a copy too
        _link(phrases, 2.0, 0.7, parents, 3.0)
        _link(words, 2.5, 0.6, parents, 3.0)
    return components(len(rows), np.arange(len(rows)), parents)


def _link(sketches: Keys2, least: float, ratio: float, parents: Ints, inside: float = 5.0) -> None:
    """Join texts whose shared surprise is `least` log(texts), and `ratio` times the rest.

    A text that is nearly all inside another needs `inside` log(texts).
    """
    count, phrases = len(sketches), factorise(sketches.ravel() + np.uint64(1))[0] + 1  # 0 is none
    texts = np.bincount(phrases)
    # In nats: how surprising it is that another text has the phrase. A stock phrase has little.
    stock = 5 * texts > count + 5 * _MOST_COPIES
    surprise = np.where(stock, 0.0, np.log(count / np.maximum(texts, 1)))
    rare = (texts > 1) & (texts <= _MOST_COPIES)
    surprise[0], rare[0] = 0.0, False
    weights = surprise[phrases].reshape(sketches.shape) / math.log(count + 1)
    chains = np.full(len(texts), -1, np.int32), np.empty(len(phrases), np.int32)
    rules = np.array([least, ratio, inside])
    hits = np.zeros((count, 2), np.int32)
    _link_alike(phrases * rare[phrases], *chains, hits, sketches, weights, rules, parents)


@kernel
def _sketch(offsets: Longs, words: Keys, step: int, sketches: Out[Keys2]) -> None:
    """Each text's lowest hashes, sorted, of a word and the one `step` later, if it has two."""
    for row in range(len(sketches)):
        lowest, start, stop = sketches[row], offsets[row], offsets[row + 1]
        for i in range(start, stop - step * (stop - start > 1)):
            key, at = mix(mix(words[i]) + words[min(i + step, stop - 1)]), _SKETCH - 1
            if key < lowest[at]:
                while at and lowest[at - 1] >= key:
                    at -= 1
                if lowest[at] != key:
                    for later in range(_SKETCH - 1, at, -1):
                        lowest[later] = lowest[later - 1]
                    lowest[at] = key


@helper
def _are_alike(sketches: Keys2, weights: Floats2, a: int, b: int, rules: Floats) -> bool:
    """Whether they share most of their surprise, or one is nearly all inside the other."""
    i = j = 0
    shared = only_a = only_b = 0.0
    while i < _SKETCH and j < _SKETCH and min(sketches[a, i], sketches[b, j]) != _NONE:
        if sketches[a, i] == sketches[b, j]:
            shared, i, j = shared + weights[a, i], i + 1, j + 1
        elif sketches[a, i] < sketches[b, j]:
            only_a, i = only_a + weights[a, i], i + 1
        else:
            only_b, j = only_b + weights[b, j], j + 1
    least, ratio, inside = rules[0], rules[1], rules[2]
    if shared > ratio * (only_a + only_b) and shared > least:
        return True
    return shared > 4 * min(only_a, only_b) and shared > inside


@kernel
def _link_alike(
    phrases: Ints,
    latest: Out[Ints],
    previous: Out[Ints],
    hits: Out[Ints2],
    sketches: Keys2,
    weights: Floats2,
    rules: Floats,
    parents: Out[Ints],
) -> None:
    """Compare each text with those that lately had several of its rare phrases, which are not 0.

    `latest` and `previous` chain the places of a phrase. `hits` has, for each text, the last one
    that met it and in how many phrases.
    """
    for a in range(len(sketches)):
        first, count = a * _SKETCH, 0
        for at in range(first, first + _SKETCH):
            count += phrases[at] > 0
        needed = min((count + 1) // 2, 3)
        for at in range(first, first + _SKETCH):
            if not phrases[at]:
                continue
            other = previous[at] = latest[phrases[at]]
            latest[phrases[at]] = at
            for _ in range(8):
                if other < 0:
                    break
                b, other = other // _SKETCH, previous[other]
                hits[b, 1], hits[b, 0] = 1 + hits[b, 1] * (hits[b, 0] == a), a
                if hits[b, 1] == needed and _are_alike(sketches, weights, a, b, rules):
                    link(parents, a, b)
