"""Measures how strange held-out rows look, which is what `typicality` ranks new rows among."""

import math

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.kernels.arrays import Array, Floats2
from lidstone.kernels.threads import in_parallel
from lidstone.model.model import Model
from lidstone.model.statistics import INTERACTIONS
from lidstone.model.typicality import MOST_USUAL, Signs, strangeness
from lidstone.tuning.constants import FOLDS


def held_out_signs(model: Model, sample: Sample, at: Array, scores: Floats2) -> Signs:
    """Of some of the learned rows at these places, given their held-out scores.

    Whole groups are subtracted from the counts, a fifth of the rows at most.
    """
    groups, n_jobs = sample.group_numbers, model.settings.n_jobs
    # Rare classes are favoured in a sample, so rows are drawn by their importance.
    luck = np.random.default_rng(0).exponential(size=sample.n_groups)[groups[at]]
    some = np.argsort(luck / sample.importance()[at], kind="stable")[:MOST_USUAL]
    wanted = np.isin(groups, groups[at[some]])
    counts = model.statistics.without_twins().without_families(INTERACTIONS)
    n_folds = math.ceil(FOLDS * min(sample.weights[wanted].sum() / counts.class_weight.sum(), 1))
    folds = np.unique(groups[wanted], return_inverse=True)[1] % n_folds
    (by_row := np.full(len(sample), -1))[wanted] = folds

    def work(fold: int) -> tuple[Array, Signs]:
        theirs = counts.of_batch(sample.take(np.flatnonzero(by_row == fold)).batch(), 1)
        own = some[by_row[at[some]] == fold]
        return own, strangeness(
            counts.remainder(theirs), sample.rows[at[own]], np.ascontiguousarray(scores[own])
        )

    places, parts = zip(
        *in_parallel(work, np.unique(folds).tolist(), n_jobs if len(some) > 500 else 1), strict=True
    )
    order = np.argsort(groups[at[np.concatenate(places)]], kind="stable")
    return {
        name: np.concatenate([part[name] for part in parts])[order]
        for name in parts[0]
        if all(name in part for part in parts)
    }
