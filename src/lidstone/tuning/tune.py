"""Tunes a default model, and estimates how well it will do.

The search for a head is cross-validated as a whole. The held-out scores of its stages are stacked,
which says how far each stage can be trusted, and they give the estimate.
"""

import math

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.evaluation.held_out import HeldOut
from lidstone.kernels.arrays import Floats
from lidstone.kernels.threads import in_parallel
from lidstone.model.head import Head, Posterior, biases
from lidstone.model.model import Model
from lidstone.tuning import constants as c
from lidstone.tuning.copies import without_copies
from lidstone.tuning.newton import Prior, Problem, minimise
from lidstone.tuning.search import Recount
from lidstone.tuning.trial import Trial, Trials


def sample_size(model: Model) -> int:
    """Rows to tune on. It shrinks with the classes and columns, and never grows with the data."""
    most = c.TEXT_ROWS if model.plan.only_text else c.TABLE_ROWS
    return max(min(most, c.EVIDENCE_CELLS // max(len(model.classes) * len(model.head.flat), 1)), 20)


def untuned(model: Model) -> Model:
    """The model with its present weights, no biases, and a posterior that has seen no rows."""
    minor = [not (term.view.of_text or term.view.default) for term in model.statistics.terms()]
    free = np.sort(np.argsort(minor, kind="stable")[: c.MOST_FREE])
    head = model.head._replace(bias=np.zeros(len(model.classes)))
    return model.replace(
        head=head, posterior=Posterior.at(head, free, model.statistics.class_weight)
    )


def tune(model: Model, sample: Sample, recount: Recount | None) -> tuple[Model, HeldOut | None]:
    """The model with a head and an estimate, from rows that it has learned.

    With `recount`, which counts interactions on those rows' source, they are chosen anew.
    """
    size, n_jobs = sample_size(model), model.settings.n_jobs
    if written := sum(sample.rows.texts(column).size for column in model.plan.texts):
        size = min(size, max(c.TEXT_BYTES * len(sample) // written, c.TEXT_ROWS // 2))
    sample = without_copies(sample.for_classes(model.classes).thinned(size), model.plan)
    useful = sample.has_classmates(model.statistics.class_weight)
    if len(np.unique(sample.y)) < 2 or not useful.any():
        return model if model.posterior else untuned(model), None
    folds, trials = sample.folds(c.FOLDS), Trials(model, sample, recount)
    n_folds = min(math.ceil(c.HELD_OUT_ROWS * c.FOLDS / len(sample)), int(folds.max()) + 1)
    # With many classes a trial is dear, and a wider interval is the smaller price.
    cells = len(sample) * len(model.classes) * min(len(model.head.flat), 32)
    n_folds = max(min(n_folds, c.EVIDENCE_CELLS // max(cells, 1) - 1), 1)
    tests = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    if n_folds == 1:  # with rows to spare, the one trial is the result
        results = [trials.run(tests[0], True, n_jobs)]
    else:
        holdings = [tests[0][:0], *tests]
        results = in_parallel(lambda held: trials.run(held, not len(held), 1), holdings, n_jobs)
    test = Problem(*map(np.concatenate, zip(*(r.test for r in results), strict=True)))
    rows = np.concatenate(tests)
    fitting, copies = test._replace(importance=test.importance * useful[rows]), sample.copies()
    model = _with_head(model, results[0], _stacked(fitting, copies) @ results[0].heads)
    # Each half of the held-out rows is scored with shares that were fitted on the other half.
    half, scores = sample.groups()[rows] % 2 == 0, np.empty_like(test.offset)
    for part in (half, ~half):
        scores[part] = test.take(part).scores(_stacked(fitting.take(~part), copies))
    held_out = HeldOut(sample.keys[rows], test.y, test.importance, scores)
    return model.replace(last_estimate=held_out.estimate(model.statistics.sizes)), held_out


def _stacked(problem: Problem, copies: float) -> Floats:
    """How much of each stage's score to take. Their sum falls below 1 if all are overconfident."""
    count = problem.terms.shape[2]
    mean = np.full(count, 1 / count)
    precision = c.STAGE_PRECISION * np.eye(count) + c.SUM_PRECISION * np.ones((count, count))
    prior = Prior(mean, copies * precision, np.zeros(count), np.zeros(count))
    return minimise(problem, prior, mean, 1)[0] if len(problem.y) else mean


def _with_head(model: Model, trial: Trial, parameters: Floats) -> Model:
    n_classes, statistics = len(model.classes), trial.statistics
    weights, bias = np.split(parameters, [len(parameters) - biases(n_classes)])
    head = Head.default(statistics).with_flat(weights, bias if len(bias) else np.zeros(n_classes))
    posterior = Posterior.at(head, trial.free, statistics.class_weight, trial.curvature)
    return model.replace(statistics=statistics, head=head, posterior=posterior)
