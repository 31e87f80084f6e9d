"""Everything that a report says about some labelled rows, gathered in bounded memory."""

import os
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl

from lidstone.corpus.corpus import Corpus
from lidstone.errors import LidstoneError, require_count, setting
from lidstone.evaluation.evaluate import Answers, Scoring, evaluate, scorecard
from lidstone.evaluation.labels import evaluate_labels
from lidstone.evaluation.metrics import design_effect
from lidstone.files import Source
from lidstone.insight.diagnose import diagnosis_of
from lidstone.insight.examined import examine
from lidstone.insight.explain import BASELINE, explain
from lidstone.model import repeats
from lidstone.model.leave_out import has_learned
from lidstone.model.model import Model
from lidstone.report.census import Census
from lidstone.report.mistakes import Mistakes

LEVELS = np.array([0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])  # of confidence
_EXPLAINED_CELLS, _TRACED = 30_000, 60


class Review:
    """With `left_out`, the model has learned the rows, and each is scored as if it had not."""

    def __init__(
        self,
        model: Model,
        corpus: Corpus,
        positive: Any,
        mistakes: int,
        source: Source | None = None,
    ) -> None:
        """If the corpus is read from a `source`, that says where rows are."""
        if len(model.classes) < 2:
            raise LidstoneError("The model knows only one class, so there is nothing to report on.")
        scoring = Scoring(model, scorecard(model, positive), self._watch)
        self.model, self.examined = model, (examined := examine(model, corpus))
        self.diagnosis, self.left_out = diagnosis_of(model, examined), examined.learned
        learned = examined.sample if self.left_out else None
        self.worst = Mistakes(model, mistakes, partial(_place, source), learned)
        self.census = Census(model)
        # By level of confidence and true class: the weight of such rows, and of right ones.
        self._at_least = np.zeros((2, len(LEVELS), len(model.classes) + 1))
        if learned is None:
            scoring = evaluate(model, corpus, positive, watch=self._watch)
        else:
            if model.settings.priors is not None:
                sizes = np.bincount(learned.y, learned.importance(), len(model.classes))
                scoring.card.reweight(model.prior(), sizes.astype(float))
            scoring.leave_out(learned, corpus)
        self._scoring, self.card, self.unlabelled = scoring, scoring.card, scoring.unlabelled
        self._seen = scoring.seen / (scoring.checked or 1)

    def _watch(self, answers: Answers) -> None:
        reached = np.exp(answers.log_proba.max(axis=1)) >= LEVELS[:, None]
        right = answers.log_proba.argmax(axis=1) == answers.truth
        amounts = np.stack([reached, reached & right]) * answers.weights
        np.add.at(self._at_least.T, answers.truth, amounts.T)
        self.worst.offer(answers)
        self.census.add(answers.rows, answers.truth)

    @cached_property
    def summary(self) -> dict[str, Any]:
        sample, said = self.examined.sample, self.examined.log_proba.argmax(axis=1)
        scale = 1 if self.left_out else self.examined.total / len(sample)
        effect = design_effect(said == sample.y, sample.group_numbers, scale) if sample.named else 1
        return self._scoring.summary() | {"design_effect": effect}

    @cached_property
    def drift(self) -> list[tuple[str, str]]:
        """The columns whose values are mostly unlike those learned, and in what way."""
        return list(self.model.drift(self.examined.sample.rows))

    def by_confidence(self) -> list[tuple[float, float, float]]:
        """Levels of confidence, the share of rows that reach each, and the accuracy on those."""
        classes = np.append(np.arange(len(self.model.classes)), -1)
        rows, right = self._at_least @ self.card.weighted(classes, None)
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
        """About what share of the rows were learned, or have no phrase new to their class."""
        statistics, sample = self.model.statistics, self.examined.sample
        texts = {n: f for n, f in statistics.primary.items() if f.columns[0].cells == "text"}
        pruned = any(family.lost_counts() for family in texts.values())
        if not texts or pruned or self.model.plan.is_matrix or self.model.plan.grams.words[1] < 2:
            return self._seen  # single words are often all familiar in a new row
        some = np.random.default_rng(0).permutation(len(sample))[:_TRACED, None]
        words = statistics.with_families(texts)
        return float(np.mean([has_learned(words, sample.take(row).batch()) for row in some]))


class LabelReview:
    """For a model with several labels to a row. Learned rows are scored as any others are."""

    def __init__(
        self, model: Model, corpus: Corpus, mistakes: int, source: Source | None = None
    ) -> None:
        self.model, self.worst = model, Mistakes(model, mistakes, partial(_place, source))
        scoring = evaluate_labels(model, corpus, self.worst.offer_labels if mistakes else None)
        self.card, self.unlabelled = scoring.card, scoring.unlabelled
        self.summary = scoring.summary()
        self.learned = repeats.describe(model, scoring.checked, scoring.seen)


def review_of(
    model: Model, corpus: Corpus, positive: Any, mistakes: int, source: Source | None = None
) -> Review | LabelReview:
    require_count("mistakes", mistakes)
    if positive is not None:
        model.plan.require_one_label(setting("positive", python="positive"))
    if model.plan.several:
        return LabelReview(model, corpus, mistakes, source)
    return Review(model, corpus, positive, mistakes, source)


def _place(source: Source | None, row: int) -> str:
    """Without the folders above the data, which mean nothing to those who are sent the page."""
    if source is None:
        return f"Row {row}, counting from 0"
    place = source.place(row)
    home = next((path.parent for path in source.paths if place.startswith(str(path))), "")
    return place.removeprefix(f"{home}{os.sep}")
