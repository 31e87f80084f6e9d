"""Decides whether a table's numbers, taken as one vector, add to what a tuned model says."""

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.evaluation.held_out import HeldOut
from lidstone.families.vectors.correlated import Correlated
from lidstone.model.leave_out import evidence_of
from lidstone.model.model import Model
from lidstone.model.statistics import CORRELATED, Statistics
from lidstone.tuning import constants as c
from lidstone.tuning.newton import Prior, Problem, class_mix, log_loss, minimise, repeated
from lidstone.tuning.search import mates_of


def helpful_correlations(model: Model, sample: Sample, held: HeldOut) -> Correlated | None:
    """The family, counted on the sample, if stacking it on the held-out scores clearly helps."""
    columns, n_classes = (
        [one for one in model.plan.used if one.kind == "histogram"],
        len(model.classes),
    )
    if len(columns) < 2 or held.at is None or model.statistics.correlated:
        return None
    # Evenly spaced: columns that were picked by the labels would seem to foretell held-out ones.
    spaced = np.linspace(0, len(columns), min(len(columns), c.MOST_CORRELATED), False, dtype=int)
    columns = [columns[j] for j in spaced]
    if not (family := Correlated.planned(columns, sample.rows[held.at], n_classes)):
        return None
    n_jobs, rows = model.settings.n_jobs, sample.take(held.at)
    counts = Statistics(model.classes, {CORRELATED: family}).of_batch(sample.batch(), n_jobs)
    if not (counts.correlated and counts.correlated.strongest() > c.LEAST_CORRELATION):
        return None
    evidence = evidence_of(counts, rows.rows, rows.left_out(), 1.0, n_jobs)
    mix = repeated(class_mix(held.y, held.importance, counts.class_weight), len(rows))
    terms = np.concatenate([(held.scores - mix)[:, :, None], evidence], 2, dtype=np.float32)
    importance = held.importance * rows.has_classmates(counts.class_weight) / mates_of(sample)
    before, after = (
        _least_loss(Problem(np.ascontiguousarray(own), mix, held.y, importance))
        for own in (terms[:, :, :1], terms)
    )
    helps = before - after > c.CORRELATED_GAIN * before + c.CORRELATED_NATS
    return counts.correlated if helps else None


def _least_loss(problem: Problem) -> float:
    identity = np.eye(problem.terms.shape[2])
    prior = Prior(identity[0], identity, 0 * identity[0], 0 * identity[0])
    return log_loss(problem, minimise(problem, prior, prior.mean, 1)[0])
