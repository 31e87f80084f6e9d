"""Measures how strange held-out rows look, which is what `typicality` ranks new rows among."""

from itertools import chain

import numpy as np

from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.corpus.sample import Sample
from lidstone.families.family import LeftOut
from lidstone.kernels.arrays import Array, Floats2
from lidstone.model.leave_out import leaving_out
from lidstone.model.model import Model
from lidstone.model.statistics import INTERACTIONS, Statistics
from lidstone.model.typicality import MOST_USUAL, Signs, strangeness
from lidstone.tuning.constants import FOLDS


def held_out_signs(model: Model, sample: Sample, at: Array, scores: Floats2) -> Signs:
    """Of some of the learned rows at these places, given their held-out scores."""
    groups, n_jobs = sample.group_numbers, model.settings.n_jobs
    # Rare classes are favoured in a sample, so rows are drawn by their importance.
    luck = np.random.default_rng(0).exponential(size=sample.n_groups)[groups[at]]
    some = np.argsort(luck / sample.importance()[at], kind="stable")[:MOST_USUAL]
    (scored := np.full(len(sample), -1))[at[some]] = some
    wanted = np.flatnonzero(np.isin(groups, groups[at[some]]))  # with their mates

    def work(
        counts: Statistics, rows: Rows, places: Array, own: LeftOut | None, n_jobs: int | None
    ) -> list[tuple[Array, Signs]]:
        def signs(piece: Rows, part: slice) -> tuple[Array, Signs]:
            whose, left_out = wanted[places[known[part]]], own and own.take(known[part])
            return whose, strangeness(counts, piece, scores[scored[whose]], left_out)

        known = np.flatnonzero(scored[wanted[places]] >= 0)
        return map_pieces(signs, rows[known], 1, n_jobs)

    counts, chosen = (
        model.statistics.without_twins().without_families(INTERACTIONS),
        sample.take(wanted),
    )
    found = leaving_out(
        work, counts, chosen.rows, chosen.left_out(), n_jobs if model.plan.texts else 1, FOLDS
    )
    places, parts = zip(*chain.from_iterable(found), strict=True)
    order = np.argsort(groups[np.concatenate(places)], kind="stable")
    return {
        name: np.concatenate([part[name] for part in parts])[order]
        for name in parts[0]
        if all(name in part for part in parts)
    }
