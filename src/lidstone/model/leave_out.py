"""Scoring rows as if the model had not learned them, with no refit: counts subtract."""

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.families.family import LeftOut
from lidstone.kernels.arrays import Floats2, Floats3, Out, Singles3
from lidstone.kernels.compiler import kernel
from lidstone.model.model import Model
from lidstone.model.statistics import Statistics


def evidence_of(
    statistics: Statistics, rows: Rows, left_out: LeftOut | None, alpha: float, n_jobs: int | None
) -> Singles3:
    """By row, class and term, relative to the first class. With `left_out`, by leave-one-out."""
    families = list(statistics.families.values())
    ends = np.cumsum([family.slots * len(family.views) for family in families], dtype=int).tolist()
    out = np.empty((len(rows), len(statistics.classes), ends[-1] if ends else 0), np.float32)

    def work(piece: Rows, part: slice) -> None:
        for family, end in zip(families, ends, strict=True):
            evidence = family.evidence(family.read(piece), alpha, left_out and left_out.take(part))
            _centre(evidence, end - evidence.shape[2], out[part])

    # Table families prepare each column anew for each piece, so pieces are large.
    map_pieces(work, rows, max(out.shape[1] * out.shape[2] // 16, 1), n_jobs)
    return out


def left_out_scores(model: Model, rows: Rows, left_out: LeftOut) -> Floats2:
    """The scores that learned rows would get if each had not been. Corrections are set aside."""
    scores = np.tile(model.scorer.intercept(), (len(rows), 1))

    def work(piece: Rows, part: slice) -> None:
        for scorer in model.scorer.families:
            evidence = scorer.family.evidence(
                scorer.family.read(piece), scorer.alpha, left_out.take(part)
            )
            scores[part] += np.einsum("nkt,t->nk", evidence, scorer.weights)

    cells = len(model.classes) * len(model.head.flat)
    map_pieces(work, rows, max(cells // 16, 1), model.settings.n_jobs)
    return scores


def without(statistics: Statistics, batch: Batch) -> Statistics:
    """A copy from which these rows are subtracted together."""
    left = statistics.copy()
    left.subtract(left.of_batch(batch, 1))
    return left


def has_learned(statistics: Statistics, batch: Batch, n_jobs: int | None = 1) -> bool:
    """Whether the counts cover these rows. In a table, those of other rows may."""
    return not statistics.subtraction_error(statistics.of_batch(batch, n_jobs))


@kernel
def _centre(evidence: Floats3, first: int, out: Out[Singles3]) -> None:
    """Differences survive single precision better. Wild ones are clipped."""
    for row in range(len(out)):
        base = evidence[row, 0]
        for k in range(out.shape[1]):
            source, target = evidence[row, k], out[row, k, first:]
            for t in range(len(base)):
                target[t] = min(max(source[t] - base[t], -1e6), 1e6)
