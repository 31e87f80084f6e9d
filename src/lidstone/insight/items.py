"""Every word's and cell's evidence for one class against another, and the strongest of them."""

from collections.abc import Iterator

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.family import Contrast
from lidstone.families.ngrams import Ngrams
from lidstone.families.residual import Residual
from lidstone.kernels.arrays import Floats, Floats2, Ints, Ints2, Longs, Longs2, Out, owners_of
from lidstone.kernels.compiler import kernel
from lidstone.model.model import REFINEMENT, Model
from lidstone.model.statistics import LEAST_ALPHA
from lidstone.text.tokens import Tokens


class Items:
    """Lists the evidence in rows. A word and the refinement's correction to it are one item."""

    def __init__(self, model: Model) -> None:
        self.families, self.alpha = model.counting(), max(model.alpha, LEAST_ALPHA)
        self.refinements: dict[str, _Refinement] = {}
        for name, family in self.families.items():
            residual = model.statistics.families.get(f"{REFINEMENT}.{name}")
            if isinstance(residual, Residual) and isinstance(family, Ngrams):
                self.refinements[name] = _Refinement(family, residual)

    def of(self, rows: Rows, pairs: Ints2) -> list[Contrast]:
        parts = []
        for name, family in self.families.items():
            data = family.read(rows)
            parts += (found := family.contrast(data, self.alpha, pairs))
            if name in self.refinements:
                parts += self.refinements[name].add_to(found, data, pairs)
        return parts


class _Refinement:
    def __init__(self, text: Ngrams, residual: Residual) -> None:
        self.text, self.residual = text, residual
        self.ids = text.lexicon.match(residual.lexicon, admit=False)[text.lexicon.counted[0] :]

    def add_to(self, parts: list[Contrast], data: Tokens, pairs: Ints2) -> Iterator[Contrast]:
        """Move corrections onto the words' own items. Those of pruned words are yielded."""
        corrections = self.residual.contrast(data, 1.0, pairs)
        levels = parts, self.text.sets(data), corrections, self.residual.text.sets(data), self.ids
        for part, words, correction, (offsets, theirs), ids in zip(*levels, strict=True):
            _move(offsets, ids[theirs], correction.evidence, *words, part.evidence)
            yield correction


def strongest(
    parts: list[Contrast], rows: int, top: int | None, supporting: bool
) -> tuple[Longs, Longs, Floats]:
    """The rows and numbers of the chosen items, counted through all parts, and each row's rest.

    They come by row, largest first. With `supporting`, evidence against is never chosen.
    """
    if top is None:
        evidence = np.concatenate([np.zeros(0), *(part.evidence for part in parts)])
        owners = np.concatenate([np.zeros(0, int), *(owners_of(part.offsets) for part in parts)])
        items = np.flatnonzero(evidence)
        items = items[np.lexsort((-np.abs(evidence[items]), owners[items]))]
        return owners[items], items, np.zeros(rows)
    top = min(top, int(sum((np.diff(part.offsets) for part in parts), np.zeros(rows)).max()))
    best, chosen, rest = np.zeros((rows, top)), np.zeros((rows, top), np.int64), np.zeros(rows)
    first = 0
    for offsets, evidence, _ in parts:
        _keep_strongest(offsets, evidence, first, supporting, best, chosen, rest)
        first += len(evidence)
    return np.nonzero(best)[0], chosen[best != 0], rest


@kernel
def _keep_strongest(
    offsets: Longs,
    evidence: Floats,
    first: int,
    supporting: bool,
    best: Out[Floats2],
    chosen: Out[Longs2],
    rest: Out[Floats],
) -> None:
    """Insert items into each row's sorted list. What falls off its end is added to `rest`."""
    last = best.shape[1] - 1
    for row in range(len(best)):
        for item in range(offsets[row], offsets[row + 1]):
            value = evidence[item]
            if last < 0 or abs(value) <= abs(best[row, last]) or (supporting and value < 0):
                rest[row] += value
                continue
            rest[row] += best[row, last]
            at = last
            while at and abs(best[row, at - 1]) < abs(value):
                best[row, at], chosen[row, at] = best[row, at - 1], chosen[row, at - 1]
                at -= 1
            best[row, at], chosen[row, at] = value, first + item


@kernel
def _move(
    offsets: Longs,
    ids: Ints,
    evidence: Out[Floats],
    word_offsets: Longs,
    words: Ints,
    word_evidence: Out[Floats],
) -> None:
    """Both lists are in the order of the text, so one pass over each pairs them up."""
    for row in range(len(offsets) - 1):
        start = word_offsets[row]
        for item in range(offsets[row], offsets[row + 1]):
            for word in range(start, word_offsets[row + 1] if ids[item] >= 0 else start):
                if words[word] == ids[item]:
                    word_evidence[word] += evidence[item]
                    evidence[item], start = 0.0, word + 1
                    break
