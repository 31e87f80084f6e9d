"""Picks each row's strongest items of evidence."""

import numpy as np

from lidstone.families.scorer import Contrast
from lidstone.kernels.arrays import Floats, Floats2, Longs, Longs2, Out, owners_of
from lidstone.kernels.compiler import kernel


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
