"""Tunes a default model, and estimates how well it will do.

The whole search is repeated without some rows, which are subtracted from the counts too. Their
scores say how far each stage of the search can be trusted, and give the estimate.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lidstone import metrics
from lidstone.columns.labels import Labels
from lidstone.families.family import Family
from lidstone.families.interactions import Interactions
from lidstone.kernels.arrays import Array, Floats, Floats2, Singles3
from lidstone.kernels.threads import in_parallel
from lidstone.model.decisions import log_probabilities
from lidstone.model.head import Head, biases
from lidstone.model.model import INTERACTIONS, Model
from lidstone.model.statistics import Batch, Statistics
from lidstone.tuning.evidence import evidence_of, repeated
from lidstone.tuning.newton import Prior, Problem, minimise
from lidstone.tuning.priors import is_text
from lidstone.tuning.sample import Sample
from lidstone.tuning.search import MOST_FREE, Recount, Search

TABLE_ROWS, TEXT_ROWS = 20_000, 10_000
_EVIDENCE_CELLS = 24_000_000  # rows times classes times terms
_FOLDS, _HELD_OUT = 5, 3600


class HeldOut(NamedTuple):
    """Scores of rows that the head which gave them had not seen."""

    keys: Array
    y: Array
    importance: Floats
    scores: Floats2

    def estimate(self, model_rows: int) -> dict[str, Any]:
        log_proba = log_probabilities(self.scores.copy())
        found = metrics.estimate(self.y, log_proba, self.importance, self.keys)
        return found | {"model_rows": model_rows}


def sample_size(model: Model) -> int:
    """Rows to tune on. It shrinks with the classes and columns, and never grows with the data."""
    only_text = all(family.few_terms for family in model.counting().values())
    cells = max(len(model.classes) * len(model.weights), 1)
    return max(min(TEXT_ROWS if only_text else TABLE_ROWS, _EVIDENCE_CELLS // cells), 20)


def untuned(model: Model) -> Head:
    """The head of a model that keeps its present weights."""
    terms = model.terms()
    free = np.sort(
        np.argsort([not (is_text(t) or t.default) for t in terms], kind="stable")[:MOST_FREE]
    )
    return Head.at(model.weights, np.zeros(len(model.classes)), free)


def tune(model: Model, sample: Sample, recount: Recount | None) -> HeldOut | None:
    """Set the weights, the head and the estimate, from rows that the model has learned.

    With `recount`, which counts interactions on those rows' source, they are chosen anew.
    """
    sample = sample.over(model.classes).thinned(sample_size(model))
    folds = sample.folds(_FOLDS)
    if len(np.unique(sample.y)) < 2 or folds.max() < 1 or not len(model.weights):
        model.head = model.head or untuned(model)
        return None
    tuner = _Tuner(model, sample, recount)
    n_folds = min(math.ceil(_HELD_OUT * _FOLDS / len(sample)), int(folds.max()) + 1)
    tests = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    # With rows to spare, the one trial is the result. Else a last one sees all of them.
    trials = [*tests, tests[0][:0]] if n_folds > 1 else tests
    results = in_parallel(
        lambda i: tuner.trial(trials[i], i == len(trials) - 1, len(trials) > 1),
        range(len(trials)),
        model.settings.n_jobs,
    )
    search, rows = results[-1][0], np.concatenate(tests)
    offset = np.concatenate(
        [repeated(trial.mix, len(test)) for (trial, _), test in zip(results, tests, strict=False)]
    )
    stages = np.concatenate([scores for _, scores in results[:n_folds]])
    problem = Problem(stages, offset, sample.y[rows], sample.importance()[rows])
    tuner.adopt(search, _blend(problem, search.copies) @ search.heads())
    # Each half of the held-out rows is scored with a blend fitted on the other half.
    half, scores = sample.groups()[rows] % 2 == 0, np.empty_like(offset)
    for part in (half, ~half):
        scores[part] = _rows_of(problem, part).scores(
            _blend(_rows_of(problem, ~part), search.copies)
        )
    held_out = HeldOut(sample.keys[rows], problem.y, problem.importance, scores)
    model.estimate = held_out.estimate(model.statistics.rows)
    return held_out


class _Tuner:
    def __init__(self, model: Model, sample: Sample, recount: Recount | None) -> None:
        self.model, self.sample, self.recount = model, sample, recount
        families = model.counting()
        if recount:
            families.pop(INTERACTIONS, None)
        self.families = families
        self.terms = [term for family in families.values() for term in family.terms()]
        texts = [family for family in families.values() if family.few_terms]
        self.text = self._evidence(texts, sample, True, model.settings.n_jobs)

    def _evidence(
        self, families: Any, sample: Sample, leave_out: bool, n_jobs: int | None
    ) -> Singles3:
        own = sample.own() if leave_out else None
        return evidence_of(
            families, sample.rows, own, len(sample.classes), self.model.alpha, n_jobs
        )

    def _without(self, families: dict[str, Family[Any]], rows: Sample) -> list[Family[Any]]:
        if not len(rows):
            return list(families.values())
        copy = Statistics(rows.classes, families).relabelled(rows.classes)
        copy.subtract(copy.counted(Batch(rows.rows, Labels(rows.classes, rows.y), rows.weights), 1))
        return list(copy.families.values())

    def trial(self, held: Array, final: bool, in_thread: bool) -> tuple[Search, Singles3]:
        """A search without the held rows, and their scores under each of its stages."""
        n_jobs = 1 if in_thread else self.model.settings.n_jobs
        kept = np.setdiff1d(np.arange(len(self.sample)), held)
        train, test = self.sample.take(kept), self.sample.take(held)
        tables = self._without({n: f for n, f in self.families.items() if not f.few_terms}, test)
        evidence = _beside(self.text[kept], self._evidence(tables, train, True, n_jobs))
        search = Search(self.model.plan, train, self.terms, evidence, n_jobs)

        def recount(interactions: Interactions) -> Interactions:
            assert self.recount
            self.interactions = self.recount(interactions)
            return self._without({INTERACTIONS: self.interactions}, test)[0]  # type: ignore[return-value]

        search.fit_shared()
        if tables:
            search.fit_columns()
        if self.recount and len(self.model.plan.of_kind("histogram", "categorical")) > 1:
            search.fit_interactions(recount if final else None)
            tables += [search.interactions] if search.interactions else []
        evidence = _beside(self.text[held], self._evidence(tables, test, False, n_jobs))
        problem = Problem(evidence, np.zeros(evidence.shape[:2]), test.y, test.weights)
        scores = np.stack([problem.scores(head) for head in search.heads()], axis=2)
        search.evidence = search.problem = None  # type: ignore[assignment]
        return search, scores.astype(np.float32)

    def adopt(self, search: Search, parameters: Floats) -> None:
        model, n_classes = self.model, len(self.sample.classes)
        families = self.families | (
            {INTERACTIONS: self.interactions} if search.interactions else {}
        )
        count = len(parameters) - biases(n_classes)
        bias = parameters[count:] if biases(n_classes) else np.zeros(n_classes)
        free = np.append(search.free, np.arange(len(self.terms), count))
        model.statistics.families = families
        model.weights = parameters[:count]
        model.head = Head.at(parameters[:count], bias, free, search.curvature)


def _beside(a: Singles3, b: Singles3) -> Singles3:
    return np.concatenate([a, b], axis=2) if a.shape[2] and b.shape[2] else a if a.shape[2] else b


def _rows_of(problem: Problem, rows: Array) -> Problem:
    return Problem(*(array[rows] for array in problem))


def _blend(problem: Problem, copies: float) -> Floats:
    """How much of each stage's score to take. Their sum falls below 1 if all are overconfident."""
    count = problem.terms.shape[2]
    mean = np.full(count, 1 / count)
    precision = copies * (_EACH * np.eye(count) + _SUM * np.ones((count, count)))
    prior = Prior(mean, precision, np.zeros(count), np.zeros(count))
    return minimise(problem, prior, mean, 1)[0] if len(problem.y) else mean


_EACH, _SUM = 2.0, 8.0
