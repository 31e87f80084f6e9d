"""From scores to probabilities, and from probabilities to decisions."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Array, Floats, Floats2, Ints, Out
from lidstone.kernels.compiler import kernel

UNSURE = "unsure"


def joint(scores: Floats2) -> Floats2:
    return scores


def probabilities(scores: Floats2) -> Floats2:
    """The softmax, in place. NumPy's exp is vectorised, and the kernels' is not."""
    _lower_to_zero(scores)
    _normalise(np.exp(scores, out=scores))
    return scores


def log_probabilities(scores: Floats2) -> Floats2:
    _lower_to_zero(scores)
    _subtract_log_sum(np.exp(scores), scores)
    return scores


def likeliest(scores: Floats2) -> Ints:
    best = np.empty(len(scores), np.int32)
    _argmax(scores, best)
    return best


def leads(scores: Floats2) -> Floats2:
    """For each row, its likeliest class and that one's lead over the next."""
    top = np.partition(scores, -2, axis=1)[:, -2:]
    return np.stack([likeliest(scores), top[:, 1] - top[:, 0]], axis=1)


def class_index(label: Any, classes: Array, setting: str) -> int:
    """Where a label that the user typed stands among the classes."""
    labels = classes.tolist()
    if label in labels:
        return int(labels.index(label))
    alike = [k for k, known in enumerate(labels) if str(known).lower() == str(label).lower()]
    if len(alike) != 1:
        shown = ", ".join(map(repr, labels[:12])) + ", ..." * (len(labels) > 12)
        raise LidstoneError(f"{setting}: {label!r} is not a class. The classes are {shown}.")
    return alike[0]


def prior_of(priors: Any, classes: Array, class_weight: Floats) -> Floats:
    """Empirical, "uniform", one for each class, or a dict; classes not in it share what is left."""
    if priors is None:
        return class_weight / (class_weight.sum() or 1.0)
    if isinstance(priors, str):
        if priors != "uniform":
            raise LidstoneError(
                f"priors must be 'uniform' or a dict of label: share, not {priors!r}."
            )
        return np.full(len(classes), 1 / len(classes))
    named = isinstance(priors, Mapping)
    if named and len(classes) == 1:  # a growing model, whose other classes are yet to come
        return np.ones(1)
    try:
        prior = np.array(list(priors.values()) if named else priors, dtype=float)
    except TypeError, ValueError:
        raise LidstoneError(f"priors must be numbers, not {priors!r}.") from None
    if named:
        places = [class_index(label, classes, "priors") for label in priors]
        others, left = class_weight.copy(), 1 - prior.sum()
        others[places] = 0
        if others.any() and abs(left) < 1e-9:
            label = classes.tolist()[others.argmax()]
            raise LidstoneError(f"priors leave nothing for class {label!r}. Give it a share, or 0.")
        given, prior = prior, others * max(0, left) / (others.sum() or 1)
        prior[places] = given
    if prior.shape != (len(classes),):
        raise LidstoneError("Number of priors must match number of classes.")
    if not (prior >= 0).all():
        raise LidstoneError("Priors must be non-negative numbers.")
    if not math.isclose(prior.sum(), 1, abs_tol=1e-5):
        raise LidstoneError(f"The sum of the priors should be 1, not {prior.sum():g}.")
    return prior


def log_shares(weights: Floats) -> Floats:
    """The logarithm of each weight's share of their sum."""
    _log_shares(weights, logs := np.empty(len(weights)))
    return logs


def cost_cells(costs: Mapping[Any, float] | None, classes: Array) -> list[tuple[int, int, float]]:
    """True class, predicted class and cost. Other mistakes cost 1, and other right answers 0."""
    cells = []
    for pair, cost in (costs or {}).items():
        number = isinstance(cost, Real) and math.isfinite(cost)
        if not (number and isinstance(pair, tuple) and len(pair) == 2):
            raise LidstoneError(f"costs: write (true, predicted): number, not {pair!r}: {cost!r}.")
        if len(classes) > 1:  # else a growing model, whose other classes are yet to come
            true, predicted = (class_index(label, classes, "costs") for label in pair)
            cells.append((true, predicted, float(cost)))
    return cells


def decide(proba: Floats2, costs: list[tuple[int, int, float]], min_confidence: float) -> Ints:
    """The class of least expected cost, or -1 where no class is as likely as `min_confidence`."""
    gain = proba.copy()
    for true, predicted, cost in costs:
        gain[:, predicted] -= proba[:, true] * (cost - (true != predicted))
    best = likeliest(gain)
    if min_confidence:
        best[proba.max(axis=1) < min_confidence] = -1
    return best


@kernel
def _log_shares(weights: Floats, logs: Out[Floats]) -> None:
    total = 0.0
    for weight in weights:
        total += weight
    for k in range(len(weights)):
        logs[k] = math.log(weights[k] / total)


@kernel
def _lower_to_zero(scores: Out[Floats2]) -> None:
    for row in range(len(scores)):
        top = -math.inf
        for k in range(scores.shape[1]):
            top = max(top, scores[row, k])
        for k in range(scores.shape[1]):  # if every score overflowed, no class is preferred
            scores[row, k] = scores[row, k] - top if top > -math.inf else 0.0


@kernel
def _normalise(table: Out[Floats2]) -> None:
    for row in range(len(table)):
        total = 0.0
        for k in range(table.shape[1]):
            total += table[row, k]
        for k in range(table.shape[1]):
            table[row, k] /= total


@kernel
def _subtract_log_sum(exponentials: Floats2, scores: Out[Floats2]) -> None:
    for row in range(len(scores)):
        total = 0.0
        for k in range(scores.shape[1]):
            total += exponentials[row, k]
        total = math.log(total)
        for k in range(scores.shape[1]):
            scores[row, k] -= total


@kernel
def _argmax(scores: Floats2, best: Out[Ints]) -> None:
    for row in range(len(scores)):
        top, at = scores[row, 0], 0
        for k in range(1, scores.shape[1]):
            at += (k - at) * (scores[row, k] > top)  # arithmetic, for a branch would mispredict
            top = max(top, scores[row, k])
        best[row] = at
