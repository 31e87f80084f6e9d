"""Picks the textbook model's alpha by leave-one-out."""

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.evaluation.held_out import HeldOut
from lidstone.model.decisions import probabilities
from lidstone.model.model import Model

ALPHAS = (1.0, 0.3, 3.0, 0.1, 10.0, 0.03, 0.01, 0.003, 0.001)  # a tie goes to the earlier


def choose_alpha(model: Model, sample: Sample) -> Model:
    """The model with the alpha of the lowest Brier score.

    That score is smoother than accuracy and, unlike log loss, is not ruled by the textbook
    model's overconfident mistakes.
    """

    def brier(alpha: float) -> float:
        errors = probabilities(HeldOut.of(model.with_settings(alpha=alpha), sample).scores)
        errors[np.arange(len(sample)), sample.y] -= 1
        return round(float(np.average((errors**2).sum(axis=1), weights=sample.importance())), 9)

    return model.replace(head=model.head._replace(alpha=min(ALPHAS, key=brier)))
