"""How good a model with several labels is on labelled rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from lidstone.columns.batch import Batch
from lidstone.columns.label_sets import LabelSets
from lidstone.columns.pieces import rows_from
from lidstone.columns.rows import Rows
from lidstone.corpus.corpus import Corpus
from lidstone.corpus.keys import row_keys
from lidstone.errors import LidstoneError
from lidstone.evaluation.breakdown import Breakdown
from lidstone.evaluation.scored import Scored
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.kernels.threads import slices
from lidstone.model import repeats
from lidstone.model.decisions import joint
from lidstone.model.label_head import figures, outcomes_of
from lidstone.model.label_scorer import sigmoid
from lidstone.model.model import Model

RANKS = (1, 3, 5)
_BINS, _MOST_SCORES = 10, 1 << 20


class LabelScorecard:
    """Sums over any number of batches. A label that the model lacks counts as missed."""

    def __init__(self, labels: Array, thresholds: Floats) -> None:
        self.labels, self.thresholds = labels, thresholds
        self.outcomes, self.bins = np.zeros((len(labels), 4)), np.zeros((3, _BINS))
        self.at_ranks = np.zeros(len(RANKS))
        self.rows = self.weight = self.all_right = self.unknown = 0.0

    def for_part(self) -> LabelScorecard:
        return LabelScorecard(self.labels, self.thresholds)

    def add(self, table: Array, scores: Floats2, weights: Floats) -> None:
        """`table` is as `LabelSets.table` gives it."""
        truth, unknown, proba = table[:, :-1] > 0, table[:, -1], sigmoid(scores)
        said = proba >= self.thresholds
        self.outcomes += np.einsum("n,nlo->lo", weights, outcomes_of(truth, said, scores))
        ranked = np.take_along_axis(
            truth, np.argsort(-scores, axis=1, kind="stable")[:, : RANKS[-1]], 1
        )
        self.at_ranks += [weights @ ranked[:, :k].sum(axis=1) / k for k in RANKS]
        bins = np.minimum(proba * _BINS, _BINS - 1).astype(int).ravel()
        for sums, amounts in zip(self.bins, (np.ones_like(proba), proba, truth), strict=True):
            sums += np.bincount(bins, (amounts * weights[:, None]).ravel(), _BINS)
        self.rows, self.weight = self.rows + len(weights), self.weight + weights.sum()
        self.all_right += weights @ ((said == truth).all(axis=1) & (unknown == 0))
        self.unknown += weights @ unknown

    def merge(self, other: LabelScorecard) -> None:
        for name in ("outcomes", "bins", "at_ranks", "rows", "weight", "all_right", "unknown"):
            setattr(self, name, getattr(self, name) + getattr(other, name))

    def summary(self) -> dict[str, Any]:
        hits, alarms, misses, _ = self.outcomes.sum(axis=0).tolist()
        misses += self.unknown
        found = {name: float(value) for name, value in figures(self.outcomes, self.weight).items()}
        rates = _rates(hits, alarms, misses)
        per_label = zip(
            self.labels.tolist(), self.outcomes.tolist(), self.thresholds.tolist(), strict=True
        )
        return {
            "rows": int(self.rows),
            **found,
            "micro_f1": rates["f1"],
            "micro_precision": rates["precision"],
            "micro_recall": rates["recall"],
            "accuracy": float(self.all_right / self.weight),
            "precision_at": dict(
                zip(map(str, RANKS), (self.at_ranks / self.weight).tolist(), strict=True)
            ),
            "unknown_labels": float(self.unknown),
            "per_class": [
                {"label": label, **_rates(*own[:3]), "support": own[0] + own[2], "threshold": cut}
                for label, own, cut in per_label
            ],
            "reliability": [
                {"confidence": sure / rows, "accuracy": true / rows, "rows": rows}
                for rows, sure, true in self.bins.T.tolist()
                if rows
            ],
        }


def _rates(hits: float, alarms: float, misses: float) -> dict[str, float | None]:
    totals = {
        "precision": hits + alarms,
        "recall": hits + misses,
        "f1": hits + (alarms + misses) / 2,
    }
    return {name: float(hits / total) if total else None for name, total in totals.items()}


class LabelAnswers(NamedTuple):
    """A model's answers on some labelled rows."""

    rows: Rows
    numbers: Array  # where each row stands in the input
    sets: LabelSets
    scores: Floats2  # log-odds, by row and label


Watch = Callable[[LabelAnswers], None]


@dataclass
class LabelScoring(Scored):
    model: Model
    card: LabelScorecard
    watch: Watch | None = None  # is shown each batch of answers
    checked: int = 0  # rows that were looked for among the learned ones
    seen: int = 0  # and found
    breakdown: Breakdown[LabelScorecard] | None = None

    def take(self, batch: Batch, numbers: Array) -> None:
        assert batch.sets
        model = self.model
        for part in slices(len(numbers), _MOST_SCORES // len(model.classes)):
            with rows_from(part.start):
                scores = model.apply(rows := batch.rows[part].aligned(model.plan.columns), joint)
            table, weights = batch.sets[part].table(model.labels), batch.row_weights()[part]
            self.card.add(table, scores, weights)
            if self.breakdown and batch.by is not None:
                for card, at in self.breakdown.split(batch.by[part]):
                    card.add(table[at], scores[at], weights[at])
            if self.watch:
                self.watch(LabelAnswers(rows, numbers[part], batch.sets[part], scores))
            checked, times = repeats.times_learned(model, row_keys(rows, model.plan))
            self.checked, self.seen = (
                self.checked + int(checked.sum()),
                self.seen + int(np.count_nonzero(times)),
            )


def evaluate_labels(model: Model, corpus: Corpus, watch: Watch | None = None) -> LabelScoring:
    card = LabelScorecard(model.labels, model.thresholds)
    breakdown = Breakdown.of(corpus, card, model.settings.missing)
    done = corpus.run(LabelScoring(model, card, watch, breakdown=breakdown))
    if not done.card.rows:
        raise LidstoneError("There are no labelled rows to evaluate on.")
    return done
