"""The window: rows that were scored before they were learned, and wait to move the head.

No row is stored. Its loss is kept as a quadratic in the head's parameters.
"""

from typing import NamedTuple

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.errors import notices, setting
from lidstone.evaluation.held_out import HeldOut
from lidstone.grouping.groups import grouped
from lidstone.grouping.tables import with_repeats_apart
from lidstone.kernels.arrays import Array, Floats, Ints
from lidstone.model import repeats
from lidstone.model.decisions import probabilities
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.leave_out import evidence_of
from lidstone.model.model import Model
from lidstone.model.posterior import Pending, Quadratic
from lidstone.model.statistics import Sizes
from lidstone.model.typicality import strangeness
from lidstone.tuning.constants import MOST_WINDOW, WINDOW
from lidstone.tuning.newton import Problem, derivatives, repeated
from lidstone.tuning.sizes import sample_size
from lidstone.tuning.usual import held_out_signs
from lidstone.tuning.verdict import LOPSIDED, class_mix_overlap, is_too_bad


class Arrival(NamedTuple):
    """An update's rows, of which only a sample may be scored."""

    fingerprints: Fingerprints
    rows: int
    sizes: Sizes  # of the model, with them


def is_full(model: Model) -> bool:
    assert model.posterior
    changed = model.posterior.changed + model.unsummed
    # A few corrections change a model as much as many ordinary rows.
    windows = WINDOW * (3 if not model.pending and is_too_bad(model.posterior) else 1)
    return changed >= max(min(model.statistics.rows // windows, MOST_WINDOW), 8)


def summed_up(model: Model) -> Model:
    """The model with its pending rows in the window's sums. Nothing is fitted."""
    return with_loss(*take_in_pending(model)) if model.pending else model


def take_in_pending(model: Model) -> tuple[Model, Problem]:
    rows = Pending(*map(np.concatenate, zip(*model.pending, strict=True)))
    prints = Fingerprints.of(rows.fingerprints, rows.groups)
    return _take_in(
        model, rows, Arrival(prints, len(rows.y), model.statistics.sizes), left_out=False
    )


def take_in_sample(model: Model, sample: Sample, arrival: Arrival) -> tuple[Model, Problem]:
    """Score a sample of an update, leaving out whatever the counts have of its rows."""
    assert model.posterior
    size, n_jobs = sample_size(model), model.settings.n_jobs
    if counted := model.statistics.rows == arrival.sizes.rows:
        sample = grouped(sample, model.plan, size, arrival.rows, n_jobs).sample
    else:
        sample = with_repeats_apart(sample.thinned(size), model.plan, size)
    if len(sample) > 2 * size:  # it has a row of each of very many classes
        sample = sample.take(sample.first_groups(size // 2))
    times = repeats.times_learned(model, sample.fingerprints)[1]
    left_out = sample.left_out()._replace(
        weights=sample.weights * (counted + times / sample.copies)
    )
    own = left_out if counted else left_out._replace(groups=None) if times.any() else None
    evidence = evidence_of(model.statistics, sample.rows, own, model.scorer.alpha, n_jobs)
    if len(new := np.flatnonzero(times == 0)) and _is_fair(model, sample):
        scores = problem_of(
            model, evidence[new], sample.y[new], sample.weights[new], arrival.sizes.mix()
        ).scores(model.posterior.parameters(model.head))
        signs = (
            held_out_signs(model, sample, new, scores)
            if counted
            else strangeness(model.statistics, sample.rows[new], scores)
        )
        model = model.replace(
            usual=model.usual.plus(signs, min(2 * arrival.rows / arrival.sizes.rows, 1.0))
        )
    groups = sample.groups * sample.named
    rows = Pending(
        evidence, sample.y, sample.importance() / (1 + times), sample.fingerprints, groups
    )
    return _take_in(model, rows, arrival, left_out=True)


def _is_fair(model: Model, sample: Sample) -> bool:
    """Whether an update's rows can stand for usual ones."""
    mix = np.bincount(sample.y, sample.weights, len(model.classes))
    usual = class_mix_overlap(mix, model.statistics.class_weight) > LOPSIDED
    return len(sample) >= 16 and usual and not model.suggested.among(sample.fingerprints).any()


def _take_in(
    model: Model, rows: Pending, arrival: Arrival, left_out: bool
) -> tuple[Model, Problem]:
    """Note how the new ones among these rows fared, and return the loss of those that may teach."""
    old, sizes = model.posterior, arrival.sizes
    assert old
    new, usable = _sorted_out(model, rows, left_out)
    evidence, y, importance, keys, groups = (array[usable] for array in rows)
    problem = problem_of(model, evidence, y, importance, sizes.mix())
    scores, at = problem.scores(old.parameters(model.head)), new[usable]
    held_out = HeldOut(np.where(groups, groups, keys)[at], y[at], importance[at], scores[at])
    proba = probabilities(scores)
    posterior = old._replace(
        arrived=old.arrived + np.bincount(y, importance, len(old.arrived)),
        surplus=old.surplus + float(importance @ (proba.max(axis=1) - (proba.argmax(axis=1) == y))),
        changed=old.changed + round(arrival.rows * usable.mean()),
    )
    outcomes = held_out.outcomes(old.clock + 1, sizes.rows - arrival.rows // 2)
    model = model.replace(
        posterior=posterior,
        outcomes=model.outcomes.plus(outcomes),
        fingerprints=model.fingerprints.plus(arrival.fingerprints),
        pending=(),
        unsummed=0,
    )
    # A class's first row meets only evidence against it, which would teach the head to doubt all.
    own = np.minimum(importance, 1) * sizes.class_weight.sum() / sizes.rows
    problem = problem._replace(importance=importance * (sizes.class_weight[y] > 1.5 * own))
    # The head is taught against the mix of classes that rows come in, or it would learn that mix.
    mix = posterior.arrived + sizes.mix() * 20 * len(old.arrived)
    return model, problem._replace(offset=problem.offset + np.log(mix / mix.sum() / sizes.mix()))


def _sorted_out(model: Model, rows: Pending, left_out: bool) -> tuple[Array, Array]:
    """The rows that are known to be new, and those whose evidence is as that of new ones."""
    checked, times = repeats.times_learned(model, rows.fingerprints)
    seen, again = times > 0, np.ones(len(times), bool)
    again[np.unique(rows.fingerprints, return_index=True)[1]] = False
    vouched = model.fingerprints.look_up(rows.groups, of_groups=True)[1] > 0
    if model.groups is not None and not rows.groups.all():
        vouched |= rows.groups == 0
        notices.warning(
            "The model was fitted with groups, and these rows have none. They are learned, but "
            f"have no part in its weights or its estimate. Name them with {setting('groups')}."
        )
    if again.any() and not repeats.repeats_are_chance(model):
        vouched |= again
    usable = ~vouched if left_out else ~(vouched | seen)
    if finding := repeats.describe(model, checked.sum(), int(seen.sum())):
        notices.warning(f"{finding} Such rows count again, but have no part in its estimate.")
        usable &= checked
    return checked & usable & ~seen & ~model.suggested.among(rows.fingerprints), usable


def problem_of(model: Model, evidence: Array, y: Ints, importance: Floats, mix: Floats) -> Problem:
    """The rows' loss as a function of the free parameters."""
    assert model.posterior
    evidence, fixed = evidence.astype(np.float32, copy=False), model.head.flat
    fixed[model.posterior.free] = 0
    offset = Problem(evidence, repeated(np.log(mix), len(y)), y, importance).scores(fixed)
    terms = np.ascontiguousarray(evidence[:, :, model.posterior.free])
    return Problem(terms, offset, y, importance)


def loss_of(model: Model, problem: Problem, parameters: Floats) -> Quadratic:
    return Quadratic(*derivatives(problem, parameters, model.settings.n_jobs)[1:])


def with_loss(model: Model, problem: Problem) -> Model:
    old = model.posterior
    assert old
    window = old.window.plus(loss_of(model, problem, old.parameters(model.head)))
    return model.replace(posterior=old._replace(window=window))
