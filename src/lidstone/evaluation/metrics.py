"""How good predictions are, accumulated batch by batch in bounded memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lidstone.evaluation.bounds import wilson as wilson
from lidstone.evaluation.clusters import Clusters
from lidstone.evaluation.intervals import intervals_of
from lidstone.evaluation.ranking import Ranking
from lidstone.evaluation.risk import risk_figures, risk_groups, risk_of
from lidstone.evaluation.totals import Floats as Floats
from lidstone.evaluation.totals import Indices, Judged, Totals, counts, judged, ratio
from lidstone.kernels.arrays import Keys

MAX_CONFUSION_CLASSES = 1000


class Scorecard:
    """Metrics over any number of batches.

    `costs` is indexed [true, predicted]. `positive` is the index of the class that the
    two-class metrics look for, by default the second.
    """

    def __init__(
        self,
        classes: Sequence[object],
        costs: Floats | None = None,
        positive: int | None = None,
        abstains: bool = False,
    ) -> None:
        self.classes = [c.item() if isinstance(c, np.generic) else c for c in classes]
        self.costs, self.abstains = costs, abstains
        self.positive = 1 if positive is None else positive
        size = len(self.classes)
        self._totals = Totals(size)
        self._confusion = np.zeros((size, size)) if size <= MAX_CONFUSION_CLASSES else None
        self._ranking, self._clusters = Ranking(), Clusters()
        self._cost = self._costed_weight = 0.0
        self._factors: Floats | None = None
        self._fixed_mix = False  # whether reweighting settles the mix of this card's own rows

    def reweight(self, prior: Floats, class_weight: Floats) -> None:
        """Let rows to come, whose classes weigh this much, count as if mixed as in `prior`.

        The classes that occur share their total weight in the prior's proportions.
        """
        wanted = np.where(class_weight > 0, prior, 0)
        if wanted.any():
            wanted = wanted * class_weight.sum() / wanted.sum()
            self._factors = wanted / np.where(class_weight > 0, class_weight, 1)
            self._fixed_mix = True

    def for_part(self) -> Scorecard:
        """A blank card for some of the rows, which count for as much as they do here."""
        card = Scorecard(self.classes, self.costs, self.positive, self.abstains)
        card._factors = self._factors
        return card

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
        groups: Keys | None = None,
    ) -> None:
        """Score a batch. -1 is an unknown label in `truth`, and "unsure" in `decisions`.

        Intervals need `groups`: a key for each row, the same for rows that belong together.
        """
        rows = judged(truth, log_proba, decisions, self.weighted(truth, weights))
        self._totals.add(rows)
        known = rows.truth >= 0
        decided = known & (rows.decisions >= 0)
        cells, weight = (rows.truth[decided], rows.decisions[decided]), rows.weights[decided]
        if self._confusion is not None:
            np.add.at(self._confusion, cells, weight)
        if self.costs is not None:
            self._cost += (self.costs[cells] * weight).sum()
            self._costed_weight += float(weight.sum())
        odds = np.zeros(len(truth))
        if len(self.classes) == 2:
            # Log-odds still rank the rows whose probabilities round to 0 or 1.
            odds = np.subtract(
                log_proba[:, self.positive], log_proba[:, 1 - self.positive], dtype=np.float64
            )
            keep = known & (rows.weights > 0)
            self._ranking.add(odds[keep], rows.truth[keep] == self.positive, rows.weights[keep])
        if groups is not None and (counted := rows.weights > 0).any():
            some = Judged._make(field[counted] for field in rows)
            self._clusters.add(some, odds[counted], groups[counted])

    def merge(self, other: Scorecard) -> None:
        """Add the rows of a card that began as this one did."""
        for name, total in vars(other._totals).items():
            setattr(self._totals, name, getattr(self._totals, name) + total)
        if self._confusion is not None and other._confusion is not None:
            self._confusion += other._confusion
        self._cost += other._cost
        self._costed_weight += other._costed_weight
        self._ranking.extend(other._ranking.descending())
        self._clusters.merge(other._clusters)

    def accuracy(self) -> float | None:
        return self._totals.headline()["accuracy"]  # type: ignore[no-any-return]

    def summary(self) -> dict[str, Any]:
        """Every metric as plain values, with None for those that are undefined."""
        totals = self._totals
        per_class = [
            {
                "label": label,
                "precision": ratio(hits, predicted),
                "recall": ratio(hits, support),
                "f1": ratio(2 * hits, support + predicted),
                "support": counts(support),
            }
            for label, hits, support, predicted in zip(
                self.classes, totals.hits, totals.support, totals.predicted, strict=True
            )
        ]
        reliability = [
            {"confidence": ratio(sure, rows), "accuracy": ratio(hit, rows), "rows": counts(rows)}
            for rows, sure, hit in totals.bins.T
            if rows
        ]
        summary = totals.headline() | {
            "unknown_labels": totals.unknown_labels,
            "per_class": per_class,
            "confusion": None if self._confusion is None else counts(self._confusion),
            "reliability": reliability,
        }
        if self._factors is not None:
            summary["reweighted"] = self._factors.tolist()
        if totals.unsure:
            summary["unsure"] = ratio(totals.unsure, totals.weight)
            summary["accuracy_when_sure"] = ratio(totals.hits.sum(), totals.predicted.sum())
        if self.abstains or totals.unsure:
            summary["answered"] = ratio(sure := totals.predicted.sum(), sure + totals.unsure)
            summary["precision"] = ratio(totals.hits.sum(), sure)
        if self.costs is not None:
            summary["expected_cost"] = ratio(self._cost, self._costed_weight)
        if len(self.classes) == 2:
            positive, negative = per_class[self.positive], per_class[1 - self.positive]
            summary |= {"positive": positive["label"], **self._ranking.areas()}
            summary |= {"sensitivity": positive["recall"], "specificity": negative["recall"]}
            summary |= {"ppv": positive["precision"], "npv": negative["precision"]}
            summary |= risk_figures(self._ranking.descending()) | self._likelihood_ratios()
        if self._clusters.rows:
            spread = self._clusters.spread(self._fixed_mix)
            summary["intervals"] = intervals_of(summary, totals, spread, self.positive)
            if len(self.classes) == 2:
                table = self._ranking.descending()
                summary["risk_groups"] = risk_groups(table, spread, self.positive)
        return summary

    def _likelihood_ratios(self) -> dict[str, float | None]:
        """How much likelier each answer is for a positive row. "unsure" is neither answer."""
        assert self._confusion is not None
        order = [self.positive, 1 - self.positive]
        (cases, others), said = self._totals.support[order], self._confusion[np.ix_(order, order)]
        return {
            key: ratio(of_cases * others, of_others * cases)
            for key, (of_cases, of_others) in zip(
                ("lr_positive", "lr_negative"), said.T, strict=True
            )
        }

    def curve(self) -> tuple[Floats, Floats, Floats]:
        """Falling probability thresholds, with the false and true positives at or above each."""
        odds, negatives, positives = self._ranking.descending()
        return risk_of(odds), negatives.cumsum(), positives.cumsum()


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
    effect = np.square(np.bincount(groups, errors)).sum() / (errors @ errors or 1)
    return float(1 + max(effect - 1, 0) * scale)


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
