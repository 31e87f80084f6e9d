"""How the head of a model with several labels is tuned, updated and merged."""

from typing import Any

import numpy as np

from lidstone.corpus.counting import Counting
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError, setting
from lidstone.grouping.groups import grouped
from lidstone.kernels.arrays import Floats
from lidstone.model import repeats
from lidstone.model.label_head import LabelHead, LabelRows
from lidstone.model.label_terms import LabelTerms
from lidstone.model.model import Model
from lidstone.tuning import constants as c
from lidstone.tuning import labels
from lidstone.tuning.verdict import class_mix_overlap

_FEWEST = 32  # rows that can move a head


def tuned(model: Model, pool: Sample) -> Model:
    """With a new head, from a sample of the rows that it has learned."""
    if not len(model.labels):
        raise LidstoneError("No row has any label, so there is nothing to learn.")
    if pool.ordered:
        model.plan.require_one_label(setting("order"))
    weights = LabelTerms(model.statistics, model.scorer.alpha).default_weights
    return _taught_by_learned(
        model.replace(label_head=LabelHead.untuned(weights, len(model.labels))), pool
    )


def _taught_by_learned(model: Model, pool: Sample, rows: int | None = None) -> Model:
    """The pool was drawn from `rows` of the model's, by default from all."""
    assert model.label_head
    n_jobs = model.settings.n_jobs
    sample, counted, note = grouped(
        pool, model.plan, _size(model), rows or model.statistics.rows, n_jobs
    )
    if sample.n_groups < 2:
        return model
    part = model
    if counted is not None:  # their mates may lie outside the sample
        part = model.replace(statistics=model.statistics.of_batch(counted.batch(), n_jobs))
    head = labels.taught(model, model.label_head, labels.left_out(part, sample))
    if model.suggested.among(sample.fingerprints).mean() > 0.1:
        head = head._replace(model_rows=0)
    return model.replace(label_head=head, label_window=(), estimate_note=note)


def _size(model: Model) -> int:
    assert model.label_head
    return max(min(c.LABEL_ROWS, c.LABEL_CELLS // max(model.label_head.weights.size, 1)), _FEWEST)


def is_large(model: Model, done: Counting) -> bool:
    """Whether an update changes the counts so much that its rows must be scored among them."""
    return done.statistics.rows * c.WINDOW >= max(model.statistics.rows, _FEWEST * c.WINDOW)


def after_large_update(before: Model, model: Model, done: Counting) -> Model:
    """`model` has counted the update's rows."""
    assert model.label_head and done.sample
    added, new = done.statistics, _new_rows(before, done.sample)
    if len(new) < _FEWEST or not _is_usual(added.class_weight[1:], model):
        return model
    kept = model.label_head.faded(1 - added.rows / model.statistics.rows)
    return _taught_by_learned(model.replace(label_head=kept), new, added.rows)


def before_small_update(model: Model, sample: Sample) -> Model:
    """Its rows are scored before they are learned, and move the head a window at a time."""
    assert model.label_head
    if not len(new := _new_rows(model, sample.thinned(_size(model)))):
        return model
    window = [
        *model.label_window,
        labels.scored(model, model.statistics, new, model.settings.n_jobs),
    ]
    count, learned = sum(len(part.truth) for part in window), model.statistics.rows
    if count < max(min(learned // c.WINDOW, c.MOST_WINDOW, _size(model)), _FEWEST):
        return model.replace(label_window=tuple(window))
    rows, head = LabelRows.joined(window), model.label_head
    if _is_usual(rows.truth.sum(axis=0), model) and not _are_corrections(head, rows):
        head = labels.taught(model, head.faded(learned / (learned + 2 * count)), rows)
    return model.replace(label_head=head, label_window=())


def _new_rows(model: Model, sample: Sample) -> Sample:
    seen = repeats.times_learned(model, sample.fingerprints)[1] > 0
    return sample.take(np.flatnonzero(~seen & ~model.suggested.among(sample.fingerprints)))


def _is_usual(by_label: Floats, model: Model) -> bool:
    """A run of rows of a few labels would teach the head only to give those."""
    return bool(by_label.any()) and class_mix_overlap(by_label, model.label_weight) > 0.6


def _are_corrections(head: LabelHead, rows: LabelRows) -> bool:
    """Rows that the model does far worse on than usual would turn the head round."""
    scores = np.einsum("nlt,lt->nl", rows.terms, head.weights) + rows.log_odds
    loss = np.logaddexp(0, np.where(rows.truth, -scores, scores)).sum() / len(scores)
    return bool(
        head.rows.sum() >= _FEWEST and loss * head.rows.sum() > 2 * head.outcomes[:, :, 3].sum()
    )


def merged(model: Model, parts: list[Model], rows: Floats) -> Model:
    """With the head that suits the parts' held-out rows together."""
    heads, shares = [part.label_head for part in parts if part.label_head], rows / rows.sum()
    fields: Any = (
        sum(s * np.asarray(one) for s, one in zip(shares, same, strict=True))
        for same in zip(*heads, strict=True)
    )
    head = LabelHead(*fields)
    head = labels.solved(head, LabelTerms(model.statistics, model.scorer.alpha).default_weights)
    return model.replace(label_head=head._replace(model_rows=round(float(head.model_rows))))
