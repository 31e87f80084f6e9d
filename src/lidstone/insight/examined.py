"""The bounded sample that diagnostics work on, with its honest scores."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lidstone.columns.pieces import rows_from
from lidstone.columns.rows import Rows
from lidstone.corpus.corpus import Corpus
from lidstone.corpus.counting import Counting
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError
from lidstone.evaluation.held_out import HeldOut
from lidstone.grouping.groups import grouped
from lidstone.kernels.arrays import Floats, Floats2
from lidstone.model.decisions import log_probabilities
from lidstone.model.leave_out import has_learned
from lidstone.model.model import Model
from lidstone.model.scorer import require_rows
from lidstone.model.statistics import Statistics
from lidstone.tuning.sizes import sample_size


class Examined(NamedTuple):
    sample: Sample  # over the model's classes, with its columns
    whole: Rows  # the same rows as they were given, with ignored columns too
    total: int  # rows that the sample was drawn from
    learned: bool
    log_proba: Floats2  # leave-one-out, if the rows were learned


def examine(model: Model, corpus: Corpus, job: str = "diagnose") -> Examined:
    """Sample the rows that have one of the model's labels, and score them."""
    require_rows(model.statistics)
    model.plan.require_one_label("Diagnosing")
    blank, classes = Statistics(model.classes, {}), model.classes
    done = corpus.run(
        Counting(model.settings, model.plan, blank, sample_size(model), True, classes)
    )
    if done.sample is None:
        raise LidstoneError(f"There are no rows to {job}: none has one of the model's labels.")
    whole, (class_weight, total) = done.sample.rows, done.statistics.sizes
    sample = replace(done.sample.for_classes(classes), rows=whole.aligned(model.plan.columns))
    with rows_from(0, sample.numbers):
        learned = _is_learned(model, sample, class_weight)
    if learned or not model.plan.text_like:
        numbers, size = sample.numbers, sample_size(model)
        sample = grouped(sample, model.plan, size, total, model.settings.n_jobs).sample
        whole = whole[np.argsort(numbers)[np.searchsorted(np.sort(numbers), sample.numbers)]]
    # The rows are scored at their own mix of classes, whatever priors were set for use.
    if learned:
        log_proba = log_probabilities(HeldOut.of(model.with_settings(priors=None), sample).scores)
    else:
        if model.settings.priors is not None:  # one row more leaves no class impossible
            mix = done.statistics.sizes.mix() * total + 1 / len(classes)
            model = model.with_settings(priors=(mix / mix.sum()).tolist())
        log_proba = model.apply(sample.rows, log_probabilities)
    return Examined(sample, whole, total, learned, log_proba)


def _is_learned(model: Model, sample: Sample, class_weight: Floats) -> bool:
    """Whether the model has learned these rows. Only then can each be left out of its counts.

    A few new rows of a table may well fit within the counts, so it takes the whole of them to
    tell. New texts always bring a word that their class never had, unless words were pruned.
    """
    statistics, families = model.statistics, model.statistics.primary.values()
    worded = any(
        family.views[0].own_weight
        and family.columns[0].cells != "vector"
        and not family.lost_counts()
        for family in families
    )
    whole = np.allclose(class_weight, statistics.class_weight, rtol=1e-9, atol=0)
    return has_learned(statistics, sample.batch(), model.settings.n_jobs) and (whole or worded)
