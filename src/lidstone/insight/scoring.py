"""A model's answers on labelled rows, entered on a scorecard."""

from typing import Any

import numpy as np

from lidstone.columns.rows import Rows
from lidstone.errors import LidstoneError
from lidstone.kernels.arrays import Floats, Floats2, Ints
from lidstone.metrics import Scorecard
from lidstone.model.decisions import class_index, cost_cells, log_probabilities
from lidstone.model.model import Model

MOST_SCORES = 1 << 22  # rows times classes in one batch


def scorecard(model: Model, positive: Any = None, setting: str = "positive") -> Scorecard:
    """A blank scorecard with the model's classes and costs. Errors call `positive` by `setting`."""
    classes, costs = model.classes, None
    if positive is not None and len(classes) != 2:
        raise LidstoneError(f"{setting} is for two classes, and the model has {len(classes):,}.")
    if cells := cost_cells(model.settings.costs, classes):
        costs = 1 - np.eye(len(classes))
        for true, predicted, cost in cells:
            costs[true, predicted] = cost
    sought = None if positive is None else class_index(positive, classes, setting)
    return Scorecard(classes.tolist(), costs, sought)


def score(
    model: Model, card: Scorecard, rows: Rows, truth: Ints, weights: Floats | None = None
) -> tuple[Floats2, Ints]:
    """Enter the rows on the card. Returns their log probabilities, and the classes decided on."""
    log_proba = model.apply(rows, log_probabilities)
    decided = model.decider()(np.exp(log_proba))
    card.add(truth, log_proba, decided, weights)
    return log_proba, decided
