"""Keeps the head sound when the counts are edited without rows."""

import numpy as np

from lidstone.kernels.arrays import Ints
from lidstone.model.model import Model
from lidstone.model.posterior import Posterior
from lidstone.tuning import online, stand_ins


def regrouped(before: Model, model: Model, places: Ints) -> Model:
    """For a model whose class k was joined into places[k], or dropped."""
    weight, stay = before.statistics.class_weight, places >= 0
    largest, sizes = np.zeros(len(model.classes)), model.statistics.sizes
    np.maximum.at(largest, places[stay], weight[stay])
    kept = float(largest.sum() / weight.sum())  # the share of the rows that the head still suits
    model = _with_less_loss(model, kept, kept * sizes.rows)
    if stand_ins.can_centre(model, 1 - kept):
        offsets = (before.head.bias - stand_ins.centred_bias(before)) * weight
        offsets = np.bincount(places[stay], offsets[stay]) / sizes.class_weight
        model = model.replace(
            head=model.head._replace(bias=stand_ins.centred_bias(model) + offsets)
        )
    joins = len(model.classes) < np.count_nonzero(stay)
    rows = stand_ins.rows_of_parts(before, model, places) if joins else []
    return online.stepped(online.settled(model), None, sizes, rows)


def faded(model: Model, factor: float, rows_before: int) -> Model:
    """For a model whose counts have faded: what its rows taught the head fades too."""
    if model.label_head:
        return model.replace(label_head=model.label_head.faded(factor))
    if not model.posterior:
        return model
    taught = model.posterior.taught * model.statistics.rows / rows_before
    return online.settled(_with_less_loss(model, factor, taught))


def _with_less_loss(model: Model, share: float, taught: float) -> Model:
    old, weight = model.posterior, model.statistics.class_weight
    assert old
    posterior = Posterior.start(
        old.free, old.earlier.scaled(share), taught, weight, old.clock + old.changed
    )
    return model.replace(posterior=posterior)
