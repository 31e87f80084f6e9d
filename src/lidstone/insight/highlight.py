"""Spreads an explanation's words and phrases back over the text that they came from."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from lidstone.kernels.arrays import offsets_of
from lidstone.kernels.strings import Strings
from lidstone.model.plan import Plan
from lidstone.text import characters
from lidstone.text.tokens import tokenise


def highlights(
    plan: Plan, text: str, values: Sequence[str], evidence: Sequence[float]
) -> list[tuple[int, int, float]]:
    """Where each word of the text starts and ends, and its part of the evidence.

    A phrase's evidence is shared among its words, and a repeated word's among its places.
    """
    tokens = tokenise(Strings.of_list([text, *values]), punctuation=not plan.textbook)
    spelled = list(map(_fold, tokens.spellings()))
    words, *phrases = (spelled[a:b] for a, b in pairwise(tokens.offsets.tolist()))
    line, starts = _spaced(words), offsets_of(np.array([len(word) + 1 for word in words], int))
    shares = np.zeros(len(words))
    for value, phrase, amount in zip(values, phrases, evidence, strict=True):
        sought = _spaced(phrase)
        if plan.textbook and plan.grams.characters and sought not in line:
            sought = _fold(value)
        places = list(_places(sought, line)) if sought.strip() else []
        for at in places:
            first = np.searchsorted(starts, at, "right") - 1
            last = np.searchsorted(starts, at + len(sought.rstrip()))
            shares[first:last] += amount / len(places) / (last - first)
    spans = zip(_spans(text, words), shares.tolist(), strict=True)
    return [(start, end, share) for (start, end), share in spans]


def _fold(text: str) -> str:
    return characters.fold(text).replace("ı", "i").replace("i\u0307", "i")


def _spaced(words: Sequence[str]) -> str:
    return f" {' '.join(words)} "


def _places(sought: str, line: str) -> Iterator[int]:
    at = -1
    while (at := line.find(sought, at + 1)) >= 0:
        yield at


def _spans(text: str, words: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Words are folded, which changes lengths, so they are sought in the folded text."""
    parts = list(map(_fold, text))
    folded, origins = "".join(parts), [i for i, part in enumerate(parts) for _ in part]
    done = 0
    for word in words:
        if (at := folded.find(word, done)) < 0:  # its marks were put in another order
            yield 0, 0
        else:
            done = at + len(word)
            yield origins[at], origins[done - 1] + 1
