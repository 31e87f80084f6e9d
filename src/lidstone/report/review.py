"""Everything that a report says about some labelled rows, gathered in bounded memory."""

import os
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from lidstone.columns.labels import Labels
from lidstone.errors import CellError, LidstoneError, require_count
from lidstone.families.text import Text
from lidstone.files import Source
from lidstone.insight.diagnose import diagnosis_of
from lidstone.insight.examined import Examined, examine
from lidstone.insight.explain import BASELINE, explain
from lidstone.insight.scoring import MOST_SCORES, score
from lidstone.kernels.arrays import Floats, Floats2, Ints
from lidstone.kernels.threads import slices
from lidstone.learning.corpus import Corpus, Pass, usable
from lidstone.metrics import Scorecard
from lidstone.model.decisions import log_probabilities
from lidstone.model.model import Model
from lidstone.model.statistics import Batch, Statistics
from lidstone.report.mistakes import Answers, Mistakes
from lidstone.tuning.smoothing import held_out

LEVELS = np.array([0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])  # of confidence
_EXPLAINED_CELLS, _TRACED = 30_000, 60


class Review:
    """With `left_out`, the model has learned the rows, and each is scored as if it had not."""

    def __init__(self, model: Model, examined: Examined, card: Scorecard, worst: Mistakes) -> None:
        self.model, self.examined, self.card, self.worst = model, examined, card, worst
        self.diagnosis, self.left_out = diagnosis_of(model, examined), examined.learned
        self.unlabelled = 0
        self._at_least = np.zeros((2, len(LEVELS)))  # the weight of such rows, and of right ones

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self.card.summary()

    def by_confidence(self) -> list[tuple[float, float, float]]:
        """Levels of confidence, the share of rows that reach each, and the accuracy on those."""
        rows, right = self._at_least
        new = (np.diff(rows, prepend=np.inf) < 0) & (rows > 0)
        return list(zip(LEVELS[new], rows[new] / rows[0], right[new] / rows[new], strict=True))

    def influence(self) -> pl.DataFrame:
        """Each column's or pair's share of the evidence in a typical row, the largest first."""
        rows, width = self.examined.sample.rows, len(self.model.plan.columns)
        size = min(len(rows), max(_EXPLAINED_CELLS // width, 30), 2000)
        some = rows[np.sort(np.random.default_rng(0).choice(len(rows), size, replace=False))]
        lines = explain(self.model, some).filter(pl.col("column") != BASELINE)
        sums = lines.group_by("row", "column", maintain_order=True).agg(pl.sum("evidence"))
        # Beyond this a row is settled, and one outlier should not make its column look vital.
        amount = pl.col("evidence").abs().clip(0, 10).sum()
        totals = sums.group_by("column", maintain_order=True).agg(share=amount)
        shares = totals.with_columns(pl.col("share") / pl.sum("share"))
        return shares.sort("share", descending=True, maintain_order=True)

    def familiar(self) -> float:
        """About what share of the rows have no word or phrase that is new to their class."""
        model, sample = self.model, self.examined.sample
        texts = {n: f for n, f in model.counting().items() if isinstance(f, Text)}
        if not texts or any(f.pruned or f.grams.words[1] < 2 for f in texts.values()):
            return 0.0  # single words are often all familiar in a new row
        learned, held = Statistics(model.classes, {**texts}), []
        for at in np.random.default_rng(0).permutation(len(sample))[:_TRACED]:
            row = sample.take(np.array([at]))
            own = learned.counted(Batch(row.rows, Labels(model.classes, row.y), row.weights), 1)
            held.append(not any(learned.families[n].lacks(f) for n, f in own.families.items()))
        return float(np.mean(held))

    def count_confidence(self, truth: Ints, log_proba: Floats2, weights: Floats) -> None:
        reached = np.exp(log_proba.max(axis=1))[:, None] >= LEVELS
        right, weights = log_proba.argmax(axis=1) == truth, self.card.weighted(truth, weights)
        self._at_least += np.stack([weights, weights * right]) @ reached


def review(
    model: Model,
    corpus: Corpus,
    card: Scorecard,
    mistakes: int,
    source: Source | None = None,
) -> Review:
    """Fill a blank card. If the corpus is read from a `source`, that says where rows are."""
    require_count("mistakes", mistakes)
    if len(model.classes) < 2:
        raise LidstoneError("The model knows only one class, so there is nothing to report on.")
    worst = Mistakes(model, mistakes, partial(_place, source))
    found = Review(model, examine(model, corpus), card, worst)
    if found.left_out:
        _score_left_out(found)
    else:
        if model.settings.priors is not None:
            card.reweight(model.prior(), found.examined.class_weight)
        corpus.run(_Scoring(model.plan, model.statistics, found=found))
    return found


def _place(source: Source | None, row: int) -> str:
    """Without the folders above the data, which mean nothing to those who are sent the page."""
    if source is None:
        return f"Row {row}, counting from 0"
    place = source.place(row)
    home = next((path.parent for path in source.paths if place.startswith(str(path))), "")
    return place.removeprefix(f"{home}{os.sep}")


def _score_left_out(found: Review) -> None:
    model, sample = found.model, found.examined.sample
    log_proba, weights = found.examined.log_proba, sample.importance()
    if model.settings.priors is not None:  # which the diagnostics set aside
        log_proba = log_probabilities(held_out(model, sample).scores)
        class_weight = np.bincount(sample.y, weights, len(model.classes)).astype(float)
        found.card.reweight(model.prior(), class_weight)
    decided = model.decider()(np.exp(log_proba))
    found.card.add(sample.y, log_proba, decided, weights)
    found.count_confidence(sample.y, log_proba, weights)
    answers = Answers(sample.rows, found.examined.numbers, sample.y, decided, log_proba)
    found.worst.offer(answers, learned=sample)


@dataclass(kw_only=True)
class _Scoring(Pass):
    """A pass that scores every row, and counts none."""

    found: Review
    seen: int = 0

    def _take(self, batch: Batch, random: np.random.Generator) -> None:
        found, model, size = self.found, self.found.model, len(batch.rows)
        found.unlabelled += int(np.count_nonzero(batch.labels.codes < 0))
        batch, kept = usable(batch)
        kept, truth = np.arange(size) if kept is None else kept, batch.labels.among(model.classes)
        for part in slices(len(kept), MOST_SCORES // len(model.classes)):
            weights = batch.weights_of(part)
            try:
                rows = batch.rows[part].aligned(model.plan.columns)
                log_proba, decided = score(model, found.card, rows, truth[part], weights)
            except CellError as error:
                error.row = int(kept[part][error.row])
                raise
            found.count_confidence(truth[part], log_proba, weights)
            numbers = self.seen + kept[part]
            found.worst.offer(Answers(rows, numbers, truth[part], decided, log_proba))
        self.seen += size
