"""Picks the textbook model's alpha by leave-one-out, and gives any model's leave-one-out scores."""

from collections.abc import Sequence

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.families.family import Own
from lidstone.kernels.arrays import Floats2
from lidstone.model.decisions import log_probabilities
from lidstone.model.model import Model
from lidstone.model.statistics import LEAST_ALPHA, map_pieces
from lidstone.tuning.sample import Sample
from lidstone.tuning.tune import HeldOut, sample_size

ALPHAS = (1.0, 0.3, 3.0, 0.1, 10.0, 0.03, 0.01, 0.003, 0.001)  # a tie goes to the earlier


def left_out_scores(model: Model, rows: Rows, own: Own, alpha: float | None = None) -> Floats2:
    """The scores that rows which the model has learned would get if each had not been."""
    scores = np.tile(model.baseline(), (len(rows), 1))
    alpha = max(model.alpha if alpha is None else alpha, LEAST_ALPHA)

    def work(piece: Rows, part: slice) -> None:
        for family in model.counting().values():
            evidence = family.evidence(family.read(piece), alpha, own.take(part))
            scores[part] += np.einsum("nkt,t->nk", evidence, family.weights)

    map_pieces(
        work, rows, max(len(model.classes) * len(model.weights) // 16, 1), model.settings.n_jobs
    )
    return scores


def held_out(model: Model, sample: Sample, alpha: float | None = None) -> HeldOut:
    scores = left_out_scores(model, sample.rows, sample.own(), alpha)
    return HeldOut(sample.keys, sample.y, sample.importance(), scores)


def choose_alpha(model: Model, sample: Sample, alphas: Sequence[float] = ALPHAS) -> None:
    """The alpha of the lowest Brier score: smoother than accuracy, and unlike log loss, not ruled
    by the textbook model's overconfident mistakes."""
    sample = sample.over(model.classes).thinned(min(sample_size(model), 5000))

    def brier(alpha: float) -> float:
        errors = np.exp(log_probabilities(held_out(model, sample, alpha).scores))
        errors[np.arange(len(sample)), sample.y] -= 1
        return round(float(np.average((errors**2).sum(axis=1), weights=sample.importance())), 9)

    model.chosen_alpha = min(alphas, key=brier)
    model.measured = held_out(model, sample).estimate(model.statistics)
