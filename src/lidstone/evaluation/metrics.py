"""How good predictions are, accumulated batch by batch in bounded memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]

MAX_CONFUSION_CLASSES = 1000
MAX_DISTINCT_SCORES = 2**20
_BINS = 15
_MAX_LOSS = -np.log(1e-15)
_Z = 1.959963984540054  # 95% of a normal distribution lies within this many deviations


class Scorecard:
    """Metrics over any number of batches.

    `costs` is indexed [true, predicted]. `positive` is the index of the class that the
    two-class metrics look for, by default the second.
    """

    def __init__(
        self, classes: Sequence[object], costs: Floats | None = None, positive: int | None = None
    ) -> None:
        self.classes = [c.item() if isinstance(c, np.generic) else c for c in classes]
        self.costs = costs
        self.positive = 1 if positive is None else positive
        size = len(self.classes)
        self._totals = _Totals(size)
        self._confusion = np.zeros((size, size)) if size <= MAX_CONFUSION_CLASSES else None
        self._ranking = _Ranking()
        self._cost = self._costed_weight = 0.0
        self._factors: Floats | None = None

    def reweight(self, prior: Floats, class_weight: Floats) -> None:
        """Let rows to come, whose classes weigh this much, count as if mixed as in `prior`.

        The classes that occur share their total weight in the prior's proportions.
        """
        wanted = np.where(class_weight > 0, prior, 0)
        if wanted.any():
            wanted = wanted * class_weight.sum() / wanted.sum()
            self._factors = wanted / np.where(class_weight > 0, class_weight, 1)

    @property
    def reweighted(self) -> bool:
        return self._factors is not None

    def weighted(self, truth: Indices, weights: Floats | None) -> Floats:
        """What each row counts for on this card."""
        weights = np.ones(len(truth)) if weights is None else weights
        return weights if self._factors is None else weights * np.append(self._factors, 1)[truth]

    def add(
        self,
        truth: Indices,
        log_proba: Floats,
        decisions: Indices | None = None,
        weights: Floats | None = None,
    ) -> None:
        """Score a batch. -1 is an unknown label in `truth`, and "unsure" in `decisions`."""
        rows = judged(truth, log_proba, decisions, self.weighted(truth, weights))
        self._totals.add(rows)
        known = rows.truth >= 0
        decided = known & (rows.decisions >= 0)
        cells, weight = (rows.truth[decided], rows.decisions[decided]), rows.weights[decided]
        if self._confusion is not None:
            np.add.at(self._confusion, cells, weight)
        if self.costs is not None:
            self._cost += (self.costs[cells] * weight).sum()
            self._costed_weight += weight.sum()
        if len(self.classes) == 2:
            # Log-odds still rank the rows whose probabilities round to 0 or 1.
            odds = np.subtract(
                log_proba[:, self.positive], log_proba[:, 1 - self.positive], dtype=np.float64
            )
            keep = known & (rows.weights > 0)
            self._ranking.add(odds[keep], rows.truth[keep] == self.positive, rows.weights[keep])

    def merge(self, other: "Scorecard") -> None:
        """Add the rows of a card that began as this one did."""
        for name, total in vars(other._totals).items():
            setattr(self._totals, name, getattr(self._totals, name) + total)
        if self._confusion is not None and other._confusion is not None:
            self._confusion += other._confusion
        self._cost += other._cost
        self._costed_weight += other._costed_weight
        self._ranking.extend(other._ranking.descending())

    def accuracy(self) -> float | None:
        return self._totals.headline()["accuracy"]  # type: ignore[no-any-return]

    def summary(self) -> dict[str, Any]:
        """Every metric as plain values, with None for those that are undefined."""
        totals = self._totals
        per_class = [
            {
                "label": label,
                "precision": _ratio(hits, predicted),
                "recall": _ratio(hits, support),
                "f1": _ratio(2 * hits, support + predicted),
                "support": _counts(support),
            }
            for label, hits, support, predicted in zip(
                self.classes, totals.hits, totals.support, totals.predicted, strict=True
            )
        ]
        reliability = [
            {"confidence": _ratio(sure, rows), "accuracy": _ratio(hit, rows), "rows": _counts(rows)}
            for rows, sure, hit in totals.bins.T
            if rows
        ]
        summary = totals.headline() | {
            "unknown_labels": totals.unknown_labels,
            "per_class": per_class,
            "confusion": None if self._confusion is None else _counts(self._confusion),
            "reliability": reliability,
        }
        if self._factors is not None:
            summary["reweighted"] = self._factors.tolist()
        if totals.unsure:
            summary["unsure"] = _ratio(totals.unsure, totals.weight)
            summary["accuracy_when_sure"] = _ratio(totals.hits.sum(), totals.predicted.sum())
        if self.costs is not None:
            summary["expected_cost"] = _ratio(self._cost, self._costed_weight)
        if len(self.classes) == 2:
            positive, negative = per_class[self.positive], per_class[1 - self.positive]
            summary |= {"positive": positive["label"], **self._ranking.areas()}
            summary |= {"sensitivity": positive["recall"], "specificity": negative["recall"]}
            summary |= {"ppv": positive["precision"], "npv": negative["precision"]}
        return summary

    def curve(self) -> tuple[Floats, Floats, Floats]:
        """Falling probability thresholds, with the false and true positives at or above each."""
        odds, negatives, positives = self._ranking.descending()
        return np.exp(-np.logaddexp(0, -odds)), negatives.cumsum(), positives.cumsum()


def estimate(
    truth: Indices, log_proba: Floats, weights: Floats | None, groups: NDArray[Any] | None = None
) -> dict[str, Any]:
    """The headline metrics of held-out rows, with 95% `intervals` from the delta method.

    `weights` are importance weights. Rows of one group count as one observation.
    """
    return estimate_of(judged(truth, log_proba, None, weights), log_proba.shape[1], groups)


def estimate_of(rows: "Judged", n_classes: int, groups: NDArray[Any] | None) -> dict[str, Any]:
    totals = _Totals(n_classes)
    totals.add(rows)
    result = totals.headline()
    if result["log_loss"] is None:  # no row has a known label
        return result | {"intervals": dict.fromkeys(("accuracy", "macro_f1", "log_loss", "ece"))}

    group = (
        np.arange(len(rows.truth)) if groups is None else np.unique(groups, return_inverse=True)[1]
    )
    share = rows.weights / totals.weight
    group_share = np.bincount(group, share)
    observations = 1 / np.square(group_share).sum()
    # A share of rows this large can be absent by chance, so no interval shrinks to a point.
    unseen = _Z**2 / (observations + _Z**2)

    def variance(influence: Floats) -> float:
        return float(np.square(np.bincount(group, share * influence)).sum())

    accuracy, f1, loss, ece = (result[key] for key in ("accuracy", "macro_f1", "log_loss", "ece"))
    known = rows.truth >= 0
    loss_margin = _Z * variance(known * (rows.losses - loss)) ** 0.5 / share[known].sum()
    # Losses have a long right tail, so the interval is symmetric on the log scale.
    spread = np.exp(loss_margin / loss) if loss else 1
    loss_high = max(loss * spread, loss + unseen * np.log(max(2, n_classes)))

    gaps = rows.top_hits - rows.confidence
    signs = np.sign(totals.bins[2] - totals.bins[1])[rows.bins]
    ece_margin = max(_Z * variance(signs * gaps - ece) ** 0.5, unseen)
    # Noise alone opens a gap in every bin, even for a calibrated model.
    noise = np.sqrt(np.bincount(rows.bins, share * group_share[group] * gaps**2) * 2 / np.pi).sum()

    intervals = {
        "accuracy": wilson(accuracy, variance(rows.top_hits - accuracy), observations),
        "macro_f1": wilson(f1, variance(totals.f1_influence(rows)), observations),
        "log_loss": (min(loss / spread, loss * (1 - unseen)), loss_high),
        "ece": (max(0, ece - ece_margin - noise), min(1, ece + ece_margin)),
    }
    return result | {"intervals": {key: list(map(float, ends)) for key, ends in intervals.items()}}


def labels_of(summary: dict[str, Any]) -> list[Any]:
    """The classes of a scorecard's summary, in the order of its confusion matrix."""
    return [row["label"] for row in summary["per_class"]]


def supports(summary: dict[str, Any]) -> Floats:
    """The weight of each class on a scorecard."""
    return np.array([row["support"] for row in summary["per_class"]], float)


def effective_rows(summary: dict[str, Any], by_class: Floats) -> float:
    """How many observations stand behind these weights of true classes (Kish's effective size).

    The rows' own weights add no certainty, and reweighting to a prior takes some away.
    """
    total = sum(bin["rows"] for bin in summary["reliability"])
    squares = (by_class * np.asarray(summary.get("reweighted", 1))).sum()
    rows = summary["rows"] / summary.get("design_effect", 1)
    return float(by_class.sum() ** 2 / squares * rows / total)


def design_effect(right: NDArray[Any], groups: NDArray[Any], scale: float) -> float:
    """How many rows tell as much as one independent row, in groups `scale` times as large."""
    errors = right - right.mean()
    ratio = np.square(np.bincount(groups, errors)).sum() / (errors @ errors or 1)
    return float(1 + max(ratio - 1, 0) * scale)


def mix_ups(summary: dict[str, Any]) -> list[tuple[Any, Any, float]]:
    """True class, predicted class and rows for each kind of mistake, the commonest first."""
    labels = labels_of(summary)
    cells = [
        (labels[true], labels[predicted], count)
        for true, line in enumerate(summary["confusion"] or ())
        for predicted, count in enumerate(line)
        if count and true != predicted
    ]
    return sorted(cells, key=lambda cell: -cell[2])


def wilson(value: float, variance: float, observations: float) -> tuple[float, float]:
    """Wilson's interval, on as many observations as would give a proportion this variance."""
    binomial = max(0, value * (1 - value))
    size = min(observations, binomial / variance) if min(binomial, variance) > 0 else observations
    pull = _Z**2 / size
    centre, margin = value + pull / 2, (pull * binomial + pull**2 / 4) ** 0.5
    low, high = (centre - margin) / (1 + pull), (centre + margin) / (1 + pull)
    return np.clip(low, 0, value), np.clip(high, value, 1)


class Judged(NamedTuple):
    truth: Indices
    decisions: Indices
    weights: Floats
    losses: Floats
    confidence: Floats
    top_hits: Floats  # 1 where the likeliest class is the true one, whatever was decided

    @property
    def bins(self) -> Indices:
        return np.minimum((self.confidence * _BINS).astype(np.intp), _BINS - 1)


def judged(
    truth: Indices, log_proba: Floats, decisions: Indices | None, weights: Floats | None
) -> Judged:
    rows, top = np.arange(len(truth)), log_proba.argmax(axis=1)
    confidence = np.exp(log_proba[rows, top], dtype=np.float64)
    losses = np.clip(-log_proba[rows, truth].astype(np.float64), 0, _MAX_LOSS)
    return Judged(
        truth=truth,
        decisions=top if decisions is None else decisions,
        weights=np.ones(len(truth)) if weights is None else np.asarray(weights, np.float64),
        losses=np.where(truth >= 0, losses, 0),
        confidence=confidence,
        top_hits=(top == truth).astype(np.float64),
    )


class _Totals:
    """The sums behind the headline metrics, linear in the number of classes."""

    def __init__(self, classes: int) -> None:
        self.rows = self.unknown_labels = 0
        self.weight = self.unsure = self.loss = 0.0
        self.support, self.predicted, self.hits = np.zeros((3, classes))
        self.bins = np.zeros((3, _BINS))  # weight, confidence, top hits

    def add(self, rows: Judged) -> None:
        known, sure = rows.truth >= 0, rows.decisions >= 0
        hit = known & (rows.truth == rows.decisions)
        self.rows += len(known)
        self.unknown_labels += int((~known).sum())
        self.weight += rows.weights.sum()
        self.unsure += rows.weights[~sure].sum()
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
            "accuracy": _ratio(self.hits.sum(), weight),
            "baseline": _ratio(self.support.max(), weight),
            "macro_f1": _ratio(f1.sum(), np.count_nonzero(mentions)),
            "log_loss": _ratio(self.loss, self.support.sum()),
            "ece": _ratio(np.abs(self.bins[2] - self.bins[1]).sum(), self.bins[0].sum()),
        }

    def f1_influence(self, rows: Judged) -> Floats:
        """The derivative of macro F1 by each row's share of the weight."""
        f1, mentions = self._f1()
        scale = self.weight / np.count_nonzero(mentions) / np.where(mentions, mentions, np.inf)
        as_truth = (2 * rows.top_hits - f1[rows.truth]) * scale[rows.truth]
        return np.where(rows.truth >= 0, as_truth, 0) - (f1 * scale)[rows.decisions]

    def _f1(self) -> tuple[Floats, Floats]:
        mentions = self.support + self.predicted
        return 2 * self.hits / np.where(mentions, mentions, np.inf), mentions


class _Ranking:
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
            "roc_auc": _ratio(ordered_pairs, negatives.sum() * positives.sum()),
            "average_precision": _ratio((positives * precision).sum(), positives.sum()),
        }


def _ratio(numerator: float, denominator: float | np.integer[Any]) -> float | None:
    ratio = float(numerator) / float(denominator) if denominator else np.nan
    return ratio if np.isfinite(ratio) else None


def _counts(weights: Floats) -> Any:
    """Plain numbers: integers, unless weights made them fractional."""
    return (weights if (weights % 1).any() else weights.astype(np.int64)).tolist()
