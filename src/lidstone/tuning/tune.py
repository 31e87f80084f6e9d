"""Tunes a default model, and estimates how well it will do.

The search for a head is cross-validated as a whole. The held-out scores of its stages are stacked,
which says how far each stage can be trusted, and they give the estimate.
"""

import math

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.evaluation.held_out import HeldOut
from lidstone.kernels.arrays import Floats, Singles3
from lidstone.kernels.threads import in_parallel
from lidstone.model.head import Head, biases
from lidstone.model.model import RENEW, Model
from lidstone.model.posterior import Posterior, Quadratic
from lidstone.tuning import constants as c
from lidstone.tuning.missing import missing_cells
from lidstone.tuning.newton import Prior, Problem, minimise
from lidstone.tuning.online import settled
from lidstone.tuning.search import Recount, mates_of
from lidstone.tuning.trial import Trial, Trials


def untuned(model: Model) -> Model:
    """The model with a posterior that has seen no rows."""
    minor = [not (term.view.own_weight or term.view.default) for term in model.statistics.terms()]
    free = np.sort(np.argsort(minor, kind="stable")[: c.MOST_FREE])
    nothing = Quadratic.flat(len(free) + biases(len(model.classes)))
    note = f"There is no estimate, as there are too few rows or classes to hold any out. {RENEW}"
    posterior = Posterior.start(
        free, nothing, 0, model.statistics.class_weight, model.statistics.rows
    )
    return model.replace(posterior=posterior, estimate_note=note)


def tune(
    model: Model, sample: Sample, recount: Recount | None, given: Singles3 | None = None
) -> tuple[Model, HeldOut | None]:
    """The model with a new head, from rows that it has learned, and held-out scores.

    With `recount`, which counts interactions on those rows' source, they are chosen anew.
    `given` is the held-out evidence of its twins, which leaving a row out cannot give.
    """
    n_jobs = model.settings.n_jobs
    useful = sample.has_classmates(model.statistics.class_weight)
    # Without one of very few vectors, its class's mean is so much noisier that it seems to mislead.
    has_vectors = model.plan.encoder or any(column.cells == "vector" for column in model.plan.used)
    fewest = c.VECTORS_A_CLASS * len(np.unique(sample.y)) if has_vectors else 2
    if len(np.unique(sample.y)) < 2 or sample.n_groups < fewest or not useful.any():
        return model if model.posterior else untuned(model), None
    folds, trials = sample.folds(c.FOLDS), Trials(model, sample, recount, given)
    n_folds = min(math.ceil(c.HELD_OUT_ROWS * c.FOLDS / len(sample)), int(folds.max()) + 1)
    # With many classes a trial is dear, and a wider interval is the smaller price.
    cells = (
        len(sample) * len(model.classes) * min(len(model.statistics.without_twins().terms()), 32)
    )
    n_folds = max(min(n_folds, c.EVIDENCE_CELLS // max(cells, 1) - 1), 1)
    tests = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    if n_folds == 1:  # with rows to spare, the one trial is the result
        results = [trials.run(tests[0], True, n_jobs)]
    elif n_folds == 2 and model.plan.text_like:  # likewise, for a head of few weights
        results = in_parallel(lambda held: trials.run(held, False, 1), tests, n_jobs)
    else:
        holdings = [tests[0][:0], *tests]
        results = in_parallel(lambda held: trials.run(held, not len(held), 1), holdings, n_jobs)
    test = Problem(*map(np.concatenate, zip(*(r.test for r in results), strict=True)))
    rows = np.concatenate(tests)
    fitting = test._replace(importance=test.importance * useful[rows] / mates_of(sample))
    model = _with_head(model, results[0], _stacked(fitting) @ results[0].heads)
    # Each half of the held-out rows is scored with shares that were fitted on the other half.
    half, scores = sample.group_numbers[rows] % 2 == 0, np.empty_like(test.offset)
    for part in (half, ~half):
        scores[part] = test.take(part).scores(_stacked(fitting.take(~part)))
    model = model.replace(head=model.head._replace(missing=missing_cells(model, sample.rows)))
    return model, HeldOut(sample.groups[rows], test.y, test.importance, scores, rows)


def _stacked(problem: Problem) -> Floats:
    """How much of each stage's score to take. Their sum falls below 1 if all are overconfident."""
    count = problem.terms.shape[2]
    mean = np.full(count, 1 / count)
    precision = c.STAGE_PRECISION * np.eye(count) + c.SUM_PRECISION * np.ones((count, count))
    prior = Prior(mean, precision, np.zeros(count), np.zeros(count))
    return minimise(problem, prior, mean, 1)[0] if len(problem.y) else mean


def _with_head(model: Model, trial: Trial, parameters: Floats) -> Model:
    n_classes, statistics = len(model.classes), trial.statistics
    weights, bias = np.split(parameters, [len(parameters) - biases(n_classes)])
    head = Head.default(statistics).with_flat(weights, bias if len(bias) else np.zeros(n_classes))
    loss = Quadratic(np.zeros(len(trial.curvature)), trial.curvature)
    clock = model.posterior.clock + model.posterior.changed if model.posterior else statistics.rows
    posterior = Posterior.start(trial.free, loss, statistics.rows, statistics.class_weight, clock)
    return settled(
        model.replace(statistics=statistics, head=head, posterior=posterior, checkpoints=())
    )
