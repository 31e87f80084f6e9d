"""Keeps the head right as rows come and go: an online Laplace approximation, with forgetting.

When a window closes, the head moves to the least loss of all the rows that have taught it. For
rows that could not, such as a run of one class, the counts stand in.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.evaluation.held_out import followed
from lidstone.families.interactions import INTERACTION
from lidstone.kernels.arrays import Array, Floats
from lidstone.model.estimate import Outcomes
from lidstone.model.fingerprints import Fingerprints
from lidstone.model.head import biases
from lidstone.model.model import Model
from lidstone.model.posterior import Posterior, Quadratic
from lidstone.model.statistics import Sizes
from lidstone.tuning import stand_ins, window
from lidstone.tuning.missing import missing_cells
from lidstone.tuning.newton import Prior, Problem, minimise
from lidstone.tuning.priors import TextPrior, prior_for
from lidstone.tuning.verdict import LOPSIDED, class_mix_overlap, verdict_on
from lidstone.tuning.window import Arrival, loss_of


def caught_up(model: Model) -> Model:
    """The model with a head and an estimate that its pending rows have had a part in."""
    model, problem = window.take_in_pending(model) if model.pending else (model, None)
    return stepped(model, problem, model.statistics.sizes)


def with_rows(model: Model, sample: Sample, arrival: Arrival) -> Model:
    """Take in a sample of an update. If the counts have it already, the window closes."""
    model, problem = window.take_in_sample(model, sample, arrival)
    if model.statistics.rows == arrival.sizes.rows or window.is_full(model):
        return stepped(model, problem, arrival.sizes)
    return window.with_loss(model, problem)


def before_update(model: Model, added: Floats, sizes: Sizes) -> Model:
    """Notes where the biases lie, if so much weight by class is about to make them drift."""
    old = model.posterior
    lopsided = old and class_mix_overlap(added, sizes.class_weight) < LOPSIDED
    if old and lopsided and stand_ins.can_centre(model, 1 - old.taught / model.statistics.rows):
        return _recentred(model, old.offsets)
    return model


def merged(model: Model, parts: list[Model], rows: Floats) -> Model:
    """For a model with the counts of all these parts: their mean head, moved to suit the whole."""
    largest, sizes, shares = model.posterior, model.statistics.sizes, rows / rows.sum()
    assert largest
    weights = shares @ [part.head.flat for part in parts]
    head = model.head.with_flat(weights, shares @ [part.head.bias for part in parts])
    terms, classes = (np.arange(len(a), dtype=np.int32) for a in (weights, head.bias))
    loss, outcomes = Quadratic.flat(len(largest.earlier.slope)), Outcomes.none()
    taught, then = 0.0, np.zeros(len(classes))
    for part, share in zip(parts, shares, strict=True):
        assert part.posterior
        own = part.posterior.reindexed(terms, largest.free, classes, len(classes))
        loss = loss.plus(own.earlier.moved(own.parameters(head) - own.parameters(part.head)), share)
        taught += share * own.taught
        then += share * own.class_weight * _retention(own.class_weight, sizes) / _size(own, sizes)
        # To a part's outcomes, the other parts are rows that came later.
        since = own.clock + own.changed - part.outcomes.clock + round(rows.sum() * (1 - share))
        outcomes = outcomes.plus(part.outcomes._replace(clock=sizes.rows - since))
    model = model.replace(
        head=head,
        posterior=Posterior.start(largest.free, loss, taught, then, sizes.rows),
        outcomes=outcomes,
        fingerprints=reduce(Fingerprints.plus, (part.fingerprints for part in parts)),
    )
    return stepped(model, None, sizes) if sizes.rows else model


def _size(posterior: Posterior, sizes: Sizes) -> float:
    return max(float(posterior.class_weight.sum() / (sizes.class_weight.sum() or 1)), 1e-9)


def stepped(
    model: Model, problem: Problem | None, sizes: Sizes, made_up: Sequence[Problem] = ()
) -> Model:
    """Close the window: a new head and estimate. `problem` has rows that are not in its sums."""
    old = model.posterior
    assert old
    verdict, clock = verdict_on(model, sizes), old.clock + old.changed
    # The best weights drift as the counts change, so what older rows said fades.
    kept = min(_retention(old.class_weight, sizes), max(1 - old.changed / sizes.rows, 0.0))
    loss = old.earlier.scaled(kept).plus(old.window, verdict.worth)
    taught = min(kept * old.taught + verdict.worth * old.changed, sizes.rows)
    posterior = Posterior.start(old.free, loss, taught, sizes.class_weight, clock + 1)
    counting = verdict.fair | (model.outcomes.clock <= old.clock)
    outcomes = model.outcomes._replace(weight=model.outcomes.weight * counting)
    model, untaught = model.replace(posterior=posterior, outcomes=outcomes), 1 - taught / sizes.rows
    # Biases that have begun to follow a drift go on, since they would not suit other weights.
    if verdict.lopsided and (len(old.offsets) or stand_ins.can_centre(model, untaught)):
        model = _recentred(model, old.offsets)
    else:
        rows = [problem._replace(importance=problem.importance * verdict.worth)] if problem else []
        model = _fitted(model, [*rows, *made_up], untaught, sizes)
    return model if model.refined and model.estimate else followed(model, sizes, clock)


def _recentred(model: Model, offsets: Floats) -> Model:
    """With biases that have drifted as far as the counts have, since the last such window."""
    assert model.posterior
    centred = stand_ins.centred_bias(model)
    offsets = offsets if len(offsets) else model.head.bias - centred
    head, posterior = model.head._replace(bias=centred + offsets), model.posterior
    return model.replace(head=head, posterior=posterior._replace(offsets=offsets))


def _fitted(model: Model, rows: list[Problem], untaught: float, sizes: Sizes) -> Model:
    """With the head of least loss, and with these rows among those that have taught it."""
    old = model.posterior
    assert old
    pull, made_up = stand_ins.typical_head(model, untaught), stand_ins.made_up_rows(model, untaught)
    parameters = _best(model, old.earlier.plus(pull), rows + made_up, sizes)
    loss = old.earlier.moved(parameters - old.parameters(model.head))
    for problem in rows:
        loss = loss.plus(loss_of(model, problem, parameters))
    return _with_parameters(model.replace(posterior=old._replace(earlier=loss)), parameters)


def _with_parameters(model: Model, parameters: Floats) -> Model:
    assert model.posterior
    weights, bias, count = model.head.flat, model.head.bias, len(model.posterior.free)
    weights[model.posterior.free] = parameters[:count]
    head = model.head.with_flat(weights, parameters[count:] if biases(len(bias)) else bias)
    return model.replace(head=head._replace(missing=missing_cells(model.replace(head=head))))


def _best(model: Model, loss: Quadratic, problems: list[Problem], sizes: Sizes) -> Floats:
    """The parameters of least loss under the prior."""
    assert model.posterior
    then = model.posterior.parameters(model.head)
    if not len(then):
        return then
    shape = 0, len(model.classes)
    terms = np.zeros((*shape, len(model.posterior.free)), np.float32)
    nothing = Problem(terms, np.zeros(shape), np.zeros(0, np.int32), np.zeros(0))
    problem = Problem(*map(np.concatenate, zip(nothing, *problems, strict=True)))
    prior = _prior(model, loss.curvature + loss_of(model, problem, then).curvature, sizes)
    # A quadratic around `then`, plus the prior, is another such prior.
    pull = prior.penalty(then)[1]
    whole = Prior(then, prior.precision + loss.curvature, pull + loss.slope, prior.lowest)
    return minimise(problem, whole, np.maximum(then, prior.lowest), model.settings.n_jobs)[0]


def _prior(model: Model, curvature: Array, sizes: Sizes) -> Prior:
    assert model.posterior
    every = model.statistics.terms()
    terms = [every[t] for t in model.posterior.free]
    # Without a typical head to lean on, text views get only the freedom that rows have earned.
    rows = sizes.rows if stand_ins.is_one_text(model) else model.posterior.taught
    prior = prior_for(terms, len(sizes.class_weight), TextPrior.of(sizes.mix(), rows))
    # There are many crosses to choose from, so each must beat its own standard error.
    crosses = np.flatnonzero([term.view == INTERACTION for term in terms])
    prior.price[crosses] = np.sqrt(1 + curvature.diagonal()[crosses])
    return prior


def settled(model: Model) -> Model:
    """The model with a loss whose minimum, under the prior, is its present head."""
    old = model.posterior
    assert old
    prior = _prior(model, old.earlier.curvature, model.statistics.sizes)
    earlier = old.earlier._replace(slope=-prior.penalty(old.parameters(model.head))[1])
    return model.replace(posterior=old._replace(earlier=earlier))


def _retention(then: Floats, sizes: Sizes) -> float:
    """The share of a class's rows now that it had then, as a geometric mean over the classes."""
    little = 0.1 * sizes.class_weight.sum() / max(sizes.rows, 1)
    shares = np.minimum((then + little) / (sizes.class_weight + little), 1)
    return float(np.exp(np.log(shares).mean()))
