"""Learning more rows."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from lidstone.columns.batch import Batch
from lidstone.columns.frames import FrameRows
from lidstone.columns.labels import positions
from lidstone.corpus.corpus import Corpus, InMemory
from lidstone.corpus.sample import Sample
from lidstone.evaluation.held_out import HeldOut
from lidstone.families.counts import reindexed
from lidstone.kernels.arrays import Array, Floats, Ints
from lidstone.kernels.undo import UndoLog
from lidstone.learning import train
from lidstone.learning.change import Change, Edit
from lidstone.model.head import Head, Pending
from lidstone.model.leave_out import evidence_of
from lidstone.model.model import Model
from lidstone.model.statistics import Sizes, Statistics
from lidstone.tuning import online, tune
from lidstone.tuning.constants import TABLE_ROWS

_FEW_ROWS = 64  # cost less to count straight into the model than apart
_SLIGHT = 8  # rows that are under one in so many of the model's are scored before they are learned
_ONE = np.ones(1)
_START_OVER = 3  # an update this many times the model's size is tuned on as a fit would be


def update(model: Model, corpus: Corpus) -> Change:
    if isinstance(corpus, InMemory) and (change := _few_rows(model, corpus.batch)):
        return change
    model = _with_late_columns(model, corpus) if model.plan.unsettled else model
    old, tuned = model.statistics, bool(model.posterior) or model.settings.alpha == "auto"
    done = train.count(model, corpus, TABLE_ROWS * tuned)
    added, sample = done.statistics, done.sample
    if sample:
        model.warn_of_drift(sample.rows)
    start_over = added.rows >= _START_OVER * old.rows and not model.refined
    slight = added.rows * _SLIGHT < old.rows and len(added.classes) == len(old.classes)
    if not sample or slight or not (start_over or model.posterior):
        edit, classes, sizes = _adding(old, added)
        if sample and model.posterior:
            model = _observe(model, sample, sizes, added.rows)
        return Change(model.for_classes(classes), edit, added.rows)
    # The head must see these rows among the counts, and readers must not yet: so on a copy.
    rows, both = added.rows, old.copy(added.classes)
    both.add(added)
    model = model.for_classes(both.classes).replace(statistics=both)
    if start_over:
        return Change(train.tuned(model, sample, corpus, not model.shard), None, rows)
    model = online.admit_classes(model) if len(both.classes) > len(old.classes) else model
    return Change(_observe(model, sample, both.sizes, rows), None, rows)


def add_batch(model: Model, batch: Batch) -> tuple[Edit, Array, Sizes]:
    """How to count rows that are all usable, and the classes and sizes that will result."""
    old, y = model.statistics, batch.labels.among(model.classes)
    if len(y) > _FEW_ROWS or -1 in positions(batch.labels.classes, old.classes).tolist():
        return _adding(old, old.of_batch(batch, model.settings.n_jobs))
    weights = batch.row_weights()
    edit = partial(_count, old.read(batch.rows), y, weights)
    return edit, old.classes, old.sizes.plus(y, weights)


def _adding(old: Statistics, added: Statistics) -> tuple[Edit, Array, Sizes]:
    def edit(model: Model, undo: UndoLog) -> Model:
        model.statistics.add(added, undo)
        return model

    before = reindexed(
        old.class_weight, 0, positions(old.classes, added.classes), len(added.classes)
    )
    return edit, added.classes, Sizes(before + added.class_weight, old.rows + added.rows)


def _few_rows(model: Model, batch: Batch) -> Change | None:
    """A few labelled rows of known classes need no statistics of their own."""
    statistics, weights = model.statistics, batch.row_weights()
    count, most = len(weights), min(max(statistics.rows // _SLIGHT, 16), _FEW_ROWS)
    if not 0 < count <= most or model.plan.unsettled:
        return None
    y = batch.labels.among(statistics.classes)
    if -1 in y.tolist() or (batch.weights is not None and not weights.all()):
        return None
    rows = batch.rows.aligned(model.plan.columns)
    model.warn_of_drift(rows)
    model = online.caught_up(model, statistics.sizes) if model.posterior else model
    return Change(model, partial(_count, statistics.read(rows), y, weights), count)


def _count(data: list[Any], y: Ints, weights: Floats, model: Model, undo: UndoLog) -> Model:
    alpha = model.scorer.alpha if model.posterior else None
    if not (parts := model.statistics.count(data, y, weights, undo, alpha)) or alpha is None:
        return model
    evidence = np.concatenate(parts, 2) if parts[1:] else parts[0]
    importance = weights / weights.mean() if len(y) > 1 else _ONE
    return online.observe(model, Pending(evidence, y, importance, len(y)))


def _with_late_columns(model: Model, corpus: Corpus) -> Model:
    """The model, also reading the columns that were empty until these rows."""
    plan, old, size = model.plan.settled(corpus.preview()), model.statistics, len(model.classes)
    if plan == model.plan:
        return model
    nothing, families = pl.Series([None] * size, dtype=pl.String), plan.families(size)
    blanks = FrameRows(pl.DataFrame({column.name: nothing for column in plan.columns}))
    for name in families.keys() - old.families.keys():
        family = families[name]  # earlier rows had its cells missing
        family.count(family.read(blanks), np.arange(size, dtype=np.int32), old.class_weight)
        family.rows = old.rows
    statistics = old.with_families(families | old.families)
    head = model.head._replace(weights={**Head.default(statistics).weights, **model.head.weights})
    model = model.replace(plan=plan, statistics=statistics, head=head)
    return tune.untuned(model) if model.posterior else model


def _observe(model: Model, sample: Sample, sizes: Sizes, rows: int) -> Model:
    """Teach the head, and first renew the estimate if the model has outgrown it.

    `sizes` include the rows. If the model's counts do too, each row is left out of them.
    """
    sample = sample.for_classes(model.classes).thinned(tune.sample_size(model))
    left_out = sample.left_out() if model.statistics.rows == sizes.rows else None
    alpha, n_jobs = model.scorer.alpha, model.settings.n_jobs
    evidence = evidence_of(model.statistics, sample.rows, left_out, alpha, n_jobs)
    y, importance, old, size = sample.y, sample.importance(), model.estimate, len(model.classes)
    outgrown = not old or sizes.rows >= 1.5 * old.model_rows
    due = outgrown and len(y) >= (min(500, old.rows) if old else 30)
    fair = online.class_mix_overlap(np.bincount(y, importance, size), sizes.class_weight) > 0.6
    if due and fair and size > 1 and not model.refined:
        scores = model.scorer.intercept() + np.einsum("nkt,t->nk", evidence, model.head.flat)
        estimate = HeldOut(sample.keys, y, importance, scores).estimate(sizes)
        model = model.replace(last_estimate=estimate)
    return online.caught_up(online.observe(model, Pending(evidence, y, importance, rows)), sizes)
