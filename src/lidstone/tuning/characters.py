"""Decides which short texts are also read by their runs of characters."""

import math
from dataclasses import replace

import numpy as np

from lidstone.columns.column import WORD_RUNS, Column
from lidstone.corpus.sample import Sample
from lidstone.families.text.ngram_set import NgramSet
from lidstone.families.text.views import VIEWS
from lidstone.kernels.arrays import owners_of
from lidstone.model.leave_out import evidence_of
from lidstone.model.plan import Plan
from lidstone.model.settings import Settings
from lidstone.model.statistics import Statistics
from lidstone.tuning import constants as c
from lidstone.tuning.newton import Problem, class_mix, log_loss, minimise, repeated
from lidstone.tuning.priors import TextPrior, prior_for


def with_characters(plan: Plan, settings: Settings, sample: Sample, all_rows: int) -> Plan:
    """The plan, with runs of characters for each text whose left-out rows gain enough by them.

    They cost several times the words. So more rows need a larger gain, which also allows for its
    shrinking as words become known.
    """
    features = settings.char_ngrams, settings.ngram_range, settings.max_features
    chosen = features != (None, None, Settings.max_features)
    if plan.textbook or chosen or not plan.texts or len(sample) < c.FEWEST_FOR_CHARACTERS:
        return plan
    rows = sample.rows.aligned(plan.columns)
    if sum(rows.texts(column).size for column in plan.texts) > c.SHORT_TEXT * len(sample):
        return plan
    sample = _by_commonest_label(sample)
    # With many classes, some stand for all, so that each has rows enough to be told apart.
    some = np.flatnonzero(sample.y % math.ceil(len(sample.classes) / c.CHARACTER_CLASSES) == 0)
    sample = replace(sample, rows=rows).take(some).thinned(c.CHARACTER_ROWS)
    needed, columns = c.CHARACTER_GAIN * math.sqrt(all_rows / c.CHARACTER_ROWS), [*plan.columns]
    for old in plan.texts:
        new = replace(old, characters=WORD_RUNS)
        if (
            old.kind == "text"
            and not old.characters
            and _gain(plan, new, sample, settings.n_jobs) > needed
        ):
            columns[old.position] = new
    return plan if tuple(columns) == plan.columns else replace(plan, columns=tuple(columns))


def _by_commonest_label(sample: Sample) -> Sample:
    """With several labels, one stands for a row's all. Rows with none are a class too."""
    if not (sets := sample.sets):
        return sample
    ranks = np.argsort(np.argsort(np.bincount(sets.codes), kind="stable")).astype(np.int32)
    y = np.zeros(len(sample), np.int32)
    np.maximum.at(y, owners_of(sets.offsets), ranks[sets.codes] + 1)
    classes = np.arange(len(ranks) + 1)
    return replace(sample, y=y, classes=classes, bounds=sample.bounds[0 * classes], sets=None)


def _gain(plan: Plan, column: Column, sample: Sample, n_jobs: int | None) -> float:
    """The share of the words' leave-one-out log loss that the characters take away."""
    classes, y = np.unique(sample.y, return_inverse=True)
    if len(classes) < 2:  # it cannot be told yet, and rows do not return
        return math.inf
    sample = replace(sample, classes=classes, y=y.astype(np.int32), bounds=sample.bounds[classes])
    sample = replace(sample, rows=sample.rows.aligned([column]))  # in pieces that suit characters
    blank = Statistics(classes, {"text": NgramSet([column], len(classes), plan.grams_of(column))})
    counts, importance = blank.of_batch(sample.batch(), n_jobs), sample.importance()
    evidence = evidence_of(counts, sample.rows, sample.left_out(), 1.0, n_jobs)
    mix, terms, losses = class_mix(sample.y, importance, counts.class_weight), counts.terms(), []
    importance *= sample.has_classmates(counts.class_weight)
    for size in (len(terms) - len(VIEWS), len(terms)):
        own = np.ascontiguousarray(evidence[:, :, :size])
        problem = Problem(own, repeated(mix, len(y)), sample.y, importance)
        prior = prior_for(terms[:size], len(classes), TextPrior.of(np.exp(mix), len(y)))
        best = minimise(problem, prior, prior.mean, n_jobs)[0]
        losses.append(log_loss(problem, best) + prior.penalty(best)[0])
    return (losses[0] - losses[1]) / (losses[0] + 10)  # a loss near 0 has nothing to give
