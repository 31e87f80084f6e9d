"""From the scores of held-out rows to an estimate."""

from typing import NamedTuple

import numpy as np

from lidstone.corpus.sample import Sample
from lidstone.evaluation import metrics
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.model.decisions import log_probabilities
from lidstone.model.estimate import Estimate
from lidstone.model.leave_out import left_out_scores
from lidstone.model.model import Model
from lidstone.model.statistics import Sizes


class HeldOut(NamedTuple):
    """Scores of rows that had no part in the counts or the head that gave them."""

    keys: Array  # rows with one key are copies, and count as one observation
    y: Array
    importance: Floats
    scores: Floats2

    @classmethod
    def of(cls, model: Model, sample: Sample) -> "HeldOut":
        """Learned rows, by leave-one-out. That is fair if the head was not fitted to them."""
        scores = left_out_scores(model, sample.rows, sample.left_out())
        return cls(sample.keys, sample.y, sample.importance(), scores)

    def estimate(self, sizes: Sizes) -> Estimate:
        log_proba = log_probabilities(self.scores.copy())
        figures = metrics.estimate(self.y, log_proba, self.importance, self.keys)
        return Estimate(
            **figures, model_rows=sizes.rows, model_mix=np.round(sizes.mix(), 3).tolist()
        )
