"""Scoring rows as if the model had not learned them, with no refit: counts subtract."""

import math
from collections.abc import Callable

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.labels import Labels
from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.families.family import LeftOut
from lidstone.kernels.arrays import Array, Floats, Floats2, Floats3, Out, Singles3
from lidstone.kernels.compiler import kernel
from lidstone.kernels.threads import in_parallel
from lidstone.model.model import Model
from lidstone.model.statistics import Statistics

_WIDE = 1000  # terms
_FOLDS = 20  # if every row is in a group; so at most a twentieth of the rows is left out at once


def evidence_of(
    statistics: Statistics,
    rows: Rows,
    left_out: LeftOut | None,
    alpha: float,
    n_jobs: int | None,
    weights: Floats | None = None,
) -> Singles3:
    """By row, class and term, relative to the first class. With `weights`, summed into one term.

    With `left_out`, a row on its own is scored by leave-one-out, and groups by cross-validation.
    """
    families, n_classes = list(statistics.families.values()), len(statistics.classes)
    ends = np.cumsum([family.slots * len(family.views) for family in families], dtype=int).tolist()
    terms = ends[-1] if ends else 0
    out = np.empty((len(rows), n_classes, terms if weights is None else 1), np.float32)

    def score(
        counts: Statistics, rows: Rows, at: Array, own: LeftOut | None, n_jobs: int | None
    ) -> None:
        def work(piece: Rows, part: slice) -> None:
            direct = weights is None and len(at) == len(out)
            block = out[part] if direct else np.empty((len(piece), n_classes, terms), np.float32)
            for family, end in zip(counts.families.values(), ends, strict=True):
                evidence = family.evidence(family.read(piece), alpha, own and own.take(part))
                _centre(evidence, end - evidence.shape[2], block)
            if not direct:
                out[at[part]] = (
                    block if weights is None else np.einsum("nkt,t->nk", block, weights)[..., None]
                )

        # Table families prepare each column anew for each piece, so pieces are large.
        map_pieces(work, rows, max(n_classes * terms // (16 if terms < _WIDE else 64), 1), n_jobs)

    leaving_out(score, statistics, rows, left_out, n_jobs)
    return out


def leaving_out[R](
    work: Callable[[Statistics, Rows, Array, LeftOut | None, int | None], R],
    statistics: Statistics,
    rows: Rows,
    left_out: LeftOut | None,
    n_jobs: int | None,
    most_folds: int = _FOLDS,
) -> list[R]:
    """work(counts, rows, their places, what is still to be left out, threads), for all the rows.

    Rows on their own come together, with the whole counts. Groups come in folds, already taken out.
    """
    statistics.prepare(rows, n_jobs)
    if not left_out or left_out.groups is None or not statistics.families:
        return [work(statistics, rows, np.arange(len(rows)), left_out, n_jobs)]
    y, amounts, groups = left_out.y, left_out.weights, left_out.groups
    together, results = np.bincount(groups)[groups] > 1, []
    if len(alone := np.flatnonzero(~together)):
        results.append(work(statistics, rows[alone], alone, left_out.take(alone), n_jobs))

    def fold(at: Array) -> R:
        batch = Batch(rows[at], Labels(statistics.classes, y[at]), amounts[at])
        return work(statistics.remainder(statistics.of_batch(batch, 1)), batch.rows, at, None, 1)

    total = next(iter(statistics.families.values())).class_weight.sum()
    count = math.ceil(most_folds * min(amounts[together].sum() / total, 1))
    folds = np.unique(groups[together], return_inverse=True)[1] % max(count, 1)
    places = [np.flatnonzero(together)[folds == f] for f in np.unique(folds)]
    return results + in_parallel(fold, places, n_jobs)


def left_out_scores(model: Model, rows: Rows, left_out: LeftOut) -> Floats2:
    """The scores that learned rows would get if they had not been. Corrections are set aside."""
    scorer, n_jobs = model.scorer, model.settings.n_jobs
    evidence = evidence_of(model.statistics, rows, left_out, scorer.alpha, n_jobs, model.head.flat)
    return scorer.intercept() + evidence[:, :, 0]


def without(statistics: Statistics, batch: Batch) -> Statistics:
    """The counts less these rows, to score with."""
    theirs = statistics.of_batch(batch, 1)
    left = statistics.with_families(
        {n: f.less(theirs.families[n]) for n, f in statistics.families.items()}
    )
    left.class_weight, left.rows = statistics.sizes_without(theirs)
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
