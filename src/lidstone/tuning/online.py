"""Keeps the head right as rows arrive: an online Laplace approximation with forgetting."""

import numpy as np

from lidstone.kernels.arrays import Floats
from lidstone.model.head import Pending, Posterior, biases
from lidstone.model.model import Model
from lidstone.model.statistics import Sizes
from lidstone.tuning.constants import TABLE_ROWS
from lidstone.tuning.newton import Prior, Problem, bounded_step, minimise, repeated
from lidstone.tuning.priors import TextPrior, prior_for

_MEMORY = 20  # rows a class: how quickly `recent` follows a change in the mix of classes
_DRIFT = 0.5  # the most that scores can truly change, relatively, as a model doubles


def observe(model: Model, rows: Pending) -> Model:
    """Take in held-out evidence of new rows."""
    old = model.posterior
    assert old
    return model.replace(posterior=Posterior(*old[:-2], old.lag + rows.rows, (*old.pending, rows)))


def caught_up(model: Model, sizes: Sizes) -> Model:
    """With a new head, if enough rows are pending. `sizes` include those rows."""
    old = model.posterior
    assert old
    room = (1 << 22) // max(old.pending[-1].evidence[0].size, 1) if old.pending else 512
    if old.lag < max(min(sizes.rows // 8, 512, room), 1):
        return model
    return _with_head_at(model, updated_posterior(model, sizes))


def updated_posterior(model: Model, sizes: Sizes) -> Posterior:
    """The posterior with the pending rows in it."""
    old = model.posterior
    assert old
    if not old.pending or not len(old.mean):
        return old._replace(pending=())
    *arrays, counts = zip(*old.pending, strict=True)
    (evidence, y, importance), rows = map(np.concatenate, arrays), sum(counts)
    size, usual = len(old.recent), sizes.mix()
    arrived = np.bincount(y, importance, size)
    before = old.recent if old.recent.any() else usual * _MEMORY * size
    recent = before * np.exp(-len(y) / (_MEMORY * size)) + arrived
    # Rows often come sorted by label. They are judged against the mix that they came in, and
    # count for as much as that mix is like the model's, so a run of one class teaches nothing.
    mix = (recent + usual) / (recent.sum() + 1)
    worth = class_mix_overlap(recent, usual) ** 2
    # The posterior rests on a bounded sample, so in a large model a row is worth less than one.
    worth *= min(1, rows / len(y) * TABLE_ROWS / sizes.rows)
    evidence, fixed = evidence.astype(np.float32), model.head.flat
    fixed[old.free] = 0
    offset = Problem(evidence, repeated(np.log(mix), len(y)), y, importance).scores(fixed)
    problem = Problem(np.ascontiguousarray(evidence[:, :, old.free]), offset, y, importance * worth)
    # The best weights drift as each class's counts grow, so what older rows said fades.
    arrived *= rows / len(y) * sizes.class_weight.sum() / sizes.rows
    earlier = np.maximum(sizes.class_weight - arrived, 0)
    if _retention(sizes, old.anchor_weight, earlier) < 0.5:
        old = old._replace(anchor=old.mean, anchor_weight=earlier)
    kept = _retention(sizes, earlier, sizes.class_weight)
    kept *= kept > 0.25  # what was learned from a far smaller model misleads
    belief = _discounted_posterior(_prior(model, old, sizes), old, kept)
    mean, added = minimise(problem, belief, belief.mean, model.settings.n_jobs)
    step = _step_fraction(problem, np.log(mix), old.anchor, mean, _growth(old, sizes))
    mean, curvature = old.anchor + step * (mean - old.anchor), old.curvature * kept + step * added
    return old._replace(mean=mean, curvature=curvature, recent=recent, pending=())


def shrunk(model: Model, left: Sizes) -> Model:
    """For forgetting: takes back the share of the head's drift that those rows had allowed."""
    posterior = updated_posterior(model, model.statistics.sizes)
    before, stay = _growth(posterior, model.statistics.sizes), left.class_weight > 0
    model = model.replace(posterior=posterior).for_classes(model.classes[stay])
    if not (before and left.rows and model.posterior):
        return model
    _, mean, _, _, anchor, *_ = posterior = model.posterior
    share = min(_growth(posterior, Sizes(left.class_weight[stay], left.rows)) / before, 1.0)
    return _with_head_at(model, posterior._replace(mean=anchor + share * (mean - anchor)))


def admit_classes(model: Model) -> Model:
    """Make the head safe for classes that it was not fitted on, at least cost to the others."""
    old = model.posterior
    assert old
    prior = _prior(model, old, model.statistics.sizes, cautious=True)
    step = bounded_step(prior.precision + old.curvature, 0 * old.mean, prior.lowest - old.mean)
    return _with_head_at(model, old._replace(mean=old.mean + step, anchor=old.mean + step))


def class_mix_overlap(rows: Floats, class_weight: Floats) -> float:
    """Near 1 if every class has about its usual share of the rows, near 0 if some have none."""
    expected = class_weight * (rows.sum() / class_weight.sum())
    return float(np.exp(np.log(np.minimum((rows + 1) / (expected + 1), 1)).mean()))


def _growth(posterior: Posterior, sizes: Sizes) -> float:
    """1 if the model has doubled since the anchor."""
    return 1 / _retention(sizes, posterior.anchor_weight, sizes.class_weight) - 1


def _retention(sizes: Sizes, then: Floats, now: Floats) -> float:
    """The share of a class's rows now that it had then, as a geometric mean over the classes."""
    little = 0.1 * sizes.class_weight.sum() / max(sizes.rows, 1)
    return float(np.exp(np.log(np.minimum((then + little) / (now + little), 1)).mean()))


def _step_fraction(
    problem: Problem, mix: Floats, anchor: Floats, mean: Floats, growth: float
) -> float:
    """A trust region: the part of the way from the anchor that growth can explain.

    Rows may be mislabelled, or be only the model's mistakes. A few would else turn the head round.
    """
    then = problem.scores(anchor)
    size, change = (
        np.sqrt(s.var(axis=1).mean()) for s in (then - mix, problem.scores(mean) - then)
    )
    allowed = _DRIFT * growth * max(size, 1.0)
    return float(allowed / change) if change > allowed else 1.0


def _with_head_at(model: Model, posterior: Posterior) -> Model:
    weights, bias, count = model.head.flat, model.head.bias, len(posterior.free)
    weights[posterior.free] = posterior.mean[:count]
    head = model.head.with_flat(weights, posterior.mean[count:] if biases(len(bias)) else bias)
    return model.replace(head=head, posterior=posterior._replace(lag=0))


def _prior(model: Model, posterior: Posterior, sizes: Sizes, cautious: bool = False) -> Prior:
    terms, text = model.statistics.terms(), TextPrior.of(sizes.mix(), sizes.rows)
    text = text._replace(cautious=cautious or text.cautious)
    return prior_for([terms[t] for t in posterior.free], len(sizes.class_weight), text)


def _discounted_posterior(prior: Prior, posterior: Posterior, kept: float) -> Prior:
    """With only a share of what rows have said: wider, and nearer the defaults."""
    mean, precision = posterior.mean, prior.precision + kept * posterior.curvature
    lowest = np.minimum(prior.lowest, mean)
    step = bounded_step(precision, (1 - kept) * prior.penalty(mean)[1], lowest - mean)
    return Prior(mean + step, precision, prior.price, lowest)
