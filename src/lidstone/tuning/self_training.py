"""Classification EM: a model labels unlabelled rows, learns the surest, and labels them again."""

from typing import NamedTuple

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.labels import Labels
from lidstone.corpus.sample import Sample
from lidstone.kernels.arrays import Array, Floats, Floats2, Singles3
from lidstone.kernels.threads import in_parallel
from lidstone.model.decisions import leads
from lidstone.model.head import Head
from lidstone.model.leave_out import evidence_of, without
from lidstone.model.model import Model
from lidstone.model.statistics import Statistics
from lidstone.tuning.constants import FOLDS, SUREST


class Teacher(NamedTuple):
    """What gives unlabelled rows their labels."""

    model: Model
    bars: Floats  # by class: the lead over the runner-up that a row needs

    def labelled(self, batch: Batch, found: Floats2 | None = None) -> Batch:
        """The rows that it is sure enough of. `found` are their `leads`, if known."""
        y, lead = (self.model.scorer.map_scores(batch.rows, leads) if found is None else found).T
        labels = Labels(self.model.classes, y.astype(np.int32))
        return batch._replace(labels=labels).take(np.flatnonzero(lead >= self.bars[labels.codes]))


def last_teacher(model: Model, counts: Statistics, pool: Batch) -> tuple[Teacher, Batch]:
    """From the counts of the labelled rows: the last round's teacher, and what it labelled.

    The head is the default one, since a tuned head suits only counts of the size it was tuned on.
    """
    model = model.with_settings(priors="uniform").replace(head=Head.default(counts), corrections={})
    labelled = None
    for share in SUREST:
        student = model.replace(statistics=_plus(counts, labelled, model.settings.n_jobs))
        found = student.scorer.map_scores(pool.rows, leads)
        teacher = Teacher(student, _bars(found[:, 0], found[:, 1], share, len(counts.classes)))
        labelled = teacher.labelled(pool, found)
    assert labelled
    return teacher, labelled


def held_out_evidence(model: Model, counts: Statistics, sample: Sample, pool: Batch) -> Singles3:
    """Each labelled row's evidence from counts in whose labels its fold had no part."""
    folds, alone = sample.folds(FOLDS), model.with_settings(n_jobs=1)
    evidence = np.empty((len(sample), len(counts.classes), len(counts.terms())), np.float32)

    def work(at: Array) -> None:
        held = sample.take(at)
        rest = without(counts, held.batch())
        both = _plus(rest, last_teacher(alone, rest, pool)[1], 1)
        evidence[at] = evidence_of(both, held.rows, None, model.scorer.alpha, 1)

    in_parallel(work, [np.flatnonzero(folds == f) for f in np.unique(folds)], model.settings.n_jobs)
    return evidence


def _plus(counts: Statistics, batch: Batch | None, n_jobs: int | None) -> Statistics:
    if batch:
        (counts := counts.copy()).count_batch(batch, n_jobs)
    return counts


def _bars(y: Array, lead: Floats, share: float, n_classes: int) -> Floats:
    """For each class, the least lead among the surest share of the rows that were given it."""
    sizes = np.bincount(y.astype(int), minlength=n_classes)
    ranked = np.append(lead[np.lexsort((lead, y))], np.inf)
    bars = np.where(sizes, ranked[sizes.cumsum() - np.ceil(share * sizes).astype(int)], np.inf)
    return np.maximum(bars, 1e-9)  # a tie, as in a text of unknown words, says nothing
