"""Fits the head of a model with several labels. Each label's weights are drawn towards weights
that all share, so a rare label borrows strength from the others."""

import math

import numpy as np

from lidstone.columns.pieces import map_pieces
from lidstone.corpus.keys import scrambled
from lidstone.corpus.sample import Sample
from lidstone.kernels.arrays import Array, Floats, Floats2, Floats3
from lidstone.kernels.blas import one_blas_thread
from lidstone.kernels.threads import in_parallel, shares, slices
from lidstone.model.label_head import BLOCKS, LabelHead, LabelRows, outcomes_of
from lidstone.model.label_terms import LabelTerms
from lidstone.model.model import Model
from lidstone.model.statistics import Statistics
from lidstone.tuning.constants import LABEL_FOLDS, LABEL_POOLING
from lidstone.tuning.search import mates_of


def scored(model: Model, statistics: Statistics, sample: Sample, n_jobs: int | None) -> LabelRows:
    """The sample's terms under counts that do not have its rows."""
    assert sample.sets
    terms = LabelTerms(statistics, model.scorer.alpha)
    statistics.prepare(sample.rows, n_jobs)
    floats = max(len(model.labels) * len(terms.groups) // 4, 1)
    found = np.concatenate(
        map_pieces(lambda rows, _: terms.of(rows).astype(np.float32), sample.rows, floats, n_jobs)
    )
    truth, blocks = (
        sample.sets.table(model.labels)[:, :-1] > 0,
        scrambled(sample.groups, 3) % BLOCKS,
    )
    log_odds = np.tile(terms.log_odds.astype(np.float32), (len(sample), 1))
    return LabelRows(found, log_odds, truth, sample.importance(), blocks.astype(int))


def left_out(model: Model, sample: Sample) -> LabelRows:
    """The terms of learned rows, each fold of which is subtracted from the counts in its turn."""
    counts, n_jobs = model.statistics, model.settings.n_jobs
    counts.prepare(sample.rows, n_jobs)
    n_folds = math.ceil(LABEL_FOLDS * min(sample.weights.sum() / counts.class_weight[0], 1))
    folds, importance = sample.group_numbers % n_folds, sample.importance() / mates_of(sample)

    def fold(at: Array) -> LabelRows:
        theirs = counts.of_batch((held := sample.take(at)).batch(), 1)
        rest = counts.remainder(theirs)
        return scored(model, rest, held, 1)._replace(importance=importance[at])

    return LabelRows.joined(
        in_parallel(fold, [np.flatnonzero(folds == f) for f in np.unique(folds)], n_jobs)
    )


@one_blas_thread()
def taught(model: Model, head: LabelHead, rows: LabelRows) -> LabelHead:
    """The head of least loss on these rows and on its earlier ones, by Newton's method."""
    mean = LabelTerms(model.statistics, model.scorer.alpha).default_weights
    terms, best, lowest, trial = (
        np.ascontiguousarray(rows.terms.swapaxes(0, 1)),
        head,
        math.inf,
        head,
    )
    for step in range(40):
        loss, slopes, curvature = _derivatives(terms, rows, trial.weights, model.settings.n_jobs)
        loss += _penalty(head, trial, mean)
        if not loss <= lowest:
            trial = _between(best, trial, 0.3)
            continue
        pull = head.pull + np.einsum("lij,lj->li", curvature, trial.weights) - slopes
        best, gain, lowest = (
            trial._replace(curvature=head.curvature + curvature, pull=pull),
            lowest - loss,
            loss,
        )
        trial = solved(best, mean)
        if step and gain < 2e-3 * abs(loss):
            break
    return _with_outcomes(best, terms, rows)._replace(model_rows=model.statistics.rows)


def solved(head: LabelHead, mean: Floats) -> LabelHead:
    """With the weights that minimise its quadratics under the prior, whose mean this is."""
    identity = np.eye(len(mean))
    inverse = np.linalg.inv(head.curvature + LABEL_POOLING * identity)
    precision = identity + LABEL_POOLING * (inverse @ head.curvature).sum(axis=0)
    shared = np.linalg.solve(
        precision, mean + LABEL_POOLING * np.einsum("lij,lj->i", inverse, head.pull)
    )
    weights = np.einsum("lij,lj->li", inverse, head.pull + LABEL_POOLING * shared)
    return head._replace(shared=shared, weights=weights)


def _between(start: LabelHead, end: LabelHead, share: float) -> LabelHead:
    shared, weights = (
        a + share * (b - a) for a, b in ((start.shared, end.shared), (start.weights, end.weights))
    )
    return start._replace(shared=shared, weights=weights)


def _penalty(old: LabelHead, new: LabelHead, mean: Floats) -> float:
    """Of the prior, and of the earlier rows beyond what the old weights had."""
    step, slope = (
        new.weights - old.weights,
        np.einsum("lij,lj->li", old.curvature, old.weights) - old.pull,
    )
    earlier = ((slope + np.einsum("lij,lj->li", old.curvature, step) / 2) * step).sum()
    apart = (
        LABEL_POOLING * ((new.weights - new.shared) ** 2).sum() + ((new.shared - mean) ** 2).sum()
    )
    return float(earlier + apart / 2)


def _derivatives(
    terms: Array, rows: LabelRows, weights: Floats2, n_jobs: int | None
) -> tuple[float, Floats2, Floats3]:
    """The log loss, and by label its gradient and Hessian. `terms` are by label and row."""
    slopes, curvature = np.empty_like(weights), np.empty((*weights.shape, weights.shape[1]))
    importance = rows.importance.astype(np.float32)

    def work(at: slice) -> float:
        own, truth = terms[at], rows.truth[:, at].T
        scores = (own @ weights[at, :, None].astype(np.float32))[:, :, 0] + rows.log_odds[:, at].T
        small = np.exp(-np.abs(scores))
        proba = np.where(scores > 0, 1, small) / (1 + small)
        slopes[at] = (((proba - truth) * importance)[:, None] @ own)[:, 0]
        curvature[at] = own.swapaxes(1, 2) @ (
            own * (small / (1 + small) ** 2 * importance)[:, :, None]
        )
        return float(
            ((np.log1p(small) + np.maximum(scores, 0) - scores * truth) @ importance).sum()
        )

    parts = shares(slices(len(weights), (1 << 15) // len(importance)), n_jobs)
    return sum(in_parallel(lambda share: sum(map(work, share)), parts, n_jobs)), slopes, curvature


def _with_outcomes(head: LabelHead, terms: Array, rows: LabelRows) -> LabelHead:
    """Each row is judged by its approximate leave-one-out score: one Newton step away from it."""
    scores = np.einsum("lnt,lt->nl", terms, head.weights.astype(np.float32)) + rows.log_odds
    inverse = np.linalg.inv(head.curvature + LABEL_POOLING * np.eye(len(head.shared))).astype(
        np.float32
    )
    leverage = np.array(
        [np.einsum("nt,nt->n", t @ a, t) for t, a in zip(terms, inverse, strict=True)]
    ).T
    leverage *= rows.importance[:, None].astype(np.float32)
    proba = (1 + np.tanh(scores / 2)) / 2
    scores += (proba - rows.truth) * leverage / np.maximum(1 - proba * (1 - proba) * leverage, 0.1)
    by_block = (np.arange(BLOCKS)[:, None] == rows.blocks).astype(
        np.float32
    ) * rows.importance.astype(np.float32)
    earlier = head.outcomes
    for _ in range(2):  # thresholds follow from F1, which follows from thresholds
        said = scores >= np.log(head.thresholds / (1 - head.thresholds))
        outcomes = np.tensordot(by_block, outcomes_of(rows.truth, said, scores), 1)
        head = head._replace(outcomes=earlier + outcomes)
    return head._replace(rows=head.rows + by_block.sum(axis=1))
