"""Keeps the head right as rows arrive, with no rows stored: each one updates a normal belief."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from lidstone.kernels.arrays import Array, Floats, Ints
from lidstone.model.head import Head, biases
from lidstone.model.model import Model
from lidstone.tuning.evidence import repeated
from lidstone.tuning.newton import Prior, Problem, bounded_step, minimise
from lidstone.tuning.priors import Doubt, prior_for
from lidstone.tuning.tune import TABLE_ROWS

_MEMORY = 20  # rows a class: how quickly `recent` follows a change in the mix of classes
_DRIFT = 0.5  # the most that scores can truly change, relatively, as a model doubles


def observe(model: Model, evidence: Array, y: Ints, importance: Floats, rows: int) -> None:
    """Take in the leave-one-out evidence of a sample of `rows` rows that were just learned."""
    head = model.head
    assert head
    head.waiting.append((evidence, y, importance))
    head.waiting_rows += rows
    due = min(model.statistics.rows // 8, 512, (1 << 22) * len(y) // max(evidence.size, 1))
    if head.waiting_rows + head.absorbed >= due:
        _put_to_use(model, absorbed(model))


def absorbed(model: Model) -> Head:
    """The head with the waiting rows in its belief. The weights in use stay as they are."""
    head, statistics = model.head, model.statistics
    assert head
    if not head.waiting or not len(head.mean):
        return replace(head, waiting=[], waiting_rows=0)
    evidence, y, importance = (np.concatenate(part) for part in zip(*head.waiting, strict=True))
    size, usual = len(head.bias), statistics.class_weight / statistics.class_weight.sum()
    arrived = np.bincount(y, importance, size)
    before = head.recent if head.recent.any() else usual * _MEMORY * size
    recent = before * np.exp(-len(y) / (_MEMORY * size)) + arrived
    # Rows often come sorted by label. They are judged against the mix that they came in, and
    # count for as much as that mix is like the model's, so a run of one class teaches nothing.
    mix = (recent + usual) / (recent.sum() + 1)
    worth = likeness(recent, usual) ** 2
    # The belief rests on a bounded sample, so in a large model a row is worth less than one.
    worth *= min(1, head.waiting_rows / len(y) * TABLE_ROWS / statistics.rows)
    evidence, fixed = evidence.astype(np.float32), model.weights
    fixed[head.free] = 0
    offset = Problem(evidence, repeated(np.log(mix), len(y)), y, importance).scores(fixed)
    problem = Problem(
        np.ascontiguousarray(evidence[:, :, head.free]), offset, y, importance * worth
    )
    # The best weights drift as each class's counts grow, so what older rows said fades.
    arrived *= head.waiting_rows / len(y) * statistics.class_weight.sum() / statistics.rows
    earlier = np.maximum(statistics.class_weight - arrived, 0)
    if _kept(model, head.anchor_weight, earlier) < 0.5:
        head = replace(head, anchor=head.mean, anchor_weight=earlier)
    kept = _kept(model, earlier, statistics.class_weight)
    kept *= kept > 0.25  # what was learned from a far smaller model misleads
    belief = _faded(model, head, kept)
    mean, added = minimise(problem, belief, belief.mean, model.settings.n_jobs)
    trust = _trust(problem, np.log(mix), head.anchor, mean, _growth(model, head))
    return replace(
        head,
        mean=head.anchor + trust * (mean - head.anchor),
        curvature=head.curvature * kept + trust * added,
        recent=recent,
        absorbed=head.absorbed + head.waiting_rows,
        waiting=[],
        waiting_rows=0,
    )


@contextmanager
def shrinking(model: Model) -> Iterator[None]:
    """Around forgetting: takes back the share of the head's drift that those rows had allowed."""
    model.head = head = absorbed(model) if model.head else None
    before = _growth(model, head) if head else 0.0
    yield
    if (head := model.head) and before and model.statistics.rows:
        left = min(_growth(model, head) / before, 1.0)
        _put_to_use(model, replace(head, mean=head.anchor + left * (head.mean - head.anchor)))


def _growth(model: Model, head: Head) -> float:
    """1 if the model has doubled since the head's anchor."""
    return 1 / _kept(model, head.anchor_weight, model.statistics.class_weight) - 1


def _kept(model: Model, then: Floats, now: Floats) -> float:
    """The share of a class's rows now that it had then, as a geometric mean over the classes."""
    little = 0.1 * model.statistics.class_weight.sum() / max(model.statistics.rows, 1)
    return float(np.exp(np.log(np.minimum((then + little) / (now + little), 1)).mean()))


def _trust(problem: Problem, mix: Floats, anchor: Floats, mean: Floats, growth: float) -> float:
    """The part of the way from the anchor that growth can explain, judged by these rows' scores.

    Rows may be mislabelled, or be only the model's mistakes. A few would else turn the head round.
    """
    then = problem.scores(anchor)
    size, change = (
        np.sqrt(s.var(axis=1).mean()) for s in (then - mix, problem.scores(mean) - then)
    )
    allowed = _DRIFT * growth * max(size, 1.0)
    return float(allowed / change) if change > allowed else 1.0


def likeness(rows: Floats, class_weight: Floats) -> float:
    """Near 1 if every class has about its usual share of the rows, near 0 if some have none."""
    expected = class_weight * (rows.sum() / class_weight.sum())
    return float(np.exp(np.log(np.minimum((rows + 1) / (expected + 1), 1)).mean()))


def admit_classes(model: Model) -> None:
    """Make the head safe for classes that it was not fitted on, at least cost to the others."""
    head = model.head
    assert head
    prior = _prior(model, head, cautious=True)
    step = bounded_step(prior.precision + head.curvature, 0 * head.mean, prior.lowest - head.mean)
    _put_to_use(model, replace(head, mean=head.mean + step, anchor=head.mean + step))


def _put_to_use(model: Model, head: Head) -> None:
    weights, count = model.weights, len(head.free)
    weights[head.free] = head.mean[:count]
    bias = head.mean[count:] if biases(len(head.bias)) else head.bias
    model.weights, model.head = weights, replace(head, bias=bias, absorbed=0)


def _prior(model: Model, head: Head, cautious: bool = False) -> Prior:
    terms, weight = model.terms(), model.statistics.class_weight
    doubt = Doubt.of(weight / weight.sum(), model.statistics.rows)
    doubt = doubt._replace(cautious=cautious or doubt.cautious)
    return prior_for([terms[t] for t in head.free], len(head.bias), doubt)


def _faded(model: Model, head: Head, kept: float) -> Prior:
    """The belief with only a share of what rows have said: wider, and nearer the defaults."""
    prior = _prior(model, head)
    precision, lowest = prior.precision + kept * head.curvature, np.minimum(prior.lowest, head.mean)
    step = bounded_step(precision, (1 - kept) * prior.penalty(head.mean)[1], lowest - head.mean)
    return Prior(head.mean + step, precision, prior.price, lowest)
