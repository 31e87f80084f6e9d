"""Near copies of a text, by bottom-k MinHash sketches in which rare phrases count for most."""

import math

import numpy as np

from lidstone.columns.column import Column
from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.grouping.links import components, link
from lidstone.kernels.arrays import Floats2, Ints, Ints2, Keys, Keys2, Longs, Out
from lidstone.kernels.compiler import helper, kernel
from lidstone.kernels.index import factorise
from lidstone.kernels.strings import mix
from lidstone.text.tokens import tokenise

_SKETCH = 24  # phrases of each text: all of a short one's
_MOST_COPIES = 32  # a phrase in more texts than this cannot link any by itself
_NONE = np.uint64(2**64 - 1)


def near_copies(rows: Rows, column: Column, alone: bool, n_jobs: int | None) -> Ints:
    """For each row, the first with nearly its text. `alone` is whether there is no other column."""
    sketches = np.full((len(rows), _SKETCH), _NONE)

    def work(piece: Rows, part: slice) -> None:
        tokens = tokenise(piece.texts(column), punctuation=False)
        _sketch(tokens.offsets, tokens.keys, sketches[part])

    map_pieces(work, rows, 1, n_jobs)
    phrases = factorise(sketches.ravel() + np.uint64(1))[0] + 1  # 0 is none
    texts = np.bincount(phrases)
    # In nats: how surprising it is that another text has the phrase. A stock phrase has little.
    surprise = np.where(
        5 * texts > len(rows) + 5 * _MOST_COPIES, 0.0, np.log(len(rows) / np.maximum(texts, 1))
    )
    rare = (texts > 1) & (texts <= _MOST_COPIES)
    surprise[0], rare[0] = 0.0, False
    parents, chance = np.arange(len(rows), dtype=np.int32), math.log(len(rows))
    weights = surprise[phrases].reshape(sketches.shape)
    lists = np.full(len(texts), -1, np.int32), np.empty(len(phrases), np.int32)
    hits = np.zeros((len(rows), 2), np.int32)
    _link_alike(phrases * rare[phrases], *lists, hits, sketches, weights, chance, alone, parents)
    return components(len(rows), np.arange(len(rows)), parents)


@kernel
def _sketch(offsets: Longs, words: Keys, sketches: Out[Keys2]) -> None:
    """Each text's lowest hashes of two-word phrases, sorted. A lone word stands for itself."""
    for row in range(len(sketches)):
        lowest, start, stop = sketches[row], offsets[row], offsets[row + 1]
        for i in range(start, stop - (stop - start > 1)):
            key, at = mix(mix(words[i]) + words[min(i + 1, stop - 1)]), _SKETCH - 1
            if key < lowest[at]:
                while at and lowest[at - 1] >= key:
                    at -= 1
                if lowest[at] != key:
                    for later in range(_SKETCH - 1, at, -1):
                        lowest[later] = lowest[later - 1]
                    lowest[at] = key


@helper
def _are_alike(
    sketches: Keys2, weights: Floats2, a: int, b: int, chance: float, alone: bool
) -> bool:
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
    if shared > 1.5 * (only_a + only_b) and (alone or shared > 2.5 * chance):
        return True
    return shared > 4 * min(only_a, only_b) and shared > 5 * chance


@kernel
def _link_alike(
    phrases: Ints,
    latest: Out[Ints],
    previous: Out[Ints],
    hits: Out[Ints2],
    sketches: Keys2,
    weights: Floats2,
    chance: float,
    alone: bool,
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
                if hits[b, 1] == needed and _are_alike(sketches, weights, a, b, chance, alone):
                    link(parents, a, b)
