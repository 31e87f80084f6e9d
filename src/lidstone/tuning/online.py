"""Keeps the head right as rows arrive, with no rows stored: each one updates a normal belief."""

from dataclasses import replace

import numpy as np

from lidstone.kernels.arrays import Array, Floats, Ints
from lidstone.model.head import Head, biases
from lidstone.model.model import Model
from lidstone.tuning.evidence import repeated
from lidstone.tuning.newton import Problem, minimise
from lidstone.tuning.priors import prior_for

_MEMORY = 20  # rows a class: how quickly `recent` follows a change in the mix of classes


def observe(model: Model, evidence: Array, y: Ints, importance: Floats, rows: int) -> None:
    """Take in the leave-one-out evidence of a sample of `rows` rows that were just learned."""
    head = model.head
    assert head
    head.waiting.append((evidence, y, importance))
    head.waiting_rows += rows
    due = min(model.statistics.rows // 8, 512, (1 << 22) // max(evidence[:1].size, 1))
    if head.waiting_rows + head.absorbed >= due:
        model.head = head = absorbed(model)
        weights, count = model.weights, len(head.free)
        weights[head.free], head.absorbed = head.mean[:count], 0
        head.bias = head.mean[count:] if biases(len(head.bias)) else head.bias
        model.weights = weights


def absorbed(model: Model) -> Head:
    """The head with the waiting rows in its belief. The weights in use stay as they are."""
    head, statistics = model.head, model.statistics
    assert head
    if not head.waiting or not len(head.mean):
        return replace(head, waiting=[], waiting_rows=0)
    evidence, y, importance = (np.concatenate(part) for part in zip(*head.waiting, strict=True))
    n_classes, evidence = len(head.bias), evidence.astype(np.float32)
    # Rows often come sorted by label. Judged against the mix that they came in, a run of one
    # class surprises no one, and leaves the head alone.
    usual = statistics.class_weight / statistics.class_weight.sum()
    before = head.recent if head.recent.any() else usual * _MEMORY * n_classes
    recent = before * np.exp(-len(y) / (_MEMORY * n_classes)) + np.bincount(
        y, importance, n_classes
    )
    mix = np.log((recent + usual) / (recent.sum() + 1))
    fixed = model.weights
    fixed[head.free] = 0
    offset = Problem(evidence, repeated(mix, len(y)), y, importance).scores(fixed)
    problem = Problem(np.ascontiguousarray(evidence[:, :, head.free]), offset, y, importance)
    # The best weights drift as the counts grow, so what older rows said fades.
    curvature = head.curvature * max(1 - head.waiting_rows / statistics.rows, 0.0)
    terms = model.terms()
    prior = prior_for([terms[t] for t in head.free], n_classes)
    prior = prior._replace(mean=head.mean, precision=prior.precision + curvature)
    mean, added = minimise(problem, prior, head.mean, model.settings.n_jobs)
    rows = head.absorbed + head.waiting_rows
    return Head(head.bias, head.free, mean, curvature + added, recent, rows)
