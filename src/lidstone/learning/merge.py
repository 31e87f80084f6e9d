"""Models that were trained apart, as one."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from lidstone.columns.labels import positions
from lidstone.columns.lookalikes import warn_of_lookalikes
from lidstone.errors import LidstoneError
from lidstone.families.interactions import Interactions
from lidstone.learning.change import refuse_refined
from lidstone.model.head import Head
from lidstone.model.model import INTERACTIONS, Model
from lidstone.model.statistics import Statistics
from lidstone.tuning import online


def merge(models: Sequence[Model]) -> Model:
    """A new model that has learned the rows of all."""
    if not models:
        raise LidstoneError("There are no models to merge.")
    first = models[0]
    for number, model in enumerate(models, 1):
        refuse_refined(model, "merge")
        _refuse(number, first.plan.conflict(model.plan))
    copies = [model.gate.reading(model.statistics.relabelled, model.classes) for model in models]
    _align_interactions(copies)
    merged = Model(first.settings, first.plan, reduce(Statistics.plus, copies), label=first.label)
    merged.chosen_alpha, merged.shard = first.chosen_alpha, all(model.shard for model in models)
    warn_of_lookalikes(merged.classes, merged.statistics.class_weight)
    if first.head:
        _average_heads(models, merged)
    return merged


def _align_interactions(copies: list[Statistics]) -> None:
    """A category that one of them has forgotten loses its own bin in all."""
    found = [statistics.families.get(INTERACTIONS) for statistics in copies]
    present = [family for family in found if isinstance(family, Interactions)]
    retired = {place for family in present for place in family.retired}
    for family in present:
        family.retire(retired)
    groups = [getattr(family, "groups", None) for family in found]
    for number, own in enumerate(groups, 1):
        _refuse(number, "they chose different pairs of columns" if own != groups[0] else None)


def _average_heads(models: Sequence[Model], merged: Model) -> None:
    rows, size = np.array([model.statistics.rows for model in models]) + 1e-9, len(merged.classes)
    heads = [
        m.head.relabelled(positions(m.classes, merged.classes), size) for m in models if m.head
    ]
    largest, bias = int(rows.argmax()), np.average([head.bias for head in heads], 0, rows)
    merged.weights = np.average([model.weights for model in models], 0, rows)
    free, curvature = heads[largest].free, heads[largest].curvature
    merged.head = Head.at(merged.weights, bias, free, merged.statistics.class_weight, curvature)
    if any(len(model.classes) < size for model in models):
        online.admit_classes(merged)
    if len(models[largest].classes) == size:  # what was measured, and more rows rarely do harm
        merged.measured = models[largest].measured


def _refuse(number: int, cause: str | None) -> None:
    if cause:
        raise LidstoneError(
            f"Cannot merge model 1 with model {number}: {cause}. Train one like the other: "
            "fit(X, y, like=model), or lidstone train --like MODEL."
        )
