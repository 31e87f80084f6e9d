"""Gathers the evidence of a text's features into that of its whole words and their phrases."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lidstone.families.scorer import Contrast
from lidstone.families.text.base import TextFamily
from lidstone.kernels.arrays import Array, Floats, owners_of
from lidstone.kernels.sets import distinct, first_places
from lidstone.lazy import pl
from lidstone.text.lexicon import NO_WORDS
from lidstone.text.tokens import Tokens, character_grams
from lidstone.text.vocabulary import spelled_spans
from lidstone.text.words import Words

Spell = Callable[[Array, Array], "pl.Series"]  # from first and last tokens to text


def folded(
    text: TextFamily, data: Tokens, evidence: list[Floats], spell: Spell | None = None
) -> list[Contrast]:
    """An item for the word at each token, and for each length of phrase that starts there.

    `evidence` is by counted level, for each row's distinct known features.
    """
    words, count, known = Words(data), len(data.keys), text.known(data)
    if text.grams.words == NO_WORDS:  # as in DNA, where the runs are what people want to see
        runs = character_grams(data, *text.grams.characters or ())
        first_places(*known[1], *distinct(*known[1]), at := np.empty(len(evidence[0]), np.int64))
        by_run = np.bincount(at, evidence[0], len(runs.keys)).astype(float)
        return [
            Contrast(
                runs.offsets,
                by_run,
                lambda i: (text.name_of(0), spelled_spans(runs.text, runs.spans.take(i, 1))),
            )
        ]
    by_length = np.zeros((text.grams.words[1], count))
    for level, amounts in zip(text.lexicon.counted, evidence, strict=True):
        first_places(
            *known[level], *distinct(*known[level]), at := np.empty(len(amounts), np.int64)
        )
        if level == len(by_length):
            for tokens in _ends_of_runs(text, data, at):
                by_length[0] += np.bincount(tokens, amounts / 2, count)
        else:
            inside = words.first[at] == words.first[at + level]
            by_length[level, at] = amounts * ~inside
            by_length[0, at[inside]] += amounts[inside]
    # Runs across a space give evidence to each copy of a word.
    homes = words.earliest(owners_of(data.offsets)) if text.grams.characters else words.first
    by_length[0] = np.bincount(homes, by_length[0], count)

    def describe(level: int, items: Array) -> tuple[Any, Any]:
        return text.name_of(0), (spell or words.spell)(items, items + level)

    return [Contrast(data.offsets, own, partial(describe, n)) for n, own in enumerate(by_length)]


def _ends_of_runs(text: TextFamily, data: Tokens, at: Array) -> tuple[Array, Array]:
    """The tokens in which these runs of characters start and end. A space belongs to neither."""
    assert text.grams.characters
    runs = character_grams(data, *text.grams.characters)
    starts, ends = runs.spans[0, at], runs.spans[1, at] - 1
    inside = runs.text[: ends.max(initial=0) + 2] != 32
    tokens = np.cumsum(inside & np.append(False, ~inside[:-1])) - 1
    rows = np.searchsorted(runs.offsets, at, "right") - 1
    first, last = data.offsets[rows], data.offsets[rows + 1] - 1
    return (tokens[starts] + ~inside[starts]).clip(first, last), tokens[ends].clip(first, last)
