"""The evidence of sample rows, term by term, as the head is fitted to it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.family import Family, Own
from lidstone.kernels.arrays import Floats, Floats2, Floats3, Ints, Out, Singles3
from lidstone.kernels.compiler import kernel
from lidstone.model.statistics import LEAST_ALPHA, map_pieces


def evidence_of(
    families: Iterable[Family[Any]],
    rows: Rows,
    own: Own | None,
    n_classes: int,
    alpha: float,
    n_jobs: int | None,
) -> Singles3:
    """By row, class and term, relative to the first class. With `own`, each row is left out."""
    families = list(families)
    ends = np.cumsum([len(family.weights) for family in families], dtype=int).tolist()
    out = np.empty((len(rows), n_classes, ends[-1] if ends else 0), np.float32)

    def work(piece: Rows, part: slice) -> None:
        for family, end in zip(families, ends, strict=True):
            mine = own.take(part) if own else None
            evidence = family.evidence(family.read(piece), max(alpha, LEAST_ALPHA), mine)
            _centre(evidence, end - evidence.shape[2], out[part])

    # Table families prepare each column anew for each piece, so pieces are large.
    map_pieces(work, rows, max(out.shape[1] * out.shape[2] // 16, 1), n_jobs)
    return out


def class_mix(y: Ints, importance: Floats, n_classes: int) -> Floats:
    """The log share of each class in some rows. The head fits what evidence adds to this."""
    weight = np.bincount(y, importance, n_classes)
    return np.log(np.maximum(weight, 0.01 * weight[weight > 0].min()) / weight.sum())  # type: ignore[no-any-return]


def repeated(scores: Floats, rows: int) -> Floats2:
    return np.tile(scores, (rows, 1))


@kernel
def _centre(evidence: Floats3, first: int, out: Out[Singles3]) -> None:
    """Differences survive single precision better. Wild ones are clipped."""
    for row in range(len(out)):
        base = evidence[row, 0]
        for k in range(out.shape[1]):
            source, target = evidence[row, k], out[row, k, first:]
            for t in range(len(base)):
                target[t] = min(max(source[t] - base[t], -1e6), 1e6)
