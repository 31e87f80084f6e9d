"""Learning from unlabelled rows. They go into twins of the families, which the head can ignore."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.corpus.corpus import Corpus, Pass
from lidstone.corpus.counting import Counting
from lidstone.corpus.sample import Sample
from lidstone.errors import LidstoneError, notices, setting
from lidstone.evaluation.held_out import HeldOut
from lidstone.kernels.arrays import Array
from lidstone.model.decisions import leads
from lidstone.model.model import Model
from lidstone.model.statistics import CORRELATED, INTERACTIONS, NO_CLASSES, UNLABELLED, Statistics
from lidstone.tuning import constants as c
from lidstone.tuning import self_training, tune
from lidstone.tuning.search import Recount
from lidstone.tuning.self_training import Teacher


class Pool(NamedTuple):
    """The rows of a corpus that have no label."""

    corpus: Corpus
    batch: Batch  # a sample of them
    rows: int

    @classmethod
    def of(cls, corpus: Corpus, model: Model) -> "Pool":
        size = min(c.UNLABELLED_ROWS, c.EVIDENCE_CELLS // len(model.classes))
        drawing = Counting(model.settings, model.plan, Statistics(NO_CLASSES, {}), size)
        drawing.wants_unlabelled = True
        if (sample := (done := corpus.run(drawing)).sample) is None:
            raise LidstoneError(f"There are no unlabelled rows. Leave out {setting('unlabelled')}.")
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
    helps = theirs.log_loss() < (1 - c.UNLABELLED_GAIN) * held.log_loss()
    held = (theirs if helps else held)._replace(importance=_like_the_pool(model, held, pool))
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
    return better.replace(statistics=better.statistics.without_twins()), held, added


def with_twins(statistics: Statistics, added: Statistics) -> Statistics:
    statistics = statistics.with_twins([*added.families])
    for name, family in added.families.items():
        statistics.families[UNLABELLED + name].add(family)
    return statistics


def _like_the_pool(model: Model, held: HeldOut, pool: Pool) -> Array:
    """The held-out rows' importance. If they are far harder than the pool's rows, as those that
    `suggest` picks are, it makes rows of each quarter of the pool's confidence count a quarter.
    """
    ours = leads(held.scores)[:, 1]
    theirs = np.sort(
        model.with_settings(priors=None).scorer.map_scores(pool.batch.rows, leads)[:, 1]
    )
    ranks = np.searchsorted(theirs, ours) / (len(theirs) + 1)
    error = np.sqrt((1 / len(ours) + 1 / len(theirs)) / 12)
    # Held-out rows are scored from fewer counts, so they always rank a little lower.
    if ranks.mean() > 0.45 - c.HARDER * error:
        return held.importance
    quarters = (4 * ranks).astype(int)
    importance = held.importance / np.bincount(quarters, held.importance)[quarters]
    return importance / importance.mean()  # type: ignore[no-any-return]
