"""Tunes a default model, and estimates how well it will do.

The search is run in trials that each hold some rows out. Those rows' scores say how far each
stage of the search can be trusted, and give the estimate.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lidstone import metrics
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.kernels.threads import in_parallel
from lidstone.model.decisions import log_probabilities
from lidstone.model.head import Head, biases
from lidstone.model.model import Model
from lidstone.model.statistics import Statistics
from lidstone.tuning.copies import without_copies
from lidstone.tuning.newton import Prior, Problem, minimise
from lidstone.tuning.priors import is_text
from lidstone.tuning.sample import Sample
from lidstone.tuning.search import MOST_FREE, Recount
from lidstone.tuning.trial import Trial, Trials

TABLE_ROWS, TEXT_ROWS = 20_000, 10_000
_TEXT_BYTES = 8 << 20  # long texts say more each, and cost more
_EVIDENCE_CELLS = 24_000_000  # rows times classes times terms
_FOLDS, _HELD_OUT = 5, 3600  # folds are run until so many rows have been held out
_EACH, _SUM = 2.0, 4.0  # prior precisions of each stage's share in the blend, and of their sum


class HeldOut(NamedTuple):
    """Scores of rows that the head which gave them had not seen."""

    keys: Array
    y: Array
    importance: Floats
    scores: Floats2

    def estimate(self, statistics: Statistics) -> dict[str, Any]:
        log_proba = log_probabilities(self.scores.copy())
        found = metrics.estimate(self.y, log_proba, self.importance, self.keys)
        return found | {"model_rows": statistics.rows, "model_mix": statistics.mix()}


def sample_size(model: Model) -> int:
    """Rows to tune on. It shrinks with the classes and columns, and never grows with the data."""
    only_text = all(family.few_terms for family in model.counting().values())
    cells = max(len(model.classes) * len(model.weights), 1)
    return max(min(TEXT_ROWS if only_text else TABLE_ROWS, _EVIDENCE_CELLS // cells), 20)


def untuned(model: Model) -> Head:
    """The head of a model that keeps its present weights."""
    minor = [not (is_text(term) or term.default) for term in model.terms()]
    free = np.sort(np.argsort(minor, kind="stable")[:MOST_FREE])
    return Head.at(model.weights, np.zeros(len(model.classes)), free, model.statistics.class_weight)


def tune(model: Model, sample: Sample, recount: Recount | None) -> HeldOut | None:
    """Set the weights, the head and the estimate, from rows that the model has learned.

    With `recount`, which counts interactions on those rows' source, they are chosen anew.
    """
    size, n_jobs = sample_size(model), model.settings.n_jobs
    if written := sum(sample.rows.texts(column).size for column in model.plan.of_kind("text")):
        size = min(size, max(_TEXT_BYTES * len(sample) // written, TEXT_ROWS // 2))
    sample = without_copies(sample.over(model.classes).thinned(size), model.plan.used)
    telling = sample.telling(model.statistics.class_weight)
    if len(np.unique(sample.y)) < 2 or not telling.any():
        model.head = model.head or untuned(model)
        return None
    folds, trials = sample.folds(_FOLDS), Trials(model, sample, recount)
    n_folds = min(math.ceil(_HELD_OUT * _FOLDS / len(sample)), int(folds.max()) + 1)
    # With many classes a trial is dear, and a wider interval is the smaller price.
    cells = len(sample) * len(model.classes) * min(len(model.weights), 32)
    n_folds = max(min(n_folds, _EVIDENCE_CELLS // cells - 1), 1)
    tests = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    if n_folds == 1:  # with rows to spare, the one trial is the result
        results = [trials.run(tests[0], True, n_jobs)]
    else:
        holdings = [tests[0][:0], *tests]
        results = in_parallel(lambda held: trials.run(held, not len(held), 1), holdings, n_jobs)
    test = Problem(*map(np.concatenate, zip(*(r.test for r in results), strict=True)))
    rows = np.concatenate(tests)
    fitting, copies = test._replace(importance=test.importance * telling[rows]), sample.copies()
    _adopt(model, results[0], _blend(fitting, copies) @ results[0].heads)
    # Each half of the held-out rows is scored with a blend fitted on the other half.
    half, scores = sample.groups()[rows] % 2 == 0, np.empty_like(test.offset)
    for part in (half, ~half):
        scores[part] = test.take(part).scores(_blend(fitting.take(~part), copies))
    held_out = HeldOut(sample.keys[rows], test.y, test.importance, scores)
    model.measured = held_out.estimate(model.statistics)
    return held_out


def _blend(problem: Problem, copies: float) -> Floats:
    """How much of each stage's score to take. Their sum falls below 1 if all are overconfident."""
    count = problem.terms.shape[2]
    mean = np.full(count, 1 / count)
    precision = copies * (_EACH * np.eye(count) + _SUM * np.ones((count, count)))
    prior = Prior(mean, precision, np.zeros(count), np.zeros(count))
    return minimise(problem, prior, mean, 1)[0] if len(problem.y) else mean


def _adopt(model: Model, trial: Trial, parameters: Floats) -> None:
    n_classes = len(model.classes)
    weights, bias = np.split(parameters, [len(parameters) - biases(n_classes)])
    model.statistics.families, model.weights = trial.families, weights
    bias = bias if len(bias) else np.zeros(n_classes)
    model.head = Head.at(weights, bias, trial.free, model.statistics.class_weight, trial.curvature)
