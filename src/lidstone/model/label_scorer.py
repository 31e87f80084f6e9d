"""Scores and explanations of a model with several labels. A score is one label's log-odds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lidstone.columns.pieces import map_pieces
from lidstone.columns.rows import Rows
from lidstone.families.scorer import Contrast, FamilyScorer
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints
from lidstone.model import decisions
from lidstone.model.label_head import LabelHead
from lidstone.model.label_terms import CONSTANTS, RIVAL, LabelTerms
from lidstone.model.scorer import require_rows
from lidstone.model.statistics import Statistics

OTHER_LABELS = "(other labels)"


def log_sigmoid(scores: Floats2) -> Floats2:
    return -np.logaddexp(0, -scores)


def sigmoid(scores: Floats2) -> Floats2:
    return np.exp(log_sigmoid(scores))


# Labels do not share one unit of probability, as classes do.
_APART: dict[Any, Any] = {
    decisions.probabilities: sigmoid,
    decisions.log_probabilities: log_sigmoid,
}


class LabelScorer:
    def __init__(
        self, statistics: Statistics, head: LabelHead, alpha: float, n_jobs: int | None
    ) -> None:
        require_rows(statistics)
        self.terms, self._head, self._n_jobs = LabelTerms(statistics, alpha), head, n_jobs

    def map_scores(self, rows: Rows, finish: Callable[[Floats2], Array]) -> Array:
        finish, weights = _APART.get(finish, finish), self._head.weights

        def work(piece: Rows, _: slice) -> Array:
            return finish(  # type: ignore[no-any-return]
                np.einsum("nlt,lt->nl", self.terms.of(piece), weights) + self.terms.log_odds
            )

        self.terms.statistics.prepare(rows, self._n_jobs)
        pieces = map_pieces(work, rows, max(weights.size // 4, 1), self._n_jobs)
        return np.concatenate(pieces) if pieces else finish(np.empty((0, len(weights))))

    def baselines(self) -> Floats:
        """Each label's score before any evidence."""
        constants = self._head.weights[:, CONSTANTS] * self.terms.constants()
        return self.terms.log_odds + constants.sum(axis=1)

    def contrast(self, rows: Rows, labels: Ints) -> list[Contrast]:
        """Each cell's and word's evidence for one label of each row."""
        terms, every, parts = self.terms, np.arange(len(labels)), []
        weights = self._head.weights[labels][:, terms.groups] * terms.scales
        for family in terms.statistics.families.values():
            own, weights = np.split(weights, [family.slots * len(family.views)], axis=1)
            if (items := family.label_contrast(data := family.read(rows), labels + 1, own)) is None:
                evidence = terms.of_family(family, data)[every, labels] * own
                by_slot = evidence.reshape(len(labels), family.slots, -1).sum(axis=2)
                items = [FamilyScorer(family, own, terms.alpha).cell_items(data, by_slot)]
            parts += items
        rivals = terms.of(rows)[every, labels, RIVAL] * self._head.weights[labels, RIVAL]
        offsets = np.arange(len(labels) + 1)
        return [*parts, Contrast(offsets, rivals, lambda at: (OTHER_LABELS, [None] * len(at)))]
