"""Scores a model on labelled rows. The command, the report and the plots all come through here."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lidstone.columns.batch import Batch
from lidstone.columns.pieces import rows_from
from lidstone.columns.rows import Rows
from lidstone.corpus.corpus import Corpus
from lidstone.corpus.counting import Counting
from lidstone.corpus.keys import row_keys
from lidstone.corpus.sample import Sample
from lidstone.errors import CellError, LidstoneError, notices, setting
from lidstone.evaluation.breakdown import Breakdown, Picking
from lidstone.evaluation.held_out import HeldOut
from lidstone.evaluation.labels import evaluate_labels
from lidstone.evaluation.metrics import Scorecard
from lidstone.evaluation.scored import Scored
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Keys
from lidstone.kernels.threads import slices
from lidstone.model import repeats
from lidstone.model.decisions import class_index, cost_cells, log_probabilities
from lidstone.model.model import Model
from lidstone.model.scorer import require_rows
from lidstone.model.statistics import Statistics

MOST_SCORES = 1 << 22  # rows times classes that are held at a time
_TRACED = 2000  # rows of a batch that are looked for among the learned ones


class Answers(NamedTuple):
    """A model's answers on some labelled rows."""

    rows: Rows
    numbers: Array  # where each row stands in the input
    truth: Ints  # -1 for a label that is not one of the model's
    weights: Floats
    log_proba: Floats2
    decided: Ints  # -1 for "unsure"


@dataclass
class Scoring(Scored):
    model: Model
    card: Scorecard
    watch: Callable[[Answers], None] | None = None  # is shown each batch of answers
    checked: int = 0  # rows that were looked for among the learned ones
    seen: int = 0  # and found
    breakdown: Breakdown[Scorecard] | None = None
    intervals: bool = True

    def take(self, batch: Batch, numbers: Array) -> None:
        model, weights = self.model, batch.row_weights()
        model.plan.check_labels(batch)
        truth = batch.labels.among(model.classes)
        if model.posterior:
            some = batch.rows[np.arange(0, len(truth), 1 + len(truth) // _TRACED)]
            with suppress(CellError):  # scoring finds it again, and knows its row
                keys = row_keys(some.aligned(model.plan.columns), model.plan)
                checked, times = repeats.times_learned(model, keys)
                self.checked += int(checked.sum())
                self.seen += int(np.count_nonzero(times))
        groups = _groups(batch.groups, numbers) if self.intervals else None
        for part in slices(len(truth), MOST_SCORES // len(model.classes)):
            with rows_from(part.start):
                rows = batch.rows[part].aligned(model.plan.columns)
                log_proba = model.apply(rows, log_probabilities)
            own = None if groups is None else groups[part]
            by = None if batch.by is None else batch.by[part]
            self._enter(rows, numbers[part], truth[part], weights[part], log_proba, own, by)

    def leave_out(self, sample: Sample, corpus: Corpus | None = None) -> None:
        """Score a sample of rows that the model has learned, each as if it had not.

        If the `corpus` that it was drawn from has `by`, the figures are broken down.
        """
        held_out = HeldOut.of(self.model, sample)
        log_proba = log_probabilities(held_out.scores)
        by, numbers = None, sample.numbers
        self.breakdown = Breakdown.of(corpus, self.card, self.model.settings.missing)
        if corpus and self.breakdown:
            by = corpus.run(Picking(numbers)).cells()
        self._enter(
            sample.rows, numbers, sample.y, held_out.importance, log_proba, sample.groups, by
        )

    def _enter(
        self,
        rows: Rows,
        numbers: Array,
        truth: Ints,
        weights: Floats,
        log_proba: Floats2,
        groups: Keys | None,
        by: pl.Series | None,
    ) -> None:
        """Decide on rows whose probabilities are known, and put them on the card."""
        decided = self.model.decide(rows, np.exp(log_proba))
        self.card.add(truth, log_proba, decided, weights, groups)
        if self.breakdown and by is not None:
            for card, at in self.breakdown.split(by):
                own = None if groups is None else groups[at]
                card.add(truth[at], log_proba[at], decided[at], weights[at], own)
        if self.watch:
            self.watch(Answers(rows, numbers, truth, weights, log_proba, decided))


def _groups(named: Keys | None, numbers: Array) -> Keys:
    """A row in no group is a group of its own."""
    own = numbers.astype(np.uint64) + np.uint64(1)
    return own if named is None else np.where(named, named, own)


def evaluate(
    model: Model,
    corpus: Corpus,
    positive: Any = None,
    to_prior: bool = True,
    watch: Callable[[Answers], None] | None = None,
) -> Scoring:
    """Score every row. With `to_prior`, they count as if mixed as the model's `priors` say.

    Without it they get a plain tally, as `score` wants: no time is spent on intervals.
    """
    card = scorecard(model, positive)
    if to_prior and model.settings.priors is not None:
        sizes = Counting(model.settings, model.plan, Statistics(model.classes, {}))
        sizes.classes = model.classes
        card.reweight(model.prior(), corpus.run(sizes).statistics.class_weight)
    breakdown = Breakdown.of(corpus, card, model.settings.missing)
    return corpus.run(Scoring(model, card, watch, breakdown=breakdown, intervals=to_prior))


def summary_of(model: Model, corpus: Corpus, positive: Any = None) -> dict[str, Any]:
    """The metrics as plain values, with a warning about rows that could not be judged."""
    if positive is not None:
        model.plan.require_one_label(setting("positive", python="positive"))
    several = model.plan.several
    done = evaluate_labels(model, corpus) if several else evaluate(model, corpus, positive)
    done.warn_of_unlabelled()
    if finding := repeats.describe(model, done.checked, done.seen):
        notices.warning(f"{finding} It will do worse on new rows than these figures say.")
    summary = done.summary()
    if (
        not finding
        and summary["rows"]
        and repeats.too_good(model, summary["rows"], summary["accuracy"])
    ):
        notices.warning(repeats.TOO_GOOD)
    if not summary["rows"]:
        raise LidstoneError("There are no labelled rows to evaluate on.")
    if unknown := summary["unknown_labels"]:
        rows = f"{unknown:,.0f} {'label' if several else 'row'}{'s' * (unknown > 1)}"
        cause = "that the model lacks" if several else "whose label is no class"
        notices.warning(f"Counted as wrong: {rows} {cause}.")
    return summary


def scorecard(model: Model, positive: Any = None) -> Scorecard:
    """A blank scorecard with the model's classes and costs."""
    require_rows(model.statistics)
    positive = model.settings.positive if positive is None else positive
    classes, costs, option = model.classes, None, setting("positive", python="positive")
    if positive is not None and len(classes) != 2:
        raise LidstoneError(f"{option} is for two classes, and the model has {len(classes):,}.")
    if cells := cost_cells(model.settings.costs, classes):
        costs = 1 - np.eye(len(classes))
        for true, predicted, cost in cells:
            costs[true, predicted] = cost
    sought = None if positive is None else class_index(positive, classes, option)
    return Scorecard(classes.tolist(), costs, sought, model.settings.abstains)
