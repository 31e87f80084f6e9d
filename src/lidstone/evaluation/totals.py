"""How each row fared, and the sums behind the headline metrics."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]

MAX_LOSS = -np.log(1e-15)
_BINS = 15


class Judged(NamedTuple):
    truth: Indices
    decisions: Indices
    weights: Floats
    losses: Floats
    confidence: Floats
    top_hits: Floats  # 1 where the likeliest class is the true one, whatever was decided

    @property
    def hits(self) -> NDArray[np.bool_]:
        return (self.truth >= 0) & (self.truth == self.decisions)  # type: ignore[no-any-return]

    @property
    def bins(self) -> Indices:
        return np.minimum((self.confidence * _BINS).astype(np.intp), _BINS - 1)


def judged(
    truth: Indices, log_proba: Floats, decisions: Indices | None, weights: Floats | None
) -> Judged:
    rows, top = np.arange(len(truth)), log_proba.argmax(axis=1)
    confidence = np.exp(log_proba[rows, top], dtype=np.float64)
    losses = np.clip(-log_proba[rows, truth].astype(np.float64), 0, MAX_LOSS)
    return Judged(
        truth=truth,
        decisions=top if decisions is None else decisions,
        weights=np.ones(len(truth)) if weights is None else np.asarray(weights, np.float64),
        losses=np.where(truth >= 0, losses, 0),
        confidence=confidence,
        top_hits=(top == truth).astype(np.float64),
    )


class Totals:
    """The sums behind the headline metrics, linear in the number of classes."""

    def __init__(self, classes: int) -> None:
        self.rows = self.unknown_labels = 0
        self.weight = self.unsure = self.loss = 0.0
        self.support, self.predicted, self.hits = np.zeros((3, classes))
        self.bins = np.zeros((3, _BINS))  # weight, confidence, top hits

    def add(self, rows: Judged) -> None:
        known, sure = rows.truth >= 0, rows.decisions >= 0
        hit = rows.hits
        self.rows += len(known)
        self.unknown_labels += int((~known).sum())
        self.weight += float(rows.weights.sum())
        self.unsure += float(rows.weights[~sure].sum())
        self.loss += (rows.weights * rows.losses).sum()
        np.add.at(self.support, rows.truth[known], rows.weights[known])
        np.add.at(self.predicted, rows.decisions[sure], rows.weights[sure])
        np.add.at(self.hits, rows.truth[hit], rows.weights[hit])
        terms = rows.weights, rows.weights * rows.confidence, rows.weights * rows.top_hits
        self.bins += [np.bincount(rows.bins, term, _BINS) for term in terms]

    def headline(self) -> dict[str, Any]:
        f1, mentions = self._f1()
        missed = self.weight - self.support.sum() if self.unknown_labels else 0
        weight = self.support.sum() + missed  # summed like the hits, so that all right gives 1
        return {
            "rows": self.rows,
            "accuracy": ratio(self.hits.sum(), weight),
            "baseline": ratio(self.support.max(), weight),
            "macro_f1": ratio(float(f1.sum()), np.count_nonzero(mentions)),
            "log_loss": ratio(self.loss, self.support.sum()),
            "ece": ratio(np.abs(self.bins[2] - self.bins[1]).sum(), self.bins[0].sum()),
        }

    def f1_influence(self, truth: Indices, decisions: Indices) -> Floats:
        """The derivative of macro F1 by each row's share of the weight."""
        f1, mentions = self._f1()
        scale = self.weight / np.count_nonzero(mentions) / np.where(mentions, mentions, np.inf)
        as_truth = (2 * (truth == decisions) - f1[truth]) * scale[truth]
        as_answer = (f1 * scale)[decisions]
        return np.where(truth >= 0, as_truth, 0) - np.where(decisions >= 0, as_answer, 0)

    def _f1(self) -> tuple[Floats, Floats]:
        mentions = self.support + self.predicted
        return 2 * self.hits / np.where(mentions, mentions, np.inf), mentions


def ratio(numerator: float, denominator: float | np.integer[Any]) -> float | None:
    value = float(numerator) / float(denominator) if denominator else np.nan
    return value if np.isfinite(value) else None


def counts(weights: Floats) -> Any:
    """Plain numbers: integers, unless weights made them fractional."""
    return (weights if (weights % 1).any() else weights.astype(np.int64)).tolist()
