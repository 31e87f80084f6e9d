"""Learning from unlabelled rows. They go into twins of the families, which the head can ignore."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.corpus.corpus import Corpus, Pass
from lidstone.corpus.counting import Counting
from lidstone.corpus.keys import row_keys
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError, notices
from lidstone.evaluation.held_out import HeldOut
from lidstone.kernels.arrays import Array
from lidstone.model import repeats
from lidstone.model.decisions import leads
from lidstone.model.model import Model
from lidstone.model.statistics import CORRELATED, INTERACTIONS, NO_CLASSES, UNLABELLED, Statistics
from lidstone.tuning import constants as c
from lidstone.tuning import self_training, tune
from lidstone.tuning.search import Recount
from lidstone.tuning.self_training import Teacher
from lidstone.tuning.verdict import LOPSIDED, class_mix_overlap

_REWEIGHTED = (
    "The estimate is for rows like the unlabelled ones, which are easier than the labelled."
)


class Pool(NamedTuple):
    """The rows of a corpus that have no label."""

    corpus: Corpus
    batch: Batch  # a sample of them
    rows: int

    @classmethod
    def of(cls, corpus: Corpus, model: Model) -> Pool:
        size = min(c.UNLABELLED_ROWS, c.EVIDENCE_CELLS // len(model.classes))
        drawing = Counting(model.settings, model.plan, Statistics(NO_CLASSES, {}), size)
        drawing.wants_unlabelled = True
        if (sample := (done := corpus.run(drawing)).sample) is None:
            raise LidstoneError("There are no unlabelled rows. Give some, or train without them.")
        batch = sample.batch()._replace(weights=c.UNLABELLED_WEIGHT * sample.importance())
        return cls(corpus, batch, done.statistics.rows)


@dataclass
class _Labelling(Pass):
    """Counts every unlabelled row under the label that a teacher gives it."""

    teacher: Teacher
    statistics: Statistics
    weight: float
    wants_unlabelled = True

    def take(self, batch: Batch, numbers: Array) -> None:
        model = self.teacher.model
        rows, weights = batch.rows.aligned(model.plan.columns), np.full(len(numbers), self.weight)
        if len((batch := self.teacher.labelled(Batch(rows, batch.labels, weights))).rows):
            self.statistics.count_batch(batch, model.settings.n_jobs)

    def merge(self, other: Self) -> None:
        self.statistics.add(other.statistics)


def self_taught(
    model: Model, held: HeldOut, sample: Sample, pool: Pool, recount: Recount | None
) -> tuple[Model, HeldOut, Statistics | None]:
    """A tuned model, tuned again with twins if its held-out rows gain; and what those added."""
    counts = model.statistics.without_families(CORRELATED, INTERACTIONS)
    counts.prepare(pool.batch.rows, model.settings.n_jobs)
    evidence = self_training.held_out_evidence(model, counts, sample, pool.batch)
    twins = model.with_terms(model.statistics.with_twins([*counts.families]), c.MOST_LEARNING)
    better, theirs = tune.tune(twins, sample, recount, evidence)
    assert theirs
    needed = c.UNLABELLED_GAIN * held.log_loss() + c.UNLABELLED_NATS / len(held.y)
    helps = held.log_loss() - theirs.log_loss() > needed
    importance, held = _like_the_pool(model, held, pool), theirs if helps else held
    if importance is not None:
        held = held._replace(importance=importance, note=_REWEIGHTED)
    if not helps:
        notices.warning("The unlabelled rows did not help on held-out rows, so they are not used.")
        return model, held, None
    # However many there are, together they weigh what the sample that the head was tuned with did.
    scale = len(pool.batch.rows) / pool.rows
    teacher = self_training.last_teacher(model, counts, pool.batch)[0]
    blank = _Labelling(teacher, counts.blank(counts.classes), c.UNLABELLED_WEIGHT * scale)
    added = pool.corpus.run(blank).statistics
    for family in added.families.values():
        family.rows = round(family.rows * scale)
    # The twins are made last, from the counts of all rows: these may be only the sample's.
    return better.replace(statistics=better.statistics.without_twins()), held, added


def with_unlabelled(statistics: Statistics, added: Statistics) -> Statistics:
    statistics = statistics.with_twins([*added.families])
    for name, family in added.families.items():
        statistics.families[UNLABELLED + name].add(family)
    return statistics


def _like_the_pool(model: Model, held: HeldOut, pool: Pool) -> Array | None:
    """If the held-out rows are far harder than the pool's, as those that `suggest` picks are: an
    importance under which rows in each quarter of the pool's confidence count a quarter.
    """
    rows = pool.batch.rows
    new = rows[np.flatnonzero(repeats.times_learned(model, row_keys(rows, model.plan))[1] == 0)]
    said, theirs = model.with_settings(priors=None).scorer.map_scores(new, leads).T
    mix = np.bincount(said.astype(int), minlength=len(model.classes))
    if not len(new) or class_mix_overlap(mix, model.statistics.class_weight) < LOPSIDED:
        return None
    ranks = np.searchsorted(np.sort(theirs), leads(held.scores)[:, 1]) / (len(new) + 1)
    error = np.sqrt((1 / len(ranks) + 1 / len(new)) / 12)
    # Held-out rows are scored from fewer counts, so they always rank a little lower.
    if ranks.mean() > 0.45 - c.HARDER * error:
        return None
    quarters = (4 * ranks).astype(int)
    importance: Array = held.importance / np.bincount(quarters, held.importance)[quarters]
    return importance / float(importance.mean())
