"""The rows of two classes in the order of their scores, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from lidstone.evaluation.totals import Floats, ratio

MAX_DISTINCT_SCORES = 2**20


class Ranking:
    """The negative and positive weight at each score. Too many scores are rounded together."""

    def __init__(self) -> None:
        self._parts: list[Floats] = [np.empty((3, 0))]  # scores, negatives, positives
        self._pending = self._dropped_bits = 0

    def add(self, scores: Floats, is_positive: NDArray[np.bool_], weights: Floats) -> None:
        self.extend(np.stack([scores, weights * ~is_positive, weights * is_positive]))

    def extend(self, part: Floats) -> None:
        self._parts.append(part)
        self._pending += part.shape[1]
        if self._pending > MAX_DISTINCT_SCORES:
            self.descending()

    def descending(self) -> Floats:
        """Merge the batches into one column per score, from the highest down."""
        table = np.concatenate(self._parts, axis=1)
        while True:
            # Clearing low bits keeps the order, and rounds early and late batches alike.
            rounded = (table[0].view(np.int64) & (-1 << self._dropped_bits)).view(np.float64)
            scores, index = np.unique(rounded, return_inverse=True)
            table = np.stack([scores, np.bincount(index, table[1]), np.bincount(index, table[2])])
            if len(scores) <= MAX_DISTINCT_SCORES:
                break
            self._dropped_bits = max(32, self._dropped_bits + 1)
        self._parts, self._pending = [table], 0
        return table[:, ::-1]

    def areas(self) -> dict[str, float | None]:
        _, negatives, positives = self.descending()
        found = positives.cumsum()
        ordered_pairs = (negatives * (found - positives / 2)).sum()
        precision = found / (found + negatives.cumsum())
        return {
            "roc_auc": ratio(ordered_pairs, negatives.sum() * positives.sum()),
            "average_precision": ratio((positives * precision).sum(), positives.sum()),
        }
