"""Learning more rows."""

from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.labels import positions
from lidstone.corpus.corpus import Corpus, InMemory
from lidstone.corpus.keys import row_keys
from lidstone.corpus.sample import Sample
from lidstone.families.counts import reindexed
from lidstone.kernels.arrays import Array, Floats, Ints, Keys
from lidstone.kernels.undo import UndoLog
from lidstone.learning import checkpoints, heads, labels, passes
from lidstone.learning.change import Change, Edit
from lidstone.learning.replan import replanned
from lidstone.model.model import Model
from lidstone.model.posterior import Pending
from lidstone.model.statistics import INTERACTIONS, Sizes, Statistics
from lidstone.tuning import online, window
from lidstone.tuning.candidates import with_candidates
from lidstone.tuning.constants import LABEL_ROWS, MOST_LEARNING, TABLE_ROWS, WINDOW
from lidstone.tuning.verdict import class_mix_overlap
from lidstone.tuning.window import Arrival

_FEW_ROWS = 64  # cost less to count straight into the model than apart
_START_OVER = 3  # an update this many times the model's size is tuned on as a fit would be
_NO_GROUPS, _ONE = np.zeros(_FEW_ROWS, np.uint64), np.ones(1)


def update(model: Model, corpus: Corpus) -> Change:
    if model.plan.several:
        return _with_several_labels(model, corpus)
    if model.plan.unsettled or not model.plan.text_like:
        model = with_candidates(replanned(model, corpus))
    if (
        isinstance(corpus, InMemory)
        and corpus.batch.sets is None
        and (change := _few_rows(model, corpus.batch))
    ):
        return change
    model, old = window.summed_up(model), model.statistics
    tuned = bool(model.posterior) or model.settings.alpha == "auto"
    done = passes.count(model, corpus, TABLE_ROWS * tuned)
    added, sample, rows = done.statistics, done.sample, done.statistics.rows
    edit, classes, sizes = _adding(old, added)
    if sample:
        model.warn_of_drift(sample.rows)
        sample = sample.for_classes(classes)
    start_over = sample and _should_start_over(model, sample, sizes)
    if not sample or not (start_over or model.posterior):
        return Change(model.for_classes(classes), edit, rows)
    assert done.fingerprints
    before, same_classes = model, len(classes) == len(old.classes)
    arrival = Arrival(done.fingerprints, rows, sizes)
    if same_classes and rows * WINDOW < old.rows:
        model = online.caught_up(model) if window.is_full(model) else model
        model = online.with_rows(model, sample, arrival)
        return Change(checkpoints.noted(before, model, done.fingerprints), edit, rows)
    # The head must see these rows among the counts, and readers must not yet: so on a copy.
    if same_classes and old.rows:
        model = online.before_update(model, added.class_weight, sizes)
    both = old.copy(classes)
    both.add(added)
    model = (
        checkpoints.noted(before, model, done.fingerprints)
        .for_classes(classes)
        .replace(statistics=both)
    )
    if not start_over:
        return Change(online.with_rows(model, sample, arrival), None, rows)
    model = model.replace(fingerprints=model.fingerprints.plus(done.fingerprints))
    return Change(
        _with_old_crosses(model, heads.tuned(model, sample, corpus, not model.shard)), None, rows
    )


def _with_several_labels(model: Model, corpus: Corpus) -> Change:
    done = passes.count(model, corpus, LABEL_ROWS)
    if not (done.sample and done.fingerprints):
        return Change(model)
    (edit, classes, _), rows = _adding(model.statistics, done.statistics), done.statistics.rows
    prints = model.fingerprints.plus(done.fingerprints)
    if not labels.is_large(model, done):
        model = labels.before_small_update(model, done.sample) if len(model.labels) else model
        return Change(model.for_classes(classes).replace(fingerprints=prints), edit, rows)
    both = model.statistics.copy(classes)
    both.add(done.statistics)
    after = model.for_classes(classes).replace(statistics=both, fingerprints=prints)
    return Change(labels.after_large_update(model, after, done), None, rows)


def declaring(classes: Array, model: Model, corpus: Corpus) -> Change:
    return update(model.declaring(classes), corpus)


def noting_suggested(model: Model, keys: Keys, offered: int) -> Change:
    return Change(model.replace(suggested=model.suggested.plus(keys, offered)))


def _should_start_over(model: Model, sample: Sample, sizes: Sizes) -> bool:
    """Whether the new rows are nearly all the model has, and of all its classes."""
    mix = np.bincount(sample.y, sample.weights, len(sizes.class_weight))
    large = sizes.rows >= (1 + _START_OVER) * model.statistics.rows and not model.refined
    return large and (not model.posterior or class_mix_overlap(mix, sizes.class_weight) > 0.6)


def _with_old_crosses(old: Model, new: Model) -> Model:
    """The new model, still counting the old one's crosses, which its checkpoints weigh."""
    families, theirs = new.statistics.families, new.statistics.interactions
    if (ours := old.statistics.interactions) and ours is not theirs:
        chosen = theirs.crosses if theirs else []
        extra = list(compress(chosen, ours.places_of(chosen) < 0))
        both = ours.with_crosses(ours.crosses + extra)
        if theirs and extra:
            both.counts[ours.size :] = theirs.with_crosses(extra).counts
        families = families | {INTERACTIONS: both}
    statistics = new.statistics.with_families(families)
    kept = old.with_terms(statistics, MOST_LEARNING).checkpoints
    return new.with_terms(statistics, MOST_LEARNING).replace(checkpoints=kept, plan=old.plan)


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
    if not 0 < len(weights) <= min(max(statistics.rows // WINDOW, 16), _FEW_ROWS):
        return None
    y = batch.labels.among(statistics.classes)
    if -1 in y.tolist() or (batch.weights is not None and not weights.all()):
        return None
    rows = batch.rows.aligned(model.plan.columns)
    model.warn_of_drift(rows)
    data = statistics.read(rows)
    if not model.posterior or not data:
        return Change(model, partial(_count, data, y, weights), len(y))
    if window.is_full(model):
        before, problem = window.take_in_pending(model) if model.pending else (model, None)
        model = checkpoints.noted(before, online.stepped(before, problem, statistics.sizes))
    elif not model.checkpoints:
        model = window.summed_up(model)
        model = checkpoints.noted(model, model)
    keys, groups = (
        row_keys(rows, model.plan),
        _NO_GROUPS[: len(y)] if batch.groups is None else batch.groups,
    )

    def edit(model: Model, undo: UndoLog) -> Model:
        parts = model.statistics.count(data, y, weights, undo, model.scorer.alpha)
        evidence = np.concatenate(parts, 2) if parts[1:] else parts[0]
        new = Pending(evidence, y, weights / weights.mean() if len(y) > 1 else _ONE, keys, groups)
        return model.replace(pending=(*model.pending, new), unsummed=model.unsummed + len(y))

    return Change(model, edit, len(y))


def _count(data: list[Any], y: Ints, weights: Floats, model: Model, undo: UndoLog) -> Model:
    model.statistics.count(data, y, weights, undo)
    return model
