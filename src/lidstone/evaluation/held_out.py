"""From the scores of held-out rows to an estimate, or to the reason why there can be none."""

import math
from typing import NamedTuple

import numpy as np

from lidstone.corpus.keys import scrambled
from lidstone.corpus.sample import Sample
from lidstone.evaluation.expectation import auc_of, estimate_of
from lidstone.evaluation.totals import Judged, judged
from lidstone.kernels.arrays import Array, Floats, Floats2
from lidstone.model.decisions import log_probabilities
from lidstone.model.estimate import Estimate, Outcomes
from lidstone.model.leave_out import left_out_scores
from lidstone.model.model import RENEW, Model
from lidstone.model.statistics import Sizes
from lidstone.model.targets import log_odds

_FEW = 30  # rows scored during updates, which need not be a random choice
_FEW_SHOTS = 5  # rows in a class
FEW_SHOTS = (
    f"There is no estimate, as each class has under {_FEW_SHOTS} rows, so the model would seem far "
    "worse without one. To get one, add rows, or evaluate it on others."
)
PICKED = (
    "There is no estimate, as many of the rows were picked for being hard, so the model would seem "
    "worse than it is. To get one, evaluate it on rows that were drawn at random, or train it "
    "again with the unlabelled rows that they were picked from."
)


class HeldOut(NamedTuple):
    """Scores of rows that had no part in the counts or the head that gave them."""

    groups: Array  # each counts as one observation
    y: Array
    importance: Floats
    scores: Floats2
    at: Array | None = None  # the rows' places in the sample that was tuned on
    note: str = ""  # which rows the importance makes them stand for, if not their own kind

    @classmethod
    def of(cls, model: Model, sample: Sample) -> HeldOut:
        """Learned rows, left out. That is fair if the head was not fitted to them."""
        scores = left_out_scores(model, sample.rows, sample.left_out())
        return cls(sample.groups, sample.y, sample.importance(), scores)

    def log_loss(self) -> float:
        log_proba = log_probabilities(self.scores.copy())[np.arange(len(self.y)), self.y]
        return -float(np.average(log_proba, weights=self.importance))

    def outcomes(self, clock: int, size: int) -> Outcomes:
        rows = judged(self.y, log_probabilities(self.scores.copy()), None, self.importance)
        groups = np.unique(scrambled(self.groups, 3), return_inverse=True)[1]  # no hash is kept
        when = np.full(len(groups), clock), np.full(len(groups), size)
        said = rows.decisions.astype(np.int32)
        return Outcomes(self.y, said, rows.confidence, rows.losses, rows.weights, groups, *when)


def measured(model: Model, held_out: HeldOut) -> Model:
    """The model with an estimate from these rows alone."""
    sizes, clock = model.statistics.sizes, model.posterior.clock if model.posterior else 0
    outcomes = held_out.outcomes(clock, sizes.rows)
    # Only the default model goes on estimating, and then from a part that has no pattern.
    kept = Outcomes.none().plus(
        outcomes.take(np.argsort(outcomes.group, kind="stable")[: None if model.posterior else 0])
    )
    return model.replace(last_estimate=_estimate(outcomes, sizes), outcomes=kept)


def are_few_shots(sizes: Sizes) -> bool:
    """Whether every class was given about the same few rows.

    A held-out row's class is then the smallest of all, and the estimate can be 20 points too low.
    Where classes vary in size as chance has them, it is not.
    """
    rows = sizes.mix() * sizes.rows
    return bool(len(rows) >= 10 and rows.mean() < _FEW_SHOTS and rows.var() < rows.mean() / 2)


def without_estimate(model: Model, note: str) -> Model:
    return model.replace(outcomes=Outcomes.none(), last_estimate=None, estimate_note=note)


def followed(model: Model, sizes: Sizes, clock: int) -> Model:
    """The model with an estimate from those of its outcomes that still speak for it."""
    old = model.outcomes
    outcomes = old.take((2 * (clock - old.clock) <= sizes.rows) & (0.8 * old.size < sizes.rows))
    fair = outcomes.take(outcomes.weight > 0)
    if doubt := _doubt(outcomes, fair, sizes):
        note = PICKED if model.suggested.share else f"There is no estimate, as {doubt}. {RENEW}"
        return model.replace(outcomes=outcomes, last_estimate=None, estimate_note=note)
    note = model.estimate_note if model.last_estimate else ""
    return model.replace(
        outcomes=outcomes, last_estimate=_estimate(fair, sizes), estimate_note=note
    )


def _doubt(outcomes: Outcomes, fair: Outcomes, sizes: Sizes) -> str | None:
    if 20 * (len(outcomes.y) - len(fair.y)) > len(outcomes.y):
        return "many recent rows are corrections or copies, or lack some classes"
    if len(fair.y) < _FEW:
        return "too few new rows have been scored since the model was about this size"
    mix, usual = np.bincount(fair.y, fair.weight, len(sizes.class_weight)), sizes.mix()
    by_chance = np.sqrt(2 / math.pi * usual / len(fair.y)).sum()
    if np.abs(mix / mix.sum() - usual).sum() > 0.2 + by_chance:
        return "recent rows have another mix of classes than the model"
    # A chi-squared test that every window has the same error, once growth is allowed for.
    windows = np.unique(fair.clock, return_inverse=True)[1]
    wrong, rows, spare = fair.y != fair.said, np.bincount(windows), int(windows.max())
    error = np.bincount(windows, wrong * fair.weight) / np.bincount(windows, fair.weight)
    growth = np.bincount(windows, np.sqrt(_share(fair, sizes))) / rows
    spreads = []
    for errors in (error, error * growth):
        mean = np.average(errors, weights=rows)
        spreads.append(rows @ (errors - mean) ** 2 / (mean * (1 - mean) + 1 / rows.sum()))
    if min(spreads) > spare + 4 * math.sqrt(2 * spare) + 4:
        return "the model does better on some updates than on others, so its rows are changing"
    return None


def _share(outcomes: Outcomes, sizes: Sizes) -> Floats:
    """How much of its present size the model had when it scored each row."""
    return np.minimum(outcomes.size / sizes.rows, 1.0)


def _estimate(outcomes: Outcomes, sizes: Sizes) -> Estimate:
    y, said, *amounts = outcomes[:5]
    confidence, losses, weights = (array.astype(float) for array in amounts)
    rows = Judged(y, said, weights, losses, confidence, (y == said).astype(float))
    figures = estimate_of(rows, len(sizes.class_weight), outcomes.group)
    if len(sizes.class_weight) == 2 and (
        auc := auc_of(rows, log_odds(outcomes, 1), outcomes.group)
    ):
        figures["roc_auc"], figures["intervals"]["roc_auc"] = auc
    # A smaller model scored them. Errors fall at best with the square root of the rows.
    left, ends = float(np.sqrt(_share(outcomes, sizes)).mean()), figures["intervals"]
    for name in ends.keys() & {"accuracy", "macro_f1", "roc_auc"}:
        ends[name][1] += (1 - ends[name][1]) * (1 - left)
    ends["log_loss"][0] *= left
    mix = np.round(sizes.mix(), 2 + len(str(len(sizes.class_weight))))
    return Estimate(**figures, model_rows=sizes.rows, model_mix=mix.tolist())
