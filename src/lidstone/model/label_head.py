"""The head of a model with several labels: for each, a logistic regression on a few terms."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lidstone.families.counts import reindexed
from lidstone.kernels.arrays import Array, Floats, Floats2, Floats3, Ints, Singles3

BLOCKS = 20  # of held-out rows, whose differences give the estimate its intervals
_UNTUNED_F1 = 0.6  # that a threshold assumes before any row is held out


class LabelRows(NamedTuple):
    """Held-out rows, with none of their cells."""

    terms: Singles3  # by row and label
    log_odds: Floats2  # of the label in the counts that gave them
    truth: Array
    importance: Floats
    blocks: Array

    @classmethod
    def joined(cls, parts: Sequence[LabelRows]) -> LabelRows:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class LabelHead(NamedTuple):
    """All but the weights are sums over held-out rows, so heads fade, merge and go on learning."""

    shared: Floats  # the weights that each label's are drawn towards, and that a new one gets
    weights: Floats2  # by label
    # By label, the loss of the rows so far as a quadratic: w' curvature w / 2 - pull' w.
    curvature: Floats3
    pull: Floats2
    outcomes: Floats3  # by block and label: hits, false alarms, misses and log loss
    rows: Floats  # by block
    model_rows: int = 0  # that the model had learned when those last came

    @classmethod
    def untuned(cls, weights: Floats, labels: int) -> LabelHead:
        size, outcomes = len(weights), np.zeros((BLOCKS, labels, 4))
        loss = np.zeros((labels, size, size)), np.zeros((labels, size))
        return cls(weights, np.tile(weights, (labels, 1)), *loss, outcomes, np.zeros(BLOCKS))

    def relabelled(self, places: Ints, size: int) -> LabelHead:
        """With label l as places[l], or without it if that is -1."""
        own, curvature, pull = (
            reindexed(array, 0, places, size)
            for array in (self.weights - self.shared, self.curvature, self.pull)
        )
        outcomes = reindexed(self.outcomes, 1, places, size)
        return self._replace(
            weights=self.shared + own, curvature=curvature, pull=pull, outcomes=outcomes
        )

    def faded(self, factor: float) -> LabelHead:
        sums: Any = {name: getattr(self, name) * factor for name in self._fields[2:6]}
        return self._replace(**sums)

    @property
    def thresholds(self) -> Floats:
        """F1 is highest when calibrated probabilities are cut at half of it (Lipton and others).

        Each label's F1 is blended with that of all, so micro and macro F1 both gain.
        """
        hits, mentions = _hits_and_mentions(self.outcomes.sum(axis=0))
        overall = (2 * hits.sum() + 10 * _UNTUNED_F1) / (mentions.sum() + 10)
        return ((2 * hits + 2 * overall) / (mentions + 2) + overall) / 4  # type: ignore[no-any-return]

    def estimate(self, model_rows: int) -> dict[str, Any] | None:
        """With 95% intervals, by the jackknife. None once the model has shrunk or grown much."""
        used = self.rows > 0
        if (
            used.sum() < BLOCKS // 2
            or not 0.8 * self.model_rows < model_rows <= 2 * self.model_rows
        ):
            return None
        total, rows = self.outcomes.sum(axis=0), self.rows.sum()
        whole, parts = (
            figures(total, rows),
            figures(total - self.outcomes[used], rows - self.rows[used]),
        )
        intervals = {}
        for name, value in whole.items():
            margin = 2.1 * np.sqrt((used.sum() - 1) * parts[name].var()) + 1 / rows
            highest = np.inf if name == "log_loss" else 1.0
            intervals[name] = np.clip([value - margin, value + margin], 0, highest).tolist()
        found = {name: float(value) for name, value in whole.items()}
        return {"rows": round(rows), **found, "intervals": intervals, "model_rows": self.model_rows}


def outcomes_of(truth: Array, said: Array, scores: Floats2) -> Floats3:
    """By row and label: whether it is a hit, a false alarm or a miss, and its log loss."""
    loss = np.logaddexp(0, np.where(truth, -scores, scores))
    return np.stack([truth & said, ~truth & said, truth & ~said, loss], axis=-1)


def figures(outcomes: Array, rows: Any) -> dict[str, Any]:
    """From sums of `outcomes_of`. Macro F1 is over the labels that some row has or was given."""
    hits, mentions = _hits_and_mentions(outcomes)
    each = 2 * hits / np.where(mentions > 1e-9, mentions, np.inf)
    return {
        "micro_f1": 2 * hits.sum(axis=-1) / np.maximum(mentions.sum(axis=-1), 1e-300),
        "macro_f1": each.sum(axis=-1) / np.maximum((mentions > 1e-9).sum(axis=-1), 1),
        "log_loss": outcomes[..., 3].sum(axis=-1) / rows / max(outcomes.shape[-2], 1),
    }


def _hits_and_mentions(outcomes: Array) -> tuple[Array, Array]:
    return outcomes[..., 0], outcomes[..., 0] + outcomes[..., :3].sum(axis=-1)
